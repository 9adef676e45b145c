#include "engine/signer.h"

#include "base/simd.h"

static inline uint32_t sum_of_halves(uint32_t word)
{
    return (word >> 16) + (word & 0xffff);
}

/* Equal to the word modulo PKS_SIGNATURE_MODULUS, and below 2^21. */
static inline uint32_t reduced(uint32_t word)
{
    return (word >> 16) * (0x10000 % PKS_SIGNATURE_MODULUS) + (word & 0xffff);
}

/* The first loop has only 32-bit arithmetic, so that it vectorises. */
PKS_VECTORISED void pks_sign_batch(const pks_signature *common, const uint32_t *streams,
                                   const uint64_t *sequences, pks_buffer *const *buffers, size_t count)
{
    uint32_t heads[PKS_BATCH_FRAMES][2], tails[PKS_BATCH_FRAMES][2];
    uint32_t run = common->run_id << 13, worker = (common->workers - 1) << 25 | common->worker << 19;
    uint32_t ticks = (uint32_t)(common->send_time_ns / PKS_SIGNATURE_TICK_NS);
    for (size_t i = 0; i < count; i++) {
        uint32_t a = run | streams[i] >> 1, c = (uint32_t)sequences[i];
        uint32_t b = streams[i] << 31 | worker | ((uint32_t)(sequences[i] >> 32) & 0x7ff) << 8;
        b |= (2 * reduced(a) + reduced(b) + 3 * reduced(c) + 4 * reduced(ticks) + 1) % PKS_SIGNATURE_MODULUS;
        uint32_t sum = sum_of_halves(a) + sum_of_halves(b) + sum_of_halves(c) + sum_of_halves(ticks);
        heads[i][0] = htobe32(a);
        heads[i][1] = htobe32(b);
        tails[i][0] = htobe32(c);
        tails[i][1] = htobe32(~sum_of_halves(sum_of_halves(sum)) << 16);
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        uint32_t offset = buffers[i]->signature_offset;
        if (!offset)
            continue;
        uint8_t *at = buffers[i]->frame + offset;
        memcpy(at, heads[i], 8);
        memcpy(at + 8, &tails[i][0], 4);
        pks_store32(at + 12, ticks);
        memcpy(at + 16, &tails[i][1], 2);
    }
}
