/* The header of OSPF, version 2 (RFC 2328, appendix A.3) or 3 (RFC 5340). The message's body is payload. */
#include "proto/table.h"

enum {
    V2_HEADER_BYTES = 24,
    V3_HEADER_BYTES = 16,
    AUTHENTICATION_OFFSET = 16,
    FIRST_KEYED_TYPE = 2,
};

enum {
    HELLO = 1,
    DESCRIPTION = 2,
    UPDATE = 4,
};

enum {
    IS_VERSION_2 = 1 << 0,
    IS_VERSION_3 = 1 << 1,
};

static const pks_named_value messages[] = {
    {"hello", HELLO}, {"description", DESCRIPTION}, {"request", 3}, {"update", UPDATE}, {"ack", 5}, {NULL, 0},
};

/* The two IDs are also in link-state advertisements, where map= could not follow them. */
static const pks_field fields[] = {
    PKS_NUMBER("ospf.version", "Version", 0, 8, .default_text = "2"),
    PKS_NUMBER("ospf.msg", "Message type", 8, 8, .default_text = "1", .named_values = messages),
    PKS_NUMBER("ospf.packet_length", "Length", 16, 16, .role = PKS_ROLE_LENGTH),
    PKS_IPV4("ospf.srcrouter", "Router ID", 32, .default_text = "198.18.0.1", .is_mask = true),
    PKS_IPV4("ospf.area_id", "Area", 64, .is_mask = true),
    PKS_CHECKSUM("ospf.checksum", 96),
    PKS_NUMBER("ospf.auth.type", "Authentication type (v2)", 112, 16, .forms = IS_VERSION_2),
    PKS_NUMBER("ospf.instance_id", "Instance (v3)", 112, 8, .forms = IS_VERSION_3),
};

static bool is_version_3(const uint8_t *header)
{
    return header[0] == 3;
}

static bool locate(const pks_field *field, const uint8_t *header, uint32_t size G_GNUC_UNUSED,
                   uint32_t *bit_offset G_GNUC_UNUSED)
{
    return field->forms & (is_version_3(header) ? IS_VERSION_3 : IS_VERSION_2);
}

static uint32_t measure(const uint8_t *header, uint8_t wanted G_GNUC_UNUSED)
{
    return is_version_3(header) ? V3_HEADER_BYTES : V2_HEADER_BYTES;
}

/* A signature lies beyond the length, and its sender may leave the checksum 0 (RFC 7166, section 4.2). */
static bool read_header(const uint8_t *at, uint32_t available G_GNUC_UNUSED, pks_header *header)
{
    header->header_bytes = measure(at, 0);
    header->claimed_bytes = pks_load16(at + 2);
    return at[0] == 2 || is_version_3(at);
}

static void find_cover(const uint8_t *header, pks_cover *cover)
{
    cover->has_pseudo_header = is_version_3(header);
    if (!is_version_3(header))
        cover->skipped = (pks_span){AUTHENTICATION_OFFSET, V2_HEADER_BYTES};
}

static pks_coverage find_keyed_cover(const uint8_t *header, uint32_t size G_GNUC_UNUSED)
{
    if (is_version_3(header))
        return pks_load16(header + 12) ? PKS_COVERS_NOTHING : PKS_COVERS_PSEUDO_HEADER;
    /* The later type also covers the source address (RFC 7474, section 5). */
    return header[15] < FIRST_KEYED_TYPE    ? PKS_COVERS_NOTHING
           : header[15] == FIRST_KEYED_TYPE ? PKS_COVERS_MESSAGE
                                            : PKS_COVERS_PSEUDO_HEADER;
}

/* With no neighbours and no advertisements. */
static const char *default_payload(const uint8_t *header)
{
    switch (header[1]) {
    case HELLO:
        return is_version_3(header) ? "00000001 01000013 000a0028 00000000 00000000"
                                    : "ffffff00 000a0201 00000028 00000000 00000000";
    case DESCRIPTION:
        return is_version_3(header) ? "00000013 05dc0007 00000001" : "05dc0207 00000001";
    case UPDATE:
        return "00000000";
    default:
        return "";
    }
}

static void summarise(const uint8_t *header, uint32_t size G_GNUC_UNUSED, char *text, size_t text_size)
{
    const char *name = pks_value_name(messages, header[1]);
    snprintf(text, text_size, "%s from %u.%u.%u.%u", name ? name : "message", header[4], header[5], header[6],
             header[7]);
}

static const pks_forms forms = {.locate = locate, .measure = measure};

const pks_proto pks_proto_ospf = {
    .name = "ospf",
    .label = "OSPF",
    PKS_FIELDS(fields),
    .header_bytes = V3_HEADER_BYTES,
    .length = {.offset = 2},
    .checksum = {.covers = PKS_COVERS_PSEUDO_HEADER,
                 .offset = 12,
                 .protocol = 89,
                 .zero_is_none = true,
                 .find_cover = find_cover},
    .read = read_header,
    .find_keyed_cover = find_keyed_cover,
    .forms = &forms,
    .default_payload = default_payload,
    .outer_defaults = PKS_DEFAULTS("ip.ttl", "1", "ip.dst", "224.0.0.5", "ipv6.hlim", "1", "ipv6.src",
                                   "fe80::1", "ipv6.dst", "ff02::5"),
    .summarise = summarise,
};
