/* A VRRP advertisement, of version 2 (RFC 3768) or 3 (RFC 5798). */
#include "base/checksum.h"
#include "proto/table.h"

enum {
    HEADER_BYTES = 8,
    AUTHENTICATION_BYTES = 8, /* after the addresses of version 2 */
    IPV4_BYTES = 4,
    IPV6_BYTES = 16,
};

enum {
    IS_VERSION_3 = 1 << 0,
    HAS_IPV4 = 1 << 1,
    HAS_IPV6 = 1 << 2,
};

static const pks_field fields[] = {
    PKS_NUMBER("vrrp.version", "Version", 0, 4, .default_text = "2"),
    PKS_NUMBER("vrrp.type", "Type", 4, 4, .default_text = "1"),
    PKS_NUMBER("vrrp.virt_rtr_id", "Virtual router", 8, 8, .default_text = "1"),
    PKS_NUMBER("vrrp.prio", "Priority", 16, 8, .default_text = "100"),
    PKS_NUMBER("vrrp.addr_count", "Address count", 24, 8, .role = PKS_ROLE_HEADER_LENGTH),
    PKS_NUMBER("vrrp.auth_type", "Authentication type (v2)", 32, 8),
    PKS_NUMBER("vrrp.adver_int", "Interval (s; v2)", 40, 8, .default_text = "1"),
    PKS_NUMBER("vrrp.short_adver_int", "Interval (0.01 s each; v3)", 36, 12, .default_text = "100",
               .is_part = true, .forms = IS_VERSION_3),
    PKS_CHECKSUM("vrrp.checksum", 48),
    PKS_BYTES("vrrp.ip_addr", "Addresses", 64, .default_text = "198.18.0.254", .forms = HAS_IPV4,
              .notation = PKS_BYTES_IPV4_LIST),
    PKS_BYTES("vrrp.ipv6_addr", "IPv6 addresses (v3)", 64, .default_text = "fe80::fe", .forms = HAS_IPV6,
              .notation = PKS_BYTES_IPV6_LIST, .unit = IPV6_BYTES),
};

static bool is_version_3(const uint8_t *header)
{
    return header[0] >> 4 == 3;
}

static uint32_t authentication_bytes(const uint8_t *header)
{
    return is_version_3(header) ? 0 : AUTHENTICATION_BYTES;
}

/* The header does not name its addresses' family, so their size has to. */
static bool locate(const pks_field *field, const uint8_t *header, uint32_t size,
                   uint32_t *bit_offset G_GNUC_UNUSED)
{
    if (!is_version_3(header))
        return field->forms & HAS_IPV4;
    uint32_t list_bytes = size - HEADER_BYTES;
    bool is_ipv6 = list_bytes % IPV6_BYTES == 0 && list_bytes != header[3] * (uint32_t)IPV4_BYTES;
    return field->forms & (IS_VERSION_3 | (is_ipv6 ? HAS_IPV6 : HAS_IPV4));
}

static bool wants_ipv6(uint8_t wanted)
{
    return (wanted & (HAS_IPV4 | HAS_IPV6)) == HAS_IPV6;
}

static void select_version(uint8_t *header, uint8_t wanted)
{
    if (wanted & IS_VERSION_3 || wants_ipv6(wanted))
        header[0] = 3 << 4 | (header[0] & 15);
}

static uint32_t measure(const uint8_t *header, uint8_t wanted)
{
    bool is_ipv6 = is_version_3(header) && wants_ipv6(wanted);
    return authentication_bytes(header) + HEADER_BYTES + (is_ipv6 ? IPV6_BYTES : IPV4_BYTES);
}

static bool read_header(const uint8_t *at, uint32_t available, pks_header *header)
{
    bool is_ipv6 = is_version_3(at) && available >= HEADER_BYTES + at[3] * (uint32_t)IPV6_BYTES;
    header->header_bytes += at[3] * (uint32_t)(is_ipv6 ? IPV6_BYTES : IPV4_BYTES) + authentication_bytes(at);
    /* Over IPv4, RFC 5798 was read both ways, and RFC 9568 drops the pseudo-header. A frame keeps its way. */
    header->is_summed_alone = pks_sum_bytes(at, available) == 0xffff;
    return at[0] >> 4 == 2 || is_version_3(at);
}

static void find_cover(const uint8_t *header, pks_cover *cover)
{
    cover->has_pseudo_header = is_version_3(header) && (cover->is_over_ipv6 || cover->has_pseudo_header);
}

static void summarise(const uint8_t *header, uint32_t size G_GNUC_UNUSED, char *text, size_t text_size)
{
    snprintf(text, text_size, "router %u, priority %u", header[1], header[2]);
}

static const pks_forms forms = {locate, select_version, measure};

const pks_proto pks_proto_vrrp = {
    .name = "vrrp",
    .label = "VRRP advertisement",
    PKS_FIELDS(fields),
    .header_bytes = HEADER_BYTES,
    .is_message = true,
    .options = {.unit = IPV4_BYTES, .trailer_bytes = authentication_bytes},
    .checksum = {.covers = PKS_COVERS_PSEUDO_HEADER, .offset = 6, .protocol = 112, .find_cover = find_cover},
    .read = read_header,
    .forms = &forms,
    .outer_defaults = PKS_DEFAULTS("ip.ttl", "255", "ip.dst", "224.0.0.18", "ipv6.hlim", "255", "ipv6.src",
                                   "fe80::1", "ipv6.dst", "ff02::12"),
    .summarise = summarise,
};
