#include "tools/tool.h"

#include "run/port_chooser.h"
#include "widgets/card.h"
#include "widgets/style.h"

enum {
    WIDTH_PX = 720,
    HEIGHT_PX = 500, /* a list of ports opens inside the window */
    COLUMNS = 3,
};

static void free_tool(void *data)
{
    gui_tool *tool = data;
    g_object_unref(tool->context.document);
    g_object_unref(tool->context.runner);
    g_free(tool->own);
    g_free(tool);
}

static void on_destroyed(const gui_tool *tool)
{
    gui_runner_stop(tool->context.runner);
}

static gboolean on_key(GtkWindow *window, const GdkEventKey *event)
{
    if (event->keyval == GDK_KEY_Escape)
        gtk_window_close(window);
    return event->keyval == GDK_KEY_Escape;
}

gui_tool *gui_tool_new(const gui_context *main, const char *title, const pks_option *options,
                       const char *port)
{
    GtkWindow *window = g_object_new(GTK_TYPE_WINDOW, "title", title, "transient-for", main->window,
                                     "destroy-with-parent", TRUE, "type-hint", GDK_WINDOW_TYPE_HINT_DIALOG,
                                     "window-position", GTK_WIN_POS_CENTER_ON_PARENT, "default-width",
                                     WIDTH_PX, "default-height", HEIGHT_PX, NULL);
    gui_tool *tool = g_new0(gui_tool, 1);
    *tool = (gui_tool){
        .context = {window, gui_document_new(), NULL, gui_runner_new(), main->toast, NULL},
        .main = main,
        .content = gui_box_new(GTK_ORIENTATION_VERTICAL, 12),
        .header = g_object_new(GTK_TYPE_HEADER_BAR, "title", title, "show-close-button", TRUE, "visible",
                               TRUE, NULL),
    };
    pks_plan *plan = pks_plan_new();
    plan->own_options = options;
    pks_entries_set(plan->options, "interface", port);
    gui_document_reset(tool->context.document, plan, NULL);
    g_object_set(tool->content, "margin", 12, NULL);
    gtk_window_set_titlebar(window, tool->header);
    gtk_container_add(GTK_CONTAINER(window), tool->content);
    g_object_set_data_full(G_OBJECT(window), "tool", tool, free_tool);
    g_signal_connect_swapped(window, "destroy", G_CALLBACK(on_destroyed), tool);
    g_signal_connect_after(window, "key-press-event", G_CALLBACK(on_key), NULL);
    return tool;
}

GtkWidget *gui_tool_add_form(gui_tool *tool, const char *title, const char *note)
{
    GuiCard *card = gui_card_new(title, note, COLUMNS);
    for (const pks_option *option = gui_document_plan(tool->context.document)->own_options; option->name;
         option++) {
        gui_slot slot = {&tool->context, &gui_option_binding, option->name};
        if (option->kind == PKS_VALUE_PORT)
            gui_card_add(card, gui_port_box_new(slot, option->label, NULL), 2);
        else
            gui_card_add_option(card, &tool->context, &gui_option_binding, option);
    }
    gtk_container_add(GTK_CONTAINER(tool->content), GTK_WIDGET(card));
    return GTK_WIDGET(card);
}
