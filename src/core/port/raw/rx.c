#include "port/raw/rx.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <linux/net_tstamp.h>
#include <poll.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/bits.h"
#include "base/clock.h"
#include "port/filter.h"
#include "port/raw/ring.h"

enum {
    MIN_RING_BYTES = 32 << 20,
    MAX_RING_BYTES = 128 << 20, /* 25 ms at 40 Gbit/s */
    WANTED_RING_FRAMES = 32768,
    MIN_NAP_NS = 200000,
    MAX_NAP_NS = 2000000,
    NAP_BYTES_PER_NS = 20,  /* so that 40 Gbit/s fills a quarter of the ring in a nap */
    NAP_NS_PER_FRAME = 170, /* and 3 Mpps on one queue fill half */
    FRAME_HEADER_BYTES = 88,
};

typedef struct {
    _Alignas(64) pks_rx_queue queue; /* no two threads share a cache line */
    pks_raw_rx *rx;
    int socket;
    pks_raw_ring ring;
    bool is_busy; /* the last call gave frames */
    bool has_seen_hardware_time;
} raw_rx_queue;

struct pks_raw_rx {
    const pks_netdev *netdev;
    pks_filter *filter;
    pks_rx_direction direction;
    uint32_t snap_bytes;
    const pks_raw_clock *nic_clock;
    _Atomic uint64_t dropped, unstamped, outgoing;
    uint32_t queue_count;
    raw_rx_queue *queues[PKS_MAX_THREADS];
};

/* The kernel takes the outer tag out of every frame, whatever the offloads. */
static void restore_tag(pks_raw_ring_frame *frame)
{
    uint8_t *start = frame->bytes - PKS_VLAN_TAG_BYTES;
    memmove(start, frame->bytes, PKS_ETH_TYPE_OFFSET);
    pks_store16(start + PKS_ETH_TYPE_OFFSET,
                frame->status & TP_STATUS_VLAN_TPID_VALID ? frame->tag_type : ETH_P_8021Q);
    pks_store16(start + PKS_ETH_TYPE_OFFSET + 2, frame->tag_control);
    frame->bytes = start;
    frame->captured_bytes += PKS_VLAN_TAG_BYTES;
    frame->size += PKS_VLAN_TAG_BYTES;
}

/* A frame that the NIC did not stamp comes with the kernel's time. Some NICs offer stamps and give none, and
 * then the kernel's clock serves throughout. */
static uint64_t hardware_time_ns(raw_rx_queue *raw, const pks_raw_ring_frame *frame)
{
    if (frame->status & TP_STATUS_TS_RAW_HARDWARE) {
        raw->has_seen_hardware_time = true;
        return frame->time_ns;
    }
    raw->rx->unstamped++;
    return raw->has_seen_hardware_time ? pks_raw_clock_convert_ns(raw->rx->nic_clock, frame->time_ns)
                                       : frame->time_ns;
}

static size_t read_frames(raw_rx_queue *raw, pks_rx_frame *frames, size_t max)
{
    const pks_raw_rx *rx = raw->rx;
    pks_raw_ring_release(&raw->ring);
    size_t count = 0;
    for (pks_raw_ring_frame found; count < max && pks_raw_ring_next(&raw->ring, &found);) {
        bool is_tagged = found.status & TP_STATUS_VLAN_VALID;
        if (is_tagged)
            restore_tag(&found);
        pks_rx_frame *frame = &frames[count];
        *frame = (pks_rx_frame){found.bytes, found.captured_bytes, found.size, found.time_ns};
        if (is_tagged && !pks_filter_accepts(rx->filter, frame))
            continue;
        if (rx->nic_clock)
            frame->time_ns = hardware_time_ns(raw, &found);
        if (found.is_outgoing)
            raw->rx->outgoing++;
        count++;
        frame->captured_bytes = MIN(frame->captured_bytes, rx->snap_bytes);
    }
    return count;
}

