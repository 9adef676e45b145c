/* Says which frames one worker sends, and when. Every worker follows the same schedule and keeps its own
 * share, so the frames and their times do not depend on the number of workers. Times count from the start of
 * the run and are handed in: there is no clock here. */
#pragma once

#include "traffic/replay/replay.h"
#include "traffic/schedule/steering.h"

typedef struct pks_schedule pks_schedule;

/* A batch of frames to send. It is valid until the next one is taken. */
typedef struct {
    size_t count;
    const uint32_t *streams;
    bool is_one_stream;
    const pks_replay_frame *frames; /* NULL where each frame is just its template's next */
    /* NULL where the times are of no interest: on a port, with no frame skipped and no stream that starts or
     * ends apart from the others. */
    const uint64_t *times_ns;
} pks_slots;

pks_schedule *pks_schedule_new(const pks_program *program, uint32_t worker, uint32_t workers, GError **error);
void pks_schedule_free(pks_schedule *schedule);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_schedule, pks_schedule_free)

/* A replay that is waiting for the disk ends when `stop` is set. */
void pks_schedule_heed(pks_schedule *schedule, const atomic_bool *stop);

/* From `now_ns` on. It tells whether any stream has deadlines then, and whether any is flat out. */
void pks_schedule_steer(pks_schedule *schedule, const pks_steering *change, uint64_t now_ns,
                        bool *has_deadlines, bool *is_flat_out);

/* No frame is due before this; PKS_FOREVER when none is left. */
uint64_t pks_schedule_due_ns(const pks_schedule *schedule);

/* Up to PKS_BATCH_FRAMES frames that are due by `now_ns`; maybe none. It fails if a capture cannot be read.
 */
bool pks_schedule_take(pks_schedule *schedule, uint64_t now_ns, pks_slots *slots, GError **error);

/* The halves of a split capture follow one schedule on two ports, and each holds a frame back until the other
 * has sent those before it. Pass the turns once a batch is sent, and with `is_over` when no more will be. */
bool pks_schedule_is_held(const pks_schedule *schedule);
void pks_schedule_pass_turns(pks_schedule *schedule, bool is_over);

/* Once none is left: the end of the last frame's gap, or of the run's duration if that cut it short. */
uint64_t pks_schedule_end_ns(const pks_schedule *schedule);

/* The end of a stream's last frame's gap; PKS_FOREVER if it has frames left. False where the streams go in
 * rounds, and so start and end together. */
bool pks_schedule_stream_end_ns(const pks_schedule *schedule, uint32_t stream, uint64_t *end_ns);
