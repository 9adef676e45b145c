#include "measure/inspect.h"

#include "frame/dissect.h"

enum {
    MAX_TAGS_CHANGED = 4,
    SHORT_SUM_BYTES = 64,
    PLAIN_IPV4_BYTES = 20,
};

static bool read_at(const uint8_t *frame, uint32_t end, pks_signature *signature, pks_signature_place *place)
{
    if (end < PKS_ETH_HEADER_BYTES + PKS_SIGNATURE_BYTES)
        return false;
    *place = (pks_signature_place){.offset = end - PKS_SIGNATURE_BYTES};
    return pks_signature_read(frame + place->offset, signature);
}

static bool repair_at(const uint8_t *frame, uint32_t end, pks_signature *signature,
                      pks_signature_place *place)
{
    if (end < PKS_ETH_HEADER_BYTES + PKS_SIGNATURE_BYTES)
        return false;
    *place = (pks_signature_place){.offset = end - PKS_SIGNATURE_BYTES, .was_repaired = true};
    uint8_t copy[PKS_SIGNATURE_BYTES];
    memcpy(copy, frame + place->offset, sizeof copy);
    return pks_signature_repair(copy) && pks_signature_read(copy, signature);
}

static bool search(const uint8_t *frame, uint32_t size, pks_signature *signature, pks_signature_place *place)
{
    /* A switch that takes a tag off a smallest frame pads it again, and may then add other tags. */
    uint32_t ends[MAX_TAGS_CHANGED + 2] = {size};
    size_t end_count = 1;
    for (uint32_t tags = 1; tags <= MAX_TAGS_CHANGED; tags++) {
        if (size > PKS_MIN_FRAME_BYTES + MAX_TAGS_CHANGED * PKS_VLAN_TAG_BYTES)
            break;
        ends[end_count] = size - tags * PKS_VLAN_TAG_BYTES;
        if (read_at(frame, ends[end_count++], signature, place))
            return true;
    }

    pks_layout layout;
    pks_dissect(frame, size, &layout);
    if (layout.payload.end < size) {
        ends[end_count++] = layout.payload.end;
        if (read_at(frame, layout.payload.end, signature, place))
            return true;
    }

    for (size_t i = 0; i < end_count; i++)
        if (repair_at(frame, ends[i], signature, place))
            return true;
    return false;
}

pks_signature_match pks_signature_search(const uint8_t *frame, uint32_t size)
{
    pks_signature_match match = {0};
    match.is_found = search(frame, size, &match.signature, &match.place);
    return match;
}

