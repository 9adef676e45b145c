#include "analyze/gap_analysis.h"

#include <sys/stat.h>

#include "analyze/gap_set.h"
#include "base/clock.h"
#include "base/limits.h"
#include "capture/frame_notes.h"

#define PS_PER_NS 1000.0
#define BACK_TO_BACK_SLACK 1.1
#define MAX_TIME_NS (UINT64_C(1) << 62)
/* A smaller step back is frames of several queues out of order; a larger one is a clock that was set. */
#define CLOCK_STEP_NS (10 * PKS_NS_PER_MS)

enum {
    PROGRESS_FRAMES = 1 << 14
};

static const uint64_t window_lengths_ns[PKS_WINDOWS] = {10 * PKS_NS_PER_US, 100 * PKS_NS_PER_US,
                                                        PKS_NS_PER_MS, PKS_NS_PER_S};

/* What is needed only while reading. */
typedef struct {
    pks_analysis *analysis;
    pks_flow_table *flows;
    uint64_t latest_utc_ns;
    pks_frame_notes backward;
    double total_bytes, bytes_done; /* of the files */
} reading;

static uint64_t advance_clock(reading *state, uint64_t utc_ns)
{
    pks_analysis *analysis = state->analysis;
    uint64_t frames = analysis->classes[PKS_CLASS_ALL].frames;
    if (frames == 0)
        state->latest_utc_ns = analysis->start_utc_ns = utc_ns;
    if (utc_ns % PKS_NS_PER_US != 0)
        analysis->finest_tick_ns = 1;
    if (utc_ns < state->latest_utc_ns) {
        pks_frame_notes_add(&state->backward, frames + 1);
        if (state->latest_utc_ns - utc_ns > CLOCK_STEP_NS)
            state->latest_utc_ns = utc_ns;
        return 0;
    }
    uint64_t gap_ns = MIN(utc_ns - state->latest_utc_ns, MAX_TIME_NS - analysis->duration_ns);
    state->latest_utc_ns = utc_ns;
    analysis->duration_ns += gap_ns;
    return gap_ns;
}

static void add_to_class(pks_class_totals *totals, uint64_t time_ns, uint32_t bytes)
{
    if (totals->frames++ > 0)
        pks_gap_histogram_add(&totals->gaps, time_ns - totals->last_ns);
    totals->last_ns = time_ns;
    totals->bytes += bytes;
}

static void classify(reading *state, const pks_record *record)
{
    pks_analysis *analysis = state->analysis;
    pks_flow_key key;
    pks_segment segment = pks_flow_key_read(record, &key);
    pks_flow_direction direction = pks_link_ends_place(&analysis->ends, record->bytes, &key);
    pks_flow_table_add(state->flows, &key, record->size);
    if (segment.has_numbers)
        pks_tcp_table_add(analysis->tcp_table, &key, &segment,
                          (pks_tcp_time){record->time_ns, analysis->duration_ns});

    add_to_class(&analysis->classes[PKS_CLASS_ALL], analysis->duration_ns, record->size);
    add_to_class(&analysis->classes[PKS_CLASS_FORWARD + direction], analysis->duration_ns, record->size);
    if (segment.kind != PKS_SEGMENT_NONE)
        add_to_class(
            &analysis->classes[segment.kind == PKS_SEGMENT_DATA ? PKS_CLASS_TCP_DATA : PKS_CLASS_TCP_ACK],
            analysis->duration_ns, record->size);
}

static void add_pace(pks_analysis *analysis, uint64_t gap_ns, uint32_t wire_bytes)
{
    double gap_ps = (double)MIN(gap_ns, PKS_NS_PER_S) * PS_PER_NS;
    pks_gap_histogram_add(&analysis->pace, (uint64_t)(gap_ps / analysis->last_wire_bytes));
    /* Whether times mark the starts of frames or their ends, this is never faster than the link. */
    if (gap_ns > 0)
        pks_gap_histogram_add(&analysis->safe_pace,
                              (uint64_t)(gap_ps / MIN(analysis->last_wire_bytes, wire_bytes)));
}

