/* From open ports to ports that are ready for a trial. */
#include "base/clock.h"
#include "engine/neighbour.h"
#include "plan/options.h"
#include "session/probe.h"

static bool check_receivable(const pks_program *program, uint32_t stream, const pks_end *end, GError **error)
{
    const pks_frame *frame = pks_program_stream_frame(program, stream);
    uint32_t tags = frame ? pks_vlans_of_frame(frame->bytes, frame->layout.size).count : 1;
    uint32_t size = pks_program_stream_demand(program, stream)->max_frame_bytes, mtu = end->info.link.mtu;
    uint32_t header_bytes = PKS_ETH_HEADER_BYTES + tags * PKS_VLAN_TAG_BYTES;
    return !mtu || size <= mtu + header_bytes ||
           pks_fail_input(error,
                          "%s has frames of %u bytes but %s receives %u; raise its MTU to %u or lower size=",
                          pks_program_stream_spec(program, stream)->where, size, end->given,
                          mtu + header_bytes, size - header_bytes);
}

pks_plan *pks_session_plan_under(const pks_session *session, const pks_direction *direction,
                                 const pks_load *load)
{
    return session->only_sends ? pks_plan_copy(direction->plan)
                               : pks_load_apply(load, direction->plan, direction->first_stream);
}

pks_program *pks_session_compile(const pks_session *session, const pks_direction *direction,
                                 const pks_load *load, GPtrArray *warnings, GError **error)
{
    g_autoptr(pks_plan) plan = pks_session_plan_under(session, direction, load);
    g_autoptr(pks_program) program = pks_program_compile(plan, &direction->from->info.link, warnings, error);
    for (uint32_t i = 0; program && !session->only_sends && i < pks_program_stream_count(program); i++)
        for (pks_port_set to = direction->to[i]; to; to &= to - 1)
            if (!check_receivable(program, i, &session->ends[__builtin_ctzll(to)], error))
                return NULL;
    return g_steal_pointer(&program);
}

/* A stream for several ports, or for none, is broadcast, which is what tries a switch. */
static pks_route route_of(const pks_session *session, const pks_end *from, pks_port_set destinations)
{
    static const uint8_t broadcast[PKS_MAC_BYTES] = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff};
    const pks_link *link = &from->info.link;
    pks_route route = {.source_mac = link->has_mac ? link->mac : NULL, .source_addresses = from->addresses};
    if (__builtin_popcountll(destinations) != 1) {
        route.destination_mac = from->gateway || session->only_sends ? NULL : broadcast;
        return route;
    }
    const pks_end *to = &session->ends[__builtin_ctzll(destinations)];
    /* A switch would not pass on a frame for the port that it came from. */
    bool is_own_mac = link->has_mac && memcmp(link->mac, to->info.link.mac, sizeof link->mac) == 0;
    route.destination_mac = to->info.link.has_mac && !from->gateway && !is_own_mac ? to->info.link.mac : NULL;
    route.destination_addresses = to == from ? NULL : to->addresses;
    return route;
}

static bool add_way_back(pks_session *session, const pks_program *program, GError **error)
{
    pks_direction *reverse = &session->directions[1];
    pks_route route = route_of(session, reverse->from, *reverse->to);
    reverse->plan = pks_plan_copy(session->directions[0].plan);
    pks_entries_set(reverse->plan->options, "gateway", reverse->from->gateway);
    pks_entries_set(reverse->plan->options, "cpus", NULL);
    pks_plan_reverse(reverse->plan, program, &route);
    return !reverse->from->gateway || pks_plan_check_way_back(reverse->plan, program, error);
}

