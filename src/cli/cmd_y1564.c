#include "testing.h"

static bool activate(cli_job *job, GError **error)
{
    g_autoptr(pks_y1564) result = pks_y1564_run(job->session, error);
    if (result)
        cli_end_procedure(job, &result->procedure, pks_y1564_json(job->session, result));
    return result;
}

static cli_exit run_plan(const pks_plan *plan)
{
    return cli_run_test(plan, activate);
}

const cli_command cli_command_y1564 = {
    .name = "y1564",
    .arguments = "--tx PORT --rx PORT STREAM...",
    .summary = "test services against their committed rates and limits",
    .description = "Each stream is a service with cir= and maybe eir=. Each is first tested alone, in\n"
                   "steps up to its committed rate, at its excess rate, and above that to see it\n"
                   "policed; with cbs= and ebs=, in bursts too. Then all run together for --duration\n"
                   "(15 min unless given). It follows the method of ITU-T Y.1564, and claims no\n"
                   "conformance to it.\n\n"
                   "  pktsmith y1564 --tx eth1 --rx eth2 cir=500M eir=100M --max-latency 5ms",
    .plan_kind = PKS_FOR_Y1564,
    .default_source = PKS_TEST_STREAM,
    .run_plan = run_plan,
};
