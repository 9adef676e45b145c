/* RoCEv2 ends UDP's payload with an invariant CRC, which also covers the IP and UDP headers (InfiniBand's
 * annex A17). It is no layer: only that CRC shows a datagram to be RoCE. */
#pragma once

#include "frame/frame.h"

enum {
    PKS_ROCE_MAX_SPANS = 6
};

/* Whether the last layer is UDP, with room for RoCE's header and CRC. */
bool pks_roce_has_room(const pks_frame *frame);

/* That, and one of its ports is RoCE's. */
bool pks_roce_fits(const pks_frame *frame);

/* That, and the CRC is right. */
bool pks_roce_is_evident(const pks_frame *frame);

/* The rest take a frame that has room. */
pks_place pks_roce_crc_place(const pks_frame *frame);
uint32_t pks_roce_compute_crc(const pks_frame *frame);

/* The bytes that the CRC covers, in order. Those between them, which routers change, count as ones. */
size_t pks_roce_find_cover(const pks_frame *frame, pks_span spans[PKS_ROCE_MAX_SPANS]);
