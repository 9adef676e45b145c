/* A plan as the words of a command line. */
#include "base/shell_word.h"
#include "plan/paths.h"
#include "plan/spec.h"

#define KEY_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-.#@:"

/* These exclude each other, so a stream's own replaces any of them that it would inherit. */
static const char *const PACE_KEYS[] = {"rate", "data-rate", "gap", "ipg", "speed", NULL};

static bool is_setting(const char *word)
{
    return word[strspn(word, KEY_CHARACTERS)] == '=';
}

static bool add_setting(GPtrArray *settings, const char *word, GError **error)
{
    const char *equals = strchr(word, '=');
    g_autofree char *key = g_ascii_strdown(word, equals - word);
    if (!*key)
        return pks_fail_input(error, "'%s' has no key; write key=value with no spaces", word);
    if (!pks_setting_check_key(key, error))
        return false;
    if (pks_entries_get(settings, key))
        return pks_fail_input(error, "%s= is given twice for one stream; keep one", key);
    if (settings->len == PKS_MAX_STREAM_SETTINGS)
        return pks_fail_input(error, "a stream has over %d settings; use fewer", PKS_MAX_STREAM_SETTINGS);
    pks_entries_set(settings, key, equals + 1);
    return true;
}

/* Takes the settings up to the next source. */
static bool take_settings(GPtrArray *settings, const char *const **words, GError **error)
{
    for (; **words && is_setting(**words); ++*words)
        if (!add_setting(settings, **words, error))
            return false;
    return true;
}

static void lay_over(pks_stream *stream, const GPtrArray *settings)
{
    for (const char *const *given = PACE_KEYS; *given; given++)
        if (pks_entries_get(settings, *given))
            for (const char *const *key = PACE_KEYS; *key; key++)
                pks_entries_set(stream->settings, *key, NULL);
    for (guint i = 0; i < settings->len; i++) {
        const pks_entry *entry = settings->pdata[i];
        if (strcmp(entry->key, "name") == 0) {
            g_free(stream->name);
            stream->name = g_strdup(entry->value);
        } else {
            pks_entries_set(stream->settings, entry->key, entry->value);
        }
    }
}

bool pks_plan_add_words(pks_plan *plan, const char *const *words, const char *default_source, GError **error)
{
    g_autoptr(pks_plan) scratch = pks_plan_new();
    GPtrArray *shared = pks_plan_add_stream(scratch, NULL, NULL)->settings;
    GPtrArray *own = pks_plan_add_stream(scratch, NULL, NULL)->settings;
    if (!take_settings(shared, &words, error))
        return false;
    if (!*words && default_source) {
        g_auto(GStrv) defaults = g_strsplit(default_source, " ", -1);
        if (!pks_plan_add_words(plan, (const char *const *)defaults, NULL, error))
            return false;
        lay_over(plan->streams->pdata[plan->streams->len - 1], shared);
    } else if (!*words && shared->len) {
        return pks_fail_input(error, "the settings have no source; add a layer stack such as eth/ip/udp, "
                                     "or a capture file");
    }
    while (*words) {
        if (plan->streams->len >= PKS_MAX_STREAMS)
            return pks_fail_input(error, "there are over %d streams; use fewer, and rotate a field",
                                  PKS_MAX_STREAMS);
        pks_stream *stream = pks_plan_add_stream(plan, NULL, *words++);
        g_ptr_array_set_size(own, 0);
        if (!take_settings(own, &words, error))
            return false;
        lay_over(stream, shared);
        lay_over(stream, own);
    }
    return pks_plan_check_names(plan, error);
}

static char *as_plan_sees(const pks_plan *plan, const char *value, const char *path)
{
    return plan->base_dir ? pks_path_rebase(value, path, NULL, plan->base_dir) : g_strdup(value);
}

char *pks_plan_port_device(const pks_plan *plan, const pks_stream *port)
{
    return pks_path_resolve(port->source, pks_path_in_option(pks_run_option_find("interface"), port->source),
                            plan->base_dir);
}

bool pks_plan_override_ports(pks_plan *plan, const pks_plan *given, GError **error)
{
    for (guint i = 0; i < given->ports->len; i++) {
        const pks_stream *port = given->ports->pdata[i];
        int at = pks_plan_find_port(plan, port->name);
        pks_stream *own = at < 0 ? pks_plan_add_port(plan, port->name, NULL, error) : plan->ports->pdata[at];
        if (!own)
            return false;
        g_free(own->source);
        own->source = as_plan_sees(plan, port->source,
                                   pks_path_in_option(pks_run_option_find("interface"), port->source));
        for (guint k = 0; k < port->settings->len; k++) {
            const pks_entry *entry = port->settings->pdata[k];
            pks_entries_set(own->settings, entry->key, entry->value);
        }
    }
    return true;
}

