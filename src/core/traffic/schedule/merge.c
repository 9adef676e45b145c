#include "traffic/schedule/merge_parts.h"

static pks_u128 random_part(const pks_merge *merge, uint32_t stream, pks_u128 whole)
{
    uint64_t key = pks_hash64(~merge->program->seed, stream);
    return (whole >> 24) * (pks_hash64(key, merge->members[stream].timeline.frame_number) >> 40);
}

static pks_heap_entry waiting_entry(const pks_merge *merge, uint32_t stream)
{
    const member *m = &merge->members[stream];
    pks_fine_ns key = m->timeline.due;
    if (merge->shuffled && !merge->program->intended.is_flat_out)
        key += random_part(merge, stream, pks_timeline_gap(&m->timeline)) - m->timeline.stream->timing.phase;
    return (pks_heap_entry){key, stream};
}

static pks_heap_entry ready_entry(const pks_merge *merge, uint32_t stream)
{
    const member *m = &merge->members[stream];
    return (pks_heap_entry){
        m->turn + (merge->shuffled ? random_part(merge, stream, m->turn_step) : m->turn_step / 2), stream};
}

static void wait_for_time(pks_merge *merge, uint32_t stream)
{
    if (!is_over(merge, &merge->members[stream].timeline))
        pks_heap_push(&merge->waiting, waiting_entry(merge, stream));
}

/* Starts a pass of the first stream from `first` on, going round, that has one left. */
static int64_t give_turn(pks_merge *merge, uint32_t first, pks_fine_ns time)
{
    for (uint32_t i = 0; i < merge->program->stream_count; i++) {
        uint32_t stream = (first + i) % merge->program->stream_count;
        pks_timeline *timeline = &merge->members[stream].timeline;
        if (timeline->has_ended)
            continue;
        uint64_t delay_ns = timeline->frame_number ? 0 : timeline->stream->spec->start_ns;
        pks_timeline_start_pass(timeline, time + PKS_FINE_NS(delay_ns));
        return stream;
    }
    return NO_STREAM;
}

pks_merge *pks_merge_new(const pks_program *program, uint32_t worker, uint32_t workers, bool shuffled,
                         GError **error)
{
    /* A shared count ends at one place in the whole order, and a shuffle pairs frames with others' times. */
    bool needs_every_frame = program->max_frames != PKS_FOREVER || program->order == PKS_ORDER_RANDOM;
    pks_merge *merge = g_new(pks_merge, 1);
    *merge = (pks_merge){
        .program = program,
        .members = g_new0(member, program->stream_count),
        .waiting.entries = g_new0(pks_heap_entry, program->stream_count),
        .ready.entries = g_new0(pks_heap_entry, program->stream_count),
        .halves = g_array_new(false, false, sizeof(uint32_t)),
        .held = g_array_sized_new(false, false, sizeof(uint32_t), program->stream_count),
        .worker = worker,
        .workers = workers,
        .stride = needs_every_frame ? 1 : workers,
        .shuffled = shuffled,
        .takes_turns = program->order == PKS_ORDER_SEQUENCE,
        .pausing = NO_STREAM,
        .limit = PKS_FINE_NS(program->duration_ns),
    };
    for (uint32_t i = 0; i < program->stream_count; i++) {
        const pks_compiled_stream *stream = &program->streams[i];
        member *m = &merge->members[i];
        if (!pks_timeline_init(&m->timeline, stream, error)) {
            pks_merge_free(merge);
            return NULL;
        }
        if (stream->replay && workers > 1)
            m->deal = pks_flow_shares_deal(stream->flow_shares, workers);
        if (stream->turns)
            g_array_append_val(merge->halves, i);
        m->turn_step = ((pks_u128)PKS_RATE_SCALE << 40) / MAX(stream->spec->weight_millionths, 1);
        pks_timeline_start_pass(&m->timeline, PKS_FINE_NS(stream->spec->start_ns) + stream->timing.phase);
        if (!merge->takes_turns)
            wait_for_time(merge, i);
    }
    int64_t first = merge->takes_turns ? give_turn(merge, 0, 0) : NO_STREAM;
    if (first != NO_STREAM)
        wait_for_time(merge, (uint32_t)first);
    return merge;
}

