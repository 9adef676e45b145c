#include "report/sockets/tcp.h"
#include "testing.h"

static void show_interval(void *job, const pks_sample *sample, const pks_tcp_transfer *rates, size_t count)
{
    json_auto_t *interval = pks_tcp_interval_json(sample, rates, count);
    g_autofree char *line = pks_tcp_interval_text(sample, rates, count);
    cli_show_interval(job, sample, interval, line);
}

static bool measure(cli_job *job, GError **error)
{
    g_auto(pks_tcp_config) config = {0};
    if (!pks_tcp_config_read(job->plan, &config, error))
        return false;
    cli_test_towards(job, &config.socket);
    g_autoptr(pks_rfc6349) result =
        pks_rfc6349_run(&config, job->observer, show_interval, job->warnings, error);
    if (!result)
        return false;
    cli_end_procedure(job, &result->procedure, pks_rfc6349_json(result));
    g_autofree char *text = pks_rfc6349_text(job->report);
    cli_say("%s", text);
    return true;
}

static cli_exit run_plan(const pks_plan *plan)
{
    return cli_run_test(plan, measure);
}

const cli_command cli_command_rfc6349 = {
    .name = "rfc6349",
    .arguments = "--to ADDRESS --far ssh://HOST|--iperf3",
    .summary = "measure a path's TCP throughput, and say what limits it",
    .description = "It finds the path's MTU and round trip, then fills it each way with one and with\n"
                   "several connections. Where a host's buffers or CPU are the limit, the verdict is\n"
                   "inconclusive and gives the remedy. It needs no privilege.\n\n"
                   "  pktsmith rfc6349 --to 198.19.0.2 --far ssh://far --link-speed 10G\n"
                   "  pktsmith rfc6349 --to 198.19.0.2 --iperf3 --link-speed 1G --report tcp.pdf",
    .plan_kind = PKS_FOR_RFC6349,
    .run_plan = run_plan,
};
