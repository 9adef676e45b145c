#include <errno.h>

#include "plan/report_options.h"
#include "report/acceptance/acceptance.h"
#include "report/head.h"
#include "result_files.h"

static const pks_option options[] = {
    {"output", 'o', PKS_VALUE_PATHS, 0, "FILE", NULL, "Report", PKS_REPORT_HELP, NULL},
    {"csv", 0, PKS_VALUE_PATH, 0, "FILE", NULL, "CSV file", "write the CSV here", NULL},
    PKS_HEAD_OPTIONS(0),
    {0},
};

/* The last document in the file, so that the output of --json-lines serves as well as that of --json. */
static json_t *read_last_document(FILE *file, GError **error)
{
    json_auto_t *last = NULL;
    for (int next; (next = fgetc(file)) != EOF;) {
        if (g_ascii_isspace(next))
            continue;
        ungetc(next, file);
        json_error_t problem;
        json_decref(last);
        if (!(last = json_loadf(file, JSON_DISABLE_EOF_CHECK, &problem))) {
            pks_fail_input(error, "it is not JSON (%s); save a report with pktsmith test --json",
                           problem.text);
            return NULL;
        }
    }
    return pks_acceptance_check(last, error) ? json_incref(last) : NULL;
}

static json_t *load(const char *path, GError **error)
{
    FILE *file = g_str_equal(path, "-") ? stdin : fopen(path, "re");
    json_t *report = file ? read_last_document(file, error) : NULL;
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
    .description =
        "FILE.json is what test, rfc2544 or y1564 printed under --json or --json-lines;\n- is stdin.",
    .options = options,
    .run = run,
};
