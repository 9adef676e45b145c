#include "base/clock.h"
#include "measure/endpoints.h"
#include "measure/icmp_error.h"
#include "measure/meter_state.h"
#include "measure/signature_search.h"

enum {
    FINE_STREAMS = 256, /* later streams get coarse histograms, to keep 10,000 of them small */
};

typedef struct {
    uint32_t run_key;
    size_t count;
    uint64_t unsigned_mask;
    pks_test_frame test_frames[PKS_BATCH_FRAMES];
} sorted_batch;

pks_meter *pks_meter_new(const pks_rx_setup *setup, uint32_t queues, size_t window_bytes)
{
    pks_meter *meter = g_new0(pks_meter, 1);
    meter->setup = *setup;
    meter->setup.run_id &= PKS_RUN_ID_MASK;
    meter->planned_streams = setup->program ? pks_program_stream_count(setup->program) : 0;
    meter->queue_count = queues;
    for (uint32_t i = 0; i < queues; i++) {
        pks_meter_queue *queue = meter->queues[i] = g_new0(pks_meter_queue, 1);
        queue->checker = setup->program ? pks_checker_new(setup->program, setup->rules) : NULL;
        pks_flow_table_init(&queue->flows);
        g_mutex_init(&queue->lock);
    }
    meter->tracker = pks_tracker_new(setup->program, queues, window_bytes);
    return meter;
}

static void free_queue(pks_meter_queue *queue)
{
    for (uint32_t stream = 0; stream < PKS_MAX_STREAMS; stream++) {
        pks_stream_counters_free(queue->counters[stream]);
        g_free(queue->recipes[stream]);
    }
    pks_checker_free(queue->checker);
    pks_flow_table_clear(&queue->flows);
    g_free(queue->icmp_error);
    g_mutex_clear(&queue->lock);
    g_free(queue);
}

void pks_meter_free(pks_meter *meter)
{
    if (!meter)
        return;
    for (uint32_t i = 0; i < meter->queue_count; i++)
        free_queue(meter->queues[i]);
    pks_tracker_free(meter->tracker);
    g_free(meter);
}

static uint32_t run_key_of(const pks_signature *signature)
{
    return signature->run_id << PKS_RUN_KEY_WORKERS_BITS | signature->workers;
}

static uint32_t wanted_run(const pks_meter *meter, uint32_t run_key)
{
    return run_key ? pks_run_key_id(run_key) : meter->setup.any_run ? PKS_ANY_RUN : meter->setup.run_id;
}

static G_GNUC_NO_INLINE pks_stream_counters *start_counts(pks_meter_queue *queue, uint32_t stream)
{
    return queue->counters[stream] =
               pks_stream_counters_new(stream < FINE_STREAMS ? PKS_HISTOGRAM_FINE : PKS_HISTOGRAM_COARSE);
}

static inline pks_stream_counters *counters_of(pks_meter_queue *queue, uint32_t stream)
{
    return G_LIKELY(queue->counters[stream]) ? queue->counters[stream] : start_counts(queue, stream);
}

static void note_icmp_error(pks_meter_queue *queue, const pks_icmp_error *error)
{
    if (queue->icmp_errors++ && (queue->icmp_mtu || !error->mtu))
        return;
    g_free(queue->icmp_error);
    queue->icmp_error = pks_icmp_error_describe(error);
    queue->icmp_mtu = error->mtu;
}

static bool is_ip_fragment(const uint8_t *frame, uint32_t size)
{
    if (size < PKS_MIN_FRAME_BYTES)
        return false;
    const uint8_t *type = pks_type_behind_tags(frame), *ip = type + 2;
    return pks_load16(type) == 0x0800 ? pks_load16(ip + 6) & 0x3fff
                                      : pks_load16(type) == 0x86dd && ip[6] == 44;
}

/* Some of the frames that are no test frames tell why those do not come. */
static void note_unsigned(pks_meter_queue *queue, const pks_rx_frame *frame)
{
    pks_icmp_error error;
    queue->foreign++;
    if (pks_icmp_error_read(frame->bytes, frame->captured_bytes, &error))
        note_icmp_error(queue, &error);
    queue->fragments += is_ip_fragment(frame->bytes, frame->captured_bytes);
    queue->bpdus += pks_is_bpdu(frame->bytes, frame->captured_bytes);
}

/* Whether the signature is only quoted by an error about its frame. */
static G_GNUC_NO_INLINE bool is_quoted(pks_meter_queue *queue, const pks_rx_frame *frame, uint32_t stream,
                                       uint64_t frame_number)
{
    pks_icmp_error error, sent_error;
    if (!pks_icmp_error_read(frame->bytes, frame->size, &error))
        return false;
    bool may_be_the_frame = true; /* damage to its protocol number can make it look like an error */
    if (queue->checker) {
        pks_original sent = pks_original_get(queue->checker->originals, stream, frame_number, frame->size);
        pks_original_copy(&sent, queue->checker->sent_frame);
        if (pks_icmp_error_read(queue->checker->sent_frame, sent.size, &sent_error))
            return false;
        may_be_the_frame = sent.size == frame->size;
    }
    if (may_be_the_frame && !pks_icmp_error_quotes_whole_packet(&error, frame->bytes, frame->size))
        return false;
    queue->foreign++;
    note_icmp_error(queue, &error);
    return true;
}

