/* What the tests' documents share. */
#pragma once

#include "report/acceptance/acceptance.h"
#include "report/json.h"

/* The head of a document, with the counts of `trial`, or with NULL those of all trials. */
json_t *pks_acceptance_json_new(const pks_session *session, pks_verdict verdict, const GPtrArray *reasons,
                                const pks_trial *trial);

/* Sets "frame", "verdict" and "seconds" in the elements for a leg's streams. */
void pks_streams_json_describe(json_t *streams, const pks_leg *leg);
