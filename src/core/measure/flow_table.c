#include "measure/flow_table.h"

enum {
    FIRST_BITS = 10,
    MAX_BITS = 20,
    PLACES_PER_FLOW = 4, /* so that most flows lie in their first place, which spares a mispredicted branch */
    NUMBER_MASK = (1 << MAX_BITS) - 1,
};

static uint32_t capacity_of(uint32_t place_bits)
{
    return (1U << place_bits) / PLACES_PER_FLOW;
}

static pks_flow_table empty_table(uint32_t place_bits)
{
    pks_flow_state *states = g_new0(pks_flow_state, capacity_of(place_bits) + 2);
    return (pks_flow_table){states, states + 1, g_new0(uint32_t, 1U << place_bits), 0, place_bits};
}

void pks_flow_table_init(pks_flow_table *table)
{
    *table = empty_table(FIRST_BITS);
}

void pks_flow_table_clear(pks_flow_table *table)
{
    g_free(table->states);
    g_free(table->places);
}

static inline uint32_t tag_of(uint64_t key)
{
    return (uint32_t)(pks_flow_scatter(key) >> 8) & ~(uint32_t)NUMBER_MASK;
}

/* The flow's, or the free one that it would take. */
static inline uint32_t *place_of(const pks_flow_table *table, uint64_t key)
{
    for (size_t at = pks_flow_scatter(key) >> (64 - table->place_bits);;
         at = (at + 1) & ((1U << table->place_bits) - 1)) {
        uint32_t number = table->places[at] ^ tag_of(key);
        if (!table->places[at] || (number <= NUMBER_MASK && pks_flow_key(table->states[number].flow) == key))
            return &table->places[at];
    }
}

pks_flow_state *pks_flow_table_look_up(const pks_flow_table *table, uint64_t key)
{
    return &table->states[*place_of(table, key) & NUMBER_MASK];
}

pks_flow_state *pks_flow_table_search(pks_flow_table *table, uint64_t key)
{
    uint32_t *place = place_of(table, key);
    if (!*place)
        *place = tag_of(key) | ++table->count;
    return &table->states[*place & NUMBER_MASK];
}

void pks_flow_table_reserve(pks_flow_table *table, uint32_t flows)
{
    if (G_LIKELY(table->count + flows <= capacity_of(table->place_bits)))
        return;
    if (table->place_bits == MAX_BITS) {
        memset(table->places, 0, sizeof *table->places << MAX_BITS);
        memset(table->states + 1, 0, table->count * sizeof *table->states);
        *table = (pks_flow_table){table->states, table->states + 1, table->places, 0, MAX_BITS};
        return;
    }
    pks_flow_table larger = empty_table(table->place_bits + 1);
    for (uint32_t number = 1; number <= table->count; number++)
        *pks_flow_table_search(&larger, pks_flow_key(table->states[number].flow)) = table->states[number];
    pks_flow_table_clear(table);
    *table = larger;
}
