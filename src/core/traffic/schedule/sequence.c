#include "traffic/schedule/sequence.h"

#include "base/simd.h"

enum {
    VECTOR_WORDS = 8
};

void pks_sequence_init(pks_sequence *sequence, const pks_field_spec *field, uint64_t key)
{
    sequence->field = field;
    sequence->cycle = pks_divisor_make((uint64_t)MIN(field->values.last_index, UINT64_MAX - 1) + 1);
    pks_shuffle_init(&sequence->shuffle, field->values.last_index, key);
}

pks_u128 pks_sequence_at(const pks_sequence *sequence, uint64_t frame_number)
{
    const pks_values *values = &sequence->field->values;
    pks_u128 index =
        frame_number <= values->last_index ? frame_number : pks_remainder(frame_number, sequence->cycle);
    return pks_values_at(values, values->shuffled ? pks_shuffle_at(&sequence->shuffle, index) : index);
}

static inline void put_value(pks_wide_values *values, size_t i, pks_u128 value)
{
    values->low[i] = (uint64_t)value;
    values->high[i] = (uint64_t)(value >> 64);
}

PKS_VECTORISED void pks_sequence_at_many(const pks_sequence *restrict sequence,
                                         const uint64_t *restrict frame_numbers, size_t count,
                                         pks_wide_values *restrict values)
{
    const pks_values form = sequence->field->values;
    if (form.shuffled && form.last_index > UINT64_MAX) {
        for (size_t i = 0; i < count; i++)
            put_value(values, i, pks_values_at(&form, pks_shuffle_at(&sequence->shuffle, frame_numbers[i])));
        return;
    }
    uint64_t *indexes = values->low, last = (uint64_t)MIN(form.last_index, UINT64_MAX);
    bool is_power_of_two = !(last & (last + 1));
    for (size_t i = 0; i < count; i++)
        indexes[i] =
            is_power_of_two ? frame_numbers[i] & last : pks_remainder(frame_numbers[i], sequence->cycle);
    if (form.shuffled)
        pks_shuffle_many64(&sequence->shuffle, indexes, count);
    if (form.list || form.step != 1) {
        for (size_t i = 0; i < count; i++)
            put_value(values, i, pks_values_at(&form, indexes[i]));
        return;
    }
    for (size_t i = 0; i < count; i++) {
        values->low[i] += (uint64_t)form.first;
        values->high[i] = (uint64_t)(form.first >> 64) + (values->low[i] < (uint64_t)form.first);
    }
}

uint32_t pks_sequence_varying_bits(const pks_sequence *sequence, uint32_t bit_width)
{
    const pks_values *values = &sequence->field->values;
    pks_u128 reach;
    if (values->list || __builtin_mul_overflow(values->last_index, MIN(values->step, -values->step), &reach))
        return bit_width;
    pks_u128 differences = reach | (values->first ^ pks_values_at(values, values->last_index));
    uint32_t bits = 32;
    while (bits < bit_width && differences >> bits)
        bits += 32;
    return MIN(bits, bit_width);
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
    /* After the first few, all that are known give as many again, which vectorises. */
    size_t known = MIN(count, VECTOR_WORDS);
    uint64_t step = stride < length ? stride : stride % length, leap = 0;
    for (size_t i = 0; i < known; i++) {
        positions[i] = (uint32_t)(position + leap - (position + leap >= length ? length : 0));
        leap += step - (leap + step >= length ? length : 0);
    }
    for (; known < count; known *= 2) {
        uint32_t forward = (uint32_t)leap, back = (uint32_t)(length - leap);
        uint32_t *restrict next = positions + known;
        for (size_t i = 0; i < MIN(known, count - known); i++)
            next[i] = positions[i] + (positions[i] >= back ? -back : forward);
        leap += leap - (2 * leap >= length ? length : 0);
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
