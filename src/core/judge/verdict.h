/* Judges one direction of a trial from its figures alone. docs/acceptance.md gives the rules. */
#pragma once

#include "engine/sender.h"
#include "judge/availability.h"
#include "measure/results.h"
#include "plan/test_values.h"

/* IEEE 802.3 lets each clock be 100 ppm off, so one port may be this much faster than the next. */
#define PKS_CLOCK_SPREAD 200e-6
/* From this share of a line's nominal rate on, a rate counts as the line's. */
#define PKS_LINE_RATE_SHARE 0.999

/* In rising order of weight: the verdict of a whole is the greatest of its parts'. */
typedef enum {
    PKS_PASS,
    PKS_INCONCLUSIVE,
    PKS_FAIL,
} pks_verdict;

const char *pks_verdict_name(pks_verdict verdict);

typedef struct {
    const char *name;    /* the stream's */
    pks_loss_limit loss; /* for lost, corrupted and altered frames together */
    pks_loss_limit duplicated, reordered;
    bool must_not_arrive, has_ramp;
    const char *stray_ports; /* where it was misdelivered: "port c", "ports b and c" */
    const char *worst_port;  /* which of several its counts are of */
    bool is_policed; /* it is sent over its committed rate, so it may lose any frames, and their order */
    uint64_t latency_ns, jitter_ns, pdv_ns; /* PKS_FOREVER: no limit */
    uint64_t outage_ns;                     /* 0: an outage is loss like any other */
    uint64_t flow_gap_ns;                   /* between two frames of one flow, at least */
    double availability;                    /* the least share */
} pks_stream_limits;

typedef struct {
    const pks_tx_totals *tx;
    const pks_rx_results *rx;             /* as many streams as `tx` */
    const pks_stream_limits *limits;      /* one for each */
    const pks_availability *availability; /* likewise; may be NULL */
    pks_percentile percentile, pdv_percentile;
    double rate_tolerance;
    double asked_wire_bps;    /* 0: flat out */
    uint64_t maybe_in_flight; /* frames counted as lost that a run cut short did not wait for */
    uint64_t line_bps;        /* 0: unknown */
    uint32_t tx_ring_frames;  /* see pks_port_info */
    uint32_t blind_spots;     /* the receiving port's, where they can touch these streams */
    bool clock_was_set;
    const char *failure;   /* of a port or a far end; may be NULL */
    const char *doctor_on; /* the sending port, for advice; NULL for a receiver on its own */
} pks_evidence;

typedef enum {
    /* Against the link. */
    PKS_FOUND_LOSS = 1 << 0,
    PKS_FOUND_DELAY = 1 << 1,
    PKS_FOUND_DISORDER = 1 << 7, /* copies, and frames out of order or at the wrong port */
    PKS_FOUND_LINK_FAULT = PKS_FOUND_LOSS | PKS_FOUND_DELAY | PKS_FOUND_DISORDER,

    /* Against the test. */
    PKS_FOUND_SHORTFALL = 1 << 2,
    PKS_FOUND_TESTER_DROPS = 1 << 3,
    PKS_FOUND_DOUBTFUL_DELAY = 1 << 4,
    PKS_FOUND_PAUSE = 1 << 5,
    PKS_FOUND_CUT_SHORT = 1 << 6,
    PKS_FOUND_CATCH_UP = 1 << 8, /* loss that the sender's making up for a stall could account for */
    PKS_FOUND_SKIPS = 1 << 9,
} pks_finding;

/* Gives a set of pks_finding, and adds a line to `reasons` (which may be NULL) for each, the link's first. */
unsigned pks_judge(const pks_evidence *evidence, GPtrArray *reasons);

/* The verdict on each stream, which the caller frees. A doubt about the whole run touches them all. */
pks_verdict *pks_judge_streams(const pks_evidence *evidence);

/* The same for a receiver that knows of the sender only how many frames to expect, or with 0 nothing. The
 * limits are for all streams together. */
unsigned pks_judge_arrivals(const pks_rx_results *rx, const pks_limits *given, uint64_t expected,
                            GPtrArray *reasons);

pks_verdict pks_verdict_of(unsigned findings);

typedef enum {
    PKS_RATE_REACHED,
    PKS_RATE_SLIPPED, /* by so little time that one stall in a short run explains it; never in a test */
    PKS_RATE_MISSED,
} pks_rate_outcome;

pks_rate_outcome pks_judge_rate(const pks_tx_totals *tx, const pks_send_options *options);

typedef struct {
    uint64_t lost_ns, held_up_ns, longest_stall_ns, port_full_ns;
    double asked_pps, asked_wire_bps; /* 0 if unknown */
    const char *faster_ports;         /* ends in ", " unless it is empty */
} pks_shortfall;

/* Why a sender fell short, and what to do about it. */
char *pks_shortfall_advice(const pks_shortfall *shortfall);

/* For a port that only sends: inconclusive if it fell short of the rate or dropped frames, unless stopped. */
pks_verdict pks_judge_sending(const pks_tx_totals *tx, const pks_send_options *options);

/* Whether a stream's outage ended within its limit, and is not one of too many. */
bool pks_outage_is_allowed(const pks_evidence *e, uint32_t stream, const pks_outage *outage);

/* The most frames that may be lost of `sent`. */
uint64_t pks_loss_allowed(pks_loss_limit limit, uint64_t sent);

/* The share of bad frames that a link is under, with 95% confidence, if `bad` of `sent` were
 * (Clopper-Pearson). */
double pks_loss_bound(uint64_t bad, uint64_t sent);

/* How long more than this share of the frames may have waited in the sending port; 0 if it was seldom full.
 */
uint64_t pks_own_ring_delay_ns(const pks_evidence *evidence, double tail_share);
