/* One port of a session, on this machine or another: a call for each request that its agent takes. */
#pragma once

#include "agent/host.h"
#include "engine/sender.h"
#include "measure/results.h"

/* What is known of the present run. Each part is replaced when a call brings a newer one. */
typedef struct {
    bool is_sending, has_failed, clock_was_set;
    pks_tx_totals *tx;
    pks_sent *sent;
    uint64_t arrived[PKS_MAX_PORTS]; /* from each sender that it listens to */
    GPtrArray *rx;                   /* pks_rx_results, likewise; the first has the counts of the port */
} pks_end_run;

typedef struct {
    /* As it is configured. The strings may be NULL. */
    const char *name, *given; /* "a" and "ssh://far/eth1" */
    const char *addresses;    /* that it answers for */
    const char *gateway, *rx_cpus;
    bool receives;
    uint32_t index;
    pks_host *host;

    /* Once it is open. */
    const char *port; /* on its own machine */
    const char *host_name, *kernel;
    pks_port_info info;

    /* Once it is ready. */
    bool has_bounced; /* starting the ports took its link down for a while */
    bool shares_cpu;  /* its machine has more senders than CPUs */
    uint32_t threads; /* that send */
    json_t *findings; /* the doctor's */

    uint32_t sent_streams, heard_senders, heard_streams[PKS_MAX_PORTS];
    pks_end_run run;
} pks_end;

bool pks_end_open(pks_end *end, uint64_t link_speed_bps, GError **error);

/* Tells a machine what this port sends next: its own, and each that receives, where it `is_heard`. */
bool pks_end_load(pks_end *end, pks_host *host, const pks_plan *plan, bool is_heard, GError **error);

typedef struct {
    bool is_in_test;
    uint32_t rx_threads;      /* 0: the receiver's choice */
    uint32_t max_frame_bytes; /* of any trial, either way */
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

/* The senders' run ids follow each other from the setup's. */
bool pks_end_listen(pks_end *end, const pks_rx_setup *setup, pks_end *const *senders, uint32_t count,
                    GError **error);
bool pks_end_send(pks_end *end, uint32_t run_id, const pks_pacing *pacing, GError **error);
bool pks_end_poll(pks_end *end, bool wants_counts, bool stop, GError **error);

/* `sent` has a pks_sent, or NULL, for each sender that it listens to. See pks_meter_note_sent. */
bool pks_end_note_sent(pks_end *end, const GPtrArray *sent, GError **error);

/* These fail also for a failure during the run, having brought the counts where they can. `sent` may be NULL.
 */
bool pks_end_finish_sending(pks_end *end, GError **error);
bool pks_end_finish_receiving(pks_end *end, const GPtrArray *sent, GError **error);
void pks_end_forget_run(pks_end *end);
