/* The layers that can be added, in groups, under a search box. */
#pragma once

#include "context.h"

/* A menu filler, whose data is the gui_context. */
void gui_layers_fill_menu(GtkBox *box, void *context);
