#include "model/document.h"

#include "plan/options.h"

enum {
    MAX_UNDO_STEPS = 200
};

typedef struct {
    pks_plan *plan;
    pks_plan *shelf;
    guint selection;
    guint revision; /* names this content, so that undoing back to what was saved is no change */
} snapshot;

struct _GuiDocument {
    GObject parent;
    snapshot now;
    GQueue past, future; /* snapshot; the nearest is at the head */
    guint last_revision, saved_revision;
    char *merge_key;
    char *path;
    bool file_has_streams;
    char *file_version; /* when it was last read or written */
};

G_DEFINE_TYPE(GuiDocument, gui_document, G_TYPE_OBJECT)

static void free_snapshot(void *data)
{
    snapshot *state = data;
    pks_plan_free(state->plan);
    pks_plan_free(state->shelf);
    g_free(state);
}

static void forget(GuiDocument *self)
{
    g_queue_clear_full(&self->past, free_snapshot);
    g_queue_clear_full(&self->future, free_snapshot);
    g_clear_pointer(&self->now.plan, pks_plan_free);
    g_clear_pointer(&self->now.shelf, pks_plan_free);
    g_clear_pointer(&self->merge_key, g_free);
}

static void finalize(GObject *object)
{
    GuiDocument *self = GUI_DOCUMENT(object);
    forget(self);
    g_free(self->path);
    g_free(self->file_version);
    G_OBJECT_CLASS(gui_document_parent_class)->finalize(object);
}

