/* A plan's named ports and its pattern. It hides while there are none. */
#pragma once

#include "context.h"

#define GUI_TYPE_PORTS_CARD (gui_ports_card_get_type())
G_DECLARE_FINAL_TYPE(GuiPortsCard, gui_ports_card, GUI, PORTS_CARD, GtkBox)

GuiPortsCard *gui_ports_card_new(const gui_context *context);

GtkWidget *gui_add_port_button_new(const gui_context *context);

/* The chooser of the first of them that has not been chosen; NULL if there is none. */
GtkWidget *gui_ports_card_open_question(GuiPortsCard *self);
