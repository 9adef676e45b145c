/* PPP over Ethernet (RFC 2516), and PPP's protocol field (RFC 1661). Discovery's tags are payload. */
#include "proto/table.h"

enum {
    HEADER_BYTES = 6,
    SESSION_DATA = 0,
    IS_UNCOMPRESSED = 1, /* the one form of PPP's header that has a field */
};

static const pks_named_value codes[] = {
    {"session", SESSION_DATA},
    {"pado", 0x07},
    {"padi", 0x09},
    {"padr", 0x19},
    {"pads", 0x65},
    {"padt", 0xa7},
    {NULL, 0},
};

static const pks_field fields[] = {
    PKS_NUMBER("pppoe.version", "Version", 0, 4, .default_text = "1"),
    PKS_NUMBER("pppoe.type", "Type", 4, 4, .default_text = "1"),
    PKS_HEX("pppoe.code", "Code (discovery needs eth.type=pppoed)", 8, 8, .named_values = codes),
    PKS_HEX("pppoe.session_id", "Session", 16, 16, .default_text = "0x0001"),
    PKS_NUMBER("pppoe.payload_length", "Payload length", 32, 16, .role = PKS_ROLE_LENGTH),
};

static const pks_carried session[] = {{&pks_proto_ppp, SESSION_DATA}, {NULL, SESSION_DATA}};

static bool read_header(const uint8_t *at, uint32_t available G_GNUC_UNUSED, pks_header *header)
{
    header->claimed_bytes = HEADER_BYTES + pks_load16(at + 4);
    header->next = pks_carried_find(session, at[1]);
    return true;
}

static void summarise(const uint8_t *header, uint32_t size G_GNUC_UNUSED, char *text, size_t text_size)
{
    const char *name = pks_value_name(codes, header[1]);
    snprintf(text, text_size, "%s 0x%04x", name ? name : "message", pks_load16(header + 2));
}

const pks_proto pks_proto_pppoe = {
    .name = "pppoe",
    .label = "PPP over Ethernet",
    PKS_FIELDS(fields),
    .header_bytes = HEADER_BYTES,
    .carries = session,
    .child = &pks_proto_ppp,
    .length = {.offset = 4, .start = HEADER_BYTES},
    .read = read_header,
    .summarise = summarise,
};

static const pks_named_value protocol_names[] = {
    {"ip", 0x0021},  {"ipv6", 0x0057}, {"mpls", 0x0281}, {"ipcp", 0x8021}, {"ipv6cp", 0x8057},
    {"lcp", 0xc021}, {"pap", 0xc023},  {"chap", 0xc223}, {NULL, 0},
};

static const pks_field ppp_fields[] = {
    PKS_HEX("ppp.protocol", "Protocol", 0, 16, .role = PKS_ROLE_NEXT_PROTOCOL, .named_values = protocol_names,
            .forms = IS_UNCOMPRESSED),
};

static const pks_carried protocols[] = {
    {&pks_proto_ip, 0x0021}, {&pks_proto_ipv6, 0x0057}, {&pks_proto_mpls, 0x0281}, {&pks_proto_mpls, 0x0283},
    {NULL, 0x0001}, /* the padding protocol */
};

/* A protocol's number is odd, and its first byte may be left out where that is 0 (RFC 1661, section 6.5). */
static uint32_t measure(const uint8_t *header, uint8_t wanted G_GNUC_UNUSED)
{
    return header[0] & 1 ? 1 : 2;
}

static uint16_t protocol_of(const uint8_t *header)
{
    return header[0] & 1 ? header[0] : pks_load16(header);
}

static bool locate(const pks_field *field G_GNUC_UNUSED, const uint8_t *header G_GNUC_UNUSED, uint32_t size,
                   uint32_t *bit_offset G_GNUC_UNUSED)
{
    return size == 2;
}

static bool read_ppp(const uint8_t *at, uint32_t available, pks_header *header)
{
    header->header_bytes = measure(at, 0);
    if (header->header_bytes <= available)
        header->next = pks_carried_find(protocols, protocol_of(at));
    return true;
}

static void summarise_ppp(const uint8_t *header, uint32_t size G_GNUC_UNUSED, char *text, size_t text_size)
{
    const char *name = pks_value_name(protocol_names, protocol_of(header));
    snprintf(text, text_size, "%s%sprotocol 0x%04x", name ? name : "", name ? ", " : "", protocol_of(header));
}

static const pks_forms forms = {.locate = locate, .measure = measure};

const pks_proto pks_proto_ppp = {
    .name = "ppp",
    .label = "PPP",
    PKS_FIELDS(ppp_fields),
    .header_bytes = 1,
    .carries = protocols,
    .next_field = "ppp.protocol",
    .is_shim = true,
    .read = read_ppp,
    .forms = &forms,
    .summarise = summarise_ppp,
};
