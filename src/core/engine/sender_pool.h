/* The threads that run the workers of one or more senders, which all start together. */
#pragma once

#include "engine/sender.h"

typedef struct pks_tx_pool pks_tx_pool;

/* Each worker has a thread of its own, unless there are more than `max_threads`. */
pks_tx_pool *pks_tx_pool_start(pks_sender *const *senders, uint32_t count, uint32_t max_threads,
                               GError **error);

/* True once every worker has ended. */
bool pks_tx_pool_wait(pks_tx_pool *pool, uint64_t timeout_ns);

/* Stops the workers that still run, and waits for them. */
void pks_tx_pool_free(pks_tx_pool *pool);
