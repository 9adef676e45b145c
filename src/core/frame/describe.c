/* Finds the settings by trial: build the stack, set the fields that came out differently, and build again.
 * So it needs no knowledge of defaults, and the last trial proves the result. */
#include "frame/describe.h"

#include "frame/dissect.h"
#include "proto/table.h"

enum {
    MAX_PATCH_BYTES = 8,
    MAX_PATCHES = 32, /* beyond that, the layer reads better as payload */
};

/* Fields are tried in this order, because each kind can change what the later ones come to. */
typedef enum {
    STAGE_TELLING_PART, /* says more than its whole does: ip.dsfield.dscp, icmp.mtu */
    STAGE_COMMON,
    STAGE_OF_FORM,
    STAGE_AUTOMATIC,
    STAGE_CHECKSUM,
    STAGE_NEVER,
} stage;

typedef struct {
    const uint8_t *bytes;
    const pks_layout *layout;
    pks_stack stack;
    GArray *assignments;               /* pks_assignment */
    uint32_t assigned[PKS_MAX_LAYERS]; /* a bit for each field */
    char *payload_text;                /* may be NULL */
    uint32_t size;                     /* for size=, or 0 */
} attempt;

static stage stage_of(const pks_field *field)
{
    if (field == pks_padding_field)
        return STAGE_NEVER;
    if (field->is_part)
        return field->forms || field->named_values ? STAGE_TELLING_PART : STAGE_NEVER;
    if (field->role != PKS_ROLE_PLAIN)
        return field->role == PKS_ROLE_CHECKSUM ? STAGE_CHECKSUM : STAGE_AUTOMATIC;
    return field->forms ? STAGE_OF_FORM : STAGE_COMMON;
}

static void assign(attempt *a, size_t layer, size_t index, pks_place place)
{
    const pks_proto *proto = a->stack.protos[layer];
    pks_assignment assignment = {.ref.field = &proto->fields[index]};
    for (size_t i = 0; i <= layer; i++)
        assignment.ref.nth += a->stack.protos[i] == proto;
    if (assignment.ref.field->kind == PKS_KIND_BYTES)
        assignment.bytes = g_bytes_new_static(a->bytes + place.bit_offset / 8, place.bit_width / 8);
    else
        assignment.value = pks_bits_get(a->bytes, place);
    g_array_append_val(a->assignments, assignment);
    a->assigned[layer] |= 1u << index;
}

static bool differs(const attempt *a, pks_place place, const pks_frame *trial, size_t layer,
                    const pks_field *field)
{
    pks_place built;
    if (!pks_layer_locate(&trial->layout.layers[layer], trial->bytes, field, &built) ||
        built.bit_width != place.bit_width)
        return true;
    if (field->kind != PKS_KIND_BYTES)
        return pks_bits_get(a->bytes, place) != pks_bits_get(trial->bytes, built);
    return memcmp(a->bytes + place.bit_offset / 8, trial->bytes + built.bit_offset / 8,
                  place.bit_width / 8) != 0;
}

static bool assign_differences(attempt *a, const pks_frame *trial, stage wanted)
{
    guint before = a->assignments->len;
    for (size_t layer = a->stack.count; layer-- > 0;) {
        const pks_proto *proto = a->stack.protos[layer];
        for (size_t i = 0; i < proto->field_count; i++) {
            const pks_field *field = &proto->fields[i];
            pks_place place;
            if (stage_of(field) == wanted && !(a->assigned[layer] >> i & 1) &&
                pks_layer_locate(&a->layout->layers[layer], a->bytes, field, &place) &&
                differs(a, place, trial, layer, field))
                assign(a, layer, i, place);
        }
        /* An outer sum may differ only because an inner one does. */
        if (wanted == STAGE_CHECKSUM && a->assignments->len > before)
            break;
    }
    return a->assignments->len > before;
}

/* Addresses and ports are always given: they are what people change, and eth.src depends on the port. */
static void assign_addresses(attempt *a)
{
    for (size_t layer = 0; layer < a->stack.count; layer++) {
        const pks_proto *proto = a->stack.protos[layer];
        for (size_t i = 0; i < proto->field_count; i++) {
            const char *last_word = strchr(proto->fields[i].name, '.') + 1;
            static const char *const words[] = {"src", "dst", "srcport", "dstport", NULL};
            pks_place place;
            if (g_strv_contains(words, last_word) &&
                pks_layer_locate(&a->layout->layers[layer], a->bytes, &proto->fields[i], &place))
                assign(a, layer, i, place);
        }
    }
}

