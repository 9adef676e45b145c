/* What one receive queue has counted of one stream. */
#pragma once

#include "base/divisor.h"
#include "measure/flow_table.h"
#include "measure/histogram.h"
#include "measure/inspect.h"
#include "measure/ledger.h"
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
    uint32_t period_frames;   /* see pks_ledger_note_period */
    pks_delay_spread *spread; /* NULL unless PDV is measured */
    GArray *endpoints;        /* NULL unless they are noted */
    pks_histogram latency, jitter;
} pks_tally;

pks_tally *pks_tally_new(uint32_t precision_bits);
void pks_tally_free(pks_tally *tally);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_tally, pks_tally_free)

/* Tallies that are merged must have one centre. */
void pks_tally_measure_pdv(pks_tally *tally, uint32_t centre_ticks);

void pks_tally_merge(pks_tally *into, const pks_tally *from);
pks_rx_stream pks_tally_summarise(const pks_tally *tally);

/* Thousands of streams do not fit the cache. */
static inline void pks_tally_prefetch(const pks_tally *tally)
{
    for (size_t at = 0; tally && at < sizeof *tally; at += 64)
        __builtin_prefetch((const char *)tally + at);
}

static inline int64_t pks_delay_wraps(int64_t delay_ticks)
{
    return (delay_ticks - INT32_MIN) >> 32;
}

/* Two frames of a flow were so many apart. */
static inline void pks_tally_note_distance(pks_tally *tally, uint32_t distance)
{
    uint32_t period = tally->period_frames;
    if (G_UNLIKELY(distance != period && period != 1 && (!period || distance % period)))
        tally->period_frames = (uint32_t)pks_common_divisor(distance, period);
}

/* RFC 4737's reordering and RFC 3393's variation. */
static inline void pks_tally_follow_flow(pks_tally *tally, const pks_sighting *sighting, pks_flow_state *flow)
{
    pks_flow_state before = *flow;
    *flow = (pks_flow_state){sighting->flow - (uint64_t)pks_delay_wraps(sighting->delay_ticks),
                             (uint32_t)sighting->sequence, (uint32_t)sighting->delay_ticks};
    if (G_UNLIKELY(!before.flow))
        return;
    uint32_t change = flow->delay_ticks - before.delay_ticks, distance = flow->sequence - before.sequence;
    int64_t wraps = (int64_t)(before.flow - flow->flow);
    int64_t long_change =
        wraps * PKS_SIGNATURE_WRAP_TICKS + (int32_t)flow->delay_ticks - (int32_t)before.delay_ticks;
    pks_histogram_add(&tally->jitter, G_LIKELY(wraps == 0) ? MIN(change, -change) : ABS(long_change));
    if (G_UNLIKELY(-distance < sighting->overtaken_by)) {
        tally->counts.reordered++;
        flow->sequence = before.sequence;
    } else {
        pks_tally_note_distance(tally, distance);
    }
}

static inline void pks_tally_add_delays(pks_tally *tally, int64_t delay_ticks, uint64_t frames,
                                        bool shares_clock)
{
    if (shares_clock)
        pks_histogram_repeat(&tally->latency, delay_ticks, frames);
    if (tally->spread) {
        int64_t offset = (int32_t)((uint32_t)delay_ticks - tally->spread->centre_ticks) +
                         pks_delay_wraps(delay_ticks) * PKS_SIGNATURE_WRAP_TICKS;
        pks_histogram_repeat(offset < 0 ? &tally->spread->below : &tally->spread->above, ABS(offset), frames);
    }
}

/* For the first copy of a frame whose payload is intact. */
static inline void pks_tally_add(pks_tally *tally, const pks_sighting *sighting, bool shares_clock)
{
    tally->counts.frames++;
    tally->counts.bytes += sighting->size;
    if (G_UNLIKELY(sighting->health != PKS_FRAME_INTACT)) {
        tally->counts.altered += sighting->health == PKS_FRAME_ALTERED;
        tally->counts.unchecked += sighting->health != PKS_FRAME_ALTERED;
        tally->counts.partial += sighting->health == PKS_FRAME_PARTIAL;
    }
    pks_tally_add_delays(tally, sighting->delay_ticks, 1, shares_clock);
}

/* pks_tally_add and pks_tally_follow_flow for each frame. The table has room for as many new flows. */
void pks_tally_add_train(pks_tally *tally, const pks_train *train, pks_flow_table *flows, bool shares_clock);
