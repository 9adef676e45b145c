/* How the test was set up, and the tester: its hosts, cards and transceivers. */
#include "report/acceptance/acceptance_sections.h"

static const pks_column port_columns[] = {
    {"Role", "role", PKS_CELL_TEXT},     {"Port", "name", PKS_CELL_TEXT},
    {"Host", "host", PKS_CELL_TEXT},     {"Linux", "kernel", PKS_CELL_TEXT},
    {"Driver", "driver", PKS_CELL_TEXT}, {"Backend", "backend", PKS_CELL_TEXT},
    {"MAC", "mac", PKS_CELL_TEXT},       {"Speed", "speed_bps", PKS_CELL_BPS},
    {"MTU", "mtu", PKS_CELL_BYTES},      {0},
};

static const pks_column card_columns[] = {
    {"Role", "role", PKS_CELL_TEXT},
    {"Card", "card.model", PKS_CELL_TEXT},
    {"Bus", "card.bus", PKS_CELL_TEXT},
    {"Driver version", "card.driver_version", PKS_CELL_TEXT},
    {"Firmware", "card.firmware", PKS_CELL_TEXT},
    {0},
};

static const pks_column transceiver_columns[] = {
    {"Role", "role", PKS_CELL_TEXT},
    {"Transceiver", "transceiver.type", PKS_CELL_TEXT},
    {"Vendor", "transceiver.vendor", PKS_CELL_TEXT},
    {"Part", "transceiver.part", PKS_CELL_TEXT},
    {"Serial number", "transceiver.serial", PKS_CELL_TEXT},
    {"Wavelength (nm)", "transceiver.wavelength_nm", PKS_CELL_DECIMAL},
    {"Temperature (°C)", "transceiver.temperature_c", PKS_CELL_DECIMAL},
    {0},
};

static const pks_column lane_columns[] = {
    {"Role", "role", PKS_CELL_TEXT},
    {"Lane", "lane", PKS_CELL_COUNT},
    {"Light sent (dBm)", "tx_dbm", PKS_CELL_DECIMAL},
    {"Light received (dBm)", "rx_dbm", PKS_CELL_DECIMAL},
    {0},
};

static void add_ports_with(pks_document *document, const pks_column *columns, const json_t *ports,
                           const char *key)
{
    json_auto_t *rows = json_array();
    for (size_t i = 0; i < json_array_size(ports); i++)
        if (json_object_size(json_object_get(json_array_get(ports, i), key)))
            json_array_append(rows, json_array_get(ports, i));
    json_t *first = json_object_get(json_array_get(rows, 0), key);
    bool are_alike = json_array_size(ports) > 2;
    for (size_t i = 0; i < json_array_size(ports); i++)
        are_alike &= json_equal(json_object_get(json_array_get(ports, i), key), first) != 0;
    if (are_alike) {
        json_t *all = json_pack("{s:s, s:O}", "role", "all", key, first);
        json_array_clear(rows);
        json_array_append_new(rows, all);
    }
    pks_add_rows(document, columns, rows, PKS_MAX_TABLE_ROWS);
}

static void add_tester(pks_document *document, const json_t *ports)
{
    pks_document_subheading(document, "The tester's ports");
    pks_add_rows(document, port_columns, ports, PKS_MAX_TABLE_ROWS);
    add_ports_with(document, card_columns, ports, "card");
    add_ports_with(document, transceiver_columns, ports, "transceiver");
    json_auto_t *lanes = pks_rows_within(ports, "transceiver.lanes");
    pks_add_rows(document, lane_columns, lanes, PKS_MAX_TABLE_ROWS);
    if (json_array_size(lanes))
        pks_document_note(document, "The transceivers' own readings, before the test; -40 dBm is no light.");
}

static void add_limits(pks_document *document, const json_t *report)
{
    static const char *const others[][2] = {{"Outage allowed", "max_outage"},
                                            {"Latency allowed", "max_latency"},
                                            {"Jitter allowed", "max_jitter"}};
    const json_t *setup = json_object_get(report, "setup");
    bool times_outages = json_object_get(setup, "max_outage") || pks_report_times_outages(report);
    pks_document_fact(document, "Loss allowed", "%s%s for each stream that has no limit of its own",
                      pks_json_get_text(setup, "max_loss"), times_outages ? " outside allowed outages," : "");
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        if (json_object_get(setup, others[i][1]))
            pks_document_fact(document, others[i][0], "%s for each stream that has no limit of its own",
                              pks_json_get_text(setup, others[i][1]));
    pks_document_fact(document, "Rate tolerance", "%s", pks_json_get_text(setup, "rate_tolerance"));
}

/* Many ports may share threads, so theirs have no sum. */
static void add_senders(pks_document *document, const json_t *report)
{
    const json_t *ports = pks_json_at(report, "setup.ports");
    size_t senders = 0;
    for (size_t i = 0; i < json_array_size(ports); i++)
        senders += pks_json_get_count(json_array_get(ports, i), "sending_threads") > 0;
    uint64_t seed = pks_json_get_count(report, "seed"),
             count = senders > 1 ? senders : pks_json_get_count(report, "threads");
    if (json_object_get(report, "seed"))
        pks_document_fact(document, "Sending", "on %" G_GUINT64_FORMAT " %s, with seed %" G_GUINT64_FORMAT,
                          count,
                          senders > 1  ? "ports"
                          : count == 1 ? "thread"
                                       : "threads",
                          seed);
}

void pks_add_setup(pks_document *document, const json_t *report)
{
    const json_t *setup = json_object_get(report, "setup");
    pks_document_heading(document, "Set-up");
    pks_add_method_facts(document, report);
    pks_document_fact(document, "Duration", "%s%s", pks_seconds_text(report, "duration_s").text,
                      json_object_get(report, "paths")                        ? ""
                      : json_is_true(json_object_get(setup, "bidirectional")) ? ", both ways at once"
                      : json_array_size(json_object_get(report, "directions")) > 1 ||
                              pks_report_is_unfinished(report)
                          ? ""
                          : ", one way");
    bool judges_load = !json_object_get(report, "paths");
    if (judges_load)
        add_limits(document, report);
    if (judges_load && json_object_get(report, "rx_clock"))
        pks_document_fact(document, "Arrival times", "%s%s", pks_json_get_text(report, "rx_clock"),
                          json_is_true(json_object_get(setup, "shared_clock"))
                              ? ""
                              : "; the machines' clocks are not known to agree, so there is no one-way "
                                "latency between them");
    pks_document_fact(document, "Tester", "pktsmith %s", pks_json_get_text(setup, "pktsmith"));
    add_senders(document, report);
    add_tester(document, json_object_get(setup, "ports"));
}

void pks_add_findings(pks_document *document, const json_t *report)
{
    const json_t *ports = pks_json_at(report, "setup.ports");
    bool has_heading = false;
    for (size_t i = 0; i < json_array_size(ports); i++) {
        const json_t *port = json_array_get(ports, i), *findings = json_object_get(port, "findings");
        for (size_t k = 0; k < json_array_size(findings); k++) {
            const json_t *finding = json_array_get(findings, k);
            if (!has_heading)
                pks_document_heading(document, "What may hold the tester back");
            has_heading = true;
            g_autofree char *key = g_strdup_printf("%s: %s", pks_json_get_text(port, "name"),
                                                   pks_json_get_text(finding, "name"));
            pks_document_fact(document, key, "%s. %s", pks_json_get_text(finding, "found"),
                              pks_json_get_text(finding, "why"));
        }
    }
    if (has_heading)
        pks_document_note(document, "pktsmith doctor gives the commands that mend these.");
}
