#include "tools/recorder.h"

#include "model/plan_ports.h"
#include "model/wording.h"
#include "tools/tool.h"
#include "widgets/ask.h"
#include "widgets/binding.h"
#include "widgets/style.h"

/* Those of `pktsmith capture` that make one file to look at. */
static const pks_option options[] = {
    {"interface", 0, PKS_VALUE_PORT, 0, "PORT", NULL, "Port to listen on", "the port to listen on", NULL},
    {"direction", 0, PKS_VALUE_CHOICE, 0, "in|out|both", "in", "Direction",
     "what comes in, what this host sends, or both", NULL},
    {"output", 0, PKS_VALUE_PATH, 0, "FILE", NULL, "File", "the pcap to write", NULL},
    {"filter", 0, PKS_VALUE_TEXT, 0, "BPF", NULL, "Filter",
     "keep only the frames that match, as tcpdump does", NULL},
    {"snap", 0, PKS_VALUE_BYTES, 0, "BYTES", "128", "Bytes of each frame, 0 for all",
     "keep this much of each frame", NULL},
    {"duration", 0, PKS_VALUE_DURATION, 0, "TIME", NULL, "Stop after a time", "stop after this time", NULL},
    {"count", 0, PKS_VALUE_COUNT, 0, "N", NULL, "Stop after frames", "stop after this many frames", NULL},
    {"buffer", 0, PKS_VALUE_BYTES, 0, "BYTES", "64MiB", "Buffer", "room for frames while the disk is busy",
     NULL},
    {0},
};

typedef struct {
    GtkWidget *button, *status;
} recorder;

static gui_tool *tool_of(void *window)
{
    return g_object_get_data(window, "tool");
}

static void say(const gui_tool *tool, const char *text, bool is_problem)
{
    const recorder *own = tool->own;
    g_autofree char *sentence = gui_sentence_of(options, text);
    gui_label_show(own->status, sentence);
    gui_set_class(own->status, "problem", is_problem);
}

static bool check_form(const pks_plan *plan, GError **error)
{
    return pks_plan_check_options(plan, error) &&
           (pks_plan_text(plan, "interface") || pks_fail_input(error, "choose the port to listen on")) &&
           (pks_plan_text(plan, "output") || pks_fail_input(error, "name the file to write"));
}

static bool may_replace(const gui_tool *tool, const char *path)
{
    g_autofree char *question = g_strdup_printf("Replace “%s”?", path);
    return !g_file_test(path, G_FILE_TEST_EXISTS) ||
           gui_ask(tool->context.window, question, "The file is there already.", "_Replace", NULL) ==
               GTK_RESPONSE_REJECT;
}

static void start_or_stop(const gui_tool *tool)
{
    const pks_plan *plan = gui_document_plan(tool->context.document);
    g_autoptr(GError) error = NULL;
    if (gui_runner_is_running(tool->context.runner)) {
        gui_runner_stop(tool->context.runner);
        return;
    }
    if (!check_form(plan, &error)) {
        say(tool, error->message, true);
        return;
    }
    /* pkexec starts it in another folder. */
    g_autofree char *path = g_canonicalize_filename(pks_plan_text(plan, "output"), NULL);
    if (!may_replace(tool, path))
        return;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "capture", "--stop-on-eof", "--interval=500ms", NULL);
    for (guint i = 0; i < plan->options->len; i++) {
        const pks_entry *entry = plan->options->pdata[i];
        g_autofree char *word =
            g_strdup_printf("--%s=%s", entry->key, g_str_equal(entry->key, "output") ? path : entry->value);
        g_strv_builder_add(builder, word);
    }
    g_auto(GStrv) arguments = g_strv_builder_end(builder);
    say(tool, "Starting…", false);
    gui_runner_start_command(tool->context.runner, (const char *const *)arguments);
}

static void follow_state(void *window)
{
    const gui_tool *tool = tool_of(window);
    const recorder *own = tool->own;
    bool is_running = gui_runner_is_running(tool->context.runner);
    gtk_button_set_label(GTK_BUTTON(own->button), is_running ? "_Stop and Open" : "_Record");
    gui_set_class(own->button, "suggested-action", !is_running);
    gui_set_class(own->button, "destructive-action", is_running);
}

static void on_line(void *window, const json_t *line)
{
    g_autofree char *status =
        g_strdup_printf("Recording: %s frames so far; this host dropped %s",
                        pks_format_count((uint64_t)gui_json_number(line, "total", "frames")).text,
                        pks_format_count((uint64_t)gui_json_number(line, "total", "tester_drops")).text);
    say(tool_of(window), status, false);
}

static void on_finished(void *window, const GError *error)
{
    const gui_tool *tool = tool_of(window);
    const json_t *report = gui_runner_report(tool->context.runner);
    const char *path = json_string_value(json_array_get(json_object_get(report, "files"), 0));
    const char *warning = json_string_value(json_array_get(json_object_get(report, "warnings"), 0));
    bool has_frames = path && gui_json_number(report, "rx", "frames") > 0;
    if (has_frames)
        g_action_group_activate_action(G_ACTION_GROUP(tool->main->window), "open-path",
                                       g_variant_new_bytestring(path));
    if (error || warning || !has_frames)
        say(tool, error ? error->message : warning ?: "no frame came; check the port, the direction and the filter", true);
    else
        gtk_widget_destroy(window);
}

void gui_recorder_show(const gui_context *context)
{
    const pks_plan *plan = gui_document_plan(context->document);
    const pks_stream *stream = gui_document_stream(context->document);
    gui_tool *tool = gui_tool_new(context, "Record a Capture", options, gui_stream_rx_port(plan, stream));
    GtkWindow *window = tool->context.window;
    recorder *own = tool->own = g_new(recorder, 1);
    *own = (recorder){gui_button_new("", NULL), gui_wrapping_label_new(NULL, "figures")};
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *name = g_date_time_format(now, "%Y%m%d-%H%M%S.pcap");
    gui_document_set_option(tool->context.document, "output", name);
    gui_document_set_option(tool->context.document, "duration", "10s");
    gui_lock_during_runs(&tool->context, gui_tool_add_form(tool, "Capture", "The plan can run meanwhile"));
    g_object_set(own->status, "xalign", 0.5, "justify", GTK_JUSTIFY_CENTER, NULL);
    gtk_box_pack_start(GTK_BOX(tool->content), own->status, TRUE, TRUE, 0);
    say(tool, "The file opens on the Capture page when the recording stops.", false);
    gtk_container_add(GTK_CONTAINER(tool->header), own->button);
    GuiRunner *runner = tool->context.runner;
    g_signal_connect_swapped(own->button, "clicked", G_CALLBACK(start_or_stop), tool);
    g_signal_connect_object(runner, "state-changed", G_CALLBACK(follow_state), window, G_CONNECT_SWAPPED);
    g_signal_connect_object(runner, "line", G_CALLBACK(on_line), window, G_CONNECT_SWAPPED);
    g_signal_connect_object(runner, "finished", G_CALLBACK(on_finished), window, G_CONNECT_SWAPPED);
    follow_state(window);
    gtk_window_present(window);
}
