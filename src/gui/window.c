#include "window_parts.h"

#include "builder/frame_page.h"
#include "capture/packet_file.h"
#include "header_bar.h"
#include "model/plan_ports.h"
#include "model/wording.h"
#include "plan_files.h"
#include "recent.h"
#include "run/launch.h"
#include "run/port_chooser.h"
#include "streams/rate_page.h"
#include "widgets/focus.h"
#include "widgets/style.h"

enum {
    PROBLEM_DELAY_MS = 700 /* a value being typed passes through wrong ones */
};

G_DEFINE_TYPE(GuiWindow, gui_window, GTK_TYPE_APPLICATION_WINDOW)

static gboolean show_problem(void *data)
{
    GuiWindow *self = data;
    self->problem_timer = 0;
    const char *problem = gui_preview_problem(self->context.preview);
    g_autofree char *sentence = problem ? gui_sentence(problem) : NULL;
    if (sentence)
        gui_label_set(self->problem, sentence);
    gtk_widget_set_visible(self->problem_button,
                           gui_find_by_class(GTK_WIDGET(self->pages), GUI_MARKED_CLASS) != NULL);
    gtk_revealer_set_reveal_child(GTK_REVEALER(self->problem_bar), sentence != NULL);
    return G_SOURCE_REMOVE;
}

static void go_to_problem(GuiWindow *self)
{
    GtkWidget *control = gui_find_by_class(GTK_WIDGET(self->pages), GUI_MARKED_CLASS);
    if (!control)
        return;
    gui_bring_into_sight(control);
    gtk_widget_grab_focus(control);
}

static void refresh_problem(GuiWindow *self)
{
    g_clear_handle_id(&self->problem_timer, g_source_remove);
    if (gui_preview_problem(self->context.preview))
        self->problem_timer = g_timeout_add(PROBLEM_DELAY_MS, show_problem, self);
    else
        show_problem(self);
}

static void refresh(GuiWindow *self)
{
    bool has_streams = gui_plan_has_streams_and_ports(gui_document_plan(self->context.document));
    const char *shown = gui_document_stream(self->context.document) ? "stream"
                        : has_streams                               ? "empty"
                                                                    : "needless";
    gtk_widget_set_visible(self->port_box, has_streams);
    gtk_widget_set_visible(GTK_WIDGET(self->streams), has_streams);
    gtk_stack_set_visible_child_name(self->frame_holder, shown);
    gtk_stack_set_visible_child_name(self->rate_holder, shown);
    guint named_ports = gui_document_plan(self->context.document)->ports->len;
    g_autofree char *ports = g_strdup_printf("%u %s", named_ports, named_ports == 1 ? "Port" : "Ports");
    gtk_button_set_label(GTK_BUTTON(self->ports_button), ports);
    gtk_widget_set_visible(self->ports_button, named_ports > 0);
    gtk_widget_set_visible(self->port_chooser, !named_ports);
    gui_toast_dismiss(self->toast);
    gui_actions_refresh(self);
}

static void on_run_finished(GuiWindow *self, const GError *error)
{
    gui_actions_refresh(self);
    if (error)
        gtk_stack_set_visible_child_name(self->pages, "run");
    gui_preview_note_refusal(self->context.preview,
                             g_error_matches(error, PKS_ERROR, PKS_ERROR_INPUT) ? error->message : NULL);
    gui_launch_follow_up(&self->context, error);
}

static void focus_page(GuiWindow *self)
{
    gtk_window_set_focus(GTK_WINDOW(self), NULL);
    gtk_container_check_resize(GTK_CONTAINER(self));
    gui_focus_first(gtk_stack_get_visible_child(self->pages));
}

/* The stack hands the focus on before the new page has a layout, so to any of its boxes. */
static void on_page_changed(GuiWindow *self)
{
    GtkWidget *focus = gtk_window_get_focus(GTK_WINDOW(self));
    if (focus && gtk_widget_is_ancestor(focus, GTK_WIDGET(self->pages)))
        focus_page(self);
}

void gui_window_show_page(GuiWindow *self, const char *name)
{
    gtk_stack_set_visible_child_name(self->pages, name);
    focus_page(self);
}

static void show_builder(GuiWindow *self)
{
    gui_window_show_page(self, "frame");
}

