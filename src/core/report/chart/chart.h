/* Charts for the GUI and the reports. A chart is plain data: build it on any thread, draw it on any. */
#pragma once

#include <pango/pangocairo.h>
#include <stdbool.h>

/* What an axis's values are in; its labels choose the prefix (20 us, 1.5 Gbit/s). */
typedef enum {
    PKS_UNIT_NUMBER,
    PKS_UNIT_COUNT, /* whole numbers only */
    PKS_UNIT_NS,
    PKS_UNIT_BPS,
    PKS_UNIT_PPS,
    PKS_UNIT_BYTES,
    PKS_UNIT_PERCENT, /* 100 is all */
} pks_unit;

typedef struct {
    const char *label; /* without the unit; may be NULL */
    pks_unit unit;
    bool is_log;     /* values that are not above 0 are drawn at its low end */
    double min, max; /* if max > min, the range; else it holds the data, and a linear y axis holds 0 too */
} pks_axis;

typedef enum {
    PKS_SERIES_LINE,      /* with a dot on each point if there are few */
    PKS_SERIES_STEP,      /* each y holds until the next x */
    PKS_SERIES_BAR,       /* centred on x; several series stand side by side */
    PKS_SERIES_HISTOGRAM, /* bins; several series show through each other */
} pks_series_kind;

typedef enum {
    PKS_TONE_AUTO, /* the palette's next colour */
    PKS_TONE_GOOD,
    PKS_TONE_BAD,
    PKS_TONE_REFERENCE, /* grey and dashed: a limit, or theory */
} pks_tone;

typedef enum {
    PKS_PALETTE_LIGHT,
    PKS_PALETTE_DARK,
} pks_palette;

typedef struct pks_chart pks_chart;
typedef struct pks_series pks_series;

/* All text is copied, and may be invalid UTF-8. `title` may be NULL. */
pks_chart *pks_chart_new(const char *title, pks_axis x, pks_axis y);
pks_chart *pks_chart_ref(pks_chart *chart);
void pks_chart_free(pks_chart *chart); /* drops one reference */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_chart, pks_chart_free)

/* The chart owns the series. Those with a name are in the legend. */
pks_series *pks_chart_add_series(pks_chart *chart, pks_series_kind kind, const char *name, pks_tone tone);

/* Add points in rising x, as many as there are: drawing keeps each pixel column's extremes. A y of NAN breaks
 * the line. */
void pks_series_add(pks_series *series, double x, double y);
void pks_series_add_bin(pks_series *series, double x_from, double x_to, double y);

/* A dashed line across the chart at this y, with its name in the legend. */
void pks_chart_add_limit(pks_chart *chart, const char *name, double y);

/* Makes the x axis a row of names, and gives this one's x: 0, 1, 2, ... */
double pks_chart_add_category(pks_chart *chart, const char *name);

const char *pks_chart_title(const pks_chart *chart);

/* Draws from (0, 0) and leaves the background as it is. It needs about 320 x 180. */
void pks_chart_draw(const pks_chart *chart, cairo_t *cr, double width, double height, pks_palette palette);

/* For text that measures the same at any scale, on this thread. The caller unrefs it. */
PangoContext *pks_chart_text_context(void);

/* An <svg> element in the light palette that scales to its container. It has no ids, so any number of them
 * can share a page. */
char *pks_chart_to_svg(const pks_chart *chart, double width, double height);
