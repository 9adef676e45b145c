#include "measure/inspect.h"

#include "base/checksum.h"
#include "frame/dissect.h"
#include "measure/heads.h"

enum {
    SHORT_SUM_BYTES = 64,
    PLAIN_IPV4_BYTES = 20,
};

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

static inline bool sum_holds(const uint8_t *frame, uint32_t signature_offset, const pks_recipe_sum *recipe)
{
    if (recipe->end == recipe->sum_start + PLAIN_IPV4_BYTES && !recipe->constant)
        return native_sum(frame + recipe->sum_start, PLAIN_IPV4_BYTES) % 0xffff == 0;

    /* The signature is known to sum to zero, so it is left out. */
    uint32_t end = recipe->end ? recipe->end : signature_offset;
    uint32_t length = recipe->adds_length ? end + (recipe->end ? 0 : PKS_SIGNATURE_BYTES) - recipe->start : 0;
    uint64_t sum =
        native_sum(frame + recipe->sum_start, end - recipe->sum_start) + htobe32(recipe->constant + length);
    if (recipe->pseudo_bytes)
        sum += native_sum(frame + recipe->pseudo_start[0], recipe->pseudo_bytes) +
               native_sum(frame + recipe->pseudo_start[1], recipe->pseudo_bytes);
    return sum % 0xffff == 0;
}

static inline bool sums_hold(const uint8_t *frame, uint32_t signature_offset, const pks_sum_recipe *recipe)
{
    bool hold = recipe->sum_count && recipe->header_end <= signature_offset;
    for (size_t i = 0; hold && i < recipe->sum_count; i++)
        hold = sum_holds(frame, signature_offset, &recipe->sums[i]);
    return hold;
}

static inline uint32_t count_wrong_lengths(const uint8_t *frame, uint32_t signature_offset,
                                           const pks_sum_recipe *recipe)
{
    uint32_t wrong = 0;
    for (size_t i = 0; i < recipe->length_count; i++)
        wrong += pks_load16(frame + recipe->lengths[i].offset) !=
                 signature_offset + PKS_SIGNATURE_BYTES - recipe->lengths[i].start;
    return wrong;
}

/* No checksum covers an EtherType or the IPv6 header, and damage there hides the checksums behind it. A frame
 * that is right by the recipe in all but one such byte or length is no other kind of frame. */
static bool has_damaged_structure(const uint8_t *frame, uint32_t signature_offset,
                                  const pks_sum_recipe *recipe)
{
    if (!sums_hold(frame, signature_offset, recipe))
        return false;
    uint32_t wrong = count_wrong_lengths(frame, signature_offset, recipe);
    for (uint32_t i = 0; i < recipe->shape.flow.word_count; i++) {
        uint64_t misfit =
            (pks_shape_word(frame, i) & recipe->shape.structure_mask[i]) ^ recipe->shape.structure[i];
        for (; misfit; misfit >>= 8)
            wrong += (misfit & 0xff) != 0;
    }
    return wrong == 1;
}

static pks_recipe_sum recipe_of(const pks_sum *sum, uint32_t signature_offset)
{
    const pks_span *pseudo = sum->pseudo;
    bool is_one_span = pseudo[0].end == pseudo[1].start && pseudo[1].end == sum->covered.start;
    return (pks_recipe_sum){
        .start = (uint16_t)sum->covered.start,
        .end = (uint16_t)(sum->covered.end > signature_offset ? 0 : sum->covered.end),
        .sum_start = (uint16_t)(is_one_span ? pseudo[0].start : sum->covered.start),
        .pseudo_start = {(uint16_t)pseudo[0].start, (uint16_t)pseudo[1].start},
        .pseudo_bytes = (uint16_t)(is_one_span ? 0 : pseudo[0].end - pseudo[0].start),
        .constant = sum->constant,
        .adds_length = sum->adds_length,
    };
}

static bool covers_signature(const pks_sum *sum, uint32_t signature_offset)
{
    return !sum->is_partial && sum->covered.start <= signature_offset &&
           sum->covered.end == signature_offset + PKS_SIGNATURE_BYTES;
}

static void learn(pks_sum_recipe *recipe, const uint8_t *frame, const pks_layout *layout,
                  uint32_t signature_offset, bool is_checked)
{
    pks_shape_learn(&recipe->shape, frame, layout, signature_offset);
    recipe->header_end = layout->payload.start;
    recipe->sum_count = recipe->length_count = 0;
    if (!is_checked || recipe->header_end > MIN(PKS_SHAPE_BYTES, signature_offset) ||
        layout->sum_count > PKS_RECIPE_PARTS || layout->length_count > PKS_RECIPE_PARTS)
        return;
    for (const pks_sum *sum = layout->sums; sum < layout->sums + layout->sum_count; sum++)
        if (covers_signature(sum, signature_offset) ||
            (!sum->is_partial && sum->covered.end <= recipe->header_end))
            recipe->sums[recipe->sum_count++] = recipe_of(sum, signature_offset);
    for (size_t i = 0; i < layout->length_count; i++, recipe->length_count++) {
        recipe->lengths[i].offset = (uint16_t)(layout->lengths[i].place.bit_offset / 8);
        recipe->lengths[i].start = (uint16_t)layout->lengths[i].start;
    }
}

