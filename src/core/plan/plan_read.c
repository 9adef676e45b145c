/* Reads a plan's file. GKeyFile cannot serve: it gives no line numbers and merges repeats silently. */
#include <errno.h>
#include <stdio.h>

#include "plan/options.h"
#include "plan/spec.h"

static const char STDIN_NAME[] = "stdin";
static const char NO_BREAK_SPACE[] = "\xc2\xa0"; /* comes with text pasted from a web page */
static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";

typedef struct {
    pks_plan *plan;
    int line;
    int plan_line;      /* of [plan]; 0 before it */
    pks_stream *stream; /* NULL outside a [stream] or a [port] */
    bool is_in_port;
    guint64 version;     /* 0 before its line */
    GError *unknown_key; /* held back, since a newer version would explain it */
    GString *above;      /* the blank lines and comments since the last key or heading */
    size_t paragraph;    /* where in `above` the lines after its last blank one start */
    const char *beside;  /* the comment that ends this line; "" for none */
} reader;

static bool starts_comment(const char *at)
{
    return *at == '#' || *at == ';';
}

static char *skip_spaces(char *at)
{
    for (at += strspn(at, " \t"); strncmp(at, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE)) == 0;
         at += strspn(at, " \t"))
        at += strlen(NO_BREAK_SPACE);
    return at;
}

static char *cut_trailing_spaces(char *text)
{
    char *end = text;
    for (char *at = skip_spaces(text); *at; at = skip_spaces(end))
        end = at + 1;
    *end = '\0';
    return text;
}

static bool reach_line_end(reader *in, char *at)
{
    at = skip_spaces(at);
    in->beside = at;
    return !*at || starts_comment(at);
}

static pks_comments *section_comments(const reader *in)
{
    return in->stream ? &in->stream->comments : &in->plan->comments;
}

/* Files the first `length` bytes of the waiting lines under `key`, unless all are blank. */
static void keep_lines_above(reader *in, const char *key, size_t length)
{
    GPtrArray *above = section_comments(in)->above;
    if (strspn(in->above->str, "\n") < length) {
        g_autofree char *lines =
            g_strdup_printf("%s%.*s", pks_entries_get(above, key) ?: "", (int)length, in->above->str);
        pks_entries_set(above, key, lines);
    }
    g_string_erase(in->above, 0, (gssize)length);
    in->paragraph = 0;
}

static void keep_comments(reader *in, const char *key)
{
    keep_lines_above(in, key, in->above->len);
    if (*in->beside)
        pks_entries_set(section_comments(in)->beside, key, in->beside);
}

/* The comments that touch the next heading are left for it. Those that open the file stay at its top. */
static void close_section(reader *in)
{
    if (in->plan_line || in->stream)
        keep_lines_above(in, PKS_AT_END, in->paragraph);
    else
        keep_lines_above(in, PKS_AT_HEADING, in->above->len);
}

/* `text` starts at the opening quote; *rest is left just after the closing one. */
static char *read_quoted(char *text, char **rest, GError **error)
{
    char *at = text + 1;
    for (; *at && *at != '"'; at++)
        at += at[0] == '\\' && at[1];
    if (!*at) {
        g_set_error(error, PKS_ERROR, PKS_ERROR_INPUT, "a quote is not closed; add \" at the value's end");
        return NULL;
    }
    *at = '\0';
    *rest = at + 1;
    return g_strcompress(text + 1);
}

static bool read_value(reader *in, char *text, char **value, GError **error)
{
    if (*text == '"') {
        char *rest;
        *value = read_quoted(text, &rest, error);
        return *value && (reach_line_end(in, rest) || pks_fail_input(error, "text follows the closing quote; "
                                                                            "quote the whole value"));
    }
    char *end = text;
    while (*end && !(starts_comment(end) && (end == text || g_ascii_isspace(end[-1]))))
        end++;
    if (*end && g_ascii_strncasecmp(text, "text:", strlen("text:")) == 0)
        return pks_fail_input(error, "'%c' could be text or start a comment; put the value in double quotes",
                              *end);
    in->beside = end;
    *value = cut_trailing_spaces(g_strndup(text, (size_t)(end - text)));
    return true;
}

/* `text` is what follows the word "stream". */
static bool open_stream(reader *in, char *text, GError **error)
{
    char *rest = strchr(text, ']');
    g_autofree char *name = NULL;
    if (*text == '"' && !(name = read_quoted(text, &rest, error)))
        return false;
    if (!name && rest)
        name = cut_trailing_spaces(g_strndup(text, (size_t)(rest - text)));
    if (!rest || *skip_spaces(rest) != ']' || !reach_line_end(in, skip_spaces(rest) + 1))
        return pks_fail_input(error, "write the heading as [stream NAME], or [stream \"NAME\"] if the name "
                                     "has a ]");
    if (in->plan->streams->len == PKS_MAX_STREAMS)
        return pks_fail_input(error, "there are over %d streams; use fewer, and rotate a field",
                              PKS_MAX_STREAMS);
    in->stream = pks_plan_add_stream(in->plan, *name ? name : NULL, NULL);
    in->stream->line = in->line;
    keep_comments(in, PKS_AT_HEADING);
    return true;
}

