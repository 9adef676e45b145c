#include "report/chart/chart_canvas.h"

#include <cairo-svg.h>
#include <math.h>
#include <string.h>

#define CAP_MIDDLE 0.35      /* of the font size, above the baseline */
#define SVG_LETTER_WIDTH 0.6 /* of the font size; generous, as the browser picks the font */

static const pks_colours palettes[] = {
    [PKS_PALETTE_LIGHT] =
        {
            .title = 0x1c2430,
            .label = 0x566070,
            .grid = 0xe6e9ee,
            .axis = 0x9aa3b0,
            .tones = {[PKS_TONE_GOOD] = 0x1f8a4c, [PKS_TONE_BAD] = 0xc9252d, [PKS_TONE_REFERENCE] = 0x6b7482},
            .series = {0x1c6dd0, 0xe8790c, 0x13967d, 0x9141ac, 0xc4a000, 0xd6478c, 0x3fa9d9, 0x865e3c},
        },
    [PKS_PALETTE_DARK] =
        {
            .title = 0xf0f1f3,
            .label = 0xb4bac4,
            .grid = 0x474a50,
            .axis = 0x7d838d,
            .tones = {[PKS_TONE_GOOD] = 0x57d98a, [PKS_TONE_BAD] = 0xff6b66, [PKS_TONE_REFERENCE] = 0xa9b0ba},
            .series = {0x62a0ea, 0xffa348, 0x4fd1b5, 0xdc8add, 0xf5dc5c, 0xff8fbf, 0x99d9f5, 0xcdab8f},
        },
};

static const double font_sizes[] = {[PKS_TEXT_TITLE] = 14, [PKS_TEXT_LABEL] = 11.5};

const pks_colours *pks_canvas_colours(const pks_canvas *canvas)
{
    return &palettes[canvas->palette];
}

void pks_canvas_set_colour(const pks_canvas *canvas, uint32_t rgb, double opacity)
{
    cairo_set_source_rgba(canvas->cr, (rgb >> 16) / 255.0, (rgb >> 8 & 0xff) / 255.0, (rgb & 0xff) / 255.0,
                          opacity);
}

PangoContext *pks_chart_text_context(void)
{
    PangoContext *context = pango_font_map_create_context(pango_cairo_font_map_get_default());
    cairo_font_options_t *options = cairo_font_options_create();
    cairo_font_options_set_hint_metrics(options, CAIRO_HINT_METRICS_OFF);
    cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_NONE);
    pango_cairo_context_set_font_options(context, options);
    cairo_font_options_destroy(options);
    pango_context_set_round_glyph_positions(context, false);
    return context;
}

static PangoLayout *layout_new(const pks_canvas *canvas, pks_text_style style, const char *text)
{
    g_autoptr(PangoFontDescription) font =
        pango_font_description_from_string(style == PKS_TEXT_TITLE ? "sans-serif bold" : "sans-serif");
    pango_font_description_set_absolute_size(font, font_sizes[style] * PANGO_SCALE);
    PangoLayout *layout = pango_layout_new(canvas->context);
    pango_layout_set_font_description(layout, font);
    pango_layout_set_single_paragraph_mode(layout, true);
    pango_layout_set_text(layout, text, -1);
    return layout;
}

double pks_canvas_text_width(const pks_canvas *canvas, pks_text_style style, const char *text)
{
    if (canvas->svg_texts)
        return (double)g_utf8_strlen(text, -1) * font_sizes[style] * SVG_LETTER_WIDTH;
    g_autoptr(PangoLayout) layout = layout_new(canvas, style, text);
    int width;
    pango_layout_get_size(layout, &width, NULL);
    return pango_units_to_double(width);
}

static char *shorten(const pks_canvas *canvas, pks_text_style style, const char *text, double max_width)
{
    double width = pks_canvas_text_width(canvas, style, text);
    if (width <= max_width)
        return g_strdup(text);
    double letters = (double)g_utf8_strlen(text, -1) * max_width / width - 1;
    g_autofree char *start = g_utf8_substring(text, 0, (glong)fmax(letters, 0));
    return g_strconcat(start, "…", NULL);
}

void pks_canvas_text(const pks_canvas *canvas, pks_text_style style, pks_anchor anchor, double x, double y,
                     double max_width, const char *text)
{
    static const char *const anchors[] = {"start", "middle", "end"};
    g_autofree char *shown = shorten(canvas, style, text, max_width);
    const pks_colours *colours = pks_canvas_colours(canvas);
    uint32_t colour = style == PKS_TEXT_TITLE ? colours->title : colours->label;
    double baseline = round(y + font_sizes[style] * CAP_MIDDLE);

    if (canvas->svg_texts) {
        g_autofree char *element = g_markup_printf_escaped(
            "<text x=\"%ld\" y=\"%ld\" text-anchor=\"%s\" fill=\"#%06x\" font-size=\"%ld\" "
            "font-weight=\"%d\">%s</text>\n",
            lround(x), lround(baseline), anchors[anchor], colour, lround(font_sizes[style]),
            style == PKS_TEXT_TITLE ? 600 : 400, shown);
        g_string_append(canvas->svg_texts, element);
        return;
    }
    double width = pks_canvas_text_width(canvas, style, shown);
    pks_canvas_set_colour(canvas, colour, 1);
    cairo_move_to(canvas->cr, round(x - width * anchor / 2), baseline);
    g_autoptr(PangoLayout) layout = layout_new(canvas, style, shown);
    pango_cairo_show_layout_line(canvas->cr, pango_layout_get_line_readonly(layout, 0));
    cairo_new_path(canvas->cr);
}

void pks_chart_draw(const pks_chart *chart, cairo_t *cr, double width, double height, pks_palette palette)
{
    cairo_save(cr);
    cairo_new_path(cr);
    PangoContext *context = pks_chart_text_context();
    pks_chart_paint(chart, &(pks_canvas){.cr = cr, .palette = palette, .context = context}, width, height);
    g_object_unref(context);
    cairo_restore(cr);
}

static cairo_status_t append_bytes(void *string, const unsigned char *bytes, unsigned size)
{
    g_string_append_len(string, (const char *)bytes, size);
    return CAIRO_STATUS_SUCCESS;
}

char *pks_chart_to_svg(const pks_chart *chart, double width, double height)
{
    g_autoptr(GString) document = g_string_new(NULL);
    g_autoptr(GString) texts = g_string_new(NULL);
    cairo_surface_t *surface = cairo_svg_surface_create_for_stream(append_bytes, document, width, height);
    pks_canvas canvas = {cairo_create(surface), texts, PKS_PALETTE_LIGHT, NULL};
    pks_chart_paint(chart, &canvas, width, height);
    cairo_destroy(canvas.cr);
    cairo_surface_destroy(surface);

    /* With no glyph or clip to refer to, cairo's shapes stand alone, without its wrapping and its ids. */
    g_autofree char *name = g_markup_escape_text(chart->title ? chart->title : "Chart", -1);
    GString *svg = g_string_new(NULL);
    g_string_printf(svg, "<svg viewBox=\"0 0 %ld %ld\" role=\"img\" aria-label=\"%s\">\n", lround(width),
                    lround(height), name);
    g_auto(GStrv) lines = g_strsplit(document->str, "\n", -1);
    for (char **line = lines; *line; line++)
        if (g_str_has_prefix(*line, "<path ") || g_str_has_prefix(*line, "<rect "))
            g_string_append_printf(svg, "%s\n", *line);
    g_string_append_printf(svg, "%s</svg>", texts->str);
    return g_string_free(svg, false);
}
