#include "model/hex_text.h"

#include "base/error.h"

#define SEPARATORS " \t\r\n:,-"

enum {
    DUMP_ROW_BYTES = 16
};

static size_t count_digits(const char *text)
{
    return strspn(text, "0123456789abcdefABCDEF");
}

static void append_digits(GByteArray *bytes, const char *digits, size_t count)
{
    for (size_t i = 0; i < count; i += 2) {
        guint8 byte = (guint8)(g_ascii_xdigit_value(digits[i]) << 4 | g_ascii_xdigit_value(digits[i + 1]));
        g_byte_array_append(bytes, &byte, 1);
    }
}

static bool parse_plain(const char *text, GByteArray *bytes, GError **error)
{
    for (const char *at = text; *(at += strspn(at, SEPARATORS));) {
        if ((*at == '0' || *at == '\\') && g_ascii_tolower(at[1]) == 'x')
            at += 2;
        size_t digits = count_digits(at);
        if (!digits || digits % 2)
            return pks_fail_input(error, "'%.*s' is not hex; give two digits for each byte",
                                  (int)MIN(strcspn(at, SEPARATORS), 20), at);
        append_digits(bytes, at, digits);
        at += digits;
    }
    return true;
}

/* The text at a row's end may look like hex, so a wide gap or a full row ends the bytes. */
static void parse_row(const char *at, GByteArray *bytes)
{
    for (size_t count = 0, digits = 0; count < DUMP_ROW_BYTES; count += digits / 2, at += digits) {
        size_t gap = strspn(at, " \t");
        bool is_between_halves = gap == 2 && count == DUMP_ROW_BYTES / 2 && digits == 2;
        if (count && gap != 1 && !is_between_halves)
            return;
        at += gap;
        digits = count_digits(at);
        if ((digits != 2 && digits != 4) || !strchr(" \t\r", at[digits]))
            return;
        append_digits(bytes, at, digits);
    }
}

static bool parse_dump(const char *text, GByteArray *bytes, GError **error)
{
    g_auto(GStrv) rows = g_strsplit(text, "\n", -1);
    for (char **row = rows; *row; row++) {
        char *rest;
        if (!*g_strstrip(*row))
            continue;
        if (g_ascii_strtoull(*row, &rest, 16) != bytes->len || rest == *row)
            return pks_fail_input(
                error, "line %d of the dump does not start at offset %04x; copy every line of one frame",
                (int)(row - rows) + 1, bytes->len);
        parse_row(rest + (*rest == ':'), bytes);
    }
    return true;
}

GBytes *gui_hex_parse(const char *text, GError **error)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    /* A later part of a dump starts with another offset, which must not be taken for bytes. */
    bool is_dump = g_regex_match_simple(
        "^\\s*(0x)?0[[:xdigit:]]{2,6}0(:\\s|\\s\\s+[[:xdigit:]]{2}\\s)|^\\s*0{4,8} [[:xdigit:]]{2}\\s", text,
        G_REGEX_RAW, 0);
    if (!(is_dump ? parse_dump(text, bytes, error) : parse_plain(text, bytes, error)))
        return NULL;
    return g_byte_array_free_to_bytes(g_steal_pointer(&bytes));
}

char *gui_hex_format(const guint8 *bytes, gsize size, gsize row_bytes)
{
    GString *text = g_string_new(NULL);
    for (gsize i = 0; i < size; i++)
        g_string_append_printf(text, "%s%02x", !i ? "" : i % row_bytes ? " " : "\n", bytes[i]);
    return g_string_free(text, FALSE);
}
