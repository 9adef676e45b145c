#include "port/raw/tx.h"

#include <errno.h>
#include <linux/if_packet.h>
#include <linux/sockios.h>
#include <linux/virtio_net.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "port/pool.h"
#include "port/raw/tx_ring.h"

enum {
    /* Left alone, the kernel puts a frame above a page into pages that it must get and free one run at a
     * time. It is faster when asked to keep as much in one piece as its largest slab (8 KB) holds. */
    MIN_SCATTERED_FRAME_BYTES = 4000,
    MAX_PIECED_FRAME_BYTES = 16000, /* beyond four pages, its own way is the faster */
    MAX_FIRST_PIECE_BYTES = 7680,
};

typedef struct {
    pks_pool_queue pool;
    const pks_netdev *netdev;
    int socket;
    bool has_virtio_headers; /* which say how long a frame's first piece is */
    pks_raw_tx_ring *ring;
    struct mmsghdr messages[PKS_BATCH_FRAMES];
    struct iovec frames[PKS_BATCH_FRAMES];
} raw_tx_queue;

static struct iovec message_for(const raw_tx_queue *raw, pks_buffer *buffer)
{
    if (!raw->has_virtio_headers)
        return (struct iovec){buffer->frame, buffer->size};
    struct virtio_net_hdr header = {.hdr_len = (uint16_t)MIN(buffer->size, MAX_FIRST_PIECE_BYTES)};
    uint8_t *start = (uint8_t *)buffer + offsetof(pks_buffer, frame) - sizeof header;
    memcpy(start, &header, sizeof header);
    return (struct iovec){start, sizeof header + buffer->size};
}

/* How many went, or -1. */
static int send_batch(raw_tx_queue *raw, pks_buffer *const *buffers, size_t count)
{
    if (raw->ring)
        return pks_raw_tx_ring_send(raw->ring, buffers, count);
    for (size_t i = 0; i < count; i++)
        raw->frames[i] = message_for(raw, buffers[i]);
    /* A lone frame is most often a paced one, and this call gets it to the driver soonest. */
    if (count == 1)
        return send(raw->socket, raw->frames[0].iov_base, raw->frames[0].iov_len, MSG_DONTWAIT) < 0 ? -1 : 1;
    return sendmmsg(raw->socket, raw->messages, (unsigned)count, MSG_DONTWAIT);
}

static size_t raw_send(pks_tx_queue *queue, pks_buffer *const *buffers, size_t count, GError **error)
{
    raw_tx_queue *raw = (raw_tx_queue *)queue;
    /* An error after the first frame is lost, but comes again when the rest is offered. */
    int sent = send_batch(raw, buffers, MIN(count, PKS_BATCH_FRAMES));
    if (sent >= 0) {
        pks_pool_give_back(queue, buffers, (size_t)sent);
        return (size_t)sent;
    }
    /* ENOBUFS is also what a lost carrier gives; the caller's watch on the link tells them apart. */
    if (errno != ENOBUFS && errno != EAGAIN && errno != EINTR && errno != ENOMEM)
        pks_netdev_fail(raw->netdev, "send", errno, error);
    return 0;
}

static bool raw_drain(pks_tx_queue *queue)
{
    int queued_bytes = 0;
    ioctl(((raw_tx_queue *)queue)->socket, SIOCOUTQ, &queued_bytes);
    return queued_bytes == 0;
}

static const pks_tx_ops raw_tx_ops = {
    .take = pks_pool_take,
    .give_back = pks_pool_give_back,
    .send = raw_send,
    .drain = raw_drain,
};

static bool tune_for_speed(raw_tx_queue *raw, uint32_t max_frame_bytes)
{
    int on = 1;
    if (setsockopt(raw->socket, SOL_PACKET, PACKET_QDISC_BYPASS, &on, sizeof on) < 0)
        return false;
    /* The qdisc of a card below cannot be bypassed, and drops from a long queue without a word. */
    if (!pks_netdev_is_stacked(raw->netdev))
        pks_netdev_raise_send_buffer(raw->socket);
    bool is_small = max_frame_bytes <= PKS_RAW_TX_RING_MAX_FRAME_BYTES;
    bool is_jumbo = max_frame_bytes >= MIN_SCATTERED_FRAME_BYTES && max_frame_bytes <= MAX_PIECED_FRAME_BYTES;
    raw->has_virtio_headers =
        (is_small || is_jumbo) && setsockopt(raw->socket, SOL_PACKET, PACKET_VNET_HDR, &on, sizeof on) == 0;
    if (is_small && raw->has_virtio_headers)
        raw->ring = pks_raw_tx_ring_new(raw->socket, max_frame_bytes);
    return true;
}

pks_tx_queue *pks_raw_tx_open(const pks_netdev *netdev, const pks_port_needs *needs, GError **error)
{
    raw_tx_queue *raw = g_new0(raw_tx_queue, 1);
    raw->netdev = netdev;
    pks_pool_init(&raw->pool, &raw_tx_ops, needs->max_frame_bytes);
    for (size_t i = 0; i < PKS_BATCH_FRAMES; i++)
        raw->messages[i].msg_hdr = (struct msghdr){.msg_iov = &raw->frames[i], .msg_iovlen = 1};

    /* With protocol 0 it receives nothing. */
    struct sockaddr_ll address = {.sll_family = AF_PACKET, .sll_ifindex = netdev->interface.index};
    raw->socket = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);
    if (raw->socket < 0 || bind(raw->socket, (struct sockaddr *)&address, sizeof address) < 0 ||
        (!needs->is_slow && !tune_for_speed(raw, needs->max_frame_bytes))) {
        pks_netdev_fail(netdev, "send", errno, error);
        pks_raw_tx_close(&raw->pool.queue);
        return NULL;
    }
    return &raw->pool.queue;
}

void pks_raw_tx_close(pks_tx_queue *queue)
{
    raw_tx_queue *raw = (raw_tx_queue *)queue;
    g_clear_pointer(&raw->ring, pks_raw_tx_ring_free);
    if (raw->socket >= 0)
        close(raw->socket);
    pks_pool_clear(&raw->pool);
    g_free(raw);
}
