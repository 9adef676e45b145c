/* The button beside a field of the frame, with the ways that it can vary and the values it often has. */
#pragma once

#include "widgets/field.h"

/* For a field's key, byte@N:W or size. */
void gui_value_menu_attach(GuiField *field);
