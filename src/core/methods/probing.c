#include "methods/probing.h"

#include "base/clock.h"

#define LEAST_PATIENCE_NS (50 * PKS_NS_PER_MS)

enum {
    PATIENCE_IN_DELAYS = 3
};

pks_trial *pks_procedure_probe(pks_procedure *procedure, pks_session *session, const pks_probing *probing)
{
    g_autofree double *pps = pks_stream_rates(session->config, 0, 0);
    pps[probing->stream] = probing->pps;
    uint64_t limit_ns =
        (uint64_t)((double)(probing->frames * PKS_NS_PER_S) / probing->pps) + probing->slack_ns;
    pks_trial_request request = {.phase = probing->phase,
                                 .load = {.stream_pps = pps,
                                          .count = probing->frames,
                                          .duration_ns = limit_ns,
                                          .never_catches_up = true,
                                          .probe = probing->probe},
                                 .patience_ns = probing->patience_ns,
                                 .takes_any_rate = true};
    request.load.probe.kind = probing->probe.kind ?: PKS_PROBE_OWN;
    g_autoptr(pks_trial) trial = pks_procedure_trial(procedure, session, &request);
    return trial && !(trial->findings & PKS_FOUND_CUT_SHORT) && !session->progress.observer->should_stop()
               ? g_steal_pointer(&trial)
               : NULL;
}

uint64_t pks_probing_patience_ns(const pks_session *session, const pks_trial *trial)
{
    return MIN(LEAST_PATIENCE_NS + PATIENCE_IN_DELAYS * trial->run.drained_ns, session->config->settle_ns);
}
