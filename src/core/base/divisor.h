/* Remainders and quotients by a divisor that is known ahead, without the cost of a division. */
#pragma once

#include "base/bits.h"

typedef struct {
    uint64_t value, reciprocal;
} pks_divisor;

static inline pks_divisor pks_divisor_make(uint64_t value)
{
    return (pks_divisor){value, UINT64_MAX / value};
}

static inline uint64_t pks_remainder(uint64_t number, pks_divisor divisor)
{
    /* The quotient is at most one too small. */
    uint64_t rest = number - (uint64_t)((pks_u128)number * divisor.reciprocal >> 64) * divisor.value;
    return rest >= divisor.value ? rest - divisor.value : rest;
}

static inline uint64_t pks_quotient(uint64_t number, pks_divisor divisor)
{
    uint64_t quotient = (uint64_t)((pks_u128)number * divisor.reciprocal >> 64);
    return quotient + (number - quotient * divisor.value >= divisor.value);
}

static inline uint64_t pks_common_divisor(uint64_t a, uint64_t b)
{
    while (b) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* UINT64_MAX if it is no less. Neither is 0. */
static inline uint64_t pks_common_multiple(uint64_t a, pks_u128 b)
{
    pks_u128 multiple = b < UINT64_MAX ? a / pks_common_divisor(a, (uint64_t)b) * b : b;
    return multiple < UINT64_MAX ? (uint64_t)multiple : UINT64_MAX;
}
