/* TCP (RFC 9293). */
#include "proto/table.h"

enum {
    HEADER_BYTES = 20
};

static const pks_named_value flag_names[] = {
    {"fin", 0x01},     {"syn", 0x02},     {"rst", 0x04}, {"psh", 0x08},     {"ack", 0x10},
    {"urg", 0x20},     {"ece", 0x40},     {"cwr", 0x80}, {"fin-ack", 0x11}, {"syn-ack", 0x12},
    {"rst-ack", 0x14}, {"psh-ack", 0x18}, {"none", 0},   {NULL, 0},
};

static const pks_field fields[] = {
    PKS_NUMBER("tcp.srcport", "Source port", 0, 16, .default_text = "49184"),
    PKS_NUMBER("tcp.dstport", "Destination port", 16, 16, .default_text = "49185"),
    PKS_NUMBER("tcp.seq", "Sequence number", 32, 32),
    PKS_NUMBER("tcp.ack", "Acknowledgement number", 64, 32),
    PKS_NUMBER("tcp.hdr_len", "Header length", 96, 4, .role = PKS_ROLE_HEADER_LENGTH, .unit = 4),
    PKS_HEX("tcp.flags", "Flags", 100, 12, .default_text = "0x010", .named_values = flag_names),
    PKS_FLAG("tcp.flags.ae", "AE", 103),
    PKS_FLAG("tcp.flags.cwr", "CWR", 104),
    PKS_FLAG("tcp.flags.ece", "ECE", 105),
    PKS_FLAG("tcp.flags.urg", "URG", 106),
    PKS_FLAG("tcp.flags.ack", "ACK", 107),
    PKS_FLAG("tcp.flags.push", "PSH", 108),
    PKS_FLAG("tcp.flags.reset", "RST", 109),
    PKS_FLAG("tcp.flags.syn", "SYN", 110),
    PKS_FLAG("tcp.flags.fin", "FIN", 111),
    PKS_NUMBER("tcp.window_size_value", "Window", 112, 16, .default_text = "65535"),
    PKS_CHECKSUM("tcp.checksum", 128),
    PKS_NUMBER("tcp.urgent_pointer", "Urgent pointer", 144, 16),
    PKS_BYTES("tcp.options", "Options", 160),
};

static bool read_header(const uint8_t *at, uint32_t available G_GNUC_UNUSED, pks_header *header)
{
    header->header_bytes = (at[12] >> 4) * 4u;
    return header->header_bytes >= HEADER_BYTES;
}

static void summarise(const uint8_t *header, uint32_t size G_GNUC_UNUSED, char *text, size_t text_size)
{
    snprintf(text, text_size, "%u > %u", pks_load16(header), pks_load16(header + 2));
    for (unsigned bit = 0; bit < 8; bit++) {
        if (header[13] >> bit & 1) {
            g_strlcat(text, " ", text_size);
            g_strlcat(text, pks_value_name(flag_names, 1u << bit), text_size);
        }
    }
}

uint32_t pks_tcp_find_option(const uint8_t *header, uint32_t size, uint8_t kind)
{
    const uint8_t end = 0, nop = 1;
    for (uint32_t at = pks_proto_tcp.header_bytes; at + 2 <= size && header[at] != end;
         at += header[at] == nop ? 1 : MAX(header[at + 1], 1u))
        if (header[at] == kind)
            return at;
    return 0;
}

/* RFC 2385 and RFC 5925. */
static pks_coverage find_keyed_cover(const uint8_t *header, uint32_t size)
{
    const uint8_t md5 = 19, authentication = 29;
    bool is_signed =
        pks_tcp_find_option(header, size, md5) || pks_tcp_find_option(header, size, authentication);
    return is_signed ? PKS_COVERS_PSEUDO_HEADER : PKS_COVERS_NOTHING;
}

const pks_proto pks_proto_tcp = {
    .name = "tcp",
    .label = "TCP",
    PKS_FIELDS(fields),
    .header_bytes = HEADER_BYTES,
    .options = {.unit = 4, .bias = HEADER_BYTES},
    .checksum = {.covers = PKS_COVERS_PSEUDO_HEADER, .offset = 16, .protocol = 6},
    .ends = {0, 2, 2},
    .carries_data = pks_always_data,
    .find_keyed_cover = find_keyed_cover,
    .read = read_header,
    .summarise = summarise,
};
