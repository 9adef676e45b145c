/* What meter.c writes and meter_read.c reads. */
#pragma once

#include <stdatomic.h>

#include "measure/compare/checker.h"
#include "measure/meter.h"
#include "measure/tally.h"

typedef struct {
    /* The feeding thread's alone. */
    pks_checker *checker;                     /* NULL with no program */
    pks_sum_recipe *recipes[PKS_MAX_STREAMS]; /* in its place */
    pks_flow_table flows;

    GMutex lock; /* over the rest; only a reader ever contends for it */
    uint64_t arrived, foreign, other_runs, icmp_errors, icmp_mtu, fragments, bpdus;
    char *icmp_error;
    pks_tally *tallies[PKS_MAX_STREAMS];
} pks_meter_queue;

struct pks_meter {
    pks_rx_setup setup;
    uint32_t planned_streams; /* 0: unknown */
    _Atomic uint32_t run_key; /* the run id and its number of workers; 0 until its first frame */
    uint32_t queue_count;
    pks_meter_queue *queues[PKS_MAX_THREADS];
    _Atomic uint32_t
        centres_ticks[PKS_MAX_STREAMS]; /* see pks_delay_spread; 0 until the stream's first frame */
    pks_ledger *ledger;
};
