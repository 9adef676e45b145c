/* What the methods of several trials share: one verdict, and the way that they end early. */
#pragma once

#include "session/trial.h"

typedef struct {
    pks_verdict verdict;
    GPtrArray *reasons;
    GPtrArray *departures; /* from the standard's procedure */
    GError *failure;
    bool has_begun;
} pks_procedure;

pks_procedure pks_procedure_make(void);
void pks_procedure_clear(pks_procedure *procedure);

/* NULL if it did not run, for a stop or a failure. */
pks_trial *pks_procedure_trial(pks_procedure *procedure, pks_session *session,
                               const pks_trial_request *request);

/* Counts a trial's findings towards the verdict. */
void pks_procedure_add_findings(pks_procedure *procedure, const char *phase, const pks_trial *trial);

/* For each of the config's written streams, `pps` if it must arrive somewhere and `barred_pps` if not. */
double *pks_stream_rates(const pks_config *config, double pps, double barred_pps);

#define PKS_BARRED_PPS 100.0

/* The streams that must not arrive have nothing to measure, so they get a trial of their own, if there are
 * any. False ends the procedure. */
bool pks_procedure_try_barred(pks_procedure *procedure, pks_session *session, uint32_t frame_bytes);

/* False, with the failure, if nothing was sent. */
bool pks_procedure_end(pks_procedure *procedure, bool is_whole, GError **error);
