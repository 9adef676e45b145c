#include "base/clock.h"
#include "plan/report_options.h"
#include "report/analysis/analysis.h"
#include "result_files.h"

#define PROGRESS_INTERVAL_NS (250 * PKS_NS_PER_MS)

static const pks_option OPTIONS[] = {
    {"bottleneck", 0, PKS_VALUE_BIT_RATE, 0, "RATE", NULL, "Bottleneck",
     "work out the buffer that a hop of this wire rate needs", NULL},
    {"link-speed", 0, PKS_VALUE_BIT_RATE, 0, "RATE", NULL, "Link speed",
     "what back to back means; else judged from the shortest gaps", NULL},
    {"burst-gap", 0, PKS_VALUE_DURATION, 0, "TIME", NULL, "Burst gap",
     "the longest gap inside a burst; else chosen from the gaps", NULL},
    {"filter", 0, PKS_VALUE_TEXT, 0, "BPF", NULL, "Filter", "take only the frames that match, as in tcpdump",
     NULL},
    {"join", 0, PKS_VALUE_FLAG, 0, NULL, NULL, "Join",
     "read two files as one rotated capture, not as before and after", NULL},
    {"report", 0, PKS_VALUE_PATHS, 0, "FILE", NULL, "Report", PKS_REPORT_HELP, NULL},
    {"json", 0, PKS_VALUE_FLAG, 0, NULL, NULL, "JSON", "print the figures as JSON", NULL},
    {"quiet", 'q', PKS_VALUE_FLAG, 0, NULL, NULL, "Quiet", "print only warnings and errors", NULL},
    {0},
};

static bool show_progress(double fraction, void *next_ns)
{
    uint64_t now_ns = pks_monotonic_ns();
    if (now_ns >= *(uint64_t *)next_ns) {
        *(uint64_t *)next_ns = now_ns + PROGRESS_INTERVAL_NS;
        cli_live_line(fraction, "Reading ...");
    }
    return true;
}

static bool check_usage(const pks_plan *plan, const char *const *words, GError **error)
{
    for (guint i = 0; i < plan->options->len; i++) {
        const pks_entry *entry = plan->options->pdata[i];
        if (g_str_equal(entry->key, "report") && g_str_equal(entry->value, "-"))
            return pks_fail_input(error, "--report needs a file; name one, such as gaps.html");
    }
    if (pks_plan_text(plan, "burst-gap") && pks_plan_whole(plan, "burst-gap") == 0)
        return pks_fail_input(error, "--burst-gap must be at least 1ns; leave it out to have one chosen");
    return *words || pks_fail_input(error, "there is nothing to analyze; name a capture, or two to compare");
}

static char *without_digits(const char *path)
{
    g_auto(GStrv) parts = g_strsplit_set(path, "0123456789", -1);
    return g_strjoinv("", parts);
}

/* A shell pattern that matches just two files of a rotated capture looks like a before and an after. */
static void warn_if_rotated(const pks_analysis *first, const pks_analysis *after, GPtrArray *warnings)
{
    g_autofree char *first_stem = without_digits(first->name), *after_stem = without_digits(after->name);
    if (g_str_equal(first_stem, after_stem) && after->start_utc_ns > first->start_utc_ns + first->duration_ns)
        pks_warn(warnings, "%s starts after %s ends; if they are parts of one capture, add --join",
                 after->name, first->name);
}

static cli_exit show(const pks_plan *plan, const pks_analysis *first, const pks_analysis *after,
                     GPtrArray *warnings, cli_result_files *files)
{
    guint printed = 0;
    if (after)
        warn_if_rotated(first, after, warnings);
    cli_print_warnings(warnings, &printed);
    g_autofree char *text = pks_analysis_text(first, after);
    cli_say("%s", text);

    g_autoptr(GError) error = NULL;
    if (pks_plan_text(plan, "report")) {
        g_autoptr(pks_document) document = pks_analysis_document(first, after, warnings);
        if (!cli_result_files_save_document(files, document, &error))
            return cli_fail(error);
        cli_say("\nWrote the report to %s\n", pks_plan_text(plan, "report"));
    }
    json_auto_t *report = pks_analysis_json(first, after, warnings);
    cli_emit_report(report);
    return first->is_incomplete || (after && after->is_incomplete) ? CLI_EXIT_INCONCLUSIVE : CLI_EXIT_OK;
}

static cli_exit run(const pks_plan *plan, const char *const *words)
{
    g_autoptr(GError) error = NULL;
    static const cli_result_kind kinds[] = {{"report", NULL}, {0}};
    g_autoptr(cli_result_files) files =
        check_usage(plan, words, &error) ? cli_result_files_open(plan, kinds, words, &error) : NULL;
    if (!files)
        return cli_fail(error);

    uint64_t next_progress_ns = pks_monotonic_ns() + PROGRESS_INTERVAL_NS;
    pks_analysis_options options = {
        .capture = {.filter = pks_plan_text(plan, "filter")},
        .bottleneck_bps = pks_plan_whole(plan, "bottleneck"),
        .link_speed_bps = pks_plan_whole(plan, "link-speed"),
        .burst_gap_ns = pks_plan_whole(plan, "burst-gap"),
        .on_progress = cli_is_terminal() ? show_progress : NULL,
        .context = &next_progress_ns,
    };
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    bool compares = words[1] && !words[2] && !pks_plan_flag(plan, "join");
    const char *const before[] = {words[0], NULL};
    g_autoptr(pks_analysis) first = pks_analyze(compares ? before : words, &options, warnings, &error);
    g_autoptr(pks_analysis) after =
        first && compares ? pks_analyze(words + 1, &options, warnings, &error) : NULL;
    return error ? cli_fail(error) : show(plan, first, after, warnings, files);
}

const cli_command cli_command_analyze = {
    .name = "analyze",
    .arguments = "FILE [FILE]",
    .summary = "show the gaps, microbursts and TCP flows of a capture, or compare two",
    .description = "Two files are compared as before and after a path. A folder, a quoted pattern,\n"
                   "or three or more files are read as one rotated capture. - is stdin.\n\n"
                   "  pktsmith analyze log.pcap --bottleneck 9.28G --report gaps.html\n"
                   "  pktsmith analyze before.pcap after.pcap --link-speed 10G",
    .options = OPTIONS,
    .run = run,
};
