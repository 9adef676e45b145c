/* One reading of a capture: picks its frames, edits them and leaves out those that the link cannot carry. */
#pragma once

#include "traffic/replay/replay.h"
#include "traffic/replay/sides.h"
#include "traffic/replay/super_frames.h"

/* Frames packed one after another, each behind a pks_packed_frame. */
typedef struct {
    uint8_t *bytes;
    size_t used, capacity;
} pks_frame_block;

/* Its patches follow the frame, from the next multiple of 4 bytes. */
typedef struct {
    uint32_t size : 19, patch_words : 12;
    uint32_t is_foreign : 1; /* the other side sends it, so only its size and time are kept */
    uint32_t skipped_before;
    uint64_t gap_ns;
    uint8_t bytes[];
} pks_packed_frame;

enum {
    PKS_MAX_PATCH_BYTES = 4 * ((1 << 12) - 1)
};

static inline uint32_t pks_patches_offset(uint32_t frame_bytes)
{
    return (frame_bytes + 3) & ~3u;
}

static inline size_t pks_packed_bytes(uint32_t frame_bytes, uint32_t patch_bytes)
{
    return sizeof(pks_packed_frame) +
           (((size_t)pks_patches_offset(frame_bytes) + patch_bytes + 15) & ~(size_t)15);
}

static inline size_t pks_packed_frame_bytes(const pks_packed_frame *packed)
{
    return packed->is_foreign ? sizeof *packed : pks_packed_bytes(packed->size, packed->patch_words * 4u);
}

/* What every pass is made from. */
typedef struct {
    const pks_stream_spec *spec;
    const pks_edits *edits;
    const uint32_t *sizes;
    size_t size_count;
    const pks_link *link;
    const char *name; /* of the capture, for messages */
} pks_replay_recipe;

/* Start with `{.recipe = recipe, .reader = reader}`; the pass owns the reader. */
typedef struct {
    const pks_replay_recipe *recipe;
    pks_capture_reader *reader;
    uint64_t prepared, carried;
    uint32_t skipped;
    uint64_t last_time_ns;
    uint8_t *padded;
    pks_frame *edited, *segment;
    pks_super_frames super_frames;
    pks_segmenter segmenter;
    GByteArray *patches;
    pks_sides sides;
    pks_side side; /* of the record in hand */
} pks_replay_pass;

/* Valid until the pass moves on. */
typedef struct {
    pks_replay_frame frame;
    const uint8_t *patches;
    uint32_t patch_bytes;
    const pks_frame *edited;  /* the whole record; NULL unless the stream has edits */
    const pks_layout *layout; /* of the frame; NULL unless it is edited or a segment */
    bool is_later_segment;
    bool is_foreign, stays_on_side; /* see pks_packed_frame and pks_sides_take */
    bool moves_address;             /* by unique=yes */
    bool is_oversize;               /* then it has no gap, and is not to be sent */
    bool is_uncut;                  /* oversize=segment had to leave it above the MTU */
    bool is_raised;                 /* above its size in the mix */
    bool is_backward;               /* its time is before that of the frame before */
} pks_prepared_frame;

void pks_frame_block_append(pks_frame_block *block, const pks_prepared_frame *prepared);

/* The next record that frame= and filter= pick, padded to its size. False at the end and on an error. */
bool pks_replay_pass_pick(pks_replay_pass *pass, pks_record *record, GError **error);

/* Gives the record's frame, or its next segment. Call it again with the same record while there are more. */
bool pks_replay_pass_prepare(pks_replay_pass *pass, const pks_record *record, pks_prepared_frame *prepared,
                             GError **error);

static inline bool pks_replay_pass_has_segments(const pks_replay_pass *pass)
{
    return pass->segmenter.whole;
}

void pks_replay_pass_clear(pks_replay_pass *pass);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(pks_replay_pass, pks_replay_pass_clear)
