/* The AF_XDP sockets of one device queue, and the memory (UMEM) that they share. */
#pragma once

#include <xdp/xsk.h>

#include "port/netdev.h"

/* Multi-buffer frames came in Linux 6.6, after the headers that we may be built against. */
#ifndef XDP_USE_SG
#define XDP_USE_SG (1 << 4)
#define XDP_PKT_CONTD (1 << 0)
#endif

enum {
    PKS_XDP_CHUNK_BYTES = 4096, /* no descriptor may cross a multiple of this */
    PKS_XDP_RX_HEADROOM_BYTES = 256,
    PKS_XDP_TX_RING_SIZE = 2048, /* holds a whole batch of the largest frames */
};

typedef struct {
    uint32_t queue;
    bool is_zero_copy, is_multi_buffer, receives;
    uint32_t rx_chunks; /* for the driver to receive into: a power of two, or 0 */
    size_t tx_bytes;    /* whole chunks; 0: it does not send */
} pks_xdp_socket_config;

/* Sending and receiving have a socket each: poll() on a socket with a TX ring sends, and would hide a drop
 * from the thread that owns that ring. */
typedef struct {
    pks_xdp_socket_config config;
    uint8_t *memory; /* the receive chunks, then the bytes for sending */
    size_t memory_bytes;
    struct xsk_umem *umem;
    struct xsk_socket *receiver, *sender;
    _Alignas(64) struct xsk_ring_prod fill;
    struct xsk_ring_cons rx;
    _Alignas(64) struct xsk_ring_prod tx;
    struct xsk_ring_cons completion;
} pks_xdp_socket;

/* NULL, with errno, if it cannot be made or bound. */
pks_xdp_socket *pks_xdp_socket_new(const char *interface_name, const pks_xdp_socket_config *config);
void pks_xdp_socket_free(pks_xdp_socket *socket);

struct xdp_statistics pks_xdp_statistics(const struct xsk_socket *socket);

/* tx.c. The memory for a queue's buffers: about `budget_bytes`, but enough for a sender to work with. */
size_t pks_xdp_tx_bytes(uint32_t max_frame_bytes, size_t budget_bytes);
pks_tx_queue *pks_xdp_tx_new(pks_xdp_socket *socket, const pks_netdev *netdev, uint32_t max_frame_bytes);
/* The most frames that can wait between it and the wire. */
uint32_t pks_xdp_tx_most_waiting(const pks_tx_queue *queue, uint32_t nic_ring_frames);
void pks_xdp_tx_free(pks_tx_queue *queue);

/* rx.c. One queue serves any number of sockets. */
pks_rx_queue *pks_xdp_rx_new(pks_xdp_socket *const *sockets, uint32_t count, const pks_netdev *netdev);
void pks_xdp_rx_free(pks_rx_queue *queue);