static bool open_port(reader *in, char *text, GError **error)
{
    char *end = strchr(text, ']');
    if (!end || !reach_line_end(in, end + 1))
        return pks_fail_input(error, "write the heading as [port NAME]");
    g_autofree char *name = cut_trailing_spaces(g_strndup(text, (size_t)(end - text)));
    if (!(in->stream = pks_plan_add_port(in->plan, name, NULL, error)))
        return false;
    in->stream->line = in->line;
    keep_comments(in, PKS_AT_HEADING);
    return true;
}

static bool read_heading(reader *in, char *line, GError **error)
{
    char *word = skip_spaces(line + 1);
    size_t length = strcspn(word, " \t]");
    char *rest = skip_spaces(word + length);
    g_autofree char *kind = g_ascii_strdown(word, (gssize)length);
    close_section(in);
    in->is_in_port = strcmp(kind, "port") == 0;
    if (in->is_in_port)
        return open_port(in, rest, error);
    if (strcmp(kind, "stream") == 0)
        return open_stream(in, rest, error);
    if (strcmp(kind, "plan") != 0 || *rest != ']' || !reach_line_end(in, rest + 1))
        return pks_fail_input(
            error, "%.60s is not a section of a plan; use [plan], [port NAME] or [stream NAME]", line);
    if (in->plan_line)
        return pks_fail_input(error, "[plan] is already on line %d; merge the two", in->plan_line);
    in->plan_line = in->line;
    in->stream = NULL;
    keep_comments(in, PKS_AT_HEADING);
    return true;
}

static bool read_version(const char *text, guint64 *version, GError **error)
{
    if (!g_ascii_string_to_unsigned(text, 10, 1, G_MAXUINT64, version, NULL))
        return pks_fail_input(error, "'%s' is not a plan version; write version = %d", text,
                              PKS_PLAN_VERSION);
    if (*version > PKS_PLAN_VERSION)
        return pks_fail_input(error,
                              "this plan is version %s but this pktsmith reads up to version %d; upgrade it",
                              text, PKS_PLAN_VERSION);
    return true;
}

static bool add_entry(reader *in, const char *key, const char *value, GError **error)
{
    GPtrArray *entries = in->stream ? in->stream->settings : in->plan->options;
    const pks_entry *earlier = pks_entries_find(entries, key);
    const pks_option *option = in->stream ? NULL : pks_run_option_find(key);
    if (earlier && !(option && option->kind == PKS_VALUE_PATHS))
        return pks_fail_input(error, "%s is already set on line %d; keep one", key, earlier->line);
    if (entries->len == PKS_MAX_STREAM_SETTINGS)
        return pks_fail_input(error, "a section has over %d keys; use fewer", PKS_MAX_STREAM_SETTINGS);
    if (!in->stream && strcmp(key, "version") == 0 && !read_version(value, &in->version, error))
        return false;
    if (in->is_in_port && !g_strv_contains((const char *const[]){"port", "address", "gateway", NULL}, key))
        return pks_fail_input(error, "a port has no key %s; it takes port, address and gateway", key);
    if (in->stream && !in->is_in_port && !in->unknown_key && strcmp(key, "source") != 0 &&
        !pks_setting_check_key(key, &in->unknown_key))
        g_prefix_error(&in->unknown_key, "%s:%d: ", in->plan->path, in->line);
    pks_entries_add(entries, key, value)->line = in->line;
    g_autofree char *place = earlier ? g_strdup_printf("[line %d", in->line) : NULL;
    keep_comments(in, place ?: key);
    return true;
}

static bool read_line(reader *in, char *line, GError **error)
{
    if (reach_line_end(in, line)) {
        g_string_append_c(g_string_append(in->above, line), '\n');
        if (!*line)
            in->paragraph = in->above->len;
        return true;
    }
    if (*line == '[')
        return read_heading(in, line, error);
    if (!in->plan_line && !in->stream)
        return pks_fail_input(error,
                              "this is outside any section; a plan starts with [plan] and version = %d",
                              PKS_PLAN_VERSION);
    char *equals = strchr(line, '=');
    if (!equals || equals == line)
        return pks_fail_input(error, "'%.60s' is not key = value; start a comment with # or ;", line);
    g_autofree char *key = cut_trailing_spaces(g_ascii_strdown(line, equals - line));
    g_autofree char *value = NULL;
    return read_value(in, skip_spaces(equals + 1), &value, error) && add_entry(in, key, value, error);
}

static bool read_lines(reader *in, char *text, GError **error)
{
    while (*text) {
        char *line = text;
        char *end = line + strcspn(line, "\r\n");
        text = end + (end[0] == '\r' && end[1] == '\n') + (*end != '\0');
        *end = '\0';
        in->line++;
        if (!read_line(in, g_strchomp(skip_spaces(line)), error)) {
            g_prefix_error(error, "%s:%d: ", in->plan->path, in->line);
            return false;
        }
    }
    keep_lines_above(in, PKS_AT_END, in->above->len);
    return true;
}

