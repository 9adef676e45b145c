#include "traffic/program.h"

#include "traffic/content.h"
#include "traffic/intended_load.h"
#include "traffic/schedule/timing.h"

pks_program *pks_program_compile_content(const GPtrArray *specs, const pks_send_options *options,
                                         bool has_gateway, const pks_link *link, GPtrArray *warnings,
                                         GError **error)
{
    g_autoptr(pks_program) content = g_rc_box_new(pks_program);
    *content = (pks_program){
        .options = *options,
        .streams = g_new0(pks_compiled_stream, specs->len),
        .stream_count = specs->len,
        .bodies = g_array_new(FALSE, TRUE, sizeof(pks_body)),
        .size_cycles = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)pks_sizes_free),
        .link = *link,
        .seed = options->seed,
        .has_gateway = has_gateway,
        .is_test = options->is_test,
    };
    for (uint32_t i = 0; i < specs->len; i++) {
        content->streams[i].spec = specs->pdata[i];
        content->streams[i].origin = i;
        content->streams[i].captured_template =
            content->streams[i].spec->frame ? g_bytes_ref(content->streams[i].spec->frame) : NULL;
    }
    if (!pks_content_compile(content, warnings, error))
        return NULL;
    for (uint32_t i = 0; i < specs->len; i++)
        content->intended.max_frame_bytes =
            MAX(content->intended.max_frame_bytes, content->streams[i].intended.max_frame_bytes);
    return g_steal_pointer(&content);
}

/* Rounded down, so that line rate does not come out above itself. */
static pks_rate frame_rate(double pps)
{
    return (pks_rate){PKS_RATE_FRAMES, (uint64_t)MAX(pps * (double)PKS_RATE_SCALE * (1 + 1e-12), 1)};
}

/* With no `pps`, it shares the total rate. */
static void retime(pks_stream_spec *spec, const pks_load *load, double pps)
{
    const pks_rate rates[] = {frame_rate(pps), frame_rate(pps / 2)};
    guint steps = pps <= 0 ? 0 : load->halves_rate ? 2 : 1;
    spec->rates = g_array_append_vals(g_array_new(false, false, sizeof(pks_rate)), rates, steps);
    spec->pace = steps ? PKS_PACE_RATE : PKS_PACE_UNSET;
    spec->step_time_ns = steps > 1 ? load->duration_ns / 2 : 0;
    spec->loops = PKS_FOREVER;
    spec->count = spec->burst_frames = spec->start_ns = spec->loop_gap_ns = 0;
    spec->rate_divisor = spec->speed_millionths = 0;
    spec->burst_gap = 0;
    spec->has_start = false;
}

static void choose_streams(pks_program *program, const pks_load *load)
{
    const pks_program *content = program->content;
    double weights = 0;
    for (uint32_t i = 0; i < content->stream_count; i++) {
        if (load->stream_pps && load->stream_pps[i] == 0)
            continue;
        program->streams[program->stream_count++] = content->streams[i];
        weights += (double)content->streams[i].spec->weight_millionths;
    }
    program->retimed = g_new0(pks_stream_spec, program->stream_count);
    for (uint32_t i = 0; i < program->stream_count; i++) {
        pks_compiled_stream *stream = &program->streams[i];
        double pps = load->stream_pps ? load->stream_pps[stream->origin] : PKS_AS_WRITTEN;
        if (load->halves_rate)
            pps = load->total_pps * (double)stream->spec->weight_millionths / weights;
        if (pps <= 0 && load->total_pps <= 0)
            continue;
        program->retimed[i] = *stream->spec;
        stream->spec = &program->retimed[i];
        retime(&program->retimed[i], load, pps);
    }
}

static pks_send_options options_under(pks_send_options options, const pks_load *load)
{
    if (load->stream_pps || load->total_pps > 0) {
        options.has_rate = load->total_pps > 0 && !load->halves_rate;
        options.rate = frame_rate(load->total_pps);
        options.order = PKS_ORDER_INTERLEAVE;
        options.count = 0;
    } else if (load->fill_bps) {
        options.has_rate = true;
        options.rate = (pks_rate){PKS_RATE_BITS, pks_times_or_forever(load->fill_bps, PKS_RATE_SCALE)};
    }
    options.count = load->count ?: options.count;
    options.duration_ns = load->duration_ns ?: options.duration_ns;
    return options;
}

pks_program *pks_program_time(pks_program *content, const pks_load *load, const pks_link *link,
                              GError **error)
{
    pks_send_options options = options_under(content->options, load);
    g_autoptr(pks_program) program = g_rc_box_new(pks_program);
    *program = (pks_program){
        .content = g_rc_box_acquire(content),
        .options = options,
        .streams = g_new(pks_compiled_stream, content->stream_count),
        .warnings = g_ptr_array_new_with_free_func(g_free),
        .bodies = content->bodies,
        .link = *link,
        .order = options.order,
        .seed = options.seed,
        .max_frames = options.count ?: PKS_FOREVER,
        .duration_ns = options.duration_ns ?: PKS_FOREVER,
        .has_gateway = content->has_gateway,
    };
    choose_streams(program, load);
    bool ok =
        pks_timing_compile(program, options.has_rate ? &options.rate : NULL, program->warnings, error) &&
        pks_intended_load_check(program, options.is_forced, program->warnings, error);
    return ok ? g_steal_pointer(&program) : NULL;
}

