/* A capture as a stream's source: checked whole before anything is sent, then read pass after pass. */
#pragma once

#include <stdatomic.h>

#include "plan/spec.h"
#include "traffic/link.h"
#include "traffic/schedule/sequence.h"

enum {
    PKS_REPLAY_OVERREAD_BYTES = 256 /* so much may be read from the start of any frame that a cursor gives */
};

typedef struct {
    uint64_t picked_frames;         /* left by frame= and filter=; at least 1 */
    uint64_t frames;                /* those that the link carries; may be 0 with oversize=skip */
    uint64_t bytes;                 /* of those, as they will be sent */
    uint64_t own_frames, own_bytes; /* the same, less the other side's where the capture is split */
    uint32_t max_frame_bytes;
    uint64_t duration_ns; /* the sum of their gaps */
    bool has_ipv4, has_ipv6;
    bool is_streamed; /* too large for memory, so it is read again for each pass */
    bool skips_frames;
    uint32_t address_stride; /* what unique=yes adds for each pass */
    /* If one frame is picked and needs no pass of its own, that frame before any edit: it is a template, not
     * a replay, so the caller edits and checks it, and the counts above it do not apply. */
    GBytes *template_frame;
} pks_replay_facts;

typedef struct {
    /* Of a streamed replay, valid while the next 2 x PKS_BATCH_FRAMES frames are read. NULL for one of the
     * other side's.
     */
    const uint8_t *bytes;
    uint32_t size;
    uint32_t skipped_before; /* oversize frames passed over just before it; the last also has those after */
    uint64_t gap_ns;         /* as recorded since the frame before: 0 for the first, never above max-gap= */
    uint64_t number;         /* only own frames count, and the count goes on from pass to pass */
} pks_replay_frame;

typedef struct pks_replay pks_replay;
typedef struct pks_replay_cursor pks_replay_cursor;

/* Frames come out with `edits` made, which hold the first value of every field of `spec`, varying or not.
 * Where spec's sizes vary, frame i of a pass gets sizes[i % size_count]. A signed stream's frames end in
 * PKS_SIGNATURE_BYTES zeros inside the payload. The arguments must outlive the replay. `memory_budget_bytes`
 * is shared by a program's captures: one that fits is kept in memory and takes its share from it. */
pks_replay *pks_replay_load(const pks_stream_spec *spec, const pks_edits *edits, const uint32_t *sizes,
                            size_t size_count, const pks_link *link, uint64_t *memory_budget_bytes,
                            GPtrArray *warnings, GError **error);
const pks_replay_facts *pks_replay_get_facts(const pks_replay *replay);
void pks_replay_free(pks_replay *replay);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_replay, pks_replay_free)

/* Makes the frames ready for pks_replay_frame_at. Those that were not kept in memory go to a temporary file.
 */
bool pks_replay_index(pks_replay *replay, GError **error);
/* Any thread may call it. */
pks_replay_frame pks_replay_frame_at(const pks_replay *replay, uint64_t frame_number);

/* Gives copies of up to PKS_BATCH_FRAMES frames the values that go with their numbers. */
void pks_replay_patch(const pks_replay *replay, const pks_sequence *sequences, const pks_replay_frame *frames,
                      uint8_t *const *copies, size_t count);

/* Whether a capture can be read only once. */
bool pks_replay_is_pipe(const char *path);
/* A cursor gives the frames of a pass, then starts again, for ever. Several may be open at once.
 * The replay must have frames, and be no template. */
pks_replay_cursor *pks_replay_cursor_new(const pks_replay *replay);
/* From now on, a wait for the disk ends when `stop` is set. */
void pks_replay_cursor_heed(pks_replay_cursor *cursor, const atomic_bool *stop);
/* False if the file has changed or cannot be read any more; and, with no error, if a stop ended a wait. */
bool pks_replay_next(pks_replay_cursor *cursor, pks_replay_frame *frame, GError **error);
/* The next will be this frame, which any cursor gave, with this number. Not for a streamed or split replay.
 */
void pks_replay_cursor_seek(pks_replay_cursor *cursor, const pks_replay_frame *frame);
void pks_replay_cursor_free(pks_replay_cursor *cursor);
