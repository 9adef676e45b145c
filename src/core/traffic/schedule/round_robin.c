/* Slot g of a round robin is frame g / N of stream g % N. A worker's slots repeat every N x workers, or with
 * each pass of a replay. */
#include "traffic/schedule/round_robin.h"

#include "traffic/intended_load.h"

/* A longer pass, of some 70 years, would overflow the arithmetic. */
static const double MAX_PASS_NS = 0x1p61;

typedef struct {
    const uint8_t *bytes;
    uint32_t size;
} replayed_frame;

struct pks_round_robin {
    bool is_flat_out;
    pks_fine_ns spacing;
    /* Added to it, for a lone stream whose gaps follow its sizes or its recording: so much for each byte or
     * nanosecond that comes before a slot. */
    pks_fine_ns per_unit, pattern_time;
    uint64_t *units_before; /* each slot of the pattern in which the gaps repeat, and its end */
    pks_divisor pattern_slots;

    uint64_t slot_count, duration_ns;
    uint64_t end_slot; /* whose time is the end of the last gap */
    uint64_t cycle_slots, cycle_start;
    uint32_t cycle_length, position;
    bool timed_out;

    /* One cycle of this worker's slots and a batch more, so that a batch never has to wrap. */
    uint32_t *slot_offsets;
    uint32_t *streams;      /* of a replay, only a batch */
    replayed_frame *frames; /* NULL for templates */
};

static bool has_one_gap(const pks_compiled_stream *stream)
{
    return !stream->timing.paces->per_byte || stream->sizes->min == stream->sizes->max;
}

static bool is_even(const pks_compiled_stream *stream)
{
    return !stream->timing.step_count && !stream->spec->burst_frames && !stream->spec->has_start;
}

static bool is_plain(const pks_compiled_stream *stream)
{
    return stream->template && !stream->sizes->skipped_before && stream->timing.passes == 1 &&
           is_even(stream);
}

static bool is_plain_replay(const pks_compiled_stream *stream)
{
    const pks_replay_facts *facts = pks_replay_get_facts(stream->replay);
    const pks_timing *timing = &stream->timing;
    double pass_ns = pks_fine_to_ns(timing->paces->per_frame) * (double)facts->frames +
                     pks_fine_to_ns(timing->paces->per_byte) * (double)facts->bytes +
                     pks_fine_to_ns(timing->recorded_scale) * (double)facts->duration_ns;
    return !facts->is_streamed && !facts->skips_frames && !stream->spec->side && !stream->spec->loop_gap_ns &&
           is_even(stream) && pass_ns < MAX_PASS_NS;
}

static pks_fine_ns gap_of(const pks_compiled_stream *stream)
{
    return pks_pace_gap(stream->timing.paces, stream->sizes->min);
}

static bool all_send_alike(const pks_program *program)
{
    const pks_compiled_stream *first = program->streams;
    if (program->stream_count == 1)
        return first->replay ? is_plain_replay(first) : is_plain(first);
    for (const pks_compiled_stream *stream = first; stream < first + program->stream_count; stream++) {
        if (!is_plain(stream) || !has_one_gap(stream) || gap_of(stream) != gap_of(first) ||
            stream->timing.pass_frames != first->timing.pass_frames ||
            (!gap_of(stream) && stream->spec->weight_millionths != first->spec->weight_millionths))
            return false;
    }
    return program->order == PKS_ORDER_INTERLEAVE;
}

uint64_t pks_round_robin_time_ns(const pks_round_robin *round, uint64_t slot)
{
    if (!round->units_before)
        return (uint64_t)(round->spacing * slot >> 64);
    uint64_t patterns = pks_quotient(slot, round->pattern_slots),
             rest = slot - patterns * round->pattern_slots.value;
    return (uint64_t)((round->pattern_time * patterns + round->spacing * rest +
                       round->per_unit * round->units_before[rest]) >>
                      64);
}

