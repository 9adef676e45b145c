#include "plan/options.h"

#include "base/nearest.h"
#include "plan/paths.h"

/* The most particular first: where two rows have one name, it wins. */
static const pks_option *const RUN_TABLES[] = {pks_standard_options, pks_test_options, pks_run_options,
                                               pks_socket_options};

const pks_option *pks_option_find(const pks_option *table, const char *name)
{
    for (; table && table->name; table++)
        if (g_ascii_strcasecmp(table->name, name) == 0)
            return table;
    return NULL;
}

static const pks_option *find_for(unsigned commands, const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(RUN_TABLES); i++)
        for (const pks_option *row = RUN_TABLES[i]; (row = pks_option_find(row, name)); row++)
            if (row->commands & commands)
                return row;
    return NULL;
}

const pks_option *pks_run_option_find(const char *name)
{
    return find_for(PKS_FOR_ANY, name);
}

/* Adds the rows that `commands` take, leaving out those that all commands take unless `with_common`. */
static void add_rows(GPtrArray *rows, const pks_option *table, unsigned commands, bool with_common)
{
    for (const pks_option *row = table; row->name; row++)
        if (row == find_for(commands, row->name) &&
            (with_common || (row->commands & PKS_FOR_ALL) != PKS_FOR_ALL) &&
            !g_ptr_array_find(rows, row, NULL))
            g_ptr_array_add(rows, (gpointer)row);
}

GPtrArray *pks_run_options_for(unsigned commands)
{
    GPtrArray *rows = g_ptr_array_new();
    /* In the order of --help: a command's own options lead. */
    add_rows(rows, pks_socket_options, commands, true);
    add_rows(rows, pks_test_options, commands, false);
    add_rows(rows, pks_standard_options, commands, true);
    add_rows(rows, pks_run_options, commands, true);
    add_rows(rows, pks_test_options, commands, true);
    return rows;
}

unsigned pks_plan_kind(const pks_plan *plan)
{
    static const struct {
        const char *name;
        unsigned kind;
    } tests[] = {{"test", PKS_FOR_TEST}, {"rfc2544", PKS_FOR_RFC2544}, {"y1564", PKS_FOR_Y1564},
                 {"mtu", PKS_FOR_MTU},   {"stamp", PKS_FOR_STAMP},     {"rfc6349", PKS_FOR_RFC6349}};
    const char *command = pks_entries_get(plan->options, "command");
    for (size_t i = 0; command && i < G_N_ELEMENTS(tests); i++)
        if (g_ascii_strcasecmp(command, tests[i].name) == 0)
            return tests[i].kind;
    return PKS_FOR_SEND;
}

const pks_option *pks_plan_option(const pks_plan *plan, const char *name)
{
    const pks_option *option = pks_option_find(plan->own_options, name);
    if (!option)
        option = find_for(pks_plan_kind(plan), name);
    return option ? option : pks_run_option_find(name);
}

static bool check_choice(const char *choices, const char *text, GError **error)
{
    g_auto(GStrv) words = g_strsplit(choices, "|", -1);
    for (char **word = words; *word; word++)
        if (g_ascii_strcasecmp(*word, text) == 0)
            return true;
    g_autofree char *listed = g_strjoinv(", ", words);
    return pks_fail_input(error, "'%s' is not a choice; use one of %s", text, listed);
}

static bool parse_whole(pks_value_kind kind, const char *text, uint64_t *whole, GError **error)
{
    switch (kind) {
    case PKS_VALUE_BYTES:
        return pks_parse_bytes(text, whole, error);
    case PKS_VALUE_DURATION:
        return pks_parse_duration(text, whole, error);
    case PKS_VALUE_BIT_RATE:
    case PKS_VALUE_RATE:
        return pks_parse_bit_rate(text, whole, error);
    default:
        return pks_parse_count(text, whole, error);
    }
}

