#include "sending.h"

#include "base/clock.h"
#include "base/thread.h"
#include "engine/neighbour.h"
#include "host/privilege.h"

static const uint64_t POLL_NS = 50 * PKS_NS_PER_MS;

typedef struct {
    const pks_plan *plan;
    pks_port *port;
    pks_program *program;
    pks_sender *sender;
    pks_sender_options options;
    uint64_t started_ns;
    GAsyncQueue *watch_is_over;
    bool is_interrupted;
    guint printed_warnings;
    const cli_sending_hooks *hooks;
    cli_sending view;
} job;

static void job_clear(job *run)
{
    g_clear_pointer(&run->sender, pks_sender_free);
    g_clear_pointer(&run->program, pks_program_free);
    g_clear_pointer(&run->port, pks_port_close);
    g_ptr_array_unref(run->view.warnings);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(job, job_clear)

static void print_warnings(job *run)
{
    cli_print_warnings(run->view.warnings, &run->printed_warnings);
}

static bool open_port(job *run, GError **error)
{
    g_autofree char *name = pks_plan_path(run->plan, "interface");
    if (!run->plan->streams->len)
        return pks_fail_input(error, "there is nothing to send; give a layer stack such as eth/ip/udp, or a "
                                     "capture file");
    if (!name)
        return cli_refuse_no_port(error);
    run->port = pks_port_open(name, pks_plan_whole(run->plan, "link-speed"), error);
    run->view.port = run->port ? pks_port_get_info(run->port) : NULL;
    return run->port != NULL;
}

static bool compile(job *run, GError **error)
{
    cli_show_reading(run->plan);
    run->program = pks_program_compile(run->plan, &run->view.port->link, run->view.warnings, error);
    run->view.program = run->program;
    return run->program != NULL;
}

static bool pass_guard(job *run, GError **error)
{
    g_autoptr(GError) refusal = NULL;
    bool is_waived = pks_plan_flag(run->plan, "force") && !run->hooks->guard_only_warns;
    if (is_waived || pks_sender_check_guard(run->program, run->view.port, &refusal))
        return true;
    if (run->hooks->guard_only_warns) {
        pks_warn(run->view.warnings, "%s holds this host's default route, so this run may cut it off",
                 run->view.port->link.name);
        return true;
    }
    g_propagate_error(error, g_steal_pointer(&refusal));
    return false;
}

static bool start_port(job *run, GError **error)
{
    g_autoptr(GArray) gateways = pks_plan_gateways(run->plan, error);
    if (!gateways || !pks_sender_options_from_plan(run->plan, run->program, run->view.port, PKS_MAX_THREADS,
                                                   &run->options, run->view.warnings, error))
        return false;
    pks_sender_warn_of_flooding(run->program, run->view.warnings);
    pks_port_needs needs = pks_sender_port_needs(run->program, &run->options);
    if (gateways->len)
        pks_neighbour_add_port_needs(&needs);
    if (!pks_port_start(run->port, &needs, run->view.warnings, error))
        return false;
    pks_privilege_drop();
    return pks_gateways_apply(gateways, run->program, run->port, &(bool){false}, error);
}

static bool start_sender(job *run, GError **error)
{
    print_warnings(run);
    cli_stop_requested(); /* from here on, a signal ends the run with its report */
    if (run->hooks->on_start && !run->hooks->on_start(&run->view, error))
        return false;
    run->sender = pks_sender_start(run->program, run->port, &run->options, error);
    run->started_ns = pks_monotonic_ns();
    return run->sender != NULL;
}

/* On a thread of its own, so that traffic stops even while a write waits for stdout's reader. */
static void *watch_for_stop(void *data)
{
    job *run = data;
    while (!g_async_queue_timeout_pop(run->watch_is_over, POLL_NS / PKS_NS_PER_US)) {
        if (cli_stop_requested()) {
            run->is_interrupted = true;
            pks_sender_stop(run->sender);
        }
    }
    return NULL;
}

static void report_intervals(job *run)
{
    uint64_t interval_ns =
        run->hooks->interval_ns ? run->hooks->interval_ns : pks_plan_whole(run->plan, "interval");
    uint64_t elapsed_ns = 0, due_ns = interval_ns;
    while (!pks_sender_wait(run->sender, MIN(POLL_NS, due_ns - elapsed_ns))) {
        elapsed_ns = pks_monotonic_ns() - run->started_ns;
        if (elapsed_ns < due_ns)
            continue;
        due_ns = (elapsed_ns / interval_ns + 1) * interval_ns;
        run->view.totals = pks_sender_totals(run->sender);
        run->view.elapsed_ns = elapsed_ns;
        if (run->hooks->on_interval)
            run->hooks->on_interval(&run->view);
    }
}

static bool wait_for_end(job *run, GError **error)
{
    g_autoptr(GAsyncQueue) watch_is_over = run->watch_is_over = g_async_queue_new();
    GThread *watcher = pks_thread_start("pks-stop", watch_for_stop, run, error);
    if (!watcher)
        return false;
    report_intervals(run);
    g_async_queue_push(watch_is_over, run);
    g_thread_join(watcher);
    return true;
}

static cli_exit finish(job *run)
{
    g_autoptr(GError) failure = NULL;
    pks_sender_finish(run->sender, run->view.warnings, &failure);
    run->view.totals = pks_sender_totals(run->sender);
    run->view.elapsed_ns =
        run->view.port->link.is_offline ? pks_monotonic_ns() - run->started_ns : run->view.totals->elapsed_ns;
    cli_exit status = run->hooks->on_finish ? run->hooks->on_finish(&run->view, failure) : CLI_EXIT_OK;
    print_warnings(run);
    if (!failure)
        return status;
    cli_print_error(failure);
    return CLI_EXIT_SYSTEM;
}

cli_exit cli_send_plan(const pks_plan *plan, const cli_sending_hooks *hooks)
{
    g_autoptr(GError) error = NULL;
    g_auto(job) run = {.plan = plan, .hooks = hooks};
    run.view = (cli_sending){.plan = run.plan,
                             .options = &run.options,
                             .warnings = g_ptr_array_new_with_free_func(g_free),
                             .context = hooks->context};
    if (!open_port(&run, &error) || !compile(&run, &error) || !pass_guard(&run, &error) ||
        !start_port(&run, &error) || !start_sender(&run, &error)) {
        print_warnings(&run);
        return cli_fail(error);
    }
    if (!wait_for_end(&run, &error))
        return cli_fail(error);
    if (run.is_interrupted && hooks->must_complete) {
        pks_fail_system(&error, "stopped before the end, so %s was not written", run.view.port->link.name);
        return cli_fail(error);
    }
    return finish(&run);
}
