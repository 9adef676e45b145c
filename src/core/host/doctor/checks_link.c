/* The doctor's checks of the link and of the driver's settings. */
#include <linux/if_ether.h>
#include <math.h>

#include "base/units.h"
#include "host/doctor/exam.h"

enum {
    JUMBO_MTU = 9000,
    AMPLE_RING_FRAMES = 4096,
};

/* Rules of thumb. */
#define PPS_OF_ONE_QUEUE 1.5e6
#define BPS_OF_ONE_QUEUE 20e9
#define BEARABLE_INTERRUPTS_PER_S 1e5
#define HOST_STALL_S 0.002

static void find_untold(pks_exam *exam)
{
    const char *driver = exam->patient->interface.driver;
    pks_exam_find(exam, PKS_CHECK_UNKNOWN, "the %s%sdriver does not tell", driver, driver[0] ? " " : "");
}

static void check_carrier(pks_exam *exam)
{
    const pks_interface *interface = &exam->patient->interface;
    if (!interface->is_up) {
        pks_exam_find(exam, PKS_CHECK_FAIL, "the interface is down");
        pks_exam_advise(exam, "ip link set %s up", exam->device);
    } else if (!interface->has_carrier) {
        pks_exam_find(exam, PKS_CHECK_FAIL, "no carrier");
        pks_exam_advise(exam, "ethtool %s  # then check the cable, the optics and the far end", exam->device);
    } else {
        pks_exam_find(exam, PKS_CHECK_OK, "up");
    }
}

static void check_speed(pks_exam *exam)
{
    const pks_interface *interface = &exam->patient->interface;
    pks_text speed = pks_format_bps((double)interface->speed_bps);
    if (!interface->speed_bps) {
        find_untold(exam);
    } else if (interface->is_virtual) {
        pks_exam_find(exam, PKS_CHECK_UNKNOWN, "it claims %s, but a virtual device has no real speed",
                      speed.text);
    } else if (exam->rate_bps > interface->speed_bps) {
        pks_exam_find(exam, PKS_CHECK_FAIL, "%s, below the %s asked", speed.text,
                      pks_format_bps((double)exam->rate_bps).text);
        pks_exam_advise(exam, "ethtool %s  # shows the speeds that each end offers", exam->device);
    } else if (interface->is_half_duplex) {
        pks_exam_find(exam, PKS_CHECK_WARN, "%s, half duplex", speed.text);
        pks_exam_advise(exam, "ethtool -s %s autoneg on  # and the same at the far end", exam->device);
    } else {
        pks_exam_find(exam, PKS_CHECK_OK, "%s", speed.text);
    }
}

static void check_mtu(pks_exam *exam)
{
    const pks_interface *interface = &exam->patient->interface;
    uint32_t asked_bytes = exam->request->frame_bytes;
    uint32_t carried_bytes = interface->mtu + ETH_HLEN;
    uint32_t max_mtu = interface->max_mtu ? interface->max_mtu : ETH_MAX_MTU;
    if (asked_bytes > carried_bytes) {
        pks_exam_find(exam, PKS_CHECK_FAIL, "%u, which carries frames of %u bytes, not %u", interface->mtu,
                      carried_bytes, asked_bytes);
        if (asked_bytes - ETH_HLEN <= max_mtu)
            pks_exam_advise(exam, "ip link set %s mtu %u", exam->device, asked_bytes - ETH_HLEN);
        else
            pks_exam_advise(exam, "ip link set %s mtu %u  # its limit: use frames of at most %u bytes",
                            exam->device, max_mtu, max_mtu + ETH_HLEN);
        return;
    }
    bool could_be_jumbo = !asked_bytes && interface->mtu < JUMBO_MTU && max_mtu >= JUMBO_MTU;
    pks_exam_find(exam, could_be_jumbo ? PKS_CHECK_INFO : PKS_CHECK_OK, "%u, for frames of up to %u bytes",
                  interface->mtu, carried_bytes);
    if (could_be_jumbo)
        pks_exam_advise(exam, "ip link set %s mtu %d  # if the whole path carries jumbo frames", exam->device,
                        JUMBO_MTU);
}

