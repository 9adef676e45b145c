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

/* Whether all that was lost went in runs of frames, of whatever flow. */
bool pks_loss_is_unbroken(const pks_rx_stream *result);

/* The flows that lost frames (uint32_t): the worst first, and then by their values. */
GArray *pks_lossy_flows(const pks_rx_stream *result, const pks_program *program, uint32_t stream);

/* A stream's groups are the places in its cycle of sizes or, in a paced ramp, the steps. */
typedef struct {
    uint32_t count; /* 0: all its frames are alike in these */
    uint64_t
        *ends; /* of each step, in frames from the start of a pass; NULL for sizes. The caller frees it */
} pks_groups;

pks_groups pks_groups_of(const pks_program *program, uint32_t stream);

/* A group's size, or 0 for a step of a rate ramp. */
uint32_t pks_group_frame_bytes(const pks_program *program, uint32_t stream, uint32_t group);

/* What all of a stream's lost frames have in common, beyond chance: "vlan.id=20", "size=1501..1514", "ramp
 * step 3 (2.016 Mbit/s, 3.000 kpps)". */
GPtrArray *pks_loss_in_common(const pks_rx_stream *result, const pks_program *program, uint32_t stream);

/* Whether a field is one of those that make the stream's flows, and one of its values as a user writes it. */
bool pks_field_makes_flows(const pks_field_spec *field, uint32_t flow_count);
char *pks_field_value_text(const pks_field_spec *field, pks_u128 value);

/* The flows of one worker's frames of one stream. */
typedef struct {
    uint32_t flow_count, stream, worker, workers;
} pks_flow_walk;

/* Adds `count` frames, from sequence `first` on, to their flows. It takes at most flow_count steps. */
void pks_flow_walk_add(const pks_flow_walk *walk, uint64_t first, uint64_t count, uint64_t *by_flow);
