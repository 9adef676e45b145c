/* `build` is `send` into a file: port, so the file holds exactly what would be sent. */
#include "job.h"
#include "report/tx.h"

static const pks_option OPTIONS[] = {
    {"output", 'o', PKS_VALUE_PATH, 0, "FILE", NULL, "File", "the pcap to write; - is stdout", NULL},
    {"count", 0, PKS_VALUE_COUNT, 0, "N", NULL, "Total frames", "write this many frames, over all streams",
     NULL},
    {"duration", 0, PKS_VALUE_DURATION, 0, "TIME", NULL, "Duration",
     "write the frames that fall in this time", NULL},
    {"rate", 0, PKS_VALUE_RATE, 0, "RATE", NULL, "Total rate",
     "wire rate that the streams with no rate of their own share", NULL},
    {"order", 0, PKS_VALUE_CHOICE, 0, "interleave|sequence|random", "interleave", "Order",
     "write the streams together, in turns of one pass each, or shuffled", NULL},
    {"link-speed", 0, PKS_VALUE_BIT_RATE, 0, "RATE", NULL, "Link speed",
     "what 100% and ipg= refer to, and the pace of streams with no rate", NULL},
    {"seed", 0, PKS_VALUE_COUNT, 0, "N", "1", "Seed", "seed of all that is random", NULL},
    {"json", 0, PKS_VALUE_FLAG, 0, NULL, NULL, "JSON", "print the report as JSON", NULL},
    {"quiet", 'q', PKS_VALUE_FLAG, 0, NULL, NULL, "Quiet", "print only warnings and errors", NULL},
    {0},
};

/* `send` repeats a frame that has a rate until it is stopped; a file gets it once. */
static void give_endless_streams_one_pass(pks_plan *plan)
{
    if (pks_entries_get(plan->options, "count") || pks_entries_get(plan->options, "duration"))
        return;
    for (guint i = 0; i < plan->streams->len; i++) {
        GPtrArray *settings = ((pks_stream *)plan->streams->pdata[i])->settings;
        if (!pks_entries_get(settings, "count") && !pks_entries_get(settings, "loop"))
            pks_entries_set(settings, "loop", "1");
    }
}

static bool make_plan(pks_plan *plan, const char *path, const char *const *words, GError **error)
{
    if (!*words)
        return pks_fail_input(error, "there is nothing to build; give a layer stack such as eth/ip/udp, or a "
                                     "capture file");
    if (!path)
        return pks_fail_input(error, "no file is named; add -o FILE, or -o - for stdout");
    g_autofree char *port = g_strconcat("file:", path, NULL);
    plan->own_options = NULL;
    pks_entries_set(plan->options, "output", NULL);
    pks_entries_set(plan->options, "interface", port);
    if (!pks_plan_check_options(plan, error) || !pks_plan_add_words(plan, words, NULL, error))
        return false;
    give_endless_streams_one_pass(plan);
    return true;
}

static bool build(cli_job *job, GError **error)
{
    const char *path = job->context;
    g_autoptr(pks_trial) trial = cli_job_send(job, error);
    if (!trial)
        return false;
    const pks_tx_counts *total = &trial->run.legs->tx->total;
    job->report = pks_tx_report(trial->run.legs);
    if (!job->failure && strcmp(path, "-") != 0)
        cli_say("Wrote %s frame%s (%s bytes) to %s\n", pks_format_count(total->frames).text,
                total->frames == 1 ? "" : "s", pks_format_count(total->bytes).text, path);
    return true;
}

static cli_exit run(const pks_plan *given, const char *const *words)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(pks_plan) plan = pks_plan_copy(given);
    const char *path = pks_plan_text(given, "output");
    pks_config *config = make_plan(plan, path, words, &error) ? pks_config_new(plan, &error) : NULL;
    if (config)
        config->must_complete = true;
    return cli_run_job(config, &error, &(cli_job_kind){.run = build}, (void *)path);
}

const cli_command cli_command_build = {
    .name = "build",
    .arguments = "STREAM... -o FILE",
    .summary = "write frames to a pcap, or edit a capture",
    .description = "A layer stack gives one frame, or count= of them. A capture is written again\n"
                   "with the fields changed. Times start at 0.\n\n"
                   "  pktsmith build eth/vlan/ip/udp vlan.id=100 size=9000 -o jumbo.pcap\n"
                   "  pktsmith build jumbo.pcap ip.dst=198.19.0.7 -o jumbo7.pcap",
    .options = OPTIONS,
    .run = run,
};
