/* Compiles a template. template_fill.c runs it. */
#include "traffic/render/template.h"

#include "base/checksum.h"

enum {
    WINDOW_BYTES = 4,
    MAX_SHALLOW_BYTES = 256, /* a field that ends by here is cheaper to copy with the head */
};

typedef struct {
    pks_template *template;
    const uint8_t *original;
    pks_layout layout;
    uint8_t *constant; /* the frame with every changing bit cleared */
    bool sizes_vary;
    uint32_t signature_bytes;
    uint32_t common_bytes; /* all sizes have this much before their signature */
} compiler;

static uint32_t whole_lines(uint32_t bytes)
{
    return (bytes + PKS_LINE_BYTES - 1) / PKS_LINE_BYTES * PKS_LINE_BYTES;
}

static pks_span bytes_of(pks_place place)
{
    return (pks_span){place.bit_offset / 8, (place.bit_offset + place.bit_width + 7) / 8};
}

static uint32_t spare_bits(pks_place place)
{
    return bytes_of(place).end * 8 - place.bit_offset - place.bit_width;
}

/* Returns the first of the place's columns. */
static uint32_t add_columns(compiler *c, pks_place place)
{
    pks_template *template = c->template;
    pks_span span = bytes_of(place);
    uint32_t row_end = span.end;
    if (span.end > template->head_bytes) {
        pks_deep_field deep = {span.start, template->row_bytes, span.end - span.start};
        g_array_append_val(template->deep_fields, deep);
        row_end = template->row_bytes += deep.size;
    }
    uint32_t first = template->columns->len;
    int32_t back = WINDOW_BYTES;
    for (pks_u128 mask = pks_bits_mask(place.bit_width) << spare_bits(place); mask; mask >>= 32) {
        pks_template_column column = {(int32_t)span.end - back, (int32_t)row_end - back, (uint32_t)mask};
        g_array_append_val(template->columns, column);
        back += WINDOW_BYTES;
    }
    pks_bits_set(c->constant, place, 0);
    return first;
}

static bool locate_fields(compiler *c, const pks_sequence *sequences, size_t count, pks_place *places,
                          GError **error)
{
    uint32_t head_end = MAX(c->layout.payload.start, 1);
    for (size_t i = 0; i < count; i++) {
        const pks_field_spec *field = sequences[i].field;
        pks_place *place = &places[i];
        if (!pks_sequence_varies(&sequences[i]))
            continue;
        if (!pks_layout_locate(&c->layout, c->original, &field->ref, place))
            return pks_fail_input(error, "the frame has no %s to vary; `pktsmith show` lists its fields",
                                  field->key);
        uint32_t end = bytes_of(*place).end;
        if (end > c->common_bytes)
            return pks_fail_input(
                error, "%s ends at byte %u, but the smallest frame has %u%s; raise size=", field->key, end,
                c->common_bytes, c->signature_bytes ? " before its signature" : "");
        for (size_t j = 0; j < i; j++) {
            if (place->bit_offset < places[j].bit_offset + places[j].bit_width &&
                places[j].bit_offset < place->bit_offset + place->bit_width)
                return pks_fail_input(error, "%s and %s vary the same bits; keep one of them",
                                      sequences[j].field->key, field->key);
        }
        pks_layout_pin(&c->layout, *place);
        if (end <= MAX_SHALLOW_BYTES || field->ref.field)
            head_end = MAX(head_end, end);
    }
    c->template->head_bytes = c->template->row_bytes = whole_lines(head_end);
    return true;
}

static void add_patch(compiler *c, const pks_sequence *sequence, pks_place place)
{
    pks_patch patch = {.sequence = sequence, .shift = spare_bits(place)};
    uint32_t bits = pks_sequence_varying_bits(sequence, place.bit_width);
    patch.is_narrow = sequence->field->values.last_index <= UINT32_MAX && bits + patch.shift <= 32;
    place = (pks_place){place.bit_offset + place.bit_width - bits, bits};
    patch.first_column = add_columns(c, place);
    patch.column_count = c->template->columns->len - patch.first_column;
    g_array_append_val(c->template->patches, patch);
}

static void add_lengths(compiler *c)
{
    for (size_t i = 0; i < c->layout.length_count; i++) {
        const pks_length *length = &c->layout.lengths[i];
        pks_size_patch patch = {add_columns(c, length->place), spare_bits(length->place), length->start};
        g_array_append_val(c->template->size_patches, patch);
    }
}

static void add_tail_sums(compiler *c)
{
    uint32_t count = c->layout.size - c->template->min_size;
    g_autofree uint16_t *sums = g_new0(uint16_t, count + 1);
    const uint8_t *tail = c->constant + c->common_bytes;
    uint32_t total = 0; /* 65,535 bytes cannot overflow it */
    for (uint32_t i = 0, shift = c->common_bytes % 2 ? 0 : 8; i < count; i++, shift ^= 8) {
        total += (uint32_t)tail[i] << shift;
        sums[i + 1] = pks_sum_fold32(total);
    }
    if (total)
        c->template->tail_sums = g_bytes_new_take(g_steal_pointer(&sums), (count + 1) * sizeof *sums);
}

static void add_terms(compiler *c, pks_span span)
{
    for (uint32_t i = 0; i < c->template->columns->len; i++) {
        const pks_template_column *column = &g_array_index(c->template->columns, pks_template_column, i);
        uint32_t inside = 0;
        for (int32_t at = column->frame_offset; at < column->frame_offset + WINDOW_BYTES; at++)
            inside = inside << 8 | (at >= (int32_t)span.start && at < (int32_t)span.end ? 0xff : 0);
        pks_term term = {i, column->mask & inside, (column->frame_offset - (int32_t)span.start) % 2 != 0};
        if (term.mask)
            g_array_append_val(c->template->terms, term);
    }
}

