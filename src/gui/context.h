/* What a window's panels share. The window owns it, and it outlives them. */
#pragma once

#include "model/document.h"
#include "model/preview.h"
#include "model/runner.h"
#include "model/steering.h"
#include "widgets/toast.h"

typedef struct {
    GtkWindow *window;
    GuiDocument *document;
    GuiPreview *preview; /* NULL in a dialog that edits a document of its own */
    GuiRunner *runner;
    GuiToast *toast;
    GuiSteering *steering; /* likewise */
} gui_context;

/* Calls refresh(view) after each change of the plan, and of what is worked out from it. */
static inline void gui_context_watch(const gui_context *context, GCallback refresh, void *view)
{
    g_signal_connect_object(context->document, "changed", refresh, view, G_CONNECT_SWAPPED);
    if (context->preview)
        g_signal_connect_object(context->preview, "changed", refresh, view, G_CONNECT_SWAPPED);
}
