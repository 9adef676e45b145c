#include "traffic/intended_load.h"

#include <math.h>

#include "base/clock.h"

static uint64_t whole_or_forever(double value)
{
    return value < 0x1p63 ? (uint64_t)ceil(value) : PKS_FOREVER;
}

static uint64_t plus_or_forever(uint64_t a, uint64_t b)
{
    return (uint64_t)MIN((pks_u128)a + b, PKS_FOREVER);
}

static double step_frame_bytes(const pks_compiled_stream *stream, uint32_t step)
{
    return stream->timing.steps_size ? stream->sizes->bytes[step] : stream->mean_frame_bytes;
}

static double mean_gap_ns(const pks_compiled_stream *stream, uint32_t step)
{
    const pks_timing *timing = &stream->timing;
    const pks_pace *pace = &timing->paces[MIN(step, timing->pace_count - 1)];
    double gap_ns =
        pks_fine_to_ns(pace->per_frame) + pks_fine_to_ns(pace->per_byte) * step_frame_bytes(stream, step);
    if (timing->kind == PKS_TIMING_RECORDED) {
        const pks_replay_facts *facts = pks_replay_get_facts(stream->replay);
        gap_ns = (double)facts->duration_ns * pks_fine_to_ns(timing->recorded_scale) / (double)facts->frames;
    }
    double burst_frames = (double)stream->spec->burst_frames;
    if (stream->spec->burst_frames)
        gap_ns = (gap_ns * (burst_frames - 1) + pks_fine_to_ns(stream->spec->burst_gap)) / burst_frames;
    return gap_ns;
}

static void raise_rates(pks_intended_load *intended, double frame_bytes, double gap_ns)
{
    double pps = (double)PKS_NS_PER_S / gap_ns;
    double wire_bps = pps * (frame_bytes + PKS_WIRE_OVERHEAD_BYTES) * 8;
    if (wire_bps > intended->wire_bps) {
        intended->pps = pps;
        intended->data_bps = pps * frame_bytes * 8;
        intended->wire_bps = wire_bps;
    }
}

/* Half a split capture keeps the time of the whole. */
static void leave_out_other_side(pks_compiled_stream *stream)
{
    const pks_replay_facts *facts = pks_replay_get_facts(stream->replay);
    pks_intended_load *intended = &stream->intended;
    intended->pps *= (double)facts->own_frames / (double)facts->frames;
    intended->data_bps *= (double)facts->own_bytes / (double)facts->bytes;
    intended->wire_bps = intended->data_bps + intended->pps * PKS_WIRE_OVERHEAD_BYTES * 8;
    if (intended->frames != PKS_FOREVER)
        intended->frames = intended->frames / facts->frames * facts->own_frames +
                           MIN(intended->frames % facts->frames, facts->own_frames);
}

void pks_intended_load_of_stream(const pks_program *program, pks_compiled_stream *stream)
{
    const pks_timing *timing = &stream->timing;
    const pks_stream_spec *spec = stream->spec;
    pks_intended_load *intended = &stream->intended;
    if (pks_stream_is_empty(stream))
        return;
    intended->is_flat_out = timing->kind == PKS_TIMING_FLAT_OUT;
    intended->frames = MIN(pks_times_or_forever(timing->pass_frames, timing->passes), timing->max_frames);
    intended->frames = MIN(intended->frames, program->max_frames);

    double pause_ns = (double)spec->loop_gap_ns, duration_ns;
    if (timing->step_count) {
        for (uint32_t step = 0; step < timing->step_count && !intended->is_flat_out; step++)
            raise_rates(intended, step_frame_bytes(stream, step), mean_gap_ns(stream, step));
        double ramp_ns = (double)spec->step_time_ns * timing->step_count;
        duration_ns = (ramp_ns + pause_ns) * (double)timing->passes - pause_ns;
    } else {
        double gap_ns = mean_gap_ns(stream, 0);
        if (timing->passes > 1 && pause_ns > gap_ns)
            gap_ns += (pause_ns - gap_ns) / (double)timing->pass_frames;
        if (!intended->is_flat_out)
            raise_rates(intended, stream->mean_frame_bytes, gap_ns);
        duration_ns = gap_ns * (double)intended->frames;
    }
    if (spec->side)
        leave_out_other_side(stream);
    bool is_endless =
        intended->frames == PKS_FOREVER && (!timing->step_count || timing->passes == PKS_FOREVER);
    if (!is_endless && intended->is_flat_out && !timing->step_count)
        return;
    uint64_t end_ns = is_endless ? PKS_FOREVER : whole_or_forever(duration_ns + (double)spec->start_ns);
    intended->duration_ns = MIN(end_ns, program->duration_ns);
}

