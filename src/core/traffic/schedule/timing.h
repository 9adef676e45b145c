/* Compiles when a program's streams send, and how much. Their content is compiled first. */
#pragma once

#include "traffic/compiled.h"

/* `total_rate` is --rate, or NULL. */
bool pks_timing_compile(pks_program *program, const pks_rate *total_rate, GPtrArray *warnings,
                        GError **error);
