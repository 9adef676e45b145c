#include "report/ports.h"

#include "measure/loss/losses.h"
#include "report/json.h"
#include "report/tx.h"

enum {
    MAX_LISTED_OUTAGES = 1000
};

void pks_json_set_way(json_t *row, const pks_config *config, const pks_port_config *from, pks_port_set to)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (; to; to &= to - 1)
        g_string_append_printf(names, "%s%s", names->len ? "," : "", config->ports[__builtin_ctzll(to)].name);
    json_object_set_new(row, "from", json_string(from->name));
    if (names->len || config->sending.is_test)
        json_object_set_new(row, "to", json_string(names->len ? names->str : "none"));
}

void pks_stream_json_add_ports(json_t *stream, const pks_config *config, const pks_leg *leg, uint32_t index)
{
    pks_json_set_way(stream, config, leg->from->config, leg->streams[index]->to);
}

static json_t *arrivals_json(const pks_rx_counts *counts, uint64_t elapsed_ns)
{
    json_t *rx = json_pack("{so so so so so so}", "frames", pks_json_count(counts->frames), "bytes",
                           pks_json_count(counts->bytes), "lost", pks_json_count(counts->lost), "corrupted",
                           pks_json_count(counts->corrupted), "altered", pks_json_count(counts->altered),
                           "misdelivered", pks_json_count(counts->misdelivered));
    return pks_json_with_rates(rx, (int64_t)counts->frames, (int64_t)counts->bytes, elapsed_ns);
}

static json_t *port_json(const pks_run *run, const pks_end *end)
{
    pks_tx_counts sent = {0};
    pks_rx_counts got = {0};
    uint64_t elapsed_ns = pks_run_elapsed_ns(run);
    PKS_FOR_EACH_LEG (leg, run) {
        if (leg->from == end)
            sent = leg->tx->total;
        pks_rx_counts_add(&got, &leg->deliveries[end->index].counts);
    }
    json_t *port = json_pack("{ss so so}", "name", end->config->name, "port",
                             pks_json_text(end->config->given), "tx", pks_tx_counts_json(&sent, elapsed_ns));
    if (!end->config->receives)
        return port;
    json_t *rx = arrivals_json(&got, elapsed_ns);
    const pks_rx_results *own = end->snapshot.rx ? end->snapshot.rx->pdata[0] : NULL;
    json_object_set_new(rx, "tester_drops", pks_json_count(own ? own->tester_drops : 0));
    json_object_set_new(port, "rx", rx);
    return port;
}

void pks_ports_json_add(json_t *report, const pks_run *run)
{
    const pks_config *config = run->bed->config;
    json_t *ports = json_array();
    PKS_FOR_EACH_END (end, run->bed)
        json_array_append_new(ports, port_json(run, end));
    json_object_set_new(report, "ports", ports);
    if (!config->has_named_ports || !config->sending.is_test)
        return;

    json_t *matrix = json_array();
    PKS_FOR_EACH_LEG (leg, run) {
        for (uint32_t i = 0; i < config->port_count; i++) {
            const pks_delivery *delivery = &leg->deliveries[i];
            if (delivery->sent || delivery->counts.misdelivered)
                json_array_append_new(matrix,
                                      json_pack("{ss ss so so}", "from", leg->from->config->name, "to",
                                                config->ports[i].name, "sent", pks_json_count(delivery->sent),
                                                "rx", arrivals_json(&delivery->counts, leg->tx->elapsed_ns)));
        }
    }
    json_object_set_new(report, "matrix", matrix);
}

void pks_stream_json_add_outages(json_t *stream, const pks_leg *leg, uint32_t index)
{
    const pks_rx_stream *got = &leg->rx->streams[index];
    if (!leg->limits[index].outage_ns)
        return;
    uint64_t lost = 0;
    for (uint32_t i = 0; i < got->outage_count; i++)
        lost += pks_outage_is_allowed(&leg->evidence, index, &got->outages[i]) ? got->outages[i].lost : 0;
    json_object_set_new(json_object_get(stream, "limits"), "outage_ns",
                        pks_json_count(leg->limits[index].outage_ns));
    json_object_set_new(stream, "outage_count", pks_json_count(got->outage_count));
    json_object_set_new(json_object_get(stream, "rx"), "lost_in_allowed_outages",
                        pks_json_count(MIN(lost, got->counts.lost)));
}

