#include "report/analysis/analysis_parts.h"

static void add_figures(pks_document *document, const pks_analysis *analysis)
{
    const pks_gap_histogram *gaps = pks_analysis_gaps(analysis);
    pks_document_figure(document, "Frames", pks_format_count(analysis->classes[PKS_CLASS_ALL].frames).text);
    pks_document_figure(document, "Duration", pks_format_duration((double)analysis->duration_ns).text);
    if (analysis->duration_ns == 0)
        return;
    pks_document_figure(document, "Mean wire rate", pks_format_bps(pks_analysis_mean_bps(analysis)).text);
    pks_document_figure(document, "Median gap",
                        pks_format_duration((double)pks_gap_percentile(gaps, 500)).text);
    pks_document_figure(document, "Bursts", pks_format_count(analysis->bursts->count).text);
}

static void add_table(pks_document *document, const pks_analysis_table *table)
{
    pks_document_subheading(document, table->title);
    pks_document_table(document, (const char *const *)table->columns->pdata);
    for (guint i = 0; i < table->cells->len; i++)
        pks_document_cell(document, PKS_PLAIN, (const char *)table->cells->pdata[i]);
    if (table->note)
        pks_document_note(document, "%s", table->note);
}

static void add_source(pks_document *document, const pks_analysis *analysis)
{
    pks_document_fact(document, "Capture", "%s", analysis->name);
    if (analysis->paths->len > 1)
        pks_document_fact(document, "Files", "%u", analysis->paths->len);
    if (analysis->options.capture.filter)
        pks_document_fact(document, "Filter", "%s", analysis->options.capture.filter);
    if (analysis->start_utc_ns)
        pks_document_fact(document, "First frame", "%s", pks_format_utc(analysis->start_utc_ns).text);
    pks_document_fact(document, "Bytes", "%s, in frames of %u to %u",
                      pks_format_count(analysis->classes[PKS_CLASS_ALL].bytes).text,
                      analysis->min_frame_bytes, analysis->max_frame_bytes);
}

pks_document *pks_analysis_document(const pks_analysis *first, const pks_analysis *after,
                                    const GPtrArray *warnings)
{
    static const char *const side_titles[] = {"Before the path", "After the path"};
    pks_analysis_pair pair = pks_analysis_pair_of(first, after);
    g_autofree char *subtitle = g_strjoin(" against ", first->name, after ? after->name : NULL, NULL);
    pks_document *document = pks_document_new("Gaps and bursts", subtitle);
    for (size_t side = 0; side < pair.count; side++) {
        if (after)
            pks_document_subheading(document, side_titles[side]);
        add_figures(document, pair.sides[side]);
    }
    g_auto(GStrv) findings = pks_analysis_findings(first, after);
    pks_document_banner(document, PKS_PLAIN, "Findings", (const char *const *)findings);
    g_autofree char *details = g_strjoinv("\n", findings);
    bool is_whole = !first->is_incomplete && !(after && after->is_incomplete);
    pks_document_case(document, "pktsmith.analyze", subtitle, is_whole ? PKS_PASS : PKS_INCONCLUSIVE,
                      "a file could not be read, and was left out", details);
    if (warnings && warnings->len > 0) {
        pks_document_subheading(document, "Warnings");
        for (guint i = 0; i < warnings->len; i++)
            pks_document_item(document, "%s", (const char *)warnings->pdata[i]);
    }

    pks_document_heading(document, "Charts");
    g_autoptr(GPtrArray) charts = pks_analysis_charts(first, after);
    for (guint i = 0; i < charts->len; i++)
        pks_document_chart(document, charts->pdata[i], NULL);

    pks_document_heading(document, "Figures");
    g_autoptr(GPtrArray) tables = pks_analysis_tables(&pair);
    for (guint i = 0; i < tables->len; i++)
        add_table(document, tables->pdata[i]);

    pks_document_heading(document, "Source");
    for (size_t side = 0; side < pair.count; side++) {
        if (after)
            pks_document_subheading(document, side_titles[side]);
        add_source(document, pair.sides[side]);
    }
    pks_document_note(
        document,
        "Wire rates count each frame's original length, at least 60 bytes, and 24 more for the FCS, "
        "the preamble and the minimum gap.");
    return document;
}
