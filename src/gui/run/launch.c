#include "run/launch.h"

#include "model/plan_ports.h"
#include "model/stream_frame.h"
#include "widgets/ask.h"

#define LIVE_INTERVAL "500ms"

static void run(const gui_context *context, pks_plan *plan)
{
    static const char *const for_terminals[] = {"json", "json-lines", "quiet", "save-plan"};
    for (size_t i = 0; i < G_N_ELEMENTS(for_terminals); i++)
        pks_entries_set(plan->options, for_terminals[i], NULL);
    if (!pks_entries_get(plan->options, "interval"))
        pks_entries_set(plan->options, "interval", LIVE_INTERVAL);
    gui_runner_start_plan(context->runner, plan);
}

bool gui_launch_run(const gui_context *context)
{
    g_autoptr(pks_plan) plan = pks_plan_copy(gui_document_plan(context->document));
    g_autoptr(GError) error = NULL;
    if (!pks_plan_check_options(plan, &error) || !pks_plan_check_streams(plan, &error)) {
        gui_toast_problem(context->toast, error->message);
        return false;
    }
    gui_toast_dismiss(context->toast);
    run(context, plan);
    return true;
}

static void on_sent_once(GuiRunner *runner, const GError *error, GuiToast *toast)
{
    const json_t *report = gui_runner_report(runner);
    const char *warning = json_string_value(json_array_get(json_object_get(report, "warnings"), 0));
    if (error)
        gui_toast_problem(toast, error->message);
    else if (gui_json_number(report, "tx", "frames") < 1)
        gui_toast_problem(toast,
                          warning ?: "the port dropped the frame; look for the cause with pktsmith doctor");
    else
        gui_toast_say(toast, "Sent %.0f bytes on %s", gui_json_number(report, "tx", "bytes"),
                      gui_stream_tx_port(gui_runner_plan(runner), NULL));
}

void gui_launch_once(const gui_context *context)
{
    static const char *const kept[] = {"remote-program", "remote-sudo"};
    const pks_plan *whole = gui_document_plan(context->document);
    const pks_stream *stream = gui_document_stream(context->document);
    g_autoptr(pks_plan) plan = gui_plan_of_frames(whole, stream);
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
        pks_entries_set(plan->options, kept[i], pks_entries_get(whole->options, kept[i]));
    pks_entries_set(plan->options, "interface", gui_stream_tx_port(whole, stream));
    pks_entries_set(plan->options, "gateway", gui_stream_gateway(whole, stream));
    pks_entries_set(plan->options, "count", "1");
    g_autoptr(GError) error = NULL;
    if (!pks_plan_check_streams(plan, &error)) {
        gui_toast_problem(context->toast, error->message);
        return;
    }
    g_autoptr(GuiRunner) runner = gui_runner_new();
    g_signal_connect_object(runner, "finished", G_CALLBACK(on_sent_once), context->toast, 0);
    gui_runner_start_plan(runner, plan);
}

void gui_launch_follow_up(const gui_context *context, const GError *error)
{
    if (!g_error_matches(error, PKS_ERROR, PKS_ERROR_GUARD))
        return;
    g_autoptr(pks_plan) plan = pks_plan_copy(gui_runner_plan(context->runner));
    /* Of several ports, the message starts with the one that it is about. */
    g_autofree char *port = plan->ports->len ? g_strndup(error->message, strcspn(error->message, " "))
                                             : g_strdup(gui_stream_tx_port(plan, NULL));
    g_autofree char *question = g_strdup_printf("Send on %s anyway?", port);
    if (gui_ask(
            context->window, question,
            "It holds this machine’s default route. A fast or endless run there can cut this machine off and "
            "disturb the network that it is on.",
            "_Send Anyway", NULL) != GTK_RESPONSE_REJECT)
        return;
    pks_entries_set(plan->options, "force", "yes");
    run(context, plan);
}
