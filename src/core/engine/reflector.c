#include "engine/reflector.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "engine/neighbour_frames.h"
#include "engine/receiver.h"
#include "engine/receiver_pool.h"
#include "engine/shared_queue.h"
#include "frame/turn.h"
#include "measure/signature_search.h"

#define BACKLOG_TIMEOUT_NS (250 * PKS_NS_PER_MS)

struct pks_reflector {
    pks_port *port;
    const uint8_t *mac;
    const GArray *addresses;
    bool takes_all;
    uint32_t buffer_bytes;
    pks_rx_pool *pool;
    _Atomic uint64_t frames, bytes, answered, foreign, unsent;
    uint32_t shared_queue_count;
    pks_shared_queue shared_queues[PKS_MAX_THREADS];
};

typedef struct {
    const pks_reflector *reflector;
    const pks_rx_frame *frames[PKS_BATCH_FRAMES];
} turning_batch;

pks_port_needs pks_reflector_port_needs(const pks_port_info *port, uint32_t threads)
{
    return (pks_port_needs){
        .tx_queues = MIN(threads, port->max_tx_queues),
        .rx_queues = threads,
        .max_frame_bytes = MAX(pks_largest_arrival_bytes(port), PKS_NEIGHBOUR_FRAME_BYTES),
        .counts_frames = true,
        .wants_prompt_frames = true,
        .reflects = true,
    };
}

static bool is_to_reflect(const pks_reflector *reflector, const pks_rx_frame *frame)
{
    pks_signature signature;
    pks_signature_place place;
    if (frame->size < PKS_ETH_HEADER_BYTES || frame->captured_bytes < frame->size)
        return false;
    if (pks_signature_find(frame->bytes, frame->size, PKS_ANY_RUN, &signature, &place))
        return true;
    pks_neighbour_message message;
    bool is_unicast = !(frame->bytes[0] & 1);
    return reflector->takes_all && is_unicast &&
           !pks_neighbour_message_parse(frame->bytes, frame->size, &message);
}

static bool fits_going_out(const pks_reflector *reflector, const pks_rx_frame *frame)
{
    return frame->size <= reflector->buffer_bytes &&
           frame->size <= pks_link_max_frame_bytes(&pks_port_get_info(reflector->port)->link, frame->bytes);
}

static void fill_turned(void *context, size_t index, pks_buffer *buffer)
{
    const turning_batch *batch = context;
    buffer->size = batch->frames[index]->size;
    memcpy(buffer->frame, batch->frames[index]->bytes, buffer->size);
    pks_turn_frame(batch->reflector->mac, buffer->frame, buffer->size);
}

static void answer_or_ignore(pks_reflector *reflector, pks_shared_queue *shared, const pks_rx_frame *frame)
{
    uint8_t answer[PKS_NEIGHBOUR_FRAME_BYTES];
    uint32_t size = pks_neighbour_answer(reflector->addresses, reflector->mac, frame->bytes,
                                         frame->captured_bytes, answer);
    if (size && pks_shared_queue_send_frame(shared, answer, size, NULL))
        reflector->answered++;
    else
        reflector->foreign++;
}

static void reflect_batch(void *context, uint32_t queue, const pks_rx_frame *frames, size_t count,
                          GError **error)
{
    pks_reflector *reflector = context;
    pks_shared_queue *shared = &reflector->shared_queues[queue % reflector->shared_queue_count];
    turning_batch batch = {.reflector = reflector};
    size_t wanted = 0, turning = 0;
    for (size_t i = 0; i < count; i++) {
        if (!is_to_reflect(reflector, &frames[i])) {
            answer_or_ignore(reflector, shared, &frames[i]);
            continue;
        }
        wanted++;
        if (fits_going_out(reflector, &frames[i]))
            batch.frames[turning++] = &frames[i];
    }

    size_t sent = turning ? pks_shared_queue_send(shared, turning, fill_turned, &batch, error) : 0;
    uint64_t bytes = 0;
    for (size_t i = 0; i < sent; i++)
        bytes += batch.frames[i]->size;
    reflector->frames += sent;
    reflector->bytes += bytes;
    reflector->unsent += wanted - sent;
}

pks_reflector *pks_reflector_start(pks_port *port, const pks_reflector_options *options, GError **error)
{
    const uint8_t *mac = pks_neighbour_own_mac(port, error);
    if (!mac)
        return NULL;

    g_autoptr(pks_reflector) reflector = g_new(pks_reflector, 1);
    *reflector = (pks_reflector){
        .port = port,
        .mac = mac,
        .addresses = options->addresses,
        .takes_all = options->takes_all,
        .buffer_bytes = pks_largest_arrival_bytes(pks_port_get_info(port)),
        .shared_queue_count = pks_port_tx_queue_count(port),
    };
    for (uint32_t i = 0; i < reflector->shared_queue_count; i++)
        pks_shared_queue_init(&reflector->shared_queues[i], port, i);
    pks_rx_source source = {port, options->cpus, reflect_batch, reflector, .sends = true};
    reflector->pool = pks_rx_pool_start(&source, 1, PKS_MAX_THREADS, error);
    return reflector->pool ? g_steal_pointer(&reflector) : NULL;
}

bool pks_reflector_wait(pks_reflector *reflector, uint64_t timeout_ns)
{
    return pks_rx_pool_wait(reflector->pool, timeout_ns);
}

pks_reflector_counts pks_reflector_read(pks_reflector *reflector)
{
    pks_port_counters port;
    pks_port_read_counters(reflector->port, &port);
    return (pks_reflector_counts){
        .frames = reflector->frames,
        .bytes = reflector->bytes,
        .answered = reflector->answered,
        .foreign = reflector->foreign,
        .tester_drops = reflector->unsent + port.rx_dropped,
    };
}

bool pks_reflector_finish(pks_reflector *reflector, GError **error)
{
    if (reflector->pool)
        pks_rx_pool_catch_up(reflector->pool, BACKLOG_TIMEOUT_NS);
    bool is_well = pks_rx_pool_stop(g_steal_pointer(&reflector->pool), error);
    for (uint32_t i = 0; i < reflector->shared_queue_count; i++)
        pks_shared_queue_clear(&reflector->shared_queues[i]);
    return is_well;
}

void pks_reflector_free(pks_reflector *reflector)
{
    if (!reflector)
        return;
    pks_reflector_finish(reflector, NULL);
    g_free(reflector);
}
