#include "engine/worker_port.h"

#include "base/simd.h"
#include "engine/signer.h"

static const uint64_t FULL_QUEUE_SPIN_NS = 200 * PKS_NS_PER_US;
static const uint64_t FULL_QUEUE_SLEEP_NS = 20 * PKS_NS_PER_US;
static const uint64_t STUCK_NS = 5 * PKS_NS_PER_S;
static const uint64_t SHORT_RUN_STUCK_NS = 250 * PKS_NS_PER_MS;
static const uint64_t STOPPED_DRAIN_NS = 300 * PKS_NS_PER_MS;
static const uint64_t LINK_NEWS_NS = 200 * PKS_NS_PER_MS; /* a port may fail before its link is seen down */
static const uint64_t SUSPENDED_NS = 50 * PKS_NS_PER_MS;

typedef struct {
    uint64_t last_ns, waited_ns;
} patience;

static void count_up(_Atomic uint64_t *counter, uint64_t amount)
{
    atomic_store_explicit(counter, atomic_load_explicit(counter, memory_order_relaxed) + amount,
                          memory_order_relaxed);
}

/* Waits a moment for a port that is making no progress, and returns how long that has gone on. */
static uint64_t wait_for_port(patience *p)
{
    uint64_t now_ns = pks_monotonic_ns();
    /* Time that the process spent suspended is not the port's fault. */
    p->waited_ns += p->last_ns ? MIN(now_ns - p->last_ns, SUSPENDED_NS) : 0;
    p->last_ns = now_ns;
    if (p->waited_ns > FULL_QUEUE_SPIN_NS)
        pks_sleep_ns(FULL_QUEUE_SLEEP_NS);
    return p->waited_ns;
}

static void sign_frames(const pks_worker *worker, const pks_slots *slots, const pks_batch *batch,
                        size_t first)
{
    const pks_sender_options *options = &worker->sender->options;
    pks_signature common = {.run_id = options->run_id, .worker = worker->index, .workers = options->threads};
    size_t step = worker->is_offline ? 1 : batch->count - first; /* in a file, each has a time of its own */
    for (size_t i = first; i < batch->count; i += step) {
        common.send_time_ns =
            worker->is_offline ? slots->times_ns[i] : pks_monotonic_ns() + (uint64_t)options->utc_offset_ns;
        pks_sign_batch(&common, slots->streams + i, slots->is_one_stream, batch->sequences + i,
                       batch->buffers + i, step);
    }
}

enum {
    MAX_STREAMS_COUNTED_APART = 8,
    BATCH_BYTES_BITS = 25, /* a batch's frames are counted above its bytes, in one word */
};
G_STATIC_ASSERT(PKS_BATCH_FRAMES *PKS_MAX_RECORD_BYTES < 1 << BATCH_BYTES_BITS &&
                PKS_BATCH_FRAMES <= UINT32_MAX >> BATCH_BYTES_BITS);

/* A pass over the batch for each stream vectorises, where adding to a counter for each frame cannot. */
static PKS_VECTORISED void count_apart(pks_worker_counts *counts, uint32_t stream_count,
                                       const uint32_t *streams, const uint32_t *sizes, size_t count)
{
    for (uint32_t stream = 0; stream < stream_count; stream++) {
        uint32_t total = 0;
        for (size_t i = 0; i < count; i++)
            total += (sizes[i] | 1 << BATCH_BYTES_BITS) & -(uint32_t)(streams[i] == stream);
        count_up(&counts[stream].frames, total >> BATCH_BYTES_BITS);
        count_up(&counts[stream].bytes, total & ((1 << BATCH_BYTES_BITS) - 1));
    }
}

