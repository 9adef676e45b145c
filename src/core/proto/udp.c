/* UDP (RFC 768). */
#include "proto/table.h"

enum {
    DEFAULT_PORT = 49185
};

static const pks_field fields[] = {
    PKS_NUMBER("udp.srcport", "Source port", 0, 16, .default_text = "49184"),
    PKS_NUMBER("udp.dstport", "Destination port", 16, 16, .default_text = "49185"),
    PKS_NUMBER("udp.length", "Length", 32, 16, .role = PKS_ROLE_LENGTH),
    PKS_CHECKSUM("udp.checksum", 48),
};

static const pks_carried ports[] = {
    {&pks_proto_vxlan, 4789}, {&pks_proto_geneve, 6081}, {&pks_proto_mpls, 6635},  {&pks_proto_gre, 4754},
    {&pks_proto_rtp, 5004},   {&pks_proto_dns, 53},      {&pks_proto_dhcp, 67},    {&pks_proto_ntp, 123},
    {&pks_proto_gtp, 2152},   {&pks_proto_vxlan, 4790},  {&pks_proto_vxlan, 8472}, {&pks_proto_sctp, 9899},
    {NULL, DEFAULT_PORT},
};

static bool read_header(const uint8_t *at, uint32_t available, pks_header *header)
{
    uint16_t length = pks_load16(at + 4);
    /* A jumbogram has 0. Any other length below the header's own is wrong, and is not followed. */
    header->claimed_bytes = length >= 8 ? length : available;
    /* A server's answer may go to any port, a tunnel's among them. */
    uint16_t source = pks_load16(at), destination = pks_load16(at + 2);
    if (source < 1024 && source < destination)
        header->next = pks_carried_find(ports, source);
    if (!header->next)
        header->next = pks_carried_find(ports, destination);
    if (header->next && header->next->is_evident && !header->next->is_evident(at + 8, available - 8))
        header->next = NULL;
    return true;
}

static void summarise(const uint8_t *header, uint32_t size G_GNUC_UNUSED, char *text, size_t text_size)
{
    snprintf(text, text_size, "%u > %u", pks_load16(header), pks_load16(header + 2));
}

const pks_proto pks_proto_udp = {
    .name = "udp",
    .label = "UDP",
    PKS_FIELDS(fields),
    .header_bytes = 8,
    .carries = ports,
    .next_field = "udp.dstport",
    .length = {.offset = 4},
    .checksum = {.covers = PKS_COVERS_PSEUDO_HEADER, .offset = 6, .protocol = 17, .zero_is_none = true},
    .ends = {0, 2, 2},
    .carries_data = pks_always_data,
    .read = read_header,
    .summarise = summarise,
};
