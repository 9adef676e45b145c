/* Setting a host's ports up. */
#include <sys/utsname.h>

#include "agent/introduction.h"
#include "agent/local.h"
#include "agent/remote/message.h"
#include "base/clock.h"
#include "host/doctor/doctor.h"
#include "host/hardware.h"
#include "host/privilege.h"
#include "port/dpdk/dpdk.h"

enum {
    TICK_MS = 100,
    LINK_TIMEOUT_MS = 2500,
    UNSHARED_THREADS = 2, /* of a kind, on any machine: one link, both ways */
};

/* An interface's index holds for one network namespace of one running kernel. The MAC tells apart guests that
 * were resumed from one snapshot. */
static char *identity_of(const pks_end *end)
{
    g_autofree char *boot_id = NULL, *network = g_file_read_link("/proc/self/ns/net", NULL);
    g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot_id, NULL, NULL);
    return g_strdup_printf("%s %s %d %s", boot_id ? g_strchomp(boot_id) : end->host_name, network ?: "",
                           end->info.interface_index, pks_format_mac(end->info.link.mac).text);
}

static bool open_port(pks_local_agent *agent, pks_end *end, GError **error)
{
    pks_testbed *bed = agent->base.bed;
    pks_port *port = agent->ports[end->index].port =
        pks_port_open(end->config->device, bed->config->link_speed_bps, error);
    if (!port)
        return false;
    struct utsname system = {0};
    uname(&system);
    end->host_name = g_string_chunk_insert_const(bed->strings, system.nodename);
    end->kernel = g_string_chunk_insert_const(bed->strings, system.release);
    end->info = *pks_port_get_info(port);
    g_autofree char *identity = end->info.interface_index ? identity_of(end) : NULL;
    end->identity = identity ? g_string_chunk_insert_const(bed->strings, identity) : NULL;
    if (bed->config->sending.is_test && !end->hardware)
        end->hardware = pks_hardware_describe(end->config->device);
    return !end->info.link.is_offline || !bed->config->sending.is_test ||
           pks_fail_input(error, "%s%s: a file is no end of a link; name a port, or try it with pktsmith-lab",
                          bed->config->has_named_ports ? "port " : "--", end->config->name);
}

/* DPDK starts with hugepages only if its first device is a card. */
static bool open_ports(pks_local_agent *agent, GError **error)
{
    for (int is_card = 1; is_card >= 0; is_card--)
        PKS_FOR_EACH_OWN_END (end, &agent->base)
            if (pks_dpdk_names_card(end->config->device) == is_card && !open_port(agent, end, error))
                return false;
    return true;
}

bool pks_local_check_guard(const pks_local_agent *agent, const pks_run *run, GError **error)
{
    const pks_config *config = agent->base.bed->config;
    PKS_FOR_EACH_OWN_END (end, &agent->base) {
        const pks_leg *leg = pks_run_leg_from(run, end);
        if (!leg || (config->sending.is_forced && !config->guard_only_warns) ||
            pks_sender_check_guard(leg->program, &end->info, config->guard_only_warns ? NULL : error))
            continue;
        if (!config->guard_only_warns)
            return false;
        pks_warn(agent->warnings, "%s holds this host's default route, so this run may cut it off",
                 end->info.link.name);
    }
    return true;
}

static uint32_t rx_threads_of(const pks_local_agent *agent, const pks_end *end)
{
    return end->config->receives
               ? pks_receiver_threads(&end->info, agent->base.bed->config->rx_threads, end->config->rx_cpus)
               : 0;
}

/* Where ports outnumber CPUs, senders and receivers each share half of them. Gives how many are left for one
 * port's senders. */
