#include "traffic/replay/replay_pass.h"

#include <inttypes.h>

#include "traffic/replay/patches.h"

void pks_frame_block_append(pks_frame_block *block, const pks_prepared_frame *prepared)
{
    const pks_replay_frame *frame = &prepared->frame;
    pks_packed_frame head = {frame->size & 0x7ffff, prepared->patch_bytes / 4 & 0xfff, prepared->is_foreign,
                             frame->skipped_before, frame->gap_ns};
    size_t used = block->used + pks_packed_frame_bytes(&head);
    if (used + PKS_REPLAY_OVERREAD_BYTES > block->capacity) {
        block->capacity = used + used / 2 + PKS_REPLAY_OVERREAD_BYTES;
        block->bytes = g_realloc(block->bytes, block->capacity);
    }
    pks_packed_frame *packed = (pks_packed_frame *)(block->bytes + block->used);
    *packed = head;
    block->used = used;
    if (head.is_foreign)
        return;
    memcpy(packed->bytes, frame->bytes, frame->size);
    if (prepared->patch_bytes)
        memcpy(packed->bytes + pks_patches_offset(frame->size), prepared->patches, prepared->patch_bytes);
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
    return edits->assignment_count || edits->size || edits->payload || edits->pops || edits->pushes ||
           edits->swaps_addresses || edits->map || edits->will_be_renumbered ||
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
    edits.will_be_signed = true;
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

static bool edit(pks_replay_pass *pass, const pks_record *record, bool signs, pks_prepared_frame *prepared,
                 GError **error)
{
    const pks_replay_recipe *recipe = pass->recipe;
    pks_edits edits = *recipe->edits;
    if (recipe->size_count)
        edits.size = recipe->sizes[pass->prepared % recipe->size_count];
    edits.size_may_grow = recipe->spec->size_is_imix;
    edits.least_payload_bytes = recipe->spec->sign ? PKS_SIGNATURE_BYTES : 0;

    g_clear_pointer(&pass->edited, pks_frame_free);
    pass->edited = signs ? edit_for_signing(record, edits, error)
                         : pks_frame_edit(record->bytes, record->size, &edits, error);
    if (!pass->edited)
        return false;
    prepared->is_raised = edits.size && pass->edited->layout.size > edits.size;
    prepared->edited = pass->edited;
    return true;
}

/* Each segment of a signed stream has a signature of its own. */
static const pks_frame *next_segment(pks_replay_pass *pass, GError **error)
{
    g_clear_pointer(&pass->segment, pks_frame_free);
    pass->segment = pks_segmenter_next(&pass->segmenter);
    if (pass->recipe->spec->sign) {
        g_autoptr(pks_frame) plain = pass->segment;
        pass->segment = edit_for_signing(&(pks_record){.bytes = plain->bytes, .size = plain->layout.size},
                                         (pks_edits){.allows_stale = true}, error);
    }
    return pass->segment;
}

/* `edited` may be NULL. */
static bool exceeds_mtu(const pks_replay_recipe *recipe, const pks_record *record, const pks_frame *edited)
{
    pks_layout layout;
    if (!edited)
        pks_dissect(record->bytes, record->size, &layout);
    return pks_super_frames_exceeds_mtu(edited ? &edited->layout : &layout, recipe->link,
                                        recipe->spec->segment_mtu);
}

/* Sets *made to NULL where the record goes as it is. */
static bool make_frame(pks_replay_pass *pass, const pks_record *record, pks_prepared_frame *prepared,
                       const pks_frame **made, GError **error)
{
    const pks_stream_spec *spec = pass->recipe->spec;
    prepared->is_later_segment = pks_replay_pass_has_segments(pass);
    if (prepared->is_later_segment)
        return (*made = next_segment(pass, error));
    if (has_edits(pass->recipe) &&
        !edit(pass, record, spec->sign && !spec->segments_oversize, prepared, error))
        return false;
    const pks_frame *whole = prepared->edited;
    bool is_cut = spec->segments_oversize &&
                  pks_super_frames_take(&pass->super_frames, whole ? whole->bytes : record->bytes,
                                        whole ? whole->layout.size : record->size, pass->recipe->link,
                                        spec->segment_mtu, &pass->segmenter);
    if (!is_cut && spec->sign && spec->segments_oversize && !edit(pass, record, true, prepared, error))
        return false;
    prepared->is_uncut =
        spec->segments_oversize && !is_cut && exceeds_mtu(pass->recipe, record, prepared->edited);
    pass->prepared++;
    *made = is_cut ? next_segment(pass, error) : prepared->edited;
    return *made || !is_cut;
}

static bool make_patches(pks_replay_pass *pass, const pks_frame *frame, pks_prepared_frame *prepared,
                         GError **error)
{
    pass->patches = pass->patches ? g_byte_array_set_size(pass->patches, 0) : g_byte_array_new();
    prepared->moves_address = pks_patches_make(pass->recipe->spec, frame, pass->patches);
    prepared->patches = pass->patches->data;
    prepared->patch_bytes = pass->patches->len;
    return prepared->patch_bytes <= PKS_MAX_PATCH_BYTES ||
           pks_fail_input(error, "too many of its fields and addresses vary; leave it out with frame=");
}

bool pks_replay_pass_prepare(pks_replay_pass *pass, const pks_record *record, pks_prepared_frame *prepared,
                             GError **error)
{
    const pks_replay_recipe *recipe = pass->recipe;
    pks_replay_frame *frame = &prepared->frame;
    const pks_frame *made;
    *prepared = (pks_prepared_frame){.frame = {.bytes = record->bytes, .size = record->size}};
    if (recipe->spec->side && !pks_replay_pass_has_segments(pass))
        pass->side = pks_sides_take(&pass->sides, recipe->spec->client_nets, record->bytes, record->size,
                                    &prepared->stays_on_side);
    prepared->is_foreign = pass->side != recipe->spec->side;
    if (!make_frame(pass, record, prepared, &made, error) ||
        (made && pks_spec_patches_replay(recipe->spec) && !make_patches(pass, made, prepared, error))) {
        g_prefix_error(error, "frame %" PRIu64 " of %s: ", record->number, recipe->name);
        return false;
    }
    if (made) {
        prepared->layout = &made->layout;
        frame->bytes = made->bytes;
        frame->size = made->layout.size;
    }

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
    g_clear_pointer(&pass->segment, pks_frame_free);
    g_clear_pointer(&pass->patches, g_byte_array_unref);
    pks_sides_clear(&pass->sides);
    pks_super_frames_clear(&pass->super_frames);
    pks_segmenter_clear(&pass->segmenter);
    g_clear_pointer(&pass->padded, g_free);
}
