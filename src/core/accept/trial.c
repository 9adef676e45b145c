#include "accept/trial_run.h"

#include <math.h>

#include "accept/probe.h"
#include "base/clock.h"
#include "engine/neighbour.h"
#include "plan/options.h"
#include "traffic/originals.h"

#define REST_TICK_NS (50 * PKS_NS_PER_MS)
#define MAX_RETRY_NS (30 * PKS_NS_PER_S)
#define MAX_STALLED_NS (250 * PKS_NS_PER_MS)

enum {
    MAX_ATTEMPTS = 5,
    STALLS_COUNTED = 8, /* only the longest stall is known; this many like it are taken as likely */
};

void pks_trial_note_failure(pks_trial *trial, GError *error)
{
    if (trial->failure)
        g_error_free(error);
    else
        trial->failure = error;
}

void pks_rig_rest(const pks_rig *rig, uint64_t duration_ns)
{
    for (uint64_t done_ns = 0; done_ns < duration_ns && !rig->progress.observer->should_stop();
         done_ns += REST_TICK_NS)
        pks_sleep_ns(MIN(REST_TICK_NS, duration_ns - done_ns));
}

/* A stream's own limit comes before the run's. */
static const char *limit_text(const pks_plan *plan, const pks_stream *stream, const char *key)
{
    const char *own = pks_entries_get(stream->settings, key);
    return own ? own : pks_plan_text(plan, key);
}

static uint64_t time_limit(const pks_plan *plan, const pks_stream *stream, const char *key)
{
    const char *text = limit_text(plan, stream, key);
    uint64_t time_ns;
    return text && pks_parse_duration(text, &time_ns, NULL) ? time_ns : PKS_FOREVER;
}

static pks_stream_limits limits_of(const pks_trial_course *course, const pks_stream *stream, char *name)
{
    const pks_plan *plan = course->rig->plan;
    const pks_trial_request *request = course->request;
    pks_stream_limits limits = {.name = name,
                                .is_policed = request->is_policed,
                                .latency_ns = PKS_FOREVER,
                                .jitter_ns = PKS_FOREVER,
                                .pdv_ns = PKS_FOREVER};
    pks_parse_loss_limit(limit_text(plan, stream, "max-loss"), &limits.loss, NULL);
    pks_parse_loss_limit(limit_text(plan, stream, "max-duplicated"), &limits.duplicated, NULL);
    pks_parse_loss_limit(limit_text(plan, stream, "max-reordered"), &limits.reordered, NULL);
    if (request->is_policed)
        return limits;
    limits.latency_ns = time_limit(plan, stream, "max-latency");
    *(request->is_service ? &limits.pdv_ns : &limits.jitter_ns) = time_limit(plan, stream, "max-jitter");
    if (request->is_service)
        pks_parse_share(limit_text(plan, stream, "min-availability"), &limits.availability, NULL);
    return limits;
}

static bool prepare_leg(pks_trial_course *course, const pks_direction *direction, GError **error)
{
    g_autoptr(pks_plan) plan = pks_load_apply(&course->request->load, direction->plan);
    pks_program *program =
        pks_program_compile(plan, &pks_end_get_facts(direction->from)->info.link, NULL, error);
    if (!program)
        return false;
    guint count = plan->streams->len;
    pks_leg *leg = &course->trial->legs[course->trial->leg_count++];
    *leg = (pks_leg){.direction = direction,
                     .program = program,
                     .limits = g_new(pks_stream_limits, count),
                     .availability = g_new0(pks_availability, count)};
    for (guint i = 0; i < count; i++)
        leg->limits[i] =
            limits_of(course, plan->streams->pdata[i], pks_program_stream_spec(program, i)->name);
    return pks_originals_prepare(program, error);
}

static bool announce(const pks_trial *trial, GError **error)
{
    for (uint32_t i = 0; i < trial->leg_count; i++) {
        g_autoptr(GArray) vlans = pks_program_vlans(trial->legs[i].program);
        if (!pks_end_announce(trial->legs[i].direction->to, vlans, error))
            return false;
    }
    return true;
}

/* Learning frames go before the probes, which would be flooded otherwise, and again once the path forwards.
 */
static bool prepare(pks_trial_course *course, GError **error)
{
    pks_rig *rig = course->rig;
    const pks_load *load = &course->request->load;
    for (uint32_t i = 0; i < rig->direction_count; i++)
        if (!prepare_leg(course, &rig->directions[i], error))
            return false;
    if (!rig->is_probed &&
        (!announce(course->trial, error) ||
         !pks_probe_path(rig, &rig->directions[0], load, course->trial->legs[0].program, error)))
        return false;
    rig->is_probed = true;

    for (const pks_direction *direction = rig->directions; direction < rig->directions + rig->direction_count;
         direction++) {
        g_autoptr(pks_plan) plan = pks_load_apply(load, direction->plan);
        if (!pks_end_load(direction->from, plan, error) ||
            !pks_end_expect(direction->to, plan, direction->from, error))
            return false;
    }
    if (!announce(course->trial, error))
        return false;
    pks_rig_rest(rig, course->request->learning_ns);
    return true;
}

