#include "frame/crc.h"
#include "frame/draft.h"
#include "frame/payload.h"
#include "proto/table.h"

/* Where each field of one layer gets its value, by its index in the table. */
typedef struct {
    const pks_assignment *given[PKS_MAX_FIELDS];
    const char *suggested[PKS_MAX_FIELDS]; /* by another layer */
} layer_values;

typedef struct {
    pks_frame *frame;
    const pks_stack *stack;
    const pks_edits *edits;
    layer_values values[PKS_MAX_LAYERS];
} builder;

static bool refuse_layer(const builder *b, const pks_field_ref *ref, GError **error)
{
    g_autoptr(GString) stack = g_string_new(NULL);
    for (size_t i = 0; i < b->stack->count; i++)
        g_string_append_printf(stack, i ? "/%s" : "%s", b->stack->protos[i]->name);
    const char *layer = pks_field_proto(ref->field)->name;
    if (ref->nth > 1)
        return pks_fail_input(error, "%s#%u needs %u %s layers, which %s lacks; add one or drop the setting",
                              ref->field->name, ref->nth, ref->nth, layer, stack->str);
    return pks_fail_input(error, "%s needs the layer %s, which %s lacks; add it or drop the setting",
                          ref->field->name, layer, stack->str);
}

/* The named field of the nearest layer around layer *index, which becomes that layer's. It does not look
 * out of a tunnel. */
static const pks_field *find_outer(const builder *b, size_t *index, const char *name)
{
    size_t networks = 0;
    for (size_t i = *index + 1; i-- > 0;) {
        const pks_proto *proto = b->stack->protos[i];
        networks += proto == &pks_proto_ip || proto == &pks_proto_ipv6;
        if (networks > 1)
            break;
        const pks_field *field = i < *index ? pks_proto_field(proto, name) : NULL;
        if (field) {
            *index = i;
            return field;
        }
        if (proto == &pks_proto_eth)
            break;
    }
    return NULL;
}

static size_t index_of(const builder *b, size_t layer, const pks_field *field)
{
    return (size_t)(field - b->stack->protos[layer]->fields);
}

/* The named field of the nearest layer inside layer *index, which becomes that layer's. It does not look
 * into a further packet. */
static const pks_field *find_inner(const builder *b, size_t *index, const char *name)
{
    while (++*index < b->stack->count) {
        const pks_proto *proto = b->stack->protos[*index];
        const pks_field *field = pks_proto_field(proto, name);
        if (field || proto == &pks_proto_ip || proto == &pks_proto_ipv6)
            return field;
    }
    return NULL;
}

static void suggest(builder *b, size_t from, const char *const *pairs,
                    const pks_field *(*find)(const builder *b, size_t *index, const char *name))
{
    for (; pairs && *pairs; pairs += 2) {
        size_t layer = from;
        const pks_field *field = find(b, &layer, pairs[0]);
        if (field)
            b->values[layer].suggested[index_of(b, layer, field)] = pairs[1];
    }
}

static bool gather_values(builder *b, GError **error)
{
    for (size_t i = 0; i < b->edits->assignment_count; i++) {
        const pks_assignment *assignment = &b->edits->assignments[i];
        if (!assignment->ref.field)
            continue;
        size_t layer = pks_layout_find_layer(&b->frame->layout, &assignment->ref);
        if (layer == b->stack->count)
            return refuse_layer(b, &assignment->ref, error);
        b->values[layer].given[index_of(b, layer, assignment->ref.field)] = assignment;
    }
    for (size_t i = 0; i < b->stack->count; i++) {
        suggest(b, i, b->stack->protos[i]->outer_defaults, find_outer);
        suggest(b, i, b->stack->protos[i]->inner_defaults, find_inner);
    }
    return true;
}

static bool locate(const builder *b, size_t layer, const pks_field *field, pks_place *place)
{
    return pks_layer_locate(&b->frame->layout.layers[layer], b->frame->bytes, field, place);
}

static void write_field(const builder *b, size_t layer, const pks_field *field, pks_u128 value)
{
    pks_place place;
    if (locate(b, layer, field, &place))
        pks_bits_set(b->frame->bytes, place, value);
}

/* Naming one flag clears the others: tcp.flags.syn=1 gives a SYN, not the default's ACK as well. */
static bool has_given_part(const builder *b, size_t layer, const pks_field *field)
{
    const pks_proto *proto = b->stack->protos[layer];
    for (size_t i = index_of(b, layer, field) + 1; i < proto->field_count && proto->fields[i].is_part; i++)
        if (b->values[layer].given[i])
            return !field->is_part;
    return false;
}

static const char *default_text(const builder *b, size_t layer, const pks_field *field)
{
    const char *suggested = b->values[layer].suggested[index_of(b, layer, field)];
    if (suggested || b->stack->protos[layer]->compose || has_given_part(b, layer, field))
        return suggested;
    return field->default_text;
}

