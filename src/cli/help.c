#include <stdio.h>

#include "commands.h"

enum {
    LINE_COLUMNS = 80,
    TERM_COLUMNS = 26,
};

/* The term, then its text in a column, broken at spaces. */
static void print_entry(const char *term, int text_column, const char *text)
{
    int column = printf("  %s", term);
    if (column > text_column - 2) {
        putchar('\n');
        column = 0;
    }
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    for (char **word = words; *word; word++) {
        if (column > text_column && column + 1 + (int)strlen(*word) > LINE_COLUMNS) {
            putchar('\n');
            column = 0;
        }
        column += printf("%*s%s", MAX(text_column - column, 1), "", *word);
    }
    putchar('\n');
}

static void print_row(const char *term, const pks_option *row)
{
    g_autofree char *text = row->default_text
                                ? g_strdup_printf("%s (default %s)", row->help, row->default_text)
                                : g_strdup(row->help);
    print_entry(term, TERM_COLUMNS, text);
}

static void print_option(const pks_option *option)
{
    g_autoptr(GString) term = g_string_new(NULL);
    if (option->short_name)
        g_string_append_printf(term, "-%c, ", option->short_name);
    g_string_append_printf(term, "--%s", option->name);
    if (option->kind != PKS_VALUE_FLAG)
        g_string_append_printf(term, " %s", option->value_hint);
    print_row(term->str, option);
}

static void print_settings(unsigned plan_kind)
{
    printf("\nA STREAM is a layer stack (eth/vlan/ip/udp) or a capture file, then settings.\n"
           "Settings before the first stream apply to all:\n");
    print_entry("FIELD=VALUE", TERM_COLUMNS,
                "a header field, such as ip.src; pktsmith fields lists them. It can vary: A..B, A..B:STEP, "
                "NET/LEN, A,B,C, V+STEP, random:RANGE");
    if (!(plan_kind & PKS_FOR_SEND))
        print_entry("expect.FIELD=VALUE", TERM_COLUMNS,
                    "a header change that the path is meant to make: the value on arrival, same or any");
    for (const pks_option *setting = pks_stream_settings; setting->name; setting++) {
        g_autofree char *term = g_strdup_printf("%s=%s", setting->name, setting->value_hint);
        if (setting->commands & plan_kind)
            print_row(term, setting);
    }
}

void cli_print_help(const cli_command *command)
{
    const char *arguments = command->arguments ? command->arguments : "";
    g_autoptr(GPtrArray) rows = cli_command_options(command);
    printf("Usage: pktsmith %s%s%s%s\n", command->name,
           rows->len && !strstr(arguments, "OPTION") ? " [OPTION...]" : "", *arguments ? " " : "", arguments);
    if (command->summary)
        printf("%c%s%s\n", g_ascii_toupper(command->summary[0]), command->summary + 1,
               g_str_has_suffix(command->summary, ".") ? "" : ".");
    if (command->description)
        printf("\n%s%s", command->description, g_str_has_suffix(command->description, "\n") ? "" : "\n");
    if (rows->len)
        printf("\nOptions:\n");
    for (guint i = 0; i < rows->len; i++)
        print_option(rows->pdata[i]);
    if (strstr(arguments, "STREAM") || (command->run_plan && cli_command_stream_kind(command)))
        print_settings(cli_command_stream_kind(command));
}

void cli_print_overview(void)
{
    printf("Usage: pktsmith COMMAND [ARGUMENT...]\n"
           "Build Ethernet frames, send them at line rate, and say whether a link passed.\n\nCommands:\n");
    for (const cli_command *const *command = cli_commands(); *command; command++)
        if ((*command)->summary)
            print_entry((*command)->name, 12, (*command)->summary);
    printf("\nExamples:\n"
           "  pktsmith build eth/ip/udp ip.dst=198.19.0.2 size=9000 -o jumbo.pcap\n"
           "  pktsmith send -i eth1 jumbo.pcap ip.src=198.18.0.0/16 rate=100%% --duration 60s\n"
           "  pktsmith test --tx eth1 --rx eth2 --duration 15m --report link.html\n"
           "\nSee pktsmith COMMAND --help, pktsmith --version and man pktsmith.\n");
}
