#include "base/clock.h"
#include "judge/availability.h"
#include "judge/verdict.h"
#include "session/progress.h"

enum {
    STREAMS = 2,
    SENT = 10000
};

/* Two streams that crossed a clean link for ten seconds. */
typedef struct {
    pks_tx_counts sent[STREAMS];
    pks_rx_stream got[STREAMS];
    pks_stream_limits limits[STREAMS];
    pks_tx_totals tx;
    pks_rx_results rx;
    pks_evidence evidence;
} run;

static void run_init(run *r)
{
    *r = (run){0};
    for (int i = 0; i < STREAMS; i++) {
        r->sent[i].frames = SENT;
        r->got[i].latency = (pks_delays){SENT, 1000, 2000, 2000, 5000, 9000, 50000, 0, 0};
        r->got[i].jitter = (pks_delays){SENT, 0, 100, 100, 400, 800, 40000, 0, 0};
        r->limits[i] = (pks_stream_limits){.name = i ? "b" : "a",
                                           .latency_ns = PKS_FOREVER,
                                           .jitter_ns = PKS_FOREVER,
                                           .pdv_ns = PKS_FOREVER};
    }
    r->tx = (pks_tx_totals){.stream_count = STREAMS, .streams = r->sent, .elapsed_ns = 10 * PKS_NS_PER_S};
    r->tx.total.frames = STREAMS * SENT;
    r->rx = (pks_rx_results){.stream_count = STREAMS, .streams = r->got};
    r->evidence = (pks_evidence){&r->tx,
                                 &r->rx,
                                 r->limits,
                                 .percentile = PKS_P99,
                                 .rate_tolerance = 0.01,
                                 .asked_wire_bps = 40e9,
                                 .doctor_on = "eth1"};
}

/* Checks that some reason holds `words`, and that only a pass has no reason. */
static pks_verdict judge(run *r, const char *words)
{
    pks_rx_counts *total = &r->rx.total.counts;
    *total = (pks_rx_counts){0};
    for (int i = 0; i < STREAMS; i++) {
        pks_rx_counts *counts = &r->got[i].counts;
        counts->frames = SENT - counts->lost - counts->corrupted;
        total->frames += counts->frames;
        total->lost += counts->lost;
        total->corrupted += counts->corrupted;
    }
    g_autoptr(GPtrArray) reasons = g_ptr_array_new_null_terminated(1, g_free, true);
    pks_verdict verdict = pks_verdict_of(pks_judge(&r->evidence, reasons));
    g_assert_cmpint(verdict == PKS_PASS, ==, reasons->len == 0);
    g_autofree char *all = g_strjoinv("\n", (char **)reasons->pdata);
    if (!strstr(all, words))
        g_error("'%s' is not in '%s'", words, all);
    return verdict;
}

#define EXPECT(r, verdict, words) g_assert_cmpstr(pks_verdict_name(judge(r, words)), ==, verdict)

static void test_loss_that_the_tester_may_have_caused(void)
{
    run r;
    run_init(&r);
    r.got[0].counts.lost = 40;
    r.tx.caught_up_ns = 20 * PKS_NS_PER_MS; /* 40 frames' time */
    EXPECT(&r, "inconclusive", "to make up for a stall");
    r.got[0].counts.lost = 41;
    EXPECT(&r, "fail", "41 lost");

    r.evidence.blind_spots = PKS_MERGES_FRAMES;
    EXPECT(&r, "inconclusive", "merges TCP frames");
    r.evidence.blind_spots = PKS_HIDES_OWN_DROPS;
    EXPECT(&r, "fail", "does not count its own drops");
    r.rx.ring_fills = 1;
    EXPECT(&r, "inconclusive", "ring ran full");
    r.got[1].counts.corrupted = 1;
    EXPECT(&r, "fail", "stream b: 1 corrupted");
}

static void test_flat_out_may_outrun_a_slower_clock(void)
{
    run r;
    run_init(&r);
    r.evidence.asked_wire_bps = 0;
    r.tx.total.bytes = STREAMS * SENT * 101;
    r.evidence.line_bps = STREAMS * SENT * 100;
    r.got[0].counts.lost = 4;
    EXPECT(&r, "inconclusive", "100 ppm");
    r.got[0].counts.lost = 6;
    EXPECT(&r, "fail", "6 lost");
}

