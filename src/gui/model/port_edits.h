/* Changes to a document's named ports. Each is one step of undo. */
#pragma once

#include "model/document.h"

/* The first time, it names the plan's one or two ports. The new port is yet to be chosen. */
void gui_ports_add(GuiDocument *document);

/* The last one that is left loses its name, and the streams their from= and to=. */
void gui_ports_remove(GuiDocument *document, guint index);

/* The streams' from= and to= follow. */
bool gui_ports_rename(GuiDocument *document, guint index, const char *name, GError **error);
