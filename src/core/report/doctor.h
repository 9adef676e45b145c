/* The doctor's findings, for scripts and for people. */
#pragma once

#include <jansson.h>

#include "host/doctor/doctor.h"

/* {"version", "port", "rate_bps", "bdp_bytes", "checks": [{"name", "status", "found", "why", "advice"}]} */
json_t *pks_diagnosis_json(const pks_diagnosis *diagnosis);

/* A line a check; under each that needs it, why it matters and what mends it. The caller frees it. */
char *pks_diagnosis_text(const pks_diagnosis *diagnosis);
