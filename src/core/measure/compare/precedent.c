#include "measure/compare/precedent.h"

#include "frame/dissect.h"
#include "measure/compare/allowances.h"
#include "proto/table.h"

enum {
    MAX_ROWS = 16,
    MAX_SUMS = 4,
    MAX_CARRIED_WORDS = PKS_SHAPE_WORDS + PKS_MAX_LAYERS,
    MASK_BYTES = PKS_SHAPE_BYTES + 8,
};

/* Bits that must have the values that they had in the first frame. */
typedef struct {
    uint32_t header_bytes, count;
    struct {
        uint64_t mask, value;
        uint32_t offset;
    } words[PKS_SHAPE_WORDS];
} pinned_bits;

/* An allowed change whose values vary. */
typedef struct {
    pks_allowance allowance;
    pks_place sent, received, swapped_from;
} loose_change;

struct pks_precedent {
    pinned_bits sent, received;
    uint32_t carried_count, loose_count, sum_count, row_count;
    bool is_allowed;
    pks_word_mask addresses;
    struct {
        uint64_t mask;
        uint32_t sent_offset, received_offset;
    } carried[MAX_CARRIED_WORDS]; /* bits that must arrive as they were sent */
    loose_change loose[MAX_ROWS];
    pks_sum sums[MAX_SUMS][2]; /* as sent and as received, over the headers alone */
    uint32_t rows[MAX_ROWS];
};

typedef struct {
    uint8_t sent[MASK_BYTES], received[MASK_BYTES]; /* pinned */
    uint8_t carried[MASK_BYTES];                    /* at the received offsets */
} masks;

static uint64_t word_at(const uint8_t *at)
{
    return pks_shape_word(at, 0);
}

static void mark(uint8_t *mask, pks_place place, bool is_set)
{
    for (uint32_t bit = place.bit_offset; bit < MIN(place.bit_offset + place.bit_width, 8 * PKS_SHAPE_BYTES);
         bit++) {
        uint8_t value = (uint8_t)(0x80 >> bit % 8);
        mask[bit / 8] = is_set ? mask[bit / 8] | value : mask[bit / 8] & (uint8_t)~value;
    }
}

static bool is_carried_whole(const pks_comparison *c, size_t i)
{
    if (c->partners[i] == PKS_NO_LAYER)
        return false;
    pks_span sent = c->sent.layout.layers[i].header,
             received = c->received.layout.layers[c->partners[i]].header;
    return sent.end - sent.start == received.end - received.start;
}

/* Bytes that came as they were sent are carried, and all others are pinned. */
static void mark_bytes(masks *m, const pks_comparison *c)
{
    memset(m->sent, 0xff, c->sent.layout.payload.start);
    memset(m->received, 0xff, c->received.layout.payload.start);
    for (size_t i = 0; i < c->sent.layout.layer_count; i++) {
        if (!is_carried_whole(c, i))
            continue;
        pks_span sent = c->sent.layout.layers[i].header;
        for (uint32_t from = sent.start, to = c->received.layout.layers[c->partners[i]].header.start;
             from < sent.end; from++, to++)
            if (c->sent.bytes[from] == c->received.bytes[to]) {
                m->carried[to] = 0xff;
                m->sent[from] = m->received[to] = 0;
            }
    }
}

static void mark_difference(pks_precedent *p, masks *m, const pks_difference *d, const pks_logged_change *row)
{
    bool may_vary = d->allowance >= PKS_ALLOWED_ANY && MAX(d->sent.bit_width, d->received.bit_width) <= 128;
    mark(m->carried, d->received, false);
    mark(m->sent, d->sent, !(may_vary && row->sent.varies));
    mark(m->received, d->received, !(may_vary && row->received.varies));
    bool depends_on_more = d->allowance == PKS_ALLOWED_SWAPPED;
    if (may_vary && d->subject.kind <= PKS_CHANGED_BYTE &&
        (row->sent.varies || row->received.varies || depends_on_more))
        p->loose[p->loose_count++] = (loose_change){d->allowance, d->sent, d->received, d->swapped_from};
}

static pks_sum over_headers(const pks_sum *sum, const pks_layout *layout)
{
    pks_sum part = *sum;
    part.covered.end = MIN(part.covered.end, layout->payload.start);
    return part;
}

