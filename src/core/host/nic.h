/* The settings that ethtool shows of an interface. Whatever a driver cannot tell is marked so. */
#pragma once

#include <linux/ethtool.h>

#include "host/interface.h"

typedef enum {
    PKS_UNTOLD,
    PKS_NO,
    PKS_YES,
} pks_answer;

typedef struct {
    bool has_rings, has_channels, has_coalescing, has_pause, has_offloads;
    struct ethtool_ringparam rings;
    struct ethtool_channels channels;
    struct ethtool_coalesce coalescing;
    struct ethtool_pauseparam pause;
    bool gro, hardware_gro, lro, keeps_fcs;
    pks_answer has_xdp_sockets; /* the kernel */
    pks_answer has_zero_copy;   /* the driver */
} pks_nic_settings;

pks_nic_settings pks_nic_read_settings(const pks_interface *interface);
