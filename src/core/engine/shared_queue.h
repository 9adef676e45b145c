/* Sends frames that no program made (questions, answers and reflections) on a queue that threads may share.
 */
#pragma once

#include "port/port.h"

typedef struct {
    pks_tx_queue *queue;
    const char *port_name;
    GMutex lock;
} pks_shared_queue;

/* Fills buffer->frame and buffer->size with frame `index` of a batch. */
typedef void (*pks_shared_queue_fill)(void *context, size_t index, pks_buffer *buffer);

/* It has the port's queue until it is cleared. */
void pks_shared_queue_init(pks_shared_queue *shared, pks_port *port, uint32_t tx_queue);
void pks_shared_queue_clear(pks_shared_queue *shared);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(pks_shared_queue, pks_shared_queue_clear)

/* Sends up to PKS_BATCH_FRAMES frames and returns how many the port took: fewer if it stayed full. */
size_t pks_shared_queue_send(pks_shared_queue *shared, size_t count, pks_shared_queue_fill fill,
                             void *context, GError **error);

/* One frame; it is an error if it is empty or the port does not take it. */
bool pks_shared_queue_send_frame(pks_shared_queue *shared, const uint8_t *frame, uint32_t size,
                                 GError **error);
