/* Receiving on AF_XDP sockets. Frames are lent where they lie, unless they came in several parts. */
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
    pks_xdp_socket *socket;
    uint32_t lent_descriptors;
} source;

typedef struct {
    pks_rx_queue queue;
    const pks_netdev *netdev;
    source *sources;
    struct pollfd *waiters; /* one for each source */
    uint32_t source_count, next_source;
    uint8_t *joined; /* the frames of this batch that had several parts */
    size_t joined_bytes;
} xdp_rx;

/* The fill ring has room for every chunk. */
static void refill(source *from)
{
    pks_xdp_socket *socket = from->socket;
    uint32_t count = from->lent_descriptors, first = socket->rx.cached_cons - count, to = 0;
    if (count == 0 || !xsk_ring_prod__reserve(&socket->fill, count, &to))
        return;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t address = xsk_ring_cons__rx_desc(&socket->rx, first + i)->addr;
        *xsk_ring_prod__fill_addr(&socket->fill, to + i) = address - address % PKS_XDP_CHUNK_BYTES;
    }
    xsk_ring_cons__release(&socket->rx, count);
    xsk_ring_prod__submit(&socket->fill, count);
    from->lent_descriptors = 0;
    if (xsk_ring_prod__needs_wakeup(&socket->fill))
        recvfrom(xsk_socket__fd(socket->receiver), NULL, 0, MSG_DONTWAIT, NULL, NULL);
}

static const struct xdp_desc *next_descriptor(source *from)
{
    uint32_t at = 0;
    if (!xsk_ring_cons__peek(&from->socket->rx, 1, &at))
        return NULL;
    from->lent_descriptors++;
    return xsk_ring_cons__rx_desc(&from->socket->rx, at);
}

/* The kernel publishes the parts of a frame together. */
static pks_rx_frame join_parts(xdp_rx *rx, source *from, const struct xdp_desc *part)
{
    uint8_t *bytes = rx->joined + rx->joined_bytes;
    uint32_t size = 0;
    for (; part; part = part->options & XDP_PKT_CONTD ? next_descriptor(from) : NULL) {
        memcpy(bytes + size, from->socket->memory + part->addr, part->len);
        size += part->len;
    }
    rx->joined_bytes += size;
    return (pks_rx_frame){.bytes = bytes, .captured_bytes = size, .size = size};
}

static size_t collect_from(xdp_rx *rx, source *from, pks_rx_frame *frames, size_t max)
{
    size_t count = 0;
    while (count < max && rx->joined_bytes <= JOINED_BYTES - PKS_MAX_RECORD_BYTES) {
        const struct xdp_desc *first = next_descriptor(from);
        if (!first)
            break;
        if (first->options & XDP_PKT_CONTD)
            frames[count++] = join_parts(rx, from, first);
        else
            frames[count++] = (pks_rx_frame){from->socket->memory + first->addr, first->len, first->len, 0};
    }
    return count;
}

/* Each batch starts where the last one ended, so a busy socket starves no other. */
static size_t collect(xdp_rx *rx, pks_rx_frame *frames, size_t max)
{
    size_t count = 0;
    rx->joined_bytes = 0;
    for (uint32_t i = 0; i < rx->source_count && count < max; i++) {
        count += collect_from(rx, &rx->sources[rx->next_source], frames + count, max - count);
        if (++rx->next_source == rx->source_count)
            rx->next_source = 0;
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
    for (uint32_t i = 0; i < rx->source_count; i++)
        refill(&rx->sources[i]);
    size_t count = collect(rx, frames, max);
    if (count > 0 || timeout_ns == 0)
        return count;

    struct timespec timeout = {(time_t)(timeout_ns / PKS_NS_PER_S), (long)(timeout_ns % PKS_NS_PER_S)};
    if (ppoll(rx->waiters, rx->source_count, &timeout, NULL) < 0 && errno != EINTR) {
        pks_netdev_fail(rx->netdev, "receive", errno, error);
        return 0;
    }
    if ((count = collect(rx, frames, max)) > 0)
        return count;
    /* When its interface is deleted the socket falls silent, and only this says why. */
    int failure = 0;
    getsockopt(rx->waiters[0].fd, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure});
    if (failure)
        pks_netdev_fail(rx->netdev, "receive", failure, error);
    return 0;
}

pks_rx_queue *pks_xdp_rx_new(pks_xdp_socket *const *sockets, uint32_t count, const pks_netdev *netdev)
{
    static const pks_rx_ops ops = {.receive = receive};
    xdp_rx *rx = g_aligned_alloc0(1, sizeof *rx, 64);
    rx->queue.ops = &ops;
    rx->netdev = netdev;
    rx->source_count = count;
    rx->sources = g_aligned_alloc0(count, sizeof *rx->sources, 64);
    rx->waiters = g_new(struct pollfd, count);
    for (uint32_t i = 0; i < count; i++) {
        rx->sources[i].socket = sockets[i];
        rx->waiters[i] = (struct pollfd){.fd = xsk_socket__fd(sockets[i]->receiver), .events = POLLIN};
    }
    rx->joined = sockets[0]->config.is_multi_buffer ? g_malloc(JOINED_BYTES) : NULL;
    return &rx->queue;
}

void pks_xdp_rx_free(pks_rx_queue *queue)
{
    xdp_rx *rx = (xdp_rx *)queue;
    g_free(rx->joined);
    g_free(rx->waiters);
    g_aligned_free(rx->sources);
    g_aligned_free(rx);
}
