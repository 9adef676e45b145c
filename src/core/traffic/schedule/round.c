/* Slot g of a round is frame g / N of stream g % N. A worker's slots repeat every N x workers. */
#include "traffic/schedule/round.h"

#include "traffic/demand.h"

struct pks_round {
    pks_fine_ns spacing; /* 0: flat out */
    /* In place of it, for a lone stream whose gaps follow its sizes: the time of each in their cycle, and
     * of the cycle's end. */
    pks_fine_ns *size_times;
    uint32_t size_count;
    uint64_t slot_count, duration_ns;
    uint64_t cycle_slots, cycle_start;
    uint32_t cycle_length, position;
    bool timed_out;

    /* One cycle of this worker's slots and a batch more, so that a batch never has to wrap. */
    uint32_t *streams;
    uint32_t *slot_offsets;
};

static bool has_one_gap(const pks_compiled_stream *stream)
{
    return !stream->timing.paces->per_byte || stream->sizes->min == stream->sizes->max;
}

static bool is_plain(const pks_compiled_stream *stream)
{
    return stream->stencil && !stream->sizes->skipped_before && !stream->timing.step_count &&
           stream->timing.passes == 1 && !stream->spec->burst_frames && !stream->spec->has_start;
}

static pks_fine_ns gap_of(const pks_compiled_stream *stream)
{
    return pks_pace_gap(stream->timing.paces, stream->sizes->min);
}

static bool all_send_alike(const pks_program *program)
{
    const pks_compiled_stream *first = program->streams;
    if (program->stream_count == 1)
        return is_plain(first);
    for (const pks_compiled_stream *stream = first; stream < first + program->stream_count; stream++) {
        if (!is_plain(stream) || !has_one_gap(stream) || gap_of(stream) != gap_of(first) ||
            stream->timing.pass_frames != first->timing.pass_frames ||
            (!gap_of(stream) && stream->spec->weight_millionths != first->spec->weight_millionths))
            return false;
    }
    return program->order == PKS_ORDER_INTERLEAVE;
}

uint64_t pks_round_time_ns(const pks_round *round, uint64_t slot)
{
    if (!round->size_times)
        return (uint64_t)(round->spacing * slot >> 64);
    pks_fine_ns cycle_start = round->size_times[round->size_count] * (slot / round->size_count);
    return (uint64_t)((cycle_start + round->size_times[slot % round->size_count]) >> 64);
}

static uint64_t slots_before(const pks_round *round, uint64_t time_ns)
{
    if (!round->size_times)
        return (uint64_t)MIN((PKS_FINE_NS(time_ns) - 1) / round->spacing + 1, PKS_FOREVER);
    pks_u128 cycles = PKS_FINE_NS(time_ns) / round->size_times[round->size_count];
    uint64_t slots = (uint64_t)MIN(cycles * round->size_count, PKS_FOREVER);
    while (slots < PKS_FOREVER && pks_round_time_ns(round, slots) < time_ns)
        slots++;
    return slots;
}

static void time_sizes(pks_round *round, const pks_compiled_stream *stream)
{
    round->size_count = stream->sizes->count;
    round->size_times = g_new0(pks_fine_ns, round->size_count + 1);
    for (uint32_t i = 0; i < round->size_count; i++)
        round->size_times[i + 1] =
            round->size_times[i] + pks_pace_gap(stream->timing.paces, stream->sizes->bytes[i]);
}

pks_round *pks_round_new(const pks_program *program, uint32_t worker, uint32_t workers)
{
    if (!all_send_alike(program))
        return NULL;
    uint32_t count = program->stream_count;
    pks_round *round = g_new(pks_round, 1);
    *round = (pks_round){
        .spacing = (gap_of(program->streams) + count - 1) / count,
        .slot_count =
            MIN(pks_times_or_forever(program->streams->timing.pass_frames, count), program->max_frames),
        .duration_ns = program->duration_ns,
        .cycle_slots = (uint64_t)count * workers,
        .cycle_length = count,
        .streams = g_new(uint32_t, count + PKS_BATCH_FRAMES),
        .slot_offsets = g_new(uint32_t, count + PKS_BATCH_FRAMES),
    };
    if (!has_one_gap(program->streams))
        time_sizes(round, program->streams);
    if (round->spacing)
        round->slot_count = MIN(round->slot_count, slots_before(round, MIN(program->duration_ns, INT64_MAX)));
    for (uint32_t slot = 0, found = 0; found < count + PKS_BATCH_FRAMES; slot++) {
        if (pks_program_worker_of(slot % count, slot / count, workers) == worker) {
            round->streams[found] = slot % count;
            round->slot_offsets[found++] = slot;
        }
    }
    return round;
}

void pks_round_free(pks_round *round)
{
    g_free(round->size_times);
    g_free(round->streams);
    g_free(round->slot_offsets);
    g_free(round);
}

uint64_t pks_round_next_slot(const pks_round *round)
{
    return round->cycle_start + round->slot_offsets[round->position];
}

uint64_t pks_round_due_ns(const pks_round *round)
{
    uint64_t slot = pks_round_next_slot(round);
    return slot < round->slot_count && !round->timed_out ? pks_round_time_ns(round, slot) : PKS_FOREVER;
}

static bool is_due(const pks_round *round, uint64_t slot, uint64_t now_ns)
{
    return slot < round->slot_count && pks_round_time_ns(round, slot) <= now_ns;
}

size_t pks_round_take(pks_round *round, uint64_t now_ns, const uint32_t **streams)
{
    round->timed_out = !round->spacing && now_ns >= round->duration_ns;
    if (round->timed_out)
        return 0;
    const uint32_t *offsets = round->slot_offsets + round->position;
    uint32_t count = PKS_BATCH_FRAMES;
    if (!is_due(round, round->cycle_start + offsets[count - 1], now_ns)) {
        count = 0;
        for (uint32_t step = PKS_BATCH_FRAMES / 2; step; step /= 2)
            count += is_due(round, round->cycle_start + offsets[count + step - 1], now_ns) ? step : 0;
    }
    *streams = round->streams + round->position;
    round->position += count;
    round->cycle_start += round->position / round->cycle_length * round->cycle_slots;
    round->position %= round->cycle_length;
    return count;
}

uint64_t pks_round_end_ns(const pks_round *round)
{
    return round->timed_out ? round->duration_ns
                            : MIN(pks_round_time_ns(round, round->slot_count), round->duration_ns);
}
