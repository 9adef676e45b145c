#include "methods/y1564.h"

#include <math.h>

#include "base/clock.h"
#include "plan/options.h"

#define PERFORMANCE_NS (15 * 60 * PKS_NS_PER_S)
#define LEARNING_NS (50 * PKS_NS_PER_MS)
#define DEFAULT_SIZE "508" /* 512 with the FCS */

typedef struct {
    pks_session *session;
    pks_y1564 *result;
    unsigned parts;
    uint64_t step_ns, performance_ns;
    double *pps; /* a trial's rate for each service */
    bool has_begun;
} method;

static pks_service *service_at(const method *s, guint index)
{
    return &g_array_index(s->result->services, pks_service, index);
}

static bool check_stream(pks_stream *stream, GError **error)
{
    static const char *const timing_keys[] = {"count", "loop", "speed", "start", "step-time", "burst"};
    GPtrArray *settings = stream->settings;
    bool has_terms = pks_entries_get(settings, "cir"), has_pace = pks_stream_pace_key(stream);
    for (size_t i = 0; i < G_N_ELEMENTS(timing_keys); i++)
        if (pks_entries_get(settings, timing_keys[i]))
            return pks_fail_input(error,
                                  "service %s: y1564 sets the timing itself; leave %s= out, and use "
                                  "--trial and --duration",
                                  stream->name, timing_keys[i]);
    if (has_terms && has_pace)
        return pks_fail_input(error, "service %s has both cir= and %s=; keep cir=", stream->name,
                              pks_stream_pace_key(stream));
    if (!has_terms && !has_pace)
        return pks_fail_input(error, "service %s has no committed rate; add one such as cir=100M",
                              stream->name);
    if (pks_stack_looks_like(stream->source) && !pks_entries_get(settings, "size"))
        pks_entries_set(settings, "size", DEFAULT_SIZE);
    return true;
}

static double setting_bps(const pks_stream *stream, const char *key)
{
    const char *text = pks_entries_get(stream->settings, key);
    uint64_t bps;
    return text && pks_parse_bit_rate(text, &bps, NULL) ? (double)bps : 0;
}

static double loss_share(const method *s, const pks_stream *stream, double cir_pps)
{
    const char *own = pks_entries_get(stream->settings, "max-loss");
    pks_loss_limit limit = {0};
    pks_parse_loss_limit(own ? own : pks_plan_text(s->session->plan, "max-loss"), &limit, NULL);
    /* A policer passes less while the sender stalls, and a step's frames are whole. */
    double tolerance = 0;
    pks_parse_share(pks_plan_text(s->session->plan, "rate-tolerance"), &tolerance, NULL);
    double frames = fmax(cir_pps * (double)s->step_ns / (double)PKS_NS_PER_S, 1);
    return fmin(limit.share + tolerance + ((double)limit.frames + 1) / frames, 1);
}

static void clear_step(void *step)
{
    pks_rx_stream_clear(&((pks_step_result *)step)->rx);
}

static bool add_service(method *s, const pks_stream *stream, const pks_demand *demand, GError **error)
{
    if (demand->is_flat_out)
        return pks_fail_input(error, "service %s has no committed rate; give one such as cir=100M",
                              stream->name);
    double frame_bits = demand->data_bps / demand->pps + 8 * PKS_FCS_BYTES;
    pks_service service = {.name = stream->name, .frame_bits = frame_bits};
    pks_service_terms *terms = &service.terms;
    terms->cir_bps = pks_stream_pace_key(stream) ? demand->pps * frame_bits : setting_bps(stream, "cir");
    terms->eir_bps = setting_bps(stream, "eir");
    terms->line_bps = (double)s->session->line_bps * frame_bits * demand->pps / demand->wire_bps;
    terms->loss_share = loss_share(s, stream, terms->cir_bps / frame_bits);
    if (terms->cir_bps <= 0)
        return pks_fail_input(error, "service %s has a committed rate of 0; give one such as cir=100M",
                              stream->name);
    if (!pks_parse_share(pks_plan_text(s->session->plan, "policing-margin"), &terms->policing_margin, error))
        return false;
    service.steps = g_array_new(false, false, sizeof(pks_step_result));
    g_array_set_clear_func(service.steps, clear_step);
    g_array_append_val(s->result->services, service);
    return true;
}

