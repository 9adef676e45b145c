/* Running and judging the steps of a service's configuration test that send at an even rate. */
#include <math.h>

#include "base/clock.h"
#include "methods/y1564_parts.h"

#define LEARNING_NS (50 * PKS_NS_PER_MS)
#define LARGEST_BUCKET_S 1.0 /* of the peak rate; more is taken for a wrong rate */

uint64_t pks_service_rest_ns(const pks_session *session, const pks_service_terms *terms)
{
    return MIN(LEARNING_NS, session->config->settle_ns) + pks_service_refill_ns(terms);
}

pks_trial *pks_service_trial(pks_procedure *procedure, pks_session *session, const pks_service *service,
                             double bps, pks_trial_request request)
{
    g_autofree double *pps = pks_stream_rates(session->config, 0, 0);
    pps[service->stream] = bps / service->frame_bits;
    request.load.stream_pps = pps;
    /* The policing step is there to oversend, and no harm comes of more. */
    bool oversends = request.load.duration_ns && bps > service->terms.cir_bps + service->terms.eir_bps;
    request.load.never_catches_up =
        !oversends && bps * (1 + session->config->sending.catch_up) > service->terms.cir_bps;
    request.learning_ns += pks_service_rest_ns(session, &service->terms);
    request.is_service = true;
    return pks_procedure_trial(procedure, session, &request);
}

static double information_bps(const pks_leg *leg, uint64_t frames, uint64_t bytes)
{
    return 8 * (double)(bytes + frames * PKS_FCS_BYTES) * (double)PKS_NS_PER_S /
           (double)MAX(leg->tx->elapsed_ns, 1);
}

/* A stream's own verdict: the leg's evidence, with the other streams' limits lifted. */
static pks_verdict judge_stream(const pks_leg *leg, uint32_t stream)
{
    const pks_loss_limit any = {UINT64_MAX, 1};
    g_autofree pks_stream_limits *limits = g_new(pks_stream_limits, leg->tx->stream_count);
    for (uint32_t i = 0; i < leg->tx->stream_count; i++)
        limits[i] = i == stream ? leg->limits[i]
                                : (pks_stream_limits){.name = leg->limits[i].name,
                                                      .loss = any,
                                                      .duplicated = any,
                                                      .stray_ports = leg->limits[i].stray_ports,
                                                      .is_policed = true,
                                                      .latency_ns = PKS_FOREVER,
                                                      .jitter_ns = PKS_FOREVER,
                                                      .pdv_ns = PKS_FOREVER};
    pks_evidence evidence = leg->evidence;
    evidence.limits = limits;
    return pks_verdict_of(pks_judge(&evidence, NULL));
}

pks_step_result pks_step_result_of(const pks_service_step *step, const pks_leg *leg, uint32_t stream)
{
    const pks_tx_counts *sent = &leg->tx->streams[stream];
    const pks_rx_counts *got = &leg->rx->streams[stream].counts;
    pks_step_result result = {.step = *step,
                              .direction = leg->from->direction,
                              .verdict = judge_stream(leg, stream),
                              .offered_bps = information_bps(leg, sent->frames, sent->bytes),
                              .received_bps = information_bps(leg, got->frames, got->bytes),
                              .sent = sent->frames,
                              .limits = leg->limits[stream],
                              .rx = pks_rx_stream_brief(&leg->rx->streams[stream]),
                              .availability = leg->availability[stream]};
    result.limits.name = result.limits.stray_ports = result.limits.worst_port = NULL;
    return result;
}

void pks_service_add_result(pks_procedure *procedure, pks_service *service, const pks_step_result *result,
                            const char *phase, const char *reason)
{
    g_array_append_vals(service->steps, result, 1);
    service->verdict = MAX(service->verdict, result->verdict);
    procedure->verdict = MAX(procedure->verdict, result->verdict);
    if (reason)
        pks_warn(procedure->reasons, "%s: %s", phase, reason);
}

