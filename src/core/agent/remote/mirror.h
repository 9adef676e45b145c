/* The parts of a testbed that travel between hosts, to keep each host's copy alike. */
#pragma once

#include "agent/run.h"

/* All that is known of these ports before a run. */
json_t *pks_facts_pack(const pks_testbed *bed, pks_port_set ports);
bool pks_facts_unpack(json_t *json, pks_testbed *bed, pks_port_set ports, GError **error);

/* `run` is initialised here. It gets programs for what `ports` send or hear. */
json_t *pks_run_pack(const pks_run *run);
bool pks_run_unpack(json_t *json, pks_testbed *bed, pks_port_set ports, pks_run *run, GError **error);

typedef enum {
    PKS_NO_COUNTS,
    PKS_SENT_COUNTS, /* what a receiver must know of a sender */
    PKS_ALL_COUNTS,
} pks_snapshot_detail;

/* Counts that the message lacks stay as they were. */
json_t *pks_snapshots_pack(const pks_testbed *bed, pks_port_set ports, pks_snapshot_detail detail);
bool pks_snapshots_unpack(json_t *json, const pks_run *run, pks_port_set ports, GError **error);
