/* What one receive queue has counted of one stream. Order and delay variation are judged inside a queue,
 * because the order between two queues is made by this host and not by the link. */
#pragma once

#include "measure/histogram.h"
#include "measure/inspect.h"
#include "measure/ledger.h"

typedef struct {
    uint64_t next; /* RFC 4737's NextExp */
    int32_t delay_ticks;
    bool has_delay;
} pks_tally_lane;

typedef struct {
    pks_rx_counts counts;
    uint64_t first_frame_ns, last_frame_ns;
    pks_histogram latency, jitter;
    pks_tally_lane lanes[]; /* one for each sending worker */
} pks_tally;

pks_tally *pks_tally_new(uint32_t workers, uint32_t precision_bits);
void pks_tally_free(pks_tally *tally);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_tally, pks_tally_free)

void pks_tally_merge(pks_tally *into, const pks_tally *from);
pks_rx_stream pks_tally_summarise(const pks_tally *tally);

/* Thousands of streams do not fit the cache. */
static inline void pks_tally_prefetch(const pks_tally *tally)
{
    for (size_t at = 0; tally && at <= sizeof *tally; at += 64)
        __builtin_prefetch((const char *)tally + at);
}

/* For the first copy of a frame. */
static inline void pks_tally_add(pks_tally *tally, const pks_sighting *sighting, bool shares_clock)
{
    pks_tally_lane *lane = &tally->lanes[sighting->worker];
    bool is_in_order = sighting->sequence >= lane->next;
    lane->next = MAX(lane->next, sighting->sequence + 1);
    tally->counts.reordered += !is_in_order;
    if (G_UNLIKELY(tally->first_frame_ns == 0))
        tally->first_frame_ns = sighting->time_ns;
    tally->last_frame_ns = sighting->time_ns;

    if (G_UNLIKELY(sighting->health == PKS_FRAME_CORRUPTED)) {
        tally->counts.corrupted++;
        return;
    }
    tally->counts.frames++;
    tally->counts.bytes += sighting->size;
    if (G_UNLIKELY(sighting->health != PKS_FRAME_INTACT)) {
        tally->counts.unchecked++;
        tally->counts.partial += sighting->health == PKS_FRAME_PARTIAL;
    }

    if (shares_clock)
        pks_histogram_add(&tally->latency, sighting->delay_ticks);
    if (G_LIKELY(lane->has_delay)) {
        uint32_t change = (uint32_t)sighting->delay_ticks - (uint32_t)lane->delay_ticks;
        pks_histogram_add(&tally->jitter, (int32_t)MIN(MIN(change, -change), INT32_MAX));
    }
    lane->delay_ticks = sighting->delay_ticks;
    lane->has_delay = true;
}
