/* Lays a chart out: title, legend, axes and grid around the data. */
#include <math.h>

#include "report/chart/chart_canvas.h"

#define MARGIN 4.0
#define LINE_HEIGHT 18.0
#define TITLE_HEIGHT 24.0
#define LABEL_GAP 8.0
#define KEY_WIDTH 26.0
#define X_TICK_SPACING 84.0
#define Y_TICK_SPACING 24.0

enum {
    MAX_LEGEND_ROWS = 3
};

typedef struct {
    double low, high;
} extent;

static void extend(extent *range, double value, bool is_log)
{
    if (isnan(value) || (is_log && value <= 0))
        return;
    range->low = fmin(range->low, value);
    range->high = fmax(range->high, value);
}

/* Leaves room for half a bar at each end. */
static void widen_for_bars(extent *range, guint bar_count, bool is_log)
{
    double share = 0.5 / MAX(bar_count - 1, 1);
    if (is_log) {
        double factor = pow(range->high / range->low, share);
        *range = (extent){range->low / factor, range->high * factor};
    } else {
        double margin = (range->high - range->low) * share;
        *range = (extent){range->low - margin, range->high + margin};
    }
}

/* False if there is no data. */
static bool measure_data(const pks_chart *chart, extent *x, extent *y)
{
    *x = *y = (extent){INFINITY, -INFINITY};
    bool has_data = false;
    guint bar_count = 0;
    for (guint i = 0; i < chart->series->len; i++) {
        const pks_series *series = chart->series->pdata[i];
        for (guint j = 0; j < series->points->len; j++) {
            const pks_point *point = &g_array_index(series->points, pks_point, j);
            extend(y, point->y, chart->y.is_log);
            if (series->is_limit)
                continue;
            extend(x, point->x, chart->x.is_log);
            extend(x, point->x_to, chart->x.is_log);
            has_data |= !isnan(point->y);
        }
        if (series->kind == PKS_SERIES_BAR)
            bar_count = MAX(bar_count, series->points->len);
    }
    if (bar_count > 0 && x->low < x->high)
        widen_for_bars(x, bar_count, chart->x.is_log);
    extend(y, 0, chart->y.is_log);
    return has_data;
}

/* Gives the rows that the legend takes between `left` and `right`; it is drawn only if `top` is a number. */
static int flow_legend(const pks_chart *chart, const pks_canvas *canvas, double left, double right,
                       double top, double *row_end)
{
    int row = -1;
    double x = right;
    for (guint i = 0; i < chart->series->len; i++) {
        const pks_series *series = chart->series->pdata[i];
        if (!series->name)
            continue;
        double text_width = fmin(pks_canvas_text_width(canvas, PKS_TEXT_LABEL, series->name),
                                 right - left - KEY_WIDTH - 3 * LABEL_GAP);
        double width = KEY_WIDTH + LABEL_GAP * 0.75 + text_width;
        if (x + width > right) {
            if (row + 1 == MAX_LEGEND_ROWS) {
                if (!isnan(top))
                    pks_canvas_text(canvas, PKS_TEXT_LABEL, PKS_ANCHOR_START, x - LABEL_GAP,
                                    top + (row + 0.5) * LINE_HEIGHT, INFINITY, "…");
                break;
            }
            row++;
            x = left;
        }
        if (!isnan(top)) {
            double y = top + (row + 0.5) * LINE_HEIGHT;
            pks_series_paint_key(chart, i, canvas, x, y, KEY_WIDTH);
            pks_canvas_text(canvas, PKS_TEXT_LABEL, PKS_ANCHOR_START, x + width - text_width, y, text_width,
                            series->name);
        }
        *row_end = x + width;
        x += width + 2 * LABEL_GAP;
    }
    return row + 1;
}

/* The title, then the y axis's label with the legend to its right, or below if it is long. Gives the height.
 */
static double paint_header(const pks_chart *chart, const pks_canvas *canvas, double width)
{
    double top = MARGIN, right = width - MARGIN, label_end = MARGIN, legend_end = MARGIN;
    if (chart->title) {
        pks_canvas_text(canvas, PKS_TEXT_TITLE, PKS_ANCHOR_START, MARGIN, top + LINE_HEIGHT / 2,
                        right - MARGIN, chart->title);
        top += TITLE_HEIGHT;
    }
    if (chart->y.label) {
        pks_canvas_text(canvas, PKS_TEXT_LABEL, PKS_ANCHOR_START, MARGIN, top + LINE_HEIGHT / 2,
                        right - MARGIN, chart->y.label);
        label_end += pks_canvas_text_width(canvas, PKS_TEXT_LABEL, chart->y.label) + 2 * LABEL_GAP;
    }
    int rows = flow_legend(chart, canvas, MARGIN, right, NAN, &legend_end);
    double right_aligned = right - legend_end;
    if (rows == 1 && right_aligned >= label_end) {
        flow_legend(chart, canvas, right_aligned, right_aligned + width, top, &legend_end);
        return top + LINE_HEIGHT;
    }
    top += chart->y.label ? LINE_HEIGHT : 0;
    return top + LINE_HEIGHT * flow_legend(chart, canvas, MARGIN, right, top, &legend_end);
}

