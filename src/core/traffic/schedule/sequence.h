/* A varying field's value as a function of the frame number. */
#pragma once

#include "base/shuffle.h"
#include "plan/spec.h"

typedef struct {
    const pks_field_spec *field;
    pks_shuffle shuffle;
} pks_sequence;

void pks_sequence_init(pks_sequence *sequence, const pks_field_spec *field, uint64_t key);

static inline bool pks_sequence_varies(const pks_sequence *sequence)
{
    return sequence->field->values.last_index > 0;
}

/* Not yet cut to the field's width. */
pks_u128 pks_sequence_at(const pks_sequence *sequence, uint64_t frame_number);

/* Whether all values of a field of this width differ in their low 32 bits only. */
bool pks_sequence_is_narrow(const pks_sequence *sequence, uint32_t bit_width);

/* The low 32 bits of a narrow sequence's values in frames first, first + stride, ... */
void pks_sequence_fill(const pks_sequence *sequence, uint64_t first, uint32_t stride, uint32_t *values,
                       size_t count);

/* Where the same frames fall in a cycle of last_index + 1 values. */
void pks_cycle_positions(uint32_t last_index, uint64_t first, uint32_t stride, uint32_t *positions,
                         size_t count);
