/* DPDK's process-wide part, the EAL: it starts once, with the first device, and later ones are plugged in. */
#pragma once

#include "port/dpdk/module.h"

/* Starts the EAL if need be, and probes this device and no other. */
bool pks_eal_plug(const pks_dpdk_request *request, uint16_t *port_id, GError **error);
void pks_eal_unplug(uint16_t port_id);

/* DPDK gives its reasons only in its log, which is kept from the terminal. This sets *error to "cannot ACTION
 * NAME: CAUSE", with the first line logged since pks_eal_forget_log, or else with `result`, a negative errno.
 */
bool pks_eal_fail(const pks_dpdk_request *request, const char *action, int result, GError **error);
void pks_eal_forget_log(void);
