/* Runs the procedures of rfc2544_procedures.c on a session. */
#include "methods/rfc2544.h"

#include <math.h>

#include "base/clock.h"

#define RFC_TRIAL_NS (60 * PKS_NS_PER_S)
#define RECOVERED_SHARE 0.9 /* loss after so much of the time at the lower rate has not ended */
#define RFC_SETTLE_NS (2 * PKS_NS_PER_S)

enum {
    RFC_LATENCY_REPEATS = 20,
    RFC_BURST_REPEATS = 50,
    STANDARD_MTU = 1500,
    LARGEST_JUMBO_SIZE = 9216, /* RFC 5180 */
};

typedef struct {
    pks_session *session;
    pks_rfc2544 *result;
    const double *stream_pps; /* leaves out those that must not arrive */
} method;

static pks_rfc2544_settings settings_of(const pks_config *config)
{
    const pks_method_options *given = &config->method;
    unsigned needs_throughput = PKS_PART_LATENCY | PKS_PART_BACK_TO_BACK | PKS_PART_RECOVERY | PKS_PART_RESET;
    return (pks_rfc2544_settings){
        .parts = given->parts | (given->parts & needs_throughput ? PKS_PART_THROUGHPUT : 0),
        .trial_ns = given->trial_ns,
        .search_trial_ns = MIN(given->search_trial_ns ?: given->trial_ns, given->trial_ns),
        .settle_ns = config->settle_ns,
        .burst_limit_ns = given->burst_limit_ns,
        .reset_trial_ns = given->reset_trial_ns,
        .resolution = given->resolution,
        .latency_repeats = given->repeats ?: RFC_LATENCY_REPEATS,
        .burst_repeats = given->repeats ?: RFC_BURST_REPEATS};
}

static void note_departures(const pks_session *session, pks_rfc2544 *result)
{
    const pks_rfc2544_settings *s = &result->settings;
    GPtrArray *notes = result->procedure.departures;
    pks_loss_limit loss = session->config->limits.loss;
    if (s->trial_ns < RFC_TRIAL_NS)
        pks_warn(notes, "trials were shortened to %s; RFC 2544 asks for 60 s, and 120 s for latency",
                 pks_format_duration((double)s->trial_ns).text);
    if (s->settle_ns < RFC_SETTLE_NS)
        pks_warn(notes, "the waits around a trial were shortened to %s; RFC 2544 asks for 2 s",
                 pks_format_duration((double)s->settle_ns).text);
    if (s->parts & PKS_PART_LATENCY && s->latency_repeats < RFC_LATENCY_REPEATS)
        pks_warn(notes, "latency trials were cut to %u; RFC 2544 asks for 20", s->latency_repeats);
    if (s->parts & PKS_PART_BACK_TO_BACK && s->burst_repeats < RFC_BURST_REPEATS)
        pks_warn(notes, "back-to-back searches were cut to %u; RFC 2544 advises 50", s->burst_repeats);
    if (loss.frames)
        pks_warn(notes, "a loss of %s was allowed; RFC 2544 allows none", pks_format_count(loss.frames).text);
    if (loss.share > 0)
        pks_warn(notes, "a loss of %g%% was allowed; RFC 2544 allows none", 100 * loss.share);
    for (guint i = 0; i < notes->len; i++)
        pks_warn(session->warnings, "%s", (const char *)notes->pdata[i]);
    if (s->parts & PKS_PART_LATENCY && !session->shares_clock)
        pks_warn(session->warnings,
                 "the two machines' clocks are not known to agree, so the latency test gives "
                 "only jitter between them; add --synced-clocks if they do");
}

static bool check_ports(const pks_session *session, GError **error)
{
    bool has_any = false;
    for (guint i = 0; i < session->config->streams->len; i++)
        has_any |= pks_config_stream(session->config, i)->to != 0;
    if (!has_any)
        return pks_fail_input(error,
                              "every stream has to=none, so there is no rate to measure; use pktsmith test");
    return session->line_bps ||
           pks_fail_input(error,
                          "neither port tells its speed, which the search starts from; give --link-speed");
}

static double top_pps(const pks_session *session, uint32_t frame_size)
{
    double line_pps = (double)session->line_bps / pks_wire_bits(frame_size);
    pks_rate rate = session->config->sending.rate;
    if (!session->config->sending.has_rate || rate.unit == PKS_RATE_MAX)
        return line_pps;
    double value = (double)rate.millionths / PKS_RATE_SCALE;
    return fmin(line_pps, rate.unit == PKS_RATE_FRAMES ? value
                          : rate.unit == PKS_RATE_BITS ? value / pks_wire_bits(frame_size)
                                                       : line_pps * value / 100);
}