/* Frames that are cut short fill the ring by their number, whatever the link's rate. */
static uint64_t nap_ns(const raw_rx_queue *raw)
{
    uint64_t ring_bytes = (uint64_t)raw->ring.slot_bytes * raw->ring.slot_count,
             least_frames = ring_bytes / (raw->rx->snap_bytes + FRAME_HEADER_BYTES),
             safe_ns = MAX(ring_bytes / NAP_BYTES_PER_NS, least_frames * NAP_NS_PER_FRAME);
    return CLAMP(safe_ns, MIN_NAP_NS, MAX_NAP_NS);
}

static bool wait_for_frames(raw_rx_queue *raw, uint64_t timeout_ns, GError **error)
{
    pks_raw_ring_release(&raw->ring);
    /* Waking a reader from poll costs the CPU that receives, for every block; a nap costs it nothing. */
    if (raw->is_busy && !raw->ring.is_prompt) {
        pks_sleep_ns(MIN(timeout_ns, nap_ns(raw)));
        return true;
    }
    struct pollfd watch = {.fd = raw->socket, .events = POLLIN};
    struct timespec timeout = {(time_t)(timeout_ns / PKS_NS_PER_S), (long)(timeout_ns % PKS_NS_PER_S)};
    if (ppoll(&watch, 1, &timeout, NULL) <= 0 || !(watch.revents & POLLERR))
        return true;
    int failure = 0;
    getsockopt(raw->socket, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure});
    return !failure || pks_netdev_fail(raw->rx->netdev, "receive", failure, error);
}

static size_t raw_receive(pks_rx_queue *queue, pks_rx_frame *frames, size_t max, uint64_t timeout_ns,
                          GError **error)
{
    raw_rx_queue *raw = (raw_rx_queue *)queue;
    size_t count = read_frames(raw, frames, max);
    if (!count && timeout_ns) {
        uint64_t started_ns = pks_monotonic_ns();
        uint64_t waited_ns = 0;
        while (!count && waited_ns < timeout_ns && wait_for_frames(raw, timeout_ns - waited_ns, error)) {
            raw->is_busy = false;
            count = read_frames(raw, frames, max);
            waited_ns = pks_monotonic_ns() - started_ns;
        }
    }
    raw->is_busy = count > 0;
    return count;
}

static const pks_rx_ops raw_rx_ops = {.receive = raw_receive};

static bool set_option(int socket, int name, int value)
{
    return setsockopt(socket, SOL_PACKET, name, &value, sizeof value) == 0;
}

/* By CPU: frames stay in the order in which each of the NIC's queues, or each sender on a veth, gave them. */
static bool join_fanout(const pks_raw_rx *rx, int socket)
{
    if (socket == rx->queues[0]->socket)
        return set_option(socket, PACKET_FANOUT, (PACKET_FANOUT_CPU | PACKET_FANOUT_FLAG_UNIQUEID) << 16);
    int group = 0;
    return getsockopt(rx->queues[0]->socket, SOL_PACKET, PACKET_FANOUT, &group, &(socklen_t){sizeof group}) ==
               0 &&
           set_option(socket, PACKET_FANOUT, PACKET_FANOUT_CPU << 16 | (group & 0xffff));
}

static bool map_ring(raw_rx_queue *raw, const pks_port_needs *needs)
{
    const pks_raw_rx *rx = raw->rx;
    uint32_t link_bytes = pks_kernel_arrival_bytes(rx->netdev->interface.mtu);
    uint32_t usual_bytes = MIN(needs->max_frame_bytes ? needs->max_frame_bytes : link_bytes, rx->snap_bytes);
    uint64_t ring_bytes = needs->rx_buffer_bytes / needs->rx_queues;
    if (!needs->rx_buffer_bytes)
        ring_bytes = CLAMP((uint64_t)usual_bytes * WANTED_RING_FRAMES, MIN_RING_BYTES, MAX_RING_BYTES);
    /* A batch has room for what receive offloads have merged; a slot of that size for each frame would not
     * pay. */
    uint32_t most_bytes = needs->wants_prompt_frames ? link_bytes : MAX(link_bytes, PKS_MAX_FRAME_BYTES);
    return pks_raw_ring_map(&raw->ring, raw->socket, ring_bytes, MIN(most_bytes, rx->snap_bytes),
                            needs->wants_prompt_frames);
}

