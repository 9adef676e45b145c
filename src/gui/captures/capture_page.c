#include "captures/capture_page.h"

#include "captures/charts.h"
#include "captures/frame_list.h"
#include "export.h"
#include "model/job.h"
#include "model/plan_ports.h"
#include "model/stream_edits.h"
#include "widgets/ask.h"
#include "widgets/inspector.h"
#include "widgets/style.h"

enum {
    PROGRESS_MS = 150
};

struct _GuiCapturePage {
    GtkStack parent;
    GtkWidget *filter_entry, *problem, *status, *frame_buttons, *replay_button;
    GuiFrameList *list;
    GuiInspector *inspector;
    GuiCaptureCharts *charts;
    const gui_context *context;

    char *path, *filter;
    gui_frame_index *index;
    gui_job *listing, *fetching;
    guint progress_timer;
    pks_frame *frame;    /* the selected one, once it has been read */
    bool edits_on_fetch; /* it was asked for before that */
    bool is_just_opened;
};

G_DEFINE_TYPE(GuiCapturePage, gui_capture_page, GTK_TYPE_STACK)

typedef struct {
    gui_frame_index *index;
    uint64_t position;
    pks_frame *frame;
    GPtrArray *warnings;
    GError *error;
} index_task;

static index_task *new_task(GuiCapturePage *self)
{
    index_task task = {.index = gui_frame_index_ref(self->index),
                       .position = gui_frame_list_selection(self->list),
                       .warnings = g_ptr_array_new_with_free_func(g_free)};
    return g_memdup2(&task, sizeof task);
}

static void free_task(void *data)
{
    index_task *task = data;
    gui_frame_index_unref(task->index);
    pks_frame_free(task->frame);
    g_ptr_array_unref(task->warnings);
    g_clear_error(&task->error);
    g_free(task);
}

static void add_stream(GuiCapturePage *self, const char *const *words)
{
    if (gui_runner_is_running(self->context->runner)) {
        gui_toast_problem(self->context->toast, "a stream cannot be added during a run; stop it first");
        return;
    }
    if (!gui_plan_has_streams_and_ports(gui_document_plan(self->context->document))) {
        gui_toast_problem(self->context->toast,
                          "this kind of run has no streams; choose another on the Run page");
        return;
    }
    gui_streams_import(self->context->document, words);
    g_signal_emit_by_name(self, "stream-added");
}

static void on_edit(GuiCapturePage *self)
{
    self->edits_on_fetch = !self->frame;
    if (!self->frame)
        return;
    if (!pks_frame_size_is_buildable(self->frame->layout.size)) {
        gui_toast_problem(self->context->toast,
                          "this frame is over the builder's limit of 65535 bytes; replay the file instead");
        return;
    }
    g_auto(GStrv) words = pks_frame_describe(self->frame->bytes, self->frame->layout.size);
    add_stream(self, (const char *const *)words);
}

static void on_replay(GuiCapturePage *self)
{
    g_autofree char *filter = self->filter ? g_strconcat("filter=", self->filter, NULL) : NULL;
    add_stream(self, (const char *const[]){self->path, filter, NULL});
}

static void on_save(GuiCapturePage *self)
{
    g_autofree char *path =
        gui_ask_file_to_save(self->context->window, "Save Frame", GUI_FILES_CAPTURES, "frame.pcap");
    if (path && self->frame)
        gui_export_frame(self->context, self->frame, path);
}

static void show_frame(GuiCapturePage *self, pks_frame *frame)
{
    pks_frame_free(self->frame);
    self->frame = frame;
    gui_inspector_set_frame(self->inspector, frame);
    gtk_widget_set_sensitive(self->frame_buttons, frame != NULL);
}

static void fetch(void *data, GCancellable *cancellable)
{
    index_task *task = data;
    task->frame = gui_frame_index_frame(task->index, task->position, cancellable, &task->error);
}

static void on_fetched(void *owner, void *data)
{
    GuiCapturePage *self = owner;
    index_task *task = data;
    show_frame(self, g_steal_pointer(&task->frame));
    if (task->error)
        gui_toast_problem(self->context->toast, task->error->message);
    else if (self->edits_on_fetch)
        on_edit(self);
    self->edits_on_fetch = false;
}

static void on_frame_selected(GuiCapturePage *self)
{
    g_clear_pointer(&self->frame, pks_frame_free);
    gui_job_submit(self->fetching, new_task(self));
}

static gboolean show_progress(void *data)
{
    GuiCapturePage *self = data;
    uint64_t count = gui_frame_index_count(self->index);
    g_autofree char *name = g_filename_display_basename(self->path);
    g_autofree char *status =
        g_strdup_printf("%s: %s %s%s%s", name, pks_format_count(count).text, count == 1 ? "frame" : "frames",
                        self->filter ? " by this filter" : "", self->progress_timer ? " so far…" : "");
    gui_label_set(self->status, status);
    gui_frame_list_update(self->list);
    gtk_widget_set_sensitive(self->replay_button, count > 0);
    return G_SOURCE_CONTINUE;
}

static void list_frames(void *data, GCancellable *cancellable)
{
    index_task *task = data;
    gui_frame_index_fill(task->index, task->warnings, cancellable, &task->error);
}

static void on_listed(void *owner, void *data)
{
    GuiCapturePage *self = owner;
    const index_task *task = data;
    g_clear_handle_id(&self->progress_timer, g_source_remove);
    show_progress(self);
    g_ptr_array_add(task->warnings, NULL);
    g_autofree char *warnings = g_strjoinv("\n", (char **)task->warnings->pdata);
    gui_label_show(self->problem, task->error ? task->error->message : warnings);
    gui_set_class(self->problem, "problem", task->error != NULL);
    gui_set_class(self->filter_entry, "error",
                  task->error && self->filter && !gui_frame_index_count(self->index));
    if (self->is_just_opened && !task->error && gui_frame_index_count(self->index) == 1 &&
        !gui_runner_is_running(self->context->runner))
        on_edit(self);
}

