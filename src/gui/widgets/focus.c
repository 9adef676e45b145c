#include "widgets/focus.h"

#include "widgets/card.h"

enum {
    ROOM_PX = 48
};

void gui_bring_into_sight(GtkWidget *control)
{
    gui_card_reveal(control);
    for (GtkWidget *child = control, *parent; (parent = gtk_widget_get_parent(child)); child = parent) {
        if (GTK_IS_STACK(parent))
            gtk_stack_set_visible_child(GTK_STACK(parent), child);
        if (GTK_IS_EXPANDER(parent))
            gtk_expander_set_expanded(GTK_EXPANDER(parent), TRUE);
    }
    /* Its place is known only after a layout. */
    gtk_container_check_resize(GTK_CONTAINER(gtk_widget_get_toplevel(control)));
    GtkWidget *viewport = gtk_widget_get_ancestor(control, GTK_TYPE_VIEWPORT);
    int y;
    if (viewport &&
        gtk_widget_translate_coordinates(control, gtk_bin_get_child(GTK_BIN(viewport)), 0, 0, NULL, &y))
        gtk_adjustment_clamp_page(gtk_scrollable_get_vadjustment(GTK_SCROLLABLE(viewport)), y - ROOM_PX,
                                  y + gtk_widget_get_allocated_height(control) + ROOM_PX);
}

/* With no class, it looks for a box or a list that can be used. */
static GtkWidget *find(GtkWidget *widget, const char *style_class)
{
    if (!gtk_widget_get_visible(widget) ||
        (!style_class && !(gtk_widget_get_child_visible(widget) && gtk_widget_is_sensitive(widget))))
        return NULL;
    if (style_class ? gtk_style_context_has_class(gtk_widget_get_style_context(widget), style_class)
                    : GTK_IS_ENTRY(widget) || GTK_IS_COMBO_BOX(widget))
        return widget;
    g_autoptr(GList) children =
        GTK_IS_CONTAINER(widget) ? gtk_container_get_children(GTK_CONTAINER(widget)) : NULL;
    /* A grid lists its children last first. */
    if (GTK_IS_GRID(widget))
        children = g_list_reverse(children);
    GtkWidget *found = NULL;
    for (const GList *child = children; child && !found; child = child->next)
        found = find(child->data, style_class);
    return found;
}

void gui_focus_first(GtkWidget *page)
{
    GtkWidget *box = find(page, NULL);
    if (box || gtk_widget_get_can_focus(page))
        gtk_widget_grab_focus(box ?: page);
    else
        gtk_widget_child_focus(page, GTK_DIR_TAB_FORWARD);
}

GtkWidget *gui_find_by_class(GtkWidget *root, const char *style_class)
{
    return find(root, style_class);
}
