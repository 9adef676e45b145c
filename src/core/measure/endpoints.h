/* The outermost addresses and ports of a frame, as a NAT router leaves them. */
#pragma once

#include "measure/results.h"

/* Sets the addresses and the ports, which are 0 unless it is UDP or TCP. False if it is not IP. */
bool pks_endpoints_read(const uint8_t *frame, uint32_t size, pks_endpoints *endpoints);

/* The names of those four fields in a frame, in the struct's order; NULL for one that it lacks. */
void pks_endpoint_fields(const pks_layout *layout, const char *names[4]);
