#include "methods/rfc2544.h"

#include <math.h>

#include "base/clock.h"

#define OVERLOAD 1.1

enum {
    FEWEST_TRIAL_FRAMES = 100, /* fewer would pass a link that loses one in a hundred */
    LOSS_STEPS = 10,           /* RFC 2544, 26.3: steps of no more than 10% */
    CLEAN_STEPS = 2,

    /* For the estimate of the time. */
    USUAL_SEARCH_TRIALS = 6,
    USUAL_LOSS_TRIALS = 4,
};

static double seconds(uint64_t time_ns)
{
    return (double)time_ns / (double)PKS_NS_PER_S;
}

static const char *title_of(pks_test_part part)
{
    return part == PKS_PART_THROUGHPUT ? "Throughput"
           : part == PKS_PART_LATENCY  ? "Latency"
           : part == PKS_PART_LOSS     ? "Frame loss"
           : part == PKS_PART_RECOVERY ? "Recovery"
           : part == PKS_PART_RESET    ? "Reset"
                                       : "Back-to-back";
}

static bool measure(pks_benchmark *b, pks_test_part part, const pks_size_result *size, pks_load load,
                    pks_measurement *found)
{
    g_autofree char *phase =
        load.count ? g_strdup_printf("%s, %u bytes, %s frames", title_of(part), size->frame_size,
                                     pks_format_count(load.count).text)
                   : g_strdup_printf("%s, %u bytes at %s", title_of(part), size->frame_size,
                                     pks_format_bps(load.total_pps * pks_wire_bits(size->frame_size)).text);
    load.frame_bytes = size->frame_size - PKS_FCS_BYTES;
    *found = (pks_measurement){.part = part, .frame_size = size->frame_size};
    if (!b->measure(b->context, phase, &load, found)) {
        found->sent = 0;
        return false;
    }
    g_array_append_val(b->trials, *found);
    return true;
}

static double floor_pps(uint64_t trial_ns)
{
    return FEWEST_TRIAL_FRAMES / seconds(trial_ns);
}

static bool search_rates(pks_benchmark *b, pks_size_result *size, pks_search *search, uint64_t trial_ns)
{
    while (!search->is_over) {
        pks_measurement found;
        if (!measure(b, PKS_PART_THROUGHPUT, size,
                     (pks_load){.total_pps = search->next, .duration_ns = trial_ns}, &found))
            return false;
        bool is_clean = found.lost == 0 && found.limit != PKS_LIMIT_LINK;
        if (found.limit == PKS_LIMIT_NONE || is_clean)
            size->pps = fmax(size->pps, fmin(found.asked_pps, found.offered_pps));
        /* Frames were lost at the rate between the stalls, which a mean would put too low. */
        double running = is_clean ? 1 : fmax(1 - found.stalled_share, 0.01);
        pks_search_record(search, (pks_search_outcome){found.limit, found.offered_pps / running,
                                                       found.carried_pps / running, is_clean});
    }
    return true;
}

static bool find_throughput(pks_benchmark *b, pks_size_result *size)
{
    const pks_rfc2544_settings *s = &b->settings;
    pks_search search = pks_search_begin(size->top_pps, floor_pps(s->search_trial_ns), s->resolution, 0);
    if (!search_rates(b, size, &search, s->search_trial_ns))
        return false;
    if (s->search_trial_ns < s->trial_ns) {
        pks_search_confirm(&search);
        size->pps = 0;
        if (!search_rates(b, size, &search, s->trial_ns))
            return false;
    }
    size->limit = search.limit;
    size->has_throughput = true;
    return true;
}

static bool find_latency(pks_benchmark *b, pks_size_result *size)
{
    pks_latency_result *result = &size->latency;
    pks_load load = {.total_pps = size->pps, .duration_ns = 2 * b->settings.trial_ns};
    while (size->pps > 0 && result->trials < b->settings.latency_repeats) {
        pks_measurement found;
        if (!measure(b, PKS_PART_LATENCY, size, load, &found))
            return false;
        pks_delays_add(&result->latency, &found.latency);
        pks_delays_add(&result->jitter, &found.jitter);
        result->lost += found.lost;
        result->spoilt_trials += found.is_short || found.limit == PKS_LIMIT_TESTER;
        result->trials++;
    }
    return true;
}

/* The steps are tenths of the top rate, or of what the tester can give where that is less. Below the last
 * tenth the rate is halved, so that a link far slower than its ports still gets its clean trials. */
static bool trace_loss(pks_benchmark *b, pks_size_result *size)
{
    double top_pps = size->top_pps, pps = top_pps;
    for (int step = 1, clean = 0; clean < CLEAN_STEPS; step++) {
        pks_measurement found;
        if (!measure(b, PKS_PART_LOSS, size,
                     (pks_load){.total_pps = pps, .duration_ns = b->settings.trial_ns}, &found))
            return false;
        g_array_append_val(size->loss_curve, found);
        clean = found.lost == 0 ? clean + 1 : 0;
        if (step == 1 && found.is_short)
            top_pps = found.offered_pps;
        pps = step < LOSS_STEPS ? top_pps * (LOSS_STEPS - step) / LOSS_STEPS : pps / 2;
        if (pps < floor_pps(b->settings.trial_ns))
            break;
    }
    size->has_whole_curve = true;
    return true;
}

