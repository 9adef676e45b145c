/* Delays in buckets whose width grows with the value. Memory is taken for each octave when it is first used.
 */
#pragma once

#include "measure/results.h"

enum {
    PKS_HISTOGRAM_FINE = 5,   /* 32 buckets an octave: a bucket's middle is within 1.6% of its values */
    PKS_HISTOGRAM_COARSE = 3, /* within 6.3%, in a quarter of the memory */
    PKS_HISTOGRAM_BITS = 40,
    PKS_HISTOGRAM_ROWS = PKS_HISTOGRAM_BITS + 1 - PKS_HISTOGRAM_COARSE,
};

typedef struct {
    /* The frames of a batch have one delay, so equal values wait here to be counted together. */
    int64_t repeated;
    uint64_t repeats;
    __int128 sum;
    uint64_t samples;
    int64_t min, max;
    int64_t recent_max; /* since pks_histogram_mark */
    uint32_t precision_bits;
    uint64_t *rows[PKS_HISTOGRAM_ROWS];
} pks_histogram;

void pks_histogram_init(pks_histogram *histogram, uint32_t precision_bits);
void pks_histogram_clear(pks_histogram *histogram);

/* By way of a double's exponent, as the bit scan of baseline x86-64 is slow on AMD. */
static inline uint32_t pks_histogram_log2(int64_t value)
{
    double real = (double)value;
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return (uint32_t)(bits >> 52) - 1023;
}

/* Row 0 holds the smallest values one to a bucket; each later row holds an octave. */
static inline uint64_t *pks_histogram_bucket(pks_histogram *histogram, int64_t value)
{
    uint32_t row_buckets = 1U << histogram->precision_bits;
    uint32_t shift = pks_histogram_log2(value | row_buckets) - histogram->precision_bits;
    uint64_t **row = &histogram->rows[shift + (value >= row_buckets)];
    if (G_UNLIKELY(!*row))
        *row = g_new0(uint64_t, row_buckets);
    return *row + (value >> shift & (row_buckets - 1));
}

static inline void pks_histogram_add_many(pks_histogram *histogram, int64_t value, uint64_t count)
{
    histogram->samples += count;
    histogram->sum += (__int128)value * (int64_t)count;
    histogram->min = MIN(histogram->min, value);
    histogram->max = MAX(histogram->max, value);
    histogram->recent_max = MAX(histogram->recent_max, value);
    *pks_histogram_bucket(histogram, MAX(value, 0)) += count;
}

/* Values are below 2^PKS_HISTOGRAM_BITS. A negative one counts as 0 in the percentiles. Only a histogram that
 * this one is merged into can be read. */
static inline void pks_histogram_repeat(pks_histogram *histogram, int64_t value, uint64_t count)
{
    if (value != histogram->repeated) {
        if (histogram->repeats)
            pks_histogram_add_many(histogram, histogram->repeated, histogram->repeats);
        histogram->repeated = value;
        histogram->repeats = 0;
    }
    histogram->repeats += count;
}

static inline void pks_histogram_add(pks_histogram *histogram, int64_t value)
{
    pks_histogram_repeat(histogram, value, 1);
}

void pks_histogram_merge(pks_histogram *into, const pks_histogram *from);
void pks_histogram_mark(pks_histogram *histogram);

/* The nearest-rank method: the rank of the smallest value with at least this share of the samples at or
 * below. */
uint64_t pks_percentile_rank(uint64_t samples, uint32_t per_mille);
int64_t pks_histogram_at_rank(const pks_histogram *histogram, uint64_t rank); /* from 1 */
pks_delays pks_histogram_summarise(const pks_histogram *histogram, int64_t unit_ns);
