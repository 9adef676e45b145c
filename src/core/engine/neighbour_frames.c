#include "engine/neighbour_frames.h"

#include <net/ethernet.h>
#include <net/if_arp.h>
#include <netinet/icmp6.h>
#include <netinet/if_ether.h>
#include <netinet/ip6.h>

#include "base/checksum.h"
#include "proto/messages.h"

enum {
    TYPE_QINQ = 0x88a8,
    TYPE_OLD_QINQ = 0x9100,
    TYPE_LOCAL_EXPERIMENTAL = 0x88b5,
    ON_LINK_HOP_LIMIT = 255,
    OPTION_UNIT_BYTES = 8,
    MLD2_REPORT = 143,
    MLD2_CHANGE_TO_EXCLUDE = 4,
};

/* A solicitation has the same form as an advertisement, with no flags. */
typedef struct {
    struct ip6_hdr ip;
    struct nd_neighbor_advert icmp;
    struct nd_opt_hdr option;
    uint8_t mac[ETH_ALEN];
} discovery_packet;

static const uint8_t broadcast_mac[ETH_ALEN] = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff};

pks_vlans pks_vlans_of_frame(const uint8_t *frame, uint32_t size)
{
    pks_vlans vlans = {0};
    for (uint32_t at = PKS_ETH_TYPE_OFFSET;
         at + PKS_VLAN_TAG_BYTES <= size && vlans.count < PKS_MAX_VLAN_TAGS; at += PKS_VLAN_TAG_BYTES) {
        uint16_t type = pks_load16(frame + at);
        if (type != ETHERTYPE_VLAN && type != TYPE_QINQ && type != TYPE_OLD_QINQ)
            break;
        vlans.tags[vlans.count++] = pks_load32(frame + at);
    }
    return vlans;
}

static pks_address address_of(const void *bytes, uint32_t size)
{
    pks_address address = {.size = size};
    memcpy(address.bytes, bytes, size);
    return address;
}

static bool parse_arp(const uint8_t *bytes, uint32_t size, pks_neighbour_message *message)
{
    struct ether_arp arp;
    if (size < sizeof arp)
        return false;
    memcpy(&arp, bytes, sizeof arp);
    uint16_t operation = ntohs(arp.arp_op);
    message->is_answer = operation == ARPOP_REPLY;
    message->subject = address_of(message->is_answer ? arp.arp_spa : arp.arp_tpa, sizeof arp.arp_spa);
    message->asker = address_of(message->is_answer ? arp.arp_tpa : arp.arp_spa, sizeof arp.arp_spa);
    memcpy(message->sender_mac, arp.arp_sha, ETH_ALEN);
    return ntohs(arp.arp_pro) == ETHERTYPE_IP && arp.arp_hln == ETH_ALEN &&
           arp.arp_pln == sizeof arp.arp_spa && (operation == ARPOP_REQUEST || operation == ARPOP_REPLY);
}

/* Over the two addresses and the ICMPv6 message, which follow each other, and the rest of the pseudo-header.
 */
static uint16_t discovery_sum(const uint8_t *packet, uint32_t icmp_bytes)
{
    size_t start = offsetof(struct ip6_hdr, ip6_src);
    return pks_sum_fold((uint64_t)pks_sum_bytes(packet + start, sizeof(struct ip6_hdr) - start + icmp_bytes) +
                        icmp_bytes + IPPROTO_ICMPV6);
}

static bool parse_discovery(const uint8_t *bytes, uint32_t size, pks_neighbour_message *message)
{
    discovery_packet packet;
    size_t options_start = offsetof(discovery_packet, option);
    if (size < options_start)
        return false;
    memcpy(&packet, bytes, options_start);
    uint8_t type = packet.icmp.nd_na_type;
    size_t end = sizeof packet.ip + ntohs(packet.ip.ip6_plen);
    if (packet.ip.ip6_nxt != IPPROTO_ICMPV6 || packet.ip.ip6_hlim != ON_LINK_HOP_LIMIT ||
        (type != ND_NEIGHBOR_SOLICIT && type != ND_NEIGHBOR_ADVERT) || end < options_start || end > size ||
        discovery_sum(bytes, ntohs(packet.ip.ip6_plen)) != 0xffff)
        return false;

    message->is_answer = type == ND_NEIGHBOR_ADVERT;
    message->subject = address_of(&packet.icmp.nd_na_target, sizeof(struct in6_addr));
    message->asker =
        address_of(message->is_answer ? &packet.ip.ip6_dst : &packet.ip.ip6_src, sizeof(struct in6_addr));

    uint8_t wanted = message->is_answer ? ND_OPT_TARGET_LINKADDR : ND_OPT_SOURCE_LINKADDR;
    for (size_t at = options_start; at + OPTION_UNIT_BYTES <= end; at += bytes[at + 1] * OPTION_UNIT_BYTES) {
        if (bytes[at + 1] == 0)
            return false;
        if (bytes[at] == wanted)
            memcpy(message->sender_mac, bytes + at + sizeof packet.option, ETH_ALEN);
    }
    return true;
}