static bool is_in_sum(const pks_layout *layout, uint32_t offset)
{
    for (size_t i = 0; i < layout->sum_count; i++)
        if (offset - layout->sums[i].offset < 2)
            return true;
    return false;
}

/* For bits that no field names, such as reserved ones. */
static bool patch_differences(attempt *a, const pks_frame *trial)
{
    guint before = a->assignments->len;
    for (uint32_t at = 0; at < trial->layout.payload.start; at++) {
        uint32_t end = at;
        while (end < MIN(at + MAX_PATCH_BYTES, trial->layout.payload.start) &&
               a->bytes[end] != trial->bytes[end] && !is_in_sum(&trial->layout, end))
            end++;
        if (end == at)
            continue;
        pks_place place = {at * 8, (end - at) * 8};
        pks_assignment patch = {.ref = {.nth = 1, .place = place}, .value = pks_bits_get(a->bytes, place)};
        g_array_append_val(a->assignments, patch);
        at = end - 1;
    }
    return a->assignments->len > before;
}

static char *payload_text(const uint8_t *bytes, uint32_t size, bool is_sized, bool has_default)
{
    bool is_fill = size > 0, is_increment = size > 2,
         is_text = size > 2 && bytes[0] != ' ' && bytes[size - 1] != ' ';
    for (uint32_t i = 0; i < size; i++) {
        is_fill &= bytes[i] == bytes[0];
        is_increment &= bytes[i] == (uint8_t)i;
        is_text &= g_ascii_isprint(bytes[i]);
    }
    if (is_sized && (size == 0 || (is_fill && bytes[0] == 0 && !has_default)))
        return NULL;
    if (is_sized && (is_fill || is_increment))
        return is_fill ? g_strdup_printf("fill:0x%02x", bytes[0]) : g_strdup("inc");
    if (is_text)
        return g_strdup_printf("text:%.*s", (int)size, (const char *)bytes);
    g_autofree char *hex = pks_hex_format(bytes, size);
    return g_strconcat("hex:", hex, NULL);
}

static void describe_payload(attempt *a)
{
    static const uint8_t zeros[PKS_MIN_FRAME_BYTES];
    const pks_layer *last = &a->layout->layers[a->stack.count - 1];
    uint32_t size = a->layout->size, end = last->end;
    /* With no length field around it, nothing marks where a message ends and padding begins. */
    if (last->proto->is_message && a->layout->length_count == 0 && a->layout->sum_count == 0)
        end = last->header.end;
    a->size = end == size ? size : 0;
    if (a->size || !last->proto->is_message || end > last->header.end)
        a->payload_text = payload_text(a->bytes + last->header.end, end - last->header.end, a->size,
                                       pks_layer_default_payload(last, a->bytes));
    if (!a->size && (size != PKS_MIN_FRAME_BYTES || memcmp(a->bytes + end, zeros, size - end) != 0))
        assign(a, 0, (size_t)(pks_padding_field - pks_proto_eth.fields),
               (pks_place){end * 8, (size - end) * 8});
}

static pks_frame *build_trial(const attempt *a, const pks_payload *payload)
{
    pks_edits edits = {.assignments = (const pks_assignment *)(void *)a->assignments->data,
                       .assignment_count = a->assignments->len,
                       .size = a->size,
                       .payload = payload};
    return pks_frame_build(&a->stack, &edits, NULL);
}

static bool match_headers(attempt *a)
{
    for (;;) {
        g_autoptr(pks_frame) trial = build_trial(a, NULL);
        if (!trial)
            return false;
        if (assign_differences(a, trial, STAGE_TELLING_PART) || assign_differences(a, trial, STAGE_COMMON) ||
            assign_differences(a, trial, STAGE_OF_FORM))
            continue;
        return trial->layout.payload.start == a->layout->layers[a->stack.count - 1].header.end;
    }
}

static bool match_frame(attempt *a)
{
    g_autoptr(pks_payload) payload = a->payload_text ? pks_payload_parse(a->payload_text, NULL, NULL) : NULL;
    for (bool is_patched = false;;) {
        g_autoptr(pks_frame) trial = build_trial(a, payload);
        if (!trial || trial->layout.size != a->layout->size)
            return false;
        if (memcmp(trial->bytes, a->bytes, a->layout->size) == 0)
            return true;
        if (assign_differences(a, trial, STAGE_AUTOMATIC))
            continue;
        guint before = a->assignments->len;
        if (!is_patched && patch_differences(a, trial)) {
            is_patched = true;
            if (a->assignments->len - before > MAX_PATCHES)
                return false;
        } else if (!assign_differences(a, trial, STAGE_CHECKSUM)) {
            return false;
        }
    }
}

