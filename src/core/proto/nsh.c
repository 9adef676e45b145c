/* The network service header (RFC 8300). */
#include "proto/table.h"

enum {
    HEADER_BYTES = 8
};

static const pks_field fields[] = {
    PKS_NUMBER("nsh.version", "Version", 0, 2),
    PKS_NUMBER("nsh.ttl", "Time to live", 4, 6, .default_text = "63"),
    PKS_NUMBER("nsh.length", "Length (4 bytes each)", 10, 6, .role = PKS_ROLE_HEADER_LENGTH),
    PKS_NUMBER("nsh.mdtype", "Metadata type", 20, 4, .default_text = "2"),
    PKS_NUMBER("nsh.nextproto", "Next protocol", 24, 8, .role = PKS_ROLE_NEXT_PROTOCOL),
    PKS_NUMBER("nsh.spi", "Service path", 32, 24, .default_text = "1"),
    PKS_NUMBER("nsh.si", "Service index", 56, 8, .default_text = "255"),
    PKS_BYTES("nsh.context", "Context headers", 64),
};

static bool read_header(const uint8_t *at, uint32_t available G_GNUC_UNUSED, pks_header *header)
{
    header->header_bytes = (at[1] & 0x3fu) * 4;
    header->next = pks_carried_find(pks_overlay_protocols, at[3]);
    return at[0] >> 6 == 0 && header->header_bytes >= HEADER_BYTES;
}

const pks_proto pks_proto_nsh = {
    .name = "nsh",
    .label = "Network service header",
    PKS_FIELDS(fields),
    .header_bytes = HEADER_BYTES,
    .carries = pks_overlay_protocols,
    .next_field = "nsh.nextproto",
    .options = {.unit = 4, .bias = HEADER_BYTES},
    .read = read_header,
};
