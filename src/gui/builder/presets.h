/* The menus of ready-made parts: whole frames, and layers to add. */
#pragma once

#include "context.h"

/* Menu fillers; their data is the context. */
void gui_presets_fill_menu(GtkBox *box, void *context);
void gui_layers_fill_menu(GtkBox *box, void *context);
