/* A window beside the main one, for a command that is not a plan. Its form edits a document of its own. */
#pragma once

#include "context.h"
#include "plan/options.h"

typedef struct {
    gui_context context; /* with no preview, and the main window's toast */
    const gui_context *main;
    GtkWidget *content, *header;
    void *own; /* the tool's; freed with g_free */
} gui_tool;

/* `options` starts with `interface`, which is set to `port`. The window owns the tool, and is not yet shown.
 */
gui_tool *gui_tool_new(const gui_context *main, const char *title, const pks_option *options,
                       const char *port);

/* A card with a control for each option. */
GtkWidget *gui_tool_add_form(gui_tool *tool, const char *title, const char *note);
