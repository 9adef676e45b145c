/* What the files of y1564 share. Each call that gives false ends the procedure. */
#pragma once

#include "methods/y1564.h"

/* Before a trial: for the learning frames, and for the service's buckets to fill. */
uint64_t pks_service_rest_ns(const pks_session *session, const pks_service_terms *terms);

/* One service alone, at an information rate. `request` gets the rates and that rest. NULL as for
 * pks_procedure_trial. */
pks_trial *pks_service_trial(pks_procedure *procedure, pks_session *session, const pks_service *service,
                             double bps, pks_trial_request request);

pks_step_result pks_step_result_of(const pks_service_step *step, const pks_leg *leg, uint32_t stream);

/* Takes the result over. `reason` may be NULL. */
void pks_service_add_result(pks_procedure *procedure, pks_service *service, const pks_step_result *result,
                            const char *phase, const char *reason);

bool pks_service_run_step(pks_procedure *procedure, pks_session *session, pks_service *service,
                          const pks_service_step *step);

/* Whether it has a burst size, and the ports are fast enough to use that up. */
bool pks_service_can_burst(const pks_service_terms *terms);
uint64_t pks_service_bursts_ns(const pks_service_terms *terms);
bool pks_service_try_bursts(pks_procedure *procedure, pks_session *session, pks_service *service);

#define PKS_CONTROL_STEP_NS (3 * PKS_NS_PER_S) /* about */

bool pks_service_try_control_protocols(pks_procedure *procedure, pks_session *session, pks_service *service);
