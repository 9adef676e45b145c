/* The meter against a simple model of a bad link, and at the sizes of a long run. */
#include <malloc.h>

#include "agent/remote/transfer.h"
#include "meter_feed.h"

typedef struct {
    GRand *random;
    uint32_t streams, workers, queues;
    GArray *arrivals;
    bool has_come[MAX_STREAMS][FRAMES];
    pks_rx_counts expected[MAX_STREAMS];
} model;

static uint32_t below(model *link, uint32_t limit)
{
    return g_rand_int(link->random) % limit;
}

static void carry_stream(model *link, uint32_t stream)
{
    uint64_t sequences[MAX_WORKERS] = {0};
    uint32_t outage_frames = below(link, 2) * below(link, 2000);
    for (uint32_t number = 0; number < FRAMES; number++) {
        uint32_t worker = pks_program_worker_of(stream, number, link->workers);
        arrival frame = {.signature = {RUN_ID, stream, worker, link->workers, sequences[worker]++,
                                       EPOCH_NS + number * GAP_NS}};
        outage_frames = outage_frames ? outage_frames - 1 : (below(link, 1500) == 0) * below(link, 2500);
        uint32_t copies = outage_frames || below(link, 40) == 0 ? 0 : 1 + (below(link, 30) == 0);
        for (uint32_t copy = 0; copy < copies; copy++) {
            frame.queue = below(link, link->queues);
            frame.flipped_bit =
                below(link, 25) ? 0
                                : PAYLOAD_START * 8 +
                                      below(link, (FRAME_BYTES - PAYLOAD_START - PKS_SIGNATURE_BYTES) * 8);
            frame.arrival_ns =
                frame.signature.send_time_ns + 5000 + (below(link, 20) == 0) * below(link, 900) * GAP_NS;
            g_array_append_val(link->arrivals, frame);
        }
    }
}

static int by_arrival(const void *a, const void *b)
{
    uint64_t first = ((const arrival *)a)->arrival_ns, second = ((const arrival *)b)->arrival_ns;
    return (first > second) - (first < second);
}

static void deliver(model *link, pks_meter *meter)
{
    uint64_t next[MAX_STREAMS][MAX_WORKERS][MAX_QUEUES] = {0};
    g_array_sort(link->arrivals, by_arrival);
    for (guint i = 0; i < link->arrivals->len; i++) {
        const arrival *frame = &g_array_index(link->arrivals, arrival, i);
        const pks_signature *id = &frame->signature;
        feed(meter, frame);
        pks_rx_counts *counts = &link->expected[id->stream];
        bool *has_come = &link->has_come[id->stream][(id->send_time_ns - EPOCH_NS) / GAP_NS];
        if (*has_come) {
            counts->duplicated++;
            continue;
        }
        *has_come = true;
        counts->corrupted += frame->flipped_bit != 0;
        counts->frames += frame->flipped_bit == 0;
        if (frame->flipped_bit)
            continue;
        if (id->sequence < next[id->stream][id->worker][frame->queue])
            counts->reordered++;
        else
            next[id->stream][id->worker][frame->queue] = id->sequence + 1;
    }
}

static void check_stream(model *link, uint32_t stream, const pks_rx_stream *result)
{
    pks_rx_counts *expected = &link->expected[stream];
    expected->bytes = expected->frames * FRAME_BYTES;
    expected->lost = FRAMES - expected->frames - expected->corrupted;
    g_assert_true(memcmp(&result->counts, expected, sizeof *expected) == 0);
}

/* What crosses to a far end and back must come out the same. */
static pks_rx_results *carried_as_json(const pks_rx_results *results)
{
    json_auto_t *packed = pks_rx_results_pack(results);
    g_autofree char *text = json_dumps(packed, JSON_COMPACT);
    json_auto_t *loaded = json_loads(text, 0, NULL);
    return pks_rx_results_unpack(loaded, NULL);
}

