#include "port/raw/ring.h"

#include <glib.h>
#include <linux/if_packet.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/limits.h"

enum {
    HEADER_ROOM_BYTES = 256, /* for a block's header and a frame's */
    /* Sparse frames take a block each, so these two set how long the reader may be away: a second. */
    BLOCK_TIMEOUT_MS = 2,
    WANTED_BLOCKS = 512,
    MIN_BLOCKS = 4,
    PREFETCH_FRAMES = 8,
    LARGE_BLOCK_BYTES = 128 << 10, /* larger runs of pages are hard to find on a busy host */
};

static uint32_t power_of_two_from(uint64_t bytes)
{
    return 1U << g_bit_storage(bytes - 1);
}

static struct tpacket_req3 plan_ring(uint64_t ring_bytes, uint32_t frame_bytes, bool is_prompt)
{
    uint32_t frame_room = power_of_two_from(frame_bytes + HEADER_ROOM_BYTES);
    uint64_t wanted_bytes = MIN(ring_bytes / WANTED_BLOCKS, LARGE_BLOCK_BYTES);
    uint32_t block_bytes = power_of_two_from(MAX(MAX(wanted_bytes, frame_room), (uint64_t)getpagesize()));
    uint32_t blocks = (uint32_t)MAX(ring_bytes / block_bytes, MIN_BLOCKS);
    uint32_t slot_bytes = is_prompt ? frame_room : block_bytes;
    return (struct tpacket_req3){
        .tp_block_size = block_bytes,
        .tp_block_nr = blocks,
        .tp_frame_size = slot_bytes,
        .tp_frame_nr = blocks * (block_bytes / slot_bytes),
        .tp_retire_blk_tov = BLOCK_TIMEOUT_MS,
    };
}

bool pks_raw_ring_map(pks_raw_ring *ring, int socket, uint64_t ring_bytes, uint32_t frame_bytes,
                      bool is_prompt)
{
    struct tpacket_req3 plan = plan_ring(ring_bytes, frame_bytes, is_prompt);
    int version = is_prompt ? TPACKET_V2 : TPACKET_V3;
    int reserve = PKS_VLAN_TAG_BYTES;
    if (setsockopt(socket, SOL_PACKET, PACKET_VERSION, &version, sizeof version) < 0 ||
        setsockopt(socket, SOL_PACKET, PACKET_RESERVE, &reserve, sizeof reserve) < 0 ||
        setsockopt(socket, SOL_PACKET, PACKET_RX_RING, &plan, sizeof plan) < 0)
        return false;
    void *memory = mmap(NULL, (size_t)plan.tp_frame_size * plan.tp_frame_nr, PROT_READ | PROT_WRITE,
                        MAP_SHARED, socket, 0);
    if (memory == MAP_FAILED)
        return false;
    *ring = (pks_raw_ring){.memory = memory,
                           .is_prompt = is_prompt,
                           .slot_bytes = plan.tp_frame_size,
                           .slot_count = plan.tp_frame_nr};
    return true;
}

void pks_raw_ring_unmap(pks_raw_ring *ring)
{
    if (ring->memory)
        munmap(ring->memory, (size_t)ring->slot_bytes * ring->slot_count);
}

uint32_t pks_raw_ring_take_drops(int socket)
{
    struct tpacket_stats stats = {0};
    getsockopt(socket, SOL_PACKET, PACKET_STATISTICS, &stats, &(socklen_t){sizeof stats});
    return stats.tp_drops;
}

static void *slot_at(const pks_raw_ring *ring, uint32_t index)
{
    return ring->memory + (size_t)index * ring->slot_bytes;
}

static uint32_t *status_of(const pks_raw_ring *ring, void *slot)
{
    return ring->is_prompt ? &((struct tpacket2_hdr *)slot)->tp_status
                           : &((struct tpacket_block_desc *)slot)->hdr.bh1.block_status;
}

static void finish_slot(pks_raw_ring *ring)
{
    ring->finished_slots++;
    if (++ring->next_slot == ring->slot_count)
        ring->next_slot = 0;
}

/* Goes to the next slot that has a frame, if the kernel has handed one over. */
static bool begin_slot(pks_raw_ring *ring)
{
    while (ring->finished_slots < ring->slot_count) {
        void *slot = slot_at(ring, ring->next_slot);
        if (!(__atomic_load_n(status_of(ring, slot), __ATOMIC_ACQUIRE) & TP_STATUS_USER))
            return false;
        const struct tpacket_hdr_v1 *block = &((struct tpacket_block_desc *)slot)->hdr.bh1;
        ring->frames_left = ring->is_prompt ? 1 : block->num_pkts;
        ring->next_frame = (uint8_t *)slot + (ring->is_prompt ? 0 : block->offset_to_first_pkt);
        if (ring->frames_left)
            return true;
        finish_slot(ring);
    }
    return false;
}

static bool is_outgoing(const uint8_t *header, size_t header_bytes)
{
    size_t address_offset = (header_bytes + TPACKET_ALIGNMENT - 1) / TPACKET_ALIGNMENT * TPACKET_ALIGNMENT;
    return header[address_offset + offsetof(struct sockaddr_ll, sll_pkttype)] == PACKET_OUTGOING;
}

/* The two headers have the same fields in different places. */
#define FRAME_FROM(header, tag)                                                                              \
    (pks_raw_ring_frame)                                                                                     \
    {                                                                                                        \
        .bytes = (uint8_t *)(header) + (header)->tp_mac, .captured_bytes = (header)->tp_snaplen,             \
        .size = (header)->tp_len, .status = (header)->tp_status, .tag_type = (tag)->tp_vlan_tpid,            \
        .tag_control = (uint16_t)(tag)->tp_vlan_tci,                                                         \
        .is_outgoing = is_outgoing((uint8_t *)(header), sizeof *(header)),                                   \
        .time_ns = (header)->tp_sec * PKS_NS_PER_S + (header)->tp_nsec,                                      \
    }

bool pks_raw_ring_next(pks_raw_ring *ring, pks_raw_ring_frame *frame)
{
    if (!ring->frames_left && !begin_slot(ring))
        return false;
    if (ring->is_prompt) {
        struct tpacket2_hdr *header = (void *)ring->next_frame;
        *frame = FRAME_FROM(header, header);
    } else {
        struct tpacket3_hdr *header = (void *)ring->next_frame;
        *frame = FRAME_FROM(header, &header->hv1);
        ring->next_frame += header->tp_next_offset;
        /* Another CPU wrote them, and each header is needed to find the next. */
        for (size_t line = 0; line < 3; line++)
            __builtin_prefetch(ring->next_frame + PREFETCH_FRAMES * (size_t)header->tp_next_offset +
                               64 * line);
    }
    if (--ring->frames_left == 0)
        finish_slot(ring);
    return true;
}

void pks_raw_ring_release(pks_raw_ring *ring)
{
    for (; ring->finished_slots; ring->finished_slots--) {
        uint32_t index = (ring->next_slot + ring->slot_count - ring->finished_slots) % ring->slot_count;
        __atomic_store_n(status_of(ring, slot_at(ring, index)), TP_STATUS_KERNEL, __ATOMIC_RELEASE);
    }
}
