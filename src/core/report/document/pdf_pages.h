/* Text that flows down A4 pages. Lengths are in points, and x starts at the left margin. */
#pragma once

#include <pango/pangocairo.h>

#include "report/document/model.h"

#define PKS_PAPER_WIDTH 595.28
#define PKS_PAPER_HEIGHT 841.89
#define PKS_PAGE_MARGIN 44.0
#define PKS_PAGE_WIDTH (PKS_PAPER_WIDTH - 2 * PKS_PAGE_MARGIN)
#define PKS_PAGE_HEIGHT (PKS_PAPER_HEIGHT - 2 * PKS_PAGE_MARGIN - 14)
#define PKS_TALLEST_WHOLE_ROW (PKS_PAGE_HEIGHT / 5)

enum {
    PKS_INK = 0x1c2430,
    PKS_INK_FAINT = 0x566070,
    PKS_INK_RULE = 0xd5dae1,
    PKS_INK_WASH = 0xf5f7f9,
};

/* Pages are recorded, since their feet need their number. */
typedef struct {
    PangoContext *context;
    GPtrArray *recordings;
    cairo_t *cr; /* of the last */
    double y;
    bool lacks_glyphs;
} pks_pages;

typedef struct {
    double size;
    uint32_t ink;
    bool is_bold, is_monospace, is_right_aligned;
} pks_font;

/* A text in its column. */
typedef struct {
    const char *text;
    pks_font font;
    double x, width;
} pks_text_box;

/* What lies behind and below a row of texts. A colour of 0 is none. */
typedef struct {
    double padding;
    uint32_t wash, bar, rule;
} pks_row_style;

void pks_pages_init(pks_pages *pages);
void pks_pages_clear(pks_pages *pages);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(pks_pages, pks_pages_clear)

/* Starts a page unless this one has so much room left, or is empty. True if it did. */
bool pks_pages_need(pks_pages *pages, double height);

/* Space, except at the top of a page. */
void pks_pages_skip(pks_pages *pages, double height);
void pks_pages_fill(pks_pages *pages, uint32_t rgb, double x, double y, double width, double height);

/* On one line; with `of_longest_word`, the least that breaks no word. */
double pks_pages_text_width(pks_pages *pages, const char *text, pks_font font, bool of_longest_word);

/* The height that pks_pages_row would take on one page. */
double pks_pages_row_height(pks_pages *pages, const pks_text_box *boxes, guint count, pks_row_style style);

/* Texts side by side. A short row is kept whole, and a tall one runs on over pages. */
void pks_pages_row(pks_pages *pages, const pks_text_box *boxes, guint count, pks_row_style style);

/* One line, cut short to fit, wherever `cr` draws. */
void pks_pages_label(pks_pages *pages, cairo_t *cr, const pks_text_box *box, double y);

uint32_t pks_emphasis_ink(pks_emphasis emphasis);

/* The room that a table needs to begin on a page. */
double pks_table_opening_height(const pks_block *table);
void pks_pages_add_table(pks_pages *pages, const pks_block *table);
