/* The files that a command makes from its report, such as those of --csv and --report. */
#pragma once

#include "cli.h"
#include "report/document/document.h"

typedef struct {
    const char *option;                    /* that names the file; NULL ends a list */
    char *(*render)(const json_t *report); /* NULL: a test's document, in the format of each file's name */
} cli_result_kind;

typedef struct cli_result_files cli_result_files;

/* Opens those that the plan names. Call it before the run, so that a bad path does not cost an hour's
 * results. It refuses a capture, the plan's own file, any other path in the plan, and each of `inputs`, which
 * NULL ends and may be NULL. */
cli_result_files *cli_result_files_open(const pks_plan *plan, const cli_result_kind *kinds,
                                        const char *const *inputs, GError **error);

/* Whether any can be replaced more than once, as a pipe or a device cannot. */
bool cli_result_files_take_drafts(const cli_result_files *files);

/* Replaces those in the background, unless the last draft is still being written. It takes `report` over. A
 * draft that could not be saved adds a warning at the next call. */
void cli_result_files_draft(cli_result_files *files, json_t *report, GPtrArray *warnings);

/* Saves all that it can, and gives the first error. */
bool cli_result_files_save(cli_result_files *files, const json_t *report, GError **error);

/* The same for files that all show a document. */
bool cli_result_files_save_document(cli_result_files *files, const pks_document *document, GError **error);

void cli_result_files_free(cli_result_files *files);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cli_result_files, cli_result_files_free)
