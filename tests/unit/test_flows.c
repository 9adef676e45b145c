/* What the meter makes of flows, and of delays over time. */
#include "measure/flows.h"

#include "meter_feed.h"
#include "report/rx.h"
#include "traffic/render/originals.h"

static pks_program *compile(pks_plan *plan, const char *line)
{
    g_auto(GStrv) words = g_strsplit(line, " ", -1);
    g_assert_true(pks_plan_add_words(plan, (const char *const *)words, NULL, NULL));
    pks_program *program = pks_program_compile(plan, &(pks_link){.name = "link"}, NULL, NULL);
    g_assert_true(program && pks_originals_prepare(program, NULL));
    return program;
}

static void test_flows_follow_the_rotating_fields(void)
{
    g_autoptr(pks_plan) plan = pks_plan_new();
    g_autoptr(pks_program) program =
        compile(plan, "sign=yes eth/ip/udp ip.src=198.18.0.0/16 "
                      "eth/ip/udp ip.src=198.18.0.0/15 udp.checksum=0x1234 "
                      "eth/ip/udp ip.src=198.18.0.0/15 udp.srcport=1..6 udp.dstport=1..4 ip.id=1..10001 "
                      "eth/ip/udp ip.proto=17,6");
    const uint32_t expected[] = {65536, 0, 12, 2};
    for (uint32_t i = 0; i < G_N_ELEMENTS(expected); i++)
        g_assert_cmpuint(pks_flow_count(program, i), ==, expected[i]);
    g_autofree char *name = pks_flow_name(program, 2, 7);
    g_assert_cmpstr(name, ==, "udp.srcport=2 udp.dstport=4");
}

static void feed_flow(pks_meter *meter, uint64_t sequence, uint8_t flow, uint64_t delay_ns)
{
    uint64_t sent_ns = EPOCH_NS + sequence * PKS_NS_PER_MS / 10;
    feed(meter,
         &(arrival){{RUN_ID, 0, 0, 1, sequence, sent_ns}, .flow = flow, .arrival_ns = sent_ns + delay_ns});
}

static void test_an_outage_of_a_quarter_of_the_flows(void)
{
    g_autoptr(pks_meter) meter = plain_meter(true, PKS_METER_WINDOW_BYTES);
    for (uint64_t sequence = 0; sequence < 10000; sequence++)
        if (sequence < 2000 || sequence >= 5000 || sequence % 4 != 1)
            feed_flow(meter, sequence, sequence % 32, 0);
    g_autoptr(pks_sent) sent = pks_sent_new(1, 1);
    *sent->frames = 10000;
    sent->elapsed_ns = PKS_NS_PER_S;
    g_autoptr(pks_rx_results) results = pks_meter_finish(meter, sent);
    g_assert_cmpfloat_with_epsilon((double)results->total.longest_outage_ns, 300e6, 1.6e6);
    g_assert_cmpuint(results->streams->outage_count, ==, 1);
    const pks_outage *outage = results->streams->outages;
    g_assert_cmpfloat_with_epsilon((double)outage->start_ns, 200e6, 0.2e6);
    g_assert_cmpfloat_with_epsilon((double)outage->duration_ns, 300e6, 1.6e6);
    g_assert_true(outage->flows == 8 && outage->lost == 750 && !outage->is_open);
}

/* At no rate of loss may --max-outage excuse frames that were lost here and there. */
static void test_scattered_loss_is_no_outage(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(6201);
    for (uint32_t round = 0; round < 24; round++) {
        g_autoptr(pks_meter) meter = plain_meter(true, PKS_METER_WINDOW_BYTES);
        double share = 0.002 * (1U << round / 3);
        uint64_t flows = round % 3 == 0 ? 1 : round % 3 == 1 ? 8 : 128, inside = 0;
        for (uint64_t sequence = 0; sequence < 20000; sequence++)
            if (g_rand_double(random) > share)
                feed_flow(meter, sequence, (uint8_t)(sequence % flows), 0);
        g_autoptr(pks_rx_results) results = finish_after(meter, 20000);
        for (uint32_t i = 0; i < results->streams->outage_count; i++)
            inside += results->streams->outages[i].lost;
        g_assert_cmpuint(inside, <, results->total.counts.lost * 8 / 10);
    }
}

static void test_order_and_jitter_are_taken_within_flows(void)
{
    g_autoptr(pks_meter) meter = plain_meter(true, 0);
    for (uint64_t i = 0; i < 1000; i++)
        feed_flow(meter, i ^ 1, i % 2, i % 2 * 250000);
    g_autoptr(pks_rx_results) results = finish_after(meter, 1000);
    g_assert_cmpuint(results->total.counts.reordered, ==, 0);
    g_assert_cmpuint(results->total.jitter.samples, ==, 998);
    g_assert_cmpint(results->total.jitter.max, ==, 0);
}

static void test_a_delay_longer_than_the_time_field(void)
{
    const uint64_t delay_ns = 17190 * PKS_NS_PER_MS;
    g_autoptr(pks_meter) meter = plain_meter(true, 0);
    g_autoptr(pks_sent) sent = pks_sent_new(1, 1);
    for (uint64_t second = 1; second <= 17; second++) {
        *sent->frames = second * 10000;
        pks_meter_note_sent(meter, sent, EPOCH_NS + second * PKS_NS_PER_S);
    }
    feed_flow(meter, 0, 0, delay_ns);
    feed_flow(meter, 171000, 0, 8000);
    g_autoptr(pks_rx_results) results = pks_meter_results(meter);
    g_assert_cmpint(results->total.latency.max, ==, (int64_t)delay_ns);
    g_assert_cmpint(results->total.latency.min, ==, 8000);
    g_assert_cmpint(results->total.jitter.max, ==, (int64_t)delay_ns - 8000);
}

