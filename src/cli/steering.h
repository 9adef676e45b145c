/* What a job does for a command on its control socket, and for SIGUSR1. */
#pragma once

#include "control.h"
#include "session/loop.h"

/* `session` is a pks_session. */
cli_control_handler cli_steer;

void cli_print_totals(pks_session *session);

/* The reply to `snapshot`, for people. */
char *cli_status_text(const json_t *status);
