/* The hex view's cursor, keys and menu. */
#include <math.h>

#include "model/hex_text.h"
#include "widgets/hex_view_parts.h"

void gui_hex_view_scroll_to(GuiHexView *self, uint32_t offset)
{
    GtkWidget *scroller = gtk_widget_get_ancestor(GTK_WIDGET(self), GTK_TYPE_SCROLLED_WINDOW);
    uint32_t row = offset / self->row_bytes;
    if (scroller)
        gtk_adjustment_clamp_page(gtk_scrolled_window_get_vadjustment(GTK_SCROLLED_WINDOW(scroller)),
                                  row * self->row_px, (row + 1) * self->row_px + 2 * MARGIN_PX);
}

void gui_hex_view_move_cursor(GuiHexView *self, int64_t offset)
{
    if (offset < 0 || offset >= self->bytes->len + self->is_editable)
        return;
    self->cursor = (uint32_t)offset;
    self->is_on_low_digit = false;
    g_signal_emit_by_name(self, "byte-chosen", self->cursor);
    gui_hex_view_scroll_to(self, self->cursor);
    gtk_widget_queue_draw(GTK_WIDGET(self));
}

static void copy(GuiHexView *self)
{
    g_autofree char *text = gui_hex_format(self->bytes->data, self->bytes->len, 2 * GROUP_BYTES);
    gtk_clipboard_set_text(gtk_widget_get_clipboard(GTK_WIDGET(self), GDK_SELECTION_CLIPBOARD), text, -1);
}

static void paste(GuiHexView *self)
{
    g_signal_emit_by_name(self, "paste", self->cursor, FALSE);
}

static void paste_frame(GuiHexView *self)
{
    g_signal_emit_by_name(self, "paste", 0, TRUE);
}

static const struct {
    const char *label;
    guint key;
    GdkModifierType modifiers;
    void (*run)(GuiHexView *self);
} commands[] = {
    {"_Copy the Frame as Hex", GDK_KEY_c, GDK_CONTROL_MASK, copy},
    {"_Paste Here", GDK_KEY_v, GDK_CONTROL_MASK, paste},
    {"Paste as the _Whole Frame", GDK_KEY_v, GDK_CONTROL_MASK | GDK_SHIFT_MASK, paste_frame},
};

static size_t command_count(const GuiHexView *self)
{
    return self->is_editable ? G_N_ELEMENTS(commands) : 1;
}

gboolean gui_hex_view_popup_menu(GtkWidget *widget)
{
    GuiHexView *self = GUI_HEX_VIEW(widget);
    g_clear_pointer(&self->menu, gtk_widget_destroy);
    self->menu = g_object_new(GTK_TYPE_MENU, "attach-widget", widget, NULL);
    for (size_t i = 0; i < command_count(self); i++) {
        GtkWidget *item = gtk_menu_item_new_with_mnemonic(commands[i].label);
        gtk_accel_label_set_accel(GTK_ACCEL_LABEL(gtk_bin_get_child(GTK_BIN(item))), commands[i].key,
                                  commands[i].modifiers);
        g_signal_connect_swapped(item, "activate", G_CALLBACK(commands[i].run), self);
        gtk_container_add(GTK_CONTAINER(self->menu), item);
    }
    gtk_widget_show_all(self->menu);
    gtk_menu_popup_at_pointer(GTK_MENU(self->menu), NULL);
    return TRUE;
}

gboolean gui_hex_view_button_press(GtkWidget *widget, GdkEventButton *event)
{
    GuiHexView *self = GUI_HEX_VIEW(widget);
    double column = (event->x - MARGIN_PX) / self->column_px;
    int64_t row = (int64_t)floor((event->y - MARGIN_PX) / self->row_px);
    gtk_widget_grab_focus(widget);
    for (uint32_t i = 0; i < self->row_bytes; i++) {
        bool is_in_text = floor(column) == text_column(self->row_bytes, i);
        if (is_in_text || fabs(column - (hex_column(i) + 1)) < 1.5) {
            self->is_in_text = is_in_text;
            gui_hex_view_move_cursor(self, row * self->row_bytes + i);
        }
    }
    if (gdk_event_triggers_context_menu((GdkEvent *)event))
        gui_hex_view_popup_menu(widget);
    else if (event->type == GDK_2BUTTON_PRESS)
        g_signal_emit_by_name(self, "byte-activated");
    return TRUE;
}

static bool type_character(GuiHexView *self, gunichar character)
{
    if (character > '~' || !(self->is_in_text ? g_ascii_isprint(character) : g_ascii_isxdigit(character)))
        return character == ' ';
    uint32_t at = self->cursor;
    int old = at < self->bytes->len ? self->bytes->data[at] : 0,
        digit = g_ascii_xdigit_value((char)character);
    uint8_t byte = (uint8_t)(self->is_in_text        ? (int)character
                             : self->is_on_low_digit ? (old & 0xf0) | digit
                                                     : digit << 4 | (old & 0x0f));
    g_autoptr(GBytes) bytes = g_bytes_new(&byte, 1);
    g_signal_emit_by_name(self, "typed", at, bytes);
    if (at >= self->bytes->len || self->bytes->data[at] != byte)
        return true;
    if (self->is_in_text || self->is_on_low_digit)
        gui_hex_view_move_cursor(self, at + 1);
    else
        self->is_on_low_digit = true;
    gtk_widget_queue_draw(GTK_WIDGET(self));
    return true;
}

static bool move_by_key(GuiHexView *self, guint key)
{
    int64_t here = self->cursor, row = self->row_bytes, last = (int64_t)self->bytes->len - 1;
    const struct {
        guint key;
        int64_t target;
    } moves[] = {
        {GDK_KEY_Left, here - !self->is_on_low_digit},
        {GDK_KEY_BackSpace, here - !self->is_on_low_digit},
        {GDK_KEY_Right, here + 1},
        {GDK_KEY_Up, here - row},
        {GDK_KEY_Down, here + row},
        {GDK_KEY_Page_Up, MAX(here - PAGE_ROWS * row, 0)},
        {GDK_KEY_Page_Down, MIN(here + PAGE_ROWS * row, last)},
        {GDK_KEY_Home, 0},
        {GDK_KEY_End, last},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(moves); i++) {
        if (key == moves[i].key) {
            gui_hex_view_move_cursor(self, moves[i].target);
            return true;
        }
    }
    return false;
}

gboolean gui_hex_view_key_press(GtkWidget *widget, GdkEventKey *event)
{
    GuiHexView *self = GUI_HEX_VIEW(widget);
    GdkModifierType modifiers = event->state & gtk_accelerator_get_default_mod_mask();
    for (size_t i = 0; i < command_count(self); i++) {
        if (gdk_keyval_to_lower(event->keyval) == commands[i].key && modifiers == commands[i].modifiers) {
            commands[i].run(self);
            return TRUE;
        }
    }
    if (event->keyval == GDK_KEY_Return) {
        g_signal_emit_by_name(self, "byte-activated");
        return TRUE;
    }
    bool types = self->is_editable && !(modifiers & (GDK_CONTROL_MASK | GDK_MOD1_MASK));
    return move_by_key(self, event->keyval) ||
           (types && type_character(self, gdk_keyval_to_unicode(event->keyval))) ||
           GTK_WIDGET_CLASS(g_type_class_peek(GTK_TYPE_DRAWING_AREA))->key_press_event(widget, event);
}