static void run_model(uint32_t seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GArray) arrivals = g_array_new(false, false, sizeof(arrival));
    g_autofree model *link = g_new0(model, 1);
    link->random = random;
    link->arrivals = arrivals;
    link->streams = 1 + below(link, MAX_STREAMS);
    link->workers = 1 + below(link, MAX_WORKERS);
    link->queues = 1 + below(link, MAX_QUEUES);

    g_autoptr(pks_sent) sent = pks_sent_new(link->streams, link->workers);
    for (uint32_t stream = 0; stream < link->streams; stream++) {
        carry_stream(link, stream);
        for (uint32_t number = 0; number < FRAMES; number++)
            sent->frames[stream * link->workers + pks_program_worker_of(stream, number, link->workers)]++;
    }
    json_auto_t *setup_json = pks_rx_setup_pack(&(pks_rx_setup){.run_id = RUN_ID, .shares_clock = true});
    pks_rx_setup setup;
    g_assert_true(pks_rx_setup_unpack(setup_json, &setup, NULL));
    setup.any_run = seed % 4 == 0;
    json_auto_t *sent_json = pks_sent_pack(sent);
    g_autoptr(pks_sent) told = pks_sent_unpack(sent_json, NULL);

    /* The smallest window moves many times in a run of this length. */
    g_autoptr(pks_meter) meter = pks_meter_new(&setup, link->queues, seed % 2 ? 0 : PKS_METER_WINDOW_BYTES);
    deliver(link, meter);
    g_autoptr(pks_rx_results) here = pks_meter_finish(meter, told);
    g_autoptr(pks_rx_results) results = carried_as_json(here);
    g_assert_true(memcmp((const char *)&results->total, (const char *)&here->total,
                         offsetof(pks_rx_stream, flow_count)) == 0);
    for (uint32_t stream = 0; stream < link->streams; stream++)
        check_stream(link, stream, &results->streams[stream]);
    const pks_rx_counts *total = &results->total.counts;
    g_assert_cmpuint(total->frames + total->corrupted + total->lost, ==, link->streams * FRAMES);
    g_assert_cmpuint(results->foreign, ==, 0);
}

static void test_counts_match_the_model(void)
{
    for (uint32_t seed = 0; seed < 60; seed++)
        run_model(seed);
}

static void test_blocks_of_any_length_and_a_wrapping_sequence(void)
{
    g_autoptr(pks_meter) meter = plain_meter(true, PKS_METER_WINDOW_BYTES);
    const uint64_t day_frames = UINT64_C(60000000) * 86400, wrap = PKS_SEQUENCE_MASK + 1;
    const uint64_t sequences[] = {5, 6, (UINT64_C(1) << 32) + 6, day_frames, wrap - 2, wrap + 1, wrap - 1};
    for (size_t i = 0; i < G_N_ELEMENTS(sequences); i++)
        feed_one(meter, 0, sequences[i], 8000);
    g_autoptr(pks_rx_results) results = finish_after(meter, wrap + 10);
    g_assert_cmpuint(results->total.counts.frames, ==, 7);
    g_assert_cmpuint(results->total.counts.lost, ==, wrap + 3);
    g_assert_cmpuint(results->total.counts.reordered, ==, 1);
    g_assert_cmpuint(results->total.longest_outage_ns, ==, (day_frames - sequences[2] - 1) * 16);
    g_assert_cmpint(results->total.latency.min, ==, 8000);
    g_assert_cmpint(results->total.latency.max, ==, 8000);
}

static void test_outage_at_the_end_and_when_nothing_comes(void)
{
    g_autoptr(pks_meter) meter = plain_meter(true, 0);
    for (uint64_t sequence = 0; sequence < 5000; sequence++)
        if (sequence < 1000 || sequence >= 1300)
            feed_one(meter, 0, sequence, 0);
    g_autoptr(pks_rx_results) live = pks_meter_results(meter);
    g_assert_cmpuint(live->total.counts.lost, ==, 300);
    g_autoptr(pks_rx_results) results = finish_after(meter, 5400);
    g_assert_cmpuint(results->total.counts.lost, ==, 700);
    g_assert_cmpuint(results->total.longest_outage_ns, ==, 400 * 16);

    g_autoptr(pks_meter) silent = plain_meter(true, 0);
    g_autoptr(pks_rx_results) nothing = finish_after(silent, 5400);
    g_assert_cmpuint(nothing->total.counts.lost, ==, 5400);
    g_assert_cmpuint(nothing->total.longest_outage_ns, ==, 5400 * 16);
}

static void test_an_outage_of_one_workers_frames(void)
{
    for (uint64_t block = 0; block <= 200; block += 200) {
        g_autoptr(pks_meter) meter = plain_meter(false, 0);
        for (uint64_t sequence = 0; sequence < 1000; sequence++)
            if (sequence < 100 || sequence >= 100 + block)
                feed(meter,
                     &(arrival){{RUN_ID, 0, 0, 2, sequence, 0}, .arrival_ns = EPOCH_NS + sequence * 16});
        g_autoptr(pks_sent) sent = pks_sent_new(1, 2);
        sent->frames[0] = sent->frames[1] = 1000;
        sent->elapsed_ns = 16000;
        g_autoptr(pks_rx_results) results = pks_meter_finish(meter, sent);
        g_assert_cmpuint(results->total.longest_outage_ns, ==, 16000 - 8);
    }
}

