/* Fills in the addresses that a port's streams leave open, from the ports that they join. */
#pragma once

#include "agent/testbed.h"

void pks_address_macs(pks_testbed *bed, const pks_end *end);

/* These look at the port's content, which is of no more use once they have changed a stream. */
bool pks_address_ips(pks_testbed *bed, const pks_end *end, bool *has_changed, GError **error);
/* For a card that discards frames that have its own source address. */
void pks_avoid_own_source(pks_testbed *bed, const pks_end *end);

/* Turns the streams of the way out round, which must have their content: IP addresses change places, and so
 * do MAC addresses if the user gave both. */
void pks_address_way_back(pks_testbed *bed, const pks_end *end);

/* Makes the way back answer the testbed's arrivals. It looks at the content too. */
void pks_address_replies(pks_testbed *bed, const pks_end *end);
