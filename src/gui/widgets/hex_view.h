/* A frame's bytes in hex and text. It emits "byte-chosen" (guint offset) as the cursor moves, and
 * "byte-activated" on Enter or a double click. An editable one asks for changes with "typed" (guint offset,
 * GBytes *) and "paste" (guint offset, gboolean as_whole_frame); its bytes change only when they are set. */
#pragma once

#include <gtk/gtk.h>

#include "frame/layout.h"

#define GUI_TYPE_HEX_VIEW (gui_hex_view_get_type())
G_DECLARE_FINAL_TYPE(GuiHexView, gui_hex_view, GUI, HEX_VIEW, GtkDrawingArea)

/* The bytes are copied. Those from `payload_start` on are drawn fainter than the headers. */
void gui_hex_view_set_bytes(GuiHexView *self, const uint8_t *bytes, uint32_t size, uint32_t payload_start);

/* Marks a field and the layer that it is in, and scrolls to it. Either may be empty. */
void gui_hex_view_highlight(GuiHexView *self, pks_span field, pks_span layer);

void gui_hex_view_set_editable(GuiHexView *self, bool is_editable);
void gui_hex_view_move_cursor(GuiHexView *self, int64_t offset);
