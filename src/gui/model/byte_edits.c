#include "model/byte_edits.h"

#include "model/frames.h"
#include "model/stream_frame.h"

enum {
    MAX_RAW_BYTES = 16,            /* of one byte@ */
    MAX_SPELT_PAYLOAD_BYTES = 1500 /* a few bytes of a longer one read better as byte@ */
};

typedef struct {
    GPtrArray *settings;
    const pks_frame *frame; /* with the new bytes */
    uint8_t *open;          /* for each byte, the changed bits that no setting holds yet */
} edit;

static bool is_open(const edit *e, pks_place place)
{
    for (uint32_t bit = place.bit_offset; bit < place.bit_offset + place.bit_width; bit++)
        if (e->open[bit / 8] & 0x80 >> bit % 8)
            return true;
    return false;
}

static void hold(edit *e, const char *key, pks_place place, const char *value)
{
    pks_entries_set(e->settings, key, value);
    for (uint32_t bit = place.bit_offset; bit < place.bit_offset + place.bit_width; bit++)
        e->open[bit / 8] &= (uint8_t) ~(0x80 >> bit % 8);
}

static void hold_as_hex(edit *e, const char *key, pks_place place, const char *prefix)
{
    g_autofree char *digits = pks_hex_format(e->frame->bytes + place.bit_offset / 8, place.bit_width / 8);
    g_autofree char *value = g_strconcat(prefix, digits, NULL);
    hold(e, key, place, value);
}

static bool locate_open(const edit *e, const pks_field_ref *ref, pks_place *place)
{
    return pks_layout_locate(&e->frame->layout, e->frame->bytes, ref, place) && is_open(e, *place);
}

/* A byte@ and a part of a field win over whole fields, so those that are there must give way or follow. */
static void settle_given(edit *e)
{
    for (guint i = e->settings->len; i-- > 0;) {
        g_autofree char *key = g_strdup(((pks_entry *)e->settings->pdata[i])->key);
        pks_field_ref ref;
        pks_place place;
        if (!pks_field_ref_parse(key, &ref, NULL) || !locate_open(e, &ref, &place))
            continue;
        g_autofree char *usual_key = ref.field ? gui_field_key(ref.field, ref.nth) : NULL;
        g_autofree char *text = gui_frame_field_text(e->frame, &ref);
        if (!ref.field)
            hold(e, key, place, text);
        else if (ref.field->is_part || !text || !g_str_equal(key, usual_key))
            g_ptr_array_remove_index(e->settings, i);
    }
}

static void set_fields(edit *e)
{
    pks_stack stack = gui_frame_stack(e->frame);
    for (size_t layer = 0; layer < stack.count; layer++) {
        for (size_t i = 0; pks_proto_find(stack.protos[layer]->name) && i < stack.protos[layer]->field_count;
             i++) {
            pks_field_ref ref = {.field = &stack.protos[layer]->fields[i],
                                 .nth = gui_stack_nth(&stack, layer)};
            pks_place place;
            if (ref.field->is_part || !locate_open(e, &ref, &place))
                continue;
            g_autofree char *key = gui_field_key(ref.field, ref.nth),
                            *text = gui_frame_field_text(e->frame, &ref);
            if (ref.field->kind == PKS_KIND_BYTES)
                hold_as_hex(e, key, place, "0x");
            else if (text)
                hold(e, key, place, text);
        }
    }
}

static void set_raw_bytes(edit *e)
{
    for (uint32_t start = 0; start < e->frame->layout.size; start++) {
        uint32_t width = 0;
        while (width < MAX_RAW_BYTES && start + width < e->frame->layout.size && e->open[start + width])
            width++;
        g_autofree char *key = width ? g_strdup_printf("byte@%u:%u", start, width) : NULL;
        if (key)
            hold_as_hex(e, key, (pks_place){start * 8, width * 8}, "0x");
    }
}

