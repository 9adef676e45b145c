#include "rules.h"

#include <errno.h>
#include <stdint.h>
#include <stdio.h>

enum {
    MAX_FILE_BYTES = 128 << 20
};

typedef struct {
    const char *path, *text, *at;
} scanner;

static GString *read_text(const char *path, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rbe");
    char block[65536];
    for (size_t size; file && text->len <= MAX_FILE_BYTES && (size = fread(block, 1, sizeof block, file));)
        g_string_append_len(text, block, (gssize)size);
    bool failed = !file || ferror(file);
    if (failed)
        pks_fail_input(error, "cannot read %s: %s; check the path", path, g_strerror(errno));
    else if ((failed = strlen(text->str) != text->len))
        pks_fail_input(error, "%s is not text; mode 5 takes a Snort rule file, unpacked and not in UTF-16",
                       path);
    else if ((failed = text->len > MAX_FILE_BYTES))
        pks_fail_input(error, "%s is over the limit of %d MiB; split it", path, MAX_FILE_BYTES >> 20);
    if (file && file != stdin)
        fclose(file);
    return failed ? NULL : g_steal_pointer(&text);
}

static bool refuse(const scanner *in, const char *problem, GError **error)
{
    size_t line = 1;
    for (const char *at = in->text; at < in->at; at++)
        line += *at == '\n';
    return pks_fail_input(error, "%s:%zu: %s", in->path, line, problem);
}

/* The next character, past any backslash that continues a line. */
static char peek(scanner *in)
{
    while (*in->at == '\\') {
        const char *end = in->at + 1 + strspn(in->at + 1, " \t\r");
        if (*end != '\n')
            break;
        in->at = end + 1;
    }
    return *in->at;
}

static bool take(scanner *in, char wanted)
{
    bool is_next = peek(in) == wanted;
    in->at += is_next;
    return is_next;
}

static void skip_blanks_and_comments(scanner *in)
{
    static const char no_break_space[] = "\xc2\xa0"; /* comes with text pasted from a web page */
    for (;;) {
        if (g_ascii_isspace(peek(in)))
            in->at++;
        else if (*in->at == '#')
            in->at = strchrnul(in->at, '\n');
        else if (strncmp(in->at, no_break_space, strlen(no_break_space)) == 0)
            in->at += strlen(no_break_space);
        else
            return;
    }
}

/* Stops at any of `ends` or at the end of the line, whichever comes first without a backslash. */
static void skip_to(scanner *in, const char *ends)
{
    while (peek(in) && *in->at != '\n' && !strchr(ends, *in->at))
        in->at += in->at[0] == '\\' && in->at[1] ? 2 : 1;
}

static bool read_hex(scanner *in, GByteArray *bytes, GError **error)
{
    static const char problem[] =
        "a content has bad hex between its bars; write two digits a byte, as in |0d 0a|";
    while (!take(in, '|')) {
        if (take(in, ' ') || take(in, '\t'))
            continue;
        int high = g_ascii_xdigit_value(*in->at);
        in->at += high >= 0;
        int low = g_ascii_xdigit_value(peek(in));
        if (high < 0 || low < 0)
            return refuse(in, problem, error);
        in->at++;
        g_byte_array_append(bytes, &(uint8_t){(uint8_t)(high << 4 | low)}, 1);
    }
    return true;
}

static bool read_content(scanner *in, GByteArray *bytes, GError **error)
{
    if (!take(in, '"'))
        return refuse(in, "a content has no quotes; write content:\"text\"", error);
    while (!take(in, '"')) {
        if (take(in, '|')) {
            if (!read_hex(in, bytes, error))
                return false;
            continue;
        }
        take(in, '\\');
        if (*in->at == '\0' || *in->at == '\n')
            return refuse(in, "a content has no closing quote; add one", error);
        g_byte_array_append(bytes, (const uint8_t *)in->at++, 1);
    }
    return true;
}

