#include <errno.h>

#include "plan/report_options.h"
#include "report/acceptance/acceptance.h"
#include "report/acceptance/acceptance_tables.h"
#include "report/acceptance/journal.h"
#include "report/head.h"
#include "result_files.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static const pks_option options[] = {
    {"output", 'o', PKS_VALUE_PATHS, 0, "FILE", NULL, "Report", PKS_REPORT_HELP, NULL},
    {"csv", 0, PKS_VALUE_PATH, 0, "FILE", NULL, "CSV file", "write the CSV here", NULL},
    PKS_HEAD_OPTIONS(0),
    {0},
};

/* A kill can cut the last line short, and a power cut can leave zeros after it. */
static bool is_in_last_line(FILE *file)
{
    int next;
    while ((next = fgetc(file)) != EOF && next != '\n')
        continue;
    while ((next = fgetc(file)) == '\0' || g_ascii_isspace(next))
        continue;
    return next == EOF;
}

/* What --json printed; or of a log of --json-lines, its last run, as far as that got. */
static json_t *read_report(FILE *file, GError **error)
{
    json_auto_t *report = NULL;
    g_autoptr(pks_journal) journal = NULL;
    for (int next; (next = fgetc(file)) != EOF;) {
        if (g_ascii_isspace(next) || (next && strchr(BYTE_ORDER_MARK, next)))
            continue;
        ungetc(next, file);
        json_error_t problem;
        json_auto_t *document = json_loadf(file, JSON_DISABLE_EOF_CHECK, &problem);
        if (!document && journal && is_in_last_line(file))
            break;
        if (!document) {
            pks_fail_input(error, "it is not JSON (%s); save a report with pktsmith test --json",
                           problem.text);
            return NULL;
        }
        const char *type = pks_json_get_text(document, "type");
        if (g_str_equal(type, "start")) {
            bool is_test = !g_str_has_prefix(
                pks_json_get_text(json_object_get(document, "setup"), "command_line"), "pktsmith send ");
            pks_journal_free(journal);
            journal = is_test ? pks_journal_new(document) : NULL;
            g_clear_pointer(&report, json_decref);
        } else if (journal && g_str_equal(type, "interval")) {
            pks_journal_add(journal, document);
        } else if (!journal || g_str_equal(type, "report")) {
            json_decref(report);
            report = json_incref(document);
        }
    }
    report = report ?: journal ? pks_journal_report(journal) : NULL;
    return pks_acceptance_check(report, error) ? json_incref(report) : NULL;
}

static json_t *load(const char *path, GError **error)
{
    FILE *file = g_str_equal(path, "-") ? stdin : fopen(path, "re");
    json_t *report = file ? read_report(file, error) : NULL;
    if (!file)
        pks_fail_input(error, "%s; check the path", g_strerror(errno));
    else if (file != stdin)
        fclose(file);
    g_prefix_error(error, "%s: ", path);
    return report;
}

static bool render_report(const pks_plan *plan, const char *const *words, GError **error)
{
    static const cli_result_kind kinds[] = {{"output", NULL}, {"csv", pks_acceptance_csv}, {0}};
    if (!words[0] || words[1])
        return pks_fail_input(error, "give one saved report, as in pktsmith report link.json -o link.html");
    if (!pks_plan_text(plan, "output") && !pks_plan_text(plan, "csv"))
        return pks_fail_input(error,
                              "no file to write is named; add -o FILE.pdf, -o FILE.html or --csv FILE");
    g_autoptr(cli_result_files) files = cli_result_files_open(plan, kinds, words, error);
    json_auto_t *head = files ? pks_head_json(plan, error) : NULL;
    json_auto_t *report = head ? load(words[0], error) : NULL;
    if (!report)
        return false;
    if (pks_report_is_unfinished(report))
        cli_say("The run did not reach its end, so the report is marked unfinished.\n");
    json_object_update_missing(head, json_object_get(report, "head"));
    json_object_set(report, "head", head);
    return cli_result_files_save(files, report, error);
}

static cli_exit run(const pks_plan *plan, const char *const *words)
{
    g_autoptr(GError) error = NULL;
    return render_report(plan, words, &error) ? CLI_EXIT_OK : cli_fail(error);
}

const cli_command cli_command_report = {
    .name = "report",
    .arguments = "FILE.json -o FILE.pdf",
    .summary = "make the report from a test's saved JSON",
    .description = "FILE.json is what a test printed under --json or --json-lines;\n- is "
                   "stdin. The lines of a run that was killed give a report marked unfinished.",
    .options = options,
    .run = run,
};
