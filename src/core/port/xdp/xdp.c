#include "port/xdp/xdp.h"

#include <errno.h>
#include <linux/ethtool.h>
#include <linux/if_packet.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "port/offloads.h"
#include "port/raw/raw.h"
#include "port/rx_trim.h"
#include "port/xdp/program.h"
#include "port/xdp/socket.h"

#define MIB ((size_t)1 << 20)
#define RETRY_PAUSE_NS (5 * PKS_NS_PER_MS)
#define RELEASE_WAIT_NS (150 * PKS_NS_PER_MS) /* for the queue and the locked memory of a closed socket */
#define BUSY_WAIT_NS PKS_NS_PER_S

enum {
    MIN_RX_CHUNKS = 256,
    PASSING_RX_CHUNKS = 512,
    MAX_RX_CHUNKS = 1 << 18,
    MAX_MEMORY_HALVINGS = 6,
};

typedef struct {
    pks_netdev netdev;
    pks_offloads *offloads;
    uint32_t tx_queues, rx_queues; /* of the device */
    uint32_t rx_ring_buffers;      /* in each of those */
    uint32_t socket_count;
    pks_xdp_socket **sockets; /* one for each of the device's queues */
    pks_tx_queue *senders[PKS_MAX_THREADS];
    pks_rx_queue *receivers[PKS_MAX_THREADS];
    uint32_t failed_queue;
    pks_xdp_program *program;
    int promiscuous_fd;
    pks_rx_trim *trim;
} xdp_port;

/* One way to set the sockets up. */
typedef struct {
    bool is_zero_copy, is_multi_buffer;
    unsigned memory_halvings;
} xdp_mode;

static bool xdp_open(pks_port *port, const char *address, GError **error)
{
    xdp_port *xdp = port->state = g_new0(xdp_port, 1);
    xdp->promiscuous_fd = -1;
    port->takes_frames = true;
    return pks_netdev_open(&xdp->netdev, address, &port->info, error);
}

static bool open_or_hand_to_raw(pks_port *port, const char *address, GError **error)
{
    if (!xdp_open(port, address, error))
        return false;
    if (!pks_netdev_is_stacked(&((xdp_port *)port->state)->netdev))
        return true;
    g_clear_pointer(&port->state, g_free);
    port->backend = &pks_raw_for_xdp_backend;
    return port->backend->open(port, address, error);
}

static bool open_unless_stacked(pks_port *port, const char *address, GError **error)
{
    return xdp_open(port, address, error) &&
           (!pks_netdev_is_stacked(&((xdp_port *)port->state)->netdev) ||
            pks_fail_input(error, "%s stands on other interfaces; use raw:%s", address, address));
}

static bool choose_queues(xdp_port *xdp, const pks_port *port, const pks_port_needs *needs, GError **error)
{
    const pks_interface *interface = &xdp->netdev.interface;
    const char *name = interface->name;
    xdp->tx_queues = needs->tx_queues;
    if (needs->rx_queues == 0)
        return true;

    if (port->info.holds_default_route)
        return pks_fail_input(error,
                              "receiving on xdp:%s would take every frame from the kernel, and %s holds the "
                              "default route; use raw:%s",
                              name, name, name);
    /* The NIC may steer a frame to any of them. */
    xdp->rx_queues = interface->rx_queues;
    struct ethtool_ringparam rings = {.cmd = ETHTOOL_GRINGPARAM};
    xdp->rx_ring_buffers = pks_interface_ethtool(interface, &rings) ? rings.rx_pending : 0;
    return true;
}

static bool needs_multi_buffer(const xdp_port *xdp, uint32_t frame_bytes)
{
    size_t headroom_bytes = xdp->rx_queues ? PKS_XDP_RX_HEADROOM_BYTES : sizeof(pks_buffer);
    return headroom_bytes + frame_bytes > PKS_XDP_CHUNK_BYTES;
}

