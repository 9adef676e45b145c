#include "window_parts.h"

#include "builder/address_book.h"
#include "config.h"
#include "export.h"
#include "model/plan_ports.h"
#include "model/stream_edits.h"
#include "plan_files.h"
#include "run/launch.h"
#include "tools/doctor.h"
#include "tools/recorder.h"
#include "widgets/ask.h"
#include "widgets/focus.h"

static void new_plan(GuiWindow *window)
{
    if (!gui_plan_may_close(&window->context))
        return;
    gui_plan_start_new(&window->context);
    gui_window_show_page(window, "frame");
    gui_actions_refresh(window);
}

static void open_chosen(GuiWindow *window, const char *title, gui_file_kind kind)
{
    g_autofree char *path = gui_ask_file_to_open(GTK_WINDOW(window), title, kind);
    if (path)
        gui_window_open(window, path);
}

static void open_any(GuiWindow *window)
{
    open_chosen(window, "Open a Plan or a Capture", GUI_FILES_PLANS_AND_CAPTURES);
}

static void open_capture(GuiWindow *window)
{
    open_chosen(window, "Open a Capture", GUI_FILES_CAPTURES);
}

static void save(GuiWindow *window)
{
    gui_plan_save(&window->context, false);
}

static void save_as(GuiWindow *window)
{
    gui_plan_save(&window->context, true);
}

static void save_frames(GuiWindow *window)
{
    gui_export_stream(&window->context);
}

static void save_report(GuiWindow *window)
{
    gui_export_report(&window->context);
}

static void copy_command(GuiWindow *window)
{
    g_autofree char *line = pks_plan_to_command_line(gui_document_plan(window->context.document));
    g_autofree char *valid = g_utf8_make_valid(line, -1);
    gtk_clipboard_set_text(gtk_widget_get_clipboard(GTK_WIDGET(window), GDK_SELECTION_CLIPBOARD), valid, -1);
    gui_toast_say(window->toast, "Copied the command line");
}

static void undo(GuiWindow *window)
{
    gui_document_undo(window->context.document);
}

static void redo(GuiWindow *window)
{
    gui_document_redo(window->context.document);
}

static void add_stream(GuiWindow *window)
{
    gui_streams_add(window->context.document, gui_new_stream);
}

static void duplicate_stream(GuiWindow *window)
{
    gui_streams_duplicate(window->context.document);
}

static void rename_stream(GuiWindow *window)
{
    gui_stream_list_rename(window->streams);
}

static void remove_stream(GuiWindow *window)
{
    gui_streams_remove(window->context.document);
}

static void move_up(GuiWindow *window)
{
    gui_streams_move(window->context.document, -1);
}

static void move_down(GuiWindow *window)
{
    gui_streams_move(window->context.document, 1);
}

/* Where one is missing, its chooser opens in place of a complaint. */
static bool has_ports(GuiWindow *window, bool needs_all)
{
    const pks_plan *plan = gui_document_plan(window->context.document);
    if (!gui_plan_has_streams_and_ports(plan))
        return true;
    bool has_sender = gui_stream_tx_port(plan, gui_document_stream(window->context.document));
    GtkWidget *chooser = !has_sender && !plan->ports->len ? window->port_chooser
                         : !has_sender || needs_all       ? gui_run_page_open_question(window->run_page)
                                                          : NULL;
    if (!chooser)
        return true;
    gui_bring_into_sight(chooser);
    gtk_toggle_button_set_active(GTK_TOGGLE_BUTTON(chooser), TRUE);
    return false;
}

static void send_once(GuiWindow *window)
{
    if (has_ports(window, false))
        gui_launch_once(&window->context);
}

static void start(GuiWindow *window)
{
    if (has_ports(window, true) && gui_launch_run(&window->context))
        gtk_stack_set_visible_child_name(window->pages, "run");
}

static void record(GuiWindow *window)
{
    gui_recorder_show(&window->context);
}

static void show_doctor(GuiWindow *window)
{
    gui_doctor_show(&window->context, NULL);
}

static void stop(GuiWindow *window)
{
    gui_runner_stop(window->context.runner);
    gui_actions_refresh(window);
}

static void pause_stream(GuiWindow *window)
{
    gui_steering_toggle_pause(window->context.steering, gui_document_stream(window->context.document));
}

static void show_address_book(GuiWindow *window)
{
    gui_address_book_show(&window->context);
}

static void show_about(GuiWindow *window)
{
    gtk_show_about_dialog(GTK_WINDOW(window), "program-name", "pktsmith", "version", PKS_VERSION, "comments",
                          "Build Ethernet frames, send them at line rate and test links", "logo-icon-name",
                          GUI_APP_ID, "license-type", GTK_LICENSE_BSD_3, NULL);
}

static void close_window(GuiWindow *window)
{
    gtk_window_close(GTK_WINDOW(window));
}

