/* The latest frame of each flow that one receive queue has seen. Order and jitter are taken within a flow: no
 * network keeps the order between flows, and neither does this host's own spreading over queues. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum {
    PKS_FLOW_WRAPS_MASK = 0x7f
};

typedef struct {
    uint64_t flow; /* its key, and in the low bits how often the delay has wrapped; 0 marks a free place */
    uint32_t sequence; /* the low bits of the highest */
    uint32_t delay_ticks;
} pks_flow_state;

typedef struct {
    pks_flow_state *places;
    uint32_t shift, mask, room;
} pks_flow_table;

void pks_flow_table_init(pks_flow_table *table);
void pks_flow_table_clear(pks_flow_table *table);

/* Makes sure of a place for so many new flows. A table at its limit of 2^18 flows starts afresh. */
void pks_flow_table_reserve(pks_flow_table *table, uint32_t flows);

static inline uint64_t pks_flow_key(uint64_t hash)
{
    return (hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 8 << 8 | (PKS_FLOW_WRAPS_MASK + 1);
}

static inline void pks_flow_table_prefetch(const pks_flow_table *table, uint64_t key)
{
    __builtin_prefetch(&table->places[key >> table->shift]);
}

/* The flow's place, or the free one that it would take. */
static inline pks_flow_state *pks_flow_table_find(const pks_flow_table *table, uint64_t key)
{
    size_t at = key >> table->shift;
    while (G_UNLIKELY((table->places[at].flow ^ key) > PKS_FLOW_WRAPS_MASK) && table->places[at].flow)
        at = (at + 1) & table->mask;
    return &table->places[at];
}
