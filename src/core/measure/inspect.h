/* What a test frame's own checksums and lengths say of it, for a receiver that does not know what was sent.
 */
#pragma once

#include "measure/shape.h"
#include "measure/train.h"

typedef enum {
    PKS_FRAME_INTACT,
    PKS_FRAME_UNCHECKED, /* no checksum covers its payload */
    PKS_FRAME_PARTIAL,   /* nor can one: it is an IP fragment, or shorter than one of its headers says */
    PKS_FRAME_ALTERED,   /* only a comparison with what was sent finds this */
    PKS_FRAME_CORRUPTED,
} pks_frame_health;

enum {
    PKS_RECIPE_PARTS = 4
};

/* A checksum in a form that holds for any size of frame. */
typedef struct {
    uint16_t start, end; /* of what it covers; an end of 0 is the signature's */
    uint16_t sum_start;  /* the same, or that of the addresses where they come just before */
    uint16_t pseudo_start[2], pseudo_bytes, constant;
    bool adds_length;
} pks_recipe_sum;

/* How to check frames of one shape. Starts zeroed. */
typedef struct {
    uint32_t header_end;
    uint8_t sum_count, length_count; /* no sums: each frame is dissected */
    pks_recipe_sum sums[PKS_RECIPE_PARTS];
    struct {
        uint16_t offset, start;
    } lengths[PKS_RECIPE_PARTS];
    pks_shape shape;
} pks_sum_recipe;

/* For a frame whose signature is intact. `recipe` is kept for each stream, so that a frame is dissected only
 * where it differs from the one before. Unless the frame is corrupted, *flow is as pks_shape_find_flow leaves
 * it. */
pks_frame_health pks_frame_check(const uint8_t *frame, uint32_t signature_offset, pks_sum_recipe *recipe,
                                 uint64_t *flow);

/* Whether all are intact by the recipe as it stands. */
bool pks_train_check_sums(pks_train *train, const pks_sum_recipe *recipe);

/* Whether the frame's own checksum is wrong by just the damage to its signature. A foreign frame can look
 * like a damaged test frame by chance, but not in this way as well. */
bool pks_frame_confirms_repair(const uint8_t *frame, uint32_t signature_offset);
