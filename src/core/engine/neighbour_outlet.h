/* Sends frames that no program made (questions, answers and reflections) on a queue that threads may share.
 */
#pragma once

#include "port/port.h"

typedef struct {
    pks_tx_queue *queue;
    const char *port_name;
    GMutex lock;
} pks_outlet;

/* Fills buffer->frame and buffer->size with frame `index` of a batch. */
typedef void (*pks_outlet_fill)(void *context, size_t index, pks_buffer *buffer);

/* The queue is the outlet's until it is cleared. */
void pks_outlet_init(pks_outlet *outlet, pks_port *port, uint32_t tx_queue);
void pks_outlet_clear(pks_outlet *outlet);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(pks_outlet, pks_outlet_clear)

/* Sends up to PKS_BATCH_FRAMES frames and returns how many the port took: fewer if it stayed full. */
size_t pks_outlet_send(pks_outlet *outlet, size_t count, pks_outlet_fill fill, void *context, GError **error);

/* One frame; it is an error if it is empty or the port does not take it. */
bool pks_outlet_send_frame(pks_outlet *outlet, const uint8_t *frame, uint32_t size, GError **error);
