/* The unauthenticated packets of STAMP (RFC 8762, RFC 8972) and TWAMP Light (RFC 5357). */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    PKS_STAMP_MIN_REPLY_BYTES = 38 /* some reflectors end with the sender's error estimate */
};

uint64_t pks_ntp_time(uint64_t utc_ns);

/* `bytes` is zeroed, and of 44 bytes or at least 48. */
void pks_stamp_write_request(uint8_t *bytes, size_t size, uint32_t sequence, uint64_t utc_ns);

typedef struct {
    uint32_t sequence;     /* the sender's, copied */
    uint64_t sent_ntp;     /* likewise */
    uint32_t own_sequence; /* the same again, or a stateful reflector's count */
    int64_t held_ns;       /* from arrival to reply, as the reflector tells it; may be nonsense */
} pks_stamp_reply;

/* False if it is too short. `utc_ns` is about now. */
bool pks_stamp_read_reply(const uint8_t *bytes, size_t size, uint64_t utc_ns, pks_stamp_reply *reply);
