/* The form that frames with the same layers share, so that most need no dissecting: which bits of their heads
 * say what the layers are, and which tell their flows apart. */
#pragma once

#include "frame/layout.h"

enum {
    PKS_SHAPE_WORDS = 16,
    PKS_SHAPE_BYTES = 8 * PKS_SHAPE_WORDS, /* no network looks deeper to choose a path */
};

/* Starts zeroed, and then fits no frame. */
typedef struct {
    uint32_t word_count; /* even */
    struct {
        uint64_t structure_mask, structure, flow_mask;
    } words[PKS_SHAPE_WORDS];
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

/* Whether the frame has this shape; if so, *flow is a hash of its flow and of what it held before. */
static inline bool pks_shape_find_flow(const pks_shape *shape, const uint8_t *frame, uint32_t size,
                                       uint64_t *flow)
{
    if (G_UNLIKELY(shape->word_count - 1 >= size / 8))
        return false;
    uint64_t misfit = 0, hash = 0;
    for (uint32_t i = 0; i < shape->word_count; i += 2) {
        uint64_t first = pks_shape_word(frame, i), second = pks_shape_word(frame, i + 1);
        misfit |= ((first & shape->words[i].structure_mask) ^ shape->words[i].structure) |
                  ((second & shape->words[i + 1].structure_mask) ^ shape->words[i + 1].structure);
        pks_u128 product =
            (pks_u128)((first & shape->words[i].flow_mask) ^ hash ^ UINT64_C(0x9e3779b97f4a7c15)) *
            ((second & shape->words[i + 1].flow_mask) ^ UINT64_C(0xd1b54a32d192ed03));
        hash = (uint64_t)product ^ (uint64_t)(product >> 64);
    }
    if (misfit)
        return false;
    *flow += hash;
    return true;
}
