/* Draws the data of a chart. */
#include <math.h>

#include "report/chart/chart_canvas.h"

#define LINE_WIDTH 1.75
#define DOT_RADIUS 2.75
#define MIN_BAR_WIDTH 1.5
#define MAX_BAR_WIDTH 56.0

enum {
    MAX_DOTTED_POINTS = 24
};

static uint32_t colour_of(const pks_chart *chart, guint index, const pks_canvas *canvas)
{
    const pks_colours *colours = pks_canvas_colours(canvas);
    const pks_series *series = chart->series->pdata[index];
    if (series->tone != PKS_TONE_AUTO)
        return colours->tones[series->tone];
    size_t earlier = 0;
    for (guint i = 0; i < index; i++)
        earlier += ((const pks_series *)chart->series->pdata[i])->tone == PKS_TONE_AUTO;
    return colours->series[earlier % G_N_ELEMENTS(colours->series)];
}

static guint count_kind(const pks_chart *chart, pks_series_kind kind, guint before)
{
    guint count = 0;
    for (guint i = 0; i < before; i++)
        count += ((const pks_series *)chart->series->pdata[i])->kind == kind;
    return count;
}

/* Which of a chart's lines it is, limits aside. Each has its own dashes and marks, for grey print and for
 * eyes that do not tell the colours apart. */
static guint line_rank(const pks_chart *chart, const pks_series *series)
{
    guint rank = 0;
    for (pks_series **other = (pks_series **)chart->series->pdata; *other != series; other++)
        rank += (*other)->kind <= PKS_SERIES_STEP && (*other)->tone != PKS_TONE_REFERENCE;
    return rank;
}

static void stroke(const pks_series *series, guint rank, cairo_t *cr)
{
    static const struct {
        int count;
        double lengths[6];
    } patterns[] = {{0, {0}},          {2, {9, 4}},  {2, {2, 2.5}},
                    {4, {9, 3, 2, 3}}, {2, {16, 4}}, {6, {7, 2, 2, 2, 2, 2}},
                    {2, {2, 6}}},
      reference = {2, {4, 4}};
    bool is_reference = series->tone == PKS_TONE_REFERENCE;
    __auto_type pattern = is_reference ? &reference : &patterns[rank % G_N_ELEMENTS(patterns)];
    cairo_set_dash(cr, pattern->lengths, pattern->count, 0);
    cairo_set_line_width(cr, is_reference ? LINE_WIDTH * 0.6 : LINE_WIDTH);
    cairo_set_line_join(cr, CAIRO_LINE_JOIN_ROUND);
    cairo_stroke(cr);
    cairo_set_dash(cr, NULL, 0, 0);
}

/* A disc, a square, a triangle, a diamond or a triangle on its tip. */
static void add_mark(cairo_t *cr, guint rank, double x, double y, double radius)
{
    static const struct {
        int corners;
        double first_turn, size;
    } shapes[] = {{16, 0, 1}, {4, 0.125, 1.3}, {3, 0.75, 1.5}, {4, 0, 1.4}, {3, 0.25, 1.5}};
    __auto_type shape = &shapes[rank % G_N_ELEMENTS(shapes)];
    cairo_new_sub_path(cr);
    for (int i = 0; i < shape->corners; i++) {
        double angle = 2 * G_PI * (shape->first_turn + (double)i / shape->corners);
        cairo_line_to(cr, x + radius * shape->size * cos(angle), y + radius * shape->size * sin(angle));
    }
    cairo_close_path(cr);
}

static bool marks_every_point(const pks_series *series)
{
    return series->kind == PKS_SERIES_LINE && series->points->len <= MAX_DOTTED_POINTS &&
           series->tone != PKS_TONE_REFERENCE;
}

/* Points that share a pixel column, in canvas units. */
typedef struct {
    double x, first_y, top, bottom, last_y;
    guint count;
} column;

static column take_column(const GArray *points, guint from, const pks_plot *plot)
{
    const pks_point *point = &g_array_index(points, pks_point, from);
    double y = pks_plot_y(plot, point->y);
    column taken = {pks_plot_x(plot, point->x), y, y, y, y, 1};
    for (point++; from + taken.count < points->len; point++, taken.count++) {
        if (isnan(point->y) || floor(pks_plot_x(plot, point->x)) != floor(taken.x))
            break;
        taken.last_y = pks_plot_y(plot, point->y);
        taken.top = fmin(taken.top, taken.last_y);
        taken.bottom = fmax(taken.bottom, taken.last_y);
    }
    return taken;
}

static bool is_drawn(const GArray *points, guint index)
{
    return index < points->len && !isnan(g_array_index(points, pks_point, index).y);
}

static void paint_line(const pks_series *series, guint rank, cairo_t *cr, const pks_plot *plot)
{
    const GArray *points = series->points;
    double last_y = NAN;
    for (guint i = 0; i < points->len;) {
        if (series->kind == PKS_SERIES_STEP && !isnan(last_y))
            cairo_line_to(cr, pks_plot_x(plot, g_array_index(points, pks_point, i).x), last_y);
        if (!is_drawn(points, i)) {
            cairo_new_sub_path(cr);
            last_y = NAN;
            i++;
            continue;
        }
        column next = take_column(points, i, plot);
        cairo_line_to(cr, next.x, next.first_y);
        if (next.count > 1) {
            cairo_line_to(cr, next.x, next.top);
            cairo_line_to(cr, next.x, next.bottom);
            cairo_line_to(cr, next.x, next.last_y);
        }
        last_y = next.last_y;
        i += next.count;
    }
    stroke(series, rank, cr);
}