/* A quoted value may hold semicolons and, in a pcre, bare quotes. */
static void skip_value(scanner *in)
{
    for (bool is_quoted = take(in, '"'); is_quoted;) {
        skip_to(in, "\"");
        if (!take(in, '"'))
            break;
        is_quoted = !strchr(";,)\r\n", in->at[strspn(in->at, " \t")]);
    }
    skip_to(in, ";");
    take(in, ';');
}

static bool read_option(scanner *in, packeth_rule *rule, GError **error)
{
    const char *start = in->at;
    skip_to(in, ":;)");
    g_autofree char *name = g_strstrip(g_ascii_strdown(start, in->at - start));
    if (strchr(name, '('))
        return refuse(in, "the rule before this one has no closing parenthesis; add one", error);
    if (!take(in, ':')) {
        take(in, ';');
        return true;
    }
    skip_blanks_and_comments(in);
    bool is_negated = take(in, '!');
    skip_blanks_and_comments(in);
    if (!is_negated && (strcmp(name, "content") == 0 || strcmp(name, "uricontent") == 0)) {
        if (!read_content(in, rule->contents, error))
            return false;
        rule->first_bytes = rule->first_bytes ? rule->first_bytes : rule->contents->len;
    }
    /* The last option may lack its semicolon, and then the line's end closes the rule. */
    skip_value(in);
    const char *end = in->at;
    while (end > start && g_ascii_isspace(end[-1]))
        end--;
    if (end[-1] == ')')
        in->at = end - 1;
    return true;
}

/* Snort 3 lets the options run over several lines with no backslash. */
static bool read_options(scanner *in, packeth_rule *rule, GError **error)
{
    scanner opening = *in;
    for (skip_blanks_and_comments(in); !take(in, ')'); skip_blanks_and_comments(in)) {
        if (*in->at == '\0')
            return refuse(&opening, "a rule has no closing parenthesis; add one", error);
        if (!read_option(in, rule, error))
            return false;
    }
    return true;
}

static void clear_rule(void *rule)
{
    g_byte_array_unref(((packeth_rule *)rule)->contents);
}

static bool read_rules(scanner *in, GArray *rules, size_t *without_content, GError **error)
{
    for (skip_blanks_and_comments(in); *in->at; skip_blanks_and_comments(in)) {
        skip_to(in, "(#");
        /* A line with no options sets a variable or the like, as does one with a parenthesis after $. */
        if (take(in, '(') && (in->at - 1 == in->text || in->at[-2] != '$')) {
            g_array_append_vals(rules, &(packeth_rule){.contents = g_byte_array_new()}, 1);
            packeth_rule *rule = &g_array_index(rules, packeth_rule, rules->len - 1);
            if (!read_options(in, rule, error))
                return false;
            *without_content += rule->contents->len == 0;
            g_array_set_size(rules, rules->len - (rule->contents->len == 0));
        }
    }
    return true;
}

GArray *packeth_rules_load(const char *path, GPtrArray *warnings, GError **error)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    g_autoptr(GString) text = read_text(path, error);
    if (!text)
        return NULL;
    g_autoptr(GArray) rules = g_array_new(false, false, sizeof(packeth_rule));
    g_array_set_clear_func(rules, clear_rule);
    if (!strchr(text->str, '\n'))
        g_strdelimit(text->str, "\r", '\n');
    scanner in = {path, text->str, text->str};
    in.at += g_str_has_prefix(in.at, byte_order_mark) ? strlen(byte_order_mark) : 0;
    size_t without_content = 0;
    if (!read_rules(&in, rules, &without_content, error))
        return NULL;
    if (rules->len == 0) {
        pks_fail_input(
            error, "%s has no rule with a content; give a Snort rule file, with the rules not commented out",
            path);
        return NULL;
    }
    if (without_content)
        pks_warn(warnings, "%s: rules with no content to send were left out: %zu of %zu", path,
                 without_content, without_content + rules->len);
    return g_steal_pointer(&rules);
}
