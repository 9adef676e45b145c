#include "plan_files.h"

#include "model/stream_edits.h"
#include "recent.h"
#include "widgets/ask.h"

void gui_plan_start_new(const gui_context *context)
{
    pks_plan *plan = pks_plan_new();
    pks_plan_add_words(plan, gui_new_stream, NULL, NULL);
    gui_document_reset(context->document, plan, NULL);
}

bool gui_plan_open(const gui_context *context, const char *path)
{
    if (gui_runner_is_running(context->runner)) {
        gui_toast_problem(context->toast, "a plan cannot be opened during a run; stop it first");
        return false;
    }
    g_autoptr(GError) error = NULL;
    g_autoptr(pks_plan) plan = pks_plan_load(path, &error);
    if (!plan) {
        gui_toast_problem(context->toast, error->message);
        return false;
    }
    if (!gui_plan_may_close(context))
        return false;
    gui_document_reset(context->document, g_steal_pointer(&plan), path);
    gui_recent_add(path, false);
    return true;
}

static char *ask_for_name(const gui_context *context)
{
    return gui_ask_file_to_save(context->window, "Save Plan", GUI_FILES_PLANS,
                                gui_document_path(context->document) ?: "Untitled.plan");
}

/* NULL if the user cancels. */
static char *choose_path(const gui_context *context, bool asks_for_name)
{
    const char *known = gui_document_path(context->document);
    /* A kind of run that has no streams must not quietly take them out of their file. */
    if (!known || asks_for_name || gui_document_file_has_shelved_streams(context->document))
        return ask_for_name(context);
    if (!gui_document_file_has_changed(context->document))
        return g_strdup(known);
    g_autofree char *name = gui_plan_display_name(context);
    g_autofree char *question = g_strdup_printf("Replace the changes that were made to “%s”?", name);
    int answer = gui_ask(context->window, question,
                         "Another program has changed the file since this window read or saved it.",
                         "_Replace", "Save _As…");
    return answer == GTK_RESPONSE_REJECT   ? g_strdup(known)
           : answer == GTK_RESPONSE_ACCEPT ? ask_for_name(context)
                                           : NULL;
}

bool gui_plan_save(const gui_context *context, bool asks_for_name)
{
    g_autofree char *path = choose_path(context, asks_for_name);
    if (!path)
        return false;
    g_autoptr(GError) error = NULL;
    if (!gui_document_save(context->document, path, &error)) {
        gui_toast_problem(context->toast, error->message);
        return false;
    }
    gui_recent_add(path, false);
    return true;
}

char *gui_plan_display_name(const gui_context *context)
{
    const char *path = gui_document_path(context->document);
    return path ? g_filename_display_basename(path) : g_strdup("Untitled Plan");
}

bool gui_plan_may_close(const gui_context *context)
{
    if (!gui_document_is_modified(context->document))
        return true;
    g_autofree char *name = gui_plan_display_name(context);
    g_autofree char *question = g_strdup_printf("Save the changes to “%s”?", name);
    int answer =
        gui_ask(context->window, question, "Changes that are not saved will be lost.", "_Discard", "_Save");
    return answer == GTK_RESPONSE_REJECT || (answer == GTK_RESPONSE_ACCEPT && gui_plan_save(context, false));
}
