#include "traffic/render/renderer.h"

#include "base/simd.h"

/* Inlined into pks_render, so that each of its versions has its own copy, and constant flags fold away. */
#define STEP static inline __attribute__((always_inline)) void

enum {
    /* Rows are worked out ahead of need, as many for each stream as keep them all in cache. */
    LOOKAHEAD_BYTES = 256 << 10,
    /* With many streams, fetching a template for fewer rows costs more than fetching the rows. */
    WORTHWHILE_ROWS = 32,
    MAX_LOOKAHEAD_BYTES = 4 << 20,
    MIN_LOOKAHEAD_ROWS = 2,
};

/* One stream, as this worker sends it. */
typedef struct {
    _Alignas(PKS_LINE_BYTES) uint8_t *rows;
    uint32_t *sizes; /* of each row */
    const uint8_t *payload;
    const pks_compiled_stream *stream;
    uint64_t sequence; /* of the first row; of the next frame in a replay */
    uint32_t next_row, row_bytes;
    uint32_t body;
    uint32_t signed_mask; /* all ones, or none */
    bool is_small; /* a row of one or two lines and no deep field: copying it is nearly all there is to do */
    bool has_one_size;
    bool varies;
} lane;

struct pks_renderer {
    lane *lanes;
    uint32_t worker, workers, row_count;
    pks_buffer_cache *cache;
    bool any_signed, any_replayed;
    bool is_uniform; /* all frames have one size and rows of one line, and are signed or not alike */
    uint8_t *row_memory;
    uint32_t *size_memory;
    pks_column_values *scratch;
};

static void fill_rows(const pks_renderer *renderer, lane *l, uint32_t stream)
{
    const pks_sizes *cycle = l->stream->sizes;
    uint64_t first = pks_program_frame_of(stream, renderer->worker, renderer->workers, l->sequence);
    uint32_t count = renderer->row_count, *sizes = l->sizes;
    if (!l->has_one_size && !l->stream->timing.steps_size) {
        pks_cycle_positions(cycle->count - 1, first, renderer->workers, sizes, count);
        for (uint32_t i = 0; i < count; i++)
            sizes[i] = cycle->bytes[sizes[i]];
    }
    pks_template_fill(l->stream->template, first, renderer->workers, l->has_one_size ? NULL : sizes, l->rows,
                      count, renderer->scratch);
}

static void refill(const pks_renderer *renderer, lane *l)
{
    l->sequence += l->next_row;
    l->next_row = 0;
    if (l->varies)
        fill_rows(renderer, l, (uint32_t)(l - renderer->lanes));
}

static void resize_rows(const pks_renderer *renderer, lane *l, uint32_t size)
{
    for (uint32_t i = 0; i < renderer->row_count; i++)
        l->sizes[i] = size;
    refill(renderer, l);
}

static void init_rows(const pks_renderer *renderer, lane *l, uint8_t *rows, uint32_t *sizes)
{
    const pks_compiled_stream *stream = l->stream;
    const pks_template *template = stream->template;
    l->rows = rows;
    l->sizes = sizes;
    l->row_bytes = template->row_bytes;
    l->has_one_size = stream->sizes->min == stream->sizes->max;
    l->varies = template->columns->len || !l->has_one_size;
    l->is_small = template->row_bytes <= 2 * PKS_LINE_BYTES && !template->deep_fields->len &&
                  !stream->timing.steps_size;
    for (uint32_t i = 0; i < renderer->row_count; i++)
        memcpy(rows + (size_t)i * template->row_bytes, template->row, template->row_bytes);
    resize_rows(renderer, l, stream->sizes->bytes[0]);
}

static bool are_alike(const lane *first, const lane *l)
{
    return l->is_small && l->has_one_size && l->row_bytes == PKS_LINE_BYTES &&
           l->sizes[0] == first->sizes[0] && l->signed_mask == first->signed_mask;
}

