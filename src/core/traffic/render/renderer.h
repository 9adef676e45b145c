/* Writes one worker's frames into a port's buffers. */
#pragma once

#include "traffic/render/stock.h"
#include "traffic/schedule/schedule.h"

typedef struct pks_renderer pks_renderer;

pks_renderer *pks_renderer_new(const pks_program *program, uint32_t worker, uint32_t workers,
                               pks_stock *stock);
void pks_renderer_free(pks_renderer *renderer);

/* Renders slots `first` and on into buffers[first] and on, and returns the slot that it stopped at, which is
 * short of the end only for want of buffers. A signed frame has its signature_offset set, and the caller
 * writes the signature there; in any other frame that offset is 0. */
size_t pks_render(pks_renderer *renderer, const pks_slots *slots, size_t first, pks_buffer **buffers);
