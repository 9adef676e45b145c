/* What the judge's files share. */
#pragma once

#include "judge/verdict.h"

typedef struct {
    const pks_evidence *evidence;
    unsigned findings;
    GPtrArray *faults, *doubts;
    unsigned *by_stream; /* may be NULL; the findings about the whole run follow those of the last stream */
    uint32_t subject;    /* the stream that is being judged, or the count of streams */
} pks_judgement;

#define PKS_JUDGE_EACH_STREAM(j)                                                                             \
    for ((j)->subject = 0; (j)->subject < (j)->evidence->tx->stream_count; (j)->subject++)

G_GNUC_PRINTF(3, 4) void pks_find(pks_judgement *j, pks_finding finding, const char *format, ...);

/* Loss, damage, copies and order. `is_unbroken`: the run went on to its end or was stopped in good order. */
void pks_judge_delivery(pks_judgement *j, bool is_unbroken);
void pks_judge_delays(pks_judgement *j, uint32_t stream);

/* Frames of a stream that were lost, corrupted or altered, beyond its limit. */
uint64_t pks_excess_loss(const pks_evidence *evidence, uint32_t stream);

/* Those that --max-outage judges by their length, and not as loss. */
uint64_t pks_lost_in_outages(const pks_evidence *e, uint32_t stream);
bool pks_may_be_untimed_outage(const pks_evidence *e, uint32_t stream);
void pks_judge_outages(pks_judgement *j, uint32_t stream);
