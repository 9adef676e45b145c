/* Keeps test frames from the host that receives them, which would route, bridge or answer them. A tc filter
 * drops signed frames after packet sockets have seen them, and leaves all others alone. Runs on one interface
 * share the filter, and the last to end removes it. */
#pragma once

#include "port/backend.h"

bool pks_shield_is_needed(const pks_port *port, const pks_port_needs *needs);

/* Sets port->shield. Where the filter cannot be had, this fails only if the host would forward. */
bool pks_shield_raise(pks_port *port, const pks_port_needs *needs, GPtrArray *warnings, GError **error);
