/* What the ports on a kernel interface, raw and xdp, have in common. */
#pragma once

#include "port/backend.h"
#include "port/counters.h"

/* Part of the backend's state; it needs no freeing. */
typedef struct {
    pks_interface interface; /* as it was at the open, then at the start */
    uint32_t carrier_changes_seen;
    pks_kernel_counters counters;
    GMutex lock; /* of the two above */
} pks_netdev;

/* Finds the interface and fills the first half of `info`, whose strings point into `netdev`. */
bool pks_netdev_open(pks_netdev *netdev, const char *name, pks_port_info *info, GError **error);

/* Checks that the link is up, and takes the point from which counters and carrier changes count. */
bool pks_netdev_start(pks_netdev *netdev, GError **error);

/* After a change that may have reset the link: waits up to 15 s for the carrier, and starts again. */
bool pks_netdev_restart(pks_netdev *netdev, bool *has_bounced, GError **error);
bool pks_netdev_has_carrier(const pks_netdev *netdev);

/* Whether it passes its frames on to other interfaces, as a bond, a bridge, a VLAN or a tunnel does. */
bool pks_netdev_is_stacked(const pks_netdev *netdev);

/* As pks_port_check_link. It also keeps counters of 32 bits from wrapping unseen. */
bool pks_netdev_check_link(pks_netdev *netdev, GError **error);

/* Sets all of `counters`; rx_dropped is what the NIC missed, to which the backend adds its own. Once the
 * interface is gone, they stay as they last were. */
void pks_netdev_read_counters(pks_netdev *netdev, pks_port_counters *counters);

/* All that had left the card by the last read of the counters, whoever sent it. False if it does not say. */
bool pks_netdev_wire_tx_frames(pks_netdev *netdev, uint64_t *frames);

/* A frame counts against a socket's send buffer until the NIC reports it sent, which coalescing puts off. The
 * default holds only some 17 jumbo frames. */
void pks_netdev_raise_send_buffer(int socket);

/* Turns the errno of `action` ("open a packet socket") into an error with its cause and remedy: a missing
 * privilege, a link that went down, an interface that is gone. Gives false. */
bool pks_netdev_fail(const pks_netdev *netdev, const char *action, int error_number, GError **error);
