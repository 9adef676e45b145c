#include "traffic/render/buffer_cache.h"

enum {
    /* With fewer in hand, one with the right payload is probably on its way back from the port. */
    MIN_HELD_TO_OVERWRITE = PKS_BATCH_FRAMES / 2,
    REFILL_BUFFERS = 8,
};

void pks_buffer_cache_init(pks_buffer_cache *cache, const pks_program *program, uint64_t *next_tag,
                           pks_buffer_source source, void *source_context)
{
    *cache = (pks_buffer_cache){
        .bodies = (const pks_body *)program->bodies->data,
        .body_count = program->bodies->len,
        .first_tag = *next_tag + 1, /* 0 is the tag of an unused buffer */
        .source = source,
        .source_context = source_context,
        .held = g_new0(pks_buffer *, program->bodies->len),
    };
    *next_tag += cache->body_count;
}

void pks_buffer_cache_clear(pks_buffer_cache *cache)
{
    g_free(cache->held);
}

pks_buffer *pks_buffer_cache_release(pks_buffer_cache *cache)
{
    if (!cache->held_count)
        return NULL;
    while (!cache->held[cache->next_victim])
        cache->next_victim = (cache->next_victim + 1) % cache->body_count;
    return pks_buffer_cache_pop(cache, cache->next_victim);
}

static bool refill(pks_buffer_cache *cache)
{
    pks_buffer *buffers[REFILL_BUFFERS];
    size_t count = cache->source(cache->source_context, buffers, REFILL_BUFFERS);
    for (size_t i = 0; i < count; i++)
        pks_buffer_cache_hold(cache, buffers[i]);
    return count;
}

pks_buffer *pks_buffer_cache_find(pks_buffer_cache *cache, uint32_t body)
{
    while (!cache->held[body] && !cache->held[0] && refill(cache))
        ;
    pks_buffer *buffer;
    if (body && cache->held[body])
        return pks_buffer_cache_pop(cache, body);
    if (cache->held[0])
        buffer = pks_buffer_cache_pop(cache, 0);
    else if (cache->held_count >= MIN_HELD_TO_OVERWRITE)
        buffer = pks_buffer_cache_release(cache);
    else
        return NULL;
    const pks_body *content = &cache->bodies[body];
    if (content->bytes)
        memcpy(buffer->frame + content->start, content->bytes + content->start,
               content->end - content->start);
    buffer->body_tag = cache->first_tag + body;
    buffer->signature_offset = 0;
    return buffer;
}
