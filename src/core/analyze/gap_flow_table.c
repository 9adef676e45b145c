/* Space-Saving (Metwally, Agrawal and El Abbadi, 2005) within each set of a hash table: a new flow takes the
 * place of the lightest, and its weight with it, so that a flow that keeps growing cannot be kept out. */
#include "analyze/gap_flows.h"

enum {
    SET_BITS = 13,
    WAYS = 8,
    FETCHED_WAYS = 3,
};

struct pks_flow_table {
    pks_flow_total sets[1 << SET_BITS][WAYS];
    /* The latest frame waits here while its set is fetched from memory. */
    pks_flow_total *waiting_set;
    pks_flow_key waiting_key;
    uint32_t waiting_bytes;
};

pks_flow_table *pks_flow_table_new(void)
{
    return g_new0(pks_flow_table, 1);
}

uint64_t pks_flow_key_hash(const pks_flow_key *key)
{
    uint64_t words[sizeof *key / sizeof(uint64_t)], hash = 0;
    G_STATIC_ASSERT(sizeof words == sizeof *key);
    memcpy(words, key, sizeof words);
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        hash = (hash ^ hash >> 32 ^ words[i]) * UINT64_C(0x9e3779b97f4a7c15);
    return hash;
}

static uint64_t weight(const pks_flow_total *flow)
{
    return flow->bytes + flow->unseen_bytes;
}

static void add_waiting(pks_flow_table *table)
{
    const pks_flow_key *key = &table->waiting_key;
    uint32_t bytes = table->waiting_bytes;
    pks_flow_total *set = g_steal_pointer(&table->waiting_set), *lightest = set;
    if (!set)
        return;
    for (pks_flow_total *flow = set; flow < set + WAYS && lightest->frames; flow++) {
        if (memcmp(&flow->key, key, sizeof *key) == 0) {
            flow->frames++;
            flow->bytes += bytes;
            return;
        }
        if (weight(flow) < weight(lightest))
            lightest = flow;
    }
    *lightest = (pks_flow_total){*key, 1, bytes, weight(lightest)};
}

void pks_flow_table_add(pks_flow_table *table, const pks_flow_key *key, uint32_t bytes)
{
    add_waiting(table);
    table->waiting_set = table->sets[pks_flow_key_hash(key) >> (64 - SET_BITS)];
    table->waiting_key = *key;
    table->waiting_bytes = bytes;
    for (size_t way = 0; way < FETCHED_WAYS; way++)
        __builtin_prefetch(&table->waiting_set[way]);
}

static bool ranks_above(const pks_flow_total *a, const pks_flow_total *b)
{
    return a->bytes != b->bytes ? a->bytes > b->bytes : memcmp(&a->key, &b->key, sizeof a->key) < 0;
}

size_t pks_flow_table_rank(pks_flow_table *table, pks_flow_total *largest, size_t most, bool *has_overflowed)
{
    add_waiting(table);
    size_t count = 0;
    *has_overflowed = false;
    for (size_t set = 0; set < G_N_ELEMENTS(table->sets); set++) {
        for (const pks_flow_total *flow = table->sets[set]; flow < table->sets[set] + WAYS && flow->frames;
             flow++) {
            *has_overflowed |= flow->unseen_bytes > 0;
            size_t place = MIN(count, most);
            for (; place > 0 && ranks_above(flow, &largest[place - 1]); place--)
                if (place < most)
                    largest[place] = largest[place - 1];
            if (place < most)
                largest[place] = *flow;
            count++;
        }
    }
    return count;
}
