#include "agent/remote/transfer.h"

#include "agent/remote/message.h"

#define WORDS_OF(type) (sizeof(type) / sizeof(uint64_t))
#define STREAM_WORDS (offsetof(pks_rx_stream, flow_count) / sizeof(uint64_t))
#define TOTALS_WORDS (offsetof(pks_tx_totals, has_device_counters) / sizeof(uint64_t))
#define PORT_WORDS ((sizeof(pks_rx_results) - offsetof(pks_rx_results, foreign)) / sizeof(uint64_t))

json_t *pks_row_pack(const void *words, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++) {
        int64_t word;
        memcpy(&word, (const uint8_t *)words + i * sizeof word, sizeof word);
        json_array_append_new(array, json_integer(word));
    }
    return array;
}

bool pks_row_unpack(const json_t *array, void *words, size_t count)
{
    if (!json_is_array(array) || json_array_size(array) != count)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!json_is_integer(json_array_get(array, i)))
            return false;
        int64_t word = json_integer_value(json_array_get(array, i));
        memcpy((uint8_t *)words + i * sizeof word, &word, sizeof word);
    }
    return true;
}

static bool is_stream_list(const json_t *array)
{
    return json_is_array(array) && json_array_size(array) <= PKS_MAX_STREAMS;
}

static void *refuse(GError **error)
{
    pks_refuse_nonsense(error);
    return NULL;
}

json_t *pks_tx_totals_pack(const pks_tx_totals *totals)
{
    return json_pack("{so so sb sb}", "total", pks_row_pack(totals, TOTALS_WORDS), "streams",
                     pks_row_pack(totals->streams, totals->stream_count * WORDS_OF(pks_tx_counts)),
                     "has_device_counters", totals->has_device_counters, "was_stopped", totals->was_stopped);
}

pks_tx_totals *pks_tx_totals_unpack(json_t *json, uint32_t stream_count, GError **error)
{
    g_autofree pks_tx_totals *totals = pks_tx_totals_new(stream_count);
    totals->has_device_counters = json_is_true(json_object_get(json, "has_device_counters"));
    totals->was_stopped = json_is_true(json_object_get(json, "was_stopped"));
    return pks_row_unpack(json_object_get(json, "total"), totals, TOTALS_WORDS) &&
                   pks_row_unpack(json_object_get(json, "streams"), totals->streams,
                                  stream_count * WORDS_OF(pks_tx_counts))
               ? g_steal_pointer(&totals)
               : refuse(error);
}

json_t *pks_rx_setup_pack(const pks_rx_setup *setup)
{
    return json_pack("{sb sI sI sb sb sb sb}", "notes_endpoints", setup->notes_endpoints, "run_id",
                     (json_int_t)setup->run_id, "earlier_runs", (json_int_t)setup->earlier_runs,
                     "shares_clock", setup->shares_clock, "measures_pdv", setup->measures_pdv, "is_reflected",
                     setup->rules.is_reflected, "allows_any_marks", setup->rules.allows_any_marks);
}

bool pks_rx_setup_unpack(json_t *json, pks_rx_setup *setup, GError **error)
{
    int shares_clock, measures_pdv, is_reflected, allows_any_marks;
    json_int_t run_id, earlier_runs;
    if (json_unpack(json, "{sI sI sb sb sb sb}", "run_id", &run_id, "earlier_runs", &earlier_runs,
                    "shares_clock", &shares_clock, "measures_pdv", &measures_pdv, "is_reflected",
                    &is_reflected, "allows_any_marks", &allows_any_marks))
        return refuse(error);
    *setup = (pks_rx_setup){
        .run_id = (uint32_t)run_id,
        .earlier_runs = (uint32_t)earlier_runs,
        .shares_clock = shares_clock,
        .measures_pdv = measures_pdv,
        .notes_endpoints = json_is_true(json_object_get(json, "notes_endpoints")),
        .rules = {.is_reflected = is_reflected, .allows_any_marks = allows_any_marks},
    };
    return true;
}

json_t *pks_sent_pack(const pks_sent *sent)
{
    return json_pack("{si sI sI so so}", "workers", (int)sent->workers, "stalled_ns",
                     (json_int_t)sent->stalled_ns, "elapsed_ns", (json_int_t)sent->elapsed_ns, "frames",
                     pks_row_pack(sent->frames, (size_t)sent->stream_count * sent->workers), "failed",
                     pks_row_pack(sent->failed, sent->stream_count));
}

pks_sent *pks_sent_unpack(json_t *json, GError **error)
{
    json_int_t workers, elapsed_ns;
    json_t *frames, *failed;
    if (json_unpack(json, "{sI sI so so}", "workers", &workers, "elapsed_ns", &elapsed_ns, "frames", &frames,
                    "failed", &failed) ||
        workers < 1 || workers > PKS_MAX_THREADS || !is_stream_list(failed))
        return refuse(error);

    g_autoptr(pks_sent) sent = pks_sent_new((uint32_t)json_array_size(failed), (uint32_t)workers);
    sent->elapsed_ns = (uint64_t)elapsed_ns;
    sent->stalled_ns =
        MIN((uint64_t)json_integer_value(json_object_get(json, "stalled_ns")), sent->elapsed_ns);
    if (!pks_row_unpack(frames, sent->frames, (size_t)sent->stream_count * sent->workers) ||
        !pks_row_unpack(failed, sent->failed, sent->stream_count))
        return refuse(error);
    return g_steal_pointer(&sent);
}

