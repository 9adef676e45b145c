/* When a send ring will be empty, for drivers that show nothing of it. It is reckoned from the link's speed,
 * and from the pace at which a full ring has made room, which is less under pause frames or a hypervisor. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint32_t ring_frames;
    uint64_t speed_bps; /* this queue's share of the link; 0: unknown */
    uint64_t empty_ns;

    uint64_t frames; /* ever taken */
    /* Of the present spell of pushing back. */
    uint64_t first_full_ns, first_full_frames, last_full_frames;
} pks_backlog;

/* After each offer to the driver, which took `frames` of `bytes` in all, and refused more if `is_full`. */
void pks_backlog_note(pks_backlog *backlog, uint64_t now_ns, uint64_t frames, uint64_t bytes, bool is_full);
