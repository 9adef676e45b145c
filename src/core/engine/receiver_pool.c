#include "engine/receiver_pool.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "base/thread.h"
#include "host/cpus.h"

#define IDLE_WAIT_NS (5 * PKS_NS_PER_MS)
#define CATCH_UP_POLL_NS (200 * PKS_NS_PER_US)
#define STALL_NS (IDLE_WAIT_NS + PKS_NS_PER_MS)
#define START_TIMEOUT_NS PKS_NS_PER_S

typedef struct {
    pks_rx_pool *pool;
    uint32_t index;
    GThread *thread;
    _Atomic uint64_t emptied_in_round;
    _Atomic uint64_t frames_by_turn[64]; /* by the bit length of the nanoseconds that they may have waited */
} rx_worker;

struct pks_rx_pool {
    pks_port *port;
    pks_cpu_claim *cpus;
    pks_rx_handler handler;
    void *context;
    atomic_bool is_stopping;
    _Atomic uint64_t round; /* of catching up */
    _Atomic uint64_t stalled_ns;

    GMutex lock;
    GCond failed;
    GError *error; /* the first */

    uint32_t worker_count;
    rx_worker workers[PKS_MAX_THREADS];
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

static void receive_until_stopped(rx_worker *worker, pks_rx_queue *queue, GError **error)
{
    pks_rx_pool *pool = worker->pool;
    pks_rx_frame frames[PKS_BATCH_FRAMES];
    uint64_t turn_began_ns = pks_monotonic_ns(), away_ns = 0;
    while (!*error && !atomic_load_explicit(&pool->is_stopping, memory_order_relaxed)) {
        uint64_t round = atomic_load(&pool->round);
        bool is_asked = round != atomic_load_explicit(&worker->emptied_in_round, memory_order_relaxed);
        size_t count =
            queue->ops->receive(queue, frames, PKS_BATCH_FRAMES, is_asked ? 0 : IDLE_WAIT_NS, error);
        uint64_t received_ns = count ? pks_monotonic_ns() : 0;
        if (count == 0)
            atomic_store(&worker->emptied_in_round, round);
        else if (!*error)
            pool->handler(pool->context, worker->index, frames, count, error);

        uint64_t turn_ns = pks_monotonic_ns() - turn_began_ns;
        turn_began_ns += turn_ns;
        _Atomic uint64_t *waited = &worker->frames_by_turn[g_bit_storage(away_ns) % 64];
        atomic_store_explicit(waited, atomic_load_explicit(waited, memory_order_relaxed) + count,
                              memory_order_relaxed);
        away_ns = count ? turn_began_ns - received_ns : 0;
        if (G_UNLIKELY(turn_ns > STALL_NS))
            pool->stalled_ns += turn_ns;
    }
}

static void *run_worker(void *data)
{
    rx_worker *worker = data;
    pks_rx_pool *pool = worker->pool;
    pks_rx_queue *queue = pks_port_rx_queue(pool->port, worker->index);
    pks_cpu_claim_pin_this_thread(pool->cpus, worker->index);

    GError *error = NULL;
    if (queue->ops->enter)
        queue->ops->enter(queue);
    receive_until_stopped(worker, queue, &error);
    if (queue->ops->leave)
        queue->ops->leave(queue);
    if (error)
        keep_error(pool, error);
    atomic_store(&worker->emptied_in_round, UINT64_MAX);
    return NULL;
}

pks_rx_pool *pks_rx_pool_start(pks_port *port, const char *cpus, pks_rx_handler handler, void *context,
                               GError **error)
{
    uint32_t queues = pks_port_rx_queue_count(port);
    pks_cpu_claim *claim = pks_cpus_claim(cpus, queues, pks_port_get_info(port)->numa_node, error);
    if (!claim)
        return NULL;

    pks_rx_pool *pool = g_new(pks_rx_pool, 1);
    *pool = (pks_rx_pool){.port = port, .cpus = claim, .handler = handler, .context = context};
    g_mutex_init(&pool->lock);
    g_cond_init(&pool->failed);
    for (; pool->worker_count < queues; pool->worker_count++) {
        rx_worker *worker = &pool->workers[pool->worker_count];
        *worker = (rx_worker){.pool = pool, .index = pool->worker_count};
        worker->thread = pks_thread_start("pktsmith-rx", run_worker, worker, error);
        if (!worker->thread) {
            pks_rx_pool_stop(pool, NULL);
            return NULL;
        }
    }
    pks_rx_pool_catch_up(pool, START_TIMEOUT_NS);
    return pool;
}

bool pks_rx_pool_wait(pks_rx_pool *pool, uint64_t timeout_ns)
{
    int64_t deadline_us = g_get_monotonic_time() + (int64_t)(timeout_ns / PKS_NS_PER_US);
    g_mutex_lock(&pool->lock);
    while (!pool->error && g_cond_wait_until(&pool->failed, &pool->lock, deadline_us))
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
    for (uint32_t i = 0; i < pool->worker_count; i++)
        g_thread_join(pool->workers[i].thread);

    bool has_failed = pool->error;
    if (has_failed)
        g_propagate_error(error, pool->error);
    pks_cpu_claim_free(pool->cpus);
    g_cond_clear(&pool->failed);
    g_mutex_clear(&pool->lock);
    g_free(pool);
    return !has_failed;
}
