/* The header changes seen in one stream: one row for each thing that changed, allowed or not. */
#pragma once

#include "measure/compare/differences.h"
#include "measure/results.h"

enum {
    PKS_MAX_CHANGES = 32
};

typedef struct {
    pks_u128 value;
    uint32_t bit_width; /* 0: there was none */
    bool varies;
} pks_logged_value;

typedef struct {
    pks_change_subject subject;
    bool is_allowed;
    bool is_hop; /* a lower TTL that no setting speaks of */
    uint64_t frames;
    pks_logged_value sent, received;
} pks_logged_change;

/* Starts zeroed. */
typedef struct {
    uint32_t count;
    pks_logged_change *rows;
} pks_change_log;

void pks_change_log_clear(pks_change_log *log);

/* Counts one frame. Gives the row's index, or PKS_MAX_CHANGES if the log has no room for it. */
uint32_t pks_change_log_add(pks_change_log *log, const pks_comparison *comparison,
                            const pks_difference *difference);

void pks_change_log_merge(pks_change_log *into, const pks_change_log *from);

/* A path is routed or it is not, so a lower TTL in only some of a stream's `frames` is damage. Gives how many
 * those are. */
uint64_t pks_change_log_refuse_stray_hops(pks_change_log *log, uint64_t frames);

/* Puts the rows into words, those that are not allowed first. */
void pks_change_log_report(const pks_change_log *log, pks_rx_stream *result);