static inline uint64_t native_word(const uint8_t *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* Unfolded, and of words in the CPU's own byte order. */
static inline uint64_t native_sum(const uint8_t *bytes, uint32_t size)
{
    if (size > SHORT_SUM_BYTES || size % 4)
        return htobe16(pks_sum_bytes(bytes, size));
    uint64_t sum = size % 8 ? native_word(bytes + size - 4) : 0;
    for (uint32_t at = 0; at + 8 <= size; at += 8) {
        sum += native_word(bytes + at) + native_word(bytes + at + 4);
        __asm__("" : "+r"(sum)); /* a vectorised loop's set-up costs more than these few additions */
    }
    return sum;
}

static inline uint16_t sum_of_types(const uint8_t *frame, uint32_t tag_count)
{
    uint32_t sum = pks_load16(frame + PKS_ETH_TYPE_OFFSET);
    for (uint32_t tag = 1; tag <= tag_count; tag++)
        sum += pks_load16(frame + PKS_ETH_TYPE_OFFSET + tag * PKS_VLAN_TAG_BYTES);
    return (uint16_t)sum;
}

/* Only those that lie before `end`. */
static uint16_t count_tags(const uint8_t *frame, uint32_t end)
{
    uint16_t count = 0;
    for (uint32_t at = PKS_ETH_TYPE_OFFSET; at + PKS_VLAN_TAG_BYTES + 2 <= end;
         at += PKS_VLAN_TAG_BYTES, count++) {
        uint16_t type = pks_load16(frame + at);
        if (type != 0x8100 && type != 0x88a8 && type != 0x9100)
            break;
    }
    return count;
}

static inline bool follows_recipe(const uint8_t *frame, uint32_t signature_offset,
                                  const pks_sum_recipe *recipe)
{
    if (!recipe->is_known || recipe->start > signature_offset ||
        sum_of_types(frame, recipe->tag_count) != recipe->type_sum)
        return false;
    const uint8_t *header = frame + recipe->header_start;
    uint64_t header_sum = recipe->header_bytes == PLAIN_IPV4_BYTES ? native_sum(header, PLAIN_IPV4_BYTES)
                                                                   : native_sum(header, recipe->header_bytes);

    /* The signature is known to sum to zero, so it is left out. */
    uint32_t length = recipe->adds_length ? signature_offset + PKS_SIGNATURE_BYTES - recipe->start : 0;
    uint64_t sum = native_sum(frame + recipe->sum_start, signature_offset - recipe->sum_start) +
                   htobe32(recipe->constant + length);
    if (recipe->pseudo_bytes)
        sum += native_sum(frame + recipe->pseudo_start[0], recipe->pseudo_bytes) +
               native_sum(frame + recipe->pseudo_start[1], recipe->pseudo_bytes);
    return header_sum % 0xffff == 0 && sum % 0xffff == 0;
}

typedef struct {
    const pks_sum *payload, *header; /* the innermost of each kind; either may be NULL */
} judging_sums;

static judging_sums choose_sums(const pks_layout *layout, uint32_t signature_offset)
{
    judging_sums sums = {0};
    for (size_t i = layout->sum_count; i-- > 0;) {
        const pks_sum *sum = &layout->sums[i];
        if (sum->is_partial)
            continue;
        if (sum->covered.end == signature_offset + PKS_SIGNATURE_BYTES &&
            sum->covered.start <= signature_offset)
            sums.payload = sum;
        else if (sum->covered.end <= signature_offset)
            sums.header = sum;
    }
    return sums;
}

static pks_sum_recipe recipe_of(const uint8_t *frame, judging_sums sums)
{
    const pks_sum *payload = sums.payload;
    pks_span header = sums.header ? sums.header->covered : (pks_span){0};
    const pks_span *pseudo = payload->pseudo;
    bool is_one_span = pseudo[0].end == pseudo[1].start && pseudo[1].end == payload->covered.start;
    uint16_t tag_count = count_tags(frame, payload->covered.start);
    return (pks_sum_recipe){
        /* With every span before `start`, one comparison keeps a shorter frame's sums inside it. */
        .is_known = payload->covered.start <= UINT16_MAX && header.end <= payload->covered.start,
        .start = (uint16_t)payload->covered.start,
        .sum_start = (uint16_t)(is_one_span ? pseudo[0].start : payload->covered.start),
        .pseudo_start = {(uint16_t)pseudo[0].start, (uint16_t)pseudo[1].start},
        .pseudo_bytes = (uint16_t)(is_one_span ? 0 : pseudo[0].end - pseudo[0].start),
        .constant = payload->constant,
        .adds_length = payload->adds_length,
        .header_start = (uint16_t)header.start,
        .header_bytes = (uint16_t)(header.end - header.start),
        .tag_count = tag_count,
        .type_sum = sum_of_types(frame, tag_count),
    };
}

static G_GNUC_NO_INLINE pks_frame_health dissect_and_check(const uint8_t *frame, uint32_t size,
                                                           uint32_t signature_offset, pks_sum_recipe *recipe)
{
    pks_layout layout;
    size_t fragmented, first_partial = pks_dissect_layers(frame, size, &layout, &fragmented);
    pks_layout_derive(&layout, frame, first_partial, false);
    judging_sums sums = choose_sums(&layout, signature_offset);
    if ((sums.header && !pks_sum_is_right(sums.header, frame)) ||
        (sums.payload && !pks_sum_is_right(sums.payload, frame)))
        return PKS_FRAME_CORRUPTED;
    if (!sums.payload)
        return first_partial == PKS_ALL_WHOLE ? PKS_FRAME_UNCHECKED : PKS_FRAME_PARTIAL;
    *recipe = recipe_of(frame, sums);
    return PKS_FRAME_INTACT;
}

pks_frame_health pks_frame_check(const uint8_t *frame, uint32_t size, uint32_t signature_offset,
                                 pks_sum_recipe *recipe)
{
    if (G_LIKELY(follows_recipe(frame, signature_offset, recipe)))
        return PKS_FRAME_INTACT;
    return dissect_and_check(frame, size, signature_offset, recipe);
}

bool pks_frame_is_partial(const uint8_t *frame, uint32_t size)
{
    pks_layout layout;
    size_t fragmented;
    return pks_dissect_layers(frame, size, &layout, &fragmented) != PKS_ALL_WHOLE;
}

bool pks_frame_confirms_repair(const uint8_t *frame, uint32_t size, uint32_t signature_offset)
{
    pks_layout layout;
    pks_dissect(frame, size, &layout);
    judging_sums sums = choose_sums(&layout, signature_offset);
    if (!sums.payload)
        return false;
    /* A recipe takes the signature to be whole. */
    pks_sum_recipe recipe = recipe_of(frame, sums);
    return follows_recipe(frame, signature_offset, &recipe);
}
