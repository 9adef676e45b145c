/* Answers the shell's completion from the tables: `pktsmith complete -- WORD... CURRENT` prints the
 * candidates for CURRENT, a line each. The line "FILES" asks the shell to add file names. */
#include <net/if.h>
#include <stdio.h>

#include "commands.h"
#include "frame/frame.h"
#include "plan/control_protocols.h"
#include "plan/test_values.h"

/* What is typed so far, of which the first `kept` bytes are settled: eth/ip/ or checksums= */
typedef struct {
    const char *typed;
    size_t kept;
} word;

static void offer(word current, const char *candidate, const char *ending)
{
    g_autofree char *whole = g_strdup_printf("%.*s%s%s", (int)current.kept, current.typed, candidate, ending);
    if (g_str_has_prefix(whole, current.typed))
        puts(whole);
}

static void offer_all(word current, const char *choices)
{
    g_auto(GStrv) candidates = g_strsplit(choices, "|", -1);
    for (char **candidate = candidates; *candidate; candidate++)
        offer(current, *candidate, "");
}

/* What follows the last `mark`, as in a list or in NAME=PORT. */
static word after_last(word current, char mark)
{
    const char *found = strrchr(current.typed + current.kept, mark);
    return (word){current.typed, found ? (size_t)(found - current.typed) + 1 : current.kept};
}

static void offer_ports(word current)
{
    const char *rest = current.typed + current.kept;
    if (g_str_has_prefix(rest, "file:")) {
        puts("FILES");
        return;
    }
    if (g_str_has_prefix(rest, "raw:") || g_str_has_prefix(rest, "xdp:"))
        current.kept += strlen("raw:");
    else if (*rest)
        offer_all(current, "raw:|xdp:|dpdk:|file:|ssh://");
    struct if_nameindex *interfaces = if_nameindex();
    for (struct if_nameindex *interface = interfaces; interface && interface->if_name; interface++)
        offer(current, interface->if_name, "");
    g_clear_pointer(&interfaces, if_freenameindex);
}

static void offer_list_items(word item, const char *name, unsigned plan_kind)
{
    static const char *const lists[][2] = {
        {"directions", "forward|reverse|both"},
        {"push", "vlan|mpls"},
        {"pop", "vlan|mpls|pppoe|vxlan|geneve|gre|erspan|gtp|nsh|ip|ipv6"}};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        if (strcmp(name, lists[i][0]) == 0)
            offer_all(item, lists[i][1]);
    for (size_t i = 0; g_str_has_prefix(name, "must-") && i < PKS_CONTROL_PROTOCOLS; i++)
        offer(item, pks_control_protocols[i].name, "");
    unsigned parts = plan_kind == PKS_FOR_Y1564 ? PKS_PARTS_Y1564 : PKS_PARTS_RFC2544;
    for (unsigned i = 0; strcmp(name, "tests") == 0 && parts >> i; i++)
        if (parts >> i & 1)
            offer(item, pks_test_part_names[i], "");
}

static void offer_values(word current, const pks_option *option, unsigned plan_kind)
{
    offer_list_items(after_last(current, ','), option->name, plan_kind);
    if (option->kind == PKS_VALUE_PORT)
        offer_ports(current);
    else if (strcmp(option->name, "port") == 0 && strchr(current.typed + current.kept, '='))
        offer_ports(after_last(current, '='));
    else if (option->kind == PKS_VALUE_PATH || option->kind == PKS_VALUE_PATHS)
        puts("FILES");
    else if (option->kind == PKS_VALUE_CHOICE)
        offer_all(current, option->value_hint);
    else if (option->kind == PKS_VALUE_FLAG)
        offer_all(current, "yes|no");
}

static void offer_setting_values(const char *typed, const char *equals)
{
    static const char *const usual[][2] = {{"size", "imix"},
                                           {"rate", "max"},
                                           {"loop", "forever"},
                                           {"payload", "hex:|text:|fill:|inc|random|file:|tone:"}};
    word current = {typed, (size_t)(equals - typed) + 1};
    g_autofree char *key = g_strndup(typed, strcspn(typed, "#="));
    const pks_option *setting = pks_option_find(pks_stream_settings, key);
    const pks_field *field = pks_field_find(key);
    if (setting)
        offer_values(current, setting, 0);
    if (g_str_has_prefix(typed, "payload=file:"))
        puts("FILES");
    for (size_t i = 0; i < G_N_ELEMENTS(usual); i++)
        if (strcmp(key, usual[i][0]) == 0)
            offer_all(current, usual[i][1]);
    for (const pks_named_value *named = field ? field->named_values : NULL; named && named->name; named++)
        offer(current, named->name, "");
}

