#include "report/intervals.h"

#include <math.h>

#include "base/clock.h"
#include "report/json.h"
#include "report/ports.h"
#include "report/tx.h"

static const struct {
    const char *side, *key;
    size_t offset;
} members[] = {
    {"tx", "frames", offsetof(pks_traffic_counts, sent_frames)},
    {"tx", "bytes", offsetof(pks_traffic_counts, sent_bytes)},
    {"tx", "failed", offsetof(pks_traffic_counts, failed)},
    {"tx", "skipped", offsetof(pks_traffic_counts, skipped)},
    {"rx", "frames", offsetof(pks_traffic_counts, received_frames)},
    {"rx", "bytes", offsetof(pks_traffic_counts, received_bytes)},
    {"rx", "lost", offsetof(pks_traffic_counts, lost)},
    {"rx", "corrupted", offsetof(pks_traffic_counts, corrupted)},
    {"rx", "altered", offsetof(pks_traffic_counts, altered)},
    {"rx", "duplicated", offsetof(pks_traffic_counts, duplicated)},
    {"rx", "reordered", offsetof(pks_traffic_counts, reordered)},
    {"rx", "misdelivered", offsetof(pks_traffic_counts, misdelivered)},
};

static void set_delays(json_t *object, const char *key, const pks_delay_counts *delays)
{
    if (delays->samples <= 0)
        return;
    double mean_ns = round(delays->sum_ns / (double)delays->samples);
    json_object_set_new(object, key,
                        json_pack("{s:o, s:o}", "mean", pks_json_rate(mean_ns), "max",
                                  pks_json_rate(fmax((double)delays->max_ns, mean_ns))));
}

/* Rates are those of `change`, and the rest those of `counts`. */
static json_t *with_counts(json_t *object, const pks_traffic_counts *counts, const pks_traffic_counts *change,
                           uint64_t interval_ns, bool has_rx)
{
    json_object_update_new(object, json_pack(has_rx ? "{s:{}, s:{}}" : "{s:{}}", "tx", "rx"));
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
        json_object_set_new(json_object_get(object, members[i].side), members[i].key,
                            json_integer(G_STRUCT_MEMBER(int64_t, counts, members[i].offset)));
    pks_json_with_rates(json_object_get(object, "tx"), change->sent_frames, change->sent_bytes, interval_ns);
    pks_json_with_rates(json_object_get(object, "rx"), change->received_frames, change->received_bytes,
                        interval_ns);
    set_delays(object, "latency_ns", &counts->latency);
    set_delays(object, "jitter_ns", &counts->jitter);
    return object;
}

void pks_json_set_counts(json_t *object, const pks_traffic_counts *counts, uint64_t interval_ns)
{
    with_counts(object, counts, counts, interval_ns, true);
}

static json_t *times_json(uint64_t end_ns, uint64_t interval_ns)
{
    return json_pack("{s:o, s:o}", "elapsed_s", pks_json_seconds(end_ns), "interval_s",
                     pks_json_seconds(interval_ns));
}

static json_t *with_sample(json_t *object, const pks_sample *sample, bool is_so_far, bool with_streams)
{
    bool is_test = !sample->run || sample->run->bed->config->sending.is_test;
    json_t *streams = json_array();
    for (size_t i = 0; with_streams && i < sample->stream_count; i++) {
        const pks_stream_sample *stream = &sample->streams[i];
        json_t *row =
            json_pack("{s:o, s:s*}", "name", pks_json_text(stream->name), "direction",
                      is_test || sample->run->bed->config->has_named_ports ? stream->direction : NULL);
        if (is_so_far && stream->availability)
            json_object_set_new(row, "seconds", pks_seconds_json(stream->availability, UINT64_MAX));
        json_array_append_new(streams, with_counts(row, is_so_far ? &stream->so_far : &stream->change,
                                                   &stream->change, sample->interval_ns, is_test));
    }
    with_counts(object, is_so_far ? &sample->all.so_far : &sample->all.change, &sample->all.change,
                sample->interval_ns, is_test);
    json_object_set_new(object, "streams", streams);
    return object;
}

/* What the report of a run that is killed needs, to say where its frames went. */
static void add_ports(json_t *so_far, const pks_run *run)
{
    size_t at = 0;
    PKS_FOR_EACH_LEG (leg, run)
        for (uint32_t i = 0; i < leg->stream_count; i++)
            pks_stream_json_add_ports(json_array_get(json_object_get(so_far, "streams"), at++),
                                      run->bed->config, leg, i);
    pks_ports_json_add(so_far, run);
}

json_t *pks_sample_json(const pks_sample *sample, bool with_streams)
{
    json_t *line = times_json(sample->time_ns, sample->interval_ns);
    json_object_set_new(line, "time", pks_json_utc(pks_utc_ns()));
    json_object_set_new(line, "total_frames", json_integer(sample->all.so_far.sent_frames));
    if (*sample->phase)
        json_object_set_new(line, "phase", pks_json_text(sample->phase));
    if (sample->progress >= 0)
        json_object_set_new(line, "progress", pks_json_rate(sample->progress));
    with_sample(line, sample, false, with_streams);
    if (with_streams)
        json_object_set_new(line, "so_far", with_sample(json_object(), sample, true, true));
    if (with_streams && sample->run && sample->run->bed->config->has_named_ports)
        add_ports(json_object_get(line, "so_far"), sample->run);
    return line;
}

/* A damaged file must not overflow the sums. */
static int64_t get_whole(const json_t *object, const char *key)
{
    double number = pks_json_get_number(object, key);
    return fabs(number) < 0x1p53 ? (int64_t)number : 0;
}

static pks_delay_counts get_delays(const json_t *delays, int64_t frames)
{
    if (!delays)
        return (pks_delay_counts){0};
    return (pks_delay_counts){frames, (double)frames * (double)get_whole(delays, "mean"),
                              get_whole(delays, "max")};
}

pks_traffic_counts pks_counts_from_json(const json_t *object)
{
    pks_traffic_counts counts = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
        G_STRUCT_MEMBER(int64_t, &counts, members[i].offset) =
            get_whole(json_object_get(object, members[i].side), members[i].key);
    counts.latency = get_delays(json_object_get(object, "latency_ns"), counts.received_frames);
    counts.jitter = get_delays(json_object_get(object, "jitter_ns"), counts.received_frames);
    return counts;
}

json_t *pks_history_json(const pks_history *history)
{
    json_t *intervals = json_array();
    for (uint32_t i = 0; i < history->count; i++) {
        const pks_history_point *point = &history->points[i];
        uint64_t interval_ns = point->end_ns - (i ? point[-1].end_ns : 0);
        json_t *interval = times_json(point->end_ns, interval_ns);
        pks_json_set_counts(interval, &point->change, interval_ns);
        json_array_append_new(intervals, interval);
    }
    return intervals;
}

json_t *pks_seconds_json(const pks_availability *availability, uint64_t most)
{
    if (availability->seconds == 0)
        return NULL;
    return json_pack("{s:o, s:o, s:o, s:o}", "total", pks_json_count(availability->seconds), "errored",
                     pks_json_count(MIN(availability->errored_seconds, most)), "severely_errored",
                     pks_json_count(MIN(availability->severely_errored_seconds, most)), "unavailable",
                     pks_json_count(MIN(pks_availability_unavailable_seconds(availability), most)));
}
