/* The window's title bar: the plan's name, the buttons for its file and history, and the main menu. */
#pragma once

#include "context.h"

#define GUI_TYPE_HEADER_BAR (gui_header_bar_get_type())
G_DECLARE_FINAL_TYPE(GuiHeaderBar, gui_header_bar, GUI, HEADER_BAR, GtkHeaderBar)

GtkWidget *gui_header_bar_new(const gui_context *context);
