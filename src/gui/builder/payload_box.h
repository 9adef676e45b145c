/* The selected stream's payload on several lines. It shows itself while that is text or hex. */
#pragma once

#include "context.h"

#define GUI_TYPE_PAYLOAD_BOX (gui_payload_box_get_type())
G_DECLARE_FINAL_TYPE(GuiPayloadBox, gui_payload_box, GUI, PAYLOAD_BOX, GtkBox)

GtkWidget *gui_payload_box_new(const gui_context *context);
bool gui_payload_takes_lines(const char *payload); /* false for NULL */
