#include "traffic/schedule/timing.h"

#include <math.h>

#include "base/clock.h"
#include "traffic/intended_load.h"

/* A rate in millionths of a bit or a frame a second, as a fraction so that shares stay exact. */
typedef struct {
    bool counts_frames;
    pks_u128 millionths, divisor;
} exact_rate;

static bool need_link_speed(const pks_link *link, const char *setting, GError **error)
{
    return link->speed_bps ||
           pks_fail_input(error,
                          "%s needs the speed of %s, which is unknown; add --link-speed, such as "
                          "--link-speed 10G",
                          setting, link->name);
}

static bool make_exact(pks_rate rate, const pks_link *link, exact_rate *exact, GError **error)
{
    *exact = (exact_rate){rate.unit == PKS_RATE_FRAMES, rate.millionths, 1};
    if (rate.unit != PKS_RATE_PERCENT)
        return true;
    exact->millionths = exact->millionths * link->speed_bps / 100;
    return need_link_speed(link, "a rate in %", error);
}

static pks_pace pace_of_rate(exact_rate rate, uint32_t overhead_bytes)
{
    pks_u128 scaled_second = (pks_u128)PKS_NS_PER_S * PKS_RATE_SCALE * rate.divisor;
    pks_u128 millionths = MAX(rate.millionths, 1);
    if (rate.counts_frames)
        return (pks_pace){.per_frame = pks_fine_ratio(scaled_second, millionths)};
    /* Held at a second a bit or so, lest a jumbo frame's gap overflow. */
    pks_fine_ns per_byte = MIN(pks_fine_ratio(8 * scaled_second, millionths), PKS_FINE_NS(1) << 40);
    return (pks_pace){per_byte * overhead_bytes, per_byte};
}

static void set_pace(pks_timing *timing, pks_pace pace)
{
    timing->paces[0] = pace;
    timing->kind = pace.per_frame || pace.per_byte ? PKS_TIMING_PACED : PKS_TIMING_FLAT_OUT;
}

static bool compile_rates(pks_compiled_stream *stream, const pks_link *link, GError **error)
{
    const pks_stream_spec *spec = stream->spec;
    pks_timing *timing = &stream->timing;
    for (uint32_t i = 0; i < timing->pace_count; i++) {
        pks_rate rate = g_array_index(spec->rates, pks_rate, i);
        if (rate.unit == PKS_RATE_MAX)
            return timing->pace_count == 1 ||
                   pks_fail_input(error, "max cannot be a step of a ramp; use 100%% or a figure");
        exact_rate exact;
        if (!make_exact(rate, link, &exact, error))
            return false;
        timing->paces[i] = pace_of_rate(exact, spec->pace == PKS_PACE_RATE ? PKS_WIRE_OVERHEAD_BYTES : 0);
    }
    timing->kind = PKS_TIMING_PACED;
    return true;
}

static bool compile_own_pace(pks_compiled_stream *stream, const pks_link *link, GError **error)
{
    enum {
        MIN_IPG_BYTES = 12
    };
    const pks_stream_spec *spec = stream->spec;
    pks_timing *timing = &stream->timing;
    bool has_rates = spec->pace == PKS_PACE_RATE || spec->pace == PKS_PACE_DATA_RATE;
    timing->pace_count = has_rates ? spec->rates->len : 1;
    timing->paces = g_new0(pks_pace, timing->pace_count);
    if (spec->step_time_ns) {
        timing->steps_size = timing->pace_count == 1 && stream->sizes;
        timing->step_count = timing->steps_size ? stream->sizes->count : timing->pace_count;
    }
    if (has_rates)
        return compile_rates(stream, link, error);
    if (spec->pace == PKS_PACE_GAP)
        set_pace(timing, (pks_pace){.per_frame = spec->gap});
    if (spec->pace == PKS_PACE_IPG) {
        if (!need_link_speed(link, "ipg=", error))
            return false;
        uint64_t overhead_bytes = PKS_WIRE_OVERHEAD_BYTES - MIN_IPG_BYTES + MIN(spec->ipg_bytes, INT64_MAX);
        pks_u128 byte_ns = (pks_u128)8 * PKS_NS_PER_S;
        set_pace(timing, (pks_pace){pks_fine_ratio(byte_ns * overhead_bytes, link->speed_bps),
                                    pks_fine_ratio(byte_ns, link->speed_bps)});
    }
    return true;
}

