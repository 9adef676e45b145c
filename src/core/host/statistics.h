/* Adds a driver's counters up, by its row in drivers.c. */
#pragma once

#include "host/drivers.h"
#include "host/interface.h"

/* One look at a device's counters. Start it with the driver alone. */
typedef struct {
    const pks_driver *driver;
    uint64_t values[PKS_STAT_COUNT];
    bool has[PKS_STAT_COUNT]; /* the first counter that its row names was there */
} pks_reading;

/* Offers a counter, which need not be one that matters. */
void pks_reading_add(pks_reading *reading, const char *name, uint64_t value);
bool pks_reading_hides_drops(const pks_reading *reading);

/* Reads a kernel interface, and refreshes it. False if it is gone, or its driver did not answer. */
bool pks_reading_take(pks_reading *reading, pks_interface *interface);

/* Adds to `totals` what has been counted since `last`, and makes `now` the last. A counter of 32 bits must be
 * read before it has grown by 2^31, which takes 14 s at 100 Gbit/s. */
void pks_reading_advance(pks_reading *last, const pks_reading *now, uint64_t totals[PKS_STAT_COUNT]);

/* Refreshes an interface, and puts all its own drops and CRC errors in its counters, where the kernel shows
 * only some. */
void pks_nic_add_hidden_misses(pks_interface *interface);
