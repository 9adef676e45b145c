/* What the text, the page and the JSON of an analysis share. */
#pragma once

#include "report/analysis/analysis.h"

/* One capture, or two. */
typedef struct {
    const pks_analysis *sides[2];
    size_t count;
} pks_analysis_pair;

static inline pks_analysis_pair pks_analysis_pair_of(const pks_analysis *first, const pks_analysis *after)
{
    return (pks_analysis_pair){{first, after}, after ? 2 : 1};
}

static inline const pks_gap_histogram *pks_analysis_gaps(const pks_analysis *analysis)
{
    return &analysis->classes[PKS_CLASS_ALL].gaps;
}

/* "before" or "after"; NULL for a lone capture. */
const char *pks_analysis_side_name(const pks_analysis_pair *pair, size_t side);

/* One speed for both, so that their counts of frames back to back compare. */
uint64_t pks_analysis_pair_link_bps(const pks_analysis_pair *pair);

extern const char *const pks_frame_class_labels[PKS_CLASSES];

/* False for a class that is empty, or that is all of the capture. */
bool pks_analysis_class_tells(const pks_analysis *analysis, pks_frame_class class);

/* Where the forward direction comes from and goes to; NULL if no frame was unicast. */
const pks_flow_key *pks_analysis_ends(const pks_analysis *analysis);

/* The heaviest TCP flow; NULL if there is none. */
const pks_tcp_flow *pks_analysis_main_tcp_flow(const pks_analysis *analysis);

uint64_t pks_tcp_flow_median(const pks_tcp_flow *flow, pks_tcp_measure measure);
pks_endpoint_text pks_format_source(const pks_flow_key *key);
pks_endpoint_text pks_format_destination(const pks_flow_key *key);

double pks_analysis_peak_bps(const pks_analysis *analysis, pks_window_size size);
double pks_analysis_busy_bps(const pks_analysis *analysis, pks_window_size size);
double pks_bursts_period_ns(const pks_bursts *bursts); /* 0 with fewer than two */

/* Round edges, in ns, of about `wanted` bins that hold every gap of both histograms. With `is_log` they grow
 * geometrically, and the first is 0 if any gap is. */
typedef struct {
    GArray *edges; /* uint64_t; one more than there are bins */
    bool is_log;
} pks_gap_bins;

pks_gap_bins pks_gap_bins_choose(const pks_gap_histogram *one, const pks_gap_histogram *other,
                                 unsigned wanted);
uint64_t pks_gap_bins_count(const pks_gap_bins *bins, guint bin, const pks_gap_histogram *gaps);

typedef struct {
    const char *title;
    GPtrArray *columns; /* as pks_document_table takes them */
    GPtrArray *cells;   /* row by row */
    char *note;         /* may be NULL */
} pks_analysis_table;

/* An array of pks_analysis_table, which frees them. */
GPtrArray *pks_analysis_tables(const pks_analysis_pair *pair);

pks_text pks_format_share(double part, double whole); /* 12.5% */
