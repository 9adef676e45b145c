/* A varying field's value as a function of the frame number. */
#pragma once

#include "base/divisor.h"
#include "base/shuffle.h"
#include "plan/spec.h"

typedef struct {
    const pks_field_spec *field;
    pks_divisor cycle; /* where its length fits */
    pks_shuffle shuffle;
} pks_sequence;

/* A batch of values, in halves that vectorise. */
typedef struct {
    uint64_t low[PKS_BATCH_FRAMES], high[PKS_BATCH_FRAMES];
} pks_wide_values;

void pks_sequence_init(pks_sequence *sequence, const pks_field_spec *field, uint64_t key);

static inline bool pks_sequence_varies(const pks_sequence *sequence)
{
    return sequence->field->values.last_index > 0;
}

/* Not yet cut to the field's width. */
pks_u128 pks_sequence_at(const pks_sequence *sequence, uint64_t frame_number);

/* The same for up to PKS_BATCH_FRAMES frames. */
void pks_sequence_at_many(const pks_sequence *sequence, const uint64_t *frame_numbers, size_t count,
                          pks_wide_values *values);

/* All values of a field of this width are alike but for so many low bits: whole 32-bit words, or all. */
uint32_t pks_sequence_varying_bits(const pks_sequence *sequence, uint32_t bit_width);

/* The low 32 bits of the values in frames first, first + stride, ... The cycle is at most 2^32 long. */
void pks_sequence_fill(const pks_sequence *sequence, uint64_t first, uint32_t stride, uint32_t *values,
                       size_t count);

/* Where the same frames fall in a cycle of last_index + 1 values. */
void pks_cycle_positions(uint32_t last_index, uint64_t first, uint32_t stride, uint32_t *positions,
                         size_t count);
