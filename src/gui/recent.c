#include "recent.h"

#include "widgets/menu.h"
#include "widgets/style.h"

enum {
    MAX_RECENT_FILES = 10
};

void gui_recent_add(const char *path, bool is_capture)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *uri = g_filename_to_uri(absolute, NULL, NULL);
    GtkRecentData data = {
        .mime_type = is_capture ? "application/vnd.tcpdump.pcap" : "text/plain",
        .app_name = "pktsmith-gui",
        .app_exec = "pktsmith-gui %f",
    };
    gtk_recent_manager_add_full(gtk_recent_manager_get_default(), uri, &data);
}

static int newest_first(const void *a, const void *b)
{
    time_t first = gtk_recent_info_get_modified((GtkRecentInfo *)a);
    time_t second = gtk_recent_info_get_modified((GtkRecentInfo *)b);
    return (first < second) - (first > second);
}

static void add_recent_row(GtkBox *box, const char *path)
{
    g_autofree char *name = g_filename_display_basename(path);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *folder_name = g_filename_display_basename(folder);
    GtkWidget *row = gui_menu_row_new(name, folder_name);
    gtk_actionable_set_action_target_value(GTK_ACTIONABLE(row), g_variant_new_bytestring(path));
    gtk_actionable_set_action_name(GTK_ACTIONABLE(row), "win.open-path");
    gtk_container_add(GTK_CONTAINER(box), row);
}

void gui_recent_fill_menu(GtkBox *box, G_GNUC_UNUSED void *unused)
{
    g_autolist(GtkRecentInfo) items =
        g_list_sort(gtk_recent_manager_get_items(gtk_recent_manager_get_default()), newest_first);
    int shown = 0;
    for (GList *item = items; item && shown < MAX_RECENT_FILES; item = item->next) {
        g_autofree char *path = g_filename_from_uri(gtk_recent_info_get_uri(item->data), NULL, NULL);
        if (path && gtk_recent_info_has_application(item->data, "pktsmith-gui") &&
            gtk_recent_info_exists(item->data)) {
            add_recent_row(box, path);
            shown++;
        }
    }
    if (!shown) {
        GtkWidget *none = gui_label_new("No Recent Files", "dim-label");
        g_object_set(none, "margin", 18, NULL);
        gtk_container_add(GTK_CONTAINER(box), none);
    }
}
