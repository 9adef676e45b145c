#include "port/port.h"

#include <unistd.h>

#include "base/nearest.h"
#include "host/privilege.h"
#include "port/bare.h"
#include "port/claim.h"
#include "port/dpdk/dpdk.h"
#include "port/file.h"
#include "port/raw/raw.h"
#include "port/shield.h"
#include "port/xdp/xdp.h"

typedef struct {
    const char *prefix;
    const pks_backend *backend;
    const char *example;
} port_kind;

static const port_kind kinds[] = {
    {"raw", &pks_raw_backend, "eth1"},
    {"xdp", &pks_xdp_backend, "eth1"},
    {"dpdk", &pks_dpdk_backend, "0000:03:00.0"},
    {"file", &pks_file_backend, "out.pcap"},
};

static void apply_given_speed(pks_port *port)
{
    if (!port->given_speed_bps)
        return;
    port->info.link.speed_bps = port->given_speed_bps;
    port->info.link.speed_is_nominal = false;
}

pks_port *pks_port_open_backend(const pks_backend *backend, const char *address, uint64_t link_speed_bps,
                                GError **error)
{
    g_autoptr(pks_port) port = g_new(pks_port, 1);
    *port = (pks_port){
        .backend = backend,
        .given_speed_bps = link_speed_bps,
        .claim = -1,
        .info = {.numa_node = -1,
                 .max_tx_queues = 1,
                 .useful_tx_queues = 1,
                 .driver = "",
                 .backend = "",
                 .mode = "",
                 .rx_clock = ""},
    };
    if (!backend->open(port, address, error))
        return NULL;
    apply_given_speed(port);
    return g_steal_pointer(&port);
}

static const port_kind *find_kind(const char *name, const char *prefix, GError **error)
{
    pks_nearest nearest = {.typed = prefix};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (g_ascii_strcasecmp(prefix, kinds[i].prefix) == 0)
            return &kinds[i];
        pks_nearest_offer(&nearest, kinds[i].prefix);
    }
    if (g_str_equal(prefix, "ssh"))
        pks_fail_input(
            error, "%s is on another machine, which only send and the tests can use; run this command there",
            name);
    else if (g_regex_match_simple("^([[:xdigit:]]{4}:)?[[:xdigit:]]{2}:[[:xdigit:]]{2}\\.[0-7]", name,
                                  G_REGEX_RAW, 0))
        pks_fail_input(error, "%s is a PCI address, not a port; did you mean dpdk:%s?", name, name);
    else if (nearest.best)
        pks_fail_input(error, "there is no kind of port called %s; did you mean %s%s?", prefix, nearest.best,
                       name + strlen(prefix));
    else
        pks_fail_input(
            error, "there is no kind of port called %s; use raw:, xdp:, dpdk:, file: or a bare name", prefix);
    return NULL;
}

pks_port *pks_port_open(const char *name, uint64_t link_speed_bps, GError **error)
{
    if (!name[0]) {
        pks_fail_input(error, "the port's name is empty; `pktsmith ports` lists them");
        return NULL;
    }
    /* The kernel allows no colon in an interface's name. */
    const char *colon = strchr(name, ':');
    if (!colon)
        return pks_port_open_backend(&pks_bare_backend, name, link_speed_bps, error);

    g_autofree char *prefix = g_strndup(name, (size_t)(colon - name));
    const port_kind *kind = find_kind(name, prefix, error);
    if (!kind)
        return NULL;
    if (!colon[1]) {
        pks_fail_input(error, "the port %s names nothing; write it like %s:%s", name, kind->prefix,
                       kind->example);
        return NULL;
    }
    return pks_port_open_backend(kind->backend, colon + 1, link_speed_bps, error);
}

const pks_port_info *pks_port_get_info(const pks_port *port)
{
    return &port->info;
}

/* A bare name leaves this to the port that receives for it. */
static bool prepare_for_arrivals(pks_port *port, const pks_port_needs *needs, GPtrArray *warnings,
                                 GError **error)
{
    if (!port->info.interface_index || port->backend == &pks_bare_backend)
        return true;
    if (needs->rx_queues && (port->claim = pks_claim_frames(port, needs, error)) < 0)
        return false;
    return (!pks_shield_is_needed(port, needs) || pks_shield_raise(port, needs, warnings, error));
}

