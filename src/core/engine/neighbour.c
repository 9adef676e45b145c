/* Addresses, announcing and answering. */
#include "engine/neighbour.h"

#include <arpa/inet.h>

#include "engine/neighbour_frames.h"
#include "engine/neighbour_outlet.h"

enum {
    ANNOUNCEMENTS = 3
};

struct pks_responder {
    GArray *addresses;
    const uint8_t *mac;
    pks_outlet outlet;
};

GArray *pks_program_vlans(const pks_program *program)
{
    GArray *distinct = g_array_new(false, false, sizeof(pks_vlans));
    g_autoptr(GHashTable) seen =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    for (uint32_t stream = 0; stream < pks_program_stream_count(program); stream++) {
        const pks_frame *frame = pks_program_stream_frame(program, stream);
        pks_vlans vlans = frame ? pks_vlans_of_frame(frame->bytes, frame->layout.size) : (pks_vlans){0};
        if (g_hash_table_add(seen, g_bytes_new(&vlans, sizeof vlans)))
            g_array_append_val(distinct, vlans);
    }
    return distinct;
}

void pks_neighbour_add_port_needs(pks_port_needs *needs)
{
    needs->tx_queues = MAX(needs->tx_queues, 1);
    needs->rx_queues = MAX(needs->rx_queues, 1);
    needs->max_frame_bytes = MAX(needs->max_frame_bytes, PKS_NEIGHBOUR_FRAME_BYTES);
}

const uint8_t *pks_neighbour_own_mac(const pks_port *port, GError **error)
{
    const pks_link *link = &pks_port_get_info(port)->link;
    if (link->has_mac)
        return link->mac;
    pks_fail_input(error, "%s has no MAC address, so it has no neighbours; use a network port", link->name);
    return NULL;
}

static bool announce_on(pks_outlet *outlet, const uint8_t *mac, const pks_vlans *vlans,
                        const GArray *addresses, GError **error)
{
    uint8_t frame[PKS_NEIGHBOUR_FRAME_BYTES];
    if (!pks_outlet_send_frame(outlet, frame, pks_learning_frame_build(mac, vlans, frame), error))
        return false;
    for (guint i = 0; i < addresses->len; i++) {
        pks_neighbour_message message = {
            .is_answer = true, .vlans = *vlans, .subject = g_array_index(addresses, pks_address, i)};
        /* An ARP announcement names its own address twice; an IPv6 one is addressed to nobody. */
        if (message.subject.size == sizeof(struct in_addr))
            message.asker = message.subject;
        memcpy(message.sender_mac, mac, sizeof message.sender_mac);
        memset(message.asker_mac, 0xff, sizeof message.asker_mac);
        if (!pks_outlet_send_frame(outlet, frame, pks_neighbour_message_build(&message, frame), error))
            return false;
    }
    return true;
}

bool pks_neighbour_announce(pks_port *port, const GArray *vlans, const char *addresses, GError **error)
{
    const uint8_t *mac = pks_neighbour_own_mac(port, error);
    g_autoptr(GArray) own = mac ? pks_addresses_parse(addresses, error) : NULL;
    if (!own)
        return false;

    g_auto(pks_outlet) outlet;
    pks_outlet_init(&outlet, port, 0);
    const pks_vlans untagged = {0};
    for (int round = 0; round < ANNOUNCEMENTS; round++)
        for (guint i = 0; i < (vlans ? vlans->len : 1); i++)
            if (!announce_on(&outlet, mac, vlans ? &g_array_index(vlans, pks_vlans, i) : &untagged, own,
                             error))
                return false;
    return true;
}

pks_responder *pks_responder_new(pks_port *port, uint32_t tx_queue, const char *addresses, GError **error)
{
    const uint8_t *mac = pks_neighbour_own_mac(port, error);
    GArray *own = mac ? pks_addresses_parse(addresses, error) : NULL;
    if (!own)
        return NULL;
    pks_responder *responder = g_new(pks_responder, 1);
    *responder = (pks_responder){.addresses = own, .mac = mac};
    pks_outlet_init(&responder->outlet, port, tx_queue);
    return responder;
}

bool pks_responder_offer(pks_responder *responder, const uint8_t *frame, uint32_t size)
{
    uint8_t answer[PKS_NEIGHBOUR_FRAME_BYTES];
    uint32_t answer_bytes = pks_neighbour_answer(responder->addresses, responder->mac, frame, size, answer);
    /* An answer that cannot be sent is as one lost on the way: it is asked for again. */
    if (answer_bytes)
        pks_outlet_send_frame(&responder->outlet, answer, answer_bytes, NULL);
    return answer_bytes > 0;
}

void pks_responder_free(pks_responder *responder)
{
    if (!responder)
        return;
    pks_outlet_clear(&responder->outlet);
    g_array_unref(responder->addresses);
    g_free(responder);
}
