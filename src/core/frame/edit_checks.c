#include "frame/crc.h"
#include "frame/editor.h"
#include "frame/opaque.h"
#include "frame/roce.h"

/* A router sends on only what IP's length covers. */
static bool may_cross_router(const pks_frame *frame, size_t first_layer)
{
    const pks_layout *layout = &frame->layout;
    for (const pks_layer *layer = layout->layers + first_layer; layer < layout->layers + layout->layer_count;
         layer++)
        if (layer->proto == &pks_proto_ip || layer->proto == &pks_proto_ipv6)
            return frame->bytes[layer->header.start + (layer->proto == &pks_proto_ip ? 8 : 7)] > 1 &&
                   !layout->layers[layout->layer_count - 1].proto->is_message;
    return false;
}

bool pks_editor_seal(pks_editor *e, GError **error)
{
    pks_frame *frame = e->frame;
    pks_layout *layout = &frame->layout;
    const pks_edits *edits = e->edits;
    size_t first = MIN(layout->layer_count, MIN(e->reach.fragmented, e->reach.quoted)) - 1;
    while (layout->layers[first].proto != &pks_proto_eth)
        first--;
    uint32_t end = layout->layers[first].end;
    while (first < layout->layer_count && !pks_layer_has_length(&layout->layers[first], frame->bytes))
        first++;
    if (first < layout->layer_count)
        end = layout->layers[first].end;
    else if (layout->layers[first - 1].proto->is_message && pks_payload_is_uniform(frame))
        end = layout->payload.start;

    if (edits->payload && (!pks_payload_is_uniform(frame) || e->reach.fragmented != PKS_ALL_WHOLE))
        return pks_refuse_opaque(frame, &e->reach, "payload= would overwrite", error);
    if (edits->will_be_signed && may_cross_router(frame, first))
        return pks_refuse_opaque(frame, &e->reach, "the test signature would change", error);
    uint32_t needed = end + (edits->will_be_signed ? PKS_SIGNATURE_BYTES : 0);
    if (edits->size && edits->size < needed && !edits->size_may_grow) {
        g_autofree char *effect = g_strdup_printf("a size under %u would cut", needed);
        return pks_refuse_opaque(frame, &e->reach, effect, error);
    }
    e->is_sealed = frame->has_trailer = true;
    e->first_sealed = first;
    layout->payload = (pks_span){end, end};
    return true;
}

static bool has_changed(const pks_editor *e, const uint8_t *original, pks_span span)
{
    return memcmp(e->frame->bytes + span.start, original + span.start, span.end - span.start) != 0 ||
           pks_editor_assigns(e, (pks_place){span.start * 8, (span.end - span.start) * 8});
}

bool pks_editor_check_unlisted_sums(const pks_editor *e, const pks_frame *original, GError **error)
{
    const pks_layout *layout = &e->frame->layout;
    pks_place place;
    for (size_t i = 0; i < e->edits->assignment_count; i++) {
        if (!e->edits->assignments[i].ref.field && pks_editor_locate(e, i, &place) &&
            pks_payload_sums_place(original, &e->reach, place)) {
            g_autofree char *effect = g_strdup_printf("byte@%u would change", place.bit_offset / 8);
            return pks_refuse_opaque(original, &e->reach, effect, error);
        }
    }
    pks_addresses addresses = {0};
    pks_span next_hop = {0};
    for (const pks_layer *layer = layout->layers; layer < layout->layers + layout->layer_count; layer++) {
        if (layer->proto->find_addresses)
            layer->proto->find_addresses(original->bytes, layer->header, &addresses);
        next_hop = layer->proto == &pks_proto_ipv6 ? addresses.destination : next_hop;
    }
    /* A compressed destination borrows the start of the next hop. */
    bool moves = addresses.is_compressed ? has_changed(e, original->bytes, next_hop)
                                         : has_changed(e, original->bytes, addresses.source) ||
                                               has_changed(e, original->bytes, addresses.destination);
    if (addresses.source.end && (moves || e->edits->will_be_renumbered) &&
        pks_payload_sums_addresses(original, &e->reach, &addresses))
        return pks_refuse_opaque(original, &e->reach, "the addresses are summed by", error);
    return true;
}

