/* A DNS header and its first question (RFC 1035). Any records are payload. */
#include "proto/messages.h"
#include "proto/table.h"

enum {
    NAME_OFFSET = 12,
    TYPE_AND_CLASS_BYTES = 4,
    MAX_LABEL_BYTES = 63,
};

static const pks_named_value types[] = {
    {"a", 1},    {"ns", 2},    {"cname", 5}, {"soa", 6},   {"ptr", 12}, {"mx", 15},
    {"txt", 16}, {"aaaa", 28}, {"srv", 33},  {"any", 255}, {NULL, 0},
};

static const pks_field fields[] = {
    PKS_HEX("dns.id", "Transaction", 0, 16, .default_text = "0x0001"),
    PKS_HEX("dns.flags", "Flags", 16, 16, .default_text = "0x0100"),
    PKS_NUMBER("dns.count.queries", "Questions", 32, 16, .default_text = "1"),
    PKS_NUMBER("dns.count.answers", "Answers", 48, 16),
    PKS_NUMBER("dns.count.auth_rr", "Authority records", 64, 16),
    PKS_NUMBER("dns.count.add_rr", "Additional records", 80, 16),
    PKS_BYTES("dns.qry.name", "Name", 96, .default_text = "example.com", .notation = PKS_BYTES_DOMAIN_NAME),
    PKS_NUMBER("dns.qry.type", "Type", 96, 16, .default_text = "1", .named_values = types),
    PKS_HEX("dns.qry.class", "Class", 112, 16, .default_text = "0x0001"),
};

static bool read_header(const uint8_t *at, uint32_t available, pks_header *header)
{
    uint32_t end = NAME_OFFSET;
    while (end < available && at[end] != 0 && at[end] <= MAX_LABEL_BYTES)
        end += 1u + at[end];
    header->header_bytes = end + 1 + TYPE_AND_CLASS_BYTES;
    return pks_load16(at + 4) > 0 && end < available && at[end] == 0;
}

static void summarise(const uint8_t *header, uint32_t size, char *text, size_t text_size)
{
    g_autofree char *name = pks_field_format_bytes(pks_proto_field(&pks_proto_dns, "dns.qry.name"),
                                                   header + NAME_OFFSET, size - pks_proto_dns.header_bytes);
    snprintf(text, text_size, "%s for %s", header[2] & 0x80 ? "response" : "query", name);
}

const pks_proto pks_proto_dns = {
    .name = "dns",
    .label = "DNS",
    PKS_FIELDS(fields),
    .header_bytes = NAME_OFFSET + TYPE_AND_CLASS_BYTES,
    .parent = &pks_proto_udp,
    .is_message = true,
    .is_application = true,
    .carries_data = pks_always_data,
    .read = read_header,
    .compose = pks_message_dns_query,
    .summarise = summarise,
};
