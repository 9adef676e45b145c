#include "base/clock.h"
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

static void close_interval(cli_listening *run, pks_reflector *reflector, pks_reflector_counts *reported,
                           bool is_shown)
{
    uint64_t interval_ns;
    json_auto_t *interval = cli_listening_close_interval(run, &interval_ns);
    pks_reflector_counts now = pks_reflector_read(reflector);
    json_object_set_new(interval, "reflected", change_json(reported, &now));
    cli_emit_interval(interval);

    pks_rx_counts change = {.frames = now.frames - reported->frames, .bytes = now.bytes - reported->bytes};
    pks_rx_rates rates = pks_rx_rates_over(&change, (double)interval_ns);
    g_autofree char *figures =
        g_strdup_printf("%14s wire  %12s  %s frames", pks_format_bps(rates.wire_bps).text,
                        pks_format_pps(rates.pps).text, pks_format_count(now.frames).text);
    if (is_shown)
        cli_listening_show(interval, figures);
    *reported = now;
}

static cli_exit summarise(cli_listening *run, const pks_reflector_counts *counts)
{
    json_object_set_new(run->report, "reflected", change_json(&(pks_reflector_counts){0}, counts));
    cli_say("Reflected %s frame%s (%s bytes)\n", pks_format_count(counts->frames).text,
            counts->frames == 1 ? "" : "s", pks_format_count(counts->bytes).text);
    if (counts->answered)
        cli_say("  answered    %s, by ARP or neighbour discovery\n", pks_format_count(counts->answered).text);
    if (counts->foreign)
        cli_say("  foreign     %s, left alone\n", pks_format_count(counts->foreign).text);
    if (counts->tester_drops == 0)
        return CLI_EXIT_OK;
    pks_warn(run->warnings,
             "this host dropped frames itself (%s), which the far end sees as loss; try a lower rate, more "
             "--threads, or an xdp: or dpdk: port",
             pks_format_count(counts->tester_drops).text);
    return CLI_EXIT_INCONCLUSIVE;
}

static pks_reflector *start(cli_listening *run, GError **error)
{
    pks_reflector_options options = {
        .takes_all = pks_plan_flag(run->plan, "all"),
        .addresses = pks_plan_text(run->plan, "rx-address"),
        .cpus = pks_plan_text(run->plan, "cpus"),
    };
    const pks_port_info *port = pks_port_get_info(run->port);
    if (options.takes_all && port->holds_default_route && !pks_plan_flag(run->plan, "force")) {
        pks_fail(
            error, PKS_ERROR_GUARD,
            "%s holds this host's default route, so --all would send its real traffic back; add --force if "
            "that is meant",
            port->link.name);
        return NULL;
    }
    pks_port_needs needs = pks_reflector_port_needs(port, cli_listening_threads(run));
    needs.reflects_unsigned = options.takes_all;
    if (!cli_listening_start_port(run, &needs, error) ||
        !pks_neighbour_announce(run->port, NULL, options.addresses, error))
        return NULL;
    return pks_reflector_start(run->port, &options, error);
}

static cli_exit run_reflect(const pks_plan *plan, const char *const *words)
{
    g_autoptr(GError) error = NULL;
    g_auto(cli_listening) run = {0};
    g_autoptr(pks_reflector) reflector = NULL;
    if (!cli_listening_open(&run, plan, words, &error) || !(reflector = start(&run, &error)))
        return cli_fail(error);
    cli_listening_begin(&run, "Reflecting");

    pks_reflector_counts reported = {0};
    for (uint64_t wait_ns; (wait_ns = cli_listening_next_wait_ns(&run));) {
        if (cli_listening_interval_is_due(&run))
            close_interval(&run, reflector, &reported, true);
        if (pks_reflector_wait(reflector, wait_ns))
            break;
    }
    pks_reflector_finish(reflector, &error);
    close_interval(&run, reflector, &reported, false);
    return cli_listening_end(&run, summarise(&run, &reported), error);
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
