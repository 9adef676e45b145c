#include "model/steering.h"

#include "model/plan_ports.h"
#include "model/stream_edits.h"

enum {
    TYPING_PAUSE_MS = 400, /* a rate being typed passes through others */
    ASK_AGAIN_MS = 200,
};

typedef struct {
    char *taken, *asked; /* its pace, as key=value; "" for none that can be said */
    bool is_paused, can_set_rate;
} steered;

struct _GuiSteering {
    GObject parent;
    GuiDocument *document;
    GuiPreview *preview;
    GuiRunner *runner;
    GHashTable *streams; /* steered, by name: those that the run lets change */
    bool is_live, can_set_total_rate;
    guint timer;
};

G_DEFINE_TYPE(GuiSteering, gui_steering, G_TYPE_OBJECT)

static const char *first_given(const pks_stream *stream, const char *const *keys)
{
    while (*keys && !pks_entries_get(stream->settings, *keys))
        keys++;
    return *keys;
}

static const char *pace_key(const pks_stream *stream)
{
    return first_given(stream, (const char *const[]){"rate", "data-rate", "gap", "ipg", NULL});
}

static bool shares_total_rate(const pks_plan *plan, const pks_stream *stream)
{
    return pks_entries_get(plan->options, "rate") && gui_stream_is_enabled(stream) && !pace_key(stream) &&
           !pks_entries_get(stream->settings, "speed");
}

static char *pace_of(GuiSteering *self, const pks_stream *stream)
{
    const char *key = pace_key(stream);
    if (key)
        return g_strconcat(key, "=", pks_entries_get(stream->settings, key), NULL);
    const gui_load *load = gui_preview_stream_load(self->preview, stream);
    if (!load || !shares_total_rate(gui_document_plan(self->document), stream))
        return g_strdup("");
    return load->intended.is_flat_out ? g_strdup("rate=max")
                                      : g_strdup_printf("rate=%.0fbps", load->intended.wire_bps);
}

/* The run has the last word; this only keeps boxes from being offered in vain. */
static bool is_steerable(GuiSteering *self, const pks_plan *plan, const pks_stream *stream)
{
    const gui_load *load = gui_preview_stream_load(self->preview, stream);
    return gui_stream_is_enabled(stream) && !(load && load->intended.frames == 1) &&
           !first_given(stream, (const char *const[]){"step-time", "split", "max-outage", NULL}) &&
           !g_str_has_prefix(gui_stream_tx_port(plan, stream) ?: "", "file:");
}

/* A share is told to the run as a rate, which it is not between pauses. */
static bool can_follow_shares(GuiSteering *self, const pks_plan *plan)
{
    for (guint i = 0; i < plan->streams->len; i++) {
        const pks_stream *stream = plan->streams->pdata[i];
        if (shares_total_rate(plan, stream) &&
            (!is_steerable(self, plan, stream) ||
             first_given(stream, (const char *const[]){"burst", "loop-gap", NULL})))
            return false;
    }
    return true;
}

static void free_steered(void *data)
{
    g_free(((steered *)data)->taken);
    g_free(((steered *)data)->asked);
    g_free(data);
}

static void list_streams(GuiSteering *self)
{
    const pks_plan *plan = gui_document_plan(self->document);
    if (!gui_plan_keeps_rates(plan) || pks_entries_get(plan->options, "max-outage") ||
        g_ascii_strcasecmp(pks_plan_text(plan, "order"), "interleave") != 0)
        return;
    bool follows_shares = can_follow_shares(self, plan);
    self->can_set_total_rate = follows_shares && pks_entries_get(plan->options, "rate");
    /* Streams with no rate fill a test's link together, and would not if one of them got a rate. */
    bool may_gain_pace = !pks_entries_get(plan->options, "rate") &&
                         (pks_plan_kind(plan) == PKS_FOR_SEND || plan->streams->len == 1);
    for (guint i = 0; i < plan->streams->len; i++) {
        const pks_stream *stream = plan->streams->pdata[i];
        if (!is_steerable(self, plan, stream))
            continue;
        steered own = {pace_of(self, stream), pace_of(self, stream),
                       .can_set_rate = follows_shares && (pace_key(stream) || may_gain_pace)};
        g_hash_table_insert(self->streams, g_strdup(stream->name), g_memdup2(&own, sizeof own));
    }
}

static void update(GuiSteering *self, const char *name, const char *key, json_t *value)
{
    json_auto_t *request = json_pack("{s:s, s:o, s:O, s:[o, s, o]}", "do", "update", "stream",
                                     pks_json_text(name), key, value, "id", pks_json_text(name), key, value);
    gui_runner_send(self->runner, request);
}

static gboolean follow_document(void *data)
{
    GuiSteering *self = data;
    const GPtrArray *streams = gui_document_plan(self->document)->streams;
    self->timer = 0;
    for (guint i = 0; gui_preview_plan_is_sound(self->preview) && i < streams->len; i++) {
        const pks_stream *stream = streams->pdata[i];
        steered *own = g_hash_table_lookup(self->streams, stream->name);
        g_autofree char *pace = own ? pace_of(self, stream) : NULL;
        if (!pace || !*pace || g_str_equal(pace, own->asked))
            continue;
        g_auto(GStrv) parts = g_strsplit(pace, "=", 2);
        update(self, stream->name, parts[0], pks_json_text(parts[1]));
        g_free(own->asked);
        own->asked = g_steal_pointer(&pace);
    }
    return G_SOURCE_REMOVE;
}

