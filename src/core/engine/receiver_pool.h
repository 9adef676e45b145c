/* The threads that read the receive queues of one or more ports, and hand batches of frames to functions. */
#pragma once

#include "port/port.h"

typedef struct pks_rx_pool pks_rx_pool;

/* Called by the queue's thread with 1 to PKS_BATCH_FRAMES frames. Setting *error ends that thread. */
typedef void (*pks_rx_handler)(void *context, uint32_t queue, const pks_rx_frame *frames, size_t count,
                               GError **error);

typedef struct {
    pks_port *port;
    const char *cpus; /* may be NULL */
    pks_rx_handler handler;
    void *context;
    bool is_favoured;   /* over other programs */
    bool outlasts_link; /* a port that is taken down has not failed */
    bool sends;         /* its handler does */
} pks_rx_source;

/* Each queue has a pinned thread of its own, unless there are more than `max_threads`. It returns once the
 * frames that were waiting have been handled. */
pks_rx_pool *pks_rx_pool_start(const pks_rx_source *sources, uint32_t count, uint32_t max_threads,
                               GError **error);

/* Sleeps; true at once if a thread has failed. */
bool pks_rx_pool_wait(pks_rx_pool *pool, uint64_t timeout_ns);

/* Waits until every thread has found its queue empty, or has failed; false if the time ran out first. */
bool pks_rx_pool_catch_up(pks_rx_pool *pool, uint64_t timeout_ns);

/* The time so far for which threads stood still, in stalls of over 6 ms. */
uint64_t pks_rx_pool_stalled_ns(const pks_rx_pool *pool);

/* 99 frames in 100 were read no longer than this after their queue was last looked at, to a power of two. */
uint64_t pks_rx_pool_usual_turn_ns(const pks_rx_pool *pool);

/* Ends the threads and frees the pool, which may be NULL. False if a thread had failed. */
bool pks_rx_pool_stop(pks_rx_pool *pool, GError **error);
