#include "analyze/tcp_table.h"

#include <netinet/tcp.h>

enum {
    MAX_CONNECTIONS = 2048,
    MAX_WAITING_SEGMENTS = 1 << 21, /* 600 ms of full frames at 40 Gbit/s */
};

typedef struct {
    pks_tcp_flow flows[2]; /* the first is that of the first segment seen */
    bool has_syn[2];
    uint32_t initial_numbers[2];
    uint64_t syn_ns;
    bool is_timing_handshake;
} connection;

struct pks_tcp_table {
    GPtrArray *connections;
    GHashTable *by_key; /* both keys of each, unless a later connection has taken its ports */
    connection *latest; /* NULL, or the one that has its keys */
    uint64_t waiting_segments;
    bool has_overflowed;
};

static guint hash_key(const void *key)
{
    return (guint)(pks_flow_key_hash(key) >> 32);
}

static gboolean keys_equal(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(pks_flow_key)) == 0;
}

static void free_connection(void *data)
{
    connection *freed = data;
    pks_tcp_flow_clear(&freed->flows[0]);
    pks_tcp_flow_clear(&freed->flows[1]);
    g_free(freed);
}

pks_tcp_table *pks_tcp_table_new(void)
{
    pks_tcp_table *table = g_new0(pks_tcp_table, 1);
    table->connections = g_ptr_array_new_with_free_func(free_connection);
    table->by_key = g_hash_table_new(hash_key, keys_equal);
    return table;
}

void pks_tcp_table_free(pks_tcp_table *table)
{
    if (!table)
        return;
    g_hash_table_unref(table->by_key);
    g_ptr_array_unref(table->connections);
    g_free(table);
}

static int heavier_first(uint64_t left, uint64_t right)
{
    return (left < right) - (left > right);
}

static uint64_t weight(const connection *weighed)
{
    return pks_tcp_flow_weight(&weighed->flows[0]) + pks_tcp_flow_weight(&weighed->flows[1]);
}

static int compare_connections(const void *left, const void *right)
{
    return heavier_first(weight(*(connection *const *)left), weight(*(connection *const *)right));
}

static guint count_waiting(const connection *counted)
{
    return pks_tcp_sequence_waiting(&counted->flows[0].sequence) +
           pks_tcp_sequence_waiting(&counted->flows[1].sequence);
}

static void drop_lighter_half(pks_tcp_table *table)
{
    g_ptr_array_sort(table->connections, compare_connections);
    for (guint i = MAX_CONNECTIONS / 2; i < table->connections->len; i++) {
        const connection *dropped = table->connections->pdata[i];
        table->waiting_segments -= count_waiting(dropped);
        for (size_t side = 0; side < 2; side++)
            if (g_hash_table_lookup(table->by_key, &dropped->flows[side].key) == dropped)
                g_hash_table_remove(table->by_key, &dropped->flows[side].key);
    }
    g_ptr_array_set_size(table->connections, MAX_CONNECTIONS / 2);
    table->has_overflowed = true;
}

static pks_flow_key reversed(const pks_flow_key *key)
{
    pks_flow_key back = *key;
    memcpy(back.source, key->destination, sizeof back.source);
    memcpy(back.destination, key->source, sizeof back.destination);
    back.source_port = key->destination_port;
    back.destination_port = key->source_port;
    return back;
}

static connection *add_connection(pks_tcp_table *table, const pks_flow_key *key, const pks_segment *first,
                                  pks_tcp_time time)
{
    bool is_exact = !table->has_overflowed || first->flags & TH_SYN;
    if (table->connections->len == MAX_CONNECTIONS)
        drop_lighter_half(table);
    connection *added = g_new0(connection, 1);
    g_ptr_array_add(table->connections, added);
    for (size_t side = 0; side < 2; side++) {
        pks_tcp_flow *flow = &added->flows[side];
        flow->key = side ? reversed(key) : *key;
        flow->start_ns = time.elapsed_ns;
        flow->is_exact = is_exact;
        g_hash_table_replace(table->by_key, &flow->key, added);
    }
    return added;
}

static size_t side_of(const connection *known, const pks_flow_key *key)
{
    return !keys_equal(key, &known->flows[0].key);
}

/* Whether a SYN starts another connection between the same ports. */
static bool starts_anew(const connection *known, size_t side, const pks_segment *segment)
{
    if (!(segment->flags & TH_SYN))
        return false;
    return known->has_syn[side] ? segment->number != known->initial_numbers[side] : !known->has_syn[!side];
}

/* From the SYN to the ACK of the SYN-ACK is one whole round trip, wherever on the path it is seen. A SYN that
 * came twice leaves it unknown. */
static void time_handshake(connection *known, size_t side, const pks_segment *segment, uint64_t time_ns)
{
    if (segment->flags & TH_SYN) {
        if (known->has_syn[side]) {
            known->is_timing_handshake = false;
        } else if (side == 0 && !(segment->flags & TH_ACK)) {
            known->is_timing_handshake = true;
            known->syn_ns = time_ns;
        }
        known->has_syn[side] = true;
        known->initial_numbers[side] = segment->number;
    } else if (side == 0 && known->is_timing_handshake) {
        known->is_timing_handshake = false;
        known->flows[0].handshake_ns = known->flows[1].handshake_ns = time_ns - MIN(known->syn_ns, time_ns);
    }
}

void pks_tcp_table_add(pks_tcp_table *table, const pks_flow_key *key, const pks_segment *segment,
                       pks_tcp_time time)
{
    if (segment->flags & TH_RST)
        return;
    connection *known = table->latest;
    if (!known || !(keys_equal(key, &known->flows[0].key) || keys_equal(key, &known->flows[1].key)))
        known = g_hash_table_lookup(table->by_key, key);
    if (!known || starts_anew(known, side_of(known, key), segment))
        known = add_connection(table, key, segment, time);
    table->latest = known;
    size_t side = side_of(known, key);
    time_handshake(known, side, segment, time.utc_ns);

    bool may_wait = table->waiting_segments < MAX_WAITING_SEGMENTS;
    table->waiting_segments -= count_waiting(known);
    pks_tcp_flow_send(&known->flows[side], segment, time, may_wait);
    if (segment->flags & TH_ACK)
        pks_tcp_flow_ack(&known->flows[!side], segment, time);
    table->waiting_segments += count_waiting(known);
}

static int compare_flows(const void *left, const void *right)
{
    return heavier_first(pks_tcp_flow_weight(*(pks_tcp_flow *const *)left),
                         pks_tcp_flow_weight(*(pks_tcp_flow *const *)right));
}

GPtrArray *pks_tcp_table_rank(const pks_tcp_table *table, bool *has_overflowed)
{
    GPtrArray *flows = g_ptr_array_new();
    for (guint i = 0; i < table->connections->len; i++) {
        connection *each = table->connections->pdata[i];
        for (size_t side = 0; side < 2; side++)
            if (pks_tcp_flow_weight(&each->flows[side]))
                g_ptr_array_add(flows, &each->flows[side]);
    }
    g_ptr_array_sort(flows, compare_flows);
    *has_overflowed = table->has_overflowed;
    return flows;
}
