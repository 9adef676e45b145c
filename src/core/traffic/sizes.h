/* A stream's frame sizes, written out as one cycle. */
#pragma once

#include "plan/values.h"
#include "traffic/link.h"

typedef struct {
    uint32_t count; /* 0 if the link carries none of them */
    uint32_t min, max;
    double mean;
    uint32_t *skipped_before; /* oversize ones left out before each (the last: and after); NULL if none */
    uint32_t bytes[];
} pks_sizes;

/* A size of 0 stands for the largest that the link carries. */
pks_sizes *pks_sizes_new(const pks_values *values, uint64_t seed, const pks_link *link, GError **error);
pks_sizes *pks_sizes_new_fixed(uint32_t size);
pks_sizes *pks_sizes_new_within(const pks_sizes *all, uint32_t max_frame_bytes);
pks_sizes *pks_sizes_new_raised(const pks_sizes *all, uint32_t min_frame_bytes);
size_t pks_sizes_memory_bytes(const pks_sizes *sizes);
void pks_sizes_free(pks_sizes *sizes);