static void count_frames(pks_worker *worker, const pks_slots *slots, const pks_batch *batch, size_t first,
                         size_t end)
{
    const uint32_t *streams = slots->streams;
    uint32_t stream_count = worker->sender->program->stream_count;
    pks_worker_counts *counts = worker->counts;
    if (stream_count <= MAX_STREAMS_COUNTED_APART) {
        count_apart(counts, stream_count, streams + first, batch->sizes + first, end - first);
    } else {
        for (size_t i = first; i < end; i++) {
            count_up(&counts[streams[i]].frames, 1);
            count_up(&counts[streams[i]].bytes, batch->sizes[i]);
        }
    }
    for (size_t i = first; slots->times_ns && i < end; i++) {
        if (slots->frames[i].skipped_before)
            count_up(&counts[streams[i]].skipped, slots->frames[i].skipped_before);
    }
}

/* Frames that are offered again are signed again, with the time of that. */
static size_t offer(pks_worker *worker, const pks_slots *slots, const pks_batch *batch, size_t first)
{
    if (worker->signs)
        sign_frames(worker, slots, batch, first);
    return worker->queue->ops->send(worker->queue, batch->buffers + first, batch->count - first,
                                    &worker->error);
}

void pks_worker_fail_stuck(pks_worker *worker, uint64_t waited_ns)
{
    if (worker->sender->options.may_be_refused)
        return;
    pks_fail_system(&worker->error,
                    "%s has taken no frame for %s; look for pause frames from the far end, a shaper or "
                    "filter on the interface, or a veth peer with a smaller MTU",
                    worker->sender->program->link.name, pks_format_duration((double)waited_ns).text);
}

/* What a port refuses for want of a link is dropped as if the wire had lost it. Gives how many that was. */
static G_GNUC_NO_INLINE size_t drop_in_outage(pks_worker *worker, pks_buffer *const *buffers, size_t count)
{
    pks_sender *sender = worker->sender;
    for (patience p = {0}; worker->error && !sender->has_lost_link && wait_for_port(&p) < LINK_NEWS_NS;)
        continue;
    if (sender->has_lost_link)
        g_clear_error(&worker->error);
    if (!sender->link_is_down)
        return 0;
    for (size_t i = 0; i < count; i++)
        pks_buffer_cache_hold(&worker->cache, buffers[i]);
    return count;
}

size_t pks_worker_send_batch(pks_worker *worker, const pks_slots *slots, pks_batch *batch)
{
    size_t sent = 0;
    patience p = {0};
    for (uint64_t refused_ns = 0;;) {
        size_t taken = batch->count > sent ? offer(worker, slots, batch, sent) : 0;
        if (G_UNLIKELY(sent + taken < batch->count && worker->sender->options.outlasts_link))
            taken += drop_in_outage(worker, batch->buffers + sent + taken, batch->count - sent - taken);
        count_frames(worker, slots, batch, sent, sent + taken);
        sent += taken;
        if (refused_ns || sent < slots->count) {
            uint64_t now_ns = pks_monotonic_ns();
            worker->port_full_ns += refused_ns ? MIN(now_ns - refused_ns, SUSPENDED_NS) : 0;
            refused_ns = now_ns;
        }
        if (sent == slots->count || worker->error || pks_worker_is_stopped(worker))
            return sent;
        if (taken)
            p = (patience){0};
        if (pks_worker_time_ns(worker) >= worker->last_chance_ns) {
            /* A run that ends before STUCK_NS is up must not pass for a success. */
            worker->ended_refused = !taken;
            if (p.waited_ns > MAX(worker->last_chance_ns / 2, SHORT_RUN_STUCK_NS))
                pks_worker_fail_stuck(worker, p.waited_ns);
            return sent;
        }
        if (!taken && wait_for_port(&p) > STUCK_NS) {
            pks_worker_fail_stuck(worker, STUCK_NS);
            return sent;
        }
        if (batch->count < slots->count)
            pks_render(worker->renderer, slots, batch);
    }
}

void pks_worker_drain(pks_worker *worker)
{
    for (pks_buffer *buffer; (buffer = pks_buffer_cache_release(&worker->cache));)
        worker->queue->ops->give_back(worker->queue, &buffer, 1);
    patience p = {0};
    while (!worker->queue->ops->drain(worker->queue) &&
           wait_for_port(&p) < (pks_worker_is_stopped(worker) || worker->error ? STOPPED_DRAIN_NS : STUCK_NS))
        ;
}