void pks_merge_free(pks_merge *merge)
{
    for (uint32_t i = 0; i < merge->program->stream_count; i++) {
        pks_timeline_clear(&merge->members[i].timeline);
        g_free(merge->members[i].steered);
        g_free(merge->members[i].deal);
    }
    g_array_unref(merge->halves);
    g_array_unref(merge->held);
    g_free(merge->members);
    g_free(merge->waiting.entries);
    g_free(merge->ready.entries);
    g_free(merge);
}

void pks_merge_heed(pks_merge *merge, const atomic_bool *stop)
{
    for (uint32_t i = 0; i < merge->program->stream_count; i++)
        if (merge->members[i].timeline.replay)
            pks_replay_cursor_heed(merge->members[i].timeline.replay, stop);
}

void pks_merge_skip(pks_merge *merge, uint32_t stream, const pks_replay_frame *next, uint64_t due_ns)
{
    pks_timeline *timeline = &merge->members[stream].timeline;
    pks_timeline_seek(timeline, next);
    timeline->due = PKS_FINE_NS(due_ns);
    merge->end = MAX(merge->end, MIN(timeline->due, merge->limit));
}

/* What is left of its gap is stretched with the gap, which keeps streams and workers evenly apart. */
static void set_pace(member *m, pks_pace pace, pks_fine_ns *wait)
{
    pks_timeline *timeline = &m->timeline;
    pks_fine_ns old_gap = pks_timeline_gap(timeline);
    bool was_recorded = timeline->stream->timing.kind == PKS_TIMING_RECORDED;
    m->steered = m->steered ?: g_new(struct steered_stream, 1);
    *m->steered = (struct steered_stream){*timeline->stream, pace};
    m->steered->stream.timing.paces = &m->steered->pace;
    m->steered->stream.timing.kind = pace.per_frame || pace.per_byte ? PKS_TIMING_PACED : PKS_TIMING_FLAT_OUT;
    timeline->stream = &m->steered->stream;
    timeline->steady_gap = pks_timeline_gap(timeline);
    const pks_stream_spec *spec = timeline->stream->spec;
    bool is_in_own_pause = (timeline->frame_number == 0 && spec->has_start) ||
                           (spec->burst_frames && !timeline->frames_in_burst) ||
                           (spec->loop_gap_ns && timeline->starts_pass);
    if (!is_in_own_pause && (old_gap || was_recorded))
        *wait = old_gap ? (pks_fine_ns)((double)*wait / (double)old_gap * (double)timeline->steady_gap) : 0;
}

void pks_merge_steer(pks_merge *merge, const pks_steering *change, uint64_t now_ns, bool *has_deadlines,
                     bool *has_flat_out)
{
    pks_merge_begin_batch(merge, now_ns);
    pks_fine_ns now = merge->batch_time;
    member *own = &merge->members[change->stream];
    pks_fine_ns *due = &own->timeline.due, wait = own->is_paused ? own->paused_wait : *due - MIN(now, *due);
    if (change->action == PKS_SET_PACE)
        set_pace(own, change->pace, &wait);
    else
        own->is_paused = change->action == PKS_PAUSE;
    own->paused_wait = wait;
    *due = own->timeline.has_ended ? *due : now + wait;

    merge->waiting.count = merge->ready.count = 0;
    g_array_set_size(merge->held, 0);
    merge->has_paused = *has_deadlines = *has_flat_out = false;
    for (uint32_t i = 0; i < merge->program->stream_count; i++) {
        const member *m = &merge->members[i];
        merge->has_paused |= m->is_paused && !m->timeline.has_ended;
        *(is_flat_out(m) ? has_flat_out : has_deadlines) = true;
        if (!m->is_paused)
            wait_for_time(merge, i);
        if (!m->is_paused && !m->timeline.has_ended && m->timeline.due >= merge->limit)
            merge->end = merge->limit;
    }
}

