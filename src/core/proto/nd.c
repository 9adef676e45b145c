/* IPv6 neighbour discovery (RFC 4861): the bodies of its ICMPv6 messages, and their options. */
#include <arpa/inet.h>

#include "proto/table.h"

/* An option's type and its length in units of 8 bytes. */
enum {
    SOURCE_LINK = 0x0101,
    TARGET_LINK = 0x0201,
    PREFIX = 0x0304,
    MTU = 0x0501,
};

enum {
    ROUTE_TYPE = 24,        /* RFC 4191 */
    NAME_SERVERS_TYPE = 25, /* RFC 8106 */
};

static const pks_carried options[] = {
    {&pks_proto_srclink, SOURCE_LINK},
    {&pks_proto_targetlink, TARGET_LINK},
    {&pks_proto_prefix, PREFIX},
    {&pks_proto_mtu, MTU},
    {NULL, 0},
};

static bool read_part(const uint8_t *at, uint32_t available, pks_header *header)
{
    if (available >= header->header_bytes + 2)
        header->next = pks_carried_find(options, pks_load16(at + header->header_bytes));
    return true;
}

/* The options from the first that has no table, after which none is a layer. */
static void visit_unread_options(const uint8_t *frame, pks_span header, uint32_t end,
                                 const pks_address_visitor *visitor)
{
    if (header.end + 2 > end || pks_carried_find(options, pks_load16(frame + header.end)))
        return;
    for (uint32_t at = header.end; at + 2 <= end && frame[at + 1]; at += frame[at + 1] * 8u) {
        uint16_t option = pks_load16(frame + at);
        uint32_t option_end = MIN(at + frame[at + 1] * 8u, end);
        if (option == SOURCE_LINK || option == TARGET_LINK)
            pks_visit_list(visitor, at + 2, option_end, 6);
        else if (option == PREFIX)
            pks_visit_list(visitor, at + 16, option_end, 16);
        else if (frame[at] == ROUTE_TYPE || frame[at] == NAME_SERVERS_TYPE)
            pks_visit_list(visitor, at + 8, option_end, 16);
    }
}

static void summarise_target(const uint8_t *header, uint32_t size, char *text, size_t text_size)
{
    char address[INET6_ADDRSTRLEN];
    snprintf(text, text_size, "for %s", inet_ntop(AF_INET6, header + size - 16, address, sizeof address));
}

#define PART(bytes)                                                                                          \
    .header_bytes = (bytes), .carries = options, .is_message = true, .read = read_part,                      \
    .visit_addresses = visit_unread_options
