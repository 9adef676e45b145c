#include "methods/procedure.h"

#include "base/clock.h"

#define MAX_BARRED_NS (10 * PKS_NS_PER_S)

pks_procedure pks_procedure_make(void)
{
    return (pks_procedure){.reasons = g_ptr_array_new_with_free_func(g_free),
                           .departures = g_ptr_array_new_with_free_func(g_free)};
}

void pks_procedure_clear(pks_procedure *procedure)
{
    g_ptr_array_unref(procedure->reasons);
    g_ptr_array_unref(procedure->departures);
    g_clear_error(&procedure->failure);
}

pks_trial *pks_procedure_trial(pks_procedure *procedure, pks_session *session,
                               const pks_trial_request *request)
{
    if (session->progress.observer->should_stop())
        return NULL;
    pks_trial *trial = pks_trial_run(session, request, &procedure->failure);
    procedure->has_begun |= trial != NULL;
    if (trial && trial->run.failure)
        procedure->failure = g_error_copy(trial->run.failure);
    return trial;
}

void pks_procedure_add_findings(pks_procedure *procedure, const char *phase, const pks_trial *trial)
{
    procedure->verdict = MAX(procedure->verdict, pks_verdict_of(trial->findings));
    /* That the test was cut short is said once, at its end. */
    if (trial->findings & PKS_FOUND_CUT_SHORT && pks_verdict_of(trial->findings) != PKS_FAIL)
        return;
    for (guint i = 0; i < trial->reasons->len; i++)
        pks_warn(procedure->reasons, "%s: %s", phase, (const char *)trial->reasons->pdata[i]);
}

double *pks_stream_rates(const pks_config *config, double pps, double barred_pps)
{
    double *rates = g_new(double, config->streams->len);
    for (guint i = 0; i < config->streams->len; i++)
        rates[i] = pks_config_stream(config, i)->to ? pps : barred_pps;
    return rates;
}

bool pks_procedure_try_barred(pks_procedure *procedure, pks_session *session, uint32_t frame_bytes)
{
    const pks_config *config = session->config;
    g_autofree double *pps = pks_stream_rates(config, 0, PKS_BARRED_PPS);
    bool has_any = false;
    for (guint i = 0; i < config->streams->len; i++) {
        has_any |= pps[i] != 0;
        pps[i] = pps[i] != 0 && pks_config_stream(config, i)->spec->pace ? PKS_AS_WRITTEN : pps[i];
    }
    if (!has_any)
        return true;
    pks_trial_request request = {.phase = "Isolation",
                                 .load = {.frame_bytes = frame_bytes,
                                          .stream_pps = pps,
                                          .duration_ns = MIN(config->method.trial_ns, MAX_BARRED_NS)}};
    g_autoptr(pks_trial) trial = pks_procedure_trial(procedure, session, &request);
    if (!trial)
        return false;
    pks_procedure_add_findings(procedure, request.phase, trial);
    pks_progress_tell(&session->progress, "%s: %s", request.phase,
                      pks_verdict_name(pks_verdict_of(trial->findings)));
    return !(trial->findings & PKS_FOUND_CUT_SHORT);
}

bool pks_procedure_end(pks_procedure *procedure, bool is_whole, GError **error)
{
    if (procedure->failure && !procedure->has_begun) {
        g_propagate_error(error, g_steal_pointer(&procedure->failure));
        return false;
    }
    if (is_whole)
        return true;
    procedure->verdict = MAX(procedure->verdict, PKS_INCONCLUSIVE);
    if (procedure->failure)
        pks_warn(procedure->reasons, "the test broke off: %s", procedure->failure->message);
    else
        pks_warn(procedure->reasons, "the test was stopped before its end");
    return true;
}