static void add_frame(reading *state, const pks_record *record)
{
    pks_analysis *analysis = state->analysis;
    uint64_t gap_ns = advance_clock(state, record->time_ns), time_ns = analysis->duration_ns;
    uint32_t wire_bytes = MAX(record->size, PKS_MIN_FRAME_BYTES) + PKS_WIRE_OVERHEAD_BYTES;
    classify(state, record);
    if (analysis->last_wire_bytes)
        add_pace(analysis, gap_ns, wire_bytes);
    analysis->last_wire_bytes = wire_bytes;
    analysis->wire_bytes += wire_bytes;
    analysis->min_frame_bytes = MIN(analysis->min_frame_bytes, record->size);
    analysis->max_frame_bytes = MAX(analysis->max_frame_bytes, record->size);

    for (size_t i = 0; i < PKS_WINDOWS; i++)
        pks_window_add(&analysis->windows[i], time_ns, wire_bytes);
    if (analysis->options.bottleneck_bps)
        pks_hop_queue_add(&analysis->queue, time_ns, gap_ns, wire_bytes);
    pks_rate_history_add(&analysis->history, time_ns,
                         &(pks_rate_history_slot){wire_bytes,
                                                  analysis->windows[PKS_RATE_HISTORY_WINDOW].bytes,
                                                  analysis->queue.bytes});
    pks_burst_finder_add(analysis->burst_finder, time_ns, wire_bytes);
}

static double file_bytes(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 ? (double)file.st_size : 0;
}

static bool may_go_on(const reading *state, const pks_capture_reader *reader)
{
    const pks_analysis_options *options = &state->analysis->options;
    if (!options->on_progress)
        return true;
    double done = state->bytes_done + (double)pks_capture_position(reader);
    return options->on_progress(state->total_bytes > 0 ? MIN(done / state->total_bytes, 1) : 0,
                                options->context);
}

static bool read_file(reading *state, const char *path, GPtrArray *warnings, GError **error)
{
    g_autoptr(pks_capture_reader) reader =
        pks_capture_open(path, &state->analysis->options.capture, warnings, error);
    if (!reader)
        return false;
    GError *failure = NULL;
    pks_record record;
    for (uint64_t next_report = 0; pks_capture_next(reader, &record, &failure);) {
        add_frame(state, &record);
        if (record.number < next_report)
            continue;
        next_report = record.number + PROGRESS_FRAMES;
        if (!may_go_on(state, reader))
            return false;
    }
    state->bytes_done += file_bytes(path);
    if (failure)
        g_propagate_error(error, failure);
    return !failure;
}

static void warn_of_times(const reading *state, GPtrArray *warnings)
{
    const pks_analysis *analysis = state->analysis;
    const pks_gap_histogram *gaps = &analysis->classes[PKS_CLASS_ALL].gaps;
    if (state->backward.count)
        pks_warn(warnings, "%s: time runs backwards at %s; such a gap counts as zero", analysis->name,
                 pks_frame_notes_describe(&state->backward).text);
    if (gaps->count && analysis->duration_ns == 0)
        pks_warn(warnings, "%s records no time between its frames, so its gaps and rates mean nothing",
                 analysis->name);
    else if (analysis->finest_tick_ns > 1 && gaps->count && gaps->min == 0)
        pks_warn(warnings,
                 "%s has times in whole microseconds, too coarse for its shortest gaps; pktsmith capture "
                 "logs nanoseconds",
                 analysis->name);
}

static bool read_all(reading *state, GPtrArray *warnings, GError **error)
{
    pks_analysis *analysis = state->analysis;
    for (guint i = 0; i < analysis->paths->len; i++)
        state->total_bytes += file_bytes(analysis->paths->pdata[i]);
    for (guint i = 0; i < analysis->paths->len; i++)
        if (!read_file(state, analysis->paths->pdata[i], warnings, error))
            return false;

    const char *filter = analysis->options.capture.filter;
    if (analysis->classes[PKS_CLASS_ALL].frames == 0)
        return filter ? pks_fail_input(error, "no frame of %s matches the filter \"%s\"; widen it",
                                       analysis->name, filter)
                      : pks_fail_input(error, "%s holds no frames; give a capture with at least one",
                                       analysis->name);
    warn_of_times(state, warnings);
    analysis->bursts =
        pks_burst_finder_finish(analysis->burst_finder, &analysis->classes[PKS_CLASS_ALL].gaps);
    analysis->flow_count = pks_flow_table_rank(state->flows, analysis->largest_flows, PKS_LARGEST_FLOWS,
                                               &analysis->has_more_flows);
    analysis->tcp_flows = pks_tcp_table_rank(analysis->tcp_table, &analysis->has_more_tcp_flows);
    return true;
}