pks_program *pks_program_compile(const pks_plan *plan, const pks_link *link, GPtrArray *warnings,
                                 GError **error)
{
    pks_send_options options = pks_send_options_of(plan);
    g_autoptr(GPtrArray) specs = pks_plan_specs(plan, error);
    g_autoptr(pks_program) content =
        specs ? pks_program_compile_content(specs, &options, pks_plan_text(plan, "gateway"), link, warnings,
                                            error)
              : NULL;
    if (!content)
        return NULL;
    content->own_specs = g_ptr_array_ref(specs);
    pks_program *program = pks_program_time(content, &(pks_load){0}, link, error);
    if (program)
        pks_program_warn(program, warnings);
    return program;
}

void pks_program_warn(const pks_program *program, GPtrArray *warnings)
{
    for (guint i = 0; i < program->warnings->len; i++)
        pks_warn(warnings, "%s", (const char *)program->warnings->pdata[i]);
}

static void clear_content(pks_program *content)
{
    for (uint32_t i = 0; i < content->stream_count; i++)
        pks_content_clear(&content->streams[i]);
    for (guint i = 0; i < content->bodies->len; i++)
        g_free(g_array_index(content->bodies, pks_body, i).bytes);
    g_array_unref(content->bodies);
    g_hash_table_unref(content->size_cycles);
    g_clear_pointer(&content->own_specs, g_ptr_array_unref);
}

static void clear_program(void *data)
{
    pks_program *program = data;
    for (uint32_t i = 0; program->content && i < program->stream_count; i++) {
        g_free(program->streams[i].timing.paces);
        g_clear_pointer(&program->streams[i].turns, g_rc_box_release);
        g_clear_pointer(&program->retimed[i].rates, g_array_unref);
    }
    if (program->content)
        g_rc_box_release_full(program->content, clear_program);
    else
        clear_content(program);
    g_clear_pointer(&program->warnings, g_ptr_array_unref);
    g_free(program->retimed);
    g_free(program->streams);
}

void pks_program_free(pks_program *program)
{
    if (program)
        g_rc_box_release_full(program, clear_program);
}

void pks_program_set_destination(pks_program *program, uint32_t stream, const uint8_t *mac)
{
    pks_compiled_stream *compiled = &program->streams[stream];
    compiled->has_destination = true;
    memcpy(compiled->destination, mac, sizeof compiled->destination);
    if (compiled->template)
        pks_stream_address(compiled, compiled->template->row);
}

const uint8_t *pks_program_destination(const pks_program *program, uint32_t stream)
{
    return program->streams[stream].has_destination ? program->streams[stream].destination : NULL;
}

bool pks_program_pair_halves(pks_program *program, uint32_t stream, pks_program *other, uint32_t other_stream,
                             GError **error)
{
    pks_compiled_stream *halves[] = {&program->streams[stream], &other->streams[other_stream]};
    if (!halves[0]->replay || !halves[1]->replay)
        return true;
    const pks_replay_facts *a = pks_replay_get_facts(halves[0]->replay),
                           *b = pks_replay_get_facts(halves[1]->replay);
    if (a->frames != b->frames || a->bytes != b->bytes || a->own_frames + b->own_frames != a->frames)
        return pks_fail_input(
            error, "%s: %s and %s would make different frames of %s; give them the same MTU",
            halves[0]->spec->where, program->link.name, other->link.name, halves[0]->spec->capture_path);
    pks_turns *turns = g_rc_box_new0(pks_turns);
    for (size_t i = 0; i < G_N_ELEMENTS(halves); i++) {
        g_clear_pointer(&halves[i]->turns, g_rc_box_release);
        halves[i]->turns = i ? g_rc_box_acquire(turns) : turns;
    }
    return true;
}

const pks_intended_load *pks_program_intended_load(const pks_program *program)
{
    return &program->intended;
}

const pks_send_options *pks_program_options(const pks_program *program)
{
    return &program->options;
}

const char *pks_program_single_worker_reason(const pks_program *program)
{
    bool follows_clock = (program->intended.is_flat_out && program->has_deadlines) ||
                         (program->options.is_steerable && program->stream_count > 1);
    for (uint32_t i = 0; i < program->stream_count; i++) {
        const pks_compiled_stream *stream = &program->streams[i];
        const pks_stream_spec *spec = stream->spec;
        if (stream->replay && !stream->flow_shares)
            return pks_flow_shares_obstacle(stream->replay, spec) ?: "a replay keeps its frames in order";
        if (!stream->intended.is_flat_out)
            continue;
        if (spec->burst_gap || spec->loop_gap_ns || spec->step_time_ns)
            return "pauses and steps without a rate count from when a frame left";
        follows_clock |= spec->start_ns != 0 && program->stream_count > 1;
    }
    if (follows_clock && program->max_frames != PKS_FOREVER)
        return "--count is shared by streams whose order depends on the sender's speed";
    return NULL;
}

uint32_t pks_program_max_workers(const pks_program *program)
{
    uint32_t workers = 1;
    for (uint32_t i = 0; i < program->stream_count; i++) {
        const pks_flow_shares *shares = program->streams[i].flow_shares;
        workers = MAX(workers, shares ? shares->count : PKS_MAX_THREADS);
    }
    return workers;
}

uint32_t pks_program_stream_count(const pks_program *program)
{
    return program->stream_count;
}

const pks_stream_spec *pks_program_stream_spec(const pks_program *program, uint32_t stream)
{
    return program->streams[stream].spec;
}

const pks_intended_load *pks_program_stream_intended_load(const pks_program *program, uint32_t stream)
{
    return &program->streams[stream].intended;
}

const pks_frame *pks_program_stream_frame(const pks_program *program, uint32_t stream)
{
    /* Not kept from the compile: ten thousand jumbo frames would take 100 MB. */
    pks_compiled_stream *compiled = &(program->content ?: program)->streams[program->streams[stream].origin];
    if (compiled->template && !compiled->first_frame)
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
