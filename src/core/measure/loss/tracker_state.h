/* What tracker.c, which keeps the windows, shares with tracker_book.c, which sets their bits. */
#pragma once

#include <stdatomic.h>

#include "measure/loss/losses.h"
#include "measure/loss/tracker.h"

enum {
    WORD_BITS = 64
};

/* What one queue has seen of a lane. */
typedef struct {
    uint64_t next; /* the highest sequence, plus one */
    uint64_t seen;
    uint64_t latest_ns;                /* when that highest one came */
    uint64_t first_sequence, first_ns; /* of the first to come */
} progress;

typedef struct {
    _Atomic uint64_t *window; /* a ring of words */
    uint64_t first_word;
    uint64_t window_words;                 /* 0, or a power of two */
    uint64_t overdue_frames, noted_frames; /* sent by the tracker's overdue_ns and noted_ns */
    uint64_t closed_at;                    /* no sequence from here on is taken */
    uint64_t booked_lost;
} lane;

typedef struct {
    pks_losses *losses; /* NULL until there is loss */
    uint32_t period_frames;
    lane lanes[];
} stream_book;

typedef struct {
    GMutex lock;
    progress *streams[PKS_MAX_STREAMS]; /* one for each worker */
} queue_book;

struct pks_tracker {
    const pks_program *program;
    uint64_t budget_words, spent_words;
    uint64_t overdue_ns, noted_ns;
    uint32_t workers, stream_count, planned_streams, queue_count;
    uint32_t loss_room;
    bool is_closed;
    queue_book *queues;
    stream_book *streams[PKS_MAX_STREAMS];
};

typedef struct {
    uint32_t stream, worker;
} lane_id;

/* All but the bits of a window, and a queue's own progress, may be changed only between these two. */
void pks_tracker_lock_all(pks_tracker *tracker);
void pks_tracker_unlock_all(pks_tracker *tracker, const queue_book *except);

stream_book *pks_tracker_book_of(pks_tracker *tracker, uint32_t stream);
progress pks_tracker_progress_of(const pks_tracker *tracker, lane_id id); /* over all queues */

/* Grows or moves a lane's window so that it holds a later word. */
void pks_tracker_make_room(pks_tracker *tracker, lane_id id, uint64_t word);
