/* Rates over short windows and over the whole capture. Times count from the first frame and never fall, and a
 * frame counts whole at its time. */
#pragma once

#include "base/divisor.h"

enum {
    PKS_WINDOW_STEPS = 1000, /* a window slides by this fraction of its length */
    PKS_WINDOW_RING = 1024,
    PKS_RATE_HISTORY_SLOTS = 128,
};

typedef struct {
    uint64_t length_ns;
    pks_divisor step_ns;
    uint64_t bytes, peak_bytes, peak_end_ns;
    uint64_t busy_count, busy_until_ns; /* of windows laid end to end, those with a frame */
    uint32_t oldest, next;
    uint64_t step_end_ns;
    struct {
        uint64_t start_ns, bytes;
    } steps[PKS_WINDOW_RING]; /* only those with a frame */
} pks_window;

/* The window is zeroed, and the length a multiple of PKS_WINDOW_STEPS. */
void pks_window_init(pks_window *window, uint64_t length_ns);
void pks_window_add(pks_window *window, uint64_t time_ns, uint32_t wire_bytes);
double pks_window_bps(const pks_window *window, double wire_bytes);

typedef struct {
    uint64_t bytes;
    uint64_t peak_window_bytes;
    double peak_queue_bytes;
} pks_rate_history_slot;

/* Start from zeros. Slots double in length as the capture goes on. */
typedef struct {
    uint32_t slot_shift; /* a slot is 2^this ns */
    pks_rate_history_slot slots[PKS_RATE_HISTORY_SLOTS];
} pks_rate_history;

void pks_rate_history_add(pks_rate_history *history, uint64_t time_ns, const pks_rate_history_slot *frame);

/* The queue before a slower hop. Start from zeros, with `bytes_per_ns` set. */
typedef struct {
    double bytes_per_ns;
    double bytes, peak_bytes;
    uint64_t peak_ns;
} pks_hop_queue;

void pks_hop_queue_add(pks_hop_queue *queue, uint64_t time_ns, uint64_t gap_ns, uint32_t wire_bytes);
