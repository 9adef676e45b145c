/* The one run loop: start together, tick, stop, drain. Every command that opens a port goes through it. */
#pragma once

#include "session/session.h"

typedef struct {
    const char *phase;    /* for the live line; NULL for a probe, which shows nothing and waits for nothing */
    uint64_t learning_ns; /* from the learning frames to the load */
    uint64_t patience_ns; /* for frames in flight; 0: --settle */
    bool keeps_to_clock;  /* intervals end on whole seconds of UTC */
    pks_history *history; /* may be NULL */

    /* Asked at each tick; may be NULL. `waited_ns` leaves out any time for which the process was stopped. */
    bool (*is_over)(void *context, const pks_run *run, uint64_t waited_ns);
    void *context;
} pks_loop;

bool pks_session_announce(pks_session *session, const pks_run *run, GError **error);

/* False if the run could not begin. A later failure is left in the run, beside its counts. */
bool pks_session_run(pks_session *session, pks_run *run, const pks_loop *loop, GError **error);

/* For an observer's on_tick: shows the run so far as one sample, or false if none goes on. A run that only
 * listens ends its interval early in place of that. */
bool pks_session_look(pks_session *session, void (*show)(void *context, const pks_sample *sample),
                      void *context);

/* Likewise: changes the streams of this name, or the copies that a pattern made of one. `setting` is rate,
 * data-rate, gap or ipg, for PKS_SET_PACE. A refusal leaves the run as it was. */
bool pks_session_steer(pks_session *session, const char *name, pks_steering_action action,
                       const char *setting, const char *value, GError **error);

/* Makes a run's counts and events from its ports' snapshots. */
void pks_run_gather(pks_run *run, bool is_final);
