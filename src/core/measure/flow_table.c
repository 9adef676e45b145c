#include "measure/flow_table.h"

enum {
    FIRST_BITS = 10,
    MAX_BITS = 20,
    PLACES_PER_FLOW = 4, /* so that most flows lie in their first place, which spares a mispredicted branch */
};

static pks_flow_table empty_table(uint32_t bits)
{
    return (pks_flow_table){g_new0(pks_flow_state, 1U << bits), 64 - bits, (1U << bits) - 1,
                            (1U << bits) / PLACES_PER_FLOW};
}

void pks_flow_table_init(pks_flow_table *table)
{
    *table = empty_table(FIRST_BITS);
}

void pks_flow_table_clear(pks_flow_table *table)
{
    g_free(table->places);
}

void pks_flow_table_reserve(pks_flow_table *table, uint32_t flows)
{
    if (G_LIKELY(table->room >= flows))
        return;
    uint32_t bits = 64 - table->shift;
    if (bits == MAX_BITS) {
        memset(table->places, 0, sizeof *table->places << bits);
        table->room = (1U << bits) / PLACES_PER_FLOW;
        return;
    }
    pks_flow_table larger = empty_table(bits + 1);
    for (const pks_flow_state *state = table->places; state <= table->places + table->mask; state++)
        if (state->flow) {
            *pks_flow_table_find(&larger, state->flow) = *state;
            larger.room--;
        }
    g_free(table->places);
    *table = larger;
}
