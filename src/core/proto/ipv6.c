/* IPv6 (RFC 8200). */
#include "proto/table.h"

enum {
    HEADER_BYTES = 40,
    MAX_TRAILER_BYTES = 24, /* padding, an FCS, a test signature */
};

static const pks_field fields[] = {
    PKS_NUMBER("ipv6.version", "Version", 0, 4, .default_text = "6"),
    PKS_HEX("ipv6.tclass", "Traffic class", 4, 8),
    PKS_NUMBER("ipv6.tclass.dscp", "DSCP", 4, 6, .named_values = pks_dscp_names, .is_part = true),
    PKS_NUMBER("ipv6.tclass.ecn", "ECN", 10, 2, .named_values = pks_ecn_names, .is_part = true),
    PKS_HEX("ipv6.flow", "Flow label", 12, 20),
    PKS_NUMBER("ipv6.plen", "Payload length", 32, 16, .role = PKS_ROLE_LENGTH),
    PKS_NUMBER("ipv6.nxt", "Next header", 48, 8, .role = PKS_ROLE_NEXT_PROTOCOL,
               .named_values = pks_ip_protocol_names),
    PKS_NUMBER("ipv6.hlim", "Hop limit", 56, 8, .default_text = "64"),
    PKS_IPV6("ipv6.src", "Source", 64, .default_text = "2001:2::1"),
    PKS_IPV6("ipv6.dst", "Destination", 192, .default_text = "2001:2:0:1::1"),
};

static bool read_header(const uint8_t *at, uint32_t available, pks_header *header)
{
    uint32_t length = pks_load16(at + 4);
    header->next = pks_carried_find(pks_ip_protocols, at[6]);
    /* Jumbograms and segmentation offload leave the length 0. */
    header->claimed_bytes = length == 0 && header->next ? available : HEADER_BYTES + length;
    return at[0] >> 4 == 6;
}

static void find_addresses(const uint8_t *frame G_GNUC_UNUSED, pks_span header, pks_addresses *addresses)
{
    *addresses = (pks_addresses){.source = {header.start + 8, header.start + 24},
                                 .destination = {header.start + 24, header.start + 40}};
}

/* Global as allocated so far, local, multicast, or for translation (RFC 4291, RFC 6052). */
static bool is_assigned(const uint8_t *address)
{
    return address[0] >> 4 == 2 || pks_load16(address) >> 1 == 0x3ffe >> 1 || address[0] >= 0xfc ||
           pks_load32(address) == 0x0064ff9b;
}

/* With no checksum to go by, it takes a length that fits, a known next header and two addresses from ranges
 * in use. */
static bool is_evident(const uint8_t *at, uint32_t available)
{
    static const uint8_t unspecified[16];
    if (available < HEADER_BYTES || at[0] >> 4 != 6)
        return false;
    uint32_t size = HEADER_BYTES + pks_load16(at + 4);
    bool has_source = at[24] == 0xff && memcmp(at + 8, unspecified, sizeof unspecified) == 0;
    has_source |= is_assigned(at + 8) && at[8] != 0xff;
    bool is_known = pks_carried_find(pks_ip_protocols, at[6]) || pks_value_name(pks_ip_protocol_names, at[6]);
    return has_source && is_assigned(at + 24) &&
           (size == available || (is_known && size > HEADER_BYTES && size + MAX_TRAILER_BYTES >= available));
}

/* RFC 2464, section 7. */
static bool group_mac(const uint8_t *header, pks_u128 *mac)
{
    *mac = UINT64_C(0x333300000000) | pks_load32(header + 36);
    return header[24] == 0xff;
}

static void summarise(const uint8_t *header, uint32_t size G_GNUC_UNUSED, char *text, size_t text_size)
{
    snprintf(text, text_size, "next header %u", header[6]);
}

const pks_proto pks_proto_ipv6 = {
    .name = "ipv6",
    .label = "IPv6",
    PKS_FIELDS(fields),
    .header_bytes = HEADER_BYTES,
    .carries = pks_ip_protocols,
    .next_field = "ipv6.nxt",
    .length = {.offset = 4, .start = HEADER_BYTES},
    .ends = {8, 24, 16},
    .read = read_header,
    .find_addresses = find_addresses,
    .is_evident = is_evident,
    .inner_defaults = PKS_DEFAULTS("vrrp.ipv6_addr", "fe80::fe", "ospf.version", "3"),
    .steers = {"eth.dst", group_mac},
    .summarise = summarise,
};
