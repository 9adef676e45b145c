#include "plan_files.h"

#include "model/stream_edits.h"
#include "widgets/ask.h"
#include "widgets/style.h"

enum {
    MAX_RECENT_FILES = 10
};

void gui_plan_start_new(const gui_context *context)
{
    pks_plan *plan = pks_plan_new();
    pks_plan_add_words(plan, gui_new_stream, NULL, NULL);
    gui_document_reset(context->document, plan, NULL);
}

bool gui_plan_open(const gui_context *context, const char *path)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(pks_plan) plan = pks_plan_load(path, &error);
    if (!plan) {
        gui_toast_problem(context->toast, error->message);
        return false;
    }
    if (!gui_plan_may_close(context))
        return false;
    gui_document_reset(context->document, g_steal_pointer(&plan), path);
    gui_recent_add(path, false);
    return true;
}

bool gui_plan_save(const gui_context *context, bool asks_for_name)
{
    const char *known = gui_document_path(context->document);
    g_autofree char *path =
        known && !asks_for_name
            ? g_strdup(known)
            : gui_ask_file_to_save(context->window, "Save Plan", GUI_FILES_PLANS, known ?: "Untitled.plan");
    if (!path)
        return false;
    g_autoptr(GError) error = NULL;
    if (!gui_document_save(context->document, path, &error)) {
        gui_toast_problem(context->toast, error->message);
        return false;
    }
    gui_recent_add(path, false);
    return true;
}

char *gui_plan_display_name(const gui_context *context)
{
    const char *path = gui_document_path(context->document);
    return path ? g_filename_display_basename(path) : g_strdup("Untitled Plan");
}

bool gui_plan_may_close(const gui_context *context)
{
    if (!gui_document_is_modified(context->document))
        return true;
    g_autofree char *name = gui_plan_display_name(context);
    g_autofree char *question = g_strdup_printf("Save the changes to “%s”?", name);
    int answer =
        gui_ask(context->window, question, "Changes that are not saved will be lost.", "_Discard", "_Save");
    return answer == GTK_RESPONSE_REJECT || (answer == GTK_RESPONSE_ACCEPT && gui_plan_save(context, false));
}

bool gui_file_is_capture(const char *path)
{
    g_autoptr(GFile) file = g_file_new_for_path(path);
    g_autoptr(GFileInputStream) stream = g_file_read(file, NULL, NULL);
    uint8_t start[4] = {0};
    if (stream)
        g_input_stream_read(G_INPUT_STREAM(stream), start, sizeof start, NULL, NULL);
    bool is_gzip = pks_load16(start) == 0x1f8b, is_pcapng = pks_load32(start) == 0x0a0d0d0a;
    return is_gzip || is_pcapng || pks_load16(start) == 0xa1b2 || pks_load16(start + 2) == 0xb2a1;
}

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
