#include "run/port_chooser.h"

#include "host/pci.h"
#include "model/plan_ports.h"
#include "model/wording.h"
#include "widgets/menu.h"
#include "widgets/style.h"

enum {
    POLL_S = 2 /* for a cable that is plugged or pulled */
};

struct _GuiPortChooser {
    GtkMenuButton parent;
    GtkWidget *light, *name, *detail;
    gui_slot slot;
    char *key;
    guint poll_timer;
};

G_DEFINE_TYPE(GuiPortChooser, gui_port_chooser, GTK_TYPE_MENU_BUTTON)

static char *describe(const pks_interface *interface)
{
    const char *state = !interface->is_up ? "down" : interface->has_carrier ? "up" : "no carrier";
    if (!interface->speed_bps)
        return g_strdup_printf("%s · MTU %u", state, interface->mtu);
    return g_strdup_printf("%s · %s · MTU %u", state, gui_format_speed((double)interface->speed_bps).text,
                           interface->mtu);
}

static void refresh(GuiPortChooser *self)
{
    g_autofree char *port = self->slot.binding->get(&self->slot);
    pks_interface interface;
    bool is_known = gui_port_interface(port, &interface);
    bool is_missing = port && !is_known && !strchr(port, ':');
    g_autofree char *detail =
        is_known ? describe(&interface) : g_strdup(is_missing ? "not on this machine" : NULL);
    gui_label_set(self->name, port ?: "Choose a Port");
    gui_label_show(self->detail, detail);
    gtk_widget_set_visible(self->light, is_known || is_missing);
    gui_set_class(self->light, "up", is_known && interface.has_carrier);
    atk_object_set_description(gtk_widget_get_accessible(GTK_WIDGET(self)), port ?: "");
}

static gboolean poll_state(void *self)
{
    refresh(self);
    return G_SOURCE_CONTINUE;
}

static void choose(GuiPortChooser *self, const char *port)
{
    gui_document_stop_merging(self->slot.context->document);
    self->slot.binding->set(&self->slot, *port ? port : NULL);
}

static void on_row_clicked(GObject *row, GuiPortChooser *self)
{
    choose(self, g_object_get_data(row, "port"));
}

static void on_typed(GtkEntry *entry, GuiPortChooser *self)
{
    g_autofree char *port = g_strstrip(g_strdup(gtk_entry_get_text(entry)));
    gtk_widget_hide(GTK_WIDGET(gtk_menu_button_get_popover(GTK_MENU_BUTTON(self))));
    choose(self, port);
}

static void add_row(GuiPortChooser *self, GtkWidget *list, const char *port, const char *detail)
{
    GtkWidget *row = gui_menu_row_new(port, detail);
    g_object_set_data_full(G_OBJECT(row), "port", g_strdup(port), g_free);
    g_signal_connect(row, "clicked", G_CALLBACK(on_row_clicked), self);
    gtk_container_add(GTK_CONTAINER(list), row);
}

static void add_dpdk_devices(GuiPortChooser *self, GtkWidget *list)
{
    g_autoptr(GArray) devices = pks_pci_list_dpdk_cards(NULL);
    for (guint i = 0; i < devices->len; i++) {
        const pks_pci_device *device = &g_array_index(devices, pks_pci_device, i);
        g_autofree char *port = g_strconcat("dpdk:", device->address, NULL);
        add_row(self, list, port, device->driver);
    }
}

static void add_interface(GuiPortChooser *self, GtkWidget *list, const pks_interface *interface)
{
    bool holds_default_route = false;
    pks_interface_holds_default_route(interface, &holds_default_route, NULL);
    g_autofree char *state = describe(interface);
    g_autofree char *detail = g_strconcat(holds_default_route ? "default route · " : "", state, NULL);
    add_row(self, list, interface->name, detail);
}

