#include "base/clock.h"
#include "report/tx.h"
#include "report/tx_text.h"

/* A second of minimum frames at 40 Gbit/s must read as line rate, and no more. */
static void test_line_rate(void)
{
    pks_tx_counts counts = {.frames = 59523809, .bytes = UINT64_C(59523809) * 60};
    json_auto_t *report = json_pack("{s:f,s:I,s:o}", "duration_s", 1.0, "link_speed_bps",
                                    (json_int_t)40000000000, "tx", pks_tx_counts_json(&counts, PKS_NS_PER_S));
    g_autofree char *summary = pks_tx_text_summary(report, 0);
    g_assert_cmpstr(summary, ==,
                    "Sent 59,523,809 frames (3,571,428,540 bytes) in 1.00 s\n"
                    "  wire rate   40.000 Gbit/s (100.0% of 40.000 Gbit/s)\n"
                    "  data rate   28.571 Gbit/s\n"
                    "  frame rate  59.524 Mpps\n");
}

static pks_rate_outcome outcome(uint64_t elapsed_us, uint64_t behind_us)
{
    return pks_judge_rate(&(pks_tx_totals){.elapsed_ns = elapsed_us * 1000, .behind_ns = behind_us * 1000},
                          &(pks_send_options){.rate_tolerance = 0.01});
}

static void test_rate_outcome(void)
{
    g_assert_cmpint(outcome(0, 0), ==, PKS_RATE_REACHED);
    g_assert_cmpint(outcome(2000, 1000), ==, PKS_RATE_REACHED);
    g_assert_cmpint(outcome(60000000, 500000), ==, PKS_RATE_REACHED);
    g_assert_cmpint(outcome(1000000, 100000), ==, PKS_RATE_SLIPPED);
    g_assert_cmpint(outcome(1000000, 100001), ==, PKS_RATE_MISSED);
}

static void assert_advice(const char *backend, const char *mode, const char *advice)
{
    json_auto_t *report = json_pack("{s:b,s:s,s:s}", "rate_reached", false, "backend", backend, "mode", mode);
    g_autofree char *shortfall = pks_tx_text_shortfall(report);
    g_assert_cmpstr(strstr(shortfall, "larger frames, ") + strlen("larger frames, "), ==, advice);
}

static void test_advice_names_only_faster_ports(void)
{
    assert_advice("raw", "", "an xdp: or dpdk: port, or a lower rate");
    assert_advice("xdp", "zero-copy", "a dpdk: port, or a lower rate");
    assert_advice("dpdk", "", "or a lower rate");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/tx-report/line-rate", test_line_rate);
    g_test_add_func("/tx-report/rate-outcome", test_rate_outcome);
    g_test_add_func("/tx-report/advice-names-only-faster-ports", test_advice_names_only_faster_ports);
    return g_test_run();
}
