/* Protocols that have no fields and cannot be built. They are read because their checksums cover a
 * pseudo-header, and so must follow a change of address. */
#include "proto/table.h"

#define PSEUDO_SUM(offset_, protocol_, ...)                                                                  \
    .checksum = {                                                                                            \
        .covers = PKS_COVERS_PSEUDO_HEADER, .offset = (offset_), .protocol = (protocol_), __VA_ARGS__}

/* RFC 4340, sections 5.1 and 9.2. */
static bool read_dccp(const uint8_t *at, uint32_t available G_GNUC_UNUSED, pks_header *header)
{
    header->header_bytes = at[4] * 4u;
    return header->header_bytes >= pks_proto_dccp.header_bytes;
}

static void cover_dccp(const uint8_t *header, pks_cover *cover)
{
    unsigned coverage = header[5] & 15u;
    if (coverage)
        cover->bytes = (header[4] + coverage - 1) * 4;
}

const pks_proto pks_proto_dccp = {
    .name = "dccp",
    .label = "DCCP",
    .header_bytes = 12,
    PSEUDO_SUM(6, 33, .find_cover = cover_dccp, .coverage = {44, 4}),
    .ends = {0, 2, 2},
    .carries_data = pks_always_data,
    .read = read_dccp,
};

/* RFC 3828, section 3.1. */
static void cover_udplite(const uint8_t *header, pks_cover *cover)
{
    if (pks_load16(header + 4))
        cover->bytes = pks_load16(header + 4);
}

const pks_proto pks_proto_udplite = {
    .name = "udplite",
    .label = "UDP-Lite",
    .header_bytes = 8,
    PSEUDO_SUM(6, 136, .zero_is_none = true, .find_cover = cover_udplite, .coverage = {32, 16}),
    .ends = {0, 2, 2},
    .carries_data = pks_always_data,
};

/* RFC 7761, section 4.9. */
enum {
    PIM_REGISTER = 0x21, /* with the version */
    PIM_REGISTER_BYTES = 8,
};

static bool read_pim(const uint8_t *at, uint32_t available G_GNUC_UNUSED, pks_header *header)
{
    if (at[0] == PIM_REGISTER)
        header->header_bytes = PIM_REGISTER_BYTES;
    return at[0] >> 4 == 2;
}

static void cover_pim(const uint8_t *header, pks_cover *cover)
{
    cover->has_pseudo_header = cover->is_over_ipv6;
    if (header[0] == PIM_REGISTER)
        cover->bytes = cover->pseudo_length = PIM_REGISTER_BYTES;
}

const pks_proto pks_proto_pim = {
    .name = "pim",
    .label = "PIM",
    .header_bytes = 4,
    PSEUDO_SUM(2, 103, .find_cover = cover_pim),
    .read = read_pim,
};

/* RFC 6275, section 6.1.1. */
const pks_proto pks_proto_mobility = {
    .name = "mobility",
    .label = "IPv6 mobility header",
    .header_bytes = 6,
    PSEUDO_SUM(4, 135),
};

/* RFC 7401, section 5.1.1. */
const pks_proto pks_proto_hip = {
    .name = "hip",
    .label = "Host identity protocol",
    .header_bytes = 8,
    PSEUDO_SUM(4, 139),
};
