/* Sending on an AF_XDP socket.
 *
 * With zero-copy the driver empties the TX ring at its own pace and drops nothing. In copy mode the ring
 * moves only inside sendto(), so `send` pushes until it is empty, which waits out a full device. sendto()
 * stops with EBUSY at a frame that the device dropped, and completes that frame as if it had left. Then
 * `send` takes back what the kernel did not get to, and the caller offers it again, starting with the dropped
 * frame.
 */
#include <errno.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "port/xdp/socket.h"

#define STANDSTILL_NS (100 * PKS_NS_PER_MS)      /* the longest wait for the next completion */
#define VOID_ADDRESS XSK_UNALIGNED_BUF_ADDR_MASK /* outside any UMEM */

enum {
    MIN_SLOTS = 2 * PKS_BATCH_FRAMES,
    MAX_SLOTS = 4096,
    MIN_FIRST_PART_BYTES = 256, /* drivers expect the headers in a frame's first descriptor */
};

typedef struct {
    pks_tx_queue queue;
    pks_xdp_socket *socket;
    const pks_netdev *netdev;
    int fd;
    uint8_t *first_slot;
    uint32_t slot_bytes, slot_count, buffer_offset;
    uint32_t *holders; /* of each slot: the sender, and each descriptor that has yet to be completed */
    pks_buffer **free_buffers;
    uint32_t free_count;
    uint32_t descriptors_in_kernel;

    /* Descriptors that were made invalid, while it is not known how many the kernel had already read. */
    uint32_t voided_count;
    uint32_t voided_slots[PKS_XDP_TX_RING_SIZE]; /* the newest first */
    uint64_t invalid_before;
} xdp_tx;

/* Small buffers share a chunk and large ones take whole chunks, so only those need several descriptors. */
static uint32_t slot_bytes_for(uint32_t max_frame_bytes)
{
    uint32_t bytes = (uint32_t)pks_buffer_bytes(max_frame_bytes);
    if (bytes <= PKS_XDP_CHUNK_BYTES)
        return 1U << g_bit_storage(bytes - 1);
    return (bytes + PKS_XDP_CHUNK_BYTES - 1) / PKS_XDP_CHUNK_BYTES * PKS_XDP_CHUNK_BYTES;
}

/* Copy mode allocates, and may clear, a page for every part but the first, however short. So the largest
 * frame ends with its slot, and its odd bytes go first. */
static uint32_t buffer_offset_for(uint32_t max_frame_bytes)
{
    uint32_t slot_bytes = slot_bytes_for(max_frame_bytes);
    if (slot_bytes <= PKS_XDP_CHUNK_BYTES)
        return 0;
    uint32_t spare_bytes = slot_bytes - (uint32_t)pks_buffer_bytes(max_frame_bytes);
    return MIN(spare_bytes, PKS_XDP_CHUNK_BYTES - MIN_FIRST_PART_BYTES - (uint32_t)sizeof(pks_buffer));
}

size_t pks_xdp_tx_bytes(uint32_t max_frame_bytes, size_t budget_bytes)
{
    size_t slot_bytes = slot_bytes_for(max_frame_bytes);
    size_t bytes = CLAMP(budget_bytes / slot_bytes, MIN_SLOTS, MAX_SLOTS) * slot_bytes;
    return bytes / PKS_XDP_CHUNK_BYTES * PKS_XDP_CHUNK_BYTES;
}

static uint32_t slot_index(const xdp_tx *tx, const void *inside)
{
    return (uint32_t)((const uint8_t *)inside - tx->first_slot) / tx->slot_bytes;
}

static pks_buffer *slot_buffer(const xdp_tx *tx, uint32_t index)
{
    return (pks_buffer *)(tx->first_slot + (size_t)index * tx->slot_bytes + tx->buffer_offset);
}

static void release(xdp_tx *tx, uint32_t index)
{
    if (--tx->holders[index] == 0)
        tx->free_buffers[tx->free_count++] = slot_buffer(tx, index);
}

/* Whether there were any. */
static bool reap_completions(xdp_tx *tx)
{
    pks_xdp_socket *socket = tx->socket;
    uint32_t at = 0, count = xsk_ring_cons__peek(&socket->completion, UINT32_MAX, &at);
    for (uint32_t i = 0; i < count; i++) {
        uint64_t address = *xsk_ring_cons__comp_addr(&socket->completion, at + i);
        /* Some kernels complete a voided descriptor, and some do not. */
        if (address >= socket->memory_bytes)
            continue;
        tx->descriptors_in_kernel--;
        release(tx, slot_index(tx, socket->memory + address));
    }
    if (count)
        xsk_ring_cons__release(&socket->completion, count);
    return count;
}

/* 0 or an errno. */
static int kick(const xdp_tx *tx)
{
    return sendto(tx->fd, NULL, 0, MSG_DONTWAIT, NULL, 0) < 0 ? errno : 0;
}

