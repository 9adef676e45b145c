#include "analyze/gap_flows.h"

#include <arpa/inet.h>
#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>

#include "base/units.h"
#include "frame/dissect.h"
#include "proto/table.h"

enum {
    PORT_BYTES = 4,
    TCP_OFFSET_AT = 12,
    TCP_FLAGS_AT = 13,
    SACK_BLOCK_BYTES = 8,
    EXTENSION_UNIT_BYTES = 8,
};

/* What an IP packet carries. The dissector stops at a header that the snap length cut, so this goes on by
 * hand. */
typedef struct {
    uint32_t start, end; /* `end` is by the IP length, so it may lie past the captured bytes */
    bool is_later_fragment;
} transport;

static G_ALWAYS_INLINE inline void set_addresses(pks_flow_key *key, const uint8_t *source,
                                                 const uint8_t *destination, uint8_t bytes)
{
    memcpy(key->source, source, bytes);
    memcpy(key->destination, destination, bytes);
    key->address_bytes = bytes;
}

static transport read_ipv4(const pks_record *record, pks_span header, pks_flow_key *key)
{
    const uint8_t *ip = record->bytes + header.start;
    set_addresses(key, ip + offsetof(struct ip, ip_src), ip + offsetof(struct ip, ip_dst), 4);
    key->protocol = ip[offsetof(struct ip, ip_p)];
    uint32_t length = pks_load16(ip + offsetof(struct ip, ip_len)); /* 0 under segmentation offload */
    return (transport){header.end, length ? header.start + length : record->size,
                       pks_load16(ip + offsetof(struct ip, ip_off)) & IP_OFFMASK};
}

static transport read_ipv6(const pks_record *record, pks_span header, pks_flow_key *key)
{
    const uint8_t *ip = record->bytes + header.start;
    set_addresses(key, ip + offsetof(struct ip6_hdr, ip6_src), ip + offsetof(struct ip6_hdr, ip6_dst), 16);
    key->protocol = ip[offsetof(struct ip6_hdr, ip6_nxt)];
    uint32_t length = pks_load16(ip + offsetof(struct ip6_hdr, ip6_plen));
    transport carried = {header.end, length ? header.end + length : record->size, false};
    while (!carried.is_later_fragment && carried.start + EXTENSION_UNIT_BYTES <= record->captured_bytes) {
        const uint8_t *extension = record->bytes + carried.start;
        if (key->protocol == IPPROTO_FRAGMENT) {
            carried.is_later_fragment = pks_load16(extension + offsetof(struct ip6_frag, ip6f_offlg)) >> 3;
            carried.start += EXTENSION_UNIT_BYTES;
        } else if (key->protocol == IPPROTO_HOPOPTS || key->protocol == IPPROTO_ROUTING ||
                   key->protocol == IPPROTO_DSTOPTS) {
            carried.start += (extension[1] + 1U) * EXTENSION_UNIT_BYTES;
        } else {
            break;
        }
        key->protocol = extension[0];
    }
    return carried;
}

/* A first block that lies below the ACK or inside the second tells of a duplicate (RFC 2883). */
static uint32_t sum_sack_blocks(const uint8_t *blocks, size_t count, uint32_t ack_number)
{
    uint32_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *block = blocks + i * SACK_BLOCK_BYTES;
        int32_t start = (int32_t)(pks_load32(block) - ack_number),
                end = (int32_t)(pks_load32(block + 4) - ack_number);
        bool is_inside_next = i == 0 && count > 1 && start >= (int32_t)(pks_load32(block + 8) - ack_number) &&
                              end <= (int32_t)(pks_load32(block + 12) - ack_number);
        if (start >= 0 && end > start && !is_inside_next)
            bytes += (uint32_t)(end - start);
    }
    return bytes;
}

static uint32_t read_sacked_bytes(const uint8_t *header, uint32_t header_bytes, uint32_t ack_number)
{
    for (uint32_t at = sizeof(struct tcphdr); at + 2 <= header_bytes && header[at] != TCPOPT_EOL;) {
        uint32_t length = header[at] == TCPOPT_NOP ? 1 : MAX(header[at + 1], 2);
        if (header[at] == TCPOPT_SACK)
            return sum_sack_blocks(header + at + 2, (MIN(length, header_bytes - at) - 2) / SACK_BLOCK_BYTES,
                                   ack_number);
        at += length;
    }
    return 0;
}

static pks_segment read_tcp(const pks_record *record, transport carried)
{
    const uint8_t *header = record->bytes + carried.start;
    uint32_t header_bytes = (header[TCP_OFFSET_AT] >> 4) * 4U, end = MIN(carried.end, record->size);
    pks_segment segment = {.flags = header[TCP_FLAGS_AT],
                           .number = pks_load32(header + offsetof(struct tcphdr, th_seq)),
                           .ack_number = pks_load32(header + offsetof(struct tcphdr, th_ack)),
                           .payload_bytes = end - MIN(carried.start + header_bytes, end)};
    if (segment.payload_bytes)
        segment.kind = PKS_SEGMENT_DATA;
    else if ((segment.flags & (TH_ACK | TH_SYN | TH_FIN | TH_RST)) == TH_ACK)
        segment.kind = PKS_SEGMENT_PURE_ACK;
    segment.has_numbers = header_bytes >= sizeof(struct tcphdr) &&
                          carried.start + offsetof(struct tcphdr, th_sum) <= record->captured_bytes;
    if (segment.has_numbers)
        segment.window = pks_load16(header + offsetof(struct tcphdr, th_win));
    segment.sacked_bytes = read_sacked_bytes(
        header, MIN(header_bytes, record->captured_bytes - carried.start), segment.ack_number);
    return segment;
}

