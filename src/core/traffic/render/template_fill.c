/* Runs a template. Each inner loop goes over rows, does one thing and has no branch. */
#include "traffic/render/template.h"

#include "base/checksum.h"
#include "base/simd.h"

/* Inlined into pks_template_fill, so that each of its versions has its own copy. */
#define STEP static inline __attribute__((always_inline)) void

STEP compute_patch(const pks_template *template, const pks_patch *patch, uint64_t first, uint32_t stride,
                   size_t count, pks_column_values *values)
{
    const pks_template_column *columns =
        &g_array_index(template->columns, pks_template_column, patch->first_column);
    values += patch->first_column;
    if (patch->is_narrow) {
        uint32_t shift = patch->shift, mask = columns->mask;
        pks_sequence_fill(patch->sequence, first, stride, values[0], count);
        for (size_t i = 0; mask != UINT32_MAX && i < count; i++)
            values[0][i] = values[0][i] << shift & mask;
        return;
    }
    uint64_t frame_numbers[PKS_TEMPLATE_MAX_ROWS];
    pks_wide_values wide;
    for (size_t i = 0; i < PKS_TEMPLATE_MAX_ROWS; i++, first += stride)
        frame_numbers[i] = first;
    pks_sequence_at_many(patch->sequence, frame_numbers, count, &wide);
    for (size_t i = 0; patch->shift && i < count; i++) {
        wide.high[i] = wide.high[i] << patch->shift | wide.low[i] >> (64 - patch->shift);
        wide.low[i] <<= patch->shift;
    }
    for (uint32_t column = 0; column < patch->column_count; column++) {
        const uint64_t *halves = column < 2 ? wide.low : wide.high;
        uint32_t shift = column % 2 * 32, mask = columns[column].mask;
        for (size_t i = 0; i < count; i++)
            values[column][i] = (uint32_t)(halves[i] >> shift) & mask;
    }
}

STEP compute_length(const pks_template *template, pks_size_patch patch, const uint32_t *restrict sizes,
                    size_t count, uint32_t *restrict lengths)
{
    uint32_t mask = g_array_index(template->columns, pks_template_column, patch.column).mask;
    for (size_t i = 0; i < count; i++)
        lengths[i] = (sizes[i] - patch.start) << patch.shift & mask;
}

STEP add_term(pks_term term, const uint32_t *restrict values, size_t count, uint32_t *restrict totals)
{
    if (term.mask == UINT32_MAX && !term.is_odd) {
        for (size_t i = 0; i < count; i++)
            totals[i] += (values[i] & 0xffff) + (values[i] >> 16);
        return;
    }
    /* Rotating by a byte is the swap that an odd offset calls for. */
    uint32_t left = term.is_odd ? 8 : 0, right = (32 - left) % 32;
    for (size_t i = 0; i < count; i++) {
        uint32_t value = values[i] & term.mask;
        value = value << left | value >> right;
        totals[i] += (value & 0xffff) + (value >> 16);
    }
}

STEP compute_sum(const pks_template *template, pks_template_sum sum, const uint32_t *sizes, size_t count,
                 pks_column_values *values)
{
    uint32_t *totals = values[sum.column];
    for (size_t i = 0; i < count; i++)
        totals[i] = sum.base;
    for (uint32_t t = sum.first_term; t < sum.first_term + sum.term_count; t++) {
        pks_term term = g_array_index(template->terms, pks_term, t);
        add_term(term, values[term.column], count, totals);
    }
    for (size_t i = 0; sum.adds_size && i < count; i++)
        totals[i] += sizes[i] - sum.length_start;
    const uint16_t *tails = sum.adds_tail ? g_bytes_get_data(template->tail_sums, NULL) : NULL;
    for (size_t i = 0; tails && i < count; i++) {
        uint16_t tail = tails[sizes[i] - template->min_size];
        totals[i] += sum.tail_is_odd ? pks_sum_swap(tail) : tail;
    }
    uint32_t zero = sum.zero_is_ffff ? 0xffff : 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t total = (totals[i] & 0xffff) + (totals[i] >> 16);
        total = ~(total + (total >> 16)) & 0xffff;
        totals[i] = total ? total : zero;
    }
}

/* Leaves `values` in network order, which the sums no longer need by now. */
STEP write_column(pks_template_column column, uint32_t *restrict values, uint8_t *restrict rows,
                  size_t row_bytes, size_t count)
{
    uint32_t shift = column.mask == UINT16_MAX ? 16 : 0;
    for (size_t i = 0; i < count; i++)
        values[i] = htobe32(values[i] << shift);
    /* Loading each again is quicker than picking it out of a vector register, as the compiler would. */
    __asm__("" : : "r"(values) : "memory");
    uint8_t *at = rows + column.row_offset;
    if (column.mask == UINT32_MAX) {
#pragma GCC unroll 8
        for (size_t i = 0; i < count; i++, at += row_bytes)
            memcpy(at, &values[i], 4);
    } else if (column.mask == UINT16_MAX) {
#pragma GCC unroll 8
        for (size_t i = 0; i < count; i++, at += row_bytes)
            memcpy(at + 2, &values[i], 2);
    } else {
        for (size_t i = 0; i < count; i++, at += row_bytes)
            pks_store32(at, (pks_load32(at) & ~column.mask) | be32toh(values[i]));
    }
}

STEP fill(const pks_template *template, uint64_t first, uint32_t stride, const uint32_t *sizes, uint8_t *rows,
          size_t row_bytes, size_t count, pks_column_values *scratch)
{
    for (guint i = 0; i < template->patches->len; i++)
        compute_patch(template, &g_array_index(template->patches, pks_patch, i), first, stride, count,
                      scratch);
    for (guint i = 0; i < template->size_patches->len; i++) {
        pks_size_patch patch = g_array_index(template->size_patches, pks_size_patch, i);
        compute_length(template, patch, sizes, count, scratch[patch.column]);
    }
    for (guint i = 0; i < template->sums->len; i++)
        compute_sum(template, g_array_index(template->sums, pks_template_sum, i), sizes, count, scratch);
    for (guint i = 0; i < template->columns->len; i++)
        write_column(g_array_index(template->columns, pks_template_column, i), scratch[i], rows, row_bytes,
                     count);
}

PKS_VECTORISED void pks_template_fill(const pks_template *template, uint64_t first, uint32_t stride,
                                      const uint32_t *sizes, uint8_t *rows, size_t count,
                                      pks_column_values *scratch)
{
    /* With the usual bounds as constants, the loops unroll into straight code. */
    if (count == PKS_TEMPLATE_MAX_ROWS && template->row_bytes == PKS_LINE_BYTES)
        fill(template, first, stride, sizes, rows, PKS_LINE_BYTES, PKS_TEMPLATE_MAX_ROWS, scratch);
    else
        fill(template, first, stride, sizes, rows, template->row_bytes, count, scratch);
}