static json_t *pack_stream(const pks_rx_stream *stream)
{
    static const pks_rx_stream nothing;
    if (memcmp(&stream->counts, &nothing.counts, sizeof nothing.counts) == 0)
        return json_null();
    json_t *changes = json_array();
    for (uint32_t i = 0; i < stream->change_count; i++) {
        const pks_change *change = &stream->changes[i];
        json_array_append_new(changes,
                              json_pack("[ssssIb]", change->field, change->sent, change->received,
                                        change->declaration, (json_int_t)change->frames, change->is_allowed));
    }
    json_t *lists = json_array();
    for (const pks_rx_list *list = pks_rx_lists; list < pks_rx_lists + PKS_RX_LISTS; list++)
        json_array_append_new(lists, pks_row_pack(G_STRUCT_MEMBER(void *, stream, list->items_offset),
                                                  G_STRUCT_MEMBER(uint32_t, stream, list->count_offset) *
                                                      list->item_bytes / sizeof(uint64_t)));
    return json_pack("[ooo]", pks_row_pack(stream, STREAM_WORDS), lists, changes);
}

static bool unpack_changes(json_t *json, pks_rx_stream *stream)
{
    stream->changes = g_new0(pks_change, json_array_size(json));
    for (size_t i = 0; i < json_array_size(json); i++) {
        const char *field, *sent, *received, *declaration;
        json_int_t frames;
        int is_allowed;
        if (json_unpack(json_array_get(json, i), "[ssssIb!]", &field, &sent, &received, &declaration, &frames,
                        &is_allowed))
            return false;
        stream->changes[stream->change_count++] =
            (pks_change){g_strdup(field),       g_strdup(sent),   g_strdup(received),
                         g_strdup(declaration), (uint64_t)frames, is_allowed};
    }
    return true;
}

static bool unpack_stream(json_t *json, pks_rx_stream *stream)
{
    json_t *words, *lists, *changes;
    if (json_is_null(json))
        return true;
    bool ok = !json_unpack(json, "[ooo!]", &words, &lists, &changes) && unpack_changes(changes, stream) &&
              pks_row_unpack(words, stream, STREAM_WORDS);
    for (size_t i = 0; ok && i < PKS_RX_LISTS; i++) {
        const pks_rx_list *list = &pks_rx_lists[i];
        size_t item_words = list->item_bytes / sizeof(uint64_t),
               count = MIN(json_array_size(json_array_get(lists, i)) / item_words, PKS_MAX_FLOWS);
        G_STRUCT_MEMBER(uint32_t, stream, list->count_offset) = (uint32_t)count;
        ok = pks_row_unpack(json_array_get(lists, i),
                            G_STRUCT_MEMBER(void *, stream, list->items_offset) =
                                g_malloc0_n(count, list->item_bytes),
                            count * item_words);
    }
    return ok;
}

json_t *pks_rx_results_pack(const pks_rx_results *results)
{
    json_t *streams = json_array();
    for (uint32_t i = 0; i < results->stream_count; i++)
        json_array_append_new(streams, pack_stream(&results->streams[i]));
    return json_pack("{so so so ss? ss?}", "total", pks_row_pack(&results->total, STREAM_WORDS), "streams",
                     streams, "port",
                     pks_row_pack((const uint8_t *)results + offsetof(pks_rx_results, foreign), PORT_WORDS),
                     "clock", results->clock, "icmp_error", results->icmp_error);
}

pks_rx_results *pks_rx_results_unpack(json_t *json, GError **error)
{
    json_t *total, *streams, *port, *clock, *icmp_error;
    if (json_unpack(json, "{so so so so so}", "total", &total, "streams", &streams, "port", &port, "clock",
                    &clock, "icmp_error", &icmp_error) ||
        !is_stream_list(streams))
        return refuse(error);

    g_autoptr(pks_rx_results) results = pks_rx_results_new((uint32_t)json_array_size(streams));
    results->clock = g_strdup(json_string_value(clock));
    results->icmp_error = g_strdup(json_string_value(icmp_error));
    if (!pks_row_unpack(total, &results->total, STREAM_WORDS) ||
        !pks_row_unpack(port, (uint8_t *)results + offsetof(pks_rx_results, foreign), PORT_WORDS))
        return refuse(error);
    for (uint32_t i = 0; i < results->stream_count; i++)
        if (!unpack_stream(json_array_get(streams, i), &results->streams[i]))
            return refuse(error);
    return g_steal_pointer(&results);
}