static void gui_document_class_init(GuiDocumentClass *class)
{
    G_OBJECT_CLASS(class)->finalize = finalize;
    g_signal_new("changed", GUI_TYPE_DOCUMENT, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
    g_signal_new("reset", GUI_TYPE_DOCUMENT, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
}

static void gui_document_init(GuiDocument *self)
{
    self->now = (snapshot){.plan = pks_plan_new(), .shelf = pks_plan_new()};
}

GuiDocument *gui_document_new(void)
{
    return g_object_new(GUI_TYPE_DOCUMENT, NULL);
}

static void announce(GuiDocument *self)
{
    g_signal_emit_by_name(self, "changed");
}

/* NULL where there is no file. */
static char *version_of_file(const char *path)
{
    g_autoptr(GFile) file = path ? g_file_new_for_path(path) : NULL;
    g_autoptr(GFileInfo) info =
        file ? g_file_query_info(file, G_FILE_ATTRIBUTE_ETAG_VALUE, G_FILE_QUERY_INFO_NONE, NULL, NULL)
             : NULL;
    return info ? g_strdup(g_file_info_get_etag(info)) : NULL;
}

static void set_file(GuiDocument *self, const char *path)
{
    char *absolute = path ? g_canonicalize_filename(path, NULL) : NULL;
    g_free(self->path);
    g_free(self->file_version);
    self->path = absolute;
    self->file_version = version_of_file(absolute);
}

bool gui_document_file_has_changed(GuiDocument *self)
{
    g_autofree char *version = version_of_file(self->path);
    return version && g_strcmp0(version, self->file_version) != 0;
}

bool gui_document_file_has_shelved_streams(GuiDocument *self)
{
    return self->file_has_streams && self->now.shelf->streams->len;
}

void gui_document_reset(GuiDocument *self, pks_plan *plan, const char *path)
{
    set_file(self, path);
    forget(self);
    /* Messages would give the lines of the file as it was opened, not speak of the plan as it is. */
    g_clear_pointer(&plan->path, g_free);
    self->now = (snapshot){.plan = plan, .shelf = pks_plan_new()};
    self->file_has_streams = plan->streams->len;
    self->last_revision = self->saved_revision = 0;
    announce(self);
    g_signal_emit_by_name(self, "reset");
}

static bool check_ports(const pks_plan *plan, GError **error)
{
    for (guint i = 0; i < plan->ports->len; i++) {
        const pks_stream *port = plan->ports->pdata[i];
        if (!*port->source)
            return pks_fail_input(error, "port %s is not chosen; choose or remove it", port->name);
    }
    return true;
}

bool gui_document_save(GuiDocument *self, const char *path, GError **error)
{
    /* A file with a wrong option or an empty port would not open again. */
    if (!pks_plan_check_options(self->now.plan, error) || !check_ports(self->now.plan, error)) {
        g_prefix_error(error, "the plan was not saved: ");
        return false;
    }
    if (!pks_plan_save(self->now.plan, path, error))
        return false;
    set_file(self, path);
    self->file_has_streams = self->now.plan->streams->len;
    self->saved_revision = self->now.revision;
    gui_document_stop_merging(self);
    announce(self);
    return true;
}

const char *gui_document_path(GuiDocument *self)
{
    return self->path;
}

bool gui_document_is_modified(GuiDocument *self)
{
    return self->now.revision != self->saved_revision;
}

const pks_plan *gui_document_plan(GuiDocument *self)
{
    return self->now.plan;
}

const pks_stream *gui_document_stream(GuiDocument *self)
{
    GPtrArray *streams = self->now.plan->streams;
    return streams->len ? streams->pdata[self->now.selection] : NULL;
}

guint gui_document_selection(GuiDocument *self)
{
    return self->now.selection;
}

void gui_document_select(GuiDocument *self, guint stream)
{
    if (stream == self->now.selection || stream >= self->now.plan->streams->len)
        return;
    gui_document_stop_merging(self);
    gui_document_end_selecting(self, stream);
}

pks_plan *gui_document_begin(GuiDocument *self, const char *merge_key)
{
    if (!merge_key || g_strcmp0(merge_key, self->merge_key) != 0) {
        snapshot *before = g_memdup2(&self->now, sizeof self->now);
        before->plan = pks_plan_copy(self->now.plan);
        before->shelf = pks_plan_copy(self->now.shelf);
        g_queue_push_head(&self->past, before);
        if (self->past.length > MAX_UNDO_STEPS)
            free_snapshot(g_queue_pop_tail(&self->past));
        g_free(self->merge_key);
        self->merge_key = g_strdup(merge_key);
    }
    g_queue_clear_full(&self->future, free_snapshot);
    self->now.revision = ++self->last_revision;
    return self->now.plan;
}

pks_plan *gui_document_shelf(GuiDocument *self)
{
    return self->now.shelf;
}

pks_stream *gui_document_begin_stream(GuiDocument *self, const char *merge_key)
{
    return gui_document_begin(self, merge_key)->streams->pdata[self->now.selection];
}

void gui_document_end(GuiDocument *self)
{
    gui_document_end_selecting(self, self->now.selection);
}

void gui_document_end_selecting(GuiDocument *self, guint stream)
{
    guint count = self->now.plan->streams->len;
    self->now.selection = count ? MIN(stream, count - 1) : 0;
    announce(self);
}

void gui_document_stop_merging(GuiDocument *self)
{
    g_clear_pointer(&self->merge_key, g_free);
}

const char *gui_document_setting(GuiDocument *self, const char *key)
{
    const pks_stream *stream = gui_document_stream(self);
    return stream ? pks_entries_get(stream->settings, key) : NULL;
}

void gui_document_set_setting(GuiDocument *self, const char *key, const char *value)
{
    if (!gui_document_stream(self) || g_strcmp0(gui_document_setting(self, key), value) == 0)
        return;
    pks_entries_set(gui_document_begin_stream(self, key)->settings, key, value);
    gui_document_end(self);
}

const char *gui_document_option(GuiDocument *self, const char *key)
{
    return pks_entries_get(self->now.plan->options, key);
}

void gui_document_set_option(GuiDocument *self, const char *key, const char *value)
{
    if (g_strcmp0(gui_document_option(self, key), value) == 0)
        return;
    g_autofree char *merge_key = g_strconcat("--", key, NULL);
    pks_entries_set(gui_document_begin(self, merge_key)->options, key, value);
    gui_document_end(self);
}

bool gui_document_can_undo(GuiDocument *self)
{
    return self->past.length > 0;
}

bool gui_document_can_redo(GuiDocument *self)
{
    return self->future.length > 0;
}

static void step(GuiDocument *self, GQueue *from, GQueue *to)
{
    g_autofree snapshot *next = g_queue_pop_head(from);
    if (!next)
        return;
    g_queue_push_head(to, g_memdup2(&self->now, sizeof self->now));
    self->now = *next;
    gui_document_stop_merging(self);
    announce(self);
}

void gui_document_undo(GuiDocument *self)
{
    step(self, &self->past, &self->future);
}

void gui_document_redo(GuiDocument *self)
{
    step(self, &self->future, &self->past);
}
