/* Where a chart is drawn. Shapes always go through cairo; in SVG, text stays text, which needs no font on
 * this machine and can be searched and read aloud. */
#pragma once

#include <stdint.h>

#include "report/chart/chart_model.h"
#include "report/chart/chart_scale.h"

typedef struct {
    cairo_t *cr;
    GString *svg_texts; /* NULL unless it is SVG */
    pks_palette palette;
    PangoContext *context; /* NULL if it is */
} pks_canvas;

typedef enum {
    PKS_TEXT_TITLE,
    PKS_TEXT_LABEL,
} pks_text_style;

typedef enum {
    PKS_ANCHOR_START,
    PKS_ANCHOR_MIDDLE,
    PKS_ANCHOR_END,
} pks_anchor;

typedef struct {
    uint32_t title, label, grid, axis;
    uint32_t tones[PKS_TONE_REFERENCE + 1];
    uint32_t series[8];
} pks_colours;

/* The rectangle inside the axes. */
typedef struct {
    double left, top, width, height;
    pks_scale x, y;
} pks_plot;

static inline double pks_plot_x(const pks_plot *plot, double x)
{
    return plot->left + plot->width * pks_scale_fraction(&plot->x, x);
}

static inline double pks_plot_y(const pks_plot *plot, double y)
{
    return plot->top + plot->height * (1 - pks_scale_fraction(&plot->y, y));
}

const pks_colours *pks_canvas_colours(const pks_canvas *canvas);
void pks_canvas_set_colour(const pks_canvas *canvas, uint32_t rgb, double opacity);
double pks_canvas_text_width(const pks_canvas *canvas, pks_text_style style, const char *text);

/* `y` is the middle of the line. A text wider than `max_width` is cut short. */
void pks_canvas_text(const pks_canvas *canvas, pks_text_style style, pks_anchor anchor, double x, double y,
                     double max_width, const char *text);

void pks_chart_paint(const pks_chart *chart, const pks_canvas *canvas, double width, double height);
void pks_series_paint(const pks_chart *chart, guint index, const pks_canvas *canvas, const pks_plot *plot);
void pks_series_paint_key(const pks_chart *chart, guint index, const pks_canvas *canvas, double x, double y,
                          double width);
