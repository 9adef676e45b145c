/* One trial on a started session: learning frames, the load, the wait for frames in flight, and the findings.
 */
#pragma once

#include "session/loop.h"

typedef struct {
    pks_run run;
    pks_history history; /* of all its legs together */
    unsigned findings;
    GPtrArray *reasons;
} pks_trial;

typedef struct {
    const char *phase; /* for the live line */
    pks_load load;
    uint64_t learning_ns; /* from the learning frames to the load */
    uint64_t patience_ns; /* for frames in flight; 0: --settle */
    bool takes_any_rate;  /* so the sender cannot fall short */
    bool is_policed; /* over the committed rate: loss and delay are measured, and not held against the link */
    bool is_service; /* Y.1564: max-jitter limits PDV, and availability is judged */
    bool awaits_outage; /* so a lost carrier does not end it */
    bool is_search;     /* one of many, so a doubt about it may be settled by a second try alone */
} pks_trial_request;

/* NULL only if the trial could not begin. A short trial that nothing spoilt but a stall of the sender is run
 * again, a few times; one whose loss may come from catching up is run again without that. */
pks_trial *pks_trial_run(pks_session *session, const pks_trial_request *request, GError **error);
void pks_trial_free(pks_trial *trial);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_trial, pks_trial_free)
