#include <math.h>

#include "base/clock.h"
#include "methods/y1564_parts.h"

#define PERFORMANCE_NS (15 * 60 * PKS_NS_PER_S)
#define LONGEST_REFILL_NS (60 * PKS_NS_PER_S)

typedef struct {
    pks_session *session;
    pks_y1564 *result;
    unsigned parts;
    uint64_t step_ns, performance_ns;
    double *pps; /* a trial's rate for each stream */
} method;

static pks_service *service_at(const method *s, guint index)
{
    return &g_array_index(s->result->services, pks_service, index);
}

static double loss_share(const method *s, const pks_stream_config *stream, double cir_pps)
{
    /* A policer passes less while the sender stalls, and a step's frames are whole. */
    pks_loss_limit limit = stream->limits.loss;
    double frames = fmax(cir_pps * (double)s->step_ns / (double)PKS_NS_PER_S, 1);
    return fmin(
        limit.share + s->session->config->sending.rate_tolerance + ((double)limit.frames + 1) / frames, 1);
}

static void clear_step(void *step)
{
    pks_rx_stream_clear(&((pks_step_result *)step)->rx);
}

static uint32_t written_place(const pks_config *config, const pks_stream_config *stream)
{
    return (uint32_t)(stream - pks_config_stream(config, 0)) % pks_config_written_streams(config);
}

static bool check_burst_sizes(const pks_service *service, uint32_t frame_bytes, GError **error)
{
    const pks_service_terms *terms = &service->terms;
    if (terms->cbs_bytes && terms->cbs_bytes < frame_bytes)
        return pks_fail_input(error,
                              "service %s: a burst of %" G_GUINT64_FORMAT
                              " bytes holds no frame of %u; give cbs= in bytes, such as 64KiB",
                              service->name, terms->cbs_bytes, frame_bytes);
    return pks_service_refill_ns(terms) <= LONGEST_REFILL_NS ||
           pks_fail_input(error,
                          "service %s: its bursts would take over a minute to earn at its rates; check cbs= "
                          "and ebs=, which are in bytes",
                          service->name);
}

static bool add_service(method *s, const pks_leg *leg, uint32_t index, GError **error)
{
    const pks_stream_config *stream = leg->streams[index];
    const pks_intended_load *intended = pks_program_stream_intended_load(leg->program, index);
    if (intended->is_flat_out)
        return pks_fail_input(error, "service %s has no committed rate; give one such as cir=100M",
                              stream->spec->name);
    double frame_bits = intended->data_bps / intended->pps + 8 * PKS_FCS_BYTES;
    pks_service service = {.name = stream->spec->name,
                           .stream = written_place(s->session->config, stream),
                           .port = leg->from->index,
                           .frame_bits = frame_bits};
    pks_service_terms *terms = &service.terms;
    terms->cir_bps = stream->spec->pace ? intended->pps * frame_bits : stream->cir_bps;
    terms->eir_bps = stream->eir_bps;
    terms->cbs_bytes = stream->cbs_bytes;
    terms->ebs_bytes = stream->ebs_bytes;
    terms->step_ns = s->step_ns;
    terms->policing_margin = s->session->config->method.policing_margin;
    terms->line_bps = (double)s->session->line_bps * frame_bits * intended->pps / intended->wire_bps;
    terms->loss_share = loss_share(s, stream, terms->cir_bps / frame_bits);
    if (terms->cir_bps <= 0)
        return pks_fail_input(error, "service %s has a committed rate of 0; give one such as cir=100M",
                              service.name);
    if (!check_burst_sizes(&service, intended->max_frame_bytes + PKS_FCS_BYTES, error))
        return false;
    service.control = g_array_new(false, false, sizeof(pks_control_result));
    service.steps = g_array_new(false, false, sizeof(pks_step_result));
    g_array_set_clear_func(service.steps, clear_step);
    g_array_append_val(s->result->services, service);
    return true;
}

/* Mean frame sizes come from timing the streams, at any rate for those that have none. */
static bool read_services(method *s, GError **error)
{
    const pks_config *config = s->session->config;
    g_autofree double *pps = pks_stream_rates(config, 1, 0);
    for (guint i = 0; i < config->streams->len; i++)
        pps[i] = pps[i] != 0 && pks_config_stream(config, i)->spec->pace ? PKS_AS_WRITTEN : pps[i];
    g_auto(pks_run) run;
    if (!pks_session_plan_run(s->session, &(pks_load){.stream_pps = pps}, &run, error))
        return false;
    PKS_FOR_EACH_LEG (leg, &run)
        for (uint32_t i = 0; i < leg->stream_count && !pks_end_is_way_back(run.bed, leg->from); i++)
            if (!add_service(s, leg, i, error))
                return false;
    return run.count ||
           pks_fail_input(error, "every stream has to=none, so there is no service; use pktsmith test");
}