static double elapsed_s(const pks_leg *leg)
{
    return (double)MAX(leg->tx->elapsed_ns, 1) / (double)PKS_NS_PER_S;
}

static double received_bps(const pks_leg *leg)
{
    return information_bps(leg, leg->rx->streams->counts.frames, leg->rx->streams->counts.bytes);
}

static bool knows_buckets(const pks_service_terms *terms)
{
    return terms->cbs_bytes && (terms->ebs_bytes || terms->eir_bps == 0);
}

/* The most bits that a policer let through beyond its rate, if a bucket of unknown size could explain them;
 * else 0. */
static double unexplained_bits(const pks_service_terms *terms, const pks_service_step *step,
                               const pks_trial *trial)
{
    double bits = 0, peak_bps = terms->cir_bps + terms->eir_bps;
    if (trial->findings || knows_buckets(terms))
        return 0;
    PKS_FOR_EACH_LEG (leg, &trial->run)
        if (received_bps(leg) > step->most_bps && leg->rx->streams->counts.lost)
            bits = fmax(bits, (received_bps(leg) - peak_bps) * elapsed_s(leg));
    return bits <= LARGEST_BUCKET_S * peak_bps ? bits : 0;
}

/* For a policer that passed too much. */
static const char *remedy(const pks_service_terms *terms, const pks_step_result *result)
{
    if (result->sustained_bps > 0)
        return " once its bucket is empty; check its rate, and that it counts frames with their FCS";
    if (!result->rx.counts.lost)
        return knows_buckets(terms) ? "; for a link with no policer, give --tests cir,eir,burst,performance"
                                    : "; for a link with no policer, give --tests cir,eir,performance; for "
                                      "one with a large bucket, cbs= and ebs=";
    return knows_buckets(terms) ? "; check its rate and burst sizes, and that it counts frames with their FCS"
                                : "; check its rate or, if it has a large bucket, give cbs= and ebs=";
}

/* A policer's bucket overflows while the sender stands still, and catching up does not bring that back. So a
 * stall lowers what gets through in its trial, and one in the shorter of two raises their difference. */
static bool is_swayed_by_stalls(const pks_service_terms *terms, const pks_leg *leg, const pks_leg *shorter,
                                const pks_step_result *result, double bps, double seconds)
{
    const pks_service_step *step = &result->step;
    double bps_per_ns = (terms->cir_bps + terms->eir_bps) / seconds / (double)PKS_NS_PER_S;
    if (bps > step->most_bps)
        return shorter && bps - bps_per_ns * (double)shorter->tx->held_up_ns <= step->most_bps;
    if (bps < step->least_bps)
        return bps > 0 && bps + bps_per_ns * (double)leg->tx->held_up_ns >= step->least_bps;
    double overflow_ns = (double)leg->tx->longest_stall_ns - (double)pks_service_refill_ns(terms);
    return bps + bps_per_ns * overflow_ns > step->most_bps;
}

/* A policer that saw too little is not cleared, so a step that was not offered in full is not judged.
 * `shorter` may be NULL. Gives the reason for any verdict but a pass. */
