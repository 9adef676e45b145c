/* Tells whether each frame of a run arrived as it was sent, for one receive queue. A frame is first set
 * beside its original byte for byte, then tried on its stream's precedents, and only then dissected. */
#pragma once

#include "measure/compare/allowances.h"
#include "measure/compare/precedent.h"
#include "measure/flow_table.h"
#include "measure/inspect.h"

enum {
    PKS_MAX_PRECEDENTS = 4
};

typedef struct {
    bool requires_values;
    int32_t growth_bytes; /* of the last frame on the way */
    uint32_t next_precedent;
    pks_precedent *precedents[PKS_MAX_PRECEDENTS];
    pks_change_log log;
    pks_shape *shape; /* of the last frame sent */
    uint64_t *flows;  /* the hash of each frame of a short cycle; 0 until it is first needed */
} pks_checked_stream;

typedef struct {
    pks_originals *originals;
    pks_path_rules rules;
    pks_checked_stream *streams;
    uint8_t *sent_frame;
    uint32_t now_s;          /* the caller keeps it up to date */
    pks_flow_table mappings; /* of routed flows: when a frame last came, and a hash of its addresses */
    pks_flow_state *train_mappings[PKS_BATCH_FRAMES];
    pks_comparison comparison;
} pks_checker;

/* The program has been through pks_originals_prepare, and outlives the checker. */
pks_checker *pks_checker_new(const pks_program *program, pks_path_rules rules);
void pks_checker_free(pks_checker *checker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_checker, pks_checker_free)

/* Whether all its frames are intact: as they were sent, or else all changed as *precedent allows. */
bool pks_checker_check_train(pks_checker *checker, pks_train *train, const pks_precedent **precedent);

/* For the train that was last found to be so changed. */
void pks_checker_count_train(pks_checker *checker, const pks_train *train, const pks_precedent *precedent);

/* The slow parts of pks_checker_check. */
uint64_t pks_checker_find_flow(pks_checker *checker, uint32_t stream, pks_original sent);
pks_frame_health pks_checker_compare(pks_checker *checker, uint32_t stream, uint64_t frame_number,
                                     pks_signed_frame received, uint64_t flow);

/* *flow is as pks_shape_find_flow leaves it for the frame that was sent. */
static inline pks_frame_health pks_checker_check(pks_checker *checker, uint32_t stream, uint64_t frame_number,
                                                 pks_signed_frame received, uint64_t *flow)
{
    const pks_checked_stream *own = &checker->streams[stream];
    pks_original sent = pks_original_get(checker->originals, stream, frame_number,
                                         received.end - (uint32_t)own->growth_bytes);
    if (G_LIKELY(own->flows && own->flows[sent.position]))
        *flow += own->flows[sent.position];
    else
        *flow += pks_checker_find_flow(checker, stream, sent);
    if (G_LIKELY(sent.size == received.end && received.end == received.size && !own->requires_values &&
                 pks_original_matches(&sent, 0, received.bytes)))
        return PKS_FRAME_INTACT;
    return pks_checker_compare(checker, stream, frame_number, received, *flow);
}
