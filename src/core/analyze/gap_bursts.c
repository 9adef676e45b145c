#include "analyze/gap_bursts.h"

#include <stdbool.h>

#include "base/clock.h"

enum {
    LEVELS = 64, /* a gap's level is the least n with gap <= 2^n ns; the capture's ends are above all */
    TRAIL_MARKS = 1024,
    TRAIL_STRIDE_BITS = 3,
    TRAILS = 14,
    PAUSE_MEDIANS = 4,
};

/* The frame after a gap, for as long as no later gap has reached that gap's level. */
typedef struct {
    uint32_t level;
    uint64_t index;
    pks_mark mark;
} run_start;

struct pks_burst_finder {
    uint64_t threshold_ns;
    uint64_t frames, bytes;
    pks_mark last;
    run_start starts[LEVELS + 1]; /* in falling level */
    uint32_t depth;
    pks_bursts levels[LEVELS];
    /* Trail t holds every 8^t-th of the latest frames, so that one of them spans a burst of any length. */
    pks_mark trails[TRAILS][TRAIL_MARKS];
};

pks_burst_finder *pks_burst_finder_new(uint64_t threshold_ns)
{
    pks_burst_finder *finder = g_new0(pks_burst_finder, 1);
    finder->threshold_ns = threshold_ns;
    return finder;
}

void pks_burst_finder_free(pks_burst_finder *finder)
{
    for (size_t level = 0; finder && level < LEVELS; level++)
        g_clear_pointer(&finder->levels[level].zoom, g_array_unref);
    g_free(finder);
}

static uint32_t level_of(const pks_burst_finder *finder, uint64_t gap_ns)
{
    if (finder->threshold_ns)
        return gap_ns > finder->threshold_ns ? LEVELS : 0;
    return gap_ns <= 1 ? 0 : 64 - (uint32_t)__builtin_clzll(gap_ns - 1);
}

static void append_trail(const pks_burst_finder *finder, uint32_t trail, uint64_t from, uint64_t to,
                         GArray *marks)
{
    uint32_t shift = trail * TRAIL_STRIDE_BITS;
    for (uint64_t i = (from + (UINT64_C(1) << shift) - 1) >> shift; i << shift < to; i++)
        g_array_append_val(marks, finder->trails[trail][i % TRAIL_MARKS]);
}

static GArray *make_zoom(const pks_burst_finder *finder, const run_start *start, uint64_t next_time_ns)
{
    uint64_t lead_in = (finder->frames - start->index) / 2 + 8;
    uint64_t from = start->index - MIN(start->index, lead_in);
    uint32_t trail = 0;
    while (trail + 1 < TRAILS && (finder->frames - from) >> trail * TRAIL_STRIDE_BITS >= TRAIL_MARKS - 1)
        trail++;

    GArray *marks = g_array_new(false, false, sizeof(pks_mark));
    append_trail(finder, trail, from, start->index, marks);
    g_array_append_val(marks, start->mark);
    append_trail(finder, trail, start->index + 1, finder->frames - 1, marks);
    pks_mark ends[] = {finder->last, {next_time_ns, finder->bytes}};
    return g_array_append_vals(marks, ends, G_N_ELEMENTS(ends));
}

/* The frames from `start` to the latest are a burst at the levels from `low` up to, but not including,
 * `high`. */
static void count_burst(pks_burst_finder *finder, const run_start *start, uint32_t low, uint32_t high,
                        uint64_t next_time_ns)
{
    pks_burst burst = {start->mark.time_ns, finder->last.time_ns - start->mark.time_ns,
                       finder->frames - start->index, finder->bytes - start->mark.bytes_before, 0};
    g_autoptr(GArray) zoom = NULL;
    for (pks_bursts *bursts = finder->levels + low; bursts < finder->levels + high; bursts++) {
        if (bursts->count++ == 0)
            bursts->first_start_ns = burst.start_ns;
        bursts->last_start_ns = burst.start_ns;
        bursts->frames += burst.frames;
        bursts->length_ns += burst.length_ns;
        bursts->max_frames = MAX(bursts->max_frames, burst.frames);
        bursts->max_length_ns = MAX(bursts->max_length_ns, burst.length_ns);
        if (burst.wire_bytes <= bursts->largest.wire_bytes)
            continue;
        if (burst.length_ns)
            burst.wire_bps = (double)(finder->last.bytes_before - start->mark.bytes_before) * 8 *
                             PKS_NS_PER_S / (double)burst.length_ns;
        bursts->largest = burst;
        zoom = zoom ? zoom : make_zoom(finder, start, next_time_ns);
        g_clear_pointer(&bursts->zoom, g_array_unref);
        bursts->zoom = g_array_ref(zoom);
    }
}

/* A gap of this level follows the latest frame, and ends every run whose own gaps are all lower. */
static void end_runs(pks_burst_finder *finder, uint32_t level, uint64_t next_time_ns)
{
    uint32_t top_level = finder->threshold_ns ? 1 : LEVELS;
    /* The last start is that of the latest frame alone, which is no burst. */
    for (; finder->depth > 0 && finder->starts[finder->depth - 1].level <= level; finder->depth--) {
        if (finder->depth == 1)
            continue;
        const run_start *inner = &finder->starts[finder->depth - 1], *start = inner - 1;
        uint32_t high = MIN(start->level, level);
        if (inner->level < MIN(high, top_level))
            count_burst(finder, start, inner->level, MIN(high, top_level), next_time_ns);
    }
}

void pks_burst_finder_add(pks_burst_finder *finder, uint64_t time_ns, uint32_t wire_bytes)
{
    uint32_t level = finder->frames ? level_of(finder, time_ns - finder->last.time_ns) : LEVELS;
    end_runs(finder, level, time_ns);

    uint64_t index = finder->frames++;
    finder->last = (pks_mark){time_ns, finder->bytes};
    finder->bytes += wire_bytes;
    finder->starts[finder->depth++] = (run_start){level, index, finder->last};
    for (uint32_t trail = 0; trail < TRAILS; trail++, index >>= TRAIL_STRIDE_BITS) {
        finder->trails[trail][index % TRAIL_MARKS] = finder->last;
        if (index % (1 << TRAIL_STRIDE_BITS) != 0)
            break;
    }
}

/* Traffic that pauses has its usual gap inside its bursts. Steady traffic bursts where it bunches up. */
static uint32_t choose_level(const pks_gap_histogram *gaps)
{
    uint64_t median_ns = pks_gap_percentile(gaps, 500);
    if (median_ns == 0) /* closer than the clock can tell */
        median_ns = PKS_NS_PER_US / 2;
    uint64_t pause_ns = MIN(median_ns, UINT64_MAX / PAUSE_MEDIANS) * PAUSE_MEDIANS;
    bool pauses =
        pks_gap_between(gaps, pause_ns, UINT64_MAX).sum * 10 >= pks_gap_mean(gaps) * (double)gaps->count;
    return g_bit_storage(pauses ? pause_ns - 1 : median_ns / 2) - 1;
}

const pks_bursts *pks_burst_finder_finish(pks_burst_finder *finder, const pks_gap_histogram *gaps)
{
    uint64_t last_gap_ns =
        finder->frames > 1
            ? finder->last.time_ns - finder->trails[0][(finder->frames - 2) % TRAIL_MARKS].time_ns
            : 0;
    end_runs(finder, LEVELS, finder->last.time_ns + last_gap_ns);
    uint32_t level = finder->threshold_ns ? 0 : choose_level(gaps);
    finder->levels[level].threshold_ns = finder->threshold_ns ? finder->threshold_ns : UINT64_C(1) << level;
    return &finder->levels[level];
}