/* With the payloads equal, a checksum is as right as it was if its part in the headers adds up as it did. */
static bool mark_sums(pks_precedent *p, masks *m, const pks_comparison *c)
{
    size_t kept = 0;
    for (size_t i = 0; i < c->sent.layout.layer_count; i++) {
        if (!(c->kept_sums >> i & 1))
            continue;
        kept++;
        const pks_sum *sent = pks_layer_sum(&c->sent.layout, i),
                      *received = pks_layer_sum(&c->received.layout, c->partners[i]);
        if (p->loose_count == 0 && is_carried_whole(c, i) &&
            pks_load16(c->sent.bytes + sent->offset) == pks_load16(c->received.bytes + received->offset))
            continue;
        if (p->sum_count == MAX_SUMS)
            return false;
        mark(m->sent, (pks_place){sent->offset * 8, 16}, false);
        mark(m->received, (pks_place){received->offset * 8, 16}, false);
        mark(m->carried, (pks_place){received->offset * 8, 16}, false);
        p->sums[p->sum_count][0] = over_headers(sent, &c->sent.layout);
        p->sums[p->sum_count++][1] = over_headers(received, &c->received.layout);
    }
    return kept == c->received.layout.sum_count;
}

static void mark_required_values(masks *m, const pks_comparison *c, const pks_stream_spec *spec)
{
    for (guint i = 0; i < spec->expectations->len; i++) {
        const pks_expectation *e = &g_array_index(spec->expectations, pks_expectation, i);
        pks_place place;
        if (e->expected == PKS_EXPECT_VALUE &&
            pks_layout_locate(&c->received.layout, c->received.form, &e->ref, &place))
            mark(m->received, place, true);
    }
}

static void pin(pinned_bits *pinned, const uint8_t *mask, const pks_compared_frame *frame)
{
    pks_shape shape;
    pks_shape_learn(&shape, frame->form, &frame->layout, UINT32_MAX);
    pinned->header_bytes = frame->layout.payload.start;
    for (uint32_t i = 0; 8 * i < pinned->header_bytes; i++) {
        uint64_t bits = pks_shape_word(mask, i) | shape.structure_mask[i];
        if (!bits)
            continue;
        pinned->words[pinned->count].mask = bits;
        pinned->words[pinned->count].value = pks_shape_word(frame->bytes, i) & bits;
        pinned->words[pinned->count++].offset = 8 * i;
    }
}

static void carry(pks_precedent *p, const masks *m, const pks_comparison *c)
{
    for (size_t i = 0; i < c->sent.layout.layer_count; i++) {
        if (!is_carried_whole(c, i))
            continue;
        pks_span received = c->received.layout.layers[c->partners[i]].header;
        for (uint32_t at = received.start; at < received.end; at += 8) {
            uint8_t mask[8] = {0};
            memcpy(mask, m->carried + at, MIN(received.end - at, sizeof mask));
            if (!word_at(mask))
                continue;
            p->carried[p->carried_count].mask = word_at(mask);
            p->carried[p->carried_count].sent_offset =
                c->sent.layout.layers[i].header.start + at - received.start;
            p->carried[p->carried_count++].received_offset = at;
        }
    }
}

pks_precedent *pks_precedent_new(const pks_comparison *c, const pks_stream_spec *spec,
                                 const pks_change_log *log, const uint32_t *rows)
{
    if (c->count > MAX_ROWS ||
        MAX(c->sent.layout.payload.start, c->received.layout.payload.start) > PKS_SHAPE_BYTES)
        return NULL;
    g_autofree pks_precedent *p = g_new0(pks_precedent, 1);
    masks m = {0};
    mark_bytes(&m, c);
    p->is_allowed = true;
    for (size_t i = 0; i < c->count; i++) {
        if (rows[i] == PKS_MAX_CHANGES || c->differences[i].subject.field == pks_padding_field)
            return NULL;
        mark_difference(p, &m, &c->differences[i], &log->rows[rows[i]]);
        p->rows[p->row_count++] = rows[i];
        p->is_allowed &= c->differences[i].allowance != PKS_FORBIDDEN;
    }
    if (!mark_sums(p, &m, c))
        return NULL;
    mark_required_values(&m, c, spec);
    pin(&p->sent, m.sent, &c->sent);
    pin(&p->received, m.received, &c->received);
    carry(p, &m, c);
    p->addresses = pks_address_mask_of(c);
    return g_steal_pointer(&p);
}

static uint64_t misfit_of(const pinned_bits *pinned, const uint8_t *frame)
{
    uint64_t misfit = 0;
    for (uint32_t i = 0; i < pinned->count; i++)
        misfit |= (word_at(frame + pinned->words[i].offset) & pinned->words[i].mask) ^ pinned->words[i].value;
    return misfit;
}

static bool is_changed_as_allowed(const loose_change *change, const uint8_t *sent, const uint8_t *received)
{
    pks_u128 before = pks_place_value(sent, change->sent),
             after = pks_place_value(received, change->received);
    if (change->allowance == PKS_ALLOWED_SWAPPED && after != pks_place_value(sent, change->swapped_from))
        return false;
    return change->allowance == PKS_ALLOWED_LOWER ? after < before && after > 0 : after != before;
}

