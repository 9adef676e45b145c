/* Compiles when a program's streams send, and how much. Their content is compiled first. */
#pragma once

#include "traffic/compiled.h"

/* `total_rate` is --rate, or NULL. */
bool pks_timing_compile(pks_program *program, const pks_rate *total_rate, GPtrArray *warnings,
                        GError **error);

/* Only the pace that one stream's spec gives; the rest of its timing is cleared. */
bool pks_timing_compile_pace(pks_compiled_stream *stream, const pks_link *link, GError **error);
