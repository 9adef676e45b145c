#include "engine/sender_pool.h"

#include <sys/prctl.h>

#include "base/clock.h"
#include "base/thread.h"
#include "engine/worker.h"

typedef struct {
    pks_tx_pool *pool;
    GThread *thread;
    GPtrArray *workers;
} tx_thread;

struct pks_tx_pool {
    GPtrArray *senders;
    uint32_t thread_count;
    tx_thread *threads;
    atomic_bool has_started;

    GMutex lock;
    GCond changed;
    uint32_t ready_count, done_count;
};

/* The last thread to be ready starts the clock. The others spin, so that none wakes late. */
static void start_together(pks_tx_pool *pool)
{
    g_mutex_lock(&pool->lock);
    if (++pool->ready_count == pool->thread_count) {
        g_cond_broadcast(&pool->changed);
        uint64_t utc_ns = pks_utc_ns(), start_ns = pks_monotonic_ns();
        for (guint i = 0; i < pool->senders->len; i++) {
            pks_sender *sender = pool->senders->pdata[i];
            sender->totals.started_utc_ns = utc_ns;
            sender->start_ns = start_ns;
        }
        atomic_store(&pool->has_started, true);
    }
    g_mutex_unlock(&pool->lock);
    while (!atomic_load(&pool->has_started))
        g_thread_yield();
}

static void *run_thread(void *data)
{
    tx_thread *own = data;
    pks_worker **workers = (pks_worker **)own->workers->pdata;
    guint count = own->workers->len;
    /* Before pinning: a replay's reading thread would inherit this one CPU. */
    for (guint i = 0; i < count; i++)
        pks_worker_prepare(workers[i], count > 1 || workers[i]->sender->options.pacing.shares_cpu);
    if (workers[0]->sender->options.cpus)
        pks_cpu_claim_pin_this_thread(workers[0]->sender->options.cpus, workers[0]->index);
    if (!workers[0]->is_offline)
        pks_cpus_stay_on_one((uint32_t)(own - own->pool->threads));
    if (workers[0]->sender->options.is_favoured)
        pks_cpus_favour_this_thread();
    /* By default a sleep may run 50 us over. */
    prctl(PR_SET_TIMERSLACK, 1UL);
    for (guint i = 0; i < count; i++)
        if (workers[i]->queue->ops->enter)
            workers[i]->queue->ops->enter(workers[i]->queue);
    start_together(own->pool);
    pks_workers_run(workers, count);
    for (guint i = count; i-- > 0;)
        if (workers[i]->queue->ops->leave)
            workers[i]->queue->ops->leave(workers[i]->queue);

    g_mutex_lock(&own->pool->lock);
    own->pool->done_count++;
    g_cond_broadcast(&own->pool->changed);
    g_mutex_unlock(&own->pool->lock);
    return NULL;
}

pks_tx_pool *pks_tx_pool_start(pks_sender *const *senders, uint32_t count, uint32_t max_threads,
                               GError **error)
{
    pks_tx_pool *pool = g_new0(pks_tx_pool, 1);
    pool->senders = g_ptr_array_new();
    pool->threads = g_new0(tx_thread, MIN(max_threads, count * PKS_MAX_THREADS));
    g_mutex_init(&pool->lock);
    g_cond_init(&pool->changed);
    for (uint32_t i = 0, dealt = 0; i < count; i++) {
        g_ptr_array_add(pool->senders, senders[i]);
        for (uint32_t k = 0; k < senders[i]->options.threads; k++, dealt++) {
            if (dealt < max_threads)
                pool->threads[pool->thread_count++] = (tx_thread){pool, NULL, g_ptr_array_new()};
            g_ptr_array_add(pool->threads[dealt % max_threads].workers, &senders[i]->workers[k]);
        }
    }
    for (tx_thread *own = pool->threads; own < pool->threads + pool->thread_count; own++) {
        if (!(own->thread = pks_thread_start("pks-send", run_thread, own, error))) {
            pks_tx_pool_free(pool);
            return NULL;
        }
    }
    g_mutex_lock(&pool->lock);
    while (pool->ready_count < pool->thread_count)
        g_cond_wait(&pool->changed, &pool->lock);
    g_mutex_unlock(&pool->lock);
    return pool;
}

bool pks_tx_pool_wait(pks_tx_pool *pool, uint64_t timeout_ns)
{
    gint64 deadline_us = g_get_monotonic_time() + (gint64)(timeout_ns / PKS_NS_PER_US);
    g_mutex_lock(&pool->lock);
    while (pool->done_count < pool->thread_count && timeout_ns &&
           g_cond_wait_until(&pool->changed, &pool->lock, deadline_us))
        continue;
    bool is_done = pool->done_count == pool->thread_count;
    g_mutex_unlock(&pool->lock);
    return is_done;
}

void pks_tx_pool_free(pks_tx_pool *pool)
{
    if (!pool)
        return;
    for (guint i = 0; i < pool->senders->len; i++)
        pks_sender_stop(pool->senders->pdata[i]);
    atomic_store(&pool->has_started, true); /* lets threads out that wait for one that never came */
    for (tx_thread *own = pool->threads; own < pool->threads + pool->thread_count; own++) {
        g_clear_pointer(&own->thread, g_thread_join);
        g_ptr_array_unref(own->workers);
    }
    g_mutex_clear(&pool->lock);
    g_cond_clear(&pool->changed);
    g_ptr_array_unref(pool->senders);
    g_free(pool->threads);
    g_free(pool);
}
