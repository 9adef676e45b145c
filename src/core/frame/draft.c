#include "frame/draft.h"

#include <inttypes.h>

#include "proto/table.h"

void pks_frame_free(pks_frame *frame)
{
    if (frame)
        g_free(frame->bytes);
    g_free(frame);
}

void pks_draft_splice(pks_frame *frame, uint32_t at, uint32_t removed, uint32_t added)
{
    uint32_t after = frame->layout.size - at - removed;
    if (added > removed)
        frame->bytes = g_realloc(frame->bytes, at + added + after);
    memmove(frame->bytes + at + added, frame->bytes + at + removed, after);
    memset(frame->bytes + at, 0, added);
    frame->layout.size = at + added + after;
}

static const pks_field *header_length_field(const pks_proto *proto)
{
    for (size_t i = 0; i < proto->field_count; i++)
        if (proto->fields[i].role == PKS_ROLE_HEADER_LENGTH)
            return &proto->fields[i];
    return NULL;
}

static void move_after(pks_layout *layout, size_t layer, uint32_t growth)
{
    layout->layers[layer].header.end += growth;
    for (size_t i = 0; i < layout->layer_count; i++) {
        layout->layers[i].end += growth;
        if (i > layer) {
            layout->layers[i].header.start += growth;
            layout->layers[i].header.end += growth;
        }
    }
    layout->payload.start += growth;
    layout->payload.end += growth;
}

bool pks_draft_set_options(pks_frame *frame, size_t layer, const pks_field *field, GBytes *value,
                           GError **error)
{
    const pks_proto *proto = frame->layout.layers[layer].proto;
    pks_span header = frame->layout.layers[layer].header;
    pks_place place;
    if (!pks_proto_locate(proto, field, frame->bytes + header.start, header.end - header.start, &place))
        return true;
    const pks_field *counter = header_length_field(proto);
    int64_t unit = field->unit ? field->unit : MAX(proto->options.unit, 1),
            given = (int64_t)g_bytes_get_size(value);
    int64_t words = (MAX(given + proto->options.bias, 0) + unit - 1) / unit;
    int64_t most = PKS_MAX_FRAME_BYTES;
    if (counter)
        most = MIN(most, (int64_t)pks_bits_mask(counter->bit_width) * unit - proto->options.bias);
    if (given > most)
        return pks_fail_input(error, "%s is %" PRId64 " bytes but its header holds %" PRId64 "; shorten it",
                              field->name, given, most);

    uint32_t size = (uint32_t)(words * unit - proto->options.bias), at = header.start + place.bit_offset / 8;
    pks_draft_splice(frame, at, place.bit_width / 8, size);
    if (given)
        memcpy(frame->bytes + at, g_bytes_get_data(value, NULL), (size_t)given);
    move_after(&frame->layout, layer, size - place.bit_width / 8);
    if (counter)
        pks_bits_set(frame->bytes + header.start, (pks_place){counter->bit_offset, counter->bit_width},
                     (pks_u128)words);
    if (proto->options.resized)
        proto->options.resized(frame->bytes + header.start, size);
    return true;
}

void pks_draft_resize(pks_frame *frame, uint32_t payload_end, uint32_t size)
{
    pks_layout *layout = &frame->layout;
    uint32_t kept = MIN(layout->payload.end, payload_end);
    pks_draft_splice(frame, kept, layout->size - kept, size - kept);
    layout->payload.end = payload_end;
    for (size_t i = 0; i < layout->layer_count; i++)
        layout->layers[i].end = payload_end;
}

bool pks_draft_check_size(const pks_frame *frame, uint32_t size, GError **error)
{
    uint32_t headers = frame->layout.payload.start;
    if (size > PKS_MAX_FRAME_BYTES)
        return pks_fail_input(error,
                              "the frame would be over the limit of %d bytes; use a shorter payload or "
                              "a smaller size=",
                              PKS_MAX_FRAME_BYTES);
    if (size < headers)
        return pks_fail_input(error,
                              "size %u is less than the frame's %u bytes of headers; use size=%u or more",
                              size, headers, headers);
    return true;
}

