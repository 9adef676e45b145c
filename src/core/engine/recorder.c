#include "engine/recorder.h"

#include "base/clock.h"

enum {
    BATCH_FRAMES = 256
};

static const uint64_t IDLE_NAP_NS = 20 * PKS_NS_PER_US;
/* A port may hold a frame back for a timer tick or two, in case more follow. */
static const uint64_t HOLD_BACK_NS = 25 * PKS_NS_PER_MS;
static const uint64_t LONGEST_DRAIN_NS = 700 * PKS_NS_PER_MS;

void pks_recorder_begin(pks_recorder *recorder)
{
    pks_port_read_counters(recorder->port, &recorder->at_begin);
    for (uint32_t i = 0; i < pks_port_rx_queue_count(recorder->port); i++) {
        pks_rx_queue *queue = pks_port_rx_queue(recorder->port, i);
        if (queue->ops->enter)
            queue->ops->enter(queue);
    }
}

/* Before the drain, so that each frame that is counted has had its chance to be logged. */
static void count_sent_frames(pks_recorder *recorder)
{
    if (!recorder->has_stopped)
        recorder->sent_frames = pks_port_counters_since(recorder->port, &recorder->at_begin).device_tx_frames;
    recorder->has_stopped = true;
}

uint64_t pks_recorder_outgoing_left_out(pks_recorder *recorder)
{
    uint64_t logged = pks_port_counters_since(recorder->port, &recorder->at_begin).rx_outgoing;
    return recorder->sent_frames - MIN(logged, recorder->sent_frames);
}

void pks_recorder_end(pks_recorder *recorder)
{
    count_sent_frames(recorder);
    for (uint32_t i = 0; i < pks_port_rx_queue_count(recorder->port); i++) {
        pks_rx_queue *queue = pks_port_rx_queue(recorder->port, i);
        if (queue->ops->leave)
            queue->ops->leave(queue);
    }
}

bool pks_recorder_is_done(const pks_recorder *recorder)
{
    return (recorder->max_frames && recorder->frames == recorder->max_frames) ||
           pks_log_get_totals(recorder->log)->is_abandoned;
}

static bool record(pks_recorder *recorder, const pks_rx_frame *frame, GError **error)
{
    recorder->frames++;
    recorder->last_frame_ns = frame->time_ns;
    recorder->largest_frame_bytes = MAX(recorder->largest_frame_bytes, frame->size);
    pks_record entry = {.bytes = frame->bytes,
                        .captured_bytes = frame->captured_bytes,
                        .size = frame->size,
                        .time_ns = frame->time_ns};
    return pks_log_write(recorder->log, &entry, error);
}

/* A batch from each queue. Gives how many frames there were. */
static size_t record_round(pks_recorder *recorder, uint64_t timeout_ns, GError **failure)
{
    uint32_t queue_count = pks_port_rx_queue_count(recorder->port);
    size_t total = 0;
    for (uint32_t i = 0; i < queue_count && !*failure && !pks_recorder_is_done(recorder); i++) {
        pks_rx_queue *queue = pks_port_rx_queue(recorder->port, i);
        pks_rx_frame frames[BATCH_FRAMES];
        size_t wanted =
            recorder->max_frames ? MIN(recorder->max_frames - recorder->frames, BATCH_FRAMES) : BATCH_FRAMES;
        /* Waiting on one queue of several would neglect the others. */
        size_t count = queue->ops->receive(queue, frames, wanted, queue_count == 1 ? timeout_ns : 0, failure);
        for (size_t n = 0; n < count && !*failure && record(recorder, &frames[n], failure); n++)
            ;
        total += count;
    }
    if (!total && queue_count > 1)
        pks_sleep_ns(IDLE_NAP_NS);
    return total;
}

/* What is in hand is written even when the port has failed. */
static bool flush(pks_recorder *recorder, GError *failure, GError **error)
{
    pks_log_flush(recorder->log, failure ? NULL : &failure);
    if (failure)
        g_propagate_error(error, failure);
    return !failure;
}

bool pks_recorder_run(pks_recorder *recorder, uint64_t time_ns, GError **error)
{
    GError *failure = NULL;
    uint64_t now_ns = pks_monotonic_ns(), end_ns = now_ns + time_ns;
    for (; now_ns < end_ns && !failure && !pks_recorder_is_done(recorder); now_ns = pks_monotonic_ns())
        record_round(recorder, end_ns - now_ns, &failure);
    return flush(recorder, failure, error);
}

bool pks_recorder_drain(pks_recorder *recorder, GError **error)
{
    GError *failure = NULL;
    count_sent_frames(recorder);
    uint64_t stopped_utc_ns = pks_utc_ns(), started_ns = pks_monotonic_ns();
    while (!failure && !pks_recorder_is_done(recorder)) {
        uint64_t elapsed_ns = pks_monotonic_ns() - started_ns;
        bool is_empty = !record_round(recorder, PKS_NS_PER_MS, &failure);
        bool has_caught_up = is_empty || recorder->last_frame_ns > stopped_utc_ns;
        if ((has_caught_up && elapsed_ns > HOLD_BACK_NS) || elapsed_ns > LONGEST_DRAIN_NS)
            break;
    }
    return flush(recorder, failure, error);
}
