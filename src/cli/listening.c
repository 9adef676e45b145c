#include "listening.h"

#include "base/clock.h"
#include "host/privilege.h"
#include "report/json.h"

static const uint64_t POLL_NS = 20 * PKS_NS_PER_MS;

bool cli_check_listen_time(const char *text, GError **error)
{
    uint64_t time_ns;
    return pks_parse_duration(text, &time_ns, error) &&
           (time_ns >= PKS_NS_PER_MS || pks_fail_input(error, "'%s' is too short; give 1ms or more", text));
}

bool cli_listening_open(cli_listening *run, const pks_plan *plan, const char *const *words, GError **error)
{
    *run = (cli_listening){.plan = plan, .warnings = g_ptr_array_new_with_free_func(g_free)};
    if (words[0])
        return pks_fail_input(error, "'%s' is not an option, and this command takes nothing else; see --help",
                              words[0]);
    const char *name = pks_plan_text(plan, "interface");
    if (!name)
        return cli_refuse_no_port(error);
    run->port = pks_port_open(name, 0, error);
    return run->port != NULL;
}

uint32_t cli_listening_threads(const cli_listening *run)
{
    return pks_receiver_threads(pks_port_get_info(run->port), (uint32_t)pks_plan_whole(run->plan, "threads"),
                                pks_plan_text(run->plan, "cpus"));
}

bool cli_listening_start_port(cli_listening *run, const pks_port_needs *needs, GError **error)
{
    bool is_started = pks_port_start(run->port, needs, run->warnings, error);
    cli_print_warnings(run->warnings, &run->printed_warnings);
    pks_privilege_drop();
    return is_started;
}

void cli_listening_begin(cli_listening *run, const char *verb)
{
    const pks_port_info *port = pks_port_get_info(run->port);
    uint32_t threads = pks_port_rx_queue_count(run->port);
    cli_stop_requested(); /* from here on, a signal ends the run with its report */
    run->started_ns = pks_monotonic_ns();
    run->interval_due_ns = pks_plan_whole(run->plan, "interval");
    run->report =
        json_pack("{si so so so si so}", "version", PKS_REPORT_VERSION, "port",
                  pks_json_text(port->link.name), "backend", pks_json_text(port->backend), "mode",
                  pks_json_text(port->mode), "threads", (int)threads, "started", pks_json_utc(pks_utc_ns()));
    cli_say("%s on %s (%s%s%s), %u thread%s\n", verb, port->link.name, port->backend, *port->mode ? ", " : "",
            port->mode, threads, threads == 1 ? "" : "s");
    cli_emit_line("start", run->report);
}

uint64_t cli_listening_next_wait_ns(cli_listening *run)
{
    run->elapsed_ns = pks_monotonic_ns() - run->started_ns;
    uint64_t duration_ns = pks_plan_whole(run->plan, "duration");
    uint64_t end_ns = duration_ns ? duration_ns : UINT64_MAX;
    if (cli_stop_requested() || run->elapsed_ns >= end_ns)
        return 0;
    uint64_t next_ns = MIN(end_ns, MAX(run->interval_due_ns, run->elapsed_ns + 1));
    return MIN(POLL_NS, next_ns - run->elapsed_ns);
}

bool cli_listening_interval_is_due(const cli_listening *run)
{
    return run->elapsed_ns >= run->interval_due_ns;
}

json_t *cli_listening_close_interval(cli_listening *run, uint64_t *interval_ns)
{
    uint64_t every_ns = pks_plan_whole(run->plan, "interval");
    uint64_t duration_ns = pks_plan_whole(run->plan, "duration");
    run->elapsed_ns = pks_monotonic_ns() - run->started_ns;
    *interval_ns = run->elapsed_ns - run->interval_started_ns;
    run->interval_started_ns = run->elapsed_ns;
    run->interval_due_ns = (run->elapsed_ns / every_ns + 1) * every_ns;

    json_t *interval =
        json_pack("{so so so}", "time", pks_json_utc(pks_utc_ns()), "elapsed_s",
                  pks_json_seconds(run->elapsed_ns), "interval_s", pks_json_seconds(*interval_ns));
    if (duration_ns)
        json_object_set_new(interval, "progress",
                            pks_json_rate(MIN((double)run->elapsed_ns / (double)duration_ns, 1)));
    return interval;
}

void cli_listening_show(const json_t *interval, const char *figures)
{
    const json_t *progress = json_object_get(interval, "progress");
    g_autofree char *line = g_strdup_printf(
        "%7s  %s", pks_format_duration(pks_json_get_number(interval, "elapsed_s") * PKS_NS_PER_S).text,
        figures);
    cli_live_line(progress ? json_number_value(progress) : -1, line);
}

cli_exit cli_listening_end(cli_listening *run, cli_exit status, const GError *failure)
{
    /* A listener outlasts a pulled cable, since the outage may be what is being measured. */
    g_autoptr(GError) link_trouble = NULL;
    if (!failure && !pks_port_check_link(run->port, &link_trouble))
        pks_warn(run->warnings, "%s", link_trouble->message);
    cli_print_warnings(run->warnings, &run->printed_warnings);
    json_object_set_new(run->report, "duration_s", pks_json_seconds(run->elapsed_ns));
    json_object_set_new(run->report, "warnings", pks_json_texts(run->warnings));
    if (failure) {
        json_object_set_new(run->report, "error", cli_error_json(failure));
        cli_print_error(failure);
    }
    cli_emit_report(run->report);
    return failure ? CLI_EXIT_SYSTEM : status;
}

void cli_listening_clear(cli_listening *run)
{
    g_clear_pointer(&run->port, pks_port_close);
    g_clear_pointer(&run->warnings, g_ptr_array_unref);
    json_decref(run->report);
}
