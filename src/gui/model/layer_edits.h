/* Changes to the layers of the selected stream, which must be a stack. Each is one step of undo. */
#pragma once

#include "frame/frame.h"
#include "model/document.h"

/* A layer's settings follow it, and go with it. Each fails if the stack would not be a valid one.
 * A new layer takes the innermost place where it fits between its neighbours, as a VLAN tag does. If there
 * is none it replaces the inner layers, as TCP does UDP; `replaced` then gets their labels, to be freed. */
bool gui_layers_add(GuiDocument *document, const pks_proto *proto, char **replaced, GError **error);
bool gui_layers_remove(GuiDocument *document, size_t position, GError **error);
bool gui_layers_swap(GuiDocument *document, size_t first, size_t second, GError **error);