uint64_t pks_merge_due_ns(const pks_merge *merge)
{
    if (merge->ready.count || merge->pausing != NO_STREAM)
        return (uint64_t)(merge->batch_time >> 64);
    uint64_t due_ns = merge->waiting.count ? (uint64_t)(merge->waiting.entries[0].key >> 64) : PKS_FOREVER;
    if (merge->has_paused)
        due_ns = MIN(due_ns, MIN(merge->program->duration_ns, INT64_MAX));
    for (guint i = 0; i < merge->held->len; i++) {
        const member *m = &merge->members[g_array_index(merge->held, uint32_t, i)];
        due_ns = MIN(due_ns, (uint64_t)((is_flat_out(m) ? merge->batch_time : m->timeline.due) >> 64));
    }
    return due_ns;
}

bool pks_merge_is_held(const pks_merge *merge)
{
    return merge->held->len;
}

void pks_merge_pass_turns(pks_merge *merge, bool is_over)
{
    for (guint i = 0; i < merge->halves->len; i++) {
        const member *m = &merge->members[g_array_index(merge->halves, uint32_t, i)];
        const pks_compiled_stream *stream = m->timeline.stream;
        atomic_store_explicit(&stream->turns->sent[stream->spec->side], is_over ? PKS_FOREVER : m->own_frames,
                              memory_order_release);
    }
}

static bool is_foreign(const member *m)
{
    return m->timeline.replay && !m->timeline.frame.bytes;
}

static bool awaits_other_half(const member *m)
{
    const pks_compiled_stream *stream = m->timeline.stream;
    return stream->turns && !is_foreign(m) &&
           atomic_load_explicit(&stream->turns->sent[pks_other_side(stream->spec->side)],
                                memory_order_acquire) < m->foreign_frames;
}

static void release_held(pks_merge *merge)
{
    for (; merge->held->len; g_array_set_size(merge->held, merge->held->len - 1)) {
        uint32_t stream = g_array_index(merge->held, uint32_t, merge->held->len - 1);
        if (is_flat_out(&merge->members[stream]))
            pks_heap_push(&merge->ready, ready_entry(merge, stream));
        else
            pks_heap_push(&merge->waiting, waiting_entry(merge, stream));
    }
}

void pks_merge_begin_batch(pks_merge *merge, uint64_t now_ns)
{
    pks_fine_ns now = MAX(PKS_FINE_NS(now_ns), merge->batch_time);
    if (merge->pausing != NO_STREAM) {
        pks_timeline *timeline = &merge->members[merge->pausing].timeline;
        pks_fine_ns due = timeline->due + (now - merge->batch_time);
        if (timeline->starts_pass)
            pks_timeline_start_pass(timeline, due);
        timeline->due = due;
        wait_for_time(merge, (uint32_t)merge->pausing);
        merge->pausing = NO_STREAM;
    }
    release_held(merge);
    merge->batch_time = now;
    if (now >= merge->limit && (merge->ready.count || merge->has_paused)) {
        merge->has_paused = false;
        merge->ready.count = 0;
        merge->end = merge->limit;
    }
}

/* The heap whose first stream sends now, or NULL. */
static pks_heap *pick(pks_merge *merge, uint64_t now_ns)
{
    while (merge->waiting.count && merge->waiting.entries[0].key >> 64 <= now_ns) {
        uint32_t stream = merge->waiting.entries[0].stream;
        member *m = &merge->members[stream];
        if (!is_flat_out(m))
            return &merge->waiting;
        pks_heap_drop_first(&merge->waiting);
        m->turn = MAX(m->turn, merge->last_turn);
        pks_heap_push(&merge->ready, ready_entry(merge, stream));
    }
    return merge->ready.count ? &merge->ready : NULL;
}

