/* The small pieces that every panel is made of. Each is returned visible. */
#pragma once

#include <gtk/gtk.h>
#include <stdbool.h>

#define GUI_RESOURCE(name) "/org/pktsmith/Gui/" name

void gui_set_class(void *widget, const char *style_class, bool is_set);
void gui_set_accessible_name(void *widget, const char *name);
void gui_remove_children(void *container);

/* Plain text from anywhere, be it a file's name or a frame; an empty label is hidden by the second. */
void gui_label_set(void *label, const char *text);
void gui_label_show(void *label, const char *text);

/* Start-aligned; `style_class` may be NULL. */
GtkWidget *gui_label_new(const char *text, const char *style_class);
GtkWidget *gui_wrapping_label_new(const char *text, const char *style_class);
GtkWidget *gui_box_new(GtkOrientation orientation, int spacing);

/* `label` may have a mnemonic, and `action` may be NULL. */
GtkWidget *gui_button_new(const char *label, const char *action);

/* Its name is its tooltip too. */
GtkWidget *gui_icon_button_new(const char *icon, const char *name);

/* What stands in for a page that has nothing to show. `button` activates `action`, and may be NULL. */
GtkWidget *gui_placeholder_new(const char *icon, const char *title, const char *text, const char *button,
                               const char *action);
