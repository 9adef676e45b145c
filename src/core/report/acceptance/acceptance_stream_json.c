/* What a report says of a stream besides its counts: its frames, its own verdict and its errored seconds. */
#include "report/acceptance/acceptance_json.h"

#include "report/intervals.h"

enum {
    MAX_LISTED_VALUES = 4
};

static void append_value(GString *text, const char *before, const pks_field *field, pks_u128 value)
{
    uint64_t number = (uint64_t)value & ((UINT64_C(1) << field->bit_width) - 1);
    g_string_append_printf(text, "%s%" G_GUINT64_FORMAT, before, number);
}

/* 10, or 10,20, or 10..49 for more than a few. */
static void append_values(GString *text, const pks_field *field, const pks_values *values)
{
    bool are_few = values->last_index < MAX_LISTED_VALUES;
    for (pks_u128 i = 0; i <= (are_few ? values->last_index : values->list ? MAX_LISTED_VALUES - 1 : 0); i++)
        append_value(text, i ? "," : "", field, pks_values_at(values, i));
    if (!are_few)
        append_value(text, values->list ? ",...," : "..", field, pks_values_at(values, values->last_index));
}

static bool overlaps(pks_place a, pks_place b)
{
    return a.bit_offset < b.bit_offset + b.bit_width && b.bit_offset < a.bit_offset + a.bit_width;
}

/* As the plan sets it or, failing that, as the stream's first frame has it. False if it is not known. */
static bool append_field(GString *text, const pks_program *program, uint32_t stream, pks_field_ref ref)
{
    const GArray *fields = pks_program_stream_spec(program, stream)->fields;
    const pks_frame *frame = pks_program_stream_frame(program, stream);
    pks_place place, other;
    if (frame && !pks_layout_locate(&frame->layout, frame->bytes, &ref, &place))
        return false;
    const char *separator = text->len ? " / " : "";
    for (guint i = 0; i < fields->len; i++) {
        const pks_field_spec *set = &g_array_index(fields, pks_field_spec, i);
        if (set->ref.field == ref.field && set->ref.nth == ref.nth) {
            append_values(g_string_append(text, separator), ref.field, &set->values);
            return true;
        }
        if (frame && set->values.last_index &&
            pks_layout_locate(&frame->layout, frame->bytes, &set->ref, &other) && overlaps(place, other))
            return g_string_append(g_string_append(text, separator), "various");
    }
    if (frame)
        append_value(text, separator, ref.field, pks_bits_get(frame->bytes, place));
    return frame;
}

/* Of each layer that has it, from the outermost in. */
static void set_field(json_t *object, const char *key, const pks_program *program, uint32_t stream,
                      const char *name)
{
    g_autoptr(GString) text = g_string_new(NULL);
    pks_field_ref ref = {.field = pks_field_find(name), .nth = 1};
    while (append_field(text, program, stream, ref))
        ref.nth++;
    if (text->len && !json_object_get(object, key))
        json_object_set_new(object, key, json_string(text->str));
}

static bool is_ipv6_outermost(const pks_frame *frame)
{
    for (size_t i = 0; frame && i < frame->layout.layer_count; i++)
        if (frame->layout.layers[i].proto->find_addresses)
            return frame->layout.layers[i].proto == pks_proto_find("ipv6");
    return false;
}

static json_t *frame_json(const pks_leg *leg, uint32_t stream)
{
    const pks_stream_spec *spec = pks_program_stream_spec(leg->program, stream);
    const pks_frame *first = pks_program_stream_frame(leg->program, stream);
    const pks_tx_counts *sent = &leg->tx->streams[stream];
    g_autoptr(GString) layers = g_string_new(NULL);
    for (size_t i = 0; i < spec->stack.count; i++)
        g_string_append_printf(layers, "%s%s", i ? "/" : "", spec->stack.protos[i]->name);
    g_autofree char *file = spec->capture_path ? g_path_get_basename(spec->capture_path) : NULL;
    json_t *frame = json_pack("{s:o}", "source", pks_json_text(file ?: layers->str));

    double mean_bytes = (double)sent->bytes / (double)MAX(sent->frames, 1);
    bool is_fixed = spec->has_sizes ? spec->sizes.last_index == 0 : first != NULL;
    if (sent->frames)
        json_object_set_new(frame, "size",
                            is_fixed          ? json_sprintf("%.0f", mean_bytes)
                            : spec->size_text ? json_sprintf("%s (mean %.0f)", spec->size_text, mean_bytes)
                                              : json_sprintf("mean %.0f", mean_bytes));
    set_field(frame, "vlan", leg->program, stream, "vlan.id");
    set_field(frame, "priority", leg->program, stream, "vlan.priority");
    if (!is_ipv6_outermost(first))
        set_field(frame, "dscp", leg->program, stream, "ip.dsfield.dscp");
    set_field(frame, "dscp", leg->program, stream, "ipv6.tclass.dscp");
    return frame;
}

void pks_streams_json_describe(json_t *streams, const pks_leg *leg)
{
    g_autofree pks_verdict *verdicts = pks_judge_streams(&leg->evidence);
    for (uint32_t i = 0; i < leg->tx->stream_count; i++) {
        json_t *stream = json_array_get(streams, i);
        json_object_set_new(stream, "frame", frame_json(leg, i));
        json_object_set_new(stream, "verdict", json_string(pks_verdict_name(verdicts[i])));
        /* A second can seem errored for a frame that was only on its way. */
        const pks_rx_counts *got = &leg->rx->streams[i].counts;
        if (leg->streams[i]->to)
            json_object_set_new(
                stream, "seconds",
                pks_seconds_json(&leg->availability[i], got->lost + got->corrupted + got->altered));
    }
}
