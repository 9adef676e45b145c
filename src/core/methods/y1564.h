/* A service activation test after the method of ITU-T Y.1564; no conformance is claimed. Each stream is a
 * service. Its rates are information rates, which count a frame with its FCS. */
#pragma once

#include "methods/procedure.h"
#include "plan/control_protocols.h"

enum {
    PKS_MAX_SERVICE_STEPS = 6
};

typedef struct {
    const char *name; /* cir-25, cir-50, cir-75, cir-100, eir, policing, cbs, ebs */
    pks_test_part part;
    double asked_bps;
    double least_bps, most_bps; /* that must and may get through; both 0 where the stream's limits apply */
    uint64_t duration_ns;
} pks_service_step;

/* The configuration test of a service. `line_bps` is the most that the ports carry; 0 if unknown. A step that
 * could show nothing is left out. `loss_share` is what may be lost at the committed rate. */
typedef struct {
    double cir_bps, eir_bps, line_bps;
    double loss_share, policing_margin;
    uint64_t step_ns;
    uint64_t cbs_bytes, ebs_bytes; /* 0: not given */
} pks_service_terms;

/* How long its buckets take to fill. */
uint64_t pks_service_refill_ns(const pks_service_terms *terms);

size_t pks_service_steps(const pks_service_terms *terms, unsigned parts,
                         pks_service_step steps[PKS_MAX_SERVICE_STEPS]);

/* Judges a step that oversends. `doubtful_bps` is what the tester may have dropped itself. Gives a reason for
 * any verdict but a pass, which the caller frees. */
pks_verdict pks_service_step_judge(const pks_service_step *step, double received_bps, double doubtful_bps,
                                   char **reason);

/* One direction of a step, or of a service's part in the performance test. */
typedef struct {
    pks_service_step step;
    const char *direction;
    pks_verdict verdict;
    double offered_bps, received_bps;
    double sustained_bps; /* what a policer of unknown bucket passes beyond that; 0 if not measured */
    uint64_t burst_bytes, bucket_bytes; /* a burst's own, and how many of them the bucket had to hold */
    uint64_t sent;
    pks_stream_limits limits;      /* without their names */
    pks_rx_stream rx;              /* without its flows */
    pks_availability availability; /* in the performance test */
} pks_step_result;

typedef enum {
    PKS_MAY_CROSS,
    PKS_IS_BLOCKED,
    PKS_CROSSES_CHANGED,
    PKS_CROSSES,
} pks_crossing;

typedef struct {
    const pks_control_protocol *protocol;
    const char *direction;
    uint64_t sent, received;
    pks_crossing outcome;
    bool is_judged;
    pks_verdict verdict;
} pks_control_result;

typedef struct {
    const char *name;
    uint32_t stream; /* its place in the config */
    uint32_t port;
    pks_service_terms terms;
    double frame_bits; /* the mean, with the FCS */
    GArray *steps;     /* pks_step_result */
    GArray *control;   /* pks_control_result */
    pks_verdict verdict;
    bool is_whole; /* all of its steps were run */
} pks_service;

typedef struct {
    GArray *services;       /* pks_service */
    pks_trial *performance; /* may be NULL */
    pks_procedure procedure;
} pks_y1564;

/* NULL only if nothing was sent. */
pks_y1564 *pks_y1564_run(pks_session *session, GError **error);
void pks_y1564_free(pks_y1564 *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_y1564, pks_y1564_free)
