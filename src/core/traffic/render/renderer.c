#include "traffic/render/renderer.h"

#include "base/simd.h"

enum {
    /* Rows are worked out ahead of need, as many for each stream as keep them all in cache. */
    LOOKAHEAD_BYTES = 256 << 10,
    MIN_LOOKAHEAD_ROWS = 2,
};

/* One stream, as this worker sends it. */
typedef struct {
    uint8_t *rows;
    uint32_t body;
    uint32_t next_row, row_count;
    uint32_t size; /* unless it has `sizes` */
    bool is_small; /* a row of one or two lines and no deep field: copying it is nearly all there is to do */
    bool is_bare;  /* and one line and one size: it is all there is */
    bool is_signed;
    bool varies;
    uint32_t *sizes;       /* of each row, where they vary */
    uint64_t frame_number; /* of the frame after the last row */
    const pks_compiled_stream *stream;
} lane;

struct pks_renderer {
    lane *lanes;
    uint32_t lane_count, workers;
    pks_stock *stock;
    bool any_signed, any_replayed;
    uint8_t *row_memory;
    pks_column_values *scratch;
};

static void init_lane(lane *l, uint8_t *rows)
{
    const pks_compiled_stream *stream = l->stream;
    const pks_stencil *stencil = stream->stencil;
    l->rows = rows;
    l->next_row = l->row_count;
    l->size = stream->sizes->bytes[0];
    l->sizes = stream->sizes->min != stream->sizes->max ? g_new0(uint32_t, l->row_count) : NULL;
    l->varies = stencil->columns->len || l->sizes;
    l->is_small =
        stencil->row_bytes <= 2 * PKS_LINE_BYTES && !stencil->deep_fields->len && !stream->timing.steps_size;
    l->is_bare = l->is_small && stencil->row_bytes == PKS_LINE_BYTES && !l->sizes;
    l->is_signed = stream->spec->sign;
    for (uint32_t i = 0; i < l->row_count; i++)
        memcpy(rows + (size_t)i * stencil->row_bytes, stencil->row, stencil->row_bytes);
}

pks_renderer *pks_renderer_new(const pks_program *program, uint32_t worker, uint32_t workers,
                               pks_stock *stock)
{
    size_t all_rows_bytes = 0;
    guint most_columns = 0;
    for (uint32_t i = 0; i < program->stream_count; i++) {
        const pks_stencil *stencil = program->streams[i].stencil;
        all_rows_bytes += stencil ? stencil->row_bytes : 0;
        most_columns = MAX(most_columns, stencil ? stencil->columns->len : 0);
    }
    size_t row_count =
        CLAMP(LOOKAHEAD_BYTES / MAX(all_rows_bytes, 1), MIN_LOOKAHEAD_ROWS, PKS_STENCIL_MAX_ROWS);

    pks_renderer *renderer = g_new(pks_renderer, 1);
    *renderer = (pks_renderer){
        .lanes = g_new(lane, program->stream_count),
        .lane_count = program->stream_count,
        .workers = workers,
        .stock = stock,
        .row_memory = g_aligned_alloc0(1, PKS_LINE_BYTES + all_rows_bytes * row_count, PKS_LINE_BYTES),
        .scratch = g_aligned_alloc(most_columns + 1, sizeof(pks_column_values), PKS_LINE_BYTES),
    };
    uint8_t *rows = renderer->row_memory + PKS_LINE_BYTES;
    for (uint32_t i = 0; i < program->stream_count; i++) {
        const pks_compiled_stream *stream = &program->streams[i];
        renderer->lanes[i] = (lane){
            .stream = stream,
            .body = stream->body,
            .varies = pks_spec_patches_replay(stream->spec),
            .row_count = (uint32_t)row_count,
            .frame_number = (worker + workers - i % workers) % workers,
        };
        renderer->any_signed |= stream->spec->sign;
        renderer->any_replayed |= stream->replay != NULL;
        if (stream->stencil) {
            init_lane(&renderer->lanes[i], rows);
            rows += stream->stencil->row_bytes * row_count;
        }
    }
    return renderer;
}

