#include "frame/segment.h"

#include "frame/draft.h"
#include "frame/opaque.h"
#include "proto/table.h"

enum {
    TCP_FIN = 0x01,
    TCP_SYN = 0x02,
    TCP_PSH = 0x08,
    TCP_URG = 0x20,
    TCP_CWR = 0x80,
    JUMBO_OPTION = 0xc204, /* its type and length */
    JUMBO_HEADER_BYTES = 8,
};

/* Linux states a length of over 64 kB in an option that never reaches the wire. */
static bool drop_jumbo_option(pks_frame *frame)
{
    for (size_t i = 1; i < frame->layout.layer_count; i++) {
        const pks_layer *layer = &frame->layout.layers[i];
        const uint8_t *header = frame->bytes + layer->header.start;
        if (layer->proto == &pks_proto_hopopts && layer[-1].proto == &pks_proto_ipv6 && header[1] == 0 &&
            pks_load16(header + 2) == JUMBO_OPTION) {
            frame->bytes[layer[-1].header.start + 6] = header[0];
            pks_draft_splice(frame, layer->header.start, JUMBO_HEADER_BYTES, 0);
            return true;
        }
    }
    return false;
}

bool pks_segmenter_init(pks_segmenter *segmenter, const uint8_t *bytes, uint32_t size)
{
    g_autoptr(pks_frame) frame = g_new0(pks_frame, 1);
    pks_layout *layout = &frame->layout;
    pks_reach reach;
    frame->bytes = g_memdup2(bytes, size);
    layout->size = size;
    do
        pks_dissect_deeply(frame->bytes, layout->size, (pks_hints){0}, layout, &reach);
    while (drop_jumbo_option(frame));
    const pks_proto *last = layout->layers[layout->layer_count - 1].proto;
    if ((last != &pks_proto_tcp && last != &pks_proto_udp) ||
        pks_reach_first_partial(&reach) != PKS_ALL_WHOLE || pks_payload_is_opaque(frame, &reach))
        return false;
    for (size_t i = 0; i < layout->layer_count; i++)
        if (pks_layer_keyed_cover(&layout->layers[i], frame->bytes) != PKS_COVERS_NOTHING)
            return false;
    *segmenter = (pks_segmenter){.whole = g_steal_pointer(&frame)};
    return true;
}

static void adjust_tcp(uint8_t *header, uint32_t offset, bool is_last)
{
    if (!is_last)
        header[13] &= (uint8_t) ~(TCP_FIN | TCP_PSH);
    if (offset == 0)
        return;
    pks_store32(header + 4, pks_load32(header + 4) + offset + (header[13] & TCP_SYN ? 1 : 0));
    header[13] &= (uint8_t) ~(TCP_SYN | TCP_CWR);
    if (header[13] & TCP_URG) {
        uint16_t urgent = pks_load16(header + 18);
        pks_store16(header + 18, urgent > offset ? (uint16_t)(urgent - offset) : 0);
        header[13] &= urgent > offset ? 0xff : (uint8_t)~TCP_URG;
    }
}

pks_frame *pks_segmenter_next(pks_segmenter *segmenter)
{
    const pks_frame *whole = segmenter->whole;
    uint32_t headers = whole->layout.payload.start, start = headers + segmenter->taken_bytes;
    uint32_t size = MIN(segmenter->segment_bytes, whole->layout.payload.end - start), end = headers + size;
    bool is_last = start + size == whole->layout.payload.end;

    pks_frame *frame = g_memdup2(whole, sizeof *whole);
    pks_layout *layout = &frame->layout;
    frame->bytes = memcpy(g_malloc(end), whole->bytes, headers);
    memcpy(frame->bytes + headers, whole->bytes + start, size);
    layout->size = layout->payload.end = end;
    pks_draft_resize(frame, end, MAX(end, PKS_MIN_FRAME_BYTES));
    for (const pks_layer *layer = layout->layers; layer < layout->layers + layout->layer_count; layer++) {
        uint8_t *header = frame->bytes + layer->header.start;
        if (layer->proto == &pks_proto_ip)
            pks_store16(header + 4, (uint16_t)(pks_load16(header + 4) + segmenter->taken_count));
        if (layer->proto == &pks_proto_tcp)
            adjust_tcp(header, segmenter->taken_bytes, is_last);
    }
    pks_layout_derive(layout, frame->bytes, PKS_ALL_WHOLE, false);
    pks_draft_write_lengths(frame, NULL); /* they are shorter than they were */
    pks_layout_fix_sums(layout, frame->bytes);

    segmenter->taken_bytes += size;
    segmenter->taken_count++;
    if (is_last)
        pks_segmenter_clear(segmenter);
    return frame;
}

void pks_segmenter_clear(pks_segmenter *segmenter)
{
    g_clear_pointer(&segmenter->whole, pks_frame_free);
}
