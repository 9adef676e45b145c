/* What test, rfc2544 and y1564 share: the session, the live output, the files and the exit status. */
#pragma once

#include "cli.h"
#include "report/acceptance/acceptance.h"

typedef struct {
    pks_verdict verdict;
    json_t *report;
    char *text;      /* the figures, for people */
    GError *failure; /* of a port or a far end, during the run; may be NULL */
} cli_test_outcome;

/* False if nothing was sent. */
typedef bool cli_test_call(pks_session *session, cli_test_outcome *outcome, GError **error);

cli_exit cli_run_test(const pks_plan *plan, cli_test_call *call);

cli_exit cli_exit_of_verdict(pks_verdict verdict);
