/* The TCP connections of a capture, in bounded memory: when it is full, the lighter half gives way. */
#pragma once

#include "analyze/tcp_flow.h"

typedef struct pks_tcp_table pks_tcp_table;

pks_tcp_table *pks_tcp_table_new(void);
void pks_tcp_table_free(pks_tcp_table *table);

void pks_tcp_table_add(pks_tcp_table *table, const pks_flow_key *key, const pks_segment *segment,
                       pks_tcp_time time);

/* The pks_tcp_flow that carried data, heaviest first; they belong to the table. There were more if
 * *has_overflowed. */
GPtrArray *pks_tcp_table_rank(const pks_tcp_table *table, bool *has_overflowed);
