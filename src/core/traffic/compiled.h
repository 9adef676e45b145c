/* The inside of a program, for the files that compile and run one. */
#pragma once

#include "traffic/program.h"
#include "traffic/render/template.h"
#include "traffic/replay/flow_shares.h"

/* The gap after a frame is per_frame + size x per_byte. */
typedef struct {
    pks_fine_ns per_frame, per_byte;
} pks_pace;

typedef struct {
    enum {
        PKS_TIMING_FLAT_OUT,
        PKS_TIMING_PACED,
        PKS_TIMING_RECORDED,
    } kind;
    pks_pace *paces; /* at least one; several in a rate ramp. All zero unless it is paced */
    uint32_t pace_count;
    uint32_t step_count; /* of a rate or size ramp; 0 without one */
    bool steps_size;
    pks_fine_ns recorded_scale; /* schedule time for each recorded nanosecond */
    pks_fine_ns phase;          /* keeps it apart from the other streams */

    /* Each may be PKS_FOREVER. */
    uint64_t pass_frames, passes, max_frames;
} pks_timing;

/* What a buffer holds after the head. Streams that share one can use each other's buffers as they are. */
typedef struct {
    uint32_t start, end;
    uint8_t *bytes; /* indexed from the start of the frame; NULL for replays, which copy every frame whole */
} pks_body;

/* What the two halves of a split capture share in a run: how many frames each has sent, by its pks_side. */
typedef struct {
    _Atomic uint64_t sent[PKS_SERVERS + 1];
} pks_turns;

typedef struct {
    const pks_stream_spec *spec;
    uint32_t origin;         /* its place in the content */
    pks_sequence *sequences; /* one for each of spec->fields */
    pks_assignment *assignments;
    pks_edits edits;

    /* One of these two is set, unless oversize=skip left nothing to send. */
    pks_template *template;
    pks_replay *replay;
    pks_flow_shares *flow_shares; /* of a replay, if threads were asked for and can share it */
    GBytes *captured_template;
    const pks_sizes *sizes; /* of a template */
    uint32_t body;
    double mean_frame_bytes;
    pks_frame *first_frame; /* made when first asked for */
    bool has_destination;
    uint8_t destination[6];

    pks_turns *turns; /* NULL unless its other half is in the run */
    pks_timing timing;
    pks_intended_load intended;
    uint64_t never_sent; /* the frames of a stream that has nothing to send */
} pks_compiled_stream;

struct pks_program {
    pks_program *content;     /* which owns all but the timing; NULL in itself */
    GPtrArray *own_specs;     /* may be NULL */
    pks_stream_spec *retimed; /* shallow copies, with rates of their own, of those that the load changes */
    pks_send_options options;
    GPtrArray *warnings; /* of its timing */

    pks_compiled_stream *streams;
    uint32_t stream_count;
    GArray *bodies;          /* pks_body */
    GHashTable *size_cycles; /* pks_sizes, shared by streams with the same size= */
    pks_link link;

    pks_order order;
    uint64_t seed;
    uint64_t max_frames, duration_ns; /* may be PKS_FOREVER */
    pks_intended_load intended;
    bool has_gateway, is_test;
    bool has_deadlines; /* some stream is not flat out */
};

static inline bool pks_stream_is_empty(const pks_compiled_stream *stream)
{
    return !stream->template && !stream->replay;
}

static inline void pks_stream_address(const pks_compiled_stream *stream, uint8_t *frame)
{
    if (stream->has_destination)
        memcpy(frame, stream->destination, sizeof stream->destination);
}

static inline pks_fine_ns pks_pace_gap(const pks_pace *pace, uint32_t size)
{
    return pace->per_frame + pace->per_byte * size;
}
