#include <math.h>

#include "report/analysis/analysis_parts.h"

enum {
    HISTOGRAM_ROWS = 16,
    BAR_COLUMNS = 36,
    LINE_COLUMNS = 100,
};

static void end_line(GString *text)
{
    while (text->len > 0 && text->str[text->len - 1] == ' ')
        g_string_truncate(text, text->len - 1);
    g_string_append_c(text, '\n');
}

static void append_wrapped(GString *text, const char *sentence)
{
    g_auto(GStrv) words = g_strsplit(sentence, " ", -1);
    size_t column = 0;
    for (char **word = words; *word; word++) {
        if (column > 0 && column + strlen(*word) >= LINE_COLUMNS) {
            g_string_append(text, "\n ");
            column = 1;
        }
        g_string_append_printf(text, "%s%s", column ? " " : "", *word);
        column += strlen(*word) + 1;
    }
    end_line(text);
}

static void append_overview(GString *text, const pks_analysis *analysis, const char *side_name)
{
    const pks_class_totals *all = &analysis->classes[PKS_CLASS_ALL];
    if (side_name)
        g_string_append_printf(text, "%-6s  ", side_name);
    g_string_append_printf(text, "%s: %s frame%s, %s bytes in %s", analysis->name,
                           pks_format_count(all->frames).text, all->frames == 1 ? "" : "s",
                           pks_format_count(all->bytes).text,
                           pks_format_duration((double)analysis->duration_ns).text);
    if (analysis->start_utc_ns)
        g_string_append_printf(text, " from %s", pks_format_utc(analysis->start_utc_ns).text);
    end_line(text);
}

static void append_table(GString *text, const pks_analysis_table *table)
{
    guint columns = table->columns->len;
    g_autoptr(GPtrArray) cells = g_ptr_array_new();
    for (guint i = 0; i < columns; i++) {
        char *heading = table->columns->pdata[i];
        g_ptr_array_add(cells, heading + (*heading == '>'));
    }
    g_ptr_array_extend(cells, table->cells, NULL, NULL);

    g_autofree int *widths = g_new0(int, columns);
    for (guint i = 0; i < cells->len; i++)
        widths[i % columns] = MAX(widths[i % columns], (int)strlen(cells->pdata[i]));
    g_string_append_printf(text, "\n%s\n", table->title);
    for (guint i = 0; i < cells->len; i++) {
        bool is_number = *(const char *)table->columns->pdata[i % columns] == '>';
        g_string_append_printf(text, "  %*s", widths[i % columns] * (is_number ? 1 : -1),
                               (char *)cells->pdata[i]);
        if (i % columns == columns - 1)
            end_line(text);
    }
    g_auto(GStrv) notes = g_strsplit(table->note ? table->note : "", "\n", -1);
    for (char **note = notes; *note; note++)
        g_string_append_printf(text, "  %s\n", *note);
}

static void append_bar(GString *text, uint64_t count, uint64_t tallest, int count_columns, int bar_columns)
{
    int length = (int)lround((double)count / (double)MAX(tallest, 1) * bar_columns);
    g_autofree char *bar = length ? g_strnfill((gsize)length, '#') : g_strdup(count ? "." : "");
    g_string_append_printf(text, "  %*s %-*s", count_columns, pks_format_count(count).text, bar_columns, bar);
}

static void append_histogram(GString *text, const pks_analysis_pair *pair)
{
    pks_gap_bins bins = pks_gap_bins_choose(pks_analysis_gaps(pair->sides[0]),
                                            pks_analysis_gaps(pair->sides[pair->count - 1]), HISTOGRAM_ROWS);
    g_autoptr(GArray) edges = bins.edges;
    uint64_t tallest = 0;
    for (guint bin = 0; bin + 1 < edges->len; bin++)
        for (size_t side = 0; side < pair->count; side++) {
            uint64_t count = pks_gap_bins_count(&bins, bin, pks_analysis_gaps(pair->sides[side]));
            tallest = MAX(tallest, count);
        }
    if (tallest == 0)
        return;

    int count_columns = MAX((int)strlen(pks_format_count(tallest).text), 6),
        bar_columns = BAR_COLUMNS / (int)pair->count;
    g_string_append(text, "\nHistogram of gaps\n");
    if (pair->count > 1)
        g_string_append_printf(text, "%*s%*s\n", 28 + count_columns, "before",
                               bar_columns + count_columns + 3, "after");
    for (guint bin = 0; bin + 1 < edges->len; bin++) {
        g_string_append_printf(text, "  %10s to %-10s",
                               pks_format_duration((double)g_array_index(edges, uint64_t, bin)).text,
                               pks_format_duration((double)g_array_index(edges, uint64_t, bin + 1)).text);
        for (size_t side = 0; side < pair->count; side++)
            append_bar(text, pks_gap_bins_count(&bins, bin, pks_analysis_gaps(pair->sides[side])), tallest,
                       count_columns, bar_columns);
        end_line(text);
    }
}

char *pks_analysis_text(const pks_analysis *first, const pks_analysis *after)
{
    pks_analysis_pair pair = pks_analysis_pair_of(first, after);
    GString *text = g_string_new(NULL);
    for (size_t side = 0; side < pair.count; side++)
        append_overview(text, pair.sides[side], pks_analysis_side_name(&pair, side));
    end_line(text);

    g_auto(GStrv) findings = pks_analysis_findings(first, after);
    for (char **finding = findings; *finding; finding++)
        append_wrapped(text, *finding);
    append_histogram(text, &pair);
    g_autoptr(GPtrArray) tables = pks_analysis_tables(&pair);
    for (guint i = 0; i < tables->len; i++)
        append_table(text, tables->pdata[i]);
    return g_string_free(text, false);
}
