#include "session/session.h"

#include "plan/options.h"
#include "port/dpdk/dpdk.h"
#include "session/topology.h"

/* "5" would be read as seconds, which passes any link. */
static bool check_delay_units(const GPtrArray *entries, GError **error)
{
    static const char *const keys[] = {"max-latency", "max-jitter"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        const char *text = pks_entries_get(entries, keys[i]);
        double number;
        if (text && pks_parse_number(text, &number, NULL) && number > 0)
            return pks_fail_input(error, "%s: '%s' has no unit; write %sus or %sms", keys[i], text, text,
                                  text);
    }
    return true;
}

static bool check_limits(const pks_session *session, GError **error)
{
    for (guint i = 0; i < session->streams->len; i++)
        if (!check_delay_units(((const pks_stream *)session->streams->pdata[i])->settings, error))
            return false;
    return check_delay_units(session->plan->options, error);
}

static bool check_distinct(const pks_session *session, const pks_end *end, GError **error)
{
    for (const pks_end *other = session->ends;
         session->has_named_ports && other < session->ends + session->end_count; other++) {
        bool is_same_interface =
            end->info.interface_index && other->info.interface_index == end->info.interface_index;
        if (other != end &&
            (g_str_equal(other->given, end->given) || (other->host == end->host && is_same_interface)))
            return pks_fail_input(error, "ports %s and %s are both %s; give each port once",
                                  MIN(end, other)->name, MAX(end, other)->name, end->given);
    }
    return true;
}

static bool open_end(pks_session *session, pks_end *end, GError **error)
{
    if (!check_distinct(session, end, error) ||
        !(end->host = pks_host_of(end->given, session->hosts, session->plan,
                                  session->progress.observer->should_stop, session->warnings, error)) ||
        !pks_end_open(end, pks_plan_whole(session->plan, "link-speed"), error) ||
        !check_distinct(session, end, error))
        return false;
    return !end->info.link.is_offline || session->only_sends ||
           pks_fail_input(error, "%s%s: a file is no end of a link; name a port, or try it with pktsmith-lab",
                          session->has_named_ports ? "port " : "--", end->name);
}

/* DPDK starts with hugepages only if its first device is a card. */
static bool open_ends(pks_session *session, GError **error)
{
    for (int is_card = 1; is_card >= 0; is_card--)
        for (pks_end *end = session->ends; end < session->ends + session->end_count; end++)
            if (pks_dpdk_names_card(end->given) == is_card && !open_end(session, end, error))
                return false;
    return true;
}

static bool check_latency_limits(const pks_session *session, GError **error)
{
    bool has_limit = pks_entries_get(session->plan->options, "max-latency");
    for (guint i = 0; i < session->streams->len; i++)
        has_limit |= pks_entries_get(((const pks_stream *)session->streams->pdata[i])->settings,
                                     "max-latency") != NULL;
    return session->shares_clock || !has_limit ||
           pks_fail_input(error, "max-latency cannot be judged with the clocks of two machines; add "
                                 "--synced-clocks if they are synchronised, or use --max-jitter");
}

static uint64_t least_known(uint64_t a, uint64_t b)
{
    return a && b ? MIN(a, b) : MAX(a, b);
}

pks_session *pks_session_open(const pks_plan *plan, const pks_observer *observer, GPtrArray *warnings,
                              GError **error)
{
    g_autoptr(pks_session) session = g_new0(pks_session, 1);
    session->plan = plan;
    session->warnings = warnings;
    session->progress.observer = observer;
    session->hosts = pks_hosts_new();
    session->devices = g_ptr_array_new_with_free_func(g_free);
    session->streams = g_ptr_array_new();
    session->has_named_ports = plan->ports->len;
    session->only_sends = !(pks_plan_kind(plan) & PKS_FOR_TESTS);
    session->first_run_id = g_random_int();
    session->received = pks_rx_results_new(0);
    session->probed = pks_rx_results_new(0);
    if (!pks_topology_read(session, error))
        return NULL;
    for (uint32_t i = 0; i < session->written_directions; i++)
        g_ptr_array_extend(session->streams, session->directions[i].plan->streams, NULL, NULL);
    if (!check_limits(session, error) || !open_ends(session, error))
        return NULL;

    session->shares_clock =
        session->hosts->len == 1 || (!session->only_sends && pks_plan_flag(plan, "synced-clocks"));
    for (const pks_end *end = session->ends; end < session->ends + session->end_count; end++) {
        session->line_bps = least_known(session->line_bps, end->info.link.speed_bps);
        session->mtu = (uint32_t)least_known(session->mtu, end->info.link.mtu);
    }
    return check_latency_limits(session, error) ? g_steal_pointer(&session) : NULL;
}

void pks_session_close(pks_session *session)
{
    if (!session)
        return;
    g_ptr_array_unref(session->hosts);
    for (pks_end *end = session->ends; end < session->ends + session->end_count; end++) {
        pks_end_forget_run(end);
        json_decref(end->findings);
    }
    for (uint32_t i = 0; i < session->direction_count; i++) {
        pks_plan_free(session->directions[i].plan);
        g_free(session->directions[i].to);
    }
    g_ptr_array_unref(session->devices);
    g_ptr_array_unref(session->streams);
    pks_rx_results_free(session->received);
    pks_rx_results_free(session->probed);
    g_free(session);
}

char *pks_direction_prefix(const pks_session *session, const pks_direction *direction)
{
    return session->direction_count == 1
               ? g_strdup("")
               : g_strconcat(session->has_named_ports ? "from " : "", direction->name, ", ", NULL);
}

bool pks_session_check_all_must_arrive(const pks_session *session, GError **error)
{
    for (const pks_direction *direction = session->directions;
         direction < session->directions + session->written_directions; direction++)
        for (guint i = 0; i < direction->plan->streams->len; i++)
            if (!direction->to[i])
                return pks_fail_input(error,
                                      "stream %s: to=none has no rate to measure; try it with pktsmith test",
                                      ((const pks_stream *)direction->plan->streams->pdata[i])->name);
    return true;
}
