#include "widgets/ask.h"

#include "model/wording.h"
#include "widgets/style.h"

static void add_filter(GtkFileChooser *chooser, const char *name, const char *patterns)
{
    GtkFileFilter *filter = gtk_file_filter_new();
    gtk_file_filter_set_name(filter, name);
    g_auto(GStrv) list = g_strsplit(patterns, " ", -1);
    for (char **pattern = list; *pattern; pattern++)
        gtk_file_filter_add_pattern(filter, *pattern);
    gtk_file_chooser_add_filter(chooser, filter);
}

#define CAPTURE_PATTERNS                                                                                     \
    "*.pcap *.pcapng *.cap *.pcap.gz *.pcapng.gz *.pcap.zst *.pcapng.zst *.pcap.lz4 *.pcapng.lz4"

static GtkFileChooser *new_chooser(GtkWindow *parent, const char *title, GtkFileChooserAction action,
                                   gui_file_kind kind)
{
    static const struct {
        const char *name, *patterns;
    } filters[] = {
        [GUI_FILES_PLANS] = {"Plans", "*.plan"},
        [GUI_FILES_CAPTURES] = {"Captures", CAPTURE_PATTERNS},
        [GUI_FILES_PLANS_AND_CAPTURES] = {"Plans and Captures", "*.plan " CAPTURE_PATTERNS},
        [GUI_FILES_REPORTS] = {"Reports", "*.html *.pdf *.xml *.json"},
    };
    GtkWidget *dialog = gtk_file_chooser_dialog_new(
        title, parent, action, "_Cancel", GTK_RESPONSE_CANCEL,
        action == GTK_FILE_CHOOSER_ACTION_SAVE ? "_Save" : "_Open", GTK_RESPONSE_ACCEPT, NULL);
    gtk_dialog_set_default_response(GTK_DIALOG(dialog), GTK_RESPONSE_ACCEPT);
    GtkFileChooser *chooser = GTK_FILE_CHOOSER(dialog);
    if (kind != GUI_FILES_ANY) {
        add_filter(chooser, filters[kind].name, filters[kind].patterns);
        add_filter(chooser, "All Files", "*");
    }
    /* Each dialog starts where the last one ended, and the first where the program was started. */
    const char *last_folder = g_object_get_data(G_OBJECT(parent), "last-folder");
    g_autofree char *folder = last_folder ? g_strdup(last_folder) : g_get_current_dir();
    gtk_file_chooser_set_current_folder(chooser, folder);
    return chooser;
}

static char *run_chooser(GtkWindow *parent, GtkFileChooser *chooser)
{
    bool is_accepted = gtk_dialog_run(GTK_DIALOG(chooser)) == GTK_RESPONSE_ACCEPT;
    char *path = is_accepted ? gtk_file_chooser_get_filename(chooser) : NULL;
    if (path)
        g_object_set_data_full(G_OBJECT(parent), "last-folder", g_path_get_dirname(path), g_free);
    gtk_file_chooser_set_extra_widget(chooser, NULL);
    gtk_widget_destroy(GTK_WIDGET(chooser));
    return path;
}

char *gui_ask_file_to_open(GtkWindow *parent, const char *title, gui_file_kind kind)
{
    return run_chooser(parent, new_chooser(parent, title, GTK_FILE_CHOOSER_ACTION_OPEN, kind));
}

char *gui_ask_file_to_save_with(GtkWindow *parent, const char *title, gui_file_kind kind,
                                const char *suggestion, GtkWidget *extra)
{
    GtkFileChooser *chooser = new_chooser(parent, title, GTK_FILE_CHOOSER_ACTION_SAVE, kind);
    g_autofree char *folder = g_path_get_dirname(suggestion);
    g_autofree char *name = *suggestion ? g_filename_display_basename(suggestion) : g_strdup("");
    if (g_path_is_absolute(suggestion))
        gtk_file_chooser_set_current_folder(chooser, folder);
    gtk_file_chooser_set_current_name(chooser, name);
    gtk_file_chooser_set_do_overwrite_confirmation(chooser, TRUE);
    gtk_file_chooser_set_extra_widget(chooser, extra);
    return run_chooser(parent, chooser);
}

char *gui_ask_file_to_save(GtkWindow *parent, const char *title, gui_file_kind kind, const char *suggestion)
{
    return gui_ask_file_to_save_with(parent, title, kind, suggestion, NULL);
}

int gui_ask(GtkWindow *parent, const char *question, const char *detail, const char *danger, const char *safe)
{
    g_autofree char *valid_question = g_utf8_make_valid(question, -1);
    g_autofree char *valid_detail = gui_sentence(detail);
    GtkDialog *dialog = GTK_DIALOG(gtk_message_dialog_new(parent, GTK_DIALOG_MODAL, GTK_MESSAGE_QUESTION,
                                                          GTK_BUTTONS_NONE, "%s", valid_question));
    gtk_message_dialog_format_secondary_text(GTK_MESSAGE_DIALOG(dialog), "%s", valid_detail);
    gtk_dialog_add_button(dialog, "_Cancel", GTK_RESPONSE_CANCEL);
    gui_set_class(gtk_dialog_add_button(dialog, danger, GTK_RESPONSE_REJECT), "destructive-action", true);
    if (safe)
        gtk_dialog_add_button(dialog, safe, GTK_RESPONSE_ACCEPT);
    gtk_dialog_set_default_response(dialog, safe ? GTK_RESPONSE_ACCEPT : GTK_RESPONSE_CANCEL);
    int answer = gtk_dialog_run(dialog);
    gtk_widget_destroy(GTK_WIDGET(dialog));
    return answer;
}
