#include "model/wording.h"

#include <math.h>

#include "frame/layout.h"

/* What the user typed, and commands for a shell, come first so that they stay as they are. */
#define NAMES                                                                                                \
    "(?<doctor>'?pktsmith doctor( -i (?<port>[^\\s';,)]+)[^;,)']*)?'?)"                                      \
    "|(?<!\\w)'[^']*'|pktsmith [a-z0-9]+ -[^;,)]*"                                                           \
    "|(?<=set )expect\\.(?<expected>[^\\s;,]+)"                                                              \
    "|(?<ports>(give each as|name it with) --port \\S+=PORT)"                                                \
    "|(?<![\\w-])--(?<option>[a-z][a-z-]*)(?![\\w=])( [A-Z]{4,}\\b)?"                                        \
    "|(?<![\\w.@#/-])(?<setting>[a-z][a-z-]*)=(NAME)?(?=(?<value>[\\w%])?)"                                  \
    "|(?<=: |^)(?<setting>[a-z][\\w.#@:-]*?)(?=: )"                                                          \
    "|(pktsmith )?(?<!stream |service |[\\w/.-])(?<method>rfc2544|y1564)(?![\\w/]|\\.\\w)"

static GRegex *names_pattern(void)
{
    static GRegex *pattern;
    if (g_once_init_enter(&pattern))
        g_once_init_leave(&pattern, g_regex_new(NAMES, G_REGEX_DUPNAMES, 0, NULL));
    return pattern;
}

/* NULL unless that part matched. */
static char *part(const GMatchInfo *match, const char *name)
{
    g_autofree char *text = g_match_info_fetch_named(match, name);
    return text && *text ? g_steal_pointer(&text) : NULL;
}

static char *label_of(const GMatchInfo *match, const pks_option *own_options)
{
    g_autofree char *option = part(match, "option"), *setting = part(match, "setting");
    const pks_option *row = option    ? pks_option_find(own_options, option) ?: pks_run_option_find(option)
                               : setting ? pks_option_find(pks_stream_settings, setting)
                                      : NULL;
    pks_field_ref ref;
    if (row || !setting || !pks_field_ref_parse(setting, &ref, NULL))
        return g_strdup(row ? row->label : NULL);
    return ref.field && ref.nth == 1
               ? g_strconcat(pks_field_proto(ref.field)->label, " ", ref.field->label, NULL)
               : g_steal_pointer(&setting);
}

static gboolean reword(const GMatchInfo *match, GString *result, void *own_options)
{
    g_autofree char *whole = g_match_info_fetch(match, 0), *label = label_of(match, own_options);
    g_autofree char *value = part(match, "value"), *method = part(match, "method");
    g_autofree char *doctor = part(match, "doctor"), *ports = part(match, "ports"),
                    *port = part(match, "port");
    g_autofree char *expected = part(match, "expected");
    if (label)
        g_string_append_printf(result, "“%s”%s", label, value ? " = " : "");
    else if (expected)
        g_string_append_printf(result, "%s under “Expected on Arrival”", expected);
    else if (doctor)
        g_string_append_printf(result, "“Doctor”%s%s", port ? " on " : "", port ?: "");
    else
        g_string_append(result, ports            ? "press “Add Port” on the Run page"
                                : !method        ? whole
                                : *method == 'r' ? "RFC 2544"
                                                 : "Y.1564");
    return FALSE;
}

char *gui_capitalise(const char *text)
{
    char *sentence = g_utf8_make_valid(text, -1);
    /* eth1, ip.src, a.pcap and size= are names, and so is pktsmith. */
    bool starts_with_word = sentence[strspn(sentence, G_CSET_a_2_z "-")] == ' ';
    if (starts_with_word && !g_str_has_prefix(sentence, "pktsmith"))
        *sentence = g_ascii_toupper(*sentence);
    return sentence;
}

/* A run reads the plan from its stdin, whose line numbers mean nothing here. */
static const char *without_place(const char *message)
{
    return g_str_has_prefix(message, "stdin:")
               ? message + strlen("stdin") + strspn(message + strlen("stdin"), ":0123456789 ")
               : message;
}

char *gui_sentence_of(const pks_option *own_options, const char *message)
{
    g_autofree char *valid = g_utf8_make_valid(without_place(message), -1);
    g_autofree char *reworded =
        g_regex_replace_eval(names_pattern(), valid, -1, 0, 0, reword, (void *)own_options, NULL);
    return gui_capitalise(reworded ?: valid);
}

char *gui_sentence(const char *message)
{
    return gui_sentence_of(NULL, message);
}

char *gui_message_key(const char *message)
{
    g_autofree char *valid = g_utf8_make_valid(message, -1);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(names_pattern(), valid, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *label = label_of(match, NULL), *option = part(match, "option");
        if (label)
            return option ? g_strconcat("--", option, NULL) : part(match, "setting");
    }
    return NULL;
}

const pks_stream *gui_message_stream(const pks_plan *plan, const char *message)
{
    if (!g_str_has_prefix(message, "stream ") && !g_str_has_prefix(message, "service "))
        return NULL;
    const char *name = strchr(message, ' ') + 1;
    const pks_stream *longest = NULL;
    for (guint i = 0; i < plan->streams->len; i++) {
        const pks_stream *stream = plan->streams->pdata[i];
        size_t length = strlen(stream->name);
        if (g_str_has_prefix(name, stream->name) && strchr(" :", name[length]) &&
            (!longest || length > strlen(longest->name)))
            longest = stream;
    }
    return longest;
}

pks_text gui_format_speed(double bps)
{
    pks_text speed = pks_format_bps(round(bps));
    char *unit = strchr(speed.text, ' '), *end = unit;
    if (!strchr(speed.text, '.'))
        return speed;
    while (end[-1] == '0')
        end--;
    memmove(end - (end[-1] == '.'), unit, strlen(unit) + 1);
    return speed;
}

pks_text gui_format_time_left(double seconds)
{
    pks_text time;
    double minutes = round(seconds / 60);
    if (seconds < 90)
        g_snprintf(time.text, sizeof time.text, "%.0f s", ceil(seconds));
    else if (minutes < 60)
        g_snprintf(time.text, sizeof time.text, "%.0f min", minutes);
    else
        g_snprintf(time.text, sizeof time.text, "%.0f h %.0f min", floor(minutes / 60), fmod(minutes, 60));
    return time;
}