bool pks_precedent_fits(const pks_precedent *p, const pks_original *sent, pks_signed_frame received)
{
    if (sent->size < p->sent.header_bytes + PKS_SIGNATURE_BYTES || sent->head_bytes < p->sent.header_bytes ||
        received.end - p->received.header_bytes != sent->size - p->sent.header_bytes)
        return false;
    uint64_t misfit = misfit_of(&p->sent, sent->head) | misfit_of(&p->received, received.bytes);
    for (uint32_t i = 0; i < p->carried_count; i++)
        misfit |= (word_at(sent->head + p->carried[i].sent_offset) ^
                   word_at(received.bytes + p->carried[i].received_offset)) &
                  p->carried[i].mask;
    if (misfit)
        return false;
    for (uint32_t i = 0; i < p->loose_count; i++)
        if (!is_changed_as_allowed(&p->loose[i], sent->head, received.bytes))
            return false;
    for (uint32_t i = 0; i < p->sum_count; i++)
        if (pks_sum_total(&p->sums[i][0], sent->head) != pks_sum_total(&p->sums[i][1], received.bytes))
            return false;
    return (received.size == received.end || pks_is_only_padded(received)) &&
           pks_original_matches(sent, p->sent.header_bytes, received.bytes + p->received.header_bytes);
}

static bool has_varying_bits(const pinned_bits *pinned, const pks_heads *heads)
{
    bool varies = false;
    for (uint32_t i = 0; i < pinned->count; i++)
        varies |= pks_heads_vary(heads, pinned->words[i].offset, pinned->words[i].mask);
    return varies;
}

static bool carries_varying_bits(const pks_precedent *p, const pks_heads *sent, const pks_heads *received)
{
    for (uint32_t word = 0; word < p->carried_count; word++) {
        uint64_t mask = p->carried[word].mask, differences = 0;
        size_t from = p->carried[word].sent_offset, to = p->carried[word].received_offset;
        if (!pks_heads_vary(sent, (uint32_t)from, mask) && !pks_heads_vary(received, (uint32_t)to, mask))
            continue;
#pragma GCC unroll 4
        for (size_t i = 0; i < sent->count; i++)
            differences |= word_at(sent->frames[i] + from) ^ word_at(received->frames[i] + to);
        if (differences & mask)
            return false;
    }
    return true;
}

static void add_up(const pks_sum *sum, const pks_heads *heads, bool subtracts, uint64_t *sums)
{
    pks_heads_add_up(heads, sum->covered, subtracts, sums);
    for (size_t i = 0; i < G_N_ELEMENTS(sum->pseudo); i++)
        pks_heads_add_up(heads, sum->pseudo[i], subtracts, sums);
}

bool pks_precedent_fits_all(const pks_precedent *p, const pks_heads *sent, const pks_heads *received)
{
    if (has_varying_bits(&p->sent, sent) || has_varying_bits(&p->received, received) ||
        !carries_varying_bits(p, sent, received))
        return false;
    for (uint32_t change = 0; change < p->loose_count; change++)
        for (size_t i = 1; i < sent->count; i++)
            if (!is_changed_as_allowed(&p->loose[change], sent->frames[i], received->frames[i]))
                return false;
    for (uint32_t i = 0; i < p->sum_count; i++) {
        uint64_t changes[PKS_BATCH_FRAMES] = {0};
        add_up(&p->sums[i][0], sent, true, changes);
        add_up(&p->sums[i][1], received, false, changes);
        if (!pks_sums_agree(changes, sent->count))
            return false;
    }
    return true;
}

pks_header_sizes pks_precedent_header_sizes(const pks_precedent *p)
{
    return (pks_header_sizes){p->sent.header_bytes, p->received.header_bytes};
}

const pks_word_mask *pks_precedent_addresses(const pks_precedent *p)
{
    return &p->addresses;
}

pks_word_mask pks_address_mask_of(const pks_comparison *c)
{
    uint8_t bits[PKS_SHAPE_BYTES] = {0};
    pks_word_mask mask = {0};
    if (c->is_routed)
        pks_comparison_mark_addresses(c, bits, sizeof bits);
    for (uint32_t i = 0; i < PKS_SHAPE_WORDS; i++)
        if ((mask.words[i] = pks_shape_word(bits, i)))
            mask.word_count = (i | 1) + 1;
    return mask;
}

bool pks_precedent_is_allowed(const pks_precedent *p)
{
    return p->is_allowed;
}

void pks_precedent_apply(const pks_precedent *p, pks_change_log *log, uint32_t frames)
{
    for (uint32_t i = 0; i < p->row_count; i++)
        log->rows[p->rows[i]].frames += frames;
}
