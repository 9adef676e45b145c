#include "session/session.h"

#include "base/clock.h"
#include "engine/neighbour.h"
#include "session/probe.h"

#define REST_TICK_NS (50 * PKS_NS_PER_MS)

static void free_agent(void *agent)
{
    ((pks_agent *)agent)->ops->free(agent);
}

static bool add_agents(pks_session *session, const pks_listener *listener, GError **error)
{
    bool (*should_stop)(void) = session->progress.observer->should_stop;
    pks_port_set served = 0;
    PKS_FOR_EACH_END (first, &session->bed) {
        pks_port_set ports = 0;
        PKS_FOR_EACH_END (end, &session->bed)
            ports |= g_str_equal(end->config->host, first->config->host) ? pks_port_set_of(end->index) : 0;
        if (served & ports)
            continue;
        served |= ports;
        pks_agent *agent =
            *first->config->host
                ? pks_remote_agent_new(&session->bed, ports, should_stop, error)
                : pks_local_agent_new(&session->bed, ports, listener, should_stop, session->warnings);
        if (!agent)
            return false;
        g_ptr_array_add(session->agents, agent);
        if (!agent->ops->configure(agent, PKS_OPEN_PORTS, NULL, error))
            return false;
    }
    return true;
}

/* One host may have several names, so this shows only once the ports are open. */
static bool check_ports_differ(const pks_testbed *bed, GError **error)
{
    PKS_FOR_EACH_END (end, bed) {
        for (const pks_end *other = bed->ends; other < end && end->identity && *end->identity; other++) {
            const pks_port_config *one = other->config, *two = end->config;
            if (g_strcmp0(other->identity, end->identity) != 0)
                continue;
            if (bed->config->has_named_ports)
                return pks_fail_input(error, "ports %s and %s are both %s%s%s; give each port once",
                                      one->name, two->name, one->given,
                                      g_str_equal(one->host, two->host) ? "" : ", which is ",
                                      g_str_equal(one->host, two->host) ? "" : two->given);
            if (!g_str_equal(one->host, two->host))
                return pks_fail_input(error,
                                      "%s and %s are the same port; to test a loop, give both one name",
                                      one->given, two->given);
        }
    }
    return true;
}

static uint64_t least_known(uint64_t a, uint64_t b)
{
    return a && b ? MIN(a, b) : MAX(a, b);
}

pks_session *pks_session_open(pks_config *config, const pks_listener *listener, const pks_observer *observer,
                              GPtrArray *warnings, GError **error)
{
    g_autoptr(pks_session) session = g_new0(pks_session, 1);
    session->config = config;
    session->warnings = warnings;
    session->progress.observer = observer;
    session->agents = g_ptr_array_new_with_free_func(free_agent);
    session->first_run_id = g_random_int();
    session->received = pks_rx_results_new(0);
    session->probed = pks_rx_results_new(0);
    pks_testbed_init(&session->bed, config, warnings);
    if (!add_agents(session, listener, error))
        return NULL;
    session->shares_clock = config->has_synced_clocks || (config->command && session->agents->len == 1);
    PKS_FOR_EACH_END (end, &session->bed) {
        session->line_bps = least_known(session->line_bps, end->info.link.speed_bps);
        session->mtu = (uint32_t)least_known(session->mtu, end->info.link.mtu);
    }
    return check_ports_differ(&session->bed, error) ? g_steal_pointer(&session) : NULL;
}

void pks_session_close(pks_session *session)
{
    if (!session)
        return;
    g_ptr_array_unref(session->agents);
    pks_testbed_clear(&session->bed);
    pks_rx_results_free(session->received);
    pks_rx_results_free(session->probed);
    g_free(session);
}

void pks_session_new_run(pks_session *session, pks_run *run)
{
    pks_run_init(run, &session->bed,
                 (pks_rx_setup){.any_run = !session->config->command,
                                .run_id = session->first_run_id + session->runs,
                                .earlier_runs = session->runs,
                                .shares_clock = session->shares_clock,
                                .rules.is_reflected = pks_config_is_loop(session->config)});
    session->runs += session->config->port_count;
}

static bool check_receivable(const pks_program *program, uint32_t stream, const pks_end *end, GError **error)
{
    uint32_t size = pks_program_stream_intended_load(program, stream)->max_frame_bytes,
             mtu = end->info.link.mtu;
    if (!mtu || size <= mtu + PKS_ETH_HEADER_BYTES)
        return true;
    const pks_frame *frame = pks_program_stream_frame(program, stream);
    uint32_t tags = frame ? pks_vlans_of_frame(frame->bytes, frame->layout.size).count : 1;
    uint32_t header_bytes = PKS_ETH_HEADER_BYTES + tags * PKS_VLAN_TAG_BYTES;
    return size <= mtu + header_bytes ||
           pks_fail_input(error,
                          "%s has frames of %u bytes but %s receives %u; raise its MTU to %u or lower size=",
                          pks_program_stream_spec(program, stream)->where, size, end->config->given,
                          mtu + header_bytes, size - header_bytes);
}

