/* The list of commands, and how a command line reaches one. */
#pragma once

#include "cli.h"

/* NULL-terminated, in the order of --help; hidden ones included. */
const cli_command *const *cli_commands(void);

/* NULL if unknown; `error` may be NULL. */
const cli_command *cli_command_find(const char *name, GError **error);

/* The rows (pks_option) that its command line takes. Free the array. */
GPtrArray *cli_command_options(const cli_command *command);

/* The PKS_FOR_* bits of the stream settings that it takes; 0 if it takes no streams. */
unsigned cli_command_stream_kind(const cli_command *command);

/* Sets the options among `arguments` in the plan, unchecked, and appends the other words to `words`. */
bool cli_parse_arguments(const cli_command *command, const char *const *arguments, pks_plan *plan,
                         GPtrArray *words, GError **error);

/* Gives up file capabilities, unless the plan is going to open a device of this machine. */
void cli_drop_needless_privilege(const pks_plan *plan);

/* Saves the plan under --save-plan; otherwise runs it with the command that it names. */
cli_exit cli_run_plan(pks_plan *plan);

void cli_print_overview(void);
void cli_print_help(const cli_command *command);
