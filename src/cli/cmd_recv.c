#include "listening.h"
#include "report/csv.h"
#include "report/json.h"
#include "report/rx.h"

typedef struct {
    uint64_t expected; /* 0: not given */
    uint64_t arrived, silence_ns;
    bool has_waited;          /* for all that was expected, so that the rest is lost */
    pks_rx_results *reported; /* at the end of the last interval */
} recv_run;

static pks_snapshot *snapshot_of(const cli_job *job)
{
    return &job->session->bed.ends->snapshot;
}

static void on_begin(cli_job *job, G_GNUC_UNUSED const pks_run *run, G_GNUC_UNUSED uint64_t expected_ns)
{
    cli_listening_begin(job, "Receiving");
}

static bool has_all_come(void *context, const pks_run *run, uint64_t waited_ns)
{
    recv_run *own = context;
    uint64_t arrived = run->bed->ends->snapshot.arrived[0];
    own->silence_ns = arrived == own->arrived ? own->silence_ns + waited_ns : 0;
    own->arrived = arrived;
    return own->has_waited = own->expected && arrived &&
                             (arrived >= own->expected || own->silence_ns >= run->bed->config->settle_ns);
}

static uint64_t accounted_for(const pks_rx_results *results)
{
    return results->total.counts.frames + results->total.counts.corrupted + results->total.counts.lost;
}

/* Which stream they belong to is known only where there is one. */
static void add_loss_at_the_end(pks_rx_results *results, uint64_t expected)
{
    uint64_t missing = expected - MIN(expected, accounted_for(results));
    results->total.counts.lost += missing;
    if (results->stream_count == 1)
        results->streams[0].counts.lost += missing;
}

static void on_sample(cli_job *job, const pks_sample *sample)
{
    recv_run *own = job->context;
    pks_rx_results *results = g_ptr_array_steal_index(snapshot_of(job)->rx, 0);
    g_clear_pointer(&snapshot_of(job)->rx, g_ptr_array_unref);
    const pks_rx_counts *total = &results->total.counts;
    if (sample->is_last && !sample->run->failure &&
        (own->has_waited || (!own->arrived && !cli_stop_requested())))
        add_loss_at_the_end(results, own->expected);

    json_auto_t *interval = cli_listening_interval(job, sample);
    json_object_set_new(interval, "total_frames", pks_json_count(total->frames));
    if (own->expected)
        json_object_set_new(interval, "progress",
                            pks_json_rate(MIN((double)total->frames / (double)own->expected, 1)));
    pks_rx_results shown = *results;
    if (!pks_plan_flag(job->plan, "json-lines"))
        shown.stream_count = 0; /* the live line has only totals */
    pks_rx_report_add_interval(interval, own->reported, &shown, NULL, sample->interval_ns);
    const json_t *rx = json_object_get(interval, "rx");
    g_autofree char *figures = g_strdup_printf(
        "%14s wire  %12s  %s frames  %s lost", pks_format_bps(pks_json_get_number(rx, "wire_bps")).text,
        pks_format_pps(pks_json_get_number(rx, "pps")).text, pks_format_count(total->frames).text,
        pks_format_count(total->lost).text);
    cli_listening_show(sample, interval, figures);
    pks_rx_results_free(own->reported);
    own->reported = results;
}

static void give_verdict(cli_job *job, const pks_rx_results *results, uint64_t expected)
{
    g_autoptr(GPtrArray) reasons = g_ptr_array_new_with_free_func(g_free);
    job->verdict =
        pks_verdict_of(pks_judge_arrivals(results, &job->session->config->limits, expected, reasons));
    if (job->verdict == PKS_PASS && !expected) {
        cli_say("No verdict: without --expect N, frames lost at the end of a run cannot be seen\n");
        return;
    }
    json_object_set_new(job->report, "verdict", json_string(pks_verdict_name(job->verdict)));
    json_object_set_new(job->report, "reasons", pks_json_texts(reasons));
    cli_say("Verdict: %s\n", pks_verdict_name(job->verdict));
    for (guint i = 0; i < reasons->len; i++)
        cli_say("  %s\n", (const char *)reasons->pdata[i]);
}

static bool receive(cli_job *job, GError **error)
{
    recv_run *own = job->context;
    if (!cli_listen(job, (pks_loop){.is_over = has_all_come, .context = own}, error))
        return false;
    g_autoptr(pks_rx_results) results = own->reported;
    pks_rx_report_add_json(job->report, results, NULL);
    g_autofree char *summary = pks_rx_report_text(results, NULL);
    cli_say("%s", summary);
    pks_rx_report_warn(results, job->warnings);
    if (results->stream_count == 0)
        pks_warn(job->warnings, "no test frame came; the sender's streams need sign=yes");
    if (own->expected && accounted_for(results) > own->expected)
        pks_warn(job->warnings, "the sender sent more than --expect %s, and the rest is not judged",
                 pks_format_count(own->expected).text);
    if (!job->failure)
        give_verdict(job, results, own->expected);
    return true;
}

static cli_exit run_recv(const pks_plan *plan, const char *const *words)
{
    static const cli_result_kind files[] = {{"csv", pks_csv_from_report}, {0}};
    static const cli_job_kind kind = {files, NULL, on_begin, on_sample, receive};
    return cli_run_listening(plan, words, &kind, &(recv_run){.expected = pks_plan_whole(plan, "expect")});
}

static bool check_expect(const char *text, GError **error)
{
    uint64_t count;
    return pks_parse_count(text, &count, error) &&
           ((count > 0 && count <= INT64_MAX) ||
            pks_fail_input(error, "'%s' is out of range; give the number of frames that are sent", text));
}

static const pks_option options[] = {
    {"expect", 0, PKS_VALUE_COUNT, 0, "N", NULL, "Frames sent",
     "stop when this many test frames have come, and give a verdict", check_expect},
    {"settle", 0, PKS_VALUE_DURATION, 0, "TIME", "2s", "Settling time",
     "with --expect, the silence after which the rest count as lost", cli_check_listen_time},
    {"max-duplicated", 0, PKS_VALUE_TEXT, 0, "FRAMES|PERCENT", "0", "Most duplicates",
     "the most copies of frames that may arrive", pks_check_loss_limit},
    {"max-reordered", 0, PKS_VALUE_TEXT, 0, "FRAMES|PERCENT", "0", "Most reordering",
     "the most frames that may be overtaken within their flow", pks_check_loss_limit},
    {"synced-clocks", 0, PKS_VALUE_FLAG, 0, NULL, NULL, "Clocks are synchronised",
     "the sender's clock agrees with this one (PTP, or one machine), so show latency", NULL},
    CLI_LISTENING_OPTIONS,
    {"csv", 0, PKS_VALUE_PATH, 0, "FILE", NULL, "CSV file", "write the results to a CSV file", NULL},
    {0},
};

const cli_command cli_command_recv = {
    .name = "recv",
    .arguments = "-i PORT",
    .summary = "count test frames: loss, copies, order, damage and delay",
    .description = "It counts the first run of signed frames that comes in, so start it before the\n"
                   "sender. It runs until --expect is met, --duration is over, or Ctrl-C.\n\n"
                   "  pktsmith recv -i eth2 --expect 1000000\n"
                   "  pktsmith send -i eth1 eth/ip/udp sign=yes rate=1G count=1000000",
    .options = options,
    .run = run_recv,
};