/* Whether layer `index`, or what it carries, differs from the original or will in a later frame. */
static bool changes_message(const pks_editor *e, const pks_frame *original, size_t index)
{
    const pks_layer *layer = &e->frame->layout.layers[index], *old = &original->layout.layers[index];
    uint32_t size = layer->end - layer->header.start;
    return size != old->end - old->header.start ||
           memcmp(e->frame->bytes + layer->header.start, original->bytes + old->header.start, size) != 0 ||
           pks_draft_varies(e->frame, e->edits, (pks_span){layer->header.start, layer->end});
}

static bool refuse_varying(const char *label, const char *cause, const char *remedy, GError **error)
{
    return pks_fail_input(error,
                          "the CRC of %s cannot follow %s; %s, or let the CRC go stale with checksums=known",
                          label, cause, remedy);
}

static bool refuse_varying_field(const char *label, GError **error)
{
    return refuse_varying(label, "a field that varies", "give the field one value", error);
}

static bool write_roce_crc(const pks_editor *e, GError **error)
{
    pks_frame *frame = e->frame;
    if (!pks_roce_has_room(frame) || pks_editor_assigns(e, pks_roce_crc_place(frame)))
        return true;
    if (e->is_strict && e->edits->will_be_renumbered)
        return refuse_varying("RoCE", "unique=yes", "leave such frames out with filter=", error);
    pks_span spans[PKS_ROCE_MAX_SPANS];
    for (size_t i = 0, count = pks_roce_find_cover(frame, spans); e->is_strict && i < count; i++)
        if (pks_draft_varies(frame, e->edits, spans[i]))
            return refuse_varying_field("RoCE", error);
    pks_bits_set(frame->bytes, pks_roce_crc_place(frame), pks_roce_compute_crc(frame));
    return true;
}

bool pks_editor_write_crc(const pks_editor *e, const pks_frame *original, GError **error)
{
    if (e->is_roce)
        return write_roce_crc(e, error);
    pks_frame *frame = e->frame;
    const pks_layer *layer = pks_layout_crc_layer(&frame->layout);
    if (!layer || pks_editor_assigns(e, pks_crc_place(layer)))
        return true;
    size_t index = frame->layout.layer_count - 1;
    if (e->is_strict && pks_draft_varies(frame, e->edits, (pks_span){layer->header.start, layer->end}))
        return refuse_varying_field(layer->proto->label, error);
    /* A right CRC shows that a quote is whole. */
    if (index < pks_reach_first_partial(&e->reach) ||
        pks_crc_is_right(&original->layout.layers[index], original->bytes))
        pks_bits_set(frame->bytes, pks_crc_place(layer), pks_crc_compute(layer, frame->bytes));
    else if (e->is_strict && index < e->reach.quoted && changes_message(e, original, index))
        return pks_refuse_opaque(original, &e->reach, "the edit would change", error);
    return true;
}

/* Those of the IP header around layer `index`. */
static bool changes_addresses(const pks_editor *e, const pks_frame *original, size_t index)
{
    while (!original->layout.layers[index].proto->ends.bytes)
        index--;
    const pks_proto *ip = original->layout.layers[index].proto;
    uint32_t start = e->frame->layout.layers[index].header.start + ip->ends.first, size = 2u * ip->ends.bytes;
    uint32_t old_start = original->layout.layers[index].header.start + ip->ends.first;
    return e->edits->will_be_renumbered ||
           memcmp(e->frame->bytes + start, original->bytes + old_start, size) != 0 ||
           pks_draft_varies(e->frame, e->edits, (pks_span){start, start + size});
}

bool pks_editor_breaks_keyed_check(const pks_editor *e, const pks_frame *original)
{
    for (size_t i = 1; i < MIN(e->frame->layout.layer_count, e->reach.quoted); i++) {
        pks_coverage covers = pks_layer_keyed_cover(&original->layout.layers[i], original->bytes);
        if (covers != PKS_COVERS_NOTHING &&
            (changes_message(e, original, i) || (e->edits->will_be_signed && !e->is_sealed) ||
             (covers == PKS_COVERS_PSEUDO_HEADER && changes_addresses(e, original, i - 1))))
            return true;
    }
    return false;
}
