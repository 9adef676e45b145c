#include "traffic/content.h"

#include <sys/resource.h>

#include "base/shell_word.h"
#include "traffic/payloads.h"
#include "traffic/replay/edit_counts.h"

/* Captures up to this total loop from memory; larger ones are read again on each pass. */
static const uint64_t CAPTURE_MEMORY_BYTES = 128 << 20;

typedef struct {
    pks_program *program;
    pks_payloads *payloads;
    uint64_t size_cycle_bytes;
    uint64_t capture_budget_bytes;
    GPtrArray *warnings;
} compiler;

static void compile_edits(const pks_program *program, uint32_t index)
{
    pks_compiled_stream *stream = &program->streams[index];
    const pks_stream_spec *spec = stream->spec;
    uint64_t seed = pks_hash64(program->seed, program->options.seed_skip + index);
    stream->sequences = g_new(pks_sequence, spec->fields->len);
    stream->assignments = g_new(pks_assignment, spec->fields->len);
    for (guint i = 0; i < spec->fields->len; i++) {
        const pks_field_spec *field = &g_array_index(spec->fields, pks_field_spec, i);
        pks_sequence_init(&stream->sequences[i], field, pks_hash64(seed, i));
        stream->assignments[i] = (pks_assignment){field->ref, pks_program_field_value(program, index, i, 0),
                                                  field->bytes, field->values.last_index != 0};
    }
    pks_edits *edits = &stream->edits;
    *edits = pks_spec_edits(spec);
    edits->assignments = stream->assignments;
    edits->assignment_count = spec->fields->len;
    edits->fills_at_random = program->is_test;
    edits->seed = program->seed;
    edits->default_source_mac = program->link.has_mac ? program->link.mac : NULL;
    /* A new next hop is an edit, though it is made on the way out. */
    if (program->has_gateway && spec->checksums == PKS_CHECKSUMS_AUTO)
        edits->checksums = PKS_CHECKSUMS_FIX;
}

pks_frame *pks_content_frame(const pks_compiled_stream *stream, uint32_t size, GError **error)
{
    pks_edits edits = stream->edits;
    edits.size = size;
    if (!stream->captured_template)
        return pks_frame_build(&stream->spec->stack, &edits, error);
    gsize captured_size;
    const uint8_t *bytes = g_bytes_get_data(stream->captured_template, &captured_size);
    return pks_frame_edit(bytes, (uint32_t)captured_size, &edits, error);
}

/* Takes `key` and `sizes`. */
static const pks_sizes *share_sizes(compiler *c, char *key, pks_sizes *sizes)
{
    g_hash_table_insert(c->program->size_cycles, key, sizes);
    c->size_cycle_bytes += pks_sizes_memory_bytes(sizes);
    return sizes;
}

static const pks_sizes *given_sizes(compiler *c, const pks_stream_spec *spec, GError **error)
{
    pks_sizes *sizes = g_hash_table_lookup(c->program->size_cycles, spec->size_text);
    if (sizes)
        return sizes;
    sizes = pks_sizes_new(&spec->sizes, c->program->seed, &c->program->link, error);
    return sizes ? share_sizes(c, g_strdup(spec->size_text), sizes) : NULL;
}

/* With no `all`, the one size given. */
static const pks_sizes *derived_sizes(compiler *c, const pks_sizes *all, uint32_t size)
{
    g_autofree char *key = g_strdup_printf("%p/%u", (const void *)all, size);
    const pks_sizes *sizes = g_hash_table_lookup(c->program->size_cycles, key);
    if (sizes)
        return sizes;
    return share_sizes(c, g_steal_pointer(&key),
                       all ? pks_sizes_new_within(all, size) : pks_sizes_new_fixed(size));
}

/* The size of a template without size=: its own, or more where a signature needs the room. */
static uint32_t natural_size(const pks_stream_spec *spec, const pks_layout *layout)
{
    uint32_t kept_end = spec->payload ? layout->payload.end : layout->payload.start;
    return spec->sign ? MAX(layout->size, kept_end + PKS_SIGNATURE_BYTES) : layout->size;
}

