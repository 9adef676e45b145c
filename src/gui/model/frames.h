/* What the panels need to know about a frame and its fields. */
#pragma once

#include "frame/frame.h"

pks_frame *gui_frame_copy(const pks_frame *frame);

/* Dissected. What was not captured is zeros, as it is in a replay. */
pks_frame *gui_frame_from_capture(const uint8_t *bytes, uint32_t captured_bytes, uint32_t size);

/* For another size, where the payload ends with the frame. */
void gui_layout_resize(pks_layout *layout, uint32_t size);

pks_stack gui_frame_stack(const pks_frame *frame); /* empty for NULL */

/* Which layer of its kind the one at `position` is, from 1. */
guint gui_stack_nth(const pks_stack *stack, size_t position);

/* The key of a field in the nth layer of its kind: ip.src, ip.src#2. */
char *gui_field_key(const pks_field *field, guint nth);

bool gui_field_is_address(const pks_field *field); /* false for NULL */

/* A field of a frame as it would be typed; NULL if the frame lacks it. */
char *gui_frame_field_text(const pks_frame *frame, const pks_field_ref *ref);