void pks_outages_json_add(json_t *report, const pks_run *run)
{
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(pks_outage));
    bool has_limit = false;
    PKS_FOR_EACH_LEG (leg, run) {
        for (uint32_t i = 0; i < leg->stream_count; i++) {
            has_limit |= leg->limits[i].outage_ns > 0;
            for (uint32_t k = 0; k < leg->rx->streams[i].outage_count; k++) {
                pks_outage outage = leg->rx->streams[i].outages[k];
                outage.is_over_limit = !pks_outage_is_allowed(&leg->evidence, i, &outage);
                g_array_append_val(all, outage);
            }
        }
    }
    pks_outages_merge(all);
    json_t *outages = json_array();
    for (guint i = 0; i < MIN(all->len, MAX_LISTED_OUTAGES); i++) {
        const pks_outage *outage = &g_array_index(all, pks_outage, i);
        json_array_append_new(outages,
                              json_pack("{so so so so so*}", "start_s", pks_json_seconds(outage->start_ns),
                                        "duration_ns", pks_json_count(outage->duration_ns), "flows",
                                        pks_json_count(outage->flows), "lost", pks_json_count(outage->lost),
                                        "allowed", has_limit ? json_boolean(!outage->is_over_limit) : NULL));
    }
    json_object_set_new(report, "outages", outages);
    json_object_set_new(report, "outage_count", pks_json_count(all->len));
    uint64_t lost = 0;
    const json_t *streams = json_object_get(report, "streams");
    for (size_t i = 0; i < json_array_size(streams); i++)
        lost +=
            pks_json_get_count(json_object_get(json_array_get(streams, i), "rx"), "lost_in_allowed_outages");
    if (has_limit)
        json_object_set_new(json_object_get(report, "rx"), "lost_in_allowed_outages", pks_json_count(lost));
}

void pks_events_json_add(json_t *report, const pks_run *run)
{
    json_t *events = json_array();
    for (guint i = 0; i < run->events->len; i++) {
        const pks_event *event = &g_array_index(run->events, pks_event, i);
        json_array_append_new(events, json_pack("{so so}", "time_s", pks_json_seconds(event->time_ns), "what",
                                                pks_json_text(event->what)));
    }
    json_object_set_new(report, "events", events);
}

static char *frames_text(const json_t *pair, G_GNUC_UNUSED const void *context)
{
    const json_t *rx = json_object_get(pair, "rx");
    GString *text = g_string_new(NULL);
    if (pks_json_get_count(pair, "sent"))
        g_string_append(text, pks_format_count(pks_json_get_count(rx, "frames")).text);
    for (const char *const *key = (const char *const[]){"lost", "corrupted", "altered", "misdelivered", NULL};
         *key; key++)
        if (pks_json_get_count(rx, *key)) {
            g_string_append_printf(text, "%s%s %s", text->len ? ", " : "",
                                   pks_format_count(pks_json_get_count(rx, *key)).text, *key);
        }
    return g_string_free(text, false);
}

static char **row_of(const char *first, size_t columns)
{
    char **row = g_new0(char *, columns + 2);
    for (size_t i = 0; i <= columns; i++)
        row[i] = g_strdup(i ? "-" : first);
    return row;
}

GPtrArray *pks_matrix_cells(const json_t *report, pks_pair_text *cell_text, const void *context)
{
    const json_t *matrix = json_object_get(report, "matrix"), *ports = json_object_get(report, "ports");
    size_t columns = MIN(json_array_size(ports), PKS_MAX_PORTS);
    GPtrArray *rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    for (size_t i = 0; i < json_array_size(matrix); i++) {
        const json_t *pair = json_array_get(matrix, i);
        if (i == 0)
            g_ptr_array_add(rows, row_of("from \\ to", columns));
        if (i == 0 || !g_str_equal(*(char **)rows->pdata[rows->len - 1], pks_json_get_text(pair, "from")))
            g_ptr_array_add(rows, row_of(pks_json_get_text(pair, "from"), columns));
        char **names = rows->pdata[0], **row = rows->pdata[rows->len - 1];
        for (size_t k = 1; k <= columns; k++) {
            if (i == 0) {
                g_free(names[k]);
                names[k] = g_strdup(pks_json_get_text(json_array_get(ports, k - 1), "name"));
            }
            if (g_str_equal(names[k], pks_json_get_text(pair, "to"))) {
                g_free(row[k]);
                row[k] = cell_text(pair, context);
            }
        }
    }
    return rows;
}

char *pks_matrix_text(const json_t *report)
{
    g_autoptr(GPtrArray) rows = pks_matrix_cells(report, frames_text, NULL);
    int widths[PKS_MAX_PORTS + 1] = {0};
    for (guint i = 0; i < rows->len; i++)
        for (char **row = rows->pdata[i], **cell = row; *cell; cell++)
            widths[cell - row] = MAX(widths[cell - row], (int)strlen(*cell));
    GString *text = g_string_new(rows->len ? "\nFrames received\n" : "");
    for (guint i = 0; i < rows->len; i++) {
        for (char **row = rows->pdata[i], **cell = row; *cell; cell++)
            g_string_append_printf(text, "  %*s", cell == row ? -widths[0] : widths[cell - row], *cell);
        g_string_append_c(text, '\n');
    }
    return g_string_free(text, false);
}
