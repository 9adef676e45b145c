/* Switches off, for as long as a port is open, the offloads that would keep it from seeing frames as they
 * were on the wire: on its interface, and on the cards that the interface stands on. */
#pragma once

#include "port/netdev.h"

typedef struct pks_offloads pks_offloads;

/* Where frames are taken from the kernel. */
typedef enum {
    PKS_AT_SOCKET, /* after GRO, with any stripped tag beside the frame */
    PKS_AT_XDP,    /* before GRO, and a stripped tag is gone */
} pks_tap;

/* Says in `warnings` what it changed, and adds what it could not to `info`'s blind spots. A card may reset
 * its link: see pks_netdev_restart. */
pks_offloads *pks_offloads_switch_off(const pks_netdev *netdev, pks_tap tap, pks_port_info *info,
                                      GPtrArray *warnings, GError **error);

/* Fails if someone has switched one on since. Any thread may call it; `offloads` may be NULL. */
bool pks_offloads_check(const pks_offloads *offloads, GError **error);

/* They are also put back if the process is killed. */
void pks_offloads_restore(pks_offloads *offloads);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_offloads, pks_offloads_restore)
