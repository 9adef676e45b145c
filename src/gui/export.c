#include "export.h"

#include "capture/output.h"
#include "capture/writer.h"
#include "model/frames.h"
#include "model/plan_ports.h"
#include "model/stream_frame.h"
#include "plan/report_options.h"
#include "report/acceptance/acceptance.h"
#include "report/document/formats.h"
#include "report/head.h"
#include "widgets/ask.h"
#include "widgets/card.h"
#include "widgets/style.h"

enum {
    MAX_SAVED_FRAMES = 10000000,
    HEAD_WIDTH_PX = 720,
};

void gui_export_frame(const gui_context *context, const pks_frame *frame, const char *path)
{
    uint32_t size = frame->layout.size;
    pks_record record = {.bytes = frame->bytes, .captured_bytes = size, .size = size, .number = 1};
    g_autoptr(GError) error = NULL;
    g_autoptr(pks_capture_writer) writer = pks_capture_create(path, PKS_PCAP_PACKETH, &error);
    g_autofree char *name = g_filename_display_basename(path);
    if (writer && pks_capture_write(writer, &record, &error) && pks_capture_commit(writer, &error))
        gui_toast_say(context->toast, "Saved a frame of %u bytes to %s", size, name);
    else
        gui_toast_problem(context->toast, error->message);
}

static void on_saved(GuiRunner *runner, const GError *error, GuiToast *toast)
{
    if (error) {
        gui_toast_problem(toast, error->message);
        return;
    }
    g_autofree char *name = g_filename_display_basename(gui_stream_tx_port(gui_runner_plan(runner), NULL));
    double frames = gui_json_number(gui_runner_report(runner), "tx", "frames");
    gui_toast_say(toast, "Saved %s frames to %s", pks_format_count((uint64_t)frames).text, name);
}

/* A run of the stream into a file: port, which stamps each frame with its time in the schedule. */
static void save_many(const gui_context *context, const pks_frame *shown, int count, const char *path)
{
    const pks_plan *whole = gui_document_plan(context->document);
    const pks_stream *original = gui_document_stream(context->document);
    g_autoptr(pks_plan) plan = gui_plan_of_frames(whole, original);
    pks_stream *stream = plan->streams->pdata[0];
    for (guint i = 0; i < original->settings->len; i++) {
        const pks_entry *entry = original->settings->pdata[i];
        const pks_option *setting = pks_option_find(pks_stream_settings, entry->key);
        if (setting && setting->commands & PKS_FOR_SEND &&
            !g_strv_contains((const char *const[]){"enabled", "from", "to", "split", NULL}, entry->key))
            pks_entries_set(stream->settings, entry->key, entry->value);
    }
    pks_link link = gui_stream_link(whole, original);
    pks_field_ref source = {.field = pks_field_find("eth.src"), .nth = 1};
    g_autofree char *mac = gui_frame_field_text(shown, &source);
    if (link.has_mac && pks_stack_looks_like(stream->source) && !pks_entries_get(stream->settings, "eth.src"))
        pks_entries_set(stream->settings, "eth.src", mac);

    g_autofree char *port = g_strconcat("file:", path, NULL);
    g_autofree char *frames = g_strdup_printf("%d", count);
    g_autofree char *speed = g_strdup_printf("%" G_GUINT64_FORMAT "bit/s", link.speed_bps);
    pks_entries_set(plan->options, "interface", port);
    pks_entries_set(plan->options, "count", frames);
    pks_entries_set(plan->options, "link-speed", link.speed_bps ? speed : NULL);
    gui_toast_say(context->toast, "Saving…");
    g_autoptr(GuiRunner) runner = gui_runner_new();
    g_signal_connect_object(runner, "finished", G_CALLBACK(on_saved), context->toast, 0);
    gui_runner_start_plan(runner, plan);
}

