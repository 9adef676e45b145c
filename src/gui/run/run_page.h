/* What kind of run the plan is and its options, beside the results. */
#pragma once

#include "context.h"

#define GUI_TYPE_RUN_PAGE (gui_run_page_get_type())
G_DECLARE_FINAL_TYPE(GuiRunPage, gui_run_page, GUI, RUN_PAGE, GtkBox)

GuiRunPage *gui_run_page_new(const gui_context *context);
/* The page's first port chooser that is still empty; NULL if there is none. */
GtkWidget *gui_run_page_open_question(GuiRunPage *self);
