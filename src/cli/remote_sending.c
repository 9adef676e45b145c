#include "remote_sending.h"

#include "accept/end.h"
#include "accept/load.h"
#include "accept/message.h"
#include "base/clock.h"

static const uint64_t POLL_NS = 20 * PKS_NS_PER_MS;

typedef struct {
    pks_end *end;
    pks_plan *plan;
    pks_program *program;
    pks_sender_options options;
    pks_end_status status;
    guint printed_warnings;
    const cli_sending_hooks *hooks;
    cli_sending view;
} remote_job;

static void remote_job_clear(remote_job *job)
{
    pks_end_status_clear(&job->status);
    g_clear_pointer(&job->program, pks_program_free);
    pks_plan_free(job->plan);
    pks_end_close(job->end);
    g_ptr_array_unref(job->view.warnings);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(remote_job, remote_job_clear)

static bool prepare(remote_job *job, GError **error)
{
    const pks_plan *plan = job->view.plan;
    if (!(job->plan = pks_sending_plan_new(plan, error)) ||
        !(job->end = pks_end_open(pks_plan_text(plan, "interface"), plan, cli_stop_requested,
                                  job->view.warnings, error)))
        return false;
    const pks_end_facts *facts = pks_end_get_facts(job->end);
    job->view.port = &facts->info;
    job->view.program = job->program =
        pks_program_compile(job->plan, &facts->info.link, job->view.warnings, error);

    if (job->program)
        pks_sender_warn_of_flooding(job->program, job->view.warnings);
    pks_end_duties duties = {.resolves = pks_plan_text(plan, "gateway"), .senders_on_host = 1};
    if (!job->program || !pks_end_load(job->end, job->plan, error) ||
        !pks_end_start(job->end, &duties, error) || !pks_end_get_ready(job->end, error))
        return false;
    job->options.threads = facts->threads;
    return !duties.resolves || (pks_end_resolve(job->end, job->plan, &(bool){false}, error) &&
                                pks_end_load(job->end, job->plan, error));
}

static bool begin(remote_job *job, GError **error)
{
    cli_print_warnings(job->view.warnings, &job->printed_warnings);
    uint32_t run_id =
        job->view.port->link.is_offline ? (uint32_t)pks_program_seed(job->program) : g_random_int();
    return job->hooks->on_start(&job->view, error) && pks_end_send(job->end, run_id, &(pks_pacing){0}, error);
}

static bool follow(remote_job *job, GError **error)
{
    uint64_t interval_ns = pks_plan_whole(job->view.plan, "interval"), began_ns = pks_monotonic_ns();
    for (uint64_t due_ns = interval_ns; !cli_stop_requested();) {
        pks_sleep_ns(MIN(POLL_NS, interval_ns));
        uint64_t elapsed_ns = pks_monotonic_ns() - began_ns;
        if (!pks_end_poll(job->end, elapsed_ns >= due_ns, false, &job->status, error))
            return false;
        if (!job->status.is_sending)
            break;
        if (elapsed_ns < due_ns || !job->status.tx)
            continue;
        due_ns = (elapsed_ns / interval_ns + 1) * interval_ns;
        job->view.totals = job->status.tx;
        job->view.elapsed_ns = job->status.tx->elapsed_ns;
        job->hooks->on_interval(&job->view);
    }
    return pks_end_finish_sending(job->end, &job->status, error);
}

cli_exit cli_send_plan_remotely(const pks_plan *plan, const cli_sending_hooks *hooks)
{
    g_autoptr(GError) error = NULL;
    g_auto(remote_job) job = {.hooks = hooks};
    job.view = (cli_sending){.plan = plan,
                             .options = &job.options,
                             .warnings = g_ptr_array_new_with_free_func(g_free),
                             .context = hooks->context};
    if (!prepare(&job, &error) || !begin(&job, &error)) {
        cli_print_warnings(job.view.warnings, &job.printed_warnings);
        return cli_fail(error);
    }
    follow(&job, &error);
    if (!job.status.tx)
        job.status.tx = pks_tx_totals_new(pks_program_stream_count(job.program));
    job.view.totals = job.status.tx;
    job.view.elapsed_ns = job.status.tx->elapsed_ns;
    cli_exit status = hooks->on_finish(&job.view, error);
    cli_print_warnings(job.view.warnings, &job.printed_warnings);
    return error ? cli_print_error(error) : status;
}