static pks_xdp_socket_config socket_config(const xdp_port *xdp, const pks_port_needs *needs, xdp_mode mode,
                                           uint32_t queue)
{
    pks_xdp_socket_config config = {
        .queue = queue, .is_zero_copy = mode.is_zero_copy, .is_multi_buffer = mode.is_multi_buffer};
    if (queue < xdp->tx_queues) {
        /* With zero-copy, buffers also sit in the NIC's ring. */
        size_t budget_bytes = (mode.is_zero_copy ? 8 * MIB : 3 * MIB) >> mode.memory_halvings;
        config.tx_bytes = pks_xdp_tx_bytes(needs->max_frame_bytes, budget_bytes);
    }
    if (queue < xdp->rx_queues) {
        uint64_t total_bytes = needs->rx_buffer_bytes ? needs->rx_buffer_bytes : 128 * MIB;
        uint64_t chunks = total_bytes / xdp->rx_queues / PKS_XDP_CHUNK_BYTES;
        /* With zero-copy they must also fill the NIC's ring. */
        chunks = MAX(chunks, mode.is_zero_copy ? xdp->rx_ring_buffers : 0) >> mode.memory_halvings;
        chunks = CLAMP(chunks, MIN_RX_CHUNKS, MAX_RX_CHUNKS);
        config.rx_chunks = 1U << (g_bit_storage(chunks) - 1);
        config.receives = true;
    } else if (mode.is_zero_copy) {
        /* The queue now receives into our memory alone, even the frames that go on to the kernel. */
        config.rx_chunks = PASSING_RX_CHUNKS;
    }
    return config;
}

static void close_sockets(xdp_port *xdp)
{
    for (uint32_t i = 0; i < xdp->socket_count; i++)
        g_clear_pointer(&xdp->sockets[i], pks_xdp_socket_free);
}

static bool could_be_locked(const pks_xdp_socket_config *config)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    return (size_t)config->rx_chunks * PKS_XDP_CHUNK_BYTES + config->tx_bytes <= limit.rlim_cur;
}

/* The kernel frees a closed socket's queue and memory a moment later, so a shortage of either may pass. */
static pks_xdp_socket *bind_patiently(const char *name, const pks_xdp_socket_config *config,
                                      uint64_t busy_wait_ns)
{
    for (uint64_t start_ns = pks_monotonic_ns();; pks_sleep_ns(RETRY_PAUSE_NS)) {
        pks_xdp_socket *socket = pks_xdp_socket_new(name, config);
        if (socket || (errno != EBUSY && (errno != ENOBUFS || !could_be_locked(config))))
            return socket;
        if (pks_monotonic_ns() - start_ns > (errno == EBUSY ? busy_wait_ns : RELEASE_WAIT_NS))
            return NULL;
    }
}

/* 0 or an errno. Under a limit on locked memory, it makes do with less. */
static int open_sockets(xdp_port *xdp, const pks_port_needs *needs, xdp_mode mode, uint64_t busy_wait_ns)
{
    int error_number = ENOBUFS;
    for (; error_number == ENOBUFS && mode.memory_halvings <= MAX_MEMORY_HALVINGS;
         mode.memory_halvings += 2) {
        error_number = 0;
        for (uint32_t i = 0; i < xdp->socket_count && error_number == 0; i++) {
            pks_xdp_socket_config config = socket_config(xdp, needs, mode, i);
            xdp->sockets[i] = bind_patiently(xdp->netdev.interface.name, &config, busy_wait_ns);
            error_number = xdp->sockets[i] ? 0 : errno;
            xdp->failed_queue = i;
        }
        if (error_number != 0)
            close_sockets(xdp);
    }
    return error_number;
}

/* 0 or an errno. */
static int attach_program(xdp_port *xdp, bool is_zero_copy)
{
    g_autofree int *socket_fds = g_new(int, xdp->rx_queues);
    for (uint32_t i = 0; i < xdp->rx_queues; i++)
        socket_fds[i] = xsk_socket__fd(xdp->sockets[i]->receiver);
    xdp->program = pks_xdp_program_attach(&xdp->netdev.interface, socket_fds, xdp->rx_queues, is_zero_copy);
    return xdp->program ? 0 : errno;
}

/* Sockets come first: a driver without zero-copy refuses them at no cost, while a program may reset it. */
static bool try_zero_copy(xdp_port *xdp, const pks_port_needs *needs, bool is_multi_buffer,
                          GPtrArray *warnings)
{
    const pks_interface *interface = &xdp->netdev.interface;
    bool is_virtual = interface->kind[0] != '\0';
    xdp_mode mode = {.is_zero_copy = true, .is_multi_buffer = is_multi_buffer};
    if (is_virtual || open_sockets(xdp, needs, mode, RELEASE_WAIT_NS) != 0)
        return false;
    int error_number = interface->has_xdp_program && !xdp->rx_queues ? 0 : attach_program(xdp, true);
    if (error_number != 0) {
        close_sockets(xdp);
        pks_warn(warnings, "xdp:%s uses copy mode: zero-copy needs an XDP program, which was refused (%s)",
                 interface->name, g_strerror(error_number));
    }
    return error_number == 0;
}

