#include "port/bare.h"

#include "port/raw/raw.h"
#include "port/xdp/xdp.h"

typedef struct {
    pks_port *raw;
    pks_port *xdp; /* the sending half, where AF_XDP would serve */
} bare_port;

static bool bare_open(pks_port *port, const char *address, GError **error)
{
    bare_port *bare = port->state = g_new0(bare_port, 1);
    bare->raw = pks_port_open_backend(&pks_raw_backend, address, port->given_speed_bps, error);
    if (bare->raw)
        port->info = bare->raw->info;
    return bare->raw;
}

/* Why it fails does not matter: raw either serves, or fails for the same cause and says so. */
static pks_port *try_xdp(const char *name, const pks_port_needs *needs)
{
    pks_port_needs sending = {.tx_queues = needs->tx_queues, .max_frame_bytes = needs->max_frame_bytes};
    g_autoptr(pks_port) xdp = pks_port_open_backend(&pks_xdp_unattached_backend, name, 0, NULL);
    return xdp && pks_port_start(xdp, &sending, NULL, NULL) ? g_steal_pointer(&xdp) : NULL;
}

static bool bare_start(pks_port *port, const pks_port_needs *needs, GPtrArray *warnings, GError **error)
{
    bare_port *bare = port->state;
    if (needs->tx_queues && !needs->is_slow)
        bare->xdp = try_xdp(port->info.link.name, needs);

    pks_port_needs rest = *needs;
    if (bare->xdp)
        rest.tx_queues = 0;
    if (!pks_port_start(bare->raw, &rest, warnings, error))
        return false;

    const pks_port *sender = bare->xdp ? bare->xdp : bare->raw;
    port->info = bare->raw->info;
    port->info.backend = sender->info.backend;
    port->info.mode = sender->info.mode;
    port->info.tx_ring_frames = sender->info.tx_ring_frames;
    port->tx_queue_count = sender->tx_queue_count;
    memcpy(port->tx_queues, sender->tx_queues, sizeof port->tx_queues);
    port->rx_queue_count = bare->raw->rx_queue_count;
    memcpy(port->rx_queues, bare->raw->rx_queues, sizeof port->rx_queues);
    return true;
}

static bool bare_check_link(pks_port *port, GError **error)
{
    bare_port *bare = port->state;
    return pks_port_check_link(bare->raw, error);
}

static void bare_read_counters(pks_port *port, pks_port_counters *counters)
{
    bare_port *bare = port->state;
    pks_port_read_counters(bare->raw, counters);
}

static void bare_close(pks_port *port)
{
    bare_port *bare = port->state;
    pks_port_close(bare->xdp);
    pks_port_close(bare->raw);
    g_free(bare);
}

const pks_backend pks_bare_backend = {
    .open = bare_open,
    .start = bare_start,
    .check_link = bare_check_link,
    .read_counters = bare_read_counters,
    .close = bare_close,
};