static char *ask_for_file(const gui_context *context, const char *stream_name, int *count)
{
    g_autoptr(GtkWidget) line = g_object_ref_sink(gui_box_new(GTK_ORIENTATION_HORIZONTAL, 12));
    GtkWidget *spinner = gtk_spin_button_new_with_range(1, MAX_SAVED_FRAMES, 1);
    gui_set_accessible_name(spinner, "Frames to save");
    gtk_widget_show(spinner);
    gtk_container_add(GTK_CONTAINER(line), gui_label_new("Frames to save", NULL));
    gtk_container_add(GTK_CONTAINER(line), spinner);
    g_autofree char *name = g_strdelimit(g_strconcat(stream_name, ".pcap", NULL), "/", '-');
    char *path = gui_ask_file_to_save_with(context->window, "Save as pcap", GUI_FILES_CAPTURES, name, line);
    gtk_spin_button_update(GTK_SPIN_BUTTON(spinner));
    *count = gtk_spin_button_get_value_as_int(GTK_SPIN_BUTTON(spinner));
    return path;
}

void gui_export_stream(const gui_context *context)
{
    const pks_plan *plan = gui_document_plan(context->document);
    const pks_stream *stream = gui_document_stream(context->document);
    g_autoptr(GError) error = NULL;
    bool varies;
    /* The preview passes over a wrong setting, and a file must not. */
    g_autoptr(pks_plan) alone = gui_plan_of_frames(plan, stream);
    g_autoptr(pks_frame) shown =
        pks_plan_check_streams(alone, &error)
            ? gui_stream_frame(plan, stream, gui_preview_frame_number(context->preview), &varies, &error)
            : NULL;
    if (!shown) {
        gui_toast_problem(context->toast, error->message);
        return;
    }
    int count;
    g_autofree char *path = ask_for_file(context, stream->name, &count);
    if (path && count == 1)
        gui_export_frame(context, shown, path);
    else if (path)
        save_many(context, shown, count, path);
}

static const pks_option head_options[] = {PKS_HEAD_OPTIONS(0), {0}};

static char *ask_for_report(const gui_context *context, bool is_test, bool has_head)
{
    GuiCard *card =
        has_head ? g_object_ref_sink(gui_card_new("Head of the Report",
                                                  "End the name in .pdf, .html, .xml for JUnit, or .json", 3))
                 : NULL;
    for (const pks_option *option = head_options; card && option->name; option++)
        gui_card_add_option(card, context, &gui_option_binding, option);
    if (card)
        gtk_widget_set_size_request(GTK_WIDGET(card), HEAD_WIDTH_PX, -1);
    char *path = gui_ask_file_to_save_with(context->window, "Save Report", GUI_FILES_REPORTS,
                                           is_test ? "report.pdf" : "report.json", GTK_WIDGET(card));
    if (card)
        gtk_widget_destroy(GTK_WIDGET(card));
    g_clear_object(&card);
    return path;
}

/* The plan's head as it is now, so that it can be filled in after the test. */
static bool update_head(const gui_context *context, json_t *report)
{
    g_autoptr(GError) error = NULL;
    json_auto_t *head = pks_head_json(gui_document_plan(context->document), &error);
    json_object_del(report, "head");
    if (json_object_size(head))
        json_object_set(report, "head", head);
    if (!head)
        gui_toast_problem(context->toast, error->message);
    return head;
}

void gui_export_report(const gui_context *context)
{
    json_auto_t *report = json_deep_copy(gui_runner_report(context->runner));
    json_object_del(report, "type");
    bool is_test = json_object_get(report, "verdict");
    bool has_head = is_test && pks_plan_kind(gui_document_plan(context->document)) != PKS_FOR_SEND;
    g_autofree char *path = ask_for_report(context, is_test, has_head);
    if (!path || (has_head && !update_head(context, report)))
        return;
    g_autofree char *name = g_filename_display_basename(path);
    g_autofree char *lower_name = g_ascii_strdown(name, -1);
    if (!is_test && pks_format_of(path, NULL)) {
        gui_toast_problem(context->toast, "only a test has a report in that format; end the name in .json");
        return;
    }
    bool is_json = !is_test || g_str_has_suffix(lower_name, ".json");
    g_autofree char *text = is_json ? json_dumps(report, JSON_INDENT(2)) : NULL;
    g_autoptr(pks_document) document = is_json ? NULL : pks_acceptance_document(report);
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GError) error = NULL;
    if (is_json ? !pks_output_save(path, text, strlen(text), &error)
                : !pks_document_save(document, path, warnings, &error))
        gui_toast_problem(context->toast, error->message);
    else if (warnings->len)
        gui_toast_problem(context->toast, warnings->pdata[0]);
    else
        gui_toast_say(context->toast, "Saved the report to %s", name);
}
