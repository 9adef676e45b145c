/* What a plan would ask of its ports, and what is wrong with it, as far as that shows without opening them.
 * Any thread may make one. It reads every capture of the plan. */
#pragma once

#include "traffic/program.h"

typedef struct {
    pks_intended_load intended;
    uint64_t link_bps; /* of the port that sends it; 0: unknown */
} gui_load;

typedef struct {
    GHashTable *problems,
        *loads;        /* text and gui_load, by stream name. A pattern's copies on one port add up */
    gui_load *busiest; /* of the port with the most to send; NULL if that is not known */
    GError *error;     /* of the plan, once the streams in `problems` are left out */
} gui_forecast;

gui_forecast *gui_forecast_new(const pks_plan *written);
void gui_forecast_free(gui_forecast *forecast);
