#include "traffic/schedule/timeline.h"

/* Times stop here, some 146 years out, so that adding a gap cannot wrap round to the past. */
static const pks_fine_ns LATEST = PKS_FINE_NS(1) << 62;

static bool load_frame(pks_timeline *timeline, GError **error)
{
    if (timeline->replay)
        return pks_replay_next(timeline->replay, &timeline->frame, error);
    const pks_sizes *sizes = timeline->stream->sizes;
    if (timeline->stream->timing.steps_size) {
        timeline->frame.size = sizes->bytes[timeline->step];
        return true;
    }
    if (sizes->skipped_before)
        timeline->frame.skipped_before = sizes->skipped_before[timeline->size_index];
    pks_timeline_next_size(timeline);
    return true;
}

bool pks_timeline_init(pks_timeline *timeline, const pks_compiled_stream *stream, GError **error)
{
    *timeline =
        (pks_timeline){.stream = stream, .has_ended = pks_stream_is_empty(stream), .starts_pass = true};
    if (stream->replay)
        timeline->replay = pks_replay_cursor_new(stream->replay);
    timeline->is_steady = stream->template && !stream->sizes->skipped_before && !stream->timing.step_count &&
                          !stream->spec->burst_frames;
    return timeline->has_ended || load_frame(timeline, error);
}

void pks_timeline_start_pass(pks_timeline *timeline, pks_fine_ns time)
{
    timeline->due = MIN(time, LATEST);
    timeline->step_end = timeline->due + PKS_FINE_NS(timeline->stream->spec->step_time_ns);
}

void pks_timeline_seek(pks_timeline *timeline, const pks_replay_frame *next)
{
    const pks_timing *timing = &timeline->stream->timing;
    timeline->frame_number = next->number;
    timeline->frames_in_pass = next->number % timing->pass_frames;
    timeline->passes = next->number / timing->pass_frames;
    timeline->has_ended = next->number >= timing->max_frames || timeline->passes >= timing->passes;
    if (timeline->replay)
        pks_replay_cursor_seek(timeline->replay, next);
    else
        timeline->size_index = (uint32_t)(next->number % timeline->stream->sizes->count);
    load_frame(timeline, NULL);
}

/* Each step of a ramp starts on time, with a frame. True after the last step. */
static bool advance_ramp(pks_timeline *timeline, pks_fine_ns *next_due)
{
    /* Gaps are rounded up, so a frame that belongs on the boundary is never just before it. */
    if (*next_due < timeline->step_end)
        return false;
    *next_due = timeline->step_end;
    timeline->step_end += PKS_FINE_NS(timeline->stream->spec->step_time_ns);
    if (++timeline->step < timeline->stream->timing.step_count)
        return false;
    timeline->step = 0;
    return true;
}

static pks_fine_ns recorded_gap(const pks_timeline *timeline)
{
    pks_fine_ns gap;
    bool overflow =
        __builtin_mul_overflow(timeline->stream->timing.recorded_scale, timeline->frame.gap_ns, &gap);
    return overflow ? LATEST : MIN(gap, LATEST);
}

bool pks_timeline_advance(pks_timeline *timeline, pks_fine_ns now, GError **error)
{
    const pks_timing *timing = &timeline->stream->timing;
    const pks_stream_spec *spec = timeline->stream->spec;
    pks_fine_ns sent = timing->kind == PKS_TIMING_FLAT_OUT ? now : timeline->due;
    bool ends_burst = ++timeline->frames_in_burst == spec->burst_frames;
    if (ends_burst)
        timeline->frames_in_burst = 0;
    pks_fine_ns next_due = sent + (ends_burst ? spec->burst_gap : pks_timeline_gap(timeline));

    timeline->starts_pass = timing->step_count ? advance_ramp(timeline, &next_due)
                                               : ++timeline->frames_in_pass == timing->pass_frames;
    timeline->passes += timeline->starts_pass;
    timeline->has_ended =
        ++timeline->frame_number == timing->max_frames || timeline->passes == timing->passes;
    if (!timeline->has_ended) {
        GError *failure = NULL;
        timeline->has_ended = !load_frame(timeline, &failure); /* with no failure, by a stop */
        if (failure) {
            g_propagate_error(error, failure);
            return false;
        }
        if (timing->kind == PKS_TIMING_RECORDED && !ends_burst)
            next_due += recorded_gap(timeline);
    }
    timeline->due = MIN(next_due, LATEST);
    if (timeline->starts_pass) {
        timeline->frames_in_pass = 0;
        if (spec->loop_gap_ns)
            timeline->frames_in_burst = 0;
    }
    return true;
}

void pks_timeline_clear(pks_timeline *timeline)
{
    g_clear_pointer(&timeline->replay, pks_replay_cursor_free);
}