static void test_a_frame_later_than_the_window_is_counted_once(void)
{
    g_autoptr(pks_meter) meter = plain_meter(false, 0);
    for (uint64_t sequence = 1; sequence < 5000; sequence++)
        feed_one(meter, 0, sequence, 0);
    feed_one(meter, 0, 0, 0);
    feed_one(meter, 0, 0, 0);
    g_autoptr(pks_rx_results) results = finish_after(meter, 5000);
    pks_rx_counts expected = {.frames = 5000, .bytes = 5000 * FRAME_BYTES, .reordered = 1, .duplicated = 1};
    g_assert_true(memcmp(&results->total.counts, &expected, sizeof expected) == 0);
}

static void test_frames_that_the_sending_port_dropped_are_not_loss(void)
{
    g_autoptr(pks_meter) meter = plain_meter(false, 0);
    feed_one(meter, 0, 3, 0);
    g_autoptr(pks_sent) sent = pks_sent_new(1, 1);
    sent->frames[0] = 10;
    sent->failed[0] = 7;
    g_autoptr(pks_rx_results) results = pks_meter_finish(meter, sent);
    g_assert_cmpuint(results->total.counts.lost, ==, 2);
}

static void test_stopping_with_one_queue_behind_shows_no_loss(void)
{
    g_autoptr(pks_meter) meter = plain_meter(false, PKS_METER_WINDOW_BYTES);
    for (uint64_t sequence = 0; sequence <= 100; sequence += 2)
        feed(meter, &(arrival){{RUN_ID, 0, 0, 1, sequence, 0}, .queue = 0});
    pks_meter_close(meter);
    for (uint64_t sequence = 1; sequence < 300; sequence += 2)
        feed(meter, &(arrival){{RUN_ID, 0, 0, 1, sequence, 0}, .queue = 1});
    g_autoptr(pks_rx_results) results = pks_meter_finish(meter, NULL);
    pks_rx_counts expected = {.frames = 101, .bytes = 101 * FRAME_BYTES};
    g_assert_true(memcmp(&results->total.counts, &expected, sizeof expected) == 0);
}

static void test_other_runs_and_other_frames_are_foreign(void)
{
    g_autoptr(pks_meter) meter = plain_meter(false, 0);
    feed(meter, &(arrival){.signature = {RUN_ID - 1, 0, 0, 1, 900, 0}});
    feed_one(meter, 0, 0, 0);
    feed(meter, &(arrival){.signature = {RUN_ID, 0, 5, 6, 900, 0}});
    for (uint32_t size = 1; size <= FRAME_BYTES; size++) {
        g_autofree uint8_t *cut = g_memdup2(blank_frame, size);
        g_assert_cmphex(pks_meter_count(meter, 0, &(pks_rx_frame){cut, size, size, 0}, 1), ==, 1);
    }
    g_autoptr(pks_rx_results) results = finish_after(meter, 1);
    g_assert_cmpuint(results->total.counts.frames, ==, 1);
    g_assert_cmpuint(results->total.counts.lost, ==, 0);
    g_assert_cmpuint(results->other_runs, ==, 2);
    g_assert_cmpuint(results->foreign, ==, 2 + FRAME_BYTES);
}

static void test_jitter_needs_no_shared_clock(void)
{
    /* RFC 5481's example. The second offset puts the delays on both sides of where the time field wraps. */
    const int64_t delays_ns[] = {20000, 10000, 20000, 25000, 20000};
    const int64_t offsets_ns[] = {-3600 * (int64_t)PKS_NS_PER_S, (INT64_C(1) << 33) - 15000};
    for (size_t offset = 0; offset < G_N_ELEMENTS(offsets_ns); offset++) {
        g_autoptr(pks_meter) meter = plain_meter(false, 0);
        for (size_t i = 0; i < G_N_ELEMENTS(delays_ns); i++)
            feed_one(meter, 0, i, delays_ns[i] + offsets_ns[offset]);
        g_autoptr(pks_rx_results) results = finish_after(meter, 5);
        g_assert_cmpuint(results->total.latency.samples, ==, 0);
        g_assert_cmpuint(results->total.jitter.samples, ==, 4);
        g_assert_cmpint(results->total.jitter.min, ==, 5000);
        g_assert_cmpint(results->total.jitter.mean, ==, 7500);
        g_assert_cmpint(results->total.jitter.max, ==, 10000);
    }
}

