/* LLDP (IEEE 802.1AB): the three TLVs that every message starts with, then the others as bytes. */
#include "proto/table.h"

enum {
    TLV_END,
    TLV_CHASSIS,
    TLV_PORT,
    TLV_TIME_TO_LIVE,
    TLV_OTHERS,
};

enum {
    CHASSIS_IS_MAC = 4,
    PORT_IS_MAC = 3,
    MAC_TLV_BYTES = 9,
    LEAST_BYTES = 12,
    DEFAULT_BYTES = 24,
};

/* A row's form is its TLV's place in the message, and its offset counts from there. */
static const pks_field fields[] = {
    PKS_NUMBER("lldp.chassis.subtype", "Kind of chassis ID", 16, 8, .default_text = "4",
               .forms = TLV_CHASSIS),
    PKS_MAC("lldp.chassis.id.mac", "Chassis MAC", 24, .default_from = "eth.src", .forms = TLV_CHASSIS),
    PKS_NUMBER("lldp.port.subtype", "Kind of port ID", 16, 8, .default_text = "3", .forms = TLV_PORT),
    PKS_MAC("lldp.port.id.mac", "Port MAC", 24, .default_from = "eth.src", .forms = TLV_PORT),
    PKS_NUMBER("lldp.time_to_live", "Time to live (s)", 16, 16, .default_text = "120",
               .forms = TLV_TIME_TO_LIVE),
    PKS_BYTES("lldp.tlvs", "Further TLVs, up to End (0000)", 0, .default_text = "0000", .forms = TLV_OTHERS),
};

static uint32_t tlv_bytes(const uint8_t *tlv)
{
    return 2 + (pks_load16(tlv) & 0x1ffu);
}

static bool locate(const pks_field *field, const uint8_t *header, uint32_t size, uint32_t *bit_offset)
{
    uint32_t at = 0;
    for (unsigned tlv = TLV_CHASSIS; tlv < field->forms && at + 2 <= size; tlv++)
        at += tlv_bytes(header + at);
    *bit_offset += at * 8;
    if (field->kind != PKS_KIND_MAC)
        return true;
    return at + MAC_TLV_BYTES <= size && tlv_bytes(header + at) == MAC_TLV_BYTES &&
           header[at + 2] == (field->forms == TLV_CHASSIS ? CHASSIS_IS_MAC : PORT_IS_MAC);
}

static uint32_t measure(const uint8_t *header G_GNUC_UNUSED, uint8_t wanted G_GNUC_UNUSED)
{
    return DEFAULT_BYTES;
}

static GBytes *compose(void)
{
    return pks_hex_parse("0207 04 000000000000 0407 03 000000000000 0602 0078 0000", NULL);
}

static bool read_header(const uint8_t *at, uint32_t available, pks_header *header)
{
    uint32_t end = 0;
    unsigned place = TLV_CHASSIS;
    for (bool has_ended = false; !has_ended && end + 2 <= available; place++) {
        if (place < TLV_OTHERS && (at[end] >> 1 != place || tlv_bytes(at + end) < 4))
            return false;
        has_ended = at[end] >> 1 == TLV_END;
        end += tlv_bytes(at + end);
    }
    header->header_bytes = end;
    return place >= TLV_OTHERS;
}

static void summarise(const uint8_t *header, uint32_t size, char *text, size_t text_size)
{
    pks_place place;
    pks_proto_locate(&pks_proto_lldp, pks_proto_field(&pks_proto_lldp, "lldp.time_to_live"), header, size,
                     &place);
    snprintf(text, text_size, "valid for %u s", (unsigned)pks_bits_get(header, place));
}

static const pks_forms forms = {.locate = locate, .measure = measure};

const pks_proto pks_proto_lldp = {
    .name = "lldp",
    .label = "LLDP",
    PKS_FIELDS(fields),
    .header_bytes = LEAST_BYTES,
    .is_message = true,
    .read = read_header,
    .forms = &forms,
    .compose = compose,
    .outer_defaults = PKS_DEFAULTS("eth.dst", "01:80:c2:00:00:0e"),
    .summarise = summarise,
};