static uint32_t share_out_cpus(pks_local_agent *agent)
{
    uint32_t cpus = pks_cpus_count(NULL, NULL), senders = 0, receivers = 0, rx_threads = 0;
    PKS_FOR_EACH_OWN_END (end, &agent->base) {
        senders += end->config->stream_count > 0;
        receivers += end->config->receives;
        rx_threads += rx_threads_of(agent, end);
    }
    uint32_t most = MAX(senders && receivers ? cpus / 2 : cpus, UNSHARED_THREADS);
    agent->max_tx_threads = senders > most ? most : UINT32_MAX;
    agent->max_rx_threads = receivers > most ? most : UINT32_MAX;
    agent->shares_cpus = senders > most && most + MIN(receivers, most) > cpus;
    return MAX((cpus - MIN(rx_threads, cpus)) / MAX(senders, 1), 1);
}

static bool find_needs(pks_local_agent *agent, pks_end *end, const pks_run *heaviest, uint32_t thread_limit,
                       pks_port_needs *needs, GError **error)
{
    const pks_config *config = agent->base.bed->config;
    const pks_port_config *port = end->config;
    const pks_leg *leg = pks_run_leg_from(heaviest, end);
    bool answers = port->addresses->len, has_room = config->command || answers;
    *needs = (pks_port_needs){.tx_queues = has_room, .is_slow = has_room};
    if (port->rx_cpus && !pks_cpus_count(port->rx_cpus, error))
        return false;
    if (agent->listener) {
        needs->rx_queues = rx_threads_of(agent, end);
        return agent->listener->ask(agent->listener->context, &end->info, needs, error);
    }
    if (leg) {
        end->threads =
            pks_sender_threads(leg->program, &end->info, port->tx_cpus, thread_limit, agent->warnings, error);
        if (!end->threads)
            return false;
        if (answers && end->info.max_tx_queues < 2)
            return pks_fail_input(error,
                                  "%s has one queue, so it cannot both send and answer for an address; use a "
                                  "raw: port, or give the router a static neighbour entry",
                                  end->info.link.name);
        end->threads = MIN(end->threads, end->info.max_tx_queues - answers);
        *needs = pks_sender_port_needs(leg->program, end->threads + answers);
    }
    needs->max_frame_bytes =
        MAX(needs->max_frame_bytes,
            config->command ? heaviest->max_frame_bytes : pks_largest_arrival_bytes(&end->info));
    needs->is_in_test = config->sending.is_test;
    if (port->receives)
        pks_receiver_add_port_needs(needs, rx_threads_of(agent, end));
    if ((port->receives && config->command) || answers || port->gateways->len)
        pks_neighbour_add_port_needs(needs);
    return true;
}

static bool start_ports(pks_local_agent *agent, const pks_run *heaviest, GError **error)
{
    uint32_t thread_limit = share_out_cpus(agent), unclaimed = agent->max_tx_threads;
    if (!pks_local_check_guard(agent, heaviest, error))
        return false;
    PKS_FOR_EACH_OWN_END (end, &agent->base) {
        pks_local_port *own = &agent->ports[end->index];
        pks_port_needs needs;
        if (!find_needs(agent, end, heaviest, thread_limit, &needs, error))
            return false;
        /* Now, so that receivers do not take the CPUs that the user gave to senders. */
        uint32_t claimed = end->info.link.is_offline ? 0 : MIN(end->threads, unclaimed);
        unclaimed -= claimed;
        if ((claimed &&
             !(own->cpus = pks_cpus_claim(end->config->tx_cpus, claimed, end->info.numa_node, error))) ||
            !pks_port_start(own->port, &needs, agent->warnings, error))
            return false;
        end->info = *pks_port_get_info(own->port);
        end->rx_queues = pks_port_rx_queue_count(own->port);
    }
    return true;
}

/* Starting the port at the cable's other end may have reset the link, as taking an XDP program does on many
 * NICs. That is not the link's fault, so it is waited out and forgotten. */