static void divide_rate(pks_timing *timing, uint64_t divisor)
{
    for (pks_pace *pace = timing->paces; pace < timing->paces + timing->pace_count; pace++)
        *pace = (pks_pace){pace->per_frame * divisor, pace->per_byte * divisor};
}

static void compile_recorded_timing(pks_compiled_stream *stream, GPtrArray *warnings)
{
    const pks_stream_spec *spec = stream->spec;
    if (!pks_replay_get_facts(stream->replay)->duration_ns) {
        if (spec->max_gap_ns && !spec->burst_frames &&
            pks_replay_get_facts(stream->replay)->picked_frames > 1)
            pks_warn(warnings,
                     "%s records no time between its frames, so they go flat out; rate= or gap= paces them",
                     spec->capture_path);
        return;
    }
    stream->timing.kind = PKS_TIMING_RECORDED;
    stream->timing.recorded_scale =
        pks_fine_ratio(PKS_RATE_SCALE, spec->speed_millionths ? spec->speed_millionths : PKS_RATE_SCALE);
}

static void compile_limits(const pks_program *program, pks_compiled_stream *stream, bool has_total_rate)
{
    const pks_stream_spec *spec = stream->spec;
    pks_timing *timing = &stream->timing;
    bool run_has_limit = program->max_frames != PKS_FOREVER || program->duration_ns != PKS_FOREVER;
    bool repeats;
    timing->max_frames = PKS_FOREVER;
    if (timing->step_count) {
        timing->pass_frames = PKS_FOREVER;
        repeats = false;
    } else if (stream->replay) {
        timing->pass_frames = pks_replay_get_facts(stream->replay)->frames;
        repeats = run_has_limit || spec->count;
    } else {
        timing->pass_frames = MAX(spec->count, 1);
        repeats = !spec->count && (run_has_limit || has_total_rate || spec->pace || spec->burst_frames);
    }
    if (spec->count && (timing->step_count || stream->replay))
        timing->max_frames = spec->count;
    timing->passes = spec->loops ? spec->loops : repeats ? PKS_FOREVER : 1;

    bool takes_turns = program->order == PKS_ORDER_SEQUENCE && program->stream_count > 1;
    if (!stream->replay && !timing->step_count && !spec->loop_gap_ns && !takes_turns) {
        timing->pass_frames = pks_times_or_forever(timing->pass_frames, timing->passes);
        timing->passes = 1;
    }
    if (pks_stream_is_empty(stream)) {
        uint64_t pass_frames = MAX(stream->never_sent, MAX(spec->count, 1));
        uint64_t frames = pks_times_or_forever(pass_frames, MAX(spec->loops, 1));
        stream->never_sent = frames == PKS_FOREVER ? pass_frames : frames;
    }
}

static bool shares_total_rate(const pks_compiled_stream *stream)
{
    return !stream->spec->pace && !stream->spec->speed_millionths && !pks_stream_is_empty(stream);
}

static bool shares_idle_link(const pks_compiled_stream *stream)
{
    return stream->timing.kind == PKS_TIMING_FLAT_OUT && !pks_stream_is_empty(stream);
}

/* The streams that `shares` picks get what the others leave of `rate`; false if they leave nothing. Weights
 * count frames for streams that stand in for flat-out ones, as they do when those are sent. */
static bool share_rate(pks_program *program, exact_rate rate, bool (*shares)(const pks_compiled_stream *),
                       bool weighs_frames)
{
    bool takes_turns = program->order == PKS_ORDER_SEQUENCE;
    g_autofree pks_u128 *weights = g_new0(pks_u128, program->stream_count);
    pks_u128 total_weight = 0;
    double taken = 0;
    for (uint32_t i = 0; i < program->stream_count; i++) {
        pks_compiled_stream *stream = &program->streams[i];
        uint64_t wire_bytes = (uint64_t)stream->mean_frame_bytes + PKS_WIRE_OVERHEAD_BYTES;
        if (shares(stream)) {
            weights[i] = (pks_u128)stream->spec->weight_millionths * (weighs_frames ? wire_bytes : 1);
            total_weight += weights[i];
        } else if (!takes_turns) {
            pks_intended_load_of_stream(program, stream);
            taken += rate.counts_frames ? stream->intended.pps : stream->intended.wire_bps;
        }
    }
    taken = round(taken * (double)PKS_RATE_SCALE);
    if (taken >= (double)rate.millionths)
        return false;
    rate.millionths -= (pks_u128)taken;
    for (uint32_t i = 0; i < program->stream_count; i++) {
        exact_rate share = {rate.counts_frames, rate.millionths * weights[i], total_weight};
        if (weights[i])
            set_pace(&program->streams[i].timing,
                     pace_of_rate(takes_turns ? rate : share, PKS_WIRE_OVERHEAD_BYTES));
    }
    return true;
}

