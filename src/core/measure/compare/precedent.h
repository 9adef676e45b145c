/* What one comparison found, as a few word tests that tell whether another frame was changed in just that
 * way. A path changes most frames alike, so behind a router only the first ones need to be dissected. */
#pragma once

#include "measure/compare/change_log.h"
#include "measure/heads.h"
#include "traffic/render/originals.h"

typedef struct pks_precedent pks_precedent;

/* `rows` has the log's row for each difference. NULL if word tests cannot stand for this comparison. */
pks_precedent *pks_precedent_new(const pks_comparison *comparison, const pks_stream_spec *spec,
                                 const pks_change_log *log, const uint32_t *rows);

bool pks_precedent_fits(const pks_precedent *precedent, const pks_original *sent, pks_signed_frame received);

/* Whether the headers of all frames fit, where those of the first do. */
bool pks_precedent_fits_all(const pks_precedent *precedent, const pks_heads *sent, const pks_heads *received);

typedef struct {
    uint32_t sent, received;
} pks_header_sizes;

pks_header_sizes pks_precedent_header_sizes(const pks_precedent *precedent);

/* Where a routed frame has its addresses; no words for one that was not routed. */
pks_word_mask pks_address_mask_of(const pks_comparison *comparison);
const pks_word_mask *pks_precedent_addresses(const pks_precedent *precedent);

/* Whether all its changes are. */
bool pks_precedent_is_allowed(const pks_precedent *precedent);

/* Counts frames that fit. */
void pks_precedent_apply(const pks_precedent *precedent, pks_change_log *log, uint32_t frames);