void pks_intended_load_of_program(pks_program *program)
{
    pks_intended_load total = {0};
    bool takes_turns = program->order == PKS_ORDER_SEQUENCE;
    bool is_timed = true;
    for (uint32_t i = 0; i < program->stream_count; i++) {
        const pks_intended_load *intended = &program->streams[i].intended;
        if (pks_stream_is_empty(&program->streams[i]))
            continue;
        total.is_flat_out |= intended->is_flat_out;
        program->has_deadlines |= !intended->is_flat_out;
        is_timed &= intended->duration_ns != 0;
        total.frames = plus_or_forever(total.frames, intended->frames);
        total.max_frame_bytes = MAX(total.max_frame_bytes, intended->max_frame_bytes);
        total.duration_ns = takes_turns ? plus_or_forever(total.duration_ns, intended->duration_ns)
                                        : MAX(total.duration_ns, intended->duration_ns);
        if (takes_turns && intended->wire_bps <= total.wire_bps)
            continue;
        total.pps = intended->pps + (takes_turns ? 0 : total.pps);
        total.data_bps = intended->data_bps + (takes_turns ? 0 : total.data_bps);
        total.wire_bps = intended->wire_bps + (takes_turns ? 0 : total.wire_bps);
    }
    total.duration_ns = MIN(total.duration_ns, program->duration_ns);
    if (program->max_frames < total.frames) {
        total.frames = program->max_frames;
        double count_ns = (double)total.frames * (double)PKS_NS_PER_S / MAX(total.pps, 1e-9);
        total.duration_ns = total.is_flat_out ? 0 : MIN(total.duration_ns, whole_or_forever(count_ns));
    }
    if (!is_timed && total.duration_ns != PKS_FOREVER && total.duration_ns != program->duration_ns)
        total.duration_ns = 0;
    program->intended = total;
}

static bool check_file_ends(const pks_program *program, GError **error)
{
    if (program->intended.frames == PKS_FOREVER && program->intended.duration_ns == PKS_FOREVER)
        return pks_fail_input(error,
                              "the run has no end, so %s would fill the disk; add count= or --duration",
                              program->link.name);
    for (uint32_t i = 0; i < program->stream_count; i++) {
        const pks_compiled_stream *stream = &program->streams[i];
        bool pauses = stream->spec->burst_gap || (stream->spec->loop_gap_ns && !stream->timing.step_count);
        if (stream->intended.is_flat_out && stream->intended.frames == PKS_FOREVER && !pauses)
            return pks_fail_input(error,
                                  "%s: it has no rate, and no time passes in a file, so it would never end; "
                                  "add count=, rate= or --link-speed",
                                  stream->spec->where);
    }
    return true;
}

bool pks_intended_load_check(const pks_program *program, bool force, GPtrArray *warnings, GError **error)
{
    const pks_link *link = &program->link;
    if (link->is_offline && !check_file_ends(program, error))
        return false;
    /* The margin is for rounding: 100% must pass. */
    if (!link->speed_bps || program->intended.wire_bps <= (double)link->speed_bps * (1 + 1e-9))
        return true;
    bool is_recorded = false;
    for (uint32_t i = 0; i < program->stream_count; i++)
        is_recorded |= program->streams[i].timing.kind == PKS_TIMING_RECORDED;
    g_autofree char *problem = g_strdup_printf("the wire rate of %s is above the link speed of %s, %s",
                                               pks_format_bps(program->intended.wire_bps).text, link->name,
                                               pks_format_bps((double)link->speed_bps).text);
    if (!force && !link->speed_is_nominal && !is_recorded)
        return pks_fail_input(error, "%s; lower it (rate=100%% fills the link), or correct --link-speed",
                              problem);
    pks_warn(warnings, "%s%s", problem,
             link->speed_is_nominal ? ", which for a virtual device is nominal" : "");
    return true;
}
