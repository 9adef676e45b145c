#include "judge/availability.h"

#include <glib.h>

enum {
    RUN_SECONDS = 10
};

void pks_availability_add_second(pks_availability *availability, uint64_t sent, uint64_t received)
{
    bool severe = 2 * received < sent;
    availability->seconds++;
    availability->severely_errored_seconds += severe;
    availability->errored_seconds += severe;
    availability->is_errored = severe;
    if (severe == availability->is_out) {
        if (severe)
            availability->settled_unavailable_seconds += availability->run_seconds + 1;
        availability->run_seconds = 0;
    } else if (++availability->run_seconds == RUN_SECONDS) {
        if (severe)
            availability->settled_unavailable_seconds += RUN_SECONDS;
        availability->is_out = severe;
        availability->run_seconds = 0;
    }
}

void pks_availability_count_errors(pks_availability *availability, uint64_t bad_frames)
{
    uint64_t *before = availability->before_rises;
    for (; availability->rise_count && bad_frames <= before[availability->rise_count - 1];
         availability->rise_count--)
        availability->errored_seconds--;
    if (bad_frames > availability->bad_frames && !availability->is_errored) {
        if (availability->rise_count == G_N_ELEMENTS(availability->before_rises))
            memmove(before, before + 1, --availability->rise_count * sizeof *before);
        before[availability->rise_count++] = availability->bad_frames;
        availability->errored_seconds++;
        availability->is_errored = true;
    }
    availability->bad_frames = bad_frames;
}

uint64_t pks_availability_unavailable_seconds(const pks_availability *availability)
{
    return availability->settled_unavailable_seconds + (availability->is_out ? availability->run_seconds : 0);
}