/* Mean frame sizes come from compiling the streams, at any rate for those that have none. */
static bool read_direction(method *s, const pks_direction *direction, GError **error)
{
    const pks_plan *plan = direction->plan;
    for (guint i = 0; i < plan->streams->len; i++)
        if (!check_stream(plan->streams->pdata[i], error))
            return false;
    g_autoptr(pks_plan) probe = pks_load_apply(&(pks_load){.total_pps = 0}, plan, 0);
    for (guint i = 0; i < probe->streams->len; i++) {
        pks_stream *stream = probe->streams->pdata[i];
        if (!pks_stream_pace_key(stream))
            pks_entries_set(stream->settings, "rate", "1pps");
    }
    g_autoptr(pks_program) program = pks_program_compile(probe, &direction->from->info.link, NULL, error);
    for (guint i = 0; program && i < plan->streams->len; i++)
        if (!add_service(s, plan->streams->pdata[i], pks_program_stream_demand(program, i), error))
            return false;
    return program;
}

static bool read_services(method *s, GError **error)
{
    for (uint32_t i = 0; i < s->session->written_directions; i++)
        if (!read_direction(s, &s->session->directions[i], error))
            return false;
    return pks_session_check_all_must_arrive(s->session, error);
}

static pks_load load_at_cir(method *s)
{
    for (guint i = 0; i < s->result->services->len; i++)
        s->pps[i] = service_at(s, i)->terms.cir_bps / service_at(s, i)->frame_bits;
    return (pks_load){.stream_pps = s->pps, .duration_ns = s->performance_ns, .never_catches_up = true};
}

/* The ports are started for all services at their committed rates, and the one with the hardest step at that.
 */
static bool start(method *s, GError **error)
{
    pks_load heaviest = load_at_cir(s);
    double committed_share = 0, extra_share = 0, port_committed = 0,
           port_extra = 0; /* of the fullest port, and of one */
    const pks_direction *direction = s->session->directions;
    uint64_t expected_ns = s->parts & PKS_PART_PERFORMANCE ? s->performance_ns : 0;
    g_autofree double *extra_pps = g_new0(double, s->result->services->len);
    for (guint i = 0; i < s->result->services->len; i++) {
        const pks_service *service = service_at(s, i);
        pks_service_step steps[PKS_MAX_SERVICE_STEPS];
        size_t count = pks_service_steps(&service->terms, s->parts, steps);
        double extra_bps = count ? fmax(steps[count - 1].asked_bps - service->terms.cir_bps, 0) : 0;
        double per_bit = service->terms.line_bps > 0 ? 1 / service->terms.line_bps : 0;
        extra_pps[i] = extra_bps / service->frame_bits;
        if (i == direction->first_stream + direction->plan->streams->len) {
            direction++;
            port_committed = port_extra = 0;
        }
        committed_share = fmax(committed_share, port_committed += service->terms.cir_bps * per_bit);
        extra_share = fmax(extra_share, port_extra += extra_bps * per_bit);
        expected_ns += count * s->step_ns;
        if (s->parts & PKS_PART_POLICING && (!count || steps[count - 1].part != PKS_PART_POLICING))
            pks_warn(s->result->departures,
                     "service %s has no policing step, since it could not oversend by "
                     "more than --policing-margin",
                     service->name);
    }
    if (!expected_ns)
        return pks_fail_input(error,
                              "--tests leaves nothing to run on these services; add cir or performance");
    if (committed_share > 1 + 1e-9 && !s->session->directions->from->info.link.speed_is_nominal)
        return pks_fail_input(error,
                              "the committed rates take %.1f%% of the link, with each frame's preamble and "
                              "gap; lower cir=, or give rate=100%% in its place",
                              100 * committed_share);
    double room = extra_share > 0 ? CLAMP((1 - committed_share) / extra_share, 0, 1) : 1;
    for (guint i = 0; i < s->result->services->len; i++)
        s->pps[i] += room * extra_pps[i];
    for (guint i = 0; i < s->result->departures->len; i++)
        pks_warn(s->session->warnings, "%s", (const char *)s->result->departures->pdata[i]);
    return pks_session_start(s->session, &heaviest, 0, expected_ns, error);
}