static G_GNUC_NO_INLINE pks_frame_health dissect_and_check(const uint8_t *frame, uint32_t signature_offset,
                                                           pks_sum_recipe *recipe, uint64_t *flow)
{
    uint32_t size = signature_offset + PKS_SIGNATURE_BYTES;
    pks_layout layout;
    size_t fragmented, first_partial = pks_dissect_layers(frame, size, &layout, &fragmented);
    pks_layout_derive(&layout, frame, first_partial, false);
    bool is_checked = false;
    for (const pks_sum *sum = layout.sums; sum < layout.sums + layout.sum_count; sum++) {
        if (!sum->is_partial && !pks_sum_is_right(sum, frame))
            return PKS_FRAME_CORRUPTED;
        is_checked |= covers_signature(sum, signature_offset);
    }
    if (!is_checked && has_damaged_structure(frame, signature_offset, recipe))
        return PKS_FRAME_CORRUPTED;
    learn(recipe, frame, &layout, signature_offset, is_checked);
    pks_shape_find_flow(&recipe->shape, frame, size, flow);
    return is_checked                       ? PKS_FRAME_INTACT
           : first_partial == PKS_ALL_WHOLE ? PKS_FRAME_UNCHECKED
                                            : PKS_FRAME_PARTIAL;
}

pks_frame_health pks_frame_check(const uint8_t *frame, uint32_t signature_offset, pks_sum_recipe *recipe,
                                 uint64_t *flow)
{
    if (G_LIKELY(sums_hold(frame, signature_offset, recipe) &&
                 !count_wrong_lengths(frame, signature_offset, recipe) &&
                 pks_shape_find_flow(&recipe->shape, frame, signature_offset + PKS_SIGNATURE_BYTES, flow)))
        return PKS_FRAME_INTACT;
    return dissect_and_check(frame, signature_offset, recipe, flow);
}

/* The heads were surveyed up to `head_end`, which no frame's signature comes before. */
static bool sums_like_the_first(const pks_train *train, const pks_heads *heads, uint32_t head_end,
                                const pks_recipe_sum *recipe)
{
    uint64_t sums[PKS_BATCH_FRAMES] = {0};
    uint32_t end = recipe->end ?: head_end;
    if (!recipe->end && train->max_size - PKS_SIGNATURE_BYTES > head_end) {
        end -= (end - recipe->sum_start) % 2;
        for (size_t i = 0; i < train->count; i++)
            sums[i] = native_sum(train->frames[i] + end, train->sizes[i] - PKS_SIGNATURE_BYTES - end) +
                      (recipe->adds_length ? htobe32(train->sizes[i]) : 0);
    }
    pks_heads_add_up(heads, (pks_span){recipe->sum_start, end}, false, sums);
    for (size_t i = 0; i < G_N_ELEMENTS(recipe->pseudo_start); i++)
        pks_heads_add_up(heads,
                         (pks_span){recipe->pseudo_start[i], recipe->pseudo_start[i] + recipe->pseudo_bytes},
                         false, sums);
    return pks_sums_agree(sums, train->count);
}

static bool has_right_lengths(const pks_train *train, const pks_heads *heads, const pks_sum_recipe *recipe)
{
    bool varies = train->min_size != train->max_size;
    for (size_t i = 0; i < recipe->length_count; i++)
        varies |= pks_load16(heads->varying + recipe->lengths[i].offset) != 0;
    uint32_t wrong = 0;
    for (size_t i = 0; i < (varies ? train->count : 1); i++)
        wrong += count_wrong_lengths(train->frames[i], train->sizes[i] - PKS_SIGNATURE_BYTES, recipe);
    return !wrong;
}

bool pks_train_check_sums(pks_train *train, const pks_sum_recipe *recipe)
{
    uint32_t head_end = MIN(train->min_size - PKS_SIGNATURE_BYTES, PKS_SHAPE_BYTES),
             shape_end = 8 * recipe->shape.flow.word_count;
    if (recipe->header_end > head_end || shape_end > train->min_size ||
        !sums_hold(train->frames[0], train->sizes[0] - PKS_SIGNATURE_BYTES, recipe))
        return false;
    pks_heads heads;
    pks_heads_survey(&heads, train->frames, train->count, MAX(head_end, shape_end));
    for (size_t i = 0; i < recipe->sum_count; i++)
        if (!sums_like_the_first(train, &heads, head_end, &recipe->sums[i]))
            return false;
    return has_right_lengths(train, &heads, recipe) &&
           pks_heads_find_flows(&heads, &recipe->shape, pks_flow_seed(train->stream, train->worker),
                                train->flows);
}

bool pks_frame_confirms_repair(const uint8_t *frame, uint32_t signature_offset)
{
    pks_layout layout;
    pks_dissect(frame, signature_offset + PKS_SIGNATURE_BYTES, &layout);
    if (layout.sum_count == 0 || !covers_signature(&layout.sums[0], signature_offset))
        return false;
    /* A recipe takes the signature to be whole. */
    pks_recipe_sum recipe = recipe_of(&layout.sums[0], signature_offset);
    return sum_holds(frame, signature_offset, &recipe);
}
