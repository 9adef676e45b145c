/* IPsec's authentication header (RFC 4302). Its integrity value needs the keys, so it is never computed. */
#include "proto/table.h"

static const pks_field fields[] = {
    PKS_NUMBER("ah.next_header", "Next header", 0, 8, .role = PKS_ROLE_NEXT_PROTOCOL,
               .named_values = pks_ip_protocol_names),
    PKS_NUMBER("ah.length", "Length (4 bytes each, less two)", 8, 8, .role = PKS_ROLE_HEADER_LENGTH),
    PKS_HEX("ah.spi", "Security parameters index", 32, 32, .default_text = "0x00000100"),
    PKS_NUMBER("ah.sequence", "Sequence number", 64, 32, .default_text = "1"),
    PKS_BYTES("ah.icv", "Integrity check value", 96, .default_text = "000000000000000000000000"),
};

static bool read_header(const uint8_t *at, uint32_t available G_GNUC_UNUSED, pks_header *header)
{
    header->header_bytes = (at[1] + 2u) * 4;
    header->next = pks_carried_find(pks_ip_protocols, at[0]);
    return header->header_bytes >= pks_proto_ah.header_bytes;
}

static pks_coverage find_keyed_cover(const uint8_t *header G_GNUC_UNUSED, uint32_t size G_GNUC_UNUSED)
{
    return PKS_COVERS_PSEUDO_HEADER;
}

const pks_proto pks_proto_ah = {
    .name = "ah",
    .label = "IPsec authentication header",
    PKS_FIELDS(fields),
    .header_bytes = 12,
    .carries = pks_ip_protocols,
    .next_field = "ah.next_header",
    .options = {.unit = 4, .bias = 4},
    .find_keyed_cover = find_keyed_cover,
    .read = read_header,
};
