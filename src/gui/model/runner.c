#include "model/runner.h"

#include <signal.h>

#include "config.h"

enum {
    KILL_AFTER_S = 5,
    PKEXEC_DISMISSED = 126,
    PKEXEC_REFUSED = 127,
};

struct _GuiRunner {
    GObject parent;
    GStrv arguments;
    pks_plan *plan;
    char *input;
    GString *writing, *unwritten; /* to its stdin */
    GSubprocess *child;
    GDataInputStream *lines, *complaints;
    guint open_ends; /* of the child: its pipes that are in use, and the wait for its exit */
    bool is_running, is_elevated, was_stopped;
    guint kill_timer;
    char *last_complaint;
    json_t *report;
    GError *error;
};

G_DEFINE_TYPE(GuiRunner, gui_runner, G_TYPE_OBJECT)

double gui_json_number(const json_t *object, const char *group, const char *key)
{
    return pks_json_get_number(json_object_get(object, group), key);
}

/* Beside this program, where the build tree has it, or where it is installed. */
static char *find_program(void)
{
    static const char *const places[] = {"pktsmith", "../cli/pktsmith"};
    g_autofree char *own_path = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = own_path ? g_path_get_dirname(own_path) : NULL;
    for (size_t i = 0; folder && i < G_N_ELEMENTS(places); i++) {
        g_autofree char *path = g_canonicalize_filename(places[i], folder);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return g_steal_pointer(&path);
    }
    return g_build_filename(PKS_BIN_DIR, "pktsmith", NULL);
}

static void take_error(GuiRunner *self, const json_t *error)
{
    const char *kind = pks_json_get_text(error, "kind");
    pks_error_code code = g_str_equal(kind, "guard")       ? PKS_ERROR_GUARD
                          : g_str_equal(kind, "privilege") ? PKS_ERROR_PRIVILEGE
                          : g_str_equal(kind, "input")     ? PKS_ERROR_INPUT
                                                           : PKS_ERROR_SYSTEM;
    g_clear_error(&self->error);
    g_set_error_literal(&self->error, PKS_ERROR, code, pks_json_get_text(error, "message"));
}

static void take_line(GuiRunner *self, const char *text)
{
    json_auto_t *line = json_loads(text, 0, NULL);
    if (!json_is_object(line))
        return;
    if (json_object_get(line, "error") && !g_str_equal(pks_json_get_text(line, "type"), "reply"))
        take_error(self, json_object_get(line, "error"));
    if (g_str_equal(pks_json_get_text(line, "type"), "report")) {
        json_decref(self->report);
        self->report = json_incref(line);
    }
    g_signal_emit_by_name(self, "line", line);
}

static void explain_silent_end(GuiRunner *self)
{
    int status = g_subprocess_get_if_exited(self->child) ? g_subprocess_get_exit_status(self->child) : -1;
    if (self->is_elevated && (status == PKEXEC_DISMISSED || status == PKEXEC_REFUSED))
        g_set_error(&self->error, PKS_ERROR, PKS_ERROR_PRIVILEGE,
                    "Nothing was sent: this port needs an administrator's permission, which was not given");
    else if (g_subprocess_get_if_signaled(self->child))
        g_set_error(&self->error, PKS_ERROR, PKS_ERROR_SYSTEM,
                    "pktsmith was ended by signal %d (%s) and left no report",
                    g_subprocess_get_term_sig(self->child),
                    g_strsignal(g_subprocess_get_term_sig(self->child)));
    else
        g_set_error(&self->error, PKS_ERROR, PKS_ERROR_SYSTEM, "pktsmith ended without a report: %s",
                    self->last_complaint ?: "it gave no reason");
}

static void finish(GuiRunner *self)
{
    g_autoptr(GError) error = g_steal_pointer(&self->error);
    self->is_running = false;
    g_signal_emit_by_name(self, "state-changed");
    g_signal_emit_by_name(self, "finished", error);
    g_object_unref(self);
}

static void spawn(GuiRunner *self, const char *helper);

