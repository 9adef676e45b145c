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
    pks_interface near, far;
    g_assert_true(pks_interface_find("near", &near, NULL));
    g_assert_true(pks_interface_find("far", &far, NULL));
    uint64_t value = 0;
    g_assert_true(pks_nic_read_statistic(&near, "peer_ifindex", &value));
    g_assert_cmpuint(value, ==, (uint64_t)far.index);
    g_assert_true(pks_nic_read_statistic(&near, "rx_queue_0_drops", &value));
    g_assert_cmpuint(value, ==, 0);
    g_assert_false(pks_nic_read_statistic(&near, "peer", &value));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/interface/driver_statistics", test_driver_statistics);
    return g_test_run();
}
