/* Works out what compiled streams ask of a link. These are estimates; the schedule does not use them. */
#pragma once

#include "traffic/compiled.h"

void pks_intended_load_of_stream(const pks_program *program, pks_compiled_stream *stream);
void pks_intended_load_of_program(pks_program *program);

/* Refuses a rate above the link's (with `force` it warns), and a run into a file that would never end. */
bool pks_intended_load_check(const pks_program *program, bool force, GPtrArray *warnings, GError **error);

static inline uint64_t pks_times_or_forever(uint64_t a, uint64_t b)
{
    return (uint64_t)MIN((pks_u128)a * b, PKS_FOREVER);
}

static inline double pks_fine_to_ns(pks_fine_ns time)
{
    return (double)time * 0x1p-64;
}
