/* The model card's control calls. Distributions ship no headers for DPDK's driver interface, so they stand in
 * for the functions that a program calls. A device's handle is its address. */
#include <dlfcn.h>
#include <net/if.h>
#include <rte_flow.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "card.h"

#define LOCKED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&card.lock)

model_card card;

uint64_t model_number(const char *key)
{
    return g_key_file_get_uint64(card.file, "card", key, NULL);
}

static const char *text_of(const char *key)
{
    g_autofree char *text = g_key_file_get_string(card.file, "card", key, NULL);
    return g_intern_string(text ? text : "");
}

static void read_card(void)
{
    card.file = g_key_file_new();
    g_key_file_load_from_file(card.file, "card.ini", G_KEY_FILE_NONE, NULL);
    card.speed_mbps = model_number("speed_mbps");
    card.pace_mbps = model_number("pace_mbps") ? model_number("pace_mbps") : card.speed_mbps;
    card.lose_every = model_number("lose_every");
    card.stall_every = model_number("stall_every");
    card.is_looped = model_number("is_looped");
    card.prunes = model_number("prunes");
    card.pins_late = model_number("pins_late");
    for (uint8_t i = 0; i < (uint8_t)PORTS; i++) {
        model_port *port = &card.ports[i];
        port->address = text_of(i ? "address1" : "address0");
        port->interface = text_of(i ? "interface1" : "interface0");
        port->mac = (struct rte_ether_addr){{2, 0, 0, 0, 0x0a, i + 1}};
        port->departures_ns = g_array_new(false, false, sizeof(uint64_t));
        port->record = fopen(i ? "wire1.pcap" : "wire0.pcap", "wbe");
        const uint32_t pcap_header[] = {0xa1b23c4d, 0x00040002, 0, 0, UINT16_MAX, 1};
        fwrite(pcap_header, sizeof pcap_header, 1, port->record);
    }
}

static bool change_interface(const model_port *port, unsigned long command, struct ifreq request)
{
    int any_socket = socket(AF_UNIX, SOCK_DGRAM, 0);
    g_strlcpy(request.ifr_name, port->interface, sizeof request.ifr_name);
    bool is_done = ioctl(any_socket, command, &request) == 0;
    close(any_socket);
    return is_done;
}

/* Ports at one address come all at once, or as port= lists them, and are brought up. */
int rte_dev_probe(const char *devargs)
{
    g_auto(GStrv) words = g_strsplit(devargs, ",", 0);
    for (int i = 0; i < PORTS; i++)
        if (card.ports[i].is_probed && g_str_equal(card.ports[i].address, words[0]))
            return -EEXIST;
    for (int i = 0; i < PORTS; i++) {
        model_port *port = &card.ports[i];
        if (!g_str_equal(port->address, words[0]) ||
            (words[1] && !g_strv_contains((const char *const *)words, i ? "port=1" : "port=0")))
            continue;
        port->is_probed = true;
        if (port->interface[0] && card.ports[0].address == card.ports[1].address)
            change_interface(port, SIOCSIFFLAGS, (struct ifreq){.ifr_flags = IFF_UP | IFF_MULTICAST});
    }
    return 0;
}

/* The EAL is kept from the PCI bus and from hugepages. */
int rte_eal_init(int argc, char **argv)
{
    read_card();
    rte_dev_probe(argv[argc - 1]);
    char *words[] = {argv[0],     argv[1],       argv[2], argv[3], "--no-pci",
                     "--no-huge", "--no-shconf", "-m",    "512",   NULL};
    __typeof__(rte_eal_init) *start = dlsym(RTLD_NEXT, "rte_eal_init");
    return start(G_N_ELEMENTS(words) - 1, words);
}

const char *rte_dev_name(const struct rte_device *dev)
{
    return (const char *)dev;
}

int rte_dev_remove(struct rte_device *dev)
{
    for (int i = 0; i < PORTS; i++)
        g_assert_false(card.ports[i].is_probed && card.ports[i].address == rte_dev_name(dev));
    return 0;
}

int rte_eth_dev_is_valid_port(uint16_t port_id)
{
    return port_id < PORTS && card.ports[port_id].is_probed;
}

uint16_t rte_eth_find_next(uint16_t port_id)
{
    while (port_id < RTE_MAX_ETHPORTS && !rte_eth_dev_is_valid_port(port_id))
        port_id++;
    return port_id;
}

int rte_eth_dev_info_get(uint16_t port_id, struct rte_eth_dev_info *dev_info)
{
    static const uint32_t flags;
    const model_port *port = &card.ports[port_id];
    *dev_info = (struct rte_eth_dev_info){
        .device = (struct rte_device *)port->address,
        .driver_name = text_of("driver"),
        .if_index = if_nametoindex(port->interface),
        .dev_flags = &flags,
        .max_mtu = 9600,
        .max_rx_pktlen = 9728,
        .max_rx_queues = 1,
        .max_tx_queues = TX_QUEUES,
    };
    return 0;
}

int rte_eth_macaddr_get(uint16_t port_id, struct rte_ether_addr *mac_addr)
{
    *mac_addr = card.ports[port_id].mac;
    return 0;
}

int rte_eth_dev_socket_id(G_GNUC_UNUSED uint16_t port_id)
{
    return SOCKET_ID_ANY;
}

int rte_eth_link_get_nowait(G_GNUC_UNUSED uint16_t port_id, struct rte_eth_link *link)
{
    *link = (struct rte_eth_link){.link_speed = (uint32_t)card.speed_mbps, .link_status = RTE_ETH_LINK_UP};
    return 0;
}

