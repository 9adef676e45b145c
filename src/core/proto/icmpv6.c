/* ICMPv6 (RFC 4443). */
#include "proto/table.h"

enum {
    UNREACHABLE = 1,
    TOO_BIG = 2,
    TIME_EXCEEDED = 3,
    PARAMETER_PROBLEM = 4,
    ECHO_REQUEST = 128,
    ECHO_REPLY = 129,
    MLD_QUERY = 130,
    MLD_REPORT = 131,
    MLD_DONE = 132,
    ROUTER_SOLICIT = 133,
    ROUTER_ADVERT = 134,
    NEIGHBOUR_SOLICIT = 135,
    NEIGHBOUR_ADVERT = 136,
    REDIRECT = 137,
    MLD2_REPORT = 143,
};

enum {
    HAS_ECHO = 1 << 0,
    HAS_MTU = 1 << 1,
    HAS_POINTER = 1 << 2,
    HAS_RESERVED = 1 << 3,
};

static const pks_named_value types[] = {
    {"unreachable", 1},        {"too-big", 2},          {"time-exceeded", 3},   {"parameter-problem", 4},
    {"echo-request", 128},     {"echo-reply", 129},     {"mld-query", 130},     {"mld-report", 131},
    {"mld-done", 132},         {"router-solicit", 133}, {"router-advert", 134}, {"neighbour-solicit", 135},
    {"neighbour-advert", 136}, {"redirect", 137},       {"mld2-report", 143},   {NULL, 0},
};

static const pks_field fields[] = {
    PKS_NUMBER("icmpv6.type", "Type", 0, 8, .default_text = "128", .named_values = types),
    PKS_NUMBER("icmpv6.code", "Code", 8, 8),
    PKS_CHECKSUM("icmpv6.checksum", 16),
    PKS_HEX("icmpv6.echo.identifier", "Identifier", 32, 16, .forms = HAS_ECHO),
    PKS_NUMBER("icmpv6.echo.sequence_number", "Sequence number", 48, 16, .forms = HAS_ECHO),
    PKS_NUMBER("icmpv6.mtu", "MTU (too big)", 32, 32, .forms = HAS_MTU),
    PKS_NUMBER("icmpv6.pointer", "Pointer (parameter problem)", 32, 32, .forms = HAS_POINTER),
    PKS_HEX("icmpv6.reserved", "Reserved word", 32, 32, .forms = HAS_RESERVED),
};

static const pks_carried bodies[] = {
    {&pks_proto_rs, ROUTER_SOLICIT},
    {&pks_proto_ra, ROUTER_ADVERT},
    {&pks_proto_ns, NEIGHBOUR_SOLICIT},
    {&pks_proto_na, NEIGHBOUR_ADVERT},
    {&pks_proto_redirect, REDIRECT},
    {&pks_proto_ipv6, UNREACHABLE},
    {NULL, ECHO_REQUEST},
};

static unsigned forms_of(uint8_t type)
{
    switch (type) {
    case ECHO_REQUEST:
    case ECHO_REPLY:
        return HAS_ECHO;
    case TOO_BIG:
        return HAS_MTU;
    case PARAMETER_PROBLEM:
        return HAS_POINTER;
    case UNREACHABLE:
    case TIME_EXCEEDED:
    case ROUTER_SOLICIT:
    case NEIGHBOUR_SOLICIT:
    case REDIRECT:
        return HAS_RESERVED;
    default:
        return 0;
    }
}

static bool locate(const pks_field *field, const uint8_t *header, uint32_t size G_GNUC_UNUSED,
                   uint32_t *bit_offset G_GNUC_UNUSED)
{
    return field->forms & forms_of(header[0]);
}

static void select_type(uint8_t *header, uint8_t wanted)
{
    static const uint8_t candidates[] = {UNREACHABLE, TOO_BIG, PARAMETER_PROBLEM, ECHO_REQUEST};
    for (size_t i = 0; i < G_N_ELEMENTS(candidates) && wanted & ~forms_of(header[0]); i++)
        header[0] = candidates[i];
}

static uint32_t measure(const uint8_t *header, uint8_t wanted G_GNUC_UNUSED)
{
    return forms_of(header[0]) ? 8 : 4;
}

static bool read_header(const uint8_t *at, uint32_t available, pks_header *header)
{
    if (measure(at, 0) > available)
        return true;
    header->header_bytes = measure(at, 0);
    if (at[0] > ECHO_REPLY)
        header->next = pks_carried_find(bodies, at[0]);
    return true;
}

static bool carries_data(const uint8_t *header)
{
    return header[0] == ECHO_REQUEST || header[0] == ECHO_REPLY;
}

static bool find_quote(const uint8_t *at, uint32_t available, pks_quote *quote)
{
    if (available < 8 || at[0] < UNREACHABLE || at[0] > PARAMETER_PROBLEM)
        return false;
    quote->proto = &pks_proto_ipv6;
    pks_measure_quote(at, available, forms_of(at[0]) & HAS_RESERVED ? at[4] * 8u : 0, quote);
    return true;
}

/* Multicast listener discovery (RFC 3810). */
static void visit_groups(const uint8_t *frame, pks_span header, uint32_t end,
                         const pks_address_visitor *visitor)
{
    const uint32_t group = header.start + 8, sources = header.start + 28;
    uint8_t type = frame[header.start];
    if (type == MLD2_REPORT)
        pks_visit_group_records(visitor, frame, header.start, end, 16);
    if (type >= MLD_QUERY && type <= MLD_DONE)
        pks_visit_list(visitor, group, MIN(group + 16, end), 16);
    if (type == MLD_QUERY && sources <= end)
        pks_visit_list(visitor, sources, MIN(sources + pks_load16(frame + sources - 2) * 16u, end), 16);
}

#define WORD "00000000"
#define ADDRESS WORD WORD WORD WORD

/* An error quotes an empty UDP datagram between the default addresses. The others get an empty body. */
static const char *default_payload(const uint8_t *header)
{
    switch (header[0]) {
    case UNREACHABLE ... PARAMETER_PROBLEM:
        return "6000000000081140 20010002000000010000000000000001 20010002000000000000000000000001 "
               "c021c02000083f93";
    case MLD_QUERY ... MLD_DONE:
    case NEIGHBOUR_ADVERT:
        return WORD ADDRESS;
    case MLD2_REPORT:
        return WORD;
    case ROUTER_ADVERT:
        return WORD WORD WORD;
    case NEIGHBOUR_SOLICIT:
        return ADDRESS;
    case REDIRECT:
        return ADDRESS ADDRESS;
    default:
        return NULL;
    }
}

static void summarise(const uint8_t *header, uint32_t size G_GNUC_UNUSED, char *text, size_t text_size)
{
    const char *name = pks_value_name(types, header[0]);
    snprintf(text, text_size, "%s%stype %u, code %u", name ? name : "", name ? ", " : "", header[0],
             header[1]);
}

static const pks_forms forms = {locate, select_type, measure};

const pks_proto pks_proto_icmpv6 = {
    .name = "icmpv6",
    .label = "ICMPv6",
    PKS_FIELDS(fields),
    .header_bytes = 4,
    .carries = bodies,
    .next_field = "icmpv6.type",
    .checksum = {.covers = PKS_COVERS_PSEUDO_HEADER, .offset = 2, .protocol = 58},
    .read = read_header,
    .find_quote = find_quote,
    .carries_data = carries_data,
    .visit_addresses = visit_groups,
    .forms = &forms,
    .default_payload = default_payload,
    .summarise = summarise,
};
