#include "report/acceptance/journal.h"

#include "report/acceptance/acceptance_json.h"
#include "report/acceptance/acceptance_tables.h"
#include "report/intervals.h"

enum {
    MAX_EVENTS = 10000
};

struct pks_journal {
    json_t *start, *latest, *events;
    uint64_t elapsed_ns; /* of the latest phase, as are the rest */
    pks_traffic_counts total;
    GArray *streams; /* pks_traffic_counts */
    pks_history history;
};

pks_journal *pks_journal_new(json_t *start)
{
    pks_journal *journal = g_new0(pks_journal, 1);
    journal->start = json_incref(start);
    journal->events = json_array();
    journal->streams = g_array_new(false, true, sizeof(pks_traffic_counts));
    return journal;
}

void pks_journal_free(pks_journal *journal)
{
    if (!journal)
        return;
    json_decref(journal->start);
    json_decref(journal->latest);
    json_decref(journal->events);
    g_array_unref(journal->streams);
    g_free(journal);
}

/* A step's verdict must not be taken for the run's. */
static void add_events(pks_journal *journal, const json_t *events)
{
    for (size_t i = 0; i < json_array_size(events) && json_array_size(journal->events) < MAX_EVENTS; i++) {
        const json_t *event = json_array_get(events, i);
        g_autoptr(GString) what = g_string_new(pks_json_get_text(event, "what"));
        if (g_str_has_suffix(what->str, ": pass"))
            g_string_append(g_string_truncate(what, what->len - strlen("pass")), "within its limits");
        json_array_append_new(
            journal->events,
            json_pack("{s:f, s:s}", "time_s", pks_json_get_number(event, "time_s"), "what", what->str));
    }
}

void pks_journal_add(pks_journal *journal, json_t *interval)
{
    if (!g_str_equal(pks_json_get_text(interval, "phase"), pks_json_get_text(journal->latest, "phase"))) {
        journal->elapsed_ns = 0;
        journal->total = (pks_traffic_counts){0};
        journal->history = (pks_history){0};
        g_array_set_size(journal->streams, 0);
    }
    json_decref(journal->latest);
    journal->latest = json_incref(interval);
    add_events(journal, json_object_get(interval, "events"));

    pks_traffic_counts change = pks_counts_from_json(interval);
    journal->elapsed_ns += (uint64_t)(1e9 * CLAMP(pks_json_get_number(interval, "interval_s"), 0, 1e9));
    pks_traffic_counts_add(&journal->total, &change);
    pks_history_add(&journal->history, journal->elapsed_ns, &change);
    const json_t *streams = json_object_get(interval, "streams");
    g_array_set_size(journal->streams, (guint)json_array_size(streams));
    for (guint i = 0; i < journal->streams->len; i++) {
        change = pks_counts_from_json(json_array_get(streams, i));
        pks_traffic_counts_add(&g_array_index(journal->streams, pks_traffic_counts, i), &change);
    }
}

static json_t *reasons_json(const pks_journal *journal)
{
    double expected_s = pks_json_get_number(journal->start, "expected_s");
    uint64_t sent = (uint64_t)MAX(journal->total.sent_frames, 0);
    uint64_t barred = MIN(pks_barred_of(json_object_get(journal->latest, "so_far")).frames, sent);
    const char *phase = pks_json_get_text(journal->latest, "phase");
    bool has_one_phase =
        g_ascii_strcasecmp(pks_json_get_text(journal->start, "command"), "test") == 0 || !*phase;
    json_t *reasons = json_pack(
        "[o, o]",
        json_sprintf("this is the run as it stood after %s%s%s; it has no verdict",
                     pks_format_duration(1e9 * pks_json_get_number(journal->latest, "elapsed_s")).text,
                     expected_s > 0 ? " of " : "",
                     expected_s > 0 ? pks_format_duration(1e9 * expected_s).text : ""),
        json_sprintf("%s%sof %s frames sent%s, %s had arrived and %s were known to be lost",
                     has_one_phase ? "" : phase, has_one_phase ? "" : ": ",
                     pks_format_count(sent - barred).text, barred ? " to arrive" : "",
                     pks_format_count((uint64_t)MAX(journal->total.received_frames, 0)).text,
                     pks_format_count((uint64_t)MAX(journal->total.lost, 0)).text));
    if (json_object_get(journal->latest, "tcp"))
        json_array_remove(reasons, 1);
    return reasons;
}

static json_t *streams_json(const pks_journal *journal)
{
    json_t *streams = json_array();
    for (guint i = 0; i < journal->streams->len; i++) {
        const json_t *latest = json_array_get(
            pks_json_at(journal->latest, "so_far.streams") ?: json_object_get(journal->latest, "streams"), i);
        json_t *stream =
            json_pack("{s:O*, s:O*, s:O*, s:O*, s:O*}", "name", json_object_get(latest, "name"), "direction",
                      json_object_get(latest, "direction"), "from", json_object_get(latest, "from"), "to",
                      json_object_get(latest, "to"), "seconds", json_object_get(latest, "seconds"));
        pks_json_set_counts(stream, &g_array_index(journal->streams, pks_traffic_counts, i),
                            journal->elapsed_ns);
        json_array_append_new(streams, stream);
    }
    return streams;
}

json_t *pks_journal_report(const pks_journal *journal)
{
    const json_t *start = journal->start;
    json_auto_t *report = json_pack(
        "{s:i, s:O*, s:s, s:b, s:o, s:O*, s:O*, s:f, s:O*, s:O*, s:o}", "version", PKS_REPORT_VERSION,
        "command", json_object_get(start, "command"), "verdict", pks_verdict_name(PKS_INCONCLUSIVE),
        "unfinished", true, "reasons", reasons_json(journal), "started", json_object_get(start, "started"),
        "ended", json_object_get(journal->latest, "time"), "duration_s",
        pks_json_get_number(journal->latest, "elapsed_s"), "head", json_object_get(start, "head"), "setup",
        json_object_get(start, "setup"), "streams", streams_json(journal));
    g_autofree pks_history *history = g_memdup2(&journal->history, sizeof *history);
    if (journal->latest)
        pks_history_close(history, journal->elapsed_ns);
    /* A test of TCP counts no frames; its transfers are among the events. */
    if (!json_object_get(journal->latest, "tcp")) {
        pks_json_set_counts(report, &journal->total, journal->elapsed_ns);
        json_object_set_new(report, "intervals", pks_history_json(history));
    }
    const json_t *so_far = json_object_get(journal->latest, "so_far");
    json_object_set(report, "ports", json_object_get(so_far, "ports"));
    json_object_set(report, "matrix", json_object_get(so_far, "matrix"));
    if (json_array_size(journal->events))
        json_object_set(report, "events", journal->events);
    return json_deep_copy(report);
}