/* A point with no neighbour would not show without its dot. */
static void paint_dots(const pks_series *series, guint rank, cairo_t *cr, const pks_plot *plot)
{
    const GArray *points = series->points;
    bool dots_all = marks_every_point(series);
    double last_x = -INFINITY;
    for (guint i = 0; i < points->len; i++) {
        if (!is_drawn(points, i) || (!dots_all && (is_drawn(points, i - 1) || is_drawn(points, i + 1))))
            continue;
        const pks_point *point = &g_array_index(points, pks_point, i);
        double x = pks_plot_x(plot, point->x);
        if (!dots_all && x - last_x < 1)
            continue;
        add_mark(cr, rank, x, pks_plot_y(plot, point->y), dots_all ? DOT_RADIUS : LINE_WIDTH);
        last_x = x;
    }
    cairo_fill(cr);
}

/* Whatever is not zero gets at least a pixel: one lost frame must show beside a million. */
static void add_bar(cairo_t *cr, const pks_plot *plot, double left, double width, double top)
{
    double base = pks_plot_y(plot, 0);
    double height = fabs(base - top) < 1 ? 1 : base - top;
    cairo_rectangle(cr, left, base - height, width, height);
}

static double narrowest_spacing(const pks_chart *chart, const pks_plot *plot)
{
    double spacing = plot->width / MAX(chart->categories->len, 1);
    for (guint i = 0; i < chart->series->len; i++) {
        const pks_series *series = chart->series->pdata[i];
        const pks_point *points = (const pks_point *)(void *)series->points->data;
        for (guint j = 1; series->kind == PKS_SERIES_BAR && j < series->points->len; j++)
            spacing = fmin(spacing, pks_plot_x(plot, points[j].x) - pks_plot_x(plot, points[j - 1].x));
    }
    return spacing;
}

static void paint_bars(const pks_chart *chart, guint index, cairo_t *cr, const pks_plot *plot)
{
    const GArray *points = ((const pks_series *)chart->series->pdata[index])->points;
    double bars = count_kind(chart, PKS_SERIES_BAR, chart->series->len);
    double width = narrowest_spacing(chart, plot) * 0.72 / bars;
    width = CLAMP(width, MIN_BAR_WIDTH, MAX_BAR_WIDTH);
    double offset = (count_kind(chart, PKS_SERIES_BAR, index) - bars / 2) * width;
    for (guint i = 0; i < points->len;) {
        if (!is_drawn(points, i) || g_array_index(points, pks_point, i).y == 0) {
            i++;
            continue;
        }
        column next = take_column(points, i, plot);
        add_bar(cr, plot, next.x + offset, width > 6 ? width - 1 : width, next.top);
        i += next.count;
    }
    cairo_fill(cr);
}

static void paint_bins(const pks_series *series, cairo_t *cr, const pks_plot *plot)
{
    for (guint i = 0; i < series->points->len; i++) {
        const pks_point *bin = &g_array_index(series->points, pks_point, i);
        double left = pks_plot_x(plot, bin->x);
        double width = pks_plot_x(plot, bin->x_to) - left;
        if (!isnan(bin->y) && bin->y != 0)
            add_bar(cr, plot, left, fmax(width > 4 ? width - 1 : width, MIN_BAR_WIDTH),
                    pks_plot_y(plot, bin->y));
    }
    cairo_fill(cr);
}

static void set_series_colour(const pks_chart *chart, guint index, const pks_canvas *canvas)
{
    const pks_series *series = chart->series->pdata[index];
    bool is_overlaid = series->kind == PKS_SERIES_HISTOGRAM &&
                       count_kind(chart, PKS_SERIES_HISTOGRAM, chart->series->len) > 1;
    pks_canvas_set_colour(canvas, colour_of(chart, index, canvas), is_overlaid ? 0.62 : 1);
}

void pks_series_paint(const pks_chart *chart, guint index, const pks_canvas *canvas, const pks_plot *plot)
{
    const pks_series *series = chart->series->pdata[index];
    cairo_t *cr = canvas->cr;
    set_series_colour(chart, index, canvas);
    if (series->is_limit) {
        if (!is_drawn(series->points, 0))
            return;
        cairo_move_to(cr, plot->left, pks_plot_y(plot, g_array_index(series->points, pks_point, 0).y));
        cairo_rel_line_to(cr, plot->width, 0);
        stroke(series, 0, cr);
    } else if (series->kind == PKS_SERIES_BAR) {
        paint_bars(chart, index, cr, plot);
    } else if (series->kind == PKS_SERIES_HISTOGRAM) {
        paint_bins(series, cr, plot);
    } else {
        paint_line(series, line_rank(chart, series), cr, plot);
        if (series->kind == PKS_SERIES_LINE || series->points->len == 1)
            paint_dots(series, line_rank(chart, series), cr, plot);
    }
}

void pks_series_paint_key(const pks_chart *chart, guint index, const pks_canvas *canvas, double x, double y,
                          double width)
{
    const pks_series *series = chart->series->pdata[index];
    set_series_colour(chart, index, canvas);
    if (series->kind == PKS_SERIES_BAR || series->kind == PKS_SERIES_HISTOGRAM) {
        cairo_rectangle(canvas->cr, x + width - 10, y - 5, 10, 10);
        cairo_fill(canvas->cr);
    } else {
        cairo_move_to(canvas->cr, x, y);
        cairo_rel_line_to(canvas->cr, width, 0);
        stroke(series, line_rank(chart, series), canvas->cr);
        if (marks_every_point(series))
            add_mark(canvas->cr, line_rank(chart, series), x + width / 2, y, DOT_RADIUS);
        cairo_fill(canvas->cr);
    }
}
