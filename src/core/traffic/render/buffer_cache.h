/* Sorts a port's free buffers by the payload that they hold, so that it need not be written again. */
#pragma once

#include "traffic/compiled.h"
#include "traffic/render/buffer.h"

/* Lends up to `max` free buffers. */
typedef size_t (*pks_buffer_source)(void *context, pks_buffer **buffers, size_t max);

typedef struct {
    const pks_body *bodies;
    uint32_t body_count;
    uint64_t first_tag; /* a buffer that holds body i is tagged first_tag + i */
    pks_buffer_source source;
    void *source_context;
    pks_buffer **held; /* a list for each body; that of body 0 has the buffers with no known payload */
    uint32_t held_count, next_victim;
} pks_buffer_cache;

/* *next_tag moves past the tags that this cache uses, so a later run takes nothing for granted. */
void pks_buffer_cache_init(pks_buffer_cache *cache, const pks_program *program, uint64_t *next_tag,
                           pks_buffer_source source, void *source_context);
void pks_buffer_cache_clear(pks_buffer_cache *cache);

static inline void pks_buffer_cache_hold(pks_buffer_cache *cache, pks_buffer *buffer)
{
    uint64_t body = buffer->body_tag - cache->first_tag;
    pks_buffer **list = &cache->held[body < cache->body_count ? body : 0];
    buffer->next = *list;
    *list = buffer;
    cache->held_count++;
}

static inline pks_buffer *pks_buffer_cache_pop(pks_buffer_cache *cache, uint32_t body)
{
    pks_buffer *buffer = cache->held[body];
    cache->held[body] = buffer->next;
    cache->held_count--;
    return buffer;
}

/* Goes to the port for more, and writes the payload if none has it. */
pks_buffer *pks_buffer_cache_find(pks_buffer_cache *cache, uint32_t body);

/* A buffer that holds this body; NULL if it is better to wait for one. */
static inline pks_buffer *pks_buffer_cache_get(pks_buffer_cache *cache, uint32_t body)
{
    return body && cache->held[body] ? pks_buffer_cache_pop(cache, body) : pks_buffer_cache_find(cache, body);
}

/* Any buffer still held, to give back to the port; NULL when there is none. */
pks_buffer *pks_buffer_cache_release(pks_buffer_cache *cache);
