/* The benchmarks of RFC 2544, with back-to-back frames as RFC 9004 has it. Rates are those of one direction.
 */
#pragma once

#include "methods/procedure.h"
#include "methods/search.h"

/* What one trial showed. With two directions, it is the worse one's. */
typedef struct {
    pks_test_part part;
    uint32_t frame_size; /* with the FCS */
    double asked_pps, offered_pps, carried_pps;
    double stalled_share; /* of its time, for which the sender stood still and that it did not make up */
    uint64_t duration_ns;
    uint64_t sent, lost, tester_drops;            /* `lost` takes in the corrupted and the altered */
    uint64_t misdelivered, duplicated, reordered; /* of all directions */
    const char *stray_ports;                      /* see pks_stream_limits */
    pks_limit limit;
    bool has_damage;
    bool is_short; /* of the rate */
    pks_delays latency, jitter;
    uint64_t
        recovery_ns; /* from the halving of the rate to the last loss; or the longest outage of a reset */
    bool has_recovered;
} pks_measurement;

typedef struct {
    uint32_t trials;
    uint32_t spoilt_trials;     /* among them, by the tester */
    pks_delays latency, jitter; /* as pks_delays_add joins them */
    uint64_t lost;
} pks_latency_result;

typedef struct {
    uint32_t searches; /* 0: not measured */
    double mean_frames, min_frames, max_frames, deviation_frames;
    double burst_pps;
    pks_limit limit; /* PKS_LIMIT_NONE: the longest burst was carried */
} pks_burst_result;

typedef struct {
    uint32_t frame_size;
    double theoretical_pps, top_pps;

    bool has_throughput;
    double pps;
    pks_limit limit;
    pks_latency_result latency;
    GArray *loss_curve; /* pks_measurement, from the top rate down */
    bool has_whole_curve;
    pks_burst_result burst;
    pks_measurement recovery, reset; /* no frame was sent in one that was not measured */
    const char *stray_ports;         /* of the last trial that had frames misdelivered; else NULL */
    bool always_strays;              /* no trial was free of that */
} pks_size_result;

typedef struct {
    unsigned parts;
    uint64_t trial_ns, search_trial_ns, settle_ns, burst_limit_ns;
    double resolution;
    uint32_t latency_repeats, burst_repeats;
    uint64_t reset_trial_ns;
    uint32_t reset_frame_size; /* the smallest */
} pks_rfc2544_settings;

/* Runs one trial of `load`, whose total_pps is set, and fills in all but the first two members. False ends
 * the benchmarks, and the trial then counts for nothing. */
typedef bool pks_measure_call(void *context, const char *phase, const pks_load *load, pks_measurement *found);

typedef struct {
    pks_rfc2544_settings settings;
    pks_measure_call *measure;
    void *context;
    pks_progress *progress;
    GArray *trials; /* pks_measurement */
} pks_benchmark;

/* The procedures for one size, which need no session. False if `measure` ended them. */
bool pks_benchmark_size(pks_benchmark *benchmark, pks_size_result *size);
uint64_t pks_benchmark_expected_ns(const pks_rfc2544_settings *settings, unsigned parts); /* for one size */

/* Adds a line to `reasons` for all that rules out a pass, and to `notes` for what else limits the figures.
 * `port` is the sending one, for advice. */
pks_verdict pks_size_judge(const pks_size_result *size, unsigned parts, const char *port, GPtrArray *reasons,
                           GPtrArray *notes);

typedef struct {
    pks_rfc2544_settings settings;
    GArray *sizes;  /* pks_size_result */
    GArray *trials; /* pks_measurement */
    pks_procedure procedure;
} pks_rfc2544;

/* NULL only if nothing was sent. */
pks_rfc2544 *pks_rfc2544_run(pks_session *session, GError **error);
void pks_rfc2544_free(pks_rfc2544 *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_rfc2544, pks_rfc2544_free)

/* Of frames whose size includes the FCS. */
static inline double pks_wire_bits(uint32_t frame_size)
{
    return 8.0 * (frame_size - PKS_FCS_BYTES + PKS_WIRE_OVERHEAD_BYTES);
}
