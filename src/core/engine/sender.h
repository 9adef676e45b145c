/* Runs a program into a port, one pinned worker a queue. One thread controls a sender. */
#pragma once

#include "engine/pacer.h"
#include "port/port.h"
#include "traffic/program.h"

typedef struct pks_sender pks_sender;

typedef struct {
    uint32_t threads; /* the port has at least as many queues */
    const char *cpus; /* may be NULL */
    double catch_up;  /* how far over its rate a stream may go to make up lost time: 0.1 is 10% */
    pks_pacing pacing;
    uint32_t run_id;       /* for signatures */
    int64_t utc_offset_ns; /* added to the monotonic clock to give a signature's send time */
} pks_sender_options;

typedef struct {
    uint64_t frames, bytes; /* that the port took, less those that failed */
    uint64_t failed;        /* taken, but missing from the device's counters; in the final totals only */
    uint64_t skipped;       /* oversize=skip */
    /* What its rates are taken over; in the final totals only. For a stream that is its own time: from its
     * start to the end of its last frame's gap, or to the end of the run if that came first. */
    uint64_t elapsed_ns;
} pks_tx_counts;

/* The parts ran side by side, so the sum has the longer time. */
void pks_tx_counts_add(pks_tx_counts *sum, const pks_tx_counts *part);

typedef struct {
    pks_tx_counts total;
    uint32_t stream_count;
    pks_tx_counts *streams;
    uint64_t elapsed_ns; /* what rates are taken over: from the start to the end of the last frame's gap */
    uint64_t behind_ns;  /* how much of that the paced streams are behind their schedule */

    /* In the final totals only. */
    uint64_t started_utc_ns, first_frame_utc_ns, last_frame_utc_ns;
    uint64_t longest_stall_ns; /* the most that a frame was late, beyond time already lost */
    uint64_t caught_up_ns;     /* lost time that was made up by sending faster than asked */
    uint64_t port_full_ns;     /* spent waiting for the port to take frames, by the worker that waited most */
    bool was_stopped;          /* by pks_sender_stop or an error */
    pks_port_counters device;  /* the change over the run */
} pks_tx_totals;

/* Reads the run options threads, cpus and catch-up, and picks a run id. `threads` is settled against the
 * program and the port; where the user gave none it is at most `auto_thread_limit`. `options->cpus`
 * points into the plan. */
bool pks_sender_options_from_plan(const pks_plan *plan, const pks_program *program, const pks_port_info *port,
                                  uint32_t auto_thread_limit, pks_sender_options *options,
                                  GPtrArray *warnings, GError **error);

/* The sending half of what the port must be started with. */
pks_port_needs pks_sender_port_needs(const pks_program *program, const pks_sender_options *options);

/* The default-route guard: fails with PKS_ERROR_GUARD. The caller skips it for --force. */
bool pks_sender_check_guard(const pks_program *program, const pks_port_info *port, GError **error);

/* For a fast run to the default MAC address, which no switch has learnt. */
void pks_sender_warn_of_flooding(const pks_program *program, GPtrArray *warnings);

/* The port is started; it and the program outlive the sender. */
pks_sender *pks_sender_start(const pks_program *program, pks_port *port, const pks_sender_options *options,
                             GError **error);

/* True once the run is over. It also watches the link, so call it at least every 100 ms. */
bool pks_sender_wait(pks_sender *sender, uint64_t timeout_ns);
void pks_sender_stop(pks_sender *sender);

/* The totals so far; valid until the next call on this sender. */
const pks_tx_totals *pks_sender_totals(pks_sender *sender);

/* Waits for the end, checks the counts against the device's, and commits the port. False if the port failed
 * during the run; pks_sender_totals gives the final totals either way. */
bool pks_sender_finish(pks_sender *sender, GPtrArray *warnings, GError **error);

/* After the finish: how many frames of a stream one worker handed to the port, failed ones included. They
 * are the first of that worker's share (pks_program_worker_of), and signed 0, 1, 2, ... */
uint64_t pks_sender_worker_frames(const pks_sender *sender, uint32_t worker, uint32_t stream);

void pks_sender_free(pks_sender *sender);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_sender, pks_sender_free)

/* The share of the asked rate that was offered, from 0 to 1. */
double pks_tx_totals_rate_share(const pks_tx_totals *totals);
