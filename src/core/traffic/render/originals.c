#include "traffic/render/originals.h"

#include "base/simd.h"

enum {
    BUDGET_BYTES = 8 << 20,
    MAX_CYCLE_ROWS = 8192, /* a longer cycle is quicker to work out again than to fetch from memory */
    RING_ROWS = 512,
    MIN_BLOCKS = 4, /* sending threads run ahead of each other */
};

bool pks_originals_prepare(pks_program *program, GError **error)
{
    for (uint32_t i = 0; i < program->stream_count; i++)
        if (program->streams[i].replay && !pks_replay_index(program->streams[i].replay, error))
            return false;
    return true;
}

pks_originals *pks_originals_new(const pks_program *program)
{
    guint most_columns = 0;
    pks_original_rows *streams = g_new0(pks_original_rows, program->stream_count);
    for (uint32_t i = 0; i < program->stream_count; i++) {
        const pks_compiled_stream *stream = streams[i].stream = &program->streams[i];
        most_columns = MAX(most_columns, stream->template ? stream->template->columns->len : 0);
    }
    pks_originals *originals = g_new(pks_originals, 1);
    *originals = (pks_originals){
        .program = program,
        .streams = streams,
        .stream_budget_bytes = BUDGET_BYTES / program->stream_count,
        .scratch = g_aligned_alloc(most_columns + 1, sizeof(pks_column_values), PKS_LINE_BYTES),
        .patched = g_malloc0(program->intended.max_frame_bytes + PKS_LINE_BYTES),
    };
    return originals;
}

void pks_originals_free(pks_originals *originals)
{
    if (!originals)
        return;
    for (uint32_t i = 0; i < originals->program->stream_count; i++) {
        pks_original_rows *own = &originals->streams[i];
        if (own->rows)
            g_aligned_free(own->rows - PKS_LINE_BYTES);
        g_free(own->sizes);
        g_free(own->blocks);
        g_free(own->own_copy);
    }
    g_free(originals->streams);
    g_aligned_free(originals->scratch);
    g_free(originals->patched);
    g_free(originals);
}

static uint64_t cycle_of(const pks_compiled_stream *stream)
{
    uint64_t cycle = stream->timing.steps_size ? 1 : stream->sizes->count;
    for (guint i = 0; i < stream->spec->fields->len; i++)
        cycle =
            pks_common_multiple(cycle, MIN(stream->sequences[i].field->values.last_index, UINT64_MAX) + 1);
    return cycle;
}

static void forget_rows(pks_original_rows *own)
{
    memset(own->blocks, 0xff, ((own->row_mask >> own->block_bits) + 1) * sizeof *own->blocks);
}

static void make_rows(const pks_originals *originals, pks_original_rows *own)
{
    const pks_compiled_stream *stream = own->stream;
    const pks_template *template = stream->template;
    const pks_body *body = &g_array_index(originals->program->bodies, pks_body, stream->body);
    uint64_t cycle = cycle_of(stream);
    uint32_t rows = 1;
    while (rows < (cycle <= MAX_CYCLE_ROWS ? cycle : RING_ROWS) &&
           2 * rows * template->row_bytes <= originals->stream_budget_bytes)
        rows *= 2;
    uint32_t block_rows = CLAMP(rows / MIN_BLOCKS, 1, PKS_TEMPLATE_MAX_ROWS);

    /* With a spare line at each end: a template writes just before its rows, and readers read past them. */
    uint8_t *memory =
        g_aligned_alloc0(1, (size_t)rows * template->row_bytes + 2 * PKS_LINE_BYTES, PKS_LINE_BYTES);
    *own = (pks_original_rows){
        .stream = stream,
        .is_direct = !stream->timing.steps_size && !template->deep_fields->len,
        .block_bits = (uint8_t)__builtin_ctz(block_rows),
        .row_mask = rows - 1,
        .row_bytes = template->row_bytes,
        .head_bytes = template->head_bytes,
        .cycle = pks_divisor_make(cycle),
        .rows = memory + PKS_LINE_BYTES,
        .sizes = g_new(uint32_t, rows),
        .blocks = g_new(uint64_t, rows / block_rows),
        .ramp_size = stream->sizes->bytes[0],
        .own_copy = template->deep_fields->len ? g_memdup2(body->bytes, body->end) : NULL,
    };
    own->body = own->own_copy ? own->own_copy : body->bytes;
    for (uint32_t i = 0; i < rows; i++) {
        memcpy(own->rows + (size_t)i * template->row_bytes, template->row, template->row_bytes);
        own->sizes[i] = own->ramp_size;
    }
    forget_rows(own);
}

