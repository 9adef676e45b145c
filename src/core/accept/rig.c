#include "accept/rig.h"

#include "accept/probe.h"
#include "base/clock.h"
#include "engine/neighbour.h"
#include "plan/options.h"
#include "port/dpdk/dpdk.h"

static const pks_link *link_of(const pks_end *end)
{
    return &pks_end_get_facts(end)->info.link;
}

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

static bool check_limits(const pks_plan *plan, const pks_plan *sending, GError **error)
{
    for (guint i = 0; i < sending->streams->len; i++)
        if (!check_delay_units(((const pks_stream *)sending->streams->pdata[i])->settings, error))
            return false;
    return check_delay_units(plan->options, error);
}

static bool check_options(const pks_plan *plan, GError **error)
{
    const char *tx = pks_plan_text(plan, "tx"), *rx = pks_plan_text(plan, "rx");
    bool both_ways = pks_plan_flag(plan, "bidirectional");
    if (!tx || !rx)
        return pks_fail_input(error, "no %s port is named; add --%s PORT (pktsmith ports lists them)",
                              tx ? "receiving" : "sending", tx ? "rx" : "tx");
    g_autoptr(GArray) gateways = pks_plan_gateways(plan, error);
    if (!gateways)
        return false;
    if (both_ways && g_str_equal(tx, rx))
        return pks_fail_input(error,
                              "--bidirectional needs two ports, and frames that come back to %s have "
                              "gone both ways already; leave it out",
                              tx);
    if (both_ways && gateways->len && !pks_plan_text(plan, "rx-gateway"))
        return pks_fail_input(error,
                              "the way back through a router needs its own next hop; add --rx-gateway, "
                              "and --tx-address for the router to deliver to");
    if (!both_ways && pks_plan_text(plan, "rx-gateway"))
        return pks_fail_input(error,
                              "--rx-gateway is for the way back; add --bidirectional, or leave it out");
    return true;
}

static pks_end *open_end(pks_rig *rig, const char *option, GError **error)
{
    g_autoptr(pks_end) end = pks_end_open(pks_plan_text(rig->plan, option), rig->plan,
                                          rig->progress.observer->should_stop, rig->warnings, error);
    if (end && link_of(end)->is_offline) {
        pks_fail_input(error, "--%s: a file is no end of a link; name a port, or try it with pktsmith-lab",
                       option);
        return NULL;
    }
    return g_steal_pointer(&end);
}

static bool open_ends(pks_rig *rig, GError **error)
{
    const char *tx = pks_plan_text(rig->plan, "tx"), *rx = pks_plan_text(rig->plan, "rx");
    if (g_str_equal(tx, rx))
        return (rig->tx = rig->rx = open_end(rig, "tx", error));
    if (pks_dpdk_names_card(rx) && !pks_dpdk_names_card(tx))
        return (rig->rx = open_end(rig, "rx", error)) && (rig->tx = open_end(rig, "tx", error));
    return (rig->tx = open_end(rig, "tx", error)) && (rig->rx = open_end(rig, "rx", error));
}

static bool on_one_machine(const pks_rig *rig)
{
    return g_str_equal(pks_end_get_facts(rig->tx)->destination, pks_end_get_facts(rig->rx)->destination);
}

static bool check_latency_limits(const pks_rig *rig, GError **error)
{
    bool has_limit = pks_plan_text(rig->plan, "max-latency");
    const GPtrArray *streams = rig->directions[0].plan->streams;
    for (guint i = 0; i < streams->len; i++)
        has_limit |=
            pks_entries_get(((const pks_stream *)streams->pdata[i])->settings, "max-latency") != NULL;
    return rig->shares_clock || !has_limit ||
           pks_fail_input(error, "max-latency cannot be judged with the clocks of two machines; add "
                                 "--synced-clocks if they are synchronised, or use --max-jitter");
}

static uint64_t least_known(uint64_t a, uint64_t b)
{
    return a && b ? MIN(a, b) : MAX(a, b);
}

