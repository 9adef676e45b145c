/* The send loop of one queue. */
#pragma once

#include <stdatomic.h>

#include "engine/pacer.h"
#include "engine/sender.h"
#include "traffic/render/renderer.h"

/* What a run's workers share. */
typedef struct {
    const pks_program *program;
    pks_sender_options options;
    uint64_t start_ns; /* on the monotonic clock */
    atomic_bool has_started, stop;
} pks_run;

/* Only the worker writes these, so plain loads and stores are enough for another thread to read them. */
typedef struct {
    _Atomic uint64_t frames, bytes; /* handed to the port */
    _Atomic uint64_t skipped;
} pks_worker_counts;

typedef struct {
    uint64_t start_ns, end_ns;
} pks_time_span;

typedef struct {
    _Alignas(64) pks_run *run;
    uint32_t index;
    pks_tx_queue *queue;
    pks_schedule *schedule;
    pks_stock stock;
    pks_renderer *renderer;
    pks_pacer pacer;
    bool is_offline, signs;
    uint64_t offline_now_ns;
    uint64_t last_chance_ns; /* a run with a duration sends nothing after this */

    uint64_t *next_sequences;  /* for each stream */
    pks_worker_counts *counts; /* for each stream */
    pks_time_span *sent_spans; /* for each stream, from its first batch to its last; not kept in a round */
    _Atomic uint64_t slip_ns;

    /* Results, once pks_worker_run has returned. Times count from the start. */
    uint64_t first_frame_ns, last_frame_ns; /* PKS_FOREVER and 0 if there was none */
    uint64_t elapsed_ns, behind_ns, port_full_ns;
    bool ended_refused; /* its time ran out with the port taking nothing */
    GError *error;
} pks_worker;

/* Allocates all that the loop needs. A failure is left in worker->error. */
bool pks_worker_init(pks_worker *worker, pks_run *run, uint32_t index, pks_tx_queue *queue);
void pks_worker_run(pks_worker *worker);
/* After the run: a stream's own time. It ends at PKS_FOREVER if the stream lasted as long as the run. */
pks_time_span pks_worker_stream_span(const pks_worker *worker, uint32_t stream);
/* Sets worker->error for a port that has taken nothing for so long. */
void pks_worker_fail_stuck(pks_worker *worker, uint64_t waited_ns);
void pks_worker_clear(pks_worker *worker);