static bool await_link(pks_port *port, bool *has_bounced, GError **error)
{
    for (int waited_ms = 0; waited_ms < LINK_TIMEOUT_MS; waited_ms += TICK_MS) {
        if (pks_port_check_link(port, NULL))
            return true;
        *has_bounced = true;
        pks_sleep_ns(TICK_MS * PKS_NS_PER_MS);
    }
    return pks_port_check_link(port, error);
}

static json_t *examine(const pks_end *end, const pks_run *heaviest)
{
    pks_doctor_request asked = {.port = end->config->device,
                                .rate_bps = heaviest->top_bps,
                                .frame_bytes = heaviest->max_frame_bytes,
                                .cpus = end->config->tx_cpus};
    g_autoptr(pks_diagnosis) diagnosis = pks_doctor_examine(&asked, NULL);
    json_t *findings = json_array();
    for (guint i = 0; diagnosis && i < diagnosis->checks->len; i++) {
        const pks_check *check = &g_array_index(diagnosis->checks, pks_check, i);
        if (check->status >= PKS_CHECK_WARN)
            json_array_append_new(findings,
                                  json_pack("{s:s, s:s, s:o, s:o, s:o}", "name", check->name, "status",
                                            pks_check_status_name(check->status), "found",
                                            pks_words_pack(check->found), "why", pks_words_pack(check->why),
                                            "advice", pks_words_pack(check->advice)));
    }
    return findings;
}

static bool get_ready(pks_local_agent *agent, const pks_run *heaviest, GError **error)
{
    pks_privilege_drop();
    PKS_FOR_EACH_OWN_END (end, &agent->base) {
        pks_local_port *own = &agent->ports[end->index];
        end->has_bounced = end->info.has_bounced;
        if (!await_link(own->port, &end->has_bounced, error) ||
            (end->config->addresses->len && !agent->listener &&
             !(own->responder = pks_responder_new(own->port, end->threads, end->config->addresses, error))))
            return false;
        if (agent->base.bed->config->sending.is_test)
            end->findings = examine(end, heaviest);
    }
    return agent->is_ready = true;
}

void pks_local_answer(pks_local_agent *agent, pks_port_set except)
{
    pks_receiving_port ports[PKS_MAX_PORTS];
    uint32_t count = 0;
    g_clear_pointer(&agent->answerer, pks_receiver_free);
    PKS_FOR_EACH_OWN_END (end, &agent->base) {
        const pks_local_port *own = &agent->ports[end->index];
        if (own->responder && agent->base.bed->config->command && !(except & pks_port_set_of(end->index)))
            ports[count++] = (pks_receiving_port){own->port, own->responder, NULL, false, false};
    }
    if (count)
        agent->answerer =
            pks_receiver_start(ports, count, &(pks_rx_setup){0}, 1, agent->max_rx_threads, NULL);
}

static bool find_gateways(pks_local_agent *agent, GError **error)
{
    PKS_FOR_EACH_OWN_END (end, &agent->base) {
        if (!end->content || !end->config->gateways->len || end->next_hops)
            continue;
        pks_local_answer(agent, pks_port_set_of(end->index));
        g_autofree uint64_t *macs = g_new0(uint64_t, end->config->stream_count);
        pks_port *port = agent->ports[end->index].port;
        if (!pks_gateways_resolve(end->config->gateways, end->content, port, macs, &end->hears_spanning_tree,
                                  error) ||
            !pks_introduce(port, end->config->addresses, end->config->gateways, end->content, macs, error))
            return false;
        end->next_hops = g_steal_pointer(&macs);
    }
    pks_local_answer(agent, 0);
    return true;
}

bool pks_local_configure(pks_agent *base, pks_setup_step step, const pks_run *heaviest, GError **error)
{
    pks_local_agent *agent = (pks_local_agent *)base;
    return step == PKS_OPEN_PORTS ? open_ports(agent, error)
           : step == PKS_START_PORTS
               ? start_ports(agent, heaviest, error)
               : (agent->is_ready || get_ready(agent, heaviest, error)) && find_gateways(agent, error);
}
