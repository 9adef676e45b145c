/* Which control protocols cross a service. */
#include "base/clock.h"
#include "methods/probing.h"
#include "methods/y1564_parts.h"
#include "plan/control_protocols.h"

#define MESSAGE_PPS 100.0
#define SLACK_NS PKS_NS_PER_S

enum {
    MESSAGES = 3, /* the slow protocols allow ten a second between them */
};

static pks_control_result result_of(const pks_session *session, uint32_t protocol, const pks_trial *trial)
{
    const pks_method_options *method = &session->config->method;
    const pks_leg *leg = trial->run.legs;
    const pks_rx_counts *got = &leg->rx->streams->counts;
    pks_control_result result = {.protocol = &pks_control_protocols[protocol],
                                 .direction = leg->from->direction,
                                 .sent = leg->tx->total.frames,
                                 .received = got->frames + got->corrupted,
                                 .is_judged = (method->must_cross | method->must_not_cross) >> protocol & 1};
    result.outcome = got->frames > got->altered                                 ? PKS_CROSSES
                     : result.received                                          ? PKS_CROSSES_CHANGED
                     : !result.sent || trial->findings & PKS_FOUND_TESTER_DROPS ? PKS_MAY_CROSS
                                                                                : PKS_IS_BLOCKED;
    pks_crossing wanted = method->must_cross >> protocol & 1 ? PKS_CROSSES : PKS_IS_BLOCKED;
    result.verdict = !result.is_judged || result.outcome == wanted ? PKS_PASS
                     : result.outcome == PKS_MAY_CROSS             ? PKS_INCONCLUSIVE
                                                                   : PKS_FAIL;
    return result;
}

static void record(pks_procedure *procedure, pks_service *service, const char *prefix,
                   const pks_control_result *result)
{
    static const char *const faults[] = {
        [PKS_MAY_CROSS] = "none came, but the tester dropped frames itself; run the test again",
        [PKS_IS_BLOCKED] = "it does not cross the service (--must-cross)",
        [PKS_CROSSES_CHANGED] = "it crosses the service, and is changed on the way",
        [PKS_CROSSES] = "it crosses the service (--must-not-cross)",
    };
    g_array_append_vals(service->control, result, 1);
    service->verdict = MAX(service->verdict, result->verdict);
    procedure->verdict = MAX(procedure->verdict, result->verdict);
    if (result->verdict != PKS_PASS)
        pks_warn(procedure->reasons, "Service %s, %s: %s%s", service->name, result->protocol->name, prefix,
                 faults[result->outcome]);
}

/* Silence means something only while the service carries its own frames, so they go before and after: a port
 * that BPDU guard has shut blocks everything. */
static bool try_own_frames(pks_procedure *procedure, pks_session *session, pks_probing *probing, bool *came)
{
    probing->probe = (pks_probe){0};
    probing->patience_ns = 0;
    g_autoptr(pks_trial) trial = pks_procedure_probe(procedure, session, probing);
    if (!trial)
        return false;
    *came = trial->run.legs->rx->total.counts.frames;
    probing->patience_ns = pks_probing_patience_ns(session, trial);
    return true;
}

static bool try_direction(pks_procedure *procedure, pks_session *session, pks_service *service,
                          uint32_t stream)
{
    g_autofree char *phase = g_strdup_printf("Service %s, control", service->name), *prefix = NULL;
    pks_probing probing = {
        .phase = phase, .stream = stream, .frames = MESSAGES, .pps = MESSAGE_PPS, .slack_ns = SLACK_NS};
    pks_control_result results[PKS_CONTROL_PROTOCOLS];
    bool is_up;
    if (!try_own_frames(procedure, session, &probing, &is_up))
        return false;
    bool was_up = is_up;
    for (uint32_t i = 0; was_up && i < PKS_CONTROL_PROTOCOLS; i++) {
        probing.probe = (pks_probe){PKS_PROBE_CONTROL, i};
        g_autoptr(pks_trial) trial = pks_procedure_probe(procedure, session, &probing);
        if (!trial)
            return false;
        results[i] = result_of(session, i, trial);
        prefix = prefix ?: pks_leg_prefix(session, trial->run.legs);
    }
    if (was_up && !try_own_frames(procedure, session, &probing, &is_up))
        return false;
    for (uint32_t i = 0; is_up && i < PKS_CONTROL_PROTOCOLS; i++)
        record(procedure, service, prefix, &results[i]);
    if (is_up)
        return true;
    service->verdict = procedure->verdict = PKS_FAIL;
    pks_warn(procedure->reasons, "%s: %s", phase,
             was_up
                 ? "the service stopped carrying its own frames after the control protocols' messages; look "
                   "for BPDU guard on its port"
                 : "the service carries none of its own frames, so the protocols were not tried");
    return true;
}

bool pks_service_try_control_protocols(pks_procedure *procedure, pks_session *session, pks_service *service)
{
    const pks_config *config = session->config;
    pks_progress_begin_part(&session->progress, PKS_CONTROL_STEP_NS);
    for (uint32_t stream = service->stream; stream < config->streams->len;
         stream += pks_config_written_streams(config))
        if (!try_direction(procedure, session, service, stream))
            return false;
    return true;
}
