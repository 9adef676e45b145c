#include "report/sockets/sockets.h"

#include <sys/utsname.h>

#include "base/clock.h"
#include "report/acceptance/acceptance.h"

char *pks_socket_text_heading(const pks_socket_config *config, uint64_t expected_ns)
{
    return g_strdup_printf("Testing to %s port %u; it should take about %s",
                           pks_socket_address_text(&config->to).text, pks_socket_address_port(&config->to),
                           pks_format_duration((double)expected_ns).text);
}

json_t *pks_socket_setup_json(const pks_socket_config *config, const pks_socket_address *from)
{
    struct utsname host;
    uname(&host);
    pks_host_text own = pks_socket_address_text(from ?: &config->from);
    json_t *setup = pks_plan_setup_json(config->plan);
    json_object_update_new(
        setup, json_pack("{s:[{s:s, s:o, s:o, s:o}, {s:s, s:o}], s:i, s:i}", "ports", "role", "near", "name",
                         pks_json_text(*own.text ? own.text : host.nodename), "host",
                         pks_json_text(host.nodename), "kernel", pks_json_text(host.release), "role", "far",
                         "name", pks_json_text(pks_socket_address_text(&config->to).text), "to_port",
                         pks_socket_address_port(&config->to), "dscp", config->dscp));
    return setup;
}

json_t *pks_socket_report_new(const pks_socket_config *config, const pks_socket_address *from,
                              const pks_procedure *procedure, uint64_t started_utc_ns)
{
    g_autofree char *command = g_ascii_strdown(pks_plan_text(config->plan, "command"), -1);
    uint64_t now_ns = pks_utc_ns();
    return json_pack(
        "{s:i, s:s, s:s, s:o, s:[], s:o, s:o, s:o, s:o}", "version", PKS_REPORT_VERSION, "command", command,
        "verdict", pks_verdict_name(procedure->verdict), "reasons", pks_json_texts(procedure->reasons),
        "warnings", "started", pks_json_utc(started_utc_ns), "ended", pks_json_utc(now_ns), "duration_s",
        pks_json_seconds(now_ns - MIN(started_utc_ns, now_ns)), "setup", pks_socket_setup_json(config, from));
}

const pks_socket_report *pks_socket_report_of(const json_t *report)
{
    static const pks_socket_report *const all[] = {&pks_stamp_report, &pks_rfc6349_report, NULL};
    const pks_socket_report *const *one = all;
    while (*one && !g_str_equal((*one)->command, pks_json_get_text(report, "command")))
        one++;
    return *one;
}

void pks_add_fact_at(pks_document *document, const json_t *report, const pks_column *fact)
{
    const json_t *value = pks_json_at(report, fact->path);
    g_autofree char *text = pks_cell_text(value, fact->kind);
    if (value && !json_is_null(value))
        pks_document_fact(document, fact->heading, "%s", text);
}

void pks_add_socket_setup(pks_document *document, const json_t *report, const char *method)
{
    const json_t *setup = json_object_get(report, "setup"), *ends = json_object_get(setup, "ports");
    const json_t *near = json_array_get(ends, 0);
    pks_document_heading(document, "Set-up");
    pks_document_fact(document, "Method", "%s", method);
    pks_document_fact(document, "Tester", "pktsmith %s on %s (%s), Linux %s",
                      pks_json_get_text(setup, "pktsmith"), pks_json_get_text(near, "host"),
                      pks_json_get_text(near, "name"), pks_json_get_text(near, "kernel"));
    pks_document_fact(document, "Far end", "%s port %.0f", pks_json_get_text(json_array_get(ends, 1), "name"),
                      pks_json_get_number(setup, "to_port"));
    pks_document_fact(document, "DSCP", "%.0f", pks_json_get_number(setup, "dscp"));
    pks_document_fact(document, "Duration", "%s", pks_seconds_text(report, "duration_s").text);
}
