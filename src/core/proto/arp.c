/* ARP for IPv4 over Ethernet (RFC 826). */
#include "proto/table.h"

enum {
    REQUEST = 1,
    REPLY = 2,
};

static const pks_named_value opcodes[] = {
    {"request", REQUEST}, {"reply", REPLY}, {"reverse-request", 3}, {"reverse-reply", 4}, {NULL, 0},
};

static const pks_field fields[] = {
    PKS_NUMBER("arp.hw.type", "Hardware type", 0, 16, .default_text = "1"),
    PKS_HEX("arp.proto.type", "Protocol type", 16, 16, .default_text = "0x0800"),
    PKS_NUMBER("arp.hw.size", "Hardware size", 32, 8, .default_text = "6"),
    PKS_NUMBER("arp.proto.size", "Protocol size", 40, 8, .default_text = "4"),
    PKS_NUMBER("arp.opcode", "Opcode", 48, 16, .default_text = "1", .named_values = opcodes),
    PKS_MAC("arp.src.hw_mac", "Sender MAC", 64, .default_from = "eth.src"),
    PKS_IPV4("arp.src.proto_ipv4", "Sender IP", 112, .default_text = "198.18.0.1"),
    PKS_MAC("arp.dst.hw_mac", "Target MAC", 144),
    PKS_IPV4("arp.dst.proto_ipv4", "Target IP", 192, .default_text = "198.19.0.1"),
};

static bool read_header(const uint8_t *at, uint32_t available G_GNUC_UNUSED, pks_header *header G_GNUC_UNUSED)
{
    return at[4] == 6 && at[5] == 4;
}

static bool is_evident(const uint8_t *at, uint32_t available)
{
    return available >= pks_proto_arp.header_bytes && memcmp(at, "\0\1\x08\0\6\4\0", 7) == 0;
}

/* A reply goes to its target; all else to everyone. */
static bool destination_mac(const uint8_t *header, pks_u128 *mac)
{
    *mac = pks_bits_get(header + 18, (pks_place){0, 48});
    if (pks_load16(header + 6) != REPLY || *mac == 0)
        *mac = pks_bits_mask(48);
    return true;
}

static void summarise(const uint8_t *header, uint32_t size G_GNUC_UNUSED, char *text, size_t text_size)
{
    const uint8_t *sender = header + 14, *target = header + 24;
    const char *name = pks_value_name(opcodes, pks_load16(header + 6));
    snprintf(text, text_size, "%s from %u.%u.%u.%u for %u.%u.%u.%u", name ? name : "message", sender[0],
             sender[1], sender[2], sender[3], target[0], target[1], target[2], target[3]);
}

const pks_proto pks_proto_arp = {
    .name = "arp",
    .label = "ARP",
    PKS_FIELDS(fields),
    .header_bytes = 28,
    .is_message = true,
    .carries_data = pks_always_data,
    .is_evident = is_evident,
    .read = read_header,
    .steers = {"eth.dst", destination_mac},
    .summarise = summarise,
};
