#include "widgets/field.h"

#include "model/wording.h"
#include "widgets/menu.h"
#include "widgets/style.h"

enum {
    TYPING_PAUSE_MS = 600 /* half an address is not yet a mistake */
};

struct _GuiField {
    GtkBox parent;
    GtkWidget *caption, *entry, *entry_box, *auto_box, *auto_switch, *problem;
    gui_slot slot;
    char *key, *name;
    char *typed_for; /* the plan's value after the last keystroke here; NULL too if that cleared it */
    bool is_typing, is_refreshing, selects_on_release;
    guint pause_timer;
};

G_DEFINE_TYPE(GuiField, gui_field, GTK_TYPE_BOX)

static void show_problem(GuiField *self, const char *given)
{
    const gui_context *context = self->slot.context;
    if (self->pause_timer && !gtk_style_context_has_class(gtk_widget_get_style_context(self->entry), "error"))
        return;
    g_autoptr(GError) error = NULL;
    bool is_wrong = given && !self->slot.binding->check(&self->slot, given, &error);
    bool is_named = gui_slot_mark(&self->slot, self->entry);
    g_autofree char *reason = is_wrong   ? gui_sentence(error->message)
                              : is_named ? gui_sentence(gui_preview_problem(context->preview) ?: "")
                                         : NULL;
    /* The window shows the plan's problem itself. */
    gui_label_show(self->problem, is_wrong ? reason : NULL);
    gui_set_class(self->entry, "error", reason != NULL);
    atk_object_set_description(gtk_widget_get_accessible(self->entry), reason ?: "");
}

static void refresh(GuiField *self)
{
    const gui_binding *binding = self->slot.binding;
    g_autofree char *given = binding->get(&self->slot);
    self->is_refreshing = true;
    self->is_typing = self->is_typing && g_strcmp0(given, self->typed_for) == 0;
    if (!self->is_typing) {
        g_autofree char *implied = !given && binding->implied ? binding->implied(&self->slot) : NULL;
        g_autofree char *text = g_utf8_make_valid(given ?: implied ?: "", -1);
        bool was_selected = gtk_editable_get_selection_bounds(GTK_EDITABLE(self->entry), NULL, NULL);
        if (!g_str_equal(text, gtk_entry_get_text(GTK_ENTRY(self->entry)))) {
            gtk_entry_set_text(GTK_ENTRY(self->entry), text);
            if (gtk_widget_is_focus(self->entry) && (was_selected || !given))
                gtk_editable_select_region(GTK_EDITABLE(self->entry), 0, -1);
        }
    }
    gui_set_class(self->entry, "implied", !given);
    gtk_switch_set_active(GTK_SWITCH(self->auto_switch), !given);
    show_problem(self, given);
    self->is_refreshing = false;
}

static gboolean on_pause(void *data)
{
    GuiField *self = data;
    self->pause_timer = 0;
    refresh(self);
    return G_SOURCE_REMOVE;
}

static void on_typed(GuiField *self)
{
    if (self->is_refreshing)
        return;
    g_clear_handle_id(&self->pause_timer, g_source_remove);
    self->pause_timer = g_timeout_add(TYPING_PAUSE_MS, on_pause, self);
    g_autofree char *text = g_strstrip(g_strdup(gtk_entry_get_text(GTK_ENTRY(self->entry))));

    /* The binding may keep it in another form, which must not replace the text under the cursor. */
    g_signal_handlers_block_by_func(self->slot.context->document, refresh, self);
    self->slot.binding->set(&self->slot, *text ? text : NULL);
    g_signal_handlers_unblock_by_func(self->slot.context->document, refresh, self);
    g_free(self->typed_for);
    self->typed_for = self->slot.binding->get(&self->slot);
    self->is_typing = true;
    refresh(self);
}

static gboolean on_left(GuiField *self)
{
    if (gtk_widget_in_destruction(GTK_WIDGET(self)))
        return GDK_EVENT_PROPAGATE;
    g_clear_handle_id(&self->pause_timer, g_source_remove);
    self->is_typing = false;
    gui_document_stop_merging(self->slot.context->document);
    if (!gtk_widget_is_focus(self->entry))
        gtk_editable_select_region(GTK_EDITABLE(self->entry), 0, 0);
    refresh(self);
    return GDK_EVENT_PROPAGATE;
}

/* A first click on an implied value selects it, so that typing replaces it. */
static gboolean on_pressed(GuiField *self)
{
    g_autofree char *given = self->slot.binding->get(&self->slot);
    self->selects_on_release =
        !given && (!gtk_widget_has_focus(self->entry) ||
                   gtk_editable_get_selection_bounds(GTK_EDITABLE(self->entry), NULL, NULL));
    return GDK_EVENT_PROPAGATE;
}

