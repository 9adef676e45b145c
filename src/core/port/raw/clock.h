/* Has a NIC stamp every frame that it receives. The setting is the whole device's, so it is put back. */
#pragma once

#include <linux/net_tstamp.h>

#include "host/interface.h"

typedef struct {
    bool must_restore;
    struct hwtstamp_config before;
} pks_raw_clock;

/* False where the NIC cannot, or with a warning where it can and this process may not ask it to. */
bool pks_raw_clock_use_hardware(pks_raw_clock *clock, const pks_interface *interface, GPtrArray *warnings);
void pks_raw_clock_restore(pks_raw_clock *clock, const pks_interface *interface);