static void close_end(GuiRunner *self)
{
    if (--self->open_ends)
        return;
    if (!self->error && !self->report && !self->was_stopped)
        explain_silent_end(self);
    g_clear_handle_id(&self->kill_timer, g_source_remove);
    g_clear_object(&self->lines);
    g_clear_object(&self->complaints);
    g_clear_object(&self->child);

    bool needs_privilege = g_error_matches(self->error, PKS_ERROR, PKS_ERROR_PRIVILEGE);
    g_autofree char *pkexec =
        needs_privilege && !self->is_elevated && !self->was_stopped ? g_find_program_in_path("pkexec") : NULL;
    if (pkexec)
        spawn(self, pkexec);
    else
        finish(self);
}

static void on_read(GObject *source, GAsyncResult *result, void *data)
{
    GuiRunner *self = data;
    GDataInputStream *stream = G_DATA_INPUT_STREAM(source);
    g_autofree char *text = g_data_input_stream_read_line_finish(stream, result, NULL, NULL);
    if (!text) {
        close_end(self);
        return;
    }
    if (stream == self->lines) {
        take_line(self, text);
    } else if (*text) {
        g_free(self->last_complaint);
        self->last_complaint = g_steal_pointer(&text);
        g_signal_emit_by_name(self, "news", self->last_complaint);
    }
    g_data_input_stream_read_line_async(stream, G_PRIORITY_DEFAULT, NULL, on_read, self);
}

static GDataInputStream *read_lines(GuiRunner *self, GInputStream *pipe)
{
    GDataInputStream *stream = g_data_input_stream_new(pipe);
    g_data_input_stream_read_line_async(stream, G_PRIORITY_DEFAULT, NULL, on_read, self);
    return stream;
}

static void write_more(GuiRunner *self);

/* If the child did not take it, it says why itself. */
static void on_written(GObject *pipe, GAsyncResult *result, void *data)
{
    GuiRunner *self = data;
    bool was_taken = g_output_stream_write_all_finish(G_OUTPUT_STREAM(pipe), result, NULL, NULL);
    g_string_truncate(self->writing, 0);
    if (self->was_stopped)
        g_output_stream_close(G_OUTPUT_STREAM(pipe), NULL, NULL);
    else if (was_taken)
        write_more(self);
    close_end(self);
}

static void write_more(GuiRunner *self)
{
    if (self->writing->len || !self->unwritten->len)
        return;
    g_string_append_len(self->writing, self->unwritten->str, (gssize)self->unwritten->len);
    g_string_truncate(self->unwritten, 0);
    self->open_ends++;
    g_output_stream_write_all_async(g_subprocess_get_stdin_pipe(self->child), self->writing->str,
                                    self->writing->len, G_PRIORITY_DEFAULT, NULL, on_written, self);
}

void gui_runner_send(GuiRunner *self, const json_t *request)
{
    g_autofree char *line = json_dumps(request, JSON_COMPACT);
    if (!self->child || self->was_stopped)
        return;
    g_string_append_printf(self->unwritten, "%s\n", line);
    write_more(self);
}

static void on_exited(GObject *child, GAsyncResult *result, void *self)
{
    g_subprocess_wait_finish(G_SUBPROCESS(child), result, NULL);
    close_end(self);
}

static void spawn(GuiRunner *self, const char *helper)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_autofree char *program = find_program();
    if (helper)
        g_strv_builder_add_many(builder, helper, "--disable-internal-agent", NULL);
    g_strv_builder_add(builder, program);
    g_strv_builder_addv(builder, (const char **)self->arguments);
    g_strv_builder_add(builder, "--json-lines");
    g_auto(GStrv) command = g_strv_builder_end(builder);

    self->is_elevated = helper != NULL;
    g_clear_error(&self->error);
    g_clear_pointer(&self->last_complaint, g_free);
    g_clear_pointer(&self->report, json_decref);
    self->child = g_subprocess_newv((const char *const *)command,
                                    G_SUBPROCESS_FLAGS_STDIN_PIPE | G_SUBPROCESS_FLAGS_STDOUT_PIPE |
                                        G_SUBPROCESS_FLAGS_STDERR_PIPE,
                                    &self->error);
    if (!self->child) {
        finish(self);
        return;
    }
    self->open_ends = 3;
    /* The NUL ends the plan while the pipe stays open. */
    g_string_append_c(g_string_assign(self->unwritten, self->input), '\0');
    write_more(self);
    self->lines = read_lines(self, g_subprocess_get_stdout_pipe(self->child));
    self->complaints = read_lines(self, g_subprocess_get_stderr_pipe(self->child));
    g_subprocess_wait_async(self->child, NULL, on_exited, self);
}

