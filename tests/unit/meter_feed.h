/* Feeds a meter with frames made by hand. */
#pragma once

#include "base/clock.h"
#include "measure/meter.h"
#include "measure/signature.h"

enum {
    FRAME_BYTES = 80,
    PAYLOAD_START = 42,
    RUN_ID = 77,
    MAX_STREAMS = 4,
    MAX_WORKERS = 5,
    MAX_QUEUES = 3,
    FRAMES = 6000, /* of each stream */
    GAP_NS = 1000,
};

#define EPOCH_NS (UINT64_C(1800000000) * PKS_NS_PER_S)

static uint8_t blank_frame[FRAME_BYTES];

typedef struct {
    pks_signature signature;
    uint32_t queue;
    uint32_t flipped_bit; /* 0: none */
    uint8_t flow;
    uint64_t arrival_ns;
} arrival;

static inline void feed(pks_meter *meter, const arrival *sent)
{
    uint8_t bytes[FRAME_BYTES];
    memcpy(bytes, blank_frame, FRAME_BYTES);
    bytes[PKS_ETH_TYPE_OFFSET - 1] = sent->flow;
    pks_signature_write(bytes + FRAME_BYTES - PKS_SIGNATURE_BYTES, &sent->signature);
    if (sent->flipped_bit)
        bytes[sent->flipped_bit / 8] ^= (uint8_t)(1 << sent->flipped_bit % 8);
    pks_meter_count(meter, sent->queue, &(pks_rx_frame){bytes, FRAME_BYTES, FRAME_BYTES, sent->arrival_ns},
                    1);
}

static inline void feed_one(pks_meter *meter, uint32_t stream, uint64_t sequence, int64_t delay_ns)
{
    uint64_t sent_ns = EPOCH_NS + sequence * 16;
    feed(meter,
         &(arrival){{RUN_ID, stream, 0, 1, sequence, sent_ns}, .arrival_ns = sent_ns + (uint64_t)delay_ns});
}

static inline pks_meter *plain_meter(bool shares_clock, size_t window_bytes)
{
    return pks_meter_new(&(pks_rx_setup){.run_id = RUN_ID, .shares_clock = shares_clock}, 2, window_bytes);
}

static inline pks_rx_results *finish_after(pks_meter *meter, uint64_t frames)
{
    g_autoptr(pks_sent) sent = pks_sent_new(1, 1);
    sent->frames[0] = frames;
    sent->elapsed_ns = frames * 16;
    return pks_meter_finish(meter, sent);
}

static inline void make_blank_frame(void)
{
    pks_stack stack;
    pks_stack_parse("eth/ip/udp", &stack, NULL);
    g_autoptr(pks_frame) frame = pks_frame_build(&stack, &(pks_edits){.size = FRAME_BYTES}, NULL);
    memcpy(blank_frame, frame->bytes, FRAME_BYTES);
}
