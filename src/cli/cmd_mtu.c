#include "testing.h"

static bool measure(cli_job *job, GError **error)
{
    g_autoptr(pks_mtu) result = pks_mtu_run(job->session, error);
    if (result)
        cli_end_procedure(job, &result->procedure, pks_mtu_json(job->session, result));
    return result;
}

static cli_exit run_plan(const pks_plan *plan)
{
    return cli_run_test(plan, measure);
}

const cli_command cli_command_mtu = {
    .name = "mtu",
    .arguments = "--tx PORT --rx PORT [STREAM...]",
    .summary = "find the largest frame that gets through",
    .description = "It finds each stream's largest frame to the byte, without the FCS, and says whether\n"
                   "larger ones vanish, are answered or are fragmented, or whether its own port is the\n"
                   "limit. Through a router, --tx-address lets it hear the answers.\n\n"
                   "  pktsmith mtu --tx eth1 --rx eth2\n"
                   "  pktsmith mtu --tx eth1 --rx ssh://far/eth1 --bidirectional --min-mtu 9000",
    .plan_kind = PKS_FOR_MTU,
    .default_source = PKS_TEST_STREAM,
    .run_plan = run_plan,
};