static bool check_kind(const pks_option *option, const char *text, GError **error)
{
    bool flag;
    double number;
    pks_rate rate;
    uint64_t whole;
    switch (option->kind) {
    case PKS_VALUE_FLAG:
        return pks_parse_flag(text, &flag, error);
    case PKS_VALUE_TEXT:
    case PKS_VALUE_PATH:
    case PKS_VALUE_PATHS:
    case PKS_VALUE_PORT:
        return *text || pks_fail_input(error, "the value is empty; give %s", option->value_hint);
    case PKS_VALUE_CHOICE:
        return check_choice(option->value_hint, text, error);
    case PKS_VALUE_NUMBER:
        return pks_parse_number(text, &number, error);
    case PKS_VALUE_RATE:
        return pks_parse_rate(text, &rate, error);
    default:
        return parse_whole(option->kind, text, &whole, error);
    }
}

bool pks_option_check(const pks_option *option, const char *text, GError **error)
{
    return check_kind(option, text, error) && (!option->check || option->check(text, error));
}

static bool refuse_unknown(const pks_plan *plan, const char *name, GError **error)
{
    if (pks_plan_kind(plan) & PKS_FOR_TESTS && g_str_equal(name, "interface"))
        return pks_fail_input(error, "not an option of %s, which has two ports; give --tx and --rx",
                              pks_plan_text(plan, "command"));
    if (find_for(pks_option_find(pks_stream_settings, name) ? PKS_FOR_ALL : PKS_FOR_ANY, name))
        return pks_fail_input(error, "not an option of %s; see pktsmith %s --help",
                              pks_plan_text(plan, "command"), pks_plan_text(plan, "command"));
    if (pks_option_find(pks_stream_settings, name) || strchr(name, '.'))
        return pks_fail_input(error, "not a run option; move it to a [stream NAME] section");
    pks_nearest nearest = {.typed = strcmp(name, "port") == 0 ? "interface" : name};
    g_autoptr(GPtrArray) rows = pks_run_options_for(pks_plan_kind(plan));
    for (guint i = 0; i < rows->len; i++)
        pks_nearest_offer(&nearest, ((const pks_option *)rows->pdata[i])->name);
    if (nearest.best)
        return pks_fail_input(error, "unknown option; did you mean %s?", nearest.best);
    return pks_fail_input(error, "unknown option; see man pktsmith-plan");
}

static bool check_entry(const pks_plan *plan, const pks_entry *entry, GError **error)
{
    const pks_option *option = plan->own_options ? pks_option_find(plan->own_options, entry->key)
                                                 : find_for(pks_plan_kind(plan), entry->key);
    if (option ? pks_option_check(option, entry->value, error) : refuse_unknown(plan, entry->key, error))
        return true;
    if (entry->line)
        g_prefix_error(error, "%s:%d: %s: ", plan->path, entry->line, entry->key);
    else
        g_prefix_error(error, "--%s: ", entry->key);
    return false;
}

bool pks_plan_check_options(const pks_plan *plan, GError **error)
{
    /* The command first, since it decides what the rest mean. */
    const pks_entry *command = pks_entries_find(plan->options, "command");
    if (command && !check_entry(plan, command, error))
        return false;
    for (guint i = 0; i < plan->options->len; i++)
        if (!check_entry(plan, plan->options->pdata[i], error))
            return false;
    return true;
}

const char *pks_plan_text(const pks_plan *plan, const char *name)
{
    const char *given = pks_entries_get(plan->options, name);
    const pks_option *option = given ? NULL : pks_plan_option(plan, name);
    return option ? option->default_text : given;
}

char *pks_plan_path(const pks_plan *plan, const char *name)
{
    const char *text = pks_plan_text(plan, name);
    if (!text)
        return NULL;
    return pks_path_resolve(text, pks_path_in_option(pks_plan_option(plan, name), text), plan->base_dir);
}

bool pks_plan_flag(const pks_plan *plan, const char *name)
{
    const char *text = pks_plan_text(plan, name);
    bool flag;
    return text && pks_parse_flag(text, &flag, NULL) && flag;
}

uint64_t pks_plan_whole(const pks_plan *plan, const char *name)
{
    const char *text = pks_plan_text(plan, name);
    const pks_option *option = pks_plan_option(plan, name);
    uint64_t whole;
    return text && option && parse_whole(option->kind, text, &whole, NULL) ? whole : 0;
}

double pks_plan_number(const pks_plan *plan, const char *name)
{
    const char *text = pks_plan_text(plan, name);
    return text ? g_ascii_strtod(text, NULL) / (strchr(text, '%') ? 100 : 1) : 0;
}
