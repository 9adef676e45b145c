#include "base/checksum.h"
#include "base/nearest.h"
#include "frame/dissect.h"
#include "proto/table.h"

enum {
    MAX_BYTES_WIDTH = 16
};

static bool parse_whole(const char *text, guint64 least, guint64 most, uint32_t *value)
{
    bool is_hex = g_ascii_strncasecmp(text, "0x", 2) == 0;
    guint64 parsed;
    if (!g_ascii_string_to_unsigned(is_hex ? text + 2 : text, is_hex ? 16 : 10, least, most, &parsed, NULL))
        return false;
    *value = (uint32_t)parsed;
    return true;
}

static bool parse_byte_ref(const char *key, const char *numbers, pks_field_ref *ref, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(numbers, ":", 2);
    uint32_t offset, width = 1;
    if (!parts[0] || !parse_whole(parts[0], 0, PKS_MAX_RECORD_BYTES - 1, &offset) ||
        (parts[1] && !parse_whole(parts[1], 1, MAX_BYTES_WIDTH, &width)))
        return pks_fail_input(
            error,
            "'%s' is not a place in a frame; write byte@OFFSET or byte@OFFSET:WIDTH, with an "
            "offset from 0 and a width of 1 to %d bytes",
            key, MAX_BYTES_WIDTH);
    ref->place = (pks_place){offset * 8, width * 8};
    return true;
}

static bool refuse_name(const char *name, GError **error)
{
    pks_nearest nearest = {.typed = name};
    for (const pks_proto *const *proto = pks_protos(); *proto; proto++)
        for (size_t i = 0; i < (*proto)->field_count; i++)
            pks_nearest_offer(&nearest, (*proto)->fields[i].name);
    if (nearest.best)
        return pks_fail_input(error, "there is no field '%s'; did you mean %s?", name, nearest.best);
    return pks_fail_input(error, "there is no field '%s'; `pktsmith fields` lists them", name);
}

bool pks_field_ref_parse(const char *key, pks_field_ref *ref, GError **error)
{
    static const char byte_prefix[] = "byte@";
    *ref = (pks_field_ref){.nth = 1};
    if (g_ascii_strncasecmp(key, byte_prefix, strlen(byte_prefix)) == 0)
        return parse_byte_ref(key, key + strlen(byte_prefix), ref, error);
    const char *hash = strchrnul(key, '#');
    g_autofree char *name = g_strndup(key, (gsize)(hash - key));
    ref->field = pks_field_find(name);
    if (!ref->field)
        return refuse_name(name, error);
    if (*hash && !parse_whole(hash + 1, 1, PKS_MAX_LAYERS, &ref->nth))
        return pks_fail_input(error, "'%s' names no layer; after # give 1 to %d, counted from the outside",
                              key, PKS_MAX_LAYERS);
    return true;
}

size_t pks_layout_find_layer(const pks_layout *layout, const pks_field_ref *ref)
{
    size_t i = 0;
    for (uint32_t seen = 0; i < layout->layer_count; i++)
        if (pks_proto_owns(layout->layers[i].proto, ref->field) && ++seen >= ref->nth)
            break;
    return i;
}

bool pks_layer_locate(const pks_layer *layer, const uint8_t *bytes, const pks_field *field, pks_place *place)
{
    pks_span header = layer->header;
    bool found =
        pks_proto_locate(layer->proto, field, bytes + header.start, header.end - header.start, place);
    place->bit_offset += header.start * 8;
    return found;
}

bool pks_layout_locate(const pks_layout *layout, const uint8_t *bytes, const pks_field_ref *ref,
                       pks_place *place)
{
    if (!ref->field) {
        *place = ref->place;
        return place->bit_offset + place->bit_width <= layout->size * 8;
    }
    size_t index = pks_layout_find_layer(layout, ref);
    if (index == layout->layer_count)
        return false;
    if (ref->field == pks_padding_field) {
        *place = (pks_place){layout->payload.end * 8, (layout->size - layout->payload.end) * 8};
        return index == 0;
    }
    return pks_layer_locate(&layout->layers[index], bytes, ref->field, place);
}

