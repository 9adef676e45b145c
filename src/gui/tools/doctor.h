/* What holds this host back as a tester, for the plan's port, rate and frame size. It changes nothing. */
#pragma once

#include "context.h"

/* With a NULL `port`, it starts on the one that sends the selected stream. */
void gui_doctor_show(const gui_context *context, const char *port);
