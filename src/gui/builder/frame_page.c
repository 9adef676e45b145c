#include "builder/frame_page.h"

#include "builder/content_card.h"
#include "builder/expectation_card.h"
#include "builder/hex_editing.h"
#include "builder/layer_card.h"
#include "builder/layer_menu.h"
#include "builder/presets.h"
#include "model/frames.h"
#include "model/stream_edits.h"
#include "widgets/focus.h"
#include "widgets/inspector.h"
#include "widgets/menu.h"
#include "widgets/style.h"

enum {
    MAX_FRAME_NUMBER = 1000000000
};

struct _GuiFramePage {
    GtkBox parent;
    GtkWidget *summary, *presets_button, *layer_button, *cards, *key_entry, *key_problem, *key_popover;
    GtkWidget *layers, *capture_card; /* among the cards */
    GtkSpinButton *stepper;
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

static void on_focus_moved(GuiFramePage *self, GtkWidget *focus)
{
    if (!focus || !gtk_widget_is_ancestor(focus, self->cards) ||
        gtk_widget_get_ancestor(focus, GTK_TYPE_POPOVER))
        return;
    g_autoptr(GdkEvent) cause = gtk_get_current_event();
    if (cause && cause->type == GDK_KEY_PRESS)
        gui_bring_into_sight(focus);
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
    if (control)
        gui_bring_into_sight(control);
}

static void focus_found(GuiFramePage *self)
{
    if (self->found)
        gui_focus_first(self->found);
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
    gui_bring_into_sight(control);
    gui_focus_first(control);
}

static bool is_for_handling(const pks_option *setting)
{
    return g_strv_contains((const char *const[]){"checksums", "oversize", "sign", NULL}, setting->name);
}

static bool edits_capture(const pks_option *setting)
{
    return pks_setting_is_for_captures(setting->name) &&
           !g_strv_contains((const char *const[]){"speed", "max-gap", "split", NULL}, setting->name);
}

bool gui_frame_page_has_setting(const pks_option *setting)
{
    return is_for_handling(setting) || edits_capture(setting) || g_str_equal(setting->name, "size") ||
           g_str_equal(setting->name, "payload");
}

static void add_setting(GuiFramePage *self, GuiCard *card, const pks_option *setting)
{
    if (!g_hash_table_contains(self->fields, setting->name))
        g_hash_table_insert(self->fields, g_strdup(setting->name),
                            gui_card_add_option(card, self->context, &gui_setting_binding, setting));
}

static GtkWidget *add_settings(GuiFramePage *self, GuiCard *card, bool (*is_wanted)(const pks_option *))
{
    for (const pks_option *setting = pks_stream_settings; setting->name; setting++)
        if (is_wanted(setting))
            add_setting(self, card, setting);
    gtk_container_add(GTK_CONTAINER(self->cards), GTK_WIDGET(card));
    return GTK_WIDGET(card);
}

static void add_cards(GuiFramePage *self)
{
    static const char *const usual_edits[] = {"map", "push", "pop"};
    GtkContainer *cards = GTK_CONTAINER(self->cards);
    gtk_container_add(cards, GTK_WIDGET(gui_content_card_new(self->context, self->fields)));
    GuiCard *capture = gui_card_new("Edits to the Capture", NULL, 3);
    for (size_t i = 0; i < G_N_ELEMENTS(usual_edits); i++)
        add_setting(self, capture, pks_option_find(pks_stream_settings, usual_edits[i]));
    gui_card_start_fold(capture);
    self->capture_card = add_settings(self, capture, edits_capture);
    self->layers = gui_box_new(GTK_ORIENTATION_VERTICAL, 12);
    gtk_container_add(cards, self->layers);
    gtk_container_add(cards, gui_expectation_card_new(self->context));
    add_settings(self, gui_card_new("Handling", NULL, 3), is_for_handling);
}

static gboolean is_among_layers(G_GNUC_UNUSED void *key, void *control, void *layers)
{
    return gtk_widget_is_ancestor(control, layers);
}

static void rebuild(GuiFramePage *self)
{
    GtkContainer *layers = GTK_CONTAINER(self->layers);
    point_at(self, NULL);
    self->has_forms = true;
    self->has_other_fields = false;
    g_hash_table_foreach_remove(self->fields, is_among_layers, layers);
    g_hash_table_remove_all(self->seen_given);
    gui_remove_children(layers);
    for (size_t i = 0; i < self->stack.count; i++)
        gtk_container_add(layers, GTK_WIDGET(gui_layer_card_new(self->context, &self->stack, i,
                                                                self->is_captured, self->fields)));
    self->other_card = gui_card_new("Other Fields", NULL, 3);
    gtk_widget_hide(GTK_WIDGET(self->other_card));
    gtk_container_add(layers, GTK_WIDGET(self->other_card));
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
    bool is_typing = is_captured && GTK_IS_ENTRY(focus) && gtk_widget_is_ancestor(focus, self->layers);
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
    bool has_capture_edits = false;
    for (guint i = 0; i < stream->settings->len; i++) {
        const pks_entry *entry = stream->settings->pdata[i];
        const pks_option *setting = pks_option_find(pks_stream_settings, entry->key);
        GtkWidget *control = g_hash_table_lookup(self->fields, entry->key);
        has_capture_edits |= setting && edits_capture(setting);
        if (!control && !setting && !g_str_has_prefix(entry->key, PKS_EXPECT_PREFIX))
            add_other_field(self, entry->key);
        else if (control && g_hash_table_add(self->seen_given, control))
            gui_card_reveal(control);
    }
    gtk_widget_set_visible(self->capture_card, is_captured || has_capture_edits);
}

static void refresh(GuiFramePage *self)
{
    const pks_stream *stream = gui_document_stream(self->context->document);
    const pks_frame *frame = gui_preview_frame(self->context->preview);
    if (!stream)
        return;
    refresh_forms(self, stream, frame);
    gtk_widget_set_sensitive(self->layer_button, !self->is_captured);
    bool is_test = pks_plan_kind(gui_document_plan(self->context->document)) != PKS_FOR_SEND;
    uint32_t size = frame ? frame->layout.size : 0;
    g_autofree char *summary = !frame ? NULL
                               : is_test
                                   ? g_strdup_printf("%u bytes, %u with the FCS", size, size + PKS_FCS_BYTES)
                                   : g_strdup_printf("%u bytes", size);
    gui_label_set(self->summary, summary);
}

static void on_stepped(GuiFramePage *self)
{
    if (self->context)
        gui_preview_go_to_frame(self->context->preview,
                                (uint64_t)gtk_spin_button_get_value(self->stepper) - 1);
}

static void show_frame(GuiFramePage *self)
{
    GuiPreview *preview = self->context->preview;
    double number = (double)gui_preview_frame_number(preview) + 1;
    gui_inspector_set_frame(self->inspector, gui_preview_frame(preview));
    gtk_widget_set_sensitive(GTK_WIDGET(self->inspector), !gui_preview_frame_problem(preview));
    gtk_widget_set_visible(GTK_WIDGET(self->stepper), gui_preview_frame_varies(preview));
    if (gtk_spin_button_get_value(self->stepper) != number)
        gtk_spin_button_set_value(self->stepper, number);
}

static void forget_forms(GuiFramePage *self)
{
    self->has_forms &= !self->has_other_fields;
    refresh(self);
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
    gtk_widget_class_bind_template_child(widget_class, GuiFramePage, stepper);
    gtk_widget_class_bind_template_callback(widget_class, on_stepped);
    gtk_widget_class_bind_template_child(widget_class, GuiFramePage, inspector);
    gtk_widget_class_bind_template_callback(widget_class, on_field_chosen);
    gtk_widget_class_bind_template_callback(widget_class, on_key_given);
}

static void gui_frame_page_init(GuiFramePage *self)
{
    gtk_widget_init_template(GTK_WIDGET(self));
    self->fields = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    self->seen_given = g_hash_table_new(NULL, NULL);
    gtk_spin_button_configure(self->stepper, gtk_adjustment_new(1, 1, MAX_FRAME_NUMBER, 1, 10, 0), 0, 0);
    gui_set_accessible_name(self->stepper, "Frame number");
}

GtkWidget *gui_frame_page_new(const gui_context *context)
{
    GuiFramePage *self = g_object_new(GUI_TYPE_FRAME_PAGE, NULL);
    self->context = context;
    add_cards(self);
    gui_lock_during_runs(context, self->cards);
    gui_lock_during_runs(context, gtk_widget_get_parent(self->presets_button));
    GuiHexView *hex = gui_inspector_hex_view(self->inspector);
    gui_hex_editing_attach(hex, context);
    g_signal_connect_swapped(hex, "byte-activated", G_CALLBACK(focus_found), self);
    g_signal_connect_object(context->document, "reset", G_CALLBACK(forget_forms), self, G_CONNECT_SWAPPED);
    gui_menu_button_fill_with(self->presets_button, gui_presets_fill_menu, (void *)context);
    gui_menu_button_fill_with(self->layer_button, gui_layers_fill_menu, (void *)context);
    gui_context_watch(context, G_CALLBACK(refresh), self);
    g_signal_connect_object(context->preview, "changed", G_CALLBACK(show_frame), self, G_CONNECT_SWAPPED);
    g_signal_connect_object(context->window, "set-focus", G_CALLBACK(on_focus_moved), self,
                            G_CONNECT_SWAPPED);
    return GTK_WIDGET(self);
}
