#include "model/preview.h"

#include "model/first_frame.h"
#include "model/job.h"
#include "model/plan_ports.h"

#define STAND_IN_SPEED_BPS UINT64_C(100000000000)

enum {
    POLL_S = 1 /* for a cable that is plugged, or an MTU that is raised as a message advised */
};

typedef struct {
    pks_plan *plan;
    guint stream;
    char *source;
    pks_frame *frame;
    GError *error;
} frame_task;

typedef struct {
    pks_plan *plan;
    uint64_t link_speed_bps;
    GHashTable *problems, *demands; /* by stream name */
    pks_demand *total;
    GError *error;
} plan_task;

struct _GuiPreview {
    GObject parent;
    GuiDocument *document;
    gui_job *frame_job, *plan_job;
    char *compiled_text;
    pks_link link; /* as it was then; its name is not kept */
    guint poll_timer;
    frame_task frame; /* the latest answers */
    plan_task plan;
};

G_DEFINE_TYPE(GuiPreview, gui_preview, G_TYPE_OBJECT)

static void work_out_frame(void *data, G_GNUC_UNUSED GCancellable *cancellable)
{
    frame_task *task = data;
    if (task->stream >= task->plan->streams->len)
        return;
    g_autoptr(pks_plan) alone = gui_plan_of_frames(task->plan, task->plan->streams->pdata[task->stream]);
    pks_stream *stream = alone->streams->pdata[0];
    for (guint i = stream->settings->len; i-- > 0;) {
        const pks_entry *entry = stream->settings->pdata[i];
        if (!pks_setting_check(entry->key, entry->value, alone->base_dir, NULL))
            g_ptr_array_remove_index(stream->settings, i);
    }
    pks_link link = gui_plan_link(task->plan);
    task->source = g_strdup(stream->source);
    task->frame = gui_first_frame(alone, &link, &task->error);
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
    g_signal_emit_by_name(self, "changed");
}

/* One wrong stream should not hide the rates of the others. */
static void set_wrong_streams_aside(plan_task *task)
{
    GPtrArray *streams = task->plan->streams;
    for (guint i = streams->len; i-- > 0;) {
        pks_stream *stream = streams->pdata[i];
        g_autoptr(GError) error = NULL;
        g_autoptr(pks_stream_spec) spec = gui_stream_spec_to_preview(task->plan, stream, &error);
        if (!spec)
            g_hash_table_insert(task->problems, g_strdup(stream->name), g_strdup(error->message));
        if (!spec || !spec->enabled)
            g_ptr_array_remove_index(streams, i);
    }
}

/* A test in which no stream has a rate fills the link. */
static pks_program *compile(pks_plan *plan, const pks_link *link, GError **error)
{
    pks_program *program = pks_program_compile(plan, link, NULL, error);
    if (!program || pks_plan_kind(plan) != PKS_FOR_TEST || !link->speed_bps ||
        pks_entries_get(plan->options, "rate"))
        return program;
    for (uint32_t i = 0; i < pks_program_stream_count(program); i++)
        if (!pks_program_stream_frame(program, i) ||
            pks_program_stream_spec(program, i)->pace != PKS_PACE_UNSET)
            return program;
    pks_program_free(program);
    pks_entries_set(plan->options, "rate", "100%");
    return pks_program_compile(plan, link, NULL, error);
}

/* The core's remedy for an unknown speed is an option, where the window's is its port chooser. */
static void ask_for_port_if_that_helps(plan_task *task, pks_link link)
{
    if (link.speed_bps || gui_plan_tx_port(task->plan))
        return;
    link.speed_bps = STAND_IN_SPEED_BPS;
    g_autoptr(pks_program) program = compile(task->plan, &link, NULL);
    if (!program)
        return;
    g_clear_error(&task->error);
    pks_fail_input(&task->error, "this plan's rates depend on the speed of the link; choose a port");
}

