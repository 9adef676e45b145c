#include <math.h>
#include <stdint.h>
#include <string.h>

#include "report/chart/chart_scale.h"
#include "report/document/formats.h"

static void check_ticks(pks_axis axis, double low, double high, const char *expected)
{
    pks_scale scale;
    pks_scale_fit(&scale, &axis, low, high, 5, true);
    g_autoptr(GString) labels = g_string_new(NULL);
    for (size_t i = 0; i < scale.tick_count; i++)
        g_string_append_printf(labels, "%s%s", i ? "|" : "", scale.ticks[i].label);
    g_assert_cmpstr(labels->str, ==, expected);
}

static void test_ticks(void)
{
    check_ticks((pks_axis){.unit = PKS_UNIT_BPS}, 0, 39.8e9, "0|10 Gbit/s|20 Gbit/s|30 Gbit/s|40 Gbit/s");
    check_ticks((pks_axis){.unit = PKS_UNIT_NS}, 0, 1900, "0|0.5 us|1 us|1.5 us|2 us");
    check_ticks((pks_axis){.unit = PKS_UNIT_NS}, 0, 900e9, "0|5 min|10 min|15 min");
    check_ticks((pks_axis){.unit = PKS_UNIT_NS}, 0, 86400e9, "0|6 h|12 h|18 h|24 h");
    check_ticks((pks_axis){.unit = PKS_UNIT_PERCENT}, 0, 0.3, "0|0.1%|0.2%|0.3%");
    check_ticks((pks_axis){.unit = PKS_UNIT_COUNT}, 0, 0, "0|1");
    check_ticks((pks_axis){.unit = PKS_UNIT_NS, .is_log = true}, 150, 8e5, "100 ns|1 us|10 us|100 us|1 ms");
    check_ticks((pks_axis){.unit = PKS_UNIT_COUNT, .is_log = true}, 500, 900, "1|10|100|1000");
    check_ticks((pks_axis){.min = 10, .max = 13}, 0, 99, "10|11|12|13");
}

static size_t count_paths(const char *svg)
{
    GMarkupParseContext *parser = g_markup_parse_context_new(&(GMarkupParser){0}, 0, NULL, NULL);
    g_assert_true(g_markup_parse_context_parse(parser, svg, -1, NULL));
    g_assert_true(g_markup_parse_context_end_parse(parser, NULL));
    g_markup_parse_context_free(parser);
    g_assert_null(strstr(svg, " id="));
    g_assert_null(strstr(svg, "url("));

    size_t paths = 0;
    for (const char *at = svg; (at = strstr(at, "<path")); at++)
        paths++;
    return paths;
}

/* Whatever the values, every series is drawn: cairo would drop all that follows a bad coordinate. */
static void test_any_data_is_drawn(void)
{
    static const double values[] = {0, 1, -1, 1e-9, 7, 1e18, 4e10, NAN, INFINITY};
    g_autoptr(GRand) chance = g_rand_new_with_seed(6);
    for (int round = 0; round < 200; round++) {
        pks_axis x = {"<x>\xff", (pks_unit)(round % 7), .is_log = round & 1},
                 y = {"&", (pks_unit)(round % 5), .is_log = round & 2};
        g_autoptr(pks_chart) chart = pks_chart_new("\"title\"", x, y);
        for (pks_series_kind kind = 0; kind <= PKS_SERIES_HISTOGRAM; kind++) {
            pks_series *series = pks_chart_add_series(chart, kind, "</svg>", PKS_TONE_AUTO);
            for (int i = g_rand_int_range(chance, 0, 4); i > 0; i--)
                pks_series_add(series, values[g_rand_int_range(chance, 0, G_N_ELEMENTS(values))],
                               values[g_rand_int_range(chance, 0, G_N_ELEMENTS(values))]);
        }
        pks_series_add(pks_chart_add_series(chart, PKS_SERIES_LINE, NULL, PKS_TONE_BAD), 1, 1);
        g_autofree char *svg = pks_chart_to_svg(chart, 600, 300);
        g_assert_cmpuint(count_paths(svg), >, 5);
        g_assert_nonnull(strstr(svg, "rgb(78.8"));
    }
}

static void test_a_spike_among_many_points_shows(void)
{
    enum {
        WIDTH = 400,
        HEIGHT = 200,
        POINTS = 100000
    };
    g_autoptr(pks_chart) chart = pks_chart_new(NULL, (pks_axis){0}, (pks_axis){0});
    pks_series *series = pks_chart_add_series(chart, PKS_SERIES_LINE, NULL, PKS_TONE_BAD);
    for (int i = 0; i < POINTS; i++)
        pks_series_add(series, i, i == POINTS / 3 ? 100 : 1);
    g_autofree char *svg = pks_chart_to_svg(chart, WIDTH, HEIGHT);
    g_assert_cmpuint(strlen(svg), <, 50000);

    cairo_surface_t *surface = cairo_image_surface_create(CAIRO_FORMAT_ARGB32, WIDTH, HEIGHT);
    cairo_t *cr = cairo_create(surface);
    pks_chart_draw(chart, cr, WIDTH, HEIGHT, PKS_PALETTE_DARK);
    cairo_surface_flush(surface);
    const uint8_t *row =
        cairo_image_surface_get_data(surface) + cairo_image_surface_get_stride(surface) * HEIGHT / 5;
    int red_pixels = 0;
    for (int x = 0; x < WIDTH; x++)
        red_pixels += row[4 * x + 2] > row[4 * x] + 60;
    g_assert_cmpint(red_pixels, >=, 1);
    g_assert_cmpint(red_pixels, <=, 4);
    cairo_destroy(cr);
    cairo_surface_destroy(surface);
}

static void test_a_page_escapes_all_and_closes_its_blocks(void)
{
    const char *text = "<i>&\"\xff%s";
    g_autoptr(pks_document) page = pks_document_new(text, text);
    pks_document_banner(page, PKS_BAD, text, (const char *[]){text, NULL});
    pks_document_figure(page, text, text);
    pks_document_fact(page, text, "%s", text);
    pks_document_item(page, "%s", text);
    pks_document_heading(page, text);
    pks_document_subheading(page, text);
    pks_document_paragraph(page, "%s", text);
    pks_document_note(page, "%s", text);
    pks_document_preformatted(page, text);
    for (int cells = 2; cells <= 3; cells++) {
        pks_document_table(page, (const char *[]){text, ">n", NULL});
        for (int i = 0; i < cells; i++)
            pks_document_cell(page, PKS_GOOD, text);
    }
    pks_document_signature(page, text, text);
    g_autoptr(GBytes) html = pks_document_html(page, NULL, NULL);
    g_autofree char *document = g_strndup(g_bytes_get_data(html, NULL), g_bytes_get_size(html));
    g_assert_true(g_utf8_validate(document, -1, NULL));
    g_assert_null(strstr(document, "<i>"));
    g_assert_nonnull(strstr(document, "<td class=\"good number\">&lt;i&gt;&amp;&quot;\uFFFD%s</td>"));
    g_autofree char *body = g_strconcat("<html>", strstr(document, "<body>"), NULL);
    g_assert_cmpuint(count_paths(body), ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/chart/ticks", test_ticks);
    g_test_add_func("/chart/any-data-is-drawn", test_any_data_is_drawn);
    g_test_add_func("/chart/a-spike-among-many-points-shows", test_a_spike_among_many_points_shows);
    g_test_add_func("/html/escapes-all-and-closes-its-blocks", test_a_page_escapes_all_and_closes_its_blocks);
    return g_test_run();
}