static bool check_smallest(const pks_compiled_stream *stream, const pks_frame *frame, GError **error)
{
    const pks_stream_spec *spec = stream->spec;
    for (guint i = 0; i < spec->fields->len; i++) {
        const pks_field_spec *field = stream->sequences[i].field;
        pks_place place;
        if (spec->capture_path && !pks_layout_locate(&frame->layout, frame->bytes, &field->ref, &place)) {
            g_autofree char *word = pks_shell_word(spec->capture_path);
            return pks_fail_input(error, "the frame of %s has no %s; `pktsmith show %s` lists its fields",
                                  spec->capture_path, field->key, word);
        }
    }
    uint32_t needed = frame->layout.payload.start + PKS_SIGNATURE_BYTES;
    if (spec->sign && spec->has_sizes && frame->layout.size < needed)
        return pks_fail_input(error,
                              "a frame of %u bytes has no room for the %d-byte signature after its headers; "
                              "use size=%u or more",
                              frame->layout.size, PKS_SIGNATURE_BYTES, needed);
    return true;
}

static bool compile_template(compiler *c, pks_compiled_stream *stream, const pks_sizes *sizes, GError **error)
{
    const pks_stream_spec *spec = stream->spec;
    const pks_link *link = &c->program->link;
    stream->edits.size_varies = sizes && sizes->min != sizes->max;
    g_autoptr(pks_frame) frame = pks_content_frame(stream, sizes ? sizes->min : 0, error);
    if (!frame || !check_smallest(stream, frame, error))
        return false;
    if (spec->capture_path)
        pks_edit_counts_warn_of_template(spec, frame, c->warnings);
    if (!sizes)
        sizes = derived_sizes(c, NULL, natural_size(spec, &frame->layout));

    uint32_t carried_bytes = pks_link_max_frame_bytes(link, frame->bytes);
    if (sizes->max > carried_bytes) {
        g_autofree char *what = spec->capture_path
                                    ? g_strdup_printf("the frame of %s", spec->capture_path)
                                    : g_strdup(sizes->count > 1 ? "its largest frame" : "its frame");
        if (!spec->skip_oversize)
            return pks_link_refuse_oversize(link, what, frame->bytes, sizes->max,
                                            spec->capture_path && !spec->segments_oversize, error);
        pks_warn(c->warnings, "%s: frames above the %u bytes that %s carries are skipped", spec->where,
                 carried_bytes, link->name);
        sizes = derived_sizes(c, sizes, carried_bytes);
        if (!sizes->count)
            return true;
    }
    /* Giving a size also turns padding into payload, which a signature has to end. */
    stream->edits.size = spec->has_sizes || spec->sign ? sizes->bytes[0] : 0;
    if (sizes->max != frame->layout.size || (spec->sign && !spec->has_sizes)) {
        pks_frame_free(frame);
        if (!(frame = pks_content_frame(stream, sizes->max, error)))
            return false;
    }
    stream->template =
        pks_template_new(frame, stream->sequences, spec->fields->len, sizes, spec->sign, error);
    if (!stream->template)
        return false;
    stream->sizes = sizes;
    stream->body = pks_payloads_share(c->payloads, frame, stream->template);
    stream->mean_frame_bytes = sizes->mean;
    stream->intended.max_frame_bytes = sizes->max;
    return true;
}

static bool load_capture(compiler *c, pks_compiled_stream *stream, const pks_sizes *sizes, GError **error)
{
    const pks_stream_spec *spec = stream->spec;
    pks_replay *replay =
        pks_replay_load(spec, &stream->edits, sizes ? sizes->bytes : NULL, sizes ? sizes->count : 0,
                        &c->program->link, &c->capture_budget_bytes, c->warnings, error);
    if (!replay)
        return false;
    const pks_replay_facts *facts = pks_replay_get_facts(replay);
    if (facts->template_frame) {
        stream->captured_template = g_bytes_ref(facts->template_frame);
    } else if (!facts->frames) {
        stream->never_sent = facts->picked_frames;
    } else {
        stream->replay = replay;
        if (c->program->options.threads > 1 && !pks_flow_shares_obstacle(replay, spec))
            stream->flow_shares = pks_flow_shares_new(replay);
        stream->mean_frame_bytes = (double)facts->bytes / (double)facts->frames;
        stream->intended.max_frame_bytes = facts->max_frame_bytes;
        if (spec->step_time_ns && sizes && sizes->count > 1)
            return pks_fail_input(error, "%s: a size ramp needs one frame, and %s has more; add frame=1",
                                  spec->where, spec->capture_path);
        return true;
    }
    pks_replay_free(replay);
    return true;
}