/* Going over the rate can cause loss, so lost time is made up only where the trial would otherwise fall
 * short. */
static pks_pacing pacing_of(const pks_trial_course *course, const pks_leg *leg)
{
    const pks_demand *demand = pks_program_demand(leg->program);
    double tolerance = pks_program_rate_tolerance(leg->program);
    double line_share =
        course->rig->line_bps && !demand->is_flat_out ? demand->wire_bps / (double)course->rig->line_bps : 0;
    bool fills_line = fabs(line_share - 1) < PKS_CLOCK_SPREAD;
    return (pks_pacing){
        .is_steady = course->request->load.never_catches_up || fills_line,
        .kept_slip_ns =
            demand->duration_ns == PKS_FOREVER ? 0 : (uint64_t)((double)demand->duration_ns * tolerance / 2),
        .slower_ppm = fills_line && tolerance > PKS_CLOCK_SPREAD
                          ? (uint32_t)lround(1e6 * (line_share - 1 + PKS_CLOCK_SPREAD))
                          : 0,
    };
}

static bool set_going(pks_trial_course *course, GError **error)
{
    pks_rig *rig = course->rig;
    pks_rx_setup setups[PKS_MAX_DIRECTIONS];
    for (uint32_t i = 0; i < rig->direction_count; i++) {
        setups[i] = pks_rig_next_run(rig);
        setups[i].measures_pdv = course->request->is_service;
        setups[i].rules.allows_any_marks = course->request->is_policed;
        const char *cpus = i == 0 ? pks_plan_text(rig->plan, "rx-cpus") : NULL;
        if (!(course->is_listening[i] = pks_end_listen(rig->directions[i].to, &setups[i], cpus, error)))
            return false;
    }
    for (uint32_t i = 0; i < rig->direction_count; i++) {
        pks_pacing pacing = pacing_of(course, &course->trial->legs[i]);
        if (!(course->is_sending[i] =
                  pks_end_send(rig->directions[i].from, setups[i].run_id, &pacing, error)))
            return false;
    }
    return true;
}

static uint32_t blind_spots_of(const pks_leg *leg)
{
    uint32_t in_reach = PKS_HIDES_OWN_DROPS;
    const uint8_t *own_mac = pks_end_get_facts(leg->direction->to)->info.link.mac;
    for (uint32_t i = 0; i < pks_program_stream_count(leg->program); i++) {
        const pks_frame *frame = pks_program_stream_frame(leg->program, i);
        for (size_t k = 0; frame && k < frame->layout.layer_count; k++)
            in_reach |= frame->layout.layers[k].proto == pks_proto_find("tcp") ? PKS_MERGES_FRAMES : 0;
        if (!frame)
            in_reach |= PKS_MERGES_FRAMES;
        else if (memcmp(frame->bytes + PKS_MAC_BYTES, own_mac, PKS_MAC_BYTES) == 0)
            in_reach |= PKS_PRUNES_OWN_SOURCE;
    }
    g_autoptr(GArray) vlans = leg->rx->blind_spots & PKS_LOSES_TAGS ? pks_program_vlans(leg->program) : NULL;
    for (guint i = 0; vlans && i < vlans->len; i++)
        in_reach |= g_array_index(vlans, pks_vlans, i).count ? PKS_LOSES_TAGS : 0;
    return (uint32_t)leg->rx->blind_spots & in_reach;
}

static pks_percentile percentile_of(const pks_plan *plan)
{
    const char *text = pks_plan_text(plan, "percentile");
    return !g_strcmp0(text, "50")     ? PKS_P50
           : !g_strcmp0(text, "99.9") ? PKS_P99_9
           : !g_strcmp0(text, "100")  ? PKS_P100
                                      : PKS_P99;
}

static void judge_leg(const pks_trial_course *course, pks_leg *leg)
{
    const pks_rig *rig = course->rig;
    pks_trial *trial = course->trial;
    pks_evidence *evidence = &leg->evidence;
    evidence->tx = leg->tx;
    evidence->rx = leg->rx;
    evidence->limits = leg->limits;
    evidence->percentile = percentile_of(rig->plan);
    evidence->pdv_percentile =
        pks_entries_get(rig->plan->options, "percentile") ? evidence->percentile : PKS_P99_9;
    evidence->availability = course->request->is_service ? leg->availability : NULL;
    evidence->rate_tolerance = pks_program_rate_tolerance(leg->program);
    evidence->asked_wire_bps = pks_program_demand(leg->program)->wire_bps;
    evidence->line_bps = rig->line_bps;
    evidence->tx_ring_frames = pks_end_get_facts(leg->direction->from)->info.tx_ring_frames;
    evidence->blind_spots = blind_spots_of(leg);
    evidence->failure = trial->failure ? trial->failure->message : NULL;
    evidence->doctor_on = pks_end_get_facts(leg->direction->from)->port;

    g_autoptr(GPtrArray) reasons = g_ptr_array_new_with_free_func(g_free);
    trial->findings |= pks_judge(evidence, reasons);
    bool is_named = trial->leg_count > 1 && !trial->failure;
    for (guint i = 0; i < reasons->len; i++)
        pks_warn(trial->reasons, "%s%s%s", is_named ? leg->direction->name : "", is_named ? ", " : "",
                 (const char *)reasons->pdata[i]);
    if (evidence->clock_was_set)
        pks_warn(rig->warnings,
                 "the clock was set during the run, so latency and jitter are not to be trusted");
    if (leg->rx->total.latency.samples && pks_own_ring_delay_ns(evidence, 1))
        pks_warn(rig->warnings, "the sending port was full for much of the run, so latency includes the wait "
                                "in its own ring; measure latency at a lower rate");
}

