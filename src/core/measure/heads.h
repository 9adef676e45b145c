/* The first bytes of a train's frames. They differ in few bits, so what holds for the first frame holds for
 * the others if it holds for those bits. */
#pragma once

#include "measure/shape.h"

enum {
    PKS_MIN_HEAD_BYTES = 32
};

typedef struct {
    const uint8_t *const *frames;
    size_t count;
    uint8_t varying[PKS_SHAPE_BYTES + 8]; /* the bits in which any frame differs from the first */
} pks_heads;

/* Looks at `size` bytes of each frame, up to PKS_SHAPE_BYTES, and at least PKS_MIN_HEAD_BYTES. The calls
 * below know of no others. */
void pks_heads_survey(pks_heads *heads, const uint8_t *const *frames, size_t count, uint32_t size);

static inline bool pks_heads_vary(const pks_heads *heads, uint32_t offset, uint64_t mask)
{
    return pks_shape_word(heads->varying + offset, 0) & mask;
}

/* Adds to each frame's sum, or takes from it, what the varying bits of a span add to a checksum, in the CPU's
 * own byte order. Three more bytes are read. */
void pks_heads_add_up(const pks_heads *heads, pks_span span, bool subtracts, uint64_t *sums);

/* Whether they are one number in one's complement. */
bool pks_sums_agree(const uint64_t *sums, size_t count);

/* `seed` plus each frame's pks_masked_hash. */
void pks_heads_hash(const pks_heads *heads, const pks_word_mask *mask, uint64_t seed, uint64_t *hashes);

/* pks_shape_find_flow for every frame. They were surveyed as far as the shape's words go. */
bool pks_heads_find_flows(const pks_heads *heads, const pks_shape *shape, uint64_t seed, uint64_t *flows);
