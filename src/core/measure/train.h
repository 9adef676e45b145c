/* Frames of one lane that came in order, in one batch, each with an intact signature at its very end. Nearly
 * all frames are such, and are far quicker to check and count together, a column at a time. A train is taken
 * whole or not at all: if anything is amiss with one of its frames, each is looked at on its own. */
#pragma once

#include "measure/signature.h"
#include "port/port.h"

enum {
    PKS_MIN_TRAIN_FRAMES = 4 /* fewer are quicker one by one */
};

typedef struct {
    _Alignas(32) const uint8_t *frames[PKS_BATCH_FRAMES];
    uint64_t flows[PKS_BATCH_FRAMES]; /* checking sets them, as pks_shape_find_flow would */
    uint32_t sizes[PKS_BATCH_FRAMES];
    uint32_t sequences[PKS_BATCH_FRAMES]; /* their low bits */
    int32_t delays_ticks[PKS_BATCH_FRAMES];

    uint32_t count, stream, worker, workers;
    uint32_t min_size, max_size;
    uint64_t bytes;
    uint64_t first_sequence; /* as the signature has it; pks_tracker_awaits makes it whole */
    uint64_t latest_ns;
} pks_train;

/* A batch, of which sets of frames are given as a bit for each. */
typedef struct {
    pks_train all;                    /* its columns hold every frame */
    uint32_t lanes[PKS_BATCH_FRAMES]; /* as pks_signatures_read gives them */
    const pks_rx_frame *frames;
    uint32_t count;
} pks_batch_columns;

/* Gives the frames that end in an intact signature of the run. */
uint64_t pks_batch_read(pks_batch_columns *batch, const pks_rx_frame *frames, uint32_t count, uint32_t run_id,
                        uint32_t workers);

/* Sorts neighbouring frames of that kind by lane. Gives how many lanes have enough of them for a train. */
uint32_t pks_batch_sort(const pks_batch_columns *batch, uint64_t neighbours,
                        uint64_t lanes[PKS_BATCH_FRAMES]);

/* One of those lanes, in the batch itself or in `room`. NULL if its frames are out of order. */
pks_train *pks_batch_make_train(pks_batch_columns *batch, uint64_t lane, pks_train *room);

static inline uint64_t pks_train_sequence(const pks_train *train, size_t frame)
{
    return train->first_sequence + (train->sequences[frame] - train->sequences[0]);
}

/* What a flow's hash starts from. Each worker's frames of a flow count as a flow, since the workers race. */
static inline uint64_t pks_flow_seed(uint32_t stream, uint32_t worker)
{
    return ((uint64_t)stream * PKS_MAX_THREADS + worker) * UINT64_C(0xd6e8feb86659fd93);
}
