#include "widgets/style.h"

void gui_set_class(void *widget, const char *style_class, bool is_set)
{
    GtkStyleContext *style = gtk_widget_get_style_context(widget);
    if (is_set)
        gtk_style_context_add_class(style, style_class);
    else
        gtk_style_context_remove_class(style, style_class);
}

void gui_set_accessible_name(void *widget, const char *name)
{
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    atk_object_set_name(gtk_widget_get_accessible(widget), valid);
}

static void destroy_child(GtkWidget *child, G_GNUC_UNUSED void *data)
{
    gtk_widget_destroy(child);
}

void gui_remove_children(void *container)
{
    gtk_container_foreach(container, destroy_child, NULL);
}

void gui_label_set(void *label, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text ?: "", -1);
    if (!g_str_equal(valid, gtk_label_get_text(label)))
        gtk_label_set_text(label, valid);
}

void gui_label_show(void *label, const char *text)
{
    gui_label_set(label, text);
    gtk_widget_set_visible(label, text && *text);
}

GtkWidget *gui_label_new(const char *text, const char *style_class)
{
    GtkWidget *label = g_object_new(GTK_TYPE_LABEL, "xalign", 0.0, "visible", TRUE, NULL);
    gui_label_set(label, text);
    if (style_class)
        gui_set_class(label, style_class, true);
    return label;
}

GtkWidget *gui_wrapping_label_new(const char *text, const char *style_class)
{
    GtkWidget *label = gui_label_new(text, style_class);
    g_object_set(label, "wrap", TRUE, "wrap-mode", PANGO_WRAP_WORD_CHAR, "width-chars", 20, "max-width-chars",
                 40, NULL);
    return label;
}

GtkWidget *gui_box_new(GtkOrientation orientation, int spacing)
{
    return g_object_new(GTK_TYPE_BOX, "orientation", orientation, "spacing", spacing, "visible", TRUE, NULL);
}

GtkWidget *gui_button_new(const char *label, const char *action)
{
    return g_object_new(GTK_TYPE_BUTTON, "label", label, "use-underline", TRUE, "action-name", action,
                        "valign", GTK_ALIGN_CENTER, "visible", TRUE, NULL);
}

GtkWidget *gui_icon_button_new(const char *icon, const char *name)
{
    GtkWidget *button = gtk_button_new_from_icon_name(icon, GTK_ICON_SIZE_BUTTON);
    gtk_widget_set_tooltip_text(button, name);
    gui_set_accessible_name(button, name);
    gtk_widget_show(button);
    return button;
}

GtkWidget *gui_placeholder_new(const char *icon, const char *title, const char *text, const char *button,
                               const char *action)
{
    GtkWidget *box = gui_box_new(GTK_ORIENTATION_VERTICAL, 12);
    GtkWidget *image =
        g_object_new(GTK_TYPE_IMAGE, "icon-name", icon, "pixel-size", 96, "margin-bottom", 6, NULL);
    GtkWidget *heading = gtk_label_new(title);
    GtkWidget *label = g_object_new(GTK_TYPE_LABEL, "label", text, "wrap", TRUE, "justify",
                                    GTK_JUSTIFY_CENTER, "max-width-chars", 48, NULL);
    gui_set_class(image, "dim-label", true);
    gui_set_class(heading, "large-title", true);
    gui_set_class(label, "dim-label", true);
    g_object_set(box, "halign", GTK_ALIGN_CENTER, "valign", GTK_ALIGN_CENTER, "margin", 24, "child", image,
                 "child", heading, "child", label, NULL);
    if (button) {
        GtkWidget *way_out =
            g_object_new(GTK_TYPE_BUTTON, "label", button, "use-underline", TRUE, "action-name", action,
                         "halign", GTK_ALIGN_CENTER, "margin-top", 6, NULL);
        gui_set_class(way_out, "suggested-action", true);
        gtk_container_add(GTK_CONTAINER(box), way_out);
    }
    gtk_widget_show_all(box);
    return box;
}
