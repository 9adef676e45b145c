/* Who gets which stream: JSON or a file's bytes take stdout, and then text for people moves to stderr. */
#include <errno.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli.h"
#include "plan/paths.h"
#include "report/json.h"

enum {
    BAR_COLUMNS = 12,
    KEPT_END_BYTES = 1000, /* at each end of a message that quotes a huge value */
};

static struct {
    bool json, json_lines, quiet;
    bool stdout_is_taken;
    bool has_live_line; /* on the terminal now */
    int stdout_errno;
} output;

static bool names_stdout(const char *value)
{
    const char *path = g_str_has_prefix(value, "file:") ? value + strlen("file:") : value;
    return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

bool cli_configure_output(const pks_plan *plan, GError **error)
{
    output.json_lines = pks_plan_flag(plan, "json-lines");
    output.json = pks_plan_flag(plan, "json") || output.json_lines;
    output.quiet = pks_plan_flag(plan, "quiet");
    output.stdout_is_taken = output.json;
    const char *taker = output.json_lines ? "json-lines" : "json";
    for (guint i = 0; i < plan->options->len; i++) {
        const pks_entry *entry = plan->options->pdata[i];
        if (!names_stdout(entry->value))
            continue;
        if (output.stdout_is_taken)
            return pks_fail_input(error, "--%s and --%s both write to stdout; give --%s a file", taker,
                                  entry->key, entry->key);
        output.stdout_is_taken = true;
        taker = entry->key;
    }
    return true;
}

static FILE *text_stream(void)
{
    return output.stdout_is_taken ? stderr : stdout;
}

bool cli_is_terminal(void)
{
    return isatty(fileno(text_stream()));
}

static void flush(FILE *stream)
{
    if (fflush(stream) != 0 && stream == stdout)
        output.stdout_errno = errno;
}

static void clear_live_line(void)
{
    if (!output.has_live_line)
        return;
    fputs("\r\033[K", text_stream());
    flush(text_stream());
    output.has_live_line = false;
}

/* A message may quote a file's bytes, which must neither break the line nor drive the terminal. */
static char *printable(const char *message)
{
    size_t length = strlen(message);
    g_autofree char *shortened =
        length > 2 * KEPT_END_BYTES
            ? g_strdup_printf("%.*s ... %s", KEPT_END_BYTES, message, message + length - KEPT_END_BYTES)
            : NULL;
    char *line = g_utf8_make_valid(shortened ? shortened : message, -1);
    for (char *at = line; *at; at++)
        if (g_ascii_iscntrl(*at))
            *at = '?';
    return line;
}

static void print_message(const char *prefix, const char *message)
{
    g_autofree char *line = printable(message);
    clear_live_line();
    flush(stdout);
    fprintf(stderr, "pktsmith: %s%s\n", prefix, line);
}

static void print_json(const json_t *document, size_t layout)
{
    clear_live_line();
    g_autofree char *text = json_dumps(document, layout | JSON_REAL_PRECISION(15));
    if (puts(text) == EOF)
        output.stdout_errno = errno;
    flush(stdout);
}

void cli_emit_line(const char *type, const json_t *object)
{
    if (!output.json_lines)
        return;
    json_auto_t *line = json_pack("{s:s}", "type", type);
    json_object_update(line, (json_t *)object);
    print_json(line, JSON_COMPACT);
}

static void emit_document(const char *type, const json_t *document)
{
    if (output.json_lines)
        cli_emit_line(type, document);
    else if (output.json)
        print_json(document, JSON_INDENT(2));
}

void cli_emit_interval(const json_t *interval)
{
    cli_emit_line("interval", interval);
}

void cli_emit_report(const json_t *report)
{
    emit_document("report", report);
}

static pks_error_code code_of(const GError *error)
{
    return error->domain == PKS_ERROR ? (pks_error_code)error->code : PKS_ERROR_SYSTEM;
}

json_t *cli_error_json(const GError *error)
{
    static const char *const kinds[] = {[PKS_ERROR_INPUT] = "input",
                                        [PKS_ERROR_SYSTEM] = "system",
                                        [PKS_ERROR_PRIVILEGE] = "privilege",
                                        [PKS_ERROR_GUARD] = "guard"};
    return json_pack("{s:s,s:o}", "kind", kinds[code_of(error)], "message", pks_json_text(error->message));
}

cli_exit cli_print_error(const GError *error)
{
    print_message("", error->message);
    pks_error_code code = code_of(error);
    return code == PKS_ERROR_INPUT || code == PKS_ERROR_GUARD ? CLI_EXIT_USAGE : CLI_EXIT_SYSTEM;
}

cli_exit cli_fail(const GError *error)
{
    json_auto_t *document = json_pack("{s:o}", "error", cli_error_json(error));
    emit_document("error", document);
    return cli_print_error(error);
}

void cli_print_warnings(const GPtrArray *warnings, guint *printed)
{
    for (; *printed < warnings->len; ++*printed)
        print_message("warning: ", warnings->pdata[*printed]);
}

void cli_say(const char *format, ...)
{
    if (output.quiet)
        return;
    clear_live_line();
    va_list arguments;
    va_start(arguments, format);
    vfprintf(text_stream(), format, arguments);
    va_end(arguments);
    flush(text_stream());
}

static void truncate_to_columns(GString *line, long columns)
{
    if (g_utf8_strlen(line->str, -1) > columns)
        g_string_truncate(line, (gsize)(g_utf8_offset_to_pointer(line->str, columns) - line->str));
}

void cli_live_line(double fraction, const char *text)
{
    if (output.quiet)
        return;
    if (!cli_is_terminal()) {
        if (!output.json_lines)
            cli_say("%s\n", text);
        return;
    }
    g_autoptr(GString) line = g_string_new(text);
    if (fraction >= 0) {
        g_autofree char *done = g_strnfill((gsize)(MIN(fraction, 1) * BAR_COLUMNS), '#');
        g_string_printf(line, "[%-*s] %3.0f%%  %s", BAR_COLUMNS, done, MIN(fraction, 1) * 100, text);
    }
    /* A line that wrapped could not be replaced. */
    struct winsize window;
    if (ioctl(fileno(text_stream()), TIOCGWINSZ, &window) == 0 && window.ws_col)
        truncate_to_columns(line, window.ws_col - 1);
    fprintf(text_stream(), "\r%s\033[K", line->str);
    flush(text_stream());
    output.has_live_line = true;
}

void cli_show_reading(const pks_plan *plan)
{
    const char *first = NULL;
    guint count = 0;
    for (guint i = 0; i < plan->streams->len; i++) {
        const char *path = pks_path_in_source(((const pks_stream *)plan->streams->pdata[i])->source);
        if (path && count++ == 0)
            first = path;
    }
    if (!first || !cli_is_terminal())
        return;
    g_autofree char *name = printable(first);
    g_autofree char *line = count == 1
                                ? g_strdup_printf("Reading and checking %s ...", name)
                                : g_strdup_printf("Reading and checking %s and %u more ...", name, count - 1);
    cli_live_line(-1, line);
}

cli_exit cli_finish_output(cli_exit status)
{
    clear_live_line();
    flush(stdout);
    /* A reader that went away, or a terminal that hung up, is a way to stop and not a failure. */
    bool was_unwanted =
        output.stdout_errno == EBADF && !output.json && !output.json_lines && !output.stdout_is_taken;
    if (!ferror(stdout) || output.stdout_errno == EPIPE || output.stdout_errno == EIO || was_unwanted)
        return status;
    fprintf(stderr, "pktsmith: cannot write to stdout: %s; the output is incomplete\n",
            g_strerror(output.stdout_errno ? output.stdout_errno : EIO));
    return CLI_EXIT_SYSTEM;
}
