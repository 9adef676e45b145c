/* A STAMP sender: delay and loss against a router's reflector, over an ordinary UDP socket. */
#pragma once

#include "methods/procedure.h"
#include "methods/stamp/book.h"
#include "plan/config/socket_config.h"

typedef struct {
    pks_procedure procedure;
    const pks_stamp_config *config;
    pks_socket_address from;
    uint64_t started_utc_ns;
    pks_stamp_book book;
    pks_tx_totals *tx; /* these two have one stream, and count replies as of the requests' size */
    pks_rx_results *rx;
    pks_history history;
    uint32_t probes;
    bool clock_was_set;
} pks_stamp;

/* NULL if it could not begin. A later failure is left in the procedure, beside the counts. */
pks_stamp *pks_stamp_run(const pks_stamp_config *config, const pks_observer *observer, GPtrArray *warnings,
                         GError **error);
void pks_stamp_free(pks_stamp *stamp);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_stamp, pks_stamp_free)

/* The last step of pks_stamp_run. `in_flight` are the requests that a run cut short did not wait for. */
void pks_stamp_judge(pks_stamp *stamp, uint64_t in_flight, GPtrArray *warnings);