static bool find_default(const builder *b, size_t layer, const pks_field *field, pks_u128 *value)
{
    const pks_proto *proto = b->stack->protos[layer];
    size_t outer = layer;
    pks_place place;
    const pks_field *source = field->default_from ? find_outer(b, &outer, field->default_from) : NULL;
    if (source && locate(b, outer, source, &place)) {
        *value = pks_bits_get(b->frame->bytes, place);
        return true;
    }
    if (layer == 0 && b->edits->default_source_mac && strcmp(field->name, "eth.src") == 0) {
        *value = pks_bits_get(b->edits->default_source_mac, (pks_place){0, field->bit_width});
        return true;
    }
    if (proto->next_field && strcmp(field->name, proto->next_field) == 0) {
        const pks_proto *next = layer + 1 < b->stack->count ? b->stack->protos[layer + 1] : NULL;
        const pks_carried *row = pks_proto_carried(proto, next);
        *value = row ? row->number : 0;
        return row;
    }
    const char *text = default_text(b, layer, field);
    return text && pks_field_parse(field, text, value, NULL);
}

/* These two write either the fields that every form of the header has, or the others. */
static void write_defaults(const builder *b, size_t layer, bool of_forms)
{
    const pks_proto *proto = b->stack->protos[layer];
    for (size_t i = 0; i < proto->field_count; i++) {
        const pks_field *field = &proto->fields[i];
        pks_u128 value;
        if (field->kind != PKS_KIND_BYTES && (field->forms != 0) == of_forms &&
            find_default(b, layer, field, &value))
            write_field(b, layer, field, value);
    }
}

static void write_given(const builder *b, size_t layer, bool of_forms)
{
    const pks_proto *proto = b->stack->protos[layer];
    for (size_t i = 0; i < proto->field_count; i++) {
        const pks_field *field = &proto->fields[i];
        if (b->values[layer].given[i] && field->kind != PKS_KIND_BYTES && (field->forms != 0) == of_forms)
            write_field(b, layer, field, b->values[layer].given[i]->value);
    }
}

static bool write_options(const builder *b, size_t layer, GError **error)
{
    const pks_proto *proto = b->stack->protos[layer];
    for (size_t i = 0; i < proto->field_count; i++) {
        const pks_field *field = &proto->fields[i];
        const pks_assignment *given = b->values[layer].given[i];
        if (field->kind != PKS_KIND_BYTES || field == pks_padding_field)
            continue;
        const char *text = default_text(b, layer, field);
        if (!given && !text && proto->compose)
            continue;
        g_autoptr(GBytes) value =
            given ? g_bytes_ref(given->bytes) : pks_field_parse_bytes(field, text ? text : "", NULL);
        if (!pks_draft_set_options(b->frame, layer, field, value, error))
            return false;
    }
    return true;
}

static void size_header(const builder *b, size_t layer, uint32_t size)
{
    pks_layout *layout = &b->frame->layout;
    pks_span *header = &layout->layers[layer].header;
    pks_draft_splice(b->frame, layout->size, 0, header->start + size - layout->size);
    header->end = layout->size;
    layout->payload = (pks_span){header->end, header->end};
}

static bool append_header(const builder *b, size_t layer, GError **error)
{
    const pks_proto *proto = b->stack->protos[layer];
    uint32_t start = b->frame->layout.size;
    b->frame->layout.layers[layer].header.start = start;
    g_autoptr(GBytes) composed = proto->compose ? proto->compose() : NULL;
    if (proto->compose && !composed)
        return pks_fail_system(error, "libnet could not build the %s message; check its installation",
                               proto->name);
    size_header(b, layer, composed ? (uint32_t)g_bytes_get_size(composed) : proto->header_bytes);
    if (composed)
        memcpy(b->frame->bytes + start, g_bytes_get_data(composed, NULL), g_bytes_get_size(composed));
    if (proto->tag)
        pks_store16(b->frame->bytes + start, proto->tag);

    uint8_t wanted = 0;
    for (size_t i = 0; i < proto->field_count; i++)
        wanted |= b->values[layer].given[i] || b->values[layer].suggested[i] ? proto->fields[i].forms : 0;
    write_defaults(b, layer, false);
    if (proto->forms && proto->forms->select)
        proto->forms->select(b->frame->bytes + start, wanted);
    write_given(b, layer, false);
    if (proto->forms) {
        size_header(b, layer, proto->forms->measure(b->frame->bytes + start, wanted));
        write_defaults(b, layer, true);
        write_given(b, layer, true);
    }
    return write_options(b, layer, error);
}