static char *name_set(const char *const *sources, const GPtrArray *paths)
{
    if (!sources[1] || paths->len == 0)
        return g_strdup(pks_capture_name(sources[0]));
    if (paths->len == 1)
        return g_strdup(paths->pdata[0]);
    return g_strdup_printf("%s and %u more", pks_capture_name(paths->pdata[0]), paths->len - 1);
}

pks_analysis *pks_analyze(const char *const *sources, const pks_analysis_options *options,
                          GPtrArray *warnings, GError **error)
{
    bool is_incomplete = false;
    GPtrArray *paths = pks_capture_set_list(sources, &is_incomplete, warnings, error);
    if (!paths)
        return NULL;
    g_autoptr(pks_analysis) analysis = g_new0(pks_analysis, 1);
    analysis->paths = paths;
    analysis->is_incomplete = is_incomplete;
    analysis->name = name_set(sources, paths);
    analysis->options = *options;
    analysis->options.capture.filter = g_strdup(options->capture.filter);
    analysis->options.capture.is_for_measuring = true;
    analysis->min_frame_bytes = UINT32_MAX;
    analysis->finest_tick_ns = PKS_NS_PER_US;
    analysis->queue.bytes_per_ns = (double)options->bottleneck_bps / 8 / PKS_NS_PER_S;
    analysis->tcp_table = pks_tcp_table_new();
    analysis->burst_finder = pks_burst_finder_new(options->burst_gap_ns);
    for (size_t i = 0; i < PKS_WINDOWS; i++)
        pks_window_init(&analysis->windows[i], window_lengths_ns[i]);

    g_autofree pks_flow_table *flows = pks_flow_table_new();
    return read_all(&(reading){.analysis = analysis, .flows = flows}, warnings, error)
               ? g_steal_pointer(&analysis)
               : NULL;
}

void pks_analysis_free(pks_analysis *analysis)
{
    if (!analysis)
        return;
    pks_burst_finder_free(analysis->burst_finder);
    g_clear_pointer(&analysis->tcp_flows, g_ptr_array_unref);
    pks_tcp_table_free(analysis->tcp_table);
    g_ptr_array_unref(analysis->paths);
    g_free((char *)analysis->options.capture.filter);
    g_free(analysis->name);
    g_free(analysis);
}

double pks_analysis_mean_bps(const pks_analysis *analysis)
{
    double bits = (double)(analysis->wire_bytes - analysis->last_wire_bytes) * 8;
    return analysis->duration_ns ? bits * PKS_NS_PER_S / (double)analysis->duration_ns : 0;
}

static double ps_per_byte(uint64_t bps)
{
    return 8 * PS_PER_NS * PKS_NS_PER_S / (double)bps;
}

uint64_t pks_analysis_link_bps(const pks_analysis *analysis)
{
    static const uint64_t usual_gbps[] = {1, 10, 25, 40, 100, 200, 400};
    if (analysis->options.link_speed_bps)
        return analysis->options.link_speed_bps;
    double fastest = (double)pks_gap_percentile(&analysis->safe_pace, 1) * BACK_TO_BACK_SLACK;
    size_t i = 0;
    while (analysis->safe_pace.count && i + 1 < G_N_ELEMENTS(usual_gbps) &&
           fastest < ps_per_byte(usual_gbps[i] * 1000000000))
        i++;
    return usual_gbps[i] * 1000000000;
}

uint64_t pks_analysis_back_to_back(const pks_analysis *analysis, uint64_t link_bps)
{
    return pks_gap_between(&analysis->pace, 0, (uint64_t)(ps_per_byte(link_bps) * BACK_TO_BACK_SLACK) + 1)
        .count;
}
