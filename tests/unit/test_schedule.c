/* On a port, frames come from a round or a window where they can. They must be those of a file, which come
 * one by one from a merge. */
#include <glib/gstdio.h>
#include <unistd.h>

#include "capture/writer.h"
#include "programs.h"
#include "traffic/compiled.h"
#include "traffic/schedule/schedule.h"

enum {
    CAPTURED_FRAMES = 150,
    FLOWS = 11,
    MAX_WORKERS = 4,
    SOURCE_PORT_OFFSET = 34,
};

typedef struct {
    uint64_t time_ns, number;
    uint32_t stream, size;
    uint32_t flow; /* of a replayed frame */
} event;

static char *capture_path;

/* Every third frame goes the other way. */
static void write_capture(void)
{
    close(g_file_open_tmp("schedule-XXXXXX.pcap", &capture_path, NULL));
    g_autoptr(pks_capture_writer) writer = pks_capture_create(capture_path, PKS_PCAP_NANOSECONDS, NULL);
    for (uint32_t i = 0; i < CAPTURED_FRAMES; i++) {
        uint32_t port = 2000 + i * i % FLOWS;
        g_autofree char *line = g_strdup_printf(
            i % 3 ? "eth/ip/udp ip.src=198.18.0.1 ip.dst=198.19.0.1 udp.srcport=%u udp.dstport=9 size=%u"
                  : "eth/ip/udp ip.dst=198.18.0.1 ip.src=198.19.0.1 udp.dstport=%u udp.srcport=9 size=%u",
            port, 60 + i * 37 % 300);
        g_autoptr(pks_program) program = compile_line(line, true);
        const pks_frame *frame = pks_program_stream_frame(program, 0);
        pks_record record = {frame->bytes, frame->layout.size, frame->layout.size, i / 2 * (50 + i / 2), 0};
        g_assert_true(pks_capture_write(writer, &record, NULL));
    }
    g_assert_true(pks_capture_commit(writer, NULL));
}

static uint32_t flow_of(const uint8_t *frame)
{
    return MAX(pks_load16(frame + SOURCE_PORT_OFFSET), pks_load16(frame + SOURCE_PORT_OFFSET + 2)) - 2000U;
}

static GArray *play_into_file(const char *line, uint64_t *end_ns)
{
    g_autoptr(pks_program) program = compile_line(line, true);
    g_autoptr(pks_schedule) schedule = pks_schedule_new(program, 0, 1, NULL);
    g_autofree uint64_t *numbers = g_new0(uint64_t, program->stream_count);
    GArray *events = g_array_new(FALSE, FALSE, sizeof(event));
    for (uint64_t due_ns; (due_ns = pks_schedule_due_ns(schedule)) != PKS_FOREVER;) {
        pks_slots slots;
        g_assert_true(pks_schedule_take(schedule, due_ns, &slots, NULL));
        for (size_t i = 0; i < slots.count; i++) {
            const pks_replay_frame *frame = &slots.frames[i];
            event e = {slots.times_ns[i], numbers[slots.streams[i]]++, slots.streams[i], frame->size,
                       frame->bytes ? flow_of(frame->bytes) : 0};
            g_array_append_val(events, e);
        }
    }
    *end_ns = pks_schedule_end_ns(schedule);
    return events;
}

/* Which worker has a flow is the program's choice, so that is taken from the flow's first frame. */
static GArray *share_of(const pks_program *program, const GArray *all, uint32_t worker, uint32_t workers)
{
    GArray *own = g_array_new(FALSE, FALSE, sizeof(event));
    g_autofree uint32_t *owners = g_new0(uint32_t, (size_t)program->stream_count * FLOWS); /* from 1 */
    for (guint i = 0; i < all->len; i++) {
        const event *e = &g_array_index(all, event, i);
        const pks_flow_shares *shares = program->streams[e->stream].flow_shares;
        uint32_t *owner = &owners[e->stream * FLOWS + e->flow];
        if (!shares) {
            *owner = 1 + pks_program_worker_of(e->stream, e->number, workers);
        } else if (!*owner) {
            g_autofree pks_flow_deal *deal = pks_flow_shares_deal(shares, workers);
            *owner = 1 + pks_flow_deal_worker_of(deal, e->number);
        }
        if (*owner == 1 + worker)
            g_array_append_val(own, *e);
    }
    return own;
}

