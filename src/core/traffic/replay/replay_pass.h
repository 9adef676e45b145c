/* One reading of a capture: picks its frames, edits them and leaves out those that the link cannot carry. */
#pragma once

#include "traffic/replay/replay.h"

/* Frames packed one after another, each behind a pks_packed_frame. */
typedef struct {
    uint8_t *bytes;
    size_t used, capacity;
} pks_frame_block;

typedef struct {
    uint32_t size, skipped_before;
    uint64_t gap_ns;
    uint8_t bytes[];
} pks_packed_frame;

static inline size_t pks_packed_bytes(uint32_t frame_bytes)
{
    return sizeof(pks_packed_frame) + (((size_t)frame_bytes + 15) & ~(size_t)15);
}

void pks_frame_block_append(pks_frame_block *block, const pks_replay_frame *frame);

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
    pks_frame *edited;
} pks_replay_pass;

/* Valid until the pass moves on. */
typedef struct {
    pks_replay_frame frame;
    const pks_layout *layout; /* NULL unless the stream has edits */
    bool is_oversize;         /* then it has no gap, and is not to be sent */
    bool is_raised;           /* above its size in the mix */
    bool is_backward;         /* its time is before that of the frame before */
} pks_prepared_frame;

/* The next record that frame= and filter= pick, padded to its size. False at the end and on an error. */
bool pks_replay_pass_pick(pks_replay_pass *pass, pks_record *record, GError **error);
bool pks_replay_pass_prepare(pks_replay_pass *pass, const pks_record *record, pks_prepared_frame *prepared,
                             GError **error);
void pks_replay_pass_clear(pks_replay_pass *pass);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(pks_replay_pass, pks_replay_pass_clear)
