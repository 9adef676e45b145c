/* Merges sorted runs of keys, with no branch that depends on a key. */
#pragma once

#include <stdbool.h>

#include "base/bits.h"

/* No two are equal, and none is 0 or all ones. */
typedef pks_u128 pks_run_key;

typedef struct {
    pks_run_key *keys, *spare;
    uint32_t *lengths;
    int32_t *places;
    uint32_t count, key_count;
    bool has_uneven;
} pks_runs;

pks_runs pks_runs_make(uint32_t max_runs, size_t max_keys);
void pks_runs_clear(pks_runs *runs);

/* Where to write the next run. */
static inline pks_run_key *pks_runs_begin(const pks_runs *runs)
{
    return runs->keys + runs->key_count + 2 * (size_t)runs->count + 1;
}

/* It may be empty. In an even one, each key is the same distance from the next. */
void pks_runs_end(pks_runs *runs, pks_run_key *end, bool is_even);

/* Gives all the keys in order, valid until another run is begun, and starts afresh. */
const pks_run_key *pks_runs_merge(pks_runs *runs, size_t *key_count);
