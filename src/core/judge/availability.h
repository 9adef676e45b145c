/* Availability after ITU-T Y.1563: a second that loses more than half of its frames is severely errored. Ten
 * such seconds in a row begin an outage and belong to it; ten others in a row end it and do not. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Starts zeroed. */
typedef struct {
    uint64_t seconds, severely_errored_seconds;
    uint64_t settled_unavailable_seconds;
    uint32_t run_seconds; /* in a row, towards a change of state */
    bool is_out;
} pks_availability;

void pks_availability_add_second(pks_availability *availability, uint64_t sent, uint64_t received);
uint64_t pks_availability_unavailable_seconds(const pks_availability *availability);