void pks_layout_pin(pks_layout *layout, pks_place place)
{
    size_t kept = 0;
    for (size_t i = 0; i < layout->sum_count; i++)
        if (!pks_places_overlap(place, (pks_place){layout->sums[i].offset * 8, 16}))
            layout->sums[kept++] = layout->sums[i];
    layout->sum_count = kept;
    kept = 0;
    for (size_t i = 0; i < layout->length_count; i++)
        if (!pks_places_overlap(place, layout->lengths[i].place))
            layout->lengths[kept++] = layout->lengths[i];
    layout->length_count = kept;
}

/* What the bytes of `window` add to the sum of `span`. */
static uint16_t sum_within(const uint8_t *bytes, pks_span span, pks_span window)
{
    uint32_t start = MAX(span.start, window.start), end = MIN(span.end, window.end);
    if (start >= end)
        return 0;
    uint16_t sum = pks_sum_bytes(bytes + start, end - start);
    return (start - span.start) % 2 ? pks_sum_swap(sum) : sum;
}

static uint32_t share_of(const pks_sum *sum, const uint8_t *bytes, pks_span window)
{
    return (uint32_t)sum_within(bytes, sum->covered, window) + sum_within(bytes, sum->pseudo[0], window) +
           sum_within(bytes, sum->pseudo[1], window);
}

static void store_checksum(const pks_sum *sum, uint8_t *bytes, uint16_t checksum)
{
    pks_store16(bytes + sum->offset, checksum == 0 && sum->zero_is_ffff ? 0xffff : checksum);
}

static pks_span field_of(const pks_sum *sum)
{
    return (pks_span){sum->offset, sum->offset + 2};
}

/* What the window and the checksums inside sums[index] add to it. */
static uint16_t changing_share(const pks_layout *layout, size_t index, const uint8_t *bytes, pks_span window)
{
    const pks_sum *sum = &layout->sums[index];
    uint64_t share = share_of(sum, bytes, window);
    for (size_t inner = 0; inner < index; inner++)
        share += share_of(sum, bytes, field_of(&layout->sums[inner]));
    return pks_sum_fold(share);
}

void pks_layout_patch(const pks_layout *layout, uint8_t *bytes, pks_place place, pks_u128 value)
{
    for (size_t i = 0; i < layout->sum_count; i++) {
        if (pks_places_overlap(place, (pks_place){layout->sums[i].offset * 8, 16})) {
            pks_layout pinned = *layout;
            pks_layout_pin(&pinned, place);
            pks_layout_patch(&pinned, bytes, place, value);
            return;
        }
    }
    pks_span window = {place.bit_offset / 8, (place.bit_offset + place.bit_width + 7) / 8};
    uint16_t before[PKS_MAX_LAYERS];
    for (size_t i = 0; i < layout->sum_count; i++)
        before[i] = changing_share(layout, i, bytes, window);
    pks_bits_set(bytes, place, value);
    for (size_t i = 0; i < layout->sum_count; i++) {
        const pks_sum *sum = &layout->sums[i];
        uint16_t after = changing_share(layout, i, bytes, window);
        if (after == before[i])
            continue;
        uint16_t checksum = pks_checksum_update(pks_load16(bytes + sum->offset), before[i], after);
        /* An update cannot tell a message of all zeros, the only one whose checksum must be 0xffff. */
        store_checksum(sum, bytes, checksum);
        if (checksum == 0 && !sum->is_partial && !sum->constant && pks_sum_total(sum, bytes) == 0)
            store_checksum(sum, bytes, 0xffff);
    }
}

uint16_t pks_sum_total(const pks_sum *sum, const uint8_t *bytes)
{
    uint32_t length = sum->adds_length ? sum->covered.end - sum->covered.start : 0;
    return pks_sum_fold((uint64_t)share_of(sum, bytes, (pks_span){0, UINT32_MAX}) + sum->constant + length);
}

void pks_sum_settle(const pks_sum *sum, uint8_t *bytes, uint16_t total)
{
    pks_store16(bytes + sum->offset, 0);
    store_checksum(sum, bytes,
                   (uint16_t)~pks_sum_fold((uint32_t)pks_sum_total(sum, bytes) + (uint16_t)~total));
}

void pks_layout_fix_sums(const pks_layout *layout, uint8_t *bytes)
{
    for (size_t i = 0; i < layout->sum_count; i++)
        if (!layout->sums[i].is_partial)
            pks_sum_settle(&layout->sums[i], bytes, 0xffff);
}

bool pks_sum_is_right(const pks_sum *sum, const uint8_t *bytes)
{
    return pks_sum_total(sum, bytes) == 0xffff;
}
