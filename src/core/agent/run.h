/* One run on a testbed: what each port sends in it, and what arrived of that at every port. */
#pragma once

#include "agent/testbed.h"
#include "judge/verdict.h"

/* What one port got of what another sent. */
typedef struct {
    uint64_t sent;        /* to it */
    pks_rx_counts counts; /* of those; `misdelivered` counts the others */
} pks_delivery;

/* All that one port sends. The arrays have an element for each stream that the load leaves in. */
typedef struct {
    pks_end *from;
    pks_load load;
    pks_pacing pacing;
    uint32_t stream_count;
    const pks_stream_config **streams;
    pks_program *program; /* NULL on a host that neither sends nor receives it */

    /* The session's. */
    pks_tx_totals *tx;
    pks_rx_results *rx; /* of a stream that must reach several ports, the worst one's */
    pks_delivery deliveries[PKS_MAX_PORTS];
    pks_stream_limits *limits;
    pks_availability *availability;
    pks_evidence evidence;
    GArray *steering; /* pks_steering, in order */
} pks_leg;

typedef struct {
    pks_testbed *bed;
    uint32_t count;
    pks_leg *legs;
    pks_rx_setup receiving; /* its run id is that of the first leg, and no other run's */
    bool outlasts_link;
    uint32_t max_frame_bytes; /* for starting the ports: of any run to come */
    uint64_t top_bps;         /* likewise */

    /* The session's. */
    pks_rx_results *received; /* all of it, with no streams */
    GArray *changes;          /* pks_event: those that the user made */
    GArray *events;           /* pks_event, in order */
    uint64_t drained_ns;      /* from the end of sending until the last frame came, roughly */
    GError *failure;          /* the first, of a port or a far end; the session is then of no more use */
} pks_run;

#define PKS_FOR_EACH_LEG(leg, run)                                                                           \
    for (pks_leg * (leg) = (run)->legs; (leg) < (run)->legs + (run)->count; (leg)++)

void pks_run_init(pks_run *run, pks_testbed *bed, pks_rx_setup receiving);
void pks_run_clear(pks_run *run);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(pks_run, pks_run_clear)

/* The load is copied; one that leaves out every stream adds nothing. */
bool pks_run_add(pks_run *run, pks_end *from, const pks_load *load, bool needs_program, GError **error);

/* NULL if the port sends nothing. */
const pks_leg *pks_run_leg_from(const pks_run *run, const pks_end *end);

/* What a stream asked for or, with no `stream`, the leg. After steering it is the mean over the run. */
pks_intended_load pks_leg_asked(const pks_leg *leg, const uint32_t *stream);

/* Of the longest leg. */
uint64_t pks_run_elapsed_ns(const pks_run *run);
