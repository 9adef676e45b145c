/* A pks_gap_histogram that takes room only for the buckets in use, so that each of many flows can have some.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "analyze/gap_histogram.h"

/* Start from zeros. */
typedef struct {
    uint64_t count, min, max;
    GArray *buckets;
} pks_samples;

void pks_samples_add(pks_samples *samples, uint64_t value);
void pks_samples_clear(pks_samples *samples);

/* Free it with g_free. */
pks_gap_histogram *pks_samples_histogram(const pks_samples *samples);