static uint64_t slots_before(const pks_round_robin *round, uint64_t time_ns)
{
    if (!round->units_before)
        return (uint64_t)MIN((PKS_FINE_NS(time_ns) - 1) / round->spacing + 1, PKS_FOREVER);
    pks_u128 patterns = (PKS_FINE_NS(time_ns) - 1) / round->pattern_time;
    uint64_t slots = (uint64_t)MIN(patterns * round->pattern_slots.value, PKS_FOREVER);
    while (slots < PKS_FOREVER && pks_round_robin_time_ns(round, slots) < time_ns)
        slots++;
    return slots;
}

static void begin_pattern(pks_round_robin *round, const pks_timing *timing, uint64_t slots)
{
    round->spacing = timing->paces->per_frame;
    round->per_unit = timing->paces->per_byte ?: timing->recorded_scale;
    round->pattern_slots = pks_divisor_make(slots);
    round->units_before = round->per_unit ? g_new0(uint64_t, slots + 1) : NULL;
}

static void lay_out_templates(pks_round_robin *round, const pks_program *program, uint32_t worker,
                              uint32_t workers)
{
    const pks_compiled_stream *first = program->streams;
    uint32_t count = round->cycle_length = program->stream_count;
    round->cycle_slots = (uint64_t)count * workers;
    round->spacing = (gap_of(first) + count - 1) / count;
    if (!has_one_gap(first))
        begin_pattern(round, &first->timing, first->sizes->count);
    for (uint32_t i = 0; round->units_before && i < first->sizes->count; i++)
        round->units_before[i + 1] = round->units_before[i] + first->sizes->bytes[i];

    round->streams = g_new(uint32_t, count + PKS_BATCH_FRAMES);
    round->slot_offsets = g_new(uint32_t, count + PKS_BATCH_FRAMES);
    for (uint32_t slot = 0, found = 0; found < count + PKS_BATCH_FRAMES; slot++) {
        if (pks_program_worker_of(slot % count, slot / count, workers) == worker) {
            round->streams[found] = slot % count;
            round->slot_offsets[found++] = slot;
        }
    }
}

static void lay_out_replay(pks_round_robin *round, const pks_compiled_stream *stream, uint32_t worker,
                           uint32_t workers)
{
    uint32_t count = (uint32_t)stream->timing.pass_frames, found = 0;
    round->cycle_slots = count;
    begin_pattern(round, &stream->timing, count);
    round->streams = g_new0(uint32_t, PKS_BATCH_FRAMES);
    round->slot_offsets = g_new(uint32_t, count + PKS_BATCH_FRAMES);
    round->frames = g_new(replayed_frame, count + PKS_BATCH_FRAMES);

    g_autofree pks_flow_deal *deal = workers > 1 ? pks_flow_shares_deal(stream->flow_shares, workers) : NULL;
    pks_replay_cursor *cursor = pks_replay_cursor_new(stream->replay);
    pks_replay_frame frame, next;
    pks_replay_next(cursor, &next, NULL);
    for (uint32_t slot = 0; slot < count; slot++) {
        frame = next;
        pks_replay_next(cursor, &next, NULL);
        if (round->units_before)
            round->units_before[slot + 1] =
                round->units_before[slot] +
                (stream->timing.kind == PKS_TIMING_RECORDED ? next.gap_ns : frame.size);
        if (!deal || pks_flow_deal_worker_of(deal, slot) == worker) {
            round->frames[found] = (replayed_frame){frame.bytes, frame.size};
            round->slot_offsets[found++] = slot;
        }
    }
    pks_replay_cursor_free(cursor);

    g_assert(found > 0);
    round->cycle_length = found;
    for (uint32_t i = 0; i < PKS_BATCH_FRAMES; i++) {
        round->frames[found + i] = round->frames[i];
        round->slot_offsets[found + i] = round->slot_offsets[i] + count;
    }
}