static pks_load load_at_cir(method *s)
{
    for (guint i = 0; i < s->result->services->len; i++)
        s->pps[service_at(s, i)->stream] = service_at(s, i)->terms.cir_bps / service_at(s, i)->frame_bits;
    return (pks_load){.stream_pps = s->pps, .duration_ns = s->performance_ns, .never_catches_up = true};
}

static bool has_bursts(const method *s, const pks_service *service)
{
    return s->parts & PKS_PART_BURST && pks_service_can_burst(&service->terms);
}

/* The ports are started for all services at their committed rates, and the one with the hardest step at that.
 */
static bool start(method *s, GError **error)
{
    pks_load heaviest = load_at_cir(s);
    double committed_share = 0, extra_share = 0, port_committed = 0,
           port_extra = 0; /* of the fullest port, and of one */
    uint64_t expected_ns = s->parts & PKS_PART_PERFORMANCE ? s->performance_ns : 0;
    g_autofree double *extra_pps = g_new0(double, s->result->services->len);
    for (guint i = 0; i < s->result->services->len; i++) {
        const pks_service *service = service_at(s, i);
        pks_service_step steps[PKS_MAX_SERVICE_STEPS];
        size_t count = pks_service_steps(&service->terms, s->parts, steps);
        double extra_bps = count ? fmax(steps[count - 1].asked_bps - service->terms.cir_bps, 0) : 0;
        double per_bit = service->terms.line_bps > 0 ? 1 / service->terms.line_bps : 0;
        extra_pps[i] = extra_bps / service->frame_bits;
        if (i && service->port != service[-1].port)
            port_committed = port_extra = 0;
        committed_share = fmax(committed_share, port_committed += service->terms.cir_bps * per_bit);
        extra_share = fmax(extra_share, port_extra += extra_bps * per_bit);
        for (size_t k = 0; k < count; k++)
            expected_ns += steps[k].duration_ns;
        expected_ns += has_bursts(s, service) ? pks_service_bursts_ns(&service->terms) : 0;
        expected_ns += s->parts & PKS_PART_CONTROL ? PKS_CONTROL_STEP_NS : 0;
        if (s->parts & PKS_PART_BURST && service->terms.cbs_bytes && !has_bursts(s, service))
            pks_warn(s->result->procedure.departures,
                     "service %s has no burst step, since the ports are hardly faster than its CIR",
                     service->name);
        if (s->parts & PKS_PART_POLICING && (!count || steps[count - 1].part != PKS_PART_POLICING))
            pks_warn(s->result->procedure.departures,
                     "service %s has no policing step, since it could not oversend by "
                     "more than --policing-margin",
                     service->name);
    }
    if (!expected_ns)
        return pks_fail_input(error,
                              "--tests leaves nothing to run on these services; add cir or performance%s",
                              s->parts & PKS_PART_BURST ? ", or give them cbs=" : "");
    if (committed_share > 1 + 1e-9 &&
        !s->session->bed.ends[service_at(s, 0)->port].info.link.speed_is_nominal)
        return pks_fail_input(error,
                              "the committed rates take %.1f%% of the link, with each frame's preamble and "
                              "gap; lower cir=, or give rate=100%% in its place",
                              100 * committed_share);
    double room = extra_share > 0 ? CLAMP((1 - committed_share) / extra_share, 0, 1) : 1;
    for (guint i = 0; i < s->result->services->len; i++)
        s->pps[service_at(s, i)->stream] += room * extra_pps[i];
    for (guint i = 0; i < s->result->procedure.departures->len; i++)
        pks_warn(s->session->warnings, "%s", (const char *)s->result->procedure.departures->pdata[i]);
    return pks_session_start(s->session, &heaviest, 0, expected_ns, error);
}

static bool test_configuration(method *s)
{
    for (guint i = 0; i < s->result->services->len; i++) {
        pks_service_step steps[PKS_MAX_SERVICE_STEPS];
        size_t count = pks_service_steps(&service_at(s, i)->terms, s->parts, steps);
        for (size_t k = 0; k < count; k++)
            if (!pks_service_run_step(&s->result->procedure, s->session, service_at(s, i), &steps[k]))
                return false;
        if (has_bursts(s, service_at(s, i)) &&
            !pks_service_try_bursts(&s->result->procedure, s->session, service_at(s, i)))
            return false;
        service_at(s, i)->is_whole = !(s->parts & (PKS_PART_PERFORMANCE | PKS_PART_CONTROL));
    }
    return true;
}

