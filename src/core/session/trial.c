#include "session/trial.h"

#include <math.h>

#include "base/clock.h"
#include "engine/neighbour.h"
#include "measure/flows.h"
#include "session/probe.h"
#include "session/way_back.h"

#define MAX_RETRY_NS (30 * PKS_NS_PER_S)
#define MAX_STALLED_NS (250 * PKS_NS_PER_MS)

enum {
    MAX_ATTEMPTS = 5,
    MAX_REASONS = 40,
    GENTLE_PPS = 1000,
    STALLS_COUNTED = 8, /* only the longest stall is known; this many like it are taken as likely */
};

static pks_stream_limits limits_of(const pks_trial_request *request, const pks_stream_config *stream,
                                   const pks_stream_spec *spec)
{
    const pks_limits *given = &stream->limits;
    uint64_t jitter_ns = request->is_policed ? PKS_FOREVER : given->jitter_ns;
    return (pks_stream_limits){
        .name = spec->name,
        .loss = given->loss,
        .duplicated = given->duplicated,
        .reordered = given->reordered,
        .outage_ns = given->outage_ns,
        .must_not_arrive = !stream->to,
        .has_ramp = spec->step_time_ns > 0,
        .is_policed = request->is_policed,
        .latency_ns = request->is_policed ? PKS_FOREVER : given->latency_ns,
        .jitter_ns = request->is_service ? PKS_FOREVER : jitter_ns,
        .pdv_ns = request->is_service ? jitter_ns : PKS_FOREVER,
        .availability = request->is_service && !request->is_policed ? given->availability : 0,
    };
}

static uint64_t flow_gap_ns(const pks_program *program, uint32_t stream)
{
    double flows = pks_flow_field_left_out(program, stream) ? PKS_MAX_FLOWS : pks_flow_count(program, stream);
    return (uint64_t)(1e9 * flows / MAX(pks_program_stream_intended_load(program, stream)->pps, 1));
}

/* Going over the rate can cause loss, so lost time is made up only where the trial would otherwise fall
 * short. */
static pks_pacing pacing_of(const pks_session *session, const pks_load *load, const pks_leg *leg)
{
    const pks_intended_load *intended = pks_program_intended_load(leg->program);
    double tolerance = session->config->sending.rate_tolerance;
    double line_share =
        session->line_bps && !intended->is_flat_out ? intended->wire_bps / (double)session->line_bps : 0;
    bool fills_line = fabs(line_share - 1) < PKS_CLOCK_SPREAD;
    return (pks_pacing){
        .is_steady = load->never_catches_up || fills_line,
        .kept_slip_ns = intended->duration_ns == PKS_FOREVER
                            ? 0
                            : (uint64_t)((double)intended->duration_ns * tolerance / 2),
        .slower_ppm = fills_line && tolerance > PKS_CLOCK_SPREAD
                          ? (uint32_t)lround(1e6 * (line_share - 1 + PKS_CLOCK_SPREAD))
                          : 0,
    };
}

static bool prepare(pks_session *session, pks_run *run, const pks_trial_request *request, GError **error)
{
    bool is_test = session->config->sending.is_test;
    if (is_test && !session->is_probed && !pks_probe_paths(session, &request->load, error))
        return false;
    session->is_probed = true;
    if ((session->takes_only_replies && !pks_learn_way_back(session, &request->load, error)) ||
        !pks_session_plan_run(session, &request->load, run, error))
        return false;
    run->receiving.measures_pdv = request->is_service;
    run->receiving.rules.allows_any_marks = request->is_policed;
    run->outlasts_link = request->awaits_outage;
    PKS_FOR_EACH_LEG (leg, run) {
        for (uint32_t i = 0; i < leg->stream_count; i++) {
            leg->limits[i] = limits_of(request, leg->streams[i], pks_program_stream_spec(leg->program, i));
            leg->limits[i].flow_gap_ns = flow_gap_ns(leg->program, i);
            run->outlasts_link |= leg->streams[i]->limits.outage_ns > 0;
        }
        if (is_test)
            leg->pacing = pacing_of(session, &request->load, leg);
    }
    return true;
}

