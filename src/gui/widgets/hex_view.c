#include "widgets/hex_view_parts.h"

#include <math.h>

G_DEFINE_TYPE(GuiHexView, gui_hex_view, GTK_TYPE_DRAWING_AREA)

static int width_for(const GuiHexView *self, uint32_t row_bytes)
{
    return (int)ceil(text_column(row_bytes, row_bytes) * self->column_px) + 2 * MARGIN_PX;
}

static uint32_t row_bytes_for(const GuiHexView *self, int width)
{
    return width >= width_for(self, 2 * GROUP_BYTES) ? 2 * GROUP_BYTES : GROUP_BYTES;
}

static void measure_font(GuiHexView *self)
{
    g_autoptr(PangoLayout) layout = gtk_widget_create_pango_layout(GTK_WIDGET(self), "0");
    int width, height;
    pango_layout_get_size(layout, &width, &height);
    self->column_px = (double)width / PANGO_SCALE;
    self->row_px = PANGO_PIXELS(height) + 3;
}

static GtkSizeRequestMode get_request_mode(G_GNUC_UNUSED GtkWidget *widget)
{
    return GTK_SIZE_REQUEST_HEIGHT_FOR_WIDTH;
}

static void get_preferred_width(GtkWidget *widget, int *minimum, int *natural)
{
    GuiHexView *self = GUI_HEX_VIEW(widget);
    measure_font(self);
    *minimum = width_for(self, GROUP_BYTES);
    *natural = width_for(self, 2 * GROUP_BYTES);
}

static void get_preferred_height_for_width(GtkWidget *widget, int width, int *minimum, int *natural)
{
    GuiHexView *self = GUI_HEX_VIEW(widget);
    measure_font(self);
    uint32_t row_bytes = row_bytes_for(self, width);
    uint32_t rows = self->bytes->len / row_bytes + 1; /* the cursor may stand after the last byte */
    *minimum = *natural = (int)(rows * self->row_px) + 2 * MARGIN_PX;
}

static void get_preferred_height(GtkWidget *widget, int *minimum, int *natural)
{
    get_preferred_height_for_width(widget, 0, minimum, natural);
}

static void size_allocate(GtkWidget *widget, GtkAllocation *allocation)
{
    GuiHexView *self = GUI_HEX_VIEW(widget);
    self->row_bytes = row_bytes_for(self, allocation->width);
    GTK_WIDGET_CLASS(gui_hex_view_parent_class)->size_allocate(widget, allocation);
}

static bool holds(pks_span span, uint32_t offset)
{
    return offset >= span.start && offset < span.end;
}

typedef struct {
    GdkRGBA text, mark, marked_text;
} palette;

static void draw_text(const GuiHexView *self, cairo_t *cr, PangoLayout *layout, uint32_t column,
                      const char *text)
{
    cairo_move_to(cr, column * self->column_px, 1);
    pango_layout_set_text(layout, text, -1);
    pango_cairo_show_layout(cr, layout);
}

static void use_colour(cairo_t *cr, GdkRGBA colour, double opacity)
{
    cairo_set_source_rgba(cr, colour.red, colour.green, colour.blue, colour.alpha * opacity);
}

static void fill_columns(const GuiHexView *self, cairo_t *cr, double column, double count)
{
    double left = round(column * self->column_px);
    cairo_rectangle(cr, left, 0, round((column + count) * self->column_px) - left, self->row_px);
    cairo_fill(cr);
}

static void mark_span(const GuiHexView *self, cairo_t *cr, uint32_t row_start, pks_span span)
{
    uint32_t start = MAX(span.start, row_start), end = MIN(span.end, row_start + self->row_bytes);
    if (start >= end)
        return;
    uint32_t first = hex_column(start - row_start), last = hex_column(end - 1 - row_start);
    fill_columns(self, cr, first - 0.5, last - first + 3);
    fill_columns(self, cr, text_column(self->row_bytes, start - row_start), end - start);
}

static void draw_row(GuiHexView *self, cairo_t *cr, PangoLayout *layout, const palette *colours,
                     uint32_t start)
{
    use_colour(cr, colours->mark, 0.18);
    mark_span(self, cr, start, self->layer);
    use_colour(cr, colours->mark, 1);
    mark_span(self, cr, start, self->field);

    char text[12];
    g_snprintf(text, sizeof text, "%04x", start);
    use_colour(cr, colours->text, 0.5);
    draw_text(self, cr, layout, 0, text);
    for (uint32_t i = 0, at = start; i < self->row_bytes && at < self->bytes->len; i++, at++) {
        uint8_t byte = self->bytes->data[at];
        bool is_marked = holds(self->field, at);
        use_colour(cr, is_marked ? colours->marked_text : colours->text,
                   is_marked || at < self->payload_start ? 1 : 0.6);
        g_snprintf(text, sizeof text, "%02x", byte);
        draw_text(self, cr, layout, hex_column(i), text);
        g_snprintf(text, sizeof text, "%c", g_ascii_isprint(byte) ? byte : '.');
        draw_text(self, cr, layout, text_column(self->row_bytes, i), text);
    }
}

