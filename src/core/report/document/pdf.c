#include <cairo-pdf.h>
#include <math.h>

#include "config.h"
#include "report/document/formats.h"
#include "report/document/pdf_pages.h"

#define LOGO_WIDTH 150.0
#define LOGO_HEIGHT 48.0
#define CHART_SCALE 0.66 /* points to the pixels that charts are laid out in */
#define CHART_HEIGHT 160.0
#define HEADING_HEIGHT 42.0
#define LEAST_AFTER_HEADING 60.0
#define KEY_WIDTH 120.0
#define INSET 12.0
#define SIGNATURES_HEIGHT 112.0

enum {
    FIGURES_IN_A_ROW = 6,
    LONGEST_LINE_LETTERS = 4000, /* Pango's time grows with the square of a paragraph */
};

static const pks_font body_font = {.size = 9, .ink = PKS_INK};
static const pks_font small_font = {.size = 7.5, .ink = PKS_INK_FAINT};

static void add_text(pks_pages *pages, const char *text, pks_font font, double inset, pks_row_style style)
{
    pks_pages_row(pages, &(pks_text_box){text, font, inset, PKS_PAGE_WIDTH - 2 * inset}, 1, style);
}

static void add_title(pks_pages *pages, const pks_document *document)
{
    double width = PKS_PAGE_WIDTH - (document->logo ? LOGO_WIDTH + INSET : 0);
    if (document->logo) {
        cairo_surface_t *image = document->logo->image;
        double pixels = cairo_image_surface_get_width(image);
        double scale = fmin(LOGO_WIDTH / pixels, LOGO_HEIGHT / cairo_image_surface_get_height(image));
        cairo_save(pages->cr);
        cairo_translate(pages->cr, PKS_PAGE_WIDTH - pixels * scale, 0);
        cairo_scale(pages->cr, scale, scale);
        cairo_set_source_surface(pages->cr, image, 0, 0);
        cairo_paint(pages->cr);
        cairo_restore(pages->cr);
    }
    pks_text_box title = {document->title, {.size = 18, .ink = PKS_INK, .is_bold = true}, 0, width};
    pks_text_box subtitle = {document->subtitle, {.size = 9, .ink = PKS_INK_FAINT}, 0, width};
    pks_pages_row(pages, &title, 1, (pks_row_style){0});
    pks_pages_row(pages, &subtitle, 1, (pks_row_style){.padding = 4});
    pages->y = fmax(pages->y, document->logo ? LOGO_HEIGHT : 0) + 4;
}

static void add_heading(pks_pages *pages, const pks_block *block)
{
    pks_pages_skip(pages, 14);
    add_text(pages, pks_block_text(block, 0), (pks_font){.size = 12, .ink = PKS_INK, .is_bold = true}, 0,
             (pks_row_style){.padding = 4, .rule = PKS_INK_RULE});
    pks_pages_skip(pages, 3);
}

static void add_subheading(pks_pages *pages, const pks_block *block)
{
    pks_pages_skip(pages, 6);
    add_text(pages, pks_block_text(block, 0), (pks_font){.size = 9, .ink = PKS_INK, .is_bold = true}, 0,
             (pks_row_style){.padding = 2});
}

static void add_paragraph(pks_pages *pages, const pks_block *block)
{
    add_text(pages, pks_block_text(block, 0), block->kind == PKS_BLOCK_NOTE ? small_font : body_font, 0,
             (pks_row_style){.padding = 3});
}

static void add_preformatted(pks_pages *pages, const pks_block *block)
{
    pks_font font = {.size = 7.5, .ink = PKS_INK, .is_monospace = true};
    pks_row_style style = {.padding = 5, .wash = PKS_INK_WASH};
    g_autofree char *text = g_strchomp(g_strdup(pks_block_text(block, 0)));
    pks_pages_skip(pages, 5);
    for (const char *start = text, *end; *start; start = end + (*end != '\0')) {
        end = start + strnlen(start, LONGEST_LINE_LETTERS);
        const char *line_end = end + strcspn(end, "\n");
        end = line_end - end < LONGEST_LINE_LETTERS ? line_end : end + strcspn(end, " \n");
        g_autofree char *piece = g_strndup(start, (size_t)(end - start));
        add_text(pages, piece, font, INSET / 2, style);
    }
    pks_pages_skip(pages, 5);
}

