/* Addresses, announcing and answering. */
#include "engine/neighbour.h"

#include <arpa/inet.h>

#include "base/clock.h"
#include "engine/neighbour_frames.h"
#include "engine/shared_queue.h"
#include "traffic/render/originals.h"

enum {
    SAMPLED_FRAMES = 8192, /* twice the VLANs that there are */
    ANNOUNCEMENTS = 3
};

struct pks_responder {
    const GArray *addresses;
    const uint8_t *mac;
    pks_shared_queue shared;
};

void pks_vlans_apply_expectations(pks_vlans *vlans, const pks_stream_spec *spec)
{
    const pks_field *id = pks_field_find("vlan.id");
    for (guint i = 0; i < spec->expectations->len; i++) {
        const pks_expectation *e = &g_array_index(spec->expectations, pks_expectation, i);
        if (e->expected == PKS_EXPECT_NONE && e->proto == pks_field_proto(id))
            *vlans = (pks_vlans){0};
        if (e->expected != PKS_EXPECT_VALUE || e->ref.field != id ||
            e->ref.nth > MIN(vlans->count + 1, PKS_MAX_VLAN_TAGS))
            continue;
        uint32_t *tag = &vlans->tags[e->ref.nth - 1];
        *tag = (e->ref.nth > vlans->count ? UINT32_C(0x8100) << 16 : *tag & ~UINT32_C(0xfff)) |
               (uint32_t)e->value;
        vlans->count = MAX(vlans->count, e->ref.nth);
    }
}

GArray *pks_program_vlans(const pks_program *program)
{
    GArray *distinct = g_array_new(false, false, sizeof(pks_vlans));
    g_autoptr(GHashTable) seen =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    g_autoptr(pks_originals) originals = pks_originals_new(program);
    uint32_t streams = pks_program_stream_count(program), frames_each = MAX(SAMPLED_FRAMES / streams, 1);
    for (uint32_t i = 0; i < streams * frames_each; i++) {
        pks_original frame = pks_original_get(originals, i / frames_each, i % frames_each, 0);
        pks_vlans vlans = pks_vlans_of_frame(frame.head, MIN(frame.size, frame.head_bytes));
        pks_vlans_apply_expectations(&vlans, pks_program_stream_spec(program, i / frames_each));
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

static bool announce_on(pks_shared_queue *shared, const uint8_t *mac, const pks_vlans *vlans,
                        const GArray *addresses, GError **error)
{
    uint8_t frame[PKS_NEIGHBOUR_FRAME_BYTES];
    if (!pks_shared_queue_send_frame(shared, frame, pks_learning_frame_build(mac, vlans, frame), error))
        return false;
    for (guint i = 0; i < addresses->len; i++) {
        pks_neighbour_message message = {
            .is_answer = true, .vlans = *vlans, .subject = g_array_index(addresses, pks_address, i)};
        /* An ARP announcement names its own address twice; an IPv6 one is addressed to nobody. */
        if (message.subject.size == sizeof(struct in_addr))
            message.asker = message.subject;
        else if (!pks_shared_queue_send_frame(
                     shared, frame, pks_listener_report_build(mac, vlans, &message.subject, frame), error))
            return false;
        memcpy(message.sender_mac, mac, sizeof message.sender_mac);
        memset(message.asker_mac, 0xff, sizeof message.asker_mac);
        if (!pks_shared_queue_send_frame(shared, frame, pks_neighbour_message_build(&message, frame), error))
            return false;
    }
    return true;
}

bool pks_neighbour_announce(pks_port *port, const GArray *vlans, const GArray *addresses, GError **error)
{
    const uint8_t *mac = pks_neighbour_own_mac(port, error);
    if (!mac)
        return false;

    g_auto(pks_shared_queue) shared;
    pks_shared_queue_init(&shared, port, 0);
    const pks_vlans untagged = {0};
    for (int round = 0; round < ANNOUNCEMENTS; round++)
        for (guint i = 0; i < (vlans ? vlans->len : 1); i++)
            if (!announce_on(&shared, mac, vlans ? &g_array_index(vlans, pks_vlans, i) : &untagged, addresses,
                             error))
                return false;
    return true;
}

pks_responder *pks_responder_new(pks_port *port, uint32_t tx_queue, const GArray *addresses, GError **error)
{
    const uint8_t *mac = pks_neighbour_own_mac(port, error);
    if (!mac)
        return NULL;
    pks_responder *responder = g_new(pks_responder, 1);
    *responder = (pks_responder){.addresses = addresses, .mac = mac};
    pks_shared_queue_init(&responder->shared, port, tx_queue);
    return responder;
}

bool pks_responder_offer(pks_responder *responder, const uint8_t *frame, uint32_t size)
{
    uint8_t answer[PKS_NEIGHBOUR_FRAME_BYTES];
    uint32_t answer_bytes = pks_neighbour_answer(responder->addresses, responder->mac, frame, size, answer);
    /* An answer that cannot be sent is as one lost on the way: it is asked for again. */
    if (answer_bytes)
        pks_shared_queue_send_frame(&responder->shared, answer, answer_bytes, NULL);
    return answer_bytes > 0;
}

void pks_neighbour_remind(pks_port *port, pks_responder *responder, const GArray *vlans)
{
    const uint8_t *mac = pks_neighbour_own_mac(port, NULL);
    pks_shared_queue own;
    if (!responder)
        pks_shared_queue_init(&own, port, 0);
    for (guint i = 0; mac && i < (vlans ? vlans->len : 1); i++) {
        uint8_t frame[PKS_NEIGHBOUR_FRAME_BYTES];
        uint32_t size = pks_learning_frame_build(
            mac, vlans ? &g_array_index(vlans, pks_vlans, i) : &(pks_vlans){0}, frame);
        if (!pks_shared_queue_send_frame(responder ? &responder->shared : &own, frame, size, NULL))
            break;
    }
    if (!responder)
        pks_shared_queue_clear(&own);
}

/* Switches forget after 300 s unless told otherwise, and after 10 s at the least by the standard. */
uint64_t pks_relearning_period_ns(const GArray *vlans)
{
    return MAX(500, 2 * (vlans ? vlans->len : 1)) * PKS_NS_PER_MS;
}

void pks_responder_free(pks_responder *responder)
{
    if (!responder)
        return;
    pks_shared_queue_clear(&responder->shared);
    g_free(responder);
}