static bool is_in_plan(const pks_meter *meter, uint32_t stream)
{
    return !meter->planned_streams || stream < meter->planned_streams;
}

/* For a signature that is damaged, of another run, or the first. True if the frame is to be booked. */
static G_GNUC_NO_INLINE bool admit(pks_meter *meter, pks_meter_queue *queue, const pks_rx_frame *frame,
                                   pks_signature_match found, sorted_batch *batch, uint64_t frame_bit)
{
    const pks_signature *signature = &found.signature;
    uint32_t wanted = wanted_run(meter, batch->run_key);
    bool is_wanted = wanted == PKS_ANY_RUN ? !found.place.was_repaired ||
                                                 pks_frame_confirms_repair(frame->bytes, found.place.offset)
                                           : signature->run_id == wanted;
    is_wanted = is_wanted && is_in_plan(meter, signature->stream);
    if (is_wanted && found.place.was_repaired) {
        counters_of(queue, signature->stream)->unnamed++;
        queue->arrived++;
        return false;
    }
    if (is_wanted && (batch->run_key || atomic_compare_exchange_strong(&meter->run_key, &batch->run_key,
                                                                       run_key_of(signature))))
        batch->run_key = atomic_load(&meter->run_key);
    if (is_wanted && batch->run_key == run_key_of(signature))
        return true;

    uint32_t runs_ago = (meter->setup.run_id - signature->run_id) & PKS_RUN_ID_MASK;
    queue->foreign++;
    if (found.place.was_repaired)
        batch->unsigned_mask |= frame_bit;
    else
        queue->other_runs += runs_ago == 0 || runs_ago > meter->setup.earlier_runs;
    return false;
}

static void sort_frames(pks_meter *meter, pks_meter_queue *queue, const pks_rx_frame *frames, uint64_t chosen,
                        sorted_batch *batch)
{
    uint32_t stream_limit = pks_meter_stream_limit(meter);
    pks_test_frame *test_frame = batch->test_frames;
    for (; chosen; chosen &= chosen - 1) {
        int i = __builtin_ctzll(chosen);
        const pks_rx_frame *frame = &frames[i];
        pks_signature signature;
        pks_signature_place place;
        if (G_UNLIKELY(frame->captured_bytes < frame->size ||
                       !pks_signature_find(frame->bytes, frame->size, wanted_run(meter, batch->run_key),
                                           &signature, &place))) {
            batch->unsigned_mask |= UINT64_C(1) << i;
            note_unsigned(queue, frame);
            continue;
        }
        if (G_UNLIKELY(run_key_of(&signature) != batch->run_key || signature.stream >= stream_limit ||
                       place.was_repaired) &&
            !admit(meter, queue, frame, (pks_signature_match){true, signature, place}, batch,
                   UINT64_C(1) << i))
            continue;
        if (G_UNLIKELY(pks_may_be_icmp(frame->bytes)) &&
            is_quoted(queue, frame, signature.stream,
                      pks_program_frame_of(signature.stream, signature.worker, signature.workers,
                                           signature.sequence)))
            continue;
        if (G_UNLIKELY(signature.stream >= FINE_STREAMS))
            pks_stream_counters_prefetch(queue->counters[signature.stream]);
        test_frame->sequence = signature.sequence;
        test_frame->time_ns = frame->time_ns;
        test_frame->delay_ticks = pks_signature_delay_ticks(&signature, frame->time_ns);
        test_frame->bytes = frame->bytes;
        test_frame->size = frame->size;
        test_frame->signature_end = place.offset + PKS_SIGNATURE_BYTES;
        test_frame->stream = (uint16_t)signature.stream;
        test_frame->worker = (uint16_t)signature.worker;
        test_frame->overtaken_by = 0;
        test_frame->copy = PKS_COPY_FIRST;
        test_frame++;
    }
    batch->count = (size_t)(test_frame - batch->test_frames);
}

static pks_frame_health check_by_sums(pks_meter_queue *queue, const pks_test_frame *test_frame,
                                      uint64_t *flow)
{
    pks_sum_recipe **recipe = &queue->recipes[test_frame->stream];
    if (G_UNLIKELY(!*recipe))
        *recipe = g_new0(pks_sum_recipe, 1);
    return pks_frame_check(test_frame->bytes, test_frame->signature_end - PKS_SIGNATURE_BYTES, *recipe, flow);
}