/* IMIX is asked for by name, and its smallest frame cannot hold IPv6 or a tunnel. */
static const pks_sizes *fit_imix(compiler *c, const pks_compiled_stream *stream, const pks_sizes *imix)
{
    g_autoptr(pks_frame) frame = pks_content_frame(stream, 0, NULL);
    uint32_t needed =
        frame ? frame->layout.payload.start + (stream->spec->sign ? PKS_SIGNATURE_BYTES : 0) : 0;
    if (needed <= imix->min)
        return imix;
    pks_warn(c->warnings, "imix frames of %u bytes are raised to %u, to hold their headers%s", imix->min,
             needed, stream->spec->sign ? " and signature" : "");
    g_autofree char *key = g_strdup_printf("%p>%u", (const void *)imix, needed);
    const pks_sizes *sizes = g_hash_table_lookup(c->program->size_cycles, key);
    return sizes ? sizes : share_sizes(c, g_steal_pointer(&key), pks_sizes_new_raised(imix, needed));
}

static bool compile_stream(compiler *c, uint32_t index, GError **error)
{
    pks_compiled_stream *stream = &c->program->streams[index];
    const pks_stream_spec *spec = stream->spec;
    compile_edits(c->program, index);
    const pks_sizes *sizes = spec->has_sizes ? given_sizes(c, spec, error) : NULL;
    bool ok = sizes || !spec->has_sizes;
    if (ok && spec->capture_path) {
        if (!load_capture(c, stream, sizes, error))
            return false;
        if (!stream->captured_template)
            return true;
    }
    if (sizes && spec->size_is_imix)
        sizes = fit_imix(c, stream, sizes);
    ok = ok && compile_template(c, stream, sizes, error);
    if (!ok)
        g_prefix_error(error, "%s: ", spec->where);
    return ok;
}

/* Where the process has a cap, half of it is left for the rest. */
static uint64_t process_room_bytes(void)
{
    struct rlimit data, addresses;
    getrlimit(RLIMIT_DATA, &data);
    getrlimit(RLIMIT_AS, &addresses);
    return MIN(data.rlim_cur, addresses.rlim_cur) / 2;
}

/* Whatever a stream holds, its tables, counters and part of the report take about this. */
static bool check_stream_count(const pks_program *program, GError **error)
{
    uint64_t needed_bytes = program->stream_count * (uint64_t)((program->options.is_test ? 32 : 8) << 10);
    return needed_bytes <= process_room_bytes() ||
           pks_fail_input(error,
                          "%u streams take about %u MiB, which is over half of this process's memory limit; "
                          "raise ulimit, or use fewer streams",
                          program->stream_count, (unsigned)(needed_bytes >> 20));
}

bool pks_content_compile(pks_program *program, GPtrArray *warnings, GError **error)
{
    g_auto(pks_payloads) payloads = pks_payloads_make(program->bodies);
    compiler c = {program, &payloads, 0, CAPTURE_MEMORY_BYTES, warnings};
    uint64_t limit_bytes = MIN(PKS_MAX_CONTENT_BYTES, process_room_bytes());
    if (!check_stream_count(program, error))
        return false;
    g_array_set_size(program->bodies, 1); /* body 0 is that of every replay */
    for (uint32_t i = 0; i < program->stream_count; i++) {
        if (!compile_stream(&c, i, error))
            return false;
        if (payloads.used_bytes + c.size_cycle_bytes > limit_bytes)
            return pks_fail_input(
                error,
                "the payloads and sizes of the first %u streams take over %u MiB, which is %s; "
                "give streams the same payload= and size=, or use smaller frames",
                i + 1, (unsigned)(limit_bytes >> 20),
                limit_bytes < PKS_MAX_CONTENT_BYTES ? "half of this process's memory limit" : "the limit");
    }
    return true;
}

void pks_content_clear(pks_compiled_stream *stream)
{
    g_clear_pointer(&stream->template, pks_template_free);
    g_free(stream->flow_shares);
    g_clear_pointer(&stream->replay, pks_replay_free);
    g_clear_pointer(&stream->captured_template, g_bytes_unref);
    g_clear_pointer(&stream->first_frame, pks_frame_free);
    g_free(stream->sequences);
    g_free(stream->assignments);
}
