/* Each round is a bijection of the n-bit numbers. A result above `last` goes round again (cycle
 * walking), which keeps the bijection and takes under two tries on average. */
#include "base/shuffle.h"

#include "base/simd.h"

uint64_t pks_hash64(uint64_t seed, uint64_t index)
{
    uint64_t x = seed;
    for (int round = 0; round < 2; round++) {
        x += UINT64_C(0x9e3779b97f4a7c15) * (round ? index : 1);
        x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
        x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
        x ^= x >> 31;
    }
    return x;
}

static pks_u128 hash128(uint64_t key, uint64_t index)
{
    return (pks_u128)pks_hash64(key, 2 * index) << 64 | pks_hash64(key, 2 * index + 1);
}

void pks_shuffle_init(pks_shuffle *shuffle, pks_u128 last, uint64_t key)
{
    uint32_t bits = 1;
    while (pks_bits_mask(bits) < last)
        bits++;
    *shuffle = (pks_shuffle){.last = last, .mask = pks_bits_mask(bits), .shift = (bits + 1) / 2};
    for (uint64_t round = 0; round < PKS_SHUFFLE_ROUNDS; round++) {
        shuffle->multipliers[round] = hash128(key, 2 * round) | 1;
        shuffle->addends[round] = hash128(key, 2 * round + 1);
    }
}

pks_u128 pks_shuffle_at(const pks_shuffle *shuffle, pks_u128 index)
{
    do {
        for (int round = 0; round < PKS_SHUFFLE_ROUNDS; round++) {
            index = (index * shuffle->multipliers[round] + shuffle->addends[round]) & shuffle->mask;
            index ^= index >> shuffle->shift;
        }
    } while (index > shuffle->last);
    return index;
}

static inline uint32_t mix32(const pks_shuffle *shuffle, uint32_t index)
{
    for (int round = 0; round < PKS_SHUFFLE_ROUNDS; round++) {
        index = index * (uint32_t)shuffle->multipliers[round] + (uint32_t)shuffle->addends[round];
        index &= (uint32_t)shuffle->mask;
        index ^= index >> shuffle->shift;
    }
    return index;
}

PKS_VECTORISED void pks_shuffle_many(const pks_shuffle *restrict shuffle, uint32_t *restrict indexes,
                                     size_t count)
{
    for (size_t i = 0; i < count; i++)
        indexes[i] = mix32(shuffle, indexes[i]);
    if (shuffle->last == shuffle->mask)
        return;
    for (size_t i = 0; i < count; i++) {
        while (indexes[i] > (uint32_t)shuffle->last)
            indexes[i] = mix32(shuffle, indexes[i]);
    }
}

static inline uint64_t mix64(const pks_shuffle *shuffle, uint64_t index)
{
    for (int round = 0; round < PKS_SHUFFLE_ROUNDS; round++) {
        index = index * (uint64_t)shuffle->multipliers[round] + (uint64_t)shuffle->addends[round];
        index &= (uint64_t)shuffle->mask;
        index ^= index >> shuffle->shift;
    }
    return index;
}

PKS_VECTORISED void pks_shuffle_many64(const pks_shuffle *restrict shuffle, uint64_t *restrict indexes,
                                       size_t count)
{
    for (size_t i = 0; i < count; i++)
        indexes[i] = mix64(shuffle, indexes[i]);
    if (shuffle->last == shuffle->mask)
        return;
    for (size_t i = 0; i < count; i++) {
        while (indexes[i] > (uint64_t)shuffle->last)
            indexes[i] = mix64(shuffle, indexes[i]);
    }
}
