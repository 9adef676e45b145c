/* What a receiver is told about a run, and what it finds. docs/measurement.md defines each count. */
#pragma once

#include "measure/compare/allowances.h"
#include "traffic/program.h"

enum {
    PKS_MAX_FLOWS = 65536, /* in a stream; see pks_flow_limit */
    PKS_MAX_RUN_FLOWS = 1 << 18,
};

typedef struct {
    bool any_run;          /* count the first run that shows up, in place of `run_id` */
    uint32_t run_id;       /* the sender's. Only its low 19 bits count, so add 1 for each trial */
    uint32_t earlier_runs; /* so many ids before it were this test's own, and are no other sender's */
    bool shares_clock;     /* with the sender, or they are synchronised; without it there is no latency */
    bool measures_pdv;
    bool notes_endpoints; /* of each stream's first PKS_MAX_FLOWS frames */
    pks_path_rules rules;
    /* The sender's, after pks_originals_prepare; it must outlive the receiver. With none, only checksums show
     * damage. */
    const pks_program *program;
} pks_rx_setup;

/* What the sender did, which makes loss at the end of a run exact. */
typedef struct {
    uint32_t stream_count, workers;
    uint64_t *frames; /* [stream * workers + worker], the first of each worker's share, signed 0, 1, 2, ... */
    uint64_t *failed; /* [stream]: those among them that the sending port dropped; they are not loss */
    uint64_t elapsed_ns;
    uint64_t stalled_ns; /* of that, spent standing still and not made up */
} pks_sent;

/* sent = frames + corrupted + lost. Until the sender's counts are known, `lost` is the gaps so far. */
typedef struct {
    uint64_t frames, bytes; /* with the payload intact, each once */
    uint64_t lost;          /* any tester_drops of test frames are among these */
    uint64_t reordered, duplicated, corrupted;
    uint64_t altered;      /* among `frames`: a header was changed in a way that is not allowed */
    uint64_t misdelivered; /* seen at a port that they were not meant for; the session counts these */
    uint64_t unchecked;    /* among `frames`, with no program: no checksum covers the payload either */
    uint64_t partial;      /* among those: IP fragments, and frames shorter than a header says */
} pks_rx_counts;

void pks_rx_counts_add(pks_rx_counts *sum, const pks_rx_counts *part);

/* The frames that the link did anything amiss with, within its limits or not. */
static inline uint64_t pks_rx_faults(const pks_rx_counts *counts)
{
    return counts->lost + counts->corrupted + counts->altered + counts->duplicated + counts->reordered;
}

/* Nanoseconds. Percentiles are within 1.6% (8% past 256 streams). All is 0 with no samples. */
typedef struct {
    uint64_t samples;
    int64_t min, mean, p50, p99, p99_9, max;

    /* For intervals, of latency and jitter. */
    double sum;
    int64_t recent_max; /* since the meter was last read; at least 0 */
} pks_delays;

/* For separate samples, whose percentiles can only be bounded by the greater. */
void pks_delays_add(pks_delays *sum, const pks_delays *part);

/* A header field, or a layer, that did not arrive as it was sent. */
typedef struct {
    char *field, *sent, *received; /* a value may be "none", "present" or "various" */
    char *declaration;             /* the setting that would allow it */
    uint64_t frames;
    bool is_allowed;
} pks_change;

typedef struct {
    uint64_t sent, lost; /* both take in frames that the sending port dropped */
} pks_flow_counts;

/* A time in which some flows, or all, lost every frame. Times are by the stream's mean rate. */
typedef struct {
    uint64_t start_ns, duration_ns;
    uint64_t resolution_ns; /* of the duration */
    uint64_t flows, lost;
    uint64_t is_open;       /* the run ended before it did */
    uint64_t spares_some;   /* other frames arrived meanwhile */
    uint64_t is_over_limit; /* for a report to set */
} pks_outage;

