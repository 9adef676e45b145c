#include "frame/turn.h"

#include "frame/crc.h"
#include "proto/table.h"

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

static pks_place place_in(const pks_layer *layer, uint32_t offset)
{
    return (pks_place){(layer->header.start + offset) * 8, layer->proto->ends.bytes * 8u};
}

void pks_layout_turn(const pks_layout *layout, uint8_t *frame)
{
    bool changes_sums = has_source_route(layout);
    bool is_innermost = true;
    for (size_t i = layout->layer_count; i-- > 0;) {
        const pks_layer *layer = &layout->layers[i];
        const pks_proto *proto = layer->proto;
        if (!proto->ends.bytes)
            continue;
        if (is_innermost || proto->ends.bytes != PKS_PORT_BYTES)
            swap_fields(layout, frame, place_in(layer, proto->ends.first),
                        place_in(layer, proto->ends.second), changes_sums);
        is_innermost = false;
    }
}

bool pks_layout_is_to_group(const pks_layout *layout, const uint8_t *frame)
{
    for (const pks_layer *layer = layout->layers; layer < layout->layers + layout->layer_count; layer++) {
        const uint8_t *header = frame + layer->header.start;
        const pks_proto *proto = layer->proto;
        pks_u128 mac;
        if (proto == &pks_proto_eth
                ? header[0] & 1
                : proto->ends.bytes && proto->steers.derive && proto->steers.derive(header, &mac))
            return true;
    }
    return false;
}

void pks_turn_frame(const uint8_t own_mac[6], uint8_t *frame, uint32_t size)
{
    pks_layout layout;
    pks_dissect(frame, size, &layout);
    const pks_layer *summed = pks_layout_crc_layer(&layout);
    bool has_right_crc = summed && pks_crc_is_right(summed, frame);
    /* A CRC of which a part is in another fragment cannot follow the ports. */
    layout.layer_count -= summed && !has_right_crc;
    pks_layout_turn(&layout, frame);
    if (has_right_crc)
        pks_layout_patch(&layout, frame, pks_crc_place(summed), pks_crc_compute(summed, frame));
    if (frame[PKS_MAC_BYTES] & 1)
        memcpy(frame + PKS_MAC_BYTES, own_mac, PKS_MAC_BYTES);
}
