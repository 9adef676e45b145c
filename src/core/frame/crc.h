/* The CRC that a frame's last layer may have, as SCTP does. Unlike a checksum, it is worked out once, and
 * cannot follow what changes from frame to frame. */
#pragma once

#include "frame/layout.h"

/* NULL if the frame has no CRC. */
static inline const pks_layer *pks_layout_crc_layer(const pks_layout *layout)
{
    const pks_layer *last = layout->layer_count ? &layout->layers[layout->layer_count - 1] : NULL;
    return last && last->proto->crc.compute ? last : NULL;
}

static inline pks_place pks_crc_place(const pks_layer *layer)
{
    return (pks_place){(layer->header.start + layer->proto->crc.offset) * 8, 32};
}

static inline uint32_t pks_crc_compute(const pks_layer *layer, const uint8_t *bytes)
{
    return layer->proto->crc.compute(bytes + layer->header.start, layer->end - layer->header.start);
}

static inline bool pks_crc_is_right(const pks_layer *layer, const uint8_t *bytes)
{
    return pks_bits_get(bytes, pks_crc_place(layer)) == pks_crc_compute(layer, bytes);
}
