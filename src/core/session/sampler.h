/* Cuts a run's counts into intervals for the observer, seconds for availability, and points for its history.
 */
#pragma once

#include "session/loop.h"

typedef struct pks_sampler pks_sampler;

/* Its clock starts here. */
pks_sampler *pks_sampler_new(const pks_session *session, pks_run *run, const pks_loop *loop);
void pks_sampler_free(pks_sampler *sampler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_sampler, pks_sampler_free)

uint64_t pks_sampler_time_ns(const pks_sampler *sampler);

/* Until it wants the run's counts; 0 if it does now. */
uint64_t pks_sampler_wait_ns(const pks_sampler *sampler, uint64_t time_ns);
void pks_sampler_take(pks_sampler *sampler, uint64_t time_ns);

/* See pks_session_look. */
void pks_sampler_look(pks_sampler *sampler, void (*show)(void *context, const pks_sample *sample),
                      void *context);

/* With the final counts, so that the intervals add up to them. */
void pks_sampler_finish(pks_sampler *sampler);
