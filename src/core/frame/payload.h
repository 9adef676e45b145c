#pragma once

#include "frame/frame.h"

/* False for a pattern that has no length of its own. */
bool pks_payload_own_size(const pks_payload *payload, uint32_t *size);

/* Fills the layout's payload span. Given bytes repeat until it is full. */
void pks_payload_write(const pks_payload *payload, uint64_t seed, const pks_layout *layout, uint8_t *bytes);
void pks_payload_write_random(uint64_t seed, const pks_layout *layout, uint8_t *bytes);
