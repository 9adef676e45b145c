/* Where the layers, lengths and checksums of one frame lie. Nothing here allocates or reads the payload,
 * except pks_layout_fix_sums and pks_sum_is_right. */
#pragma once

#include "base/limits.h"
#include "proto/proto.h"

/* A key such as `ip.src`, `ip.src#2` or `byte@42:2` (offset from 0, then a width of 1 to 16 bytes). */
typedef struct {
    const pks_field *field; /* NULL for byte@ */
    uint32_t nth;           /* which layer of its kind, from 1 */
    pks_place place;        /* byte@ only */
} pks_field_ref;

typedef struct {
    const pks_proto *proto;
    pks_span header;      /* options included */
    uint32_t end;         /* of all that it carries; padding comes after */
    bool is_summed_alone; /* see pks_header */
} pks_layer;

/* An automatic Internet checksum: the complement of the sum of its spans, `constant` and maybe a length.
 * Each span counts as starting on a word boundary. */
typedef struct {
    uint32_t offset;    /* of the 16-bit field */
    pks_span covered;   /* the header, with or without what it carries */
    pks_span pseudo[2]; /* source and final destination address; empty without a pseudo-header */
    uint16_t constant;  /* the pseudo-header's protocol number, and any length beyond `covered`; or what
                           cancels skipped bytes */
    bool adds_length;   /* the pseudo-header holds the length of `covered` */
    bool zero_is_ffff;  /* UDP, where 0 means "no checksum" */
    bool is_partial;    /* a first fragment or a clipped frame: it can be updated, but not computed */
} pks_sum;

/* An automatic length field that counts the bytes from `start` to the end of the payload. */
typedef struct {
    pks_place place;
    uint32_t start;
    bool is_8023;
} pks_length;

typedef struct {
    uint32_t size;
    pks_span payload; /* after the last header, before any padding */
    size_t layer_count, sum_count, length_count;
    pks_layer layers[PKS_MAX_LAYERS];
    pks_sum sums[PKS_MAX_LAYERS]; /* innermost first; a UDP checksum of 0 ("none") is not among them */
    pks_length lengths[PKS_MAX_LAYERS];
} pks_layout;

/* Suggests the nearest field for a misspelt one. */
bool pks_field_ref_parse(const char *key, pks_field_ref *ref, GError **error);

/* Takes any bytes; what it does not know is payload. */
void pks_dissect(const uint8_t *bytes, uint32_t size, pks_layout *layout);

/* False if this frame has no such field. A PKS_KIND_BYTES field may be of any width, 0 included. */
bool pks_layout_locate(const pks_layout *layout, const uint8_t *bytes, const pks_field_ref *ref,
                       pks_place *place);

static inline bool pks_places_overlap(pks_place a, pks_place b)
{
    return MAX(a.bit_offset, b.bit_offset) < MIN(a.bit_offset + a.bit_width, b.bit_offset + b.bit_width);
}

/* Forgets the sums and lengths that `place` overlaps, because the user's value wins. */
void pks_layout_pin(pks_layout *layout, pks_place place);

/* Writes a value and updates each sum that covers it (RFC 1624). */
void pks_layout_patch(const pks_layout *layout, uint8_t *bytes, pks_place place, pks_u128 value);

/* Computes every sum that is not partial afresh. */
void pks_layout_fix_sums(const pks_layout *layout, uint8_t *bytes);
bool pks_sum_is_right(const pks_sum *sum, const uint8_t *bytes);
