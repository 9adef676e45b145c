#include "engine/neighbour.h"
#include "engine/reflector.h"
#include "listening.h"
#include "report/json.h"
#include "report/rx.h"

static json_t *change_json(const pks_reflector_counts *before, const pks_reflector_counts *now)
{
    return json_pack("{so so so so so}", "frames", pks_json_count(now->frames - before->frames), "bytes",
                     pks_json_count(now->bytes - before->bytes), "answered",
                     pks_json_count(now->answered - before->answered), "foreign",
                     pks_json_count(now->foreign - before->foreign), "tester_drops",
                     pks_json_count(now->tester_drops - before->tester_drops));
}

typedef struct {
    pks_reflector_options options;
    bool is_forced;
    pks_reflector *reflector;
    pks_reflector_counts reported; /* at the end of the last interval */
} reflection;

static bool ask(void *context, const pks_port_info *port, pks_port_needs *needs, GError **error)
{
    const reflection *own = context;
    *needs = pks_reflector_port_needs(port, needs->rx_queues);
    needs->reflects_unsigned = own->options.takes_all;
    return !own->options.takes_all || !port->holds_default_route || own->is_forced ||
           pks_fail(error, PKS_ERROR_GUARD,
                    "%s holds this host's default route, so --all would send its real traffic back; add "
                    "--force if that is meant",
                    port->link.name);
}

static bool start(void *context, pks_port *port, GError **error)
{
    reflection *own = context;
    return pks_neighbour_announce(port, NULL, own->options.addresses, error) &&
           (own->reflector = pks_reflector_start(port, &own->options, error));
}

static bool wait_for_end(void *context, uint64_t timeout_ns)
{
    return pks_reflector_wait(((reflection *)context)->reflector, timeout_ns);
}

static bool stop(void *context, GError **error)
{
    return pks_reflector_finish(((reflection *)context)->reflector, error);
}

static void on_begin(cli_job *job, G_GNUC_UNUSED const pks_run *run, G_GNUC_UNUSED uint64_t expected_ns)
{
    cli_listening_begin(job, "Reflecting");
}

static void on_sample(cli_job *job, const pks_sample *sample)
{
    reflection *own = job->context;
    json_auto_t *interval = cli_listening_interval(job, sample);
    pks_reflector_counts now = pks_reflector_read(own->reflector);
    json_object_set_new(interval, "reflected", change_json(&own->reported, &now));
    pks_rx_counts change = {.frames = now.frames - own->reported.frames,
                            .bytes = now.bytes - own->reported.bytes};
    pks_rx_rates rates = pks_rx_rates_over(&change, (double)sample->interval_ns);
    g_autofree char *figures =
        g_strdup_printf("%14s wire  %12s  %s frames", pks_format_bps(rates.wire_bps).text,
                        pks_format_pps(rates.pps).text, pks_format_count(now.frames).text);
    cli_listening_show(sample, interval, figures);
    own->reported = now;
}

static bool reflect(cli_job *job, GError **error)
{
    reflection *own = job->context;
    own->options.addresses = job->session->config->ports->addresses;
    own->options.cpus = job->session->config->ports->rx_cpus;
    bool has_run = cli_listen(job, (pks_loop){0}, error);
    pks_reflector_free(own->reflector);
    if (!has_run)
        return false;
    const pks_reflector_counts *counts = &own->reported;
    json_object_set_new(job->report, "reflected", change_json(&(pks_reflector_counts){0}, counts));
    cli_say("Reflected %s frame%s (%s bytes)\n", pks_format_count(counts->frames).text,
            counts->frames == 1 ? "" : "s", pks_format_count(counts->bytes).text);
    if (counts->answered)
        cli_say("  answered    %s, by ARP or neighbour discovery\n", pks_format_count(counts->answered).text);
    if (counts->foreign)
        cli_say("  foreign     %s, left alone\n", pks_format_count(counts->foreign).text);
    if (counts->tester_drops)
        pks_warn(
            job->warnings,
            "this host dropped frames itself (%s), which the far end sees as loss; try a lower rate, more "
            "--threads, or an xdp: or dpdk: port",
            pks_format_count(counts->tester_drops).text);
    job->verdict = counts->tester_drops ? PKS_INCONCLUSIVE : PKS_PASS;
    return true;
}

static cli_exit run_reflect(const pks_plan *plan, const char *const *words)
{
    reflection own = {.options.takes_all = pks_plan_flag(plan, "all"),
                      .is_forced = pks_plan_flag(plan, "force")};
    pks_listener listener = {&own, true, ask, start, wait_for_end, stop};
    return cli_run_listening(plan, words, &(cli_job_kind){NULL, &listener, on_begin, on_sample, reflect},
                             &own);
}

static const pks_option options[] = {
    {"all", 0, PKS_VALUE_FLAG, 0, NULL, NULL, "All frames",
     "also turn round unicast frames that are not signed", NULL},
    CLI_LISTENING_OPTIONS,
    {"force", 0, PKS_VALUE_FLAG, 0, NULL, NULL, "Force",
     "allow --all on the interface that holds the default route", NULL},
    {0},
};

const cli_command cli_command_reflect = {
    .name = "reflect",
    .arguments = "-i PORT",
    .summary = "send test frames back where they came from",
    .description = "It swaps each frame's MACs, IP addresses and ports, so the other end can test the\n"
                   "round trip on one port and one clock. It runs until --duration or Ctrl-C.\n\n"
                   "  pktsmith reflect -i eth2\n"
                   "  pktsmith test --tx eth1 --rx eth1 eth/ip/udp rate=1G --duration 10s",
    .options = options,
    .run = run_reflect,
};
