#include "model/first_frame.h"

#include "traffic/program.h"

pks_plan *gui_plan_of_frames(const pks_plan *plan, const pks_stream *stream)
{
    static const char *const shaping[] = {"size",  "payload", "checksums", "sign",
                                          "frame", "filter",  "fcs",       NULL};
    pks_plan *alone = pks_plan_new();
    alone->base_dir = g_strdup(plan->base_dir);
    pks_entries_set(alone->options, "seed", pks_entries_get(plan->options, "seed"));
    pks_stream *copy = pks_plan_add_stream(alone, stream->name, stream->source);
    for (guint i = 0; i < stream->settings->len; i++) {
        const pks_entry *entry = stream->settings->pdata[i];
        if (strpbrk(entry->key, ".@") || g_strv_contains(shaping, entry->key))
            pks_entries_set(copy->settings, entry->key, entry->value);
    }
    return alone;
}

pks_frame *gui_frame_copy(const uint8_t *bytes, uint32_t size, const pks_layout *layout)
{
    pks_frame *frame = g_new0(pks_frame, 1);
    frame->bytes = g_memdup2(bytes, size);
    if (layout)
        frame->layout = *layout;
    else
        pks_dissect(bytes, size, &frame->layout);
    return frame;
}

void gui_frame_free(pks_frame *frame)
{
    if (frame)
        g_free(frame->bytes);
    g_free(frame);
}

static pks_frame *edit_record(const pks_stream_spec *spec, const pks_record *record, GError **error)
{
    g_autofree pks_assignment *assignments = g_new(pks_assignment, spec->fields->len);
    for (guint i = 0; i < spec->fields->len; i++) {
        const pks_field_spec *field = &g_array_index(spec->fields, pks_field_spec, i);
        assignments[i] = (pks_assignment){field->ref, pks_values_at(&field->values, 0), field->bytes};
    }
    pks_edits edits = {
        .assignments = assignments,
        .assignment_count = spec->fields->len,
        .size = spec->has_sizes ? (uint32_t)pks_values_at(&spec->sizes, 0) : 0,
        .payload = spec->payload,
        .checksums = spec->checksums,
    };
    g_autofree uint8_t *whole = g_malloc0(record->size);
    memcpy(whole, record->bytes, record->captured_bytes);
    g_autoptr(pks_frame) frame = pks_frame_edit(whole, record->size, &edits, error);
    return frame ? gui_frame_copy(frame->bytes, frame->layout.size, &frame->layout) : NULL;
}

/* Compiling a replay would read all of its file, for one frame. */
static pks_frame *first_captured_frame(const pks_stream_spec *spec, GError **error)
{
    g_autoptr(pks_capture_reader) reader = pks_capture_open(spec->capture_path, &spec->capture, NULL, error);
    if (!reader)
        return NULL;
    GError *failure = NULL;
    pks_record record;
    if (pks_capture_next(reader, &record, &failure))
        return edit_record(spec, &record, error);
    if (failure)
        g_propagate_error(error, failure);
    else
        g_set_error(error, PKS_ERROR, PKS_ERROR_INPUT,
                    "no frame of %s is picked; change the frames or the filter", spec->capture_path);
    return NULL;
}

pks_frame *gui_first_frame(const pks_plan *plan, const pks_link *link, GError **error)
{
    g_autoptr(pks_stream_spec) spec = pks_stream_spec_new(plan, plan->streams->pdata[0], error);
    if (!spec)
        return NULL;
    if (spec->capture_path)
        return first_captured_frame(spec, error);

    /* A frame that the port cannot carry can still be looked at and saved. */
    pks_link unlimited = *link;
    if (!spec->size_is_mtu)
        unlimited.mtu = 0;
    g_autoptr(pks_program) program = pks_program_compile(plan, &unlimited, NULL, error);
    const pks_frame *frame = program ? pks_program_stream_frame(program, 0) : NULL;
    return frame ? gui_frame_copy(frame->bytes, frame->layout.size, &frame->layout) : NULL;
}
