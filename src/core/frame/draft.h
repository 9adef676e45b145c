/* The steps that building a frame and editing one share. */
#pragma once

#include "frame/dissect.h"
#include "frame/frame.h"

/* Replaces `removed` bytes at `at` with `added` zeros. Only layout.size follows. */
void pks_draft_splice(pks_frame *frame, uint32_t at, uint32_t removed, uint32_t added);

/* Gives a layer's PKS_KIND_BYTES field a value, padded as its header requires, and moves what follows. */
bool pks_draft_set_options(pks_frame *frame, size_t layer, const pks_field *field, GBytes *value,
                           GError **error);

/* Makes the frame `size` bytes, with a payload up to `payload_end` that every layer ends with. New bytes and
 * all padding are zeros. */
void pks_draft_resize(pks_frame *frame, uint32_t payload_end, uint32_t size);
bool pks_draft_check_size(const pks_frame *frame, uint32_t size, GError **error);

/* The assignment to eth.padding, or NULL. */
GBytes *pks_draft_find_padding(const pks_edits *edits);
bool pks_draft_set_padding(pks_frame *frame, const pks_edits *edits, GError **error);

bool pks_draft_assigns(const pks_frame *frame, const pks_edits *edits, pks_place place);

/* Whether an assignment that varies overlaps these bytes. */
bool pks_draft_varies(const pks_frame *frame, const pks_edits *edits, pks_span span);

/* Writes the assignments of fixed width that the frame has a place for, and pins them. */
void pks_draft_assign(pks_frame *frame, const pks_edits *edits);

/* Makes the pops and pushes, and notes those that it missed. Only layout.size follows. What a new label hides
 * goes into the hints. */
bool pks_draft_rewrap(pks_frame *frame, const pks_edits *edits, pks_hints *hints, GError **error);

bool pks_draft_write_lengths(pks_frame *frame, GError **error);