/* It takes no frame yet: until every socket is in the group, each would get its own copy. */
static bool add_queue(pks_raw_rx *rx, const pks_port_needs *needs)
{
    int socket_fd = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);
    if (socket_fd < 0)
        return false;
    raw_rx_queue *raw = rx->queues[rx->queue_count++] =
        g_aligned_alloc(1, sizeof *raw, _Alignof(raw_rx_queue));
    *raw = (raw_rx_queue){.queue.ops = &raw_rx_ops, .rx = rx, .socket = socket_fd};

    /* This only saves the kernel a copy: the filter is what keeps outgoing frames out. */
    set_option(raw->socket, PACKET_IGNORE_OUTGOING, rx->direction == PKS_RX_INCOMING);
    struct sockaddr_ll address = {.sll_family = AF_PACKET,
                                  .sll_protocol = htons(ETH_P_ALL),
                                  .sll_ifindex = rx->netdev->interface.index};
    return pks_filter_attach(NULL, raw->socket) && map_ring(raw, needs) &&
           (!rx->nic_clock || set_option(raw->socket, PACKET_TIMESTAMP, SOF_TIMESTAMPING_RAW_HARDWARE)) &&
           bind(raw->socket, (struct sockaddr *)&address, sizeof address) == 0 &&
           (needs->rx_queues == 1 || join_fanout(rx, raw->socket));
}

static bool open_queues(pks_raw_rx *rx, const pks_port_needs *needs)
{
    while (rx->queue_count < needs->rx_queues) {
        if (!add_queue(rx, needs))
            return false;
    }
    /* The kernel undoes this when the socket closes, also after a kill. */
    struct packet_mreq promiscuous = {.mr_ifindex = rx->netdev->interface.index,
                                      .mr_type = PACKET_MR_PROMISC};
    if (setsockopt(rx->queues[0]->socket, SOL_PACKET, PACKET_ADD_MEMBERSHIP, &promiscuous,
                   sizeof promiscuous) < 0)
        return false;
    for (uint32_t i = 0; i < rx->queue_count; i++) {
        if (!pks_filter_attach(rx->filter, rx->queues[i]->socket))
            return false;
    }
    return true;
}

pks_raw_rx *pks_raw_rx_open(const pks_netdev *netdev, const pks_port_needs *needs,
                            const pks_raw_clock *nic_clock, pks_rx_queue **queues, GError **error)
{
    g_autoptr(pks_raw_rx) rx = g_new0(pks_raw_rx, 1);
    rx->netdev = netdev;
    rx->nic_clock = nic_clock;
    rx->snap_bytes = needs->snap_bytes ? needs->snap_bytes : PKS_MAX_RECORD_BYTES;
    /* On loopback, the frames that leave are those that come in. */
    rx->direction = netdev->interface.is_loopback ? PKS_RX_INCOMING : needs->rx_direction;
    rx->filter = pks_filter_new(needs->rx_filter, rx->direction, MAX(rx->snap_bytes, ETH_HLEN), error);
    if (!rx->filter)
        return NULL;
    if (!open_queues(rx, needs)) {
        pks_netdev_fail(netdev, errno == ENOMEM ? "make the receive buffer" : "receive", errno, error);
        return NULL;
    }
    for (uint32_t i = 0; i < rx->queue_count; i++)
        queues[i] = &rx->queues[i]->queue;
    return g_steal_pointer(&rx);
}

void pks_raw_rx_add_counters(pks_raw_rx *rx, pks_port_counters *counters)
{
    for (uint32_t i = 0; i < rx->queue_count; i++)
        rx->dropped += pks_raw_ring_take_drops(rx->queues[i]->socket);
    counters->rx_dropped += rx->dropped;
    counters->rx_unstamped += rx->unstamped;
    counters->rx_outgoing += rx->netdev->interface.is_loopback ? counters->device_tx_frames : rx->outgoing;
}

void pks_raw_rx_close(pks_raw_rx *rx)
{
    if (!rx)
        return;
    for (uint32_t i = 0; i < rx->queue_count; i++) {
        pks_raw_ring_unmap(&rx->queues[i]->ring);
        close(rx->queues[i]->socket);
        g_aligned_free(rx->queues[i]);
    }
    pks_filter_free(rx->filter);
    g_free(rx);
}
