/* A stream's flows are the distinct frames that its rotating fields make; frame n is of flow n % flow_count.
 */
#pragma once

#include "measure/results.h"

/* The most flows that one stream may have: an equal share of the run's, but at least 4096. */
uint32_t pks_flow_limit(const pks_program *program);

/* The cycle of as many of the rotating fields as fit the limit, in the order given; 0 if none does. */
uint32_t pks_flow_count(const pks_program *program, uint32_t stream);

/* The key of the first rotating field that does not fit; NULL if all do. */
const char *pks_flow_field_left_out(const pks_program *program, uint32_t stream);

/* The values that make a flow: "ip.src=198.18.0.7 udp.srcport=1031". */
char *pks_flow_name(const pks_program *program, uint32_t stream, uint32_t flow);

typedef struct {
    uint32_t used, lossy; /* flows that sent frames, and that lost some */
    bool is_concentrated; /* clearly fewer lost frames than the same loss would have hit at random */
} pks_flow_loss;

pks_flow_loss pks_flow_loss_of(const pks_rx_stream *result);

/* The flows of one worker's frames of one stream. */
typedef struct {
    uint32_t flow_count, stream, worker, workers;
} pks_flow_walk;

uint32_t pks_flow_walk_at(const pks_flow_walk *walk, uint64_t sequence);

/* Adds `count` frames, from sequence `first` on, to their flows. It takes at most flow_count steps. */
void pks_flow_walk_add(const pks_flow_walk *walk, uint64_t first, uint64_t count, uint64_t *by_flow);
