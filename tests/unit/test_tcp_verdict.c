#include <math.h>

#include "methods/tcp/rfc6349.h"

static const pks_tcp_path PATH = {.mtu = 1500, .rtt_ns = 25000000, .link_bps = 100000000};

/* Half of the ideal rate, with ample buffers and idle hosts. */
static pks_tcp_transfer slow_transfer(void)
{
    return (pks_tcp_transfer){.connections = 1,
                              .bps = 47e6,
                              .sent_bytes = 1e9,
                              .rtt_ns = 26e6,
                              .mss = 1460,
                              .mtu = 1500,
                              .send_buffer_bytes = 4e6,
                              .receive_window_bytes = 3e6,
                              .busy_share = 1};
}

/* Sections 4.1.1, 4.2.1 and 4.3.1. */
static void test_examples_of_the_rfc(void)
{
    pks_tcp_transfer t = slow_transfer();
    t.sent_bytes = 102000;
    t.resent_bytes = 2000;
    t.rtt_ns = 32e6;
    t.receive_window_bytes = 64000;
    pks_tcp_assess(&t, &PATH, 1.1);
    g_assert_cmpfloat(t.ideal_bps, ==, 8127.0 * 1460 * 8);
    g_assert_cmpfloat_with_epsilon(t.transfer_time_ratio, 2.0196, 0.0001);
    g_assert_cmpfloat_with_epsilon(t.efficiency_percent, 98.04, 0.005);
    g_assert_cmpfloat_with_epsilon(t.buffer_delay_percent, 28, 1e-9);
    g_assert_cmpfloat_with_epsilon(t.achievable_bps, 20.48e6, 1);
    g_assert_cmpuint(pks_tcp_bdp_bytes(&PATH), ==, 312500);
}

#define EXPECT_LIMIT(name, ...)                                                                              \
    do {                                                                                                     \
        pks_tcp_transfer t = slow_transfer();                                                                \
        __VA_ARGS__;                                                                                         \
        pks_tcp_assess(&t, &PATH, 1.1);                                                                      \
        g_assert_cmpstr(pks_tcp_limit_name(t.limited_by), ==, name);                                         \
    } while (0)

static void test_limits(void)
{
    EXPECT_LIMIT("link", t.bps = 90e6, t.near_cpu_share = 1, t.window_limited_share = 1);
    EXPECT_LIMIT("link", t.loss_share = 1e-7);
    EXPECT_LIMIT("loss", t.loss_share = 1e-3);
    EXPECT_LIMIT("loss", t.loss_share = 0.1, t.window_limited_share = 0.5);
    EXPECT_LIMIT("loss", t.bps = 0);
    EXPECT_LIMIT("cpu", t.far_cpu_share = 0.95, t.window_limited_share = 0.5);
    EXPECT_LIMIT("cpu", t.near_cpu_share = 0.7);
    EXPECT_LIMIT("link", t.near_cpu_share = 0.7, t.rtt_ns = 80e6);
    EXPECT_LIMIT("cpu", t.busy_share = 0.5);
    EXPECT_LIMIT("send_buffer", t.send_buffer_bytes = 200e3);
    EXPECT_LIMIT("send_buffer", t.buffer_limited_share = 0.4);
    EXPECT_LIMIT("receive_window", t.receive_window_bytes = 160e3, t.loss_share = 1e-4);
}

static void test_a_full_queue_is_not_a_small_window(void)
{
    EXPECT_LIMIT("link", t.rtt_ns = 500e6, t.window_limited_share = 1);
    EXPECT_LIMIT("receive_window", t.rtt_ns = 65e6, t.window_limited_share = 1,
                 t.receive_window_bytes = 2920);
}

static void test_a_sender_with_no_counts_is_blamed_last(void)
{
    EXPECT_LIMIT("send_buffer", t.sent_bytes = t.send_buffer_bytes = t.busy_share = NAN);
    EXPECT_LIMIT("link", t.sent_bytes = t.send_buffer_bytes = t.busy_share = NAN, t.rtt_ns = 80e6);
}

