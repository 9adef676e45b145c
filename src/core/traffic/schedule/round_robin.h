/* The order of streams that all send alike: one after another, evenly spaced. It gives what a merge would, by
 * arithmetic, so its cost does not grow with the number of streams or workers. A lone replay from memory is
 * one too. */
#pragma once

#include "traffic/compiled.h"

typedef struct pks_round_robin pks_round_robin;

/* NULL unless the program is of that kind. */
pks_round_robin *pks_round_robin_new(const pks_program *program, uint32_t worker, uint32_t workers);
void pks_round_robin_free(pks_round_robin *round);

/* Slot g is frame g / N of stream g % N. */
uint64_t pks_round_robin_next_slot(const pks_round_robin *round);          /* of this worker */
pks_replay_frame pks_round_robin_next_frame(const pks_round_robin *round); /* zeroed unless it is a replay */
uint64_t pks_round_robin_time_ns(const pks_round_robin *round, uint64_t slot);

/* When this worker's next frame is due; PKS_FOREVER when it has none left. */
uint64_t pks_round_robin_due_ns(const pks_round_robin *round);

/* The streams of this worker's next frames that are due by `now_ns`, up to PKS_BATCH_FRAMES of them. The
 * result is valid until the round robin is freed. A replay also fills `frames`, but for their gaps. */
size_t pks_round_robin_take(pks_round_robin *round, uint64_t now_ns, const uint32_t **streams,
                            pks_replay_frame *frames);

uint64_t pks_round_robin_end_ns(const pks_round_robin *round);
