/* IGMP versions 1 to 3 (RFC 1112, 2236, 3376). A version 3 report's later records are payload. */
#include "proto/table.h"

enum {
    QUERY = 0x11,
    REPORT_V1 = 0x12,
    REPORT_V2 = 0x16,
    LEAVE = 0x17,
    REPORT_V3 = 0x22,
};

enum {
    SHORT_BYTES = 8,
    QUERY_V3_BYTES = 12,
    REPORT_V3_BYTES = 16, /* with one record */
};

enum {
    HAS_GROUP = 1 << 0,
    HAS_TIME = 1 << 1,
    HAS_QUERIER = 1 << 2,
    HAS_SOURCES = 1 << 3,
    HAS_RECORD = 1 << 4,
};

static const pks_named_value types[] = {
    {"query", QUERY}, {"report-v1", REPORT_V1}, {"report-v2", REPORT_V2},
    {"leave", LEAVE}, {"report-v3", REPORT_V3}, {NULL, 0},
};

static const pks_named_value record_types[] = {
    {"is-include", 1}, {"is-exclude", 2}, {"to-include", 3}, {"to-exclude", 4},
    {"allow", 5},      {"block", 6},      {NULL, 0},
};

static const pks_field fields[] = {
    PKS_HEX("igmp.type", "Type", 0, 8, .default_text = "0x16", .named_values = types),
    PKS_NUMBER("igmp.max_resp", "Response time (0.1 s each; 0 in v1)", 8, 8, .default_text = "100",
               .forms = HAS_TIME),
    PKS_CHECKSUM("igmp.checksum", 16),
    PKS_IPV4("igmp.maddr", "Group", 32, .default_text = "233.252.0.1", .forms = HAS_GROUP),
    PKS_NUMBER("igmp.s", "Suppress routers (v3 query)", 68, 1, .forms = HAS_QUERIER),
    PKS_NUMBER("igmp.qrv", "Robustness (v3 query)", 69, 3, .default_text = "2", .forms = HAS_QUERIER),
    PKS_NUMBER("igmp.qqic", "Query interval (v3 query)", 72, 8, .default_text = "125", .forms = HAS_QUERIER),
    PKS_NUMBER("igmp.num_grp_recs", "Records (v3 report)", 48, 16, .default_text = "1", .forms = HAS_RECORD),
    PKS_NUMBER("igmp.record_type", "Record type (v3 report)", 64, 8, .default_text = "4",
               .named_values = record_types, .forms = HAS_RECORD),
    PKS_NUMBER("igmp.aux_data_len", "Auxiliary words (v3 report)", 72, 8, .forms = HAS_RECORD),
    PKS_NUMBER("igmp.num_src", "Source count (v3)", 80, 16, .role = PKS_ROLE_HEADER_LENGTH,
               .forms = HAS_SOURCES),
    PKS_BYTES("igmp.saddr", "Sources (v3)", 96, .forms = HAS_SOURCES, .notation = PKS_BYTES_IPV4_LIST),
};

static unsigned forms_of(uint8_t type, uint32_t size)
{
    switch (type) {
    case QUERY:
        return HAS_GROUP | HAS_TIME | (size >= QUERY_V3_BYTES ? HAS_QUERIER | HAS_SOURCES : 0);
    case REPORT_V3:
        return HAS_GROUP | HAS_RECORD | HAS_SOURCES;
    case REPORT_V1:
    case REPORT_V2:
    case LEAVE:
        return HAS_GROUP;
    default:
        return HAS_GROUP | HAS_TIME;
    }
}

static bool locate(const pks_field *field, const uint8_t *header, uint32_t size, uint32_t *bit_offset)
{
    if (header[0] == REPORT_V3 && field->kind == PKS_KIND_IPV4)
        *bit_offset = (REPORT_V3_BYTES - 4) * 8;
    if (header[0] == REPORT_V3 && field->kind == PKS_KIND_BYTES)
        *bit_offset = REPORT_V3_BYTES * 8;
    return field->forms & forms_of(header[0], size);
}

static void select_type(uint8_t *header, uint8_t wanted)
{
    if (wanted & (HAS_TIME | HAS_QUERIER))
        header[0] = QUERY;
    else if (wanted & (HAS_RECORD | HAS_SOURCES))
        header[0] = REPORT_V3;
}

static uint32_t measure(const uint8_t *header, uint8_t wanted)
{
    if (header[0] == REPORT_V3)
        return REPORT_V3_BYTES;
    return header[0] == QUERY && wanted & (HAS_QUERIER | HAS_SOURCES) ? QUERY_V3_BYTES : SHORT_BYTES;
}

static bool read_header(const uint8_t *at, uint32_t available, pks_header *header)
{
    uint32_t fixed = measure(at, HAS_SOURCES);
    if (fixed > SHORT_BYTES && fixed <= available)
        header->header_bytes = fixed + 4 * MIN(pks_load16(at + 10), (available - fixed) / 4);
    return true;
}

static void visit_sources(const uint8_t *frame, pks_span header, uint32_t end,
                          const pks_address_visitor *visitor)
{
    if (frame[header.start] == REPORT_V3)
        pks_visit_group_records(visitor, frame, header.start, end, 4);
    else if (frame[header.start] == QUERY)
        pks_visit_list(visitor, header.start + QUERY_V3_BYTES, header.end, 4);
}

static bool destination(const uint8_t *header, pks_u128 *address)
{
    static const uint32_t all_systems = 0xe0000001, all_routers = 0xe0000002, all_v3_routers = 0xe0000016;
    uint32_t group = pks_load32(header + 4);
    if (header[0] == REPORT_V3 || header[0] == LEAVE)
        *address = header[0] == LEAVE ? all_routers : all_v3_routers;
    else
        *address = group ? group : all_systems;
    return true;
}

static void summarise(const uint8_t *header, uint32_t size, char *text, size_t text_size)
{
    const char *name = pks_value_name(types, header[0]);
    const uint8_t *group = header + (header[0] == REPORT_V3 && size >= REPORT_V3_BYTES ? 12 : 4);
    snprintf(text, text_size, "%s for %u.%u.%u.%u", name ? name : "message", group[0], group[1], group[2],
             group[3]);
}

static const pks_forms forms = {locate, select_type, measure};

const pks_proto pks_proto_igmp = {
    .name = "igmp",
    .label = "IGMP",
    PKS_FIELDS(fields),
    .header_bytes = SHORT_BYTES,
    .is_message = true,
    .options = {.unit = 4},
    .checksum = {.covers = PKS_COVERS_MESSAGE, .offset = 2},
    .read = read_header,
    .visit_addresses = visit_sources,
    .forms = &forms,
    /* The option is Router Alert (RFC 2113). */
    .outer_defaults = PKS_DEFAULTS("ip.ttl", "1", "ip.options", "94040000"),
    .steers = {"ip.dst", destination},
    .summarise = summarise,
};
