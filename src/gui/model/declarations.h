/* The expect. settings by which a failed test says that its header changes could be allowed. */
#pragma once

#include <jansson.h>

#include "plan/plan.h"

/* Gives them to the plan's streams, and says how many were new. */
guint gui_declarations_apply(const json_t *report, pks_plan *plan);
