#include "acceptance.h"

static bool benchmark(pks_session *session, cli_test_outcome *outcome, GError **error)
{
    g_autoptr(pks_rfc2544) result = pks_rfc2544_run(session, error);
    if (!result)
        return false;
    outcome->verdict = result->verdict;
    outcome->report = pks_rfc2544_json(session, result);
    outcome->text = pks_acceptance_text_tables(outcome->report);
    outcome->failure = g_steal_pointer(&result->failure);
    return true;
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
