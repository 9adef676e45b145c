/* A seeded permutation of 0..last in constant memory. Saved plans must repeat, so it never changes. */
#pragma once

#include "base/bits.h"

enum {
    PKS_SHUFFLE_ROUNDS = 4
};

typedef struct {
    pks_u128 last;
    pks_u128 mask; /* the smallest 2^n - 1 that holds `last` */
    uint32_t shift;
    pks_u128 multipliers[PKS_SHUFFLE_ROUNDS];
    pks_u128 addends[PKS_SHUFFLE_ROUNDS];
} pks_shuffle;

/* A well-mixed function of both arguments, for deriving keys and random bytes. */
uint64_t pks_hash64(uint64_t seed, uint64_t index);

void pks_shuffle_init(pks_shuffle *shuffle, pks_u128 last, uint64_t key);
pks_u128 pks_shuffle_at(const pks_shuffle *shuffle, pks_u128 index);

/* pks_shuffle_at on each index in place; `last` must fit 32 bits. */
void pks_shuffle_many(const pks_shuffle *shuffle, uint32_t *indexes, size_t count);

/* The same where `last` fits 64 bits. */
void pks_shuffle_many64(const pks_shuffle *shuffle, uint64_t *indexes, size_t count);
