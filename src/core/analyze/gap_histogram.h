/* Times from a nanosecond to centuries, with percentiles within 0.8%, and exact where values repeat. */
#pragma once

#include <stdint.h>

enum {
    PKS_GAP_PRECISION_BITS = 7,
    PKS_GAP_BUCKETS = (64 - PKS_GAP_PRECISION_BITS + 1) << PKS_GAP_PRECISION_BITS,
};

typedef struct {
    uint64_t count;
    double sum;
} pks_gap_bucket;

/* Start from zeros. */
typedef struct {
    uint64_t count, min, max;
    pks_gap_bucket buckets[PKS_GAP_BUCKETS];
} pks_gap_histogram;

static inline uint32_t pks_gap_bucket_index(uint64_t value)
{
    uint32_t shift =
        63 - PKS_GAP_PRECISION_BITS - (uint32_t)__builtin_clzll(value | 1U << PKS_GAP_PRECISION_BITS);
    return (shift << PKS_GAP_PRECISION_BITS) + (uint32_t)(value >> shift);
}

static inline void pks_gap_histogram_add(pks_gap_histogram *histogram, uint64_t value)
{
    if (histogram->count++ == 0 || value < histogram->min)
        histogram->min = value;
    if (value > histogram->max)
        histogram->max = value;
    pks_gap_bucket *bucket = &histogram->buckets[pks_gap_bucket_index(value)];
    bucket->count++;
    bucket->sum += (double)value;
}

/* The smallest value with at least this share of all at or below it; 0 if there are none. */
uint64_t pks_gap_percentile(const pks_gap_histogram *histogram, uint32_t per_mille);
double pks_gap_mean(const pks_gap_histogram *histogram);

/* The count and sum of the values from `from` up to, but not including, `to`. */
pks_gap_bucket pks_gap_between(const pks_gap_histogram *histogram, uint64_t from, uint64_t to);
