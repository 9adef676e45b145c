/* What each method adds to the document. */
#include "report/acceptance/acceptance_charts.h"
#include "report/acceptance/acceptance_sections.h"

/* A list in the report, shown as a table. Each row is a JUnit case, named by its first column. */
static const struct {
    const char *key, *heading, *note;
    const pks_column *columns;
    void (*chart)(pks_document *document, const json_t *rows);
} sections[] = {
    {"throughput", "Throughput",
     "The highest rate that lost nothing. Where the tester is the limit, the link carries at least this "
     "much.",
     pks_throughput_columns, pks_chart_throughput},
    {"latency", "Latency",
     "Every frame is timed at the throughput rate, from its hand-over to the sending port to its "
     "arrival, whole, at the receiver. That is the store-and-forward latency of RFC 1242 plus the "
     "tester's own paths and the frame's time on the wire, in and out.",
     pks_latency_columns, pks_chart_latency_by_size},
    {"frame_loss", "Frame loss", "The rate steps down until two trials in a row lose nothing.",
     pks_frame_loss_columns, pks_chart_frame_loss},
    {"back_to_back", "Back-to-back frames",
     "Frames in the longest burst that lost nothing, by a binary search without loss verification. The "
     "buffer time allows for what is forwarded during the burst (RFC 9004).",
     pks_back_to_back_columns, NULL},
    {"recovery", "System recovery",
     "After a trial at 110% of the throughput the rate is halved; this is the time from then to the last "
     "loss.",
     pks_recovery_columns, NULL},
    {"reset", "Reset", "The longest outage at the throughput rate, by the frames that it took (RFC 6201).",
     pks_reset_columns, NULL},
};

void pks_add_method_facts(pks_document *document, const json_t *report)
{
    const json_t *method = json_object_get(report, "method");
    if (json_object_get(report, "services"))
        pks_document_fact(document, "Method",
                          "Follows ITU-T Y.1564; no conformance is claimed. Rates in the steps are "
                          "information rates, which count a frame with its FCS.");
    if (json_object_get(report, "paths"))
        pks_document_fact(
            document, "Method",
            "A size is carried once each of up to 64 flows has delivered it whole. The MTU is the "
            "frame less its Ethernet header and tags.");
    if (pks_json_get_count(report, "min_mtu"))
        pks_document_fact(document, "Least MTU", "%" G_GUINT64_FORMAT, pks_json_get_count(report, "min_mtu"));
    if (!method)
        return;
    g_autoptr(GString) protocols = g_string_new(NULL);
    const json_t *sources = json_object_get(method, "protocols");
    for (size_t i = 0; i < json_array_size(sources); i++) {
        g_autofree char *source = pks_cell_text(json_array_get(sources, i), PKS_CELL_TEXT);
        g_string_append_printf(protocols, "%s%s", i ? ", " : "", source);
    }
    pks_document_fact(document, "Method",
                      "RFC 2544, for isolated links (RFC 6815). Frame sizes include the FCS, and rates "
                      "are those of one direction.");
    pks_document_fact(document, "Protocol", "%s", protocols->str);
    pks_document_fact(
        document, "Trials", "%s (%s while searching), with waits of %s; searches to within %g%%",
        pks_seconds_text(method, "trial_s").text, pks_seconds_text(method, "search_trial_s").text,
        pks_seconds_text(method, "settle_s").text, pks_json_get_number(method, "resolution_percent"));
}

/* A benchmark has no limits, so a row falls short only where the tester did. */
static void add_row_case(pks_document *document, const json_t *report, size_t section, const json_t *row)
{
    const pks_column *columns = sections[section].columns;
    g_autofree char *first = pks_cell_text(pks_json_at(row, columns->path), columns->kind);
    g_autoptr(GString) name = g_string_new(NULL), details = g_string_new(NULL);
    g_string_printf(name, "%s %s", columns->heading, first);
    if (json_object_get(row, "asked_pps"))
        g_string_append_printf(name, " at %s", pks_format_pps(pks_json_get_number(row, "asked_pps")).text);
    pks_append_row(details, columns, row);
    bool is_testers = g_str_equal(pks_json_get_text(row, "limited_by"), "tester");
    bool is_empty = json_object_get(row, "theoretical_pps") && pks_json_get_number(row, "pps") == 0;
    json_auto_t *judged = json_pack("{s:s*}", "verdict", is_testers || is_empty ? NULL : "pass");
    g_autofree char *subject = g_strconcat(first, " bytes", NULL);
    pks_add_case(document, report, judged, sections[section].key, name->str, subject, details->str);
}

