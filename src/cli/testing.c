#include "testing.h"

#include "report/head.h"
#include "report/tx.h"

typedef struct {
    cli_method *method;
    json_t *head;
} test;

static void on_begin(cli_job *job, G_GNUC_UNUSED const pks_run *heaviest, uint64_t expected_ns)
{
    g_autofree char *heading = pks_acceptance_text_heading(job->session, expected_ns);
    cli_say("%s\n", heading);
    json_auto_t *start =
        json_pack("{s:o, s:o}", "expected_s", expected_ns ? pks_json_seconds(expected_ns) : json_null(),
                  "setup", pks_setup_json(job->session));
    cli_emit_line("start", start);
}

static void on_sample(cli_job *job, const pks_sample *sample)
{
    json_auto_t *interval = pks_sample_json(sample, pks_plan_flag(job->plan, "json-lines"));
    cli_emit_interval(interval);
    g_autofree char *line = pks_sample_text(sample);
    if (!sample->is_last)
        cli_live_line(sample->progress, line);
}

static bool run(cli_job *job, GError **error)
{
    const test *own = job->context;
    if (!own->method(job, error))
        return false;
    if (json_object_size(own->head))
        json_object_set(job->report, "head", own->head);
    g_autofree char *verdict = pks_acceptance_text_verdict(job->report);
    job->last_words = g_strdup_printf("\n%s\n", verdict);
    return true;
}

cli_exit cli_run_test(const pks_plan *plan, cli_method *method)
{
    static const cli_result_kind files[] = {{"report", NULL}, {"csv", pks_acceptance_csv}, {0}};
    static const cli_job_kind kind = {files, NULL, on_begin, on_sample, run};
    g_autoptr(GError) error = NULL;
    cli_stop_requested(); /* from here on, a signal ends the test with its report */
    json_auto_t *head = pks_head_json(plan, &error);
    return cli_run_job(head ? pks_config_new(plan, &error) : NULL, &error, &kind, &(test){method, head});
}

void cli_end_procedure(cli_job *job, pks_procedure *procedure, json_t *report)
{
    job->verdict = procedure->verdict;
    job->report = report;
    job->failure = g_steal_pointer(&procedure->failure);
    g_autofree char *tables = pks_acceptance_text_tables(report);
    cli_say("%s", tables);
}
