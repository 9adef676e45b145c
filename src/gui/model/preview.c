#include "model/preview.h"

#include "model/job.h"
#include "model/plan_ports.h"
#include "model/stream_frame.h"
#include "model/wording.h"

enum {
    POLL_S = 1 /* for a cable that is plugged, or an MTU that is raised as a message advised */
};

typedef struct {
    pks_plan *plan;
    guint stream;
    uint64_t number;
    char *source;
    pks_frame *frame;
    bool varies;
    GError *error;
} frame_task;

typedef struct {
    pks_plan *plan;
    gui_forecast *forecast;
} plan_task;

struct _GuiPreview {
    GObject parent;
    GuiDocument *document;
    gui_job *frame_job, *plan_job;
    char *compiled_text, *compiled_links;
    guint poll_timer, stream;
    uint64_t frame_number;
    frame_task frame; /* the latest answers */
    gui_forecast *forecast;
    bool is_forecast_stale;
    char *refusal, *problem_key;
};

G_DEFINE_TYPE(GuiPreview, gui_preview, G_TYPE_OBJECT)

static void announce(GuiPreview *self)
{
    const char *problem = gui_preview_problem(self);
    const pks_stream *stream =
        problem ? gui_message_stream(gui_document_plan(self->document), problem) : NULL;
    g_clear_pointer(&self->problem_key, g_free);
    if (problem && (!stream || stream == gui_document_stream(self->document)))
        self->problem_key = gui_message_key(problem);
    g_signal_emit_by_name(self, "changed");
}

static void work_out_frame(void *data, G_GNUC_UNUSED GCancellable *cancellable)
{
    frame_task *task = data;
    if (task->stream >= task->plan->streams->len)
        return;
    const pks_stream *stream = task->plan->streams->pdata[task->stream];
    task->source = g_strdup(stream->source);
    task->frame = gui_stream_frame(task->plan, stream, task->number, &task->varies, &task->error);
}

static void clear_frame_task(frame_task *task)
{
    g_clear_pointer(&task->plan, pks_plan_free);
    g_free(task->source);
    pks_frame_free(task->frame);
    g_clear_error(&task->error);
}

static void free_frame_task(void *task)
{
    clear_frame_task(task);
    g_free(task);
}

static void take_frame(void *owner, void *data)
{
    GuiPreview *self = owner;
    frame_task *task = data, old = self->frame;
    if (!task->frame && task->stream == old.stream && g_strcmp0(task->source, old.source) == 0)
        task->frame = g_steal_pointer(&old.frame);
    self->frame = *task;
    *task = old;
    announce(self);
}

static void work_out_plan(void *data, G_GNUC_UNUSED GCancellable *cancellable)
{
    plan_task *task = data;
    task->forecast = gui_forecast_new(task->plan);
}

static void free_plan_task(void *data)
{
    plan_task *task = data;
    pks_plan_free(task->plan);
    gui_forecast_free(task->forecast);
    g_free(task);
}

static void take_plan(void *owner, void *data)
{
    GuiPreview *self = owner;
    self->is_forecast_stale = false;
    gui_forecast_free(self->forecast);
    self->forecast = g_steal_pointer(&((plan_task *)data)->forecast);
    announce(self);
}

static char *describe_links(const pks_plan *plan)
{
    g_autoptr(GPtrArray) ports = gui_plan_ports(plan);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < ports->len; i++) {
        pks_link link = gui_port_link(plan, ports->pdata[i]);
        g_string_append_printf(text, "%u %" G_GUINT64_FORMAT " %s\n", link.mtu, link.speed_bps,
                               pks_format_mac(link.mac).text);
    }
    return g_string_free(text, FALSE);
}

static void start_work(GuiPreview *self)
{
    const pks_plan *plan = gui_document_plan(self->document);
    if (self->stream != gui_document_selection(self->document))
        self->frame_number = 0;
    self->stream = gui_document_selection(self->document);
    frame_task frame = {.plan = pks_plan_copy(plan), .stream = self->stream, .number = self->frame_number};
    gui_job_submit(self->frame_job, g_memdup2(&frame, sizeof frame));

    /* Compiling reads every capture of the plan, which a change of selection does not call for. */
    g_autofree char *text = pks_plan_to_text(plan, NULL);
    if (g_strcmp0(text, self->compiled_text) == 0)
        return;
    g_free(self->compiled_text);
    g_free(self->compiled_links);
    g_clear_pointer(&self->refusal, g_free);
    self->compiled_text = g_steal_pointer(&text);
    self->compiled_links = describe_links(plan);
    self->is_forecast_stale = true;
    plan_task whole = {.plan = pks_plan_copy(plan)};
    gui_job_submit(self->plan_job, g_memdup2(&whole, sizeof whole));
}