/* The stream that goes on after one has finished a pass whose last frame left at `sent`. */
static int64_t after_pass(pks_merge *merge, uint32_t stream, pks_fine_ns sent)
{
    pks_timeline *timeline = &merge->members[stream].timeline;
    const pks_compiled_stream *compiled = timeline->stream;
    pks_fine_ns pause_start = compiled->timing.step_count ? timeline->due : sent;
    pks_fine_ns next = MAX(timeline->due, pause_start + PKS_FINE_NS(compiled->spec->loop_gap_ns));
    if (merge->takes_turns)
        return give_turn(merge, stream + 1, next);
    if (timeline->has_ended)
        return NO_STREAM;
    pks_timeline_start_pass(timeline, next);
    return stream;
}

bool pks_merge_next(pks_merge *merge, uint64_t now_ns, pks_merged_frame *frame, GError **error)
{
    pks_heap *heap = merge->pausing == NO_STREAM ? pick(merge, now_ns) : NULL;
    while (heap && merge->halves->len && awaits_other_half(&merge->members[heap->entries[0].stream])) {
        g_array_append_val(merge->held, heap->entries[0].stream);
        pks_heap_drop_first(heap);
        heap = pick(merge, now_ns);
    }
    if (!heap)
        return false;
    uint32_t stream = heap->entries[0].stream;
    member *m = &merge->members[stream];
    pks_timeline *timeline = &m->timeline;
    bool flat_out = heap == &merge->ready;
    pks_fine_ns sent = flat_out ? merge->batch_time : timeline->due;
    bool is_ours =
        merge->workers == 1 ||
        merge->worker == (m->deal ? pks_flow_deal_worker_of(m->deal, timeline->frame_number)
                                  : pks_program_worker_of(stream, timeline->frame_number, merge->workers));
    *frame = (pks_merged_frame){stream, is_ours, is_foreign(m), (uint64_t)(sent >> 64), timeline->frame};
    m->foreign_frames += frame->is_foreign;
    m->own_frames += !frame->is_foreign;
    uint32_t steps = 0, wanted_steps = is_ours ? merge->stride : 1;
    while (steps < wanted_steps && pks_timeline_advance_steadily(timeline))
        steps++;
    if (!steps && !pks_timeline_advance(timeline, sent, error))
        return false;
    merge->end = MAX(merge->end, gap_end(timeline));
    if (flat_out) {
        merge->last_turn = m->turn;
        m->turn += m->turn_step * MAX(steps, 1);
    }

    int64_t next = timeline->starts_pass || timeline->has_ended ? after_pass(merge, stream, sent) : stream;
    const pks_timeline *next_timeline = next == NO_STREAM ? NULL : &merge->members[next].timeline;
    bool pauses = flat_out && next_timeline && next_timeline->due > sent;
    if (next == stream && !pauses && !is_over(merge, timeline)) {
        pks_heap_replace_first(heap, flat_out ? ready_entry(merge, stream) : waiting_entry(merge, stream));
        return true;
    }
    pks_heap_drop_first(heap);
    if (next_timeline && next_timeline->due >= merge->limit)
        merge->end = merge->limit;
    if (pauses)
        merge->pausing = next;
    else if (next_timeline)
        wait_for_time(merge, (uint32_t)next);
    return true;
}

uint64_t pks_merge_end_ns(const pks_merge *merge)
{
    return (uint64_t)(MIN(merge->end, merge->limit) >> 64);
}

uint64_t pks_merge_stream_end_ns(const pks_merge *merge, uint32_t stream)
{
    const pks_timeline *timeline = &merge->members[stream].timeline;
    return timeline->has_ended ? (uint64_t)(gap_end(timeline) >> 64) : PKS_FOREVER;
}
