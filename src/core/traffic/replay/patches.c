#include "traffic/replay/patches.h"

#include "base/checksum.h"
#include "traffic/replay/renumbering.h"

enum {
    WINDOW_BYTES = 4,
    MOVED_ADDRESS = UINT16_MAX, /* in place of a field's index */
    SUM_MODULUS = 0xffff,
};

typedef struct {
    uint32_t offset, mask;
    uint16_t field;
    int8_t shift; /* of the value, to the right */
    uint8_t sum_count;
} window;

/* One's-complement sums are linear, so a checksum moves by a multiple of the window's change, however the
 * sums nest. */
typedef struct {
    uint32_t offset;
    uint16_t factor;
    bool zero_is_ffff;
} follower;

typedef struct {
    const pks_stream_spec *spec;
    const uint8_t *bytes;
    pks_layout layout; /* less the sums that were assigned */
    GByteArray *patches;
    bool moves_address;
} maker;

/* How often a sum counts the byte at `offset`, for a byte that is the high half of its word where `high` is.
 */
static uint32_t weight_in(const pks_sum *sum, uint32_t offset, uint32_t high)
{
    const pks_span spans[] = {sum->covered, sum->pseudo[0], sum->pseudo[1]};
    uint32_t weight = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(spans); i++)
        if (offset >= spans[i].start && offset < spans[i].end)
            weight += (spans[i].start ^ high) & 1 ? 256 : 1;
    return weight;
}

static void add_window(maker *m, window w, uint32_t first_byte)
{
    const pks_layout *layout = &m->layout;
    follower followers[PKS_MAX_LAYERS];
    uint32_t factors[PKS_MAX_LAYERS];
    for (size_t i = 0; i < layout->sum_count; i++) {
        const pks_sum *sum = &layout->sums[i];
        uint64_t factor = weight_in(sum, first_byte, w.offset);
        for (size_t inner = 0; inner < i; inner++)
            factor += (uint64_t)(SUM_MODULUS - factors[inner]) *
                      weight_in(sum, layout->sums[inner].offset, layout->sums[inner].offset);
        factors[i] = (uint32_t)(factor % SUM_MODULUS);
        /* A message of all zeros, which only an echo reply can be, needs 0xffff. */
        bool may_be_zeros = !sum->constant && sum->offset == sum->covered.start + 2;
        if (factors[i])
            followers[w.sum_count++] =
                (follower){sum->offset, (uint16_t)factors[i], sum->zero_is_ffff || may_be_zeros};
    }
    g_byte_array_append(m->patches, (const uint8_t *)&w, sizeof w);
    g_byte_array_append(m->patches, (const uint8_t *)followers, w.sum_count * (guint)sizeof *followers);
}

static bool is_summed_alike(const pks_layout *layout, uint32_t a, uint32_t b)
{
    for (size_t i = 0; i < layout->sum_count; i++)
        if (weight_in(&layout->sums[i], a, 0) != weight_in(&layout->sums[i], b, 0))
            return false;
    return true;
}

/* From the value's low end. A window also ends where a sum does. */
static void add_place(maker *m, pks_place place, uint16_t field)
{
    uint32_t place_end = place.bit_offset + place.bit_width;
    for (uint32_t low = place_end; low > place.bit_offset;) {
        uint32_t end = (low + 7) / 8, start = end - 1, offset = MAX(end, WINDOW_BYTES) - WINDOW_BYTES;
        while (start > MAX(offset, place.bit_offset / 8) && is_summed_alike(&m->layout, start - 1, start))
            start--;
        uint32_t high = MAX(start * 8, place.bit_offset), spare = (offset + WINDOW_BYTES) * 8 - low;
        add_window(m,
                   (window){offset, (uint32_t)pks_bits_mask(low - high) << spare, field,
                            (int8_t)((int)(place_end - low) - (int)spare), 0},
                   start);
        low = high;
    }
}

static const pks_field_spec *field_at(const maker *m, guint index)
{
    return &g_array_index(m->spec->fields, pks_field_spec, index);
}

static bool is_assigned(const maker *m, pks_place wanted)
{
    pks_place place;
    for (guint i = 0; i < m->spec->fields->len; i++)
        if (pks_layout_locate(&m->layout, m->bytes, &field_at(m, i)->ref, &place) &&
            pks_places_overlap(place, wanted))
            return true;
    return false;
}

