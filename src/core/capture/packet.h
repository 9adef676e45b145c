/* A record as a capture file has it, before it is made an Ethernet frame. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    PKS_DLT_NO_PACKET = -1 /* a log entry or the like, which Wireshark numbers among the frames */
};

typedef struct {
    const uint8_t *bytes;
    uint32_t captured_bytes, size;
    uint64_t time_ns;
    int dlt;      /* its link type, by libpcap's number */
    bool has_fcs; /* by the file's word */
    bool has_mended_time;
    uint32_t interface, interface_count; /* 0 of 0 in a pcap */
} pks_packet;

typedef enum {
    PKS_READ_PACKET,
    PKS_READ_END,
    PKS_READ_FAILED, /* the stream ended inside a record, or the record is damaged */
} pks_read_status;