bool pks_neighbour_message_parse(const uint8_t *frame, uint32_t size, pks_neighbour_message *message)
{
    *message = (pks_neighbour_message){.vlans = pks_vlans_of_frame(frame, size)};
    uint32_t start = PKS_ETH_HEADER_BYTES + message->vlans.count * PKS_VLAN_TAG_BYTES;
    if (size < start)
        return false;
    memcpy(message->sender_mac, frame + ETH_ALEN, ETH_ALEN);
    uint16_t type = pks_load16(frame + start - 2);
    return (type == ETHERTYPE_ARP && parse_arp(frame + start, size - start, message)) ||
           (type == ETHERTYPE_IPV6 && parse_discovery(frame + start, size - start, message));
}

/* Padded so that it is a whole frame still when its tags are taken off. */
static uint32_t build_frame(const uint8_t *destination, const uint8_t *source, const pks_vlans *vlans,
                            uint16_t type, const void *packet, uint32_t packet_bytes, uint8_t *frame)
{
    memset(frame, 0, PKS_NEIGHBOUR_FRAME_BYTES);
    memcpy(frame, destination, ETH_ALEN);
    memcpy(frame + ETH_ALEN, source, ETH_ALEN);
    uint8_t *at = frame + PKS_ETH_TYPE_OFFSET;
    for (uint32_t i = 0; i < vlans->count; i++, at += PKS_VLAN_TAG_BYTES)
        pks_store32(at, vlans->tags[i]);
    pks_store16(at, type);
    memcpy(at + 2, packet, packet_bytes);
    return MAX(PKS_ETH_HEADER_BYTES + packet_bytes, PKS_MIN_FRAME_BYTES) + vlans->count * PKS_VLAN_TAG_BYTES;
}

static uint32_t build_arp(const pks_neighbour_message *message, uint8_t *frame)
{
    const uint8_t *subject = message->subject.bytes, *asker = message->asker.bytes;
    g_autoptr(GBytes) arp =
        message->is_answer ? pks_message_arp_reply(message->sender_mac, subject, message->asker_mac, asker)
                           : pks_message_arp_request(message->sender_mac, asker, subject);
    if (!arp)
        return 0;
    return build_frame(message->is_answer ? message->asker_mac : broadcast_mac, message->sender_mac,
                       &message->vlans, ETHERTYPE_ARP, g_bytes_get_data(arp, NULL), PKS_ARP_BYTES, frame);
}

static struct in6_addr solicited_nodes(const pks_address *subject)
{
    struct in6_addr group = {.s6_addr = {0xff, 0x02, [11] = 1, 0xff}};
    memcpy(group.s6_addr + 13, subject->bytes + 13, 3);
    return group;
}

static uint32_t build_discovery(const pks_neighbour_message *message, uint8_t *frame)
{
    discovery_packet packet = {
        .ip = {.ip6_flow = htonl(6U << 28)},
        .icmp = {.nd_na_type = message->is_answer ? ND_NEIGHBOR_ADVERT : ND_NEIGHBOR_SOLICIT},
        .option = {message->is_answer ? ND_OPT_TARGET_LINKADDR : ND_OPT_SOURCE_LINKADDR, 1},
    };
    uint16_t icmp_bytes = sizeof packet - sizeof packet.ip;
    packet.ip.ip6_plen = htons(icmp_bytes);
    packet.ip.ip6_nxt = IPPROTO_ICMPV6;
    packet.ip.ip6_hlim = ON_LINK_HOP_LIMIT;
    memcpy(&packet.icmp.nd_na_target, message->subject.bytes, sizeof(struct in6_addr));
    memcpy(packet.mac, message->sender_mac, ETH_ALEN);

    struct in6_addr *to = &packet.ip.ip6_dst;
    if (message->is_answer) {
        packet.ip.ip6_src = packet.icmp.nd_na_target;
        memcpy(to, message->asker.bytes, sizeof *to);
        packet.icmp.nd_na_flags_reserved = ND_NA_FLAG_OVERRIDE;
        if (IN6_IS_ADDR_UNSPECIFIED(to))
            *to = (struct in6_addr){.s6_addr = {0xff, 0x02, [15] = 1}}; /* all nodes */
        else
            packet.icmp.nd_na_flags_reserved |= ND_NA_FLAG_SOLICITED;
    } else {
        memcpy(&packet.ip.ip6_src, message->asker.bytes, sizeof *to);
        *to = solicited_nodes(&message->subject);
    }
    packet.icmp.nd_na_cksum = htons((uint16_t)~discovery_sum((const uint8_t *)&packet, icmp_bytes));

    uint8_t group_mac[ETH_ALEN] = {0x33, 0x33};
    memcpy(group_mac + 2, to->s6_addr + 12, 4);
    return build_frame(IN6_IS_ADDR_MULTICAST(to) ? group_mac : message->asker_mac, message->sender_mac,
                       &message->vlans, ETHERTYPE_IPV6, &packet, sizeof packet, frame);
}