static bool is_lasting(int error_number)
{
    return error_number != 0 && error_number != EAGAIN && error_number != EBUSY && error_number != ENOBUFS &&
           error_number != ENOMEM && error_number != EINTR;
}

static uint32_t descriptors_in_ring(const xdp_tx *tx)
{
    const struct xsk_ring_prod *ring = &tx->socket->tx;
    return ring->cached_prod - __atomic_load_n(ring->consumer, __ATOMIC_ACQUIRE);
}

static uint32_t descriptors_for(const pks_buffer *buffer)
{
    uint32_t offset = (uintptr_t)buffer->frame % PKS_XDP_CHUNK_BYTES;
    return (offset + buffer->size - 1) / PKS_XDP_CHUNK_BYTES + 1;
}

/* Puts as many frames in the ring as fit. */
static size_t submit(xdp_tx *tx, pks_buffer *const *buffers, size_t count)
{
    struct xsk_ring_prod *ring = &tx->socket->tx;
    uint32_t descriptors = 0, at;
    size_t done = 0;
    for (; done < count; done++) {
        const pks_buffer *buffer = buffers[done];
        uint32_t parts = descriptors_for(buffer);
        if (!xsk_ring_prod__reserve(ring, parts, &at))
            break;
        descriptors += parts;
        tx->holders[slot_index(tx, buffer)] += parts;

        uint32_t address = (uint32_t)(buffer->frame - tx->socket->memory), end = address + buffer->size;
        for (; parts > 1; parts--) {
            uint32_t bytes = PKS_XDP_CHUNK_BYTES - address % PKS_XDP_CHUNK_BYTES;
            *xsk_ring_prod__tx_desc(ring, at++) = (struct xdp_desc){address, bytes, XDP_PKT_CONTD};
            address += bytes;
        }
        *xsk_ring_prod__tx_desc(ring, at) = (struct xdp_desc){address, end - address, 0};
    }
    tx->descriptors_in_kernel += descriptors;
    xsk_ring_prod__submit(ring, descriptors);
    return done;
}

static void give_back(pks_tx_queue *queue, pks_buffer *const *buffers, size_t count)
{
    xdp_tx *tx = (xdp_tx *)queue;
    for (size_t i = 0; i < count; i++)
        release(tx, slot_index(tx, buffers[i]));
}

static size_t send_zero_copy(pks_tx_queue *queue, pks_buffer *const *buffers, size_t count, GError **error)
{
    xdp_tx *tx = (xdp_tx *)queue;
    reap_completions(tx);
    size_t sent = submit(tx, buffers, count);
    give_back(queue, buffers, sent);
    int error_number = sent < count || xsk_ring_prod__needs_wakeup(&tx->socket->tx) ? kick(tx) : 0;
    if (is_lasting(error_number))
        pks_netdev_fail(tx->netdev, "send", error_number, error);
    return sent;
}

/* Kicks until the ring is empty (0), the device stands still (EAGAIN), drops a frame (EBUSY) or fails. */
static int push(xdp_tx *tx)
{
    for (uint64_t deadline_ns = 0;;) {
        int error_number = kick(tx);
        if (error_number == EBUSY || is_lasting(error_number))
            return error_number;
        if (descriptors_in_ring(tx) == 0)
            return 0;
        uint64_t now_ns = pks_monotonic_ns();
        if (reap_completions(tx) || deadline_ns == 0)
            deadline_ns = now_ns + STANDSTILL_NS;
        else if (now_ns > deadline_ns)
            return EAGAIN;
    }
}

/* Before Linux 6.17 the ring does not show how far the kernel has got, and no version lets a descriptor be
 * withdrawn. But all of them skip an invalid one and count it, some only once the device holds no frame. */
static void void_ring(xdp_tx *tx)
{
    struct xsk_ring_prod *ring = &tx->socket->tx;
    tx->invalid_before = pks_xdp_statistics(tx->socket->sender).tx_invalid_descs;
    tx->voided_count = descriptors_in_ring(tx);
    for (uint32_t i = 0; i < tx->voided_count; i++) {
        struct xdp_desc *descriptor = xsk_ring_prod__tx_desc(ring, ring->cached_prod - 1 - i);
        tx->voided_slots[i] = slot_index(tx, tx->socket->memory + descriptor->addr);
        *descriptor = (struct xdp_desc){VOID_ADDRESS, 0, 0};
    }
}

/* Once the ring is empty: frees the voided descriptors that the kernel skipped, and says how many. */
static uint32_t release_skipped(xdp_tx *tx)
{
    uint64_t invalid = pks_xdp_statistics(tx->socket->sender).tx_invalid_descs - tx->invalid_before;
    uint32_t skipped = (uint32_t)MIN(invalid, tx->voided_count);
    for (uint32_t i = 0; i < skipped; i++)
        release(tx, tx->voided_slots[i]);
    tx->descriptors_in_kernel -= skipped;
    tx->voided_count = 0;
    return skipped;
}

