/* oversize=segment: which frames of a capture are super-frames, and what size the wire carried them in. */
#pragma once

#include "frame/segment.h"
#include "traffic/link.h"

typedef struct {
    GHashTable *segment_limits; /* a hash of a TCP connection -> the least MSS that its SYNs announced */
} pks_super_frames;

/* Give it every frame, in order. If it is one to cut, sets up `segmenter` and returns true. `mtu` may be 0.
 */
bool pks_super_frames_take(pks_super_frames *frames, const uint8_t *bytes, uint32_t size,
                           const pks_link *link, uint32_t mtu, pks_segmenter *segmenter);
/* Whether a frame is above `mtu`, or above Ethernet's where neither that nor the link sets a limit. */
bool pks_super_frames_exceeds_mtu(const pks_layout *layout, const pks_link *link, uint32_t mtu);

void pks_super_frames_clear(pks_super_frames *frames);
