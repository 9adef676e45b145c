/* What one comparison found, as a few word tests that tell whether another frame was changed in just that
 * way. A path changes most frames alike, so behind a router only the first ones need to be dissected. */
#pragma once

#include "measure/compare/change_log.h"
#include "measure/shape.h"
#include "traffic/render/originals.h"

typedef struct pks_precedent pks_precedent;

/* `rows` has the log's row for each difference. NULL if word tests cannot stand for this comparison. */
pks_precedent *pks_precedent_new(const pks_comparison *comparison, const pks_stream_spec *spec,
                                 const pks_change_log *log, const uint32_t *rows);

bool pks_precedent_fits(const pks_precedent *precedent, const pks_original *sent, pks_signed_frame received);

/* Where a routed frame has its addresses; no words for one that was not routed. */
typedef struct {
    uint32_t word_count;
    uint64_t words[PKS_SHAPE_WORDS];
} pks_address_mask;

pks_address_mask pks_address_mask_of(const pks_comparison *comparison);
const pks_address_mask *pks_precedent_addresses(const pks_precedent *precedent);

/* Counts a frame that fits. False if one of its changes is not allowed. */
bool pks_precedent_apply(const pks_precedent *precedent, pks_change_log *log);
