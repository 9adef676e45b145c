#include "methods/mtu.h"

#include "engine/neighbour.h"
#include "measure/flows.h"
#include "session/probe.h"

enum {
    LARGEST_SWITCH_MTU = 9216, /* for ports that name no limit */
    MAX_FLOWS_TRIED = 64,
};

static void clear_path(void *path)
{
    g_free(((pks_mtu_path *)path)->icmp_error);
}

static void lower_top(pks_mtu_path *path, uint32_t bytes, const pks_end *cause)
{
    if (bytes >= path->top_bytes)
        return;
    path->top_bytes = bytes;
    path->narrowest = cause;
}

static pks_mtu_path path_of(const pks_session *session, const pks_leg *leg, uint32_t index)
{
    const pks_frame *frame = pks_program_stream_frame(leg->program, index);
    uint32_t tags = pks_vlans_of_frame(frame->bytes, frame->layout.size).count;
    pks_mtu_path path = {.stream = leg->streams[index],
                         .from = leg->from,
                         .header_bytes = PKS_ETH_HEADER_BYTES + tags * PKS_VLAN_TAG_BYTES,
                         .least_bytes =
                             pks_program_stream_intended_load(leg->program, index)->max_frame_bytes,
                         .top_bytes = PKS_MAX_FRAME_BYTES,
                         .narrowest = leg->from,
                         .flows = CLAMP(pks_flow_count(leg->program, index), 1, MAX_FLOWS_TRIED),
                         .verdict = PKS_INCONCLUSIVE};
    lower_top(&path, pks_link_max_frame_bytes(&leg->from->info.link, frame->bytes), leg->from);
    PKS_FOR_EACH_END (end, &session->bed)
        if (path.stream->to & pks_port_set_of(end->index) && end->info.link.mtu)
            lower_top(&path, end->info.link.mtu + path.header_bytes, end);
    uint32_t up_to = session->config->method.up_to_mtu ?: session->mtu ? 0 : LARGEST_SWITCH_MTU;
    if (up_to)
        lower_top(&path, MAX(up_to + path.header_bytes, path.least_bytes), NULL);
    return path;
}

static bool start(pks_session *session, pks_mtu *result, GError **error)
{
    g_autofree double *pps = pks_stream_rates(session->config, 1, 0);
    pks_load load = {.stream_pps = pps, .count = 1};
    g_auto(pks_run) run;
    if (!pks_session_plan_run(session, &load, &run, error))
        return false;
    uint32_t top_bytes = 0;
    PKS_FOR_EACH_LEG (leg, &run)
        for (uint32_t i = 0; i < leg->stream_count; i++) {
            pks_mtu_path path = path_of(session, leg, i);
            g_array_append_val(result->paths, path);
            top_bytes = MAX(top_bytes, path.top_bytes);
        }
    return pks_session_start(session, &load, top_bytes, 0, error) &&
           (session->is_probed = pks_probe_paths(session, &load, error));
}

static const char *fate_words(const pks_mtu_path *path)
{
    bool fragments = path->fragments_if_allowed;
    switch (path->fate) {
    case PKS_FATE_ANSWERED:
        return fragments ? "are fragmented, or with DF set are answered with"
                         : "are dropped and answered with";
    case PKS_FATE_FRAGMENTED:
        return "are fragmented";
    case PKS_FATE_DAMAGED:
        return "arrive cut short or damaged";
    case PKS_FATE_UNHEARD:
        return fragments ? "are fragmented, or with DF set are dropped" : "are dropped";
    default:
        return fragments ? "are fragmented, but with DF set they vanish with no answer: a black hole"
                         : "vanish with no answer: a black hole";
    }
}