pks_rig *pks_rig_open(const pks_plan *plan, const pks_observer *observer, GPtrArray *warnings, GError **error)
{
    g_autoptr(pks_rig) rig = g_new(pks_rig, 1);
    *rig = (pks_rig){
        .plan = plan, .warnings = warnings, .progress.observer = observer, .first_run_id = g_random_int()};
    pks_direction *forward = &rig->directions[0];
    if (!check_options(plan, error) || !(forward->plan = pks_sending_plan_new(plan, error)) ||
        !check_limits(plan, forward->plan, error) || !open_ends(rig, error))
        return NULL;

    *forward = (pks_direction){"forward", rig->tx, rig->rx, forward->plan};
    rig->directions[1] = (pks_direction){"reverse", rig->rx, rig->tx, NULL};
    rig->direction_count = pks_plan_flag(plan, "bidirectional") ? 2 : 1;
    rig->shares_clock = on_one_machine(rig) || pks_plan_flag(plan, "synced-clocks");
    rig->line_bps = least_known(link_of(rig->tx)->speed_bps, link_of(rig->rx)->speed_bps);
    rig->mtu = (uint32_t)least_known(link_of(rig->tx)->mtu, link_of(rig->rx)->mtu);
    return check_latency_limits(rig, error) ? g_steal_pointer(&rig) : NULL;
}

void pks_rig_close(pks_rig *rig)
{
    if (!rig)
        return;
    if (rig->rx != rig->tx)
        pks_end_close(rig->rx);
    pks_end_close(rig->tx);
    for (size_t i = 0; i < PKS_MAX_DIRECTIONS; i++)
        pks_plan_free(rig->directions[i].plan);
    json_decref(rig->tx_findings);
    json_decref(rig->rx_findings);
    g_free(rig);
}

static bool check_receivable(const pks_program *program, const pks_end *end, GError **error)
{
    uint32_t mtu = link_of(end)->mtu;
    for (uint32_t i = 0; mtu && i < pks_program_stream_count(program); i++) {
        const pks_frame *frame = pks_program_stream_frame(program, i);
        uint32_t tags = frame ? pks_vlans_of_frame(frame->bytes, frame->layout.size).count : 1;
        uint32_t size = pks_program_stream_demand(program, i)->max_frame_bytes;
        uint32_t header_bytes = PKS_ETH_HEADER_BYTES + tags * PKS_VLAN_TAG_BYTES;
        if (size > mtu + header_bytes)
            return pks_fail_input(
                error, "%s has frames of %u bytes but %s receives %u; raise its MTU to %u or lower size=",
                pks_program_stream_spec(program, i)->where, size, pks_end_get_facts(end)->name,
                mtu + header_bytes, size - header_bytes);
    }
    return true;
}

pks_program *pks_rig_compile(const pks_rig *rig, const pks_load *load, GPtrArray *warnings, GError **error)
{
    g_autoptr(pks_plan) plan = pks_load_apply(load, rig->directions[0].plan);
    g_autoptr(pks_program) program = pks_program_compile(plan, link_of(rig->tx), warnings, error);
    return program && check_receivable(program, rig->rx, error) ? g_steal_pointer(&program) : NULL;
}

static const char *addresses_of(const pks_rig *rig, const pks_end *end)
{
    const char *sender = pks_plan_text(rig->plan, "tx-address");
    const char *receiver = pks_plan_text(rig->plan, "rx-address");
    return end == rig->tx && (sender || rig->tx != rig->rx) ? sender : receiver;
}

static pks_route route_of(const pks_rig *rig, const pks_direction *direction, bool has_gateway)
{
    const pks_link *from = link_of(direction->from), *to = link_of(direction->to);
    bool is_loop = rig->tx == rig->rx;
    bool is_own_mac = from->has_mac && memcmp(from->mac, to->mac, sizeof to->mac) == 0;
    return (pks_route){
        .source_mac = from->has_mac ? from->mac : NULL,
        /* A switch would not pass on a frame for the port that it came from. */
        .destination_mac = to->has_mac && !has_gateway && !is_own_mac ? to->mac : NULL,
        .source_addresses = addresses_of(rig, direction->from),
        .destination_addresses = is_loop ? NULL : addresses_of(rig, direction->to),
    };
}

static bool address_directions(pks_rig *rig, const pks_program *program, GError **error)
{
    pks_direction *forward = &rig->directions[0], *reverse = &rig->directions[1];
    pks_route route = route_of(rig, forward, pks_plan_text(rig->plan, "gateway"));
    pks_plan_address(forward->plan, program, &route);
    if (rig->direction_count == 1)
        return true;
    const char *gateway = pks_plan_text(rig->plan, "rx-gateway");
    route = route_of(rig, reverse, gateway);
    reverse->plan = pks_plan_copy(forward->plan);
    pks_entries_set(reverse->plan->options, "gateway", gateway);
    pks_entries_set(reverse->plan->options, "cpus", NULL);
    pks_plan_reverse(reverse->plan, program, &route);
    return !gateway || pks_plan_check_way_back(reverse->plan, program, error);
}

