/* Turns received frames into the results of one run. It has no clock, thread or socket of its own.
 *
 * Each queue is fed by one thread, and any thread may read. Queues count privately, and are merged when
 * read; all that they share is the bits that tell a first copy from a second. */
#pragma once

#include "measure/results.h"
#include "port/port.h"

typedef struct pks_meter pks_meter;

enum {
    PKS_METER_WINDOW_BYTES = 16 << 20
};

/* `setup` is copied. `window_bytes` is for remembering which frames have come. */
pks_meter *pks_meter_new(const pks_rx_setup *setup, uint32_t queues, size_t window_bytes);
void pks_meter_free(pks_meter *meter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_meter, pks_meter_free)

/* Takes up to PKS_BATCH_FRAMES frames. Bit i of the result is set if frame i is no test frame. */
uint64_t pks_meter_count(pks_meter *meter, uint32_t queue, const pks_rx_frame *frames, size_t count);

/* See pks_tracker_note_sent. Once a second is enough. */
void pks_meter_note_sent(pks_meter *meter, const pks_sent *sent, uint64_t now_ns);

/* From now on only frames that fill a gap are counted. Stopping in the middle of a run would otherwise show
 * as loss what one queue still holds while another has gone on. */
void pks_meter_close(pks_meter *meter);

uint64_t pks_meter_arrived(pks_meter *meter); /* frames + corrupted */
pks_rx_results *pks_meter_results(pks_meter *meter);

/* The last call, with no queue being fed. `sent` may be NULL. */
pks_rx_results *pks_meter_finish(pks_meter *meter, const pks_sent *sent);

/* Of the standard spanning tree, or of Cisco's for each VLAN. */
static inline bool pks_is_bpdu(const uint8_t *frame, uint32_t size)
{
    return size >= PKS_ETH_HEADER_BYTES && (memcmp(frame, "\x01\x80\xc2\0\0\0", PKS_MAC_BYTES) == 0 ||
                                            memcmp(frame, "\x01\x00\x0c\xcc\xcc\xcd", PKS_MAC_BYTES) == 0);
}
