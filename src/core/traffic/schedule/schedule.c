#include "traffic/schedule/schedule.h"

#include "traffic/schedule/merge.h"
#include "traffic/schedule/round_robin.h"
#include "traffic/schedule/window.h"

enum {
    /* A worker whose share of a replay comes seldom must still look up now and then. */
    MAX_FRAMES_PASSED_OVER = 4 * PKS_MAX_THREADS * PKS_BATCH_FRAMES
};

struct pks_schedule {
    const pks_program *program;
    uint32_t stream_count, worker, workers;
    pks_round_robin *round_robin; /* either this, or the rest */

    pks_merge *merge;
    /* In random order the times stay even: they come from `merge`, and the frames from here. */
    pks_merge *shuffled_merge;
    pks_window *window; /* of frames that have left the merge; NULL where it cannot serve */
    uint64_t frames_left;
    uint32_t streams[PKS_BATCH_FRAMES];
    pks_replay_frame frames[PKS_BATCH_FRAMES];
    uint64_t times_ns[PKS_BATCH_FRAMES];
};

pks_schedule *pks_schedule_new(const pks_program *program, uint32_t worker, uint32_t workers, GError **error)
{
    g_autoptr(pks_schedule) schedule = g_new(pks_schedule, 1);
    *schedule = (pks_schedule){.program = program,
                               .stream_count = program->stream_count,
                               .worker = worker,
                               .workers = workers,
                               .frames_left = program->max_frames};
    if (!program->link.is_offline && (schedule->round_robin = pks_round_robin_new(program, worker, workers)))
        return g_steal_pointer(&schedule);

    if (!program->link.is_offline && program->order == PKS_ORDER_INTERLEAVE)
        schedule->window = pks_window_new(program, worker, workers);
    bool is_random = program->order == PKS_ORDER_RANDOM;
    bool has_times = !program->intended.is_flat_out;
    if (!(schedule->merge = pks_merge_new(program, worker, workers, is_random && !has_times, error)))
        return NULL;
    if (is_random && has_times &&
        !(schedule->shuffled_merge = pks_merge_new(program, worker, workers, true, error)))
        return NULL;
    return g_steal_pointer(&schedule);
}

void pks_schedule_free(pks_schedule *schedule)
{
    if (!schedule)
        return;
    g_clear_pointer(&schedule->round_robin, pks_round_robin_free);
    g_clear_pointer(&schedule->merge, pks_merge_free);
    g_clear_pointer(&schedule->shuffled_merge, pks_merge_free);
    g_clear_pointer(&schedule->window, pks_window_free);
    g_free(schedule);
}

void pks_schedule_heed(pks_schedule *schedule, const atomic_bool *stop)
{
    if (schedule->merge)
        pks_merge_heed(schedule->merge, stop);
    if (schedule->shuffled_merge)
        pks_merge_heed(schedule->shuffled_merge, stop);
}

/* A merge takes over from a round robin at its next slot. */
static void leave_round(pks_schedule *schedule)
{
    uint32_t count = schedule->stream_count;
    uint64_t next = pks_round_robin_next_slot(schedule->round_robin);
    schedule->merge = pks_merge_new(schedule->program, schedule->worker, schedule->workers, false, NULL);
    schedule->window = pks_window_new(schedule->program, schedule->worker, schedule->workers);
    schedule->frames_left -= MIN(next, schedule->frames_left);
    for (uint32_t i = 0; i < count; i++) {
        uint64_t frames = (next + count - 1 - i) / count;
        pks_replay_frame frame = pks_round_robin_next_frame(schedule->round_robin);
        frame.number = frames;
        pks_merge_skip(schedule->merge, i, &frame,
                       pks_round_robin_time_ns(schedule->round_robin, frames * count + i));
    }
    g_clear_pointer(&schedule->round_robin, pks_round_robin_free);
}