static bool start_end(pks_rig *rig, pks_end *end, uint32_t max_frame_bytes, GError **error)
{
    bool both_ways = rig->direction_count == 2;

    pks_end_duties duties = {
        .is_in_test = true,
        .receives = end == rig->rx || both_ways,
        .resolves = pks_plan_text(rig->plan, end == rig->tx ? "gateway" : "rx-gateway"),
        .addresses = addresses_of(rig, end),
        .rx_threads = (uint32_t)MIN(pks_plan_whole(rig->plan, "rx-threads"), UINT32_MAX),
        .rx_cpus = end == rig->rx ? pks_plan_text(rig->plan, "rx-cpus") : NULL,
        .max_frame_bytes = max_frame_bytes,
        .senders_on_host = on_one_machine(rig) ? rig->direction_count : 1,
        .receivers_on_host = on_one_machine(rig) ? rig->direction_count : both_ways,
    };
    return pks_end_start(end, &duties, error);
}

static bool find_gateway(pks_rig *rig, const pks_direction *direction, GError **error)
{
    pks_path_wait wait = {0};
    pks_path_wait_goes_on(&wait, rig);
    while (true) {
        g_autoptr(GError) silence = NULL;
        if (pks_end_resolve(direction->from, direction->plan, &wait.hears_spanning_tree, &silence))
            return true;
        if (!pks_path_wait_goes_on(&wait, rig) || !wait.has_told) {
            g_propagate_error(error, g_steal_pointer(&silence));
            return false;
        }
    }
}

static bool start_ends(pks_rig *rig, const pks_load *heaviest, uint32_t max_frame_bytes, GError **error)
{
    for (uint32_t i = 0; i < rig->direction_count; i++) {
        g_autoptr(pks_plan) plan = pks_load_apply(heaviest, rig->directions[i].plan);
        if (!pks_end_load(rig->directions[i].from, plan, error))
            return false;
    }
    bool is_loop = rig->tx == rig->rx;
    if (!start_end(rig, rig->tx, max_frame_bytes, error) ||
        (!is_loop && !start_end(rig, rig->rx, max_frame_bytes, error)) ||
        !pks_end_get_ready(rig->tx, error) || (!is_loop && !pks_end_get_ready(rig->rx, error)))
        return false;
    for (uint32_t i = 0; i < rig->direction_count; i++) {
        const pks_direction *direction = &rig->directions[i];
        if (pks_plan_text(direction->plan, "gateway") && !find_gateway(rig, direction, error))
            return false;
    }
    return true;
}

bool pks_rig_start(pks_rig *rig, const pks_load *heaviest, uint32_t max_frame_bytes, uint64_t expected_ns,
                   GError **error)
{
    g_autoptr(pks_program) program = pks_rig_compile(rig, heaviest, rig->warnings, error);
    if (!program)
        return false;
    const pks_demand *demand = pks_program_demand(program);
    max_frame_bytes = MAX(max_frame_bytes, demand->max_frame_bytes);
    if (!address_directions(rig, program, error) || !start_ends(rig, heaviest, max_frame_bytes, error))
        return false;

    if (rig->tx == rig->rx && pks_end_get_facts(rig->rx)->info.blind_spots & PKS_PRUNES_OWN_SOURCE)
        pks_plan_avoid_source(rig->directions[0].plan, program, link_of(rig->rx)->mac);
    uint64_t rate_bps = demand->is_flat_out ? 0 : (uint64_t)demand->wire_bps;
    rig->tx_findings = pks_end_examine(rig->tx, rate_bps, max_frame_bytes);
    rig->rx_findings = rig->rx == rig->tx ? NULL : pks_end_examine(rig->rx, rate_bps, max_frame_bytes);
    rig->started_utc_ns = pks_utc_ns();
    pks_progress_begin(&rig->progress, expected_ns);
    return true;
}

pks_rx_setup pks_rig_next_run(pks_rig *rig)
{
    uint32_t earlier_runs = rig->runs++;
    return (pks_rx_setup){.run_id = rig->first_run_id + earlier_runs,
                          .earlier_runs = earlier_runs,
                          .shares_clock = rig->shares_clock,
                          .rules.is_reflected = rig->tx == rig->rx};
}