static pks_load top_load(const pks_rfc2544 *result, const pks_size_result *size)
{
    return (pks_load){.frame_bytes = size->frame_size - PKS_FCS_BYTES,
                      .total_pps = size->top_pps,
                      .duration_ns = result->settings.trial_ns};
}

/* A size of the default list that these streams or ports cannot have is left out; one asked for is refused.
 */
static bool add_size(pks_session *session, pks_rfc2544 *result, uint32_t frame_size, GError **error)
{
    for (guint i = 0; i < result->sizes->len; i++)
        if (g_array_index(result->sizes, pks_size_result, i).frame_size == frame_size)
            return true;
    pks_size_result size = {.frame_size = frame_size,
                            .theoretical_pps = (double)session->line_bps / pks_wire_bits(frame_size),
                            .top_pps = top_pps(session, frame_size)};
    pks_load load = top_load(result, &size);
    g_auto(pks_run) run;
    if (!pks_session_plan_run(session, &load, &run, error)) {
        g_prefix_error(error, "frames of %u bytes: ", frame_size);
        return false;
    }
    size.loss_curve = g_array_new(false, false, sizeof(pks_measurement));
    g_array_append_val(result->sizes, size);
    return true;
}

static bool choose_sizes(pks_session *session, pks_rfc2544 *result, GError **error)
{
    bool is_asked = session->config->method.has_own_sizes;
    const GArray *sizes = session->config->method.frame_sizes;
    g_autoptr(GError) refusal = NULL;
    for (guint i = 0; i < sizes->len && !(refusal && is_asked); i++) {
        uint32_t size = g_array_index(sizes, uint32_t, i);
        bool is_jumbo = size == PKS_FRAME_SIZE_JUMBO;
        if (is_jumbo && session->mtu && session->mtu <= STANDARD_MTU && !is_asked)
            continue;
        if (is_jumbo)
            size = session->mtu ? MIN(session->mtu + PKS_ETH_HEADER_BYTES + PKS_FCS_BYTES, LARGEST_JUMBO_SIZE)
                                : LARGEST_JUMBO_SIZE;
        g_autoptr(GError) problem = NULL;
        if (add_size(session, result, size, &problem))
            continue;
        pks_warn(result->procedure.departures, "left out %s", problem->message);
        if (!refusal)
            refusal = g_steal_pointer(&problem);
    }
    if (!refusal || (!is_asked && result->sizes->len))
        return true;
    g_propagate_error(error, g_steal_pointer(&refusal));
    return false;
}

static pks_trial *run_trial(method *s, const char *phase, const pks_load *load, bool is_reset)
{
    uint64_t settle_ns = s->result->settings.settle_ns;
    if (s->result->procedure.has_begun)
        pks_session_rest(s->session, settle_ns / 2 * 5);
    pks_trial_request request = {.phase = phase, .load = *load, .learning_ns = settle_ns, .is_search = true};
    request.load.stream_pps = s->stream_pps;
    request.awaits_outage = is_reset;
    if (is_reset)
        pks_progress_tell(&s->session->progress,
                          "%s: once frames flow, reset the device; it has %s to come back", phase,
                          pks_format_duration((double)load->duration_ns).text);
    g_autoptr(pks_trial) trial = pks_procedure_trial(&s->result->procedure, s->session, &request);
    return !trial || trial->findings & PKS_FOUND_CUT_SHORT ? NULL : g_steal_pointer(&trial);
}

/* From the first frame to the end of the last one's gap. The wait for the port to say that it is done is no
 * part of a burst. */
static uint64_t burst_time_ns(const pks_leg *leg, double asked_pps)
{
    double gap_ns = (double)PKS_NS_PER_S / asked_pps;
    double handed_over_ns = (double)(leg->tx->last_frame_utc_ns - leg->tx->first_frame_utc_ns) + gap_ns;
    return (uint64_t)fmax(handed_over_ns, gap_ns * (double)leg->tx->total.frames);
}