static void test_a_wait_in_the_senders_own_ring(void)
{
    run r;
    run_init(&r);
    r.limits[0].latency_ns = 1000;
    EXPECT(&r, "fail", "latency is 5.00 us");
    r.tx.port_full_ns = PKS_NS_PER_S;
    EXPECT(&r, "inconclusive", "own full ring");
}

static void test_a_service_that_was_out_fails_whatever_it_may_lose(void)
{
    run r;
    run_init(&r);
    pks_availability availability[STREAMS] = {{.seconds = 100},
                                              {.seconds = 100, .settled_unavailable_seconds = 12}};
    r.evidence.availability = availability;
    r.limits[1].loss.share = 0.5;
    r.limits[1].availability = 0.88;
    r.got[1].counts.lost = 1200;
    EXPECT(&r, "pass", "");
    r.limits[1].availability = 1;
    EXPECT(&r, "fail", "stream b: unavailable for 12 s, so availability is 88%");
}

/* The one-sided 95% limits of published Clopper-Pearson tables. */
static void test_the_bound_on_loss(void)
{
    g_assert_cmpfloat_with_epsilon(pks_loss_bound(0, 59), 0.0495, 0.0001);
    g_assert_cmpfloat_with_epsilon(pks_loss_bound(1, 93), 0.0500, 0.0001);
    g_assert_cmpfloat_with_epsilon(pks_loss_bound(10, 1000000000) * 1e9, 16.962, 0.001);
}

static void test_loss_against_its_limit(void)
{
    run r;
    run_init(&r);
    EXPECT(&r, "pass", "");
    r.got[1].counts.lost = 1;
    EXPECT(&r, "fail", "stream b: 1 lost of 10,000 frames (0.01%); the limit is 0");
    r.limits[1].loss.share = 0.07 / 100;
    r.got[1].counts.lost = 7;
    EXPECT(&r, "pass", "");
    r.got[1].counts.corrupted = 1;
    EXPECT(&r, "fail", "7 lost and 1 corrupted");
    r.got[0].counts.lost = r.got[1].counts.lost = SENT;
    r.got[1].counts.corrupted = 0;
    EXPECT(&r, "fail", "no test frame arrived");
}

static void test_own_drops_never_fail(void)
{
    run r;
    run_init(&r);
    r.rx.tester_drops = 50;
    EXPECT(&r, "pass", ""); /* they were others' frames */
    r.got[0].counts.lost = 30;
    r.got[1].counts.lost = 20;
    EXPECT(&r, "inconclusive", "the receiver dropped 50 frames itself");
    r.got[1].counts.lost = 21;
    EXPECT(&r, "fail", "stream a");

    run_init(&r);
    r.rx.tester_drops = 50;
    r.got[0].counts.corrupted = 1;
    EXPECT(&r, "fail", "1 corrupted");
}

static void test_frames_that_never_left(void)
{
    run r;
    run_init(&r);
    r.sent[0].failed = r.tx.total.failed = 3;
    EXPECT(&r, "inconclusive", "the sending port dropped 3 frames");

    /* Only the device's counters showed it, so the receiver missed them. */
    run_init(&r);
    r.tx.total.frames -= 5;
    r.tx.total.failed = r.got[0].counts.lost = 5;
    EXPECT(&r, "inconclusive", "the sending port dropped 5 frames");
    r.got[0].counts.lost = 6;
    EXPECT(&r, "fail", "6 lost");
}

static void test_rate_not_offered(void)
{
    run r;
    run_init(&r);
    r.tx.behind_ns = 99 * PKS_NS_PER_MS;
    EXPECT(&r, "pass", "");
    r.tx.behind_ns = 101 * PKS_NS_PER_MS;
    EXPECT(&r, "inconclusive", "pktsmith doctor -i eth1");
    r.tx.behind_ns = 7500 * PKS_NS_PER_MS;
    EXPECT(&r, "inconclusive", "offered 10.000 Gbit/s, only 25.0% of the 40.000 Gbit/s asked");
    r.got[0].counts.lost = 1;
    EXPECT(&r, "fail", "1 lost"); /* it could not carry even that */
}

