/* Deals a replay's flows to workers, so that each flow stays in order. Both directions of a conversation are
 * one flow. */
#pragma once

#include "traffic/replay/replay.h"

enum {
    PKS_MAX_FLOW_SHARES = 1024
};

/* A share is the flows of one hash. One block, for g_free. */
typedef struct {
    uint32_t count;
    uint32_t frames[PKS_MAX_FLOW_SHARES]; /* in each, the largest first */
    pks_divisor pass_frames;
    uint16_t of_frame[];
} pks_flow_shares;

typedef struct {
    const pks_flow_shares *shares;
    uint8_t workers[PKS_MAX_FLOW_SHARES];
} pks_flow_deal;

/* Why one worker must send all of it; NULL if it can be shared. */
const char *pks_flow_shares_obstacle(const pks_replay *replay, const pks_stream_spec *spec);

pks_flow_shares *pks_flow_shares_new(const pks_replay *replay);

/* As evenly as it can. No worker is left out unless there are fewer shares. The caller frees it. */
pks_flow_deal *pks_flow_shares_deal(const pks_flow_shares *shares, uint32_t workers);

static inline uint32_t pks_flow_deal_worker_of(const pks_flow_deal *deal, uint64_t frame_number)
{
    return deal->workers[deal->shares->of_frame[pks_remainder(frame_number, deal->shares->pass_frames)]];
}
