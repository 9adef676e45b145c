#include "port/raw/tx_ring.h"

#include <errno.h>
#include <linux/if_packet.h>
#include <linux/virtio_net.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    SLOT_COUNT = 2048, /* a slot is in use until the NIC reports its frame sent */
    NOT_TAKEN = TP_STATUS_SEND_REQUEST | TP_STATUS_WRONG_FORMAT,
};

typedef struct {
    struct tpacket2_hdr header;
    struct virtio_net_hdr virtio;
    uint8_t frame[];
} slot;

G_STATIC_ASSERT(offsetof(slot, virtio) == sizeof(struct tpacket2_hdr) &&
                sizeof(struct tpacket2_hdr) % TPACKET_ALIGNMENT == 0);

struct pks_raw_tx_ring {
    int socket;
    uint8_t *memory;
    size_t slot_bytes;
    size_t next; /* the slot that the kernel looks at first */
};

pks_raw_tx_ring *pks_raw_tx_ring_new(int socket, uint32_t max_frame_bytes)
{
    unsigned slot_bytes = 1U << g_bit_storage(offsetof(slot, frame) + max_frame_bytes - 1);
    unsigned page_bytes = (unsigned)getpagesize(), ring_bytes = SLOT_COUNT * slot_bytes;
    struct tpacket_req request = {page_bytes, ring_bytes / page_bytes, slot_bytes, SLOT_COUNT};
    int version = TPACKET_V2;
    if (setsockopt(socket, SOL_PACKET, PACKET_VERSION, &version, sizeof version) < 0 ||
        setsockopt(socket, SOL_PACKET, PACKET_TX_RING, &request, sizeof request) < 0)
        return NULL;
    void *memory = mmap(NULL, ring_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, socket, 0);
    if (memory == MAP_FAILED) {
        /* Or plain sends would go to the ring. */
        setsockopt(socket, SOL_PACKET, PACKET_TX_RING, &(struct tpacket_req){0}, sizeof request);
        return NULL;
    }
    pks_raw_tx_ring *ring = g_new(pks_raw_tx_ring, 1);
    *ring = (pks_raw_tx_ring){.socket = socket, .memory = memory, .slot_bytes = slot_bytes};
    return ring;
}

void pks_raw_tx_ring_free(pks_raw_tx_ring *ring)
{
    munmap(ring->memory, SLOT_COUNT * ring->slot_bytes);
    g_free(ring);
}

static slot *slot_ahead(const pks_raw_tx_ring *ring, size_t distance)
{
    return (slot *)(ring->memory + (ring->next + distance) % SLOT_COUNT * ring->slot_bytes);
}

static uint32_t status_of(const slot *s)
{
    return __atomic_load_n(&s->header.tp_status, __ATOMIC_ACQUIRE);
}

static size_t fill_slots(const pks_raw_tx_ring *ring, pks_buffer *const *buffers, size_t count)
{
    size_t filled = 0;
    for (slot *s; filled < count && !(status_of(s = slot_ahead(ring, filled)) & TP_STATUS_SENDING);
         filled++) {
        uint32_t size = buffers[filled]->size;
        /* Without this the kernel would lend the ring's page to the frame, which costs more than a copy. */
        s->virtio.hdr_len = (uint16_t)size;
        memcpy(s->frame, buffers[filled]->frame, size);
        s->header.tp_len = (uint32_t)sizeof s->virtio + size;
        s->header.tp_status = TP_STATUS_SEND_REQUEST;
    }
    return filled;
}

/* The kernel reads the ring only inside send(). With no qdisc in the way it stops at a frame that the device
 * refuses, and marks that one as a request again; what send() returns does not say how far it got. */
int pks_raw_tx_ring_send(pks_raw_tx_ring *ring, pks_buffer *const *buffers, size_t count)
{
    size_t sent = fill_slots(ring, buffers, count);
    if (send(ring->socket, NULL, 0, MSG_DONTWAIT) >= 0)
        errno = EAGAIN;
    for (; sent > 0 && status_of(slot_ahead(ring, sent - 1)) & NOT_TAKEN; sent--)
        slot_ahead(ring, sent - 1)->header.tp_status = TP_STATUS_AVAILABLE;
    ring->next += sent;
    return sent ? (int)sent : -1;
}
