/* What meter.c and meter_trains.c write, and meter_read.c reads. */
#pragma once

#include <stdatomic.h>

#include "measure/compare/checker.h"
#include "measure/meter.h"
#include "measure/stream_counters.h"

typedef struct {
    /* The feeding thread's alone. */
    pks_checker *checker;                     /* NULL with no program */
    pks_sum_recipe *recipes[PKS_MAX_STREAMS]; /* in its place */
    pks_flow_table flows;
    uint64_t frames_in_trains;
    uint32_t batches_without_trains; /* in a row, of those that were searched */
    uint32_t batches_to_skip;        /* before the next search */

    GMutex lock; /* over the rest; only a reader ever contends for it */
    uint64_t arrived, foreign, other_runs, icmp_errors, icmp_mtu, fragments, bpdus;
    char *icmp_error;
    pks_stream_counters *counters[PKS_MAX_STREAMS];
} pks_meter_queue;

struct pks_meter {
    pks_rx_setup setup;
    uint32_t planned_streams; /* 0: unknown */
    _Atomic uint32_t run_key; /* the run id and its number of workers; 0 until its first frame */
    uint32_t queue_count;
    pks_meter_queue *queues[PKS_MAX_THREADS];
    _Atomic uint32_t
        centres_ticks[PKS_MAX_STREAMS]; /* see pks_delay_spread; 0 until the stream's first frame */
    pks_tracker *tracker;
};

enum {
    PKS_RUN_KEY_WORKERS_BITS = 7
};

static inline uint32_t pks_run_key_id(uint32_t run_key)
{
    return run_key >> PKS_RUN_KEY_WORKERS_BITS;
}

static inline uint32_t pks_run_key_workers(uint32_t run_key)
{
    return run_key & ((1U << PKS_RUN_KEY_WORKERS_BITS) - 1);
}

static inline uint32_t pks_meter_stream_limit(const pks_meter *meter)
{
    return meter->planned_streams ? meter->planned_streams : PKS_MAX_STREAMS;
}

/* With the queue's lock. `chosen` and the result have a bit for each frame, as pks_meter_count's has. */
uint64_t pks_meter_count_one_by_one(pks_meter *meter, uint32_t queue_index, const pks_rx_frame *frames,
                                    uint64_t chosen);
