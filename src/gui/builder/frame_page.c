#include "builder/frame_page.h"

#include "builder/content_card.h"
#include "builder/layer_card.h"
#include "builder/presets.h"
#include "model/frames.h"
#include "model/stream_edits.h"
#include "widgets/inspector.h"
#include "widgets/menu.h"
#include "widgets/style.h"

struct _GuiFramePage {
    GtkBox parent;
    GtkWidget *summary, *presets_button, *layer_button, *cards, *key_entry, *key_problem, *key_popover;
    GtkScrolledWindow *scroller;
    GuiInspector *inspector;
    const gui_context *context;

    GHashTable *fields;     /* the controls on show, by key */
    GHashTable *seen_given; /* those that have had a value, and were unfolded then */
    pks_stack stack;        /* the layers that the forms are for */
    bool is_captured;
    bool has_forms, has_other_fields;
    guint stream;
    GuiCard *other_card; /* for raw bytes, and fields that the first frame of a capture lacks */
    GtkWidget *found;    /* the control that the inspector points at */
};

G_DEFINE_TYPE(GuiFramePage, gui_frame_page, GTK_TYPE_BOX)

static void point_at(GuiFramePage *self, GtkWidget *control)
{
    if (self->found)
        gui_set_class(self->found, "found", false);
    self->found = control;
    if (control)
        gui_set_class(control, "found", true);
}

static GtkWidget *focus_of(void *control)
{
    return GUI_IS_FIELD(control) ? GTK_WIDGET(gui_field_entry(control)) : control;
}

static void scroll_to(GuiFramePage *self, GtkWidget *control)
{
    enum {
        ROOM_PX = 48
    };
    /* Its place is known only after a layout. */
    gui_card_reveal(control);
    gtk_container_check_resize(GTK_CONTAINER(self->context->window));
    int y;
    if (gtk_widget_translate_coordinates(control, self->cards, 0, 0, NULL, &y))
        gtk_adjustment_clamp_page(gtk_scrolled_window_get_vadjustment(self->scroller), y - ROOM_PX,
                                  y + gtk_widget_get_allocated_height(control) + ROOM_PX);
}

static void on_focus_moved(GuiFramePage *self, GtkWidget *focus)
{
    if (!focus || !gtk_widget_is_ancestor(focus, self->cards) ||
        gtk_widget_get_ancestor(focus, GTK_TYPE_POPOVER))
        return;
    g_autoptr(GdkEvent) cause = gtk_get_current_event();
    if (cause && cause->type == GDK_KEY_PRESS)
        scroll_to(self, focus);
    point_at(self, NULL);
    GHashTableIter iterator;
    void *key, *control;
    for (g_hash_table_iter_init(&iterator, self->fields); g_hash_table_iter_next(&iterator, &key, &control);)
        if (focus == control || gtk_widget_is_ancestor(focus, control))
            gui_inspector_mark(self->inspector, key);
}

static void on_field_chosen(GuiFramePage *self, const char *key)
{
    GtkWidget *control = g_hash_table_lookup(self->fields, key);
    point_at(self, control);
    if (!control)
        return;
    scroll_to(self, control);
    /* Arrow keys go on through the bytes, and the tree keeps the focus it takes. */
    g_autoptr(GdkEvent) cause = gtk_get_current_event();
    if (cause && cause->type == GDK_BUTTON_PRESS && !GTK_IS_TREE_VIEW(gtk_get_event_widget(cause)))
        gtk_widget_grab_focus(focus_of(control));
}

static GtkWidget *add_other_field(GuiFramePage *self, const char *key)
{
    GuiField *field = gui_frame_field_new(self->context, key, key, NULL);
    g_hash_table_insert(self->fields, g_strdup(key), field);
    gui_card_add(self->other_card, field, 1);
    gtk_widget_show(GTK_WIDGET(self->other_card));
    self->has_other_fields = true;
    return GTK_WIDGET(field);
}

static void on_key_given(GuiFramePage *self)
{
    g_autofree char *key = g_strstrip(g_ascii_strdown(gtk_entry_get_text(GTK_ENTRY(self->key_entry)), -1));
    g_autoptr(GError) error = NULL;
    pks_field_ref ref;
    pks_field_ref_parse(key, &ref, &error);
    gui_label_show(self->key_problem, error ? error->message : NULL);
    if (error)
        return;
    gtk_widget_hide(self->key_popover);
    GtkWidget *control = g_hash_table_lookup(self->fields, key) ?: add_other_field(self, key);
    scroll_to(self, control);
    gtk_widget_grab_focus(focus_of(control));
}

static GuiCard *handling_card(const gui_context *context)
{
    static const char *const names[] = {"checksums", "oversize", "sign"};
    GuiCard *card = gui_card_new("Handling", NULL, 3);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        gui_card_add_option(card, context, &gui_setting_binding,
                            pks_option_find(pks_stream_settings, names[i]));
    return card;
}

static void rebuild(GuiFramePage *self)
{
    GtkContainer *cards = GTK_CONTAINER(self->cards);
    self->found = NULL;
    self->has_forms = true;
    self->has_other_fields = false;
    g_hash_table_remove_all(self->fields);
    g_hash_table_remove_all(self->seen_given);
    gui_remove_children(cards);
    gtk_container_add(cards, GTK_WIDGET(gui_content_card_new(self->context, self->fields)));
    for (size_t i = 0; i < self->stack.count; i++)
        gtk_container_add(cards, GTK_WIDGET(gui_layer_card_new(self->context, &self->stack, i,
                                                               self->is_captured, self->fields)));
    self->other_card = gui_card_new("Other Fields", NULL, 3);
    gtk_widget_hide(GTK_WIDGET(self->other_card));
    gtk_container_add(cards, GTK_WIDGET(self->other_card));
    gtk_container_add(cards, GTK_WIDGET(handling_card(self->context)));
}

