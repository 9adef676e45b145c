/* The schedule and the pacer, on a fake clock. */
#include "base/clock.h"
#include "engine/pacer.h"
#include "engine/precedence.h"
#include "programs.h"
#include "traffic/schedule/schedule.h"
#include "traffic/schedule/timeline.h"

typedef struct {
    uint64_t time_ns;
    uint32_t stream;
} event;

static int compare_events(const void *left, const void *right)
{
    const event *a = left, *b = right;
    return a->time_ns != b->time_ns ? (a->time_ns > b->time_ns ? 1 : -1) : (int)a->stream - (int)b->stream;
}

/* What all the workers send, with a clock that jumps from deadline to deadline; then the run's end. */
static GArray *play(const char *line, bool is_offline, uint32_t workers)
{
    g_autoptr(pks_program) program = compile_line(line, is_offline);
    GArray *events = g_array_new(FALSE, FALSE, sizeof(event));
    uint64_t end_ns = 0;
    for (uint32_t worker = 0; worker < workers; worker++) {
        g_autoptr(pks_schedule) schedule = pks_schedule_new(program, worker, workers, NULL);
        for (uint64_t due_ns; (due_ns = pks_schedule_due_ns(schedule)) != PKS_FOREVER;) {
            pks_slots slots;
            g_assert_true(pks_schedule_take(schedule, due_ns, &slots, NULL));
            for (size_t i = 0; i < slots.count; i++)
                g_array_append_val(events, ((event){due_ns, slots.streams[i]}));
        }
        end_ns = MAX(end_ns, pks_schedule_end_ns(schedule));
    }
    g_array_sort(events, compare_events);
    g_array_append_val(events, ((event){end_ns, 0}));
    return events;
}

static void assert_workers_share(const char *line)
{
    g_test_message("%s", line);
    g_autoptr(GArray) expected = play(line, true, 1);
    g_assert_cmpuint(expected->len, >, 1);
    for (uint32_t workers = 1; workers <= 5; workers++) {
        g_autoptr(GArray) events = play(line, false, workers);
        g_assert_cmpuint(events->len, ==, expected->len);
        for (guint e = 0; e < events->len; e++)
            g_assert_cmpint(
                compare_events(&g_array_index(events, event, e), &g_array_index(expected, event, e)), ==, 0);
    }
}

/* The first ones are rounds on a port and merges in a file, so this also holds those two equal. */
static void test_workers_share_one_schedule(void)
{
    const char *lines[] = {
        "eth/ip/udp rate=40G count=1001",
        "eth/ip/udp rate=9.28G size=imix --duration=77us",
        "gap=7us eth/ip/udp eth/ip/tcp eth/ipv6/udp eth/ip/icmp --count=999",
        "rate=33.3Mpps eth/ip/udp eth/ip/udp eth/ip/udp --duration=10us",
        "eth/ip/udp eth/ip/udp eth/ip/udp --count=130",
        "eth/ip/udp weight=3 count=100 eth/ip/udp size=imix count=77",
        "eth/ip/udp rate=1G size=imix eth/ip/udp gap=3us burst=4 burst-gap=50us --count=777",
        "eth/ip/udp weight=3 eth/ip/udp --rate=1Mpps --order=random --duration=1ms",
        "gap=1us loop=9 eth/ip/udp count=2 eth/ip/udp count=3 loop-gap=1ms --order=sequence",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++)
        assert_workers_share(lines[i]);
}

/* Workers step over each other's frames, which must lose none at the end of a pass or of the run. */
static void test_workers_share_unlike_streams(void)
{
    const char *sizes[] = {"size=60", "size=imix", "size=64..70"};
    const char *shapes[] = {
        "", "count=1", "count=23", "count=4 loop=5 loop-gap=9us", "start=7us", "burst=3 burst-gap=5us"};
    g_autoptr(GRand) rand = g_rand_new_with_seed(1564);
    for (int round = 0; round < 200; round++) {
        g_autoptr(GString) line = g_string_new(NULL);
        g_string_printf(line, "--duration=%dus", g_rand_int_range(rand, 20, 200));
        for (int streams = g_rand_int_range(rand, 2, 6); streams > 0; streams--) {
            const char *size = sizes[g_rand_int_range(rand, 0, G_N_ELEMENTS(sizes))];
            const char *shape = shapes[g_rand_int_range(rand, 0, G_N_ELEMENTS(shapes))];
            g_string_append_printf(line, " eth/ip/udp %s %s rate=%dM", size, shape,
                                   g_rand_int_range(rand, 100, 4000));
        }
        assert_workers_share(line->str);
    }
}

