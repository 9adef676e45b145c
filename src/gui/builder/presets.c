#include "builder/presets.h"

#include "builder/hex_editing.h"
#include "model/stream_edits.h"
#include "widgets/menu.h"

static const struct {
    const char *label;
    const char *words[4];
} presets[] = {
    {"UDP", {"eth/ip/udp"}},
    {"Jumbo UDP", {"eth/ip/udp", "size=9000"}},
    {"Internet Mix, Many Flows", {"eth/ip/udp", "size=imix", "ip.src=random:198.18.0.0/16"}},
    {"UDP over IPv6", {"eth/ipv6/udp"}},
    {"TCP SYN", {"eth/ip/tcp", "tcp.flags=syn"}},
    {"Ping", {"eth/ip/icmp"}},
    {"Ping over IPv6", {"eth/ipv6/icmpv6"}},
    {"ARP Request", {"eth/arp"}},
    {"VLAN", {"eth/vlan/ip/udp", "vlan.id=100"}},
    {"Two VLAN Tags", {"eth/vlan/vlan/ip/udp", "vlan.id=100", "vlan.id#2=200"}},
    {"MPLS", {"eth/mpls/ip/udp"}},
    {"VXLAN", {"eth/ip/udp/vxlan/eth/ip/udp"}},
    {"RTP Voice", {"eth/ip/udp/rtp", "size=214", "rtp.seq=0+1"}},
    {"IGMP", {"eth/ip/igmp"}},
};

static void use_preset(GObject *row, const gui_context *context)
{
    gui_streams_replace_frame(context->document, g_object_get_data(row, "words"));
}

void gui_presets_fill_menu(GtkBox *box, void *context)
{
    for (size_t i = 0; i < G_N_ELEMENTS(presets); i++) {
        GtkWidget *row = gui_menu_row_new(presets[i].label, presets[i].words[0]);
        g_object_set_data(G_OBJECT(row), "words", (void *)presets[i].words);
        g_signal_connect(row, "clicked", G_CALLBACK(use_preset), context);
        gtk_container_add(GTK_CONTAINER(box), row);
    }
    GtkWidget *pasted = gui_menu_row_new("From Hex on the Clipboard", NULL);
    g_signal_connect_swapped(pasted, "clicked", G_CALLBACK(gui_paste_frame), context);
    gui_menu_add_separator(box);
    gtk_container_add(GTK_CONTAINER(box), pasted);
}
