/* The form that frames with the same layers share, so that most need no dissecting: which bits of their heads
 * say what the layers are, and which tell their flows apart. */
#pragma once

#include "frame/layout.h"

enum {
    PKS_SHAPE_WORDS = 16,
    PKS_SHAPE_BYTES = 8 * PKS_SHAPE_WORDS, /* no network looks deeper to choose a path */
};

typedef struct {
    uint32_t word_count; /* even */
    uint64_t words[PKS_SHAPE_WORDS];
} pks_word_mask;

/* Starts zeroed, and then fits no frame. */
typedef struct {
    pks_word_mask flow; /* its count is that of the others too */
    uint64_t structure_mask[PKS_SHAPE_WORDS], structure[PKS_SHAPE_WORDS];
} pks_shape;

/* Whether a network may choose a path or a queue by this field: addresses, ports, labels and classes. */
bool pks_field_tells_flows_apart(const pks_field *field);

/* Whether it decides how the bytes after it are read. */
bool pks_field_is_structural(const pks_field *field);

/* Takes the layers that end by `header_limit`. Frames here and below can be read 16 bytes past their headers.
 */
void pks_shape_learn(pks_shape *shape, const uint8_t *frame, const pks_layout *layout, uint32_t header_limit);

static inline uint64_t pks_shape_word(const uint8_t *frame, uint32_t index)
{
    uint64_t word;
    memcpy(&word, frame + index * sizeof word, sizeof word);
    return word;
}

/* Of the masked bits in a word and the one after it. */
static inline uint64_t pks_pair_hash(const uint8_t *frame, uint32_t index, uint64_t first_mask,
                                     uint64_t second_mask)
{
    uint64_t salt = (index + 1) * UINT64_C(0x9e3779b97f4a7c15);
    pks_u128 product = (pks_u128)((pks_shape_word(frame, index) & first_mask) ^ salt) *
                       ((pks_shape_word(frame + 8, index) & second_mask) ^ UINT64_C(0xd1b54a32d192ed03));
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* A sum, so that the part that frames share need be worked out only once. */
static inline uint64_t pks_masked_hash(const uint8_t *frame, const pks_word_mask *mask)
{
    uint64_t hash = 0;
    for (uint32_t i = 0; i < mask->word_count; i += 2)
        hash += pks_pair_hash(frame, i, mask->words[i], mask->words[i + 1]);
    return hash;
}

static inline bool pks_shape_fits(const pks_shape *shape, const uint8_t *frame)
{
    typedef uint64_t pair __attribute__((vector_size(16), aligned(1), may_alias));
    pair misfit = {0};
    for (size_t i = 0; i < shape->flow.word_count; i += 2)
        misfit |= (*(const pair *)(frame + 8 * i) & *(const pair *)&shape->structure_mask[i]) ^
                  *(const pair *)&shape->structure[i];
    return !(misfit[0] | misfit[1]);
}

/* Whether the frame has this shape; if so, a hash of its flow is added to *flow. */
static inline bool pks_shape_find_flow(const pks_shape *shape, const uint8_t *frame, uint32_t size,
                                       uint64_t *flow)
{
    if (G_UNLIKELY(shape->flow.word_count - 1 >= size / 8) || !pks_shape_fits(shape, frame))
        return false;
    *flow += pks_masked_hash(frame, &shape->flow);
    return true;
}