/* From the inside out: a group decides the IP destination, and that the MAC address. */
static void steer_destinations(const builder *b)
{
    for (size_t i = b->stack->count; i-- > 0;) {
        const pks_proto *proto = b->stack->protos[i];
        size_t outer = i;
        const pks_field *field = proto->steers.field ? find_outer(b, &outer, proto->steers.field) : NULL;
        pks_u128 address;
        if (field && !b->values[outer].given[index_of(b, outer, field)] &&
            proto->steers.derive(b->frame->bytes + b->frame->layout.layers[i].header.start, &address))
            write_field(b, outer, field, address);
    }
}

static bool append_payload(const builder *b, GError **error)
{
    const pks_edits *edits = b->edits;
    const pks_layer *last = &b->frame->layout.layers[b->stack->count - 1];
    const char *hex = edits->payload ? NULL : pks_layer_default_payload(last, b->frame->bytes);
    g_autoptr(GBytes) start = hex ? pks_hex_parse(hex, NULL) : NULL;
    uint32_t headers = last->header.end, own_size = start ? (uint32_t)g_bytes_get_size(start) : 0;
    bool has_own_size = edits->payload ? pks_payload_own_size(edits->payload, &own_size)
                                       : start || last->proto->is_message || pks_draft_find_padding(edits);
    uint32_t natural_end = has_own_size ? headers + own_size : MAX(headers, PKS_MIN_FRAME_BYTES);
    uint32_t end = edits->size ? edits->size : natural_end;
    if (!pks_draft_check_size(b->frame, end, error))
        return false;
    pks_draft_resize(b->frame, end, edits->size ? end : MAX(end, PKS_MIN_FRAME_BYTES));
    if (edits->payload)
        pks_payload_write(edits->payload, edits->seed, &b->frame->layout, b->frame->bytes);
    else if (edits->fills_at_random)
        pks_payload_write_random(edits->seed, &b->frame->layout, b->frame->bytes);
    if (start)
        memcpy(b->frame->bytes + headers, g_bytes_get_data(start, NULL), MIN(own_size, end - headers));
    if (start && last->proto->fit_default_payload)
        last->proto->fit_default_payload(b->frame->bytes + headers, end - headers);
    return pks_draft_set_padding(b->frame, edits, error);
}

static bool check_places(const builder *b, GError **error)
{
    const pks_frame *frame = b->frame;
    for (size_t i = 0; i < b->edits->assignment_count; i++) {
        const pks_field_ref *ref = &b->edits->assignments[i].ref;
        pks_place place;
        if (pks_layout_locate(&frame->layout, frame->bytes, ref, &place))
            continue;
        if (ref->field)
            return pks_fail_input(error,
                                  "this %s header has no %s; change its type or flags, or drop the setting",
                                  pks_field_proto(ref->field)->name, ref->field->name);
        return pks_fail_input(error, "byte@%u:%u lies beyond the frame's %u bytes; use size=%u or more",
                              place.bit_offset / 8, place.bit_width / 8, frame->layout.size,
                              (place.bit_offset + place.bit_width) / 8);
    }
    return true;
}

static bool write_crc(pks_frame *frame, const pks_edits *edits, GError **error)
{
    const pks_layer *layer = pks_layout_crc_layer(&frame->layout);
    if (!layer || pks_draft_assigns(frame, edits, pks_crc_place(layer)))
        return true;
    pks_bits_set(frame->bytes, pks_crc_place(layer), pks_crc_compute(layer, frame->bytes));
    const char *change = edits->will_be_signed ? "the test signature"
                         : edits->size_varies  ? "a size that varies"
                         : pks_draft_varies(frame, edits, (pks_span){layer->header.start, layer->end})
                             ? "a field that varies"
                             : NULL;
    return !change ||
           pks_fail_input(
               error,
               "the CRC of %s cannot follow %s; leave that out, or send a wrong CRC with %s.checksum=0",
               layer->proto->label, change, layer->proto->name);
}

pks_frame *pks_frame_build(const pks_stack *stack, const pks_edits *edits, GError **error)
{
    g_autoptr(pks_frame) frame = g_new0(pks_frame, 1);
    builder b = {.frame = frame, .stack = stack, .edits = edits};
    frame->layout.layer_count = stack->count;
    for (size_t i = 0; i < stack->count; i++)
        frame->layout.layers[i].proto = stack->protos[i];
    if (!gather_values(&b, error))
        return NULL;
    for (size_t i = 0; i < stack->count; i++)
        if (!append_header(&b, i, error))
            return NULL;
    steer_destinations(&b);
    if (!append_payload(&b, error) || !check_places(&b, error))
        return NULL;
    pks_layout_derive(&frame->layout, frame->bytes, PKS_ALL_WHOLE, true);
    pks_draft_assign(frame, edits);
    if (!pks_draft_write_lengths(frame, error) || !write_crc(frame, edits, error))
        return NULL;
    pks_layout_fix_sums(&frame->layout, frame->bytes);
    return g_steal_pointer(&frame);
}
