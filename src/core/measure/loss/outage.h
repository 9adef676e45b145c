/* The runs of lost frames in one lane: of frames in a row, and of the frames of one flow. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Lost frames that lie no further apart than two frames of a flow, so that one flow may have lost them all.
 */
typedef struct {
    uint64_t first, end, lost; /* sequences */
    uint32_t flows, period_frames;
    double frames; /* how long it lasted */
} pks_loss_cluster;

/* Starts zeroed. */
typedef struct {
    uint64_t block_start, block_end, longest_block;
    uint32_t period_frames; /* that `flows` was made for */
    struct pks_flow_outage *flows;
    uint64_t longest_run, longest_run_period;
    GArray *clusters; /* as many of the first as there was room for; may be NULL */
} pks_outages;

void pks_outages_clear(pks_outages *outages);

/* Lost frames come in the order of their sequences. Those that are `period_frames` apart are of one flow; 0
 * is unknown. Flows and clusters are kept while `room` has a place for each, which they take from it. */
void pks_outages_add(pks_outages *outages, uint64_t first, uint64_t count, uint32_t period_frames,
                     uint32_t *room);

/* In frames of the lane. 0 where no flow lost two frames in a row. */
double pks_outages_longest_of_a_flow(const pks_outages *outages);
