#include "frame/editor.h"
#include "frame/opaque.h"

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
    e->is_sealed = true;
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

/* AH covers all but what routers change. */
bool pks_edit_breaks_keyed_check(const pks_frame *frame, const pks_frame *original)
{
    const pks_layout *layout = &original->layout;
    for (size_t i = 1; i < layout->layer_count; i++) {
        if (layout->layers[i].proto != &pks_proto_ah)
            continue;
        while (!layout->layers[i].proto->ends.bytes)
            i--;
        const pks_layer *ip = &layout->layers[i];
        uint32_t start = ip->header.start + ip->proto->ends.first;
        return frame->layout.layers[i].end != ip->end ||
               memcmp(frame->bytes + start, original->bytes + start, ip->end - start) != 0;
    }
    return false;
}
