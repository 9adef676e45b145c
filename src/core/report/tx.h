/* A sender's results as JSON. tx_text.h and csv.h render these documents. */
#pragma once

#include "report/json.h"
#include "session/progress.h"

/* Sets pps, data_bps and wire_bps. */
json_t *pks_json_with_rates(json_t *object, int64_t frames, int64_t bytes, uint64_t elapsed_ns);

/* frames, bytes, failed and skipped, with pps, data_bps and wire_bps over `elapsed_ns`. */
json_t *pks_tx_counts_json(const pks_tx_counts *counts, uint64_t elapsed_ns);

/* The start of a report: version, port, backend, mode, threads and seed. The port is started. */
json_t *pks_tx_report_new(const pks_leg *leg);

/* The same with the times, "tx", "asked", "rate_reached", "device" and "streams" of the final totals. */
json_t *pks_tx_report(const pks_leg *leg);
