/* Whether a frame is a test frame, and where its signature is. */
#pragma once

#include <glib.h>

#include "measure/signature.h"

typedef struct {
    uint32_t offset; /* of the signature in the frame */
    bool was_repaired;
} pks_signature_place;

typedef struct {
    bool is_found;
    pks_signature signature;
    pks_signature_place place;
} pks_signature_match;

/* Where the signature is not an intact one at the very end. `run_id` is as for pks_signature_repair. It
 * returns by value so that the caller's variables can stay in registers. */
pks_signature_match pks_signature_search(const uint8_t *frame, uint32_t size, uint32_t run_id);

/* Also finds one that is damaged, or has padding or an FCS after it. */
static inline bool pks_signature_find(const uint8_t *frame, uint32_t size, uint32_t run_id,
                                      pks_signature *signature, pks_signature_place *place)
{
    if (size < PKS_ETH_HEADER_BYTES + PKS_SIGNATURE_BYTES)
        return false;
    *place = (pks_signature_place){.offset = size - PKS_SIGNATURE_BYTES};
    if (G_LIKELY(pks_signature_read(frame + place->offset, signature)))
        return true;
    pks_signature_match match = pks_signature_search(frame, size, run_id);
    *signature = match.signature;
    *place = match.place;
    return match.is_found;
}
