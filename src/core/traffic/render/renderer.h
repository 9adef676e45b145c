/* Writes one worker's frames into a port's buffers. */
#pragma once

#include "traffic/render/buffer_cache.h"
#include "traffic/schedule/schedule.h"

typedef struct pks_renderer pks_renderer;

/* The frames of a pks_slots. */
typedef struct {
    _Alignas(PKS_LINE_BYTES) pks_buffer *buffers[PKS_BATCH_FRAMES];
    uint64_t sequences[PKS_BATCH_FRAMES]; /* among this worker's frames of the stream, from 0 */
    uint32_t sizes[PKS_BATCH_FRAMES];
    size_t count;
} pks_batch;

pks_renderer *pks_renderer_new(const pks_program *program, uint32_t worker, uint32_t workers,
                               pks_buffer_cache *cache);
void pks_renderer_free(pks_renderer *renderer);

/* Renders the slots from batch->count on, and moves that to their end, or short of it for want of buffers. A
 * signed frame has its signature_offset set, and the caller writes the signature there; in any other frame
 * that offset is 0. */
void pks_render(pks_renderer *renderer, const pks_slots *slots, pks_batch *batch);
