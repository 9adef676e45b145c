#include "frame/roce.h"

#include <zlib.h>

#include "proto/table.h"

enum {
    PORT = 4791,
    HEADER_BYTES = 12,
    CONGESTION_OFFSET = 4,
    CRC_BYTES = 4,
};

static const pks_layer *last_layer(const pks_frame *frame)
{
    return &frame->layout.layers[frame->layout.layer_count - 1];
}

bool pks_roce_has_room(const pks_frame *frame)
{
    return frame->layout.layer_count && last_layer(frame)->proto == &pks_proto_udp &&
           last_layer(frame)->end >= last_layer(frame)->header.end + HEADER_BYTES + CRC_BYTES;
}

bool pks_roce_fits(const pks_frame *frame)
{
    if (!pks_roce_has_room(frame))
        return false;
    const uint8_t *ports = frame->bytes + last_layer(frame)->header.start;
    return pks_load16(ports) == PORT || pks_load16(ports + 2) == PORT;
}

bool pks_roce_is_evident(const pks_frame *frame)
{
    return pks_roce_fits(frame) &&
           pks_bits_get(frame->bytes, pks_roce_crc_place(frame)) == pks_roce_compute_crc(frame);
}

pks_place pks_roce_crc_place(const pks_frame *frame)
{
    return (pks_place){(last_layer(frame)->end - CRC_BYTES) * 8, CRC_BYTES * 8};
}

static const pks_layer *ip_layer(const pks_frame *frame)
{
    const pks_layer *layer = last_layer(frame);
    while (layer->proto != &pks_proto_ip && layer->proto != &pks_proto_ipv6)
        layer--;
    return layer;
}

size_t pks_roce_find_cover(const pks_frame *frame, pks_span spans[PKS_ROCE_MAX_SPANS])
{
    const pks_layer *ip = ip_layer(frame), *udp = last_layer(frame);
    uint32_t at = ip->header.start, udp_sum = udp->header.start + pks_proto_udp.checksum.offset;
    size_t count = 0;
    if (ip->proto == &pks_proto_ip) { /* not the class, the TTL or the checksum */
        spans[count++] = (pks_span){at, at + 1};
        spans[count++] = (pks_span){at + 2, at + 8};
        spans[count++] = (pks_span){at + 9, at + 10};
        spans[count++] = (pks_span){at + 12, udp_sum};
    } else { /* not the class, the flow label or the hop limit */
        spans[count++] = (pks_span){at + 4, at + 7};
        spans[count++] = (pks_span){at + 8, udp_sum};
    }
    spans[count++] = (pks_span){udp->header.end, udp->header.end + CONGESTION_OFFSET};
    spans[count++] = (pks_span){udp->header.end + CONGESTION_OFFSET + 1, udp->end - CRC_BYTES};
    return count;
}

uint32_t pks_roce_compute_crc(const pks_frame *frame)
{
    /* They stand for InfiniBand's link header. */
    static const uint8_t ones[] = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff};
    uLong crc = crc32(0, ones, sizeof ones);
    uint32_t at = ip_layer(frame)->header.start;
    if (ip_layer(frame)->proto == &pks_proto_ipv6) /* its version shares a byte with the class */
        crc = crc32(crc, &(uint8_t){frame->bytes[at++] | 0x0f}, 1);
    pks_span spans[PKS_ROCE_MAX_SPANS];
    for (size_t i = 0, count = pks_roce_find_cover(frame, spans); i < count; at = spans[i++].end) {
        crc = crc32(crc, ones, spans[i].start - at);
        crc = crc32(crc, frame->bytes + spans[i].start, spans[i].end - spans[i].start);
    }
    return __builtin_bswap32((uint32_t)crc);
}
