#include "report/analysis/analysis_parts.h"
#include "report/html.h"

static void add_figures(pks_html *page, const pks_analysis *analysis)
{
    const pks_gap_histogram *gaps = pks_analysis_gaps(analysis);
    pks_html_figure(page, "Frames", pks_format_count(analysis->classes[PKS_CLASS_ALL].frames).text);
    pks_html_figure(page, "Duration", pks_format_duration((double)analysis->duration_ns).text);
    if (analysis->duration_ns == 0)
        return;
    pks_html_figure(page, "Mean wire rate", pks_format_bps(pks_analysis_mean_bps(analysis)).text);
    pks_html_figure(page, "Median gap", pks_format_duration((double)pks_gap_percentile(gaps, 500)).text);
    pks_html_figure(page, "Bursts", pks_format_count(analysis->bursts->count).text);
}

static void add_table(pks_html *page, const pks_analysis_table *table)
{
    pks_html_subheading(page, table->title);
    pks_html_table(page, (const char *const *)table->columns->pdata);
    for (guint i = 0; i < table->cells->len; i++)
        pks_html_cell(page, "%s", (const char *)table->cells->pdata[i]);
    if (table->note)
        pks_html_note(page, "%s", table->note);
}

static void add_source(pks_html *page, const pks_analysis *analysis)
{
    pks_html_fact(page, "Capture", "%s", analysis->name);
    if (analysis->paths->len > 1)
        pks_html_fact(page, "Files", "%u", analysis->paths->len);
    if (analysis->options.capture.filter)
        pks_html_fact(page, "Filter", "%s", analysis->options.capture.filter);
    if (analysis->start_utc_ns)
        pks_html_fact(page, "First frame", "%s", pks_format_utc(analysis->start_utc_ns).text);
    pks_html_fact(page, "Bytes", "%s, in frames of %u to %u",
                  pks_format_count(analysis->classes[PKS_CLASS_ALL].bytes).text, analysis->min_frame_bytes,
                  analysis->max_frame_bytes);
}

char *pks_analysis_html(const pks_analysis *first, const pks_analysis *after, const GPtrArray *warnings)
{
    static const char *const side_titles[] = {"Before the path", "After the path"};
    pks_analysis_pair pair = pks_analysis_pair_of(first, after);
    g_autofree char *subtitle = g_strjoin(" against ", first->name, after ? after->name : NULL, NULL);
    g_autoptr(pks_html) page = pks_html_new("Gaps and bursts", subtitle);
    for (size_t side = 0; side < pair.count; side++) {
        if (after)
            pks_html_subheading(page, side_titles[side]);
        add_figures(page, pair.sides[side]);
    }
    g_auto(GStrv) findings = pks_analysis_findings(first, after);
    pks_html_banner(page, PKS_HTML_PLAIN, "Findings", (const char *const *)findings);
    if (warnings && warnings->len > 0) {
        pks_html_subheading(page, "Warnings");
        for (guint i = 0; i < warnings->len; i++)
            pks_html_item(page, "%s", (const char *)warnings->pdata[i]);
    }

    pks_html_heading(page, "Charts");
    g_autoptr(GPtrArray) charts = pks_analysis_charts(first, after);
    for (guint i = 0; i < charts->len; i++)
        pks_html_chart(page, charts->pdata[i], NULL);

    pks_html_heading(page, "Figures");
    g_autoptr(GPtrArray) tables = pks_analysis_tables(&pair);
    for (guint i = 0; i < tables->len; i++)
        add_table(page, tables->pdata[i]);

    pks_html_heading(page, "Source");
    for (size_t side = 0; side < pair.count; side++) {
        if (after)
            pks_html_subheading(page, side_titles[side]);
        add_source(page, pair.sides[side]);
    }
    pks_html_note(
        page, "Wire rates count each frame's original length, at least 60 bytes, and 24 more for the FCS, "
              "the preamble and the minimum gap.");
    return g_strdup(pks_html_finish(page));
}
