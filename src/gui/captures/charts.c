#include "captures/charts.h"

#include "model/job.h"
#include "model/wording.h"
#include "report/analysis/analysis.h"
#include "report/document/formats.h"
#include "widgets/ask.h"
#include "widgets/chart_view.h"
#include "widgets/style.h"

enum {
    CHART_HEIGHT_PX = 250,
    CHARTS_A_ROW = 2,
};

typedef struct {
    char *path, *filter;
    uint64_t bottleneck_bps;
    pks_analysis *analysis;
    GPtrArray *warnings;
    GError *error;
} analysis_task;

struct _GuiCaptureCharts {
    GtkStack parent;
    GtkWidget *spinner, *message, *findings, *grid, *bottleneck_entry, *bottleneck_problem;
    const gui_context *context;
    char *path, *filter;
    uint64_t bottleneck_bps;
    bool is_stale;
    gui_job *job;
    analysis_task *shown;
};

G_DEFINE_TYPE(GuiCaptureCharts, gui_capture_charts, GTK_TYPE_STACK)

static bool is_still_wanted(G_GNUC_UNUSED double fraction, void *cancellable)
{
    return !g_cancellable_is_cancelled(cancellable);
}

static void analyse(void *data, GCancellable *cancellable)
{
    analysis_task *task = data;
    pks_analysis_options options = {.capture.filter = task->filter,
                                    .bottleneck_bps = task->bottleneck_bps,
                                    .on_progress = is_still_wanted,
                                    .context = cancellable};
    task->warnings = g_ptr_array_new_with_free_func(g_free);
    task->analysis =
        pks_analyze((const char *const[]){task->path, NULL}, &options, task->warnings, &task->error);
}

static void free_task(void *data)
{
    analysis_task *task = data;
    g_clear_pointer(&task->analysis, pks_analysis_free);
    g_clear_pointer(&task->warnings, g_ptr_array_unref);
    g_clear_error(&task->error);
    g_free(task->path);
    g_free(task->filter);
    g_free(task);
}

static void show_waiting(GuiCaptureCharts *self, const char *message, bool is_busy)
{
    g_autofree char *sentence = gui_sentence(message);
    gui_label_set(self->message, sentence);
    g_object_set(self->spinner, "active", is_busy, "visible", is_busy, NULL);
    gtk_stack_set_visible_child_name(GTK_STACK(self), "waiting");
}

static void add_chart(GuiCaptureCharts *self, pks_chart *chart, int position)
{
    GtkWidget *card = gui_box_new(GTK_ORIENTATION_VERTICAL, 0);
    GuiChartView *view = g_object_new(GUI_TYPE_CHART_VIEW, "visible", TRUE, NULL);
    gui_set_class(card, "card", true);
    gtk_widget_set_size_request(card, -1, CHART_HEIGHT_PX);
    gui_chart_view_set(view, chart);
    gtk_box_pack_start(GTK_BOX(card), GTK_WIDGET(view), TRUE, TRUE, 0);
    gtk_grid_attach(GTK_GRID(self->grid), card, position % CHARTS_A_ROW, position / CHARTS_A_ROW, 1, 1);
}

static void on_analysed(void *owner, void *data)
{
    GuiCaptureCharts *self = owner;
    analysis_task *task = data;
    if (task->error) {
        show_waiting(self, task->error->message, false);
        return;
    }
    g_clear_pointer(&self->shown, free_task);
    self->shown = g_memdup2(task, sizeof *task);
    *task = (analysis_task){0};

    g_auto(GStrv) findings = pks_analysis_findings(self->shown->analysis, NULL);
    g_autofree char *text = g_strjoinv("\n", findings);
    gui_label_set(self->findings, text);
    gui_remove_children(self->grid);
    g_autoptr(GPtrArray) charts = pks_analysis_charts(self->shown->analysis, NULL);
    for (int position = 0; charts->len; position++)
        add_chart(self, g_ptr_array_steal_index(charts, 0), position);
    gtk_stack_set_visible_child_name(GTK_STACK(self), "charts");
}

