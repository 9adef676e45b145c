/* Reads a capture that is too large for memory, pass after pass, on a thread that stays ahead of the sender.
 */
#pragma once

#include <sched.h>

#include "traffic/replay/replay_pass.h"

enum {
    PKS_FEED_BLOCKS = 16,
    PKS_FEED_BLOCK_BYTES = 1 << 20,
};

typedef struct {
    pks_replay_recipe recipe;
    pks_replay_facts facts; /* what every pass must add up to */
    uint32_t skipped_after; /* oversize frames after the last one that is sent */
    int fd;                 /* the file itself, whatever becomes of its name */
    cpu_set_t cpus;         /* where reading may run; a thread would inherit a pinned sender's one CPU */
} pks_replay_source;

typedef struct pks_replay_feed pks_replay_feed;

/* Returns once it has read as far ahead as it can, or after two seconds. A failure shows when a block is
 * taken. */
pks_replay_feed *pks_replay_feed_start(const pks_replay_source *source);

/* A block stays valid until the next but one is taken. NULL with no error if `stop`, which may be NULL, was
 * set during the wait. */
const pks_frame_block *pks_replay_feed_take(pks_replay_feed *feed, const atomic_bool *stop, GError **error);
void pks_replay_feed_stop(pks_replay_feed *feed);
