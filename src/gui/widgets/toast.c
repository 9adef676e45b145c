#include "widgets/toast.h"

#include "model/wording.h"
#include "widgets/style.h"

enum {
    SHOWN_FOR_S = 5
};

struct _GuiToast {
    GtkRevealer parent;
    GtkWidget *icon, *label;
    guint timer;
};

G_DEFINE_TYPE(GuiToast, gui_toast, GTK_TYPE_REVEALER)

void gui_toast_dismiss(GuiToast *self)
{
    g_clear_handle_id(&self->timer, g_source_remove);
    gtk_widget_hide(GTK_WIDGET(self));
    gtk_revealer_set_reveal_child(GTK_REVEALER(self), FALSE);
}

static gboolean expire(void *self)
{
    gui_toast_dismiss(self);
    return G_SOURCE_REMOVE;
}

static void present(GuiToast *self, const char *message, bool is_problem)
{
    g_autofree char *sentence = is_problem ? gui_sentence(message) : gui_capitalise(message);
    gui_label_set(self->label, sentence);
    /* An overlay grants the height for the least width, which a wrapping label would put at one letter. */
    GtkLabel *label = GTK_LABEL(self->label);
    gtk_label_set_width_chars(label,
                              MIN((int)g_utf8_strlen(sentence, -1), gtk_label_get_max_width_chars(label)));
    gtk_widget_set_visible(self->icon, is_problem);
    gtk_widget_show(GTK_WIDGET(self));
    gtk_revealer_set_reveal_child(GTK_REVEALER(self), TRUE);
    g_clear_handle_id(&self->timer, g_source_remove);
    if (!is_problem)
        self->timer = g_timeout_add_seconds(SHOWN_FOR_S, expire, self);
}

void gui_toast_say(GuiToast *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    present(self, message, false);
}

void gui_toast_problem(GuiToast *self, const char *message)
{
    present(self, message, true);
}

static void destroy(GtkWidget *widget)
{
    g_clear_handle_id(&GUI_TOAST(widget)->timer, g_source_remove);
    GTK_WIDGET_CLASS(gui_toast_parent_class)->destroy(widget);
}

static void gui_toast_class_init(GuiToastClass *class)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    widget_class->destroy = destroy;
    gtk_widget_class_set_accessible_role(widget_class, ATK_ROLE_NOTIFICATION);
    gtk_widget_class_set_template_from_resource(widget_class, GUI_RESOURCE("ui/toast.ui"));
    gtk_widget_class_bind_template_child(widget_class, GuiToast, icon);
    gtk_widget_class_bind_template_child(widget_class, GuiToast, label);
    gtk_widget_class_bind_template_callback(widget_class, gui_toast_dismiss);
}

static void gui_toast_init(GuiToast *self)
{
    gtk_widget_init_template(GTK_WIDGET(self));
}
