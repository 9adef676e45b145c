/* Merges the streams' timelines into one order. Frames with a deadline go first; flat-out streams take turns,
 * by weight, in the time that is left. */
#pragma once

#include "traffic/schedule/steering.h"
#include "traffic/schedule/timeline.h"

typedef struct pks_merge pks_merge;

typedef struct {
    uint32_t stream;
    bool is_ours;    /* in this worker's share */
    bool is_foreign; /* the other half of a split capture sends it */
    uint64_t time_ns;
    pks_replay_frame frame;
} pks_merged_frame;

/* With `shuffled`, each frame takes a random place within its own gap or turn, which keeps the shares.
 * Other workers' frames are left out where that cannot change which frames are sent, or when. */
pks_merge *pks_merge_new(const pks_program *program, uint32_t worker, uint32_t workers, bool shuffled,
                         GError **error);
void pks_merge_free(pks_merge *merge);
void pks_merge_heed(pks_merge *merge, const atomic_bool *stop);

/* For a stream that a round robin has sent so far, before a call of pks_merge_steer. See pks_timeline_seek.
 */
void pks_merge_skip(pks_merge *merge, uint32_t stream, const pks_replay_frame *next, uint64_t due_ns);

/* See pks_schedule_steer. */
void pks_merge_steer(pks_merge *merge, const pks_steering *change, uint64_t now_ns, bool *has_deadlines,
                     bool *has_flat_out);

/* The earliest time at which a frame may go; PKS_FOREVER when none is left. */
uint64_t pks_merge_due_ns(const pks_merge *merge);

/* Call it before taking a batch: a flat-out stream's pause counts from when its last frame had been sent. */
void pks_merge_begin_batch(pks_merge *merge, uint64_t now_ns);

/* False if no frame may go at `now_ns`, if the batch has to end here, or on an error. */
bool pks_merge_next(pks_merge *merge, uint64_t now_ns, pks_merged_frame *frame, GError **error);

/* Whether the last batch left a frame that was due, because the other half of its capture had yet to send one
 * that comes before it. */
bool pks_merge_is_held(const pks_merge *merge);

/* Tells the other halves that all frames taken so far are sent; or with `is_over`, that no more will be. */
void pks_merge_pass_turns(pks_merge *merge, bool is_over);

/* Where the gap after the last frame taken ends, for the stream where that is latest. */
uint64_t pks_merge_end_ns(const pks_merge *merge);

/* The same for one stream; PKS_FOREVER if it has frames left. */
uint64_t pks_merge_stream_end_ns(const pks_merge *merge, uint32_t stream);
