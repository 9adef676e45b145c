/* Captures from a port into a file, beside any run, and then opens that file. */
#pragma once

#include "context.h"

void gui_recorder_show(const gui_context *context);
