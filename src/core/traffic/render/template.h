/* A template frame, compiled so that the next frames cost the same at any size.
 *
 * All that can change between frames is gathered in a *row*: the frame's head, then any fields that lie deep
 * in the payload. Each changing 32-bit window of the row is a *column*. Field values, then lengths, then
 * checksums are worked out a column at a time for many rows, which vectorises. */
#pragma once

#include "traffic/schedule/sequence.h"
#include "traffic/sizes.h"

enum {
    PKS_LINE_BYTES = 64, /* heads and rows are whole cache lines */
    PKS_TEMPLATE_MAX_ROWS = PKS_BATCH_FRAMES,
};

typedef struct {
    int32_t frame_offset; /* the window ends with the field, so it may start before the frame does */
    int32_t row_offset;
    uint32_t mask;
} pks_template_column;

/* A varying field. Its columns are consecutive, lowest bits first. */
typedef struct {
    const pks_sequence *sequence;
    uint32_t first_column, column_count;
    uint32_t shift; /* spare bits after the field in its last byte */
    bool is_narrow;
} pks_patch;

typedef struct {
    uint32_t column;
    uint32_t shift;
    uint32_t start; /* its value is the frame's size less this */
} pks_size_patch;

/* The part of a column that a checksum covers. */
typedef struct {
    uint32_t column;
    uint32_t mask;
    bool is_odd;
} pks_term;

typedef struct {
    uint32_t column;
    uint32_t base; /* the sum of all that never changes */
    uint32_t first_term, term_count;
    uint32_t length_start; /* where adds_size: the pseudo-header's length is the size less this */
    bool adds_size;
    bool adds_tail, tail_is_odd;
    bool zero_is_ffff;
} pks_template_sum;

typedef struct {
    uint32_t frame_offset, row_offset, size;
} pks_deep_field;

typedef struct {
    uint32_t head_bytes, row_bytes;
    uint8_t *row;
    uint32_t min_size, payload_start;
    GBytes *tail_sums; /* uint16_t, of the payload that each size has beyond min_size; NULL if all zeros */
    GArray *columns;   /* pks_template_column; none if every frame is the same */
    GArray *patches;   /* pks_patch */
    GArray *size_patches;
    GArray *sums; /* pks_template_sum, innermost first */
    GArray *terms;
    GArray *deep_fields;
} pks_template;

/* `frame` has the largest of `sizes`. The sequences must outlive the template. */
pks_template *pks_template_new(const pks_frame *frame, const pks_sequence *sequences, size_t sequence_count,
                               const pks_sizes *sizes, bool is_signed, GError **error);
void pks_template_free(pks_template *template);

typedef uint32_t pks_column_values[PKS_TEMPLATE_MAX_ROWS];

/* Brings `count` copies of the row up to date for frames first, first + stride, ... of the given sizes (NULL
 * where they do not vary). The three bytes before `rows` must be ours too. `scratch` has room for each
 * column. */
void pks_template_fill(const pks_template *template, uint64_t first, uint32_t stride, const uint32_t *sizes,
                       uint8_t *rows, size_t count, pks_column_values *scratch);