bool pks_port_start(pks_port *port, const pks_port_needs *needs, GPtrArray *warnings, GError **error)
{
    if (needs->tx_queues > port->info.max_tx_queues)
        return pks_fail_input(error, "%s cannot serve %u sending threads; use at most %u",
                              port->info.link.name, needs->tx_queues, port->info.max_tx_queues);
    if (needs->rx_queues > PKS_MAX_THREADS)
        return pks_fail_input(error, "%s cannot serve %u receiving threads; use at most %d",
                              port->info.link.name, needs->rx_queues, PKS_MAX_THREADS);
    if (needs->rx_direction != PKS_RX_INCOMING && !port->info.sees_outgoing)
        return pks_fail_input(error,
                              "%s cannot see outgoing frames, as only the kernel's packet sockets get copies "
                              "of them; name the interface bare or with raw:, or leave out --direction",
                              port->info.link.name);
    g_auto(pks_privilege_scope) privilege = pks_privilege_use(!port->info.link.is_offline);
    if (!prepare_for_arrivals(port, needs, warnings, error) ||
        !port->backend->start(port, needs, warnings, error))
        return false;
    apply_given_speed(port);
    return pks_port_check_link(port, error);
}

uint32_t pks_port_tx_queue_count(const pks_port *port)
{
    return port->tx_queue_count;
}

uint32_t pks_port_rx_queue_count(const pks_port *port)
{
    return port->rx_queue_count;
}

pks_tx_queue *pks_port_tx_queue(pks_port *port, uint32_t index)
{
    return port->tx_queues[index];
}

pks_rx_queue *pks_port_rx_queue(pks_port *port, uint32_t index)
{
    return port->rx_queues[index];
}

bool pks_port_check_link(pks_port *port, GError **error)
{
    return port->backend->check_link(port, error);
}

void pks_port_read_counters(pks_port *port, pks_port_counters *counters)
{
    *counters = (pks_port_counters){0};
    port->backend->read_counters(port, counters);
}

static uint64_t growth(uint64_t before, uint64_t now)
{
    return now - MIN(before, now);
}

pks_port_counters pks_port_counters_since(pks_port *port, const pks_port_counters *before)
{
    pks_port_counters now;
    pks_port_read_counters(port, &now);
    return (pks_port_counters){
        .has_device_counters = before->has_device_counters && now.has_device_counters,
        .device_tx_frames = growth(before->device_tx_frames, now.device_tx_frames),
        .device_tx_errors = growth(before->device_tx_errors, now.device_tx_errors),
        .device_rx_frames = growth(before->device_rx_frames, now.device_rx_frames),
        .device_rx_errors = growth(before->device_rx_errors, now.device_rx_errors),
        .rx_dropped = growth(before->rx_dropped, now.rx_dropped),
        .rx_ring_fills = growth(before->rx_ring_fills, now.rx_ring_fills),
        .rx_unstamped = growth(before->rx_unstamped, now.rx_unstamped),
        .rx_outgoing = growth(before->rx_outgoing, now.rx_outgoing),
        .rx_crc_errors = growth(before->rx_crc_errors, now.rx_crc_errors),
        .fec_corrected = growth(before->fec_corrected, now.fec_corrected),
        .fec_uncorrected = growth(before->fec_uncorrected, now.fec_uncorrected),
        .pauses_received = growth(before->pauses_received, now.pauses_received),
        .pauses_sent = growth(before->pauses_sent, now.pauses_sent),
    };
}

bool pks_port_commit(pks_port *port, GError **error)
{
    return !port->backend->commit || port->backend->commit(port, error);
}

void pks_port_close(pks_port *port)
{
    if (!port)
        return;
    port->backend->close(port);
    pks_janitor_finish(port->shield);
    if (port->claim >= 0)
        close(port->claim);
    g_free(port);
}
