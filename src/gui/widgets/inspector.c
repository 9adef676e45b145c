#include "widgets/inspector.h"

#include "model/frames.h"
#include "widgets/hex_view.h"
#include "widgets/style.h"

enum {
    COLUMN_LABEL,
    COLUMN_VALUE,
    COLUMN_KEY,
    COLUMN_START,
    COLUMN_END,
    COLUMN_WEIGHT,
};

struct _GuiInspector {
    GtkPaned parent;
    GtkTreeView *tree;
    GtkTreeSelection *selection;
    GtkTreeStore *rows;
    GuiHexView *hex;
    pks_frame *shown;
    char *marked_key;
    bool is_marking;
};

G_DEFINE_TYPE(GuiInspector, gui_inspector, GTK_TYPE_PANED)

static pks_span span_of(pks_place place)
{
    return (pks_span){place.bit_offset / 8, (place.bit_offset + place.bit_width + 7) / 8};
}

static GtkTreeIter add_heading(GuiInspector *self, const char *label, const char *key, pks_span span)
{
    g_autofree char *size = g_strdup_printf("%u bytes", span.end - span.start);
    GtkTreeIter row;
    gtk_tree_store_insert_with_values(self->rows, &row, NULL, -1, COLUMN_LABEL, label, COLUMN_VALUE, size,
                                      COLUMN_KEY, key, COLUMN_START, span.start, COLUMN_END, span.end,
                                      COLUMN_WEIGHT, PANGO_WEIGHT_BOLD, -1);
    return row;
}

/* NULL if the frame lacks the field. */
static char *explain_value(const pks_frame *frame, const pks_field_ref *ref, pks_place place)
{
    g_autofree char *text = gui_frame_field_text(frame, ref);
    const pks_named_value *names = text ? ref->field->named_values : NULL;
    const char *name = names ? pks_value_name(names, (uint32_t)pks_bits_get(frame->bytes, place)) : NULL;
    return name && g_ascii_strcasecmp(name, text) != 0 ? g_strdup_printf("%s (%s)", text, name)
                                                       : g_steal_pointer(&text);
}

static void add_layer(GuiInspector *self, const pks_frame *frame, const pks_layer *layer, guint nth)
{
    g_autofree char *layer_key = g_strdup_printf("%s#%u", layer->proto->name, nth);
    GtkTreeIter heading = add_heading(self, layer->proto->label, layer_key, layer->header);
    GtkTreeIter whole = heading; /* the field that the parts after it belong to */
    for (size_t i = 0; i < layer->proto->field_count; i++) {
        pks_field_ref ref = {.field = &layer->proto->fields[i], .nth = nth};
        pks_place place;
        bool is_located = pks_layout_locate(&frame->layout, frame->bytes, &ref, &place) && place.bit_width;
        g_autofree char *value = is_located ? explain_value(frame, &ref, place) : NULL;
        if (!ref.field->is_part)
            whole = heading;
        if (!value)
            continue;
        g_autofree char *key = gui_field_key(ref.field, nth);
        pks_span span = span_of(place);
        GtkTreeIter row;
        gtk_tree_store_insert_with_values(self->rows, &row, &whole, -1, COLUMN_LABEL, ref.field->label,
                                          COLUMN_VALUE, value, COLUMN_KEY, key, COLUMN_START, span.start,
                                          COLUMN_END, span.end, COLUMN_WEIGHT, PANGO_WEIGHT_NORMAL, -1);
        whole = ref.field->is_part ? whole : row;
    }
}

static pks_span row_span(GuiInspector *self, GtkTreeIter *row)
{
    pks_span span;
    gtk_tree_model_get(GTK_TREE_MODEL(self->rows), row, COLUMN_START, &span.start, COLUMN_END, &span.end, -1);
    return span;
}

static void highlight_row(GuiInspector *self, GtkTreeIter *row)
{
    GtkTreeIter heading;
    bool is_field = gtk_tree_model_iter_parent(GTK_TREE_MODEL(self->rows), &heading, row);
    gui_hex_view_highlight(self->hex, row_span(self, row), row_span(self, is_field ? &heading : row));
}

static void select_row(GuiInspector *self, GtkTreeIter *row)
{
    g_autoptr(GtkTreePath) path = gtk_tree_model_get_path(GTK_TREE_MODEL(self->rows), row);
    gtk_tree_view_expand_to_path(self->tree, path);
    gtk_tree_selection_select_iter(self->selection, row);
    gtk_tree_view_scroll_to_cell(self->tree, path, NULL, FALSE, 0, 0);
}

static gboolean mark_if_wanted(GtkTreeModel *model, G_GNUC_UNUSED GtkTreePath *path, GtkTreeIter *row,
                               void *data)
{
    GuiInspector *self = data;
    g_autofree char *key = NULL;
    gtk_tree_model_get(model, row, COLUMN_KEY, &key, -1);
    if (g_strcmp0(key, self->marked_key) != 0)
        return FALSE;
    select_row(self, row);
    highlight_row(self, row);
    return TRUE;
}

