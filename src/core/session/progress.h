/* What a session tells its front end while it runs, and the record of a trial over time. */
#pragma once

#include "agent/run.h"

typedef struct {
    int64_t samples;
    double sum_ns;
    int64_t max_ns;
} pks_delay_counts;

/* Signed, since a frame that one interval took for lost may turn up in the next. */
typedef struct {
    int64_t sent_frames, sent_bytes, failed, skipped, received_frames, received_bytes;
    int64_t lost, corrupted, altered, duplicated, reordered, misdelivered;
    pks_delay_counts latency, jitter;
} pks_traffic_counts;

void pks_traffic_counts_add(pks_traffic_counts *sum, const pks_traffic_counts *part);

/* The highest delays are those of `now`. */
pks_traffic_counts pks_traffic_counts_since(const pks_traffic_counts *before, const pks_traffic_counts *now);

typedef struct {
    const char *name, *direction;
    pks_traffic_counts change, so_far;    /* in the interval, and in the run */
    const pks_availability *availability; /* so far; NULL for all streams, and one that must not arrive */
} pks_stream_sample;

/* One interval of a run. */
typedef struct {
    const pks_run *run; /* NULL in a test on sockets */
    const char *phase;
    double progress;  /* of the whole test, from 0 to 1; negative if its length is not known */
    uint64_t time_ns; /* since the test began */
    uint64_t interval_ns;
    bool is_last; /* of its run */
    pks_stream_sample all;
    size_t stream_count;
    const pks_stream_sample *streams;
} pks_sample;

typedef struct {
    bool (*should_stop)(void);
    void *context;
    void (*on_begin)(void *context, const pks_run *heaviest, uint64_t expected_ns);
    void (*on_sample)(void *context, const pks_sample *sample);
    void (*on_news)(void *context, const char *line); /* the outcome of a trial or a step */
    /* Called at each tick, between which the session may be steered or looked at. If it says that it has
     * waited, the session does not. */
    bool (*on_tick)(void *context, uint64_t wait_ns);
} pks_observer;

typedef struct {
    const pks_observer *observer;
    uint64_t began_ns, expected_ns;
    uint64_t earlier_parts_ns, part_began_ns, part_ns;
} pks_progress;

/* The whole is one part until another begins. The parts' expected times add up to the whole's. */
void pks_progress_begin(pks_progress *progress, const pks_run *heaviest, uint64_t expected_ns);
void pks_progress_begin_part(pks_progress *progress, uint64_t expected_ns);
bool pks_progress_tick(const pks_progress *progress, uint64_t wait_ns); /* see on_tick */
double pks_progress_fraction(const pks_progress *progress);
void pks_progress_tell(const pks_progress *progress, const char *format, ...) G_GNUC_PRINTF(2, 3);

enum {
    PKS_MAX_HISTORY_POINTS = 600
};

typedef struct {
    uint64_t end_ns;
    pks_traffic_counts change; /* since the point before */
} pks_history_point;

/* Starts zeroed. When it is full it joins its points in pairs, so a day takes no more room than a minute. */
typedef struct {
    uint32_t count;
    uint64_t spacing_ns;
    pks_traffic_counts pending; /* since the last point */
    pks_history_point points[PKS_MAX_HISTORY_POINTS];
} pks_history;

void pks_history_add(pks_history *history, uint64_t time_ns, const pks_traffic_counts *change);

/* The last point, which takes the place of any that lie close before it. */
void pks_history_close(pks_history *history, uint64_t time_ns);
