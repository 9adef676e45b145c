/* A test's report as a document: the head, the verdict and the signatures, then the sections. */
#include "report/acceptance/acceptance.h"

#include "report/acceptance/acceptance_sections.h"
#include "report/head.h"
#include "report/sockets/sockets.h"

enum {
    MAX_BANNER_REASONS = 8 /* more would push the signatures off the first page */
};

static char *as_sentence(const char *text)
{
    char *sentence = g_strconcat(text, ".", NULL);
    sentence[0] = g_ascii_toupper(sentence[0]);
    return sentence;
}

static const char *text_at(const json_t *list, size_t index)
{
    return json_string_value(json_array_get(list, index)) ?: "";
}

/* A reason is what was found, then what to do about it. The customer signs for the first. */
static char *without_advice(const char *reason)
{
    g_autoptr(GRegex) advice = g_regex_new(
        " \\(--[a-z-]+\\)|; ((if that is meant,|add|check|give|look|lower|measure|raise|run|send|set|"
        "synchronise|try|use) |[^;]* --[a-z]).*",
        0, 0, NULL);
    return g_regex_replace_literal(advice, reason, -1, 0, "", 0, NULL);
}

static void add_banner(pks_document *document, const json_t *report)
{
    const json_t *reasons = json_object_get(report, "reasons");
    g_autoptr(GPtrArray) lines = g_ptr_array_new_null_terminated(1, g_free, true);
    g_autofree char *summary = pks_pass_summary(report);
    pks_emphasis emphasis = pks_report_is_unfinished(report)
                                ? PKS_CAUTION
                                : pks_emphasis_of_verdict(pks_json_get_text(report, "verdict"));
    if (emphasis == PKS_GOOD)
        g_ptr_array_add(lines, as_sentence(summary));
    for (size_t i = 0; i < MIN(json_array_size(reasons), MAX_BANNER_REASONS); i++) {
        g_autofree char *finding = without_advice(text_at(reasons, i));
        g_ptr_array_add(lines, as_sentence(finding));
    }
    if (json_array_size(reasons) > MAX_BANNER_REASONS)
        g_ptr_array_add(lines, g_strdup("The list goes on under “More reasons”."));
    pks_document_banner(document, emphasis, pks_verdict_headline(report), (const char *const *)lines->pdata);
    pks_add_case(document, report, NULL, pks_json_get_text(report, "command"), "verdict", "",
                 emphasis == PKS_GOOD ? summary : "");
}

static void add_more_reasons(pks_document *document, const json_t *reasons)
{
    if (json_array_size(reasons) > MAX_BANNER_REASONS)
        pks_document_heading(document, "More reasons");
    for (size_t i = MAX_BANNER_REASONS; i < json_array_size(reasons); i++) {
        g_autofree char *finding = without_advice(text_at(reasons, i)), *sentence = as_sentence(finding);
        pks_document_item(document, "%s", sentence);
    }
}

static void add_figure(pks_document *document, const char *label, const json_t *value, pks_cell_kind kind)
{
    g_autofree char *text = pks_cell_text(value, kind);
    if (value)
        pks_document_figure(document, label, text);
}

static void add_figures(pks_document *document, const json_t *report)
{
    add_figure(document, "largest frame, without the FCS", json_object_get(report, "max_frame_bytes"),
               PKS_CELL_BYTES);
    add_figure(document, "MTU", json_object_get(report, "mtu"), PKS_CELL_BYTES);
    if (json_array_size(json_object_get(report, "streams")) == 0)
        return;
    pks_barred barred = pks_barred_of(report);
    const json_t *lost = pks_json_at(report, "rx.lost");
    if (json_object_get(report, "tx") && (barred.other_frames || !barred.frames)) {
        pks_document_figure(document,
                            json_object_get(report, "matrix") ? "sent, all ports together"
                            : json_is_true(pks_json_at(report, "setup.bidirectional"))
                                ? "sent, both ways together"
                                : "wire rate sent",
                            pks_format_bps(barred.other_wire_bps).text);
        pks_document_figure(document, "frames sent", pks_format_count(barred.other_frames).text);
        bool are_outages = json_number_value(lost) > 0 &&
                           json_equal(lost, pks_json_at(report, "rx.lost_in_allowed_outages"));
        add_figure(document, are_outages ? "lost in allowed outages" : "frames lost", lost, PKS_CELL_COUNT);
    }
    if (barred.frames)
        pks_document_figure(document,
                            g_str_equal(pks_json_get_text(report, "verdict"), "pass") ? "blocked, as required"
                                                                                      : "sent to be blocked",
                            pks_format_count(barred.frames).text);
    add_figure(document, "latency, 99%", pks_json_at(report, "latency_ns.p99"), PKS_CELL_NS);
    add_figure(document, "jitter, 99%", pks_json_at(report, "jitter_ns.p99"), PKS_CELL_NS);
}

