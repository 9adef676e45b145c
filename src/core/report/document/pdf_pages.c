#include "report/document/pdf_pages.h"

#include <math.h>

#define BAR_WIDTH 4.0
#define RULE_WIDTH 0.5

static void start_page(pks_pages *pages)
{
    cairo_rectangle_t paper = {0, 0, PKS_PAPER_WIDTH, PKS_PAPER_HEIGHT};
    cairo_surface_t *recording = cairo_recording_surface_create(CAIRO_CONTENT_COLOR_ALPHA, &paper);
    g_ptr_array_add(pages->recordings, recording);
    g_clear_pointer(&pages->cr, cairo_destroy);
    pages->cr = cairo_create(recording);
    cairo_translate(pages->cr, PKS_PAGE_MARGIN, PKS_PAGE_MARGIN);
    pages->y = 0;
}

void pks_pages_init(pks_pages *pages)
{
    *pages = (pks_pages){.context = pks_chart_text_context(),
                         .recordings = g_ptr_array_new_with_free_func((GDestroyNotify)cairo_surface_destroy)};
    start_page(pages);
}

void pks_pages_clear(pks_pages *pages)
{
    cairo_destroy(pages->cr);
    g_ptr_array_unref(pages->recordings);
    g_object_unref(pages->context);
}

bool pks_pages_need(pks_pages *pages, double height)
{
    if (pages->y == 0 || pages->y + height <= PKS_PAGE_HEIGHT)
        return false;
    start_page(pages);
    return true;
}

void pks_pages_skip(pks_pages *pages, double height)
{
    pages->y += pages->y > 0 ? height : 0;
}

static void set_ink(cairo_t *cr, uint32_t rgb)
{
    cairo_set_source_rgb(cr, (rgb >> 16) / 255.0, (rgb >> 8 & 0xff) / 255.0, (rgb & 0xff) / 255.0);
}

void pks_pages_fill(pks_pages *pages, uint32_t rgb, double x, double y, double width, double height)
{
    if (!rgb)
        return;
    set_ink(pages->cr, rgb);
    cairo_rectangle(pages->cr, x, y, width, height);
    cairo_fill(pages->cr);
}

uint32_t pks_emphasis_ink(pks_emphasis emphasis)
{
    static const uint32_t inks[] = {
        [PKS_PLAIN] = PKS_INK, [PKS_GOOD] = 0x17703d, [PKS_BAD] = 0xb3202a, [PKS_CAUTION] = 0x8a5a00};
    return inks[emphasis];
}

/* A width of 0 does not wrap. */
static PangoLayout *layout_new(pks_pages *pages, const pks_text_box *box)
{
    PangoLayout *layout = pango_layout_new(pages->context);
    g_autoptr(PangoFontDescription) font = pango_font_description_new();
    pango_font_description_set_family_static(font, box->font.is_monospace ? "monospace" : "sans-serif");
    pango_font_description_set_weight(font, box->font.is_bold ? PANGO_WEIGHT_BOLD : PANGO_WEIGHT_NORMAL);
    pango_font_description_set_absolute_size(font, box->font.size * PANGO_SCALE);
    pango_layout_set_font_description(layout, font);

    /* Either would change what is copied or searched for. */
    g_autoptr(PangoAttrList) attributes = pango_attr_list_new();
    pango_attr_list_insert(attributes, pango_attr_insert_hyphens_new(false));
    pango_attr_list_insert(attributes, pango_attr_font_features_new("liga=0"));
    pango_layout_set_attributes(layout, attributes);

    pango_layout_set_width(layout, box->width > 0 ? pango_units_from_double(box->width) : -1);
    pango_layout_set_wrap(layout, PANGO_WRAP_WORD_CHAR);
    pango_layout_set_spacing(layout, pango_units_from_double(box->font.size / 5));
    pango_layout_set_alignment(layout, box->font.is_right_aligned ? PANGO_ALIGN_RIGHT : PANGO_ALIGN_LEFT);
    pango_layout_set_text(layout, box->text, -1);
    return layout;
}

double pks_pages_text_width(pks_pages *pages, const char *text, pks_font font, bool of_longest_word)
{
    g_autofree char *lines = g_strdelimit(g_strdup(text), of_longest_word ? " " : "", '\n');
    g_autoptr(PangoLayout) layout = layout_new(pages, &(pks_text_box){.text = lines, .font = font});
    int width;
    pango_layout_get_size(layout, &width, NULL);
    return pango_units_to_double(width);
}

