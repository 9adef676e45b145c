/* Making, opening and saving the document's plan, with the questions that go with that. */
#pragma once

#include "context.h"

void gui_plan_start_new(const gui_context *context);
bool gui_plan_open(const gui_context *context, const char *path);
bool gui_plan_save(const gui_context *context, bool asks_for_name);

/* Offers to save any changes; false if the user would rather keep editing. */
bool gui_plan_may_close(const gui_context *context);

char *gui_plan_display_name(const gui_context *context);