static void follow_ramp(pks_original_rows *own, uint32_t likely_size)
{
    const pks_sizes *steps = own->stream->sizes;
    for (uint32_t i = 0; own->ramp_size != likely_size && i < steps->count; i++) {
        if (steps->bytes[i] == likely_size) {
            own->ramp_size = likely_size;
            forget_rows(own);
        }
    }
}

static void fill_block(const pks_originals *originals, pks_original_rows *own, uint64_t block)
{
    const pks_compiled_stream *stream = own->stream;
    uint64_t first = block << own->block_bits;
    size_t row = first & own->row_mask, count = (size_t)1 << own->block_bits;
    uint32_t *sizes = stream->sizes->min != stream->sizes->max ? own->sizes + row : NULL;
    if (sizes) {
        pks_cycle_positions(stream->sizes->count - 1, first, 1, sizes, count);
        for (size_t i = 0; i < count; i++)
            sizes[i] = stream->timing.steps_size ? own->ramp_size : stream->sizes->bytes[sizes[i]];
    }
    pks_template_fill(stream->template, first, 1, sizes, own->rows + row * own->row_bytes, count,
                      originals->scratch);
    own->blocks[row >> own->block_bits] = block;
}

static pks_original make_built(const pks_originals *originals, pks_original_rows *own, uint64_t frame_number,
                               uint32_t likely_size)
{
    if (!own->rows)
        make_rows(originals, own);
    if (own->stream->timing.steps_size)
        follow_ramp(own, likely_size);
    uint64_t position = pks_remainder(frame_number, own->cycle);
    size_t index = position & own->row_mask;
    if (own->blocks[index >> own->block_bits] != position >> own->block_bits)
        fill_block(originals, own, position >> own->block_bits);

    const uint8_t *row = own->rows + index * own->row_bytes;
    const GArray *deep_fields = own->stream->template->deep_fields;
    for (guint i = 0; i < deep_fields->len; i++) {
        const pks_deep_field *deep = &g_array_index(deep_fields, pks_deep_field, i);
        memcpy(own->own_copy + deep->frame_offset, row + deep->row_offset, deep->size);
    }
    return (pks_original){row, own->body, own->head_bytes, own->sizes[index], (uint32_t)index};
}

static pks_original make_replayed(const pks_originals *originals, const pks_compiled_stream *stream,
                                  uint64_t frame_number)
{
    pks_replay_frame frame = pks_replay_frame_at(stream->replay, frame_number);
    if (stream->has_destination || pks_spec_patches_replay(stream->spec)) {
        memcpy(originals->patched, frame.bytes, frame.size);
        pks_replay_patch(stream->replay, stream->sequences, &frame, &originals->patched, 1);
        pks_stream_address(stream, originals->patched);
        frame.bytes = originals->patched;
    }
    return (pks_original){frame.bytes, frame.bytes, frame.size, frame.size, 0};
}

pks_original pks_original_make(pks_originals *originals, uint32_t stream, uint64_t frame_number,
                               uint32_t likely_size)
{
    pks_original_rows *own = &originals->streams[stream];
    if (own->stream->template)
        return make_built(originals, own, frame_number, likely_size);
    if (own->stream->replay)
        return make_replayed(originals, own->stream, frame_number);
    return (pks_original){originals->patched, originals->patched, 0, 0, 0};
}

void pks_original_copy(const pks_original *original, uint8_t *frame)
{
    uint32_t end = original->size - PKS_SIGNATURE_BYTES, head_end = MIN(original->head_bytes, end);
    memcpy(frame, original->head, head_end);
    memcpy(frame + head_end, original->body + head_end, end - head_end);
}

