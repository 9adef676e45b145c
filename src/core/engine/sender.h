/* Runs a program into a port, one worker a queue; sender_pool.h gives the workers their threads. */
#pragma once

#include "engine/pacer.h"
#include "host/cpus.h"
#include "measure/results.h"
#include "port/port.h"
#include "traffic/schedule/steering.h"

typedef struct pks_sender pks_sender;

typedef struct {
    uint32_t threads;          /* the port has at least as many queues */
    const pks_cpu_claim *cpus; /* may be NULL */
    bool is_favoured;          /* over other programs */
    bool outlasts_link;  /* what a port with no carrier refuses counts as sent, and the schedule goes on */
    bool may_be_refused; /* a port that takes no frame has not failed */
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
    uint64_t elapsed_ns; /* what rates are taken over: from the start to the end of the last frame's gap */
    uint64_t behind_ns;  /* how much of that the paced streams are behind their schedule */

    /* In the final totals only. */
    uint64_t started_utc_ns, first_frame_utc_ns, last_frame_utc_ns;
    uint64_t longest_stall_ns; /* the most that a frame was late, beyond time already lost */
    uint64_t held_up_ns;       /* all stalls that are too long for the sender's own work to explain */
    uint64_t caught_up_ns;     /* lost time that was made up by sending faster than asked */
    uint64_t port_full_ns;     /* spent waiting for the port to take frames, by the worker that waited most */
    uint64_t device_frames, device_errors; /* by the device's own counters, if it has them */
    bool has_device_counters;
    bool was_stopped; /* by pks_sender_stop or an error */

    uint32_t stream_count;
    pks_tx_counts *streams;
} pks_tx_totals;

/* How many workers the program gets; 0 on an error. Where the user gave no number it is at most `limit`.
 * `cpus` may be NULL. */
uint32_t pks_sender_threads(const pks_program *program, const pks_port_info *port, const char *cpus,
                            uint32_t limit, GPtrArray *warnings, GError **error);

/* The sending half of what the port must be started with. */
pks_port_needs pks_sender_port_needs(const pks_program *program, uint32_t threads);

/* The default-route guard: fails with PKS_ERROR_GUARD. The caller skips it for --force. */
bool pks_sender_check_guard(const pks_program *program, const pks_port_info *port, GError **error);

/* The same, and the link's speed, for a rate that is asked for during a run. */
bool pks_sender_check_new_rate(const pks_program *program, const pks_port_info *port, double wire_bps,
                               bool is_flat_out, GError **error);

/* For a fast run to the default MAC address, which no switch has learnt. */
void pks_sender_warn_of_flooding(const pks_program *program, GPtrArray *warnings);

/* The port is started; it and the program outlive the sender. */
pks_sender *pks_sender_new(const pks_program *program, pks_port *port, const pks_sender_options *options);

/* Any thread may call these. A sender that has ended is not stopped. */
bool pks_sender_has_ended(const pks_sender *sender);
void pks_sender_stop(pks_sender *sender);
void pks_sender_note_link(pks_sender *sender, bool is_up);

/* For a steerable program. Its workers follow within milliseconds. It refuses what the start of a run would.
 */
bool pks_sender_steer(pks_sender *sender, const pks_steering *change, GError **error);

/* The totals so far; valid until the next call on this sender. */
const pks_tx_totals *pks_sender_totals(pks_sender *sender);

/* Once its pool is freed: checks the counts against the device's. False if the port failed during the run;
 * pks_sender_totals gives the final totals either way. */
bool pks_sender_finish(pks_sender *sender, GPtrArray *warnings, GError **error);

/* What each worker has handed to the port, failed frames included. */
pks_sent *pks_sender_sent(pks_sender *sender);

void pks_sender_free(pks_sender *sender);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_sender, pks_sender_free)

/* Zeroed. These totals, like copied ones, are one block for g_free. */
pks_tx_totals *pks_tx_totals_new(uint32_t stream_count);
pks_tx_totals *pks_tx_totals_copy(const pks_tx_totals *totals);

/* The share of the asked rate that was offered, from 0 to 1. */
double pks_tx_totals_rate_share(const pks_tx_totals *totals);
