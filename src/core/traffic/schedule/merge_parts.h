/* The inside of a merge, for merge.c and window.c. */
#pragma once

#include "traffic/schedule/heap.h"
#include "traffic/schedule/merge.h"

enum {
    NO_STREAM = -1
};

typedef struct {
    pks_timeline timeline;
    pks_u128 turn, turn_step;            /* flat out: its place in the weighted round */
    uint64_t own_frames, foreign_frames; /* taken so far, of a split capture */
    struct steered_stream *steered;      /* its timeline's stream, once it has another pace */
    pks_flow_deal *deal;                 /* of a replay that workers share */
    bool is_paused;
    pks_fine_ns paused_wait; /* what was left of its gap */
} member;

struct steered_stream {
    pks_compiled_stream stream;
    pks_pace pace;
};

struct pks_merge {
    const pks_program *program;
    member *members;
    pks_heap waiting; /* by time */
    pks_heap ready;   /* flat-out streams that are not pausing, by turn */
    GArray *halves;   /* the streams that take turns with another port's */
    GArray *held;     /* those of them that are in neither heap until the next batch */
    pks_u128 last_turn;
    uint32_t worker, workers;
    uint32_t stride; /* after a frame of ours, the next that need be looked at is this far on */
    bool shuffled;
    bool takes_turns;
    bool has_paused; /* a stream that has frames left */
    int64_t pausing; /* a stream whose wait starts with the next batch */
    pks_fine_ns batch_time, limit, end;
};

static inline bool is_flat_out(const member *m)
{
    return m->timeline.stream->timing.kind == PKS_TIMING_FLAT_OUT;
}

static inline bool is_over(const pks_merge *merge, const pks_timeline *timeline)
{
    return timeline->has_ended || timeline->due >= merge->limit;
}

static inline pks_fine_ns gap_end(const pks_timeline *timeline)
{
    return timeline->due - MIN(timeline->due, timeline->stream->timing.phase);
}
