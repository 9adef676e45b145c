/* DHCP (RFC 2131), with the message type as its first option. */
#include "proto/messages.h"
#include "proto/table.h"

enum {
    COOKIE_OFFSET = 236,
    COOKIE = 0x63825363,
    TYPE_OPTION = 0x3501, /* its code and length */
    TYPE_OFFSET = 242,
    HEADER_BYTES = 243,
    MIN_BOOTP_BYTES = 300,
    OPTION_PAD = 0,
    OPTION_END = 255,
};

static const pks_named_value types[] = {
    {"discover", 1}, {"offer", 2},   {"request", 3}, {"decline", 4}, {"ack", 5},
    {"nak", 6},      {"release", 7}, {"inform", 8},  {NULL, 0},
};

static const pks_field fields[] = {
    PKS_NUMBER("dhcp.type", "Operation (1 request, 2 reply)", 0, 8, .default_text = "1"),
    PKS_NUMBER("dhcp.hw.type", "Hardware type", 8, 8, .default_text = "1"),
    PKS_NUMBER("dhcp.hw.len", "Hardware size", 16, 8, .default_text = "6"),
    PKS_NUMBER("dhcp.hops", "Hops", 24, 8),
    PKS_HEX("dhcp.id", "Transaction", 32, 32, .default_text = "0x00000001"),
    PKS_NUMBER("dhcp.secs", "Seconds elapsed", 64, 16),
    PKS_HEX("dhcp.flags", "Flags", 80, 16),
    PKS_FLAG("dhcp.flags.bc", "Answer by broadcast", 80),
    PKS_IPV4("dhcp.ip.client", "Client IP", 96),
    PKS_IPV4("dhcp.ip.your", "Offered IP", 128),
    PKS_IPV4("dhcp.ip.server", "Next server", 160),
    PKS_IPV4("dhcp.ip.relay", "Relay", 192),
    PKS_MAC("dhcp.hw.mac_addr", "Client MAC", 224, .default_from = "eth.src"),
    PKS_NUMBER("dhcp.option.dhcp", "Message type", TYPE_OFFSET * 8, 8, .default_text = "1",
               .named_values = types),
    PKS_BYTES("dhcp.options", "Further options, up to End (ff)", HEADER_BYTES * 8,
              .default_text = "3703010306ff"),
};

static bool read_header(const uint8_t *at, uint32_t available, pks_header *header)
{
    if (pks_load32(at + COOKIE_OFFSET) != COOKIE || pks_load16(at + TYPE_OFFSET - 2) != TYPE_OPTION)
        return false;
    uint32_t end = HEADER_BYTES;
    while (end + 1 < available && at[end] != OPTION_END)
        end += at[end] == OPTION_PAD ? 1 : 2u + at[end + 1];
    for (end++; end < MIN(available, MIN_BOOTP_BYTES) && at[end] == OPTION_PAD;)
        end++;
    header->header_bytes = MIN(end, available);
    return true;
}

/* RFC 2132: routers, name and time servers, the broadcast and requested addresses, and both parties. */
static void visit_options(const uint8_t *frame, pks_span header, uint32_t end G_GNUC_UNUSED,
                          const pks_address_visitor *visitor)
{
    static const uint8_t with_addresses[] = {3, 6, 28, 42, 50, 54}, client_identifier[] = {61, 7, 1};
    for (uint32_t at = header.start + HEADER_BYTES; at + 2 < header.end && frame[at] != OPTION_END;) {
        uint32_t next = at + (frame[at] == OPTION_PAD ? 1 : 2u + frame[at + 1]);
        if (memchr(with_addresses, frame[at], sizeof with_addresses))
            pks_visit_list(visitor, at + 2, MIN(next, header.end), 4);
        if (memcmp(frame + at, client_identifier, sizeof client_identifier) == 0)
            pks_visit_list(visitor, at + 3, MIN(next, header.end), 6);
        at = next;
    }
}

static void summarise(const uint8_t *header, uint32_t size G_GNUC_UNUSED, char *text, size_t text_size)
{
    const char *name = pks_value_name(types, header[TYPE_OFFSET]);
    snprintf(text, text_size, "%s, transaction 0x%08x", name ? name : "message", pks_load32(header + 4));
}

const pks_proto pks_proto_dhcp = {
    .name = "dhcp",
    .label = "DHCP",
    PKS_FIELDS(fields),
    .header_bytes = HEADER_BYTES,
    .parent = &pks_proto_udp,
    .is_message = true,
    .is_application = true,
    .carries_data = pks_always_data,
    .read = read_header,
    .visit_addresses = visit_options,
    .compose = pks_message_dhcp_discover,
    .outer_defaults = PKS_DEFAULTS("udp.srcport", "68", "ip.src", "0.0.0.0", "ip.dst", "255.255.255.255"),
    .summarise = summarise,
};