void gui_window_open(GuiWindow *self, const char *path)
{
    /* A pipe would block the window, and could be read only once. */
    if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        g_autofree char *message = g_strdup_printf("%s is not a file; open a plan or a capture", path);
        gui_toast_problem(self->toast, message);
    } else if (pks_packet_file_seems_at(path)) { /* as a plan, a damaged one would get the wrong message */
        gtk_stack_set_visible_child_name(self->pages, "capture");
        gui_capture_page_open(self->capture_page, path);
        gui_recent_add(path, true);
    } else if (gui_plan_open(&self->context, path)) {
        gui_window_show_page(self, gui_plan_has_streams_and_ports(gui_document_plan(self->context.document))
                                       ? "frame"
                                       : "run");
    }
}

static gboolean open_dropped(void *self)
{
    g_autofree char *path = g_object_steal_data(self, "dropped");
    if (path)
        gui_window_open(self, path);
    return G_SOURCE_REMOVE;
}

/* The drag must be over before a question can be asked. */
static void drag_data_received(GtkWidget *widget, G_GNUC_UNUSED GdkDragContext *drag, G_GNUC_UNUSED int x,
                               G_GNUC_UNUSED int y, GtkSelectionData *data, G_GNUC_UNUSED guint info,
                               G_GNUC_UNUSED guint time)
{
    g_auto(GStrv) uris = gtk_selection_data_get_uris(data);
    char *path = uris && *uris ? g_filename_from_uri(*uris, NULL, NULL) : NULL;
    g_object_set_data_full(G_OBJECT(widget), "dropped", path, g_free);
    g_idle_add_full(G_PRIORITY_DEFAULT_IDLE, open_dropped, g_object_ref(widget), g_object_unref);
}

static gboolean delete_event(GtkWidget *widget, G_GNUC_UNUSED GdkEventAny *event)
{
    /* The traffic stops first: it should not wait on a question about a file. */
    GuiWindow *self = GUI_WINDOW(widget);
    gui_runner_stop(self->context.runner);
    return !gui_plan_may_close(&self->context);
}

static void destroy(GtkWidget *widget)
{
    GuiWindow *self = GUI_WINDOW(widget);
    g_clear_handle_id(&self->problem_timer, g_source_remove);
    gtk_window_set_focus(GTK_WINDOW(self), NULL);
    GTK_WIDGET_CLASS(gui_window_parent_class)->destroy(widget);
}

static void finalize(GObject *object)
{
    GuiWindow *self = GUI_WINDOW(object);
    g_object_unref(self->context.steering);
    g_object_unref(self->context.runner);
    g_object_unref(self->context.preview);
    g_object_unref(self->context.document);
    G_OBJECT_CLASS(gui_window_parent_class)->finalize(object);
}

static void gui_window_class_init(GuiWindowClass *class)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    G_OBJECT_CLASS(class)->finalize = finalize;
    widget_class->destroy = destroy;
    widget_class->delete_event = delete_event;
    widget_class->drag_data_received = drag_data_received;
    g_type_ensure(GUI_TYPE_TOAST);
    gtk_widget_class_set_template_from_resource(widget_class, GUI_RESOURCE("ui/window.ui"));
    gtk_widget_class_bind_template_child(widget_class, GuiWindow, pages);
    gtk_widget_class_bind_template_child(widget_class, GuiWindow, body);
    gtk_widget_class_bind_template_child(widget_class, GuiWindow, port_box);
    gtk_widget_class_bind_template_child(widget_class, GuiWindow, start_button);
    gtk_widget_class_bind_template_child(widget_class, GuiWindow, stop_button);
    gtk_widget_class_bind_template_child(widget_class, GuiWindow, problem_bar);
    gtk_widget_class_bind_template_child(widget_class, GuiWindow, problem);
    gtk_widget_class_bind_template_child(widget_class, GuiWindow, toast);
    gtk_widget_class_bind_template_child(widget_class, GuiWindow, problem_button);
    gtk_widget_class_bind_template_callback(widget_class, go_to_problem);
    gtk_widget_class_bind_template_callback(widget_class, on_page_changed);
}

