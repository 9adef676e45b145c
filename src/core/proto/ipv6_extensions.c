/* IPv6's extension headers (RFC 8200, section 4). */
#include "proto/table.h"

enum {
    ADDRESS_BYTES = 16,
    OPTION_PAD1 = 0,
    OPTION_HOME_ADDRESS = 201,
    ROUTING_SOURCE = 0,
    ROUTING_MOBILE = 2,
    ROUTING_RPL = 3,
    ROUTING_SEGMENTS = 4,
};

#define NEXT_HEADER(name)                                                                                    \
    PKS_NUMBER(name, "Next header", 0, 8, .role = PKS_ROLE_NEXT_PROTOCOL,                                    \
               .named_values = pks_ip_protocol_names)
#define LENGTH(name) PKS_NUMBER(name, "Length (8 bytes each, less one)", 8, 8, .role = PKS_ROLE_HEADER_LENGTH)
#define PADDING_OPTION "010400000000"

static bool read_extension(const uint8_t *at, uint32_t available G_GNUC_UNUSED, pks_header *header)
{
    header->header_bytes = (at[1] + 1u) * 8;
    header->next = pks_carried_find(pks_ip_protocols, at[0]);
    return true;
}

static const pks_field hopopts_fields[] = {
    NEXT_HEADER("ipv6.hopopts.nxt"),
    LENGTH("ipv6.hopopts.len"),
    PKS_BYTES("ipv6.hopopts.options", "Options", 16, .default_text = PADDING_OPTION),
};

const pks_proto pks_proto_hopopts = {
    .name = "hopopts",
    .label = "IPv6 hop-by-hop options",
    PKS_FIELDS(hopopts_fields),
    .header_bytes = 2,
    .is_shim = true,
    .carries = pks_ip_protocols,
    .next_field = "ipv6.hopopts.nxt",
    .options = {.unit = 8, .bias = -6},
    .read = read_extension,
};

static const pks_field dstopts_fields[] = {
    NEXT_HEADER("ipv6.dstopts.nxt"),
    LENGTH("ipv6.dstopts.len"),
    PKS_BYTES("ipv6.dstopts.options", "Options", 16, .default_text = PADDING_OPTION),
};

/* A mobile node's home address stands in for the source (RFC 6275, section 11.3.1). */
static void find_home_address(const uint8_t *frame, pks_span header, pks_addresses *addresses)
{
    for (uint32_t at = header.start + 2; at + 2 + ADDRESS_BYTES <= header.end;) {
        if (frame[at] == OPTION_HOME_ADDRESS && frame[at + 1] == ADDRESS_BYTES)
            addresses->source = (pks_span){at + 2, at + 2 + ADDRESS_BYTES};
        at += frame[at] == OPTION_PAD1 ? 1 : 2u + frame[at + 1];
    }
}

static void visit_home_address(const uint8_t *frame, pks_span header, uint32_t end G_GNUC_UNUSED,
                               const pks_address_visitor *visitor)
{
    pks_addresses addresses = {0};
    find_home_address(frame, header, &addresses);
    pks_visit_list(visitor, addresses.source.start, addresses.source.end, ADDRESS_BYTES);
}

const pks_proto pks_proto_dstopts = {
    .name = "dstopts",
    .label = "IPv6 destination options",
    PKS_FIELDS(dstopts_fields),
    .header_bytes = 2,
    .is_shim = true,
    .carries = pks_ip_protocols,
    .next_field = "ipv6.dstopts.nxt",
    .options = {.unit = 8, .bias = -6},
    .read = read_extension,
    .find_addresses = find_home_address,
    .visit_addresses = visit_home_address,
};

static const pks_named_value routing_types[] = {
    {"source", ROUTING_SOURCE},
    {"mobile", ROUTING_MOBILE},
    {"rpl", ROUTING_RPL},
    {"srh", ROUTING_SEGMENTS},
    {NULL, 0},
};