static void work_out_plan(void *data, G_GNUC_UNUSED GCancellable *cancellable)
{
    plan_task *task = data;
    pks_link link = gui_plan_link(task->plan);
    task->link_speed_bps = link.speed_bps;
    set_wrong_streams_aside(task);
    bool test_sets_rates = pks_plan_kind(task->plan) & (PKS_FOR_RFC2544 | PKS_FOR_Y1564);
    if (!task->plan->streams->len || test_sets_rates || !pks_plan_check_options(task->plan, &task->error))
        return;
    g_autoptr(pks_program) program = compile(task->plan, &link, &task->error);
    if (!program && link.mtu) {
        link.mtu = 0;
        program = compile(task->plan, &link, NULL);
    }
    if (!program) {
        ask_for_port_if_that_helps(task, link);
        return;
    }
    task->total = g_memdup2(pks_program_demand(program), sizeof(pks_demand));
    for (uint32_t i = 0; i < pks_program_stream_count(program); i++)
        g_hash_table_insert(task->demands, g_strdup(pks_program_stream_spec(program, i)->name),
                            g_memdup2(pks_program_stream_demand(program, i), sizeof(pks_demand)));
}

static plan_task empty_plan_task(void)
{
    return (plan_task){
        .problems = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .demands = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
}

static void clear_plan_task(plan_task *task)
{
    g_clear_pointer(&task->plan, pks_plan_free);
    g_hash_table_unref(task->problems);
    g_hash_table_unref(task->demands);
    g_free(task->total);
    g_clear_error(&task->error);
}

static void free_plan_task(void *task)
{
    clear_plan_task(task);
    g_free(task);
}

static void take_plan(void *owner, void *data)
{
    GuiPreview *self = owner;
    plan_task *task = data, old = self->plan;
    self->plan = *task;
    *task = old;
    g_signal_emit_by_name(self, "changed");
}

static void start_work(GuiPreview *self)
{
    const pks_plan *plan = gui_document_plan(self->document);
    frame_task frame = {.plan = pks_plan_copy(plan), .stream = gui_document_selection(self->document)};
    gui_job_submit(self->frame_job, g_memdup2(&frame, sizeof frame));

    /* Compiling reads every capture of the plan, which a change of selection does not call for. */
    g_autofree char *text = pks_plan_to_text(plan, NULL);
    if (g_strcmp0(text, self->compiled_text) == 0)
        return;
    g_free(self->compiled_text);
    self->compiled_text = g_steal_pointer(&text);
    self->link = gui_plan_link(plan);
    self->link.name = NULL;
    plan_task whole = empty_plan_task();
    whole.plan = pks_plan_copy(plan);
    gui_job_submit(self->plan_job, g_memdup2(&whole, sizeof whole));
}

static gboolean poll_link(void *data)
{
    GuiPreview *self = data;
    pks_link link = gui_plan_link(gui_document_plan(self->document));
    if (link.mtu != self->link.mtu || link.speed_bps != self->link.speed_bps ||
        memcmp(link.mac, self->link.mac, sizeof link.mac) != 0) {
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
    clear_plan_task(&self->plan);
    g_free(self->compiled_text);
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
    self->plan = empty_plan_task();
}

GuiPreview *gui_preview_new(GuiDocument *document)
{
    GuiPreview *self = g_object_new(GUI_TYPE_PREVIEW, NULL);
    self->document = g_object_ref(document);
    self->poll_timer = g_timeout_add_seconds(POLL_S, poll_link, self);
    g_signal_connect_object(document, "changed", G_CALLBACK(start_work), self, G_CONNECT_SWAPPED);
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

const char *gui_preview_stream_problem(GuiPreview *self, const pks_stream *stream)
{
    return stream ? g_hash_table_lookup(self->plan.problems, stream->name) : NULL;
}

const pks_demand *gui_preview_stream_demand(GuiPreview *self, const pks_stream *stream)
{
    return stream ? g_hash_table_lookup(self->plan.demands, stream->name) : NULL;
}

const char *gui_preview_plan_problem(GuiPreview *self)
{
    return self->plan.error ? self->plan.error->message : NULL;
}

const pks_demand *gui_preview_total_demand(GuiPreview *self)
{
    return self->plan.total;
}

uint64_t gui_preview_link_speed_bps(GuiPreview *self)
{
    return self->plan.link_speed_bps;
}
