/* A kernel interface's counters since a port's start, with those of the cards that it stands on. */
#pragma once

#include "host/statistics.h"
#include "port/port.h"

enum {
    PKS_MAX_CARDS = 32, /* under one bond or bridge; the drops of any more are hidden */
};

typedef struct {
    pks_interface interface;
    pks_reading last;
    uint32_t rx_ring_buffers; /* 0 unless its fills are to be guessed */
} pks_counted_device;

/* It needs no freeing, and has no lock. */
typedef struct {
    pks_counted_device devices[1 + PKS_MAX_CARDS]; /* the interface, then any cards */
    uint32_t device_count;
    uint64_t totals[PKS_STAT_COUNT], rx_ring_fills;
    uint64_t read_ns;
    bool is_current; /* the interface answered the last read */
} pks_kernel_counters;

/* Finds the cards, and sets what `info` says of them: hidden drops, the counters' lag, the send ring. */
void pks_kernel_counters_open(pks_kernel_counters *counters, const pks_interface *interface,
                              pks_port_info *info);
void pks_kernel_counters_update(pks_kernel_counters *counters);
void pks_kernel_counters_zero(pks_kernel_counters *counters);

/* For every kind of port that has a driver. */
pks_port_counters pks_port_counters_of(const uint64_t totals[PKS_STAT_COUNT]);
void pks_port_info_add_driver(pks_port_info *info, const pks_reading *reading);
