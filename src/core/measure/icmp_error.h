/* ICMP errors. One that quotes a whole test frame ends in its signature, though the frame was not delivered.
 */
#pragma once

#include "base/address.h"
#include "base/bits.h"
#include "base/limits.h"

typedef struct {
    uint8_t type, code;
    uint32_t mtu; /* where the error gives one */
    pks_address sender;
    uint32_t quote_offset;
} pks_icmp_error;

bool pks_icmp_error_read(const uint8_t *frame, uint32_t size, pks_icmp_error *error);

static inline const uint8_t *pks_type_behind_tags(const uint8_t *frame)
{
    const uint8_t *type = frame + PKS_ETH_TYPE_OFFSET;
    for (int tags = 0; tags < 2 && (pks_load16(type) == 0x8100 || pks_load16(type) == 0x88a8); tags++)
        type += PKS_VLAN_TAG_BYTES;
    return type;
}

/* Rules out most test frames at once. */
static inline bool pks_may_be_icmp(const uint8_t *frame)
{
    const uint8_t *type = pks_type_behind_tags(frame);
    if (pks_load16(type) == 0x0800)
        return type[2 + 9] == 1;
    return pks_load16(type) != 0x86dd || (type[2 + 6] != 6 && type[2 + 6] != 17);
}

/* Whether the quote is a whole packet with right checksums. An error that was itself signed has no such
 * quote. */
bool pks_icmp_error_quotes_whole_packet(const pks_icmp_error *error, const uint8_t *frame, uint32_t size);

/* "network unreachable from 198.18.0.1". */
char *pks_icmp_error_describe(const pks_icmp_error *error);