/* With a clock that is now on time, now far behind. Gives how many frames came by a short cut. */
static uint64_t follow(pks_schedule *schedule, const pks_program *program, const GArray *expected,
                       GRand *rand)
{
    const event *next = (const event *)(void *)expected->data;
    uint64_t now_ns = 0, left = expected->len, short_cuts = 0;
    for (uint64_t due_ns; (due_ns = pks_schedule_due_ns(schedule)) != PKS_FOREVER;) {
        if (left)
            g_assert_cmpuint(due_ns, <=, program->has_deadlines ? next->time_ns : now_ns);
        int most_late_ns = 30000 >> 5 * g_rand_int_range(rand, 0, 4);
        uint64_t late_ns = (uint64_t)g_rand_int_range(rand, 0, most_late_ns + 1);
        now_ns = MAX(now_ns, due_ns + late_ns);
        pks_slots slots;
        g_assert_true(pks_schedule_take(schedule, now_ns, &slots, NULL));
        g_assert_cmpuint(slots.count, <=, left);
        for (size_t i = 0; i < slots.count; i++, next++, left--) {
            g_assert_cmpuint(slots.streams[i], ==, next->stream);
            g_assert_cmpuint(next->time_ns, <=, now_ns);
            if (!program->streams[next->stream].replay)
                continue;
            g_assert_cmpuint(slots.frames[i].number, ==, next->number);
            g_assert_cmpuint(slots.frames[i].size, ==, next->size);
            g_assert_cmpuint(flow_of(slots.frames[i].bytes), ==, next->flow);
        }
        short_cuts += slots.times_ns ? 0 : slots.count;
    }
    g_assert_cmpuint(left, ==, 0);
    return short_cuts;
}

/* Gives the part of the frames that came by a short cut. */
static double assert_port_follows_file(const char *line, GRand *rand)
{
    g_test_message("%s", line);
    uint64_t file_end_ns, end_ns = 0, short_cuts = 0;
    g_autoptr(GArray) all = play_into_file(line, &file_end_ns);
    uint32_t workers = (uint32_t)g_rand_int_range(rand, 1, MAX_WORKERS + 1);
    g_autofree char *threaded = g_strdup_printf("%s --threads=%u", line, workers);
    g_autoptr(pks_program) program = compile_line(threaded, false);
    g_assert_null(workers > 1 ? pks_program_single_worker_reason(program) : NULL);
    for (uint32_t worker = 0; worker < workers; worker++) {
        g_autoptr(GArray) expected = share_of(program, all, worker, workers);
        g_autoptr(pks_schedule) schedule = pks_schedule_new(program, worker, workers, NULL);
        short_cuts += follow(schedule, program, expected, rand);
        end_ns = MAX(end_ns, pks_schedule_end_ns(schedule));
    }
    if (program->has_deadlines)
        g_assert_cmpuint(end_ns, ==, file_end_ns);
    return (double)short_cuts / MAX(all->len, 1);
}

#define ONE_OF(...)                                                                                          \
    ((const char *[]){__VA_ARGS__})[g_rand_int(rand) % G_N_ELEMENTS(((const char *[]){__VA_ARGS__}))]

static int rounds(void)
{
    return g_test_thorough() ? 20000 : 150;
}

