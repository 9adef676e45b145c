/* The latest frame of each flow that one receive queue has seen. Order and jitter are taken within a flow: no
 * network keeps the order between flows, and neither does this host's own spreading over queues.
 *
 * Flows take turns, so they are kept in the order in which they first came: the next one is then nearly
 * always at hand, where a place chosen by its hash would miss the cache. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum {
    PKS_FLOW_WRAPS_MASK = 0x7f
};

typedef struct {
    uint64_t flow;     /* its key, less how often the delay has wrapped; 0 for a new flow */
    uint32_t sequence; /* the low bits of the highest */
    uint32_t delay_ticks;
} pks_flow_state;

typedef struct {
    pks_flow_state *states; /* from 1, with a blank one at each end */
    pks_flow_state *next;   /* after the one that was last found */
    uint32_t *places;       /* by hash: some bits of that, and a state's number from 1 */
    uint32_t count, place_bits;
} pks_flow_table;

void pks_flow_table_init(pks_flow_table *table);
void pks_flow_table_clear(pks_flow_table *table);

/* Makes sure of a place for so many new flows. A table at its limit of 2^18 flows starts afresh. */
void pks_flow_table_reserve(pks_flow_table *table, uint32_t flows);

static inline uint64_t pks_flow_key(uint64_t hash)
{
    return hash | (2 * PKS_FLOW_WRAPS_MASK + 1);
}

static inline uint64_t pks_flow_scatter(uint64_t key)
{
    return (key ^ key >> 32) * UINT64_C(0x9e3779b97f4a7c15);
}

static inline void pks_flow_table_prefetch(const pks_flow_table *table, uint64_t key)
{
    __builtin_prefetch(&table->places[pks_flow_scatter(key) >> (64 - table->place_bits)]);
}

/* The flow's state, or a blank one, which must stay so. */
pks_flow_state *pks_flow_table_look_up(const pks_flow_table *table, uint64_t key);

/* The flow's state, or a blank one, which the caller must fill. */
pks_flow_state *pks_flow_table_search(pks_flow_table *table, uint64_t key);

/* The same, for which it first tries the next in turn, and then the same again. */
static inline pks_flow_state *pks_flow_table_find(pks_flow_table *table, uint64_t key)
{
    pks_flow_state *state = table->next;
    if (G_UNLIKELY(state->flow != key))
        state = state[-1].flow == key ? state - 1 : pks_flow_table_search(table, key);
    table->next = state + 1;
    return state;
}