static void add_list(pks_pages *pages, const pks_block *list)
{
    for (guint i = 0; i < list->cells->len; i++) {
        pks_text_box boxes[] = {{"•", body_font, 2, INSET},
                                {pks_block_text(list, i), body_font, INSET, PKS_PAGE_WIDTH - INSET}};
        pks_pages_row(pages, boxes, G_N_ELEMENTS(boxes), (pks_row_style){.padding = 2});
    }
}

static void add_banner(pks_pages *pages, const pks_block *banner)
{
    static const uint32_t washes[] = {
        [PKS_PLAIN] = 0xebf2fc, [PKS_GOOD] = 0xe7f6ec, [PKS_BAD] = 0xfdecec, [PKS_CAUTION] = 0xfff5dc};
    pks_emphasis emphasis = pks_block_cell(banner, 0)->emphasis;
    pks_row_style style = {.padding = 6, .wash = washes[emphasis], .bar = pks_emphasis_ink(emphasis)};
    pks_pages_skip(pages, 10);
    pks_pages_need(pages, LEAST_AFTER_HEADING);
    add_text(pages, pks_block_text(banner, 0), (pks_font){.size = 15, .ink = style.bar, .is_bold = true},
             INSET + 2, style);
    style.padding = 2;
    for (guint i = 1; i < banner->cells->len; i++)
        add_text(pages, pks_block_text(banner, i), body_font, INSET + 2, style);
    add_text(pages, "", (pks_font){.size = 2}, 0, style);
    pks_pages_skip(pages, 6);
}

/* Each is as wide as its text, and they share what is left. */
static void add_figure_row(pks_pages *pages, const pks_block *figures, guint first, guint count)
{
    pks_text_box labels[FIGURES_IN_A_ROW], values[FIGURES_IN_A_ROW];
    pks_font large = {.size = 11, .ink = PKS_INK, .is_bold = true};
    double widths[FIGURES_IN_A_ROW], total = 0, x = 0;
    for (guint i = 0; i < count; i++) {
        labels[i] = (pks_text_box){.text = pks_block_text(figures, 2 * (first + i)), .font = small_font};
        values[i] = (pks_text_box){.text = pks_block_text(figures, 2 * (first + i) + 1), .font = large};
        widths[i] = INSET + fmax(pks_pages_text_width(pages, labels[i].text, small_font, true),
                                 pks_pages_text_width(pages, values[i].text, large, false));
        total += widths[i];
    }
    for (guint i = 0; i < count; i++) {
        double width = total > PKS_PAGE_WIDTH ? widths[i] * PKS_PAGE_WIDTH / total
                                              : widths[i] + (PKS_PAGE_WIDTH - total) / count;
        labels[i].x = values[i].x = x;
        labels[i].width = values[i].width = width - INSET / 2;
        x += width;
    }
    pks_pages_skip(pages, 6);
    pks_pages_need(pages, HEADING_HEIGHT);
    pks_pages_row(pages, values, count, (pks_row_style){.padding = 1});
    pks_pages_row(pages, labels, count, (pks_row_style){.padding = 1});
    pks_pages_skip(pages, 4);
}

static void add_figures(pks_pages *pages, const pks_block *figures)
{
    guint count = figures->cells->len / 2;
    for (guint first = 0; first < count; first += FIGURES_IN_A_ROW)
        add_figure_row(pages, figures, first, MIN(count - first, FIGURES_IN_A_ROW));
}

