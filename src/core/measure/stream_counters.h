/* What one receive queue has counted of one stream. */
#pragma once

#include "base/divisor.h"
#include "measure/flow_table.h"
#include "measure/histogram.h"
#include "measure/inspect.h"
#include "measure/loss/tracker.h"
#include "measure/signature.h"

/* Delays on either side of one frame's. Their spread is then as fine on a long path as on a short one, and
 * needs no shared clock. */
typedef struct {
    uint32_t centre_ticks;
    pks_histogram above, below;
} pks_delay_spread;

typedef struct {
    pks_rx_counts counts;
    uint64_t unnamed; /* frames with a damaged signature, which cannot be trusted to say which they are */
    uint64_t first_frame_ns, last_frame_ns;
    uint32_t period_frames;   /* see pks_tracker_note_period */
    pks_delay_spread *spread; /* NULL unless PDV is measured */
    GArray *endpoints;        /* NULL unless they are noted */
    pks_histogram latency, jitter;
} pks_stream_counters;

pks_stream_counters *pks_stream_counters_new(uint32_t precision_bits);
void pks_stream_counters_free(pks_stream_counters *counters);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_stream_counters, pks_stream_counters_free)

/* Counters that are merged must have one centre. */
void pks_stream_counters_measure_pdv(pks_stream_counters *counters, uint32_t centre_ticks);

void pks_stream_counters_merge(pks_stream_counters *into, const pks_stream_counters *from);
pks_rx_stream pks_stream_counters_summarise(const pks_stream_counters *counters);

/* Thousands of streams do not fit the cache. */
static inline void pks_stream_counters_prefetch(const pks_stream_counters *counters)
{
    for (size_t at = 0; counters && at < sizeof *counters; at += 64)
        __builtin_prefetch((const char *)counters + at);
}

static inline int64_t pks_delay_wraps(int64_t delay_ticks)
{
    return (delay_ticks - INT32_MIN) >> 32;
}

/* Two frames of a flow were so many apart. */
static inline void pks_stream_counters_note_distance(pks_stream_counters *counters, uint32_t distance)
{
    uint32_t period = counters->period_frames;
    if (G_UNLIKELY(distance != period && period != 1 && (!period || distance % period)))
        counters->period_frames = (uint32_t)pks_common_divisor(distance, period);
}

/* RFC 4737's reordering and RFC 3393's variation. */
static inline void pks_stream_counters_follow_flow(pks_stream_counters *counters,
                                                   const pks_test_frame *test_frame, pks_flow_state *flow)
{
    pks_flow_state before = *flow;
    *flow = (pks_flow_state){test_frame->flow - (uint64_t)pks_delay_wraps(test_frame->delay_ticks),
                             (uint32_t)test_frame->sequence, (uint32_t)test_frame->delay_ticks};
    if (G_UNLIKELY(!before.flow))
        return;
    uint32_t change = flow->delay_ticks - before.delay_ticks, distance = flow->sequence - before.sequence;
    int64_t wraps = (int64_t)(before.flow - flow->flow);
    int64_t long_change =
        wraps * PKS_SIGNATURE_WRAP_TICKS + (int32_t)flow->delay_ticks - (int32_t)before.delay_ticks;
    pks_histogram_add(&counters->jitter, G_LIKELY(wraps == 0) ? MIN(change, -change) : ABS(long_change));
    if (G_UNLIKELY(-distance < test_frame->overtaken_by)) {
        counters->counts.reordered++;
        flow->sequence = before.sequence;
    } else {
        pks_stream_counters_note_distance(counters, distance);
    }
}

static inline void pks_stream_counters_add_delays(pks_stream_counters *counters, int64_t delay_ticks,
                                                  uint64_t frames, bool shares_clock)
{
    if (shares_clock)
        pks_histogram_repeat(&counters->latency, delay_ticks, frames);
    if (counters->spread) {
        int64_t offset = (int32_t)((uint32_t)delay_ticks - counters->spread->centre_ticks) +
                         pks_delay_wraps(delay_ticks) * PKS_SIGNATURE_WRAP_TICKS;
        pks_histogram_repeat(offset < 0 ? &counters->spread->below : &counters->spread->above, ABS(offset),
                             frames);
    }
}

/* For the first copy of a frame whose payload is intact. */
static inline void pks_stream_counters_add(pks_stream_counters *counters, const pks_test_frame *test_frame,
                                           bool shares_clock)
{
    counters->counts.frames++;
    counters->counts.bytes += test_frame->size;
    if (G_UNLIKELY(test_frame->health != PKS_FRAME_INTACT)) {
        counters->counts.altered += test_frame->health == PKS_FRAME_ALTERED;
        counters->counts.unchecked += test_frame->health != PKS_FRAME_ALTERED;
        counters->counts.partial += test_frame->health == PKS_FRAME_PARTIAL;
    }
    pks_stream_counters_add_delays(counters, test_frame->delay_ticks, 1, shares_clock);
}

/* pks_stream_counters_add and pks_stream_counters_follow_flow for each frame. The table has room for as many
 * new flows. */
void pks_stream_counters_add_train(pks_stream_counters *counters, const pks_train *train,
                                   pks_flow_table *flows, bool shares_clock);
