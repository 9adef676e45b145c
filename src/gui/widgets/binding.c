#include "widgets/binding.h"

#include "model/frames.h"
#include "plan/options.h"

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

const gui_binding gui_option_binding = {.get = get_option, .set = set_option, .check = check_option};
const gui_binding gui_setting_binding = {
    .get = gui_setting_get, .set = gui_setting_set, .check = gui_setting_check};
const gui_binding gui_frame_binding = {
    .get = gui_setting_get, .set = gui_setting_set, .check = gui_setting_check, .implied = value_in_frame};
