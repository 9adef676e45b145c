#include "judge/availability.h"

enum {
    RUN_SECONDS = 10
};

void pks_availability_add_second(pks_availability *availability, uint64_t sent, uint64_t received)
{
    bool severe = 2 * received < sent;
    availability->seconds++;
    availability->severely_errored_seconds += severe;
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

uint64_t pks_availability_unavailable_seconds(const pks_availability *availability)
{
    return availability->settled_unavailable_seconds + (availability->is_out ? availability->run_seconds : 0);
}