pks_round_robin *pks_round_robin_new(const pks_program *program, uint32_t worker, uint32_t workers)
{
    if (!all_send_alike(program))
        return NULL;
    const pks_timing *timing = &program->streams->timing;
    uint64_t stream_frames =
        MIN(pks_times_or_forever(timing->pass_frames, timing->passes), timing->max_frames);
    pks_round_robin *round = g_new(pks_round_robin, 1);
    *round = (pks_round_robin){
        .is_flat_out = timing->kind == PKS_TIMING_FLAT_OUT,
        .slot_count = MIN(pks_times_or_forever(stream_frames, program->stream_count), program->max_frames),
        .duration_ns = program->duration_ns,
    };
    if (program->streams->replay)
        lay_out_replay(round, program->streams, worker, workers);
    else
        lay_out_templates(round, program, worker, workers);
    if (round->units_before)
        round->pattern_time = round->spacing * round->pattern_slots.value +
                              round->per_unit * round->units_before[round->pattern_slots.value];
    if (!round->is_flat_out)
        round->slot_count = MIN(round->slot_count, slots_before(round, MIN(program->duration_ns, INT64_MAX)));
    /* A recording has no gap after its last frame. */
    round->end_slot =
        round->slot_count - (timing->kind == PKS_TIMING_RECORDED && round->slot_count == stream_frames);
    return round;
}

void pks_round_robin_free(pks_round_robin *round)
{
    g_free(round->units_before);
    g_free(round->streams);
    g_free(round->slot_offsets);
    g_free(round->frames);
    g_free(round);
}

uint64_t pks_round_robin_next_slot(const pks_round_robin *round)
{
    return round->cycle_start + round->slot_offsets[round->position];
}

pks_replay_frame pks_round_robin_next_frame(const pks_round_robin *round)
{
    return (pks_replay_frame){.bytes = round->frames ? round->frames[round->position].bytes : NULL};
}

uint64_t pks_round_robin_due_ns(const pks_round_robin *round)
{
    uint64_t slot = pks_round_robin_next_slot(round);
    return slot < round->slot_count && !round->timed_out ? pks_round_robin_time_ns(round, slot) : PKS_FOREVER;
}

static bool is_due(const pks_round_robin *round, uint64_t slot, uint64_t now_ns)
{
    return slot < round->slot_count && pks_round_robin_time_ns(round, slot) <= now_ns;
}

size_t pks_round_robin_take(pks_round_robin *round, uint64_t now_ns, const uint32_t **streams,
                            pks_replay_frame *frames)
{
    round->timed_out = round->is_flat_out && now_ns >= round->duration_ns;
    if (round->timed_out)
        return 0;
    const uint32_t *offsets = round->slot_offsets + round->position;
    uint32_t count = PKS_BATCH_FRAMES;
    if (!is_due(round, round->cycle_start + offsets[count - 1], now_ns)) {
        count = 0;
        for (uint32_t step = PKS_BATCH_FRAMES / 2; step; step /= 2)
            count += is_due(round, round->cycle_start + offsets[count + step - 1], now_ns) ? step : 0;
    }
    *streams = round->streams + (round->frames ? 0 : round->position);
    if (round->frames) {
        const replayed_frame *own = round->frames + round->position;
        uint64_t start = round->cycle_start;
        for (uint32_t i = 0; i < count; i++) {
            frames[i].bytes = own[i].bytes;
            frames[i].size = own[i].size;
            frames[i].number = start + offsets[i];
        }
    }
    round->position += count;
    round->cycle_start += round->position / round->cycle_length * round->cycle_slots;
    round->position %= round->cycle_length;
    return count;
}

uint64_t pks_round_robin_end_ns(const pks_round_robin *round)
{
    return round->timed_out ? round->duration_ns
                            : MIN(pks_round_robin_time_ns(round, round->end_slot), round->duration_ns);
}
