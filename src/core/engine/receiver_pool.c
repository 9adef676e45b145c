#include "engine/receiver_pool.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "base/thread.h"
#include "host/cpus.h"

#define IDLE_WAIT_NS (5 * PKS_NS_PER_MS)
#define CATCH_UP_POLL_NS (200 * PKS_NS_PER_US)
#define STALL_NS (IDLE_WAIT_NS + PKS_NS_PER_MS)
#define START_TIMEOUT_NS PKS_NS_PER_S
#define SHARED_NAP_NS (100 * PKS_NS_PER_US)

typedef struct {
    pks_rx_source source;
    uint32_t index;
    pks_rx_queue *queue;
} served_queue;

typedef struct {
    pks_rx_pool *pool;
    GArray *queues;      /* served_queue */
    pks_cpu_claim *cpus; /* its first queue's port's */
    GThread *thread;
    _Atomic uint64_t emptied_in_round;
    _Atomic uint64_t frames_by_turn[64]; /* by the bit length of the nanoseconds that they may have waited */
} rx_worker;

struct pks_rx_pool {
    GPtrArray *claims;
    atomic_bool is_stopping;
    _Atomic uint64_t round; /* of catching up */
    _Atomic uint64_t stalled_ns;

    GMutex lock;
    GCond failed;
    GError *error; /* the first */

    uint32_t worker_count;
    rx_worker *workers;
};

static void keep_error(pks_rx_pool *pool, GError *error)
{
    g_mutex_lock(&pool->lock);
    if (pool->error)
        g_error_free(error);
    else
        pool->error = error;
    g_cond_signal(&pool->failed);
    g_mutex_unlock(&pool->lock);
}

/* A batch from each queue. Gives how many frames there were, and when the first came to hand. */
static size_t take_turn(const GArray *queues, bool may_wait, uint64_t *received_ns, GError **error)
{
    pks_rx_frame frames[PKS_BATCH_FRAMES];
    size_t total = 0;
    for (guint i = 0; i < queues->len && !*error; i++) {
        const served_queue *own = &g_array_index(queues, served_queue, i);
        size_t count = own->queue->ops->receive(own->queue, frames, PKS_BATCH_FRAMES,
                                                may_wait && queues->len == 1 ? IDLE_WAIT_NS : 0, error);
        if (own->source.outlasts_link)
            g_clear_error(error);
        if (count && !total)
            *received_ns = pks_monotonic_ns();
        if (count && !*error)
            own->source.handler(own->source.context, own->index, frames, count, error);
        total += count;
    }
    if (!total && may_wait && queues->len > 1) {
        *received_ns = pks_monotonic_ns();
        pks_sleep_ns(SHARED_NAP_NS);
    }
    return total;
}

static void receive_until_stopped(rx_worker *worker, GError **error)
{
    pks_rx_pool *pool = worker->pool;
    uint64_t turn_began_ns = pks_monotonic_ns(), away_ns = 0;
    while (!*error && !atomic_load_explicit(&pool->is_stopping, memory_order_relaxed)) {
        uint64_t round = atomic_load(&pool->round), received_ns = 0;
        bool is_asked = round != atomic_load_explicit(&worker->emptied_in_round, memory_order_relaxed);
        size_t count = take_turn(worker->queues, !is_asked, &received_ns, error);
        if (count == 0)
            atomic_store(&worker->emptied_in_round, round);

        uint64_t turn_ns = pks_monotonic_ns() - turn_began_ns;
        turn_began_ns += turn_ns;
        _Atomic uint64_t *waited = &worker->frames_by_turn[g_bit_storage(away_ns) % 64];
        atomic_store_explicit(waited, atomic_load_explicit(waited, memory_order_relaxed) + count,
                              memory_order_relaxed);
        away_ns = received_ns ? turn_began_ns - received_ns : 0;
        if (G_UNLIKELY(turn_ns > STALL_NS))
            pool->stalled_ns += turn_ns;
    }
}

static void *run_worker(void *data)
{
    rx_worker *worker = data;
    pks_rx_pool *pool = worker->pool;
    const served_queue *first = &g_array_index(worker->queues, served_queue, 0),
                       *end = first + worker->queues->len;
    pks_cpu_claim_pin_this_thread(worker->cpus, first->index);
    if (first->source.sends)
        pks_cpus_stay_on_one(first->index);
    if (first->source.is_favoured)
        pks_cpus_favour_this_thread();

    GError *error = NULL;
    for (const served_queue *own = first; own < end; own++)
        if (own->queue->ops->enter)
            own->queue->ops->enter(own->queue);
    receive_until_stopped(worker, &error);
    for (const served_queue *own = end; own > first; own--)
        if (own[-1].queue->ops->leave)
            own[-1].queue->ops->leave(own[-1].queue);
    if (error)
        keep_error(pool, error);
    atomic_store(&worker->emptied_in_round, UINT64_MAX);
    return NULL;
}