static uint32_t blind_spots_of(const pks_leg *leg)
{
    uint32_t in_reach = PKS_HIDES_OWN_DROPS;
    const uint8_t *own_mac = leg->from->info.link.mac;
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

/* A kernel's ring shows nothing, and counts as filled once a ringful has come; but a slow, even load fills
 * none. */
static bool is_gentle_on_kernel_rings(const pks_run *run)
{
    double pps = 0;
    bool is_gentle = true;
    PKS_FOR_EACH_LEG (leg, run) {
        const pks_intended_load *intended = pks_program_intended_load(leg->program);
        pps += intended->pps;
        is_gentle &= !intended->is_flat_out && !leg->steering->len;
        for (uint32_t i = 0; i < leg->tx->stream_count; i++) {
            const pks_stream_spec *spec = pks_program_stream_spec(leg->program, i);
            is_gentle &= !spec->burst_frames && (!spec->capture_path || spec->pace != PKS_PACE_UNSET);
        }
    }
    PKS_FOR_EACH_END (end, run->bed)
        is_gentle &= !end->config->receives || !g_str_equal(end->info.backend, "dpdk");
    return is_gentle && pps <= GENTLE_PPS;
}

/* A port that is plugged into nothing keeps every stream from arriving. */
static void doubt_isolation(const pks_session *session, const pks_leg *leg)
{
    bool is_cut_off = true;
    for (uint32_t i = 0; i < leg->stream_count; i++)
        is_cut_off &= !leg->streams[i]->to && !leg->rx->streams[i].counts.misdelivered;
    for (uint32_t i = 0; i < PKS_MAX_PORTS; i++)
        is_cut_off &= !leg->from->snapshot.arrived[i];
    if (is_cut_off && session->config->command == PKS_FOR_TEST)
        pks_warn(session->warnings,
                 "no test frame crossed port %s, so nothing shows that it reaches the device; add a stream "
                 "from it that must arrive",
                 leg->from->config->name);
}

static void judge_leg(const pks_session *session, pks_trial *trial, const pks_trial_request *request,
                      pks_leg *leg)
{
    pks_evidence *evidence = &leg->evidence;
    /* A router sends only a few errors a second, and the probes may have used them up. */
    if (!leg->rx->icmp_error && session->probed->icmp_error && leg->rx->total.counts.frames == 0) {
        leg->rx->icmp_error = g_strdup(session->probed->icmp_error);
        leg->rx->icmp_errors = session->probed->icmp_errors;
    }
    if (is_gentle_on_kernel_rings(&trial->run))
        leg->rx->ring_fills = 0;
    evidence->tx = leg->tx;
    evidence->rx = leg->rx;
    evidence->limits = leg->limits;
    evidence->percentile = session->config->percentile;
    evidence->pdv_percentile = session->config->pdv_percentile;
    evidence->availability = request->is_service ? leg->availability : NULL;
    evidence->rate_tolerance = request->takes_any_rate ? 1 : session->config->sending.rate_tolerance;
    evidence->asked_wire_bps = pks_leg_asked(leg, NULL).wire_bps;
    evidence->line_bps = session->line_bps;
    evidence->tx_ring_frames = leg->from->info.tx_ring_frames;
    evidence->blind_spots = blind_spots_of(leg);
    evidence->failure = trial->run.failure ? trial->run.failure->message : NULL;
    evidence->doctor_on = leg->from->config->device;

    g_autoptr(GPtrArray) reasons = g_ptr_array_new_with_free_func(g_free);
    trial->findings |= pks_judge(evidence, reasons);
    g_autofree char *prefix = trial->run.failure ? g_strdup("") : pks_leg_prefix(session, leg);
    for (guint i = 0; i < reasons->len; i++)
        pks_warn(trial->reasons, "%s%s", prefix, (const char *)reasons->pdata[i]);
    doubt_isolation(session, leg);
    if (evidence->clock_was_set)
        pks_warn(session->warnings,
                 "the clock was set during the run, so latency and jitter are not to be trusted");
    if (leg->rx->total.latency.samples && pks_own_ring_delay_ns(evidence, 1))
        pks_warn(session->warnings,
                 "the sending port was full for much of the run, so latency includes the wait "
                 "in its own ring; measure latency at a lower rate");
}

static void limit_reasons(GPtrArray *reasons)
{
    guint count = reasons->len;
    if (count <= MAX_REASONS + 1)
        return;
    g_ptr_array_set_size(reasons, MAX_REASONS);
    pks_warn(reasons, "and %u more; see the table of streams", count - MAX_REASONS);
}

static pks_trial *run_once(pks_session *session, const pks_trial_request *request, GError **error)
{
    g_autoptr(pks_trial) trial = g_new0(pks_trial, 1);
    trial->reasons = g_ptr_array_new_with_free_func(g_free);
    pks_run *run = &trial->run;
    bool is_test = session->config->sending.is_test;
    pks_loop loop = {.phase = request->phase,
                     .learning_ns = request->learning_ns,
                     .patience_ns = request->patience_ns,
                     .history = is_test ? &trial->history : NULL};
    if (!prepare(session, run, request, error) || !pks_session_run(session, run, &loop, error))
        return NULL;
    PKS_FOR_EACH_LEG (leg, run) {
        if (is_test)
            judge_leg(session, trial, request, leg);
        pks_tx_counts_add(&session->sent, &leg->tx->total);
    }
    pks_rx_stream_add(&session->received->total, &run->received->total);
    pks_rx_port_counts_add(session->received, run->received);
    session->sending_ns += run->legs->tx->elapsed_ns;
    limit_reasons(trial->reasons);
    return g_steal_pointer(&trial);
}

/* The link showed no fault, so running it again hides none. */
static bool only_stalled(const pks_trial *trial, const pks_trial_request *request)
{
    if (trial->run.changes->len)
        return false;
    for (uint32_t i = 0; i < trial->run.count; i++) {
        const pks_tx_totals *tx = trial->run.legs[i].tx;
        pks_rx_counts counts = trial->run.legs[i].rx->total.counts;
        counts.lost = request->is_policed && counts.frames ? 0 : counts.lost;
        if (pks_rx_faults(&counts) || counts.misdelivered || (!tx->total.frames && !tx->longest_stall_ns) ||
            tx->behind_ns > MIN(STALLS_COUNTED * tx->longest_stall_ns + PKS_NS_PER_MS, MAX_STALLED_NS))
            return false;
    }
    return trial->findings == PKS_FOUND_SHORTFALL;
}

static pks_trial *run_until_offered(pks_session *session, const pks_trial_request *request, GError **error)
{
    for (uint64_t attempt = 1;; attempt++) {
        g_autoptr(pks_trial) trial = run_once(session, request, error);
        if (!trial || !only_stalled(trial, request) || attempt == MAX_ATTEMPTS ||
            attempt * trial->run.legs[0].tx->elapsed_ns > MAX_RETRY_NS ||
            session->progress.observer->should_stop())
            return g_steal_pointer(&trial);
        pks_progress_tell(&session->progress, "The sender stalled and fell short of the rate; trying again.");
        pks_warn(session->warnings,
                 "a trial in which the sender stalled, and the link showed no fault, was run again");
    }
}

pks_trial *pks_trial_run(pks_session *session, const pks_trial_request *request, GError **error)
{
    g_autoptr(pks_trial) first = run_until_offered(session, request, error);
    if (!first || !(first->findings & PKS_FOUND_CATCH_UP) || first->run.changes->len ||
        first->findings & (PKS_FOUND_LINK_FAULT | PKS_FOUND_CUT_SHORT) ||
        (!request->is_search && first->run.legs[0].tx->elapsed_ns > MAX_RETRY_NS))
        return g_steal_pointer(&first);

    pks_progress_tell(&session->progress,
                      "Frames were lost while the sender made up for a stall; trying again without that.");
    pks_trial_request steady = *request;
    steady.load.never_catches_up = true;
    g_autoptr(pks_trial) second = run_until_offered(session, &steady, error);
    /* A clean second try does not show that the first one's loss was the sender's doing. */
    if (!second || request->is_search || second->run.failure || second->findings & PKS_FOUND_LINK_FAULT)
        return g_steal_pointer(&second);
    pks_warn(first->reasons, "a second try, which never went over the rate, showed no fault");
    return g_steal_pointer(&first);
}

void pks_trial_free(pks_trial *trial)
{
    if (!trial)
        return;
    pks_run_clear(&trial->run);
    g_ptr_array_unref(trial->reasons);
    g_free(trial);
}
