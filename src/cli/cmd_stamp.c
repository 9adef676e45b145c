#include "report/sockets/sockets.h"
#include "testing.h"

static bool measure(cli_job *job, GError **error)
{
    pks_stamp_config config;
    if (!pks_stamp_config_read(job->plan, &config, error))
        return false;
    cli_test_towards(job, &config.socket);
    g_autoptr(pks_stamp) stamp = pks_stamp_run(&config, job->observer, job->warnings, error);
    if (!stamp)
        return false;
    g_autofree char *text = pks_stamp_text(stamp);
    cli_say("%s", text);
    cli_end_procedure(job, &stamp->procedure, pks_stamp_json(stamp));
    return true;
}

static cli_exit run_plan(const pks_plan *plan)
{
    return cli_run_test(plan, measure);
}

const cli_command cli_command_stamp = {
    .name = "stamp",
    .arguments = "--to ADDRESS",
    .summary = "measure delay and loss against a router's STAMP reflector",
    .description = "The far end is any STAMP or TWAMP Light reflector, in unauthenticated mode.\n"
                   "Latency is the round trip less the reflector's own time. A stateful reflector\n"
                   "also tells in which direction packets were lost. It needs no privilege.\n\n"
                   "  pktsmith stamp --to 198.19.0.1 --duration 5m --max-latency 20ms",
    .plan_kind = PKS_FOR_STAMP,
    .run_plan = run_plan,
};
