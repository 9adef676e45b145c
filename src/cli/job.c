#include "job.h"

#include "report/json.h"
#include "steering.h"

static void job_clear(cli_job *job)
{
    cli_control_close(job->control);
    pks_session_close(job->session);
    g_ptr_array_unref(job->warnings);
    cli_result_files_free(job->files);
    json_decref(job->report);
    g_clear_pointer(&job->news, g_ptr_array_unref);
    g_free(job->last_words);
    g_clear_error(&job->failure);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(cli_job, job_clear)

static void print_warnings(cli_job *job)
{
    cli_print_warnings(job->warnings, &job->printed_warnings);
}

static void on_begin(void *context, const pks_run *heaviest, uint64_t expected_ns)
{
    cli_job *job = context;
    cli_stop_requested(); /* from here on, a signal ends the run with its report */
    print_warnings(job);
    if (job->kind->on_begin)
        job->kind->on_begin(job, heaviest, expected_ns);
}

static void on_sample(void *context, const pks_sample *sample)
{
    cli_job *job = context;
    if (job->kind->on_sample)
        job->kind->on_sample(job, sample);
}

static void on_news(void *context, const char *line)
{
    cli_job *job = context;
    cli_say("%s\n", line);
    if (job->news)
        g_ptr_array_add(job->news, g_strdup(line));
    print_warnings(job);
}

static bool on_tick(void *context, uint64_t wait_ns)
{
    cli_job *job = context;
    if (cli_totals_requested() && job->session)
        cli_print_totals(job->session);
    if (!job->control || !job->session)
        return false;
    cli_control_serve(job->control, wait_ns, cli_steer, job->session);
    return true;
}

static bool open_control(cli_job *job, const pks_config *config, GError **error)
{
    g_autofree char *path = pks_plan_path(job->plan, "control");
    bool reads_stdin = pks_plan_flag(job->plan, "stop-on-eof") && pks_plan_flag(job->plan, "json-lines");
    if (path)
        cli_stop_requested(); /* a signal must not leave the socket behind */
    /* One that only listens has no streams, and its own work to do while it waits. */
    return !config->command || !config->sending.is_steerable ||
           (job->control = cli_control_open(path, reads_stdin, error));
}

static cli_exit finish(cli_job *job)
{
    print_warnings(job);
    if (job->last_words)
        cli_say("%s", job->last_words);
    g_autoptr(GError) file_error = NULL;
    if (job->report) {
        json_object_set_new(job->report, "warnings", pks_json_texts(job->warnings));
        if (job->files)
            cli_result_files_save(job->files, job->report, &file_error);
        if (job->failure || file_error)
            json_object_set_new(job->report, "error", cli_error_json(job->failure ?: file_error));
        cli_emit_report(job->report);
    }
    if (job->failure)
        cli_print_error(job->failure);
    if (file_error)
        cli_print_error(file_error);
    return job->failure || file_error ? CLI_EXIT_SYSTEM
           : job->verdict == PKS_PASS ? CLI_EXIT_OK
           : job->verdict == PKS_FAIL ? CLI_EXIT_LINK_FAILED
                                      : CLI_EXIT_INCONCLUSIVE;
}

static cli_exit run(const pks_plan *plan, pks_config *config, const cli_job_kind *kind, void *context)
{
    g_autoptr(GError) problem = NULL;
    g_auto(cli_job) job = {
        .kind = kind, .context = context, .plan = plan, .warnings = g_ptr_array_new_with_free_func(g_free)};
    const pks_observer observer = {cli_stop_requested, &job, on_begin, on_sample, on_news, on_tick};
    cli_totals_requested();
    job.observer = &observer;
    cli_show_reading(job.plan);
    if ((kind->files && !(job.files = cli_result_files_open(job.plan, kind->files, NULL, &problem))) ||
        (config && !open_control(&job, config, &problem)) ||
        (config &&
         !(job.session = pks_session_open(config, kind->listener, &observer, job.warnings, &problem))) ||
        !kind->run(&job, &problem)) {
        print_warnings(&job);
        return cli_fail(problem);
    }
    return finish(&job);
}

cli_exit cli_run_job(pks_config *config, GError *const *error, const cli_job_kind *kind, void *context)
{
    g_autoptr(pks_config) owned = config;
    return owned ? run(owned->plan, owned, kind, context) : cli_fail(*error);
}

cli_exit cli_run_socket_job(const pks_plan *plan, const cli_job_kind *kind, void *context)
{
    return run(plan, NULL, kind, context);
}

pks_trial *cli_job_send(cli_job *job, GError **error)
{
    pks_trial_request request = {.phase = job->session->config->has_named_ports ? "Send" : ""};
    pks_trial *trial = pks_session_start(job->session, &request.load, 0, 0, error)
                           ? pks_trial_run(job->session, &request, error)
                           : NULL;
    if (trial)
        job->failure = g_steal_pointer(&trial->run.failure);
    return trial;
}
