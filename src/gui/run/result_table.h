/* One table of a report's document. */
#pragma once

#include <gtk/gtk.h>

#include "report/document/model.h"

#define GUI_TYPE_RESULT_TABLE (gui_result_table_get_type())
G_DECLARE_FINAL_TYPE(GuiResultTable, gui_result_table, GUI, RESULT_TABLE, GtkScrolledWindow)

GuiResultTable *gui_result_table_new(const char *name);

/* It keeps its scroll position while the columns stay the same, and hides for NULL. */
void gui_result_table_show(GuiResultTable *self, const pks_block *table);
