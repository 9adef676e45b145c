/* What changes in a replayed frame each time that it is sent: its varying fields, and its addresses under
 * unique=yes. A frame's patches are worked out once, and kept behind it. Each is a 32-bit window, and the
 * checksums that follow it, so that applying them needs no dissecting. */
#pragma once

#include "traffic/schedule/sequence.h"

/* Appends the patches of a frame that was edited for `spec`. True if unique=yes found an address to move. */
bool pks_patches_make(const pks_stream_spec *spec, const pks_frame *frame, GByteArray *patches);

/* `sequences` has one for each of the spec's fields. Addresses move up by `address_offset`. */
void pks_patches_apply(const uint8_t *patches, size_t size, const pks_sequence *sequences,
                       uint64_t frame_number, uint32_t address_offset, uint8_t *frame);
