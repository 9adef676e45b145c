/* One end of the link: a port of this machine, or one behind ssh. Errors and warnings from another machine
 * start with its name. */
#pragma once

#include <jansson.h>

#include "engine/sender.h"
#include "measure/results.h"

typedef struct pks_end pks_end;

typedef struct {
    const char *name;        /* as the user gave it */
    const char *port;        /* on its own machine */
    const char *destination; /* the part of `name` that says which machine; "" for this one */
    const char *host, *kernel;
    pks_port_info info;
    bool has_bounced; /* starting the ports took its link down for a while */
    uint32_t threads; /* that send, once it is started */
} pks_end_facts;

/* Uses the run options link-speed, remote-program and remote-sudo. `warnings` outlives the end. */
pks_end *pks_end_open(const char *name, const pks_plan *plan, bool (*should_stop)(void), GPtrArray *warnings,
                      GError **error);
const pks_end_facts *pks_end_get_facts(const pks_end *end);
void pks_end_close(pks_end *end);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_end, pks_end_close)

/* What it sends next. Files that the plan names are copied to another machine. */
bool pks_end_load(pks_end *end, const pks_plan *plan, GError **error);

typedef struct {
    bool is_in_test, receives;
    bool resolves;            /* it has a gateway */
    const char *addresses;    /* that it answers for; may be NULL */
    uint32_t rx_threads;      /* 0: the receiver's choice */
    uint32_t max_frame_bytes; /* of any trial, either way */
    const char *rx_cpus;      /* may be NULL */
    uint32_t senders_on_host, receivers_on_host;
} pks_end_duties;

/* An end that sends has been loaded with its most demanding plan. Start every end, then make each ready. */
bool pks_end_start(pks_end *end, const pks_end_duties *duties, GError **error);
bool pks_end_get_ready(pks_end *end, GError **error);

/* Sets eth.dst in the streams of `plan`, which are those of the loaded plan, to their gateway's address. */
bool pks_end_resolve(pks_end *end, pks_plan *plan, bool *hears_spanning_tree, GError **error);

/* Sends learning frames on `vlans` (pks_vlans), and goes on with them while it receives and does not send. */
bool pks_end_announce(pks_end *end, const GArray *vlans, GError **error);

/* What the doctor would mend: [{"name", "status", "found", "why", "advice"}]. Never NULL. */
json_t *pks_end_examine(pks_end *end, uint64_t rate_bps, uint32_t frame_bytes);

/* What `sender` will send, so that it can tell whether each frame arrives as it was sent. */
bool pks_end_expect(pks_end *end, const pks_plan *plan, const pks_end *sender, GError **error);
bool pks_end_listen(pks_end *end, const pks_rx_setup *setup, const char *cpus, GError **error);
bool pks_end_send(pks_end *end, uint32_t run_id, const pks_pacing *pacing, GError **error);

typedef struct {
    bool is_sending, has_failed;
    uint64_t arrived;
    bool clock_was_set;

    /* Each is replaced when a call brings a newer one. */
    pks_tx_totals *tx;
    pks_sent *sent;
    pks_rx_results *rx;
} pks_end_status;

void pks_end_status_clear(pks_end_status *status);

bool pks_end_poll(pks_end *end, bool wants_counts, bool stop, pks_end_status *status, GError **error);

/* Tells a receiver what has been sent so far; see pks_meter_note_sent. */
bool pks_end_note_sent(pks_end *end, const pks_sent *sent, GError **error);

/* These fail also for a failure during the run, having brought the counts where they can. `sent` may be NULL.
 */
bool pks_end_finish_sending(pks_end *end, pks_end_status *status, GError **error);
bool pks_end_finish_receiving(pks_end *end, const pks_sent *sent, pks_end_status *status, GError **error);