static bool test_performance(method *s)
{
    pks_trial_request request = {.phase = "Performance", .load = load_at_cir(s), .is_service = true};
    for (guint i = 0; i < s->result->services->len; i++)
        request.learning_ns =
            MAX(request.learning_ns, pks_service_rest_ns(s->session, &service_at(s, i)->terms));
    pks_progress_begin_part(&s->session->progress, s->performance_ns);
    pks_trial *trial = s->result->performance =
        pks_procedure_trial(&s->result->procedure, s->session, &request);
    if (!trial)
        return false;
    pks_procedure_add_findings(&s->result->procedure, "Performance", trial);
    guint next = 0;
    PKS_FOR_EACH_LEG (leg, &trial->run) {
        for (uint32_t i = 0; i < leg->stream_count; i++) {
            pks_service *service = service_at(s, next++ % s->result->services->len);
            pks_service_step step = {"performance",    PKS_PART_PERFORMANCE, service->terms.cir_bps, 0, 0,
                                     s->performance_ns};
            pks_step_result result = pks_step_result_of(&step, leg, i);
            pks_service_add_result(&s->result->procedure, service, &result, NULL, NULL);
            service->is_whole = !(s->parts & PKS_PART_CONTROL);
        }
    }
    return !(trial->findings & PKS_FOUND_CUT_SHORT);
}

/* Last of all, since a switch may shut its port at a BPDU. */
static bool test_control_protocols(method *s)
{
    for (guint i = 0; i < s->result->services->len; i++)
        if (!(service_at(s, i)->is_whole =
                  pks_service_try_control_protocols(&s->result->procedure, s->session, service_at(s, i))))
            return false;
    return true;
}

static void note_departures(method *s)
{
    if (s->parts & (PKS_PART_CIR | PKS_PART_EIR | PKS_PART_POLICING) && s->step_ns < PKS_NS_PER_S)
        pks_warn(s->result->procedure.departures,
                 "the steps were shortened to %s; the method has 1 s to 60 s",
                 pks_format_duration((double)s->step_ns).text);
    if (s->parts & PKS_PART_PERFORMANCE && s->performance_ns < PERFORMANCE_NS)
        pks_warn(s->result->procedure.departures,
                 "the performance test was shortened to %s; the method has 15 min or more",
                 pks_format_duration((double)s->performance_ns).text);
}

pks_y1564 *pks_y1564_run(pks_session *session, GError **error)
{
    const pks_config *config = session->config;
    g_autoptr(pks_y1564) result = g_new(pks_y1564, 1);
    *result = (pks_y1564){.services = g_array_new(false, false, sizeof(pks_service)),
                          .procedure = pks_procedure_make()};
    g_autofree double *pps = pks_stream_rates(config, 0, PKS_BARRED_PPS);
    method s = {session,
                result,
                config->method.parts,
                config->method.trial_ns,
                config->sending.duration_ns ?: PERFORMANCE_NS,
                pps};
    note_departures(&s);
    if (!read_services(&s, error) || !start(&s, error))
        return NULL;

    memset(pps, 0, config->streams->len * sizeof *pps);
    bool is_whole = test_configuration(&s) && (!(s.parts & PKS_PART_PERFORMANCE) || test_performance(&s)) &&
                    pks_procedure_try_barred(&result->procedure, session, 0) &&
                    (!(s.parts & PKS_PART_CONTROL) || test_control_protocols(&s));
    if (!pks_procedure_end(&result->procedure, is_whole, error))
        return NULL;
    for (guint i = 0; i < result->services->len; i++)
        if (!service_at(&s, i)->is_whole)
            service_at(&s, i)->verdict = MAX(service_at(&s, i)->verdict, PKS_INCONCLUSIVE);
    return g_steal_pointer(&result);
}

void pks_y1564_free(pks_y1564 *result)
{
    if (!result)
        return;
    for (guint i = 0; i < result->services->len; i++) {
        g_array_unref(g_array_index(result->services, pks_service, i).steps);
        g_array_unref(g_array_index(result->services, pks_service, i).control);
    }
    g_array_unref(result->services);
    pks_trial_free(result->performance);
    pks_procedure_clear(&result->procedure);
    g_free(result);
}
