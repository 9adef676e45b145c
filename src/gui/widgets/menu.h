/* Popover menus whose rows have a detail, and are made when they open. */
#pragma once

#include <gtk/gtk.h>

/* A row of a popover, with fainter text at its end unless `detail` is NULL. A click closes the popover. */
GtkWidget *gui_menu_row_new(const char *text, const char *detail);
void gui_menu_add_separator(void *box);

/* A scroller that is as tall as its child, up to a limit. */
GtkWidget *gui_menu_scroller_new(GtkWidget *child, int max_height_px);

/* Gives a menu button a popover that is filled afresh each time it opens. */
typedef void gui_menu_filler(GtkBox *box, void *data);
void gui_menu_button_fill_with(void *button, gui_menu_filler *fill, void *data);