typedef uint64_t wide_word __attribute__((vector_size(32), aligned(1), may_alias));

static G_ALWAYS_INLINE inline void add_differences(wide_word *differences, const uint8_t *a, const uint8_t *b,
                                                   size_t count)
{
    size_t last = count - sizeof(wide_word);
    if (G_LIKELY(last <= sizeof(wide_word)))
        *differences |= (*(const wide_word *)a ^ *(const wide_word *)b) |
                        (*(const wide_word *)(a + last) ^ *(const wide_word *)(b + last));
    else if (count && !pks_bytes_match(a, b, (uint32_t)count))
        *differences |= 1;
}

/* Frames whose rows are in one block, and follow from their numbers. */
typedef struct {
    uint64_t number, end_number;
    size_t row, step;
} stretch;

static inline stretch stretch_from(pks_originals *originals, pks_original_rows *own, uint64_t number)
{
    uint64_t position = pks_remainder(number, own->cycle), block = position >> own->block_bits;
    size_t row = position & own->row_mask;
    if (G_UNLIKELY(own->blocks[row >> own->block_bits] != block))
        fill_block(originals, own, block);
    if (own->cycle.value == 1)
        return (stretch){number, UINT64_MAX, row, 0};
    return (stretch){number, number + MIN((block + 1) << own->block_bits, own->cycle.value) - position, row,
                     1};
}

/* It is compiled apart for the frames that most need the speed: those of one size, and of a line or less. */
static G_ALWAYS_INLINE inline bool match_all(pks_originals *originals, pks_original_rows *own,
                                             const pks_arrivals *given, pks_original_head *heads,
                                             bool is_small)
{
    const pks_arrivals arrivals = *given;
    const uint8_t *rows = own->rows + arrivals.sent_offset;
    const size_t row_bytes = own->row_bytes, small_size = own->sizes[0];
    const uint32_t growth = arrivals.offset - arrivals.sent_offset;
    uint32_t misfit = 0;
    for (size_t i = 0; is_small && i < arrivals.count; i++)
        misfit |= arrivals.sizes[i] ^ ((uint32_t)small_size + growth);
    if (misfit)
        return false;
    wide_word differences = {0};
    for (size_t i = 0; i < arrivals.count;) {
        stretch next = stretch_from(originals, own, arrivals.numbers[i]);
        do {
            size_t row = next.row + (arrivals.numbers[i] - next.number) * next.step;
            size_t size = is_small ? small_size : own->sizes[row], end = size - PKS_SIGNATURE_BYTES;
            if (G_UNLIKELY(!is_small && arrivals.sizes[i] != (uint32_t)size + growth))
                return false;
            const uint8_t *head = rows + row * row_bytes, *came = arrivals.frames[i] + arrivals.offset;
            size_t split = is_small ? end : MIN(own->head_bytes, end);
            add_differences(&differences, head, came, split - arrivals.sent_offset);
            add_differences(&differences, own->body + split, came + split - arrivals.sent_offset,
                            end - split);
            arrivals.positions[i] = (uint32_t)row;
            if (heads)
                memcpy(heads[i], head - arrivals.sent_offset, PKS_LINE_BYTES);
            if (heads && !is_small && arrivals.sent_offset > PKS_LINE_BYTES)
                memcpy(heads[i] + PKS_LINE_BYTES, head - arrivals.sent_offset + PKS_LINE_BYTES,
                       PKS_LINE_BYTES);
        } while (++i < arrivals.count && arrivals.numbers[i] < next.end_number);
    }
    return !(differences[0] | differences[1] | differences[2] | differences[3]);
}

PKS_VECTORISED bool pks_originals_match_all(pks_originals *originals, uint32_t stream,
                                            const pks_arrivals *arrivals, pks_original_head *heads)
{
    pks_original_rows *own = &originals->streams[stream];
    const pks_sizes *sizes = own->stream->sizes;
    if (sizes->min != sizes->max || sizes->max > PKS_LINE_BYTES + PKS_SIGNATURE_BYTES)
        return match_all(originals, own, arrivals, heads, false);
    return heads ? match_all(originals, own, arrivals, heads, true)
                 : match_all(originals, own, arrivals, NULL, true);
}
