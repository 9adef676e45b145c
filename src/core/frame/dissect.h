/* The half of dissection that building shares. */
#pragma once

#include "frame/layout.h"

#define PKS_ALL_WHOLE PKS_MAX_LAYERS

/* As pks_dissect. Gives the first layer that goes on beyond this frame, or PKS_ALL_WHOLE. `fragmented` gets
 * the first that does so because it is in a fragment. */
size_t pks_dissect_layers(const uint8_t *bytes, uint32_t size, pks_layout *layout, size_t *fragmented);

/* Where a frame stops holding whole layers. Each is the index of the first such, or PKS_ALL_WHOLE. */
typedef struct {
    size_t clipped;       /* its length says more than there is */
    size_t fragmented;    /* it is in a fragment */
    size_t quoted;        /* it is in an ICMP error */
    bool has_fixed_quote; /* see pks_quote */
    bool has_cut_header;  /* the last layer has only the start of its header */
} pks_reach;

static inline size_t pks_reach_first_partial(const pks_reach *reach)
{
    return MIN(MIN(reach->clipped, reach->fragmented), reach->quoted);
}

/* What is known to be there, though the frame does not show it. Either may be NULL. */
typedef struct {
    const pks_proto *in_udp, *under_label;
} pks_hints;

/* For editing, which also reads the packet that an error quotes. A receiver must not take that for its own.
 */
void pks_dissect_deeply(const uint8_t *bytes, uint32_t size, pks_hints hints, pks_layout *layout,
                        pks_reach *reach);

/* Lists the lengths and sums of the layout's layers. Those from `first_partial` on have no automatic length,
 * and partial sums. Unless the frame `is_new`, a UDP checksum of 0 is left out. */
void pks_layout_derive(pks_layout *layout, const uint8_t *bytes, size_t first_partial, bool is_new);

/* The folded sum of all that a checksum covers, itself included. */
uint16_t pks_sum_total(const pks_sum *sum, const uint8_t *bytes);

/* Sets the checksum so that pks_sum_total gives `total`. */
void pks_sum_settle(const pks_sum *sum, uint8_t *bytes, uint16_t total);

/* The index of the layer that holds a named field, or layer_count. */
size_t pks_layout_find_layer(const pks_layout *layout, const pks_field_ref *ref);

/* Where one of a layer's fields lies in the frame; false if this header lacks it. */
bool pks_layer_locate(const pks_layer *layer, const uint8_t *bytes, const pks_field *field, pks_place *place);

static inline pks_coverage pks_layer_keyed_cover(const pks_layer *layer, const uint8_t *bytes)
{
    if (!layer->proto->find_keyed_cover)
        return PKS_COVERS_NOTHING;
    return layer->proto->find_keyed_cover(bytes + layer->header.start,
                                          layer->header.end - layer->header.start);
}

static inline const char *pks_layer_default_payload(const pks_layer *layer, const uint8_t *bytes)
{
    return layer->proto->default_payload ? layer->proto->default_payload(bytes + layer->header.start) : NULL;
}
