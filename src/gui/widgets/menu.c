#include "widgets/menu.h"

#include "widgets/style.h"

static void close_popover(GtkWidget *row)
{
    GtkWidget *popover = gtk_widget_get_ancestor(row, GTK_TYPE_POPOVER);
    if (popover)
        gtk_widget_hide(popover);
}

GtkWidget *gui_menu_row_new(const char *text, const char *detail)
{
    GtkWidget *row = g_object_new(GTK_TYPE_BUTTON, "relief", GTK_RELIEF_NONE, "visible", TRUE, NULL);
    GtkWidget *box = gui_box_new(GTK_ORIENTATION_HORIZONTAL, 24);
    gtk_box_pack_start(GTK_BOX(box), gui_label_new(text, NULL), TRUE, TRUE, 0);
    GtkWidget *detail_label = gui_label_new(detail, "dim-label");
    g_object_set(detail_label, "ellipsize", PANGO_ELLIPSIZE_MIDDLE, "max-width-chars", 52, NULL);
    gtk_box_pack_end(GTK_BOX(box), detail_label, FALSE, FALSE, 0);
    gtk_container_add(GTK_CONTAINER(row), box);
    gui_set_class(row, "menu-row", true);
    gui_set_accessible_name(row, text);
    atk_object_set_description(gtk_widget_get_accessible(row), gtk_label_get_text(GTK_LABEL(detail_label)));
    g_signal_connect(row, "clicked", G_CALLBACK(close_popover), NULL);
    return row;
}

void gui_menu_add_separator(void *box)
{
    g_autoptr(GList) rows = gtk_container_get_children(box);
    if (rows && !GTK_IS_SEPARATOR(g_list_last(rows)->data))
        gtk_container_add(box, g_object_new(GTK_TYPE_SEPARATOR, "margin-top", 4, "margin-bottom", 4,
                                            "visible", TRUE, NULL));
}

GtkWidget *gui_menu_scroller_new(GtkWidget *child, int max_height_px)
{
    return g_object_new(GTK_TYPE_SCROLLED_WINDOW, "hscrollbar-policy", GTK_POLICY_NEVER,
                        "propagate-natural-height", TRUE, "propagate-natural-width", TRUE,
                        "max-content-height", max_height_px, "child", child, "visible", TRUE, NULL);
}

typedef struct {
    gui_menu_filler *fill;
    void *data;
} menu_source;

static void fill_popover(GtkWidget *popover, const menu_source *source)
{
    GtkWidget *box = gui_box_new(GTK_ORIENTATION_VERTICAL, 0);
    g_object_set(box, "margin", 6, NULL);
    gui_remove_children(popover);
    gtk_container_add(GTK_CONTAINER(popover), box);
    source->fill(GTK_BOX(box), source->data);
    gtk_widget_child_focus(box, GTK_DIR_TAB_FORWARD);
}

void gui_menu_button_fill_with(void *button, gui_menu_filler *fill, void *data)
{
    GtkWidget *popover = gtk_popover_new(button);
    menu_source *source = g_memdup2(&(menu_source){fill, data}, sizeof *source);
    g_object_set_data_full(G_OBJECT(popover), "source", source, g_free);
    g_signal_connect(popover, "show", G_CALLBACK(fill_popover), source);
    gtk_menu_button_set_popover(button, popover);
}
