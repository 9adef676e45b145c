/* The burst steps. A bucket refills while a burst is sent, so a burst is made longer by as much, and counts
 * only if it was fast enough to need nearly all of the bucket. */
#include <math.h>

#include "base/clock.h"
#include "methods/y1564_parts.h"
#include "traffic/render/originals.h"

#define LEAST_SPEED 1.1   /* of a burst, against the rate that refills the bucket */
#define UNKNOWN_SPEED 100 /* where the ports have none */
#define LEAST_DEPTH 0.9   /* the share of the bucket that a burst must need */
#define BUNCHING_S 100e-6 /* so much sooner than planned may a burst's last frame follow its first */
#define MOST_MARGIN 0.04

enum {
    BURSTS = 3,
    MAX_ATTEMPTS = 12,
};

typedef struct {
    const char *name;
    double bytes, refill_bps;
    bool is_committed;
} bucket;

static double top_bps(const pks_service_terms *terms)
{
    return terms->line_bps > 0 ? terms->line_bps : UNKNOWN_SPEED * (terms->cir_bps + terms->eir_bps);
}

bool pks_service_can_burst(const pks_service_terms *terms)
{
    return terms->cbs_bytes && top_bps(terms) >= LEAST_SPEED * terms->cir_bps;
}

uint64_t pks_service_bursts_ns(const pks_service_terms *terms)
{
    return BURSTS * (pks_service_refill_ns(terms) + 100 * PKS_NS_PER_MS) * (terms->ebs_bytes ? 2 : 1);
}

/* The most frames that the bucket admits at this rate, by their own sizes; 0 on an error. */
static uint64_t frames_that_fit(pks_procedure *procedure, pks_session *session, const pks_service *service,
                                const bucket *b, double bps)
{
    g_autofree double *pps = pks_stream_rates(session->config, 0, 0);
    pps[service->stream] = bps / service->frame_bits;
    g_auto(pks_run) run;
    if (!pks_session_plan_run(session, &(pks_load){.stream_pps = pps}, &run, &procedure->failure))
        return 0;
    double room = b->bytes - fmin(b->refill_bps / 8 * BUNCHING_S, MOST_MARGIN * b->bytes);
    double refill_bytes = b->refill_bps / 8 / pps[service->stream];
    uint64_t most = UINT64_MAX;
    PKS_FOR_EACH_LEG (leg, &run) {
        g_autoptr(pks_originals) originals = pks_originals_new(leg->program);
        uint64_t frames = 0;
        double used = 0;
        while ((used += pks_original_get(originals, 0, frames, 0).size + PKS_FCS_BYTES) <= room) {
            used = fmax(used - refill_bytes, 0);
            frames++;
        }
        most = MIN(most, frames);
    }
    return MAX(most, 1);
}

static double sent_bytes(const pks_leg *leg)
{
    return (double)(leg->tx->total.bytes + leg->tx->total.frames * PKS_FCS_BYTES);
}

/* From its first frame to its last, which is never less than was planned. */
static double burst_s(const pks_leg *leg)
{
    return fmax((double)(leg->tx->last_frame_utc_ns - leg->tx->first_frame_utc_ns) / (double)PKS_NS_PER_S,
                ((double)leg->tx->total.frames - 1) / pks_program_intended_load(leg->program)->pps);
}

static double needed_bytes(const bucket *b, const pks_leg *leg)
{
    return fmax(sent_bytes(leg) - b->refill_bps / 8 * burst_s(leg), 0);
}

static bool is_deep_enough(const bucket *b, const pks_leg *leg)
{
    return needed_bytes(b, leg) + pks_program_intended_load(leg->program)->max_frame_bytes >=
           LEAST_DEPTH * b->bytes;
}

/* Excess frames are promised nothing, so only the committed burst must come. */
static double committed_bytes_missing(const pks_service *service, const pks_leg *leg)
{
    const pks_rx_counts *got = &leg->rx->streams->counts;
    uint64_t excused = pks_loss_allowed(leg->limits->loss, leg->tx->total.frames) + 1;
    double bytes =
        (double)(got->bytes + got->frames * PKS_FCS_BYTES +
                 excused * (pks_program_intended_load(leg->program)->max_frame_bytes + PKS_FCS_BYTES));
    return fmax(fmin((1 - MOST_MARGIN) * (double)service->terms.cbs_bytes, sent_bytes(leg)) - bytes, 0);
}

static pks_verdict judge_burst(const pks_service *service, const bucket *b, const pks_leg *leg)
{
    unsigned findings = pks_judge(&leg->evidence, NULL);
    if (findings)
        return pks_verdict_of(findings);
    if (!b->is_committed && committed_bytes_missing(service, leg) > 0)
        return leg->rx->tester_drops ? PKS_INCONCLUSIVE : PKS_FAIL;
    return is_deep_enough(b, leg) ? PKS_PASS : PKS_INCONCLUSIVE;
}

/* For what the common judge does not see; NULL if there is nothing to add. */
static char *explain(const pks_service *service, const bucket *b, const pks_leg *leg,
                     const pks_step_result *result)
{
    const pks_rx_counts *got = &result->rx.counts;
    pks_text came = pks_format_count(got->bytes + got->frames * PKS_FCS_BYTES),
             sent = pks_format_count(result->burst_bytes);
    if (result->verdict == PKS_FAIL && got->lost)
        return g_strdup_printf("%s bytes came of a burst of %s, and the committed burst is %s", came.text,
                               sent.text, pks_format_count(service->terms.cbs_bytes).text);
    if (result->verdict != PKS_INCONCLUSIVE || pks_judge(&leg->evidence, NULL))
        return NULL;
    if (is_deep_enough(b, leg))
        return g_strdup("the receiver dropped frames itself, so what got through is not known; raise "
                        "--rx-threads, or receive on xdp: or dpdk:");
    return g_strdup_printf("the tester's bursts were too slow to need more than %s bytes of the bucket's %s; "
                           "try larger frames, more --threads, or an xdp: or dpdk: port",
                           pks_format_count(result->bucket_bytes).text,
                           pks_format_count((uint64_t)b->bytes).text);
}