static void check_rings(pks_exam *exam)
{
    if (!exam->patient->nic.has_rings) {
        find_untold(exam);
        return;
    }
    const struct ethtool_ringparam *rings = &exam->patient->nic.rings;
    uint32_t best_rx = MAX(MIN(rings->rx_max_pending, AMPLE_RING_FRAMES), rings->rx_pending);
    uint32_t best_tx = MAX(MIN(rings->tx_max_pending, AMPLE_RING_FRAMES), rings->tx_pending);
    double needed = exam->rate_bps ? exam->rate_pps * HOST_STALL_S : AMPLE_RING_FRAMES;
    bool is_short = rings->rx_pending < MIN(best_rx, needed) || rings->tx_pending < MIN(best_tx, needed);
    pks_exam_find(exam, is_short ? PKS_CHECK_WARN : PKS_CHECK_OK, "receive %u of %u, send %u of %u",
                  rings->rx_pending, rings->rx_max_pending, rings->tx_pending, rings->tx_max_pending);
    if (is_short)
        pks_exam_advise(exam, "ethtool -G %s rx %u tx %u", exam->device, best_rx, best_tx);
}

static void check_queues(pks_exam *exam)
{
    if (!exam->patient->nic.has_channels) {
        find_untold(exam);
        return;
    }
    const struct ethtool_channels *channels = &exam->patient->nic.channels;
    uint32_t used = channels->combined_count + MIN(channels->rx_count, channels->tx_count);
    uint32_t most = MAX(MAX(channels->max_combined, MIN(channels->max_rx, channels->max_tx)), used);
    double needed = ceil(MAX(exam->rate_pps / PPS_OF_ONE_QUEUE, (double)exam->rate_bps / BPS_OF_ONE_QUEUE));
    uint32_t cpus = exam->cpus->len;
    uint32_t best = (uint32_t)MIN(MIN(most, cpus), needed);
    if (MIN(used, cpus) >= needed) {
        pks_exam_find(exam, PKS_CHECK_OK, "%u of %u in use", used, most);
        return;
    }
    pks_exam_find(exam, PKS_CHECK_WARN,
                  "%u of %u in use, with %u CPU%s; %s through the kernel takes about %.0f of each", used,
                  most, cpus, cpus == 1 ? "" : "s", pks_format_pps(exam->rate_pps).text, needed);
    if (used < best && channels->max_combined)
        pks_exam_advise(exam, "ethtool -L %s combined %u", exam->device, best);
    else if (used < best)
        pks_exam_advise(exam, "ethtool -L %s rx %u tx %u", exam->device, best, best);
    if (best < needed)
        pks_exam_advise(exam, "# use larger frames, or a dpdk: port");
}

static void check_coalescing(pks_exam *exam)
{
    const pks_nic_settings *nic = &exam->patient->nic;
    if (!nic->has_coalescing) {
        find_untold(exam);
        return;
    }
    uint32_t delay_us = nic->coalescing.rx_coalesce_usecs;
    /* An interrupt must come before the ring is half full. */
    double longest_us =
        nic->has_rings && exam->rate_bps ? nic->rings.rx_pending * 0.5e6 / exam->rate_pps : 1e9;
    uint32_t best_us = (uint32_t)CLAMP(longest_us, 1, 50);
    if (nic->coalescing.use_adaptive_rx_coalesce) {
        pks_exam_find(exam, PKS_CHECK_INFO,
                      "adaptive, so the delay before a frame is seen varies with the load");
        pks_exam_advise(exam, "ethtool -C %s adaptive-rx off rx-usecs %u  # for runs that repeat",
                        exam->device, best_us);
        return;
    }
    bool is_off = !delay_us && nic->coalescing.rx_max_coalesced_frames <= 1;
    if (is_off && exam->rate_pps > BEARABLE_INTERRUPTS_PER_S) {
        pks_exam_find(exam, PKS_CHECK_WARN, "off: up to an interrupt a frame, at %s",
                      pks_format_pps(exam->rate_pps).text);
    } else if (delay_us > longest_us) {
        pks_exam_find(exam, PKS_CHECK_WARN, "%u us, in which %.0f frames can reach a ring of %u", delay_us,
                      delay_us * exam->rate_pps / 1e6, nic->rings.rx_pending);
    } else {
        pks_exam_find(exam, PKS_CHECK_OK, "%u us", delay_us);
        return;
    }
    pks_exam_advise(exam, "ethtool -C %s rx-usecs %u", exam->device, best_us);
}

