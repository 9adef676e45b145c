/* Commands to a run that goes on, as JSON lines: on the socket of --control, and on stdin under
 * --stop-on-eof. docs/steering.md has them. */
#pragma once

#include <jansson.h>

#include "plan/config/config.h"

typedef struct cli_control cli_control;

/* Gives a request's reply, or NULL with an error. `request` is NULL for a line that is no JSON object. */
typedef json_t *cli_control_handler(void *context, json_t *request, GError **error);

/* `path` may be NULL. */
cli_control *cli_control_open(const char *path, bool reads_stdin, GError **error);

/* Answers requests for this long. No client can hold it up. */
void cli_control_serve(cli_control *control, uint64_t wait_ns, cli_control_handler *handler, void *context);

void cli_control_close(cli_control *control);

/* A socket that is connected to a run's, or -1. */
int cli_control_connect(const char *path, GError **error);
