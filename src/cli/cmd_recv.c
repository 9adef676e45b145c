#include "acceptance.h"
#include "base/clock.h"
#include "listening.h"
#include "report/csv.h"
#include "report/json.h"
#include "report/rx.h"
#include "result_files.h"

static const cli_result_kind file_kinds[] = {{"csv", pks_csv_from_report}, {0}};

typedef struct {
    cli_listening base;
    cli_result_files *files;
    pks_responder *responder;
    uint64_t announced_ns;
    pks_receiver *receiver;
    pks_rx_results *reported; /* at the end of the last interval */
    uint64_t expected;        /* 0: not given */
} recv_run;

static void recv_run_clear(recv_run *run)
{
    g_clear_pointer(&run->receiver, pks_receiver_free);
    g_clear_pointer(&run->responder, pks_responder_free);
    g_clear_pointer(&run->reported, pks_rx_results_free);
    cli_result_files_free(run->files);
    cli_listening_clear(&run->base);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(recv_run, recv_run_clear)

static bool start(recv_run *run, GError **error)
{
    const pks_plan *plan = run->base.plan;
    pks_port *port = run->base.port;
    const char *addresses = pks_plan_text(plan, "rx-address");
    if (!(run->files = cli_result_files_open(plan, file_kinds, NULL, error)))
        return false;

    pks_port_needs needs = {.max_frame_bytes = pks_largest_arrival_bytes(pks_port_get_info(port))};
    pks_receiver_add_port_needs(&needs, cli_listening_threads(&run->base));
    if (addresses) {
        pks_neighbour_add_port_needs(&needs);
        needs.is_slow = true;
    }
    if (!cli_listening_start_port(&run->base, &needs, error))
        return false;
    if (addresses && (!pks_neighbour_announce(port, NULL, addresses, error) ||
                      !(run->responder = pks_responder_new(port, 0, addresses, error))))
        return false;

    pks_rx_setup setup = {.any_run = true, .shares_clock = pks_plan_flag(plan, "synced-clocks")};
    run->receiver = pks_receiver_start(port, &setup, 1, run->responder, pks_plan_text(plan, "cpus"), error);
    return run->receiver != NULL;
}

static pks_rx_results *only_sender(GPtrArray *results)
{
    g_autoptr(GPtrArray) list = results;
    return g_ptr_array_steal_index(list, 0);
}

/* Takes `results`. */
static json_t *close_interval(recv_run *run, pks_rx_results *results)
{
    uint64_t interval_ns;
    json_t *interval = cli_listening_close_interval(&run->base, &interval_ns);
    json_object_set_new(interval, "total_frames", pks_json_count(results->total.counts.frames));
    if (run->expected)
        json_object_set_new(
            interval, "progress",
            pks_json_rate(MIN((double)results->total.counts.frames / (double)run->expected, 1)));
    pks_rx_results shown = *results;
    if (!pks_plan_flag(run->base.plan, "json-lines"))
        shown.stream_count = 0; /* the live line has only totals */
    pks_rx_report_add_interval(interval, run->reported, &shown, NULL, interval_ns);
    cli_emit_interval(interval);
    pks_rx_results_free(run->reported);
    run->reported = results;
    return interval;
}

static void show_interval(recv_run *run)
{
    json_auto_t *interval = close_interval(run, only_sender(pks_receiver_results(run->receiver)));
    const json_t *rx = json_object_get(interval, "rx");
    const pks_rx_counts *total = &run->reported->total.counts;
    g_autofree char *figures = g_strdup_printf(
        "%14s wire  %12s  %s frames  %s lost", pks_format_bps(pks_json_get_number(rx, "wire_bps")).text,
        pks_format_pps(pks_json_get_number(rx, "pps")).text, pks_format_count(total->frames).text,
        pks_format_count(total->lost).text);
    cli_listening_show(interval, figures);
}

static void keep_address_learnt(recv_run *run)
{
    if (!run->responder || pks_monotonic_ns() - run->announced_ns < pks_relearning_period_ns(NULL))
        return;
    run->announced_ns = pks_monotonic_ns();
    pks_neighbour_remind(run->base.port, run->responder, NULL);
}

/* True if all that was expected has come or has been waited for, so that the rest is lost. Silence is the sum
 * of the waits, which leaves out any time for which this process was stopped. */
static bool receive(recv_run *run)
{
    uint64_t settle_ns = pks_plan_whole(run->base.plan, "settle"), arrived = 0, silence_ns = 0;
    for (uint64_t wait_ns; (wait_ns = cli_listening_next_wait_ns(&run->base));) {
        if (cli_listening_interval_is_due(&run->base))
            show_interval(run);
        if (pks_receiver_wait(run->receiver, wait_ns))
            return false;
        keep_address_learnt(run);
        uint64_t before = arrived;
        arrived = pks_receiver_arrived(run->receiver, 0);
        silence_ns = arrived == before ? silence_ns + wait_ns : 0;
        if (run->expected && arrived && (arrived >= run->expected || silence_ns >= settle_ns))
            return true;
    }
    return !pks_receiver_arrived(run->receiver, 0) && !cli_stop_requested();
}

static uint64_t accounted_for(const pks_rx_results *results)
{
    return results->total.counts.frames + results->total.counts.corrupted + results->total.counts.lost;
}

/* Which stream they belong to is known only where there is one. */
static void add_loss_at_the_end(pks_rx_results *results, uint64_t expected)
{
    uint64_t missing = expected - MIN(expected, accounted_for(results));
    results->total.counts.lost += missing;
    if (results->stream_count == 1)
        results->streams[0].counts.lost += missing;
}

/* It leaves `reasons` empty unless the link failed or the result is inconclusive. */
static pks_verdict judge(const recv_run *run, const pks_rx_results *results, GPtrArray *reasons)
{
    const pks_rx_counts *counts = &results->total.counts;
    uint64_t expected = run->expected;
    pks_stream_limits limits = {.name = ""};
    pks_parse_loss_limit(pks_plan_text(run->base.plan, "max-duplicated"), &limits.duplicated, NULL);
    pks_parse_loss_limit(pks_plan_text(run->base.plan, "max-reordered"), &limits.reordered, NULL);
    if (pks_verdict_of(pks_judge_arrivals(results, &limits, reasons)) == PKS_FAIL)
        return PKS_FAIL;
    if (results->tester_drops && !counts->lost && !expected)
        pks_warn(
            reasons,
            "this host dropped frames itself (%s), so the link is not judged; try more --threads, or an xdp: "
            "or dpdk: port",
            pks_format_count(results->tester_drops).text);
    if (counts->partial)
        pks_warn(reasons,
                 "%s frames came as IP fragments or cut short, and the rest of each may be lost; check the "
                 "path's MTU, or use pktsmith test, which knows how they were sent",
                 pks_format_count(counts->partial).text);
    if (accounted_for(results) < expected)
        pks_warn(reasons, "it was ended while frames could still come, after %s of %s; let it run for longer",
                 pks_format_count(accounted_for(results)).text, pks_format_count(expected).text);
    return reasons->len ? PKS_INCONCLUSIVE : PKS_PASS;
}

static cli_exit give_verdict(recv_run *run, const pks_rx_results *results)
{
    g_autoptr(GPtrArray) reasons = g_ptr_array_new_with_free_func(g_free);
    pks_verdict verdict = judge(run, results, reasons);
    if (verdict == PKS_PASS && !run->expected) {
        cli_say("No verdict: without --expect N, frames lost at the end of a run cannot be seen\n");
        return CLI_EXIT_OK;
    }
    json_object_set_new(run->base.report, "verdict", json_string(pks_verdict_name(verdict)));
    json_object_set_new(run->base.report, "reasons", pks_json_texts(reasons));
    cli_say("Verdict: %s\n", pks_verdict_name(verdict));
    for (guint i = 0; i < reasons->len; i++)
        cli_say("  %s\n", (const char *)reasons->pdata[i]);
    return cli_exit_of_verdict(verdict);
}

static void add_warnings(recv_run *run, const pks_rx_results *results)
{
    GPtrArray *warnings = run->base.warnings;
    pks_rx_report_warn(results, warnings);
    if (results->stream_count == 0)
        pks_warn(warnings, "no test frame came; the sender's streams need sign=yes");
    if (run->expected && accounted_for(results) > run->expected)
        pks_warn(warnings, "the sender sent more than --expect %s, and the rest is not judged",
                 pks_format_count(run->expected).text);
}

static cli_exit run_recv(const pks_plan *plan, const char *const *words)
{
    g_autoptr(GError) error = NULL;
    g_auto(recv_run) run = {.expected = pks_plan_whole(plan, "expect")};
    if (!cli_listening_open(&run.base, plan, words, &error) || !start(&run, &error))
        return cli_fail(error);
    cli_listening_begin(&run.base, "Receiving");

    bool has_waited = receive(&run);
    pks_rx_results *results =
        only_sender(pks_receiver_finish(run.receiver, &(const pks_sent *){NULL}, &error));
    if (has_waited && !error)
        add_loss_at_the_end(results, run.expected);
    json_decref(close_interval(&run, results));

    pks_rx_report_add_json(run.base.report, results, NULL);
    g_autofree char *summary = pks_rx_report_text(results, NULL);
    cli_say("%s", summary);
    add_warnings(&run, results);
    cli_exit status = error ? CLI_EXIT_SYSTEM : give_verdict(&run, results);
    cli_result_files_save(run.files, run.base.report, error ? NULL : &error);
    return cli_listening_end(&run.base, status, error);
}

static bool check_expect(const char *text, GError **error)
{
    uint64_t count;
    return pks_parse_count(text, &count, error) &&
           ((count > 0 && count <= INT64_MAX) ||
            pks_fail_input(error, "'%s' is out of range; give the number of frames that are sent", text));
}

static const pks_option options[] = {
    {"expect", 0, PKS_VALUE_COUNT, 0, "N", NULL, "Frames sent",
     "stop when this many test frames have come, and give a verdict", check_expect},
    {"settle", 0, PKS_VALUE_DURATION, 0, "TIME", "2s", "Settling time",
     "with --expect, the silence after which the rest count as lost", cli_check_listen_time},
    {"max-duplicated", 0, PKS_VALUE_TEXT, 0, "FRAMES|PERCENT", "0", "Most duplicates",
     "the most copies of frames that may arrive", pks_check_loss_limit},
    {"max-reordered", 0, PKS_VALUE_TEXT, 0, "FRAMES|PERCENT", "0", "Most reordering",
     "the most frames that may be overtaken within their flow", pks_check_loss_limit},
    {"synced-clocks", 0, PKS_VALUE_FLAG, 0, NULL, NULL, "Clocks are synchronised",
     "the sender's clock agrees with this one (PTP, or one machine), so show latency", NULL},
    CLI_LISTENING_OPTIONS,
    {"csv", 0, PKS_VALUE_PATH, 0, "FILE", NULL, "CSV file", "write the results to a CSV file", NULL},
    {0},
};

const cli_command cli_command_recv = {
    .name = "recv",
    .arguments = "-i PORT",
    .summary = "count test frames: loss, copies, order, damage and delay",
    .description = "It counts the first run of signed frames that comes in, so start it before the\n"
                   "sender. It runs until --expect is met, --duration is over, or Ctrl-C.\n\n"
                   "  pktsmith recv -i eth2 --expect 1000000\n"
                   "  pktsmith send -i eth1 eth/ip/udp sign=yes rate=1G count=1000000",
    .options = options,
    .run = run_recv,
};
