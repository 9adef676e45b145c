#include "traffic/program.h"

#include "plan/options.h"
#include "plan/test_values.h"
#include "traffic/content.h"
#include "traffic/demand.h"
#include "traffic/schedule/timing.h"

static uint64_t limit_or_forever(const pks_plan *plan, const char *name)
{
    uint64_t limit = pks_plan_whole(plan, name);
    return limit ? limit : PKS_FOREVER;
}

static pks_order order_of(const pks_plan *plan)
{
    const char *order = pks_plan_text(plan, "order");
    if (order && g_ascii_strcasecmp(order, "sequence") == 0)
        return PKS_ORDER_SEQUENCE;
    return order && g_ascii_strcasecmp(order, "random") == 0 ? PKS_ORDER_RANDOM : PKS_ORDER_INTERLEAVE;
}

static bool add_streams(pks_program *program, const pks_plan *plan, GError **error)
{
    for (guint i = 0; i < plan->streams->len; i++) {
        const pks_stream *stream = g_ptr_array_index(plan->streams, i);
        g_autoptr(pks_stream_spec) spec = pks_stream_spec_new(plan, stream, error);
        if (!spec)
            return false;
        if (!spec->enabled)
            continue;
        program->streams[program->stream_count++].spec = g_steal_pointer(&spec);
    }
    if (program->stream_count)
        return true;
    if (plan->streams->len)
        return pks_fail_input(error, "every stream is disabled, so there is nothing to send; enable one");
    return pks_fail_input(error,
                          "there is nothing to send; name a layer stack such as eth/ip/udp, or a capture");
}

pks_program *pks_program_compile(const pks_plan *plan, const pks_link *link, GPtrArray *warnings,
                                 GError **error)
{
    if (plan->streams->len > PKS_MAX_STREAMS) {
        pks_fail_input(error, "%u streams are over the limit of %d; vary a field in place of adding streams",
                       plan->streams->len, PKS_MAX_STREAMS);
        return NULL;
    }
    g_autoptr(pks_program) program = g_new(pks_program, 1);
    *program = (pks_program){
        .streams = g_new0(pks_compiled_stream, plan->streams->len),
        .bodies = g_array_new(FALSE, TRUE, sizeof(pks_body)),
        .size_cycles = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)pks_sizes_free),
        .link = *link,
        .order = order_of(plan),
        .seed = pks_plan_whole(plan, "seed"),
        .max_frames = limit_or_forever(plan, "count"),
        .duration_ns = limit_or_forever(plan, "duration"),
        .has_gateway = pks_plan_text(plan, "gateway"),
        .is_test = pks_plan_kind(plan) & PKS_FOR_TESTS,
    };
    pks_parse_share(pks_plan_text(plan, "rate-tolerance"), &program->rate_tolerance, NULL);
    const char *rate_text = pks_plan_text(plan, "rate");
    pks_rate rate;
    bool ok = (!rate_text || pks_parse_rate(rate_text, &rate, error)) && add_streams(program, plan, error) &&
              pks_content_compile(program, warnings, error) &&
              pks_timing_compile(program, rate_text ? &rate : NULL, warnings, error) &&
              pks_demand_check(program, pks_plan_flag(plan, "force"), warnings, error);
    return ok ? g_steal_pointer(&program) : NULL;
}

void pks_program_free(pks_program *program)
{
    if (!program)
        return;
    for (uint32_t i = 0; i < program->stream_count; i++) {
        pks_content_clear(&program->streams[i]);
        g_free(program->streams[i].timing.paces);
        pks_stream_spec_free(program->streams[i].spec);
    }
    for (guint i = 0; i < program->bodies->len; i++)
        g_free(g_array_index(program->bodies, pks_body, i).bytes);
    g_array_unref(program->bodies);
    g_hash_table_unref(program->size_cycles);
    g_free(program->streams);
    g_free(program);
}

void pks_program_set_destination(pks_program *program, uint32_t stream, const uint8_t *mac)
{
    pks_compiled_stream *compiled = &program->streams[stream];
    compiled->has_destination = true;
    memcpy(compiled->destination, mac, sizeof compiled->destination);
    if (compiled->stencil)
        pks_stream_address(compiled, compiled->stencil->row);
}

const uint8_t *pks_program_destination(const pks_program *program, uint32_t stream)
{
    return program->streams[stream].has_destination ? program->streams[stream].destination : NULL;
}

const pks_demand *pks_program_demand(const pks_program *program)
{
    return &program->demand;
}

uint64_t pks_program_seed(const pks_program *program)
{
    return program->seed;
}

const char *pks_program_single_worker_reason(const pks_program *program)
{
    bool follows_clock = program->demand.is_flat_out && program->has_deadlines;
    for (uint32_t i = 0; i < program->stream_count; i++) {
        const pks_compiled_stream *stream = &program->streams[i];
        const pks_stream_spec *spec = stream->spec;
        if (stream->replay)
            return "a replay keeps its frames in order";
        if (!stream->demand.is_flat_out)
            continue;
        if (spec->burst_gap || spec->loop_gap_ns || spec->step_time_ns)
            return "pauses and steps without a rate count from when a frame left";
        follows_clock |= spec->start_ns != 0 && program->stream_count > 1;
    }
    if (follows_clock && program->max_frames != PKS_FOREVER)
        return "--count is shared by streams whose order depends on the sender's speed";
    return NULL;
}

uint32_t pks_program_stream_count(const pks_program *program)
{
    return program->stream_count;
}

const pks_stream_spec *pks_program_stream_spec(const pks_program *program, uint32_t stream)
{
    return program->streams[stream].spec;
}

const pks_demand *pks_program_stream_demand(const pks_program *program, uint32_t stream)
{
    return &program->streams[stream].demand;
}

const pks_frame *pks_program_stream_frame(const pks_program *program, uint32_t stream)
{
    /* Not kept from the compile: ten thousand jumbo frames would take 100 MB. */
    pks_compiled_stream *compiled = &program->streams[stream];
    if (compiled->stencil && !compiled->first_frame)
        compiled->first_frame = pks_content_frame(compiled, compiled->edits.size, NULL);
    if (compiled->first_frame)
        pks_stream_address(compiled, compiled->first_frame->bytes);
    return compiled->first_frame;
}

bool pks_program_stream_replays_ip(const pks_program *program, uint32_t stream, bool is_ipv6)
{
    const pks_replay *replay = program->streams[stream].replay;
    return replay &&
           (is_ipv6 ? pks_replay_get_facts(replay)->has_ipv6 : pks_replay_get_facts(replay)->has_ipv4);
}

pks_u128 pks_program_field_value(const pks_program *program, uint32_t stream, size_t field,
                                 uint64_t frame_number)
{
    const pks_sequence *sequence = &program->streams[stream].sequences[field];
    const pks_field_spec *spec = sequence->field;
    uint32_t bit_width = spec->bytes       ? (uint32_t)g_bytes_get_size(spec->bytes) * 8
                         : spec->ref.field ? spec->ref.field->bit_width
                                           : spec->ref.place.bit_width;
    return pks_sequence_at(sequence, frame_number) & pks_bits_mask(bit_width);
}

double pks_program_rate_tolerance(const pks_program *program)
{
    return program->rate_tolerance;
}
