#include "methods/link_test.h"
#include "testing.h"

static bool test(cli_job *job, GError **error)
{
    g_autoptr(pks_trial) trial = pks_link_test_run(job->session, error);
    if (!trial)
        return false;
    job->verdict = pks_verdict_of(trial->findings);
    job->report = pks_link_test_json(job->session, trial);
    job->failure = g_steal_pointer(&trial->run.failure);
    g_autofree char *figures = pks_trial_text(trial, job->report);
    cli_say("%s", figures);
    return true;
}

static cli_exit run_plan(const pks_plan *plan)
{
    return cli_run_test(plan, test);
}

const cli_command cli_command_test = {
    .name = "test",
    .arguments = "--tx PORT --rx PORT [STREAM...]",
    .summary = "send, receive, and say whether the link passed",
    .description = "With no stream, it sends 1514-byte UDP frames from 128 source addresses. Streams\n"
                   "with no rate fill the link, and a test with no limit lasts 10 s. The exit status\n"
                   "is 0 for a pass, 1 for a fail, and 3 if the tester itself fell short.\n\n"
                   "  pktsmith test --tx eth1 --rx eth2 size=9000 --duration 15m --report link.html\n"
                   "  pktsmith test --tx eth1 --rx ssh://far/eth1 rate=1G --bidirectional",
    .plan_kind = PKS_FOR_TEST,
    .default_source = PKS_TEST_STREAM " " PKS_TEST_SIZE,
    .run_plan = run_plan,
};