void gui_runner_forget(GuiRunner *self)
{
    g_clear_pointer(&self->arguments, g_strfreev);
    g_clear_pointer(&self->plan, pks_plan_free);
    g_clear_pointer(&self->input, g_free);
    g_clear_pointer(&self->report, json_decref);
}

static void start(GuiRunner *self, const char *const *arguments, pks_plan *plan)
{
    gui_runner_forget(self);
    self->arguments = g_strdupv((char **)arguments);
    self->plan = plan;
    self->input = plan ? pks_plan_to_text(plan, NULL) : g_strdup("");
    self->was_stopped = false;
    self->is_running = true;
    g_signal_emit_by_name(self, "state-changed");
    g_signal_emit_by_name(self, "started");
    spawn(g_object_ref(self), NULL);
}

void gui_runner_start_plan(GuiRunner *self, const pks_plan *plan)
{
    g_return_if_fail(!self->is_running);
    start(self, (const char *const[]){"run", "-", "--stop-on-eof", NULL}, pks_plan_copy(plan));
}

void gui_runner_start_command(GuiRunner *self, const char *const *arguments)
{
    g_return_if_fail(!self->is_running);
    start(self, arguments, NULL);
}

static gboolean kill_child(void *data)
{
    GuiRunner *self = data;
    self->kill_timer = 0;
    g_subprocess_force_exit(self->child);
    return G_SOURCE_REMOVE;
}

void gui_runner_stop(GuiRunner *self)
{
    if (!self->child || self->was_stopped)
        return;
    self->was_stopped = true;
    if (!self->writing->len)
        g_output_stream_close(g_subprocess_get_stdin_pipe(self->child), NULL, NULL);
    /* For a child that is not yet watching its stdin: one that is loading a capture, or pkexec's prompt. */
    g_subprocess_send_signal(self->child, SIGTERM);
    self->kill_timer = g_timeout_add_seconds(KILL_AFTER_S, kill_child, self);
}

bool gui_runner_is_running(GuiRunner *self)
{
    return self->is_running;
}

bool gui_runner_was_stopped(GuiRunner *self)
{
    return self->was_stopped;
}

const pks_plan *gui_runner_plan(GuiRunner *self)
{
    return self->plan;
}

const json_t *gui_runner_report(GuiRunner *self)
{
    return self->report;
}

static void finalize(GObject *object)
{
    gui_runner_forget(GUI_RUNNER(object));
    g_free(GUI_RUNNER(object)->last_complaint);
    g_string_free(GUI_RUNNER(object)->writing, TRUE);
    g_string_free(GUI_RUNNER(object)->unwritten, TRUE);
    G_OBJECT_CLASS(gui_runner_parent_class)->finalize(object);
}

static void gui_runner_class_init(GuiRunnerClass *class)
{
    G_OBJECT_CLASS(class)->finalize = finalize;
    GType type = GUI_TYPE_RUNNER;
    g_signal_new("state-changed", type, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
    g_signal_new("started", type, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
    g_signal_new("news", type, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 1, G_TYPE_STRING);
    g_signal_new("line", type, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 1, G_TYPE_POINTER);
    g_signal_new("finished", type, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 1, G_TYPE_POINTER);
}

static void gui_runner_init(GuiRunner *self)
{
    self->writing = g_string_new(NULL);
    self->unwritten = g_string_new(NULL);
}

GuiRunner *gui_runner_new(void)
{
    return g_object_new(GUI_TYPE_RUNNER, NULL);
}
