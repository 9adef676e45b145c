/* The send loop of one queue. */
#pragma once

#include <stdatomic.h>

#include "engine/pacer.h"
#include "engine/precedence.h"
#include "engine/sender.h"
#include "traffic/render/renderer.h"

/* Only the worker writes these, so plain loads and stores are enough for another thread to read them. */
typedef struct {
    _Atomic uint64_t frames, bytes; /* handed to the port */
    _Atomic uint64_t skipped;
} pks_worker_counts;

typedef struct {
    uint64_t start_ns, end_ns;
} pks_time_span;

typedef struct {
    _Alignas(64) pks_sender *sender;
    uint32_t index;
    pks_tx_queue *queue;
    pks_schedule *schedule;
    pks_buffer_cache cache;
    pks_renderer *renderer;
    pks_pacer pacer;
    pks_precedence *precedence; /* of its thread */
    uint64_t reviewed_setbacks; /* the pacer's, when that was last reviewed */
    bool is_offline, signs, shares_thread;
    bool has_deadlines, is_flat_out; /* as in the program, until it is steered */
    uint32_t steering_count;
    uint64_t offline_now_ns;
    uint64_t last_chance_ns; /* a run with a duration sends nothing after this */

    pks_worker_counts *counts; /* for each stream */
    pks_time_span
        *sent_spans; /* for each stream, from its first batch to its last; not kept in a round robin */
    _Atomic uint64_t slip_ns;

    /* Results, once pks_workers_run has returned. Times count from the start. */
    uint64_t first_frame_ns, last_frame_ns; /* PKS_FOREVER and 0 if there was none */
    uint64_t elapsed_ns, behind_ns, port_full_ns;
    uint64_t reached_ns; /* of the schedule */
    bool has_ended, sent_all;
    bool ended_refused; /* its time ran out with the port taking nothing */
    GError *error;
} pks_worker;

struct pks_sender {
    const pks_program *program;
    pks_sender_options options;
    uint64_t start_ns; /* on the monotonic clock */
    atomic_bool stop, link_is_down, has_lost_link;
    _Atomic uint32_t ended_workers, steering_count;
    GMutex steering_lock;
    GArray *steering;            /* pks_steering, in order */
    double asked_bps, owed_bits; /* since the last change; not sent for falling behind before it */
    uint64_t owed_until_ns;      /* how far behind it was then */

    pks_port *port;
    pks_worker *workers;
    pks_port_counters device_at_start;
    bool is_finished;
    pks_tx_totals totals;
};

/* Allocates all that the loop needs. A failure is left in worker->error. */
void pks_worker_prepare(pks_worker *worker, bool shares_thread);
/* Runs the workers of one thread to their ends. */
void pks_workers_run(pks_worker *const *workers, size_t count);
/* After the run: a stream's own time. It ends at PKS_FOREVER if the stream lasted as long as the run. */
pks_time_span pks_worker_stream_span(const pks_worker *worker, uint32_t stream);
void pks_worker_clear(pks_worker *worker);

/* How much lateness its pacer makes up at once. */
uint64_t pks_worker_tolerance_ns(const pks_worker *worker);

static inline bool pks_worker_is_stopped(const pks_worker *worker)
{
    return atomic_load_explicit(&worker->sender->stop, memory_order_relaxed);
}

/* From the start of the run. */
static inline uint64_t pks_worker_time_ns(const pks_worker *worker)
{
    return worker->is_offline ? worker->offline_now_ns : pks_monotonic_ns() - worker->sender->start_ns;
}