static void note_recovery(const pks_leg *leg, pks_measurement *found)
{
    for (uint32_t i = 0; i < leg->stream_count; i++) {
        const pks_rx_stream *got = &leg->rx->streams[i];
        for (uint32_t k = 0; k < got->outage_count && found->part == PKS_PART_RESET; k++) {
            found->recovery_ns = MAX(found->recovery_ns, got->outages[k].duration_ns);
            found->has_recovered &= !got->outages[k].is_open;
        }
        if (found->part != PKS_PART_RECOVERY)
            continue;
        double pps = pks_program_stream_intended_load(leg->program, i)->pps,
               half_ns = (double)leg->load.duration_ns / 2;
        double late_ns = 2 * ((double)got->last_loss_end / pps * (double)PKS_NS_PER_S - half_ns);
        found->recovery_ns = MAX(found->recovery_ns, (uint64_t)fmax(late_ns, 0));
        found->has_recovered &= late_ns < RECOVERED_SHARE * half_ns;
    }
}

static void note_disorder(const pks_leg *leg, pks_measurement *found)
{
    const pks_rx_counts *counts = &leg->rx->total.counts;
    found->misdelivered += counts->misdelivered;
    found->duplicated += counts->duplicated;
    found->reordered += counts->reordered;
    for (uint32_t i = 0; i < leg->stream_count; i++)
        found->stray_ports = found->stray_ports ?: leg->limits[i].stray_ports;
}

static void summarise(const pks_trial *trial, pks_measurement *found)
{
    unsigned tester_findings =
        PKS_FOUND_SHORTFALL | PKS_FOUND_TESTER_DROPS | PKS_FOUND_PAUSE | PKS_FOUND_SKIPS;
    found->limit = trial->findings & PKS_FOUND_LINK_FAULT ? PKS_LIMIT_LINK
                   : trial->findings & tester_findings    ? PKS_LIMIT_TESTER
                                                          : PKS_LIMIT_NONE;
    found->has_recovered = true;
    found->is_short = found->part != PKS_PART_BACK_TO_BACK && trial->findings & PKS_FOUND_SHORTFALL;
    for (uint32_t i = 0; i < trial->run.count; i++) {
        const pks_leg *leg = &trial->run.legs[i];
        const pks_rx_stream *got = &leg->rx->total;
        uint64_t time_ns =
            found->part == PKS_PART_BACK_TO_BACK ? burst_time_ns(leg, found->asked_pps) : leg->tx->elapsed_ns;
        double per_second = (double)PKS_NS_PER_S / (double)MAX(time_ns, 1);
        uint64_t sent = leg->tx->total.frames,
                 lost = sent - MIN(sent, got->counts.frames - got->counts.altered);
        double offered_pps = (double)sent * per_second, carried_pps = (double)(sent - lost) * per_second;
        found->is_short |= found->part == PKS_PART_BACK_TO_BACK &&
                           offered_pps < found->asked_pps * (1 - leg->evidence.rate_tolerance);
        note_recovery(leg, found);
        note_disorder(leg, found);
        found->has_damage |= got->counts.corrupted || got->counts.altered;
        if (i == 0 || lost > found->lost || (lost == found->lost && offered_pps < found->offered_pps)) {
            found->offered_pps = offered_pps;
            found->stalled_share =
                (double)MIN(leg->tx->held_up_ns, leg->tx->behind_ns) / (double)MAX(time_ns, 1);
            found->carried_pps = carried_pps;
            found->duration_ns = time_ns;
            found->sent = sent;
            found->lost = lost;
            found->tester_drops = leg->rx->tester_drops;
        }
        if (!leg->evidence.clock_was_set && (i == 0 || got->latency.mean > found->latency.mean))
            found->latency = got->latency;
        if (!leg->evidence.clock_was_set && (i == 0 || got->jitter.mean > found->jitter.mean))
            found->jitter = got->jitter;
    }
}

static void tell_outcome(const method *s, const char *phase, const pks_measurement *found)
{
    pks_text offered = pks_format_bps(found->offered_pps * pks_wire_bits(found->frame_size));
    g_autoptr(GString) what = g_string_new(found->lost ? NULL : "no loss");
    if (found->lost)
        g_string_printf(what, "%s %s of %s",
                        found->limit == PKS_LIMIT_TESTER ? "the tester dropped"
                        : found->has_damage              ? "lost or damaged"
                                                         : "lost",
                        pks_format_count(found->lost).text, pks_format_count(found->sent).text);
    if (found->misdelivered)
        g_string_append_printf(what, ", %s misdelivered to %s", pks_format_count(found->misdelivered).text,
                               found->stray_ports);
    if (found->duplicated)
        g_string_append_printf(what, ", %s duplicated", pks_format_count(found->duplicated).text);
    if (found->reordered)
        g_string_append_printf(what, ", %s reordered", pks_format_count(found->reordered).text);
    pks_progress_tell(&s->session->progress, "%s: %s%s%s", phase, what->str,
                      found->is_short ? "; offered only " : "", found->is_short ? offered.text : "");
}

