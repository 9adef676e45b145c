/* Takes many frames from a merge at once, in the order that it would give them one by one. Each steady stream
 * writes out its frames up to one moment, stepping over other workers', and those runs are merged with no
 * branch to guess. It takes only frames that are due, so nothing has to be put back when a run is steered. */
#pragma once

#include "traffic/schedule/merge.h"

typedef struct pks_window pks_window;

/* For a merge of interleaved streams. */
pks_window *pks_window_new(const pks_program *program, uint32_t worker, uint32_t workers);
void pks_window_free(pks_window *window);

/* Call it when the window is empty and a batch has begun. Gives how many frames of all workers it has taken:
 * at most `max_frames`, and none where too few are due to be worth it. */
uint64_t pks_window_fill(pks_window *window, pks_merge *merge, uint64_t now_ns, uint64_t max_frames);

bool pks_window_is_empty(const pks_window *window);
uint64_t pks_window_due_ns(const pks_window *window);

/* The streams of up to PKS_BATCH_FRAMES frames that are due by `now_ns`. */
size_t pks_window_take(pks_window *window, uint64_t now_ns, uint32_t *streams);
