/* A frame decoded, above its bytes. Choosing in one marks the other, and emits "field-chosen" (its key). */
#pragma once

#include <gtk/gtk.h>

#include "frame/frame.h"
#include "widgets/hex_view.h"

#define GUI_TYPE_INSPECTOR (gui_inspector_get_type())
G_DECLARE_FINAL_TYPE(GuiInspector, gui_inspector, GUI, INSPECTOR, GtkPaned)

/* `frame` may be NULL, and is copied. */
void gui_inspector_set_frame(GuiInspector *self, const pks_frame *frame);

/* Marks a field, "payload" or byte@N:W, in this frame and the next ones. */
void gui_inspector_mark(GuiInspector *self, const char *key);

GuiHexView *gui_inspector_hex_view(GuiInspector *self);
