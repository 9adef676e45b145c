/* Sends frames back where they came from, one pinned worker a receive queue. */
#pragma once

#include "port/port.h"

typedef struct pks_reflector pks_reflector;

typedef struct {
    bool takes_all;          /* every unicast frame, and not only test frames */
    const GArray *addresses; /* pks_address, to answer ARP and neighbour discovery for */
    const char *cpus;        /* may be NULL */
} pks_reflector_options;

typedef struct {
    uint64_t frames, bytes; /* that the port took to send back */
    uint64_t answered;      /* ARP and neighbour solicitations */
    uint64_t foreign;       /* left alone */
    uint64_t tester_drops;  /* lost in this host, coming in or going out */
} pks_reflector_counts;

pks_port_needs pks_reflector_port_needs(const pks_port_info *port, uint32_t threads);

/* The port was started with those needs, and outlives the reflector. */
pks_reflector *pks_reflector_start(pks_port *port, const pks_reflector_options *options, GError **error);

/* Sleeps; true at once if a worker has failed, which pks_reflector_finish then reports. */
bool pks_reflector_wait(pks_reflector *reflector, uint64_t timeout_ns);
pks_reflector_counts pks_reflector_read(pks_reflector *reflector);

/* Ends the workers; the counts can still be read. */
bool pks_reflector_finish(pks_reflector *reflector, GError **error);
void pks_reflector_free(pks_reflector *reflector);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_reflector, pks_reflector_free)