static void offer_layers(const char *typed)
{
    const char *slash = strrchr(typed, '/');
    if (slash && !pks_stack_looks_like(typed))
        return;
    word current = {typed, slash ? (size_t)(slash - typed) + 1 : 0};
    for (const pks_proto *const *proto = pks_protos(); *proto; proto++) {
        g_autofree char *stack = g_strdup_printf("%.*s%s", (int)current.kept, typed, (*proto)->name);
        if (!slash || pks_stack_parse(stack, &(pks_stack){0}, NULL))
            offer(current, (*proto)->name, "");
    }
}

static void offer_stream_words(const char *typed, unsigned plan_kind)
{
    const char *equals = strchr(typed, '=');
    if (equals) {
        offer_setting_values(typed, equals);
        return;
    }
    puts("FILES");
    offer((word){typed, 0}, "eth/", "");
    if (strchr(typed, '/'))
        offer_layers(typed);
    for (const pks_option *setting = pks_stream_settings; setting->name; setting++)
        if (setting->commands & plan_kind)
            offer((word){typed, 0}, setting->name, "=");
    word field = {typed, g_str_has_prefix(typed, "expect.") ? strlen("expect.") : 0};
    if (!(plan_kind & PKS_FOR_SEND))
        offer((word){typed, 0}, "expect.", "headers=");
    /* Hundreds of fields would bury the rest, so they wait for a first letter. */
    for (const pks_proto *const *proto = pks_protos(); *typed && *proto; proto++)
        for (size_t i = 0; i < (*proto)->field_count; i++)
            offer(field, (*proto)->fields[i].name, "=");
}

static bool is_named_by(const pks_option *option, const char *text, size_t length)
{
    if (length == 2 && text[0] == '-')
        return text[1] == option->short_name;
    return length == strlen(option->name) + 2 && g_str_has_prefix(text, "--") &&
           g_str_has_prefix(text + 2, option->name);
}

static void offer_arguments(const cli_command *command, const char *const *words, guint count)
{
    const char *previous = words[count - 2], *typed = words[count - 1];
    g_autoptr(GPtrArray) rows = cli_command_options(command);
    size_t name_length = strcspn(typed, "=");
    for (guint i = 0; i < rows->len; i++) {
        const pks_option *option = rows->pdata[i];
        bool follows = option->kind != PKS_VALUE_FLAG && is_named_by(option, previous, strlen(previous));
        if (follows || (typed[name_length] && is_named_by(option, typed, name_length))) {
            offer_values((word){typed, follows ? 0 : name_length + 1}, option,
                         cli_command_stream_kind(command));
            return;
        }
    }
    if (*typed == '-') {
        for (guint i = 0; i < rows->len; i++)
            offer((word){typed, 0}, "--", ((const pks_option *)rows->pdata[i])->name);
        offer((word){typed, 0}, "--help", "");
    } else if (cli_command_stream_kind(command) && strcmp(previous, "run") != 0) {
        offer_stream_words(typed, cli_command_stream_kind(command));
    } else if (strcmp(command->name, "fields") == 0) {
        offer_layers(typed);
    } else if (strcmp(command->name, "ctl") == 0 && count > 2 && *previous != '-') {
        if (count == 3)
            offer_all((word){typed, 0}, "set|pause|resume|status|stop");
        else if (count == 5 && strcmp(words[2], "set") == 0)
            offer_all((word){typed, 0}, "rate=|data-rate=|gap=|ipg=");
    } else {
        puts("FILES");
    }
}

static cli_exit run(G_GNUC_UNUSED const pks_plan *plan, const char *const *words)
{
    guint count = g_strv_length((char **)words);
    if (!count)
        return CLI_EXIT_USAGE;
    const char *typed = words[count - 1];
    const cli_command *command = count > 1 ? cli_command_find(words[0], NULL) : NULL;
    if (command) {
        offer_arguments(command, words, count);
        return CLI_EXIT_OK;
    }
    for (const cli_command *const *known = cli_commands(); *known; known++)
        if ((*known)->summary)
            offer((word){typed, 0}, (*known)->name, "");
    if (*typed == '-')
        offer_all((word){typed, 0}, "--help|--version");
    return CLI_EXIT_OK;
}

const cli_command cli_command_complete = {.name = "complete", .arguments = "-- WORD...", .run = run};