static void add_facts(pks_pages *pages, const pks_block *facts)
{
    pks_font key_font = {.size = 8.5, .ink = PKS_INK_FAINT}, value_font = {.size = 8.5, .ink = PKS_INK};
    for (guint i = 0; i < facts->cells->len; i += 2) {
        pks_text_box boxes[] = {
            {pks_block_text(facts, i), key_font, 0, KEY_WIDTH - INSET},
            {pks_block_text(facts, i + 1), value_font, KEY_WIDTH, PKS_PAGE_WIDTH - KEY_WIDTH}};
        pks_pages_row(pages, boxes, G_N_ELEMENTS(boxes), (pks_row_style){.padding = 3, .rule = PKS_INK_RULE});
    }
    pks_pages_skip(pages, 4);
}

static void add_signatures(pks_pages *pages, const pks_block *parties)
{
    static const double line_ys[G_N_ELEMENTS(pks_signature_lines)] = {38, 66, SIGNATURES_HEIGHT - 6};
    pks_font bold = {.size = 9, .ink = PKS_INK, .is_bold = true};
    double pitch = (PKS_PAGE_WIDTH + 2 * INSET) * 2 / parties->cells->len, width = pitch - 2 * INSET;
    pks_pages_skip(pages, 14);
    pks_pages_need(pages, SIGNATURES_HEIGHT);
    for (guint i = 0; i < parties->cells->len; i += 2) {
        double x = pitch * i / 2;
        pks_pages_label(pages, pages->cr, &(pks_text_box){pks_block_text(parties, i), bold, x, width},
                        pages->y);
        for (size_t k = 0; k < G_N_ELEMENTS(line_ys); k++) {
            pks_pages_label(pages, pages->cr, &(pks_text_box){pks_signature_lines[k], small_font, x, width},
                            pages->y + line_ys[k] - 12);
            pks_pages_fill(pages, PKS_INK_FAINT, x, pages->y + line_ys[k], width, 0.5);
        }
        pks_text_box name = {pks_block_text(parties, i + 1), body_font, x + 4 * INSET, width - 4 * INSET};
        pks_pages_label(pages, pages->cr, &name, pages->y + line_ys[0] - 14);
    }
    pages->y += SIGNATURES_HEIGHT;
}

static void add_chart(pks_pages *pages, const pks_block *block)
{
    pks_pages_skip(pages, 8);
    pks_pages_need(pages, CHART_HEIGHT + (block->cells->len ? 2 * INSET : 0));
    cairo_save(pages->cr);
    cairo_translate(pages->cr, 0, pages->y);
    cairo_scale(pages->cr, CHART_SCALE, CHART_SCALE);
    pks_chart_draw(block->chart, pages->cr, PKS_PAGE_WIDTH / CHART_SCALE, CHART_HEIGHT / CHART_SCALE,
                   PKS_PALETTE_LIGHT);
    cairo_restore(pages->cr);
    pages->y += CHART_HEIGHT;
    if (block->cells->len)
        add_text(pages, pks_block_text(block, 0), small_font, 0, (pks_row_style){.padding = 1});
}

/* A heading or a paragraph stays with the start of what it leads to. */
static double room_for_heading(const pks_document *document, guint index)
{
    double height = 0;
    for (; index < document->blocks->len; index++) {
        const pks_block *block = &g_array_index(document->blocks, pks_block, index);
        if (block->kind == PKS_BLOCK_CHART)
            return height + CHART_HEIGHT + 3 * INSET;
        if (block->kind == PKS_BLOCK_TABLE)
            return height + pks_table_opening_height(block);
        if (block->kind == PKS_BLOCK_PREFORMATTED)
            return height + PKS_TALLEST_WHOLE_ROW;
        if (block->kind > PKS_BLOCK_PARAGRAPH)
            break;
        height += HEADING_HEIGHT;
    }
    return height + LEAST_AFTER_HEADING;
}

