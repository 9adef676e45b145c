#include "measure/loss/losses.h"

#include <math.h>

#include "base/divisor.h"
#include "measure/flows.h"
#include "measure/loss/outage.h"

struct pks_losses {
    uint32_t stream, workers;
    uint32_t *room;
    uint64_t start_ns, last_end;
    uint32_t flow_count;
    pks_groups groups;
    uint64_t *by_flow, *by_group;
    pks_outages lanes[];
};

static uint32_t take_room(uint32_t *room, uint32_t count)
{
    count = count <= *room ? count : 0;
    *room -= count;
    return count;
}

pks_losses *pks_losses_new(const pks_program *program, uint32_t stream, uint32_t workers, uint32_t *room)
{
    pks_losses *losses = g_malloc0(sizeof *losses + workers * sizeof(pks_outages));
    losses->stream = stream;
    losses->workers = workers;
    losses->room = room;
    if (!program || stream >= pks_program_stream_count(program))
        return losses;
    losses->start_ns = pks_program_stream_spec(program, stream)->start_ns;
    losses->flow_count = take_room(room, pks_flow_count(program, stream));
    losses->groups = pks_groups_of(program, stream);
    losses->groups.count = take_room(room, losses->groups.count);
    losses->by_flow = g_new0(uint64_t, losses->flow_count);
    losses->by_group = g_new0(uint64_t, losses->groups.count);
    return losses;
}

void pks_losses_free(pks_losses *losses)
{
    if (!losses)
        return;
    for (uint32_t worker = 0; worker < losses->workers; worker++)
        pks_outages_clear(&losses->lanes[worker]);
    g_free(losses->groups.ends);
    g_free(losses->by_flow);
    g_free(losses->by_group);
    g_free(losses);
}

static pks_flow_walk walk_of(const pks_losses *losses, uint32_t worker, uint32_t count)
{
    return (pks_flow_walk){count, losses->stream, worker, losses->workers};
}

static uint64_t frame_number_of(const pks_losses *losses, uint32_t worker, uint64_t sequence)
{
    return pks_program_frame_of(losses->stream, worker, losses->workers, sequence);
}