/* Gives a stack of the page, and of what stands in for it while the plan has no streams. */
static GtkStack *add_stream_page(GuiWindow *self, GtkWidget *page, const char *name, const char *title)
{
    GtkStack *holder = g_object_new(GTK_TYPE_STACK, "visible", TRUE, NULL);
    gtk_stack_add_named(holder,
                        gui_placeholder_new("network-wired-symbolic", "No Streams",
                                            "A stream is a frame, or a capture, and the rate to send it at.",
                                            "_Add Stream", "win.add-stream"),
                        "empty");
    gtk_stack_add_named(
        holder,
        gui_placeholder_new("network-wired-symbolic", "No Streams to Edit",
                            "This kind of run makes its own traffic. Its options are on the Run page.", NULL,
                            NULL),
        "needless");
    gtk_stack_add_named(holder, page, "stream");
    gtk_stack_add_titled(self->pages, GTK_WIDGET(holder), name, title);
    return holder;
}

static char *get_tx_port(const gui_slot *slot)
{
    GuiDocument *document = slot->context->document;
    return g_strdup(gui_document_option(document, gui_plan_tx_key(gui_document_plan(document))));
}

static void set_tx_port(const gui_slot *slot, const char *port)
{
    GuiDocument *document = slot->context->document;
    gui_document_set_option(document, gui_plan_tx_key(gui_document_plan(document)), port);
}

static void add_panels(GuiWindow *self)
{
    static const gui_binding tx_binding = {.get = get_tx_port, .set = set_tx_port};
    const gui_context *context = &self->context;
    self->streams = gui_stream_list_new(context);
    self->run_page = gui_run_page_new(context);
    self->capture_page = gui_capture_page_new(context);
    self->port_chooser = gui_port_chooser_new((gui_slot){context, &tx_binding, "tx"}, "Sending port");
    self->ports_button = gui_button_new("", NULL);
    gtk_actionable_set_detailed_action_name(GTK_ACTIONABLE(self->ports_button), "win.page::run");
    gui_lock_during_runs(context, self->port_chooser);
    gtk_container_add_with_properties(GTK_CONTAINER(self->body), GTK_WIDGET(self->streams), "position", 0,
                                      NULL);
    gtk_container_add(GTK_CONTAINER(self->port_box), self->port_chooser);
    gtk_container_add(GTK_CONTAINER(self->port_box), self->ports_button);
    gtk_window_set_titlebar(GTK_WINDOW(self), gui_header_bar_new(context));
    self->frame_holder = add_stream_page(self, gui_frame_page_new(context), "frame", "Frame");
    self->rate_holder = add_stream_page(self, gui_rate_page_new(context), "rate", "Rate");
    gtk_stack_add_titled(self->pages, GTK_WIDGET(self->run_page), "run", "Run");
    gtk_stack_add_titled(self->pages, GTK_WIDGET(self->capture_page), "capture", "Capture");
    g_signal_connect_swapped(self->capture_page, "stream-added", G_CALLBACK(show_builder), self);
}

static void gui_window_init(GuiWindow *self)
{
    gtk_widget_init_template(GTK_WIDGET(self));
    GuiDocument *document = gui_document_new();
    GuiPreview *preview = gui_preview_new(document);
    GuiRunner *runner = gui_runner_new();
    self->context = (gui_context){GTK_WINDOW(self), document,    preview,
                                  runner,           self->toast, gui_steering_new(document, preview, runner)};
    add_panels(self);
    gtk_drag_dest_set(GTK_WIDGET(self), GTK_DEST_DEFAULT_ALL, NULL, 0, GDK_ACTION_COPY);
    gtk_drag_dest_add_uri_targets(GTK_WIDGET(self));
}

GuiWindow *gui_window_new(GtkApplication *application)
{
    GuiWindow *self = g_object_new(GUI_TYPE_WINDOW, "application", application, NULL);
    const gui_context *context = &self->context;
    gui_actions_add(self);
    g_signal_connect_object(context->document, "changed", G_CALLBACK(refresh), self, G_CONNECT_SWAPPED);
    g_signal_connect_object(context->preview, "changed", G_CALLBACK(refresh_problem), self,
                            G_CONNECT_SWAPPED);
    g_signal_connect_object(context->steering, "refused", G_CALLBACK(gui_toast_problem), self->toast,
                            G_CONNECT_SWAPPED);
    g_signal_connect_object(context->steering, "changed", G_CALLBACK(gui_actions_refresh), self,
                            G_CONNECT_SWAPPED);
    g_signal_connect_object(context->runner, "finished", G_CALLBACK(on_run_finished), self,
                            G_CONNECT_SWAPPED);
    gui_plan_start_new(context);
    gui_focus_first(GTK_WIDGET(self->frame_holder));
    return self;
}
