/* split=: which of a capture's frames are the clients', and which the servers'. A host keeps the side that it
 * is first seen on, so every pass comes to the same answer with no reading ahead. */
#pragma once

#include "plan/spec.h"

typedef struct {
    GHashTable *of_host; /* a hash of an IP or MAC address -> its side */
} pks_sides;

/* Give it every frame, in order and as captured. `client_nets` holds pks_prefix. Sets *stays_on_side for a
 * frame to a host of its own side. */
pks_side pks_sides_take(pks_sides *sides, const GArray *client_nets, const uint8_t *bytes, uint32_t size,
                        bool *stays_on_side);
void pks_sides_clear(pks_sides *sides);
