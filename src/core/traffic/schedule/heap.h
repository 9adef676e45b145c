/* A binary heap of streams, the smallest key first and the first stream among equals. */
#pragma once

#include <stdbool.h>

#include "base/bits.h"

typedef struct {
    pks_u128 key;
    uint32_t stream;
} pks_heap_entry;

typedef struct {
    pks_heap_entry *entries; /* with room for every stream */
    uint32_t count;
} pks_heap;

static inline bool pks_heap_before(pks_heap_entry a, pks_heap_entry b)
{
    return a.key < b.key || (a.key == b.key && a.stream < b.stream);
}

static inline void pks_heap_push(pks_heap *heap, pks_heap_entry entry)
{
    uint32_t at = heap->count++;
    for (; at && pks_heap_before(entry, heap->entries[(at - 1) / 2]); at = (at - 1) / 2)
        heap->entries[at] = heap->entries[(at - 1) / 2];
    heap->entries[at] = entry;
}

static inline void pks_heap_replace_first(pks_heap *heap, pks_heap_entry entry)
{
    uint32_t at = 0;
    for (uint32_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
        child += child + 1 < heap->count && pks_heap_before(heap->entries[child + 1], heap->entries[child]);
        if (!pks_heap_before(heap->entries[child], entry))
            break;
        heap->entries[at] = heap->entries[child];
    }
    heap->entries[at] = entry;
}

static inline void pks_heap_drop_first(pks_heap *heap)
{
    heap->count--;
    pks_heap_replace_first(heap, heap->entries[heap->count]);
}
