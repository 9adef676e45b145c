#include "traffic/schedule/window.h"

#include "traffic/schedule/merge_parts.h"
#include "traffic/schedule/runs.h"

enum {
    STREAM_BITS = 14,
    PACED_FRAMES = 512,
    FLAT_OUT_FRAMES = 4 * PKS_BATCH_FRAMES, /* these go before a change of pace takes effect */
    LEAST_FRAMES = 16,
    /* There is room for so many times the frames that are expected, as a stretch may have only small ones. */
    HEADROOM = 5,
    /* Estimates count in 2^-32 ns, or whole turns. */
    PACED_UNIT_BITS = 32,
};
G_STATIC_ASSERT(PKS_MAX_STREAMS <= 1 << STREAM_BITS);

static const double MAX_SPAN = 0x1p62;

/* A frame's time or turn, counted from just before the window's first; then its stream. */
typedef pks_run_key key;

struct pks_window {
    uint32_t worker, workers;
    uint64_t duration_ns;
    pks_runs runs;
    const key *next, *end;
    pks_u128 base;
    bool is_flat_out;
    uint64_t flat_out_ns;
    uint32_t batches_to_skip;
};

/* Where a window would end, from its base, and how many frames it would have for each unit of that. */
typedef struct {
    pks_u128 span;
    double mean_rate, max_rate;
} survey;

static uint64_t paced_frames(uint32_t streams)
{
    return MAX(PACED_FRAMES, 2 * streams);
}

pks_window *pks_window_new(const pks_program *program, uint32_t worker, uint32_t workers)
{
    /* A stream may have a frame or two more than its share. */
    uint32_t streams = program->stream_count;
    pks_window *window = g_new(pks_window, 1);
    *window =
        (pks_window){.worker = worker,
                     .workers = workers,
                     .duration_ns = program->duration_ns,
                     .runs = pks_runs_make(streams, HEADROOM * paced_frames(streams) + 2 * (size_t)streams)};
    return window;
}

void pks_window_free(pks_window *window)
{
    pks_runs_clear(&window->runs);
    g_free(window);
}

static pks_pace pace_of(const member *m)
{
    return is_flat_out(m) ? (pks_pace){m->turn_step, 0} : *m->timeline.stream->timing.paces;
}

/* How many of its next frames a window may have. Each worker's first and last frames of a pass are left to
 * the merge, which gives their times. */
static uint64_t steady_frames(const pks_window *window, const member *m)
{
    const pks_timeline *timeline = &m->timeline;
    uint64_t left = timeline->stream->timing.pass_frames - timeline->frames_in_pass;
    bool is_steady = timeline->is_steady && timeline->frame_number >= window->workers &&
                     is_flat_out(m) == window->is_flat_out;
    return is_steady ? left - MIN(left, window->workers) : 0;
}

static survey look_ahead(const pks_window *window, const pks_merge *merge, const pks_heap *heap,
                         pks_u128 span)
{
    int unit_bits = window->is_flat_out ? 0 : PACED_UNIT_BITS;
    survey found = {.span = span};
    for (const pks_heap_entry *entry = heap->entries; entry < heap->entries + heap->count; entry++) {
        const member *m = &merge->members[entry->stream];
        pks_u128 start = entry->key - window->base;
        if (start >= found.span)
            continue;
        uint64_t frames = MIN(steady_frames(window, m), UINT32_MAX);
        const pks_sizes *sizes = m->timeline.stream->sizes;
        pks_pace pace = pace_of(m);
        if (!frames || pks_pace_gap(&pace, sizes->max) >> unit_bits >> 62) {
            found.span = start;
            continue;
        }
        pks_u128 least_gap = pks_pace_gap(&pace, sizes->min);
        found.span = MIN(found.span, start + least_gap * frames);
        found.max_rate += 1 / (double)(int64_t)(least_gap >> unit_bits);
        found.mean_rate += 1 / (double)(int64_t)(pks_pace_gap(&pace, (uint32_t)sizes->mean) >> unit_bits);
    }
    return found;
}

/* Each of these writes this worker's frames from *at up to `end`, and leaves *at on the first frame after
 * those, whoever sends it. `skip` frames come before its first. They give how many frames they have passed.
 */

static uint64_t write_even_run(key **out, key *at, key end, key gap, uint32_t skip, uint32_t workers)
{
    key *start = *out, *to = start, next = *at + gap * skip;
    for (key stride = gap * workers; next < end; next += stride)
        *to++ = next;
    uint64_t passed = skip + (uint64_t)(to - start) * workers;
    for (; passed && next - gap >= end; passed--)
        next -= gap;
    *out = to;
    *at = next;
    return passed;
}

static uint64_t write_sized_run(key **out, key *at, key end, pks_pace pace, const pks_sizes *sizes,
                                uint32_t index, uint32_t skip, uint32_t workers)
{
    key *to = *out, next = *at;
    uint64_t passed = 0;
    for (; next < end; passed++) {
        *to = next;
        to += !skip;
        skip = (skip ?: workers) - 1;
        next += pks_pace_gap(&pace, sizes->bytes[index]);
        index = index + 1 == sizes->count ? 0 : index + 1;
    }
    *out = to;
    *at = next;
    return passed;
}