static void fill_menu(GtkBox *box, void *data)
{
    GuiPortChooser *self = data;
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) interfaces = pks_interface_list(&error);
    GtkWidget *list = gui_box_new(GTK_ORIENTATION_VERTICAL, 0);
    for (guint i = 0; interfaces && i < interfaces->len; i++)
        if (g_array_index(interfaces, pks_interface, i).is_ethernet)
            add_interface(self, list, &g_array_index(interfaces, pks_interface, i));
    add_dpdk_devices(self, list);
    if (error)
        gtk_container_add(GTK_CONTAINER(list), gui_wrapping_label_new(error->message, "problem"));
    gtk_container_add(GTK_CONTAINER(box), gui_menu_scroller_new(list, 360));
    gui_menu_add_separator(box);

    g_autofree char *port = self->slot.binding->get(&self->slot);
    g_autofree char *typed = g_utf8_make_valid(port && strchr(port, ':') ? port : "", -1);
    GtkWidget *caption = gui_label_new("Or type one, and press Enter", "caption");
    GtkWidget *entry =
        g_object_new(GTK_TYPE_ENTRY, "text", typed, "margin", 6, "margin-top", 2, "visible", TRUE, NULL);
    GtkWidget *hint =
        gui_label_new("xdp:eth1   dpdk:0000:03:00.0   ssh://host/eth1   file:out.pcap", "caption");
    g_object_set(caption, "margin-start", 6, "margin-top", 4, NULL);
    g_object_set(hint, "margin", 6, "margin-top", 0, NULL);
    gui_set_accessible_name(entry, "Other port");
    g_signal_connect(entry, "activate", G_CALLBACK(on_typed), self);
    gtk_container_add(GTK_CONTAINER(box), caption);
    gtk_container_add(GTK_CONTAINER(box), entry);
    gtk_container_add(GTK_CONTAINER(box), hint);
}

static void destroy(GtkWidget *widget)
{
    g_clear_handle_id(&GUI_PORT_CHOOSER(widget)->poll_timer, g_source_remove);
    GTK_WIDGET_CLASS(gui_port_chooser_parent_class)->destroy(widget);
}

static void finalize(GObject *object)
{
    g_free(GUI_PORT_CHOOSER(object)->key);
    G_OBJECT_CLASS(gui_port_chooser_parent_class)->finalize(object);
}

static void gui_port_chooser_class_init(GuiPortChooserClass *class)
{
    G_OBJECT_CLASS(class)->finalize = finalize;
    GTK_WIDGET_CLASS(class)->destroy = destroy;
}

static void gui_port_chooser_init(GuiPortChooser *self)
{
    GtkWidget *box = gui_box_new(GTK_ORIENTATION_HORIZONTAL, 6);
    self->light = gui_box_new(GTK_ORIENTATION_HORIZONTAL, 0);
    self->name = gui_label_new(NULL, NULL);
    self->detail = gui_label_new(NULL, "caption");
    gui_set_class(self->light, "port-light", true);
    gtk_widget_set_valign(self->light, GTK_ALIGN_CENTER);
    g_object_set(self->name, "ellipsize", PANGO_ELLIPSIZE_MIDDLE, "max-width-chars", 28, NULL);
    gtk_label_set_ellipsize(GTK_LABEL(self->detail), PANGO_ELLIPSIZE_END);
    gtk_container_add(GTK_CONTAINER(box), self->light);
    gtk_container_add(GTK_CONTAINER(box), self->name);
    gtk_container_add(GTK_CONTAINER(box), self->detail);
    gtk_box_pack_end(GTK_BOX(box),
                     g_object_new(GTK_TYPE_IMAGE, "icon-name", "pan-down-symbolic", "visible", TRUE, NULL),
                     FALSE, FALSE, 0);
    gui_remove_children(self);
    gtk_container_add(GTK_CONTAINER(self), box);
    gui_menu_button_fill_with(self, fill_menu, self);
}

GtkWidget *gui_port_chooser_new(gui_slot slot, const char *name)
{
    GuiPortChooser *self = g_object_new(GUI_TYPE_PORT_CHOOSER, "tooltip-text", name, "visible", TRUE, NULL);
    self->slot = slot;
    self->slot.key = self->key = g_strdup(slot.key);
    self->poll_timer = g_timeout_add_seconds(POLL_S, poll_state, self);
    gui_set_accessible_name(self, name);
    g_signal_connect_object(slot.context->document, "changed", G_CALLBACK(refresh), self, G_CONNECT_SWAPPED);
    refresh(self);
    return GTK_WIDGET(self);
}

GtkWidget *gui_port_box_new(gui_slot slot, const char *caption, GtkWidget **chooser)
{
    GtkWidget *box = gui_box_new(GTK_ORIENTATION_VERTICAL, 2),
              *line = gui_box_new(GTK_ORIENTATION_HORIZONTAL, 0);
    GtkWidget *button = gui_port_chooser_new(slot, caption);
    gui_set_class(line, "linked", true);
    gtk_box_pack_start(GTK_BOX(line), button, TRUE, TRUE, 0);
    gtk_container_add(GTK_CONTAINER(box), gui_label_new(caption, "caption"));
    gtk_container_add(GTK_CONTAINER(box), line);
    if (chooser)
        *chooser = button;
    return box;
}
