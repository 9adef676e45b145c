#include "methods/stamp/packet.h"

#include "base/clock.h"
#include "plan/config/socket_config.h"

#define NTP_TO_UNIX_S UINT64_C(2208988800)

enum {
    AT_TIME = 4,
    AT_ERROR_ESTIMATE = 12,
    AT_RECEIVE_TIME = 16,
    AT_SENDER_SEQUENCE = 24,
    AT_SENDER_TIME = 28,

    PTP_FORMAT = 0x4000,
    UNSYNCHRONISED_ESTIMATE = 32 << 8 | 1, /* a second: only differences of our times are used */
    TLV_UNRECOGNISED = 0x80,
    TLV_PADDING = 1,
    DAY_S = 86400,
};

uint64_t pks_ntp_time(uint64_t utc_ns)
{
    return (utc_ns / PKS_NS_PER_S + NTP_TO_UNIX_S) << 32 | (utc_ns % PKS_NS_PER_S << 32) / PKS_NS_PER_S;
}

void pks_stamp_write_request(uint8_t *bytes, size_t size, uint32_t sequence, uint64_t utc_ns)
{
    uint64_t time = pks_ntp_time(utc_ns);
    pks_store32(bytes, sequence);
    pks_store32(bytes + AT_TIME, (uint32_t)(time >> 32));
    pks_store32(bytes + AT_TIME + 4, (uint32_t)time);
    pks_store16(bytes + AT_ERROR_ESTIMATE, UNSYNCHRONISED_ESTIMATE);
    if (size == PKS_STAMP_BYTES)
        return;
    pks_store16(bytes + PKS_STAMP_BYTES, TLV_UNRECOGNISED << 8 | TLV_PADDING);
    pks_store16(bytes + PKS_STAMP_BYTES + 2, (uint16_t)(size - PKS_STAMP_BYTES - 4));
}

/* Some reflectors copy the sender's Z bit whatever they write. PTP's epoch gives those away. */
static bool has_ptp_times(const uint8_t *bytes, uint64_t utc_ns)
{
    int64_t from_unix_s = (int64_t)pks_load32(bytes + AT_TIME) - (int64_t)(utc_ns / PKS_NS_PER_S);
    return pks_load32(bytes + AT_TIME + 4) < PKS_NS_PER_S &&
           pks_load32(bytes + AT_RECEIVE_TIME + 4) < PKS_NS_PER_S &&
           (pks_load16(bytes + AT_ERROR_ESTIMATE) & PTP_FORMAT || ABS(from_unix_s) < DAY_S);
}

bool pks_stamp_read_reply(const uint8_t *bytes, size_t size, uint64_t utc_ns, pks_stamp_reply *reply)
{
    if (size < PKS_STAMP_MIN_REPLY_BYTES)
        return false;
    int64_t seconds = (int32_t)(pks_load32(bytes + AT_TIME) - pks_load32(bytes + AT_RECEIVE_TIME));
    int64_t fraction = (int64_t)pks_load32(bytes + AT_TIME + 4) - pks_load32(bytes + AT_RECEIVE_TIME + 4);
    if (!has_ptp_times(bytes, utc_ns))
        fraction = fraction * (int64_t)PKS_NS_PER_S / (INT64_C(1) << 32);
    *reply = (pks_stamp_reply){
        .sequence = pks_load32(bytes + AT_SENDER_SEQUENCE),
        .sent_ntp =
            (uint64_t)pks_load32(bytes + AT_SENDER_TIME) << 32 | pks_load32(bytes + AT_SENDER_TIME + 4),
        .own_sequence = pks_load32(bytes),
        .held_ns = seconds * (int64_t)PKS_NS_PER_S + fraction,
    };
    return true;
}
