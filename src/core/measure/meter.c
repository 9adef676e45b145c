#include "measure/meter.h"

#include <stdatomic.h>

#include "measure/tally.h"

enum {
    FINE_STREAMS = 256, /* later streams get coarse histograms, to keep 10,000 of them small */
    WORKERS_BITS = 7,
};

typedef struct {
    pks_sum_recipe recipes[PKS_MAX_STREAMS]; /* the feeding thread's alone */

    GMutex lock; /* over the rest; only a reader ever contends for it */
    uint64_t arrived, foreign, other_runs;
    pks_tally *tallies[PKS_MAX_STREAMS];
} meter_queue;

struct pks_meter {
    pks_rx_setup setup;
    _Atomic uint32_t run_key; /* the run id and its number of workers; 0 until its first frame */
    uint32_t queue_count;
    meter_queue *queues[PKS_MAX_THREADS];

    GMutex ledger_lock;
    pks_ledger *ledger;
};

typedef struct {
    uint32_t run_key;
    size_t count;
    uint64_t other_runs, unsigned_mask;
    pks_sighting sightings[PKS_BATCH_FRAMES];
} sorted_batch;

pks_meter *pks_meter_new(const pks_rx_setup *setup, uint32_t queues, size_t window_bytes)
{
    pks_meter *meter = g_new0(pks_meter, 1);
    meter->setup = *setup;
    meter->setup.streams = g_memdup2(setup->streams, setup->stream_count * sizeof *setup->streams);
    meter->queue_count = queues;
    for (uint32_t i = 0; i < queues; i++) {
        meter->queues[i] = g_new0(meter_queue, 1);
        g_mutex_init(&meter->queues[i]->lock);
    }
    g_mutex_init(&meter->ledger_lock);
    meter->ledger = pks_ledger_new(&meter->setup, window_bytes);
    return meter;
}

void pks_meter_free(pks_meter *meter)
{
    if (!meter)
        return;
    for (uint32_t i = 0; i < meter->queue_count; i++) {
        for (uint32_t stream = 0; stream < pks_ledger_stream_count(meter->ledger); stream++)
            pks_tally_free(meter->queues[i]->tallies[stream]);
        g_mutex_clear(&meter->queues[i]->lock);
        g_free(meter->queues[i]);
    }
    pks_ledger_free(meter->ledger);
    g_mutex_clear(&meter->ledger_lock);
    g_free(meter->setup.streams);
    g_free(meter);
}

static uint32_t run_key_of(uint32_t run_id, uint32_t workers)
{
    return run_id << WORKERS_BITS | workers;
}

/* Gives the run's key, which this frame settles if it can be the run's first. */
static G_GNUC_NO_INLINE uint32_t adopt_run(pks_meter *meter, const pks_rx_frame *frame, uint32_t run_id,
                                           uint32_t workers, pks_signature_place place)
{
    bool fits = meter->setup.any_run ? !place.was_repaired ||
                                           pks_frame_confirms_repair(frame->bytes, frame->size, place.offset)
                                     : run_id == (meter->setup.run_id & PKS_RUN_ID_MASK);
    uint32_t unset = 0;
    if (fits)
        atomic_compare_exchange_strong(&meter->run_key, &unset, run_key_of(run_id, workers));
    return atomic_load(&meter->run_key);
}

static inline pks_frame_health health_of(const pks_rx_setup *setup, meter_queue *queue,
                                         const pks_rx_frame *frame, uint32_t stream,
                                         pks_signature_place place)
{
    if (G_UNLIKELY(place.was_repaired))
        return PKS_FRAME_CORRUPTED;
    if (stream < setup->stream_count && setup->streams[stream].has_wrong_sums)
        return PKS_FRAME_UNCHECKED;
    pks_frame_health health =
        pks_frame_check(frame->bytes, frame->size, place.offset, &queue->recipes[stream]);

    if (G_LIKELY(health == PKS_FRAME_INTACT) || stream >= setup->stream_count)
        return health;

    /* Damage can hide the checksum, and a last fragment has the signature too. */
    const pks_rx_stream_setup *sent = &setup->streams[stream];
    if (sent->has_payload_sum || (sent->is_sent_whole && health == PKS_FRAME_PARTIAL))
        return PKS_FRAME_CORRUPTED;
    return health;
}

static void sort_frames(pks_meter *meter, meter_queue *queue, const pks_rx_frame *frames, size_t count,
                        sorted_batch *batch)
{
    uint32_t stream_limit = meter->setup.stream_count ? meter->setup.stream_count : PKS_MAX_STREAMS;
    pks_sighting *sighting = batch->sightings;
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(frames[i].bytes + frames[i].captured_bytes - 1);
    for (size_t i = 0; i < count; i++) {
        const pks_rx_frame *frame = &frames[i];
        pks_signature signature;
        pks_signature_place place;
        if (G_UNLIKELY(frame->captured_bytes < frame->size ||
                       !pks_signature_find(frame->bytes, frame->size, &signature, &place))) {
            batch->unsigned_mask |= UINT64_C(1) << i;
            continue;
        }
        if (G_UNLIKELY(batch->run_key == 0))
            batch->run_key = adopt_run(meter, frame, signature.run_id, signature.workers, place);
        if (G_UNLIKELY(run_key_of(signature.run_id, signature.workers) != batch->run_key ||
                       signature.stream >= stream_limit)) {
            batch->other_runs += !place.was_repaired;
            batch->unsigned_mask |= (uint64_t)place.was_repaired << i;
            continue;
        }
        if (G_UNLIKELY(signature.stream >= FINE_STREAMS))
            pks_tally_prefetch(queue->tallies[signature.stream]);
        *sighting++ = (pks_sighting){
            .sequence = signature.sequence,
            .time_ns = frame->time_ns,
            .delay_ticks = pks_signature_delay_ticks(&signature, frame->time_ns),
            .size = frame->size,
            .stream = (uint16_t)signature.stream,
            .worker = (uint8_t)signature.worker,
            .health = (uint8_t)health_of(&meter->setup, queue, frame, signature.stream, place),
        };
    }
    batch->count = (size_t)(sighting - batch->sightings);
}

