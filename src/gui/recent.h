/* The plans and captures that were opened or saved lately, in the desktop's own list. */
#pragma once

#include <gtk/gtk.h>
#include <stdbool.h>

void gui_recent_add(const char *path, bool is_capture);

/* A menu filler whose rows activate win.open-path. */
void gui_recent_fill_menu(GtkBox *box, void *unused);
