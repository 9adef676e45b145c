#include "builder/content_card.h"

#include "builder/payload_box.h"
#include "builder/value_menu.h"
#include "widgets/ask.h"
#include "widgets/choice.h"
#include "widgets/style.h"

/* payload=KIND:CONTENT is shown as a list of kinds and a box for the content. */
static const char *const kinds[] = {"fill", "inc", "random", "text", "hex", "tone", "file", NULL};
static const char *const kind_labels[] = {"One byte", "Counting",       "Random", "Text",
                                          "Hex",      "G.711 tone, Hz", "File"};

static char *get_kind(const gui_slot *slot)
{
    const char *payload = gui_document_setting(slot->context->document, "payload");
    return payload ? g_ascii_strdown(payload, (gssize)strcspn(payload, ":")) : NULL;
}

static void set_kind(const gui_slot *slot, const char *kind)
{
    static const char *const beginnings[] = {"fill:0xff",     "inc",          "random",
                                             "text:pktsmith", "hex:deadbeef", "tone:1000"};
    const char *payload = NULL;
    for (size_t i = 0; kind && i < G_N_ELEMENTS(beginnings); i++)
        if (g_str_equal(kind, kinds[i]))
            payload = beginnings[i];
    gui_setting_set(slot, kind ? payload ?: "file:" : NULL);
}

static char *get_content(const gui_slot *slot)
{
    const char *colon = strchr(gui_document_setting(slot->context->document, "payload") ?: "", ':');
    return colon ? g_strdup(colon + 1) : NULL;
}

static void set_content(const gui_slot *slot, const char *content)
{
    g_autofree char *kind = get_kind(slot);
    g_autofree char *payload = g_strconcat(kind ?: "text", ":", content, NULL);
    gui_setting_set(slot, payload);
}

static bool check_content(const gui_slot *slot, G_GNUC_UNUSED const char *content, GError **error)
{
    const char *payload = gui_document_setting(slot->context->document, "payload");
    return gui_payload_takes_lines(payload) || gui_setting_check(slot, payload, error);
}

static const gui_binding kind_binding = {.get = get_kind, .set = set_kind};
static const gui_binding content_binding = {.get = get_content, .set = set_content, .check = check_content};

static void choose_payload_file(GuiField *field)
{
    g_autofree char *path =
        gui_ask_file_to_open(gui_field_slot(field)->context->window, "Choose the Payload", GUI_FILES_ANY);
    if (path)
        gui_field_choose(field, path);
}

static void refresh_content(GuiField *field)
{
    g_autofree char *kind = get_kind(gui_field_slot(field));
    g_autofree char *content = get_content(gui_field_slot(field));
    const char *payload = gui_document_setting(gui_field_slot(field)->context->document, "payload");
    gtk_widget_set_visible(GTK_WIDGET(field), content && !gui_payload_takes_lines(payload));
    gtk_widget_set_visible(g_object_get_data(G_OBJECT(field), "file-button"), g_strcmp0(kind, "file") == 0);
}

static GuiField *content_field(const gui_context *context)
{
    GuiField *field =
        gui_field_new((gui_slot){context, &content_binding, "payload"}, "Payload content", NULL);
    GtkWidget *button = gui_icon_button_new("folder-symbolic", "Choose the payload’s file");
    g_signal_connect_swapped(button, "clicked", G_CALLBACK(choose_payload_file), field);
    g_object_set_data(G_OBJECT(field), "file-button", button);
    gui_field_add_button(field, button);
    g_signal_connect_object(context->document, "changed", G_CALLBACK(refresh_content), field,
                            G_CONNECT_SWAPPED);
    refresh_content(field);
    return field;
}

GuiCard *gui_content_card_new(const gui_context *context, GHashTable *fields)
{
    GuiCard *card = gui_card_new("Size and Payload", NULL, 3);
    GuiField *size = gui_field_new((gui_slot){context, &gui_frame_binding, "size"}, "Frame size, without FCS",
                                   "Frame size");
    gtk_widget_set_tooltip_text(GTK_WIDGET(gui_field_entry(size)),
                                pks_option_find(pks_stream_settings, "size")->help);
    gui_value_menu_attach(size);
    GuiField *content = content_field(context);
    gui_card_add(card, size, 1);
    GtkWidget *kind =
        gui_choice_new((gui_slot){context, &kind_binding, "payload"}, "Payload", kinds, kind_labels, NULL);
    gui_card_add(card, kind, 1);
    gui_card_add(card, content, 1);
    gui_card_add(card, gui_payload_box_new(context), 3);
    g_hash_table_insert(fields, g_strdup("size"), size);
    g_hash_table_insert(fields, g_strdup("payload"), kind);
    return card;
}
