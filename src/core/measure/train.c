#include "measure/train.h"

#include "base/simd.h"

PKS_VECTORISED static uint64_t find_signed(const uint32_t *lanes, uint32_t count)
{
    uint32_t any = 0;
    for (size_t i = 0; i < count; i++)
        any |= lanes[i];
    uint64_t found = (uint64_t)pks_bits_mask(count);
    for (size_t i = 0; any & PKS_NO_LANE && i < count; i++)
        found ^= (uint64_t)(lanes[i] == PKS_NO_LANE) << i;
    return found;
}

uint64_t pks_batch_read(pks_batch_columns *batch, const pks_rx_frame *frames, uint32_t count, uint32_t run_id,
                        uint32_t workers)
{
    static const uint8_t no_signature[PKS_SIGNATURE_BYTES];
    pks_signature_columns signatures;
    pks_train *all = &batch->all;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        pks_rx_frame frame = frames[i];
        all->frames[i] = frame.bytes;
        all->sizes[i] = frame.size;
        if (G_LIKELY(frame.captured_bytes == frame.size &&
                     frame.size >= PKS_ETH_HEADER_BYTES + PKS_SIGNATURE_BYTES))
            pks_signatures_put(&signatures, i, frame.bytes + frame.size - PKS_SIGNATURE_BYTES, frame.time_ns);
        else
            pks_signatures_put(&signatures, i, no_signature, 0);
    }
    pks_signatures_read(&signatures, count, run_id, workers, batch->lanes, all->sequences, all->delays_ticks);
    all->workers = workers;
    batch->frames = frames;
    batch->count = count;
    return find_signed(batch->lanes, count);
}

PKS_VECTORISED static bool are_equal(const uint32_t *values, size_t count)
{
    uint32_t differences = 0;
    for (size_t i = 0; i < count; i++)
        differences |= values[i] ^ values[0];
    return !differences;
}

uint32_t pks_batch_sort(const pks_batch_columns *batch, uint64_t neighbours, uint64_t lanes[PKS_BATCH_FRAMES])
{
    size_t start = (size_t)__builtin_ctzll(neighbours), end = (size_t)(64 - __builtin_clzll(neighbours));
    if (are_equal(batch->lanes + start, end - start)) {
        lanes[0] = neighbours;
        return end - start >= PKS_MIN_TRAIN_FRAMES;
    }

    /* Lanes that fall into one bin make no train. So it is with a lane whose sequences' high bits change. */
    struct {
        uint64_t frames;
        uint32_t ones, zeros; /* the bits that were so in any of its frames' lanes */
    } bins[64] = {0};
    uint64_t used = 0;
    for (size_t i = start; i < end; i++) {
        uint32_t lane = batch->lanes[i];
        size_t bin =
            (pks_lane_stream(lane) * batch->all.workers + pks_lane_worker(lane)) % G_N_ELEMENTS(bins);
        bins[bin].frames |= UINT64_C(1) << i;
        bins[bin].ones |= lane;
        bins[bin].zeros |= ~lane;
        used |= UINT64_C(1) << bin;
    }
    uint32_t count = 0;
    for (; used; used &= used - 1) {
        int bin = __builtin_ctzll(used);
        if (!(bins[bin].ones & bins[bin].zeros) &&
            __builtin_popcountll(bins[bin].frames) >= PKS_MIN_TRAIN_FRAMES)
            lanes[count++] = bins[bin].frames;
    }
    return count;
}

PKS_VECTORISED static bool sum_up(pks_train *train)
{
    uint32_t min_size = UINT32_MAX, max_size = 0, bytes = 0, disorder = 0;
    for (size_t i = 0; i < train->count; i++) {
        min_size = MIN(min_size, train->sizes[i]);
        max_size = MAX(max_size, train->sizes[i]);
        bytes += train->sizes[i];
    }
    for (size_t i = 1; i < train->count; i++)
        disorder |= train->sequences[i] <= train->sequences[i - 1];
    train->min_size = min_size;
    train->max_size = max_size;
    train->bytes = bytes;
    return !disorder && max_size <= PKS_MAX_FRAME_BYTES;
}

pks_train *pks_batch_make_train(pks_batch_columns *batch, uint64_t lane, pks_train *room)
{
    const pks_train *all = &batch->all;
    pks_train *train = lane == (uint64_t)pks_bits_mask(batch->count) ? &batch->all : room;
    uint32_t count = train == all ? batch->count : 0;
    for (uint64_t left = train == all ? 0 : lane; left; left &= left - 1, count++) {
        int from = __builtin_ctzll(left);
        train->frames[count] = all->frames[from];
        train->sizes[count] = all->sizes[from];
        train->sequences[count] = all->sequences[from];
        train->delays_ticks[count] = all->delays_ticks[from];
    }
    int last = 63 - __builtin_clzll(lane);
    train->count = count;
    train->stream = pks_lane_stream(batch->lanes[last]);
    train->worker = pks_lane_worker(batch->lanes[last]);
    train->workers = all->workers;
    train->first_sequence = pks_lane_sequence(batch->lanes[last], train->sequences[0]);
    train->latest_ns = batch->frames[last].time_ns;
    return sum_up(train) && train->worker < train->workers ? train : NULL;
}
