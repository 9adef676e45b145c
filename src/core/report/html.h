/* One self-contained page that prints well. Every text is escaped here, and may be invalid UTF-8. */
#pragma once

#include "report/chart/chart.h"

typedef struct pks_html pks_html;

typedef enum {
    PKS_HTML_PLAIN,
    PKS_HTML_GOOD,
    PKS_HTML_BAD,
    PKS_HTML_CAUTION,
} pks_html_tone;

/* `subtitle` may be NULL. */
pks_html *pks_html_new(const char *title, const char *subtitle);
void pks_html_free(pks_html *page);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_html, pks_html_free)

/* Calls add to the end of the page. Neighbouring figures, facts, items or rows form one block. */
void pks_html_heading(pks_html *page, const char *text);
void pks_html_subheading(pks_html *page, const char *text);
void pks_html_paragraph(pks_html *page, const char *format, ...) G_GNUC_PRINTF(2, 3);
void pks_html_note(pks_html *page, const char *format, ...) G_GNUC_PRINTF(2, 3); /* small and grey */
void pks_html_item(pks_html *page, const char *format, ...) G_GNUC_PRINTF(2, 3); /* of a bulleted list */
void pks_html_preformatted(pks_html *page, const char *text);

/* The verdict: a large word or two, then a line for each of `details`, which NULL ends and may be NULL. */
void pks_html_banner(pks_html *page, pks_html_tone tone, const char *headline, const char *const *details);

/* A large figure above its label, in a row of them. */
void pks_html_figure(pks_html *page, const char *label, const char *value);

/* A row of a key-value table. */
void pks_html_fact(pks_html *page, const char *key, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Starts a data table. NULL ends `columns`; a heading that starts with '>' is a column of figures, set to the
 * right. Cells then fill it row by row. */
void pks_html_table(pks_html *page, const char *const *columns);
void pks_html_cell(pks_html *page, const char *format, ...) G_GNUC_PRINTF(2, 3);
void pks_html_toned_cell(pks_html *page, pks_html_tone tone, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* As wide as the page. `caption` may be NULL. */
void pks_html_chart(pks_html *page, const pks_chart *chart, const char *caption);

/* The whole document, which the page owns; nothing can be added after it. */
const char *pks_html_finish(pks_html *page);
