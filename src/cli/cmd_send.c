#include "job.h"
#include "report/acceptance/acceptance.h"
#include "report/csv.h"
#include "report/intervals.h"
#include "report/ports.h"
#include "report/tx.h"
#include "report/tx_text.h"

enum {
    MAX_SUMMARY_STREAMS = 32
};

static void on_begin(cli_job *job, const pks_run *run, G_GNUC_UNUSED uint64_t expected_ns)
{
    bool has_names = job->session->config->has_named_ports;
    json_auto_t *start =
        has_names ? json_pack("{s:o}", "setup", pks_setup_json(job->session)) : pks_tx_report_new(run->legs);
    g_autofree char *heading =
        has_names ? pks_acceptance_text_heading(job->session, 0) : pks_tx_text_heading(start);
    cli_say("%s\n", heading);
    uint64_t longest_ns = 0;
    PKS_FOR_EACH_LEG (leg, run)
        longest_ns = MAX(longest_ns, pks_program_intended_load(leg->program)->duration_ns ?: PKS_FOREVER);
    json_object_set_new(start, "expected_s",
                        longest_ns == PKS_FOREVER ? json_null() : pks_json_seconds(longest_ns));
    cli_emit_line("start", start);
}

static void on_sample(cli_job *job, const pks_sample *sample)
{
    json_auto_t *interval = pks_sample_json(sample, pks_plan_flag(job->plan, "json-lines"));
    cli_emit_interval(interval);
    g_autofree char *line = pks_tx_text_live(interval);
    if (!sample->is_last)
        cli_live_line(sample->progress, line);
}

static bool run(cli_job *job, GError **error)
{
    const pks_config *config = job->session->config;
    g_autoptr(pks_trial) trial = cli_job_send(job, error);
    if (!trial)
        return false;
    PKS_FOR_EACH_LEG (leg, &trial->run) {
        json_auto_t *own = pks_tx_report(leg);
        g_autofree char *summary = pks_tx_text_summary(own, MAX_SUMMARY_STREAMS);
        g_autofree char *shortfall = job->failure ? NULL : pks_tx_text_shortfall(own);
        if (config->has_named_ports)
            cli_say("\nPort %s:\n", leg->from->direction);
        if (!job->failure || !leg->from->info.link.is_offline) /* a file that failed holds none of it */
            cli_say("%s", summary);
        if (shortfall)
            pks_warn(job->warnings, "%s", shortfall);
        job->verdict = MAX(job->verdict, pks_judge_sending(leg->tx, &config->sending));
    }
    job->report = config->has_named_ports ? pks_sending_json(&trial->run) : pks_tx_report(trial->run.legs);
    pks_events_json_add(job->report, &trial->run);
    return true;
}

static cli_exit run_plan(const pks_plan *plan)
{
    const cli_result_kind files[] = {{"csv", plan->ports->len ? pks_acceptance_csv : pks_csv_from_report},
                                     {0}};
    g_autoptr(GError) error = NULL;
    return cli_run_job(pks_config_new(plan, &error), &error,
                       &(cli_job_kind){files, NULL, on_begin, on_sample, run}, NULL);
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