static const struct {
    const char *name;
    void (*run)(GuiWindow *window);
    const char *shortcuts[3];
} actions[] = {
    {"new", new_plan, {"<Primary>n"}},
    {"open", open_any, {"<Primary>o"}},
    {"open-capture", open_capture, {"<Primary><Shift>o"}},
    {"save", save, {"<Primary>s"}},
    {"save-as", save_as, {"<Primary><Shift>s"}},
    {"save-frames", save_frames, {"<Primary>e"}},
    {"save-report", save_report, {NULL}},
    {"copy-command", copy_command, {"<Primary><Shift>c"}},
    {"undo", undo, {"<Primary>z"}},
    {"redo", redo, {"<Primary><Shift>z", "<Primary>y"}},
    {"add-stream", add_stream, {"<Primary>t"}},
    {"duplicate-stream", duplicate_stream, {"<Primary>d"}},
    {"rename-stream", rename_stream, {"F2"}},
    {"remove-stream", remove_stream, {NULL}},
    {"move-up", move_up, {"<Alt>Up"}},
    {"move-down", move_down, {"<Alt>Down"}},
    {"send-once", send_once, {"<Primary>Return"}},
    {"start", start, {"F5"}},
    {"stop", stop, {"<Shift>F5", "<Primary>period"}},
    {"pause-stream", pause_stream, {"F6"}},
    {"address-book", show_address_book, {"<Primary>b"}},
    {"record", record, {"<Primary>r"}},
    {"doctor", show_doctor, {NULL}},
    {"about", show_about, {NULL}},
    {"close", close_window, {"<Primary>w", "<Primary>q"}},
};

static void open_path(G_GNUC_UNUSED GSimpleAction *action, GVariant *path, void *window)
{
    gui_window_open(window, g_variant_get_bytestring(path));
}

static void show_page(G_GNUC_UNUSED GSimpleAction *action, GVariant *name, void *window)
{
    gui_window_show_page(window, g_variant_get_string(name, NULL));
}

void gui_actions_add(GuiWindow *window)
{
    static const GActionEntry with_parameters[] = {
        {.name = "open-path", .activate = open_path, .parameter_type = "ay"},
        {.name = "page", .activate = show_page, .parameter_type = "s"},
    };
    static const char *const pages[][3] = {
        {"win.page::frame", "<Alt>1"},
        {"win.page::rate", "<Alt>2"},
        {"win.page::run", "<Alt>3"},
        {"win.page::capture", "<Alt>4"},
    };
    GtkApplication *application = gtk_window_get_application(GTK_WINDOW(window));
    g_action_map_add_action_entries(G_ACTION_MAP(window), with_parameters, G_N_ELEMENTS(with_parameters),
                                    window);
    for (size_t i = 0; i < G_N_ELEMENTS(pages); i++)
        gtk_application_set_accels_for_action(application, pages[i][0], pages[i] + 1);
    for (size_t i = 0; i < G_N_ELEMENTS(actions); i++) {
        g_autoptr(GSimpleAction) action = g_simple_action_new(actions[i].name, NULL);
        g_autofree char *full_name = g_strconcat("win.", actions[i].name, NULL);
        g_signal_connect_swapped(action, "activate", G_CALLBACK(actions[i].run), window);
        g_action_map_add_action(G_ACTION_MAP(window), G_ACTION(action));
        gtk_application_set_accels_for_action(application, full_name, actions[i].shortcuts);
    }
}

static void enable(GuiWindow *window, const char *name, bool is_enabled)
{
    g_simple_action_set_enabled(G_SIMPLE_ACTION(g_action_map_lookup_action(G_ACTION_MAP(window), name)),
                                is_enabled);
}

void gui_actions_refresh(GuiWindow *window)
{
    GuiDocument *document = window->context.document;
    GuiRunner *runner = window->context.runner;
    guint count = gui_document_plan(document)->streams->len, selection = gui_document_selection(document);
    bool is_running = gui_runner_is_running(runner);
    enable(window, "new", !is_running);
    enable(window, "undo", !is_running && gui_document_can_undo(document));
    enable(window, "redo", !is_running && gui_document_can_redo(document));
    enable(window, "add-stream",
           !is_running && gui_plan_has_streams_and_ports(gui_document_plan(document)) &&
               count < PKS_MAX_STREAMS);
    enable(window, "duplicate-stream", !is_running && count && count < PKS_MAX_STREAMS);
    enable(window, "rename-stream", !is_running && count);
    enable(window, "remove-stream", !is_running && count);
    enable(window, "move-up", !is_running && selection > 0);
    enable(window, "move-down", !is_running && selection + 1 < count);
    enable(window, "save-frames", count);
    enable(window, "save-report", !is_running && gui_runner_report(runner));
    enable(window, "send-once", count && !is_running);
    enable(window, "pause-stream",
           gui_steering_can_pause(window->context.steering, gui_document_stream(document)));
    enable(window, "start", !is_running);
    enable(window, "stop", is_running && !gui_runner_was_stopped(runner));
    gtk_widget_set_visible(window->start_button, !is_running);
    gtk_widget_set_visible(window->stop_button, is_running);
}