static void check_frames(pks_meter_queue *queue, sorted_batch *batch, uint32_t workers)
{
    pks_flow_table_reserve(&queue->flows, PKS_BATCH_FRAMES);
    if (queue->checker)
        queue->checker->now_s = (uint32_t)(batch->test_frames->time_ns / PKS_NS_PER_S);
    for (pks_test_frame *test_frame = batch->test_frames; test_frame < batch->test_frames + batch->count;
         test_frame++) {
        if (G_UNLIKELY(test_frame->copy != PKS_COPY_FIRST))
            continue;
        uint64_t flow = pks_flow_seed(test_frame->stream, test_frame->worker);
        test_frame->health =
            (uint8_t)(queue->checker
                          ? pks_checker_check(queue->checker, test_frame->stream,
                                              pks_program_frame_of(test_frame->stream, test_frame->worker,
                                                                   workers, test_frame->sequence),
                                              (pks_signed_frame){test_frame->bytes, test_frame->signature_end,
                                                                 test_frame->size},
                                              &flow)
                          : check_by_sums(queue, test_frame, &flow));
        test_frame->flow = pks_flow_key(flow);
        pks_flow_table_prefetch(&queue->flows, test_frame->flow);
    }
}

static G_GNUC_NO_INLINE void note_first_frame(pks_meter *meter, pks_stream_counters *counters,
                                              const pks_test_frame *test_frame)
{
    counters->first_frame_ns = test_frame->time_ns;
    if (!meter->setup.measures_pdv || counters->spread)
        return;
    uint32_t unset = 0;
    atomic_compare_exchange_strong(&meter->centres_ticks[test_frame->stream], &unset,
                                   (uint32_t)test_frame->delay_ticks | 1);
    pks_stream_counters_measure_pdv(counters, atomic_load(&meter->centres_ticks[test_frame->stream]));
}

static void count_frames(pks_meter *meter, pks_meter_queue *queue, const sorted_batch *batch)
{
    uint64_t arrived = 0;
    for (const pks_test_frame *test_frame = batch->test_frames;
         test_frame < batch->test_frames + batch->count; test_frame++) {
        pks_stream_counters *counters = counters_of(queue, test_frame->stream);
        if (G_UNLIKELY(test_frame->copy != PKS_COPY_FIRST)) {
            counters->counts.duplicated += test_frame->copy == PKS_COPY_AGAIN;
            continue;
        }
        arrived++;
        if (G_UNLIKELY(counters->first_frame_ns == 0))
            note_first_frame(meter, counters, test_frame);
        counters->last_frame_ns = MAX(counters->last_frame_ns, test_frame->time_ns);
        if (G_UNLIKELY(test_frame->health == PKS_FRAME_CORRUPTED)) {
            counters->counts.corrupted++;
            continue;
        }
        pks_stream_counters_add(counters, test_frame, meter->setup.shares_clock);
        uint32_t period_frames = counters->period_frames;
        pks_stream_counters_follow_flow(counters, test_frame,
                                        pks_flow_table_find(&queue->flows, test_frame->flow));
        if (G_UNLIKELY(counters->period_frames != period_frames))
            pks_tracker_note_period(meter->tracker, test_frame->stream, counters->period_frames);
    }
    queue->arrived += arrived;
}

static void note_endpoints(pks_meter_queue *queue, const pks_test_frame *test_frame, uint32_t workers)
{
    pks_endpoints found = {.stream = test_frame->stream,
                           .frame_number = pks_program_frame_of(test_frame->stream, test_frame->worker,
                                                                workers, test_frame->sequence)};
    pks_stream_counters *counters = counters_of(queue, test_frame->stream);
    if (test_frame->copy != PKS_COPY_FIRST || test_frame->health == PKS_FRAME_CORRUPTED ||
        found.frame_number >= PKS_MAX_FLOWS ||
        !pks_endpoints_read(test_frame->bytes, test_frame->size, &found))
        return;
    counters->endpoints = counters->endpoints ?: g_array_new(false, false, sizeof found);
    g_array_append_val(counters->endpoints, found);
}

uint64_t pks_meter_count_one_by_one(pks_meter *meter, uint32_t queue_index, const pks_rx_frame *frames,
                                    uint64_t chosen)
{
    pks_meter_queue *queue = meter->queues[queue_index];
    sorted_batch batch;
    batch.run_key = atomic_load_explicit(&meter->run_key, memory_order_relaxed);
    batch.unsigned_mask = 0;
    sort_frames(meter, queue, frames, chosen, &batch);
    if (batch.count > 0) {
        uint32_t workers = pks_run_key_workers(batch.run_key);
        pks_tracker_book(meter->tracker, queue_index, workers, batch.test_frames, batch.count);
        check_frames(queue, &batch, workers);
        count_frames(meter, queue, &batch);
        for (size_t i = 0; G_UNLIKELY(meter->setup.notes_endpoints) && i < batch.count; i++)
            note_endpoints(queue, &batch.test_frames[i], workers);
    }
    return batch.unsigned_mask;
}

void pks_meter_note_sent(pks_meter *meter, const pks_sent *sent, uint64_t now_ns)
{
    if (meter->setup.shares_clock)
        pks_tracker_note_sent(meter->tracker, sent, now_ns);
}

void pks_meter_close(pks_meter *meter)
{
    pks_tracker_close(meter->tracker);
}
