#include "methods/y1564.h"

#include <math.h>

#include "base/clock.h"

#define LONGEST_STEP_S 60.0
#define SURE_BUCKET_SHARE 0.9 /* as the burst step proves no more */

/* A quarter over the excess rate, or over the committed one where the excess is too small to tell by. */
static double policing_bps(const pks_service_terms *terms)
{
    return terms->eir_bps < 0.2 * terms->cir_bps ? 1.25 * terms->cir_bps + terms->eir_bps
                                                 : terms->cir_bps + 1.25 * terms->eir_bps;
}

uint64_t pks_service_refill_ns(const pks_service_terms *terms)
{
    double seconds = fmax(8 * (double)terms->cbs_bytes / terms->cir_bps,
                          terms->ebs_bytes ? 8 * (double)terms->ebs_bytes / terms->eir_bps : 0);
    return (uint64_t)(fmin(seconds, 1e9) * (double)PKS_NS_PER_S);
}

/* The committed bucket starts full, so it is owed too; otherwise it would hide a rate that is too low. */
static double least_bps(const pks_service_terms *terms, double asked_bps, uint64_t duration_ns)
{
    double bucket_bps =
        SURE_BUCKET_SHARE * 8 * (double)terms->cbs_bytes * (double)PKS_NS_PER_S / (double)MAX(duration_ns, 1);
    return fmin(terms->cir_bps + bucket_bps, fmax(asked_bps, terms->cir_bps)) * (1 - terms->loss_share);
}

/* A policer may add its full buckets to its rate. The step is made long enough that they take at most half of
 * what it oversends. */
static pks_service_step policing_step(const pks_service_terms *terms, double over_bps, double most_bps)
{
    double bucket_bits = 8 * (double)(terms->cbs_bytes + terms->ebs_bytes);
    double needed_s = fmin(2 * bucket_bits / (over_bps - most_bps), LONGEST_STEP_S);
    uint64_t duration_ns = MAX(terms->step_ns, (uint64_t)(needed_s * (double)PKS_NS_PER_S));
    most_bps += bucket_bits * (double)PKS_NS_PER_S / (double)MAX(duration_ns, 1);
    return (pks_service_step){"policing", PKS_PART_POLICING,
                              over_bps,   least_bps(terms, over_bps, duration_ns),
                              most_bps,   duration_ns};
}

size_t pks_service_steps(const pks_service_terms *terms, unsigned parts,
                         pks_service_step steps[PKS_MAX_SERVICE_STEPS])
{
    static const char *const cir_names[] = {"cir-25", "cir-50", "cir-75", "cir-100"};
    const size_t cir_steps = G_N_ELEMENTS(cir_names);
    double line_bps = terms->line_bps > 0 ? terms->line_bps : INFINITY;
    double peak_bps = terms->cir_bps + terms->eir_bps, most_bps = peak_bps * (1 + terms->policing_margin);
    double excess_bps = fmin(peak_bps, line_bps), over_bps = fmin(policing_bps(terms), line_bps);
    size_t count = 0;
    for (size_t i = 0; parts & PKS_PART_CIR && terms->cir_bps > 0 && i < cir_steps; i++)
        steps[count++] = (pks_service_step){
            cir_names[i],  PKS_PART_CIR, terms->cir_bps * (double)(i + 1) / (double)cir_steps, 0, 0,
            terms->step_ns};
    if (parts & PKS_PART_EIR && terms->eir_bps > 0)
        steps[count++] = (pks_service_step){"eir",      PKS_PART_EIR,
                                            excess_bps, least_bps(terms, excess_bps, terms->step_ns),
                                            INFINITY,   terms->step_ns};
    if (parts & PKS_PART_POLICING && over_bps > most_bps)
        steps[count++] = policing_step(terms, over_bps, most_bps);
    return count;
}

pks_verdict pks_service_step_judge(const pks_service_step *step, double received_bps, double doubtful_bps,
                                   char **reason)
{
    pks_text received = pks_format_bps(received_bps);
    *reason = NULL;
    if (received_bps > step->most_bps) {
        *reason = g_strdup_printf("%s got through, and the policer should allow %s at most", received.text,
                                  pks_format_bps(step->most_bps).text);
        return PKS_FAIL;
    }
    if (received_bps + doubtful_bps < step->least_bps) {
        *reason = g_strdup_printf("%s got through, less than the %s committed for this step", received.text,
                                  pks_format_bps(step->least_bps).text);
        return PKS_FAIL;
    }
    if (received_bps >= step->least_bps && received_bps + doubtful_bps <= step->most_bps)
        return PKS_PASS;
    *reason = g_strdup("the receiver dropped frames itself, so what got through is not known; raise "
                       "--rx-threads, or receive on xdp: or dpdk:");
    return PKS_INCONCLUSIVE;
}
