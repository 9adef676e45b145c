#include "traffic/schedule/sequence.h"

#include "base/simd.h"

void pks_sequence_init(pks_sequence *sequence, const pks_field_spec *field, uint64_t key)
{
    sequence->field = field;
    pks_shuffle_init(&sequence->shuffle, field->values.last_index, key);
}

pks_u128 pks_sequence_at(const pks_sequence *sequence, uint64_t frame_number)
{
    const pks_values *values = &sequence->field->values;
    pks_u128 index =
        frame_number <= values->last_index ? frame_number : frame_number % (uint64_t)(values->last_index + 1);
    return pks_values_at(values, values->shuffled ? pks_shuffle_at(&sequence->shuffle, index) : index);
}

bool pks_sequence_is_narrow(const pks_sequence *sequence, uint32_t bit_width)
{
    const pks_values *values = &sequence->field->values;
    if (values->last_index > UINT32_MAX)
        return false;
    if (bit_width <= 32)
        return true;
    return !values->list && MIN(values->step, -values->step) <= UINT32_MAX &&
           values->first >> 32 == pks_values_at(values, values->last_index) >> 32;
}

PKS_VECTORISED void pks_cycle_positions(uint32_t last_index, uint64_t first, uint32_t stride,
                                        uint32_t *positions, size_t count)
{
    uint64_t length = (uint64_t)last_index + 1;
    bool is_power_of_two = !(length & last_index);
    uint64_t position = is_power_of_two ? first & last_index : first % length;
    if (is_power_of_two || position + count * stride <= length) {
        uint32_t mask = is_power_of_two ? last_index : UINT32_MAX;
        uint32_t next = (uint32_t)position;
        for (size_t i = 0; i < count; i++, next += stride)
            positions[i] = next & mask;
        return;
    }
    uint64_t step = stride % length;
    for (size_t i = 0; i < count; i++) {
        positions[i] = (uint32_t)position;
        position += step;
        position -= position >= length ? length : 0;
    }
}

PKS_VECTORISED void pks_sequence_fill(const pks_sequence *sequence, uint64_t first, uint32_t stride,
                                      uint32_t *values, size_t count)
{
    const pks_values *form = &sequence->field->values;
    pks_cycle_positions((uint32_t)form->last_index, first, stride, values, count);
    if (form->shuffled)
        pks_shuffle_many(&sequence->shuffle, values, count);
    if (form->list) {
        for (size_t i = 0; i < count; i++)
            values[i] = (uint32_t)form->list[values[i]];
        return;
    }
    uint32_t start = (uint32_t)form->first, step = (uint32_t)form->step;
    for (size_t i = 0; i < count; i++)
        values[i] = start + values[i] * step;
}