static pks_trial *run_trial(method *s, const char *phase, pks_load load, bool is_policed)
{
    if (s->session->progress.observer->should_stop())
        return NULL;
    pks_trial_request request = {.phase = phase,
                                 .load = load,
                                 .learning_ns = MIN(LEARNING_NS, pks_plan_whole(s->session->plan, "settle")),
                                 .is_policed = is_policed,
                                 .is_service = true};
    pks_progress_begin_part(&s->session->progress, load.duration_ns);
    pks_trial *trial = pks_trial_run(s->session, &request, &s->result->failure);
    s->has_begun |= trial != NULL;
    if (trial && trial->run.failure)
        s->result->failure = g_error_copy(trial->run.failure);
    return trial;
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
                                                      .stray_port = leg->limits[i].stray_port,
                                                      .is_policed = true,
                                                      .latency_ns = PKS_FOREVER,
                                                      .jitter_ns = PKS_FOREVER,
                                                      .pdv_ns = PKS_FOREVER};
    pks_evidence evidence = leg->evidence;
    evidence.limits = limits;
    return pks_verdict_of(pks_judge(&evidence, NULL));
}

static pks_step_result result_of(const pks_service_step *step, const pks_leg *leg, uint32_t stream)
{
    const pks_tx_counts *sent = &leg->tx->streams[stream];
    const pks_rx_counts *got = &leg->rx->streams[stream].counts;
    pks_step_result result = {.step = *step,
                              .direction = leg->direction->name,
                              .verdict = judge_stream(leg, stream),
                              .offered_bps = information_bps(leg, sent->frames, sent->bytes),
                              .received_bps = information_bps(leg, got->frames, got->bytes),
                              .sent = sent->frames,
                              .rx = leg->rx->streams[stream],
                              .availability = leg->availability[stream]};
    result.rx.flows = NULL;
    result.rx.flow_count = 0;
    result.rx.changes = pks_changes_copy(result.rx.changes, result.rx.change_count);
    return result;
}

static void add_result(method *s, pks_service *service, const pks_step_result *result)
{
    g_array_append_val(service->steps, *result);
    service->verdict = MAX(service->verdict, result->verdict);
    s->result->verdict = MAX(s->result->verdict, result->verdict);
}

static void add_reasons(method *s, const char *phase, const pks_trial *trial)
{
    /* That the test was cut short is said once, at its end. */
    if (trial->findings & PKS_FOUND_CUT_SHORT && pks_verdict_of(trial->findings) != PKS_FAIL)
        return;
    for (guint i = 0; i < trial->reasons->len; i++)
        pks_warn(s->result->reasons, "%s: %s", phase, (const char *)trial->reasons->pdata[i]);
}

/* A policer that saw too little is not cleared, so a step that was not offered in full is not judged. */
static void judge_oversending(method *s, const char *phase, const pks_service *service, const pks_leg *leg,
                              pks_step_result *result)
{
    if (result->verdict != PKS_PASS)
        return;
    uint64_t drops = MIN(leg->rx->tester_drops, result->rx.counts.lost);
    double doubtful_bps =
        (double)drops * service->frame_bits * (double)PKS_NS_PER_S / (double)MAX(leg->tx->elapsed_ns, 1);
    g_autofree char *reason = NULL;
    result->verdict = pks_service_step_judge(&result->step, result->received_bps, doubtful_bps, &reason);
    if (result->verdict == PKS_PASS && result->step.part == PKS_PART_POLICING &&
        result->offered_bps <= result->step.most_bps) {
        result->verdict = PKS_INCONCLUSIVE;
        reason = g_strdup("the tester did not offer more than the policer allows; lower --rate-tolerance");
    }
    g_autofree char *prefix = pks_direction_prefix(s->session, leg->direction);
    if (reason)
        pks_warn(s->result->reasons, "%s: %s%s", phase, prefix, reason);
}

static bool run_step(method *s, guint index, const pks_service_step *step)
{
    pks_service *service = service_at(s, index);
    g_autofree char *phase = g_strdup_printf("Service %s, %s", service->name, step->name);
    memset(s->pps, 0, s->result->services->len * sizeof *s->pps);
    s->pps[index] = step->asked_bps / service->frame_bits;
    bool oversends = step->part != PKS_PART_CIR;
    bool may_pass_cir =
        step->asked_bps * (1 + pks_plan_number(s->session->plan, "catch-up")) > service->terms.cir_bps;
    g_autoptr(pks_trial) trial = run_trial(
        s, phase,
        (pks_load){.stream_pps = s->pps, .duration_ns = s->step_ns, .never_catches_up = may_pass_cir},
        oversends);
    if (!trial)
        return false;
    add_reasons(s, phase, trial);
    for (uint32_t i = 0; i < trial->run.count; i++) {
        pks_step_result result = result_of(step, &trial->run.legs[i], 0);
        if (oversends)
            judge_oversending(s, phase, service, &trial->run.legs[i], &result);
        add_result(s, service, &result);
        pks_progress_tell(&s->session->progress, "%s%s: offered %s, received %s: %s", phase,
                          i ? ", reverse" : "", pks_format_bps(result.offered_bps).text,
                          pks_format_bps(result.received_bps).text, pks_verdict_name(result.verdict));
    }
    return !(trial->findings & PKS_FOUND_CUT_SHORT);
}