static void add_word(GStrvBuilder *words, const pks_assignment *assignment)
{
    const pks_field_ref *ref = &assignment->ref;
    g_autoptr(GString) word = g_string_new(NULL);
    g_autofree char *value = NULL;
    if (!ref->field) {
        g_string_printf(word, "byte@%u:%u", ref->place.bit_offset / 8, ref->place.bit_width / 8);
        pks_field shape = {.kind = PKS_KIND_HEX, .bit_width = (uint16_t)ref->place.bit_width};
        value = pks_field_format(&shape, assignment->value);
    } else {
        g_string_printf(word, ref->nth > 1 ? "%s#%u" : "%s", ref->field->name, ref->nth);
        size_t size = 0;
        const uint8_t *bytes = assignment->bytes ? g_bytes_get_data(assignment->bytes, &size) : NULL;
        value = assignment->bytes ? pks_field_format_bytes(ref->field, bytes, size)
                                  : pks_field_format(ref->field, assignment->value);
    }
    g_string_append_printf(word, "=%s", value);
    g_strv_builder_add(words, word->str);
}

/* By place in the frame. */
static int compare_places(gconstpointer left, gconstpointer right, gpointer data)
{
    const attempt *a = data;
    pks_place places[2];
    pks_layout_locate(a->layout, a->bytes, &((const pks_assignment *)left)->ref, &places[0]);
    pks_layout_locate(a->layout, a->bytes, &((const pks_assignment *)right)->ref, &places[1]);
    int order = (int)places[0].bit_offset - (int)places[1].bit_offset;
    return order ? order : (int)places[0].bit_width - (int)places[1].bit_width;
}

static char **to_words(attempt *a)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < a->stack.count; i++)
        g_string_append_printf(text, i ? "/%s" : "%s", a->stack.protos[i]->name);
    g_strv_builder_add(words, text->str);
    g_array_sort_with_data(a->assignments, compare_places, a);
    for (guint i = 0; i < a->assignments->len; i++)
        add_word(words, &g_array_index(a->assignments, pks_assignment, i));
    if (a->size) {
        g_string_printf(text, "size=%u", a->size);
        g_strv_builder_add(words, text->str);
    }
    if (a->payload_text) {
        g_string_printf(text, "payload=%s", a->payload_text);
        g_strv_builder_add(words, text->str);
    }
    return g_strv_builder_end(words);
}

static void clear_assignment(void *assignment)
{
    g_clear_pointer(&((pks_assignment *)assignment)->bytes, g_bytes_unref);
}

/* NULL if the first `layer_count` layers cannot express the frame. */
static char **describe_layers(const uint8_t *bytes, const pks_layout *layout, size_t layer_count)
{
    g_autoptr(GArray) assignments = g_array_new(false, false, sizeof(pks_assignment));
    g_array_set_clear_func(assignments, clear_assignment);
    attempt a = {.bytes = bytes, .layout = layout, .stack.count = layer_count, .assignments = assignments};
    for (size_t i = 0; i < layer_count; i++)
        a.stack.protos[i] = layout->layers[i].proto;
    assign_addresses(&a);
    if (!match_headers(&a))
        return NULL;
    describe_payload(&a);
    char **words = match_frame(&a) ? to_words(&a) : NULL;
    g_free(a.payload_text);
    return words;
}

static size_t count_buildable(const pks_layout *layout, const pks_reach *reach)
{
    size_t count = 1;
    while (count < layout->layer_count - reach->has_cut_header &&
           pks_proto_find(layout->layers[count].proto->name) &&
           pks_proto_carried(layout->layers[count - 1].proto, layout->layers[count].proto))
        count++;
    return count;
}

char **pks_frame_describe(const uint8_t *bytes, uint32_t size)
{
    uint8_t padded[PKS_ETH_HEADER_BYTES] = {0};
    if (size < sizeof padded)
        bytes = size ? memcpy(padded, bytes, size) : padded;
    pks_layout layout;
    pks_reach reach;
    pks_dissect_deeply(bytes, CLAMP(size, PKS_ETH_HEADER_BYTES, PKS_MAX_FRAME_BYTES), (pks_hints){0}, &layout,
                       &reach);
    pks_layout_derive(&layout, bytes, pks_reach_first_partial(&reach), false);
    /* Ethernet alone expresses any frame. */
    char **words = NULL;
    for (size_t count = count_buildable(&layout, &reach); !words && count > 0; count--)
        words = describe_layers(bytes, &layout, count);
    return words;
}
