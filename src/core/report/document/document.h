/* A report as people read it: headings, text, tables and charts, and its cases for a CI server. It is
 * described once, and formats.h draws it. All text is copied, and may be any bytes. */
#pragma once

#include "judge/verdict.h"
#include "report/chart/chart.h"
#include "report/document/logo.h"

typedef struct pks_document pks_document;

typedef enum {
    PKS_PLAIN,
    PKS_GOOD,
    PKS_BAD,
    PKS_CAUTION,
} pks_emphasis;

/* `subtitle` may be NULL. */
pks_document *pks_document_new(const char *title, const char *subtitle);
void pks_document_free(pks_document *document);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_document, pks_document_free)

/* Takes the logo over; it may be NULL. */
void pks_document_set_logo(pks_document *document, pks_logo *logo);

/* What tells a loose page from those of other reports. NULL ends `parts`. */
void pks_document_set_footer(pks_document *document, const char *const *parts);

/* Calls add to the end. Neighbouring figures, facts, items or cells form one block. */
void pks_document_heading(pks_document *document, const char *text);
void pks_document_subheading(pks_document *document, const char *text);
void pks_document_paragraph(pks_document *document, const char *format, ...) G_GNUC_PRINTF(2, 3);
void pks_document_note(pks_document *document, const char *format, ...) G_GNUC_PRINTF(2, 3); /* small */
void pks_document_item(pks_document *document, const char *format, ...) G_GNUC_PRINTF(2, 3); /* of a list */
void pks_document_preformatted(pks_document *document, const char *text);

/* The verdict: a large word or two, then a line for each of `details`, which NULL ends and may be NULL. */
void pks_document_banner(pks_document *document, pks_emphasis emphasis, const char *headline,
                         const char *const *details);

/* A large figure above its label, in a row of them. */
void pks_document_figure(pks_document *document, const char *label, const char *value);

/* A row of a key-value table. */
void pks_document_fact(pks_document *document, const char *key, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Starts a table. NULL ends `columns`; a heading that starts with '>' is a column of figures, set to the
 * right. Cells then fill it row by row. */
void pks_document_table(pks_document *document, const char *const *columns);
void pks_document_keep_table_whole(pks_document *document); /* on one page, if one can hold it */
void pks_document_cell(pks_document *document, pks_emphasis emphasis, const char *text);

/* As wide as the page. The document keeps a reference. `caption` may be NULL. */
void pks_document_chart(pks_document *document, pks_chart *chart, const char *caption);

/* Room for one party's name, date and signature, beside the others'. `name` may be "". */
void pks_document_signature(pks_document *document, const char *party, const char *name);

/* A stream, a step or the like, for JUnit. `message` says why it did not pass, and `details` has its figures.
 */
void pks_document_case(pks_document *document, const char *group, const char *name, pks_verdict verdict,
                       const char *message, const char *details);
