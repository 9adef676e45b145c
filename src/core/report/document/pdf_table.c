/* Fits a table to the page: by wrapping its text, then by smaller type, then by cutting it into parts that
 * each repeat the first column. Figures are never broken. */
#include <math.h>

#include "report/document/pdf_pages.h"

#define USUAL_SIZE 8.0
#define LEAST_SIZE 6.0
#define GUTTER_EMS 0.9
#define WIDEST_UNBROKEN_EMS 11.0 /* a MAC address */
#define ROWS_KEPT_TOGETHER 8
#define ROWS_ON_A_PAGE 36 /* under two headings */

/* In ems, with the gutter. */
typedef struct {
    double least, whole;
} column_width;

typedef struct {
    pks_pages *pages;
    const pks_block *table;
    double size;
    guint count;
    guint *columns; /* of the table, that this part shows */
    pks_text_box *boxes;
} part;

static const pks_row_style heading_style = {.padding = 3.5, .wash = PKS_INK_WASH, .rule = PKS_INK_RULE};
static const pks_row_style row_style = {.padding = 3, .rule = PKS_INK_RULE};

static pks_font font_of(const pks_cell *cell, bool is_heading, double size)
{
    return (pks_font){.size = size,
                      .ink = is_heading ? PKS_INK_FAINT : pks_emphasis_ink(cell->emphasis),
                      .is_bold = cell->emphasis != PKS_PLAIN,
                      .is_right_aligned = cell->is_figure};
}

static column_width measure(pks_pages *pages, const pks_block *table, guint column)
{
    column_width width = {0};
    for (guint row = 0; row < pks_block_rows(table); row++) {
        const pks_cell *cell = pks_block_cell(table, row * table->columns + column);
        double ems =
            pks_pages_text_width(pages, cell->text, font_of(cell, !row, USUAL_SIZE), !row) / USUAL_SIZE;
        width.least = fmax(width.least, cell->is_figure && row ? ems : fmin(ems, WIDEST_UNBROKEN_EMS));
        if (row == 0)
            ems =
                pks_pages_text_width(pages, cell->text, font_of(cell, true, USUAL_SIZE), false) / USUAL_SIZE;
        width.whole = fmax(width.whole, ems);
    }
    /* The extra allows for rounding at another size. */
    return (column_width){width.least + GUTTER_EMS + 0.1, width.whole + GUTTER_EMS + 0.1};
}

/* Room goes first to the columns that would wrap, then to all alike. */
static void place_columns(part *p, const column_width *widths)
{
    double spare = PKS_PAGE_WIDTH / p->size, wanted = 0, x = 0;
    for (guint i = 0; i < p->count; i++) {
        spare -= widths[p->columns[i]].least;
        wanted += widths[p->columns[i]].whole - widths[p->columns[i]].least;
    }
    double share = wanted > 0 ? CLAMP(spare / wanted, 0, 1) : 0;
    for (guint i = 0; i < p->count; i++) {
        const column_width *own = &widths[p->columns[i]];
        double text_ems = own->least + share * (own->whole - own->least),
               slack = (spare - share * wanted) / p->count;
        /* Text that follows figures would else stand right against them. */
        double indent = i && pks_block_cell(p->table, p->columns[i - 1])->is_figure ? slack / 2 : 0;
        double ems = text_ems + slack;
        p->boxes[i] = (pks_text_box){.x = (x + indent + GUTTER_EMS / 2) * p->size,
                                     .width = (ems - indent - GUTTER_EMS) * p->size};
        x += ems;
    }
}

static const pks_text_box *row_boxes(const part *p, guint row)
{
    for (guint i = 0; i < p->count; i++) {
        const pks_cell *cell = pks_block_cell(p->table, row * p->table->columns + p->columns[i]);
        p->boxes[i].text = cell->text;
        p->boxes[i].font = font_of(cell, row == 0, p->size);
    }
    return p->boxes;
}

double pks_table_opening_height(const pks_block *table)
{
    guint rows = pks_block_rows(table);
    bool is_whole = table->is_kept_whole && rows <= ROWS_ON_A_PAGE;
    return ((is_whole ? rows : MIN(rows, ROWS_KEPT_TOGETHER)) + 1) * 2 * USUAL_SIZE;
}

static void draw_part(const part *p)
{
    guint rows = pks_block_rows(p->table);
    pks_pages_skip(p->pages, 6);
    pks_pages_need(p->pages, pks_table_opening_height(p->table));
    pks_pages_row(p->pages, row_boxes(p, 0), p->count, heading_style);
    for (guint row = 1; row < rows; row++) {
        double height = pks_pages_row_height(p->pages, row_boxes(p, row), p->count, row_style);
        if (pks_pages_need(p->pages, fmin(height, PKS_PAGE_HEIGHT / 2)))
            pks_pages_row(p->pages, row_boxes(p, 0), p->count, heading_style);
        pks_pages_row(p->pages, row_boxes(p, row), p->count, row_style);
    }
    pks_pages_skip(p->pages, 6);
}

void pks_pages_add_table(pks_pages *pages, const pks_block *table)
{
    g_autofree column_width *widths = g_new(column_width, table->columns);
    g_autofree guint *columns = g_new0(guint, table->columns);
    g_autofree pks_text_box *boxes = g_new(pks_text_box, table->columns);
    double least_ems = 0;
    for (guint i = 0; i < table->columns; i++) {
        widths[i] = measure(pages, table, i);
        least_ems += widths[i].least;
    }
    double size = CLAMP(floor(4 * PKS_PAGE_WIDTH / least_ems) / 4, LEAST_SIZE, USUAL_SIZE);
    guint next = 1;
    do {
        part p = {pages, table, size, 1, columns, boxes};
        for (double ems = widths[0].least; next < table->columns; columns[p.count++] = next++) {
            ems += widths[next].least;
            if (ems * size > PKS_PAGE_WIDTH && p.count > 1)
                break;
        }
        place_columns(&p, widths);
        draw_part(&p);
    } while (next < table->columns);
}
