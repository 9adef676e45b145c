/* The reports of the tests that use sockets. They are a test's report with sections of their own. */
#pragma once

#include "methods/stamp/stamp.h"
#include "report/acceptance/acceptance_sections.h"

/* The caller sets "warnings". */
json_t *pks_stamp_json(const pks_stamp *stamp);
char *pks_stamp_text(const pks_stamp *stamp);

char *pks_socket_text_heading(const pks_socket_config *config, uint64_t expected_ns);

/* `from` may be NULL, before there is a socket. */
json_t *pks_socket_setup_json(const pks_socket_config *config, const pks_socket_address *from);

/* What every such report starts with. */
json_t *pks_socket_report_new(const pks_socket_config *config, const pks_socket_address *from,
                              const pks_procedure *procedure, uint64_t started_utc_ns);

typedef struct {
    const char *command, *title;
    void (*add_sections)(pks_document *document, const json_t *report); /* in place of the set-up */
} pks_socket_report;

extern const pks_socket_report pks_stamp_report, pks_rfc6349_report;

/* NULL for the report of any other command. */
const pks_socket_report *pks_socket_report_of(const json_t *report);

/* The heading of the set-up, and the facts that all have. */
void pks_add_socket_setup(pks_document *document, const json_t *report, const char *method);

/* A fact, if the report has it. */
void pks_add_fact_at(pks_document *document, const json_t *report, const pks_column *fact);
