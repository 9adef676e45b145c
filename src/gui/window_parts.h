/* The inside of the window, for window.c and actions.c. */
#pragma once

#include "captures/capture_page.h"
#include "run/run_page.h"
#include "streams/stream_list.h"
#include "window.h"

struct _GuiWindow {
    GtkApplicationWindow parent;
    gui_context context;
    GtkStack *pages, *frame_holder, *rate_holder;
    GtkWidget *body, *port_box, *start_button, *stop_button, *problem_bar, *problem, *problem_button;
    GuiToast *toast;
    GuiStreamList *streams;
    GuiRunPage *run_page;
    GuiCapturePage *capture_page;
    GtkWidget *port_chooser, *ports_button;
    guint problem_timer;
};

/* The win.* actions, with their shortcuts. */
void gui_actions_add(GuiWindow *window);
void gui_actions_refresh(GuiWindow *window);

/* With the focus on its first box. */
void gui_window_show_page(GuiWindow *self, const char *name);
