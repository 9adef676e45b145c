/* Prints a man page with its reference sections filled in from the tables. These comment lines are replaced:
 *   .\" @FIELDS@   .\" @SETTINGS@   .\" @OPTIONS command@   .\" @PLAN-OPTIONS@ */
#include <stdio.h>

#include "plan/options.h"
#include "proto/proto.h"

static const struct {
    const char *name;
    unsigned kind;
} COMMANDS[] = {{"send", PKS_FOR_SEND},      {"test", PKS_FOR_TEST}, {"rfc2544", PKS_FOR_RFC2544},
                {"y1564", PKS_FOR_Y1564},    {"mtu", PKS_FOR_MTU},   {"stamp", PKS_FOR_STAMP},
                {"rfc6349", PKS_FOR_RFC6349}};

/* Escaped, and broken into the short lines that roff wants. */
static void print_text(const char *text)
{
    enum {
        BREAK_COLUMN = 50
    };
    size_t column = 0;
    for (const char *at = text; *at; at++) {
        if (column == 0 && strchr(".'", *at))
            fputs("\\&", stdout);
        column = *at == ' ' && column >= BREAK_COLUMN ? 0 : column + 1;
        if (*at == '-' || *at == '\\')
            fputs(*at == '-' ? "\\-" : "\\e", stdout);
        else
            putchar(column ? *at : '\n');
    }
}

static void print_term(const char *bold, const char *italic)
{
    fputs(".TP\n\\fB", stdout);
    print_text(bold);
    fputs("\\fI", stdout);
    print_text(italic ? italic : "");
    fputs("\\fR\n", stdout);
}

/* It names the row's commands, unless they are `every` one or that is 0. */
static void print_help(const pks_option *row, unsigned every)
{
    g_autoptr(GString) text = g_string_new(row->help);
    if (row->default_text)
        g_string_append_printf(text, " (default %s)", row->default_text);
    const char *separator = "; for ";
    for (size_t i = 0; every && row->commands != every && i < G_N_ELEMENTS(COMMANDS); i++) {
        if (row->commands & COMMANDS[i].kind) {
            g_string_append_printf(text, "%s%s", separator, COMMANDS[i].name);
            separator = ", ";
        }
    }
    print_text(text->str);
    putchar('\n');
}

static void print_settings(void)
{
    for (const pks_option *row = pks_stream_settings; row->name; row++) {
        g_autofree char *term = g_strconcat(row->name, "=", NULL);
        print_term(term, row->value_hint);
        print_help(row, PKS_FOR_ALL);
    }
}

/* An option that the page has described already is only named. */
static void print_options(unsigned kind)
{
    static unsigned printed_kinds;
    g_autoptr(GPtrArray) rows = pks_run_options_for(kind);
    g_autoptr(GString) described = g_string_new(NULL);
    for (guint i = 0; i < rows->len; i++) {
        const pks_option *row = rows->pdata[i];
        if (strcmp(row->name, "command") == 0)
            continue;
        if (row->commands & printed_kinds) {
            g_string_append_printf(described, "%s--%s", described->len ? ", " : "", row->name);
            continue;
        }
        g_autoptr(GString) term = g_string_new(NULL);
        if (row->short_name)
            g_string_printf(term, "-%c, ", row->short_name);
        g_string_append_printf(term, "--%s%s", row->name, row->kind == PKS_VALUE_FLAG ? "" : " ");
        print_term(term->str, row->kind == PKS_VALUE_FLAG ? NULL : row->value_hint);
        print_help(row, 0);
    }
    if (described->len) {
        puts(".PP\nAs above:");
        print_text(described->str);
        puts(".");
    }
    printed_kinds |= kind;
}

static void print_plan_options(const pks_option *table)
{
    for (const pks_option *row = table; row->name; row++) {
        if (strcmp(row->name, "save-plan") == 0 || strcmp(row->name, "stop-on-eof") == 0)
            continue;
        g_autofree char *term = g_strconcat(row->name, " = ", NULL);
        print_term(term, row->kind == PKS_VALUE_FLAG ? "yes|no" : row->value_hint);
        print_help(row, PKS_FOR_ANY);
    }
}

static void print_field(const pks_field *field)
{
    g_autoptr(GString) text = g_string_new(field->label);
    if (field->bit_width)
        g_string_append_printf(text, ", %u bit%s", field->bit_width, field->bit_width == 1 ? "" : "s");
    if (field->role != PKS_ROLE_PLAIN)
        g_string_append(text, "; automatic");
    else if (field->default_text && *field->default_text)
        g_string_append_printf(text, "; default %s", field->default_text);
    for (const pks_named_value *named = field->named_values; named && named->name; named++)
        g_string_append_printf(text, "%s%s", named == field->named_values ? "; names: " : ", ", named->name);
    fputs(".TP 24\n.B ", stdout);
    print_text(field->name);
    putchar('\n');
    print_text(text->str);
    putchar('\n');
}

static void print_fields(void)
{
    for (const pks_proto *const *proto = pks_protos(); *proto; proto++) {
        printf(".SS \"%s: %s\"\n.PD 0\n", (*proto)->name, (*proto)->label);
        for (size_t i = 0; i < (*proto)->field_count; i++)
            print_field(&(*proto)->fields[i]);
        puts(".PD");
    }
}

static bool print_reference(const char *marker)
{
    for (size_t i = 0; i < G_N_ELEMENTS(COMMANDS); i++) {
        g_autofree char *options_marker = g_strdup_printf("@OPTIONS %s@", COMMANDS[i].name);
        if (strcmp(marker, options_marker) == 0) {
            print_options(COMMANDS[i].kind);
            return true;
        }
    }
    if (strcmp(marker, "@FIELDS@") == 0) {
        print_fields();
    } else if (strcmp(marker, "@SETTINGS@") == 0) {
        print_settings();
    } else if (strcmp(marker, "@PLAN-OPTIONS@") == 0) {
        print_plan_options(pks_run_options);
        print_plan_options(pks_test_options);
        print_plan_options(pks_standard_options);
        print_plan_options(pks_socket_options);
    } else {
        return false;
    }
    return true;
}

int main(int argc, char **argv)
{
    static const char comment[] = ".\\\" ";
    g_autofree char *page = NULL;
    if (argc != 2 || !g_file_get_contents(argv[1], &page, NULL, NULL)) {
        fputs("usage: expand PAGE\n", stderr);
        return 2;
    }
    g_auto(GStrv) lines = g_strsplit(g_strchomp(page), "\n", -1);
    for (char **line = lines; *line; line++) {
        if (!g_str_has_prefix(*line, comment) || (*line)[strlen(comment)] != '@') {
            puts(*line);
        } else if (!print_reference(*line + strlen(comment))) {
            fprintf(stderr, "%s: unknown marker %s\n", argv[1], *line);
            return 1;
        }
    }
    return 0;
}
