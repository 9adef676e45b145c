#include "testing.h"

#include "base/clock.h"
#include "report/acceptance/journal.h"
#include "report/head.h"
#include "report/intervals.h"
#include "report/json.h"
#include "report/sockets/sockets.h"

#define DRAFT_PERIOD_NS (60 * PKS_NS_PER_S)

typedef struct {
    cli_method *method;
    json_t *head;
    const pks_socket_config *socket; /* where there is no session */
    pks_journal *journal;            /* NULL unless the run is long enough for drafts of its files */
    uint64_t draft_due_ns;
    bool is_in_trial;
    uint64_t trial_began_ns;
    guint told_events; /* of that trial */
} test;

static void on_begin(cli_job *job, G_GNUC_UNUSED const pks_run *heaviest, uint64_t expected_ns)
{
    test *own = job->context;
    g_autofree char *heading = own->socket ? pks_socket_text_heading(own->socket, expected_ns)
                                           : pks_acceptance_text_heading(job->session, expected_ns);
    cli_say("%s\n", heading);
    json_auto_t *start =
        json_pack("{s:o, s:o, s:o, s:O*, s:o}", "command", pks_json_text(pks_plan_text(job->plan, "command")),
                  "started", pks_json_utc(own->socket ? pks_utc_ns() : job->session->started_utc_ns),
                  "expected_s", expected_ns ? pks_json_seconds(expected_ns) : json_null(), "head",
                  json_object_size(own->head) ? own->head : NULL, "setup",
                  own->socket ? pks_socket_setup_json(own->socket, NULL) : pks_setup_json(job->session));
    cli_emit_line("start", start);
    job->news = g_ptr_array_new_with_free_func(g_free);
    if ((!expected_ns || expected_ns > DRAFT_PERIOD_NS) && cli_result_files_take_drafts(job->files))
        own->journal = pks_journal_new(start);
}

static json_t *event_json(uint64_t time_ns, const char *what)
{
    return json_pack("{s:o, s:o}", "time_s", pks_json_seconds(time_ns), "what", pks_json_text(what));
}

/* What the trial before found, and what has happened in this one, since the last interval. */
static json_t *take_events(cli_job *job, const pks_sample *sample)
{
    test *own = job->context;
    if (!own->is_in_trial) {
        own->trial_began_ns = sample->time_ns - sample->interval_ns;
        own->told_events = 0;
    }
    own->is_in_trial = !sample->is_last;
    json_t *events = json_array();
    for (guint i = 0; i < job->news->len; i++)
        json_array_append_new(events, event_json(own->trial_began_ns, job->news->pdata[i]));
    g_ptr_array_set_size(job->news, 0);
    for (; sample->run && own->told_events < sample->run->events->len; own->told_events++) {
        const pks_event *event = &g_array_index(sample->run->events, pks_event, own->told_events);
        json_array_append_new(events, event_json(own->trial_began_ns + event->time_ns, event->what));
    }
    return events;
}

static void keep_journal(cli_job *job, json_t *interval, uint64_t time_ns)
{
    test *own = job->context;
    pks_journal_add(own->journal, interval);
    if (time_ns < own->draft_due_ns)
        return;
    own->draft_due_ns = (time_ns / DRAFT_PERIOD_NS + 1) * DRAFT_PERIOD_NS;
    json_t *draft = pks_journal_report(own->journal);
    json_object_set_new(draft, "warnings", pks_json_texts(job->warnings));
    cli_result_files_draft(job->files, draft, job->warnings);
    cli_print_warnings(job->warnings, &job->printed_warnings);
}

void cli_show_interval(cli_job *job, const pks_sample *sample, json_t *interval, const char *line)
{
    const test *own = job->context;
    json_object_set_new(interval, "events", take_events(job, sample));
    cli_emit_interval(interval);
    if (own->journal)
        keep_journal(job, interval, sample->time_ns);
    if (!sample->is_last)
        cli_live_line(sample->progress, line);
}

static void on_sample(cli_job *job, const pks_sample *sample)
{
    const test *own = job->context;
    json_auto_t *interval = pks_sample_json(sample, own->journal || pks_plan_flag(job->plan, "json-lines"));
    g_autofree char *line = pks_sample_text(sample);
    cli_show_interval(job, sample, interval, line);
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
    test own = {.method = method, .head = head};
    cli_exit status = head && pks_plan_kind(plan) & PKS_FOR_SOCKETS
                          ? cli_run_socket_job(plan, &kind, &own)
                          : cli_run_job(head ? pks_config_new(plan, &error) : NULL, &error, &kind, &own);
    pks_journal_free(own.journal);
    return status;
}

void cli_test_towards(cli_job *job, const pks_socket_config *socket)
{
    ((test *)job->context)->socket = socket;
}

void cli_end_procedure(cli_job *job, pks_procedure *procedure, json_t *report)
{
    job->verdict = procedure->verdict;
    job->report = report;
    job->failure = g_steal_pointer(&procedure->failure);
    g_autofree char *tables = pks_acceptance_text_tables(report);
    cli_say("%s", tables);
}