static bool apply_total_rate(pks_program *program, pks_rate total_rate, GError **error)
{
    bool any_shares = false;
    for (uint32_t i = 0; i < program->stream_count; i++)
        any_shares |= shares_total_rate(&program->streams[i]) || pks_stream_is_empty(&program->streams[i]);
    if (!any_shares)
        return pks_fail_input(error,
                              "--rate is shared by streams that have no rate, gap or speed of their own, "
                              "and there are none; drop --rate, or use weight= in place of those");
    exact_rate rate;
    if (total_rate.unit == PKS_RATE_MAX)
        return true;
    if (!make_exact(total_rate, &program->link, &rate, error))
        return false;
    return share_rate(program, rate, shares_total_rate, false) ||
           pks_fail_input(error, "the streams with a rate of their own use up --rate, and leave none for the "
                                 "others; raise --rate");
}

/* Stream i starts i gaps of the total rate late, so that equal streams interleave evenly. */
static void spread_phases(pks_program *program)
{
    g_autofree pks_fine_ns *gaps = g_new0(pks_fine_ns, program->stream_count);
    double frames_per_ns = 0;
    pks_fine_ns common_gap = 0;
    uint32_t count = 0;
    for (uint32_t i = 0; i < program->stream_count; i++) {
        const pks_compiled_stream *stream = &program->streams[i];
        if (stream->timing.kind != PKS_TIMING_PACED || stream->spec->has_start || pks_stream_is_empty(stream))
            continue;
        uint32_t size =
            stream->timing.steps_size ? stream->sizes->bytes[0] : (uint32_t)stream->mean_frame_bytes;
        gaps[i] = pks_pace_gap(&stream->timing.paces[0], size);
        frames_per_ns += 1 / pks_fine_to_ns(gaps[i]);
        common_gap = !count++ || gaps[i] == common_gap ? gaps[i] : 0;
    }
    if (!count)
        return;
    pks_fine_ns spacing =
        common_gap ? (common_gap + count - 1) / count : (pks_fine_ns)(0x1p64 / frames_per_ns);
    for (uint32_t i = 0, position = 0; i < program->stream_count; i++) {
        if (gaps[i])
            program->streams[i].timing.phase = spacing * position++ % gaps[i];
    }
}

bool pks_timing_compile_pace(pks_compiled_stream *stream, const pks_link *link, GError **error)
{
    stream->timing = (pks_timing){0};
    return compile_own_pace(stream, link, error);
}

bool pks_timing_compile(pks_program *program, const pks_rate *total_rate, GPtrArray *warnings, GError **error)
{
    for (uint32_t i = 0; i < program->stream_count; i++) {
        pks_compiled_stream *stream = &program->streams[i];
        if (!compile_own_pace(stream, &program->link, error)) {
            g_prefix_error(error, "%s: ", stream->spec->where);
            return false;
        }
        divide_rate(&stream->timing, MAX(stream->spec->rate_divisor, 1));
        if (stream->replay && !stream->spec->pace && !(total_rate && shares_total_rate(stream)))
            compile_recorded_timing(stream, warnings);
        compile_limits(program, stream, total_rate);
    }
    if (total_rate && !apply_total_rate(program, *total_rate, error))
        return false;
    /* No time passes in a file, so flat out can only mean the link's speed. */
    if (program->link.is_offline && program->link.speed_bps) {
        exact_rate line_rate = {false, (pks_u128)program->link.speed_bps * PKS_RATE_SCALE, 1};
        share_rate(program, line_rate, shares_idle_link, true);
    }
    if (program->order != PKS_ORDER_SEQUENCE)
        spread_phases(program);
    for (uint32_t i = 0; i < program->stream_count; i++) {
        pks_compiled_stream *stream = &program->streams[i];
        pks_intended_load_of_stream(program, stream);
    }
    pks_intended_load_of_program(program);
    return true;
}