static const pks_field routing_fields[] = {
    NEXT_HEADER("ipv6.routing.nxt"),
    LENGTH("ipv6.routing.len"),
    PKS_NUMBER("ipv6.routing.type", "Type", 16, 8, .default_text = "4", .named_values = routing_types),
    PKS_NUMBER("ipv6.routing.segleft", "Segments left", 24, 8),
    PKS_NUMBER("ipv6.routing.srh.last_entry", "Last entry", 32, 8, .role = PKS_ROLE_LENGTH),
    PKS_HEX("ipv6.routing.srh.flags", "Flags", 40, 8),
    PKS_HEX("ipv6.routing.srh.tag", "Tag", 48, 16),
    PKS_BYTES("ipv6.routing.srh.addr", "Addresses", 64, .default_text = "2001:2:0:1::1",
              .notation = PKS_BYTES_IPV6_LIST),
};

static void count_segments(uint8_t *header, uint32_t option_bytes)
{
    if (header[2] == ROUTING_SEGMENTS)
        header[4] = (uint8_t)(MAX(option_bytes / ADDRESS_BYTES, 1) - 1);
}

/* While segments are left, the pseudo-header takes the route's end (RFC 8200, section 8.1). */
static void find_final_destination(const uint8_t *frame, pks_span header, pks_addresses *addresses)
{
    const uint8_t *at = frame + header.start;
    uint32_t first = header.start + 8, count = (header.end - first) / ADDRESS_BYTES;
    if (at[3] == 0)
        return;
    if (at[2] == ROUTING_RPL && (at[4] || at[5] >> 4)) {
        addresses->is_compressed = true;
        addresses->destination = (pks_span){0};
    } else if (count > 0 && at[2] <= ROUTING_SEGMENTS) {
        uint32_t start = at[2] == ROUTING_SEGMENTS ? first : first + (count - 1) * ADDRESS_BYTES;
        addresses->destination = (pks_span){start, start + ADDRESS_BYTES};
    }
}

static void visit_segments(const uint8_t *frame, pks_span header, uint32_t end G_GNUC_UNUSED,
                           const pks_address_visitor *visitor)
{
    const uint8_t *at = frame + header.start;
    uint32_t first = header.start + 8;
    if (at[2] == ROUTING_SEGMENTS)
        header.end = MIN(header.end, first + (at[4] + 1u) * ADDRESS_BYTES);
    if (at[2] <= ROUTING_SEGMENTS && !(at[2] == ROUTING_RPL && at[4]))
        pks_visit_list(visitor, first, header.end, ADDRESS_BYTES);
}

const pks_proto pks_proto_routing = {
    .name = "routing",
    .label = "IPv6 routing header",
    PKS_FIELDS(routing_fields),
    .header_bytes = 8,
    .is_shim = true,
    .carries = pks_ip_protocols,
    .next_field = "ipv6.routing.nxt",
    .options = {.unit = 8, .resized = count_segments},
    .read = read_extension,
    .find_addresses = find_final_destination,
    .visit_addresses = visit_segments,
};

static const pks_field fraghdr_fields[] = {
    NEXT_HEADER("ipv6.fraghdr.nxt"),
    PKS_HEX("ipv6.fraghdr.reserved_octet", "Reserved", 8, 8),
    PKS_NUMBER("ipv6.fraghdr.offset", "Offset (8 bytes each)", 16, 13),
    PKS_NUMBER("ipv6.fraghdr.reserved_bits", "Reserved bits", 29, 2),
    PKS_NUMBER("ipv6.fraghdr.more", "More fragments", 31, 1),
    PKS_HEX("ipv6.fraghdr.ident", "Identification", 32, 32),
};

static bool read_fragment(const uint8_t *at, uint32_t available G_GNUC_UNUSED, pks_header *header)
{
    bool is_first = pks_load16(at + 2) >> 3 == 0;
    header->is_fragment = !is_first || at[3] & 1;
    if (is_first)
        header->next = pks_carried_find(pks_ip_protocols, at[0]);
    return true;
}

const pks_proto pks_proto_fraghdr = {
    .name = "fraghdr",
    .label = "IPv6 fragment header",
    PKS_FIELDS(fraghdr_fields),
    .header_bytes = 8,
    .is_shim = true,
    .carries = pks_ip_protocols,
    .next_field = "ipv6.fraghdr.nxt",
    .read = read_fragment,
};
