/* What each card's driver, the kernel's or DPDK's, calls its counters, and how it departs from the rest. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    PKS_STAT_TX_FRAMES,
    PKS_STAT_TX_ERRORS,
    PKS_STAT_RX_FRAMES,
    /* From here on, a VLAN device or a bond has only what the cards under it count. */
    PKS_STAT_RX_ERRORS,
    PKS_STAT_OWN_DROPS, /* for want of room in a ring or in the port's own buffer */
    PKS_STAT_CRC_ERRORS,
    PKS_STAT_FEC_CORRECTED,
    PKS_STAT_FEC_UNCORRECTED,
    PKS_STAT_PAUSES_RECEIVED,
    PKS_STAT_PAUSES_SENT,
    PKS_STAT_WIRE_TX_FRAMES, /* all that left the port, DPDK's as well as the kernel's */
    PKS_STAT_COUNT,
} pks_statistic;

enum {
    PKS_NAMES_A_STATISTIC = 3,
};

typedef enum {
    PKS_DRIVER_HIDES_DROPS = 1 << 0,   /* some of its own drops are in no counter */
    PKS_DRIVER_WRAPS = 1 << 1,         /* some counters have 32 bits */
    PKS_DRIVER_COUNTS_QUEUED = 1 << 2, /* a frame counts as sent once it is in the ring */
    PKS_DRIVER_PINS_LATE = 1 << 3,     /* it locks a buffer's memory only as it first sends it */
    PKS_DRIVER_PRUNES = 1 << 4,        /* it discards, uncounted, what comes in from its own address */
    PKS_DRIVER_POLLS_LINK =
        1 << 6, /* its link interrupt may never come, and with that on, nothing else asks */
    PKS_DRIVER_EMULATED =
        1 << 5, /* in a guest its card is the hypervisor's, which counts nothing for a full ring */
} pks_driver_quirk;

typedef struct {
    const char *name; /* as ethtool -i or DPDK's device information has it; NULL for one with no row */
    /* The counters that add up to each statistic: names from ethtool -S or DPDK's extended statistics, where
     * # is any number; link: and a field of pks_interface_counters; or dpdk: and one of rte_eth_stats. With
     * none, the usual one serves. */
    const char *counters[PKS_STAT_COUNT][PKS_NAMES_A_STATISTIC];
    uint32_t quirks;
    uint32_t lag_ms;          /* how old its counters may be */
    uint16_t max_descriptors; /* of a ring, where the driver claims more; 0: as it claims */
} pks_driver;

/* Never NULL: a card with no row is taken to hide its drops. `is_card` is false for veth, tap and the like.
 */
const pks_driver *pks_driver_find(const char *name, bool is_card);

/* Which of a statistic's counters `name` is, from 0, or -1. */
int pks_driver_match(const pks_driver *driver, pks_statistic statistic, const char *name);
