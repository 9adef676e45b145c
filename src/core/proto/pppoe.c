/* PPP over Ethernet (RFC 2516), and PPP's protocol field (RFC 1661). Discovery's tags are payload. */
#include "proto/table.h"

enum {
    HEADER_BYTES = 6,
    SESSION_DATA = 0,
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
    PKS_HEX("ppp.protocol", "Protocol", 0, 16, .role = PKS_ROLE_NEXT_PROTOCOL,
            .named_values = protocol_names),
};

static const pks_carried protocols[] = {
    {&pks_proto_ip, 0x0021}, {&pks_proto_ipv6, 0x0057}, {&pks_proto_mpls, 0x0281}, {&pks_proto_mpls, 0x0283},
    {NULL, 0x0001}, /* the padding protocol */
};

static bool read_ppp(const uint8_t *at, uint32_t available G_GNUC_UNUSED, pks_header *header)
{
    header->next = pks_carried_find(protocols, pks_load16(at));
    return !(at[0] & 1); /* which would be a field compressed to one byte */
}

static void summarise_ppp(const uint8_t *header, uint32_t size G_GNUC_UNUSED, char *text, size_t text_size)
{
    const char *name = pks_value_name(protocol_names, pks_load16(header));
    snprintf(text, text_size, "%s%sprotocol 0x%04x", name ? name : "", name ? ", " : "", pks_load16(header));
}

const pks_proto pks_proto_ppp = {
    .name = "ppp",
    .label = "PPP",
    PKS_FIELDS(ppp_fields),
    .header_bytes = 2,
    .carries = protocols,
    .next_field = "ppp.protocol",
    .is_shim = true,
    .read = read_ppp,
    .summarise = summarise_ppp,
};
