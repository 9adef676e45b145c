#include "acceptance.h"
#include "remote_sending.h"
#include "report/csv.h"
#include "report/tx.h"
#include "report/tx_text.h"
#include "result_files.h"
#include "session/topology.h"

enum {
    MAX_SUMMARY_STREAMS = 32
};

typedef struct {
    json_t *report;
    pks_tx_intervals *intervals;
    cli_result_files *files;
} send_output;

static bool on_start(const cli_sending *run, G_GNUC_UNUSED GError **error)
{
    send_output *out = run->context;
    out->report = pks_tx_report_new(run->program, run->port, run->options);
    out->intervals = pks_tx_intervals_new(run->program);

    g_autofree char *heading = pks_tx_text_heading(out->report);
    cli_say("%s\n", heading);
    uint64_t expected_ns = pks_program_demand(run->program)->duration_ns;
    json_auto_t *start = json_copy(out->report);
    json_object_set_new(start, "expected_s",
                        expected_ns && expected_ns != PKS_FOREVER ? pks_json_seconds(expected_ns)
                                                                  : json_null());
    cli_emit_line("start", start);
    return true;
}

static json_t *close_interval(const cli_sending *run)
{
    send_output *out = run->context;
    json_t *interval = pks_tx_intervals_next(out->intervals, run->totals, run->elapsed_ns,
                                             pks_plan_flag(run->plan, "json-lines"));
    cli_emit_interval(interval);
    return interval;
}

static void on_interval(const cli_sending *run)
{
    json_auto_t *interval = close_interval(run);
    const json_t *progress = json_object_get(interval, "progress");
    g_autofree char *line = pks_tx_text_live(interval);
    cli_live_line(progress ? json_number_value(progress) : -1, line);
}

static cli_exit judge(const cli_sending *run, const json_t *report)
{
    g_autofree char *shortfall = pks_tx_text_shortfall(report);
    if (shortfall)
        pks_warn(run->warnings, "%s", shortfall);
    bool fell_short =
        run->totals->total.failed ||
        pks_tx_rate_outcome(run->totals, pks_program_rate_tolerance(run->program)) == PKS_RATE_MISSED;
    return fell_short && !run->totals->was_stopped ? CLI_EXIT_INCONCLUSIVE : CLI_EXIT_OK;
}

static cli_exit on_finish(const cli_sending *run, const GError *failure)
{
    send_output *out = run->context;
    json_decref(close_interval(run));
    pks_tx_report_add_totals(out->report, run->program, run->totals);
    cli_exit status = failure ? CLI_EXIT_SYSTEM : judge(run, out->report);
    g_autofree char *summary = pks_tx_text_summary(out->report, MAX_SUMMARY_STREAMS);
    if (!failure || !run->port->link.is_offline) /* a file that failed holds none of it */
        cli_say("%s", summary);

    g_autoptr(GError) csv_error = NULL;
    if (!cli_result_files_save(out->files, out->report, &csv_error)) {
        cli_print_error(csv_error);
        status = CLI_EXIT_SYSTEM;
    }
    json_object_set_new(out->report, "warnings", pks_json_texts(run->warnings));
    if (failure || csv_error)
        json_object_set_new(out->report, "error", cli_error_json(failure ? failure : csv_error));
    cli_emit_report(out->report);
    return status;
}

static bool send_on_ports(pks_session *session, cli_test_outcome *outcome, GError **error)
{
    pks_trial_request request = {.phase = "Send"};
    g_autoptr(pks_trial) trial = pks_session_start(session, &request.load, 0, 0, error)
                                     ? pks_trial_run(session, &request, error)
                                     : NULL;
    if (!trial)
        return false;
    GString *text = g_string_new(NULL);
    for (const pks_leg *leg = trial->run.legs; leg < trial->run.legs + trial->run.count; leg++) {
        json_auto_t *own = pks_leg_sending_json(leg);
        g_autofree char *summary = pks_tx_text_summary(own, MAX_SUMMARY_STREAMS);
        g_string_append_printf(text, "\nPort %s:\n%s", leg->direction->name, summary);
        pks_sender_warn_of_flooding(leg->program, session->warnings);
        if (judge(&(cli_sending){.program = leg->program, .totals = leg->tx, .warnings = session->warnings},
                  own) != CLI_EXIT_OK)
            outcome->verdict = PKS_INCONCLUSIVE;
    }
    outcome->text = g_string_free(text, false);
    outcome->report = pks_sending_json(&trial->run);
    outcome->failure = g_steal_pointer(&trial->run.failure);
    return true;
}

static cli_exit run_plan(const pks_plan *plan)
{
    if (plan->ports->len)
        return cli_run_test(plan, send_on_ports);
    static const cli_result_kind kinds[] = {{"csv", pks_csv_from_report}, {0}};
    g_autoptr(GError) error = NULL;
    g_autoptr(cli_result_files) files =
        pks_plan_check_needs_no_names(plan, &error) ? cli_result_files_open(plan, kinds, NULL, &error) : NULL;
    if (!files)
        return cli_fail(error);
    send_output out = {.files = files};
    cli_sending_hooks hooks = {
        .context = &out, .on_start = on_start, .on_interval = on_interval, .on_finish = on_finish};
    bool is_remote = pks_is_remote_port(pks_plan_text(plan, "interface"));
    cli_exit status = is_remote ? cli_send_plan_remotely(plan, &hooks) : cli_send_plan(plan, &hooks);
    json_decref(out.report);
    pks_tx_intervals_free(out.intervals);
    return status;
}

const cli_command cli_command_send = {
    .name = "send",
    .arguments = "-i PORT STREAM...",
    .summary = "send frames, or replay captures",
    .description = "With no rate, a capture keeps its recorded timing and a single frame goes flat\n"
                   "out. With no limit, a capture goes once through, and a single frame goes once,\n"
                   "or until Ctrl-C if it has a rate or gap.\n\n"
                   "  pktsmith send -i eth1 eth/ip/udp size=9000 ip.src=198.18.0.0/16 rate=100%\n"
                   "  pktsmith send -i eth1 office.pcapng speed=2 loop=10",
    .plan_kind = PKS_FOR_SEND,
    .run_plan = run_plan,
};
