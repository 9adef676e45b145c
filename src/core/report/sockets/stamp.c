#include "report/sockets/sockets.h"

#include "base/clock.h"
#include "report/acceptance/acceptance.h"
#include "report/intervals.h"
#include "report/rx.h"
#include "report/tx.h"

static json_t *time_limit_json(uint64_t time_ns)
{
    return time_ns == PKS_FOREVER ? json_null() : pks_json_count(time_ns);
}

static json_t *limits_json(const pks_limits *limits, uint64_t sent)
{
    return json_pack("{s:o, s:o, s:o, s:o, s:o}", "lost",
                     pks_json_count(pks_loss_allowed(limits->loss, sent)), "duplicated",
                     pks_json_count(pks_loss_allowed(limits->duplicated, sent)), "reordered",
                     pks_json_count(pks_loss_allowed(limits->reordered, sent)), "latency_ns",
                     time_limit_json(limits->latency_ns), "jitter_ns", time_limit_json(limits->jitter_ns));
}

/* For the report and for its one stream. */
static void add_counts(json_t *object, const pks_stamp *stamp)
{
    const pks_rx_counts *counts = &stamp->rx->total.counts;
    pks_stamp_loss loss = pks_stamp_book_loss(&stamp->book);
    bool is_split = loss.unknown == 0 || loss.forward + loss.reverse;
    json_t *rx = pks_json_with_rates(json_object_get(object, "rx"), (int64_t)counts->frames,
                                     (int64_t)counts->bytes, stamp->tx->elapsed_ns);
    json_object_set_new(rx, "lost_forward", is_split ? pks_json_count(loss.forward) : json_null());
    json_object_set_new(rx, "lost_reverse", is_split ? pks_json_count(loss.reverse) : json_null());
    json_object_del(rx, "first_frame");
    json_object_del(rx, "last_frame");
    json_object_set_new(object, "tx", pks_tx_counts_json(&stamp->tx->total, stamp->tx->elapsed_ns));
    json_object_set_new(
        object, "asked",
        pks_json_with_rates(json_object(), 1, stamp->config->frame_bytes, stamp->config->gap_ns));
}

json_t *pks_stamp_json(const pks_stamp *stamp)
{
    const pks_stamp_config *config = stamp->config;
    const pks_stamp_book *book = &stamp->book;
    json_t *report =
        pks_socket_report_new(&config->socket, &stamp->from, &stamp->procedure, stamp->started_utc_ns);
    json_object_set_new(report, "duration_s", pks_json_seconds(stamp->tx->elapsed_ns));
    pks_rx_report_add_json(report, stamp->rx, NULL);
    json_t *stream = json_array_get(json_object_get(report, "streams"), 0);
    add_counts(report, stamp);
    add_counts(stream, stamp);
    json_object_update_new(stream, json_pack("{s:s, s:s, s:s, s:{s:s, s:o}, s:o}", "name", "stamp",
                                             "direction", "forward", "verdict",
                                             pks_verdict_name(stamp->procedure.verdict), "frame", "source",
                                             "STAMP", "size", json_sprintf("%u", config->frame_bytes),
                                             "limits", limits_json(&config->limits, book->sent)));

    json_t *reflector =
        json_pack("{s:o, s:o}", "stateful",
                  book->is_stateful || book->is_probed ? json_boolean(book->is_stateful) : json_null(),
                  "untimed_replies", pks_json_count(book->untimed));
    pks_delays held = pks_histogram_summarise(&book->held, 1);
    pks_json_set_delays(reflector, "time_ns", &held);
    json_object_update_new(report, json_pack("{s:o, s:b, s:i, s:f, s:o}", "reflector", reflector, "stopped",
                                             stamp->tx->was_stopped, "probe_frames", (int)stamp->probes,
                                             "loss_bound_percent",
                                             100 * pks_loss_bound(book->counts.lost, book->sent), "intervals",
                                             pks_history_json(&stamp->history)));
    return report;
}

char *pks_stamp_text(const pks_stamp *stamp)
{
    g_autofree char *counts = pks_rx_report_text(stamp->rx, NULL);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "Sent %s request%s in %s\n%s", pks_format_count(stamp->book.sent).text,
                    stamp->book.sent == 1 ? "" : "s", pks_format_duration((double)stamp->tx->elapsed_ns).text,
                    counts);
    pks_stamp_loss loss = pks_stamp_book_loss(&stamp->book);
    if (loss.forward + loss.reverse)
        g_string_append_printf(text, "  lost by way %s there, %s back, %s not known\n",
                               pks_format_count(loss.forward).text, pks_format_count(loss.reverse).text,
                               pks_format_count(loss.unknown).text);
    if (stamp->book.held.samples)
        g_string_append_printf(
            text, "  reflector   took %s at the median; latency is the round trip less that\n",
            pks_format_duration((double)pks_histogram_summarise(&stamp->book.held, 1).p50).text);
    return g_string_free(text, false);
}

static void add_sections(pks_document *document, const json_t *report)
{
    static const pks_column facts[] = {
        {"Rate", "asked.pps", PKS_CELL_PPS},
        {"Loss allowed", "setup.max_loss", PKS_CELL_TEXT},
        {"Reflector's own time, median", "reflector.time_ns.p50", PKS_CELL_NS},
        {"Lost on the way there", "rx.lost_forward", PKS_CELL_COUNT},
        {"Lost on the way back", "rx.lost_reverse", PKS_CELL_COUNT},
    };
    pks_add_socket_setup(
        document, report,
        "STAMP (RFC 8762), unauthenticated. Latency is the round trip less the reflector's own "
        "time. It samples the path, and does not load it.");
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
        pks_add_fact_at(document, report, &facts[i]);
}

const pks_socket_report pks_stamp_report = {"stamp", "Delay and loss test (STAMP)", add_sections};
