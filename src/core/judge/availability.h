/* Availability after ITU-T Y.1563: a second that loses more than half of its frames is severely errored. Ten
 * such seconds in a row begin an outage and belong to it; ten others in a row end it and do not. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Starts zeroed. */
typedef struct {
    uint64_t seconds, errored_seconds, severely_errored_seconds;
    uint64_t settled_unavailable_seconds;
    uint32_t run_seconds; /* in a row, towards a change of state */
    bool is_out;

    bool is_errored; /* the latest second */
    uint64_t bad_frames;
    uint32_t rise_count;
    uint64_t before_rises[8]; /* the bad frames before each of the latest seconds that added to them */
} pks_availability;

void pks_availability_add_second(pks_availability *availability, uint64_t sent, uint64_t received);

/* After each second, and at the end, with the frames that are lost, corrupted or altered so far. A second is
 * errored if it added to them or was severely errored. Late frames that fill its gaps clear it again. */
void pks_availability_count_errors(pks_availability *availability, uint64_t bad_frames);
uint64_t pks_availability_unavailable_seconds(const pks_availability *availability);
