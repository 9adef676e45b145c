#include "traffic/render/stock.h"

enum {
    /* With fewer in hand, one with the right payload is probably on its way back from the port. */
    MIN_HELD_TO_OVERWRITE = PKS_BATCH_FRAMES / 2,
    REFILL_BUFFERS = 8,
};

void pks_stock_init(pks_stock *stock, const pks_program *program, uint64_t *next_tag,
                    pks_buffer_source source, void *source_context)
{
    *stock = (pks_stock){
        .bodies = (const pks_body *)program->bodies->data,
        .body_count = program->bodies->len,
        .first_tag = *next_tag + 1, /* 0 is the tag of an unused buffer */
        .source = source,
        .source_context = source_context,
        .held = g_new0(pks_buffer *, program->bodies->len),
    };
    *next_tag += stock->body_count;
}

void pks_stock_clear(pks_stock *stock)
{
    g_free(stock->held);
}

pks_buffer *pks_stock_release(pks_stock *stock)
{
    if (!stock->held_count)
        return NULL;
    while (!stock->held[stock->next_victim])
        stock->next_victim = (stock->next_victim + 1) % stock->body_count;
    return pks_stock_pop(stock, stock->next_victim);
}

static bool refill(pks_stock *stock)
{
    pks_buffer *buffers[REFILL_BUFFERS];
    size_t count = stock->source(stock->source_context, buffers, REFILL_BUFFERS);
    for (size_t i = 0; i < count; i++)
        pks_stock_hold(stock, buffers[i]);
    return count;
}

pks_buffer *pks_stock_find(pks_stock *stock, uint32_t body)
{
    while (!stock->held[body] && !stock->held[0] && refill(stock))
        ;
    pks_buffer *buffer;
    if (body && stock->held[body])
        return pks_stock_pop(stock, body);
    if (stock->held[0])
        buffer = pks_stock_pop(stock, 0);
    else if (stock->held_count >= MIN_HELD_TO_OVERWRITE)
        buffer = pks_stock_release(stock);
    else
        return NULL;
    const pks_body *content = &stock->bodies[body];
    if (content->bytes)
        memcpy(buffer->frame + content->start, content->bytes + content->start,
               content->end - content->start);
    buffer->body_tag = stock->first_tag + body;
    buffer->signature_offset = 0;
    return buffer;
}
