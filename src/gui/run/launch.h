/* Starting the document's plan, and sending one frame of it. */
#pragma once

#include "context.h"

/* Each needs the plan to have its ports. The first is false, and has said why, if the plan is wrong. */
bool gui_launch_run(const gui_context *context);
void gui_launch_once(const gui_context *context);

/* For the end of the window's run: turns a refusal by the default-route guard into a question. */
void gui_launch_follow_up(const gui_context *context, const GError *error);