void pks_renderer_free(pks_renderer *renderer)
{
    for (uint32_t i = 0; i < renderer->lane_count; i++)
        g_free(renderer->lanes[i].sizes);
    g_free(renderer->lanes);
    g_aligned_free(renderer->row_memory);
    g_aligned_free(renderer->scratch);
    g_free(renderer);
}

static void fill_sizes(lane *l, uint32_t workers)
{
    const pks_sizes *cycle = l->stream->sizes;
    bool is_ramp = l->stream->timing.steps_size;
    pks_cycle_positions(cycle->count - 1, l->frame_number, workers, l->sizes, l->row_count);
    for (uint32_t i = 0; i < l->row_count; i++)
        l->sizes[i] = is_ramp ? l->size : cycle->bytes[l->sizes[i]];
}

static void refill(pks_renderer *renderer, lane *l)
{
    l->next_row = 0;
    if (!l->varies)
        return;
    if (l->sizes)
        fill_sizes(l, renderer->workers);
    pks_stencil_fill(l->stream->stencil, l->frame_number, renderer->workers, l->sizes, l->rows, l->row_count,
                     renderer->scratch);
    l->frame_number += (uint64_t)l->row_count * renderer->workers;
}

/* Puts back the payload that an earlier frame's signature covered, unless this one's goes there too. */
static inline void place_signature(const pks_renderer *renderer, const lane *l, pks_buffer *buffer)
{
    uint32_t offset = l->is_signed ? buffer->size - PKS_SIGNATURE_BYTES : 0;
    uint32_t old_offset = buffer->signature_offset;
    if (old_offset && old_offset != offset)
        memcpy(buffer->frame + old_offset, renderer->stock->bodies[l->body].bytes + old_offset,
               PKS_SIGNATURE_BYTES);
    buffer->signature_offset = offset;
}

static void render_stencil(pks_renderer *renderer, lane *l, uint32_t size, pks_buffer *buffer)
{
    const pks_compiled_stream *stream = l->stream;
    const pks_stencil *stencil = stream->stencil;
    if (stream->timing.steps_size && size != l->size) {
        /* The rows ahead were made for the step before. */
        l->size = size;
        l->frame_number -= (uint64_t)(l->row_count - l->next_row) * renderer->workers;
        l->next_row = l->row_count;
    }
    if (l->next_row == l->row_count)
        refill(renderer, l);
    buffer->size = l->sizes ? l->sizes[l->next_row] : l->size;
    const uint8_t *row = l->rows + (size_t)l->next_row++ * stencil->row_bytes;

    place_signature(renderer, l, buffer);
    for (uint32_t at = 0; at < stencil->head_bytes; at += PKS_LINE_BYTES)
        memcpy(buffer->frame + at, row + at, PKS_LINE_BYTES);
    for (guint i = 0; i < stencil->deep_fields->len; i++) {
        const pks_deep_field *deep = &g_array_index(stencil->deep_fields, pks_deep_field, i);
        memcpy(buffer->frame + deep->frame_offset, row + deep->row_offset, deep->size);
    }
}

static void render_replayed(lane *l, const pks_replay_frame *slot, pks_buffer *buffer)
{
    const pks_compiled_stream *stream = l->stream;
    memcpy(buffer->frame, slot->bytes, slot->size);
    buffer->size = slot->size;
    buffer->signature_offset = stream->spec->sign ? slot->size - PKS_SIGNATURE_BYTES : 0;
    if (l->varies)
        pks_replay_patch(stream->replay, slot, stream->sequences, l->frame_number, buffer->frame);
    pks_stream_address(stream, buffer->frame);
    l->frame_number++;
}

/* Written so that the compiler moves it in its widest registers. */
static inline void copy_line(uint8_t *to, const uint8_t *from)
{
    typedef uint8_t half_line __attribute__((vector_size(PKS_LINE_BYTES / 2), may_alias));
    ((half_line *)to)[0] = ((const half_line *)from)[0];
    ((half_line *)to)[1] = ((const half_line *)from)[1];
}

