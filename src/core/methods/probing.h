/* Short trials that ask whether one stream's path takes a kind of frame. Their loss is an answer, and no
 * fault. */
#pragma once

#include "methods/procedure.h"

typedef struct {
    const char *phase;
    uint32_t stream; /* its place in the config; it may be of the way back */
    pks_probe probe; /* zeroed: the stream's own frames */
    uint64_t frames;
    double pps;
    uint64_t slack_ns; /* how far the sender may fall behind: a port that refuses the frames does for ever */
    uint64_t patience_ns; /* for frames that do not come; 0: --settle */
} pks_probing;

/* As pks_procedure_trial, but also NULL if it was cut short. The trial has one leg, of one stream. */
pks_trial *pks_procedure_probe(pks_procedure *procedure, pks_session *session, const pks_probing *probing);

/* How long to wait on a path whose frames came as they did in `trial`. */
uint64_t pks_probing_patience_ns(const pks_session *session, const pks_trial *trial);
