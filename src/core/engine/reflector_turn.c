#include "engine/reflector_turn.h"

static const char *const pair_names[PKS_TURN_PAIRS][3] = {
    {"eth", "eth.src", "eth.dst"},         {"ip", "ip.src", "ip.dst"},
    {"udp", "udp.srcport", "udp.dstport"}, {"ipv6", "ipv6.src", "ipv6.dst"},
    {"tcp", "tcp.srcport", "tcp.dstport"},
};

void pks_turner_init(pks_turner *turner)
{
    for (size_t i = 0; i < PKS_TURN_PAIRS; i++) {
        turner->pairs[i].proto = pks_proto_find(pair_names[i][0]);
        turner->pairs[i].source = pks_field_find(pair_names[i][1]);
        turner->pairs[i].destination = pks_field_find(pair_names[i][2]);
    }
}

/* A swap leaves a sum alone if it covers both fields or neither. Only a source route has it cover just one.
 */
static bool has_source_route(const pks_layout *layout)
{
    for (size_t i = 0; i < layout->sum_count; i++)
        if (layout->sums[i].pseudo[0].end != layout->sums[i].pseudo[1].start)
            return true;
    return false;
}

static void swap_fields(const pks_layout *layout, uint8_t *frame, pks_place a, pks_place b, bool changes_sums)
{
    if (changes_sums) {
        pks_u128 value = pks_bits_get(frame, a);
        pks_layout_patch(layout, frame, a, pks_bits_get(frame, b));
        pks_layout_patch(layout, frame, b, value);
        return;
    }
    uint8_t *first = frame + a.bit_offset / 8, *second = frame + b.bit_offset / 8;
    for (uint32_t at = 0; at < a.bit_width / 8; at += 2) {
        uint16_t word = pks_load16(first + at);
        pks_store16(first + at, pks_load16(second + at));
        pks_store16(second + at, word);
    }
}

static pks_place place_in(const pks_layer *layer, const pks_field *field)
{
    return (pks_place){layer->header.start * 8 + field->bit_offset, field->bit_width};
}

void pks_turn_frame(const pks_turner *turner, const uint8_t own_mac[6], uint8_t *frame, uint32_t size)
{
    pks_layout layout;
    pks_dissect(frame, size, &layout);
    bool changes_sums = has_source_route(&layout);
    bool is_innermost = true;
    for (size_t i = layout.layer_count; i-- > 0;) {
        const pks_layer *layer = &layout.layers[i];
        for (size_t pair = 0; pair < PKS_TURN_PAIRS; pair++) {
            if (turner->pairs[pair].proto != layer->proto)
                continue;
            const pks_field *source = turner->pairs[pair].source;
            if (is_innermost || source->kind != PKS_KIND_NUMBER)
                swap_fields(&layout, frame, place_in(layer, source),
                            place_in(layer, turner->pairs[pair].destination), changes_sums);
            is_innermost = false;
        }
    }
    if (frame[PKS_MAC_BYTES] & 1)
        memcpy(frame + PKS_MAC_BYTES, own_mac, PKS_MAC_BYTES);
}
