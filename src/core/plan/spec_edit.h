/* Changes to a stream's spec that no user types: its addresses, and its size in a trial. */
#pragma once

#include "plan/spec.h"

/* NULL unless the spec gives that field. */
pks_field_spec *pks_spec_field(const pks_stream_spec *spec, const char *name, uint32_t nth);

/* Takes `values` over. */
void pks_spec_set_field(pks_stream_spec *spec, const char *name, uint32_t nth, pks_values values);
void pks_spec_unset_field(pks_stream_spec *spec, const char *name, uint32_t nth);

void pks_spec_set_size(pks_stream_spec *spec, uint32_t frame_bytes);
