/* Looks at one frame alone: whether it is a test frame, and whether it is whole. */
#pragma once

#include <glib.h>

#include "measure/signature.h"

typedef enum {
    PKS_FRAME_INTACT,
    PKS_FRAME_UNCHECKED, /* no checksum covers its payload */
    PKS_FRAME_PARTIAL,   /* nor can one, as it is part of a packet: see pks_frame_is_partial */
    PKS_FRAME_CORRUPTED,
} pks_frame_health;

typedef struct {
    uint32_t offset; /* of the signature in the frame */
    bool was_repaired;
} pks_signature_place;

/* A checksum in a form that holds for any size of frame. */
typedef struct {
    uint16_t start;     /* of what it covers */
    uint16_t sum_start; /* the same, or that of the addresses where they come just before */
    uint16_t pseudo_start[2], pseudo_bytes, constant;
    bool adds_length;
    bool is_known;
    uint16_t header_start, header_bytes; /* the innermost IPv4 header, if there is one */
    uint16_t tag_count, type_sum; /* no checksum covers the EtherTypes of the frame and its VLAN tags */
} pks_sum_recipe;

typedef struct {
    bool is_found;
    pks_signature signature;
    pks_signature_place place;
} pks_signature_match;

/* Where the signature is not an intact one at the very end. It returns by value so that the caller's
 * variables can stay in registers. */
pks_signature_match pks_signature_search(const uint8_t *frame, uint32_t size);

/* Also finds one that has a flipped bit, or has padding or an FCS after it. */
static inline bool pks_signature_find(const uint8_t *frame, uint32_t size, pks_signature *signature,
                                      pks_signature_place *place)
{
    if (size < PKS_ETH_HEADER_BYTES + PKS_SIGNATURE_BYTES)
        return false;
    *place = (pks_signature_place){.offset = size - PKS_SIGNATURE_BYTES};
    if (G_LIKELY(pks_signature_read(frame + place->offset, signature)))
        return true;
    pks_signature_match match = pks_signature_search(frame, size);
    *signature = match.signature;
    *place = match.place;
    return match.is_found;
}

/* Verifies the checksums of a frame whose signature is intact. `recipe` starts zeroed and is kept for each
 * stream, so that a frame is dissected only where it differs from the one before. */
pks_frame_health pks_frame_check(const uint8_t *frame, uint32_t size, uint32_t signature_offset,
                                 pks_sum_recipe *recipe);

/* An IP fragment, or a frame that is shorter than one of its headers says. */
bool pks_frame_is_partial(const uint8_t *frame, uint32_t size);

/* Whether the frame's own checksum is wrong by just the bit that was flipped in its signature. A foreign
 * frame can look like a damaged test frame by chance, but not in this way as well. */
bool pks_frame_confirms_repair(const uint8_t *frame, uint32_t size, uint32_t signature_offset);