pks_renderer *pks_renderer_new(const pks_program *program, uint32_t worker, uint32_t workers,
                               pks_buffer_cache *cache)
{
    size_t all_rows_bytes = 0;
    guint most_columns = 0;
    for (uint32_t i = 0; i < program->stream_count; i++) {
        const pks_template *template = program->streams[i].template;
        all_rows_bytes += template ? template->row_bytes : 0;
        most_columns = MAX(most_columns, template ? template->columns->len : 0);
    }
    all_rows_bytes = MAX(all_rows_bytes, PKS_LINE_BYTES);
    size_t least_rows = CLAMP(MAX_LOOKAHEAD_BYTES / all_rows_bytes, MIN_LOOKAHEAD_ROWS, WORTHWHILE_ROWS);
    size_t row_count = CLAMP(LOOKAHEAD_BYTES / all_rows_bytes, least_rows, PKS_TEMPLATE_MAX_ROWS);

    pks_renderer *renderer = g_new(pks_renderer, 1);
    *renderer = (pks_renderer){
        .lanes = g_aligned_alloc(program->stream_count, sizeof(lane), PKS_LINE_BYTES),
        .worker = worker,
        .workers = workers,
        .row_count = (uint32_t)row_count,
        .cache = cache,
        .is_uniform = true,
        .row_memory = g_aligned_alloc0(1, PKS_LINE_BYTES + all_rows_bytes * row_count, PKS_LINE_BYTES),
        .size_memory = g_new(uint32_t, program->stream_count * row_count),
        .scratch = g_aligned_alloc(most_columns + 1, sizeof(pks_column_values), PKS_LINE_BYTES),
    };
    uint8_t *rows = renderer->row_memory + PKS_LINE_BYTES;
    for (uint32_t i = 0; i < program->stream_count; i++) {
        const pks_compiled_stream *stream = &program->streams[i];
        renderer->lanes[i] = (lane){
            .stream = stream,
            .payload = cache->bodies[stream->body].bytes,
            .body = stream->body,
            .signed_mask = stream->spec->sign ? UINT32_MAX : 0,
            .varies = pks_spec_patches_replay(stream->spec),
        };
        renderer->any_signed |= stream->spec->sign;
        renderer->any_replayed |= stream->replay != NULL;
        if (stream->template) {
            init_rows(renderer, &renderer->lanes[i], rows, renderer->size_memory + i * row_count);
            rows += stream->template->row_bytes * row_count;
        }
        renderer->is_uniform = renderer->is_uniform && are_alike(renderer->lanes, &renderer->lanes[i]);
    }
    return renderer;
}

void pks_renderer_free(pks_renderer *renderer)
{
    g_aligned_free(renderer->lanes);
    g_aligned_free(renderer->row_memory);
    g_free(renderer->size_memory);
    g_aligned_free(renderer->scratch);
    g_free(renderer);
}

/* Puts back the payload that an earlier frame's signature covered. Where there was none this copies the start
 * of the head, which is written afterwards, and costs less than a test that goes now one way, now the other.
 */
STEP place_signature(pks_buffer *buffer, const uint8_t *payload, uint32_t offset)
{
    memcpy(buffer->frame + buffer->signature_offset, payload + buffer->signature_offset, PKS_SIGNATURE_BYTES);
    buffer->signature_offset = offset;
}

/* Written so that the compiler moves it in its widest registers. */
STEP copy_line(uint8_t *to, const uint8_t *from)
{
    typedef uint8_t half_line __attribute__((vector_size(PKS_LINE_BYTES / 2), aligned(1), may_alias));
    ((half_line *)to)[0] = ((const half_line *)from)[0];
    ((half_line *)to)[1] = ((const half_line *)from)[1];
}

STEP copy_small_row(pks_buffer *buffer, const uint8_t *row, size_t row_bytes)
{
    copy_line(buffer->frame, row);
    if (row_bytes > PKS_LINE_BYTES)
        copy_line(buffer->frame + PKS_LINE_BYTES, row + PKS_LINE_BYTES);
}

STEP number_frames(uint64_t *sequences, uint64_t first, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sequences[i] = first++;
}

