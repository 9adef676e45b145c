/* One run of a session: what each port sends in it, and what arrived of that at every port. */
#pragma once

#include "judge/verdict.h"
#include "session/session.h"

/* What one port got of what another sent. */
typedef struct {
    uint64_t sent;        /* to it */
    pks_rx_counts counts; /* of those; `misdelivered` counts the others */
} pks_delivery;

/* One direction of the run. The arrays have an element for each stream of the program. */
typedef struct {
    const pks_direction *direction;
    pks_plan *plan;
    pks_program *program;
    uint32_t *origins; /* the stream's place in the direction */
    pks_pacing pacing;
    pks_stream_limits *limits;
    pks_availability *availability;

    pks_tx_totals *tx;
    pks_rx_results *rx; /* of a stream that must reach several ports, the worst one's */
    pks_delivery deliveries[PKS_MAX_PORTS];
    pks_evidence evidence;
} pks_leg;

typedef struct {
    pks_session *session;
    uint32_t count;
    pks_leg *legs;
    pks_port_set sending, listening;
    pks_rx_results *received; /* all of it, with no streams */
    GError *failure;          /* the first, of a port or a far end; the session is then of no more use */
} pks_legs;

void pks_legs_init(pks_legs *run, pks_session *session);
void pks_legs_clear(pks_legs *run);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(pks_legs, pks_legs_clear)

/* Takes `plan` and `origins` over. A plan with no streams adds nothing. */
bool pks_legs_add(pks_legs *run, const pks_direction *direction, pks_plan *plan, uint32_t *origins,
                  GError **error);

static inline pks_port_set pks_leg_destinations(const pks_leg *leg, uint32_t stream)
{
    return leg->direction->to[leg->origins[stream]];
}

/* Gives every machine the streams that it sends or may receive. */
bool pks_legs_load(pks_legs *run, GError **error);

/* Has each receiving port send learning frames on the VLANs that it should get frames by. */
bool pks_legs_announce(pks_legs *run, GError **error);

/* From here on, a failure is kept in the run. The session fills in the setup's run ids, clock and reflection.
 */
void pks_legs_start(pks_legs *run, pks_rx_setup setup);

/* True while a sender runs and all is well. With `wants_counts` it brings the legs up to date. */
bool pks_legs_poll(pks_legs *run, bool wants_counts, bool stop);

/* See pks_meter_note_sent. */
void pks_legs_note_sent(pks_legs *run);
void pks_legs_finish_sending(pks_legs *run);

/* After that and a poll: by how many frames the arrivals differ from what was sent. */
uint64_t pks_legs_missing(const pks_legs *run);

/* With `counts_loss`, the receivers are told what was sent. An end that went away leaves its last counts. */
void pks_legs_finish_receiving(pks_legs *run, bool counts_loss);

/* Makes the legs' counts from what the ends last told. */
void pks_legs_gather(pks_legs *run);