int rte_eth_dev_configure(uint16_t port_id, G_GNUC_UNUSED uint16_t nb_rx_queue,
                          G_GNUC_UNUSED uint16_t nb_tx_queue, const struct rte_eth_conf *eth_conf)
{
    model_port *port = &card.ports[port_id];
    port->mtu = eth_conf->rxmode.mtu;
    if (model_number("sets_kernel_mtu") &&
        !change_interface(port, SIOCSIFMTU, (struct ifreq){.ifr_mtu = (int)port->mtu}))
        return -EPERM;
    return port->is_running ? -EBUSY : 0;
}

int rte_eth_dev_adjust_nb_rx_tx_desc(G_GNUC_UNUSED uint16_t port_id, uint16_t *nb_rx_desc,
                                     uint16_t *nb_tx_desc)
{
    *nb_rx_desc = MIN(*nb_rx_desc, MAX_RING / 2);
    *nb_tx_desc = MIN(*nb_tx_desc, MAX_RING / 2);
    return 0;
}

int rte_eth_rx_queue_setup(uint16_t port_id, G_GNUC_UNUSED uint16_t rx_queue_id, uint16_t nb_rx_desc,
                           G_GNUC_UNUSED unsigned socket_id,
                           G_GNUC_UNUSED const struct rte_eth_rxconf *rx_conf, struct rte_mempool *mb_pool)
{
    model_port *port = &card.ports[port_id];
    port->pool = mb_pool;
    port->rx.port = port;
    port->rx.size = nb_rx_desc;
    return 0;
}

int rte_eth_tx_queue_setup(uint16_t port_id, uint16_t tx_queue_id, uint16_t nb_tx_desc,
                           G_GNUC_UNUSED unsigned socket_id,
                           G_GNUC_UNUSED const struct rte_eth_txconf *tx_conf)
{
    model_port *port = &card.ports[port_id];
    port->tx[tx_queue_id].port = port;
    port->tx[tx_queue_id].size = nb_tx_desc;
    return 0;
}

int rte_eth_dev_start(uint16_t port_id)
{
    static void *rx_queues[PORTS], *tx_queues[PORTS][TX_QUEUES], *no_callbacks[TX_QUEUES];
    LOCKED;
    model_port *port = &card.ports[port_id];
    rx_queues[port_id] = &port->rx;
    for (size_t i = 0; i < TX_QUEUES; i++)
        tx_queues[port_id][i] = &port->tx[i];
    rte_eth_fp_ops[port_id] = (struct rte_eth_fp_ops){
        .rx_pkt_burst = model_receive,
        .rxq = {&rx_queues[port_id], no_callbacks},
        .tx_pkt_burst = model_send,
        .txq = {tx_queues[port_id], no_callbacks},
    };
    model_start(port);
    return 0;
}

int rte_eth_dev_stop(uint16_t port_id)
{
    LOCKED;
    model_stop(&card.ports[port_id]);
    return 0;
}

int rte_eth_dev_close(uint16_t port_id)
{
    card.ports[port_id].is_probed = false;
    return 0;
}

int rte_eth_promiscuous_enable(uint16_t port_id)
{
    card.ports[port_id].is_promiscuous = !model_number("is_untrusted");
    return card.ports[port_id].is_promiscuous ? 0 : -EPERM;
}

int rte_eth_allmulticast_enable(G_GNUC_UNUSED uint16_t port_id)
{
    return 0;
}

int rte_flow_isolate(G_GNUC_UNUSED uint16_t port_id, G_GNUC_UNUSED int set,
                     G_GNUC_UNUSED struct rte_flow_error *error)
{
    return 0;
}

/* The key "missed" names the counter of frames that found the ring full, if there is one. */
int rte_eth_stats_get(uint16_t port_id, struct rte_eth_stats *stats)
{
    LOCKED;
    model_advance();
    const model_port *port = &card.ports[port_id];
    *stats = (struct rte_eth_stats){
        .opackets = model_number("counts_queued") ? port->queued : port->departures_ns->len,
        .ipackets = port->received,
        .ierrors = port->oversize,
        .imissed = g_str_equal(text_of("missed"), "imissed") ? port->missed : 0,
    };
    return 0;
}

int rte_eth_xstats_get_names(G_GNUC_UNUSED uint16_t port_id, struct rte_eth_xstat_name *xstats_names,
                             unsigned size)
{
    gsize count = 0;
    g_auto(GStrv) keys = g_key_file_get_keys(card.file, "xstats", &count, NULL);
    for (size_t i = 0; i < MIN(count, size); i++)
        g_strlcpy(xstats_names[i].name, keys[i], sizeof xstats_names[i].name);
    return (int)count;
}

/* Those of the group [xstats] go from 0 to their values with the hundredth frame to arrive. */
int rte_eth_xstats_get(uint16_t port_id, struct rte_eth_xstat *xstats, unsigned n)
{
    LOCKED;
    model_advance();
    const model_port *port = &card.ports[port_id];
    gsize count = 0;
    g_auto(GStrv) keys = g_key_file_get_keys(card.file, "xstats", &count, NULL);
    for (size_t i = 0; i < MIN(count, n); i++) {
        uint64_t value = port->arrived < 100 ? 0 : g_key_file_get_uint64(card.file, "xstats", keys[i], NULL);
        xstats[i] = (struct rte_eth_xstat){i, g_str_equal(text_of("missed"), keys[i]) ? port->missed : value};
    }
    return (int)count;
}
