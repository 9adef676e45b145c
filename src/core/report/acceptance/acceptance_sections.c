#include "report/acceptance/acceptance_sections.h"

pks_emphasis pks_emphasis_of_verdict(const char *verdict)
{
    return g_str_equal(verdict, "pass") ? PKS_GOOD : g_str_equal(verdict, "fail") ? PKS_BAD : PKS_CAUTION;
}

pks_text pks_seconds_text(const json_t *object, const char *key)
{
    return pks_format_duration(1e9 * pks_json_get_number(object, key));
}

static void add_cell(pks_document *document, const pks_column *column, const json_t *row)
{
    const json_t *value = pks_json_at(row, column->path);
    g_autofree char *text = pks_column_text(column, row);
    bool is_within_limits = g_str_equal(pks_json_get_text(row, "verdict"), "pass");
    pks_emphasis emphasis = PKS_PLAIN;
    if (column->kind == PKS_CELL_VERDICT)
        emphasis = pks_emphasis_of_verdict(text);
    else if ((column->kind == PKS_CELL_FAULTS && json_number_value(value) > 0 && !is_within_limits) ||
             (column->kind == PKS_CELL_ALLOWED && !json_is_true(value)))
        emphasis = PKS_BAD;
    else if (column->kind == PKS_CELL_WORD && g_str_equal(text, "tester"))
        emphasis = PKS_CAUTION;
    pks_document_cell(document, emphasis, text);
}

void pks_add_rows(pks_document *document, const pks_column *columns, const json_t *rows, size_t max_rows)
{
    g_autoptr(GPtrArray) used = g_ptr_array_new();
    g_autoptr(GPtrArray) headings = g_ptr_array_new_null_terminated(0, g_free, true);
    for (const pks_column *column = columns; column->heading; column++) {
        if (!pks_column_is_used(column, rows))
            continue;
        g_ptr_array_add(used, (gpointer)column);
        g_ptr_array_add(headings,
                        g_strconcat(pks_column_is_figures(column) ? ">" : "", column->heading, NULL));
    }
    if (used->len == 0)
        return;
    pks_document_table(document, (const char *const *)headings->pdata);
    for (size_t i = 0; i < MIN(json_array_size(rows), max_rows); i++)
        for (guint k = 0; k < used->len; k++)
            add_cell(document, used->pdata[k], json_array_get(rows, i));
    if (json_array_size(rows) > max_rows)
        pks_document_note(document, "The JSON and CSV reports have %zu more rows.",
                          json_array_size(rows) - max_rows);
}

json_t *pks_rows_within(const json_t *owners, const char *path)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < json_array_size(owners); i++) {
        const json_t *owner = json_array_get(owners, i), *list = pks_json_at(owner, path);
        for (size_t k = 0; k < json_array_size(list); k++) {
            json_t *row = json_pack("{s:O*, s:O*, s:O*}", "name", json_object_get(owner, "name"), "way",
                                    json_object_get(owner, "way"), "role", json_object_get(owner, "role"));
            json_object_update(row, json_array_get(list, k));
            json_array_append_new(rows, row);
        }
    }
    return rows;
}

void pks_append_row(GString *text, const pks_column *columns, const json_t *row)
{
    for (const pks_column *column = columns; column->heading; column++) {
        const json_t *value = pks_json_at(row, column->path);
        g_autofree char *shown = pks_cell_text(value, column->kind);
        if (json_is_number(value))
            g_string_append_printf(text, "%s: %s\n", column->path, shown);
    }
}

static char *reasons_about(const json_t *report, const char *subject, bool is_wanted)
{
    const json_t *reasons = json_object_get(report, "reasons");
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(reasons); i++) {
        const char *reason = json_string_value(json_array_get(reasons, i));
        if (reason && (strstr(reason, subject) != NULL) == is_wanted)
            g_string_append_printf(text, "%s%s", text->len ? "\n" : "", reason);
    }
    return g_string_free(text, false);
}

void pks_add_case(pks_document *document, const json_t *report, const json_t *row, const char *group,
                  const char *name, const char *subject, const char *details)
{
    const char *word =
        json_string_value(json_object_get(row, "verdict")) ?: pks_json_get_text(report, "verdict");
    pks_verdict verdict = g_str_equal(word, "fail")                                        ? PKS_FAIL
                          : g_str_equal(word, "pass") && !pks_report_is_unfinished(report) ? PKS_PASS
                                                                                           : PKS_INCONCLUSIVE;
    g_autofree char *own = reasons_about(report, subject, true),
                    *common = reasons_about(report, "stream ", false);
    g_autofree char *path = g_strconcat("pktsmith.", group, NULL);
    pks_document_case(document, path, name, verdict,
                      *own      ? own
                      : *common ? common
                                : "see the case named verdict",
                      details);
}