/* The sum of the bytes before `end` that a checksum covers. */
static uint64_t sum_spans(const pks_sum *sum, const uint8_t *bytes, uint32_t end)
{
    const pks_span spans[] = {sum->covered, sum->pseudo[0], sum->pseudo[1]};
    uint64_t total = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(spans); i++) {
        if (spans[i].start < end)
            total += pks_sum_bytes(bytes + spans[i].start, MIN(spans[i].end, end) - spans[i].start);
    }
    return total;
}

static void add_sum(compiler *c, const pks_sum *sum)
{
    pks_template *template = c->template;
    bool covers_end = sum->covered.end > c->common_bytes;
    pks_template_sum compiled = {
        .first_term = template->terms->len,
        .length_start = sum->covered.start,
        .adds_size = covers_end && c->sizes_vary && sum->adds_length && !sum->is_partial,
        .adds_tail = covers_end && template->tail_sums,
        .tail_is_odd = sum->covered.start % 2,
        .zero_is_ffff = sum->zero_is_ffff,
    };
    add_terms(c, sum->covered);
    add_terms(c, sum->pseudo[0]);
    add_terms(c, sum->pseudo[1]);
    compiled.term_count = template->terms->len - compiled.first_term;
    compiled.column = add_columns(c, (pks_place){sum->offset * 8, 16});

    uint64_t base = sum_spans(sum, c->constant, c->common_bytes);
    if (sum->is_partial) {
        /* A right checksum brings the total to zero, so the unseen fragments sum to minus what we see. */
        base += (uint16_t)~pks_sum_fold(sum_spans(sum, c->original, c->layout.size));
    } else {
        base += sum->constant;
        if (sum->adds_length && !compiled.adds_size)
            base += sum->covered.end - sum->covered.start;
    }
    /* A signature sums to 0xffff, which differs from 0 only where all else is zeros. */
    if (covers_end && c->signature_bytes)
        base += 0xffff;
    compiled.base = pks_sum_fold(base);

    if (compiled.term_count || compiled.adds_size || compiled.adds_tail) {
        g_array_append_val(template->sums, compiled);
        return;
    }
    g_array_set_size(template->columns, compiled.column);
    uint16_t checksum = (uint16_t)~compiled.base;
    pks_store16(c->constant + sum->offset, !checksum && sum->zero_is_ffff ? 0xffff : checksum);
}

static void make_row(compiler *c)
{
    pks_template *template = c->template;
    template->row_bytes = whole_lines(template->row_bytes);
    template->row = g_malloc0(template->row_bytes);
    memcpy(template->row, c->constant, MIN(template->head_bytes, c->layout.size));
    for (guint i = 0; i < template->deep_fields->len; i++) {
        const pks_deep_field *deep = &g_array_index(template->deep_fields, pks_deep_field, i);
        memcpy(template->row + deep->row_offset, c->constant + deep->frame_offset, deep->size);
    }
}

pks_template *pks_template_new(const pks_frame *frame, const pks_sequence *sequences, size_t sequence_count,
                               const pks_sizes *sizes, bool is_signed, GError **error)
{
    pks_template *template = g_new(pks_template, 1);
    *template = (pks_template){
        .min_size = sizes->min,
        .payload_start = frame->layout.payload.start,
        .columns = g_array_new(FALSE, FALSE, sizeof(pks_template_column)),
        .patches = g_array_new(FALSE, FALSE, sizeof(pks_patch)),
        .size_patches = g_array_new(FALSE, FALSE, sizeof(pks_size_patch)),
        .sums = g_array_new(FALSE, FALSE, sizeof(pks_template_sum)),
        .terms = g_array_new(FALSE, FALSE, sizeof(pks_term)),
        .deep_fields = g_array_new(FALSE, FALSE, sizeof(pks_deep_field)),
    };
    g_autofree uint8_t *constant = g_memdup2(frame->bytes, frame->layout.size);
    compiler c = {
        .template = template,
        .original = frame->bytes,
        .layout = frame->layout,
        .constant = constant,
        .sizes_vary = sizes->min != sizes->max,
        .signature_bytes = is_signed ? PKS_SIGNATURE_BYTES : 0,
    };
    c.common_bytes = sizes->min - c.signature_bytes;

    g_autofree pks_place *places = g_new0(pks_place, sequence_count);
    if (!locate_fields(&c, sequences, sequence_count, places, error)) {
        pks_template_free(template);
        return NULL;
    }
    for (size_t i = 0; i < sequence_count; i++) {
        if (pks_sequence_varies(&sequences[i]))
            add_patch(&c, &sequences[i], places[i]);
    }
    if (c.sizes_vary) {
        add_lengths(&c);
        add_tail_sums(&c);
    }
    /* A frame that never changes keeps the sums that it came with, right or wrong. */
    if (template->patches->len || c.sizes_vary || is_signed) {
        for (size_t i = 0; i < c.layout.sum_count; i++)
            add_sum(&c, &c.layout.sums[i]);
    }
    make_row(&c);
    return template;
}

void pks_template_free(pks_template *template)
{
    GArray *arrays[] = {template->columns, template->patches, template->size_patches,
                        template->sums,    template->terms,   template->deep_fields};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
    g_bytes_unref(template->tail_sums);
    g_free(template->row);
    g_free(template);
}
