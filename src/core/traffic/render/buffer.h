/* A frame buffer: a cache line of bookkeeping, then the frame. Ports own the memory, which starts zeroed,
 * and leave its contents alone between sends, so that a payload has to be written only once. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct pks_buffer {
    uint32_t size;    /* of the frame */
    uint64_t time_ns; /* its place in the schedule; set for offline ports only */

    /* The renderer's own. */
    uint64_t body_tag;
    uint32_t signature_offset;
    struct pks_buffer *next;

    /* A driver may write its own header into the 24 bytes before this. */
    _Alignas(64) uint8_t frame[];
} pks_buffer;

/* The memory that one buffer needs; headers are copied in whole cache lines. */
static inline size_t pks_buffer_bytes(uint32_t max_frame_bytes)
{
    return sizeof(pks_buffer) + (((size_t)max_frame_bytes + 63) & ~(size_t)63);
}