static void check_offloads(pks_exam *exam)
{
    const pks_nic_settings *nic = &exam->patient->nic;
    const struct {
        const char *name;
        bool is_on;
    } offloads[] = {
        {"gro", nic->gro}, {"rx-gro-hw", nic->hardware_gro}, {"lro", nic->lro}, {"rx-fcs", nic->keeps_fcs}};
    g_autoptr(GString) names = g_string_new("");
    g_autoptr(GString) switches = g_string_new("");
    for (size_t i = 0; i < G_N_ELEMENTS(offloads); i++) {
        if (!offloads[i].is_on)
            continue;
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", offloads[i].name);
        g_string_append_printf(switches, " %s off", offloads[i].name);
    }
    if (!nic->has_offloads) {
        find_untold(exam);
    } else if (names->len) {
        pks_exam_find(exam, PKS_CHECK_WARN, "on: %s", names->str);
        pks_exam_advise(exam, "ethtool -K %s%s", exam->device, switches->str);
    } else {
        pks_exam_find(exam, PKS_CHECK_OK, "none merges or alters frames");
    }
}

static void check_pause(pks_exam *exam)
{
    const struct ethtool_pauseparam *pause = &exam->patient->nic.pause;
    if (!exam->patient->nic.has_pause) {
        find_untold(exam);
    } else if (pause->rx_pause || pause->tx_pause) {
        pks_exam_find(exam, PKS_CHECK_WARN, "the NIC %s pause frames",
                      !pause->tx_pause ? "obeys" : (pause->rx_pause ? "sends and obeys" : "sends"));
        pks_exam_advise(exam, "ethtool -A %s %srx off tx off", exam->device,
                        pause->autoneg ? "autoneg off " : "");
    } else {
        pks_exam_find(exam, PKS_CHECK_OK, "off");
    }
}

static void check_errors(pks_exam *exam)
{
    const pks_interface_counters *counters = &exam->patient->interface.counters;
    if (!counters->rx_errors && !counters->rx_crc_errors && !counters->rx_missed && !counters->tx_errors) {
        pks_exam_find(exam, PKS_CHECK_OK, "none in %s frames",
                      pks_format_count(counters->rx_frames + counters->tx_frames).text);
        return;
    }
    pks_exam_find(exam, PKS_CHECK_WARN, "%s receive errors, %s bad FCS, %s missed, %s send errors",
                  pks_format_count(counters->rx_errors).text, pks_format_count(counters->rx_crc_errors).text,
                  pks_format_count(counters->rx_missed).text, pks_format_count(counters->tx_errors).text);
    pks_exam_advise(exam, "ip -s -s link show %s  # before and after a run, to see if they still rise",
                    exam->device);
    if (counters->rx_crc_errors)
        pks_exam_advise(exam, "ethtool -m %s  # shows the light level; clean or change the cable",
                        exam->device);
}

const pks_check_row pks_link_checks[] = {
    {"carrier", check_carrier, "Nothing crosses a link that is down."},
    {"speed", check_speed, "A link that settled on a lower speed, or on half duplex, caps every test."},
    {"mtu", check_mtu,
     "Larger frames cannot be sent. A host works by the frame, so jumbo frames fill a link soonest."},
    {"rings", check_rings,
     "The rings hold frames while the CPU is busy elsewhere; a short one drops or starves."},
    {"queues", check_queues, "Each queue is served by one CPU, so too few of either cap the rate."},
    {"coalescing", check_coalescing,
     "Too little swamps the CPU with interrupts; too much overflows the ring and bunches software "
     "timestamps."},
    {"offloads", check_offloads,
     "They merge received frames or change their length, so counts, sizes and gaps come out wrong."},
    {"pause", check_pause,
     "Flow control slows the sender instead of losing frames, which hides a link's limit."},
    {"errors", check_errors,
     "Bad FCS points to the cable or optics, and missed frames to a host that is too slow."},
    {0},
};