static void test_pdv_sees_a_slow_swing_that_jitter_does_not(void)
{
    g_autoptr(pks_meter) meter = pks_meter_new(&(pks_rx_setup){.run_id = RUN_ID, .measures_pdv = true}, 1, 0);
    for (uint64_t i = 0; i < 10000; i++)
        feed_flow(meter, i, 0, 3600 * PKS_NS_PER_S + 4000 * (i < 2500 ? 2500 - i : (i - 2500) * 2 / 3));
    g_autoptr(pks_rx_results) results = finish_after(meter, 10000);
    g_assert_cmpint(results->total.jitter.max, ==, 4000);
    g_assert_cmpint(results->total.pdv.max, ==, 4999 * 4000);
    g_assert_cmpfloat_with_epsilon((double)results->total.pdv.p99_9, 4993 * 4000, 160000);
}

static void test_one_bad_path_is_named_by_its_addresses(void)
{
    g_autoptr(pks_plan) plan = pks_plan_new();
    g_autoptr(pks_program) program = compile(plan, "eth/ip/udp sign=yes ip.src=random:198.18.0.0/26");
    g_autoptr(pks_meter) meter = pks_meter_new(&(pks_rx_setup){.run_id = RUN_ID, .program = program}, 1, 0);
    g_autoptr(pks_sent) sent = pks_sent_new(1, 3);
    for (uint64_t number = 0; number < 64 * 100; number++) {
        uint32_t worker = pks_program_worker_of(0, number, 3);
        arrival frame = {.signature = {RUN_ID, 0, worker, 3, sent->frames[worker]++, 0}};
        if (pks_program_field_value(program, 0, 0, number) % 64 != 9)
            feed(meter, &frame);
    }
    g_autoptr(pks_rx_results) results = pks_meter_finish(meter, sent);
    g_autofree char *text = pks_rx_report_flows(results, program, 0);
    g_assert_cmpstr(text, ==, "only 1 of 64 flows lost frames: ip.src=198.18.0.9");

    json_auto_t *report = json_object();
    pks_rx_report_add_json(report, results, program);
    json_t *stream = json_array_get(json_object_get(report, "streams"), 0);
    json_auto_t *expected = json_pack("[{ss si si}]", "flow", "ip.src=198.18.0.9", "sent", 100, "lost", 100);
    g_assert_true(json_equal(json_object_get(stream, "lossy_flows"), expected));
}

static void test_a_quarter_of_65536_flows_makes_a_short_report(void)
{
    g_autoptr(pks_plan) plan = pks_plan_new();
    g_autoptr(pks_program) program = compile(plan, "eth/ip/udp sign=yes ip.src=198.18.0.0/16");
    g_autoptr(pks_meter) meter = pks_meter_new(&(pks_rx_setup){.run_id = RUN_ID, .program = program}, 1, 0);
    const uint64_t frames = 3 * 65536;
    for (uint64_t number = 0; number < frames; number++)
        if (number % 4 != 1)
            feed_one(meter, 0, number, 0);
    g_autoptr(pks_rx_results) results = finish_after(meter, frames);
    g_autofree char *text = pks_rx_report_flows(results, program, 0);
    g_assert_true(g_pattern_match_simple(
        "only 16,384 of 65,536 flows lost frames: ip.src=198.18.0.1, *0.29 and 16,376 more", text));

    json_auto_t *report = json_object();
    pks_rx_report_add_json(report, results, program);
    json_t *stream = json_array_get(json_object_get(report, "streams"), 0);
    g_assert_cmpint(json_integer_value(json_object_get(stream, "lossy_flow_count")), ==, 16384);
    g_assert_cmpuint(json_array_size(json_object_get(stream, "lossy_flows")), ==, 4096);
}

static void test_a_long_table_keeps_the_streams_with_faults(void)
{
    g_autoptr(pks_rx_results) results = pks_rx_results_new(100);
    results->total.counts.lost = 1;
    g_autofree char *none_to_blame = pks_rx_report_text(results, NULL);
    g_assert_true(strstr(none_to_blame, "  s32 ") && strstr(none_to_blame, "and 68 more"));
    results->streams[90].counts.lost = 1;
    g_autofree char *one_to_blame = pks_rx_report_text(results, NULL);
    g_assert_true(strstr(one_to_blame, "  s91 ") && strstr(one_to_blame, "and 99 more"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    make_blank_frame();
    g_test_add_func("/meter/scattered-loss", test_scattered_loss_is_no_outage);
    g_test_add_func("/meter/flow-outage", test_an_outage_of_a_quarter_of_the_flows);
    g_test_add_func("/meter/between-flows", test_order_and_jitter_are_taken_within_flows);
    g_test_add_func("/meter/wrapped-delay", test_a_delay_longer_than_the_time_field);
    g_test_add_func("/meter/pdv", test_pdv_sees_a_slow_swing_that_jitter_does_not);
    g_test_add_func("/flows/setup", test_flows_follow_the_rotating_fields);
    g_test_add_func("/flows/a-quarter-of-65536", test_a_quarter_of_65536_flows_makes_a_short_report);
    g_test_add_func("/flows/one-bad-path", test_one_bad_path_is_named_by_its_addresses);
    g_test_add_func("/report/long-table", test_a_long_table_keeps_the_streams_with_faults);
    return g_test_run();
}