static pks_segment read_transport(const pks_record *record, transport carried, pks_flow_key *key)
{
    key->has_ports =
        (key->protocol == IPPROTO_TCP || key->protocol == IPPROTO_UDP || key->protocol == IPPROTO_SCTP) &&
        !carried.is_later_fragment && carried.start + PORT_BYTES <= record->captured_bytes;
    if (!key->has_ports)
        return (pks_segment){0};
    key->source_port = pks_load16(record->bytes + carried.start);
    key->destination_port = pks_load16(record->bytes + carried.start + 2);
    bool has_tcp_flags =
        key->protocol == IPPROTO_TCP && carried.start + TCP_FLAGS_AT < record->captured_bytes;
    return has_tcp_flags ? read_tcp(record, carried) : (pks_segment){0};
}

static void read_ethernet(const uint8_t *frame, pks_flow_key *key)
{
    set_addresses(key, frame + ETH_ALEN, frame, ETH_ALEN);
    uint16_t type = pks_load16(frame + offsetof(struct ether_header, ether_type));
    key->protocol = type >= ETH_P_802_3_MIN ? type : 0;
}

pks_segment pks_flow_key_read(const pks_record *record, pks_flow_key *key)
{
    *key = (pks_flow_key){0};
    pks_layout layout;
    size_t fragmented;
    pks_dissect_layers(record->bytes, record->captured_bytes, &layout, &fragmented);
    for (const pks_layer *layer = layout.layers; layer < layout.layers + layout.layer_count; layer++) {
        if (layer->proto == &pks_proto_ip)
            return read_transport(record, read_ipv4(record, layer->header, key), key);
        if (layer->proto == &pks_proto_ipv6)
            return read_transport(record, read_ipv6(record, layer->header, key), key);
    }
    read_ethernet(record->bytes, key);
    return (pks_segment){0};
}

pks_endpoint_text pks_format_endpoint(const uint8_t *address, size_t address_bytes, int port)
{
    char host[INET6_ADDRSTRLEN];
    if (address_bytes == ETH_ALEN)
        g_strlcpy(host, pks_format_mac(address).text, sizeof host);
    else
        inet_ntop(address_bytes == 4 ? AF_INET : AF_INET6, address, host, sizeof host);

    pks_endpoint_text out;
    if (port < 0)
        g_strlcpy(out.text, host, sizeof out.text);
    else
        g_snprintf(out.text, sizeof out.text, address_bytes == 4 ? "%s:%d" : "[%s]:%d", host, port);
    return out;
}

pks_text pks_flow_protocol_name(const pks_flow_key *key)
{
    static const pks_named_value ip_names[] = {
        {"icmp", IPPROTO_ICMP},     {"igmp", IPPROTO_IGMP}, {"tcp", IPPROTO_TCP},
        {"udp", IPPROTO_UDP},       {"gre", IPPROTO_GRE},   {"esp", IPPROTO_ESP},
        {"icmpv6", IPPROTO_ICMPV6}, {"sctp", IPPROTO_SCTP}, {NULL, 0}};
    static const pks_named_value ethernet_names[] = {
        {"llc", 0}, {"arp", ETHERTYPE_ARP}, {"vlan", ETHERTYPE_VLAN}, {"lldp", ETH_P_LLDP}, {NULL, 0}};

    bool is_ip = key->address_bytes != ETH_ALEN;
    pks_text out;
    g_snprintf(out.text, sizeof out.text, is_ip ? "ip %u" : "0x%04x", key->protocol);
    for (const pks_named_value *known = is_ip ? ip_names : ethernet_names; known->name; known++)
        if (known->value == key->protocol)
            g_strlcpy(out.text, known->name, sizeof out.text);
    return out;
}

static bool same_address(const uint8_t *a, const uint8_t *b)
{
    return memcmp(a, b, sizeof((pks_flow_key *)0)->source) == 0;
}

static pks_flow_direction direction_between(const pks_flow_key *ends, const pks_flow_key *key)
{
    if (ends->address_bytes != key->address_bytes)
        return PKS_DIRECTION_OTHER;
    if (same_address(key->source, ends->source) || same_address(key->destination, ends->destination))
        return PKS_DIRECTION_FORWARD;
    if (same_address(key->source, ends->destination) || same_address(key->destination, ends->source))
        return PKS_DIRECTION_REVERSE;
    return PKS_DIRECTION_OTHER;
}

/* IP addresses come first, as a capture may have no true MACs; MACs then place the other hosts behind each
 * end. */
pks_flow_direction pks_link_ends_place(pks_link_ends *ends, const uint8_t *frame, const pks_flow_key *key)
{
    pks_flow_direction direction = direction_between(&ends->ip, key);
    if (direction != PKS_DIRECTION_OTHER)
        return direction;

    pks_flow_key by_mac = {0};
    read_ethernet(frame, &by_mac);
    bool is_unicast = !(frame[0] & 1);
    if (is_unicast && !ends->mac.address_bytes)
        ends->mac = by_mac;
    direction = direction_between(&ends->mac, &by_mac);

    if (is_unicast && !ends->ip.address_bytes && key->address_bytes != ETH_ALEN &&
        direction != PKS_DIRECTION_OTHER) {
        bool is_forward = direction == PKS_DIRECTION_FORWARD;
        set_addresses(&ends->ip, is_forward ? key->source : key->destination,
                      is_forward ? key->destination : key->source, key->address_bytes);
    }
    return direction;
}
