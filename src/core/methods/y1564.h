/* A service activation test after the method of ITU-T Y.1564; no conformance is claimed. Each stream is a
 * service. Its rates are information rates, which count a frame with its FCS. */
#pragma once

#include "methods/procedure.h"

enum {
    PKS_MAX_SERVICE_STEPS = 6
};

typedef struct {
    const char *name; /* cir-25, cir-50, cir-75, cir-100, eir, policing */
    pks_test_part part;
    double asked_bps;
    double least_bps, most_bps; /* that must and may get through; both 0 where the stream's limits apply */
} pks_service_step;

/* The configuration test of a service. `line_bps` is the most that the ports carry; 0 if unknown. A step that
 * could show nothing is left out. `loss_share` is what may be lost at the committed rate. */
typedef struct {
    double cir_bps, eir_bps, line_bps;
    double loss_share, policing_margin;
} pks_service_terms;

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
    uint64_t sent;
    pks_rx_stream rx;              /* without its flows */
    pks_availability availability; /* in the performance test */
} pks_step_result;

typedef struct {
    const char *name;
    uint32_t stream; /* its place in the config */
    uint32_t port;
    pks_service_terms terms;
    double frame_bits; /* the mean, with the FCS */
    GArray *steps;     /* pks_step_result */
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
