#include "model/frames.h"

#include "proto/table.h"

pks_frame *gui_frame_copy(const pks_frame *frame)
{
    pks_frame *copy = g_memdup2(frame, sizeof *frame);
    copy->bytes = g_memdup2(frame->bytes, frame->layout.size);
    return copy;
}

pks_frame *gui_frame_from_capture(const uint8_t *bytes, uint32_t captured_bytes, uint32_t size)
{
    pks_frame *frame = g_new0(pks_frame, 1);
    frame->bytes = memcpy(g_malloc0(size), bytes, captured_bytes);
    pks_dissect(frame->bytes, size, &frame->layout);
    return frame;
}

void gui_layout_resize(pks_layout *layout, uint32_t size)
{
    if (size == layout->size)
        return;
    layout->size = layout->payload.end = size;
    for (size_t i = 0; i < layout->layer_count; i++)
        layout->layers[i].end = size;
}

pks_stack gui_frame_stack(const pks_frame *frame)
{
    pks_stack stack = {.count = frame ? frame->layout.layer_count : 0};
    for (size_t i = 0; i < stack.count; i++)
        stack.protos[i] = frame->layout.layers[i].proto;
    return stack;
}

guint gui_stack_nth(const pks_stack *stack, size_t position)
{
    guint nth = 0;
    for (size_t i = 0; i <= position; i++)
        nth += stack->protos[i] == stack->protos[position];
    return nth;
}

char *gui_field_key(const pks_field *field, guint nth)
{
    return nth > 1 ? g_strdup_printf("%s#%u", field->name, nth) : g_strdup(field->name);
}

bool gui_field_is_address(const pks_field *field)
{
    return field &&
           (field->kind == PKS_KIND_MAC || field->kind == PKS_KIND_IPV4 || field->kind == PKS_KIND_IPV6);
}

/* The same two bytes are an EtherType or an IEEE 802.3 length, by their value. */
static bool is_the_other_reading(const pks_field *field, pks_u128 value)
{
    if (!pks_field_proto(field)->length.is_next_field)
        return false;
    return field->role == (value > PKS_MAX_8023_LENGTH ? PKS_ROLE_LENGTH : PKS_ROLE_NEXT_PROTOCOL);
}

char *gui_frame_field_text(const pks_frame *frame, const pks_field_ref *ref)
{
    pks_place place;
    if (!frame || !pks_layout_locate(&frame->layout, frame->bytes, ref, &place))
        return NULL;
    if (ref->field && ref->field->kind != PKS_KIND_BYTES) {
        pks_u128 value = pks_bits_get(frame->bytes, place);
        return is_the_other_reading(ref->field, value) ? NULL : pks_field_format(ref->field, value);
    }
    const uint8_t *bytes = frame->bytes + place.bit_offset / 8;
    if (ref->field)
        return pks_field_format_bytes(ref->field, bytes, place.bit_width / 8);
    g_autofree char *digits = pks_hex_format(bytes, place.bit_width / 8);
    return g_strconcat("0x", digits, NULL);
}