/* Receivers drop a message that may have crossed a router. */
#define MESSAGE(bytes, ...)                                                                                  \
    PART(bytes), .parent = &pks_proto_icmpv6,                                                                \
                 .outer_defaults = PKS_DEFAULTS("ipv6.hlim", "255", ##__VA_ARGS__)

static const pks_field ns_fields[] = {
    PKS_IPV6("icmpv6.nd.ns.target_address", "Target", 0, .default_text = "2001:2:0:1::1"),
};

static bool solicited_node(const uint8_t *header, pks_u128 *address)
{
    *address = (pks_u128)0xff02 << 112 | UINT64_C(0x1ff000000) | (pks_load32(header + 12) & 0xffffff);
    return true;
}

const pks_proto pks_proto_ns = {
    .name = "ns",
    .label = "Neighbour solicitation",
    PKS_FIELDS(ns_fields),
    MESSAGE(16),
    .steers = {"ipv6.dst", solicited_node},
    .summarise = summarise_target,
};

static const pks_field na_fields[] = {
    PKS_HEX("icmpv6.nd.na.flag", "Flags", 0, 32, .default_text = "0x60000000"),
    PKS_FLAG("icmpv6.nd.na.flag.r", "Router", 0),
    PKS_FLAG("icmpv6.nd.na.flag.s", "Solicited", 1),
    PKS_FLAG("icmpv6.nd.na.flag.o", "Override", 2),
    PKS_IPV6("icmpv6.nd.na.target_address", "Target", 32, .default_from = "ipv6.src"),
};

const pks_proto pks_proto_na = {
    .name = "na",
    .label = "Neighbour advertisement",
    PKS_FIELDS(na_fields),
    MESSAGE(20),
    .summarise = summarise_target,
};

const pks_proto pks_proto_rs = {
    .name = "rs",
    .label = "Router solicitation",
    MESSAGE(0, "ipv6.dst", "ff02::2"),
};

static const pks_field ra_fields[] = {
    PKS_NUMBER("icmpv6.nd.ra.cur_hop_limit", "Hop limit for hosts", 0, 8, .default_text = "64"),
    PKS_HEX("icmpv6.nd.ra.flag", "Flags", 8, 8),
    PKS_FLAG("icmpv6.nd.ra.flag.m", "Managed addresses", 8),
    PKS_FLAG("icmpv6.nd.ra.flag.o", "Other configuration", 9),
    PKS_NUMBER("icmpv6.nd.ra.flag.prf", "Preference", 11, 2, .is_part = true),
    PKS_NUMBER("icmpv6.nd.ra.router_lifetime", "Router lifetime (s)", 16, 16),
    PKS_NUMBER("icmpv6.nd.ra.reachable_time", "Reachable time (ms)", 32, 32),
    PKS_NUMBER("icmpv6.nd.ra.retrans_timer", "Retransmission timer (ms)", 64, 32),
};

const pks_proto pks_proto_ra = {
    .name = "ra",
    .label = "Router advertisement",
    PKS_FIELDS(ra_fields),
    MESSAGE(12, "ipv6.src", "fe80::1", "ipv6.dst", "ff02::1"),
};

static const pks_field redirect_fields[] = {
    PKS_IPV6("icmpv6.nd.rd.target_address", "Better first hop", 0, .default_text = "fe80::2"),
    PKS_IPV6("icmpv6.rd.na.destination_address", "Destination", 128, .default_text = "2001:2:0:2::1"),
};

const pks_proto pks_proto_redirect = {
    .name = "redirect",
    .label = "IPv6 redirect",
    PKS_FIELDS(redirect_fields),
    MESSAGE(32, "ipv6.src", "fe80::1"),
    .summarise = summarise_target,
};

static const pks_field srclink_fields[] = {
    PKS_MAC("icmpv6.opt.src_linkaddr", "Source MAC", 16, .default_from = "eth.src"),
};

const pks_proto pks_proto_srclink = {
    .name = "srclink",
    .label = "ND option: source link address",
    PKS_FIELDS(srclink_fields),
    PART(8),
    .tag = SOURCE_LINK,
};

static const pks_field targetlink_fields[] = {
    PKS_MAC("icmpv6.opt.target_linkaddr", "Target MAC", 16, .default_from = "eth.src"),
};

const pks_proto pks_proto_targetlink = {
    .name = "targetlink",
    .label = "ND option: target link address",
    PKS_FIELDS(targetlink_fields),
    PART(8),
    .tag = TARGET_LINK,
};

static const pks_field prefix_fields[] = {
    PKS_NUMBER("icmpv6.opt.prefix.length", "Prefix length", 16, 8, .default_text = "64"),
    PKS_HEX("icmpv6.opt.prefix.flag", "Flags", 24, 8, .default_text = "0xc0"),
    PKS_FLAG("icmpv6.opt.prefix.flag.l", "On link", 24),
    PKS_FLAG("icmpv6.opt.prefix.flag.a", "Autonomous", 25),
    PKS_NUMBER("icmpv6.opt.prefix.valid_lifetime", "Valid lifetime (s)", 32, 32, .default_text = "600"),
    PKS_NUMBER("icmpv6.opt.prefix.preferred_lifetime", "Preferred lifetime (s)", 64, 32,
               .default_text = "300"),
    PKS_IPV6("icmpv6.opt.prefix", "Prefix", 128, .default_text = "2001:2::"),
};

const pks_proto pks_proto_prefix = {
    .name = "prefix",
    .label = "ND option: prefix",
    PKS_FIELDS(prefix_fields),
    PART(32),
    .tag = PREFIX,
};

static const pks_field mtu_fields[] = {
    PKS_NUMBER("icmpv6.opt.mtu", "MTU", 32, 32, .default_text = "1500"),
};

const pks_proto pks_proto_mtu = {
    .name = "mtu",
    .label = "ND option: MTU",
    PKS_FIELDS(mtu_fields),
    PART(8),
    .tag = MTU,
};
