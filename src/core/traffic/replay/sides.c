#include "traffic/replay/sides.h"

#include "base/shuffle.h"
#include "frame/turn.h"
#include "proto/table.h"

enum {
    FIRST_USER_PORT = 1024,
    TCP_SYN = 0x02,
    TCP_ACK = 0x10,
    ICMP_ECHO_REPLY = 0,
    ICMPV6_ECHO_REPLY = 129,
    ARP_SENDER = 14,
    ARP_TARGET = 24,
};

typedef struct {
    pks_u128 address;
    uint32_t bytes; /* 0: there is none */
} host;

static host host_at(const uint8_t *at, uint32_t bytes)
{
    pks_u128 address = pks_bits_get(at, (pks_place){0, bytes * 8});
    return (host){address, address ? bytes : 0};
}

static gpointer key_of(host h)
{
    return GSIZE_TO_POINTER(
        (gsize)pks_hash64(pks_hash64(h.bytes, (uint64_t)(h.address >> 64)), (uint64_t)h.address));
}

static pks_side side_of(const pks_sides *sides, const GArray *client_nets, host h)
{
    bool has_net_of_its_kind = false;
    for (guint i = 0; i < client_nets->len; i++) {
        const pks_prefix *net = &g_array_index(client_nets, pks_prefix, i);
        if (pks_prefix_holds(net, h.address, h.bytes))
            return PKS_CLIENTS;
        has_net_of_its_kind |= net->address_bytes == h.bytes;
    }
    return has_net_of_its_kind ? PKS_SERVERS
                               : GPOINTER_TO_UINT(g_hash_table_lookup(sides->of_host, key_of(h)));
}

static void note(pks_sides *sides, host h, pks_side side)
{
    if (h.bytes)
        g_hash_table_insert(sides->of_host, key_of(h), GUINT_TO_POINTER(side));
}

/* For two hosts that are both new: the first to speak is the client, unless the frame shows otherwise. */
static pks_side guess_sender(const pks_layout *layout, const uint8_t *bytes)
{
    for (size_t i = layout->layer_count; i-- > 0;) {
        const pks_proto *proto = layout->layers[i].proto;
        const uint8_t *header = bytes + layout->layers[i].header.start;
        if (proto == &pks_proto_tcp && header[13] & TCP_SYN)
            return header[13] & TCP_ACK ? PKS_SERVERS : PKS_CLIENTS;
        if (proto->ends.bytes == PKS_PORT_BYTES)
            return pks_load16(header) < MIN(FIRST_USER_PORT, pks_load16(header + 2)) ? PKS_SERVERS
                                                                                     : PKS_CLIENTS;
        if (proto == &pks_proto_icmp || proto == &pks_proto_icmpv6)
            return header[0] == (proto == &pks_proto_icmp ? ICMP_ECHO_REPLY : ICMPV6_ECHO_REPLY)
                       ? PKS_SERVERS
                       : PKS_CLIENTS;
    }
    return PKS_CLIENTS;
}

/* The outermost IP addresses, which are those that a firewall sees. False unless they are two hosts' in IP.
 */
static bool find_hosts(const pks_layout *layout, const uint8_t *bytes, host *sender, host *receiver)
{
    for (const pks_layer *layer = layout->layers; layer < layout->layers + layout->layer_count; layer++) {
        const pks_proto *proto = layer->proto;
        const uint8_t *header = bytes + layer->header.start;
        if (proto == &pks_proto_arp) {
            *sender = host_at(header + ARP_SENDER, 4);
            *receiver = host_at(header + ARP_TARGET, 4);
            return false;
        }
        if (proto == &pks_proto_ip || proto == &pks_proto_ipv6) {
            *sender = host_at(header + proto->ends.first, proto->ends.bytes);
            *receiver = host_at(header + proto->ends.second, proto->ends.bytes);
            return !pks_layout_is_to_group(layout, bytes);
        }
    }
    return false;
}

pks_side pks_sides_take(pks_sides *sides, const GArray *client_nets, const uint8_t *bytes, uint32_t size,
                        bool *stays_on_side)
{
    if (!sides->of_host)
        sides->of_host = g_hash_table_new(NULL, NULL);
    pks_layout layout;
    pks_dissect(bytes, size, &layout);
    host sender = {0}, receiver = {0}, card = host_at(bytes + PKS_MAC_BYTES, PKS_MAC_BYTES);
    host far_card = host_at(bytes, PKS_MAC_BYTES);
    bool is_conversation = find_hosts(&layout, bytes, &sender, &receiver);
    pks_side side = side_of(sides, client_nets, sender), far_side = side_of(sides, client_nets, receiver);
    bool talks_to_itself = sender.bytes && sender.address == receiver.address;
    *stays_on_side = is_conversation && (talks_to_itself || (side && side == far_side));
    if (!is_conversation) {
        /* It says little of who serves whom, so it only follows what is known. */
        side = side ? side : side_of(sides, client_nets, card);
        far_side = far_side ? far_side : side_of(sides, client_nets, far_card);
        side = side ? side : far_side ? pks_other_side(far_side) : PKS_CLIENTS;
        note(sides, card, side);
        return side;
    }
    side = side ? side : far_side ? pks_other_side(far_side) : guess_sender(&layout, bytes);
    note(sides, sender, side);
    note(sides, card, side);
    if (!far_side && !talks_to_itself)
        note(sides, receiver, pks_other_side(side));
    return side;
}

void pks_sides_clear(pks_sides *sides)
{
    g_clear_pointer(&sides->of_host, g_hash_table_unref);
}