static bool test_configuration(method *s)
{
    for (guint i = 0; i < s->result->services->len; i++) {
        pks_service_step steps[PKS_MAX_SERVICE_STEPS];
        size_t count = pks_service_steps(&service_at(s, i)->terms, s->parts, steps);
        for (size_t k = 0; k < count; k++)
            if (!run_step(s, i, &steps[k]))
                return false;
        service_at(s, i)->is_whole = !(s->parts & PKS_PART_PERFORMANCE);
    }
    return true;
}

static bool test_performance(method *s)
{
    pks_trial *trial = s->result->performance = run_trial(s, "Performance", load_at_cir(s), false);
    if (!trial)
        return false;
    add_reasons(s, "Performance", trial);
    s->result->verdict = MAX(s->result->verdict, pks_verdict_of(trial->findings));
    for (const pks_leg *leg = trial->run.legs; leg < trial->run.legs + trial->run.count; leg++) {
        for (uint32_t i = 0; i < leg->tx->stream_count; i++) {
            pks_service *service = service_at(s, leg->direction->first_stream + i);
            pks_service_step step = {"performance", PKS_PART_PERFORMANCE, service->terms.cir_bps, 0, 0};
            pks_step_result result = result_of(&step, leg, i);
            add_result(s, service, &result);
            service->is_whole = true;
        }
    }
    return !(trial->findings & PKS_FOUND_CUT_SHORT);
}

static bool read_settings(method *s, GError **error)
{
    const pks_plan *plan = s->session->plan;
    if (!pks_parse_test_parts(pks_plan_text(plan, "tests"), PKS_PARTS_Y1564, &s->parts, error)) {
        g_prefix_error(error, "--tests: ");
        return false;
    }
    s->step_ns = pks_plan_whole(plan, "trial");
    s->performance_ns = pks_plan_text(plan, "duration") ? pks_plan_whole(plan, "duration") : PERFORMANCE_NS;
    if (s->parts & ~(unsigned)PKS_PART_PERFORMANCE && s->step_ns < PKS_NS_PER_S)
        pks_warn(s->result->departures, "the steps were shortened to %s; the method has 1 s to 60 s",
                 pks_format_duration((double)s->step_ns).text);
    if (s->parts & PKS_PART_PERFORMANCE && s->performance_ns < PERFORMANCE_NS)
        pks_warn(s->result->departures,
                 "the performance test was shortened to %s; the method has 15 min or more",
                 pks_format_duration((double)s->performance_ns).text);
    return true;
}

pks_y1564 *pks_y1564_run(pks_session *session, GError **error)
{
    g_autoptr(pks_y1564) result = g_new(pks_y1564, 1);
    *result = (pks_y1564){.services = g_array_new(false, false, sizeof(pks_service)),
                          .reasons = g_ptr_array_new_with_free_func(g_free),
                          .departures = g_ptr_array_new_with_free_func(g_free)};
    g_autofree double *pps = g_new0(double, session->streams->len);
    method s = {.session = session, .result = result, .pps = pps};
    if (!read_settings(&s, error) || !read_services(&s, error) || !start(&s, error))
        return NULL;

    bool is_whole = test_configuration(&s) && (!(s.parts & PKS_PART_PERFORMANCE) || test_performance(&s));
    if (result->failure && !s.has_begun) {
        g_propagate_error(error, g_steal_pointer(&result->failure));
        return NULL;
    }
    if (!is_whole)
        pks_note_cut_short(result->failure, &result->verdict, result->reasons);
    for (guint i = 0; i < result->services->len; i++)
        if (!service_at(&s, i)->is_whole)
            service_at(&s, i)->verdict = MAX(service_at(&s, i)->verdict, PKS_INCONCLUSIVE);
    return g_steal_pointer(&result);
}

void pks_y1564_free(pks_y1564 *result)
{
    if (!result)
        return;
    for (guint i = 0; i < result->services->len; i++)
        g_array_unref(g_array_index(result->services, pks_service, i).steps);
    g_array_unref(result->services);
    pks_trial_free(result->performance);
    g_ptr_array_unref(result->reasons);
    g_ptr_array_unref(result->departures);
    g_clear_error(&result->failure);
    g_free(result);
}
