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

/* Adds `proto` and the layers after it, which lie in the layout's payload. Gives the one that it could not
 * read, if any. */
static inline __attribute__((always_inline)) const pks_proto *
read_layers(const uint8_t *bytes, const pks_proto *proto, pks_layout *layout, pks_reach *reach)
{
    size_t count = layout->layer_count;
    uint32_t at = layout->payload.start, end = layout->payload.end;
    pks_header header;
    for (; proto && count < PKS_MAX_LAYERS && read_header(proto, bytes + at, end - at, &header);
         proto = header.next) {
        if (header.claimed_bytes > end - at) {
            reach->clipped = MIN(reach->clipped, count);
        } else if (header.claimed_bytes) {
            end = at + header.claimed_bytes;
        }
        layout->layers[count++] =
            (pks_layer){proto, {at, at + header.header_bytes}, end, header.is_summed_alone};
        if (header.is_fragment)
            reach->fragmented = MIN(reach->fragmented, count);
        at += header.header_bytes;
    }
    layout->layer_count = count;
    layout->payload = (pks_span){at, end};
    return proto;
}

static inline void begin(pks_layout *layout, uint32_t size, pks_reach *reach)
{
    layout->size = size;
    layout->layer_count = 0;
    layout->payload = (pks_span){0, size};
    *reach = (pks_reach){.clipped = PKS_ALL_WHOLE, .fragmented = PKS_ALL_WHOLE, .quoted = PKS_ALL_WHOLE};
}

size_t pks_dissect_layers(const uint8_t *bytes, uint32_t size, pks_layout *layout, size_t *fragmented)
{
    pks_reach reach;
    begin(layout, size, &reach);
    read_layers(bytes, &pks_proto_eth, layout, &reach);
    *fragmented = reach.fragmented;
    return MIN(reach.clipped, reach.fragmented);
}

static const pks_proto *enter_quote(const uint8_t *bytes, pks_layout *layout, pks_reach *reach)
{
    const pks_layer *last = &layout->layers[layout->layer_count - 1];
    uint32_t start = last->header.start;
    pks_quote quote;
    pks_header header;
    /* No error is sent about an error. */
    if (reach->quoted != PKS_ALL_WHOLE || !last->proto->find_quote ||
        !last->proto->find_quote(bytes + start, last->end - start, &quote) ||
        !read_header(quote.proto, bytes + last->header.end, start + quote.end - last->header.end, &header))
        return NULL;
    reach->quoted = layout->layer_count;
    reach->has_fixed_quote = quote.has_fixed_size;
    layout->payload.end = start + quote.end;
    return quote.proto;
}

static const pks_proto *take_hint(const uint8_t *bytes, const pks_layer *last, pks_hints *hints)
{
    const uint16_t first_user_port = 1024;
    const uint8_t *header = bytes + last->header.start;
    if (last->proto == &pks_proto_mpls)
        return g_steal_pointer(&hints->under_label);
    if (last->proto == &pks_proto_udp && MIN(pks_load16(header), pks_load16(header + 2)) >= first_user_port)
        return g_steal_pointer(&hints->in_udp);
    return NULL;
}

void pks_dissect_deeply(const uint8_t *bytes, uint32_t size, pks_hints hints, pks_layout *layout,
                        pks_reach *reach)
{
    begin(layout, size, reach);
    const pks_proto *unread = NULL;
    for (const pks_proto *next = &pks_proto_eth;
         next && !(unread = read_layers(bytes, next, layout, reach));) {
        next = take_hint(bytes, &layout->layers[layout->layer_count - 1], &hints);
        next = next ? next : enter_quote(bytes, layout, reach);
    }
    /* A quote often ends inside TCP's header, after the ports and maybe the checksum. */
    pks_span rest = layout->payload;
    reach->has_cut_header =
        unread == &pks_proto_tcp && pks_reach_first_partial(reach) <= layout->layer_count &&
        rest.end - rest.start >= 4 && layout->layer_count < PKS_MAX_LAYERS &&
        (rest.end - rest.start < unread->header_bytes || bytes[rest.start + 12] >> 4 >= 5);
    if (reach->has_cut_header) {
        layout->layers[layout->layer_count++] = (pks_layer){unread, rest, rest.end, false};
        layout->payload.start = rest.end;
    }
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
    layout->lengths[layout->length_count++] =
        (pks_length){{(layer->header.start + proto->length.offset) * 8, 16},
                     layer->header.start + proto->length.start,
                     proto->length.is_next_field};
}

static inline bool has_sum(const pks_layer *layer, const uint8_t *bytes, bool is_new)
{
    const pks_proto *proto = layer->proto;
    if (proto->checksum.covers == PKS_COVERS_NOTHING)
        return false;
    if ((proto->checksum.flag && !(bytes[layer->header.start] & proto->checksum.flag)) ||
        layer->header.start + proto->checksum.offset + 2 > layer->header.end)
        return false;
    return is_new || !proto->checksum.zero_is_none ||
           pks_load16(bytes + layer->header.start + proto->checksum.offset) != 0;
}

/* Cuts a sum of the whole message and a pseudo-header down to what this message says. */
static void narrow_sum(pks_sum *sum, const pks_layer *layer, const uint8_t *bytes, bool is_partial)
{
    uint32_t size = layer->end - layer->header.start;
    bool is_over_ipv6 = sum->pseudo[0].end - sum->pseudo[0].start == sizeof(pks_u128);
    pks_cover cover = {is_over_ipv6, !layer->is_summed_alone, size, size, {0}};
    layer->proto->checksum.find_cover(bytes + layer->header.start, &cover);
    uint32_t covered_bytes = CLAMP(cover.bytes, layer->proto->header_bytes, size);
    sum->covered.end = sum->covered.start + covered_bytes;
    if (cover.has_pseudo_header) {
        sum->constant =
            pks_sum_fold(sum->constant + cover.pseudo_length - MIN(cover.pseudo_length, covered_bytes));
        return;
    }
    uint16_t skipped = pks_sum_bytes(bytes + layer->header.start + cover.skipped.start,
                                     cover.skipped.end - cover.skipped.start);
    *sum = (pks_sum){.offset = sum->offset,
                     .covered = sum->covered,
                     .constant = skipped ? (uint16_t)~skipped : 0,
                     .is_partial = is_partial};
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