static void on_previewed(GuiSteering *self)
{
    if (!self->is_live)
        return;
    g_clear_handle_id(&self->timer, g_source_remove);
    self->timer = g_timeout_add(TYPING_PAUSE_MS, follow_document, self);
}

static gboolean ask_for_status(void *data)
{
    GuiSteering *self = data;
    json_auto_t *request = json_pack("{s:s}", "do", "snapshot");
    self->timer = 0;
    gui_runner_send(self->runner, request);
    return G_SOURCE_REMOVE;
}

static void take_reply(GuiSteering *self, const json_t *reply)
{
    const json_t *id = json_object_get(reply, "id"), *value = json_array_get(id, 2);
    const json_t *error = json_object_get(reply, "error");
    steered *own = g_hash_table_lookup(self->streams, json_string_value(json_array_get(id, 0)) ?: "");
    if (error) {
        g_signal_emit_by_name(self, "refused", pks_json_get_text(error, "message"));
    } else if (own && json_is_boolean(value)) {
        own->is_paused = json_is_true(value);
    } else if (own) {
        g_free(own->taken);
        own->taken =
            g_strconcat(json_string_value(json_array_get(id, 1)), "=", json_string_value(value), NULL);
    }
}

/* Between a test's start and its first frame there are probes, and no streams to change yet. */
static void on_line(GuiSteering *self, const json_t *line)
{
    const char *type = pks_json_get_text(line, "type");
    const json_t *running = json_object_get(line, "running");
    bool is_reply = g_str_equal(type, "reply");
    if (!self->is_live && !self->timer && g_hash_table_size(self->streams) &&
        (g_str_equal(type, "start") || (is_reply && json_is_false(running))))
        self->timer = g_timeout_add(ASK_AGAIN_MS, ask_for_status, self);
    if (!is_reply)
        return;
    self->is_live |= json_is_true(running);
    take_reply(self, line);
    g_signal_emit_by_name(self, "changed");
}

static void on_state_changed(GuiSteering *self)
{
    g_clear_handle_id(&self->timer, g_source_remove);
    g_hash_table_remove_all(self->streams);
    self->is_live = self->can_set_total_rate = false;
    if (gui_runner_is_running(self->runner))
        list_streams(self);
    g_signal_emit_by_name(self, "changed");
}

static steered *find(GuiSteering *self, const pks_stream *stream)
{
    return self->is_live && stream ? g_hash_table_lookup(self->streams, stream->name) : NULL;
}

bool gui_steering_can_pause(GuiSteering *self, const pks_stream *stream)
{
    return find(self, stream);
}

bool gui_steering_can_set_rate(GuiSteering *self, const pks_stream *stream)
{
    return find(self, stream) && find(self, stream)->can_set_rate;
}

bool gui_steering_can_set_total_rate(GuiSteering *self)
{
    return self->is_live && self->can_set_total_rate;
}

bool gui_steering_is_paused(GuiSteering *self, const pks_stream *stream)
{
    return find(self, stream) && find(self, stream)->is_paused;
}

bool gui_steering_lags(GuiSteering *self, const pks_stream *stream)
{
    const steered *own = find(self, stream);
    g_autofree char *pace = own ? pace_of(self, stream) : NULL;
    return own && !g_str_equal(pace, own->taken);
}

void gui_steering_toggle_pause(GuiSteering *self, const pks_stream *stream)
{
    const steered *own = find(self, stream);
    if (own)
        update(self, stream->name, "paused", json_boolean(!own->is_paused));
}

static void finalize(GObject *object)
{
    GuiSteering *self = GUI_STEERING(object);
    g_clear_handle_id(&self->timer, g_source_remove);
    g_hash_table_unref(self->streams);
    G_OBJECT_CLASS(gui_steering_parent_class)->finalize(object);
}

static void gui_steering_class_init(GuiSteeringClass *class)
{
    G_OBJECT_CLASS(class)->finalize = finalize;
    GType type = GUI_TYPE_STEERING;
    g_signal_new("changed", type, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
    g_signal_new("refused", type, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 1, G_TYPE_STRING);
}

static void gui_steering_init(GuiSteering *self)
{
    self->streams = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_steered);
}

GuiSteering *gui_steering_new(GuiDocument *document, GuiPreview *preview, GuiRunner *runner)
{
    GuiSteering *self = g_object_new(GUI_TYPE_STEERING, NULL);
    self->document = document;
    self->preview = preview;
    self->runner = runner;
    g_signal_connect_object(preview, "changed", G_CALLBACK(on_previewed), self, G_CONNECT_SWAPPED);
    g_signal_connect_object(runner, "line", G_CALLBACK(on_line), self, G_CONNECT_SWAPPED);
    g_signal_connect_object(runner, "state-changed", G_CALLBACK(on_state_changed), self, G_CONNECT_SWAPPED);
    return self;
}
