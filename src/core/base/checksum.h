/* One's-complement arithmetic (RFC 1071, RFC 1624). Sums are of big-endian words, in host order. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Gives 0 only for 0. */
static inline uint16_t pks_sum_fold(uint64_t sum)
{
    sum = (sum & 0xffffffff) + (sum >> 32);
    sum = (sum & 0xffff) + (sum >> 16);
    sum = (sum & 0xffff) + (sum >> 16);
    return (uint16_t)((sum & 0xffff) + (sum >> 16));
}

/* The same in fewer steps. */
static inline uint16_t pks_sum_fold32(uint32_t sum)
{
    return (uint16_t)((sum + (sum << 16 | sum >> 16)) >> 16);
}

/* What a sum adds when its bytes start at an odd offset. */
static inline uint16_t pks_sum_swap(uint16_t sum)
{
    return __builtin_bswap16(sum);
}

/* The folded sum, not complemented; an odd last byte is a word's high half. */
uint16_t pks_sum_bytes(const uint8_t *bytes, size_t size);

/* The checksum after data that summed to `old_sum` became data that sums to `new_sum`. */
static inline uint16_t pks_checksum_update(uint16_t checksum, uint16_t old_sum, uint16_t new_sum)
{
    return (uint16_t)~pks_sum_fold((uint64_t)(uint16_t)~checksum + (uint16_t)~old_sum + new_sum);
}
