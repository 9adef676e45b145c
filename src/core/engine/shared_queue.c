#include "engine/shared_queue.h"

#include "base/clock.h"

#define FULL_QUEUE_TIMEOUT_NS (200 * PKS_NS_PER_MS)

void pks_shared_queue_init(pks_shared_queue *shared, pks_port *port, uint32_t tx_queue)
{
    *shared = (pks_shared_queue){
        .queue = pks_port_tx_queue(port, tx_queue),
        .port_name = pks_port_get_info(port)->link.name,
    };
    g_mutex_init(&shared->lock);
}

/* The clock is read only once the queue has been found full. */
static bool may_wait_on(uint64_t *deadline_ns)
{
    uint64_t now_ns = pks_monotonic_ns();
    if (*deadline_ns == 0)
        *deadline_ns = now_ns + FULL_QUEUE_TIMEOUT_NS;
    return now_ns < *deadline_ns;
}

void pks_shared_queue_clear(pks_shared_queue *shared)
{
    pks_tx_queue *queue = shared->queue;
    if (!queue)
        return;
    for (uint64_t deadline_ns = 0; !queue->ops->drain(queue) && may_wait_on(&deadline_ns);)
        g_thread_yield();
    g_mutex_clear(&shared->lock);
    shared->queue = NULL;
}

static size_t take_buffers(pks_tx_queue *queue, pks_buffer **buffers, size_t count, uint64_t *deadline_ns)
{
    size_t taken = queue->ops->take(queue, buffers, count);
    while (taken < count && may_wait_on(deadline_ns)) {
        queue->ops->drain(queue);
        taken += queue->ops->take(queue, buffers + taken, count - taken);
    }
    return taken;
}

size_t pks_shared_queue_send(pks_shared_queue *shared, size_t count, pks_shared_queue_fill fill,
                             void *context, GError **error)
{
    pks_tx_queue *queue = shared->queue;
    pks_buffer *buffers[PKS_BATCH_FRAMES];
    uint64_t deadline_ns = 0;
    g_mutex_lock(&shared->lock);

    size_t taken = take_buffers(queue, buffers, count, &deadline_ns);
    for (size_t i = 0; i < taken; i++) {
        /* Or a sender would take the buffer to hold its payload still. */
        buffers[i]->body_tag = 0;
        buffers[i]->signature_offset = 0;
        fill(context, i, buffers[i]);
    }

    size_t sent = 0;
    GError *failure = NULL;
    while (sent < taken) {
        sent += queue->ops->send(queue, buffers + sent, taken - sent, &failure);
        if (failure || (sent < taken && !may_wait_on(&deadline_ns)))
            break;
    }
    queue->ops->give_back(queue, buffers + sent, taken - sent);
    g_mutex_unlock(&shared->lock);
    if (failure)
        g_propagate_error(error, failure);
    return sent;
}

typedef struct {
    const uint8_t *bytes;
    uint32_t size;
} one_frame;

static void copy_frame(void *context, G_GNUC_UNUSED size_t index, pks_buffer *buffer)
{
    const one_frame *frame = context;
    memcpy(buffer->frame, frame->bytes, frame->size);
    buffer->size = frame->size;
}

bool pks_shared_queue_send_frame(pks_shared_queue *shared, const uint8_t *frame, uint32_t size,
                                 GError **error)
{
    if (size == 0)
        return pks_fail_system(error, "a frame for %s could not be built; free some memory",
                               shared->port_name);
    GError *failure = NULL;
    size_t sent = pks_shared_queue_send(shared, 1, copy_frame, &(one_frame){frame, size}, &failure);
    if (failure) {
        g_propagate_error(error, failure);
        return false;
    }
    return sent == 1 ||
           pks_fail_system(error, "%s takes no frames; check that its link is up", shared->port_name);
}