static void record(pks_procedure *procedure, pks_session *session, pks_service *service, const bucket *b,
                   const char *phase, const pks_trial *trial)
{
    pks_procedure_add_findings(procedure, phase, trial);
    PKS_FOR_EACH_LEG (leg, &trial->run) {
        pks_service_step step = {.name = b->name,
                                 .part = PKS_PART_BURST,
                                 .asked_bps =
                                     pks_program_intended_load(leg->program)->pps * service->frame_bits};
        pks_step_result result = pks_step_result_of(&step, leg, 0);
        result.verdict = judge_burst(service, b, leg);
        result.burst_bytes = (uint64_t)sent_bytes(leg);
        result.bucket_bytes = (uint64_t)needed_bytes(b, leg);
        g_autofree char *prefix = pks_leg_prefix(session, leg), *why = explain(service, b, leg, &result);
        g_autofree char *reason = why ? g_strconcat(prefix, why, NULL) : NULL;
        pks_service_add_result(procedure, service, &result, phase, reason);
        if (!b->is_committed && result.verdict == PKS_PASS && result.rx.counts.lost)
            pks_warn(
                session->warnings,
                "service %s: %s%s of the %s frames of the excess burst were dropped, so the bucket may be "
                "smaller than ebs=",
                service->name, prefix, pks_format_count(result.rx.counts.lost).text,
                pks_format_count(result.sent).text);
        pks_progress_tell(&session->progress, "%s%s: a burst of %s bytes, %s frames lost: %s", phase,
                          leg == trial->run.legs ? "" : ", reverse",
                          pks_format_count(result.burst_bytes).text,
                          pks_format_count(result.rx.counts.lost).text, pks_verdict_name(result.verdict));
    }
}

/* The step's result is a burst that failed, or else one that passed, or else the last. */
static bool try_bucket(pks_procedure *procedure, pks_session *session, pks_service *service, const bucket *b)
{
    g_autofree char *phase = g_strdup_printf("Service %s, %s", service->name, b->name);
    g_autoptr(pks_trial) shown = NULL;
    double bps = top_bps(&service->terms), best_bps = 0;
    pks_verdict verdict = PKS_PASS;
    for (int attempt = 0, passed = 0; attempt < MAX_ATTEMPTS && passed < BURSTS && verdict != PKS_FAIL;
         attempt++) {
        pks_trial_request request = {.phase = phase,
                                     .load.count = frames_that_fit(procedure, session, service, b, bps),
                                     .takes_any_rate = true,
                                     .is_policed = !b->is_committed};
        g_autoptr(pks_trial) trial =
            request.load.count ? pks_service_trial(procedure, session, service, bps, request) : NULL;
        if (!trial || trial->findings & PKS_FOUND_CUT_SHORT)
            return false;
        double reached_bps = bps;
        verdict = PKS_PASS;
        PKS_FOR_EACH_LEG (leg, &trial->run) {
            verdict = MAX(verdict, judge_burst(service, b, leg));
            reached_bps = fmin(reached_bps, 8 * sent_bytes(leg) / fmax(burst_s(leg), 1e-9));
        }
        /* A slower burst is longer, so it needs the whole bucket at a rate that the tester keeps up with. */
        best_bps = trial->findings & PKS_FOUND_TESTER_DROPS ? reached_bps / 2 : fmax(best_bps, reached_bps);
        if (verdict == PKS_INCONCLUSIVE && best_bps >= LEAST_SPEED * b->refill_bps)
            bps = fmax(fmin(bps, 0.9 * best_bps), LEAST_SPEED * b->refill_bps);
        if (verdict != PKS_INCONCLUSIVE || !passed) {
            pks_trial_free(shown);
            shown = g_steal_pointer(&trial);
        }
        passed += verdict == PKS_PASS;
    }
    record(procedure, session, service, b, phase, shown);
    return true;
}

bool pks_service_try_bursts(pks_procedure *procedure, pks_session *session, pks_service *service)
{
    const pks_service_terms *terms = &service->terms;
    const bucket committed = {"cbs", (double)terms->cbs_bytes, terms->cir_bps, true};
    const bucket both = {"ebs", (double)(terms->cbs_bytes + terms->ebs_bytes),
                         terms->cir_bps + terms->eir_bps, false};
    bool has_excess = terms->ebs_bytes && top_bps(terms) >= LEAST_SPEED * both.refill_bps;
    if (terms->ebs_bytes && !has_excess) {
        pks_warn(procedure->departures,
                 "service %s has no ebs step, since the ports are hardly faster than CIR + EIR",
                 service->name);
        pks_warn(session->warnings, "%s",
                 (const char *)procedure->departures->pdata[procedure->departures->len - 1]);
    }
    pks_progress_begin_part(&session->progress, pks_service_bursts_ns(terms));
    return try_bucket(procedure, session, service, &committed) &&
           (!has_excess || try_bucket(procedure, session, service, &both));
}
