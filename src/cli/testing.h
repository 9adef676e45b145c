/* How the tests are shown. */
#pragma once

#include "job.h"
#include "plan/config/socket_config.h"
#include "report/acceptance/acceptance.h"

/* Prints the figures, and leaves the verdict, the report and any failure in the job. */
typedef bool cli_method(cli_job *job, GError **error);

cli_exit cli_run_test(const pks_plan *plan, cli_method *method);

/* A method on sockets says this before it runs, as it has no session to tell. */
void cli_test_towards(cli_job *job, const pks_socket_config *socket);

/* For a method whose intervals are not counts of frames. */
void cli_show_interval(cli_job *job, const pks_sample *sample, json_t *interval, const char *line);

/* For a method of several trials. Takes `report` over. */
void cli_end_procedure(cli_job *job, pks_procedure *procedure, json_t *report);
