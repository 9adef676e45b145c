/* VXLAN (RFC 7348). Its extension for other protocols than Ethernet, VXLAN-GPE, is read too. */
#include "proto/table.h"

enum {
    HAS_VNI = 0x08,
    HAS_PROTOCOL = 0x04,
};

static const pks_field fields[] = {
    PKS_HEX("vxlan.flags", "Flags", 0, 16, .default_text = "0x0800"),
    PKS_NUMBER("vxlan.gbp", "Group policy", 16, 16),
    PKS_NUMBER("vxlan.vni", "Network identifier", 32, 24, .default_text = "1"),
    PKS_NUMBER("vxlan.reserved8", "Reserved", 56, 8),
};

static const pks_carried carried[] = {{&pks_proto_eth, 0}, {NULL, 0}};

static bool read_header(const uint8_t *at, uint32_t available G_GNUC_UNUSED, pks_header *header)
{
    header->next = at[0] & HAS_PROTOCOL ? pks_carried_find(pks_overlay_protocols, at[3]) : &pks_proto_eth;
    /* Other traffic may use its port, and one flag would let half of that through. */
    return at[0] & HAS_VNI && !(at[0] & 0x70) && at[7] == 0;
}

const pks_proto pks_proto_vxlan = {
    .name = "vxlan",
    .label = "VXLAN",
    PKS_FIELDS(fields),
    .header_bytes = 8,
    .carries = carried,
    .read = read_header,
};
