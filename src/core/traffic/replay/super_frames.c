#include "traffic/replay/super_frames.h"

#include "base/shuffle.h"
#include "proto/table.h"

enum {
    ETHERNET_MTU = 1500,
    LEAST_MSS = 88, /* Linux sends no less */
    TCP_SYN = 0x02,
    TCP_ACK = 0x10,
    OPTION_MSS = 2,
};

/* The same both ways. */
static gpointer connection_of(const pks_layout *layout, const uint8_t *bytes)
{
    uint64_t ends[2] = {0};
    for (const pks_layer *layer = layout->layers; layer < layout->layers + layout->layer_count; layer++) {
        const pks_proto *proto = layer->proto;
        if (proto != &pks_proto_ip && proto != &pks_proto_ipv6 && proto != &pks_proto_tcp)
            continue;
        for (size_t i = 0; i < 2; i++) {
            uint32_t offset = layer->header.start + (i ? proto->ends.second : proto->ends.first);
            pks_u128 end = pks_bits_get(bytes + offset, (pks_place){0, proto->ends.bytes * 8u});
            ends[i] = pks_hash64(pks_hash64(proto == &pks_proto_tcp ? ends[i] : 0, (uint64_t)(end >> 64)),
                                 (uint64_t)end);
        }
    }
    return GSIZE_TO_POINTER((gsize)(ends[0] + ends[1]));
}

static uint32_t announced_mss(const uint8_t *bytes, pks_span header)
{
    uint32_t size = header.end - header.start,
             at = pks_tcp_find_option(bytes + header.start, size, OPTION_MSS);
    return at && at + 4 <= size ? MAX(pks_load16(bytes + header.start + at + 2), LEAST_MSS) : 0;
}

/* The most payload that the connection's handshake allows beside this frame's options; 0 if it was not seen.
 */
static uint32_t follow_connection(pks_super_frames *frames, const pks_layout *layout, const uint8_t *bytes)
{
    const pks_layer *tcp = &layout->layers[layout->layer_count - 1];
    if (tcp->proto != &pks_proto_tcp)
        return 0;
    if (!frames->segment_limits)
        frames->segment_limits = g_hash_table_new(NULL, NULL);
    gpointer connection = connection_of(layout, bytes);
    uint32_t mss = GPOINTER_TO_UINT(g_hash_table_lookup(frames->segment_limits, connection));
    uint8_t flags = bytes[tcp->header.start + 13];
    uint32_t announced = flags & TCP_SYN ? announced_mss(bytes, tcp->header) : 0;
    if (announced) {
        mss = mss && flags & TCP_ACK ? MIN(mss, announced) : announced;
        g_hash_table_insert(frames->segment_limits, connection, GUINT_TO_POINTER(mss));
    }
    return mss ? mss - (tcp->header.end - tcp->header.start - pks_proto_tcp.header_bytes) : 0;
}

/* Where an MTU starts to count: at the first IP header, or else behind the tags. */
static uint32_t packet_offset(const pks_layout *layout)
{
    for (const pks_layer *layer = layout->layers; layer < layout->layers + layout->layer_count; layer++)
        if (layer->proto == &pks_proto_ip || layer->proto == &pks_proto_ipv6)
            return layer->header.start;
    size_t last = 0;
    while (last + 1 < layout->layer_count && layout->layers[last + 1].proto == &pks_proto_vlan)
        last++;
    return layout->layers[last].header.end;
}

bool pks_super_frames_exceeds_mtu(const pks_layout *layout, const pks_link *link, uint32_t mtu)
{
    return (mtu || !link->mtu) && layout->size > packet_offset(layout) + (mtu ? mtu : ETHERNET_MTU);
}

bool pks_super_frames_take(pks_super_frames *frames, const uint8_t *bytes, uint32_t size,
                           const pks_link *link, uint32_t mtu, pks_segmenter *segmenter)
{
    pks_layout layout;
    pks_dissect(bytes, size, &layout);
    const pks_proto *last = layout.layers[layout.layer_count - 1].proto;
    if (last != &pks_proto_tcp && last != &pks_proto_udp)
        return false;
    uint32_t most_payload = follow_connection(frames, &layout, bytes),
             most = pks_link_max_frame_bytes(link, bytes);
    if (!mtu && !link->mtu && !most_payload)
        mtu = ETHERNET_MTU;
    if (mtu)
        most = MIN(most, packet_offset(&layout) + mtu);
    bool is_over = layout.payload.end > most ||
                   (most_payload && layout.payload.end - layout.payload.start > most_payload);
    if (!is_over || most <= layout.payload.start || !pks_segmenter_init(segmenter, bytes, size))
        return false;
    segmenter->segment_bytes =
        MIN(most - segmenter->whole->layout.payload.start, most_payload ? most_payload : most);
    return true;
}

void pks_super_frames_clear(pks_super_frames *frames)
{
    g_clear_pointer(&frames->segment_limits, g_hash_table_unref);
}
