#include "measure/heads.h"

#include "base/checksum.h"
#include "base/simd.h"

typedef uint64_t block __attribute__((vector_size(PKS_MIN_HEAD_BYTES), aligned(1), may_alias));

PKS_VECTORISED void pks_heads_survey(pks_heads *heads, const uint8_t *const *frames, size_t count,
                                     uint32_t size)
{
    *heads = (pks_heads){frames, count, {0}};
    size_t end = MAX(size, sizeof(block)), last = end - sizeof(block);
    for (size_t start = 0; start < end; start += 2 * sizeof(block)) {
        size_t at[] = {MIN(start, last), MIN(start + sizeof(block), last)};
        block first[] = {*(const block *)(frames[0] + at[0]), *(const block *)(frames[0] + at[1])};
        block varying[2] = {0};
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++) {
            varying[0] |= *(const block *)(frames[i] + at[0]) ^ first[0];
            varying[1] |= *(const block *)(frames[i] + at[1]) ^ first[1];
        }
        *(block *)(heads->varying + at[0]) = varying[0];
        *(block *)(heads->varying + at[1]) = varying[1];
    }
}

static inline uint32_t word_at(const uint8_t *at)
{
    uint32_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

void pks_heads_add_up(const pks_heads *heads, pks_span span, bool subtracts, uint64_t *restrict sums)
{
    const uint8_t *const *frames = heads->frames;
    size_t count = heads->count;
    for (size_t at = span.start; at < span.end; at += 2) {
        if (!pks_load16(heads->varying + at))
            continue;
        uint32_t inside = htobe32(UINT32_MAX << 8 * (4 - MIN(span.end - at, 4)));
        uint32_t mask = word_at(heads->varying + at) & inside;
        /* The complement takes away, but for what is the same in all frames. */
        if (subtracts) {
#pragma GCC unroll 8
            for (size_t i = 0; i < count; i++)
                sums[i] += ~word_at(frames[i] + at) & mask;
        } else {
#pragma GCC unroll 8
            for (size_t i = 0; i < count; i++)
                sums[i] += word_at(frames[i] + at) & mask;
        }
        at += 2;
    }
}

PKS_VECTORISED bool pks_sums_agree(const uint64_t *sums, size_t count)
{
    uint32_t shortfall = 0xffff + (uint16_t)~pks_sum_fold(sums[0]), wrong = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t low = (uint32_t)sums[i],
                 sum = shortfall + (uint32_t)(sums[i] >> 32) + (low >> 16) + (low & 0xffff);
        wrong |= ((sum >> 16) + (sum & 0xffff)) ^ 0xffff;
    }
    return !wrong;
}

void pks_heads_hash(const pks_heads *heads, const pks_word_mask *mask, uint64_t seed,
                    uint64_t *restrict hashes)
{
    const uint8_t *const *frames = heads->frames;
    size_t count = heads->count;
    uint32_t varying_pairs = 0;
    for (uint32_t word = 0; word < mask->word_count; word += 2) {
        if (pks_heads_vary(heads, 8 * word, mask->words[word]) ||
            pks_heads_vary(heads, 8 * word + 8, mask->words[word + 1]))
            varying_pairs |= 1U << word;
        else
            seed += pks_pair_hash(frames[0], word, mask->words[word], mask->words[word + 1]);
    }
    for (size_t i = 0; i < count; i++)
        hashes[i] = seed;
    for (; varying_pairs; varying_pairs &= varying_pairs - 1) {
        uint32_t word = (uint32_t)__builtin_ctz(varying_pairs);
        uint64_t first_mask = mask->words[word], second_mask = mask->words[word + 1];
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++)
            hashes[i] += pks_pair_hash(frames[i], word, first_mask, second_mask);
    }
}

bool pks_heads_find_flows(const pks_heads *heads, const pks_shape *shape, uint64_t seed, uint64_t *flows)
{
    for (uint32_t i = 0; i < shape->flow.word_count; i++)
        if (pks_heads_vary(heads, 8 * i, shape->structure_mask[i]))
            return false;
    if (!shape->flow.word_count || !pks_shape_fits(shape, heads->frames[0]))
        return false;
    pks_heads_hash(heads, &shape->flow, seed, flows);
    return true;
}