static void lay_out(pks_pages *pages, const pks_document *document, cairo_surface_t *pdf)
{
    static void (*const kinds[])(pks_pages * pages, const pks_block *block) = {
        [PKS_BLOCK_HEADING] = add_heading,
        [PKS_BLOCK_SUBHEADING] = add_subheading,
        [PKS_BLOCK_PARAGRAPH] = add_paragraph,
        [PKS_BLOCK_NOTE] = add_paragraph,
        [PKS_BLOCK_PREFORMATTED] = add_preformatted,
        [PKS_BLOCK_LIST] = add_list,
        [PKS_BLOCK_BANNER] = add_banner,
        [PKS_BLOCK_FIGURES] = add_figures,
        [PKS_BLOCK_FACTS] = add_facts,
        [PKS_BLOCK_SIGNATURES] = add_signatures,
        [PKS_BLOCK_TABLE] = pks_pages_add_table,
        [PKS_BLOCK_CHART] = add_chart,
    };
    add_title(pages, document);
    for (guint i = 0; i < document->blocks->len; i++) {
        const pks_block *block = &g_array_index(document->blocks, pks_block, i);
        if (block->kind <= PKS_BLOCK_PARAGRAPH)
            pks_pages_need(pages, room_for_heading(document, i));
        if (block->kind == PKS_BLOCK_HEADING) {
            g_autofree char *place = g_strdup_printf("page=%u pos=[0 %ld]", pages->recordings->len,
                                                     lround(PKS_PAGE_MARGIN + pages->y));
            cairo_pdf_surface_add_outline(pdf, CAIRO_PDF_OUTLINE_ROOT, pks_block_text(block, 0), place, 0);
        }
        kinds[block->kind](pages, block);
    }
}

static void print_page(pks_pages *pages, guint index, const char *footer, cairo_t *cr)
{
    cairo_set_source_surface(cr, pages->recordings->pdata[index], 0, 0);
    cairo_paint(cr);
    g_autofree char *number = g_strdup_printf("Page %u of %u", index + 1, pages->recordings->len);
    pks_text_box left = {footer, small_font, PKS_PAGE_MARGIN, PKS_PAGE_WIDTH - KEY_WIDTH};
    pks_text_box right = {number, small_font, PKS_PAGE_MARGIN + left.width, KEY_WIDTH};
    right.font.is_right_aligned = true;
    pks_pages_label(pages, cr, &left, PKS_PAPER_HEIGHT - PKS_PAGE_MARGIN);
    pks_pages_label(pages, cr, &right, PKS_PAPER_HEIGHT - PKS_PAGE_MARGIN);
    cairo_show_page(cr);
}

static cairo_status_t append_bytes(void *string, const unsigned char *bytes, unsigned size)
{
    g_string_append_len(string, (const char *)bytes, size);
    return CAIRO_STATUS_SUCCESS;
}

GBytes *pks_document_pdf(const pks_document *document, GPtrArray *warnings, GError **error)
{
    g_autoptr(GString) file = g_string_new(NULL);
    cairo_surface_t *pdf =
        cairo_pdf_surface_create_for_stream(append_bytes, file, PKS_PAPER_WIDTH, PKS_PAPER_HEIGHT);
    cairo_pdf_surface_set_metadata(pdf, CAIRO_PDF_METADATA_TITLE, document->title);
    cairo_pdf_surface_set_metadata(pdf, CAIRO_PDF_METADATA_CREATOR, "pktsmith " PKS_VERSION);
    g_auto(pks_pages) pages;
    pks_pages_init(&pages);
    lay_out(&pages, document, pdf);

    cairo_t *cr = cairo_create(pdf);
    for (guint i = 0; i < pages.recordings->len; i++)
        print_page(&pages, i, document->footer, cr);
    cairo_surface_finish(pdf);
    cairo_status_t status = cairo_status(cr) ?: cairo_surface_status(pdf);
    cairo_destroy(cr);
    cairo_surface_destroy(pdf);
    if (pages.lacks_glyphs)
        pks_warn(warnings, "the PDF shows boxes for characters that no font here has; install fonts-noto, or "
                           "write HTML");
    if (status == CAIRO_STATUS_SUCCESS)
        return g_string_free_to_bytes(g_steal_pointer(&file));
    pks_fail_system(error, "cannot draw the PDF: %s; write HTML instead", cairo_status_to_string(status));
    return NULL;
}
