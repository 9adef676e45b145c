#include "measure/loss/outage.h"

#include "measure/results.h"

enum {
    MAX_CLUSTERS = 4096
};

struct pks_flow_outage {
    uint64_t next, run; /* the flow's frame after its last lost one, and how many it had lost in a row */
};

void pks_outages_clear(pks_outages *outages)
{
    g_clear_pointer(&outages->flows, g_free);
    g_clear_pointer(&outages->clusters, g_array_unref);
}

static void follow_period(pks_outages *outages, uint32_t period_frames, uint32_t *room)
{
    *room += outages->flows ? outages->period_frames : 0;
    g_clear_pointer(&outages->flows, g_free);
    outages->period_frames = period_frames;
    if (period_frames > 1 && period_frames <= MIN(*room, PKS_MAX_FLOWS)) {
        outages->flows = g_new0(struct pks_flow_outage, period_frames);
        *room -= period_frames;
    }
}

/* NULL if there is no room for a new one. */
static pks_loss_cluster *cluster_of(pks_outages *outages, uint64_t first, uint32_t period_frames,
                                    uint32_t *room)
{
    GArray *all = outages->clusters = outages->clusters ?: g_array_new(false, true, sizeof(pks_loss_cluster));
    pks_loss_cluster *last = all->len ? &g_array_index(all, pks_loss_cluster, all->len - 1) : NULL;
    if (last && first - last->end < MAX(period_frames, 1))
        return last;
    if (all->len == MAX_CLUSTERS || *room == 0)
        return NULL;
    --*room;
    g_array_append_val(all, ((pks_loss_cluster){.first = first, .period_frames = MAX(period_frames, 1)}));
    return &g_array_index(all, pks_loss_cluster, all->len - 1);
}

void pks_outages_add(pks_outages *outages, uint64_t first, uint64_t count, uint32_t period_frames,
                     uint32_t *room)
{
    if (first != outages->block_end)
        outages->block_start = first;
    outages->block_end = first + count;
    outages->longest_block = MAX(outages->longest_block, outages->block_end - outages->block_start);

    pks_loss_cluster *cluster = cluster_of(outages, first, period_frames, room) ?: &(pks_loss_cluster){0};
    cluster->end = first + count;
    cluster->lost += count;
    cluster->frames = MAX(cluster->frames, (double)(cluster->end - cluster->first));
    if (period_frames != outages->period_frames)
        follow_period(outages, period_frames, room);
    for (uint64_t i = 0; outages->flows && i < MIN(count, period_frames); i++) {
        struct pks_flow_outage *flow = &outages->flows[(first + i) % period_frames];
        uint64_t lost = (count - i - 1) / period_frames + 1;
        cluster->flows += flow->next < cluster->first + period_frames;
        flow->run = lost + (flow->next == first + i ? flow->run : 0);
        flow->next = first + i + lost * period_frames;
        if (flow->run > 1 && cluster->lost < cluster->end - cluster->first)
            cluster->frames = MAX(cluster->frames, ((double)flow->run - 0.5) * period_frames);
        if (flow->run * period_frames > outages->longest_run * outages->longest_run_period) {
            outages->longest_run = flow->run;
            outages->longest_run_period = period_frames;
        }
    }
    if (!outages->flows)
        cluster->flows = period_frames == 1 ? 1 : (uint32_t)MIN(cluster->lost, UINT32_MAX);
}

/* An outage that takes n frames of its worst flow lasted between n - 1 and n of that flow's gaps. */
double pks_outages_longest_of_a_flow(const pks_outages *outages)
{
    if (outages->longest_run > 1 &&
        (outages->longest_run - 1) * outages->longest_run_period >= outages->longest_block)
        return ((double)outages->longest_run - 0.5) * (double)outages->longest_run_period;
    return outages->longest_block > 1 ? (double)outages->longest_block - 0.5 : 0;
}
