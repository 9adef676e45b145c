/* The figures of a report, or of a run so far, as tables. */
#pragma once

#include <gtk/gtk.h>
#include <jansson.h>

#define GUI_TYPE_RESULT_TABLE (gui_result_table_get_type())
G_DECLARE_FINAL_TYPE(GuiResultTable, gui_result_table, GUI, RESULT_TABLE, GtkBox)

/* The counters of each stream, and their total. The table hides while a report has no streams. */
GuiResultTable *gui_counters_new(void);
void gui_counters_show(GuiResultTable *self, const json_t *report);

/* Adds a table for each result of RFC 2544, and for each service of Y.1564. */
void gui_findings_add(GtkContainer *box, const json_t *report);
