/* Where the frames that one stream lost lie: in which flows, sizes or steps, and in which outages. */
#pragma once

#include "measure/results.h"

typedef struct pks_losses pks_losses;

/* With no `program` there are only outages. `room` is shared by a run's streams, and bounds their memory. */
pks_losses *pks_losses_new(const pks_program *program, uint32_t stream, uint32_t workers, uint32_t *room);
void pks_losses_free(pks_losses *losses);

/* A worker's blocks come in the order of their sequences. `period_frames` is as for pks_outages_add. */
void pks_losses_add(pks_losses *losses, uint32_t worker, uint64_t first, uint64_t count,
                    uint32_t period_frames);

/* For a frame that comes after all. False if its flow had lost none. */
bool pks_losses_take_back(pks_losses *losses, uint32_t worker, uint64_t sequence);

/* One worker's part in the whole run. */
typedef struct {
    uint64_t frames;
    double gap_ns; /* the time that one of them stands for */
} pks_lane_span;

void pks_losses_report(const pks_losses *losses, const pks_lane_span *lanes, pks_rx_stream *result);

/* Sorts pks_outage by time, and joins those that overlap. */
void pks_outages_merge(GArray *outages);
