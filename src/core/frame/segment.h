/* Cuts a TCP or UDP super-frame, as a host with segmentation offload captures it, into what a card would
 * send. */
#pragma once

#include "frame/frame.h"

typedef struct {
    pks_frame *whole;
    uint32_t segment_bytes; /* of payload in each but the last; the caller sets it */
    uint32_t taken_bytes, taken_count;
} pks_segmenter;

/* False unless the frame is a whole TCP segment or UDP datagram of plain data, maybe in a tunnel. */
bool pks_segmenter_init(pks_segmenter *segmenter, const uint8_t *bytes, uint32_t size);

/* With right lengths and checksums. After the last, the segmenter is clear. */
pks_frame *pks_segmenter_next(pks_segmenter *segmenter);
void pks_segmenter_clear(pks_segmenter *segmenter);
