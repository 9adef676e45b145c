#include "builder/expectation_card.h"

#include "plan/spec.h"
#include "widgets/card.h"
#include "widgets/focus.h"
#include "widgets/menu.h"
#include "widgets/style.h"

struct _GuiExpectationCard {
    GtkBox parent;
    GuiCard *card;
    GHashTable *boxes; /* GuiField, by key */
    const gui_context *context;
    guint stream;
};

G_DEFINE_TYPE(GuiExpectationCard, gui_expectation_card, GTK_TYPE_BOX)

static char *caption_of(const char *key)
{
    pks_expectation expectation;
    if (!pks_expectation_parse(key, NULL, &expectation, NULL))
        return g_strdup(key);
    if (expectation.subject != PKS_OF_FIELD)
        return g_strdup(expectation.proto ? expectation.proto->label : "All headers");
    const pks_field *field = expectation.ref.field;
    return field && expectation.ref.nth == 1
               ? g_strconcat(pks_field_proto(field)->label, " ", field->label, NULL)
               : g_strdup(key + strlen(PKS_EXPECT_PREFIX));
}

static GuiField *box_for(GuiExpectationCard *self, const char *key)
{
    GuiField *field = g_hash_table_lookup(self->boxes, key);
    if (field)
        return field;
    g_autofree char *caption = caption_of(key), *name = g_strconcat("Expected ", caption, NULL);
    field = gui_field_new((gui_slot){self->context, &gui_setting_binding, key}, caption, name);
    gtk_entry_set_placeholder_text(gui_field_entry(field), "a value, same or any");
    gtk_widget_set_tooltip_text(GTK_WIDGET(field), key);
    gui_card_add(self->card, field, 1);
    g_hash_table_insert(self->boxes, g_strdup(key), field);
    return field;
}

static void expect(GuiExpectationCard *self, const char *subject, const char *value)
{
    g_autofree char *key = g_strconcat(PKS_EXPECT_PREFIX, subject, NULL);
    GuiField *field = box_for(self, key);
    if (value)
        gui_field_choose(field, value);
    gui_bring_into_sight(GTK_WIDGET(field));
    gtk_widget_grab_focus(GTK_WIDGET(gui_field_entry(field)));
}

static const struct offer {
    const char *label, *subject, *value;
} offers[] = {
    {"Another VLAN ID", "vlan.id", NULL},      {"No VLAN Tag", "vlan", "none"},
    {"Any VLAN Tags", "vlan", "any"},          {"Another VLAN Priority", "vlan.priority", NULL},
    {"Another DSCP", "ip.dsfield.dscp", NULL}, {"Any Change to Any Header", "headers", "any"},
};

static void on_offer_taken(GObject *row, GuiExpectationCard *self)
{
    const struct offer *offer = g_object_get_data(row, "offer");
    expect(self, offer->subject, offer->value);
}

static void on_subject_given(GtkEntry *entry, GuiExpectationCard *self)
{
    g_autofree char *subject = g_strstrip(g_ascii_strdown(gtk_entry_get_text(entry), -1));
    g_autofree char *key = g_strconcat(PKS_EXPECT_PREFIX, subject, NULL);
    g_autoptr(GError) error = NULL;
    if (!pks_setting_check_key(key, &error)) {
        gui_toast_problem(self->context->toast, error->message);
        return;
    }
    gtk_widget_hide(gtk_widget_get_ancestor(GTK_WIDGET(entry), GTK_TYPE_POPOVER));
    expect(self, subject, NULL);
}

static void fill_menu(GtkBox *box, void *self)
{
    for (size_t i = 0; i < G_N_ELEMENTS(offers); i++) {
        GtkWidget *row = gui_menu_row_new(offers[i].label, offers[i].subject);
        g_object_set_data(G_OBJECT(row), "offer", (void *)&offers[i]);
        g_signal_connect(row, "clicked", G_CALLBACK(on_offer_taken), self);
        gtk_container_add(GTK_CONTAINER(box), row);
    }
    GtkWidget *entry =
        g_object_new(GTK_TYPE_ENTRY, "placeholder-text", "Or a field, such as ip.src, and Enter",
                     "width-chars", 32, "margin", 6, "visible", TRUE, NULL);
    gui_set_accessible_name(entry, "Field to expect");
    g_signal_connect(entry, "activate", G_CALLBACK(on_subject_given), self);
    gtk_container_add(GTK_CONTAINER(box), entry);
}

static void start_afresh(GuiExpectationCard *self)
{
    g_hash_table_remove_all(self->boxes);
    gui_remove_children(self);
    self->card = gui_card_new("Expected on Arrival", "Other changes fail the test", 2);
    GtkWidget *button = g_object_new(GTK_TYPE_MENU_BUTTON, "label", "Expect…", "visible", TRUE, NULL);
    gui_menu_button_fill_with(button, fill_menu, self);
    gui_card_add_action(self->card, button);
    gtk_container_add(GTK_CONTAINER(self), GTK_WIDGET(self->card));
}

static void refresh(GuiExpectationCard *self)
{
    GuiDocument *document = self->context->document;
    const pks_stream *stream = gui_document_stream(document);
    if (self->stream != gui_document_selection(document) && g_hash_table_size(self->boxes))
        start_afresh(self);
    self->stream = gui_document_selection(document);
    for (guint i = 0; stream && i < stream->settings->len; i++) {
        const pks_entry *entry = stream->settings->pdata[i];
        if (g_str_has_prefix(entry->key, PKS_EXPECT_PREFIX))
            box_for(self, entry->key);
    }
    gtk_widget_set_visible(GTK_WIDGET(self), pks_plan_kind(gui_document_plan(document)) != PKS_FOR_SEND ||
                                                 g_hash_table_size(self->boxes));
}

static void on_reset(GuiExpectationCard *self)
{
    start_afresh(self);
    refresh(self);
}

static void finalize(GObject *object)
{
    g_hash_table_unref(GUI_EXPECTATION_CARD(object)->boxes);
    G_OBJECT_CLASS(gui_expectation_card_parent_class)->finalize(object);
}

static void gui_expectation_card_class_init(GuiExpectationCardClass *class)
{
    G_OBJECT_CLASS(class)->finalize = finalize;
}

static void gui_expectation_card_init(GuiExpectationCard *self)
{
    self->boxes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    start_afresh(self);
}

GtkWidget *gui_expectation_card_new(const gui_context *context)
{
    GuiExpectationCard *self =
        g_object_new(GUI_TYPE_EXPECTATION_CARD, "orientation", GTK_ORIENTATION_VERTICAL, NULL);
    self->context = context;
    g_signal_connect_object(context->document, "changed", G_CALLBACK(refresh), self, G_CONNECT_SWAPPED);
    g_signal_connect_object(context->document, "reset", G_CALLBACK(on_reset), self, G_CONNECT_SWAPPED);
    return GTK_WIDGET(self);
}