static bool fail_to_bind(const xdp_port *xdp, const pks_port_needs *needs, int error_number, GError **error)
{
    const char *name = xdp->netdev.interface.name;
    if (error_number == EBUSY)
        return pks_fail_system(error,
                               "queue %u of %s is held by another AF_XDP socket; stop that program or use "
                               "raw:%s",
                               xdp->failed_queue, name, name);
    if (error_number == ENOBUFS)
        return pks_fail(error, PKS_ERROR_PRIVILEGE,
                        "xdp:%s needs more locked memory than this user has left; raise ulimit -l or use "
                        "raw:%s",
                        name, name);
    if (error_number == EAFNOSUPPORT)
        return pks_fail_system(error, "this kernel has no AF_XDP; use raw:%s", name);
    if (error_number == EINVAL && needs_multi_buffer(xdp, needs->max_frame_bytes))
        return pks_fail_system(error, "%u-byte frames on xdp:%s need Linux 6.6 or later; use raw:%s",
                               needs->max_frame_bytes, name, name);
    return pks_netdev_fail(&xdp->netdev, "open an AF_XDP socket", error_number, error);
}

static bool fail_to_attach(const xdp_port *xdp, int error_number, GError **error)
{
    const char *name = xdp->netdev.interface.name;
    if (error_number == EBUSY || error_number == EEXIST)
        return pks_fail_system(error,
                               "%s already has an XDP program, so xdp:%s cannot receive; stop the program "
                               "that attached it or use raw:%s",
                               name, name, name);
    if (error_number == EPERM || error_number == EACCES)
        return pks_fail(error, PKS_ERROR_PRIVILEGE,
                        "receiving on xdp:%s needs CAP_BPF and CAP_NET_ADMIN; run it with sudo or use raw:%s",
                        name, name);
    return pks_netdev_fail(&xdp->netdev, "attach an XDP program", error_number, error);
}

static bool set_up(xdp_port *xdp, const pks_port_needs *needs, bool may_attach, GPtrArray *warnings,
                   GError **error)
{
    xdp->socket_count = MAX(xdp->tx_queues, xdp->rx_queues);
    xdp->sockets = g_new0(pks_xdp_socket *, xdp->socket_count);
    /* A receiver should also see others' frames, however long: one that does not fit counts as our drop. */
    uint32_t arriving_bytes = xdp->rx_queues ? pks_kernel_arrival_bytes(xdp->netdev.interface.mtu) : 0;
    xdp_mode mode = {.is_multi_buffer = needs_multi_buffer(xdp, MAX(needs->max_frame_bytes, arriving_bytes))};
    if (may_attach && try_zero_copy(xdp, needs, mode.is_multi_buffer, warnings))
        return true;

    uint64_t busy_wait_ns = may_attach ? BUSY_WAIT_NS : RELEASE_WAIT_NS;
    int error_number = open_sockets(xdp, needs, mode, busy_wait_ns);
    if (error_number == EINVAL && mode.is_multi_buffer && !needs_multi_buffer(xdp, needs->max_frame_bytes))
        error_number = open_sockets(xdp, needs, (xdp_mode){0}, busy_wait_ns);
    if (error_number != 0)
        return fail_to_bind(xdp, needs, error_number, error);
    error_number = xdp->rx_queues ? attach_program(xdp, false) : 0;
    return error_number == 0 || fail_to_attach(xdp, error_number, error);
}

/* A packet socket that receives nothing holds the setting, so that it too ends with the process. */
static bool become_promiscuous(xdp_port *xdp, GError **error)
{
    struct packet_mreq request = {.mr_ifindex = xdp->netdev.interface.index, .mr_type = PACKET_MR_PROMISC};
    xdp->promiscuous_fd = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);
    if (xdp->promiscuous_fd < 0 ||
        setsockopt(xdp->promiscuous_fd, SOL_PACKET, PACKET_ADD_MEMBERSHIP, &request, sizeof request) < 0)
        return pks_netdev_fail(&xdp->netdev, "turn on promiscuous mode", errno, error);
    return true;
}

/* The device's queues are shared out among the threads that were asked for. */
static void make_queues(pks_port *port, const pks_port_needs *needs)
{
    xdp_port *xdp = port->state;
    port->tx_queue_count = xdp->tx_queues;
    for (uint32_t i = 0; i < xdp->tx_queues; i++)
        port->tx_queues[i] = xdp->senders[i] =
            pks_xdp_tx_new(xdp->sockets[i], &xdp->netdev, needs->max_frame_bytes);

    port->rx_queue_count = MIN(needs->rx_queues, xdp->rx_queues);
    for (uint32_t i = 0, first = 0, end; i < port->rx_queue_count; i++, first = end) {
        end = (i + 1) * xdp->rx_queues / port->rx_queue_count;
        port->rx_queues[i] = xdp->receivers[i] =
            pks_xdp_rx_new(xdp->sockets + first, end - first, &xdp->netdev);
    }
    pks_rx_trim_wrap(xdp->trim, port);
}

