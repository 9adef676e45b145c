/* A run's counts so far, added up from its intervals. */
#pragma once

#include <jansson.h>

/* Adds one interval's counts to `so_far`, which has the shape of a report, and takes over its rates. */
void gui_tally_add(json_t *so_far, const json_t *interval);
