/* SCTP's common header (RFC 9260), also in UDP (RFC 6951). The chunks are payload. */
#include "base/crc32c.h"
#include "proto/table.h"

enum {
    HEADER_BYTES = 12,
    CHECKSUM_OFFSET = 8,
};

static const pks_field fields[] = {
    PKS_NUMBER("sctp.srcport", "Source port", 0, 16, .default_text = "49184"),
    PKS_NUMBER("sctp.dstport", "Destination port", 16, 16, .default_text = "49185"),
    PKS_HEX("sctp.verification_tag", "Verification tag", 32, 32, .default_text = "0x00000001"),
    PKS_HEX("sctp.checksum", "Checksum", 64, 32, .role = PKS_ROLE_CHECKSUM),
};

/* Its field counts as zeros, and the low byte is sent first (appendix A). */
static uint32_t compute_crc(const uint8_t *at, uint32_t size)
{
    uint8_t header[HEADER_BYTES] = {0};
    memcpy(header, at, CHECKSUM_OFFSET);
    return __builtin_bswap32(
        pks_crc32c(pks_crc32c(0, header, HEADER_BYTES), at + HEADER_BYTES, size - HEADER_BYTES));
}

static bool is_evident(const uint8_t *at, uint32_t available)
{
    return available >= HEADER_BYTES && pks_load32(at + CHECKSUM_OFFSET) == compute_crc(at, available);
}

/* A heartbeat, which belongs to no user's protocol. */
static const char *default_payload(const uint8_t *header G_GNUC_UNUSED)
{
    return "04000010 0001000c 0000000000000000";
}

static void fit_default_payload(uint8_t *payload, uint32_t size)
{
    const uint32_t head_bytes = 4; /* of the chunk, and of its parameter */
    if (size < 2 * head_bytes)
        return;
    pks_store16(payload + 2, (uint16_t)size);
    pks_store16(payload + head_bytes + 2, (uint16_t)(size - head_bytes));
}

static void summarise(const uint8_t *header, uint32_t size G_GNUC_UNUSED, char *text, size_t text_size)
{
    snprintf(text, text_size, "%u > %u", pks_load16(header), pks_load16(header + 2));
}

const pks_proto pks_proto_sctp = {
    .name = "sctp",
    .label = "SCTP",
    PKS_FIELDS(fields),
    .header_bytes = HEADER_BYTES,
    .ends = {0, 2, 2},
    .crc = {CHECKSUM_OFFSET, compute_crc},
    .is_evident = is_evident,
    .default_payload = default_payload,
    .fit_default_payload = fit_default_payload,
    .summarise = summarise,
};
