#include "model/first_frame.h"

#include "model/frames.h"
#include "traffic/program.h"
#include "traffic/replay/replay.h"

pks_plan *gui_plan_of_frames(const pks_plan *plan, const pks_stream *stream)
{
    static const char *const shaping[] = {"size", "payload", "checksums", "sign", "frame", "filter",
                                          "fcs",  "swap",    "pop",       "push", "map",   NULL};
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

/* A replay passes over the fields that one of its frames lacks, where a template would refuse them. */
static void narrow_to(pks_stream *stream, const pks_stream_spec *spec, const pks_record *record)
{
    g_autoptr(pks_frame) captured =
        gui_frame_from_capture(record->bytes, record->captured_bytes, record->size);
    const pks_edits rewraps = {.pops = &spec->pops, .pushes = &spec->pushes};
    g_autoptr(pks_frame) frame = pks_frame_edit(captured->bytes, captured->layout.size, &rewraps, NULL);
    g_autofree char *number = g_strdup_printf("%" G_GUINT64_FORMAT, record->number);
    pks_entries_set(stream->settings, "frame", number);
    for (guint i = 0; frame && i < spec->fields->len; i++) {
        const pks_field_spec *field = &g_array_index(spec->fields, pks_field_spec, i);
        pks_place place;
        if (!pks_layout_locate(&frame->layout, frame->bytes, &field->ref, &place))
            pks_entries_set(stream->settings, field->key, NULL);
    }
}

/* Makes a replay's first frame its template, so that compiling reads no further. If there is none,
 * compiling says why. */
static void pick_first_frame(pks_stream *stream, const pks_stream_spec *spec)
{
    g_autoptr(pks_capture_reader) reader = pks_capture_open(spec->capture_path, &spec->capture, NULL, NULL);
    pks_record record;
    if (reader && pks_capture_next(reader, &record, NULL))
        narrow_to(stream, spec, &record);
}

pks_stream_spec *gui_stream_spec_to_preview(const pks_plan *plan, const pks_stream *stream, GError **error)
{
    g_autoptr(pks_stream_spec) spec = pks_stream_spec_new(plan, stream, error);
    if (spec && spec->capture_path && pks_replay_is_pipe(spec->capture_path)) {
        pks_fail_input(error, "%s: %s can be read only once, so it cannot be shown; save it as a file",
                       spec->where, pks_capture_name(spec->capture_path));
        return NULL;
    }
    return g_steal_pointer(&spec);
}

pks_frame *gui_first_frame(const pks_plan *plan, const pks_link *link, GError **error)
{
    g_autoptr(pks_plan) first = pks_plan_copy(plan);
    g_autoptr(pks_stream_spec) spec = gui_stream_spec_to_preview(first, first->streams->pdata[0], error);
    if (!spec)
        return NULL;
    if (spec->capture_path)
        pick_first_frame(first->streams->pdata[0], spec);

    /* A frame that the port cannot carry can still be looked at and saved. */
    pks_link unlimited = *link;
    if (!spec->size_is_mtu)
        unlimited.mtu = 0;
    g_autoptr(pks_program) program = pks_program_compile(first, &unlimited, NULL, error);
    const pks_frame *frame = program ? pks_program_stream_frame(program, 0) : NULL;
    if (program && !frame)
        pks_fail_input(error, "%s has changed while it was read; try again", spec->capture_path);
    return frame ? gui_frame_copy(frame) : NULL;
}