static pks_trial *run_once(pks_rig *rig, const pks_trial_request *request, GError **error)
{
    g_autoptr(pks_trial) trial = g_new0(pks_trial, 1);
    trial->reasons = g_ptr_array_new_with_free_func(g_free);
    pks_trial_course course = {.rig = rig, .request = request, .trial = trial};
    if (!prepare(&course, error))
        return NULL;
    if (!set_going(&course, &trial->failure) && !course.is_sending[0]) {
        g_propagate_error(error, g_steal_pointer(&trial->failure));
        return NULL;
    }
    pks_trial_watch(&course);
    for (uint32_t i = 0; i < trial->leg_count; i++) {
        judge_leg(&course, &trial->legs[i]);
        pks_tx_counts_add(&rig->sent, &trial->legs[i].tx->total);
        pks_rx_totals_add(&rig->received, trial->legs[i].rx);
    }
    rig->sending_ns += trial->legs[0].tx->elapsed_ns;
    return g_steal_pointer(&trial);
}

/* Whether the link did nothing amiss, within its limits or not. */
static bool is_spotless(const pks_rx_counts *counts)
{
    return counts->lost + counts->corrupted + counts->altered + counts->duplicated + counts->reordered == 0;
}

/* The link showed no fault, so running it again hides none. */
static bool only_stalled(const pks_trial *trial, const pks_trial_request *request)
{
    for (uint32_t i = 0; i < trial->leg_count; i++) {
        const pks_tx_totals *tx = trial->legs[i].tx;
        pks_rx_counts counts = trial->legs[i].rx->total.counts;
        counts.lost = request->is_policed ? 0 : counts.lost;
        if (!is_spotless(&counts) || (!tx->total.frames && !tx->longest_stall_ns) ||
            tx->behind_ns > MIN(STALLS_COUNTED * tx->longest_stall_ns + PKS_NS_PER_MS, MAX_STALLED_NS))
            return false;
    }
    return trial->findings == PKS_FOUND_SHORTFALL;
}

static pks_trial *run_until_offered(pks_rig *rig, const pks_trial_request *request, GError **error)
{
    for (uint64_t attempt = 1;; attempt++) {
        g_autoptr(pks_trial) trial = run_once(rig, request, error);
        if (!trial || !only_stalled(trial, request) || attempt == MAX_ATTEMPTS ||
            attempt * trial->legs[0].tx->elapsed_ns > MAX_RETRY_NS || rig->progress.observer->should_stop())
            return g_steal_pointer(&trial);
        pks_progress_tell(&rig->progress, "The sender stalled and fell short of the rate; trying again.");
        pks_warn(rig->warnings,
                 "a trial in which the sender stalled, and the link showed no fault, was run again");
    }
}

pks_trial *pks_trial_run(pks_rig *rig, const pks_trial_request *request, GError **error)
{
    g_autoptr(pks_trial) first = run_until_offered(rig, request, error);
    if (!first || !(first->findings & PKS_FOUND_CATCH_UP) ||
        first->findings & (PKS_FOUND_LINK_FAULT | PKS_FOUND_CUT_SHORT) ||
        (!request->is_search && first->legs[0].tx->elapsed_ns > MAX_RETRY_NS))
        return g_steal_pointer(&first);

    pks_progress_tell(&rig->progress,
                      "Frames were lost while the sender made up for a stall; trying again without that.");
    pks_trial_request steady = *request;
    steady.load.never_catches_up = true;
    g_autoptr(pks_trial) second = run_until_offered(rig, &steady, error);
    /* A clean second try does not show that the first one's loss was the sender's doing. */
    if (!second || request->is_search || second->failure || second->findings & PKS_FOUND_LINK_FAULT)
        return g_steal_pointer(&second);
    pks_warn(first->reasons, "a second try, which never went over the rate, showed no fault");
    return g_steal_pointer(&first);
}

void pks_trial_free(pks_trial *trial)
{
    if (!trial)
        return;
    for (uint32_t i = 0; i < trial->leg_count; i++) {
        pks_leg *leg = &trial->legs[i];
        pks_program_free(leg->program);
        g_free(leg->limits);
        g_free(leg->availability);
        g_free(leg->tx);
        g_clear_pointer(&leg->rx, pks_rx_results_free);
    }
    g_ptr_array_unref(trial->reasons);
    g_clear_error(&trial->failure);
    g_free(trial);
}
