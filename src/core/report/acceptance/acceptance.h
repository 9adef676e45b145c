/* The reports of the tests. The JSON is made from the results; the document and the CSV
 * are made from that, so a saved one gives them again. The caller frees what is returned. */
#pragma once

#include <jansson.h>

#include "methods/mtu.h"
#include "methods/rfc2544.h"
#include "methods/y1564.h"
#include "report/acceptance/acceptance_tables.h"
#include "report/document/document.h"

/* These add to the session's warnings; the caller sets "warnings" last. */
json_t *pks_link_test_json(const pks_session *session, const pks_trial *trial);
json_t *pks_rfc2544_json(const pks_session *session, const pks_rfc2544 *result);
json_t *pks_y1564_json(const pks_session *session, const pks_y1564 *result);
json_t *pks_mtu_json(const pks_session *session, const pks_mtu *result);

/* Of what named ports sent, and none counted. */
json_t *pks_sending_json(const pks_run *run);

json_t *pks_setup_json(const pks_session *session);
json_t *pks_plan_setup_json(const pks_plan *given); /* the part of it that needs no ports */

/* Whether a document is such a report, of a version that this program knows. */
bool pks_acceptance_check(const json_t *report, GError **error);

/* These take any document, and leave out what it lacks. */
pks_document *pks_acceptance_document(const json_t *report);
char *pks_acceptance_csv(const json_t *report);

/* For the terminal: what is being tested and for how long, a live line, the figures, and the verdict. */
char *pks_acceptance_text_heading(const pks_session *session, uint64_t expected_ns);
char *pks_sample_text(const pks_sample *sample);
char *pks_trial_text(const pks_trial *trial, const json_t *report);
char *pks_acceptance_text_tables(const json_t *report);
char *pks_acceptance_text_verdict(const json_t *report);
