/* A receiver's results for users. `program` names streams and flows, and may be NULL. */
#pragma once

#include <jansson.h>

#include "measure/results.h"

/* Sets "rx", "jitter_ns" and, where it was measured, "latency_ns" in `report` and in each element of its
 * "streams", which is made if it is not there; "lossy_flows" in each stream that has some; and "rx_clock". */
void pks_rx_report_add_json(json_t *report, const pks_rx_results *results, const pks_program *program);

/* Sets nothing where there are no samples. */
void pks_json_set_delays(json_t *object, const char *key, const pks_delays *delays);

/* As pks_rx_report_add_json, for what came between two results, without delays. `before` may be NULL. */
void pks_rx_report_add_interval(json_t *interval, const pks_rx_results *before, const pks_rx_results *now,
                                const pks_program *program, uint64_t interval_ns);

/* Lines for a summary: totals, delays, a table of streams where there are several, and loss by flow. */
char *pks_rx_report_text(const pks_rx_results *results, const pks_program *program);

/* "only 64 of 256 flows lost frames: ip.src=198.18.0.3, ..."; NULL if the stream has no loss by flow. */
char *pks_rx_report_flows(const pks_rx_results *results, const pks_program *program, uint32_t stream);

/* Names the first stream that lost frames and rotates a field too widely for loss by flow. */
void pks_rx_report_warn_of_flows(const pks_rx_results *results, const pks_program *program,
                                 GPtrArray *warnings);

/* What the results cannot show: unchecked payloads, other runs' frames, clocks that disagree. */
void pks_rx_report_warn(const pks_rx_results *results, GPtrArray *warnings);

/* Its name in the plan or, with no program, s1, s2, ... */
char *pks_rx_stream_name(const pks_program *program, uint32_t stream);

typedef struct {
    double pps, data_bps, wire_bps;
} pks_rx_rates;

pks_rx_rates pks_rx_rates_over(const pks_rx_counts *counts, double time_ns);

/* From the first frame to the last, and one mean gap more; 0 for fewer than two frames. */
double pks_rx_span_ns(const pks_rx_stream *stream);

/* [{"field", "sent", "received", "frames", "allowed"}] */
json_t *pks_changes_json(const pks_rx_stream *stream);
