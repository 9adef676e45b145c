/* The gaps, rates, bursts and flows of a capture, from one pass in bounded memory. It shares nothing, so it
 * can run on any thread. report/analysis/analysis.h turns the result into words and charts. */
#pragma once

#include "analyze/gap_bursts.h"
#include "analyze/gap_flows.h"
#include "analyze/gap_rates.h"
#include "analyze/tcp_table.h"

typedef struct {
    pks_capture_options capture;
    uint64_t bottleneck_bps; /* 0: none */
    uint64_t link_speed_bps; /* 0: judged from the shortest gaps */
    uint64_t burst_gap_ns;   /* 0: chosen from the gaps */
    /* Called every few milliseconds on the analysing thread; false cancels. May be NULL. */
    bool (*on_progress)(double fraction, void *context);
    void *context;
} pks_analysis_options;

/* Gaps run from one frame of a class to the next of the same class. */
typedef enum {
    PKS_CLASS_ALL,
    PKS_CLASS_FORWARD, /* these three are in the order of pks_flow_direction */
    PKS_CLASS_REVERSE,
    PKS_CLASS_OTHER,
    PKS_CLASS_TCP_DATA,
    PKS_CLASS_TCP_ACK,
    PKS_CLASSES,
} pks_frame_class;

typedef enum {
    PKS_WINDOW_10US,
    PKS_WINDOW_100US,
    PKS_WINDOW_1MS,
    PKS_WINDOW_1S,
    PKS_WINDOWS,
    PKS_RATE_HISTORY_WINDOW = PKS_WINDOW_100US, /* whose peaks the history keeps */
} pks_window_size;

enum {
    PKS_LARGEST_FLOWS = 10
};

typedef struct {
    uint64_t frames, bytes, last_ns;
    pks_gap_histogram gaps;
} pks_class_totals;

/* Times count from the first frame, of which there is at least one. */
typedef struct {
    char *name;
    GPtrArray *paths; /* in the order read */
    pks_analysis_options options;
    uint64_t start_utc_ns, duration_ns;
    uint64_t wire_bytes;
    uint32_t last_wire_bytes, min_frame_bytes, max_frame_bytes;
    uint64_t finest_tick_ns; /* 1000 if all times are whole microseconds, else 1 */

    pks_class_totals classes[PKS_CLASSES];
    pks_link_ends ends;
    pks_window windows[PKS_WINDOWS];
    pks_rate_history history;
    pks_hop_queue queue;
    const pks_bursts *bursts;

    pks_flow_total largest_flows[PKS_LARGEST_FLOWS];
    size_t flow_count;
    bool has_more_flows;

    GPtrArray *tcp_flows; /* pks_tcp_flow, heaviest first */
    bool has_more_tcp_flows;
    pks_tcp_table *tcp_table;

    /* Each gap in picoseconds a byte: of the frame before it, and of the shorter frame on either side. */
    pks_gap_histogram pace, safe_pace;
    pks_burst_finder *burst_finder;
    bool is_incomplete; /* a file of its set could not be read */
} pks_analysis;

/* `sources`, which NULL ends, are together one capture: files, folders, or patterns such as log-*.pcap. They
 * are read in the order of their first frames. If cancelled, this gives NULL and sets no error. */
pks_analysis *pks_analyze(const char *const *sources, const pks_analysis_options *options,
                          GPtrArray *warnings, GError **error);
void pks_analysis_free(pks_analysis *analysis);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_analysis, pks_analysis_free)

/* From the first frame's start to the last one's; 0 with no duration. */
double pks_analysis_mean_bps(const pks_analysis *analysis);

/* The speed that was given, else the slowest usual one that 99.9% of the gaps fit. */
uint64_t pks_analysis_link_bps(const pks_analysis *analysis);

/* Frames that follow the one before within 110% of its time on a link of this speed. */
uint64_t pks_analysis_back_to_back(const pks_analysis *analysis, uint64_t link_bps);