static void start_if_seen(GuiCaptureCharts *self)
{
    if (!self->is_stale || !gtk_widget_get_mapped(GTK_WIDGET(self)))
        return;
    self->is_stale = false;
    analysis_task task = {.path = g_strdup(self->path),
                          .filter = g_strdup(self->filter),
                          .bottleneck_bps = self->bottleneck_bps};
    gui_job_submit(self->job, g_memdup2(&task, sizeof task));
}

static void start_again(GuiCaptureCharts *self)
{
    gui_job_cancel(self->job);
    self->is_stale = true;
    show_waiting(self, "Analysing…", true);
    start_if_seen(self);
}

void gui_capture_charts_set_source(GuiCaptureCharts *self, const gui_context *context, const char *path,
                                   const char *filter)
{
    g_free(self->path);
    g_free(self->filter);
    self->context = context;
    self->path = g_strdup(path);
    self->filter = g_strdup(filter);
    start_again(self);
}

static void on_bottleneck_given(GuiCaptureCharts *self)
{
    const char *text = gtk_entry_get_text(GTK_ENTRY(self->bottleneck_entry));
    g_autoptr(GError) error = NULL;
    uint64_t bps = 0;
    if (!*text || pks_parse_bit_rate(text, &bps, &error)) {
        self->bottleneck_bps = bps;
        start_again(self);
    }
    gui_label_show(self->bottleneck_problem, error ? error->message : NULL);
    gui_set_class(self->bottleneck_entry, "error", error != NULL);
}

static void on_save(GuiCaptureCharts *self)
{
    g_autofree char *path =
        gui_ask_file_to_save(self->context->window, "Save Report", GUI_FILES_REPORTS, "analysis.html");
    if (!path)
        return;
    g_autofree char *name = g_filename_display_basename(path);
    g_autoptr(GError) error = NULL;
    g_autoptr(pks_document) document =
        pks_analysis_document(self->shown->analysis, NULL, self->shown->warnings);
    if (pks_document_save(document, path, NULL, &error))
        gui_toast_say(self->context->toast, "Saved the report to %s", name);
    else
        gui_toast_problem(self->context->toast, error->message);
}

static void destroy(GtkWidget *widget)
{
    GuiCaptureCharts *self = GUI_CAPTURE_CHARTS(widget);
    g_clear_pointer(&self->job, gui_job_free);
    g_clear_pointer(&self->shown, free_task);
    g_clear_pointer(&self->path, g_free);
    g_clear_pointer(&self->filter, g_free);
    GTK_WIDGET_CLASS(gui_capture_charts_parent_class)->destroy(widget);
}

static void gui_capture_charts_class_init(GuiCaptureChartsClass *class)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    widget_class->destroy = destroy;
    gtk_widget_class_set_template_from_resource(widget_class, GUI_RESOURCE("ui/charts.ui"));
    gtk_widget_class_bind_template_child(widget_class, GuiCaptureCharts, spinner);
    gtk_widget_class_bind_template_child(widget_class, GuiCaptureCharts, message);
    gtk_widget_class_bind_template_child(widget_class, GuiCaptureCharts, findings);
    gtk_widget_class_bind_template_child(widget_class, GuiCaptureCharts, grid);
    gtk_widget_class_bind_template_child(widget_class, GuiCaptureCharts, bottleneck_entry);
    gtk_widget_class_bind_template_child(widget_class, GuiCaptureCharts, bottleneck_problem);
    gtk_widget_class_bind_template_callback(widget_class, on_bottleneck_given);
    gtk_widget_class_bind_template_callback(widget_class, on_save);
}

static void gui_capture_charts_init(GuiCaptureCharts *self)
{
    static const gui_job_kind kind = {analyse, on_analysed, free_task};
    gtk_widget_init_template(GTK_WIDGET(self));
    self->job = gui_job_new(&kind, self);
    g_signal_connect_after(self, "map", G_CALLBACK(start_if_seen), NULL);
}