static bool measure_trial(void *context, const char *phase, const pks_load *load, pks_measurement *found)
{
    method *s = context;
    g_autoptr(pks_trial) trial = run_trial(s, phase, load, found->part == PKS_PART_RESET);
    if (!trial)
        return false;
    found->asked_pps = load->total_pps;
    summarise(trial, found);
    tell_outcome(s, phase, found);
    return true;
}

static void note_strays(const GArray *trials, pks_size_result *size)
{
    size->always_strays = true;
    for (guint i = 0; i < trials->len; i++) {
        const pks_measurement *trial = &g_array_index(trials, pks_measurement, i);
        if (trial->frame_size != size->frame_size)
            continue;
        size->stray_ports = trial->stray_ports ?: size->stray_ports;
        size->always_strays &= trial->misdelivered > 0;
    }
}

static bool start(pks_session *session, pks_rfc2544 *result, GError **error)
{
    const pks_size_result *sizes = (const pks_size_result *)result->sizes->data, *smallest = sizes;
    uint32_t largest_size = 0;
    for (guint i = 0; i < result->sizes->len; i++) {
        smallest = sizes[i].frame_size < smallest->frame_size ? &sizes[i] : smallest;
        largest_size = MAX(largest_size, sizes[i].frame_size);
    }
    result->settings.reset_frame_size = smallest->frame_size;
    pks_load heaviest = top_load(result, smallest);
    uint64_t expected_ns =
        result->sizes->len * pks_benchmark_expected_ns(&result->settings, result->settings.parts) +
        (result->settings.parts & PKS_PART_RESET ? result->settings.reset_trial_ns : 0);
    return pks_session_start(session, &heaviest, largest_size - PKS_FCS_BYTES, expected_ns, error);
}

pks_rfc2544 *pks_rfc2544_run(pks_session *session, GError **error)
{
    g_autoptr(pks_rfc2544) result = g_new(pks_rfc2544, 1);
    *result = (pks_rfc2544){.settings = settings_of(session->config),
                            .sizes = g_array_new(false, false, sizeof(pks_size_result)),
                            .trials = g_array_new(false, false, sizeof(pks_measurement)),
                            .procedure = pks_procedure_make()};
    if (!check_ports(session, error) || !choose_sizes(session, result, error))
        return NULL;
    note_departures(session, result);
    if (!start(session, result, error))
        return NULL;

    g_autofree double *stream_pps = pks_stream_rates(session->config, PKS_AS_WRITTEN, 0);
    method s = {session, result, stream_pps};
    pks_benchmark benchmark = {result->settings, measure_trial, &s, &session->progress, result->trials};
    pks_procedure *procedure = &result->procedure;
    bool is_whole = true;
    for (guint i = 0; is_whole && i < result->sizes->len; i++) {
        pks_size_result *size = &g_array_index(result->sizes, pks_size_result, i);
        is_whole = pks_benchmark_size(&benchmark, size);
        note_strays(result->trials, size);
        pks_verdict verdict = pks_size_judge(size, result->settings.parts, session->config->ports->device,
                                             procedure->reasons, session->warnings);
        procedure->verdict = MAX(procedure->verdict, verdict);
    }
    is_whole = is_whole && pks_procedure_try_barred(
                               procedure, session,
                               g_array_index(result->sizes, pks_size_result, 0).frame_size - PKS_FCS_BYTES);
    return pks_procedure_end(procedure, is_whole, error) ? g_steal_pointer(&result) : NULL;
}

void pks_rfc2544_free(pks_rfc2544 *result)
{
    if (!result)
        return;
    for (guint i = 0; i < result->sizes->len; i++)
        g_array_unref(g_array_index(result->sizes, pks_size_result, i).loss_curve);
    g_array_unref(result->sizes);
    g_array_unref(result->trials);
    pks_procedure_clear(&result->procedure);
    g_free(result);
}
