/* A report in the window. A test's is drawn from the same document as its HTML and PDF. */
#pragma once

#include <jansson.h>

#include "run/result_table.h"

/* The counters of each stream and their total, from a report or from a run so far. `report` may be NULL. */
void gui_counters_show(GuiResultTable *table, const json_t *report);

/* What answers the test's question goes into `findings`, and the rest into `details`. */
void gui_report_show(const json_t *report, GtkContainer *findings, GtkContainer *details);

/* For a run that only sends, and so has no document. */
void gui_events_show(const json_t *report, GtkContainer *box);
