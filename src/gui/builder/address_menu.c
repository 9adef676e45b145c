#include "builder/address_menu.h"

#include "model/address_list.h"
#include "model/plan_ports.h"
#include "widgets/menu.h"
#include "widgets/style.h"

enum {
    MAX_BOOK_ROWS = 200
};

static char *address_of_port(const char *port, const pks_field *row)
{
    pks_interface interface;
    if (!gui_port_interface(port, &interface))
        return NULL;
    if (row->kind == PKS_KIND_MAC)
        return pks_field_format(row, pks_bits_get(interface.mac, (pks_place){0, 48}));
    g_autoptr(GPtrArray) addresses = pks_interface_addresses(&interface, NULL);
    for (guint i = 0; addresses && i < addresses->len; i++) {
        const char *address = addresses->pdata[i];
        if ((strchr(address, ':') != NULL) == (row->kind == PKS_KIND_IPV6))
            return g_strndup(address, strcspn(address, "/"));
    }
    return NULL;
}

static void offer_port(GtkBox *box, GuiField *field, const pks_field *row, const char *label,
                       const char *port)
{
    g_autofree char *address = address_of_port(port, row);
    if (address) {
        gui_field_offer(box, field, label, address);
        return;
    }
    GtkWidget *unavailable = gui_menu_row_new(label, port ? "it has none" : "no port is chosen");
    gtk_widget_set_sensitive(unavailable, FALSE);
    gtk_container_add(GTK_CONTAINER(box), unavailable);
}

static void offer_book(GtkBox *box, GuiField *field, const pks_field *row)
{
    gui_address_part part = row->kind == PKS_KIND_MAC    ? GUI_ADDRESS_MAC
                            : row->kind == PKS_KIND_IPV4 ? GUI_ADDRESS_IPV4
                                                         : GUI_ADDRESS_IPV6;
    g_autoptr(GPtrArray) book = gui_addresses_load(NULL); /* the book's dialog shows any error */
    GtkWidget *list = gui_box_new(GTK_ORIENTATION_VERTICAL, 0);
    guint shown = 0;
    for (guint i = 0; book && i < book->len && shown < MAX_BOOK_ROWS; i++) {
        char **parts = ((gui_address *)book->pdata[i])->parts;
        if (*parts[part]) {
            gui_field_offer(list, field, *parts[GUI_ADDRESS_NAME] ? parts[GUI_ADDRESS_NAME] : "No Name",
                            parts[part]);
            shown++;
        }
    }
    GtkWidget *scroller = gui_menu_scroller_new(list, 90);
    gtk_widget_set_visible(scroller, shown > 0);
    gtk_container_add(GTK_CONTAINER(box), scroller);
    GtkWidget *open = gui_menu_row_new("Address Book…", NULL);
    gtk_actionable_set_action_name(GTK_ACTIONABLE(open), "win.address-book");
    gtk_container_add(GTK_CONTAINER(box), open);
}

static void on_resolved(GuiRunner *runner, const GError *error, GuiField *field)
{
    GuiToast *toast = gui_field_slot(field)->context->toast;
    const char *mac = pks_json_get_text(gui_runner_report(runner), "mac");
    if (error) {
        gui_toast_problem(toast, error->message);
        return;
    }
    gui_field_choose(field, mac);
    gui_toast_say(toast, "The next hop is %s", mac);
}

static char *first_in_frame(const gui_context *context, const char *key)
{
    return gui_frame_binding.implied(&(gui_slot){context, &gui_frame_binding, key});
}

/* The frame's tags as `resolve` takes them, since the next hop is on the VLAN that the frame is for. */
static char *vlans_of(const pks_frame *frame)
{
    GString *list = g_string_new(NULL);
    const pks_layout *layout = frame ? &frame->layout : NULL;
    for (size_t i = 1; layout && i < layout->layer_count && layout->layers[i].proto == pks_proto_find("vlan");
         i++) {
        const uint8_t *tag = frame->bytes + layout->layers[i].header.start;
        g_string_append_printf(list, "%s%s%u", list->len ? "," : "", pks_load16(tag - 2) == 0x88a8 ? "s" : "",
                               pks_load16(tag) & 0xfffU);
    }
    return g_string_free(list, FALSE);
}

static void resolve(GtkEntry *entry)
{
    GuiField *field = g_object_get_data(G_OBJECT(entry), "field");
    const gui_context *context = gui_field_slot(field)->context;
    const char *port =
        gui_stream_tx_port(gui_document_plan(context->document), gui_document_stream(context->document));
    const char *address = gtk_entry_get_text(entry);
    gtk_widget_hide(gtk_widget_get_ancestor(GTK_WIDGET(entry), GTK_TYPE_POPOVER));
    if (!port || !g_hostname_is_ip_address(address)) {
        gui_toast_problem(context->toast, port ? "give the next hop's IP address, such as 198.18.0.254"
                                               : "Choose the port to ask on first");
        return;
    }
    gui_toast_say(context->toast, "Asking for %s on %s…", address, port);
    g_autoptr(GuiRunner) runner = gui_runner_new();
    g_signal_connect_object(runner, "finished", G_CALLBACK(on_resolved), field, 0);
    g_autofree char *vlans = vlans_of(gui_preview_frame(context->preview));
    gui_runner_start_command(
        runner, (const char *const[]){"resolve", "-i", port, address, *vlans ? "--vlan" : NULL, vlans, NULL});
}

static void add_next_hop_form(GtkBox *box, GuiField *field)
{
    const gui_context *context = gui_field_slot(field)->context;
    g_autofree char *usual = g_strdup(gui_stream_gateway(gui_document_plan(context->document), gui_document_stream(context->document)))
                                 ?: first_in_frame(context, "ip.dst")
                                        ?: first_in_frame(context, "ipv6.dst");
    GtkWidget *entry =
        g_object_new(GTK_TYPE_ENTRY, "text", usual ?: "", "hexpand", TRUE, "visible", TRUE, NULL);
    GtkWidget *button = g_object_new(GTK_TYPE_BUTTON, "label", "Resolve Next Hop", "visible", TRUE, NULL);
    gui_set_accessible_name(entry, "Next hop");
    g_object_set_data(G_OBJECT(entry), "field", field);
    g_signal_connect(entry, "activate", G_CALLBACK(resolve), NULL);
    g_signal_connect_swapped(button, "clicked", G_CALLBACK(resolve), entry);
    GtkWidget *line = gui_box_new(GTK_ORIENTATION_HORIZONTAL, 0);
    g_object_set(line, "margin", 6, NULL);
    gtk_container_add(GTK_CONTAINER(line), entry);
    gtk_container_add(GTK_CONTAINER(line), button);
    gui_set_class(line, "linked", true);
    gtk_container_add(GTK_CONTAINER(box), line);
}

void gui_address_menu_fill(GtkBox *box, GuiField *field, const pks_field *row)
{
    const gui_slot *slot = gui_field_slot(field);
    const pks_plan *plan = gui_document_plan(slot->context->document);
    const pks_stream *stream = gui_document_stream(slot->context->document);
    const char *rx_port = gui_stream_rx_port(plan, stream);
    if (!strstr(row->name, "dst"))
        offer_port(box, field, row, "Use This Port’s Address", gui_stream_tx_port(plan, stream));
    else if (rx_port)
        offer_port(box, field, row, "Use the Receiving Port’s Address", rx_port);
    if (g_str_equal(slot->key, "eth.dst")) {
        add_next_hop_form(box, field);
        gui_field_offer(box, field, "Broadcast", "ff:ff:ff:ff:ff:ff");
    }
    offer_book(box, field, row);
}