/* Gives the longest clean burst's trial, which is zeroed if there was none. */
static bool search_bursts(pks_benchmark *b, const pks_size_result *size, double top_frames,
                          pks_search *search, pks_measurement *best)
{
    *search = pks_search_begin(top_frames, 1, b->settings.resolution, 1);
    *best = (pks_measurement){0};
    while (!search->is_over) {
        pks_measurement found;
        pks_load load = {
            .total_pps = size->top_pps, .count = (uint64_t)search->next, .never_catches_up = true};
        if (!measure(b, PKS_PART_BACK_TO_BACK, size, load, &found))
            return false;
        /* A burst that was too slow still counts, and the result says how fast it was. */
        pks_limit limit = found.lost ? found.limit : PKS_LIMIT_NONE;
        if (limit == PKS_LIMIT_NONE)
            *best = found;
        pks_search_record(search, (pks_search_outcome){limit, search->next, (double)(found.sent - found.lost),
                                                       found.lost == 0});
    }
    return true;
}

/* The limit is a time, so a tester that is slower than the line sends fewer frames in it. */
static double longest_burst_frames(const pks_benchmark *b, const pks_size_result *size)
{
    double fastest_pps = 0;
    for (guint i = 0; i < b->trials->len; i++) {
        const pks_measurement *trial = &g_array_index(b->trials, pks_measurement, i);
        if (trial->frame_size == size->frame_size)
            fastest_pps = fmax(fastest_pps, trial->offered_pps);
    }
    return fmax(round(fmin(fastest_pps, size->top_pps) * seconds(b->settings.burst_limit_ns)), 1);
}

/* RFC 9004, 5: a buffer can be measured only where the link is slower than the burst. */
static bool find_bursts(pks_benchmark *b, pks_size_result *size)
{
    pks_burst_result *result = &size->burst;
    double top_frames = longest_burst_frames(b, size), squares = 0;
    while (size->limit == PKS_LIMIT_LINK && size->pps > 0 && result->searches < b->settings.burst_repeats) {
        pks_search search;
        pks_measurement best;
        if (!search_bursts(b, size, top_frames, &search, &best))
            return false;
        double frames = search.best, change = frames - result->mean_frames;
        bool is_first = ++result->searches == 1;
        result->mean_frames += change / result->searches;
        squares += change * (frames - result->mean_frames);
        result->deviation_frames = is_first ? 0 : sqrt(squares / (result->searches - 1));
        result->min_frames = is_first ? frames : fmin(result->min_frames, frames);
        result->max_frames = fmax(result->max_frames, frames);
        result->burst_pps += (fmin(best.offered_pps, size->top_pps) - result->burst_pps) / result->searches;
        result->limit = MAX(result->limit, best.is_short ? PKS_LIMIT_TESTER : search.limit);
    }
    return true;
}

/* RFC 2544, 26.5. Only a link that can be overloaded has anything to recover from. */
static bool time_recovery(pks_benchmark *b, pks_size_result *size)
{
    pks_load load = {.total_pps = fmin(OVERLOAD * size->pps, size->top_pps),
                     .duration_ns = 2 * b->settings.trial_ns,
                     .halves_rate = true,
                     .never_catches_up = true};
    return size->limit != PKS_LIMIT_LINK || size->pps <= 0 ||
           measure(b, PKS_PART_RECOVERY, size, load, &size->recovery);
}

/* RFC 6201, by the frames that are lost. */
static bool time_reset(pks_benchmark *b, pks_size_result *size)
{
    pks_load load = {
        .total_pps = size->pps, .duration_ns = b->settings.reset_trial_ns, .never_catches_up = true};
    return size->frame_size != b->settings.reset_frame_size || size->pps <= 0 ||
           measure(b, PKS_PART_RESET, size, load, &size->reset);
}

uint64_t pks_benchmark_expected_ns(const pks_rfc2544_settings *s, unsigned parts)
{
    /* Learning, the wait for stragglers, and the rest of two and a half times as long. */
    double pauses = 4.5 * (double)s->settle_ns, trial = (double)s->trial_ns, total = 0;
    if (parts & PKS_PART_THROUGHPUT)
        total += USUAL_SEARCH_TRIALS * ((double)s->search_trial_ns + pauses) +
                 (s->search_trial_ns < s->trial_ns ? trial + pauses : 0);
    if (parts & PKS_PART_LATENCY)
        total += s->latency_repeats * (2 * trial + pauses);
    if (parts & PKS_PART_LOSS)
        total += USUAL_LOSS_TRIALS * (trial + pauses);
    if (parts & PKS_PART_BACK_TO_BACK)
        total += s->burst_repeats * ((double)s->burst_limit_ns + 2 * USUAL_SEARCH_TRIALS * pauses);
    if (parts & PKS_PART_RECOVERY)
        total += 2 * trial + pauses;
    return (uint64_t)fmin(total, 0x1p56);
}

bool pks_benchmark_size(pks_benchmark *benchmark, pks_size_result *size)
{
    static const struct {
        pks_test_part part;
        bool (*run)(pks_benchmark *benchmark, pks_size_result *size);
    } procedures[] = {{PKS_PART_THROUGHPUT, find_throughput},
                      {PKS_PART_LATENCY, find_latency},
                      {PKS_PART_LOSS, trace_loss},
                      {PKS_PART_BACK_TO_BACK, find_bursts},
                      {PKS_PART_RECOVERY, time_recovery},
                      {PKS_PART_RESET, time_reset}};

    for (size_t i = 0; i < G_N_ELEMENTS(procedures); i++) {
        unsigned part = benchmark->settings.parts & procedures[i].part;
        pks_progress_begin_part(benchmark->progress, pks_benchmark_expected_ns(&benchmark->settings, part));
        if (part && !procedures[i].run(benchmark, size))
            return false;
    }
    return true;
}
