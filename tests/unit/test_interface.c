/* Facts about a veth pair, in a network namespace that the test makes for itself. */
#include <sched.h>

#include "host/statistics.h"

static bool make_wire(void)
{
    if (unshare(CLONE_NEWNET) != 0)
        return false;
    int status;
    return g_spawn_command_line_sync("ip link add near type veth peer name far", NULL, NULL, &status, NULL) &&
           status == 0;
}

static void test_driver_statistics(void)
{
    if (!make_wire()) {
        g_test_skip("needs root, for a network namespace");
        return;
    }
    pks_interface near;
    g_assert_true(pks_interface_find("near", &near, NULL));
    pks_reading reading;
    g_assert_true(pks_reading_take(&reading, &near));
    g_assert_false(pks_reading_hides_drops(&reading));

    /* The kernel's own answer to ethtool -S, which has none of this driver's counters. */
    g_strlcpy(near.driver, "mlx4_en", sizeof near.driver);
    g_assert_true(pks_reading_take(&reading, &near));
    g_assert_true(pks_reading_hides_drops(&reading));
}

static uint64_t drops_between(const char *driver, uint64_t before, uint64_t after)
{
    pks_reading last = {.driver = pks_driver_find(driver, true)}, now = last;
    pks_reading_add(&last, "rx_dropped", before);
    pks_reading_add(&now, "rx_dropped", after);
    uint64_t totals[PKS_STAT_COUNT] = {0};
    pks_reading_advance(&last, &now, totals);
    return totals[PKS_STAT_OWN_DROPS];
}

static void test_wraps_and_resets(void)
{
    g_assert_cmpuint(drops_between("mlx4_en", 10, 15), ==, 5);
    g_assert_cmpuint(drops_between("mlx4_en", UINT32_MAX - 1, 3), ==, 5);
    g_assert_cmpuint(drops_between("mlx4_en", 1000, 3), ==, 3);
    g_assert_cmpuint(drops_between("ice", UINT32_MAX - 1, 3), ==, 3);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/interface/driver_statistics", test_driver_statistics);
    g_test_add_func("/interface/wraps_and_resets", test_wraps_and_resets);
    return g_test_run();
}
