/* Which differences are a path's right, and which the user has declared. docs/acceptance.md lists them. */
#pragma once

#include "measure/compare/differences.h"
#include "plan/spec.h"

typedef struct {
    bool is_reflected;     /* the frames come back to the port that sent them */
    bool allows_any_marks; /* a policer may mark what is over its rate */
    bool holds_addresses;  /* for one frame: its flow's earlier frames came with other addresses */
} pks_path_rules;

/* Sets each difference's allowance, and adds one for each expectation that is not met. */
void pks_comparison_allow(pks_comparison *comparison, const pks_stream_spec *spec, pks_path_rules rules);

/* Sets the bits of the received frame that say where it went and what NAT made of it. */
void pks_comparison_mark_addresses(const pks_comparison *comparison, uint8_t *mask, uint32_t mask_bytes);

/* Whether the stream may be at fault even where it arrives as it was sent. */
bool pks_spec_requires_values(const pks_stream_spec *spec);