/* Frames that are all of one small stream. */
STEP render_small(const pks_renderer *renderer, lane *l, pks_batch *batch, size_t at, size_t end,
                  size_t row_bytes, bool has_one_size)
{
    const uint8_t *payload = l->payload;
    uint32_t signed_mask = l->signed_mask, one_size = l->sizes[0];
    number_frames(batch->sequences + at, l->sequence + l->next_row, end - at);
    while (at < end) {
        if (l->next_row == renderer->row_count)
            refill(renderer, l);
        size_t count = MIN(end - at, renderer->row_count - l->next_row);
        const uint8_t *row = l->rows + l->next_row * row_bytes;
        memcpy(batch->sizes + at, l->sizes + l->next_row, count * sizeof *l->sizes);
        l->next_row += (uint32_t)count;
#pragma GCC unroll 2
        for (size_t stop = at + count; at < stop; at++, row += row_bytes) {
            pks_buffer *buffer = batch->buffers[at];
            uint32_t size = has_one_size ? one_size : batch->sizes[at];
            uint32_t offset = (size - PKS_SIGNATURE_BYTES) & signed_mask;
            buffer->size = size;
            if (has_one_size ? G_UNLIKELY(buffer->signature_offset != offset) : signed_mask)
                place_signature(buffer, payload, offset);
            copy_small_row(buffer, row, row_bytes);
        }
    }
}

/* Frames that are all of one replay. Copying a fixed amount spares a small one the tests of its size. */
STEP render_replayed(lane *l, const pks_replay_frame *frames, pks_batch *batch, size_t first, size_t end)
{
    const pks_compiled_stream *stream = l->stream;
    uint32_t signed_mask = l->signed_mask;
    uint32_t fixed_bytes = MIN(stream->intended.max_frame_bytes, PKS_REPLAY_OVERREAD_BYTES);
    uint8_t *copies[PKS_BATCH_FRAMES];
    for (size_t i = first; i < end; i++) {
        pks_buffer *buffer = batch->buffers[i];
        const uint8_t *bytes = frames[i].bytes;
        uint32_t size = batch->sizes[i] = buffer->size = frames[i].size;
        buffer->signature_offset = (size - PKS_SIGNATURE_BYTES) & signed_mask;
        copies[i] = buffer->frame;
        if (size > fixed_bytes) {
            memcpy(buffer->frame, bytes, size);
            continue;
        }
#pragma GCC unroll 4
        for (uint32_t at = 0; at < PKS_REPLAY_OVERREAD_BYTES; at += PKS_LINE_BYTES)
            if (at < fixed_bytes)
                copy_line(buffer->frame + at, bytes + at);
    }
    number_frames(batch->sequences + first, l->sequence, end - first);
    l->sequence += end - first;
    if (l->varies)
        pks_replay_patch(stream->replay, stream->sequences, frames + first, copies + first, end - first);
    for (size_t i = first; stream->has_destination && i < end; i++)
        pks_stream_address(stream, copies[i]);
}

/* Gives the frame's row. */
static inline __attribute__((always_inline)) const uint8_t *
begin_frame(const pks_renderer *renderer, lane *l, pks_batch *batch, size_t i, bool may_sign)
{
    if (G_UNLIKELY(l->next_row == renderer->row_count))
        refill(renderer, l);
    uint32_t index = l->next_row++, size = l->sizes[index];
    pks_buffer *buffer = batch->buffers[i];
    batch->sequences[i] = l->sequence + index;
    batch->sizes[i] = buffer->size = size;
    if (may_sign)
        place_signature(buffer, l->payload, (size - PKS_SIGNATURE_BYTES) & l->signed_mask);
    return l->rows + (size_t)index * l->row_bytes;
}

static G_GNUC_NO_INLINE void render_other(const pks_renderer *renderer, lane *l, const pks_slots *slots,
                                          pks_batch *batch, size_t i)
{
    const pks_template *template = l->stream->template;
    if (!template) {
        render_replayed(l, slots->frames, batch, i, i + 1);
        return;
    }
    if (l->stream->timing.steps_size && slots->frames[i].size != l->sizes[0])
        resize_rows(renderer, l, slots->frames[i].size);
    const uint8_t *row = begin_frame(renderer, l, batch, i, renderer->any_signed);
    uint8_t *frame = batch->buffers[i]->frame;
    for (uint32_t at = 0; at < template->head_bytes; at += PKS_LINE_BYTES)
        copy_line(frame + at, row + at);
    for (guint k = 0; k < template->deep_fields->len; k++) {
        const pks_deep_field *deep = &g_array_index(template->deep_fields, pks_deep_field, k);
        memcpy(frame + deep->frame_offset, row + deep->row_offset, deep->size);
    }
}

