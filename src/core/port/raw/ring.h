/* The memory that the kernel puts a packet socket's frames in. It is a circle of slots. In a batched ring
 * (TPACKET_V3) a slot is a block of frames, handed over when it is full or a moment old; in a prompt ring
 * (TPACKET_V2) it is one frame, handed over at once. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint8_t *memory;
    bool is_prompt;
    uint32_t slot_bytes, slot_count;
    uint32_t next_slot;
    uint32_t finished_slots; /* those before next_slot that the kernel has yet to get back */
    uint32_t frames_left;    /* in next_slot, once it is begun */
    uint8_t *next_frame;
} pks_raw_ring;

typedef struct {
    uint8_t *bytes; /* with room for a tag before them */
    uint32_t captured_bytes, size;
    uint32_t status; /* TP_STATUS_* */
    uint16_t tag_type, tag_control;
    bool is_outgoing;
    uint64_t time_ns;
} pks_raw_ring_frame;

/* `frame_bytes` is the most that is wanted of one frame. False, with errno, on failure. */
bool pks_raw_ring_map(pks_raw_ring *ring, int socket, uint64_t ring_bytes, uint32_t frame_bytes,
                      bool is_prompt);
void pks_raw_ring_unmap(pks_raw_ring *ring);

/* The frames that found the socket's ring full since the last call. */
uint32_t pks_raw_ring_take_drops(int socket);

/* The frame is valid until the next release. */
bool pks_raw_ring_next(pks_raw_ring *ring, pks_raw_ring_frame *frame);
void pks_raw_ring_release(pks_raw_ring *ring);
