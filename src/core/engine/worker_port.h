/* A worker's dealings with its port: it signs frames, hands them over, counts them, and waits for room. */
#pragma once

#include "engine/worker.h"

/* Offers a batch until the port has taken all its slots or the run is over, and returns how many it took. */
size_t pks_worker_send_batch(pks_worker *worker, const pks_slots *slots, pks_batch *batch);

/* Gives back the buffers in hand, and waits for what was sent to leave. */
void pks_worker_drain(pks_worker *worker);

/* Sets worker->error for a port that has taken nothing for so long. */
void pks_worker_fail_stuck(pks_worker *worker, uint64_t waited_ns);