static bool start_end(const pks_session *session, pks_end *end, uint32_t max_frame_bytes, GError **error)
{
    pks_end_duties duties = {
        .is_in_test = !session->only_sends,
        .rx_threads =
            session->only_sends ? 0 : (uint32_t)MIN(pks_plan_whole(session->plan, "rx-threads"), UINT32_MAX),
        .max_frame_bytes = max_frame_bytes,
    };
    for (uint32_t i = 0; i < session->direction_count; i++)
        duties.senders_on_host += session->directions[i].from->host == end->host;
    for (uint32_t i = 0; i < session->end_count; i++)
        duties.receivers_on_host += session->ends[i].host == end->host && session->ends[i].receives;
    return pks_end_start(end, &duties, error);
}

static bool find_gateway(pks_session *session, const pks_direction *direction, GError **error)
{
    pks_path_wait wait = {0};
    pks_path_wait_goes_on(&wait, session);
    while (true) {
        g_autoptr(GError) silence = NULL;
        if (pks_end_resolve(direction->from, direction->plan, &wait.hears_spanning_tree, &silence))
            return true;
        if (!pks_path_wait_goes_on(&wait, session) || !wait.has_told) {
            g_propagate_error(error, g_steal_pointer(&silence));
            return false;
        }
    }
}

static bool start_ends(pks_session *session, const pks_load *heaviest, uint32_t max_frame_bytes,
                       GError **error)
{
    const pks_direction *directions_end = session->directions + session->direction_count;
    for (const pks_direction *direction = session->directions; direction < directions_end; direction++) {
        g_autoptr(pks_plan) plan = pks_session_plan_under(session, direction, heaviest);
        if (!pks_end_load(direction->from, direction->from->host, plan, false, error))
            return false;
    }
    for (uint32_t i = 0; i < session->end_count; i++)
        if (!start_end(session, &session->ends[i], max_frame_bytes, error))
            return false;
    for (uint32_t i = 0; i < session->end_count; i++)
        if (!pks_end_get_ready(&session->ends[i], error))
            return false;
    for (const pks_direction *direction = session->directions; direction < directions_end; direction++)
        if (direction->from->gateway && !find_gateway(session, direction, error))
            return false;
    return true;
}

bool pks_session_start(pks_session *session, const pks_load *heaviest, uint32_t max_frame_bytes,
                       uint64_t expected_ns, GError **error)
{
    g_autoptr(GPtrArray) programs = g_ptr_array_new_with_free_func((GDestroyNotify)pks_program_free);
    uint64_t rate_bps = 0;
    for (const pks_direction *direction = session->directions;
         direction < session->directions + session->written_directions; direction++) {
        pks_program *program = pks_session_compile(session, direction, heaviest, session->warnings, error);
        if (!program)
            return false;
        g_ptr_array_add(programs, program);
        const pks_demand *demand = pks_program_demand(program);
        max_frame_bytes = MAX(max_frame_bytes, demand->max_frame_bytes);
        rate_bps = MAX(rate_bps, demand->is_flat_out ? 0 : (uint64_t)demand->wire_bps);
        for (guint i = 0; i < direction->plan->streams->len; i++) {
            pks_route route = route_of(session, direction->from, direction->to[i]);
            if (direction->from->gateway && !pks_load_check_family(program, i, &route, error))
                return false;
            pks_load_address_stream(direction->plan->streams->pdata[i], program, i, &route);
        }
    }
    if ((session->direction_count > session->written_directions &&
         !add_way_back(session, programs->pdata[0], error)) ||
        !start_ends(session, heaviest, max_frame_bytes, error))
        return false;

    if (pks_session_is_loop(session) && session->ends->receives &&
        session->ends->info.blind_spots & PKS_PRUNES_OWN_SOURCE)
        pks_plan_avoid_source(session->directions->plan, programs->pdata[0], session->ends->info.link.mac);
    for (uint32_t i = 0; i < session->end_count && !session->only_sends; i++)
        session->ends[i].findings = pks_end_examine(&session->ends[i], rate_bps, max_frame_bytes);
    session->started_utc_ns = pks_utc_ns();
    pks_progress_begin(&session->progress, expected_ns);
    return true;
}