static void test_broken_runs(void)
{
    run r;
    run_init(&r);
    r.tx.was_stopped = true;
    EXPECT(&r, "inconclusive", "stopped after 10.0 s");
    r.got[0].counts.lost = r.evidence.maybe_in_flight = 9;
    EXPECT(&r, "inconclusive", "stopped after");
    r.got[0].counts.lost = 10;
    EXPECT(&r, "fail", "10 lost");

    run_init(&r);
    r.tx.longest_stall_ns = 600 * PKS_NS_PER_MS;
    EXPECT(&r, "inconclusive", "stood still for 600 ms");
    r.tx.elapsed_ns = 3600 * PKS_NS_PER_S;
    EXPECT(&r, "pass", "");

    run_init(&r);
    r.evidence.failure = "eth1 lost its link";
    EXPECT(&r, "inconclusive", "eth1 lost its link");
    r.got[0].counts.lost = SENT;
    EXPECT(&r, "inconclusive", "eth1 lost its link");
}

static void test_delay(void)
{
    run r;
    run_init(&r);
    r.limits[0].latency_ns = 5000;
    r.limits[1].jitter_ns = 400;
    EXPECT(&r, "pass", "");
    r.evidence.percentile = PKS_P100;
    EXPECT(&r, "fail", "stream a: latency is 50.0 us at worst");
    EXPECT(&r, "fail", "stream b: jitter is 40.0 us at worst");
    r.tx.longest_stall_ns = 60000;
    EXPECT(&r, "inconclusive", "the sender stalled for as long");
    r.limits[0].latency_ns = 1999;
    EXPECT(&r, "fail", "stream a"); /* no stall delays half of the frames */

    run_init(&r);
    r.limits[0].latency_ns = 4000;
    r.rx.late_stamps_ns = 99 * PKS_NS_PER_MS;
    EXPECT(&r, "fail", "stream a"); /* less than a hundredth of the run */
    r.rx.late_stamps_ns = 101 * PKS_NS_PER_MS;
    EXPECT(&r, "inconclusive", "the receiver stalled for as long");
}

static void test_clocks(void)
{
    run r;
    run_init(&r);
    r.evidence.clock_was_set = true;
    EXPECT(&r, "pass", "");
    r.limits[0].latency_ns = PKS_NS_PER_S;
    EXPECT(&r, "inconclusive", "the clock was set");
    r.limits[0].latency_ns = 1;
    EXPECT(&r, "inconclusive", "the clock was set");
    r.evidence.clock_was_set = false;
    r.limits[0].latency_ns = PKS_NS_PER_S;
    r.got[0].latency.min = -1;
    EXPECT(&r, "inconclusive", "the clocks disagree");
}

/* However the tester's drops fall among the streams, a link within its limits never fails, and one beyond
 * them never passes. */
static void test_random_shares_of_blame(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2544);
    for (int round = 0; round < 5000; round++) {
        run r;
        run_init(&r);
        bool link_is_bad = false;
        for (int i = 0; i < STREAMS; i++) {
            uint64_t by_link = (uint64_t)g_rand_int_range(random, 0, 6);
            uint64_t by_tester = (uint64_t)g_rand_int_range(random, 0, 4);
            r.limits[i].loss.frames = (uint64_t)g_rand_int_range(random, 0, 6);
            r.got[i].counts.lost = by_link + by_tester;
            r.rx.tester_drops += by_tester;
            link_is_bad |= by_link > r.limits[i].loss.frames;
        }
        g_assert_cmpint(judge(&r, ""), !=, link_is_bad ? PKS_PASS : PKS_FAIL);
    }
}

static uint64_t unavailable(const char *seconds)
{
    pks_availability availability = {0};
    for (const char *second = seconds; *second; second++)
        pks_availability_add_second(&availability, 100, *second == 'x' ? 49 : 50);
    return pks_availability_unavailable_seconds(&availability);
}

static void test_availability(void)
{
    g_assert_cmpuint(unavailable("..xxxxxxxxx.xxxxxxxxx.."), ==, 0);
    g_assert_cmpuint(unavailable("..xxxxxxxxxx............"), ==, 10);
    g_assert_cmpuint(unavailable("xxxxxxxxxx.........x..........xx"), ==, 20);
    g_assert_cmpuint(unavailable("xxxxxxxxxxxx..."), ==, 15);
}

