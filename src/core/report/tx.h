/* A sender's results as JSON. tx_text.h and csv.h render these documents. */
#pragma once

#include "engine/sender.h"
#include "report/json.h"

/* frames, bytes, failed and skipped, with pps, data_bps and wire_bps over `elapsed_ns`. */
json_t *pks_tx_counts_json(const pks_tx_counts *counts, uint64_t elapsed_ns);

/* The start of a report: version, port, backend, mode, threads and seed. The port is started. */
json_t *pks_tx_report_new(const pks_program *program, const pks_port_info *port,
                          const pks_sender_options *options);

/* Sets the times, "tx", "asked", "rate_reached", "device" and "streams" from the final totals. */
void pks_tx_report_add_totals(json_t *report, const pks_program *program, const pks_tx_totals *totals);

typedef enum {
    PKS_RATE_REACHED,
    PKS_RATE_SLIPPED, /* by over 1%, but by so little time that one stall in a short run explains it */
    PKS_RATE_MISSED,
} pks_rate_outcome;

pks_rate_outcome pks_tx_rate_outcome(const pks_tx_totals *totals, double tolerance);

/* Cuts a run into intervals whose counts sum to its totals. */
typedef struct pks_tx_intervals pks_tx_intervals;

pks_tx_intervals *pks_tx_intervals_new(const pks_program *program);

/* What was sent since the last call: time, elapsed_s, interval_s, total_frames, progress (where the end is
 * known), tx and, if asked for, streams. `elapsed_ns` counts from the start of the run. */
json_t *pks_tx_intervals_next(pks_tx_intervals *intervals, const pks_tx_totals *totals, uint64_t elapsed_ns,
                              bool with_streams);

void pks_tx_intervals_free(pks_tx_intervals *intervals);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_tx_intervals, pks_tx_intervals_free)
