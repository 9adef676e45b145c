/* Options may stand anywhere among the words. Unlike getopt, this takes no abbreviations, which a later
 * option could make ambiguous, and it suggests the nearest name. */
#include "base/nearest.h"
#include "commands.h"

static const pks_option *find_long(const GPtrArray *rows, const char *name)
{
    for (guint i = 0; i < rows->len; i++) {
        const pks_option *row = rows->pdata[i];
        if (g_ascii_strcasecmp(row->name, name) == 0)
            return row;
    }
    return g_ascii_strcasecmp(name, "port") == 0 ? find_long(rows, "interface") : NULL;
}

static const pks_option *find_short(const GPtrArray *rows, char letter)
{
    for (guint i = 0; i < rows->len; i++) {
        const pks_option *row = rows->pdata[i];
        if (row->short_name == letter)
            return row;
    }
    return NULL;
}

static bool refuse_unknown(const cli_command *command, const GPtrArray *rows, const char *typed,
                           GError **error)
{
    const char *name = typed + strspn(typed, "-");
    if (cli_command_stream_kind(command) && pks_option_find(pks_stream_settings, name))
        return pks_fail_input(error, "%s is a stream's setting, not an option; write %s=VALUE", typed, name);
    pks_nearest nearest = {.typed = name};
    for (guint i = 0; i < rows->len && !pks_run_option_find(name); i++)
        pks_nearest_offer(&nearest, ((const pks_option *)rows->pdata[i])->name);
    if (nearest.best)
        return pks_fail_input(error, "unknown option %s; did you mean --%s?", typed, nearest.best);
    return pks_fail_input(error, "%s has no option %s; see pktsmith %s --help", command->name, typed,
                          command->name);
}

static bool names_a_port(const char *value)
{
    return value[strspn(value, PKS_PORT_NAME_CHARACTERS)] == '=';
}

/* --port NAME=PORT, or --port-KEY NAME=VALUE after it. */
static bool take_port(const pks_option *option, const char *value, pks_plan *plan, GError **error)
{
    const char *equals = strchr(value, '='), *key = strchr(option->name, '-');
    if (!equals || !equals[1])
        return pks_fail_input(error, "--%s: '%s' is not %s; write it as in --port a=eth1", option->name,
                              value, option->value_hint);
    g_autofree char *name = g_strndup(value, (size_t)(equals - value));
    if (!key)
        return pks_plan_add_port(plan, name, equals + 1, error);
    int index = pks_plan_find_port(plan, name);
    if (index < 0)
        return pks_fail_input(error, "--%s: there is no port %s; give --port %s=PORT before it", option->name,
                              name, name);
    GPtrArray *settings = ((pks_stream *)plan->ports->pdata[index])->settings;
    if (pks_entries_get(settings, key + 1))
        return pks_fail_input(error, "--%s is given twice for %s; keep one", option->name, name);
    pks_entries_set(settings, key + 1, equals + 1);
    return true;
}

/* Takes --name VALUE, --name=VALUE, -x VALUE or -xVALUE, and leaves *at on the last word that it used. */
static bool take_option(const cli_command *command, const GPtrArray *rows, const char *const **at,
                        pks_plan *plan, GError **error)
{
    const char *word = **at;
    size_t length = strcspn(word, "=");
    g_autofree char *typed = g_strndup(word, length);
    const char *value = word[length] ? word + length + 1 : NULL;
    const pks_option *option = word[1] == '-' ? find_long(rows, typed + 2) : find_short(rows, word[1]);
    if (word[1] != '-' && length > 2) {
        if (find_long(rows, typed + 1))
            return pks_fail_input(error, "%s needs two dashes; write -%s", typed, typed);
        value = word + 2;
    }
    if (!option)
        return refuse_unknown(command, rows, typed, error);
    if (!value && option->kind == PKS_VALUE_FLAG)
        value = "yes";
    if (!value && (!(*at)[1] || g_str_has_prefix((*at)[1], "--")))
        return pks_fail_input(error, "%s needs a value; write %s %s", typed, typed, option->value_hint);
    value = value ? value : *++*at;
    if (g_str_equal(option->name, "port") && !names_a_port(value) && find_long(rows, "interface"))
        option = find_long(rows, "interface");
    if (option->value_hint && g_str_has_prefix(option->value_hint, "NAME="))
        return take_port(option, value, plan, error);
    if (option->kind == PKS_VALUE_PATHS)
        return pks_entries_add(plan->options, option->name, value);
    const char *earlier = pks_entries_get(plan->options, option->name);
    if (earlier && !g_str_equal(earlier, value))
        return pks_fail_input(error,
                              "--%s is given twice, as '%s' and as '%s', and takes one value; keep one",
                              option->name, earlier, value);
    pks_entries_set(plan->options, option->name, value);
    return true;
}

bool cli_parse_arguments(const cli_command *command, const char *const *arguments, pks_plan *plan,
                         GPtrArray *words, GError **error)
{
    g_autoptr(GPtrArray) rows = cli_command_options(command);
    GError *first_error = NULL;
    bool options_ended = false;
    /* It reads on after an error, since a later --json says how to report it. */
    for (const char *const *at = arguments; *at; at++) {
        if (options_ended || (*at)[0] != '-' || !(*at)[1])
            g_ptr_array_add(words, (gpointer)*at);
        else if (strcmp(*at, "--") == 0)
            options_ended = true;
        else
            take_option(command, rows, &at, plan, first_error ? NULL : &first_error);
    }
    if (first_error)
        g_propagate_error(error, first_error);
    return !first_error;
}
