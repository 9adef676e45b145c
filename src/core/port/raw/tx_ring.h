/* PACKET_TX_RING, which spares the kernel a message header for each frame. That is worth more than the copy
 * into the ring only for small frames. */
#pragma once

#include "port/port.h"

enum {
    PKS_RAW_TX_RING_MAX_FRAME_BYTES = 200,
};

typedef struct pks_raw_tx_ring pks_raw_tx_ring;

/* The socket has PACKET_VNET_HDR and PACKET_QDISC_BYPASS set. NULL if it gets no ring and sends as before. */
pks_raw_tx_ring *pks_raw_tx_ring_new(int socket, uint32_t max_frame_bytes);
void pks_raw_tx_ring_free(pks_raw_tx_ring *ring);

/* As sendmmsg: how many frames the device took, or -1 and errno. No other stays in the ring. */
int pks_raw_tx_ring_send(pks_raw_tx_ring *ring, pks_buffer *const *buffers, size_t count);
