/* A stretch of a run in JSON, and back. */
#pragma once

#include <jansson.h>

#include "session/progress.h"

/* One interval of any run that sends: time, elapsed_s, interval_s, total_frames, progress (where the end is
 * known), tx, rx (in a test) and, if asked for, streams and the counts so far. */
json_t *pks_sample_json(const pks_sample *sample, bool with_streams);

/* Sets "tx", "rx" and, where they were measured, "latency_ns" and "jitter_ns". */
void pks_json_set_counts(json_t *object, const pks_traffic_counts *counts, uint64_t interval_ns);
pks_traffic_counts pks_counts_from_json(const json_t *object);

json_t *pks_history_json(const pks_history *history);

/* {"total", "errored", "severely_errored", "unavailable"}, or NULL before the first second. None of the last
 * three is over `most`. */
json_t *pks_seconds_json(const pks_availability *availability, uint64_t most);