/* Moves the stream and its entry past the window. */
static uint64_t write_run(pks_window *window, pks_merge *merge, pks_heap_entry *entry, pks_u128 span)
{
    member *m = &merge->members[entry->stream];
    pks_timeline *timeline = &m->timeline;
    const pks_sizes *sizes = timeline->stream->sizes;
    uint32_t workers = window->workers, index = (timeline->size_index ?: sizes->count) - 1;
    uint32_t first_worker =
        workers == 1 ? 0 : pks_program_worker_of(entry->stream, timeline->frame_number, workers);
    uint32_t skip = window->worker - first_worker + (window->worker < first_worker ? workers : 0);
    pks_pace pace = pace_of(m);
    pace = (pks_pace){pace.per_frame << STREAM_BITS, pace.per_byte << STREAM_BITS};

    key first = (entry->key - window->base) << STREAM_BITS | entry->stream, at = first,
        end = span << STREAM_BITS;
    key *out = pks_runs_begin(&window->runs);
    bool is_even = !pace.per_byte || sizes->min == sizes->max;
    uint64_t passed = is_even ? write_even_run(&out, &at, end, pks_pace_gap(&pace, sizes->min), skip, workers)
                              : write_sized_run(&out, &at, end, pace, sizes, index, skip, workers);
    pks_runs_end(&window->runs, out, is_even);
    pks_u128 distance = (at - first) >> STREAM_BITS;
    entry->key += distance;
    timeline->frame_number += passed;
    timeline->frames_in_pass += passed;
    timeline->starts_pass = false;
    if (sizes->count > 1) {
        timeline->size_index = (index + (uint32_t)passed) % sizes->count;
        pks_timeline_next_size(timeline);
    }
    if (window->is_flat_out) {
        m->turn += distance;
        merge->last_turn = MAX(merge->last_turn, m->turn - m->turn_step);
    } else {
        timeline->due += distance;
        merge->end = MAX(merge->end, is_over(merge, timeline) ? merge->limit : gap_end(timeline));
    }
    return passed;
}

static uint64_t fill(pks_window *window, pks_merge *merge, pks_heap *heap, pks_u128 span)
{
    uint32_t entry_count = heap->count;
    uint64_t passed = 0;
    heap->count = 0;
    for (uint32_t i = 0; i < entry_count; i++) {
        pks_heap_entry entry = heap->entries[i];
        if (entry.key - window->base < span)
            passed += write_run(window, merge, &entry, span);
        if (window->is_flat_out || !is_over(merge, &merge->members[entry.stream].timeline))
            pks_heap_push(heap, entry);
    }
    size_t count;
    window->next = pks_runs_merge(&window->runs, &count);
    window->end = window->next + count;
    return passed;
}

uint64_t pks_window_fill(pks_window *window, pks_merge *merge, uint64_t now_ns, uint64_t max_frames)
{
    if (window->batches_to_skip) {
        window->batches_to_skip--;
        return 0;
    }
    bool any_is_due = merge->waiting.count && merge->waiting.entries->key >> 64 <= now_ns;
    pks_heap *heap = any_is_due ? &merge->waiting : &merge->ready;
    if (!heap->count || merge->pausing != NO_STREAM || merge->halves->len || max_frames <= heap->count ||
        (any_is_due && (merge->ready.count || merge->waiting.entries->key >> 64 == now_ns)))
        return 0;
    window->is_flat_out = !any_is_due;
    window->flat_out_ns = (uint64_t)(merge->batch_time >> 64);
    window->base = heap->entries->key - 1;

    int unit_bits = window->is_flat_out ? 0 : PACED_UNIT_BITS;
    pks_u128 span = (pks_u128)(uint64_t)MAX_SPAN << unit_bits;
    if (!window->is_flat_out)
        span = MIN(span, MIN(PKS_FINE_NS(now_ns) | UINT64_MAX, merge->limit) - window->base);
    survey found = look_ahead(window, merge, heap, span);

    /* Beside paced streams, flat-out ones get a batch at a time. */
    uint64_t own_frames = !window->is_flat_out   ? paced_frames(heap->count)
                          : merge->waiting.count ? PKS_BATCH_FRAMES - MIN(heap->count, PKS_BATCH_FRAMES)
                                                 : FLAT_OUT_FRAMES;
    double frames = (double)(own_frames * window->workers);
    double room = MIN(HEADROOM * frames, (double)(max_frames - heap->count - 1));
    double units = found.mean_rate > 0 ? MIN(frames / found.mean_rate, room / found.max_rate) : 0;
    span = MIN(found.span, (pks_u128)(uint64_t)MIN(units, MAX_SPAN) << unit_bits);
    double expected = (double)(int64_t)(span >> unit_bits) * found.mean_rate / window->workers;
    if (expected < MAX(LEAST_FRAMES, heap->count / 4)) {
        window->batches_to_skip = heap->count / LEAST_FRAMES; /* so that looking costs little for each */
        return 0;
    }
    return fill(window, merge, heap, span);
}

bool pks_window_is_empty(const pks_window *window)
{
    return window->next == window->end;
}

static uint64_t time_ns(const pks_window *window, key frame)
{
    return window->is_flat_out ? window->flat_out_ns
                               : (uint64_t)((window->base + (frame >> STREAM_BITS)) >> 64);
}

uint64_t pks_window_due_ns(const pks_window *window)
{
    return time_ns(window, *window->next);
}

size_t pks_window_take(pks_window *window, uint64_t now_ns, uint32_t *streams)
{
    if (window->is_flat_out && now_ns >= window->duration_ns)
        window->next = window->end;
    const key *keys = window->next;
    size_t count = MIN((size_t)(window->end - keys), PKS_BATCH_FRAMES);
    while (count && !window->is_flat_out && time_ns(window, keys[count - 1]) > now_ns)
        count--;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        streams[i] = (uint32_t)keys[i] & ((1 << STREAM_BITS) - 1);
    window->next += count;
    return count;
}