/* The outermost addresses and ports with which a frame arrived. */
typedef struct {
    uint64_t stream, frame_number;
    uint64_t source[2], destination[2]; /* the high half first */
    uint64_t source_port, destination_port;
} pks_endpoints;

typedef struct {
    pks_rx_counts counts;
    pks_delays latency; /* no samples unless the clock is shared */
    pks_delays jitter;  /* |IPDV| (RFC 3393): the change in delay from one frame of a flow to the next */
    pks_delays pdv;     /* RFC 5481 and ITU-T Y.1540: each delay less the least; only if asked for */
    uint64_t first_frame_ns, last_frame_ns; /* arrival times, UTC; 0 if none came */

    /* In the final results only. */
    uint64_t longest_outage_ns; /* of any one flow, at the stream's mean rate */
    uint64_t last_loss_end;     /* the number of the frame after the last lost one */

    /* None in the total. */
    uint32_t flow_count, group_count; /* 0 where the stream lost nothing */
    uint32_t outage_count, endpoint_count, change_count;
    pks_flow_counts *flows, *groups; /* see flows.h */
    pks_outage *outages;
    pks_endpoints *endpoints;
    pks_change *changes;
} pks_rx_stream;

/* Each list of whole words in a stream, by the places of its count and its pointer. */
typedef struct {
    size_t count_offset, items_offset, item_bytes;
} pks_rx_list;

enum {
    PKS_RX_LISTS = 4
};

extern const pks_rx_list pks_rx_lists[PKS_RX_LISTS];

pks_rx_stream pks_rx_stream_take(pks_rx_stream *from);        /* which keeps only its figures */
pks_rx_stream pks_rx_stream_brief(const pks_rx_stream *from); /* a copy, with no list but the changes */
void pks_rx_stream_add(pks_rx_stream *sum, const pks_rx_stream *part); /* all but the lists */
void pks_rx_stream_clear(pks_rx_stream *stream);

typedef struct {
    pks_rx_stream total;
    uint32_t stream_count;
    pks_rx_stream *streams;
    char *clock;      /* what stamped the arrivals, in words */
    char *icmp_error; /* the first that names an MTU, or else the first, in words; NULL if none came */

    /* Only counts from here on: transfer.c relies on it. */
    uint64_t foreign;      /* frames that are not of this run */
    uint64_t other_runs;   /* among them, test frames */
    uint64_t icmp_errors;  /* among them */
    uint64_t icmp_mtu;     /* that `icmp_error` names; 0 if none */
    uint64_t fragments;    /* among them, pieces of IP packets */
    uint64_t bpdus;        /* among them, the spanning tree's */
    uint64_t tester_drops; /* frames of any kind that reached this host and that it dropped */
    uint64_t port_errors;  /* frames that the device refused: a bad FCS and the like */
    uint64_t crc_errors;   /* among them */
    uint64_t fec_corrected, fec_uncorrected, pauses_received, pauses_sent,
        ring_fills; /* see pks_port_counters */

    /* In the final results only. */
    uint64_t blind_spots;    /* the port's pks_blind_spot */
    uint64_t resolution_ns;  /* of the arrival times of 99 frames in 100 */
    uint64_t late_stamps_ns; /* how long the threads that stamp arrivals stood still */
} pks_rx_results;

/* Adds all but the total and the streams. */
void pks_rx_port_counts_add(pks_rx_results *sum, const pks_rx_results *part);

/* `words` may be NULL. */
void pks_rx_note_icmp_error(pks_rx_results *results, const char *words, uint64_t mtu);

pks_sent *pks_sent_new(uint32_t stream_count, uint32_t workers); /* zeroed */
void pks_sent_free(pks_sent *sent);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_sent, pks_sent_free)

pks_rx_results *pks_rx_results_new(uint32_t stream_count); /* zeroed */
void pks_rx_results_free(pks_rx_results *results);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_rx_results, pks_rx_results_free)