static pks_verdict verdict_on(pks_tcp_transfer t, uint64_t given_bps, uint64_t port_bps)
{
    pks_rfc6349 result = {.procedure = pks_procedure_make(),
                          .config = &(pks_tcp_config){.link_speed_bps = given_bps, .max_ratio = 1.1},
                          .path = PATH,
                          .transfers = g_array_new(false, false, sizeof t)};
    result.path.port_bps = port_bps;
    t.is_whole = true;
    pks_tcp_assess(&t, &result.path, 1.1);
    g_array_append_val(result.transfers, t);
    pks_rfc6349_judge(&result, NULL);
    g_array_unref(result.transfers);
    pks_procedure_clear(&result.procedure);
    return result.procedure.verdict;
}

static void test_only_the_link_fails(void)
{
    pks_tcp_transfer t = slow_transfer();
    t.late_bps = t.bps;
    g_assert_cmpint(verdict_on(t, PATH.link_bps, 0), ==, PKS_FAIL);
    g_assert_cmpint(verdict_on(t, 0, PATH.link_bps), ==, PKS_INCONCLUSIVE);
    g_assert_cmpint(verdict_on(t, PATH.link_bps, PATH.link_bps / 2), ==, PKS_INCONCLUSIVE);
    t.late_bps = 1.2 * t.bps;
    g_assert_cmpint(verdict_on(t, PATH.link_bps, 0), ==, PKS_INCONCLUSIVE);
    t.loss_share = 1e-3;
    g_assert_cmpint(verdict_on(t, PATH.link_bps, 0), ==, PKS_FAIL);
    t.sent_bytes = NAN;
    g_assert_cmpint(verdict_on(t, PATH.link_bps, 0), ==, PKS_INCONCLUSIVE);
    t.bps = 86.3e6;
    g_assert_cmpint(verdict_on(t, PATH.link_bps, 0), ==, PKS_PASS);
    t.bps = 86.2e6;
    g_assert_cmpint(verdict_on(t, PATH.link_bps, 0), ==, PKS_INCONCLUSIVE);
}

static void test_a_dead_path_fails_whatever_its_speed(void)
{
    pks_tcp_transfer t = slow_transfer();
    t.bps = 0;
    g_assert_cmpint(verdict_on(t, 0, 0), ==, PKS_FAIL);
}

static void test_a_stall_is_named(void)
{
    pks_tcp_transfer t = slow_transfer();
    pks_rfc6349 result = {.procedure = pks_procedure_make(),
                          .config = &(pks_tcp_config){.link_speed_bps = PATH.link_bps, .max_ratio = 1.1},
                          .path = PATH,
                          .transfers = g_array_new(false, false, sizeof t)};
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    t.is_whole = true;
    t.longest_stall_ns = 15e9;
    pks_tcp_assess(&t, &PATH, 1.1);
    g_array_append_val(result.transfers, t);
    pks_rfc6349_judge(&result, warnings);
    g_assert_nonnull(strstr(result.procedure.reasons->pdata[0], "stood still for 15.0 s"));
    g_assert_cmpstr(warnings->pdata[0], ==, "forward, 1 connection: nothing got through for 15.0 s");
    g_array_unref(result.transfers);
    pks_procedure_clear(&result.procedure);
}

static void test_an_ample_window_gives_no_achievable_rate_without_a_speed(void)
{
    pks_tcp_transfer t = slow_transfer();
    pks_tcp_assess(&t, &(pks_tcp_path){.mtu = 1500, .rtt_ns = PATH.rtt_ns}, 1.1);
    g_assert_true(isnan(t.achievable_bps));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/tcp/examples-of-the-rfc", test_examples_of_the_rfc);
    g_test_add_func("/tcp/limits", test_limits);
    g_test_add_func("/tcp/a-full-queue-is-not-a-small-window", test_a_full_queue_is_not_a_small_window);
    g_test_add_func("/tcp/a-sender-with-no-counts-is-blamed-last",
                    test_a_sender_with_no_counts_is_blamed_last);
    g_test_add_func("/tcp/only-the-link-fails", test_only_the_link_fails);
    g_test_add_func("/tcp/a-dead-path-fails-whatever-its-speed", test_a_dead_path_fails_whatever_its_speed);
    g_test_add_func("/tcp/a-stall-is-named", test_a_stall_is_named);
    g_test_add_func("/tcp/an-ample-window-gives-no-achievable-rate-without-a-speed",
                    test_an_ample_window_gives_no_achievable_rate_without_a_speed);
    return g_test_run();
}