static void add_control_protocols(pks_document *document, const json_t *report, const json_t *service)
{
    const json_t *rows = json_object_get(service, "control_protocols");
    g_autofree char *heading = g_strdup_printf("%s: control protocols", pks_json_get_text(service, "name"));
    if (json_array_size(rows))
        pks_document_subheading(document, heading);
    pks_add_rows(document, pks_control_columns, rows, PKS_MAX_TABLE_ROWS);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        g_autofree char *subject = g_strdup_printf("%s, %s:", pks_json_get_text(service, "name"),
                                                   pks_json_get_text(row, "protocol"));
        g_autofree char *way = pks_direction_text(row), *name = g_strdup_printf("%s %s", subject, way);
        if (json_is_string(json_object_get(row, "verdict")))
            pks_add_case(document, report, row, "control", name, subject, pks_json_get_text(row, "outcome"));
    }
}

static void add_paths(pks_document *document, const json_t *report)
{
    const json_t *paths = json_object_get(report, "paths");
    if (json_array_size(paths))
        pks_document_heading(document, "Largest frames");
    pks_add_rows(document, pks_path_columns, paths, PKS_MAX_TABLE_ROWS);
    for (size_t i = 0; i < json_array_size(paths); i++) {
        const json_t *path = json_array_get(paths, i);
        g_autofree char *way = pks_direction_text(path);
        g_autofree char *name = g_strdup_printf("%s, %s", pks_json_get_text(path, "name"), way);
        g_autofree char *subject = g_strdup_printf("stream %s:", pks_json_get_text(path, "name"));
        g_autoptr(GString) details = g_string_new(NULL);
        pks_append_row(details, pks_path_columns, path);
        pks_add_case(document, report, path, "path", name, subject, details->str);
        if (*pks_json_get_text(path, "finding"))
            pks_document_item(document, "%s: %s.", name, pks_json_get_text(path, "finding"));
    }
}

static void add_service(pks_document *document, const json_t *report, const json_t *service)
{
    const char *name = pks_json_get_text(service, "name");
    const json_t *steps = json_object_get(service, "steps");
    g_autofree char *terms = pks_service_terms_text(service);
    g_autofree char *title =
        g_strdup_printf("%s: %s, frames of %.0f bytes with the FCS: %s", name, terms,
                        pks_json_get_number(service, "frame_size"), pks_json_get_text(service, "verdict"));
    pks_document_subheading(document, title);
    pks_add_rows(document, pks_step_columns, steps, PKS_MAX_TABLE_ROWS);
    pks_step_quality quality = pks_step_quality_of(report);
    if (pks_column_is_used(&(pks_column){.path = "loss_percent"}, steps)) {
        g_autofree char *heading = g_strdup_printf("%s: loss and delay", name);
        pks_document_subheading(document, heading);
        pks_add_rows(document, quality.columns, steps, PKS_MAX_TABLE_ROWS);
    }
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *step = json_array_get(steps, i);
        g_autofree char *subject = g_strdup_printf("%s, %s", name, pks_json_get_text(step, "step"));
        g_autofree char *way = pks_direction_text(step), *full_name = g_strdup_printf("%s, %s", subject, way);
        g_autoptr(GString) details = g_string_new(NULL);
        pks_append_row(details, pks_step_columns, step);
        pks_append_row(details, quality.columns, step);
        pks_add_case(document, report, step, "step", full_name, subject, details->str);
    }
    add_control_protocols(document, report, service);
}

void pks_add_method_results(pks_document *document, const json_t *report)
{
    const json_t *services = json_object_get(report, "services");
    if (json_array_size(services))
        pks_document_heading(document, "Services");
    for (size_t i = 0; i < json_array_size(services); i++)
        add_service(document, report, json_array_get(services, i));
    add_paths(document, report);

    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        const json_t *rows = json_object_get(report, sections[i].key);
        if (json_array_size(rows) == 0)
            continue;
        pks_document_heading(document, sections[i].heading);
        pks_add_rows(document, sections[i].columns, rows, PKS_MAX_TABLE_ROWS);
        pks_document_note(document, "%s", sections[i].note);
        if (sections[i].chart)
            sections[i].chart(document, rows);
        for (size_t k = 0; k < json_array_size(rows); k++)
            add_row_case(document, report, i, json_array_get(rows, k));
    }
}
