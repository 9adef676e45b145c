/* The frames that a method sends in the place of a stream's own; see pks_probe. */
#pragma once

#include "agent/testbed.h"

/* For the first stream that the load leaves in. The port's content is compiled, and stays as it is. */
pks_program *pks_probe_program(pks_testbed *bed, pks_end *end, const pks_load *load, GError **error);

/* Whether its probes are IPv4, and the user has left their DF flag open. */
bool pks_probe_may_be_fragmented(const pks_stream_spec *spec);