static void show_mark(GuiInspector *self)
{
    pks_field_ref ref;
    bool is_raw = self->marked_key && pks_field_ref_parse(self->marked_key, &ref, NULL) && !ref.field;
    self->is_marking = true;
    gtk_tree_selection_unselect_all(self->selection);
    gui_hex_view_highlight(self->hex, is_raw ? span_of(ref.place) : (pks_span){0}, (pks_span){0});
    gtk_tree_model_foreach(GTK_TREE_MODEL(self->rows), mark_if_wanted, self);
    self->is_marking = false;
}

void gui_inspector_mark(GuiInspector *self, const char *key)
{
    if (g_strcmp0(key, self->marked_key) == 0)
        return;
    g_free(self->marked_key);
    self->marked_key = g_strdup(key);
    show_mark(self);
}

GuiHexView *gui_inspector_hex_view(GuiInspector *self)
{
    return self->hex;
}

static bool is_shown_already(GuiInspector *self, const pks_frame *frame)
{
    const pks_frame *shown = self->shown;
    return frame && shown && frame->layout.size == shown->layout.size &&
           frame->layout.layer_count == shown->layout.layer_count &&
           memcmp(frame->bytes, shown->bytes, frame->layout.size) == 0;
}

void gui_inspector_set_frame(GuiInspector *self, const pks_frame *frame)
{
    static const pks_layout nothing;
    const pks_layout *layout = frame ? &frame->layout : &nothing;
    if (is_shown_already(self, frame))
        return;
    pks_frame_free(self->shown);
    self->shown = frame ? gui_frame_copy(frame) : NULL;
    self->is_marking = true;
    gtk_tree_store_clear(self->rows);
    pks_stack stack = gui_frame_stack(frame);
    for (size_t i = 0; i < stack.count; i++)
        add_layer(self, frame, &layout->layers[i], gui_stack_nth(&stack, i));
    if (layout->payload.start < layout->payload.end)
        add_heading(self, "Payload", "payload", layout->payload);
    if (layout->payload.end < layout->size)
        add_heading(self, "Padding", "padding", (pks_span){layout->payload.end, layout->size});
    gui_hex_view_set_bytes(self->hex, frame ? frame->bytes : NULL, layout->size, layout->payload.start);
    show_mark(self);
    if (layout->layer_count && !gtk_tree_selection_count_selected_rows(self->selection)) {
        g_autoptr(GtkTreePath) innermost = gtk_tree_path_new_from_indices((int)layout->layer_count - 1, -1);
        gtk_tree_view_expand_row(self->tree, innermost, FALSE);
    }
}

static void on_row_selected(GuiInspector *self)
{
    GtkTreeIter row;
    if (self->is_marking || !gtk_tree_selection_get_selected(self->selection, NULL, &row))
        return;
    g_free(self->marked_key);
    gtk_tree_model_get(GTK_TREE_MODEL(self->rows), &row, COLUMN_KEY, &self->marked_key, -1);
    highlight_row(self, &row);
    g_signal_emit_by_name(self, "field-chosen", self->marked_key);
}

static bool find_row_holding(GuiInspector *self, GtkTreeIter *parent, guint offset, GtkTreeIter *row)
{
    GtkTreeModel *model = GTK_TREE_MODEL(self->rows);
    for (bool more = gtk_tree_model_iter_children(model, row, parent); more;
         more = gtk_tree_model_iter_next(model, row)) {
        pks_span span = row_span(self, row);
        if (offset >= span.start && offset < span.end)
            return true;
    }
    return false;
}

static void on_byte_chosen(GuiInspector *self, guint offset)
{
    GtkTreeIter heading, field;
    if (!find_row_holding(self, NULL, offset, &heading))
        return;
    gtk_tree_selection_unselect_all(self->selection);
    select_row(self, find_row_holding(self, &heading, offset, &field) ? &field : &heading);
}

static void finalize(GObject *object)
{
    g_free(GUI_INSPECTOR(object)->marked_key);
    pks_frame_free(GUI_INSPECTOR(object)->shown);
    G_OBJECT_CLASS(gui_inspector_parent_class)->finalize(object);
}

static void gui_inspector_class_init(GuiInspectorClass *class)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    G_OBJECT_CLASS(class)->finalize = finalize;
    g_type_ensure(GUI_TYPE_HEX_VIEW);
    gtk_widget_class_set_template_from_resource(widget_class, GUI_RESOURCE("ui/inspector.ui"));
    gtk_widget_class_bind_template_child(widget_class, GuiInspector, tree);
    gtk_widget_class_bind_template_child(widget_class, GuiInspector, selection);
    gtk_widget_class_bind_template_child(widget_class, GuiInspector, rows);
    gtk_widget_class_bind_template_child(widget_class, GuiInspector, hex);
    gtk_widget_class_bind_template_callback(widget_class, on_row_selected);
    gtk_widget_class_bind_template_callback(widget_class, on_byte_chosen);
    g_signal_new("field-chosen", GUI_TYPE_INSPECTOR, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 1,
                 G_TYPE_STRING);
}

static void gui_inspector_init(GuiInspector *self)
{
    gtk_widget_init_template(GTK_WIDGET(self));
}