STEP render_uniform(const pks_renderer *renderer, const uint32_t *streams, pks_batch *batch, size_t first,
                    size_t end)
{
    lane *lanes = renderer->lanes;
    uint32_t size = lanes->sizes[0], offset = (size - PKS_SIGNATURE_BYTES) & lanes->signed_mask;
    uint32_t row_count = renderer->row_count;
    for (size_t i = first; i < end; i++)
        batch->sizes[i] = size;
#pragma GCC unroll 2
    for (size_t i = first; i < end; i++) {
        lane *l = &lanes[streams[i]];
        if (G_UNLIKELY(l->next_row == row_count))
            refill(renderer, l);
        size_t index = l->next_row++;
        const uint8_t *row = l->rows + index * PKS_LINE_BYTES;
        pks_buffer *buffer = batch->buffers[i];
        batch->sequences[i] = l->sequence + index;
        buffer->size = size;
        if (G_UNLIKELY(buffer->signature_offset != offset))
            place_signature(buffer, l->payload, offset);
        copy_line(buffer->frame, row);
    }
}

STEP render_mixed(const pks_renderer *renderer, const pks_slots *slots, pks_batch *batch, size_t first,
                  size_t end, bool may_sign)
{
    const uint32_t *streams = slots->streams;
    lane *lanes = renderer->lanes;
    for (size_t i = first; i < end; i++) {
        lane *l = &lanes[streams[i]];
        if (G_LIKELY(l->is_small))
            copy_small_row(batch->buffers[i], begin_frame(renderer, l, batch, i, may_sign), l->row_bytes);
        else
            render_other(renderer, l, slots, batch, i);
    }
}

/* Gives the slots from batch->count on buffers that hold their payloads, as far as there are any. */
STEP gather_buffers(const pks_renderer *renderer, const pks_slots *slots, pks_batch *batch)
{
    pks_buffer_cache *cache = renderer->cache;
    pks_buffer **buffers = batch->buffers;
    size_t first = batch->count;
    size_t lent_end = first + cache->source(cache->source_context, buffers + first, slots->count - first);

    /* Replays need no payload. With one, which is usual, whatever the port lends has it already. */
    uint64_t tag = cache->first_tag + 1;
    uint64_t difference = cache->body_count > 2 || (cache->body_count == 2 && renderer->any_replayed);
    if (cache->body_count == 2) {
#pragma GCC unroll 4
        for (size_t i = first; i < lent_end; i++) {
            difference |= buffers[i]->body_tag ^ tag;
        }
    }
    size_t end = difference ? first : lent_end;
    for (size_t i = end; i < lent_end; i++)
        pks_buffer_cache_hold(cache, buffers[i]);
    while (end < slots->count &&
           (buffers[end] = pks_buffer_cache_get(cache, renderer->lanes[slots->streams[end]].body)))
        end++;
    batch->count = end;
}

PKS_VECTORISED void pks_render(pks_renderer *renderer, const pks_slots *slots, pks_batch *batch)
{
    size_t first = batch->count;
    gather_buffers(renderer, slots, batch);
    size_t end = batch->count;
    if (first == end)
        return;
    lane *l = &renderer->lanes[slots->streams[first]];
    bool is_small = slots->is_one_stream && l->is_small;
    if (is_small && renderer->is_uniform)
        render_small(renderer, l, batch, first, end, PKS_LINE_BYTES, true);
    else if (is_small)
        render_small(renderer, l, batch, first, end, l->row_bytes, false);
    else if (slots->is_one_stream && l->stream->replay)
        render_replayed(l, slots->frames, batch, first, end);
    else if (renderer->is_uniform)
        render_uniform(renderer, slots->streams, batch, first, end);
    else if (renderer->any_signed)
        render_mixed(renderer, slots, batch, first, end, true);
    else
        render_mixed(renderer, slots, batch, first, end, false);
    for (size_t i = first; slots->times_ns && i < end; i++)
        batch->buffers[i]->time_ns = slots->times_ns[i];
}
