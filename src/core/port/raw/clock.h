/* Has a NIC stamp every frame that it receives. The setting is the whole device's, so it is put back. */
#pragma once

#include <linux/net_tstamp.h>
#include <time.h>

#include "host/interface.h"
#include "host/janitor.h"

typedef struct {
    const pks_interface *interface;
    struct hwtstamp_config before;
    pks_janitor *janitor;
    bool is_readable; /* the NIC's clock, as `id` */
    clockid_t id;
    int fd;
} pks_raw_clock;

/* False where the NIC cannot; or, with a warning, where this process may not ask it to, or where asking would
 * restart the port and `may_restart` is not set. `interface` outlives the clock. */
bool pks_raw_clock_use_hardware(pks_raw_clock *clock, const pks_interface *interface, bool may_restart,
                                GPtrArray *warnings);
void pks_raw_clock_restore(pks_raw_clock *clock);

/* Puts a time of the system clock, from a moment ago, on the NIC's clock if that can be read. */
uint64_t pks_raw_clock_convert_ns(const pks_raw_clock *clock, uint64_t utc_ns);