bool pks_plan_override(pks_plan *plan, const GPtrArray *options, const char *const *words, GError **error)
{
    for (guint i = 0; i < options->len; i++) {
        const pks_entry *entry = options->pdata[i];
        const char *path = pks_path_in_option(pks_plan_option(plan, entry->key), entry->value);
        g_autofree char *value = as_plan_sees(plan, entry->value, path);
        const pks_option *option = pks_plan_option(plan, entry->key);
        if (option && option->kind == PKS_VALUE_PATHS && entry == pks_entries_find(options, entry->key))
            pks_entries_remove(plan->options, entry->key);
        if (option && option->kind == PKS_VALUE_PATHS)
            pks_entries_add(plan->options, entry->key, value);
        else
            pks_entries_set(plan->options, entry->key, value);
    }

    g_autoptr(pks_plan) scratch = pks_plan_new();
    GPtrArray *settings = pks_plan_add_stream(scratch, NULL, NULL)->settings;
    if (!take_settings(settings, &words, error))
        return false;
    if (*words)
        return pks_fail_input(error, "'%s' is not key=value; only settings and options may follow a plan",
                              *words);
    for (guint i = 0; i < settings->len; i++) {
        const pks_entry *entry = settings->pdata[i];
        g_autofree char *value =
            as_plan_sees(plan, entry->value, pks_path_in_setting(entry->key, entry->value));
        pks_entries_set(settings, entry->key, value);
    }
    for (guint i = 0; i < plan->streams->len; i++)
        lay_over(plan->streams->pdata[i], settings);
    return pks_plan_check_names(plan, error) && pks_plan_check_options(plan, error);
}

static void add_option_words(GPtrArray *words, const pks_plan *plan, const pks_entry *entry)
{
    const pks_option *option = pks_plan_option(plan, entry->key);
    bool is_flag = option && option->kind == PKS_VALUE_FLAG;
    if (strcmp(entry->key, "command") == 0 || (is_flag && !pks_plan_flag(plan, entry->key)))
        return;
    g_ptr_array_add(words, option && option->short_name ? g_strdup_printf("-%c", option->short_name)
                                                        : g_strconcat("--", entry->key, NULL));
    if (!is_flag)
        g_ptr_array_add(
            words, pks_path_resolve(entry->value, pks_path_in_option(option, entry->value), plan->base_dir));
}

static void add_port_words(GPtrArray *words, const pks_plan *plan, const pks_stream *port)
{
    g_autofree char *device = pks_plan_port_device(plan, port);
    g_ptr_array_add(words, g_strdup("--port"));
    g_ptr_array_add(words, g_strconcat(port->name, "=", device, NULL));
    for (guint i = 0; i < port->settings->len; i++) {
        const pks_entry *entry = port->settings->pdata[i];
        g_ptr_array_add(words, g_strconcat("--port-", entry->key, NULL));
        g_ptr_array_add(words, g_strconcat(port->name, "=", entry->value, NULL));
    }
}

static void add_stream_words(GPtrArray *words, const pks_plan *plan, guint index)
{
    const pks_stream *stream = plan->streams->pdata[index];
    const char *path = pks_path_in_source(stream->source);
    g_autofree char *source = pks_path_resolve(stream->source, path, plan->base_dir);
    bool misleads = path && (source[0] == '-' || is_setting(source) || !pks_path_in_source(source));
    g_ptr_array_add(words, g_strconcat(misleads ? "./" : "", source, NULL));

    g_autofree char *default_name = g_strdup_printf("s%u", index + 1);
    if (strcmp(stream->name, default_name) != 0)
        g_ptr_array_add(words, g_strconcat("name=", stream->name, NULL));
    for (guint i = 0; i < stream->settings->len; i++) {
        const pks_entry *entry = stream->settings->pdata[i];
        g_autofree char *value =
            pks_path_resolve(entry->value, pks_path_in_setting(entry->key, entry->value), plan->base_dir);
        g_ptr_array_add(words, g_strconcat(entry->key, "=", value, NULL));
    }
}

char **pks_plan_to_words(const pks_plan *plan)
{
    GPtrArray *words = g_ptr_array_new();
    g_ptr_array_add(words, g_ascii_strdown(pks_plan_text(plan, "command"), -1));
    for (guint i = 0; i < plan->options->len; i++)
        add_option_words(words, plan, plan->options->pdata[i]);
    for (guint i = 0; i < plan->ports->len; i++)
        add_port_words(words, plan, plan->ports->pdata[i]);
    for (guint i = 0; i < plan->streams->len; i++)
        add_stream_words(words, plan, i);
    g_ptr_array_add(words, NULL);
    return (char **)g_ptr_array_free(words, false);
}

char *pks_plan_to_command_line(const pks_plan *plan)
{
    g_auto(GStrv) words = pks_plan_to_words(plan);
    GString *line = g_string_new("pktsmith");
    for (char **word = words; *word; word++) {
        g_autofree char *typed = pks_shell_word(*word);
        g_string_append_printf(line, " %s", typed);
    }
    return g_string_free(line, false);
}
