/* A router learns a port's MAC only from a question that comes from the port's address: not from a probe, nor
 * from an announcement. Without that it asks when the first frame is due, and holds back or drops frames
 * meanwhile. */
#pragma once

#include "port/port.h"
#include "traffic/program.h"

/* Asks for each gateway from each address of its kind (both pks_address), on the VLANs of the streams that
 * have a next hop. It uses send queue 0, and waits for no answer. */
bool pks_introduce(pks_port *port, const GArray *addresses, const GArray *gateways,
                   const pks_program *program, const uint64_t *next_hops, GError **error);
