/* A burst is a run of two or more frames with no gap above a threshold. The threshold that suits a capture is
 * known only at its end, so bursts are counted at every power of two at once. */
#pragma once

#include <glib.h>

#include "analyze/gap_histogram.h"

/* A frame's place in the capture. */
typedef struct {
    uint64_t time_ns;
    uint64_t bytes_before; /* on the wire */
} pks_mark;

typedef struct {
    uint64_t start_ns;
    uint64_t length_ns; /* from its first frame to its last */
    uint64_t frames, wire_bytes;
    double wire_bps; /* 0 if it has no length */
} pks_burst;

typedef struct {
    uint64_t threshold_ns;
    uint64_t count, frames, length_ns; /* in all */
    uint64_t max_frames, max_length_ns;
    uint64_t first_start_ns, last_start_ns;
    pks_burst largest; /* by bytes */
    GArray *zoom;      /* pks_mark, from before the largest to the frame after it; NULL with no burst */
} pks_bursts;

typedef struct pks_burst_finder pks_burst_finder;

/* With a threshold of 0, one is chosen from the gaps at the end. */
pks_burst_finder *pks_burst_finder_new(uint64_t threshold_ns);
void pks_burst_finder_add(pks_burst_finder *finder, uint64_t time_ns, uint32_t wire_bytes);
/* Once, after the last frame. The result goes with the finder. */
const pks_bursts *pks_burst_finder_finish(pks_burst_finder *finder, const pks_gap_histogram *gaps);
void pks_burst_finder_free(pks_burst_finder *finder);
