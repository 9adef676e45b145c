/* What a chart holds, for the code that draws it. */
#pragma once

#include "report/chart/chart.h"

typedef struct {
    double x, x_to, y; /* x_to differs from x only in a bin */
} pks_point;

struct pks_series {
    pks_series_kind kind;
    pks_tone tone;
    char *name;
    bool is_limit; /* its one y runs across the chart */
    GArray *points;
};

struct pks_chart {
    char *title;
    pks_axis x, y; /* they own their labels */
    GPtrArray *series;
    GPtrArray *categories;
};
