/* The inside of the hex view, for its drawing and its input. */
#pragma once

#include "widgets/hex_view.h"

enum {
    MARGIN_PX = 8,
    OFFSET_COLUMNS = 6, /* four digits and a gap */
    GROUP_BYTES = 8,
    PAGE_ROWS = 12,
};

struct _GuiHexView {
    GtkDrawingArea parent;
    GByteArray *bytes;
    uint32_t payload_start, cursor, row_bytes;
    pks_span field, layer;
    double column_px, row_px;
    bool is_editable, is_in_text, is_on_low_digit;
    GtkWidget *menu;
};

/* Where byte `index` of a row is shown, in characters. */
static inline uint32_t hex_column(uint32_t index)
{
    return OFFSET_COLUMNS + 3 * index + index / GROUP_BYTES;
}

static inline uint32_t text_column(uint32_t row_bytes, uint32_t index)
{
    return hex_column(row_bytes) + index;
}

void gui_hex_view_scroll_to(GuiHexView *self, uint32_t offset);
gboolean gui_hex_view_button_press(GtkWidget *widget, GdkEventButton *event);
gboolean gui_hex_view_key_press(GtkWidget *widget, GdkEventKey *event);
gboolean gui_hex_view_popup_menu(GtkWidget *widget);
