#include "testing.h"

static bool benchmark(cli_job *job, GError **error)
{
    g_autoptr(pks_rfc2544) result = pks_rfc2544_run(job->session, error);
    if (result)
        cli_end_procedure(job, &result->procedure, pks_rfc2544_json(job->session, result));
    return result;
}

static cli_exit run_plan(const pks_plan *plan)
{
    return cli_run_test(plan, benchmark);
}

const cli_command cli_command_rfc2544 = {
    .name = "rfc2544",
    .arguments = "--tx PORT --rx PORT [STREAM...]",
    .summary = "find an isolated link's throughput, latency, loss and buffers",
    .description = "It overloads the link on purpose, so it is for isolated links only, never for a\n"
                   "network in service (RFC 6815); use y1564 there. The RFC's durations take many\n"
                   "hours; the report notes where they were shortened. --rate caps the search.\n\n"
                   "  pktsmith rfc2544 --tx eth1 --rx eth2 --report lab.html\n"
                   "  pktsmith rfc2544 --tx eth1 --rx eth2 --tests throughput --frames 1518 --trial 5s",
    .plan_kind = PKS_FOR_RFC2544,
    .default_source = PKS_TEST_STREAM,
    .run_plan = run_plan,
};
