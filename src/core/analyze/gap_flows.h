/* Whose frames a capture holds: each frame's flow and direction, and the largest flows in bounded memory. */
#pragma once

#include "base/units.h"
#include "capture/reader.h"

/* By the outermost IP header, or by the Ethernet header if there is none. */
typedef struct {
    uint8_t source[16], destination[16];
    uint16_t source_port, destination_port;
    uint16_t protocol;     /* IP's number, or the EtherType */
    uint8_t address_bytes; /* 4, 16 or 6 */
    bool has_ports;
} pks_flow_key;

typedef enum {
    PKS_SEGMENT_NONE,
    PKS_SEGMENT_DATA,
    PKS_SEGMENT_PURE_ACK,
} pks_segment_kind;

typedef struct {
    pks_segment_kind kind;
    bool has_numbers; /* it is TCP, and the rest was captured */
    uint8_t flags;
    uint16_t window;
    uint32_t number, ack_number, payload_bytes;
    uint32_t sacked_bytes; /* above ack_number, by the SACK blocks that were captured */
} pks_segment;

pks_segment pks_flow_key_read(const pks_record *record, pks_flow_key *key);
uint64_t pks_flow_key_hash(const pks_flow_key *key); /* its high bits are the best */

typedef struct {
    char text[64];
} pks_endpoint_text;

/* A negative port is left out. */
pks_endpoint_text pks_format_endpoint(const uint8_t *address, size_t address_bytes, int port);
pks_text pks_flow_protocol_name(const pks_flow_key *key);

typedef enum {
    PKS_DIRECTION_FORWARD,
    PKS_DIRECTION_REVERSE,
    PKS_DIRECTION_OTHER,
} pks_flow_direction;

/* The two ends of the first unicast frame, by MAC and by IP address. Start from zeros. */
typedef struct {
    pks_flow_key mac, ip;
} pks_link_ends;

pks_flow_direction pks_link_ends_place(pks_link_ends *ends, const uint8_t *frame, const pks_flow_key *key);

typedef struct {
    pks_flow_key key;
    uint64_t frames, bytes;
    uint64_t unseen_bytes; /* it may have had up to this many more before the table had room for it */
} pks_flow_total;

typedef struct pks_flow_table pks_flow_table;

pks_flow_table *pks_flow_table_new(void); /* free with g_free */
void pks_flow_table_add(pks_flow_table *table, const pks_flow_key *key, uint32_t bytes);

/* Fills `largest` with up to `most` flows, and gives how many the table holds. There were more if
 * *has_overflowed. */
size_t pks_flow_table_rank(pks_flow_table *table, pks_flow_total *largest, size_t most, bool *has_overflowed);