/* A frame round the byte, and a bar under what the next key replaces. */
static void draw_cursor(const GuiHexView *self, cairo_t *cr, const palette *colours)
{
    uint32_t index = self->cursor % self->row_bytes, row = self->cursor / self->row_bytes;
    double column = self->is_in_text ? text_column(self->row_bytes, index) : hex_column(index);
    cairo_translate(cr, MARGIN_PX, MARGIN_PX + row * self->row_px);
    use_colour(cr, colours->text, 1);
    cairo_set_line_width(cr, 1);
    cairo_rectangle(cr, round(column * self->column_px) - 1.5, 0.5,
                    round((self->is_in_text ? 1 : 2) * self->column_px) + 3, self->row_px - 1);
    cairo_stroke(cr);
    if (self->is_editable)
        cairo_rectangle(cr, round((column + self->is_on_low_digit) * self->column_px), self->row_px - 3,
                        round(self->column_px), 3);
    cairo_fill(cr);
}

static gboolean draw(GtkWidget *widget, cairo_t *cr)
{
    GuiHexView *self = GUI_HEX_VIEW(widget);
    GtkStyleContext *style = gtk_widget_get_style_context(widget);
    gtk_render_background(style, cr, 0, 0, gtk_widget_get_allocated_width(widget),
                          gtk_widget_get_allocated_height(widget));
    palette colours = {.mark = {0.21, 0.52, 0.89, 1}, .marked_text = {1, 1, 1, 1}};
    gtk_style_context_get_color(style, gtk_style_context_get_state(style), &colours.text);
    gtk_style_context_lookup_color(style, "theme_selected_bg_color", &colours.mark);
    gtk_style_context_lookup_color(style, "theme_selected_fg_color", &colours.marked_text);

    GdkRectangle clip;
    gdk_cairo_get_clip_rectangle(cr, &clip);
    g_autoptr(PangoLayout) layout = gtk_widget_create_pango_layout(widget, NULL);
    for (uint32_t row = (uint32_t)(MAX(clip.y - MARGIN_PX, 0) / self->row_px);
         row * self->row_bytes < self->bytes->len && row * self->row_px < clip.y + clip.height; row++) {
        cairo_save(cr);
        cairo_translate(cr, MARGIN_PX, MARGIN_PX + row * self->row_px);
        draw_row(self, cr, layout, &colours, row * self->row_bytes);
        cairo_restore(cr);
    }
    if (gtk_widget_is_focus(widget) && self->bytes->len)
        draw_cursor(self, cr, &colours);
    return FALSE;
}

static void finalize(GObject *object)
{
    g_byte_array_unref(GUI_HEX_VIEW(object)->bytes);
    G_OBJECT_CLASS(gui_hex_view_parent_class)->finalize(object);
}

static void gui_hex_view_class_init(GuiHexViewClass *class)
{
    G_OBJECT_CLASS(class)->finalize = finalize;
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    widget_class->get_request_mode = get_request_mode;
    widget_class->get_preferred_width = get_preferred_width;
    widget_class->get_preferred_height = get_preferred_height;
    widget_class->get_preferred_height_for_width = get_preferred_height_for_width;
    widget_class->size_allocate = size_allocate;
    widget_class->draw = draw;
    widget_class->button_press_event = gui_hex_view_button_press;
    widget_class->key_press_event = gui_hex_view_key_press;
    widget_class->popup_menu = gui_hex_view_popup_menu;
    gtk_widget_class_set_css_name(widget_class, "hexview");
    GType type = GUI_TYPE_HEX_VIEW;
    g_signal_new("byte-chosen", type, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 1, G_TYPE_UINT);
    g_signal_new("byte-activated", type, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
    g_signal_new("typed", type, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 2, G_TYPE_UINT,
                 G_TYPE_BYTES);
    g_signal_new("paste", type, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 2, G_TYPE_UINT,
                 G_TYPE_BOOLEAN);
}

static void gui_hex_view_init(GuiHexView *self)
{
    self->bytes = g_byte_array_new();
    self->row_bytes = 2 * GROUP_BYTES;
    gtk_widget_set_can_focus(GTK_WIDGET(self), TRUE);
    gtk_widget_add_events(GTK_WIDGET(self), GDK_BUTTON_PRESS_MASK);
    atk_object_set_name(gtk_widget_get_accessible(GTK_WIDGET(self)), "Frame bytes");
}

void gui_hex_view_set_bytes(GuiHexView *self, const uint8_t *bytes, uint32_t size, uint32_t payload_start)
{
    g_byte_array_set_size(self->bytes, 0);
    if (size)
        g_byte_array_append(self->bytes, bytes, size);
    self->payload_start = payload_start;
    self->cursor = MIN(self->cursor, size);
    gtk_widget_queue_resize(GTK_WIDGET(self));
}

void gui_hex_view_highlight(GuiHexView *self, pks_span field, pks_span layer)
{
    if (field.start < field.end && !holds(field, self->cursor) && !gtk_widget_is_focus(GTK_WIDGET(self))) {
        self->cursor = field.start;
        self->is_on_low_digit = false;
        gui_hex_view_scroll_to(self, field.start);
    }
    self->field = field;
    self->layer = layer;
    gtk_widget_queue_draw(GTK_WIDGET(self));
}

void gui_hex_view_set_editable(GuiHexView *self, bool is_editable)
{
    self->is_editable = is_editable;
    gtk_widget_queue_draw(GTK_WIDGET(self));
}
