#include "run/ports_card.h"

#include "base/address.h"
#include "model/port_edits.h"
#include "run/port_chooser.h"
#include "widgets/card.h"
#include "widgets/choice.h"
#include "widgets/style.h"

struct _GuiPortsCard {
    GtkBox parent;
    const gui_context *context;
    guint count; /* of the named ports that the card is for */

    GtkWidget *choosers[PKS_MAX_PORTS];
};

G_DEFINE_TYPE(GuiPortsCard, gui_ports_card, GTK_TYPE_BOX)

/* A slot's key is the port's place, a colon, and `name`, `port` or one of its settings. */
static guint index_of(const gui_slot *slot)
{
    return (guint)g_ascii_strtoull(slot->key, NULL, 10);
}

static const char *part_of(const gui_slot *slot)
{
    return strchr(slot->key, ':') + 1;
}

static char *get_part(const gui_slot *slot)
{
    const GPtrArray *ports = gui_document_plan(slot->context->document)->ports;
    if (index_of(slot) >= ports->len)
        return NULL;
    const pks_stream *port = ports->pdata[index_of(slot)];
    if (g_str_equal(part_of(slot), "port"))
        return *port->source ? g_strdup(port->source) : NULL;
    return g_strdup(g_str_equal(part_of(slot), "name") ? port->name
                                                       : pks_entries_get(port->settings, part_of(slot)));
}

static void set_part(const gui_slot *slot, const char *text)
{
    GuiDocument *document = slot->context->document;
    g_autoptr(GError) error = NULL;
    if (g_str_equal(part_of(slot), "name")) {
        if (text && !gui_ports_rename(document, index_of(slot), text, &error))
            gui_toast_problem(slot->context->toast, error->message);
        return;
    }
    pks_stream *port = gui_document_begin(document, slot->key)->ports->pdata[index_of(slot)];
    if (g_str_equal(part_of(slot), "port")) {
        g_free(port->source);
        port->source = g_strdup(text ?: "");
    } else {
        pks_entries_set(port->settings, part_of(slot), text);
    }
    gui_document_end(document);
}

static bool check_part(const gui_slot *slot, const char *text, GError **error)
{
    return g_str_equal(part_of(slot), "name") || pks_addresses_check(text, error);
}

static const gui_binding part_binding = {.get = get_part, .set = set_part, .check = check_part};

static void add_part(GuiPortsCard *self, GuiCard *card, guint index, const char *part, int span)
{
    g_autofree char *key = g_strdup_printf("%u:%s", index, part);
    g_autofree char *name = g_strdup_printf("Port %u %s", index + 1, part);
    GuiField *field = gui_field_new((gui_slot){self->context, &part_binding, key},
                                    g_str_equal(part, "name") ? "Name" : name, name);
    gtk_entry_set_placeholder_text(gui_field_entry(field), "none");
    gui_card_add(card, field, span);
}

static void remove_port(GObject *button, GuiDocument *document)
{
    gui_ports_remove(document, GPOINTER_TO_UINT(g_object_get_data(button, "index")));
}

static void add_named_port(GuiPortsCard *self, GuiCard *card, guint index)
{
    g_autofree char *key = g_strdup_printf("%u:port", index),
                    *caption = g_strdup_printf("Port %u", index + 1);
    g_autofree char *removal = g_strconcat("Remove ", caption, NULL);
    GtkWidget *box =
        gui_port_box_new((gui_slot){self->context, &part_binding, key}, caption, &self->choosers[index]);
    GtkWidget *button = gui_icon_button_new("user-trash-symbolic", removal);
    g_object_set_data(G_OBJECT(button), "index", GUINT_TO_POINTER(index));
    g_signal_connect(button, "clicked", G_CALLBACK(remove_port), self->context->document);
    gtk_container_add(GTK_CONTAINER(gtk_widget_get_parent(self->choosers[index])), button);
    add_part(self, card, index, "name", 1);
    gui_card_add(card, box, 3);
}

static void add_named_ports(GuiPortsCard *self, GuiCard *card)
{
    static const char *const patterns[] = {"", "mesh", "pairs", "one-to-many", "many-to-one", NULL};
    static const char *const labels[] = {"None: each stream names its ports", "Mesh: each port to each other",
                                         "Pairs: 1 and 2, 3 and 4, …", "The first port to the others",
                                         "The others to the last port"};
    for (guint i = 0; i < self->count; i++)
        add_named_port(self, card, i);
    gui_card_add(card,
                 gui_choice_new((gui_slot){self->context, &gui_option_binding, "pattern"}, "Pattern",
                                patterns, labels, ""),
                 4);
    gui_card_start_fold(card);
    bool is_routed = false;
    for (guint i = 0; i < self->count; i++) {
        add_part(self, card, i, "address", 2);
        add_part(self, card, i, "gateway", 2);
        is_routed |=
            ((pks_stream *)gui_document_plan(self->context->document)->ports->pdata[i])->settings->len > 0;
    }
    if (is_routed)
        gui_card_unfold(card);
}

GtkWidget *gui_add_port_button_new(const gui_context *context)
{
    GtkWidget *button = gui_button_new("Add Port", NULL);
    gtk_widget_set_tooltip_text(button, "Use several ports in one run");
    g_signal_connect_swapped(button, "clicked", G_CALLBACK(gui_ports_add), context->document);
    return button;
}

static void rebuild(GuiPortsCard *self)
{
    const pks_plan *plan = gui_document_plan(self->context->document);
    self->count = plan->ports->len;
    gui_remove_children(self);
    gtk_widget_set_visible(GTK_WIDGET(self), self->count > 0);
    if (!self->count)
        return;
    GuiCard *card = gui_card_new("Ports", NULL, 4);
    GtkWidget *add = gui_add_port_button_new(self->context);
    gtk_widget_set_sensitive(add, self->count < PKS_MAX_PORTS);
    gui_card_add_action(card, add);
    add_named_ports(self, card);
    gtk_container_add(GTK_CONTAINER(self), GTK_WIDGET(card));
}

static void refresh(GuiPortsCard *self)
{
    const pks_plan *plan = gui_document_plan(self->context->document);
    if (plan->ports->len != self->count)
        rebuild(self);
}

GtkWidget *gui_ports_card_open_question(GuiPortsCard *self)
{
    const pks_plan *plan = gui_document_plan(self->context->document);
    for (guint i = 0; i < self->count; i++)
        if (!*((pks_stream *)plan->ports->pdata[i])->source)
            return self->choosers[i];
    return NULL;
}

static void gui_ports_card_class_init(G_GNUC_UNUSED GuiPortsCardClass *class)
{
}

static void gui_ports_card_init(G_GNUC_UNUSED GuiPortsCard *self)
{
}

GuiPortsCard *gui_ports_card_new(const gui_context *context)
{
    GuiPortsCard *self = g_object_new(GUI_TYPE_PORTS_CARD, "orientation", GTK_ORIENTATION_VERTICAL, NULL);
    self->context = context;
    g_signal_connect_object(context->document, "changed", G_CALLBACK(refresh), self, G_CONNECT_SWAPPED);
    g_signal_connect_object(context->document, "reset", G_CALLBACK(rebuild), self, G_CONNECT_SWAPPED);
    return self;
}
