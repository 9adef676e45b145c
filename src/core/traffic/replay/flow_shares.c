#include "traffic/replay/flow_shares.h"

#include "frame/dissect.h"

typedef struct {
    uint16_t by_hosts, by_ports;
} frame_hashes;

const char *pks_flow_shares_obstacle(const pks_replay *replay, const pks_stream_spec *spec)
{
    return spec->sign   ? "a signed replay numbers its frames in one order"
           : spec->side ? "the halves of a split capture take turns"
           : pks_replay_get_facts(replay)->is_streamed
               ? "a capture that is too large for memory is read in order"
               : NULL;
}

/* The same for both directions. */
static uint64_t hash_ends(const pks_layer *layer, const uint8_t *frame)
{
    const pks_proto *proto = layer->proto;
    const uint8_t *header = frame + layer->header.start;
    uint32_t bits = proto->ends.bytes * 8U;
    pks_u128 first = pks_bits_get(header, (pks_place){proto->ends.first * 8U, bits}),
             second = pks_bits_get(header, (pks_place){proto->ends.second * 8U, bits});
    return pks_hash64((uint64_t)(first >> 64), (uint64_t)first) +
           pks_hash64((uint64_t)(second >> 64), (uint64_t)second);
}

/* By the outermost IP addresses, or else the MAC addresses; and with the ports that follow. */
static frame_hashes hash_frame(const pks_replay_frame *frame, bool *has_fragments)
{
    pks_layout layout;
    size_t fragmented;
    pks_dissect_layers(frame->bytes, frame->size, &layout, &fragmented);
    *has_fragments |= fragmented != PKS_ALL_WHOLE;

    const pks_layer *ends[3] = {NULL}; /* MAC, IP, port */
    for (size_t i = 0, count = 0; i < layout.layer_count && count < G_N_ELEMENTS(ends); i++)
        if (layout.layers[i].proto->ends.bytes)
            ends[count++] = &layout.layers[i];
    uint64_t hosts = ends[0] ? hash_ends(ends[1] ?: ends[0], frame->bytes) : 0;
    uint64_t ports = ends[2] ? hash_ends(ends[2], frame->bytes) : 0;
    return (frame_hashes){(uint16_t)(hosts % PKS_MAX_FLOW_SHARES),
                          (uint16_t)(pks_hash64(hosts, ports) % PKS_MAX_FLOW_SHARES)};
}

static int compare_frames(const void *a, const void *b, void *frames)
{
    uint32_t first = ((const uint32_t *)frames)[*(const uint16_t *)a],
             second = ((const uint32_t *)frames)[*(const uint16_t *)b];
    return (first < second) - (first > second);
}

/* Turns hashes into places among the shares. */
static void rank_shares(pks_flow_shares *shares)
{
    uint32_t frames[PKS_MAX_FLOW_SHARES] = {0};
    uint16_t hashes[PKS_MAX_FLOW_SHARES], ranks[PKS_MAX_FLOW_SHARES];
    for (uint64_t i = 0; i < shares->pass_frames.value; i++)
        frames[shares->of_frame[i]]++;
    for (uint32_t i = 0; i < PKS_MAX_FLOW_SHARES; i++)
        hashes[i] = (uint16_t)i;
    g_qsort_with_data(hashes, PKS_MAX_FLOW_SHARES, sizeof *hashes, compare_frames, frames);
    for (; shares->count < PKS_MAX_FLOW_SHARES && frames[hashes[shares->count]]; shares->count++) {
        ranks[hashes[shares->count]] = (uint16_t)shares->count;
        shares->frames[shares->count] = frames[hashes[shares->count]];
    }
    for (uint64_t i = 0; i < shares->pass_frames.value; i++)
        shares->of_frame[i] = ranks[shares->of_frame[i]];
}

/* The frames are as edited, with each varying field at its first value. So frames that a rotation may put in
 * one flow have one hash. */
pks_flow_shares *pks_flow_shares_new(const pks_replay *replay)
{
    uint64_t count = pks_replay_get_facts(replay)->frames;
    g_autofree frame_hashes *hashes = g_new(frame_hashes, count);
    bool has_fragments = false;
    pks_replay_cursor *cursor = pks_replay_cursor_new(replay);
    for (uint64_t i = 0; i < count; i++) {
        pks_replay_frame frame;
        pks_replay_next(cursor, &frame, NULL);
        hashes[i] = hash_frame(&frame, &has_fragments);
    }
    pks_replay_cursor_free(cursor);

    /* A later fragment shows no ports, and must still go with its flow. */
    pks_flow_shares *shares = g_malloc0(sizeof *shares + count * sizeof *shares->of_frame);
    shares->pass_frames = pks_divisor_make(count);
    for (uint64_t i = 0; i < count; i++)
        shares->of_frame[i] = has_fragments ? hashes[i].by_hosts : hashes[i].by_ports;
    rank_shares(shares);
    return shares;
}

pks_flow_deal *pks_flow_shares_deal(const pks_flow_shares *shares, uint32_t workers)
{
    pks_flow_deal *deal = g_new0(pks_flow_deal, 1);
    deal->shares = shares;
    uint64_t frames[PKS_MAX_THREADS] = {0};
    for (uint32_t share = 0; share < shares->count; share++) {
        uint32_t idlest = 0;
        for (uint32_t i = 1; i < workers; i++)
            idlest = frames[i] < frames[idlest] ? i : idlest;
        deal->workers[share] = (uint8_t)idlest;
        frames[idlest] += shares->frames[share];
    }
    return deal;
}