static void test_paced_mixes(void)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(2544);
    double short_cuts = 0;
    for (int round = 0; round < rounds(); round++) {
        g_autoptr(GString) line = g_string_new(ONE_OF("", "", "--count=1777 ", "--count=300 "));
        g_string_append_printf(line, "--duration=%dus", g_rand_int_range(rand, 20, 150));
        for (int streams = g_rand_int_range(rand, 1, round % 10 ? 6 : 40); streams > 0; streams--) {
            if (g_rand_int(rand) % 16)
                g_string_append_printf(
                    line, " eth/ip/udp %s %s",
                    ONE_OF("size=60", "size=60", "size=imix", "size=60,60,60,60,9000", "size=random:64..99"),
                    ONE_OF("", "", "", "", "", "count=1", "count=230", "count=90 loop=5 loop-gap=9us",
                           "start=7us", "burst=3 burst-gap=5us"));
            else
                g_string_append_printf(line, " %s", capture_path);
            if (g_rand_int(rand) % 4)
                g_string_append_printf(line, " rate=%dM", g_rand_int_range(rand, 100, 20000));
            else
                g_string_append_printf(line, " %s", ONE_OF("gap=50ns", "gap=100ns", "rate=3pps"));
        }
        short_cuts += assert_port_follows_file(line->str, rand);
    }
    g_assert_cmpfloat(short_cuts / rounds(), >, 0.3);
}

/* Their frames keep falling on the same moments, or all but. */
static void test_rates_that_divide_each_other(void)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(3918);
    for (int round = 0; round < rounds(); round++) {
        g_autoptr(GString) line = g_string_new("--duration=60us");
        for (int streams = g_rand_int_range(rand, 2, 10); streams > 0; streams--) {
            const char *start = ONE_OF("", "start=0", "start=0", "start=21us");
            g_string_append_printf(line, " eth/ip/udp %s rate=%dG", start, g_rand_int_range(rand, 1, 7));
        }
        assert_port_follows_file(line->str, rand);
    }
}

static void test_flat_out_mixes(void)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(2889);
    double short_cuts = 0;
    for (int round = 0; round < rounds(); round++) {
        g_autoptr(GString) line = g_string_new(NULL);
        g_string_printf(line, "--count=%d", g_rand_int_range(rand, 1, 4000));
        for (int streams = g_rand_int_range(rand, 1, round % 10 ? 6 : 40); streams > 0; streams--)
            g_string_append_printf(line, " eth/ip/udp %s %s %s", ONE_OF("size=60", "size=imix"),
                                   ONE_OF("", "", "weight=3", "weight=0.7", "weight=1000"),
                                   ONE_OF("", "", "", "count=1", "count=500", "count=90 loop=5"));
        short_cuts += assert_port_follows_file(line->str, rand);
    }
    g_assert_cmpfloat(short_cuts / rounds(), >, 0.3);
}

static void test_lone_replays(void)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(1242);
    double short_cuts = 0;
    for (int round = 0; round < rounds(); round++) {
        const char *pace = ONE_OF("", "speed=0.37", "speed=9", "rate=7G", "rate=3.3Mpps", "data-rate=1G",
                                  "gap=70ns", "rate=max");
        g_autofree char *line =
            g_strdup_printf("%s %s %s %s", capture_path, pace,
                            ONE_OF("", "loop=3", "count=40", "count=300", "count=333", "loop=2 count=200",
                                   "loop=3 loop-gap=0"),
                            g_str_equal(pace, "rate=max") ? ONE_OF("", "--count=299")
                                                          : ONE_OF("", "--count=150", "--count=299",
                                                                   "--duration=9us", "--duration=61us"));
        short_cuts += assert_port_follows_file(line, rand);
    }
    g_assert_cmpfloat(short_cuts / rounds(), >, 0.9);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    write_capture();
    g_test_add_func("/schedule/paced-mixes", test_paced_mixes);
    g_test_add_func("/schedule/rates-that-divide-each-other", test_rates_that_divide_each_other);
    g_test_add_func("/schedule/flat-out-mixes", test_flat_out_mixes);
    g_test_add_func("/schedule/lone-replays", test_lone_replays);
    int status = g_test_run();
    g_unlink(capture_path);
    g_free(capture_path);
    return status;
}