static char *judge_oversending(const pks_service *service, const pks_leg *leg, const pks_leg *shorter,
                               pks_step_result *result)
{
    uint64_t drops = MIN(leg->rx->tester_drops, result->rx.counts.lost);
    double seconds = elapsed_s(leg) - (shorter ? elapsed_s(shorter) : 0), bps = result->received_bps;
    const pks_service_terms *terms = &service->terms;
    if (shorter) {
        bps = result->sustained_bps =
            (bps * elapsed_s(leg) - received_bps(shorter) * elapsed_s(shorter)) / seconds;
        result->step.least_bps = terms->cir_bps * (1 - terms->loss_share);
        result->step.most_bps = (terms->cir_bps + terms->eir_bps) * (1 + terms->policing_margin);
    }
    if (is_swayed_by_stalls(terms, leg, shorter, result, bps, seconds)) {
        result->verdict = PKS_INCONCLUSIVE;
        uint64_t stalled_ns = MAX(leg->tx->held_up_ns, leg->tx->longest_stall_ns);
        return g_strdup_printf(
            "the sender was held up for %s, enough to change the outcome; raise --trial, or "
            "give it a CPU of its own (--cpus)",
            pks_format_duration((double)(stalled_ns + (shorter ? shorter->tx->held_up_ns : 0))).text);
    }
    g_autofree char *reason = NULL;
    result->verdict =
        pks_service_step_judge(&result->step, bps, (double)drops * service->frame_bits / seconds, &reason);
    if (bps > result->step.most_bps)
        return g_strconcat(reason, remedy(terms, result), NULL);
    if (result->verdict != PKS_PASS || result->step.part != PKS_PART_POLICING ||
        result->offered_bps > result->step.most_bps)
        return g_steal_pointer(&reason);
    result->verdict = PKS_INCONCLUSIVE;
    return g_strdup("the tester did not offer more than the policer allows; lower --rate-tolerance, or raise "
                    "--trial");
}

/* A sender that fell short excuses a low rate, but not a service that delivers nothing. */
static bool is_dead(const pks_trial *trial, const pks_leg *leg, const pks_step_result *result)
{
    return trial->findings == PKS_FOUND_SHORTFALL && result->step.least_bps > 0 && result->sent &&
           !result->rx.counts.frames && !leg->rx->tester_drops;
}

bool pks_service_run_step(pks_procedure *procedure, pks_session *session, pks_service *service,
                          const pks_service_step *step)
{
    g_autofree char *phase = g_strdup_printf("Service %s, %s", service->name, step->name);
    pks_trial_request request = {
        .phase = phase, .load.duration_ns = step->duration_ns, .is_policed = step->part != PKS_PART_CIR};
    pks_progress_begin_part(&session->progress, step->duration_ns);
    g_autoptr(pks_trial) shorter = NULL;
    g_autoptr(pks_trial) trial = pks_service_trial(procedure, session, service, step->asked_bps, request);
    /* Two trials that start with a full bucket differ by the policer's rate alone. */
    double bits =
        trial && step->part == PKS_PART_POLICING ? unexplained_bits(&service->terms, step, trial) : 0;
    if (bits > 0) {
        pks_progress_tell(&session->progress, "%s: that may be the policer's bucket; trying two lengths.",
                          phase);
        request.learning_ns = (uint64_t)(fmin(2 * bits / service->terms.cir_bps, 10) * (double)PKS_NS_PER_S);
        shorter = pks_service_trial(procedure, session, service, step->asked_bps, request);
        if (!shorter)
            return false;
        pks_procedure_add_findings(procedure, phase, shorter);
        request.load.duration_ns *= 2;
        pks_trial_free(trial);
        trial = shorter->findings ? g_steal_pointer(&shorter)
                                  : pks_service_trial(procedure, session, service, step->asked_bps, request);
    }
    if (!trial)
        return false;
    pks_procedure_add_findings(procedure, phase, trial);
    for (uint32_t i = 0; i < trial->run.count; i++) {
        const pks_leg *leg = &trial->run.legs[i];
        pks_step_result result = pks_step_result_of(step, leg, 0);
        g_autofree char *prefix = pks_leg_prefix(session, leg);
        g_autofree char *why =
            request.is_policed && (result.verdict == PKS_PASS || is_dead(trial, leg, &result))
                ? judge_oversending(service, leg, shorter ? &shorter->run.legs[i] : NULL, &result)
                : NULL;
        g_autofree char *reason = why ? g_strconcat(prefix, why, NULL) : NULL;
        pks_service_add_result(procedure, service, &result, phase, reason);
        pks_progress_tell(&session->progress, "%s%s: offered %s, received %s: %s", phase,
                          i ? ", reverse" : "", pks_format_bps(result.offered_bps).text,
                          pks_format_bps(result.received_bps).text, pks_verdict_name(result.verdict));
    }
    return !(trial->findings & PKS_FOUND_CUT_SHORT);
}
