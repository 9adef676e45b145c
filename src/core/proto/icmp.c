/* ICMP (RFC 792, 950, 1191). */
#include "proto/table.h"

enum {
    ECHO_REPLY = 0,
    UNREACHABLE = 3,
    SOURCE_QUENCH = 4,
    REDIRECT = 5,
    ECHO_REQUEST = 8,
    ROUTER_ADVERT = 9,
    ROUTER_SOLICIT = 10,
    TIME_EXCEEDED = 11,
    PARAMETER_PROBLEM = 12,
    TIMESTAMP = 13,
    MASK_REQUEST = 17,
    CODE_NEEDS_FRAGMENTING = 4,
};

enum {
    HAS_IDENT = 1 << 0,
    HAS_UNUSED = 1 << 1,
    HAS_MTU = 1 << 2,
    HAS_GATEWAY = 1 << 3,
    HAS_POINTER = 1 << 4,
    HAS_TIMES = 1 << 5,
    HAS_MASK = 1 << 6,
};

static const pks_named_value types[] = {
    {"echo-reply", 0},         {"unreachable", 3},
    {"source-quench", 4},      {"redirect", 5},
    {"echo-request", 8},       {"router-advert", 9},
    {"router-solicit", 10},    {"time-exceeded", 11},
    {"parameter-problem", 12}, {"timestamp", 13},
    {"timestamp-reply", 14},   {"mask-request", 17},
    {"mask-reply", 18},        {NULL, 0},
};

static const pks_named_value unreachable_codes[] = {
    {"net-unreachable", 0},
    {"host-unreachable", 1},
    {"protocol-unreachable", 2},
    {"port-unreachable", 3},
    {"fragmentation-needed", 4},
    {"source-route-failed", 5},
    {"net-unknown", 6},
    {"host-unknown", 7},
    {"host-isolated", 8},
    {"net-prohibited", 9},
    {"host-prohibited", 10},
    {"net-tos", 11},
    {"host-tos", 12},
    {"prohibited", 13},
    {"precedence-violation", 14},
    {"precedence-cutoff", 15},
    {NULL, 0},
};

static const pks_field fields[] = {
    PKS_NUMBER("icmp.type", "Type", 0, 8, .default_text = "8", .named_values = types),
    PKS_NUMBER("icmp.code", "Code", 8, 8, .named_values = unreachable_codes),
    PKS_CHECKSUM("icmp.checksum", 16),
    PKS_NUMBER("icmp.ident", "Identifier", 32, 16, .forms = HAS_IDENT),
    PKS_NUMBER("icmp.seq", "Sequence number", 48, 16, .forms = HAS_IDENT),
    PKS_HEX("icmp.unused", "Unused word (errors)", 32, 32, .forms = HAS_UNUSED),
    PKS_NUMBER("icmp.mtu", "Next hop's MTU (unreachable)", 48, 16, .is_part = true, .forms = HAS_MTU),
    PKS_NUMBER("icmp.pointer", "Pointer (parameter problem)", 32, 8, .is_part = true, .forms = HAS_POINTER),
    PKS_IPV4("icmp.redir_gw", "Gateway (redirect)", 32, .forms = HAS_GATEWAY),
    PKS_NUMBER("icmp.originate_timestamp", "Originate timestamp", 64, 32, .forms = HAS_TIMES),
    PKS_NUMBER("icmp.receive_timestamp", "Receive timestamp", 96, 32, .forms = HAS_TIMES),
    PKS_NUMBER("icmp.transmit_timestamp", "Transmit timestamp", 128, 32, .forms = HAS_TIMES),
    PKS_IPV4("icmp.address_mask", "Address mask", 64, .forms = HAS_MASK, .is_mask = true),
};

static unsigned forms_of(uint8_t type)
{
    switch (type) {
    case UNREACHABLE:
        return HAS_UNUSED | HAS_MTU;
    case REDIRECT:
        return HAS_GATEWAY;
    case PARAMETER_PROBLEM:
        return HAS_UNUSED | HAS_POINTER;
    case TIMESTAMP:
    case TIMESTAMP + 1:
        return HAS_IDENT | HAS_TIMES;
    case MASK_REQUEST:
    case MASK_REQUEST + 1:
        return HAS_IDENT | HAS_MASK;
    case SOURCE_QUENCH:
    case ROUTER_ADVERT:
    case ROUTER_SOLICIT:
    case TIME_EXCEEDED:
        return HAS_UNUSED;
    default:
        return HAS_IDENT;
    }
}

static bool locate(const pks_field *field, const uint8_t *header, uint32_t size G_GNUC_UNUSED,
                   uint32_t *bit_offset G_GNUC_UNUSED)
{
    return field->forms & forms_of(header[0]);
}

static void select_type(uint8_t *header, uint8_t wanted)
{
    static const uint8_t candidates[] = {UNREACHABLE, REDIRECT, PARAMETER_PROBLEM, TIMESTAMP, MASK_REQUEST};
    for (size_t i = 0; i < G_N_ELEMENTS(candidates) && wanted & ~forms_of(header[0]); i++)
        header[0] = candidates[i];
    if (wanted & HAS_MTU)
        header[1] = CODE_NEEDS_FRAGMENTING;
}

static uint32_t measure(const uint8_t *header, uint8_t wanted G_GNUC_UNUSED)
{
    unsigned forms = forms_of(header[0]);
    return forms & HAS_TIMES ? 20 : forms & HAS_MASK ? 12 : 8;
}

static bool read_header(const uint8_t *at, uint32_t available, pks_header *header)
{
    if (measure(at, 0) <= available)
        header->header_bytes = measure(at, 0);
    return true;
}

static bool is_error(const uint8_t *header)
{
    static const uint8_t errors[] = {UNREACHABLE, SOURCE_QUENCH, REDIRECT, TIME_EXCEEDED, PARAMETER_PROBLEM};
    return memchr(errors, header[0], sizeof errors);
}

static bool carries_data(const uint8_t *header)
{
    return header[0] == ECHO_REQUEST || header[0] == ECHO_REPLY;
}

static bool find_quote(const uint8_t *at, uint32_t available, pks_quote *quote)
{
    quote->proto = &pks_proto_ip;
    pks_measure_quote(at, available, at[0] == REDIRECT ? 0 : at[5] * 4u, quote);
    return is_error(at);
}

/* An error quotes the packet that caused it: here an empty UDP datagram between the default addresses. */
static const char *default_payload(const uint8_t *header)
{
    return is_error(header) ? "4500001c000000004011eea9c6130001c6120001 c021c0200008f373" : NULL;
}

static void summarise(const uint8_t *header, uint32_t size G_GNUC_UNUSED, char *text, size_t text_size)
{
    const char *name = pks_value_name(types, header[0]);
    snprintf(text, text_size, "%s%stype %u, code %u", name ? name : "", name ? ", " : "", header[0],
             header[1]);
}

static const pks_carried quoted[] = {{&pks_proto_ip, UNREACHABLE}, {NULL, ECHO_REQUEST}};
static const pks_forms forms = {locate, select_type, measure};

const pks_proto pks_proto_icmp = {
    .name = "icmp",
    .label = "ICMP",
    PKS_FIELDS(fields),
    .header_bytes = 8,
    .carries = quoted,
    .next_field = "icmp.type",
    .checksum = {.covers = PKS_COVERS_MESSAGE, .offset = 2},
    .read = read_header,
    .find_quote = find_quote,
    .carries_data = carries_data,
    .forms = &forms,
    .default_payload = default_payload,
    .summarise = summarise,
};
