/* The rows were read in Linux 6.12 and DPDK 22.11. Where the first counter of own drops that a row names is
 * absent, as on some virtual functions, the drops are hidden. */
#include "host/drivers.h"

#include <glib.h>

#define DROPS(...) [PKS_STAT_OWN_DROPS] = {__VA_ARGS__}
#define CRC(name) [PKS_STAT_CRC_ERRORS] = {name}
#define FEC(corrected, uncorrected)                                                                          \
    [PKS_STAT_FEC_CORRECTED] = {corrected}, [PKS_STAT_FEC_UNCORRECTED] = {uncorrected}
#define PAUSES(received, sent) [PKS_STAT_PAUSES_RECEIVED] = {received}, [PKS_STAT_PAUSES_SENT] = {sent}
#define WIRE_TX(name) [PKS_STAT_WIRE_TX_FRAMES] = {name}

#define INTEL_PAUSES PAUSES("rx_flow_control_xoff", "tx_flow_control_xoff")
#define INTEL_DPDK_WIRE CRC("rx_crc_errors"), PAUSES("rx_xoff_packets", "tx_xoff_packets")
#define BROADCOM_WIRE                                                                                        \
    CRC("rx_fcs_err_frames"), FEC("rx_fec_corrected_blocks", "rx_fec_uncorrectable_blocks"),                 \
        PAUSES("rx_pause_frames", "tx_pause_frames")

static const char *const usual[PKS_STAT_COUNT][PKS_NAMES_A_STATISTIC] = {
    [PKS_STAT_TX_FRAMES] = {"link:tx_frames", "dpdk:opackets"},
    [PKS_STAT_TX_ERRORS] = {"link:tx_errors", "dpdk:oerrors"},
    [PKS_STAT_RX_FRAMES] = {"link:rx_frames", "dpdk:ipackets"},
    [PKS_STAT_RX_ERRORS] = {"link:rx_errors", "dpdk:ierrors"},
    DROPS("link:rx_missed", "dpdk:imissed"),
    CRC("link:rx_crc_errors"),
};