static void move_out(GPtrArray *entries, const char *key, char **to)
{
    const char *value = pks_entries_get(entries, key);
    if (!value)
        return;
    g_free(*to);
    *to = g_strdup(value);
    pks_entries_set(entries, key, NULL);
}

/* In version 1 every bare number was bits a second. */
static void give_rates_their_unit(GPtrArray *entries)
{
    static const char *const keys[] = {"rate", "data-rate", "link-speed", "cir", "eir"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        pks_entry *entry = pks_entries_find(entries, keys[i]);
        if (!entry || !pks_rate_is_ambiguous(entry->value))
            continue;
        g_autofree char *bare = entry->value;
        entry->value = g_strconcat(bare, "bps", NULL);
    }
}

static bool finish(reader *in, GError **error)
{
    pks_plan *plan = in->plan;
    if (!in->version)
        return pks_fail_input(error,
                              "%s:%d: the version is missing; a plan starts with [plan] and version = %d",
                              plan->path, MAX(in->plan_line, 1), PKS_PLAN_VERSION);
    pks_entries_set(plan->options, "version", NULL);
    for (guint i = 0; in->version == 1 && i <= plan->streams->len; i++)
        give_rates_their_unit(i ? ((pks_stream *)plan->streams->pdata[i - 1])->settings : plan->options);
    if (!pks_plan_check_options(plan, error))
        return false;
    if (in->unknown_key) {
        g_propagate_error(error, g_steal_pointer(&in->unknown_key));
        return false;
    }
    for (guint i = 0; i < plan->streams->len; i++) {
        pks_stream *stream = plan->streams->pdata[i];
        move_out(stream->settings, "source", &stream->source);
        move_out(stream->settings, "name", &stream->name);
        if (!stream->source)
            return pks_fail_input(error,
                                  "%s:%d: stream %s has no source; add source = eth/ip/udp, or a capture",
                                  plan->path, stream->line, stream->name);
    }
    for (guint i = 0; i < plan->ports->len; i++) {
        pks_stream *port = plan->ports->pdata[i];
        move_out(port->settings, "port", &port->source);
        if (!port->source)
            return pks_fail_input(error, "%s:%d: port %s does not say which it is; add port = eth1",
                                  plan->path, port->line, port->name);
    }
    return pks_plan_check_names(plan, error);
}

static bool check_is_text(const char *text, size_t length, const char *path, GError **error)
{
    if (length > PKS_MAX_PLAN_BYTES)
        return pks_fail_input(error, "%s is over the limit of %d MiB for a plan; split it", path,
                              PKS_MAX_PLAN_BYTES >> 20);
    if (memchr(text, '\0', length))
        return pks_fail_input(error,
                              "%s is not UTF-8 text; save the plan as UTF-8, or if it is a capture "
                              "use pktsmith send",
                              path);
    return true;
}

pks_plan *pks_plan_parse(const char *text, size_t length, const char *path, GError **error)
{
    g_autoptr(pks_plan) plan = pks_plan_new();
    plan->path = g_strdup(path ? path : "plan");
    plan->base_dir = path && strchr(path, '/') ? g_path_get_dirname(path) : NULL;
    if (!check_is_text(text, length, plan->path, error))
        return NULL;
    g_autofree char *copy = g_strndup(text, length);
    char *start = g_str_has_prefix(copy, BYTE_ORDER_MARK) ? copy + strlen(BYTE_ORDER_MARK) : copy;
    g_autoptr(GString) above = g_string_new(NULL);
    reader in = {.plan = plan, .above = above};
    bool is_read = read_lines(&in, start, error) && finish(&in, error);
    g_clear_error(&in.unknown_key);
    return is_read ? g_steal_pointer(&plan) : NULL;
}

static pks_plan *fail_to_read(const char *path, GError **error)
{
    g_set_error(error, PKS_ERROR, PKS_ERROR_INPUT, "cannot read the plan %s: %s; check the path", path,
                g_strerror(errno));
    return NULL;
}

static pks_plan *read_until(FILE *file, int end, const char *path, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    int byte = EOF;
    while (text->len <= PKS_MAX_PLAN_BYTES && (byte = getc(file)) != EOF && byte != end)
        g_string_append_c(text, (char)byte);
    if (ferror(file))
        return fail_to_read(path, error);
    if (byte == EOF && end != EOF) {
        g_set_error(error, PKS_ERROR, PKS_ERROR_INPUT,
                    "%s closed before the plan's end; with --stop-on-eof, end the plan with a NUL byte",
                    path);
        return NULL;
    }
    return pks_plan_parse(text->str, text->len, path, error);
}

pks_plan *pks_plan_load(const char *path, GError **error)
{
    if (strcmp(path, "-") == 0)
        return read_until(stdin, EOF, STDIN_NAME, error);
    FILE *file = fopen(path, "re");
    if (!file)
        return fail_to_read(path, error);
    pks_plan *plan = read_until(file, EOF, path, error);
    fclose(file);
    return plan;
}

pks_plan *pks_plan_load_until_nul(GError **error)
{
    return read_until(stdin, '\0', STDIN_NAME, error);
}
