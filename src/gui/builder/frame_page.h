/* The builder: a form for each layer of the selected stream, beside its first frame. */
#pragma once

#include "context.h"
#include "plan/options.h"

#define GUI_TYPE_FRAME_PAGE (gui_frame_page_get_type())
G_DECLARE_FINAL_TYPE(GuiFramePage, gui_frame_page, GUI, FRAME_PAGE, GtkBox)

GtkWidget *gui_frame_page_new(const gui_context *context);
bool gui_frame_page_has_setting(const pks_option *setting);
