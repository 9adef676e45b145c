/* The parts of a test's document. Each adds what the report has of its subject, and else nothing. */
#pragma once

#include "report/acceptance/acceptance_tables.h"
#include "report/document/document.h"

enum {
    PKS_MAX_TABLE_ROWS = 500
};

/* A table of the columns that any of `rows` has. */
void pks_add_rows(pks_document *document, const pks_column *columns, const json_t *rows, size_t max_rows);

/* The elements of the list at `path` in each of `owners`, with their owner's name, way and role. */
json_t *pks_rows_within(const json_t *owners, const char *path);

/* The report's streams. Unless all go forward, each has the "way" that it goes. Of more than a table shows,
 * those that failed come first. */
json_t *pks_stream_rows(const json_t *report);

/* The same for a table. Where a pattern made many copies of a stream, they share a row, after those of the
 * first few that failed. */
json_t *pks_folded_stream_rows(const json_t *report);
bool pks_report_has_many_copies(const json_t *report);

/* A line for each figure of a row. */
void pks_append_row(GString *text, const pks_column *columns, const json_t *row);

/* A JUnit case with the row's own verdict or, if it has none, the report's. Its message is the reasons that
 * have `subject` in them or, if none has, those about no stream. */
void pks_add_case(pks_document *document, const json_t *report, const json_t *row, const char *group,
                  const char *name, const char *subject, const char *details);

pks_emphasis pks_emphasis_of_verdict(const char *verdict);
pks_text pks_seconds_text(const json_t *object, const char *key);

void pks_add_matrices(pks_document *document, const json_t *report);
void pks_add_setup(pks_document *document, const json_t *report);
void pks_add_findings(pks_document *document, const json_t *report);
void pks_add_method_facts(pks_document *document, const json_t *report);
void pks_add_method_results(pks_document *document, const json_t *report);
void pks_add_streams(pks_document *document, const json_t *report);
void pks_add_timeline(pks_document *document, const json_t *report);
