/* RTP and its header extension (RFC 3550). In a capture it is known by its port, 5004, or on the
 * user's word. */
#include "proto/table.h"

enum {
    HEADER_BYTES = 12,
    HAS_EXTENSION = 0x10,
};

static const pks_named_value payload_types[] = {
    {"pcmu", 0}, {"gsm", 3}, {"g723", 4}, {"pcma", 8}, {"g722", 9}, {"g729", 18}, {NULL, 0},
};

static const pks_field rtp_fields[] = {
    PKS_NUMBER("rtp.version", "Version", 0, 2, .default_text = "2"),
    PKS_NUMBER("rtp.padding", "Padding", 2, 1),
    PKS_NUMBER("rtp.ext", "Extension", 3, 1, .role = PKS_ROLE_NEXT_PROTOCOL),
    PKS_NUMBER("rtp.cc", "CSRC count", 4, 4, .role = PKS_ROLE_HEADER_LENGTH),
    PKS_NUMBER("rtp.marker", "Marker", 8, 1),
    PKS_NUMBER("rtp.p_type", "Payload type", 9, 7, .default_text = "8", .named_values = payload_types),
    PKS_NUMBER("rtp.seq", "Sequence number", 16, 16),
    PKS_NUMBER("rtp.timestamp", "Timestamp", 32, 32),
    PKS_HEX("rtp.ssrc", "SSRC", 64, 32, .default_text = "0x00000001"),
    PKS_BYTES("rtp.csrc.item", "CSRC list", 96),
};

static const pks_carried extension[] = {{&pks_proto_rtpext, 1}, {NULL, 0}};

static bool read_rtp(const uint8_t *at, uint32_t available G_GNUC_UNUSED, pks_header *header)
{
    header->header_bytes = HEADER_BYTES + (at[0] & 15u) * 4;
    header->next = at[0] & HAS_EXTENSION ? &pks_proto_rtpext : NULL;
    bool is_rtcp = at[1] >= 200 && at[1] <= 213; /* RFC 5761, section 4 */
    return at[0] >> 6 == 2 && !is_rtcp;
}

static void summarise(const uint8_t *header, uint32_t size G_GNUC_UNUSED, char *text, size_t text_size)
{
    snprintf(text, text_size, "type %u, sequence %u", header[1] & 0x7fu, pks_load16(header + 2));
}

const pks_proto pks_proto_rtp = {
    .name = "rtp",
    .label = "RTP",
    PKS_FIELDS(rtp_fields),
    .header_bytes = HEADER_BYTES,
    .carries = extension,
    .next_field = "rtp.ext",
    .options = {.unit = 4},
    .has_no_fixed_port = true,
    .carries_data = pks_always_data,
    .read = read_rtp,
    .summarise = summarise,
};

static const pks_field extension_fields[] = {
    PKS_HEX("rtp.ext.profile", "Profile", 0, 16),
    PKS_NUMBER("rtp.ext.len", "Length (4 bytes each)", 16, 16, .role = PKS_ROLE_HEADER_LENGTH),
    PKS_BYTES("rtp.hdr_ext", "Extension", 32),
};

static bool read_extension(const uint8_t *at, uint32_t available G_GNUC_UNUSED, pks_header *header)
{
    header->header_bytes += pks_load16(at + 2) * 4u;
    return true;
}

const pks_proto pks_proto_rtpext = {
    .name = "rtpext",
    .label = "RTP header extension",
    PKS_FIELDS(extension_fields),
    .header_bytes = 4,
    .parent = &pks_proto_rtp,
    .options = {.unit = 4},
    .carries_data = pks_always_data,
    .read = read_extension,
};