/* After `error_number`, takes back those of the `count` frames last submitted that did not leave, and returns
 * how many did. */
static size_t withdraw(xdp_tx *tx, pks_buffer *const *buffers, size_t count, int error_number, GError **error)
{
    void_ring(tx);
    bool is_empty = push(tx) == 0;
    reap_completions(tx);
    /* A device that is down or stuck does not tell, so all that it has not completed is taken as unsent. */
    int64_t unsent = is_empty ? release_skipped(tx) : MIN(tx->voided_count, tx->descriptors_in_kernel);
    while (unsent > 0 && count > 0)
        unsent -= descriptors_for(buffers[--count]);
    if (error_number == EBUSY && count > 0)
        count--;
    if (!is_empty || is_lasting(error_number))
        pks_netdev_fail(tx->netdev, "send", error_number, error);
    return count;
}

/* Pushes on what a device that stood still left in the ring. Gives 0 once the ring is empty, or an errno. */
static int clear_backlog(xdp_tx *tx)
{
    int error_number = descriptors_in_ring(tx) ? kick(tx) : 0;
    if (descriptors_in_ring(tx))
        return error_number ? error_number : EAGAIN;
    if (tx->voided_count)
        release_skipped(tx);
    return 0;
}

static size_t send_copy(pks_tx_queue *queue, pks_buffer *const *buffers, size_t count, GError **error)
{
    xdp_tx *tx = (xdp_tx *)queue;
    int error_number = clear_backlog(tx);
    if (is_lasting(error_number))
        pks_netdev_fail(tx->netdev, "send", error_number, error);
    if (error_number != 0)
        return 0;

    /* If the device stands still, these wait in our ring as those before them do in its own. */
    size_t sent = submit(tx, buffers, count);
    error_number = push(tx);
    if (error_number != 0 && error_number != EAGAIN)
        sent = withdraw(tx, buffers, sent, error_number, error);
    give_back(queue, buffers, sent);
    return sent;
}

/* Some drivers complete frames only when they are woken. */
static void wake(xdp_tx *tx)
{
    if (tx->socket->config.is_zero_copy)
        kick(tx);
    else
        clear_backlog(tx);
}

static size_t take(pks_tx_queue *queue, pks_buffer **buffers, size_t max)
{
    xdp_tx *tx = (xdp_tx *)queue;
    reap_completions(tx);
    size_t count = MIN(max, tx->free_count);
    for (size_t i = 0; i < count; i++) {
        buffers[i] = tx->free_buffers[--tx->free_count];
        tx->holders[slot_index(tx, buffers[i])] = 1;
    }
    if (count < max)
        wake(tx);
    return count;
}

static bool drain(pks_tx_queue *queue)
{
    xdp_tx *tx = (xdp_tx *)queue;
    reap_completions(tx);
    if (tx->descriptors_in_kernel > 0)
        wake(tx);
    return tx->descriptors_in_kernel == 0;
}

pks_tx_queue *pks_xdp_tx_new(pks_xdp_socket *socket, const pks_netdev *netdev, uint32_t max_frame_bytes)
{
    static const pks_tx_ops copy_ops = {
        .take = take, .give_back = give_back, .send = send_copy, .drain = drain};
    static const pks_tx_ops zero_copy_ops = {
        .take = take, .give_back = give_back, .send = send_zero_copy, .drain = drain};

    xdp_tx *tx = g_aligned_alloc0(1, sizeof *tx, 64);
    tx->queue.ops = socket->config.is_zero_copy ? &zero_copy_ops : &copy_ops;
    tx->socket = socket;
    tx->netdev = netdev;
    tx->fd = xsk_socket__fd(socket->sender);
    tx->first_slot = socket->memory + socket->memory_bytes - socket->config.tx_bytes;
    tx->slot_bytes = slot_bytes_for(max_frame_bytes);
    tx->buffer_offset = buffer_offset_for(max_frame_bytes);
    tx->slot_count = (uint32_t)(socket->config.tx_bytes / tx->slot_bytes);
    tx->holders = g_new0(uint32_t, tx->slot_count);
    tx->free_buffers = g_new(pks_buffer *, tx->slot_count);
    for (uint32_t i = tx->slot_count; i-- > 0;)
        tx->free_buffers[tx->free_count++] = slot_buffer(tx, i);
    return &tx->queue;
}

uint32_t pks_xdp_tx_most_waiting(const pks_tx_queue *queue, uint32_t nic_ring_frames)
{
    const xdp_tx *tx = (const xdp_tx *)queue;
    uint32_t own_frames = tx->socket->config.is_zero_copy ? PKS_XDP_TX_RING_SIZE : PKS_BATCH_FRAMES;
    return MIN(nic_ring_frames + own_frames, tx->slot_count);
}

void pks_xdp_tx_free(pks_tx_queue *queue)
{
    xdp_tx *tx = (xdp_tx *)queue;
    g_free(tx->holders);
    g_free(tx->free_buffers);
    g_aligned_free(tx);
}
