#include "analyze/gap_histogram.h"

#include <glib.h>

#include "base/bits.h"

static uint64_t bucket_mean(const pks_gap_histogram *histogram, const pks_gap_bucket *bucket)
{
    uint64_t mean = (uint64_t)(bucket->sum / (double)bucket->count + 0.5);
    return CLAMP(mean, histogram->min, histogram->max);
}

uint64_t pks_gap_percentile(const pks_gap_histogram *histogram, uint32_t per_mille)
{
    uint64_t rank = (uint64_t)(((pks_u128)histogram->count * per_mille + 999) / 1000), below = 0;
    for (uint32_t i = pks_gap_bucket_index(histogram->min); i <= pks_gap_bucket_index(histogram->max); i++) {
        below += histogram->buckets[i].count;
        if (below > 0 && below >= rank)
            return bucket_mean(histogram, &histogram->buckets[i]);
    }
    return 0;
}

pks_gap_bucket pks_gap_between(const pks_gap_histogram *histogram, uint64_t from, uint64_t to)
{
    pks_gap_bucket total = {0, 0};
    for (uint32_t i = pks_gap_bucket_index(from); i <= pks_gap_bucket_index(MIN(to, histogram->max)); i++) {
        const pks_gap_bucket *bucket = &histogram->buckets[i];
        if (bucket->count && bucket_mean(histogram, bucket) >= from && bucket_mean(histogram, bucket) < to) {
            total.count += bucket->count;
            total.sum += bucket->sum;
        }
    }
    return total;
}

double pks_gap_mean(const pks_gap_histogram *histogram)
{
    return histogram->count ? pks_gap_between(histogram, 0, UINT64_MAX).sum / (double)histogram->count : 0;
}