static void add_notes(pks_document *document, const json_t *warnings)
{
    if (json_array_size(warnings))
        pks_document_subheading(document, "Notes");
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        g_autofree char *sentence = as_sentence(text_at(warnings, i));
        pks_document_item(document, "%s", sentence);
    }
}

static void add_advice(pks_document *document, const json_t *reasons)
{
    bool has_heading = false;
    for (size_t i = 0; i < json_array_size(reasons); i++) {
        g_autofree char *finding = without_advice(text_at(reasons, i));
        g_autofree char *sentence = as_sentence(text_at(reasons, i));
        if (g_str_equal(finding, text_at(reasons, i)))
            continue;
        if (!has_heading)
            pks_document_heading(document, "Advice to the technician");
        has_heading = true;
        pks_document_item(document, "%s", sentence);
    }
}

/* To the second; NULL if the report lacks it. */
static char *time_text(const json_t *report, const char *key)
{
    const char *time = json_string_value(json_object_get(report, key));
    return time ? g_strdup_printf("%.10s %.8s UTC", time, time + strnlen(time, strlen("2026-01-01T"))) : NULL;
}

static void add_times(pks_document *document, const json_t *report)
{
    g_autofree char *started = time_text(report, "started"), *ended = time_text(report, "ended");
    if (started)
        pks_document_fact(document, "Started", "%s", started);
    if (ended)
        pks_document_fact(document, pks_report_is_unfinished(report) ? "Last heard of" : "Ended", "%s",
                          ended);
}

static char *ports_text(const json_t *ports)
{
    size_t count = json_array_size(ports);
    const char *first = pks_json_get_text(json_array_get(ports, 0), "name");
    return count > 2 ? g_strdup_printf("%zu ports", count)
           : count == 2
               ? g_strdup_printf("%s to %s", first, pks_json_get_text(json_array_get(ports, 1), "name"))
               : g_strdup_printf("%s and back", first);
}

static const char *title_of(const json_t *report)
{
    static const char *const titles[][2] = {{"y1564", "Service activation test"},
                                            {"rfc2544", "RFC 2544 benchmark"},
                                            {"mtu", "Largest frame test"}};
    for (size_t i = 0; i < G_N_ELEMENTS(titles); i++)
        if (g_ascii_strcasecmp(pks_json_get_text(report, "command"), titles[i][0]) == 0)
            return titles[i][1];
    return "Link acceptance test";
}

pks_document *pks_acceptance_document(const json_t *report)
{
    const json_t *setup = json_object_get(report, "setup"), *head = json_object_get(report, "head");
    g_autofree char *ports = ports_text(json_object_get(setup, "ports"));
    g_autofree char *started = time_text(report, "started");
    const char *const footer[] = {pks_verdict_headline(report),
                                  json_string_value(json_object_get(head, "circuit")) ?: ports, started,
                                  NULL};
    const pks_socket_report *own = pks_socket_report_of(report);
    pks_document *document = pks_document_new(own ? own->title : title_of(report), ports);
    pks_document_set_footer(document, footer);
    pks_document_add_head(document, head);
    add_times(document, report);
    add_banner(document, report);
    add_figures(document, report);
    add_notes(document, json_object_get(report, "warnings"));
    if (!pks_report_is_unfinished(report)) {
        pks_document_signature(document, "Tested by", pks_json_get_text(head, "technician"));
        pks_document_signature(document, "For the customer", "");
    }
    pks_add_matrices(document, report);
    add_more_reasons(document, json_object_get(report, "reasons"));
    (own ? own->add_sections : pks_add_setup)(document, report);
    pks_add_method_results(document, report);
    pks_add_streams(document, report);
    pks_add_timeline(document, report);
    add_advice(document, json_object_get(report, "reasons"));
    pks_add_findings(document, report);
    pks_document_heading(document, "To repeat this test");
    pks_document_preformatted(document, pks_json_get_text(setup, "command_line"));
    pks_document_paragraph(document, "Or save this plan and give it to pktsmith run:");
    pks_document_preformatted(document, pks_json_get_text(setup, "plan"));
    return document;
}