static void test_percentiles_are_within_their_stated_error(void)
{
    for (int64_t step_ns = 4; step_ns < 1000000; step_ns *= 7) {
        g_autoptr(pks_meter) meter = plain_meter(true, 0);
        for (uint64_t i = 0; i < 10000; i++)
            feed_one(meter, 0, i, (int64_t)(i * 7919 % 10000 + 1) * step_ns);
        g_autoptr(pks_rx_results) results = finish_after(meter, 10000);
        const pks_delays *latency = &results->streams[0].latency;
        g_assert_cmpint(latency->min, ==, step_ns);
        g_assert_cmpint(latency->mean, ==, 10001 * step_ns / 2);
        g_assert_cmpint(latency->max, ==, 10000 * step_ns);
        g_assert_cmpfloat_with_epsilon((double)latency->p50 / (double)(5000 * step_ns), 1, 0.016);
        g_assert_cmpfloat_with_epsilon((double)latency->p99 / (double)(9900 * step_ns), 1, 0.016);
        g_assert_cmpfloat_with_epsilon((double)latency->p99_9 / (double)(9990 * step_ns), 1, 0.016);
    }
}

static size_t heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static void test_memory_with_the_most_streams(void)
{
    size_t before = heap_bytes(), settled = 0;
    if (before == 0) {
        g_test_skip("a sanitizer's heap cannot be measured this way");
        return;
    }
    g_autoptr(pks_meter) meter = plain_meter(true, PKS_METER_WINDOW_BYTES);
    for (uint64_t round = 0; round < 48; round++) {
        for (uint32_t stream = 0; stream < PKS_MAX_STREAMS; stream++)
            feed_one(meter, stream, round * 100000, 1000 << round % 12);
        settled = round == 24 ? heap_bytes() : settled;
    }
    g_assert_cmpuint(heap_bytes(), ==, settled);
    g_assert_cmpuint(settled - before, <, 52 << 20);
}

static void test_a_far_ends_nonsense_is_refused(void)
{
    static const char *const texts[] = {
        "[]",
        "{\"workers\": 65, \"elapsed_ns\": 0, \"frames\": [], \"failed\": []}",
        "{\"workers\": 2, \"elapsed_ns\": 0, \"frames\": [1], \"failed\": [0]}",
        ("{\"any_run\": false, \"run_id\": 1, \"shares_clock\": true, \"streams\": [[65537, false, false, "
         "false]]}"),
        "{\"total\": [1], \"streams\": [[[], []]], \"port\": [0, 0, 0, 0], \"clock\": null}",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        json_auto_t *json = json_loads(texts[i], 0, NULL);
        g_assert_nonnull(json);
        g_assert_null(pks_sent_unpack(json, NULL));
        g_assert_false(pks_rx_setup_unpack(json, &(pks_rx_setup){0}, NULL));
        g_assert_null(pks_rx_results_unpack(json, NULL));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    make_blank_frame();
    g_test_add_func("/meter/model", test_counts_match_the_model);
    g_test_add_func("/meter/long-blocks", test_blocks_of_any_length_and_a_wrapping_sequence);
    g_test_add_func("/meter/outage", test_outage_at_the_end_and_when_nothing_comes);
    g_test_add_func("/meter/outage-workers", test_an_outage_of_one_workers_frames);
    g_test_add_func("/meter/very-late", test_a_frame_later_than_the_window_is_counted_once);
    g_test_add_func("/meter/failed", test_frames_that_the_sending_port_dropped_are_not_loss);
    g_test_add_func("/meter/close", test_stopping_with_one_queue_behind_shows_no_loss);
    g_test_add_func("/meter/foreign", test_other_runs_and_other_frames_are_foreign);
    g_test_add_func("/meter/jitter", test_jitter_needs_no_shared_clock);
    g_test_add_func("/meter/percentiles", test_percentiles_are_within_their_stated_error);
    g_test_add_func("/meter/memory", test_memory_with_the_most_streams);
    g_test_add_func("/transfer/nonsense", test_a_far_ends_nonsense_is_refused);
    return g_test_run();
}
