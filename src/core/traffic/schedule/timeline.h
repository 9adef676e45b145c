/* Walks one stream's frames in order, giving each its time and size. */
#pragma once

#include "traffic/compiled.h"

typedef struct {
    const pks_compiled_stream *stream;

    /* The next frame. Once the stream has ended, `due` is the end of its last frame's gap. */
    pks_fine_ns due;
    uint64_t frame_number;
    pks_replay_frame frame; /* `bytes` is NULL unless it is a replay */
    bool has_ended;
    bool starts_pass;

    uint64_t frames_in_pass, frames_in_burst, passes;
    uint32_t size_index, step;
    pks_fine_ns step_end;
    bool is_steady;         /* within a pass only its size changes: no burst, ramp or oversize frame */
    pks_fine_ns steady_gap; /* after the next frame, where is_steady */
    pks_replay_cursor *replay;
} pks_timeline;

bool pks_timeline_init(pks_timeline *timeline, const pks_compiled_stream *stream, GError **error);

/* Sets the time of a pass's first frame. */
void pks_timeline_start_pass(pks_timeline *timeline, pks_fine_ns time);

/* Makes this the next frame; of a template's, only the number counts. Not for bursts and ramps. */
void pks_timeline_seek(pks_timeline *timeline, const pks_replay_frame *next);

/* Steps past the next frame. A flat-out stream's pauses count from `now`. */
bool pks_timeline_advance(pks_timeline *timeline, pks_fine_ns now, GError **error);

/* Moves a template on in its cycle of sizes. */
static inline void pks_timeline_next_size(pks_timeline *timeline)
{
    const pks_sizes *sizes = timeline->stream->sizes;
    timeline->frame.size = sizes->bytes[timeline->size_index];
    timeline->steady_gap = pks_pace_gap(timeline->stream->timing.paces, timeline->frame.size);
    if (++timeline->size_index == sizes->count)
        timeline->size_index = 0;
}

/* The same in a few instructions, if nothing but the time and the size change; false if more does. */
static inline bool pks_timeline_advance_steadily(pks_timeline *timeline)
{
    if (!timeline->is_steady || timeline->frames_in_pass + 1 == timeline->stream->timing.pass_frames)
        return false;
    timeline->due += timeline->steady_gap;
    timeline->frames_in_pass++;
    timeline->frame_number++;
    timeline->starts_pass = false;
    if (timeline->stream->sizes->count > 1)
        pks_timeline_next_size(timeline);
    return true;
}

/* What its rate puts between the next frame and the one after. */
static inline pks_fine_ns pks_timeline_gap(const pks_timeline *timeline)
{
    const pks_timing *timing = &timeline->stream->timing;
    return pks_pace_gap(&timing->paces[timing->steps_size ? 0 : timeline->step], timeline->frame.size);
}

void pks_timeline_clear(pks_timeline *timeline);