/* Whether the frame on show has the whole of the payload that every frame has. */
static bool has_one_payload(const pks_plan *plan, const pks_stream *stream)
{
    const char *size = pks_entries_get(stream->settings, "size");
    return pks_stack_looks_like(stream->source) && !gui_stream_is_signed(plan, stream) &&
           (!size || !size[strspn(size, G_CSET_DIGITS)]);
}

static bool check_room(const pks_plan *plan, const pks_stream *stream, const pks_layout *layout, size_t end,
                       GError **error)
{
    if (gui_stream_is_signed(plan, stream) && end + PKS_SIGNATURE_BYTES > layout->size)
        return pks_fail_input(error, "the last %d bytes are the test's signature; raise size= to make room",
                              PKS_SIGNATURE_BYTES);
    if (end > PKS_MAX_FRAME_BYTES)
        return pks_fail_input(error, "the frame would be over the limit of %d bytes", PKS_MAX_FRAME_BYTES);
    return end <= layout->size || (has_one_payload(plan, stream) && layout->payload.end == layout->size) ||
           pks_fail_input(error, "the frame ends after %u bytes; raise size= to make room", layout->size);
}

static void set_payload(edit *e, bool grows, size_t count)
{
    pks_span span = e->frame->layout.payload;
    pks_place place = {span.start * 8, (span.end - span.start) * 8};
    bool is_spelt = g_str_has_prefix(pks_entries_get(e->settings, "payload") ?: "", "hex:");
    bool is_small_change = count <= MAX_RAW_BYTES && span.end - span.start > MAX_SPELT_PAYLOAD_BYTES;
    if (grows || (is_open(e, place) && (is_spelt || !is_small_change)))
        hold_as_hex(e, "payload", place, "hex:");
    g_autofree char *size = g_strdup_printf("%u", span.end);
    if (grows && (pks_entries_get(e->settings, "size") || span.end < PKS_MIN_FRAME_BYTES))
        pks_entries_set(e->settings, "size", size);
}

pks_frame *gui_bytes_overwrite(GuiDocument *document, const pks_frame *frame, uint32_t offset, GBytes *bytes,
                               GError **error)
{
    const pks_plan *plan = gui_document_plan(document);
    const pks_stream *stream = gui_document_stream(document);
    size_t count;
    const uint8_t *typed = g_bytes_get_data(bytes, &count);
    if (!check_room(plan, stream, &frame->layout, offset + count, error))
        return NULL;
    uint32_t size = MAX(frame->layout.size, offset + (uint32_t)count);
    bool grows = size > frame->layout.size, changes = grows;
    g_autoptr(pks_frame) changed = g_memdup2(frame, sizeof *frame);
    changed->bytes = memcpy(g_malloc0(size), frame->bytes, frame->layout.size);
    gui_layout_resize(&changed->layout, size);
    g_autofree uint8_t *open = g_malloc0(size);
    for (size_t i = 0; i < count; i++) {
        changes |= (open[offset + i] = changed->bytes[offset + i] ^ typed[i]) != 0;
        changed->bytes[offset + i] = typed[i];
    }
    if (!changes)
        return g_steal_pointer(&changed);

    g_autoptr(pks_plan) draft = pks_plan_new();
    g_ptr_array_add(draft->streams, pks_stream_copy(stream));
    pks_stream *edited = draft->streams->pdata[0];
    edit e = {edited->settings, changed, open};
    settle_given(&e);
    set_fields(&e);
    if (has_one_payload(plan, stream))
        set_payload(&e, grows, count);
    set_raw_bytes(&e);
    if (e.settings->len > PKS_MAX_STREAM_SETTINGS) {
        pks_fail_input(
            error, "that would take over %d settings; give the bytes as payload=", PKS_MAX_STREAM_SETTINGS);
        return NULL;
    }
    g_autofree char *merge_key = g_strdup_printf("byte %u", offset);
    pks_stream *kept = gui_document_begin_stream(document, merge_key);
    edited->settings = kept->settings;
    kept->settings = e.settings;
    gui_document_end(document);
    return g_steal_pointer(&changed);
}