static double height_of(PangoLayout *layout)
{
    int height;
    pango_layout_get_size(layout, NULL, &height);
    return pango_units_to_double(height);
}

double pks_pages_row_height(pks_pages *pages, const pks_text_box *boxes, guint count, pks_row_style style)
{
    double height = 0;
    for (guint i = 0; i < count; i++) {
        g_autoptr(PangoLayout) layout = layout_new(pages, &boxes[i]);
        height = fmax(height, height_of(layout));
    }
    return height + 2 * style.padding;
}

/* The lines of one text that are still to be drawn. */
typedef struct {
    PangoLayout *layout;
    PangoLayoutIter *next; /* NULL after the last */
    double drawn_height;
} column;

/* Draws as many as fit in `room`, and at least one. */
static void draw_lines(pks_pages *pages, const pks_text_box *box, column *text, double top, double room)
{
    double start = text->drawn_height;
    set_ink(pages->cr, box->font.ink);
    while (text->next) {
        PangoRectangle line;
        pango_layout_iter_get_line_extents(text->next, NULL, &line);
        double bottom = pango_units_to_double(line.y + line.height);
        if (bottom - start > room && text->drawn_height > start)
            return;
        cairo_move_to(pages->cr,
                      box->x +
                          (box->font.is_right_aligned ? box->width - pango_units_to_double(line.width) : 0),
                      top - start + pango_units_to_double(pango_layout_iter_get_baseline(text->next)));
        pango_cairo_show_layout_line(pages->cr, pango_layout_iter_get_line_readonly(text->next));
        cairo_new_path(pages->cr);
        text->drawn_height = bottom;
        if (!pango_layout_iter_next_line(text->next))
            g_clear_pointer(&text->next, pango_layout_iter_free);
    }
}

static double height_left(const column *texts, guint count)
{
    double height = 0;
    for (guint i = 0; i < count; i++)
        height = fmax(height, texts[i].next ? height_of(texts[i].layout) - texts[i].drawn_height : 0);
    return height;
}

void pks_pages_row(pks_pages *pages, const pks_text_box *boxes, guint count, pks_row_style style)
{
    g_autofree column *texts = g_new(column, count);
    for (guint i = 0; i < count; i++) {
        PangoLayout *layout = layout_new(pages, &boxes[i]);
        texts[i] = (column){layout, pango_layout_get_iter(layout), 0};
        pages->lacks_glyphs |= pango_layout_get_unknown_glyphs_count(layout) > 0;
    }
    for (double left; (left = height_left(texts, count)) > 0;) {
        pks_pages_need(pages, fmin(left + 2 * style.padding, PKS_TALLEST_WHOLE_ROW));
        double room = PKS_PAGE_HEIGHT - pages->y - 2 * style.padding;
        double height = fmin(left, room) + 2 * style.padding;
        /* They reach under the next row's, or a viewer would show a seam. */
        pks_pages_fill(pages, style.wash, 0, pages->y, PKS_PAGE_WIDTH, height + RULE_WIDTH);
        pks_pages_fill(pages, style.bar, 0, pages->y, BAR_WIDTH, height + RULE_WIDTH);
        for (guint i = 0; i < count; i++)
            draw_lines(pages, &boxes[i], &texts[i], pages->y + style.padding, room);
        pages->y += height;
        pks_pages_fill(pages, style.rule, 0, pages->y, PKS_PAGE_WIDTH, RULE_WIDTH);
    }
    for (guint i = 0; i < count; i++) {
        g_clear_pointer(&texts[i].next, pango_layout_iter_free);
        g_object_unref(texts[i].layout);
    }
}

void pks_pages_label(pks_pages *pages, cairo_t *cr, const pks_text_box *box, double y)
{
    g_autoptr(PangoLayout) layout = layout_new(pages, box);
    pango_layout_set_single_paragraph_mode(layout, true);
    pango_layout_set_ellipsize(layout, PANGO_ELLIPSIZE_END);
    set_ink(cr, box->font.ink);
    cairo_move_to(cr, box->x, y);
    pango_cairo_show_layout(cr, layout);
    cairo_new_path(cr);
}
