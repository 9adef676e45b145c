/* Ethernet II, or IEEE 802.3 where LLC follows. */
#include "proto/table.h"

static const pks_field fields[] = {
    PKS_MAC("eth.dst", "Destination", 0, .default_text = "02:00:00:00:00:02"),
    PKS_MAC("eth.src", "Source", 48, .default_text = "02:00:00:00:00:01"),
    PKS_HEX("eth.type", "EtherType", 96, 16, .role = PKS_ROLE_NEXT_PROTOCOL,
            .named_values = pks_ethertype_names),
    PKS_NUMBER("eth.len", "802.3 length", 96, 16, .role = PKS_ROLE_LENGTH, .is_part = true),
    PKS_BYTES("eth.padding", "Padding after the payload", 112),
};

const pks_field *const pks_padding_field = &fields[G_N_ELEMENTS(fields) - 1];

static bool read_header(const uint8_t *at, uint32_t available G_GNUC_UNUSED, pks_header *header)
{
    pks_read_ethertype(at, header);
    return true;
}

static void summarise(const uint8_t *header, uint32_t size G_GNUC_UNUSED, char *text, size_t text_size)
{
    snprintf(text, text_size, "type 0x%04x", pks_load16(header + 12));
}

const pks_proto pks_proto_eth = {
    .name = "eth",
    .label = "Ethernet",
    PKS_FIELDS(fields),
    .header_bytes = 14,
    .carries = pks_ethertypes,
    .next_field = "eth.type",
    .length = {.offset = 12, .start = 14, .is_next_field = true},
    .ends = {0, 6, 6},
    .read = read_header,
    .summarise = summarise,
};