GBytes *pks_draft_find_padding(const pks_edits *edits)
{
    GBytes *padding = NULL;
    for (size_t i = 0; i < edits->assignment_count; i++)
        if (edits->assignments[i].ref.field == pks_padding_field && edits->assignments[i].ref.nth <= 1)
            padding = edits->assignments[i].bytes;
    return padding;
}

bool pks_draft_set_padding(pks_frame *frame, const pks_edits *edits, GError **error)
{
    GBytes *padding = pks_draft_find_padding(edits);
    if (!padding || frame->layout.layer_count == 0)
        return true;
    if (edits->size)
        return pks_fail_input(error, "size= leaves no room for eth.padding, as the payload fills the frame; "
                                     "give one of the two");
    uint32_t at = frame->layout.payload.end;
    uint32_t size = (uint32_t)MIN(g_bytes_get_size(padding), PKS_MAX_RECORD_BYTES);
    if (!pks_draft_check_size(frame, at + size, error))
        return false;
    pks_draft_resize(frame, at, at + size);
    if (size)
        memcpy(frame->bytes + at, g_bytes_get_data(padding, NULL), size);
    return true;
}

static bool overlaps(const pks_frame *frame, const pks_assignment *assignment, pks_place wanted)
{
    pks_place place;
    return pks_layout_locate(&frame->layout, frame->bytes, &assignment->ref, &place) &&
           pks_places_overlap(place, wanted);
}

bool pks_draft_assigns(const pks_frame *frame, const pks_edits *edits, pks_place place)
{
    for (size_t i = 0; i < edits->assignment_count; i++)
        if (overlaps(frame, &edits->assignments[i], place))
            return true;
    return false;
}

bool pks_draft_varies(const pks_frame *frame, const pks_edits *edits, pks_span span)
{
    for (size_t i = 0; i < edits->assignment_count; i++)
        if (edits->assignments[i].varies &&
            overlaps(frame, &edits->assignments[i], (pks_place){span.start * 8, (span.end - span.start) * 8}))
            return true;
    return false;
}

/* The more particular wins, whatever the order given: whole fields, then their parts, then byte@. */
static int rank_of(const pks_field *field)
{
    return !field ? 2 : field->is_part;
}

void pks_draft_assign(pks_frame *frame, const pks_edits *edits)
{
    for (int rank = 0; rank <= rank_of(NULL); rank++) {
        for (size_t i = 0; i < edits->assignment_count; i++) {
            const pks_assignment *assignment = &edits->assignments[i];
            const pks_field *field = assignment->ref.field;
            pks_place place;
            if (rank_of(field) != rank || (field && field->kind == PKS_KIND_BYTES) ||
                !pks_layout_locate(&frame->layout, frame->bytes, &assignment->ref, &place))
                continue;
            pks_bits_set(frame->bytes, place, assignment->value);
            pks_layout_pin(&frame->layout, place);
        }
    }
}

bool pks_draft_write_lengths(pks_frame *frame, GError **error)
{
    const pks_layout *layout = &frame->layout;
    for (size_t i = 0; i < layout->length_count; i++) {
        const pks_length *length = &layout->lengths[i];
        uint32_t value = layout->payload.end - length->start;
        if (length->is_8023 && value > PKS_MAX_8023_LENGTH)
            return pks_fail_input(error,
                                  "an 802.3 length ends at %d, and %u would be read as an EtherType; use "
                                  "size=%u or less, or set the type (0x8870 is jumbo LLC)",
                                  PKS_MAX_8023_LENGTH, value, length->start + PKS_MAX_8023_LENGTH);
        /* As in a jumbogram, 0 stands for a length that does not fit. */
        pks_bits_set(frame->bytes, length->place, value > UINT16_MAX ? 0 : value);
    }
    return true;
}
