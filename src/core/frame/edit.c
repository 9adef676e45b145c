#include "frame/editor.h"
#include "frame/opaque.h"
#include "frame/payload.h"
#include "frame/roce.h"
#include "frame/turn.h"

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

static bool has_assigned_field(const pks_editor *e)
{
    pks_place place;
    for (size_t i = 0; i < e->edits->assignment_count; i++)
        if (pks_editor_locate(e, i, &place))
            return true;
    return false;
}

static bool was_rewrapped(const pks_frame *frame, const pks_edits *edits)
{
    return (edits->pops && frame->missed_pops != pks_bits_mask((uint32_t)edits->pops->count)) ||
           (edits->pushes && frame->missed_pushes != pks_bits_mask((uint32_t)edits->pushes->count));
}

/* The sums in a quote are those that its router saw, right or wrong, so they are only ever updated. A quote
 * or a clipped frame that is given a size is whole at that size. */
static void derive(const pks_editor *e, bool is_made_whole)
{
    pks_layout *layout = &e->frame->layout;
    pks_layout_derive(layout, e->frame->bytes,
                      is_made_whole ? e->reach.fragmented : pks_reach_first_partial(&e->reach), false);
    for (size_t i = 0; !is_made_whole && i < layout->sum_count; i++)
        layout->sums[i].is_partial |= layer_of(layout, &layout->sums[i]) >= e->reach.quoted;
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

static bool set_options(const pks_editor *e, GError **error)
{
    pks_frame *frame = e->frame;
    for (size_t i = 0; i < e->edits->assignment_count; i++) {
        const pks_assignment *assignment = &e->edits->assignments[i];
        const pks_field *field = assignment->ref.field;
        if (!field || field->kind != PKS_KIND_BYTES || field == pks_padding_field)
            continue;
        size_t layer = pks_layout_find_layer(&frame->layout, &assignment->ref);
        uint32_t old_size = frame->layout.size;
        if (layer == frame->layout.layer_count)
            continue;
        if (!pks_draft_set_options(frame, layer, field, assignment->bytes, error))
            return false;
        if (e->is_strict && frame->layout.size != old_size &&
            layer >= MIN(e->reach.fragmented, e->reach.quoted))
            return pks_fail_input(
                error,
                "%s would move the bytes of %s, whose lengths cannot follow; give a value of the "
                "old length, or leave such frames out with filter= or frame=",
                field->name, layer >= e->reach.quoted ? "an ICMP error's quote" : "an IP fragment");
    }
    return true;
}

/* After a header has grown, where something other than padding follows the payload, such as an ICMP
 * extension or an Ethernet trailer. False, with nothing done, if nothing does. */
static bool write_lengths_around_trailers(const pks_editor *e, uint32_t old_size)
{
    const pks_layout *layout = &e->frame->layout;
    size_t count = MIN(layout->layer_count, pks_reach_first_partial(&e->reach));
    bool has_trailer =
        MIN(old_size - 1, layout->size) >= PKS_MIN_FRAME_BYTES && layout->size != layout->payload.end;
    for (size_t i = 0; i < count; i++)
        has_trailer |= pks_layer_has_length(&layout->layers[i], e->frame->bytes) &&
                       layout->layers[i].end != layout->payload.end;
    for (const pks_layer *layer = layout->layers; has_trailer && layer < layout->layers + count; layer++)
        if (pks_layer_has_length(layer, e->frame->bytes))
            pks_store16(e->frame->bytes + layer->header.start + layer->proto->length.offset,
                        (uint16_t)(layer->end - layer->header.start - layer->proto->length.start));
    return has_trailer;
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

static bool resize(const pks_editor *e, GError **error)
{
    pks_frame *frame = e->frame;
    pks_layout *layout = &frame->layout;
    uint32_t size = e->edits->size, kept = layout->payload.start;
    if (e->edits->size_may_grow)
        size = MAX(size, kept + e->edits->least_payload_bytes);
    if (!pks_draft_check_size(frame, size, error))
        return false;
    if (!e->is_sealed) {
        pks_draft_resize(frame, size, size);
        cover_whole_messages(frame);
        return true;
    }
    pks_draft_splice(frame, kept, layout->size - kept, size - kept);
    layout->payload.end = size;
    for (size_t i = 0; i < e->first_sealed; i++)
        layout->layers[i].end = size;
    return true;
}

static bool reshape(pks_editor *e, GError **error)
{
    pks_frame *frame = e->frame;
    const pks_edits *edits = e->edits;
    uint32_t old_size = frame->layout.size;
    demote_application(&frame->layout, edits);
    if (!set_options(e, error))
        return false;
    if (frame->layout.size != old_size && !write_lengths_around_trailers(e, old_size)) {
        uint32_t end = frame->layout.payload.end;
        pks_draft_resize(frame, end, MAX(end, MIN(old_size, PKS_MIN_FRAME_BYTES)));
        derive(e, false);
        if (!pks_draft_write_lengths(frame, error))
            return false;
    }
    bool changes_payload = edits->size || edits->payload || edits->will_be_sized || edits->will_be_signed;
    if (e->is_strict && changes_payload && (e->is_roce || pks_payload_is_opaque(frame, &e->reach)) &&
        !pks_editor_seal(e, error))
        return false;
    if (edits->size && !resize(e, error))
        return false;
    if (e->is_strict && pks_draft_find_padding(edits) && e->reach.has_fixed_quote)
        return pks_refuse_opaque(frame, &e->reach, "eth.padding would cut", error);
    return pks_draft_set_padding(frame, edits, error);
}

/* What each layer made of its outer destination before the edit. */
typedef struct {
    pks_u128 addresses[PKS_MAX_LAYERS];
    uint32_t known; /* a bit for each layer */
} steering;

static void note_steering(const pks_frame *frame, steering *old)
{
    old->known = 0;
    for (size_t i = 0; i < frame->layout.layer_count; i++) {
        const pks_layer *layer = &frame->layout.layers[i];
        if (layer->proto->steers.derive)
            old->known |=
                (uint32_t)layer->proto->steers.derive(frame->bytes + layer->header.start, &old->addresses[i])
                << i;
    }
}

/* From the inside out, a new group gets its own IP destination and MAC, unless the old one did not have its
 * own. */
static void steer_destinations(const pks_editor *e, const steering *old)
{
    pks_frame *frame = e->frame;
    for (size_t i = MIN(frame->layout.layer_count, e->reach.quoted); i-- > 0;) {
        const pks_layer *layer = &frame->layout.layers[i];
        bool had_one = old->known >> i & 1;
        pks_u128 address;
        pks_place place;
        if (!layer->proto->steers.derive || layer->proto == &pks_proto_arp ||
            !layer->proto->steers.derive(frame->bytes + layer->header.start, &address) ||
            (had_one && address == old->addresses[i]) ||
            !pks_layout_find_steered(&frame->layout, frame->bytes, i, &place))
            continue;
        if (!pks_editor_assigns(e, place) &&
            (!had_one || pks_bits_get(frame->bytes, place) == old->addresses[i]))
            pks_bits_set(frame->bytes, place, address);
    }
}

static bool edit(pks_editor *e, const pks_frame *original, GError **error)
{
    pks_frame *frame = e->frame;
    pks_layout *layout = &frame->layout;
    const pks_edits *edits = e->edits;
    bool keeps_sums = edits->checksums == PKS_CHECKSUMS_KEEP;
    partial_totals totals;
    steering old;
    note_partial_totals(original, &totals);
    note_steering(original, &old);
    e->is_roce = pks_roce_is_evident(original);
    if ((e->is_strict && !pks_editor_check_unlisted_sums(e, original, error)) || !reshape(e, error))
        return false;
    /* Early as well: a routing header's fields choose the pseudo-header, and RTP's the law of a tone. */
    pks_draft_assign(frame, edits);
    steer_destinations(e, &old);
    derive(e, edits->size && !e->is_sealed);
    if (edits->payload)
        pks_payload_write(edits->payload, edits->seed, layout, frame->bytes);
    pks_draft_assign(frame, edits);
    /* Right sums need right lengths, which offload may have left 0. */
    if ((edits->size || !keeps_sums) && !pks_draft_write_lengths(frame, error))
        return false;
    frame->has_keyed_check = pks_editor_breaks_keyed_check(e, original);
    if (keeps_sums)
        return true;
    if (!pks_editor_write_crc(e, original, error))
        return false;
    write_sums(frame, &totals);
    return true;
}

static const pks_proto *named_in_udp(const pks_edits *edits)
{
    for (size_t i = 0; i < edits->assignment_count; i++)
        for (const pks_carried *row = pks_proto_udp.carries; row->proto; row++)
            if (row->proto->has_no_fixed_port && pks_proto_owns(row->proto, edits->assignments[i].ref.field))
                return row->proto;
    return NULL;
}

pks_frame *pks_frame_edit(const uint8_t *bytes, uint32_t size, const pks_edits *edits, GError **error)
{
    g_autoptr(pks_frame) frame = g_new0(pks_frame, 1);
    pks_layout *layout = &frame->layout;
    frame->bytes = memcpy(g_malloc(MAX(size, 1)), bytes, size);
    layout->size = size;
    pks_hints hints = {.in_udp = named_in_udp(edits)};
    if (!pks_draft_rewrap(frame, edits, &hints, error))
        return NULL;
    pks_editor e = {frame, edits,
                    .is_strict = !edits->allows_stale && edits->checksums != PKS_CHECKSUMS_KEEP};
    pks_dissect_deeply(frame->bytes, layout->size, hints, layout, &e.reach);
    derive(&e, false);

    bool is_edited = was_rewrapped(frame, edits);
    g_autofree uint8_t *rewrapped = is_edited ? g_memdup2(frame->bytes, layout->size) : NULL;
    const pks_frame original = {.bytes = rewrapped ? rewrapped : (uint8_t *)bytes, .layout = *layout};
    if (edits->swaps_addresses && !pks_layout_is_to_group(layout, frame->bytes)) {
        pks_layout_turn(layout, frame->bytes);
        is_edited = true;
    }
    if (edits->map)
        is_edited |= pks_address_map_apply(edits->map, layout, frame->bytes, &frame->met_rules);
    if (edits->map || edits->will_be_renumbered)
        frame->hides_packet = pks_find_hidden_packet(frame);
    is_edited |= edits->size || edits->payload || edits->will_be_sized || edits->will_be_signed ||
                 edits->will_be_renumbered || edits->checksums == PKS_CHECKSUMS_FIX;
    if ((is_edited || has_assigned_field(&e)) && !edit(&e, &original, error))
        return NULL;
    if (edits->checksums == PKS_CHECKSUMS_KEEP)
        layout->sum_count = 0;
    return g_steal_pointer(&frame);
}
