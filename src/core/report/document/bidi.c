#include "report/document/bidi.h"

#include <glib.h>
#include <stdbool.h>

/* Unicode's UAX 9. */
enum {
    LEFT_TO_RIGHT_MARK = 0x200e,
    RIGHT_TO_LEFT_MARK = 0x200f,
    FIRST_STRONG_ISOLATE = 0x2068,
    POP_ISOLATE = 0x2069,
};

/* The blocks that Unicode keeps for such scripts. */
static bool is_right_to_left(gunichar letter)
{
    return (letter >= 0x590 && letter <= 0x8ff) || letter == RIGHT_TO_LEFT_MARK ||
           (letter >= 0xfb1d && letter <= 0xfdff) || (letter >= 0xfe70 && letter <= 0xfefc) ||
           (letter >= 0x10800 && letter <= 0x10fff) || (letter >= 0x1e800 && letter <= 0x1efff);
}

/* Embeddings, overrides and isolates. Left open or closed too often, they would reach past their own text. */
static bool is_control(gunichar letter)
{
    return (letter >= 0x202a && letter <= 0x202e) || (letter >= 0x2066 && letter <= POP_ISOLATE);
}

static bool is_plain(const char *text)
{
    for (const char *at = text; *at; at = g_utf8_next_char(at))
        if (is_right_to_left(g_utf8_get_char(at)) || is_control(g_utf8_get_char(at)))
            return false;
    return true;
}

static void append_without_controls(GString *into, const char *start, const char *end)
{
    for (const char *at = start; at < end; at = g_utf8_next_char(at))
        if (!is_control(g_utf8_get_char(at)))
            g_string_append_unichar(into, g_utf8_get_char(at));
}

static GString *append_isolated(GString *into, const char *start, const char *end)
{
    append_without_controls(g_string_append_unichar(into, FIRST_STRONG_ISOLATE), start, end);
    return g_string_append_unichar(into, POP_ISOLATE);
}

char *pks_bidi_isolate(const char *text)
{
    return is_plain(text)
               ? g_strdup(text)
               : g_string_free(append_isolated(g_string_new(NULL), text, text + strlen(text)), false);
}

/* A name goes on over spaces, hyphens and the like, and has the digits that cling to it. The commas, colons
 * and arrows between two names end it. */
static const char *end_of_name(const char *start)
{
    const char *end = start;
    for (const char *at = start; *at; at = g_utf8_next_char(at)) {
        gunichar letter = g_utf8_get_char(at);
        bool clings = g_unichar_isdigit(letter) || g_unichar_iszerowidth(letter);
        if (is_right_to_left(letter) || (clings && at == end))
            end = g_utf8_next_char(at);
        else if (letter > 0x7f || !strchr(" -_.'\"", (int)letter))
            break;
    }
    return end;
}

char *pks_bidi_isolate_words(const char *text)
{
    if (is_plain(text))
        return g_strdup(text);
    /* Pango takes a line's direction from its first letter, isolated or not. */
    GString *result = g_string_append_unichar(g_string_new(NULL), LEFT_TO_RIGHT_MARK);
    for (const char *at = text, *end; *at; at = end) {
        bool is_name = is_right_to_left(g_utf8_get_char(at));
        end = is_name ? end_of_name(at) : g_utf8_next_char(at);
        if (is_name)
            append_isolated(result, at, end);
        else
            append_without_controls(result, at, end);
    }
    return g_string_free(result, false);
}