/* One worker of 64 passes frame 2^32 in a million batches. */
static void test_round_is_exact_after_2_to_the_32_frames(void)
{
    g_autoptr(pks_program) program = compile_line("eth/ip/udp size=60 rate=40G", false);
    g_autoptr(pks_schedule) schedule = pks_schedule_new(program, 5, 64, NULL);
    for (uint64_t frame = 5; frame < (UINT64_C(1) << 32) + 100000;) {
        g_assert_cmpuint(pks_schedule_due_ns(schedule), ==, frame * 168 / 10);
        pks_slots slots;
        pks_schedule_take(schedule, PKS_FOREVER, &slots, NULL);
        frame += slots.count * 64;
    }
}

static void test_counts_are_exact_after_a_month(void)
{
    g_autoptr(pks_program) program = compile_line("eth/ip/udp rate=3pps --duration=31d", false);
    g_autoptr(pks_schedule) schedule = pks_schedule_new(program, 0, 1, NULL);
    uint64_t frames = 0;
    for (uint64_t due_ns; (due_ns = pks_schedule_due_ns(schedule)) != PKS_FOREVER;) {
        g_assert_cmpuint(due_ns, ==, frames * PKS_NS_PER_S / 3);
        pks_slots slots;
        pks_schedule_take(schedule, PKS_FOREVER, &slots, NULL);
        frames += slots.count;
    }
    g_assert_cmpuint(frames, ==, 3 * 31 * 86400);
}

/* 10 GB at 30 Mbit/s, from just below 2^32 frames and a month in: past 2^32 bytes and 2^64 bit-nanoseconds.
 */
static void test_timeline_does_not_drift(void)
{
    g_autoptr(pks_program) program = compile_line("eth/ip/udp size=8999,9000,7001 data-rate=30M", false);
    const uint64_t month_ns = 31 * UINT64_C(86400) * PKS_NS_PER_S;
    pks_timeline timeline;
    pks_timeline_init(&timeline, program->streams, NULL);
    pks_timeline_start_pass(&timeline, PKS_FINE_NS(month_ns));
    timeline.frame_number = timeline.frames_in_pass = UINT32_MAX - 1000;
    for (uint64_t bytes = 0; bytes < UINT64_C(10000000000);) {
        g_assert_cmpuint((uint64_t)(timeline.due >> 64), ==, month_ns + bytes * 800 / 3);
        bytes += timeline.frame.size;
        pks_timeline_advance(&timeline, 0, NULL);
        g_assert_false(timeline.has_ended);
    }
}

/* Frames 10 us apart from a sender that stalls for 10 ms at frame 100. */
static uint64_t *times_with_stall(double catch_up, size_t count)
{
    pks_pacer pacer = pks_pacer_make(catch_up, (pks_pacing){0}, 25000);
    uint64_t *times_ns = g_new(uint64_t, count);
    uint64_t now_ns = 0;
    for (size_t frame = 0; frame < count;) {
        uint64_t release_ns = pks_pacer_release_ns(&pacer, frame * 10000);
        now_ns = MAX(now_ns, release_ns) + (frame == 100 ? 10 * PKS_NS_PER_MS : 0);
        for (uint64_t reached_ns = pks_pacer_schedule_ns(&pacer, now_ns);
             frame < count && frame * 10000 <= reached_ns;)
            times_ns[frame++] = now_ns;
    }
    return times_ns;
}

static void test_catch_up_is_bounded_and_complete(void)
{
    g_autofree uint64_t *times_ns = times_with_stall(0.1, 12000);
    g_assert_cmpuint(times_ns[103], >, times_ns[100]);
    for (size_t i = 103; i + 110 < 12000; i++)
        g_assert_cmpuint(times_ns[i + 110] - times_ns[i], >=, PKS_NS_PER_MS - 1);
    g_assert_cmpuint(times_ns[10000], >, 10000 * 10000);
    g_assert_cmpuint(times_ns[11999], ==, 11999 * 10000);
}

static void test_no_catch_up(void)
{
    g_autofree uint64_t *times_ns = times_with_stall(0, 12000);
    g_assert_cmpuint(times_ns[11999], ==, 11999 * 10000 + 10 * PKS_NS_PER_MS - 25000);
}

static void test_a_tests_pacing(void)
{
    pks_pacer keeping = pks_pacer_make(1, (pks_pacing){.kept_slip_ns = 800}, 0);
    pks_pacer_schedule_ns(&keeping, 1000);
    g_assert_cmpuint(pks_pacer_release_ns(&keeping, 9000), ==, 9800);
    g_assert_cmpuint(pks_pacer_caught_up_ns(&keeping), ==, 200);

    pks_pacer slower = pks_pacer_make(1, (pks_pacing){.is_steady = true, .slower_ppm = 200}, 0);
    g_assert_cmpfloat_with_epsilon((double)pks_pacer_release_ns(&slower, 1000000000), 1000200000, 2);
}

