/* A worker before its run, and after it. */
#include "engine/worker.h"

static const uint64_t MAX_OVERTIME_NS = 250 * PKS_NS_PER_MS;

pks_time_span pks_worker_stream_span(const pks_worker *worker, uint32_t stream)
{
    const pks_program *program = worker->sender->program;
    pks_time_span span = {program->streams[stream].spec->start_ns, PKS_FOREVER};
    uint64_t due_end_ns;
    if (program->stream_count == 1 || !worker->schedule ||
        !pks_schedule_stream_end_ns(worker->schedule, stream, &due_end_ns))
        return span;
    const pks_time_span *sent = &worker->sent_spans[stream];
    /* The last batch is not out until the port has drained, which ends the run. */
    bool ends_run = sent->end_ns > MAX(due_end_ns, worker->last_frame_ns);
    return (pks_time_span){program->order == PKS_ORDER_SEQUENCE ? sent->start_ns : span.start_ns,
                           ends_run ? PKS_FOREVER : MAX(due_end_ns, sent->end_ns)};
}

static size_t take_buffers(void *queue, pks_buffer **buffers, size_t max)
{
    return ((pks_tx_queue *)queue)->ops->take(queue, buffers, max);
}

void pks_worker_prepare(pks_worker *worker, bool shares_thread)
{
    pks_sender *sender = worker->sender;
    pks_tx_queue *queue = worker->queue;
    const pks_program *program = sender->program;
    uint32_t index = worker->index;
    uint64_t duration_ns = program->duration_ns;
    bool is_timed = duration_ns != PKS_FOREVER && !program->link.is_offline;
    uint64_t overtime_ns = program->has_deadlines ? MIN(duration_ns / 4, MAX_OVERTIME_NS) : 0;
    *worker = (pks_worker){
        .sender = sender,
        .index = index,
        .queue = queue,
        .is_offline = program->link.is_offline,
        .shares_thread = shares_thread,
        .has_deadlines = program->has_deadlines,
        .is_flat_out = program->intended.is_flat_out,
        .last_chance_ns = is_timed ? duration_ns + overtime_ns : PKS_FOREVER,
        .counts = g_aligned_alloc0(program->stream_count + 2, sizeof(pks_worker_counts), PKS_LINE_BYTES),
        .sent_spans = g_new(pks_time_span, program->stream_count),
        .first_frame_ns = PKS_FOREVER,
    };
    worker->pacer =
        pks_pacer_make(program->options.catch_up, sender->options.pacing, pks_worker_tolerance_ns(worker));
    for (uint32_t i = 0; i < program->stream_count; i++) {
        worker->sent_spans[i] = (pks_time_span){PKS_FOREVER, 0};
        worker->signs |= program->streams[i].spec->sign;
        worker->counts[i].skipped = index ? 0 : program->streams[i].never_sent;
    }
    pks_buffer_cache_init(&worker->cache, program, &queue->next_body_tag, take_buffers, queue);
    worker->renderer = pks_renderer_new(program, index, sender->options.threads, &worker->cache);
    worker->schedule = pks_schedule_new(program, index, sender->options.threads, &worker->error);
    if (worker->schedule)
        pks_schedule_heed(worker->schedule, &sender->stop);
}

void pks_worker_clear(pks_worker *worker)
{
    pks_schedule_free(worker->schedule);
    g_clear_pointer(&worker->renderer, pks_renderer_free);
    pks_buffer_cache_clear(&worker->cache);
    g_aligned_free(worker->counts);
    g_free(worker->sent_spans);
    g_clear_error(&worker->error);
}
