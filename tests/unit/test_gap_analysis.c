#include <glib/gstdio.h>
#include <unistd.h>

#include "capture/writer.h"
#include "report/analysis/analysis.h"

enum {
    FRAMES = 3000
};

static pks_bursts count_bursts_plainly(const uint64_t *times_ns, size_t count, uint64_t threshold_ns)
{
    pks_bursts bursts = {0};
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && times_ns[end] - times_ns[end - 1] <= threshold_ns;)
            end++;
        if (end - first < 2)
            continue;
        bursts.count++;
        bursts.frames += end - first;
        bursts.length_ns += times_ns[end - 1] - times_ns[first];
        if (end - first > bursts.largest.frames)
            bursts.largest = (pks_burst){.start_ns = times_ns[first], .frames = end - first};
    }
    return bursts;
}

static void check_bursts(const uint64_t *times_ns, size_t count, uint64_t threshold_ns)
{
    g_autofree pks_gap_histogram *gaps = g_new0(pks_gap_histogram, 1);
    pks_burst_finder *finder = pks_burst_finder_new(threshold_ns);
    for (size_t i = 0; i < count; i++) {
        pks_burst_finder_add(finder, times_ns[i], 100);
        if (i > 0)
            pks_gap_histogram_add(gaps, times_ns[i] - times_ns[i - 1]);
    }
    const pks_bursts *found = pks_burst_finder_finish(finder, gaps);
    pks_bursts expected = count_bursts_plainly(times_ns, count, found->threshold_ns);
    g_assert_cmpuint(found->count, ==, expected.count);
    g_assert_cmpuint(found->frames, ==, expected.frames);
    g_assert_cmpuint(found->length_ns, ==, expected.length_ns);
    g_assert_cmpuint(found->largest.frames, ==, expected.largest.frames);
    g_assert_cmpuint(found->largest.start_ns, ==, expected.largest.start_ns);

    for (guint i = 0; found->count && i + 1 < found->zoom->len; i++) {
        const pks_mark *mark = &g_array_index(found->zoom, pks_mark, i);
        g_assert_cmpuint(mark->time_ns, ==, times_ns[mark->bytes_before / 100]);
        g_assert_cmpuint(mark->bytes_before, <, mark[1].bytes_before);
    }
    pks_burst_finder_free(finder);
}

static void test_bursts_match_a_plain_count(void)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(8);
    static uint64_t times_ns[FRAMES];
    for (int round = 0; round < 100; round++) {
        int most_bits = g_rand_int_range(chance, 2, 30);
        size_t count = (size_t)g_rand_int_range(chance, 1, FRAMES);
        for (size_t i = 1; i < count; i++)
            times_ns[i] =
                times_ns[i - 1] + (g_rand_int(chance) >> (32 - g_rand_int_range(chance, 1, most_bits)));
        check_bursts(times_ns, count, 0);
        check_bursts(times_ns, count, (uint64_t)g_rand_int_range(chance, 1, 1 << most_bits));
    }
}

static bool stop_past_half(double fraction, void *last)
{
    g_assert_cmpfloat(fraction, >=, *(double *)last);
    *(double *)last = fraction;
    return fraction < 0.5;
}

static void test_cancelling(void)
{
    g_autofree char *path = NULL;
    close(g_file_open_tmp("gaps-XXXXXX.pcap", &path, NULL));
    g_autoptr(pks_capture_writer) writer = pks_capture_create(path, PKS_PCAP_NANOSECONDS, NULL);
    for (uint64_t i = 0; i < 100000; i++)
        pks_capture_write(writer, &(pks_record){(uint8_t[14]){0}, 14, 60, i * 1000, 0}, NULL);
    g_assert_true(pks_capture_commit(writer, NULL));

    double fraction = 0;
    GError *error = NULL;
    pks_analysis_options options = {.on_progress = stop_past_half, .context = &fraction};
    g_assert_null(pks_analyze((const char *[]){path, NULL}, &options, NULL, &error));
    g_assert_no_error(error);
    g_assert_cmpfloat_with_epsilon(fraction, 0.6, 0.1);
    g_unlink(path);
}

static void analyze_whatever(const char *path)
{
    g_autoptr(GError) error = NULL;
    pks_analysis_options options = {.bottleneck_bps = 1000000000};
    g_autoptr(pks_analysis) analysis = pks_analyze((const char *[]){path, NULL}, &options, NULL, &error);
    if (!analysis) {
        g_assert_error(error, PKS_ERROR, PKS_ERROR_INPUT);
        return;
    }
    json_auto_t *report = pks_analysis_json(analysis, NULL, NULL);
    g_assert_cmpint(json_integer_value(json_object_get(report, "frames")), >, 0);
    g_free(pks_analysis_text(analysis, analysis));
    g_autoptr(GPtrArray) charts = pks_analysis_charts(analysis, NULL);
    for (guint i = 0; i < charts->len; i++)
        g_free(pks_chart_to_svg(charts->pdata[i], 600, 300));
}

static void test_damaged_captures(void)
{
    static const uint8_t link_types[] = {1, 1, 1, 0, 101, 113};
    static const uint8_t starts[][24] = {
        {[12] = 0x08, 0x00, 0x45, [23] = 6},
        {[12] = 0x86, 0xdd, 0x60, [20] = 44},
        {[12] = 0x86, 0xdd, 0x60},
        {0x45, [4] = 0x60, [14] = 0x08},
    };
    g_autoptr(GRand) chance = g_rand_new_with_seed(4);
    g_autofree char *path = NULL, *whole = NULL;
    close(g_file_open_tmp("gaps-XXXXXX.pcap", &path, NULL));
    g_autoptr(pks_capture_writer) writer = pks_capture_create(path, PKS_PCAP_NANOSECONDS, NULL);
    for (uint32_t i = 0; i < 40; i++) {
        uint8_t frame[100] = {0};
        memcpy(frame, starts[i % G_N_ELEMENTS(starts)], sizeof *starts);
        pks_capture_write(writer, &(pks_record){frame, 14 + 2 * i, 100, (uint64_t)i * i * i, 0}, NULL);
    }
    gsize size = 0;
    g_assert_true(pks_capture_commit(writer, NULL) && g_file_get_contents(path, &whole, &size, NULL));

    for (int round = 0; round < (g_test_thorough() ? 5000 : 60); round++) {
        g_autofree uint8_t *bytes = g_memdup2(whole, size);
        bytes[20] = link_types[(size_t)round % sizeof link_types];
        for (int i = g_rand_int_range(chance, 0, 30); i > 0; i--)
            bytes[g_rand_int_range(chance, 0, (int)size)] = (uint8_t)g_rand_int(chance);
        g_file_set_contents_full(path, (char *)bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
        analyze_whatever(path);
    }
    g_unlink(path);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/gaps/bursts-match-a-plain-count", test_bursts_match_a_plain_count);
    g_test_add_func("/gaps/cancelling", test_cancelling);
    g_test_add_func("/gaps/damaged-captures", test_damaged_captures);
    return g_test_run();
}
