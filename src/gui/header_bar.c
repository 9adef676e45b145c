#include "header_bar.h"

#include "plan_files.h"
#include "recent.h"
#include "widgets/menu.h"
#include "widgets/style.h"

struct _GuiHeaderBar {
    GtkHeaderBar parent;
    GtkWidget *recent_button;
    const gui_context *context;
};

G_DEFINE_TYPE(GuiHeaderBar, gui_header_bar, GTK_TYPE_HEADER_BAR)

static void refresh(GuiHeaderBar *self)
{
    GuiDocument *document = self->context->document;
    const char *path = gui_document_path(document);
    g_autofree char *name = gui_plan_display_name(self->context);
    g_autofree char *title = g_strconcat(gui_document_is_modified(document) ? "• " : "", name, NULL);
    g_autofree char *folder = path ? g_path_get_dirname(path) : NULL;
    g_autofree char *subtitle = folder ? g_filename_display_name(folder) : NULL;
    gtk_window_set_title(self->context->window, title);
    gtk_header_bar_set_subtitle(GTK_HEADER_BAR(self), subtitle);
}

static void gui_header_bar_class_init(GuiHeaderBarClass *class)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    gtk_widget_class_set_template_from_resource(widget_class, GUI_RESOURCE("ui/header_bar.ui"));
    gtk_widget_class_bind_template_child(widget_class, GuiHeaderBar, recent_button);
}

static void gui_header_bar_init(GuiHeaderBar *self)
{
    gtk_widget_init_template(GTK_WIDGET(self));
    gui_menu_button_fill_with(self->recent_button, gui_recent_fill_menu, NULL);
}

GtkWidget *gui_header_bar_new(const gui_context *context)
{
    GuiHeaderBar *self = g_object_new(GUI_TYPE_HEADER_BAR, NULL);
    self->context = context;
    g_signal_connect_object(context->document, "changed", G_CALLBACK(refresh), self, G_CONNECT_SWAPPED);
    return GTK_WIDGET(self);
}