static void tally_frames(meter_queue *queue, const sorted_batch *batch, uint32_t workers, bool shares_clock)
{
    uint64_t arrived = 0;
    for (size_t i = 0; i < batch->count; i++) {
        const pks_sighting *sighting = &batch->sightings[i];
        pks_tally **tally = &queue->tallies[sighting->stream];
        if (G_UNLIKELY(!*tally))
            *tally = pks_tally_new(workers, sighting->stream < FINE_STREAMS ? PKS_HISTOGRAM_FINE
                                                                            : PKS_HISTOGRAM_COARSE);
        if (G_LIKELY(sighting->copy == PKS_COPY_FIRST)) {
            pks_tally_add(*tally, sighting, shares_clock);
            arrived++;
        } else if (sighting->copy == PKS_COPY_AGAIN) {
            (*tally)->counts.duplicated++;
        }
    }
    queue->arrived += arrived;
    queue->other_runs += batch->other_runs;
}

uint64_t pks_meter_count(pks_meter *meter, uint32_t queue_index, const pks_rx_frame *frames, size_t count)
{
    meter_queue *queue = meter->queues[queue_index];
    sorted_batch batch;
    batch.run_key = atomic_load_explicit(&meter->run_key, memory_order_relaxed);
    batch.other_runs = batch.unsigned_mask = 0;
    sort_frames(meter, queue, frames, count, &batch);

    uint32_t workers = batch.run_key & ((1U << WORKERS_BITS) - 1);
    if (batch.count > 0) {
        g_mutex_lock(&meter->ledger_lock);
        pks_ledger_book(meter->ledger, workers, batch.sightings, batch.count);
        g_mutex_unlock(&meter->ledger_lock);
    }

    g_mutex_lock(&queue->lock);
    tally_frames(queue, &batch, workers, meter->setup.shares_clock);
    queue->foreign += count - batch.count;
    g_mutex_unlock(&queue->lock);
    return batch.unsigned_mask;
}

void pks_meter_close(pks_meter *meter)
{
    g_mutex_lock(&meter->ledger_lock);
    pks_ledger_close(meter->ledger);
    g_mutex_unlock(&meter->ledger_lock);
}

uint64_t pks_meter_arrived(pks_meter *meter)
{
    uint64_t arrived = 0;
    for (uint32_t i = 0; i < meter->queue_count; i++) {
        g_mutex_lock(&meter->queues[i]->lock);
        arrived += meter->queues[i]->arrived;
        g_mutex_unlock(&meter->queues[i]->lock);
    }
    return arrived;
}

/* Each lock is held for one stream at a time, so that reading many streams never holds a queue up. */
static pks_rx_stream read_stream(pks_meter *meter, uint32_t stream, pks_tally *total)
{
    g_autoptr(pks_tally) merged = pks_tally_new(0, PKS_HISTOGRAM_FINE);
    for (uint32_t i = 0; i < meter->queue_count; i++) {
        meter_queue *queue = meter->queues[i];
        g_mutex_lock(&queue->lock);
        if (queue->tallies[stream])
            pks_tally_merge(merged, queue->tallies[stream]);
        g_mutex_unlock(&queue->lock);
    }
    pks_tally_merge(total, merged);

    pks_rx_stream result = pks_tally_summarise(merged);
    g_mutex_lock(&meter->ledger_lock);
    result.counts.lost = pks_ledger_gaps(meter->ledger, stream);
    g_mutex_unlock(&meter->ledger_lock);
    return result;
}

static pks_rx_results *read_results(pks_meter *meter, uint32_t least_streams)
{
    g_mutex_lock(&meter->ledger_lock);
    uint32_t seen_streams = pks_ledger_stream_count(meter->ledger);
    g_mutex_unlock(&meter->ledger_lock);

    pks_rx_results *results =
        pks_rx_results_new(MAX(MAX(seen_streams, least_streams), meter->setup.stream_count));
    g_autoptr(pks_tally) total = pks_tally_new(0, PKS_HISTOGRAM_FINE);
    for (uint32_t stream = 0; stream < results->stream_count; stream++) {
        results->streams[stream] = read_stream(meter, stream, total);
        total->counts.lost += results->streams[stream].counts.lost;
    }
    results->total = pks_tally_summarise(total);

    for (uint32_t i = 0; i < meter->queue_count; i++) {
        g_mutex_lock(&meter->queues[i]->lock);
        results->foreign += meter->queues[i]->foreign;
        results->other_runs += meter->queues[i]->other_runs;
        g_mutex_unlock(&meter->queues[i]->lock);
    }
    return results;
}

pks_rx_results *pks_meter_results(pks_meter *meter)
{
    return read_results(meter, 0);
}

pks_rx_results *pks_meter_finish(pks_meter *meter, const pks_sent *sent)
{
    pks_rx_results *results = read_results(meter, sent ? sent->stream_count : 0);
    pks_rx_stream *total = &results->total;
    total->counts.lost = 0;
    for (uint32_t stream = 0; stream < results->stream_count; stream++) {
        pks_rx_stream *result = &results->streams[stream];
        pks_ledger_settle(meter->ledger, stream, sent, result);
        total->counts.lost += result->counts.lost;
        total->longest_outage_ns = MAX(total->longest_outage_ns, result->longest_outage_ns);
    }
    return results;
}
