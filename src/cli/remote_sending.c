#include "remote_sending.h"

#include "base/clock.h"
#include "session/legs.h"

static const uint64_t POLL_NS = 20 * PKS_NS_PER_MS;

static void follow(pks_legs *run, cli_sending *view, const cli_sending_hooks *hooks)
{
    uint64_t interval_ns = pks_plan_whole(view->plan, "interval"), began_ns = pks_monotonic_ns();
    for (uint64_t due_ns = interval_ns; !cli_stop_requested();) {
        pks_sleep_ns(MIN(POLL_NS, interval_ns));
        uint64_t elapsed_ns = pks_monotonic_ns() - began_ns;
        if (!pks_legs_poll(run, elapsed_ns >= due_ns, false))
            break;
        if (elapsed_ns < due_ns)
            continue;
        due_ns = (elapsed_ns / interval_ns + 1) * interval_ns;
        view->totals = run->legs->tx;
        view->elapsed_ns = view->totals->elapsed_ns;
        hooks->on_interval(view);
    }
    pks_legs_finish_sending(run);
    view->totals = run->legs->tx;
    view->elapsed_ns = view->totals->elapsed_ns;
}

static bool begin(pks_legs *run, cli_sending *view, GError **error)
{
    const pks_direction *direction = run->session->directions;
    if (!pks_session_start(run->session, &(pks_load){0}, 0, 0, error) ||
        !pks_legs_add(run, direction, pks_plan_copy(direction->plan),
                      g_new0(uint32_t, direction->plan->streams->len), error) ||
        !pks_legs_load(run, error))
        return false;
    view->port = &direction->from->info;
    view->program = run->legs->program;
    pks_sender_warn_of_flooding(view->program, view->warnings);
    return true;
}

cli_exit cli_send_plan_remotely(const pks_plan *plan, const cli_sending_hooks *hooks)
{
    static const pks_observer observer = {.should_stop = cli_stop_requested};
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    guint printed_warnings = 0;
    g_autoptr(pks_session) session = pks_session_open(plan, &observer, warnings, &error);
    if (!session)
        return cli_fail(error);
    g_auto(pks_legs) run;
    pks_legs_init(&run, session);
    pks_sender_options options = {0};
    cli_sending view = {.plan = plan, .options = &options, .warnings = warnings, .context = hooks->context};
    bool is_ready = begin(&run, &view, &error);
    options.threads = session->ends->threads;
    cli_print_warnings(warnings, &printed_warnings);
    if (!is_ready || !hooks->on_start(&view, &error))
        return cli_fail(error);
    pks_legs_start(&run, (pks_rx_setup){0});
    if (!run.sending)
        return cli_fail(run.failure);

    follow(&run, &view, hooks);
    cli_exit status = hooks->on_finish(&view, run.failure);
    cli_print_warnings(warnings, &printed_warnings);
    return run.failure ? cli_print_error(run.failure) : status;
}