/* One stream's frames in a batch, which are `step` apart. With `is_bare` constant, its tests fold away. */
static inline __attribute__((always_inline)) void render_small(pks_renderer *renderer, uint32_t stream,
                                                               pks_buffer *const *buffers, size_t count,
                                                               size_t step, bool is_bare)
{
    lane *l = &renderer->lanes[stream];
    size_t row_bytes = is_bare ? PKS_LINE_BYTES : l->stream->stencil->row_bytes;
    uint32_t size = l->size;
    for (size_t at = 0; count > 0;) {
        if (l->next_row == l->row_count)
            refill(renderer, l);
        uint32_t first = l->next_row, end = (uint32_t)MIN(first + count, l->row_count);
        const uint8_t *row = l->rows + first * row_bytes;
#pragma GCC unroll 2
        for (uint32_t i = first; i < end; i++, at += step, row += row_bytes) {
            pks_buffer *buffer = buffers[at];
            buffer->size = !is_bare && l->sizes ? l->sizes[i] : size;
            buffer->stream = stream;
            if (!is_bare)
                place_signature(renderer, l, buffer);
            copy_line(buffer->frame, row);
            if (row_bytes > PKS_LINE_BYTES)
                copy_line(buffer->frame + PKS_LINE_BYTES, row + PKS_LINE_BYTES);
        }
        l->next_row = end;
        count -= end - first;
    }
}

static void render_any(pks_renderer *renderer, const pks_slots *slots, size_t i, pks_buffer *buffer)
{
    lane *l = &renderer->lanes[slots->streams[i]];
    buffer->stream = slots->streams[i];
    if (l->stream->replay)
        render_replayed(l, &slots->frames[i], buffer);
    else
        render_stencil(renderer, l, slots->frames ? slots->frames[i].size : l->size, buffer);
}

/* Gives slots `first` and on buffers that hold their payloads, and returns where it ran out of them. */
static size_t gather_buffers(pks_renderer *renderer, const pks_slots *slots, size_t first,
                             pks_buffer **buffers)
{
    pks_stock *stock = renderer->stock;
    size_t lent_end = first + stock->source(stock->source_context, buffers + first, slots->count - first);

    /* With one payload, which is usual, whatever the port lends has it already. */
    uint64_t tag = stock->first_tag + 1, difference = stock->body_count != 2 || renderer->any_replayed;
#pragma GCC unroll 4
    for (size_t i = first; i < lent_end; i++)
        difference |= buffers[i]->body_tag ^ tag;
    size_t ready_end = difference ? first : lent_end;
    for (size_t i = ready_end; i < lent_end; i++)
        pks_stock_hold(stock, buffers[i]);
    while (ready_end < slots->count &&
           (buffers[ready_end] = pks_stock_get(stock, renderer->lanes[slots->streams[ready_end]].body)))
        ready_end++;
    return ready_end;
}

PKS_VECTORISED size_t pks_render(pks_renderer *renderer, const pks_slots *slots, size_t first,
                                 pks_buffer **buffers)
{
    size_t end = gather_buffers(renderer, slots, first, buffers);
    size_t period = slots->period, rounds = (end - first) / period,
           longer_end = first + (end - first) % period;
    for (size_t i = first; i < MIN(end, first + period); i++) {
        const lane *l = &renderer->lanes[slots->streams[i]];
        size_t count = rounds + (i < longer_end);
        if (l->is_bare && !renderer->any_signed)
            render_small(renderer, slots->streams[i], buffers + i, count, period, true);
        else if (l->is_small)
            render_small(renderer, slots->streams[i], buffers + i, count, period, false);
        else
            for (size_t at = i; at < end; at += period)
                render_any(renderer, slots, at, buffers[at]);
    }
    for (size_t i = first; slots->times_ns && i < end; i++)
        buffers[i]->time_ns = slots->times_ns[i];
    return end;
}
