#include "widgets/binding.h"

#include "model/frames.h"
#include "plan/options.h"
#include "widgets/style.h"

static char *get_option(const gui_slot *slot)
{
    return g_strdup(gui_document_option(slot->context->document, slot->key));
}

static void set_option(const gui_slot *slot, const char *text)
{
    gui_document_set_option(slot->context->document, slot->key, text);
}

static bool check_option(const gui_slot *slot, const char *text, GError **error)
{
    return pks_option_check(pks_plan_option(gui_document_plan(slot->context->document), slot->key), text,
                            error);
}

static char *option_key(const gui_slot *slot)
{
    return g_strconcat("--", slot->key, NULL);
}

bool gui_slot_mark(const gui_slot *slot, void *control)
{
    const char *named = slot->context->preview ? gui_preview_problem_key(slot->context->preview) : NULL;
    g_autofree char *own = !named                       ? NULL
                           : slot->binding->message_key ? slot->binding->message_key(slot)
                                                        : g_strdup(slot->key);
    bool is_named = own && g_str_equal(own, named);
    gui_set_class(control, GUI_MARKED_CLASS, is_named);
    return is_named;
}

static void follow_run(GuiRunner *runner, GtkWidget *widget)
{
    gtk_widget_set_sensitive(widget, !gui_runner_is_running(runner));
}

void gui_lock_during_runs(const gui_context *context, void *widget)
{
    g_signal_connect_object(context->runner, "state-changed", G_CALLBACK(follow_run), widget, 0);
    follow_run(context->runner, widget);
}

char *gui_setting_get(const gui_slot *slot)
{
    return g_strdup(gui_document_setting(slot->context->document, slot->key));
}

void gui_setting_set(const gui_slot *slot, const char *text)
{
    gui_document_set_setting(slot->context->document, slot->key, text);
}

bool gui_setting_check(const gui_slot *slot, const char *text, GError **error)
{
    return pks_setting_check(slot->key, text, gui_document_plan(slot->context->document)->base_dir, error);
}

static char *value_in_frame(const gui_slot *slot)
{
    const pks_frame *frame = gui_preview_frame(slot->context->preview);
    if (frame && g_str_equal(slot->key, "size"))
        return g_strdup_printf("%u", frame->layout.size);
    pks_field_ref ref;
    return frame && pks_field_ref_parse(slot->key, &ref, NULL) ? gui_frame_field_text(frame, &ref) : NULL;
}

const gui_binding gui_option_binding = {
    .get = get_option, .set = set_option, .check = check_option, .message_key = option_key};
const gui_binding gui_setting_binding = {
    .get = gui_setting_get, .set = gui_setting_set, .check = gui_setting_check};
const gui_binding gui_frame_binding = {
    .get = gui_setting_get, .set = gui_setting_set, .check = gui_setting_check, .implied = value_in_frame};