static double widest_label(const pks_canvas *canvas, const pks_scale *scale)
{
    double width = 0;
    for (size_t i = 0; i < scale->tick_count; i++)
        width = fmax(width, pks_canvas_text_width(canvas, PKS_TEXT_LABEL, scale->ticks[i].label));
    return width;
}

static void fit_categories(const GPtrArray *names, pks_scale *scale, double width)
{
    *scale = (pks_scale){.min = -0.5, .max = names->len - 0.5};
    double most = fmin(fmax(width / (X_TICK_SPACING / 2), 1), PKS_MAX_TICKS);
    for (guint i = 0; i < names->len; i += (guint)ceil(names->len / floor(most))) {
        pks_tick *tick = &scale->ticks[scale->tick_count++];
        const char *end;
        tick->value = i;
        g_strlcpy(tick->label, names->pdata[i], sizeof tick->label);
        g_utf8_validate(tick->label, -1, &end);
        tick->label[end - tick->label] = '\0';
    }
}

static void add_rule(cairo_t *cr, double x, double y, double width, double height)
{
    cairo_move_to(cr, floor(x) + 0.5, floor(y) + 0.5);
    cairo_rel_line_to(cr, width, height);
}

static void paint_y_axis(const pks_canvas *canvas, const pks_plot *plot)
{
    for (size_t i = 0; i < plot->y.tick_count; i++) {
        double y = pks_plot_y(plot, plot->y.ticks[i].value);
        pks_canvas_text(canvas, PKS_TEXT_LABEL, PKS_ANCHOR_END, plot->left - LABEL_GAP, y, INFINITY,
                        plot->y.ticks[i].label);
        add_rule(canvas->cr, plot->left, y, plot->width, 0);
        pks_canvas_set_colour(canvas, pks_canvas_colours(canvas)->grid, 1);
        cairo_stroke(canvas->cr);
    }
}

static void paint_x_axis(const pks_chart *chart, const pks_canvas *canvas, const pks_plot *plot, double width)
{
    double bottom = plot->top + plot->height, taken_until = 0;
    double max_width = chart->categories->len ? plot->width / (double)plot->x.tick_count - 4 : INFINITY;
    for (size_t i = 0; i < plot->x.tick_count; i++) {
        const pks_tick *tick = &plot->x.ticks[i];
        double half = fmin(pks_canvas_text_width(canvas, PKS_TEXT_LABEL, tick->label), max_width) / 2;
        double middle = fmin(pks_plot_x(plot, tick->value), width - half);
        if (middle - half < taken_until)
            continue;
        pks_canvas_text(canvas, PKS_TEXT_LABEL, PKS_ANCHOR_MIDDLE, middle, bottom + LINE_HEIGHT * 0.8,
                        max_width, tick->label);
        taken_until = middle + half + 2;
    }
    if (chart->x.label)
        pks_canvas_text(canvas, PKS_TEXT_LABEL, PKS_ANCHOR_MIDDLE, plot->left + plot->width / 2,
                        bottom + LINE_HEIGHT * 1.8, plot->width, chart->x.label);

    for (size_t i = 0; i < plot->x.tick_count; i++)
        add_rule(canvas->cr, pks_plot_x(plot, plot->x.ticks[i].value), bottom, 0, 4);
    add_rule(canvas->cr, plot->left, bottom, plot->width, 0);
    pks_canvas_set_colour(canvas, pks_canvas_colours(canvas)->axis, 1);
    cairo_stroke(canvas->cr);
}

void pks_chart_paint(const pks_chart *chart, const pks_canvas *canvas, double width, double height)
{
    extent x, y;
    bool has_data = measure_data(chart, &x, &y);
    pks_plot plot = {.top = round(paint_header(chart, canvas, width) + LINE_HEIGHT * 0.75)};
    plot.height = round(height - plot.top - MARGIN - LINE_HEIGHT * (chart->x.label ? 2.3 : 1.3));
    pks_scale_fit(&plot.y, &chart->y, y.low, y.high, plot.height / Y_TICK_SPACING, true);
    /* A least width lines up the plots of charts that stand one above another. */
    plot.left = round(MARGIN + fmax(widest_label(canvas, &plot.y), width / 12) + LABEL_GAP);
    plot.width = round(width - plot.left - 3 * MARGIN);
    if (plot.width < LINE_HEIGHT || plot.height < LINE_HEIGHT)
        return;
    if (chart->categories->len)
        fit_categories(chart->categories, &plot.x, plot.width);
    else
        pks_scale_fit(&plot.x, &chart->x, x.low, x.high, plot.width / X_TICK_SPACING, false);

    if (!has_data) {
        plot.x.tick_count = plot.y.tick_count = 0;
        pks_canvas_text(canvas, PKS_TEXT_LABEL, PKS_ANCHOR_MIDDLE, plot.left + plot.width / 2,
                        plot.top + plot.height / 2, plot.width, "No data");
    }
    cairo_set_line_width(canvas->cr, 1);
    paint_y_axis(canvas, &plot);
    paint_x_axis(chart, canvas, &plot, width);
    for (guint i = 0; has_data && i < chart->series->len; i++)
        pks_series_paint(chart, i, canvas, &plot);
}
