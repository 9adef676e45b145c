/* What editing a frame (edit.c) shares with the checks that it is right (edit_checks.c). */
#pragma once

#include "frame/draft.h"
#include "proto/table.h"

/* One frame on its way through an edit. */
typedef struct {
    pks_frame *frame;
    const pks_edits *edits;
    pks_reach reach;
    bool is_strict;      /* what would go stale is refused */
    bool is_roce;        /* as the frame showed before the edit */
    bool is_sealed;      /* the payload is opaque, and stays as it is */
    size_t first_sealed; /* this layer and those in it then keep their lengths */
} pks_editor;

static inline bool pks_editor_locate(const pks_editor *e, size_t assignment, pks_place *place)
{
    return pks_layout_locate(&e->frame->layout, e->frame->bytes, &e->edits->assignments[assignment].ref,
                             place);
}

static inline bool pks_editor_assigns(const pks_editor *e, pks_place wanted)
{
    return pks_draft_assigns(e->frame, e->edits, wanted);
}

static inline bool pks_layer_has_length(const pks_layer *layer, const uint8_t *bytes)
{
    if (!layer->proto->length.is_next_field)
        return layer->proto->length.offset;
    return pks_load16(bytes + layer->header.start + layer->proto->length.offset) - 1u < PKS_MAX_8023_LENGTH;
}

/* Keeps an opaque payload whole. New bytes go into a trailer of the innermost Ethernet frame, as padding
 * does. */
bool pks_editor_seal(pks_editor *e, GError **error);

/* Before any byte has moved: refuses a change that lies under a checksum that the layout lacks. */
bool pks_editor_check_unlisted_sums(const pks_editor *e, const pks_frame *original, GError **error);

/* After the edit, and before the checksums that cover it. */
bool pks_editor_write_crc(const pks_editor *e, const pks_frame *original, GError **error);

/* After the edit, and before any sum is mended. */
bool pks_editor_breaks_keyed_check(const pks_editor *e, const pks_frame *original);
