#include "traffic/replay/replay_pass.h"

#include <inttypes.h>

void pks_frame_block_append(pks_frame_block *block, const pks_replay_frame *frame)
{
    size_t used = block->used + pks_packed_bytes(frame->size);
    if (used > block->capacity) {
        block->capacity = used + used / 2;
        block->bytes = g_realloc(block->bytes, block->capacity);
    }
    pks_packed_frame *packed = (pks_packed_frame *)(block->bytes + block->used);
    *packed = (pks_packed_frame){frame->size, frame->skipped_before, frame->gap_ns};
    memcpy(packed->bytes, frame->bytes, frame->size);
    block->used = used;
}

bool pks_replay_pass_pick(pks_replay_pass *pass, pks_record *record, GError **error)
{
    if (!pks_capture_next(pass->reader, record, error))
        return false;
    if (record->captured_bytes < record->size) {
        if (!pass->padded)
            pass->padded = g_malloc(PKS_MAX_RECORD_BYTES);
        memcpy(pass->padded, record->bytes, record->captured_bytes);
        memset(pass->padded + record->captured_bytes, 0, record->size - record->captured_bytes);
        record->bytes = pass->padded;
    }
    return true;
}

static bool has_edits(const pks_replay_recipe *recipe)
{
    const pks_edits *edits = recipe->edits;
    return edits->assignment_count || edits->size || edits->payload || edits->swaps_addresses ||
           edits->checksums == PKS_CHECKSUMS_FIX || recipe->size_count || recipe->spec->sign;
}

static bool has_room_to_sign(const pks_layout *layout)
{
    /* A signature sums to zero only as a whole. */
    for (size_t i = 0; i < layout->sum_count; i++)
        if (layout->sums[i].covered.end > layout->payload.start && layout->sums[i].covered.end < layout->size)
            return false;
    return layout->payload.end == layout->size && layout->size - layout->payload.start >= PKS_SIGNATURE_BYTES;
}

/* A frame of no set size grows to hold the signature, and its padding becomes payload. */
static pks_frame *edit_for_signing(const pks_record *record, pks_edits edits, GError **error)
{
    if (edits.checksums == PKS_CHECKSUMS_AUTO)
        edits.checksums = PKS_CHECKSUMS_FIX;
    g_autoptr(pks_frame) frame = pks_frame_edit(record->bytes, record->size, &edits, error);
    if (frame && !edits.size && !has_room_to_sign(&frame->layout)) {
        edits.size = MAX(frame->layout.size, frame->layout.payload.start + PKS_SIGNATURE_BYTES);
        pks_frame_free(frame);
        frame = pks_frame_edit(record->bytes, record->size, &edits, error);
    }
    if (!frame)
        return NULL;
    if (!has_room_to_sign(&frame->layout)) {
        pks_fail_input(error, "%u bytes leave no room for the test signature; use size=%u or more",
                       frame->layout.size, frame->layout.payload.start + PKS_SIGNATURE_BYTES);
        return NULL;
    }
    const uint32_t half = PKS_SIGNATURE_BYTES / 2; /* a patch is at most 16 bytes */
    for (uint32_t at = frame->layout.size - PKS_SIGNATURE_BYTES; at < frame->layout.size; at += half)
        pks_layout_patch(&frame->layout, frame->bytes, (pks_place){at * 8, half * 8}, 0);
    return g_steal_pointer(&frame);
}

static bool edit(pks_replay_pass *pass, const pks_record *record, pks_prepared_frame *prepared,
                 GError **error)
{
    const pks_replay_recipe *recipe = pass->recipe;
    pks_edits edits = *recipe->edits;
    if (recipe->size_count)
        edits.size = recipe->sizes[pass->prepared % recipe->size_count];
    edits.size_may_grow = recipe->spec->size_is_imix;
    edits.least_payload_bytes = recipe->spec->sign ? PKS_SIGNATURE_BYTES : 0;

    g_clear_pointer(&pass->edited, pks_frame_free);
    pass->edited = recipe->spec->sign ? edit_for_signing(record, edits, error)
                                      : pks_frame_edit(record->bytes, record->size, &edits, error);
    if (!pass->edited)
        g_prefix_error(error, "frame %" PRIu64 " of %s: ", record->number, recipe->name);
    else
        prepared->is_raised = edits.size && pass->edited->layout.size > edits.size;
    return pass->edited != NULL;
}

bool pks_replay_pass_prepare(pks_replay_pass *pass, const pks_record *record, pks_prepared_frame *prepared,
                             GError **error)
{
    const pks_replay_recipe *recipe = pass->recipe;
    pks_replay_frame *frame = &prepared->frame;
    *prepared = (pks_prepared_frame){.frame = {.bytes = record->bytes, .size = record->size}};
    if (has_edits(recipe)) {
        if (!edit(pass, record, prepared, error))
            return false;
        prepared->layout = &pass->edited->layout;
        frame->bytes = pass->edited->bytes;
        frame->size = pass->edited->layout.size;
    }
    pass->prepared++;

    prepared->is_oversize = frame->size > pks_link_max_frame_bytes(recipe->link, frame->bytes);
    if (prepared->is_oversize) {
        pass->skipped++;
        return true;
    }
    if (pass->carried++ > 0) {
        prepared->is_backward = record->time_ns < pass->last_time_ns;
        if (!prepared->is_backward)
            frame->gap_ns = MIN(record->time_ns - pass->last_time_ns, recipe->spec->max_gap_ns);
    }
    pass->last_time_ns = record->time_ns;
    frame->skipped_before = pass->skipped;
    pass->skipped = 0;
    return true;
}

void pks_replay_pass_clear(pks_replay_pass *pass)
{
    g_clear_pointer(&pass->reader, pks_capture_close);
    g_clear_pointer(&pass->edited, pks_frame_free);
    g_clear_pointer(&pass->padded, g_free);
}
