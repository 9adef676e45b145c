/* Counts what it can of a batch in trains, and leaves the rest to meter.c. */
#include "base/clock.h"
#include "measure/icmp_error.h"
#include "measure/meter_state.h"

enum {
    MAX_SKIPPED_BATCHES = 32
};

/* The frames have one shape, so the first can rule that out for all. */
static bool holds_icmp_error(const pks_train *train)
{
    pks_icmp_error error;
    for (size_t i = 0; pks_may_be_icmp(train->frames[0]) && i < train->count; i++)
        if (pks_icmp_error_read(train->frames[i], train->sizes[i], &error))
            return true;
    return false;
}

static bool check_train(pks_meter_queue *queue, pks_train *train, const pks_precedent **precedent)
{
    const pks_sum_recipe *recipe = queue->recipes[train->stream];
    if (!queue->checker)
        return recipe && pks_train_check_sums(train, recipe) && !holds_icmp_error(train);
    queue->checker->now_s = (uint32_t)(train->latest_ns / PKS_NS_PER_S);
    return pks_checker_check_train(queue->checker, train, precedent) &&
           !(*precedent && holds_icmp_error(train));
}

static bool count_train(pks_meter *meter, uint32_t queue_index, pks_train *train)
{
    pks_meter_queue *queue = meter->queues[queue_index];
    pks_stream_counters *counters =
        train->stream < pks_meter_stream_limit(meter) ? queue->counters[train->stream] : NULL;
    const pks_precedent *precedent = NULL;
    if (!counters || !counters->first_frame_ns || !pks_tracker_awaits(meter->tracker, queue_index, train) ||
        (meter->setup.notes_endpoints && train->first_sequence < PKS_MAX_FLOWS) ||
        !check_train(queue, train, &precedent) || !pks_tracker_book_train(meter->tracker, queue_index, train))
        return false;
    if (precedent)
        pks_checker_count_train(queue->checker, train, precedent);
    uint32_t period_frames = counters->period_frames;
    pks_flow_table_reserve(&queue->flows, train->count);
    pks_stream_counters_add_train(counters, train, &queue->flows, meter->setup.shares_clock);
    if (counters->period_frames != period_frames)
        pks_tracker_note_period(meter->tracker, train->stream, counters->period_frames);
    queue->arrived += train->count;
    queue->frames_in_trains += train->count;
    return true;
}

/* A frame whose signature has to be searched for may be of any lane, so no train is counted across one. */
static uint64_t count_in_trains(pks_meter *meter, uint32_t queue_index, const pks_rx_frame *frames,
                                uint32_t count, uint32_t run_key)
{
    pks_batch_columns batch;
    pks_train room;
    uint64_t left = (uint64_t)pks_bits_mask(count), unsigned_mask = 0;
    for (uint64_t plain =
             pks_batch_read(&batch, frames, count, pks_run_key_id(run_key), pks_run_key_workers(run_key));
         plain;) {
        uint64_t first = plain & -plain, neighbours = plain & ~(plain + first), lanes[PKS_BATCH_FRAMES];
        plain ^= neighbours;
        uint32_t lane_count = pks_batch_sort(&batch, neighbours, lanes);
        if (lane_count && left & (first - 1)) {
            unsigned_mask |= pks_meter_count_one_by_one(meter, queue_index, frames, left & (first - 1));
            left &= -first;
        }
        for (uint32_t i = 0; i < lane_count; i++) {
            pks_train *train = pks_batch_make_train(&batch, lanes[i], &room);
            if (train && count_train(meter, queue_index, train))
                left ^= lanes[i];
        }
    }
    return left ? unsigned_mask | pks_meter_count_one_by_one(meter, queue_index, frames, left)
                : unsigned_mask;
}

uint64_t pks_meter_count(pks_meter *meter, uint32_t queue_index, const pks_rx_frame *frames, size_t count)
{
    pks_meter_queue *queue = meter->queues[queue_index];
    uint32_t run_key = atomic_load_explicit(&meter->run_key, memory_order_relaxed);
    uint64_t unsigned_mask, frames_in_trains = queue->frames_in_trains;
    g_mutex_lock(&queue->lock);
    if (run_key && count >= PKS_MIN_TRAIN_FRAMES && !queue->batches_to_skip) {
        unsigned_mask = count_in_trains(meter, queue_index, frames, (uint32_t)count, run_key);
        /* Some loads never make trains, such as thousands of streams, and should not pay for the search. */
        bool has_found = queue->frames_in_trains != frames_in_trains;
        queue->batches_without_trains = has_found ? 0 : queue->batches_without_trains + 1;
        queue->batches_to_skip = MIN(queue->batches_without_trains / 8, MAX_SKIPPED_BATCHES);
    } else {
        queue->batches_to_skip -= queue->batches_to_skip > 0;
        for (size_t i = 0; i < count; i++)
            __builtin_prefetch(frames[i].bytes + frames[i].captured_bytes - 1);
        unsigned_mask =
            pks_meter_count_one_by_one(meter, queue_index, frames, (uint64_t)pks_bits_mask((uint32_t)count));
    }
    g_mutex_unlock(&queue->lock);
    return unsigned_mask;
}