static const pks_driver drivers[] = {
    /* The kernel's. ethtool's rx_dropped is the driver's alone, without frames that no protocol wanted. */
    {.name = "mlx4_en",
     .counters = {DROPS("rx_fifo_errors", "rx_dropped"), PAUSES("rx_pause", "tx_pause"),
                  WIRE_TX("tx_packets_phy")},
     .quirks = PKS_DRIVER_WRAPS,
     .lag_ms = 300},
    {.name = "mlx5_core",
     .counters = {[PKS_STAT_TX_FRAMES] = {"link:tx_frames", "tx_xsk_xmit"},
                  DROPS("rx_out_of_buffer", "rx_discards_phy"),
                  CRC("rx_crc_errors_phy"),
                  FEC("rx_corrected_bits_phy", "rx_pcs_symbol_err_phy"),
                  PAUSES("rx_pause_ctrl_phy", "tx_pause_ctrl_phy"),
                  WIRE_TX("tx_packets_phy")},
     .quirks = PKS_DRIVER_WRAPS},
    {.name = "ixgbe", .counters = {DROPS("rx_no_dma_resources", "rx_missed_errors"), INTEL_PAUSES}},
    {.name = "i40e",
     .counters = {DROPS("rx_dropped", "rx_missed_errors", "port.rx_discards"), CRC("port.rx_crc_errors"),
                  PAUSES("port.link_xoff_rx", "port.link_xoff_tx")},
     .quirks = PKS_DRIVER_PRUNES},
    {.name = "ice",
     .counters = {DROPS("rx_dropped", "rx_dropped.nic"), CRC("rx_crc_errors.nic"),
                  PAUSES("link_xoff_rx.nic", "link_xoff_tx.nic")}},
    {.name = "iavf", .counters = {DROPS("rx_discards")}, .lag_ms = 2000},
    {.name = "igb", .counters = {DROPS("rx_fifo_errors"), INTEL_PAUSES}},
    {.name = "igc", .counters = {DROPS("rx_fifo_errors"), INTEL_PAUSES}},
    {.name = "e1000e", .counters = {DROPS("rx_missed_errors"), INTEL_PAUSES}, .quirks = PKS_DRIVER_EMULATED},
    {.name = "e1000", .counters = {DROPS("rx_missed_errors"), INTEL_PAUSES}, .quirks = PKS_DRIVER_EMULATED},
    {.name = "bnxt_en",
     .counters = {DROPS("link:rx_missed", "rx_stat_discard", "rx_discard_packets_cos#"), BROADCOM_WIRE},
     .lag_ms = 1000},
    {.name = "ena",
     .counters = {DROPS("link:rx_dropped", "bw_in_allowance_exceeded", "pps_allowance_exceeded")},
     .lag_ms = 2000},
    {.name = "virtio_net",
     .counters = {DROPS("rx_drops", "rx_queue_#_drops")},
     .quirks = PKS_DRIVER_HIDES_DROPS},
    {.name = "vmxnet3", .counters = {DROPS("pkts rx OOB", "rx buf alloc fail"), CRC("fcs")}},

    /* DPDK's. The kernel's counters are added to those of a card that the two share. */
    {.name = "net_mlx4", .quirks = PKS_DRIVER_HIDES_DROPS | PKS_DRIVER_COUNTS_QUEUED | PKS_DRIVER_PINS_LATE},
    {.name = "mlx5_pci", .quirks = PKS_DRIVER_COUNTS_QUEUED},
    {.name = "net_ixgbe", .counters = {DROPS("dpdk:imissed", "rx_q#_errors"), INTEL_DPDK_WIRE}},
    {.name = "net_i40e", .counters = {INTEL_DPDK_WIRE}, .quirks = PKS_DRIVER_PRUNES},
    {.name = "net_ice", .counters = {INTEL_DPDK_WIRE}},
    {.name = "net_iavf"},
    {.name = "net_e1000_igb", .counters = {INTEL_DPDK_WIRE}, .quirks = PKS_DRIVER_HIDES_DROPS},
    {.name = "net_e1000_em", .quirks = PKS_DRIVER_EMULATED | PKS_DRIVER_POLLS_LINK},
    {.name = "net_bnxt",
     .counters = {DROPS("dpdk:imissed", "rx_stat_discard", "rx_discard_packets_cos#"), BROADCOM_WIRE},
     .lag_ms = 1000},
    {.name = "net_ena",
     .counters = {DROPS("dpdk:imissed", "bw_in_allowance_exceeded", "pps_allowance_exceeded")},
     .lag_ms = 2000},
    {.name = "net_virtio",
     .quirks = PKS_DRIVER_HIDES_DROPS | PKS_DRIVER_COUNTS_QUEUED,
     .max_descriptors = 256},
    {.name = "net_vmxnet3", .quirks = PKS_DRIVER_POLLS_LINK},
};

const pks_driver *pks_driver_find(const char *name, bool is_card)
{
    static const pks_driver unknown_card = {.quirks = PKS_DRIVER_HIDES_DROPS, .lag_ms = 2000}, software;
    for (size_t i = 0; i < G_N_ELEMENTS(drivers); i++)
        if (g_str_equal(drivers[i].name, name))
            return &drivers[i];
    return is_card ? &unknown_card : &software;
}

static bool is_like(const char *name, const char *pattern)
{
    for (; *pattern; pattern++) {
        size_t length = *pattern == '#' ? strspn(name, G_CSET_DIGITS) : *name == *pattern;
        if (length == 0)
            return false;
        name += length;
    }
    return !*name;
}

int pks_driver_match(const pks_driver *driver, pks_statistic statistic, const char *name)
{
    const char *const *patterns =
        driver->counters[statistic][0] ? driver->counters[statistic] : usual[statistic];
    for (int i = 0; i < PKS_NAMES_A_STATISTIC && patterns[i]; i++)
        if (is_like(name, patterns[i]))
            return i;
    return -1;
}
