#include "frame/dissect.h"

#include "base/checksum.h"
#include "proto/table.h"

static inline bool read_header(const pks_proto *proto, const uint8_t *at, uint32_t available,
                               pks_header *header)
{
    *header = (pks_header){.header_bytes = proto->header_bytes};
    if (available < proto->header_bytes || (proto->read && !proto->read(at, available, header)))
        return false;
    return header->header_bytes <= available &&
           (header->claimed_bytes == 0 || header->claimed_bytes >= header->header_bytes);
}

size_t pks_dissect_layers(const uint8_t *bytes, uint32_t size, pks_layout *layout, size_t *fragmented)
{
    size_t count = 0, clipped = PKS_ALL_WHOLE;
    uint32_t at = 0, end = size;
    pks_header header;
    *fragmented = PKS_ALL_WHOLE;
    for (const pks_proto *proto = &pks_proto_eth;
         proto && count < PKS_MAX_LAYERS && read_header(proto, bytes + at, end - at, &header);
         proto = header.next) {
        if (header.claimed_bytes > end - at) {
            clipped = MIN(clipped, count);
        } else if (header.claimed_bytes) {
            end = at + header.claimed_bytes;
        }
        layout->layers[count++] =
            (pks_layer){proto, {at, at + header.header_bytes}, end, header.is_summed_alone};
        if (header.is_fragment)
            *fragmented = MIN(*fragmented, count);
        at += header.header_bytes;
    }
    layout->size = size;
    layout->layer_count = count;
    layout->payload = (pks_span){at, end};
    return MIN(clipped, *fragmented);
}

static inline void add_length(pks_layout *layout, size_t index)
{
    const pks_layer *layer = &layout->layers[index];
    const pks_proto *proto = layer->proto;
    if (!proto->length.offset || layer->end != layout->payload.end)
        return;
    if (proto->length.is_next_field &&
        (index + 1 == layout->layer_count || layer[1].proto != pks_carried_find(proto->carries, 0)))
        return;
    layout->lengths[layout->length_count++] = (pks_length){
        {(layer->header.start + proto->length.offset) * 8, 16}, layer->header.start + proto->length.start};
}

static inline bool has_sum(const pks_layer *layer, const uint8_t *bytes, bool is_new)
{
    const pks_proto *proto = layer->proto;
    if (proto->checksum.covers == PKS_COVERS_NOTHING)
        return false;
    if (proto->checksum.flag && (!(bytes[layer->header.start] & proto->checksum.flag) ||
                                 layer->header.start + proto->checksum.offset >= layer->header.end))
        return false;
    return is_new || !proto->checksum.zero_is_none ||
           pks_load16(bytes + layer->header.start + proto->checksum.offset) != 0;
}

/* Cuts a sum of the whole message and a pseudo-header down to what this message says. */
static void narrow_sum(pks_sum *sum, const pks_layer *layer, const uint8_t *bytes, bool is_partial)
{
    uint32_t size = layer->end - layer->header.start;
    bool is_over_ipv6 = sum->pseudo[0].end - sum->pseudo[0].start == sizeof(pks_u128);
    pks_cover cover = {is_over_ipv6, !layer->is_summed_alone, size, size};
    layer->proto->checksum.find_cover(bytes + layer->header.start, &cover);
    uint32_t covered_bytes = CLAMP(cover.bytes, layer->proto->header_bytes, size);
    sum->covered.end = sum->covered.start + covered_bytes;
    if (cover.has_pseudo_header)
        sum->constant =
            pks_sum_fold(sum->constant + cover.pseudo_length - MIN(cover.pseudo_length, covered_bytes));
    else
        *sum = (pks_sum){.offset = sum->offset, .covered = sum->covered, .is_partial = is_partial};
}

static inline void describe_sum(pks_sum *sum, const pks_layer *layer, const uint8_t *bytes,
                                const pks_addresses *addresses, bool is_partial)
{
    const pks_proto *proto = layer->proto;
    *sum = (pks_sum){.offset = layer->header.start + proto->checksum.offset,
                     .covered = layer->header,
                     .zero_is_ffff = proto->checksum.zero_is_none};
    if (proto->checksum.covers == PKS_COVERS_HEADER)
        return;
    sum->covered.end = layer->end;
    sum->is_partial = is_partial;
    if (proto->checksum.covers == PKS_COVERS_MESSAGE)
        return;
    sum->pseudo[0] = addresses->source;
    sum->pseudo[1] = addresses->destination;
    sum->constant = proto->checksum.protocol;
    sum->adds_length = !is_partial;
    sum->is_partial |= addresses->is_compressed;
    if (proto->checksum.find_cover)
        narrow_sum(sum, layer, bytes, is_partial);
}

void pks_layout_derive(pks_layout *layout, const uint8_t *bytes, size_t first_partial, bool is_new)
{
    uint32_t summed = 0; /* a bit for each layer */
    size_t sums_left = 0;
    for (size_t i = 0; i < layout->layer_count; i++) {
        bool has = has_sum(&layout->layers[i], bytes, is_new);
        summed |= (uint32_t)has << i;
        sums_left += has;
    }
    layout->sum_count = sums_left;
    layout->length_count = 0;
    pks_addresses addresses = {0};
    for (size_t i = 0; i < layout->layer_count; i++) {
        const pks_layer *layer = &layout->layers[i];
        if (layer->proto->find_addresses)
            layer->proto->find_addresses(bytes, layer->header, &addresses);
        if (i < first_partial)
            add_length(layout, i);
        if (summed >> i & 1)
            describe_sum(&layout->sums[--sums_left], layer, bytes, &addresses, i >= first_partial);
    }
}

void pks_dissect(const uint8_t *bytes, uint32_t size, pks_layout *layout)
{
    size_t fragmented;
    pks_layout_derive(layout, bytes, pks_dissect_layers(bytes, size, layout, &fragmented), false);
}