static void describe(pks_port *port, GPtrArray *warnings)
{
    const xdp_port *xdp = port->state;
    bool is_zero_copy = xdp->socket_count && xdp->sockets[0]->config.is_zero_copy;
    bool is_generic = xdp->program && pks_xdp_program_is_generic(xdp->program);
    port->info.backend = "xdp";
    port->info.mode = is_zero_copy ? "zero-copy" : is_generic ? "generic" : "copy";
    port->info.rx_clock = "system clock, read in user space";
    if (xdp->tx_queues && port->info.tx_ring_frames)
        port->info.tx_ring_frames = pks_xdp_tx_most_waiting(xdp->senders[0], port->info.tx_ring_frames);

    const pks_interface *interface = &xdp->netdev.interface;
    if (is_generic)
        pks_warn(
            warnings,
            "xdp:%s receives in generic mode, as %s takes no XDP program at MTU %u; raw:%s is no slower, and "
            "its times are finer",
            interface->name, *interface->driver ? interface->driver : "its driver", interface->mtu,
            interface->name);
}

static bool start(pks_port *port, const pks_port_needs *needs, bool may_attach, GPtrArray *warnings,
                  GError **error)
{
    xdp_port *xdp = port->state;
    if (!(xdp->trim = pks_rx_trim_new(needs, error)) || !pks_netdev_start(&xdp->netdev, error) ||
        !choose_queues(xdp, port, needs, error))
        return false;
    /* First, as drivers refuse a program while they merge frames. */
    if (xdp->rx_queues &&
        !(xdp->offloads = pks_offloads_switch_off(&xdp->netdev, PKS_AT_XDP, &port->info, warnings, error)))
        return false;
    if (!set_up(xdp, needs, may_attach, warnings, error) ||
        (xdp->rx_queues && !become_promiscuous(xdp, error)))
        return false;
    /* Many drivers reset the link to take a program. */
    if (xdp->program && !pks_netdev_restart(&xdp->netdev, &port->info.has_bounced, error))
        return false;
    make_queues(port, needs);
    describe(port, warnings);
    return true;
}

static bool xdp_start(pks_port *port, const pks_port_needs *needs, GPtrArray *warnings, GError **error)
{
    return start(port, needs, true, warnings, error);
}

static bool xdp_start_unattached(pks_port *port, const pks_port_needs *needs, GPtrArray *warnings,
                                 GError **error)
{
    return start(port, needs, false, warnings, error);
}

static bool xdp_check_link(pks_port *port, GError **error)
{
    xdp_port *xdp = port->state;
    return pks_netdev_check_link(&xdp->netdev, error) && pks_offloads_check(xdp->offloads, error);
}

static void xdp_read_counters(pks_port *port, pks_port_counters *counters)
{
    xdp_port *xdp = port->state;
    pks_netdev_read_counters(&xdp->netdev, counters);
    for (uint32_t i = 0; port->rx_queue_count && i < xdp->rx_queues; i++) {
        struct xdp_statistics statistics = pks_xdp_statistics(xdp->sockets[i]->receiver);
        counters->rx_dropped += statistics.rx_dropped + statistics.rx_ring_full;
    }
}

static void xdp_close(pks_port *port)
{
    xdp_port *xdp = port->state;
    if (!xdp)
        return;
    bool had_carrier = (xdp->program || xdp->offloads) && pks_netdev_has_carrier(&xdp->netdev);
    g_clear_pointer(&xdp->program, pks_xdp_program_detach);
    for (uint32_t i = 0; i < PKS_MAX_THREADS; i++) {
        g_clear_pointer(&xdp->senders[i], pks_xdp_tx_free);
        g_clear_pointer(&xdp->receivers[i], pks_xdp_rx_free);
    }
    close_sockets(xdp);
    g_free(xdp->sockets);
    if (xdp->promiscuous_fd >= 0)
        close(xdp->promiscuous_fd);
    pks_offloads_restore(xdp->offloads);
    if (had_carrier)
        pks_netdev_restart(&xdp->netdev, &(bool){false}, NULL);
    pks_rx_trim_free(xdp->trim);
    g_clear_pointer(&port->state, g_free);
}

const pks_backend pks_xdp_backend = {
    .open = open_or_hand_to_raw,
    .start = xdp_start,
    .check_link = xdp_check_link,
    .read_counters = xdp_read_counters,
    .close = xdp_close,
};

const pks_backend pks_xdp_unattached_backend = {
    .open = open_unless_stacked,
    .start = xdp_start_unattached,
    .check_link = xdp_check_link,
    .read_counters = xdp_read_counters,
    .close = xdp_close,
};
