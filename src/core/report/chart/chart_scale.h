/* An axis fitted to its data: its range, and round ticks with labels. */
#pragma once

#include "report/chart/chart.h"

enum {
    PKS_MAX_TICKS = 40
};

typedef struct {
    double value;
    char label[48];
} pks_tick;

typedef struct {
    double min, max;
    bool is_log;
    size_t tick_count;
    pks_tick ticks[PKS_MAX_TICKS];
} pks_scale;

/* Holds `low` to `high` unless the axis has its own range, with about `wanted_ticks` ticks at most. With
 * `ends_on_ticks` the range grows to round values. */
void pks_scale_fit(pks_scale *scale, const pks_axis *axis, double low, double high, double wanted_ticks,
                   bool ends_on_ticks);

/* From 0 at the low end to 1 at the high end, and never outside. */
double pks_scale_fraction(const pks_scale *scale, double value);
