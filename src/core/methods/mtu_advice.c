/* Whether a trial's loss looks like a path that is too narrow. */
#include "measure/flows.h"
#include "methods/mtu.h"

enum {
    LEAST_FRAMES = 10 /* fewer may all be lost by chance */
};

typedef struct {
    uint32_t largest_carried;
    uint32_t smallest_stopped; /* of the sizes above that */
    uint64_t small_sent, small_lost, large_sent;
} size_split;

/* The frames of one size. A fragmented frame of a stream with one size counts as lost. */
typedef struct {
    uint32_t bytes;
    uint64_t sent, lost;
} size_count;

static void add_sizes(GArray *sizes, const pks_leg *leg, uint32_t stream)
{
    const pks_rx_stream *rx = &leg->rx->streams[stream];
    const pks_tx_counts *tx = &leg->tx->streams[stream];
    uint32_t most = pks_program_stream_intended_load(leg->program, stream)->max_frame_bytes;
    bool has_sizes = rx->group_count && pks_group_frame_bytes(leg->program, stream, 0);
    for (uint32_t i = 0; has_sizes && i < rx->group_count; i++)
        g_array_append_val(sizes, ((size_count){pks_group_frame_bytes(leg->program, stream, i),
                                                rx->groups[i].sent, rx->groups[i].lost}));
    /* Of a replay's sizes only the largest is known, and that came only if all did. */
    if (!has_sizes && leg->streams[stream]->to &&
        (tx->bytes == tx->frames * most || rx->counts.frames == tx->frames))
        g_array_append_val(sizes,
                           ((size_count){most, tx->frames, tx->frames - MIN(rx->counts.frames, tx->frames)}));
}

static size_split split_sizes(const pks_leg *leg)
{
    g_autoptr(GArray) sizes = g_array_new(false, false, sizeof(size_count));
    for (uint32_t i = 0; i < leg->stream_count; i++)
        add_sizes(sizes, leg, i);
    const size_count *first = (size_count *)sizes->data;
    size_split split = {.smallest_stopped = UINT32_MAX};
    for (guint i = 0; i < sizes->len; i++)
        if (first[i].lost < first[i].sent)
            split.largest_carried = MAX(split.largest_carried, first[i].bytes);
    for (guint i = 0; i < sizes->len; i++) {
        if (first[i].bytes <= split.largest_carried) {
            split.small_sent += first[i].sent;
            split.small_lost += first[i].lost;
        } else if (first[i].sent) {
            split.large_sent += first[i].sent;
            split.smallest_stopped = MIN(split.smallest_stopped, first[i].bytes);
        }
    }
    return split;
}

void pks_mtu_advise(const pks_session *session, pks_trial *trial)
{
    PKS_FOR_EACH_LEG (leg, &trial->run) {
        size_split split = trial->findings & PKS_FOUND_LOSS ? split_sizes(leg) : (size_split){0};
        if (!split.small_sent || split.large_sent < LEAST_FRAMES || 10 * split.small_lost > split.small_sent)
            continue;
        g_autofree char *prefix = pks_leg_prefix(session, leg);
        pks_warn(trial->reasons,
                 "%sframes of up to %u bytes came, and none of %u or more; run pktsmith mtu to find the "
                 "path's limit",
                 prefix, split.largest_carried, split.smallest_stopped);
    }
}