char *pks_mtu_finding(const pks_mtu_path *path)
{
    if (path->limit == PKS_MTU_OF_OPTION)
        return g_strdup("larger frames were not tried, so the path may carry more");
    if (path->limit == PKS_MTU_OF_TESTER)
        return g_strdup_printf("the tester's own port %s is the limit, so the path may carry more",
                               path->narrowest->config->given);
    GString *text = g_string_new(NULL);
    if (path->narrow_flows < path->flows)
        g_string_printf(text, "in %u of %u flows, as on one member of a bundle, ", path->narrow_flows,
                        path->flows);
    g_string_append_printf(text, "larger frames %s", fate_words(path));
    if (path->fate == PKS_FATE_ANSWERED)
        g_string_append_printf(text, " ICMP %s", path->icmp_error);
    return g_string_free(text, false);
}

/* Gives the reason for any verdict but a pass. */
static char *judge(const pks_session *session, pks_mtu_path *path, const char *name)
{
    uint32_t mtu = path->max_frame_bytes - path->header_bytes, least = session->config->method.least_mtu;
    if (path->limit != PKS_MTU_OF_LINK)
        path->fate = PKS_FATE_UNTRIED;
    if (path->fate != PKS_FATE_ANSWERED)
        g_clear_pointer(&path->icmp_error, g_free);
    else if (path->icmp_mtu > mtu)
        pks_warn(session->warnings,
                 "%s: the ICMP error names an MTU of %u, which is more than the path carries, so hosts that "
                 "believe it will still lose packets",
                 name, path->icmp_mtu);
    if (path->fate == PKS_FATE_UNHEARD)
        pks_warn(
            session->warnings,
            "the sending port has no address for a router to answer, so a black hole cannot be told from "
            "a hop that answers; add %s",
            session->config->has_named_ports ? "--port-address" : "--tx-address");
    path->verdict = mtu >= least ? PKS_PASS : path->limit == PKS_MTU_OF_LINK ? PKS_FAIL : PKS_INCONCLUSIVE;
    if (path->verdict == PKS_PASS)
        return NULL;
    if (path->limit == PKS_MTU_OF_LINK)
        return g_strdup_printf("the MTU is %u; the least is %u (--min-mtu)", mtu, least);
    return g_strdup_printf("an MTU of %u is carried, and %u could not be tried; raise %s%s", mtu, least,
                           path->narrowest ? "the MTU of " : "--up-to",
                           path->narrowest ? path->narrowest->config->given : "");
}

/* False if the procedure must end. */
static bool test_path(pks_session *session, pks_procedure *procedure, pks_mtu_path *path, uint32_t likely_mtu)
{
    g_autofree char *prefix = session->config->has_named_ports
                                  ? NULL
                                  : pks_leg_prefix(session, &(pks_leg){.from = (pks_end *)path->from});
    g_autofree char *name = g_strconcat(prefix ?: "", "stream ", path->stream->spec->name, NULL);
    g_autofree char *reason = pks_mtu_measure(procedure, session, path, likely_mtu + path->header_bytes);
    if (path->limit)
        reason = judge(session, path, name);
    if (reason)
        pks_warn(procedure->reasons, "%s: %s", name, reason);
    procedure->verdict = MAX(procedure->verdict, path->verdict);
    return reason || path->limit;
}

pks_mtu *pks_mtu_run(pks_session *session, GError **error)
{
    g_autoptr(pks_mtu) result = g_new(pks_mtu, 1);
    *result = (pks_mtu){g_array_new(false, false, sizeof(pks_mtu_path)), pks_procedure_make()};
    g_array_set_clear_func(result->paths, clear_path);
    if (!start(session, result, error))
        return NULL;
    bool is_whole = true;
    for (guint i = 0, likely_mtu = 0; i < result->paths->len && is_whole; i++) {
        pks_mtu_path *path = &g_array_index(result->paths, pks_mtu_path, i);
        is_whole = test_path(session, &result->procedure, path, likely_mtu);
        likely_mtu = path->limit ? path->max_frame_bytes - path->header_bytes : likely_mtu;
    }
    return pks_procedure_end(&result->procedure, is_whole, error) ? g_steal_pointer(&result) : NULL;
}

void pks_mtu_free(pks_mtu *result)
{
    if (!result)
        return;
    g_array_unref(result->paths);
    pks_procedure_clear(&result->procedure);
    g_free(result);
}