bool pks_session_plan_run(pks_session *session, const pks_load *load, pks_run *run, GError **error)
{
    pks_session_new_run(session, run);
    PKS_FOR_EACH_END (end, &session->bed) {
        const pks_end *written = pks_end_is_way_back(&session->bed, end) ? session->bed.ends : end;
        pks_load own = *load;
        own.stream_pps = load->stream_pps
                             ? load->stream_pps + (load->probe.kind ? end : written)->config->first_stream
                             : NULL;
        own.fill_bps = session->fill_bps[written->index];
        own.duration_ns = load->duration_ns ?: session->duration_ns[written->index];
        if (!pks_run_add(run, end, &own, true, error))
            return false;
    }
    PKS_FOR_EACH_LEG (leg, run)
        for (uint32_t i = 0; i < leg->stream_count && session->config->sending.is_test; i++)
            for (pks_port_set to = leg->streams[i]->to; to; to &= to - 1)
                if (!check_receivable(leg->program, i, &session->bed.ends[__builtin_ctzll(to)], error))
                    return false;
    return true;
}

static bool has_silent_gateway(const pks_session *session, pks_path_wait *wait)
{
    bool is_silent = false;
    PKS_FOR_EACH_END (end, &session->bed) {
        is_silent |= end->config->gateways->len && end->config->stream_count && !end->next_hops;
        wait->hears_spanning_tree |= end->hears_spanning_tree;
    }
    return is_silent;
}

static bool find_neighbours(pks_session *session, pks_agent *agent, const pks_run *heaviest, GError **error)
{
    pks_path_wait wait = {.began_ns = pks_monotonic_ns()};
    while (true) {
        g_autoptr(GError) problem = NULL;
        if (agent->ops->configure(agent, PKS_FIND_NEIGHBOURS, heaviest, &problem))
            return true;
        if (!has_silent_gateway(session, &wait) || !pks_path_wait_goes_on(&wait, session) || !wait.has_told) {
            g_propagate_error(error, g_steal_pointer(&problem));
            return false;
        }
    }
}

bool pks_session_start(pks_session *session, const pks_load *heaviest, uint32_t max_frame_bytes,
                       uint64_t expected_ns, GError **error)
{
    g_auto(pks_run) run;
    if (!pks_session_plan_run(session, heaviest, &run, error))
        return false;
    run.max_frame_bytes = max_frame_bytes;
    PKS_FOR_EACH_LEG (leg, &run) {
        const pks_intended_load *intended = pks_program_intended_load(leg->program);
        run.max_frame_bytes = MAX(run.max_frame_bytes, intended->max_frame_bytes);
        run.top_bps = MAX(run.top_bps, intended->is_flat_out ? 0 : (uint64_t)intended->wire_bps);
        pks_program_warn(leg->program, session->warnings);
    }
    pks_agent **agents = (pks_agent **)session->agents->pdata;
    for (guint i = 0; i < session->agents->len; i++)
        if (!agents[i]->ops->configure(agents[i], PKS_START_PORTS, &run, error))
            return false;
    for (guint i = 0; i < session->agents->len; i++)
        if (!find_neighbours(session, agents[i], &run, error))
            return false;
    PKS_FOR_EACH_LEG (leg, &run)
        if (!session->config->sending.is_test)
            pks_sender_warn_of_flooding(leg->program, session->warnings);
    session->started_utc_ns = pks_utc_ns();
    if (session->config->command)
        pks_progress_begin(&session->progress, &run, expected_ns);
    return true;
}

void pks_session_rest(const pks_session *session, uint64_t duration_ns)
{
    for (uint64_t done_ns = 0; done_ns < duration_ns && !session->progress.observer->should_stop();
         done_ns += REST_TICK_NS)
        if (!pks_progress_tick(&session->progress, MIN(REST_TICK_NS, duration_ns - done_ns)))
            pks_sleep_ns(MIN(REST_TICK_NS, duration_ns - done_ns));
}

char *pks_leg_prefix(const pks_session *session, const pks_leg *leg)
{
    return leg->from->config->stream_count == session->config->streams->len
               ? g_strdup("")
               : g_strconcat(session->config->has_named_ports ? "from " : "", leg->from->direction, ", ",
                             NULL);
}
