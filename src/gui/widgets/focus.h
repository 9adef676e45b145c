/* Taking the user to a control. */
#pragma once

#include <gtk/gtk.h>

/* Turns to its page, unfolds it and scrolls to it. */
void gui_bring_into_sight(GtkWidget *control);

/* To the first box or list of a page that is on show, or else to its first control of any kind. */
void gui_focus_first(GtkWidget *page);

/* The first control under `root` that has this style class, on any page; may be NULL. */
GtkWidget *gui_find_by_class(GtkWidget *root, const char *style_class);
