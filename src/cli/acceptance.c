#include "acceptance.h"

#include "report/head.h"
#include "report/json.h"
#include "result_files.h"

static const cli_result_kind file_kinds[] = {{"report", NULL}, {"csv", pks_acceptance_csv}, {0}};

typedef struct {
    const pks_plan *plan;
    pks_session *session;
    GPtrArray *warnings;
    guint printed_warnings;
    cli_result_files *files;
    json_t *head;
    cli_test_outcome outcome;
} test_job;

static void test_job_clear(test_job *job)
{
    pks_session_close(job->session);
    g_ptr_array_unref(job->warnings);
    cli_result_files_free(job->files);
    json_decref(job->head);
    json_decref(job->outcome.report);
    g_free(job->outcome.text);
    g_clear_error(&job->outcome.failure);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(test_job, test_job_clear)

static void print_warnings(test_job *job)
{
    cli_print_warnings(job->warnings, &job->printed_warnings);
}

static void on_begin(void *context, uint64_t expected_ns)
{
    test_job *job = context;
    g_autofree char *heading = pks_acceptance_text_heading(job->session, expected_ns);
    cli_say("%s\n", heading);
    print_warnings(job);
    json_auto_t *start =
        json_pack("{s:o, s:o}", "expected_s", expected_ns ? pks_json_seconds(expected_ns) : json_null(),
                  "setup", pks_setup_json(job->session));
    cli_emit_line("start", start);
}

static void on_sample(void *context, const pks_sample *sample)
{
    test_job *job = context;
    json_auto_t *interval = pks_sample_json(sample, pks_plan_flag(job->plan, "json-lines"));
    cli_emit_interval(interval);
    g_autofree char *line = pks_sample_text(sample);
    if (!sample->is_last)
        cli_live_line(sample->progress, line);
}

static void on_news(void *context, const char *line)
{
    cli_say("%s\n", line);
    print_warnings(context);
}

cli_exit cli_exit_of_verdict(pks_verdict verdict)
{
    return verdict == PKS_PASS   ? CLI_EXIT_OK
           : verdict == PKS_FAIL ? CLI_EXIT_LINK_FAILED
                                 : CLI_EXIT_INCONCLUSIVE;
}

static cli_exit finish(test_job *job)
{
    json_t *report = job->outcome.report;
    json_object_set_new(report, "warnings", pks_json_texts(job->warnings));
    if (json_object_size(job->head))
        json_object_set(report, "head", job->head);
    g_autofree char *verdict_text = job->session->only_sends ? NULL : pks_acceptance_text_verdict(report);
    cli_say("%s", job->outcome.text);
    print_warnings(job);
    if (verdict_text)
        cli_say("\n%s\n", verdict_text);

    g_autoptr(GError) file_error = NULL;
    cli_result_files_save(job->files, report, &file_error);
    const GError *failure = job->outcome.failure ? job->outcome.failure : file_error;
    if (failure)
        json_object_set_new(report, "error", cli_error_json(failure));
    cli_emit_report(report);
    if (job->outcome.failure)
        cli_print_error(job->outcome.failure);
    if (file_error)
        cli_print_error(file_error);
    return failure ? CLI_EXIT_SYSTEM : cli_exit_of_verdict(job->outcome.verdict);
}

cli_exit cli_run_test(const pks_plan *plan, cli_test_call *call)
{
    g_autoptr(GError) error = NULL;
    g_auto(test_job) job = {.plan = plan, .warnings = g_ptr_array_new_with_free_func(g_free)};
    const pks_observer observer = {cli_stop_requested, &job, on_begin, on_sample, on_news};
    cli_stop_requested(); /* from here on, a signal ends the test with its report */
    bool is_test = pks_plan_kind(plan) & PKS_FOR_TESTS;
    if (!(job.files = cli_result_files_open(plan, is_test ? file_kinds : file_kinds + 1, NULL, &error)) ||
        !(job.head = pks_head_json(plan, &error)) ||
        !(job.session = pks_session_open(plan, &observer, job.warnings, &error)) ||
        !call(job.session, &job.outcome, &error)) {
        print_warnings(&job);
        return cli_fail(error);
    }
    return finish(&job);
}
