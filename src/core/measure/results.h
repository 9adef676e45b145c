/* What a receiver is told about a run, and what it finds. docs/measurement.md defines each count. */
#pragma once

#include "traffic/program.h"

enum {
    PKS_MAX_FLOWS = 65536, /* in a stream; see pks_flow_limit */
    PKS_MAX_RUN_FLOWS = 1 << 18,
};

typedef struct {
    uint32_t flow_count;  /* frame n belongs to flow n % flow_count; 0: no loss by flow */
    bool has_wrong_sums;  /* its checksums may be wrong when sent, so they show nothing about the link */
    bool is_sent_whole;   /* it sends no IP fragment, so one that arrives was cut on the way */
    bool has_payload_sum; /* a checksum covers every frame's signature, so one with none was damaged */
} pks_rx_stream_setup;

typedef struct {
    bool any_run;          /* count the first run that shows up, in place of `run_id` */
    uint32_t run_id;       /* the sender's. Only its low 19 bits count, so add 1 for each trial */
    bool shares_clock;     /* with the sender, or they are synchronised; without it there is no latency */
    uint32_t stream_count; /* 0: unknown */
    pks_rx_stream_setup *streams;
} pks_rx_setup;

/* What the sender did, which makes loss at the end of a run exact. */
typedef struct {
    uint32_t stream_count, workers;
    uint64_t *frames; /* [stream * workers + worker], as pks_sender_worker_frames gives them */
    uint64_t *failed; /* [stream]: those among them that the sending port dropped; they are not loss */
    uint64_t elapsed_ns;
} pks_sent;

/* sent = frames + corrupted + lost. Until the sender's counts are known, `lost` is the gaps so far. */
typedef struct {
    uint64_t frames, bytes; /* intact, each once */
    uint64_t lost;          /* any tester_drops of test frames are among these */
    uint64_t reordered, duplicated, corrupted;
    uint64_t unchecked; /* among `frames`: no checksum covers the payload, so damage to it is not seen */
    uint64_t partial;   /* among those: IP fragments, and frames shorter than a header says */
} pks_rx_counts;

void pks_rx_counts_add(pks_rx_counts *sum, const pks_rx_counts *part);

/* Nanoseconds. Percentiles are within 1.6% (8% past 256 streams). All is 0 with no samples. */
typedef struct {
    uint64_t samples;
    int64_t min, mean, p50, p99, p99_9, max;
} pks_delays;

typedef struct {
    uint64_t sent, lost; /* both take in frames that the sending port dropped */
} pks_flow_counts;

typedef struct {
    pks_rx_counts counts;
    pks_delays latency; /* no samples unless the clock is shared */
    pks_delays jitter;  /* |IPDV| (RFC 3393): the change in delay from one frame to the next */
    uint64_t first_frame_ns, last_frame_ns; /* arrival times, UTC; 0 if none came */

    /* In the final results only. */
    uint64_t longest_outage_ns; /* the longest block of lost frames, at the stream's mean rate */
    uint32_t flow_count;        /* 0 in the total, and where the stream lost nothing */
    pks_flow_counts *flows;
} pks_rx_stream;

typedef struct {
    pks_rx_stream total;
    uint32_t stream_count;
    pks_rx_stream *streams;
    uint64_t foreign;        /* frames that are not of this run */
    uint64_t other_runs;     /* among them, test frames */
    uint64_t tester_drops;   /* frames of any kind that reached this host and that it dropped */
    uint64_t port_errors;    /* frames that the device refused: a bad FCS and the like */
    uint64_t late_stamps_ns; /* final results only: how long the threads that stamp arrivals stood still */
    char *clock;             /* what stamped the arrivals, in words */
} pks_rx_results;

/* For one run of a program; `program` may be NULL. The caller fills in the first three members. */
pks_rx_setup *pks_rx_setup_new(const pks_program *program);
void pks_rx_setup_free(pks_rx_setup *setup);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_rx_setup, pks_rx_setup_free)

pks_sent *pks_sent_new(uint32_t stream_count, uint32_t workers); /* zeroed */
void pks_sent_free(pks_sent *sent);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_sent, pks_sent_free)

pks_rx_results *pks_rx_results_new(uint32_t stream_count); /* zeroed */
void pks_rx_results_free(pks_rx_results *results);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_rx_results, pks_rx_results_free)