static uint32_t step_of(const pks_groups *steps, uint64_t place)
{
    uint32_t low = 0;
    for (uint32_t high = steps->count - 1; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (place < steps->ends[middle])
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void add_to_flows(const pks_losses *losses, uint32_t worker, uint64_t first, uint64_t count,
                         uint64_t *sums)
{
    pks_flow_walk walk = walk_of(losses, worker, losses->flow_count);
    if (walk.flow_count)
        pks_flow_walk_add(&walk, first, count, sums);
}

static void add_to_groups(const pks_losses *losses, uint32_t worker, uint64_t first, uint64_t count,
                          uint64_t *sums)
{
    const pks_groups *groups = &losses->groups;
    pks_flow_walk walk = walk_of(losses, worker, groups->count);
    if (groups->count && !groups->ends)
        pks_flow_walk_add(&walk, first, count, sums);
    for (uint64_t end = first + count; groups->count && groups->ends && first < end;) {
        uint64_t place = frame_number_of(losses, worker, first) % groups->ends[groups->count - 1];
        uint32_t step = step_of(groups, place);
        uint64_t frames = MIN(end - first, (groups->ends[step] - place - 1) / losses->workers + 1);
        sums[step] += frames;
        first += frames;
    }
}

void pks_losses_add(pks_losses *losses, uint32_t worker, uint64_t first, uint64_t count,
                    uint32_t period_frames)
{
    losses->last_end = MAX(losses->last_end, frame_number_of(losses, worker, first + count - 1) + 1);
    pks_outages_add(&losses->lanes[worker], first, count, period_frames, losses->room);
    add_to_flows(losses, worker, first, count, losses->by_flow);
    add_to_groups(losses, worker, first, count, losses->by_group);
}

bool pks_losses_take_back(pks_losses *losses, uint32_t worker, uint64_t sequence)
{
    uint64_t number = frame_number_of(losses, worker, sequence);
    const pks_groups *groups = &losses->groups;
    if (losses->flow_count && losses->by_flow[number % losses->flow_count] == 0)
        return false;
    if (losses->flow_count)
        losses->by_flow[number % losses->flow_count]--;
    if (groups->count) {
        uint64_t *lost =
            &losses->by_group[groups->ends ? step_of(groups, number % groups->ends[groups->count - 1])
                                           : number % groups->count];
        *lost -= *lost > 0;
    }
    return true;
}

/* An outage of all flows hits every lane, so the least of their longest blocks gives it best; any loss is an
 * outage of at least one frame. One of some flows is longer than that in some lane. */
static uint64_t longest_outage_ns(const pks_losses *losses, const pks_lane_span *lanes)
{
    double of_all_ns = (double)(INT64_MAX / 2), of_some_ns = 0;
    for (uint32_t worker = 0; worker < losses->workers; worker++) {
        const pks_outages *own = &losses->lanes[worker];
        if (lanes[worker].frames == 0)
            continue;
        of_all_ns = MIN(of_all_ns, lanes[worker].gap_ns * (own->longest_block ? (double)own->longest_block
                                                                              : 1.0 / losses->workers));
        of_some_ns = MAX(of_some_ns, lanes[worker].gap_ns * pks_outages_longest_of_a_flow(own));
    }
    return (uint64_t)llround(MAX(of_all_ns, of_some_ns));
}

static int compare_starts(const void *a, const void *b)
{
    uint64_t first_ns = ((const pks_outage *)a)->start_ns, second_ns = ((const pks_outage *)b)->start_ns;
    return (first_ns > second_ns) - (first_ns < second_ns);
}

void pks_outages_merge(GArray *outages)
{
    g_array_sort(outages, compare_starts);
    pks_outage *all = (pks_outage *)(void *)outages->data;
    guint count = 0;
    for (uint64_t i = 0, end_ns = 0; i < outages->len; i++) {
        pks_outage next = all[i], *last = count && next.start_ns < end_ns ? &all[count - 1] : NULL;
        end_ns = MAX(end_ns, next.start_ns + next.duration_ns);
        if (last)
            *last = (pks_outage){last->start_ns,
                                 MAX(last->duration_ns, next.duration_ns),
                                 MAX(last->resolution_ns, next.resolution_ns),
                                 last->flows + next.flows,
                                 last->lost + next.lost,
                                 last->is_open | next.is_open,
                                 last->spares_some | next.spares_some,
                                 last->is_over_limit | next.is_over_limit};
        else
            all[count++] = next;
    }
    g_array_set_size(outages, count);
}

/* In an outage the flows that it hits lose all their frames, where scattered loss takes a few of each. */
static void add_outages(const pks_losses *losses, const pks_outages *own, pks_lane_span lane, GArray *outages)
{
    for (guint i = 0; own->clusters && i < own->clusters->len; i++) {
        const pks_loss_cluster *cluster = &g_array_index(own->clusters, pks_loss_cluster, i);
        uint64_t span = cluster->end - cluster->first,
                 blur = cluster->lost == span ? 1 : cluster->period_frames;
        pks_outage outage = {losses->start_ns + (uint64_t)((double)cluster->first * lane.gap_ns),
                             (uint64_t)llround(cluster->frames * lane.gap_ns),
                             (uint64_t)((double)blur * lane.gap_ns),
                             cluster->flows,
                             cluster->lost,
                             cluster->end + blur > lane.frames,
                             cluster->lost < span,
                             false};
        if (cluster->lost == span ||
            2 * (pks_u128)cluster->lost * cluster->period_frames > (pks_u128)cluster->flows * span)
            g_array_append_val(outages, outage);
    }
}

static void report_outages(const pks_losses *losses, const pks_lane_span *lanes, pks_rx_stream *result)
{
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(pks_outage));
    for (uint32_t worker = 0; worker < losses->workers; worker++)
        add_outages(losses, &losses->lanes[worker], lanes[worker], all);
    pks_outages_merge(all);
    /* So many workers send each flow. */
    uint64_t sharers = losses->workers / pks_common_divisor(MAX(losses->flow_count, 1), losses->workers);
    result->outages = g_new(pks_outage, all->len);
    for (guint i = 0; i < all->len && result->outage_count < PKS_MAX_FLOWS; i++) {
        pks_outage outage = g_array_index(all, pks_outage, i);
        outage.flows = (outage.flows + sharers - 1) / sharers;
        if (outage.lost > 1)
            result->outages[result->outage_count++] = outage;
    }
}

static pks_flow_counts *pair_up(const uint64_t *sent, const uint64_t *lost, uint32_t count)
{
    pks_flow_counts *pairs = g_new(pks_flow_counts, count);
    for (uint32_t i = 0; i < count; i++)
        pairs[i] = (pks_flow_counts){sent[i], lost[i]};
    return pairs;
}

void pks_losses_report(const pks_losses *losses, const pks_lane_span *lanes, pks_rx_stream *result)
{
    result->longest_outage_ns = longest_outage_ns(losses, lanes);
    result->last_loss_end = losses->last_end;
    report_outages(losses, lanes, result);
    g_autofree uint64_t *by_flow = g_new0(uint64_t, losses->flow_count);
    g_autofree uint64_t *by_group = g_new0(uint64_t, losses->groups.count);
    for (uint32_t worker = 0; worker < losses->workers; worker++) {
        add_to_flows(losses, worker, 0, lanes[worker].frames, by_flow);
        add_to_groups(losses, worker, 0, lanes[worker].frames, by_group);
    }
    result->flows = pair_up(by_flow, losses->by_flow, result->flow_count = losses->flow_count);
    result->groups = pair_up(by_group, losses->by_group, result->group_count = losses->groups.count);
}