/* A digit is the bad frames so far, and an x a second in which nothing came. */
static uint64_t errored(const char *seconds)
{
    pks_availability availability = {0};
    for (const char *second = seconds; *second; second++) {
        pks_availability_add_second(&availability, 100, *second == 'x' ? 0 : 100);
        pks_availability_count_errors(&availability,
                                      *second == 'x' ? availability.bad_frames : (uint64_t)(*second - '0'));
    }
    return availability.errored_seconds;
}

static void test_errored_seconds(void)
{
    g_assert_cmpuint(errored("00111555"), ==, 2);
    g_assert_cmpuint(errored("0130240"), ==, 0);
    g_assert_cmpuint(errored("0115112"), ==, 2);
    g_assert_cmpuint(errored("00xxx99"), ==, 4);
    g_assert_cmpuint(errored("123456789"), ==, 9);
}

static void test_history_of_a_day(void)
{
    g_autofree pks_history *history = g_new0(pks_history, 1);
    const int64_t day_s = 86400, spike_s = 12345;
    for (int64_t second = 1; second <= day_s; second++)
        pks_history_add(history, (uint64_t)second * PKS_NS_PER_S,
                        &(pks_traffic_counts){.sent_frames = 1, .latency.max_ns = second == spike_s ? 9 : 1});
    pks_history_close(history, (uint64_t)day_s * PKS_NS_PER_S);
    g_assert_cmpuint(history->count, >=, PKS_MAX_HISTORY_POINTS / 2);
    int64_t from_s = 0;
    for (const pks_history_point *point = history->points; point < history->points + history->count;
         point++) {
        int64_t to_s = (int64_t)(point->end_ns / PKS_NS_PER_S);
        g_assert_cmpint(point->change.sent_frames, ==, to_s - from_s);
        g_assert_cmpint(point->change.latency.max_ns, ==, from_s < spike_s && spike_s <= to_s ? 9 : 1);
        from_s = to_s;
    }
    g_assert_cmpint(from_s, ==, day_s);
    for (uint32_t i = 1; i < history->count; i++)
        g_assert_cmpuint(history->points[i].end_ns - history->points[i - 1].end_ns, <, 500 * PKS_NS_PER_S);
}

static void test_advice_names_the_cause(void)
{
    static const struct {
        pks_shortfall shortfall;
        const char *cause;
    } cases[] = {
        {{.lost_ns = 100, .asked_pps = 1e3, .asked_wire_bps = 1e6}, "other work"},
        {{.lost_ns = 100, .asked_pps = 1e3, .asked_wire_bps = 1e6, .port_full_ns = 90}, "a shaper"},
        {{.lost_ns = 100, .asked_pps = 1e7, .asked_wire_bps = 1e10, .held_up_ns = 90}, "other work"},
        {{.lost_ns = 100, .asked_pps = 1e7, .asked_wire_bps = 1e10, .faster_ports = ""}, "more --threads"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *advice = pks_shortfall_advice(&cases[i].shortfall);
        g_assert_nonnull(strstr(advice, cases[i].cause));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/verdict/loss-against-its-limit", test_loss_against_its_limit);
    g_test_add_func("/verdict/own-drops-never-fail", test_own_drops_never_fail);
    g_test_add_func("/verdict/frames-that-never-left", test_frames_that_never_left);
    g_test_add_func("/verdict/rate-not-offered", test_rate_not_offered);
    g_test_add_func("/verdict/broken-runs", test_broken_runs);
    g_test_add_func("/verdict/delay", test_delay);
    g_test_add_func("/verdict/clocks", test_clocks);
    g_test_add_func("/verdict/random-shares-of-blame", test_random_shares_of_blame);
    g_test_add_func("/verdict/own-loss", test_loss_that_the_tester_may_have_caused);
    g_test_add_func("/verdict/slower-clock", test_flat_out_may_outrun_a_slower_clock);
    g_test_add_func("/verdict/own-ring", test_a_wait_in_the_senders_own_ring);
    g_test_add_func("/verdict/availability", test_a_service_that_was_out_fails_whatever_it_may_lose);
    g_test_add_func("/verdict/loss-bound", test_the_bound_on_loss);
    g_test_add_func("/availability", test_availability);
    g_test_add_func("/errored-seconds", test_errored_seconds);
    g_test_add_func("/history/a-day", test_history_of_a_day);
    g_test_add_func("/verdict/advice-names-the-cause", test_advice_names_the_cause);
    return g_test_run();
}