static gboolean on_released(GuiField *self)
{
    GtkEditable *entry = GTK_EDITABLE(self->entry);
    if (self->selects_on_release && !gtk_editable_get_selection_bounds(entry, NULL, NULL))
        gtk_editable_select_region(entry, 0, -1);
    return GDK_EVENT_PROPAGATE;
}

void gui_field_choose(GuiField *self, const char *text)
{
    GuiDocument *document = self->slot.context->document;
    gui_document_stop_merging(document);
    self->is_typing = false;
    self->slot.binding->set(&self->slot, text);
    gui_document_stop_merging(document);
    refresh(self);
}

static void on_offer_taken(GObject *row, GuiField *field)
{
    gui_field_choose(field, g_object_get_data(row, "value"));
}

GtkWidget *gui_field_offer(void *box, GuiField *field, const char *label, const char *value)
{
    GtkWidget *row = gui_menu_row_new(label, value);
    g_object_set_data_full(G_OBJECT(row), "value", g_strdup(value), g_free);
    g_signal_connect(row, "clicked", G_CALLBACK(on_offer_taken), field);
    gtk_container_add(box, row);
    return row;
}

static void on_auto_switched(GuiField *self)
{
    if (self->is_refreshing)
        return;
    bool is_auto = gtk_switch_get_active(GTK_SWITCH(self->auto_switch));
    g_autofree char *value = is_auto ? NULL : self->slot.binding->implied(&self->slot) ?: g_strdup("0");
    gui_field_choose(self, value);
}

static void destroy(GtkWidget *widget)
{
    GuiField *self = GUI_FIELD(widget);
    g_clear_handle_id(&self->pause_timer, g_source_remove);
    if (self->problem) {
        g_signal_handlers_disconnect_by_data(self->slot.context->document, self);
        if (self->slot.context->preview)
            g_signal_handlers_disconnect_by_data(self->slot.context->preview, self);
    }
    g_clear_object(&self->problem);
    GTK_WIDGET_CLASS(gui_field_parent_class)->destroy(widget);
}

static void finalize(GObject *object)
{
    g_free(GUI_FIELD(object)->key);
    g_free(GUI_FIELD(object)->name);
    g_free(GUI_FIELD(object)->typed_for);
    G_OBJECT_CLASS(gui_field_parent_class)->finalize(object);
}

static void gui_field_class_init(GuiFieldClass *class)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    G_OBJECT_CLASS(class)->finalize = finalize;
    widget_class->destroy = destroy;
    gtk_widget_class_set_template_from_resource(widget_class, GUI_RESOURCE("ui/field.ui"));
    gtk_widget_class_bind_template_child(widget_class, GuiField, caption);
    gtk_widget_class_bind_template_child(widget_class, GuiField, entry);
    gtk_widget_class_bind_template_child(widget_class, GuiField, entry_box);
    gtk_widget_class_bind_template_child(widget_class, GuiField, auto_box);
    gtk_widget_class_bind_template_child(widget_class, GuiField, auto_switch);
    gtk_widget_class_bind_template_callback(widget_class, on_typed);
    gtk_widget_class_bind_template_callback(widget_class, on_left);
    gtk_widget_class_bind_template_callback(widget_class, on_pressed);
    gtk_widget_class_bind_template_callback(widget_class, on_released);
    gtk_widget_class_bind_template_callback(widget_class, on_auto_switched);
}

static void gui_field_init(GuiField *self)
{
    gtk_widget_init_template(GTK_WIDGET(self));
    self->problem = g_object_ref_sink(gui_wrapping_label_new(NULL, "problem"));
}

GuiField *gui_field_new(gui_slot slot, const char *caption, const char *name)
{
    GuiField *self = g_object_new(GUI_TYPE_FIELD, NULL);
    self->slot = slot;
    self->slot.key = self->key = g_strdup(slot.key);
    gui_label_set(self->caption, caption);
    self->name = g_strdup(name ?: caption);
    gui_set_accessible_name(self->entry, self->name);
    gui_context_watch(slot.context, G_CALLBACK(refresh), self);
    refresh(self);
    return self;
}

const gui_slot *gui_field_slot(GuiField *self)
{
    return &self->slot;
}

const char *gui_field_name(GuiField *self)
{
    return self->name;
}

GtkEntry *gui_field_entry(GuiField *self)
{
    return GTK_ENTRY(self->entry);
}

GtkWidget *gui_field_problem_label(GuiField *self)
{
    return self->problem;
}

void gui_field_add_button(GuiField *self, GtkWidget *button)
{
    gtk_container_add(GTK_CONTAINER(self->entry_box), button);
}

void gui_field_add_auto_switch(GuiField *self)
{
    g_autofree char *switch_name = g_strconcat("Automatic ", self->name, NULL);
    gui_set_accessible_name(self->auto_switch, switch_name);
    gtk_widget_show(self->auto_box);
}