static gboolean poll_links(void *data)
{
    GuiPreview *self = data;
    g_autofree char *links = describe_links(gui_document_plan(self->document));
    if (g_strcmp0(links, self->compiled_links) != 0) {
        g_clear_pointer(&self->compiled_text, g_free);
        start_work(self);
    }
    return G_SOURCE_CONTINUE;
}

static void finalize(GObject *object)
{
    GuiPreview *self = GUI_PREVIEW(object);
    g_source_remove(self->poll_timer);
    gui_job_free(self->frame_job);
    gui_job_free(self->plan_job);
    clear_frame_task(&self->frame);
    gui_forecast_free(self->forecast);
    g_free(self->compiled_text);
    g_free(self->compiled_links);
    g_free(self->refusal);
    g_free(self->problem_key);
    g_object_unref(self->document);
    G_OBJECT_CLASS(gui_preview_parent_class)->finalize(object);
}

static void gui_preview_class_init(GuiPreviewClass *class)
{
    G_OBJECT_CLASS(class)->finalize = finalize;
    g_signal_new("changed", GUI_TYPE_PREVIEW, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
}

static void gui_preview_init(GuiPreview *self)
{
    static const gui_job_kind frame_kind = {work_out_frame, take_frame, free_frame_task};
    static const gui_job_kind plan_kind = {work_out_plan, take_plan, free_plan_task};
    self->frame_job = gui_job_new(&frame_kind, self);
    self->plan_job = gui_job_new(&plan_kind, self);
}

static void go_to_first_frame(GuiPreview *self)
{
    gui_preview_go_to_frame(self, 0);
}

GuiPreview *gui_preview_new(GuiDocument *document)
{
    GuiPreview *self = g_object_new(GUI_TYPE_PREVIEW, NULL);
    self->document = g_object_ref(document);
    self->poll_timer = g_timeout_add_seconds(POLL_S, poll_links, self);
    g_signal_connect_object(document, "changed", G_CALLBACK(start_work), self, G_CONNECT_SWAPPED);
    g_signal_connect_object(document, "reset", G_CALLBACK(go_to_first_frame), self, G_CONNECT_SWAPPED);
    return self;
}

const pks_frame *gui_preview_frame(GuiPreview *self)
{
    return self->frame.frame;
}

const char *gui_preview_frame_problem(GuiPreview *self)
{
    return self->frame.error ? self->frame.error->message : NULL;
}

uint64_t gui_preview_frame_number(GuiPreview *self)
{
    return self->frame_number;
}

void gui_preview_go_to_frame(GuiPreview *self, uint64_t number)
{
    if (number == self->frame_number)
        return;
    self->frame_number = number;
    start_work(self);
}

bool gui_preview_frame_varies(GuiPreview *self)
{
    return self->frame.varies;
}

void gui_preview_assume_frame(GuiPreview *self, pks_frame *frame)
{
    pks_frame_free(self->frame.frame);
    self->frame.frame = frame;
    announce(self);
}

const char *gui_preview_stream_problem(GuiPreview *self, const pks_stream *stream)
{
    return stream && self->forecast ? g_hash_table_lookup(self->forecast->problems, stream->name) : NULL;
}

const gui_load *gui_preview_stream_load(GuiPreview *self, const pks_stream *stream)
{
    return stream && self->forecast ? g_hash_table_lookup(self->forecast->loads, stream->name) : NULL;
}

const gui_load *gui_preview_busiest_port(GuiPreview *self)
{
    return self->forecast ? self->forecast->busiest : NULL;
}

bool gui_preview_plan_is_sound(GuiPreview *self)
{
    return self->forecast && !self->is_forecast_stale && !self->forecast->error &&
           !g_hash_table_size(self->forecast->problems);
}

const char *gui_preview_problem(GuiPreview *self)
{
    const GError *of_plan = self->forecast ? self->forecast->error : NULL;
    return gui_preview_stream_problem(self, gui_document_stream(self->document))
               ?: gui_preview_frame_problem(self) ?: of_plan ? of_plan->message : self->refusal;
}

const char *gui_preview_problem_key(GuiPreview *self)
{
    return self->problem_key;
}

void gui_preview_note_refusal(GuiPreview *self, const char *message)
{
    g_autofree char *key = message ? gui_message_key(message) : NULL;
    g_free(self->refusal);
    self->refusal = key ? g_strdup(message) : NULL;
    announce(self);
}