static bool deal_queues(pks_rx_pool *pool, const pks_rx_source *sources, uint32_t count, uint32_t max_threads,
                        GError **error)
{
    uint32_t dealt = 0;
    for (const pks_rx_source *source = sources; source < sources + count; source++) {
        uint32_t queues = pks_port_rx_queue_count(source->port);
        pks_cpu_claim *claim = pks_cpus_claim(source->cpus, MIN(queues, max_threads - pool->worker_count),
                                              pks_port_get_info(source->port)->numa_node, error);
        if (!claim)
            return false;
        g_ptr_array_add(pool->claims, claim);
        for (uint32_t i = 0; i < queues; i++, dealt++) {
            if (dealt < max_threads)
                pool->workers[pool->worker_count++] = (rx_worker){
                    .pool = pool, .queues = g_array_new(false, false, sizeof(served_queue)), .cpus = claim};
            served_queue served = {*source, i, pks_port_rx_queue(source->port, i)};
            g_array_append_val(pool->workers[dealt % max_threads].queues, served);
        }
    }
    return true;
}

pks_rx_pool *pks_rx_pool_start(const pks_rx_source *sources, uint32_t count, uint32_t max_threads,
                               GError **error)
{
    pks_rx_pool *pool = g_new(pks_rx_pool, 1);
    *pool = (pks_rx_pool){.claims = g_ptr_array_new_with_free_func((GDestroyNotify)pks_cpu_claim_free),
                          .workers = g_new(rx_worker, MIN(max_threads, count * PKS_MAX_THREADS))};
    g_mutex_init(&pool->lock);
    g_cond_init(&pool->failed);
    bool ok = deal_queues(pool, sources, count, max_threads, error);
    for (rx_worker *worker = pool->workers; ok && worker < pool->workers + pool->worker_count; worker++)
        ok = (worker->thread = pks_thread_start("pktsmith-rx", run_worker, worker, error));
    if (!ok) {
        pks_rx_pool_stop(pool, NULL);
        return NULL;
    }
    pks_rx_pool_catch_up(pool, START_TIMEOUT_NS);
    return pool;
}

bool pks_rx_pool_wait(pks_rx_pool *pool, uint64_t timeout_ns)
{
    int64_t deadline_us = g_get_monotonic_time() + (int64_t)(timeout_ns / PKS_NS_PER_US);
    g_mutex_lock(&pool->lock);
    while (!pool->error && timeout_ns && g_cond_wait_until(&pool->failed, &pool->lock, deadline_us))
        continue;
    bool has_failed = pool->error;
    g_mutex_unlock(&pool->lock);
    return has_failed;
}

bool pks_rx_pool_catch_up(pks_rx_pool *pool, uint64_t timeout_ns)
{
    uint64_t round = ++pool->round;
    uint64_t started_ns = pks_monotonic_ns();
    for (uint32_t i = 0; i < pool->worker_count; i++) {
        while (atomic_load(&pool->workers[i].emptied_in_round) < round) {
            if (pks_monotonic_ns() - started_ns > timeout_ns)
                return false;
            pks_sleep_ns(CATCH_UP_POLL_NS);
        }
    }
    return true;
}

uint64_t pks_rx_pool_stalled_ns(const pks_rx_pool *pool)
{
    return pool->stalled_ns;
}

uint64_t pks_rx_pool_usual_turn_ns(const pks_rx_pool *pool)
{
    uint64_t at_most[64], frames = 0;
    for (uint32_t bits = 0; bits < G_N_ELEMENTS(at_most); bits++) {
        for (uint32_t i = 0; i < pool->worker_count; i++)
            frames += pool->workers[i].frames_by_turn[bits];
        at_most[bits] = frames;
    }
    uint32_t bits = 0;
    while (at_most[bits] < frames - frames / 100)
        bits++;
    return UINT64_C(1) << bits;
}

bool pks_rx_pool_stop(pks_rx_pool *pool, GError **error)
{
    if (!pool)
        return true;
    atomic_store(&pool->is_stopping, true);
    for (uint32_t i = 0; i < pool->worker_count; i++) {
        g_clear_pointer(&pool->workers[i].thread, g_thread_join);
        g_array_unref(pool->workers[i].queues);
    }

    bool has_failed = pool->error;
    if (has_failed)
        g_propagate_error(error, pool->error);
    g_ptr_array_unref(pool->claims);
    g_free(pool->workers);
    g_cond_clear(&pool->failed);
    g_mutex_clear(&pool->lock);
    g_free(pool);
    return !has_failed;
}