/* A group's MAC ends as its IP address does (RFC 1112, RFC 2464). */
static void follow_group(maker *m, pks_place destination, uint16_t field)
{
    for (size_t i = 0; i < m->layout.layer_count; i++) {
        const pks_layer *layer = &m->layout.layers[i];
        const pks_proto *proto = layer->proto;
        pks_u128 mac;
        pks_place place;
        uint32_t bits = proto->ends.bytes == 4 ? 23 : 32;
        if (destination.bit_offset == (layer->header.start + proto->ends.second) * 8 &&
            destination.bit_width == proto->ends.bytes * 8u && proto->steers.derive &&
            proto->steers.derive(m->bytes + layer->header.start, &mac) && mac != pks_bits_mask(48) &&
            pks_layout_find_steered(&m->layout, m->bytes, i, &place) && !is_assigned(m, place) &&
            pks_bits_get(m->bytes, place) == mac)
            add_place(m, (pks_place){place.bit_offset + place.bit_width - bits, bits}, field);
    }
}

static void move_address(void *context, uint32_t offset, uint32_t bytes)
{
    maker *m = context;
    if (!pks_address_is_renumbered(m->bytes + offset, bytes) ||
        is_assigned(m, (pks_place){offset * 8, bytes * 8}))
        return;
    uint32_t at = offset + bytes - WINDOW_BYTES;
    add_window(m, (window){at, PKS_RENUMBERED_MASK, MOVED_ADDRESS, 0, 0}, at + 1);
    m->moves_address = true;
}

bool pks_patches_make(const pks_stream_spec *spec, const pks_frame *frame, GByteArray *patches)
{
    maker m = {spec, frame->bytes, frame->layout, patches, false};
    pks_place place;
    for (guint i = 0; i < spec->fields->len; i++)
        if (pks_layout_locate(&m.layout, m.bytes, &field_at(&m, i)->ref, &place))
            pks_layout_pin(&m.layout, place);
    for (guint i = 0; i < MIN(spec->fields->len, MOVED_ADDRESS); i++) {
        if (field_at(&m, i)->values.last_index &&
            pks_layout_locate(&m.layout, m.bytes, &field_at(&m, i)->ref, &place)) {
            add_place(&m, place, (uint16_t)i);
            follow_group(&m, place, (uint16_t)i);
        }
    }
    if (spec->is_unique)
        pks_layout_visit_addresses(&m.layout, m.bytes, pks_renumbering_first_layer(&m.layout, m.bytes),
                                   &(pks_address_visitor){move_address, &m});
    return m.moves_address;
}

/* Returns the next patch. */
static inline const uint8_t *apply(const window *w, uint32_t old, uint32_t bits, uint8_t *frame)
{
    const follower *f = (const follower *)(w + 1), *end = f + w->sum_count;
    uint32_t new = old ^ ((old ^ bits) & w->mask);
    uint32_t change = pks_sum_fold32(new - old - (new <= old));
    pks_store32(frame + w->offset, new);
    for (; change != SUM_MODULUS && f < end; f++) {
        uint8_t *at = frame + f->offset;
        uint32_t checksum = pks_sum_fold32((pks_load16(at) ^ 0xffffU) + change * f->factor) ^ 0xffff;
        pks_store16(at, (uint16_t)(G_UNLIKELY(checksum == 0) && f->zero_is_ffff ? 0xffff : checksum));
    }
    return (const uint8_t *)end;
}

void pks_patches_set_field(pks_patching *copies, size_t count, uint32_t field, const pks_wide_values *values)
{
    for (size_t i = 0; i < count; i++) {
        pks_patching copy = copies[i];
        for (const window *w;
             copy.patches < copy.patches_end && (w = (const window *)copy.patches)->field == field;) {
            uint32_t bits = (uint32_t)values->low[i];
            if (w->shift < 0)
                bits <<= -w->shift;
            else if (w->shift > 0)
                bits = (uint32_t)(((pks_u128)values->high[i] << 64 | values->low[i]) >> w->shift);
            copy.patches = apply(w, pks_load32(copy.frame + w->offset), bits, copy.frame);
        }
        copies[i].patches = copy.patches;
    }
}

void pks_patches_move_addresses(pks_patching *copies, size_t count, const uint32_t *offsets)
{
    for (size_t i = 0; i < count; i++) {
        for (pks_patching copy = copies[i]; copy.patches < copy.patches_end;) {
            const window *w = (const window *)copy.patches;
            uint32_t old = pks_load32(copy.frame + w->offset);
            copy.patches = apply(w, old, old + offsets[i], copy.frame);
        }
    }
}