uint32_t pks_neighbour_message_build(const pks_neighbour_message *message, uint8_t *frame)
{
    return message->subject.size == sizeof(struct in6_addr) ? build_discovery(message, frame)
                                                            : build_arp(message, frame);
}

uint32_t pks_listener_report_build(const uint8_t mac[6], const pks_vlans *vlans, const pks_address *address,
                                   uint8_t *frame)
{
    static const uint8_t routers_mac[ETH_ALEN] = {0x33, 0x33, [5] = 0x16};
    struct {
        struct ip6_hdr ip;
        uint8_t router_alert[8];
        struct icmp6_hdr icmp;
        uint8_t record[4];
        struct in6_addr group;
    } packet = {
        .ip = {.ip6_src = {.s6_addr = {0xfe, 0x80, [8] = mac[0] ^ 2, mac[1], mac[2], 0xff, 0xfe, mac[3],
                                       mac[4], mac[5]}},
               .ip6_dst = {.s6_addr = {0xff, 0x02, [15] = 0x16}}},
        .router_alert = {IPPROTO_ICMPV6, 0, IP6OPT_ROUTER_ALERT, 2, 0, 0, IP6OPT_PADN, 0},
        .icmp = {.icmp6_type = MLD2_REPORT},
        .record = {MLD2_CHANGE_TO_EXCLUDE},
        .group = solicited_nodes(address),
    };
    packet.ip.ip6_flow = htonl(6U << 28);
    packet.ip.ip6_plen = htons(sizeof packet - sizeof packet.ip);
    packet.ip.ip6_hlim = 1;
    packet.icmp.icmp6_data16[1] = htons(1); /* records */
    /* The extension header is in no checksum. */
    uint8_t covered[sizeof packet - sizeof packet.router_alert];
    size_t icmp_bytes = sizeof covered - sizeof packet.ip;
    memcpy(covered, &packet.ip, sizeof packet.ip);
    memcpy(covered + sizeof packet.ip, (const uint8_t *)&packet + sizeof packet - icmp_bytes, icmp_bytes);
    packet.icmp.icmp6_cksum = htons((uint16_t)~discovery_sum(covered, (uint32_t)icmp_bytes));
    return build_frame(routers_mac, mac, vlans, ETHERTYPE_IPV6, &packet, sizeof packet, frame);
}

uint32_t pks_learning_frame_build(const uint8_t mac[6], const pks_vlans *vlans, uint8_t *frame)
{
    static const char text[] = "pktsmith learning frame";
    return build_frame(broadcast_mac, mac, vlans, TYPE_LOCAL_EXPERIMENTAL, text, sizeof text, frame);
}

uint32_t pks_neighbour_answer(const GArray *addresses, const uint8_t mac[6], const uint8_t *question,
                              uint32_t size, uint8_t *frame)
{
    pks_neighbour_message message;
    if (!pks_neighbour_message_parse(question, size, &message) || message.is_answer)
        return 0;
    for (guint i = 0; i < addresses->len; i++) {
        if (!pks_address_equal(&message.subject, &g_array_index(addresses, pks_address, i)))
            continue;
        message.is_answer = true;
        memcpy(message.asker_mac, message.sender_mac, ETH_ALEN);
        memcpy(message.sender_mac, mac, ETH_ALEN);
        return pks_neighbour_message_build(&message, frame);
    }
    return 0;
}
