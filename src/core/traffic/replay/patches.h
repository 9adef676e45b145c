/* What changes in a replayed frame each time that it is sent: its varying fields, and its addresses under
 * unique=yes. A frame's patches are worked out once, and kept behind it. Each is a 32-bit window, and the
 * checksums that follow it, so that applying them needs no dissecting. */
#pragma once

#include "traffic/schedule/sequence.h"

/* Appends the patches of a frame that was edited for `spec`. True if unique=yes found an address to move. */
bool pks_patches_make(const pks_stream_spec *spec, const pks_frame *frame, GByteArray *patches);

/* A copy of a frame, and the patches that it has yet to get. */
typedef struct {
    uint8_t *frame;
    const uint8_t *patches, *patches_end;
} pks_patching;

/* Fields are patched in their order, and addresses last. Each step takes up to PKS_BATCH_FRAMES copies. */
void pks_patches_set_field(pks_patching *copies, size_t count, uint32_t field, const pks_wide_values *values);
void pks_patches_move_addresses(pks_patching *copies, size_t count, const uint32_t *offsets);
