#include "report/chart/chart_model.h"

#include <math.h>

static char *copy_text(const char *text)
{
    return text ? g_utf8_make_valid(text, -1) : NULL;
}

static void free_series(void *data)
{
    pks_series *series = data;
    g_array_unref(series->points);
    g_free(series->name);
    g_free(series);
}

pks_chart *pks_chart_new(const char *title, pks_axis x, pks_axis y)
{
    x.label = copy_text(x.label);
    y.label = copy_text(y.label);
    pks_chart *chart = g_atomic_rc_box_new(pks_chart);
    *chart = (pks_chart){copy_text(title), x, y, g_ptr_array_new_with_free_func(free_series),
                         g_ptr_array_new_with_free_func(g_free)};
    return chart;
}

pks_chart *pks_chart_ref(pks_chart *chart)
{
    return g_atomic_rc_box_acquire(chart);
}

static void clear_chart(void *data)
{
    pks_chart *chart = data;
    g_ptr_array_unref(chart->categories);
    g_ptr_array_unref(chart->series);
    g_free((char *)chart->x.label);
    g_free((char *)chart->y.label);
    g_free(chart->title);
}

void pks_chart_free(pks_chart *chart)
{
    if (chart)
        g_atomic_rc_box_release_full(chart, clear_chart);
}

pks_series *pks_chart_add_series(pks_chart *chart, pks_series_kind kind, const char *name, pks_tone tone)
{
    pks_series *series = g_new(pks_series, 1);
    *series =
        (pks_series){kind, tone, copy_text(name), .points = g_array_new(false, false, sizeof(pks_point))};
    g_ptr_array_add(chart->series, series);
    return series;
}

void pks_series_add_bin(pks_series *series, double x_from, double x_to, double y)
{
    pks_point point = {x_from, x_to, isfinite(y) ? y : NAN};
    if (isfinite(x_from) && isfinite(x_to))
        g_array_append_val(series->points, point);
}

void pks_series_add(pks_series *series, double x, double y)
{
    pks_series_add_bin(series, x, x, y);
}

void pks_chart_add_limit(pks_chart *chart, const char *name, double y)
{
    pks_series *series = pks_chart_add_series(chart, PKS_SERIES_LINE, name, PKS_TONE_REFERENCE);
    series->is_limit = true;
    pks_series_add(series, 0, y);
}

double pks_chart_add_category(pks_chart *chart, const char *name)
{
    g_ptr_array_add(chart->categories, copy_text(name));
    return chart->categories->len - 1;
}

const char *pks_chart_title(const pks_chart *chart)
{
    return chart->title;
}
