/* Frames to start from. */
#pragma once

#include "context.h"

/* A menu filler, whose data is the gui_context. */
void gui_presets_fill_menu(GtkBox *box, void *context);