static bool needs_rebuild(GuiFramePage *self, const pks_stack *stack, bool is_captured)
{
    if (!self->has_forms || is_captured != self->is_captured)
        return true;
    bool has_same_layers =
        stack->count == self->stack.count &&
        memcmp(stack->protos, self->stack.protos, stack->count * sizeof *stack->protos) == 0;
    if (gui_document_selection(self->context->document) != self->stream)
        return !has_same_layers || self->has_other_fields;
    /* An edit can change how a captured frame dissects; the box being typed in must stay. */
    GtkWidget *focus = gtk_window_get_focus(self->context->window);
    bool is_typing = is_captured && GTK_IS_ENTRY(focus) && gtk_widget_is_ancestor(focus, self->cards);
    return !has_same_layers && !is_typing;
}

static void refresh_forms(GuiFramePage *self, const pks_stream *stream, const pks_frame *frame)
{
    pks_stack stack;
    bool is_captured = !gui_stream_stack(stream, &stack);
    if (is_captured)
        stack = gui_frame_stack(frame);
    if (needs_rebuild(self, &stack, is_captured)) {
        self->stack = stack;
        self->is_captured = is_captured;
        rebuild(self);
    }
    self->stream = gui_document_selection(self->context->document);
    for (guint i = 0; i < stream->settings->len; i++) {
        const pks_entry *entry = stream->settings->pdata[i];
        GtkWidget *control = g_hash_table_lookup(self->fields, entry->key);
        if (!control && !pks_option_find(pks_stream_settings, entry->key))
            add_other_field(self, entry->key);
        else if (control && g_hash_table_add(self->seen_given, control))
            gui_card_reveal(control);
    }
}

static void refresh(GuiFramePage *self)
{
    const pks_stream *stream = gui_document_stream(self->context->document);
    const pks_frame *frame = gui_preview_frame(self->context->preview);
    if (!stream)
        return;
    refresh_forms(self, stream, frame);
    gtk_widget_set_sensitive(self->layer_button, !self->is_captured);
    g_autofree char *summary = frame ? g_strdup_printf("%u bytes", frame->layout.size) : NULL;
    gui_label_set(self->summary, summary);
}

static void show_frame(GuiFramePage *self)
{
    gui_inspector_set_frame(self->inspector, gui_preview_frame(self->context->preview));
    gtk_widget_set_sensitive(GTK_WIDGET(self->inspector), !gui_preview_frame_problem(self->context->preview));
}

static void finalize(GObject *object)
{
    g_hash_table_unref(GUI_FRAME_PAGE(object)->fields);
    g_hash_table_unref(GUI_FRAME_PAGE(object)->seen_given);
    G_OBJECT_CLASS(gui_frame_page_parent_class)->finalize(object);
}

static void gui_frame_page_class_init(GuiFramePageClass *class)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    G_OBJECT_CLASS(class)->finalize = finalize;
    g_type_ensure(GUI_TYPE_INSPECTOR);
    gtk_widget_class_set_template_from_resource(widget_class, GUI_RESOURCE("ui/frame_page.ui"));
    gtk_widget_class_bind_template_child(widget_class, GuiFramePage, summary);
    gtk_widget_class_bind_template_child(widget_class, GuiFramePage, presets_button);
    gtk_widget_class_bind_template_child(widget_class, GuiFramePage, layer_button);
    gtk_widget_class_bind_template_child(widget_class, GuiFramePage, cards);
    gtk_widget_class_bind_template_child(widget_class, GuiFramePage, key_entry);
    gtk_widget_class_bind_template_child(widget_class, GuiFramePage, key_problem);
    gtk_widget_class_bind_template_child(widget_class, GuiFramePage, key_popover);
    gtk_widget_class_bind_template_child(widget_class, GuiFramePage, scroller);
    gtk_widget_class_bind_template_child(widget_class, GuiFramePage, inspector);
    gtk_widget_class_bind_template_callback(widget_class, on_field_chosen);
    gtk_widget_class_bind_template_callback(widget_class, on_key_given);
}

static void gui_frame_page_init(GuiFramePage *self)
{
    gtk_widget_init_template(GTK_WIDGET(self));
    self->fields = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    self->seen_given = g_hash_table_new(NULL, NULL);
}

GtkWidget *gui_frame_page_new(const gui_context *context)
{
    GuiFramePage *self = g_object_new(GUI_TYPE_FRAME_PAGE, NULL);
    self->context = context;
    gui_menu_button_fill_with(self->presets_button, gui_presets_fill_menu, (void *)context);
    gui_menu_button_fill_with(self->layer_button, gui_layers_fill_menu, (void *)context);
    gui_context_watch(context, G_CALLBACK(refresh), self);
    g_signal_connect_object(context->preview, "changed", G_CALLBACK(show_frame), self, G_CONNECT_SWAPPED);
    g_signal_connect_object(context->window, "set-focus", G_CALLBACK(on_focus_moved), self,
                            G_CONNECT_SWAPPED);
    return GTK_WIDGET(self);
}
