#include "measure/histogram.h"

void pks_histogram_init(pks_histogram *histogram, uint32_t precision_bits)
{
    *histogram = (pks_histogram){.min = INT64_MAX, .max = INT64_MIN, .precision_bits = precision_bits};
}

void pks_histogram_clear(pks_histogram *histogram)
{
    for (size_t row = 0; row < PKS_HISTOGRAM_ROWS; row++)
        g_free(histogram->rows[row]);
    pks_histogram_init(histogram, histogram->precision_bits);
}

static int64_t bucket_middle(const pks_histogram *histogram, uint32_t row, uint32_t column)
{
    if (row == 0)
        return column;
    int64_t width = INT64_C(1) << (row - 1);
    return ((1U << histogram->precision_bits) + column) * width + width / 2;
}

void pks_histogram_merge(pks_histogram *into, const pks_histogram *from)
{
    if (from->repeats)
        pks_histogram_add_many(into, from->repeated, from->repeats);
    into->samples += from->samples;
    into->sum += from->sum;
    into->min = MIN(into->min, from->min);
    into->max = MAX(into->max, from->max);
    into->recent_max = MAX(into->recent_max, from->recent_max);
    for (uint32_t row = 0; row < PKS_HISTOGRAM_ROWS; row++)
        for (uint32_t column = 0; from->rows[row] && column < 1U << from->precision_bits; column++)
            if (from->rows[row][column])
                *pks_histogram_bucket(into, bucket_middle(from, row, column)) += from->rows[row][column];
}

void pks_histogram_mark(pks_histogram *histogram)
{
    if (histogram->repeats)
        pks_histogram_add_many(histogram, histogram->repeated, histogram->repeats);
    histogram->repeats = 0;
    histogram->recent_max = 0;
}

uint64_t pks_percentile_rank(uint64_t samples, uint32_t per_mille)
{
    return (uint64_t)(((pks_u128)samples * per_mille + 999) / 1000);
}

int64_t pks_histogram_at_rank(const pks_histogram *histogram, uint64_t rank)
{
    uint64_t below = 0;
    for (uint32_t row = 0; row < PKS_HISTOGRAM_ROWS; row++) {
        for (uint32_t column = 0; histogram->rows[row] && column < 1U << histogram->precision_bits;
             column++) {
            below += histogram->rows[row][column];
            if (below >= rank)
                return CLAMP(bucket_middle(histogram, row, column), histogram->min, histogram->max);
        }
    }
    return histogram->max;
}

static int64_t percentile(const pks_histogram *histogram, uint32_t per_mille)
{
    return pks_histogram_at_rank(histogram, pks_percentile_rank(histogram->samples, per_mille));
}

pks_delays pks_histogram_summarise(const pks_histogram *histogram, int64_t unit_ns)
{
    if (histogram->samples == 0)
        return (pks_delays){0};
    return (pks_delays){
        .samples = histogram->samples,
        .min = histogram->min * unit_ns,
        .mean = (int64_t)(histogram->sum * unit_ns / histogram->samples),
        .p50 = percentile(histogram, 500) * unit_ns,
        .p99 = percentile(histogram, 990) * unit_ns,
        .p99_9 = percentile(histogram, 999) * unit_ns,
        .max = histogram->max * unit_ns,
        .sum = (double)(histogram->sum * unit_ns),
        .recent_max = histogram->recent_max * unit_ns,
    };
}