void pks_schedule_steer(pks_schedule *schedule, const pks_steering *change, uint64_t now_ns,
                        bool *has_deadlines, bool *is_flat_out)
{
    if (schedule->round_robin)
        leave_round(schedule);
    pks_merge_steer(schedule->merge, change, now_ns, has_deadlines, is_flat_out);
}

uint64_t pks_schedule_due_ns(const pks_schedule *schedule)
{
    if (schedule->round_robin)
        return pks_round_robin_due_ns(schedule->round_robin);
    if (schedule->window && !pks_window_is_empty(schedule->window))
        return pks_window_due_ns(schedule->window);
    return schedule->frames_left ? pks_merge_due_ns(schedule->merge) : PKS_FOREVER;
}

static size_t take_merged(pks_schedule *schedule, uint64_t now_ns, GError **error)
{
    /* A replay keeps only so many frames valid, whoever sends them. */
    size_t count = 0, foreign_count = 0, passed_over = 0;
    pks_merged_frame next;
    while (count + foreign_count < PKS_BATCH_FRAMES && passed_over < MAX_FRAMES_PASSED_OVER &&
           schedule->frames_left && pks_merge_next(schedule->merge, now_ns, &next, error)) {
        uint64_t time_ns = next.time_ns;
        if (schedule->shuffled_merge && !pks_merge_next(schedule->shuffled_merge, PKS_FOREVER, &next, error))
            break;
        schedule->frames_left--;
        foreign_count += next.is_foreign;
        passed_over += !next.is_ours;
        if (!next.is_ours || next.is_foreign)
            continue;
        schedule->streams[count] = next.stream;
        schedule->frames[count] = next.frame;
        schedule->times_ns[count++] = time_ns;
    }
    return count;
}

/* Whether the window has frames to give. */
static bool begin_batch(pks_schedule *schedule, uint64_t now_ns)
{
    pks_window *window = schedule->window;
    pks_merge_begin_batch(schedule->merge, now_ns);
    if (window && pks_window_is_empty(window))
        schedule->frames_left -= pks_window_fill(window, schedule->merge, now_ns, schedule->frames_left);
    return window && !pks_window_is_empty(window);
}

bool pks_schedule_take(pks_schedule *schedule, uint64_t now_ns, pks_slots *slots, GError **error)
{
    *slots = (pks_slots){.streams = schedule->streams, .is_one_stream = schedule->stream_count == 1};
    if (schedule->round_robin) {
        slots->frames = schedule->program->streams->replay ? schedule->frames : NULL;
        slots->count = pks_round_robin_take(schedule->round_robin, now_ns, &slots->streams, schedule->frames);
        return true;
    }
    if (begin_batch(schedule, now_ns)) {
        slots->count = pks_window_take(schedule->window, now_ns, schedule->streams);
        return true;
    }
    GError *failure = NULL;
    slots->count = take_merged(schedule, now_ns, &failure);
    slots->frames = schedule->frames;
    slots->times_ns = schedule->times_ns;
    if (failure)
        g_propagate_error(error, failure);
    return !failure;
}

bool pks_schedule_is_held(const pks_schedule *schedule)
{
    return schedule->merge && pks_merge_is_held(schedule->merge);
}

void pks_schedule_pass_turns(pks_schedule *schedule, bool is_over)
{
    if (schedule->merge)
        pks_merge_pass_turns(schedule->merge, is_over);
}

uint64_t pks_schedule_end_ns(const pks_schedule *schedule)
{
    if (schedule->round_robin)
        return pks_round_robin_end_ns(schedule->round_robin);
    /* Where --count ended the run, the last gap ends when the next frame would have gone. */
    return MIN(pks_merge_end_ns(schedule->merge), pks_merge_due_ns(schedule->merge));
}

bool pks_schedule_stream_end_ns(const pks_schedule *schedule, uint32_t stream, uint64_t *end_ns)
{
    if (schedule->merge)
        *end_ns = pks_merge_stream_end_ns(schedule->merge, stream);
    return schedule->merge;
}
