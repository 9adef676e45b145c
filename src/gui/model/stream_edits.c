#include "model/stream_edits.h"

#include "model/plan_ports.h"
#include "plan/config/config.h"
#include "plan/spec.h"

const char *const gui_new_stream[] = {"eth/ip/udp", NULL};

static bool name_is_taken(const pks_plan *plan, const char *name, const pks_stream *except)
{
    for (guint i = 0; i < plan->streams->len; i++) {
        const pks_stream *stream = plan->streams->pdata[i];
        if (stream != except && g_ascii_strcasecmp(stream->name, name) == 0)
            return true;
    }
    return false;
}

/* `like` with its final number, if it has one, replaced by the first that is free. */
static char *free_name(const pks_plan *plan, const char *like, guint first_number)
{
    int stem = (int)strlen(like);
    while (stem > 0 && g_ascii_isdigit(like[stem - 1]))
        stem--;
    for (guint number = first_number;; number++) {
        g_autofree char *name = g_strdup_printf("%.*s%u", stem, like, number);
        if (!name_is_taken(plan, name, NULL))
            return g_steal_pointer(&name);
    }
}

static void apply_settings(pks_stream *stream, const char *const *settings)
{
    for (; *settings; settings++) {
        g_auto(GStrv) parts = g_strsplit(*settings, "=", 2);
        pks_entries_set(stream->settings, parts[0], parts[1]);
    }
}

static void add(GuiDocument *document, const char *const *words, bool replaces_all)
{
    pks_plan *plan = gui_document_begin(document, NULL);
    if (replaces_all)
        g_ptr_array_set_size(plan->streams, 0);
    g_autofree char *name = free_name(plan, "s", plan->streams->len + 1);
    apply_settings(pks_plan_add_stream(plan, name, words[0]), words + 1);
    gui_document_end_selecting(document, plan->streams->len - 1);
}

void gui_streams_add(GuiDocument *document, const char *const *words)
{
    add(document, words, false);
}

/* The words of what each command sends when it is given no stream. */
static char **default_stream(const pks_plan *plan)
{
    unsigned kind = pks_plan_kind(plan);
    bool is_test = kind != PKS_FOR_SEND && gui_plan_has_streams_and_ports(plan);
    return g_strsplit(!is_test               ? *gui_new_stream
                      : kind == PKS_FOR_TEST ? PKS_TEST_STREAM " " PKS_TEST_SIZE
                                             : PKS_TEST_STREAM,
                      " ", -1);
}

/* A new plan's stream, as long as nobody has changed it. */
static pks_stream *untouched_stream(GuiDocument *document, const pks_plan *plan)
{
    const pks_plan *holder = gui_plan_has_streams_and_ports(plan) ? plan : gui_document_shelf(document);
    if (gui_document_path(document) || holder->streams->len != 1)
        return NULL;
    pks_stream *stream = holder->streams->pdata[0];
    g_auto(GStrv) words = default_stream(plan);
    bool is_same = g_str_equal(stream->source, *words) && stream->settings->len == g_strv_length(words + 1);
    for (guint i = 0; is_same && i < stream->settings->len; i++) {
        const pks_entry *entry = stream->settings->pdata[i];
        g_autofree char *word = g_strconcat(entry->key, "=", entry->value, NULL);
        is_same = g_str_equal(word, words[i + 1]);
    }
    return is_same ? stream : NULL;
}

void gui_streams_import(GuiDocument *document, const char *const *words)
{
    const pks_plan *plan = gui_document_plan(document);
    add(document, words, plan->streams->len && untouched_stream(document, plan));
}

void gui_streams_set_command(GuiDocument *document, const char *command)
{
    pks_plan *plan = gui_document_begin(document, NULL);
    pks_stream *untouched = untouched_stream(document, plan);
    gui_plan_set_command(plan, gui_document_shelf(document), command);
    if (untouched) {
        g_auto(GStrv) words = default_stream(plan);
        g_ptr_array_set_size(untouched->settings, 0);
        apply_settings(untouched, (const char *const *)words + 1);
    }
    gui_document_end(document);
}

bool gui_setting_is_content(const char *key)
{
    static const char *const keys[] = {"size", "payload", "checksums", NULL};
    return strpbrk(key, ".@") || g_strv_contains(keys, key) || pks_setting_is_for_captures(key);
}

void gui_streams_replace_frame(GuiDocument *document, const char *const *words)
{
    pks_stream *stream = gui_document_begin_stream(document, NULL);
    for (guint i = stream->settings->len; i-- > 0;)
        if (gui_setting_is_content(((pks_entry *)stream->settings->pdata[i])->key))
            g_ptr_array_remove_index(stream->settings, i);
    g_free(stream->source);
    stream->source = g_strdup(words[0]);
    apply_settings(stream, words + 1);
    gui_document_end(document);
}

static void move_stream(GuiDocument *document, pks_plan *plan, guint from, guint to)
{
    g_ptr_array_insert(plan->streams, (int)to, g_ptr_array_steal_index(plan->streams, from));
    gui_document_end_selecting(document, to);
}

void gui_streams_duplicate(GuiDocument *document)
{
    pks_plan *plan = gui_document_begin(document, NULL);
    const pks_stream *original = gui_document_stream(document);
    g_autofree char *name = free_name(plan, original->name, 2);
    pks_stream *copy = pks_plan_add_stream(plan, name, original->source);
    for (guint i = 0; i < original->settings->len; i++) {
        const pks_entry *entry = original->settings->pdata[i];
        pks_entries_set(copy->settings, entry->key, entry->value);
    }
    move_stream(document, plan, plan->streams->len - 1, gui_document_selection(document) + 1);
}

void gui_streams_remove(GuiDocument *document)
{
    g_ptr_array_remove_index(gui_document_begin(document, NULL)->streams, gui_document_selection(document));
    gui_document_end(document);
}

void gui_streams_move(GuiDocument *document, int places)
{
    guint from = gui_document_selection(document);
    move_stream(document, gui_document_begin(document, NULL), from, (guint)((int)from + places));
}

bool gui_streams_check_name(GuiDocument *document, const char *name, GError **error)
{
    if (!*name)
        return pks_fail_input(error, "A stream needs a name");
    if (strpbrk(name, "\n\r\t"))
        return pks_fail_input(error, "A name cannot hold a tab or a line break");
    if (name_is_taken(gui_document_plan(document), name, gui_document_stream(document)))
        return pks_fail_input(error, "Another stream has this name");
    return true;
}

void gui_streams_rename(GuiDocument *document, const char *name)
{
    if (g_str_equal(gui_document_stream(document)->name, name))
        return;
    pks_stream *stream = gui_document_begin_stream(document, NULL);
    g_free(stream->name);
    stream->name = g_strdup(name);
    gui_document_end(document);
}

bool gui_stream_is_enabled(const pks_stream *stream)
{
    const char *text = pks_entries_get(stream->settings, "enabled");
    bool enabled = true;
    return !text || !pks_parse_flag(text, &enabled, NULL) || enabled;
}

bool gui_stream_stack(const pks_stream *stream, pks_stack *stack)
{
    return stream && pks_stack_looks_like(stream->source) && pks_stack_parse(stream->source, stack, NULL);
}
