/* Receiving on an AF_XDP socket. Frames are lent where they lie, unless they came in several parts. */
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "port/xdp/socket.h"

enum {
    JOINED_BYTES = 2 * PKS_MAX_RECORD_BYTES,
};

typedef struct {
    pks_rx_queue queue;
    pks_xdp_socket *socket;
    const pks_netdev *netdev;
    int fd;
    uint32_t lent_descriptors;
    uint8_t *joined; /* the frames of this batch that had several parts */
    size_t joined_bytes;
} xdp_rx;

/* The fill ring has room for every chunk. */
static void refill(xdp_rx *rx)
{
    pks_xdp_socket *socket = rx->socket;
    uint32_t count = rx->lent_descriptors, from = socket->rx.cached_cons - count, to = 0;
    if (count == 0 || !xsk_ring_prod__reserve(&socket->fill, count, &to))
        return;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t address = xsk_ring_cons__rx_desc(&socket->rx, from + i)->addr;
        *xsk_ring_prod__fill_addr(&socket->fill, to + i) = address - address % PKS_XDP_CHUNK_BYTES;
    }
    xsk_ring_cons__release(&socket->rx, count);
    xsk_ring_prod__submit(&socket->fill, count);
    rx->lent_descriptors = 0;
    if (xsk_ring_prod__needs_wakeup(&socket->fill))
        recvfrom(rx->fd, NULL, 0, MSG_DONTWAIT, NULL, NULL);
}

static const struct xdp_desc *next_descriptor(xdp_rx *rx)
{
    uint32_t at = 0;
    if (!xsk_ring_cons__peek(&rx->socket->rx, 1, &at))
        return NULL;
    rx->lent_descriptors++;
    return xsk_ring_cons__rx_desc(&rx->socket->rx, at);
}

/* The kernel publishes the parts of a frame together. */
static pks_rx_frame join_parts(xdp_rx *rx, const struct xdp_desc *part)
{
    uint8_t *bytes = rx->joined + rx->joined_bytes;
    uint32_t size = 0;
    for (; part; part = part->options & XDP_PKT_CONTD ? next_descriptor(rx) : NULL) {
        memcpy(bytes + size, rx->socket->memory + part->addr, part->len);
        size += part->len;
    }
    rx->joined_bytes += size;
    return (pks_rx_frame){.bytes = bytes, .captured_bytes = size, .size = size};
}

static size_t collect(xdp_rx *rx, pks_rx_frame *frames, size_t max)
{
    size_t count = 0;
    rx->joined_bytes = 0;
    while (count < max && rx->joined_bytes <= JOINED_BYTES - PKS_MAX_RECORD_BYTES) {
        const struct xdp_desc *first = next_descriptor(rx);
        if (!first)
            break;
        if (first->options & XDP_PKT_CONTD)
            frames[count++] = join_parts(rx, first);
        else
            frames[count++] = (pks_rx_frame){rx->socket->memory + first->addr, first->len, first->len, 0};
    }
    uint64_t now_ns = count ? pks_utc_ns() : 0;
    for (size_t i = 0; i < count; i++)
        frames[i].time_ns = now_ns;
    return count;
}

static size_t receive(pks_rx_queue *queue, pks_rx_frame *frames, size_t max, uint64_t timeout_ns,
                      GError **error)
{
    xdp_rx *rx = (xdp_rx *)queue;
    refill(rx);
    size_t count = collect(rx, frames, max);
    if (count > 0 || timeout_ns == 0)
        return count;

    struct pollfd waiter = {.fd = rx->fd, .events = POLLIN};
    struct timespec timeout = {(time_t)(timeout_ns / PKS_NS_PER_S), (long)(timeout_ns % PKS_NS_PER_S)};
    if (ppoll(&waiter, 1, &timeout, NULL) < 0 && errno != EINTR) {
        pks_netdev_fail(rx->netdev, "receive", errno, error);
        return 0;
    }
    if ((count = collect(rx, frames, max)) > 0)
        return count;
    /* When its interface is deleted the socket falls silent, and only this says why. */
    int failure = 0;
    getsockopt(rx->fd, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure});
    if (failure)
        pks_netdev_fail(rx->netdev, "receive", failure, error);
    return 0;
}

pks_rx_queue *pks_xdp_rx_new(pks_xdp_socket *socket, const pks_netdev *netdev)
{
    static const pks_rx_ops ops = {.receive = receive};
    xdp_rx *rx = g_aligned_alloc0(1, sizeof *rx, 64);
    rx->queue.ops = &ops;
    rx->socket = socket;
    rx->netdev = netdev;
    rx->fd = xsk_socket__fd(socket->receiver);
    rx->joined = socket->config.is_multi_buffer ? g_malloc(JOINED_BYTES) : NULL;
    return &rx->queue;
}

void pks_xdp_rx_free(pks_rx_queue *queue)
{
    g_free(((xdp_rx *)queue)->joined);
    g_aligned_free(queue);
}