static void test_caught_up_is_the_lag_made_up(void)
{
    pks_pacer pacer = pks_pacer_make(1, (pks_pacing){0}, 0), steady = pks_pacer_make(0, (pks_pacing){0}, 0);
    pks_pacer_schedule_ns(&pacer, 1000);
    g_assert_cmpuint(pks_pacer_caught_up_ns(&pacer), ==, 0);
    g_assert_cmpuint(pks_pacer_release_ns(&pacer, 600), ==, 1300);
    g_assert_cmpuint(pks_pacer_caught_up_ns(&pacer), ==, 300);
    g_assert_cmpuint(pks_pacer_release_ns(&pacer, 9000), ==, 9000);
    pks_pacer_schedule_ns(&pacer, 9400);
    pks_pacer_release_ns(&pacer, 20000);
    g_assert_cmpuint(pks_pacer_caught_up_ns(&pacer), ==, 1400);

    pks_pacer_schedule_ns(&steady, 1000);
    pks_pacer_release_ns(&steady, 9000);
    g_assert_cmpuint(pks_pacer_caught_up_ns(&steady), ==, 0);
}

/* The batch takes 500 ns to send, and the pause starts after that. */
static void test_flat_out_pause_counts_from_the_send(void)
{
    g_autoptr(pks_program) program = compile_line("eth/ip/udp burst=3 burst-gap=1us count=6", false);
    g_autoptr(pks_schedule) schedule = pks_schedule_new(program, 0, 1, NULL);
    pks_slots slots;
    pks_schedule_take(schedule, 0, &slots, NULL);
    g_assert_cmpuint(slots.count, ==, 3);
    pks_schedule_take(schedule, 500, &slots, NULL);
    g_assert_cmpuint(slots.count, ==, 0);
    g_assert_cmpuint(pks_schedule_due_ns(schedule), ==, 1500);
}

/* How many waits of 3 ms, one in each stretch, it takes; 0 if a thousand do not. */
static uint64_t waits_until_realtime(uint64_t stretch_ns)
{
    pks_precedence precedence = {0};
    for (uint64_t waits = 1; waits <= 1000; waits++)
        if (pks_precedence_is_due(&precedence, waits * 3 * PKS_NS_PER_MS, stretch_ns))
            return waits;
    return 0;
}

static void test_only_a_busy_host_costs_exact_gaps(void)
{
    g_assert_cmpuint(waits_until_realtime(PKS_NS_PER_S), ==, 0);
    g_assert_cmpuint(waits_until_realtime(6 * PKS_NS_PER_MS), ==, 4);
}

/* A neighbour that takes the CPU for 100 us at a time never causes a long stall. */
static void test_short_stalls_add_up_to_setbacks(void)
{
    pks_pacer pacer = pks_pacer_make(0.1, (pks_pacing){0}, 0);
    for (uint64_t i = 1; i <= 100; i++) {
        pks_pacer_schedule_ns(&pacer, pks_pacer_release_ns(&pacer, i * PKS_NS_PER_MS) + 100 * PKS_NS_PER_US);
        if (i == 10)
            g_assert_cmpuint(pks_pacer_setbacks(&pacer), ==, 0);
    }
    g_assert_cmpuint(pacer.held_up_ns, ==, 0);
    g_assert_cmpuint(pks_pacer_setbacks(&pacer), ==, 2);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/pacing/workers-share-one-schedule", test_workers_share_one_schedule);
    g_test_add_func("/pacing/workers-share-unlike-streams", test_workers_share_unlike_streams);
    g_test_add_func("/pacing/round-is-exact-after-2-to-the-32-frames",
                    test_round_is_exact_after_2_to_the_32_frames);
    g_test_add_func("/pacing/counts-are-exact-after-a-month", test_counts_are_exact_after_a_month);
    g_test_add_func("/pacing/timeline-does-not-drift", test_timeline_does_not_drift);
    g_test_add_func("/pacing/catch-up-is-bounded-and-complete", test_catch_up_is_bounded_and_complete);
    g_test_add_func("/pacing/caught-up-is-the-lag-made-up", test_caught_up_is_the_lag_made_up);
    g_test_add_func("/pacing/no-catch-up", test_no_catch_up);
    g_test_add_func("/pacing/flat-out-pause-counts-from-the-send", test_flat_out_pause_counts_from_the_send);
    g_test_add_func("/pacer/of-a-test", test_a_tests_pacing);
    g_test_add_func("/pacing/only-a-busy-host-costs-exact-gaps", test_only_a_busy_host_costs_exact_gaps);
    g_test_add_func("/pacing/short-stalls-add-up-to-setbacks", test_short_stalls_add_up_to_setbacks);
    return g_test_run();
}
