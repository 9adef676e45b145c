#include "port/rx_trim.h"

#include "port/filter.h"

typedef struct {
    pks_rx_queue queue;
    pks_rx_queue *source;
    const pks_rx_trim *trim;
} trimmed_queue;

struct pks_rx_trim {
    pks_filter *filter; /* may be NULL */
    uint32_t snap_bytes;
    trimmed_queue queues[PKS_MAX_THREADS];
};

static void enter(pks_rx_queue *queue)
{
    pks_rx_queue *source = ((trimmed_queue *)queue)->source;
    if (source->ops->enter)
        source->ops->enter(source);
}

static void leave(pks_rx_queue *queue)
{
    pks_rx_queue *source = ((trimmed_queue *)queue)->source;
    if (source->ops->leave)
        source->ops->leave(source);
}

static size_t receive(pks_rx_queue *queue, pks_rx_frame *frames, size_t max, uint64_t timeout_ns,
                      GError **error)
{
    const trimmed_queue *trimmed = (trimmed_queue *)queue;
    const pks_rx_trim *trim = trimmed->trim;
    size_t count = trimmed->source->ops->receive(trimmed->source, frames, max, timeout_ns, error), kept = 0;
    for (size_t i = 0; i < count; i++) {
        pks_rx_frame frame = frames[i];
        if (trim->filter && !pks_filter_accepts(trim->filter, &frame))
            continue;
        if (trim->snap_bytes)
            frame.captured_bytes = MIN(frame.captured_bytes, trim->snap_bytes);
        frames[kept++] = frame;
    }
    return kept;
}

pks_rx_trim *pks_rx_trim_new(const pks_port_needs *needs, GError **error)
{
    pks_rx_trim *trim = g_new0(pks_rx_trim, 1);
    trim->snap_bytes = needs->snap_bytes;
    if (needs->rx_filter &&
        !(trim->filter = pks_filter_new(needs->rx_filter, PKS_RX_INCOMING, PKS_MAX_RECORD_BYTES, error)))
        g_clear_pointer(&trim, g_free);
    return trim;
}

void pks_rx_trim_wrap(pks_rx_trim *trim, pks_port *port)
{
    static const pks_rx_ops ops = {.enter = enter, .leave = leave, .receive = receive};
    if (!trim->filter && !trim->snap_bytes)
        return;
    for (uint32_t i = 0; i < port->rx_queue_count; i++) {
        trim->queues[i] = (trimmed_queue){{&ops}, port->rx_queues[i], trim};
        port->rx_queues[i] = &trim->queues[i].queue;
    }
}

void pks_rx_trim_free(pks_rx_trim *trim)
{
    if (trim)
        pks_filter_free(trim->filter);
    g_free(trim);
}
