/* A button that shows one of the plan's ports with its state, and lists the others to choose from. */
#pragma once

#include "widgets/binding.h"

#define GUI_TYPE_PORT_CHOOSER (gui_port_chooser_get_type())
G_DECLARE_FINAL_TYPE(GuiPortChooser, gui_port_chooser, GUI, PORT_CHOOSER, GtkMenuButton)

/* The slot's key is copied. */
GtkWidget *gui_port_chooser_new(gui_slot slot, const char *name);

/* Under a caption, for a card. The chooser itself goes to `chooser` unless that is NULL. */
GtkWidget *gui_port_box_new(gui_slot slot, const char *caption, GtkWidget **chooser);
