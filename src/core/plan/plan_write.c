#include "capture/output.h"
#include "capture/reader.h"
#include "plan/paths.h"

/* Whether the reader would take it for anything but itself. */
static bool needs_quotes(const char *value)
{
    if (!*value || *value == '"' || *value == ' ' || g_str_has_suffix(value, " ") || strstr(value, "\u00a0"))
        return true;
    for (const char *at = value; *at; at++)
        if (g_ascii_iscntrl(*at) || (strchr("#;", *at) && (at == value || at[-1] == ' ')))
            return true;
    return !g_utf8_validate(value, -1, NULL);
}

static void append_quoted(GString *text, const char *value)
{
    bool is_utf8 = g_utf8_validate(value, -1, NULL);
    g_string_append_c(text, '"');
    for (const char *at = value; *at; at++) {
        if (*at == '"' || *at == '\\')
            g_string_append_printf(text, "\\%c", *at);
        else if (g_ascii_isprint(*at) || (is_utf8 && !g_ascii_iscntrl(*at)))
            g_string_append_c(text, *at);
        else
            g_string_append_printf(text, "\\%03o", (unsigned char)*at);
    }
    g_string_append_c(text, '"');
}

static void append_value(GString *text, const char *value, bool is_quoted)
{
    if (is_quoted)
        append_quoted(text, value);
    else
        g_string_append(text, value);
}

typedef struct {
    GString *text;
    const char *from_dir, *to_dir;
    bool keeps_comments;
    const pks_comments *comments; /* of the section being written */
} writer;

static const char *comment(const writer *out, const GPtrArray *comments, const char *key)
{
    return (out->keeps_comments ? pks_entries_get(comments, key) : NULL) ?: "";
}

static void start_line(const writer *out, const char *key, const char *start)
{
    g_string_append_printf(out->text, "%s%s", comment(out, out->comments->above, key), start);
}

static void end_line(const writer *out, const char *key, const char *end)
{
    const char *beside = comment(out, out->comments->beside, key);
    g_string_append_printf(out->text, "%s%s%s\n", end, *beside ? "  " : "", beside);
}

static void write_entry(const writer *out, const char *key, const char *value, const char *path)
{
    g_autofree char *moved = pks_path_rebase(value, path, out->from_dir, out->to_dir);
    bool could_run_into_comment = *comment(out, out->comments->beside, key) &&
                                  g_ascii_strncasecmp(moved, "text:", strlen("text:")) == 0;
    start_line(out, key, key);
    g_string_append(out->text, " = ");
    append_value(out->text, moved, needs_quotes(moved) || could_run_into_comment);
    end_line(out, key, "");
}

/* Those that no line of the section has carried; its lines are the heading, `first_key` and `entries`. */
static void write_other_comments(const writer *out, const char *first_key, const GPtrArray *entries)
{
    const GPtrArray *kinds[] = {out->comments->above, out->comments->beside};
    for (size_t kind = 0; out->keeps_comments && kind < G_N_ELEMENTS(kinds); kind++) {
        for (guint i = 0; i < kinds[kind]->len; i++) {
            const pks_entry *other = kinds[kind]->pdata[i];
            if (g_str_equal(other->key, PKS_AT_HEADING) || g_str_equal(other->key, first_key) ||
                pks_entries_find(entries, other->key))
                continue;
            g_autofree char *lines = g_strchomp(g_strdup(other->value));
            g_string_append_printf(out->text, "%s\n", lines);
        }
    }
}

static void write_options(writer *out, const pks_plan *plan)
{
    g_autofree char *version = g_strdup_printf("%d", PKS_PLAN_VERSION);
    out->comments = &plan->comments;
    start_line(out, PKS_AT_HEADING, "[plan");
    end_line(out, PKS_AT_HEADING, "]");
    write_entry(out, "version", version, NULL);
    for (guint i = 0; i < plan->options->len; i++) {
        const pks_entry *entry = plan->options->pdata[i];
        writer own = *out;
        own.keeps_comments &= entry == pks_entries_find(plan->options, entry->key);
        write_entry(&own, entry->key, entry->value,
                    pks_path_in_option(pks_plan_option(plan, entry->key), entry->value));
    }
    write_other_comments(out, "version", plan->options);
}

static void write_stream(writer *out, const pks_stream *stream)
{
    out->comments = &stream->comments;
    g_string_append_c(out->text, '\n');
    start_line(out, PKS_AT_HEADING, "[stream ");
    append_value(out->text, stream->name, needs_quotes(stream->name) || strchr(stream->name, ']'));
    end_line(out, PKS_AT_HEADING, "]");
    write_entry(out, "source", stream->source, pks_path_in_source(stream->source));
    for (guint i = 0; i < stream->settings->len; i++) {
        const pks_entry *entry = stream->settings->pdata[i];
        write_entry(out, entry->key, entry->value, pks_path_in_setting(entry->key, entry->value));
    }
    write_other_comments(out, "source", stream->settings);
}

static void write_port(writer *out, const pks_stream *port)
{
    out->comments = &port->comments;
    g_string_append_c(out->text, '\n');
    start_line(out, PKS_AT_HEADING, "[port ");
    g_string_append(out->text, port->name);
    end_line(out, PKS_AT_HEADING, "]");
    write_entry(out, "port", port->source,
                pks_path_in_option(pks_run_option_find("interface"), port->source));
    for (guint i = 0; i < port->settings->len; i++) {
        const pks_entry *entry = port->settings->pdata[i];
        write_entry(out, entry->key, entry->value, NULL);
    }
    write_other_comments(out, "port", port->settings);
}

static char *write_plan(const pks_plan *plan, const char *base_dir, bool keeps_comments)
{
    writer out = {g_string_new(NULL), plan->base_dir, base_dir, keeps_comments, NULL};
    write_options(&out, plan);
    for (guint i = 0; i < plan->ports->len; i++)
        write_port(&out, plan->ports->pdata[i]);
    for (guint i = 0; i < plan->streams->len; i++)
        write_stream(&out, plan->streams->pdata[i]);
    return g_string_free(out.text, false);
}

char *pks_plan_to_text(const pks_plan *plan, const char *base_dir)
{
    return write_plan(plan, base_dir, false);
}

bool pks_plan_save(const pks_plan *plan, const char *path, GError **error)
{
    /* As in `--save-plan a.pcap b.pcap`, where the plan's name was forgotten. */
    if (pks_capture_is_at(path))
        return pks_fail_input(error, "the plan would replace the capture %s; name a file such as run.plan",
                              path);
    g_autofree char *folder = strcmp(path, "-") == 0 ? NULL : g_path_get_dirname(path);
    g_autofree char *text = write_plan(plan, folder, true);
    return pks_output_save(path, text, strlen(text), error);
}
