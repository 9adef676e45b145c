#include "measure/transfer.h"

/* Counts travel as rows of 64-bit words, in the order of their structs; one above 2^63 looks negative. */
#define WORDS_OF(type) (sizeof(type) / sizeof(uint64_t))
#define STREAM_WORDS (offsetof(pks_rx_stream, flow_count) / sizeof(uint64_t))

static json_t *pack_words(const void *words, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++) {
        int64_t word;
        memcpy(&word, (const uint8_t *)words + i * sizeof word, sizeof word);
        json_array_append_new(array, json_integer(word));
    }
    return array;
}

static bool unpack_words(const json_t *array, void *words, size_t count)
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

static void *refuse(const char *what, GError **error)
{
    g_set_error(error, PKS_ERROR, PKS_ERROR_SYSTEM,
                "the far end sent %s that cannot be read; install the same version of pktsmith at both ends",
                what);
    return NULL;
}

json_t *pks_rx_setup_pack(const pks_rx_setup *setup)
{
    json_t *streams = json_array();
    for (uint32_t i = 0; i < setup->stream_count; i++)
        json_array_append_new(
            streams, json_pack("[ibbb]", (int)setup->streams[i].flow_count, setup->streams[i].has_wrong_sums,
                               setup->streams[i].is_sent_whole, setup->streams[i].has_payload_sum));
    return json_pack("{sb sI sb so}", "any_run", setup->any_run, "run_id", (json_int_t)setup->run_id,
                     "shares_clock", setup->shares_clock, "streams", streams);
}

static bool unpack_stream_setup(json_t *json, pks_rx_stream_setup *stream)
{
    json_int_t flow_count;
    int has_wrong_sums, is_sent_whole, has_payload_sum;
    if (json_unpack(json, "[Ibbb!]", &flow_count, &has_wrong_sums, &is_sent_whole, &has_payload_sum) ||
        flow_count < 0 || flow_count > PKS_MAX_FLOWS)
        return false;
    *stream = (pks_rx_stream_setup){(uint32_t)flow_count, has_wrong_sums, is_sent_whole, has_payload_sum};
    return true;
}

pks_rx_setup *pks_rx_setup_unpack(json_t *json, GError **error)
{
    int any_run, shares_clock;
    json_int_t run_id;
    json_t *streams;
    if (json_unpack(json, "{sb sI sb so}", "any_run", &any_run, "run_id", &run_id, "shares_clock",
                    &shares_clock, "streams", &streams) ||
        !is_stream_list(streams))
        return refuse("a set-up", error);

    g_autoptr(pks_rx_setup) setup = g_new(pks_rx_setup, 1);
    uint32_t count = (uint32_t)json_array_size(streams);
    *setup =
        (pks_rx_setup){any_run, (uint32_t)run_id, shares_clock, count, g_new0(pks_rx_stream_setup, count)};
    for (uint32_t i = 0; i < count; i++)
        if (!unpack_stream_setup(json_array_get(streams, i), &setup->streams[i]))
            return refuse("a set-up", error);
    return g_steal_pointer(&setup);
}

json_t *pks_sent_pack(const pks_sent *sent)
{
    return json_pack("{si sI so so}", "workers", (int)sent->workers, "elapsed_ns",
                     (json_int_t)sent->elapsed_ns, "frames",
                     pack_words(sent->frames, (size_t)sent->stream_count * sent->workers), "failed",
                     pack_words(sent->failed, sent->stream_count));
}

pks_sent *pks_sent_unpack(json_t *json, GError **error)
{
    json_int_t workers, elapsed_ns;
    json_t *frames, *failed;
    if (json_unpack(json, "{sI sI so so}", "workers", &workers, "elapsed_ns", &elapsed_ns, "frames", &frames,
                    "failed", &failed) ||
        workers < 1 || workers > PKS_MAX_THREADS || !is_stream_list(failed))
        return refuse("counts", error);

    g_autoptr(pks_sent) sent = pks_sent_new((uint32_t)json_array_size(failed), (uint32_t)workers);
    sent->elapsed_ns = (uint64_t)elapsed_ns;
    if (!unpack_words(frames, sent->frames, (size_t)sent->stream_count * sent->workers) ||
        !unpack_words(failed, sent->failed, sent->stream_count))
        return refuse("counts", error);
    return g_steal_pointer(&sent);
}

static json_t *pack_stream(const pks_rx_stream *stream)
{
    return json_pack("[oo]", pack_words(stream, STREAM_WORDS),
                     pack_words(stream->flows, stream->flow_count * WORDS_OF(pks_flow_counts)));
}

static bool unpack_stream(json_t *json, pks_rx_stream *stream)
{
    json_t *words, *flows;
    if (json_unpack(json, "[oo!]", &words, &flows) || !unpack_words(words, stream, STREAM_WORDS) ||
        json_array_size(flows) > PKS_MAX_FLOWS * WORDS_OF(pks_flow_counts))
        return false;
    stream->flow_count = (uint32_t)(json_array_size(flows) / WORDS_OF(pks_flow_counts));
    stream->flows = g_new0(pks_flow_counts, stream->flow_count);
    return unpack_words(flows, stream->flows, stream->flow_count * WORDS_OF(pks_flow_counts));
}

json_t *pks_rx_results_pack(const pks_rx_results *results)
{
    json_t *streams = json_array();
    for (uint32_t i = 0; i < results->stream_count; i++)
        json_array_append_new(streams, pack_stream(&results->streams[i]));
    uint64_t port[] = {results->foreign, results->other_runs, results->tester_drops, results->port_errors,
                       results->late_stamps_ns};
    return json_pack("{so so so ss?}", "total", pack_words(&results->total, STREAM_WORDS), "streams", streams,
                     "port", pack_words(port, G_N_ELEMENTS(port)), "clock", results->clock);
}

pks_rx_results *pks_rx_results_unpack(json_t *json, GError **error)
{
    json_t *total, *streams, *port_words, *clock;
    uint64_t port[5];
    if (json_unpack(json, "{so so so so}", "total", &total, "streams", &streams, "port", &port_words, "clock",
                    &clock) ||
        !is_stream_list(streams) || !unpack_words(port_words, port, G_N_ELEMENTS(port)))
        return refuse("results", error);

    g_autoptr(pks_rx_results) results = pks_rx_results_new((uint32_t)json_array_size(streams));
    results->foreign = port[0];
    results->other_runs = port[1];
    results->tester_drops = port[2];
    results->port_errors = port[3];
    results->late_stamps_ns = port[4];
    results->clock = g_strdup(json_string_value(clock));
    if (!unpack_words(total, &results->total, STREAM_WORDS))
        return refuse("results", error);
    for (uint32_t i = 0; i < results->stream_count; i++)
        if (!unpack_stream(json_array_get(streams, i), &results->streams[i]))
            return refuse("results", error);
    return g_steal_pointer(&results);
}
