/* IPv4 (RFC 791). */
#include "base/checksum.h"
#include "proto/table.h"

enum {
    HEADER_BYTES = 20,
    MORE_FRAGMENTS = 0x2000,
    OFFSET_MASK = 0x1fff,
    OPTION_END = 0,
    OPTION_NOP = 1,
    OPTION_RECORD_ROUTE = 7,
    OPTION_LOOSE_ROUTE = 131,
    OPTION_STRICT_ROUTE = 137,
};

static const pks_named_value flag_names[] = {{"mf", 1}, {"df", 2}, {NULL, 0}};

static const pks_field fields[] = {
    PKS_NUMBER("ip.version", "Version", 0, 4, .default_text = "4"),
    PKS_NUMBER("ip.hdr_len", "Header length", 4, 4, .role = PKS_ROLE_HEADER_LENGTH, .unit = 4),
    PKS_HEX("ip.dsfield", "Type of service", 8, 8),
    PKS_NUMBER("ip.dsfield.dscp", "DSCP", 8, 6, .named_values = pks_dscp_names, .is_part = true),
    PKS_NUMBER("ip.dsfield.ecn", "ECN", 14, 2, .named_values = pks_ecn_names, .is_part = true),
    PKS_NUMBER("ip.tos.precedence", "Precedence", 8, 3, .is_part = true),
    PKS_FLAG("ip.tos.delay", "Low delay", 11),
    PKS_FLAG("ip.tos.throughput", "High throughput", 12),
    PKS_FLAG("ip.tos.reliability", "High reliability", 13),
    PKS_FLAG("ip.tos.cost", "Low cost", 14),
    PKS_NUMBER("ip.len", "Total length", 16, 16, .role = PKS_ROLE_LENGTH),
    PKS_HEX("ip.id", "Identification", 32, 16),
    PKS_HEX("ip.flags", "Flags", 48, 3, .named_values = flag_names),
    PKS_FLAG("ip.flags.rb", "Reserved", 48),
    PKS_FLAG("ip.flags.df", "Don't fragment", 49),
    PKS_FLAG("ip.flags.mf", "More fragments", 50),
    PKS_NUMBER("ip.frag_offset", "Fragment offset (8 bytes each)", 51, 13),
    PKS_NUMBER("ip.ttl", "Time to live", 64, 8, .default_text = "64"),
    PKS_NUMBER("ip.proto", "Protocol", 72, 8, .role = PKS_ROLE_NEXT_PROTOCOL,
               .named_values = pks_ip_protocol_names),
    PKS_CHECKSUM("ip.checksum", 80),
    PKS_IPV4("ip.src", "Source", 96, .default_text = "198.18.0.1"),
    PKS_IPV4("ip.dst", "Destination", 128, .default_text = "198.19.0.1"),
    PKS_BYTES("ip.options", "Options", 160),
};

static bool read_header(const uint8_t *at, uint32_t available, pks_header *header)
{
    uint16_t total = pks_load16(at + 2), fragment = pks_load16(at + 6);
    header->header_bytes = (at[0] & 15u) * 4;
    /* Segmentation offload leaves the length 0 in a capture taken on the sender. */
    header->claimed_bytes = total ? total : available;
    header->is_fragment = fragment & (MORE_FRAGMENTS | OFFSET_MASK);
    if (!(fragment & OFFSET_MASK))
        header->next = pks_carried_find(pks_ip_protocols, at[9]);
    return at[0] >> 4 == 4 && header->header_bytes >= HEADER_BYTES;
}

static void find_addresses(const uint8_t *frame, pks_span header, pks_addresses *addresses)
{
    *addresses = (pks_addresses){.source = {header.start + 12, header.start + 16},
                                 .destination = {header.start + 16, header.start + 20}};
    for (uint32_t at = header.start + HEADER_BYTES; at + 2 < header.end && frame[at] != OPTION_END;) {
        uint32_t length = frame[at] == OPTION_NOP ? 1 : frame[at + 1];
        if (length == 0 || at + length > header.end)
            return;
        /* Until a source route is used up, its last address is the final destination. */
        bool is_route = frame[at] == OPTION_LOOSE_ROUTE || frame[at] == OPTION_STRICT_ROUTE;
        if (is_route && length >= 7 && frame[at + 2] <= length)
            addresses->destination = (pks_span){at + length - 4, at + length};
        at += length;
    }
}

static void visit_routes(const uint8_t *frame, pks_span header, uint32_t end G_GNUC_UNUSED,
                         const pks_address_visitor *visitor)
{
    for (uint32_t at = header.start + HEADER_BYTES; at + 2 < header.end && frame[at] != OPTION_END;) {
        uint32_t length = frame[at] == OPTION_NOP ? 1 : frame[at + 1];
        if (length == 0 || at + length > header.end)
            return;
        if (frame[at] == OPTION_LOOSE_ROUTE || frame[at] == OPTION_STRICT_ROUTE)
            pks_visit_list(visitor, at + 3, at + length, 4);
        if (frame[at] == OPTION_RECORD_ROUTE)
            pks_visit_list(visitor, at + 3, at + MIN(length, frame[at + 2]), 4);
        at += length;
    }
}

static bool is_evident(const uint8_t *at, uint32_t available)
{
    uint32_t header_bytes = available ? (at[0] & 15u) * 4 : 0;
    return header_bytes >= HEADER_BYTES && header_bytes <= available && at[0] >> 4 == 4 &&
           pks_load16(at + 2) >= header_bytes && !(at[6] & 0x80) && pks_sum_bytes(at, header_bytes) == 0xffff;
}

/* RFC 1112, section 6.4. */
static bool group_mac(const uint8_t *header, pks_u128 *mac)
{
    uint32_t destination = pks_load32(header + 16);
    *mac = destination == UINT32_MAX ? 0xffffffffffff : 0x01005e000000 | (destination & 0x7fffff);
    return destination == UINT32_MAX || destination >> 28 == 0xe;
}

static void summarise(const uint8_t *header, uint32_t size G_GNUC_UNUSED, char *text, size_t text_size)
{
    unsigned offset = pks_load16(header + 6) & OFFSET_MASK;
    if (offset)
        snprintf(text, text_size, "protocol %u, fragment at %u", header[9], offset * 8);
    else
        snprintf(text, text_size, "protocol %u", header[9]);
}

const pks_proto pks_proto_ip = {
    .name = "ip",
    .label = "IPv4",
    PKS_FIELDS(fields),
    .header_bytes = HEADER_BYTES,
    .carries = pks_ip_protocols,
    .next_field = "ip.proto",
    .length = {.offset = 2},
    .options = {.unit = 4, .bias = HEADER_BYTES},
    .checksum = {.covers = PKS_COVERS_HEADER, .offset = 10},
    .ends = {12, 16, 4},
    .read = read_header,
    .find_addresses = find_addresses,
    .is_evident = is_evident,
    .visit_addresses = visit_routes,
    .steers = {"eth.dst", group_mac},
    .summarise = summarise,
};
