/* Runs the command-line program, one job at a time. That program does all the sending, and is started again
 * through pkexec if it lacks the privilege. A run ends when its stdin closes, so it cannot outlive us.
 *
 * Signals: "started"; "line" (const json_t *), for each line of JSON; "news" (const char *), for each line of
 * text; "finished" (const GError *, or NULL); and "state-changed" before the first and the last of those. */
#pragma once

#include <gio/gio.h>

#include "plan/plan.h"
#include "report/json.h"

#define GUI_TYPE_RUNNER (gui_runner_get_type())
G_DECLARE_FINAL_TYPE(GuiRunner, gui_runner, GUI, RUNNER, GObject)

/* It keeps itself alive while it runs. */
GuiRunner *gui_runner_new(void);

void gui_runner_start_plan(GuiRunner *self, const pks_plan *plan);
void gui_runner_start_command(GuiRunner *self, const char *const *arguments); /* adds --json-lines */
void gui_runner_stop(GuiRunner *self);

/* A command of docs/steering.md. Its reply comes as a line. */
void gui_runner_send(GuiRunner *self, const json_t *request);

/* Drops the plan and the report of a run that has ended. */
void gui_runner_forget(GuiRunner *self);

bool gui_runner_is_running(GuiRunner *self);
bool gui_runner_was_stopped(GuiRunner *self);

/* Of the latest run; either may be NULL. The report is its last line that was not progress or an error. */
const pks_plan *gui_runner_plan(GuiRunner *self);
const json_t *gui_runner_report(GuiRunner *self);

/* A member of a member, as a number; 0 if it is missing. */
double gui_json_number(const json_t *object, const char *group, const char *key);
