/* GTP-U with its extension headers (3GPP TS 29.281), among them 5G's PDU session container (TS 38.415). */
#include "proto/table.h"

enum {
    HEADER_BYTES = 8,
    EXTENSIONS_OFFSET = 12,
    VERSION_AND_TYPE = 0x30,
    ECHO_REQUEST = 1,
    USER_PACKET = 255,
    SESSION_CONTAINER = 0x85,
};

/* The first three are the header's own flags. Any of them adds a word that has room for all. */
enum {
    HAS_NPDU = 0x01,
    HAS_SEQUENCE = 0x02,
    HAS_EXTENSIONS = 0x04,
    OPTIONAL_FLAGS = HAS_NPDU | HAS_SEQUENCE | HAS_EXTENSIONS,
    HAS_SESSION = 0x08,
};

static const pks_named_value messages[] = {
    {"echo-request", ECHO_REQUEST},
    {"echo-response", 2},
    {"error", 26},
    {"end-marker", 254},
    {"t-pdu", USER_PACKET},
    {NULL, 0},
};

static const pks_named_value directions[] = {{"downlink", 0}, {"uplink", 1}, {NULL, 0}};

static const pks_field fields[] = {
    PKS_HEX("gtp.flags", "Flags", 0, 8, .default_text = "0x30"),
    PKS_HEX("gtp.message", "Message type", 8, 8, .role = PKS_ROLE_NEXT_PROTOCOL, .named_values = messages),
    PKS_NUMBER("gtp.length", "Length", 16, 16, .role = PKS_ROLE_LENGTH),
    PKS_HEX("gtp.teid", "Tunnel endpoint", 32, 32, .default_text = "0x00000001"),
    PKS_HEX("gtp.seq_number", "Sequence number", 64, 16, .forms = HAS_SEQUENCE),
    PKS_HEX("gtp.npdu_number", "N-PDU number", 80, 8, .forms = HAS_NPDU),
    PKS_HEX("gtp.ext_hdr.next", "Type of the first extension", 88, 8, .default_text = "0x85",
            .forms = HAS_EXTENSIONS),
    PKS_NUMBER("gtp.ext_hdr.pdu_ses_con.pdu_type", "Direction (5G)", 8, 4, .named_values = directions,
               .forms = HAS_SESSION),
    PKS_NUMBER("gtp.ext_hdr.pdu_ses_con.qos_flow_id", "QoS flow (5G)", 18, 6, .forms = HAS_SESSION),
    PKS_BYTES("gtp.ext_hdr", "Extensions, each ending in the next one's type", 96, .default_text = "01000000",
              .forms = HAS_EXTENSIONS),
};

/* Where the first extension of a type starts; for type 0, where they all end. 0 if there is no such place. */
static uint32_t find_extension(const uint8_t *header, uint32_t size, uint8_t type)
{
    for (uint32_t at = EXTENSIONS_OFFSET; at <= size; at += header[at] * 4u) {
        if (header[at - 1] == type)
            return at;
        if (header[at - 1] == 0 || at == size || header[at] == 0)
            break;
    }
    return 0;
}

static bool locate(const pks_field *field, const uint8_t *header, uint32_t size, uint32_t *bit_offset)
{
    if (field->forms != HAS_SESSION)
        return header[0] & field->forms;
    uint32_t at = header[0] & HAS_EXTENSIONS ? find_extension(header, size, SESSION_CONTAINER) : 0;
    *bit_offset += at * 8;
    return at;
}

static void set_flags(uint8_t *header, uint8_t wanted)
{
    header[0] |= (uint8_t)((wanted & OPTIONAL_FLAGS) | (wanted & HAS_SESSION ? HAS_EXTENSIONS : 0));
}

static uint32_t measure(const uint8_t *header, uint8_t wanted G_GNUC_UNUSED)
{
    return header[0] & OPTIONAL_FLAGS ? EXTENSIONS_OFFSET : HEADER_BYTES;
}

static bool read_header(const uint8_t *at, uint32_t available, pks_header *header)
{
    uint32_t end = at[0] & HAS_EXTENSIONS ? find_extension(at, available, 0) : measure(at, 0);
    header->header_bytes = end;
    header->claimed_bytes = HEADER_BYTES + pks_load16(at + 2);
    if (at[1] == USER_PACKET && end < available)
        header->next = at[end] >> 4 == 6 ? &pks_proto_ipv6 : &pks_proto_ip;
    /* It need not be IP: a session may carry Ethernet, or anything. */
    if (header->next && !header->next->is_evident(at + end, available - end))
        header->next = NULL;
    return end && (at[0] & 0xf0) == VERSION_AND_TYPE && header->claimed_bytes >= available;
}

static void summarise(const uint8_t *header, uint32_t size G_GNUC_UNUSED, char *text, size_t text_size)
{
    const char *name = pks_value_name(messages, header[1]);
    snprintf(text, text_size, "%s, tunnel 0x%08x", name ? name : "message", pks_load32(header + 4));
}

static const pks_carried carried[] = {
    {&pks_proto_ip, USER_PACKET}, {&pks_proto_ipv6, USER_PACKET}, {NULL, ECHO_REQUEST}};
static const pks_forms forms = {locate, set_flags, measure};

const pks_proto pks_proto_gtp = {
    .name = "gtp",
    .label = "GTP-U",
    PKS_FIELDS(fields),
    .header_bytes = HEADER_BYTES,
    .carries = carried,
    .next_field = "gtp.message",
    .parent = &pks_proto_udp,
    .length = {.offset = 2, .start = HEADER_BYTES},
    .options = {.unit = 4},
    .read = read_header,
    .forms = &forms,
    .outer_defaults = PKS_DEFAULTS("udp.srcport", "2152"),
    .summarise = summarise,
};
