#include "frame/draft.h"
#include "frame/payload.h"
#include "frame/turn.h"
#include "proto/table.h"

/* A partial sum cannot be computed, so an edit keeps the total of the part that is in the frame. */
typedef struct {
    uint16_t of_layer[PKS_MAX_LAYERS];
    uint32_t known; /* a bit for each layer */
} partial_totals;

static size_t layer_of(const pks_layout *layout, const pks_sum *sum)
{
    size_t i = 0;
    while (layout->layers[i].header.start != sum->covered.start)
        i++;
    return i;
}

static void note_partial_totals(const pks_frame *frame, partial_totals *totals)
{
    totals->known = 0;
    for (const pks_sum *sum = frame->layout.sums; sum < frame->layout.sums + frame->layout.sum_count; sum++) {
        if (sum->is_partial) {
            size_t layer = layer_of(&frame->layout, sum);
            totals->of_layer[layer] = pks_sum_total(sum, frame->bytes);
            totals->known |= 1u << layer;
        }
    }
}

static void write_sums(pks_frame *frame, const partial_totals *totals)
{
    for (const pks_sum *sum = frame->layout.sums; sum < frame->layout.sums + frame->layout.sum_count; sum++) {
        size_t layer = layer_of(&frame->layout, sum);
        if (!sum->is_partial)
            pks_sum_settle(sum, frame->bytes, 0xffff);
        else if (totals->known >> layer & 1 && pks_sum_total(sum, frame->bytes) != totals->of_layer[layer])
            pks_sum_settle(sum, frame->bytes, totals->of_layer[layer]);
    }
}

static bool is_edited(const pks_frame *frame, const pks_edits *edits)
{
    pks_place place;
    for (size_t i = 0; i < edits->assignment_count; i++)
        if (pks_layout_locate(&frame->layout, frame->bytes, &edits->assignments[i].ref, &place))
            return true;
    return edits->size || edits->payload;
}

/* To whoever changes the payload or the size, a DNS message is UDP's payload, unless they name its fields. */
static void demote_application(pks_layout *layout, const pks_edits *edits)
{
    if (layout->layer_count == 0 || !(edits->size || edits->payload))
        return;
    const pks_layer *last = &layout->layers[layout->layer_count - 1];
    for (size_t i = 0; i < edits->assignment_count; i++)
        if (pks_proto_owns(last->proto, edits->assignments[i].ref.field))
            return;
    if (last->proto->is_application) {
        layout->payload.start = last->header.start;
        layout->layer_count--;
    }
}

static bool set_options(pks_frame *frame, const pks_edits *edits, GError **error)
{
    for (size_t i = 0; i < edits->assignment_count; i++) {
        const pks_assignment *assignment = &edits->assignments[i];
        const pks_field *field = assignment->ref.field;
        if (!field || field->kind != PKS_KIND_BYTES || field == pks_padding_field)
            continue;
        size_t layer = pks_layout_find_layer(&frame->layout, &assignment->ref);
        if (layer < frame->layout.layer_count &&
            !pks_draft_set_options(frame, layer, field, assignment->bytes, error))
            return false;
    }
    return true;
}

/* A checksum of part of a message would not fit every size. */
static void cover_whole_messages(pks_frame *frame)
{
    for (size_t i = 0; i < frame->layout.layer_count; i++) {
        const pks_layer *layer = &frame->layout.layers[i];
        if (layer->proto->checksum.coverage.bit_width)
            pks_bits_set(frame->bytes + layer->header.start, layer->proto->checksum.coverage, 0);
    }
}

static bool reshape(pks_frame *frame, const pks_edits *edits, GError **error)
{
    uint32_t old_size = frame->layout.size;
    demote_application(&frame->layout, edits);
    if (!set_options(frame, edits, error))
        return false;
    if (edits->size) {
        uint32_t size = edits->size;
        if (edits->size_may_grow)
            size = MAX(size, frame->layout.payload.start + edits->least_payload_bytes);
        if (!pks_draft_check_size(frame, size, error))
            return false;
        pks_draft_resize(frame, size, size);
        cover_whole_messages(frame);
    } else if (frame->layout.size != old_size) {
        uint32_t end = frame->layout.payload.end;
        pks_draft_resize(frame, end, MAX(end, MIN(old_size, PKS_MIN_FRAME_BYTES)));
    }
    return pks_draft_set_padding(frame, edits, error);
}

pks_frame *pks_frame_edit(const uint8_t *bytes, uint32_t size, const pks_edits *edits, GError **error)
{
    g_autoptr(pks_frame) frame = g_new(pks_frame, 1);
    pks_layout *layout = &frame->layout;
    frame->bytes = g_malloc(MAX(size, 1));
    memcpy(frame->bytes, bytes, size);
    size_t fragmented, first_partial = pks_dissect_layers(bytes, size, layout, &fragmented);
    pks_layout_derive(layout, bytes, first_partial, false);
    bool keeps_sums = edits->checksums == PKS_CHECKSUMS_KEEP;

    bool turns = edits->swaps_addresses && !pks_layout_is_to_group(layout, bytes);
    if (turns)
        pks_layout_turn(layout, frame->bytes);
    if (turns || is_edited(frame, edits) || edits->checksums == PKS_CHECKSUMS_FIX) {
        partial_totals totals;
        note_partial_totals(frame, &totals);
        pks_span old_payload = layout->payload;
        if (!reshape(frame, edits, error))
            return NULL;
        /* Early as well: a routing header's fields choose the pseudo-header, and RTP's the law of a tone. */
        pks_draft_assign(frame, edits);
        /* A clipped frame that is given a size is whole at that size. */
        pks_layout_derive(layout, frame->bytes, edits->size ? fragmented : first_partial, false);
        if (edits->payload)
            pks_payload_write(edits->payload, edits->seed, layout, frame->bytes);
        pks_draft_assign(frame, edits);
        /* Right sums need right lengths, which offload may have left 0. */
        bool moved = edits->size || layout->payload.end != old_payload.end;
        if ((moved || !keeps_sums) && !pks_draft_write_lengths(frame, error))
            return NULL;
        if (!keeps_sums)
            write_sums(frame, &totals);
    }
    if (keeps_sums)
        layout->sum_count = 0;
    return g_steal_pointer(&frame);
}
