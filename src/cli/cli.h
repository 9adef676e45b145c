/* What the commands share. */
#pragma once

#include <jansson.h>

#include "plan/config/config.h"

typedef enum {
    CLI_EXIT_OK = 0,
    CLI_EXIT_LINK_FAILED = 1,
    CLI_EXIT_USAGE = 2,
    CLI_EXIT_INCONCLUSIVE = 3,
    CLI_EXIT_SYSTEM = 4,
} cli_exit;

/* cmd_NAME.c defines `const cli_command cli_command_NAME`. Either `run` or `run_plan` is set. */
typedef struct {
    const char *name;
    const char *arguments;   /* for the usage line: -i PORT STREAM... */
    const char *summary;     /* one line; NULL hides the command */
    const char *description; /* the rest of --help; may be NULL */

    /* `plan->options` holds the checked options, and `words` the other arguments. */
    const pks_option *options;
    cli_exit (*run)(const pks_plan *plan, const char *const *words);
    bool learns_ports_later; /* otherwise capabilities are dropped at once unless an option names a device */

    /* A command that is a plan takes the run options marked `plan_kind`, then streams. `pktsmith run` and
     * --save-plan work for it with no more code. */
    unsigned plan_kind;
    const char *default_source;
    cli_exit (*run_plan)(const pks_plan *plan);
} cli_command;

/* Prints the error, also as {"error": {"kind", "message"}} under --json and --json-lines, and gives the exit
 * status that it calls for. */
cli_exit cli_fail(const GError *error);

/* Prints warnings from index *printed on, to stderr, and moves it to the end. */
void cli_print_warnings(const GPtrArray *warnings, guint *printed);

/* Text for people: to stdout, or to stderr where stdout carries JSON or a capture; nothing under --quiet. */
void cli_say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* A line that the next replaces on a terminal. `fraction` draws a progress bar unless it is negative. */
void cli_live_line(double fraction, const char *text);

/* On a terminal, a live line that names the plan's captures, for the time that compiling it takes. */
void cli_show_reading(const pks_plan *plan);

/* An interval under --json-lines; the report under --json and --json-lines. Otherwise nothing. */
void cli_emit_interval(const json_t *interval);
void cli_emit_report(const json_t *report);

/* From the first call on, SIGINT, SIGTERM, SIGHUP and the loss of stdout's reader no longer end the process:
 * they make this true. Poll it at least every 100 ms. */
bool cli_stop_requested(void);

/* Sends output where the plan's json, json-lines and quiet options say. main does this for every command. */
bool cli_configure_output(const pks_plan *plan, GError **error);

/* Under --json-lines, any other line: the object with "type" in front. */
void cli_emit_line(const char *type, const json_t *object);

/* The "error" member of a JSON document. */
json_t *cli_error_json(const GError *error);

/* As cli_fail, but with no JSON: for an error that goes into a report. */
cli_exit cli_print_error(const GError *error);

/* Whether the text for people goes to a terminal. */
bool cli_is_terminal(void);

/* The exit status, once stdout is flushed: `status`, unless what was printed could not be written. */
cli_exit cli_finish_output(cli_exit status);

/* Makes the close of stdin a reason to stop, too. */
void cli_stop_with_stdin(bool has_commands);
void cli_request_stop(void);

/* From the first call on, SIGUSR1 no longer ends the process: it makes this true once. */
bool cli_totals_requested(void);
