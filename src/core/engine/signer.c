#include "engine/signer.h"

#include <glib.h>

#include "base/simd.h"

G_STATIC_ASSERT(3 * PKS_BATCH_FRAMES < PKS_SIGNATURE_MODULUS);

/* A signature as it goes out. Its first 16 bytes are one store. */
typedef struct {
    uint32_t words[PKS_BATCH_FRAMES][4];
    uint32_t sums[PKS_BATCH_FRAMES]; /* in their first two bytes */
} signatures;

static inline uint32_t sum_of_halves(uint32_t word)
{
    return (word >> 16) + (word & 0xffff);
}

/* Equal to the word modulo PKS_SIGNATURE_MODULUS, and below 2^21. */
static inline uint32_t reduced(uint32_t word)
{
    return (word >> 16) * (0x10000 % PKS_SIGNATURE_MODULUS) + (word & 0xffff);
}

/* The four words before the sum, less the check byte that ends the second. */
typedef struct {
    uint32_t first, second, sequence, ticks;
} fields;

static inline fields fields_of(const pks_signature *common, uint32_t stream, uint64_t sequence)
{
    return (fields){common->run_id << 13 | stream >> 1,
                    stream << 31 | (common->workers - 1) << 25 | common->worker << 19 |
                        ((uint32_t)(sequence >> 32) & 0x7ff) << 8,
                    (uint32_t)sequence, (uint32_t)(common->send_time_ns / PKS_SIGNATURE_TICK_NS)};
}

/* As pks_signature_weighted gives it, with only 32-bit arithmetic, so that it vectorises. */
static inline uint32_t check_byte(fields f)
{
    return (2 * reduced(f.first) + reduced(f.second) + 3 * reduced(f.sequence) + 4 * reduced(f.ticks) + 1) %
           PKS_SIGNATURE_MODULUS;
}

static inline uint32_t sum_of(fields f)
{
    return sum_of_halves(f.first) + sum_of_halves(f.second) + sum_of_halves(f.sequence) +
           sum_of_halves(f.ticks);
}

static inline void put(signatures *all, size_t i, fields f, uint32_t check, uint32_t sum)
{
    sum += check;
    all->words[i][0] = htobe32(f.first);
    all->words[i][1] = htobe32(f.second | check);
    all->words[i][2] = htobe32(f.sequence);
    all->words[i][3] = htobe32(f.ticks);
    all->sums[i] = htobe32(~(sum + (sum << 16 | sum >> 16)));
}

/* From one frame of a stream to the next, the check byte rises by three and the sum by one. */
static inline void make_consecutive(signatures *all, fields f, size_t count)
{
    uint32_t check = check_byte(f), sum = sum_of(f);
    for (size_t i = 0; i < count; i++, f.sequence++, check += 3, sum++)
        put(all, i, f, MIN(check, check - PKS_SIGNATURE_MODULUS), sum);
}

PKS_VECTORISED void pks_sign_batch(const pks_signature *common, const uint32_t *streams, bool is_one_stream,
                                   const uint64_t *sequences, pks_buffer *const *buffers, size_t count)
{
    signatures all;
    if (is_one_stream && (uint32_t)*sequences <= UINT32_MAX - PKS_BATCH_FRAMES) {
        make_consecutive(&all, fields_of(common, *streams, *sequences), count);
    } else {
        for (size_t i = 0; i < count; i++) {
            fields f = fields_of(common, streams[i], sequences[i]);
            put(&all, i, f, check_byte(f), sum_of(f));
        }
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        uint32_t offset = buffers[i]->signature_offset;
        if (!offset)
            continue;
        uint8_t *at = buffers[i]->frame + offset;
        memcpy(at, all.words[i], sizeof *all.words);
        memcpy(at + sizeof *all.words, &all.sums[i], 2);
    }
}
