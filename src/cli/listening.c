#include "listening.h"

#include "base/clock.h"
#include "report/json.h"

bool cli_check_listen_time(const char *text, GError **error)
{
    uint64_t time_ns;
    return pks_parse_duration(text, &time_ns, error) &&
           (time_ns >= PKS_NS_PER_MS || pks_fail_input(error, "'%s' is too short; give 1ms or more", text));
}

bool cli_check_no_words(const char *const *words, GError **error)
{
    return !words[0] ||
           pks_fail_input(error, "'%s' is not an option, and this command takes nothing else; see --help",
                          words[0]);
}

cli_exit cli_run_listening(const pks_plan *plan, const char *const *words, const cli_job_kind *kind,
                           void *context)
{
    g_autoptr(GError) error = NULL;
    return cli_run_job(cli_check_no_words(words, &error) ? pks_config_new_listening(plan, &error) : NULL,
                       &error, kind, context);
}

bool cli_listen(cli_job *job, pks_loop loop, GError **error)
{
    const pks_listener *listener = job->kind->listener;
    if (!pks_session_start(job->session, &(pks_load){0}, 0, 0, error))
        return false;
    g_auto(pks_run) run;
    pks_session_new_run(job->session, &run);
    /* The outage may be what is being measured. */
    run.outlasts_link = !listener || listener->outlasts_link;
    loop.phase = "";
    if (!pks_session_run(job->session, &run, &loop, error))
        return false;
    job->failure = g_steal_pointer(&run.failure);
    return true;
}

void cli_listening_begin(cli_job *job, const char *verb)
{
    const pks_end *end = job->session->bed.ends;
    const pks_port_info *port = &end->info;
    job->report = json_pack("{si so so so si so}", "version", PKS_REPORT_VERSION, "port",
                            pks_json_text(port->link.name), "backend", pks_json_text(port->backend), "mode",
                            pks_json_text(port->mode), "threads", (int)end->rx_queues, "started",
                            pks_json_utc(pks_utc_ns()));
    cli_say("%s on %s (%s%s%s), %u thread%s\n", verb, port->link.name, port->backend, *port->mode ? ", " : "",
            port->mode, end->rx_queues, end->rx_queues == 1 ? "" : "s");
    cli_emit_line("start", job->report);
}

json_t *cli_listening_interval(cli_job *job, const pks_sample *sample)
{
    json_t *interval =
        json_pack("{so so so}", "time", pks_json_utc(pks_utc_ns()), "elapsed_s",
                  pks_json_seconds(sample->time_ns), "interval_s", pks_json_seconds(sample->interval_ns));
    if (sample->progress >= 0)
        json_object_set_new(interval, "progress", pks_json_rate(sample->progress));
    if (sample->is_last)
        json_object_set_new(job->report, "duration_s", pks_json_seconds(sample->time_ns));
    return interval;
}

void cli_listening_show(const pks_sample *sample, const json_t *interval, const char *figures)
{
    const json_t *progress = json_object_get(interval, "progress");
    g_autofree char *line =
        g_strdup_printf("%7s  %s", pks_format_duration((double)sample->time_ns).text, figures);
    cli_emit_interval(interval);
    if (!sample->is_last)
        cli_live_line(progress ? json_number_value(progress) : -1, line);
}
