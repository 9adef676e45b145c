#include "measure/results.h"

#include "measure/flows.h"
#include "measure/inspect.h"

/* A fixed value in a template is left out: its first frame shows what that does. */
static bool overrides_structure(const pks_stream_spec *spec, bool is_template)
{
    for (guint i = 0; i < spec->fields->len; i++) {
        const pks_field_spec *field = &g_array_index(spec->fields, pks_field_spec, i);
        bool is_automatic = field->ref.field && field->ref.field->role != PKS_ROLE_PLAIN;
        if (is_automatic && (!is_template || field->values.last_index > 0))
            return true;
    }
    return false;
}

static bool may_send_wrong_sums(const pks_stream_spec *spec, const pks_frame *frame)
{
    if (!frame)
        return spec->checksums == PKS_CHECKSUMS_KEEP || overrides_structure(spec, false);

    /* A receiver finds every checksum; the sender keeps right only those that its layout lists. */
    pks_layout as_received;
    pks_dissect(frame->bytes, frame->layout.size, &as_received);
    for (size_t i = 0; i < as_received.sum_count; i++)
        if (!as_received.sums[i].is_partial && !pks_sum_is_right(&as_received.sums[i], frame->bytes))
            return true;
    return as_received.sum_count > frame->layout.sum_count || overrides_structure(spec, true);
}

static bool may_send_partial_frames(const pks_stream_spec *spec, const pks_frame *frame)
{
    for (guint i = 0; i < spec->fields->len; i++) {
        const pks_field_spec *field = &g_array_index(spec->fields, pks_field_spec, i);
        bool may_make_one = !field->ref.field || strstr(field->ref.field->name, "frag") ||
                            g_str_has_prefix(field->ref.field->name, "ip.flags");
        if (may_make_one && field->values.last_index > 0)
            return true;
    }
    return !frame || pks_frame_is_partial(frame->bytes, frame->layout.size);
}

/* Whether the field's value can decide how the bytes after it are read. */
static bool may_steer_dissection(const pks_field *field, pks_place place)
{
    bool follows_a_label = place.bit_offset > 0 && g_str_equal(field->name, "eth.dst");
    return follows_a_label || g_str_has_suffix(field->name, "port") || strstr(field->name, "version") ||
           strstr(field->name, "flags") || g_str_has_prefix(field->name, "gre.");
}

static bool always_sends_payload_sum(const pks_stream_spec *spec, const pks_frame *frame)
{
    if (may_send_partial_frames(spec, frame) || may_send_wrong_sums(spec, frame) ||
        frame->layout.size < PKS_ETH_HEADER_BYTES + PKS_SIGNATURE_BYTES)
        return false;
    uint32_t size = frame->layout.size;
    pks_sum_recipe recipe = {0};
    if (pks_frame_check(frame->bytes, size, size - PKS_SIGNATURE_BYTES, &recipe) != PKS_FRAME_INTACT)
        return false;
    for (guint i = 0; i < spec->fields->len; i++) {
        const pks_field_spec *field = &g_array_index(spec->fields, pks_field_spec, i);
        pks_place place;
        if (field->values.last_index > 0 &&
            pks_layout_locate(&frame->layout, frame->bytes, &field->ref, &place) &&
            place.bit_offset / 8 < recipe.start && may_steer_dissection(field->ref.field, place))
            return false;
    }
    return true;
}

pks_rx_setup *pks_rx_setup_new(const pks_program *program)
{
    pks_rx_setup *setup = g_new0(pks_rx_setup, 1);
    setup->stream_count = program ? pks_program_stream_count(program) : 0;
    setup->streams = g_new0(pks_rx_stream_setup, setup->stream_count);
    uint32_t flows_left = PKS_MAX_RUN_FLOWS;
    for (uint32_t stream = 0; stream < setup->stream_count; stream++) {
        const pks_stream_spec *spec = pks_program_stream_spec(program, stream);
        const pks_frame *frame = pks_program_stream_frame(program, stream);
        uint32_t flows = pks_flow_count(program, stream);
        setup->streams[stream] = (pks_rx_stream_setup){
            .flow_count = flows <= flows_left ? flows : 0,
            .has_wrong_sums = may_send_wrong_sums(spec, frame),
            .is_sent_whole = !may_send_partial_frames(spec, frame),
            .has_payload_sum = always_sends_payload_sum(spec, frame),
        };
        flows_left -= setup->streams[stream].flow_count;
    }
    return setup;
}

void pks_rx_setup_free(pks_rx_setup *setup)
{
    if (setup)
        g_free(setup->streams);
    g_free(setup);
}

void pks_rx_counts_add(pks_rx_counts *sum, const pks_rx_counts *part)
{
    sum->frames += part->frames;
    sum->bytes += part->bytes;
    sum->lost += part->lost;
    sum->reordered += part->reordered;
    sum->duplicated += part->duplicated;
    sum->corrupted += part->corrupted;
    sum->unchecked += part->unchecked;
    sum->partial += part->partial;
}

pks_sent *pks_sent_new(uint32_t stream_count, uint32_t workers)
{
    pks_sent *sent = g_new(pks_sent, 1);
    *sent = (pks_sent){
        .stream_count = stream_count,
        .workers = workers,
        .frames = g_new0(uint64_t, (size_t)stream_count * workers),
        .failed = g_new0(uint64_t, stream_count),
    };
    return sent;
}

void pks_sent_free(pks_sent *sent)
{
    if (!sent)
        return;
    g_free(sent->frames);
    g_free(sent->failed);
    g_free(sent);
}

pks_rx_results *pks_rx_results_new(uint32_t stream_count)
{
    pks_rx_results *results = g_new0(pks_rx_results, 1);
    results->stream_count = stream_count;
    results->streams = g_new0(pks_rx_stream, stream_count);
    return results;
}

void pks_rx_results_free(pks_rx_results *results)
{
    if (!results)
        return;
    for (uint32_t stream = 0; stream < results->stream_count; stream++)
        g_free(results->streams[stream].flows);
    g_free(results->streams);
    g_free(results->clock);
    g_free(results);
}
