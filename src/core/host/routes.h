/* Where the kernel takes an interface's frames. */
#pragma once

#include "host/interface.h"

/* The indexes (int) of the other interfaces that its frames come through: a VLAN's trunk, a bridge's ports.
 */
GArray *pks_interfaces_below(int interface_index, GError **error);

/* Sets *how to the way in which the host passes on frames that arrive on the interface, in words that the
 * caller frees; or to NULL if it does not. */
bool pks_interface_find_forwarding(int interface_index, char **how, GError **error);