static void start_listing(GuiCapturePage *self)
{
    g_autoptr(GError) error = NULL;
    gui_frame_index *index = gui_frame_index_new(self->path, self->filter, &error);
    if (!index) {
        gui_toast_problem(self->context->toast, error->message);
        return;
    }
    gui_job_cancel(self->fetching);
    self->edits_on_fetch = false;
    show_frame(self, NULL);
    gui_frame_list_set_index(self->list, index);
    g_clear_pointer(&self->index, gui_frame_index_unref);
    self->index = index;
    gtk_widget_hide(self->problem);
    gui_capture_charts_set_source(self->charts, self->context, self->path, self->filter);
    gui_job_submit(self->listing, new_task(self));
    if (!self->progress_timer)
        self->progress_timer = g_timeout_add(PROGRESS_MS, show_progress, self);
    gtk_stack_set_visible_child_name(GTK_STACK(self), "capture");
}

static void on_filter_given(GuiCapturePage *self)
{
    g_autofree char *filter = g_strstrip(g_strdup(gtk_entry_get_text(GTK_ENTRY(self->filter_entry))));
    g_free(self->filter);
    self->filter = *filter ? g_steal_pointer(&filter) : NULL;
    self->is_just_opened = false;
    start_listing(self);
}

static void on_filter_typed(GuiCapturePage *self)
{
    if (self->filter && !gtk_entry_get_text_length(GTK_ENTRY(self->filter_entry)))
        on_filter_given(self);
}

void gui_capture_page_open(GuiCapturePage *self, const char *path)
{
    g_free(self->path);
    self->path = g_canonicalize_filename(path, NULL);
    g_clear_pointer(&self->filter, g_free);
    gtk_entry_set_text(GTK_ENTRY(self->filter_entry), "");
    self->is_just_opened = true;
    start_listing(self);
}

static void destroy(GtkWidget *widget)
{
    GuiCapturePage *self = GUI_CAPTURE_PAGE(widget);
    g_clear_handle_id(&self->progress_timer, g_source_remove);
    g_clear_pointer(&self->listing, gui_job_free);
    g_clear_pointer(&self->fetching, gui_job_free);
    GTK_WIDGET_CLASS(gui_capture_page_parent_class)->destroy(widget);
    g_clear_pointer(&self->index, gui_frame_index_unref);
    g_clear_pointer(&self->frame, pks_frame_free);
    g_clear_pointer(&self->path, g_free);
    g_clear_pointer(&self->filter, g_free);
}

static void gui_capture_page_class_init(GuiCapturePageClass *class)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    widget_class->destroy = destroy;
    g_type_ensure(GUI_TYPE_FRAME_LIST);
    g_type_ensure(GUI_TYPE_INSPECTOR);
    g_type_ensure(GUI_TYPE_CAPTURE_CHARTS);
    gtk_widget_class_set_template_from_resource(widget_class, GUI_RESOURCE("ui/capture_page.ui"));
    gtk_widget_class_bind_template_child(widget_class, GuiCapturePage, filter_entry);
    gtk_widget_class_bind_template_child(widget_class, GuiCapturePage, problem);
    gtk_widget_class_bind_template_child(widget_class, GuiCapturePage, status);
    gtk_widget_class_bind_template_child(widget_class, GuiCapturePage, frame_buttons);
    gtk_widget_class_bind_template_child(widget_class, GuiCapturePage, replay_button);
    gtk_widget_class_bind_template_child(widget_class, GuiCapturePage, list);
    gtk_widget_class_bind_template_child(widget_class, GuiCapturePage, inspector);
    gtk_widget_class_bind_template_child(widget_class, GuiCapturePage, charts);
    gtk_widget_class_bind_template_callback(widget_class, on_edit);
    gtk_widget_class_bind_template_callback(widget_class, on_replay);
    gtk_widget_class_bind_template_callback(widget_class, on_save);
    gtk_widget_class_bind_template_callback(widget_class, on_frame_selected);
    gtk_widget_class_bind_template_callback(widget_class, on_filter_given);
    gtk_widget_class_bind_template_callback(widget_class, on_filter_typed);
    g_signal_new("stream-added", GUI_TYPE_CAPTURE_PAGE, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE,
                 0);
}

static void gui_capture_page_init(GuiCapturePage *self)
{
    static const gui_job_kind listing_kind = {list_frames, on_listed, free_task};
    static const gui_job_kind fetching_kind = {fetch, on_fetched, free_task};
    gtk_widget_init_template(GTK_WIDGET(self));
    GtkWidget *empty = gui_placeholder_new(
        "document-open-symbolic", "No Capture Open",
        "Open or drop a pcap or pcapng file to list its frames, chart its timing, edit a frame or replay it.",
        "Open _Capture…", "win.open-capture");
    GtkWidget *record = gui_button_new("Recor_d from a Port…", "win.record");
    gtk_widget_set_halign(record, GTK_ALIGN_CENTER);
    gtk_container_add(GTK_CONTAINER(empty), record);
    gtk_container_add(GTK_CONTAINER(self), empty);
    gtk_stack_set_visible_child(GTK_STACK(self), empty);
    self->listing = gui_job_new(&listing_kind, self);
    self->fetching = gui_job_new(&fetching_kind, self);
}

GuiCapturePage *gui_capture_page_new(const gui_context *context)
{
    GuiCapturePage *self = g_object_new(GUI_TYPE_CAPTURE_PAGE, NULL);
    self->context = context;
    return self;
}
