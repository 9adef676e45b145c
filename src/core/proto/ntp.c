/* NTP (RFC 5905). Times are 64-bit fixed-point seconds since 1900. */
#include "proto/messages.h"
#include "proto/table.h"

static const pks_named_value modes[] = {
    {"active", 1}, {"passive", 2}, {"client", 3}, {"server", 4}, {"broadcast", 5}, {NULL, 0},
};

static const pks_field fields[] = {
    PKS_NUMBER("ntp.flags.li", "Leap indicator", 0, 2),
    PKS_NUMBER("ntp.flags.vn", "Version", 2, 3, .default_text = "4"),
    PKS_NUMBER("ntp.flags.mode", "Mode", 5, 3, .default_text = "3", .named_values = modes),
    PKS_NUMBER("ntp.stratum", "Stratum", 8, 8),
    PKS_NUMBER("ntp.ppoll", "Poll exponent", 16, 8, .default_text = "6"),
    PKS_NUMBER("ntp.precision", "Precision exponent", 24, 8),
    PKS_NUMBER("ntp.rootdelay", "Root delay", 32, 32),
    PKS_NUMBER("ntp.rootdispersion", "Root dispersion", 64, 32),
    PKS_HEX("ntp.refid", "Reference", 96, 32),
    PKS_HEX("ntp.reftime", "Reference time", 128, 64),
    PKS_HEX("ntp.org", "Origin time", 192, 64),
    PKS_HEX("ntp.rec", "Receive time", 256, 64),
    PKS_HEX("ntp.xmt", "Transmit time", 320, 64),
};

static bool read_header(const uint8_t *at, uint32_t available G_GNUC_UNUSED, pks_header *header G_GNUC_UNUSED)
{
    unsigned mode = at[0] & 7u;
    return mode >= 1 && mode <= 5;
}

static void summarise(const uint8_t *header, uint32_t size G_GNUC_UNUSED, char *text, size_t text_size)
{
    snprintf(text, text_size, "%s, stratum %u", pks_value_name(modes, header[0] & 7u), header[1]);
}

const pks_proto pks_proto_ntp = {
    .name = "ntp",
    .label = "NTP",
    PKS_FIELDS(fields),
    .header_bytes = 48,
    .parent = &pks_proto_udp,
    .is_message = true,
    .is_application = true,
    .carries_data = pks_always_data,
    .read = read_header,
    .compose = pks_message_ntp_request,
    .summarise = summarise,
};
