/* What a kind of port provides to port.c. */
#pragma once

#include "host/janitor.h"
#include "port/port.h"

typedef struct {
    /* `address` is the name after its prefix. Fills port->info and sets port->state. */
    bool (*open)(pks_port *port, const char *address, GError **error);
    /* Fills the queue arrays and the rest of port->info. */
    bool (*start)(pks_port *port, const pks_port_needs *needs, GPtrArray *warnings, GError **error);
    bool (*check_link)(pks_port *port, GError **error);
    void (*read_counters)(pks_port *port, pks_port_counters *counters);
    bool (*commit)(pks_port *port, GError **error); /* may be NULL */
    /* Frees the state and the queues, also after a failed open (the state may be NULL) or start. */
    void (*close)(pks_port *port);
} pks_backend;

struct pks_port {
    const pks_backend *backend;
    void *state;
    pks_port_info info;       /* its strings belong to the backend */
    uint64_t given_speed_bps; /* the user's, which port.c lays over the backend's; 0: none */
    bool takes_frames;        /* set by `open`: what it receives, the kernel's interface does not */
    int claim;                /* port.c's, as is the shield; -1: none */
    pks_janitor *shield;
    uint32_t tx_queue_count, rx_queue_count;
    pks_tx_queue *tx_queues[PKS_MAX_THREADS];
    pks_rx_queue *rx_queues[PKS_MAX_THREADS];
};

/* A port of one kind, for a backend that is made of others. */
pks_port *pks_port_open_backend(const pks_backend *backend, const char *address, uint64_t link_speed_bps,
                                GError **error);
