/* One trial on a started rig: learning frames, the load, the wait for frames in flight, and the findings. */
#pragma once

#include "accept/availability.h"
#include "accept/rig.h"
#include "accept/verdict.h"

/* One direction of it. The arrays have an element for each stream of the program. */
typedef struct {
    const pks_direction *direction;
    pks_program *program;
    pks_stream_limits *limits;
    pks_availability *availability;
    pks_tx_totals *tx;
    pks_rx_results *rx;
    pks_evidence evidence;
} pks_leg;

typedef struct {
    uint32_t leg_count;
    pks_leg legs[PKS_MAX_DIRECTIONS];
    pks_history history; /* of all its legs together */
    unsigned findings;
    GPtrArray *reasons;
    GError *failure; /* of a port or a far end; the rig is then of no more use */
} pks_trial;

typedef struct {
    const char *phase; /* for the live line */
    pks_load load;
    uint64_t learning_ns; /* from the learning frames to the load */
    bool is_policed; /* over the committed rate: loss and delay are measured, and not held against the link */
    bool is_service; /* Y.1564: max-jitter limits PDV, and availability is judged */
    bool is_search;  /* one of many, so a doubt about it may be settled by a second try alone */
} pks_trial_request;

/* NULL only if the trial could not begin. A short trial that nothing spoilt but a stall of the sender is run
 * again, a few times; one whose loss may come from catching up is run again without that. */
pks_trial *pks_trial_run(pks_rig *rig, const pks_trial_request *request, GError **error);
void pks_trial_free(pks_trial *trial);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_trial, pks_trial_free)

/* Waits, unless the user asks to stop. */
void pks_rig_rest(const pks_rig *rig, uint64_t duration_ns);
