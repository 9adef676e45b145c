/* Where an address can come from: the ports, the next hop and the address book. */
#pragma once

#include "proto/proto.h"
#include "widgets/field.h"

void gui_address_menu_fill(GtkBox *box, GuiField *field, const pks_field *row);
