#include "analyze/tcp_samples.h"

typedef struct {
    uint64_t index : 16, count : 48;
    double sum;
} used_bucket;

void pks_samples_add(pks_samples *samples, uint64_t value)
{
    if (!samples->buckets)
        samples->buckets = g_array_new(false, false, sizeof(used_bucket));
    samples->min = samples->count++ ? MIN(samples->min, value) : value;
    samples->max = MAX(samples->max, value);

    uint16_t index = (uint16_t)pks_gap_bucket_index(value);
    guint low = 0;
    /* With no branch on the values, which follow no pattern. */
    for (guint left = samples->buckets->len; left > 0; left /= 2)
        low += -(guint)(g_array_index(samples->buckets, used_bucket, low + left / 2).index < index) &
               (left - left / 2);
    if (low == samples->buckets->len || g_array_index(samples->buckets, used_bucket, low).index != index)
        g_array_insert_vals(samples->buckets, low, &(used_bucket){.index = index}, 1);
    used_bucket *bucket = &g_array_index(samples->buckets, used_bucket, low);
    bucket->count++;
    bucket->sum += (double)value;
}

void pks_samples_clear(pks_samples *samples)
{
    g_clear_pointer(&samples->buckets, g_array_unref);
}

pks_gap_histogram *pks_samples_histogram(const pks_samples *samples)
{
    pks_gap_histogram *histogram = g_new0(pks_gap_histogram, 1);
    histogram->count = samples->count;
    histogram->min = samples->min;
    histogram->max = samples->max;
    for (guint i = 0; samples->buckets && i < samples->buckets->len; i++) {
        const used_bucket *used = &g_array_index(samples->buckets, used_bucket, i);
        histogram->buckets[used->index] = (pks_gap_bucket){used->count, used->sum};
    }
    return histogram;
}
