/* Field values as text. */
#include <arpa/inet.h>
#include <inttypes.h>

#include "base/limits.h"
#include "base/nearest.h"
#include "base/units.h"
#include "proto/proto.h"

enum {
    MAX_LABEL_BYTES = 63,
    MAX_DOMAIN_NAME_BYTES = 255,
};

static bool has_hex_prefix(const char *text)
{
    return g_ascii_strncasecmp(text, "0x", 2) == 0;
}

static bool parse_digits(const char *text, pks_u128 *value)
{
    unsigned base = has_hex_prefix(text) ? 16 : 10;
    const char *at = base == 16 ? text + 2 : text;
    *value = 0;
    do {
        unsigned digit = (unsigned)g_ascii_xdigit_value(*at);
        if (digit >= base)
            return false;
        if (__builtin_mul_overflow(*value, base, value) || __builtin_add_overflow(*value, digit, value))
            return false;
    } while (*++at);
    return true;
}

const char *pks_value_name(const pks_named_value *names, uint32_t value)
{
    while (names && names->name && names->value != value)
        names++;
    return names ? names->name : NULL;
}

static bool parse_name(const pks_field *field, const char *text, pks_u128 *value, GError **error)
{
    pks_nearest nearest = {.typed = text};
    for (const pks_named_value *named = field->named_values; named->name; named++) {
        if (g_ascii_strcasecmp(named->name, text) == 0) {
            *value = named->value;
            return true;
        }
        pks_nearest_offer(&nearest, named->name);
    }
    if (nearest.best)
        return pks_fail_input(error, "'%s' is not a number or a known name; did you mean %s?", text,
                              nearest.best);
    return pks_fail_input(error, "'%s' is not a number or a name such as %s; `pktsmith fields %s` lists them",
                          text, field->named_values->name, pks_field_proto(field)->name);
}

/* Names of flags combine, as in syn+ack. */
static bool parse_names(const pks_field *field, const char *text, pks_u128 *value, GError **error)
{
    if (field->kind != PKS_KIND_HEX || field->role != PKS_ROLE_PLAIN || !*text)
        return parse_name(field, text, value, error);
    g_auto(GStrv) names = g_strsplit_set(text, "+|", -1);
    *value = 0;
    for (char **name = names; *name; name++) {
        pks_u128 bits = 0;
        if (!parse_name(field, *name, &bits, error))
            return false;
        *value |= bits;
    }
    return true;
}

static bool parse_number(const pks_field *field, const char *text, pks_u128 *value, GError **error)
{
    if (!parse_digits(text, value)) {
        if (field->named_values)
            return parse_names(field, text, value, error);
        bool is_true = g_ascii_strcasecmp(text, "true") == 0;
        *value = is_true;
        if (field->bit_width == 1 && (is_true || g_ascii_strcasecmp(text, "false") == 0))
            return true;
        return pks_fail_input(error, "'%s' is not a whole number; write it in decimal, or in hex after 0x",
                              text);
    }
    unsigned unit = MAX(field->unit, 1);
    if (*value / unit > pks_bits_mask(field->bit_width)) {
        g_autofree char *most = pks_field_format(field, pks_bits_mask(field->bit_width));
        return pks_fail_input(error, "'%s' is too large for %u bits; use 0 to %s", text, field->bit_width,
                              most);
    }
    if (*value % unit)
        return pks_fail_input(error, "'%s' cannot be stored; use a multiple of %u", text, unit);
    *value /= unit;
    return true;
}

/* 02:00:00:00:00:01, 2:0:0:0:0:1, 02-00-00-00-00-01, 0200.0000.0001 or 020000000001. */
static bool parse_mac(const char *text, pks_u128 *value)
{
    g_auto(GStrv) groups = g_strsplit_set(text, ":-.", -1);
    guint count = g_strv_length(groups);
    if (count != 1 && count != 3 && count != PKS_MAC_BYTES)
        return false;
    size_t group_digits = 2 * PKS_MAC_BYTES / count;
    *value = 0;
    for (char **group = groups; *group; group++) {
        size_t digits = strlen(*group);
        if (digits != group_digits && !(count == PKS_MAC_BYTES && digits == 1))
            return false;
        if (strspn(*group, "0123456789abcdefABCDEF") != digits)
            return false;
        *value = *value << (4 * group_digits) | g_ascii_strtoull(*group, NULL, 16);
    }
    return true;
}

static bool parse_ip(int family, const char *text, uint8_t *address, GError **error)
{
    if (inet_pton(family, text, address) == 1)
        return true;
    return pks_fail_input(error, "'%s' is not %s", text,
                          family == AF_INET ? "an IPv4 address such as 198.18.0.1"
                                            : "an IPv6 address such as 2001:2::1");
}

bool pks_field_parse(const pks_field *field, const char *text, pks_u128 *value, GError **error)
{
    uint8_t address[16];
    switch (field->kind) {
    case PKS_KIND_MAC:
        return parse_mac(text, value) ||
               pks_fail_input(error, "'%s' is not a MAC address such as 02:00:00:00:00:01", text);
    case PKS_KIND_IPV4:
    case PKS_KIND_IPV6:
        if (!parse_ip(field->kind == PKS_KIND_IPV4 ? AF_INET : AF_INET6, text, address, error))
            return false;
        *value = pks_bits_get(address, (pks_place){0, field->bit_width});
        return true;
    default:
        return parse_number(field, text, value, error);
    }
}

char *pks_field_format(const pks_field *field, pks_u128 value)
{
    uint8_t bytes[16] = {0};
    char text[INET6_ADDRSTRLEN];
    pks_bits_set(bytes, (pks_place){0, field->bit_width}, value);
    switch (field->kind) {
    case PKS_KIND_MAC:
        return g_strdup(pks_format_mac(bytes).text);
    case PKS_KIND_IPV4:
    case PKS_KIND_IPV6:
        return g_strdup(
            inet_ntop(field->kind == PKS_KIND_IPV4 ? AF_INET : AF_INET6, bytes, text, sizeof text));
    default:
        break;
    }
    value &= pks_bits_mask(field->bit_width);
    int digits = (field->bit_width + 3) / 4;
    if (field->bit_width > 64)
        return g_strdup_printf("0x%0*" PRIx64 "%016" PRIx64, digits - 16, (uint64_t)(value >> 64),
                               (uint64_t)value);
    if (field->kind == PKS_KIND_HEX)
        return g_strdup_printf("0x%0*" PRIx64, digits, (uint64_t)value);
    return g_strdup_printf("%" PRIu64, (uint64_t)value * MAX(field->unit, 1));
}

GBytes *pks_hex_parse(const char *text, GError **error)
{
    static const char separators[] = ": \t\r\n";
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    for (const char *at = text + strspn(text, separators); *at; at += strspn(at, separators)) {
        at += has_hex_prefix(at) && at[2] ? 2 : 0;
        if (!g_ascii_isxdigit(at[0]) || !g_ascii_isxdigit(at[1])) {
            pks_fail_input(error, "'%.40s%s' is not hex at character %td; write two digits for each byte",
                           text, strlen(text) > 40 ? "..." : "",
                           at - text + 1 + g_ascii_isxdigit(at[0]) * !!at[1]);
            return NULL;
        }
        uint8_t byte = (uint8_t)(g_ascii_xdigit_value(at[0]) << 4 | g_ascii_xdigit_value(at[1]));
        g_byte_array_append(bytes, &byte, 1);
        at += 2;
    }
    return g_byte_array_free_to_bytes(g_steal_pointer(&bytes));
}

char *pks_hex_format(const uint8_t *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    char *text = g_malloc0(2 * size + 1);
    for (size_t i = 0; i < size; i++) {
        text[2 * i] = digits[bytes[i] >> 4];
        text[2 * i + 1] = digits[bytes[i] & 15];
    }
    return text;
}

static int list_family(const pks_field *field)
{
    return field->notation == PKS_BYTES_IPV4_LIST ? AF_INET : AF_INET6;
}

static guint address_bytes(int family)
{
    return family == AF_INET ? 4 : 16;
}

static bool parse_addresses(int family, const char *text, GByteArray *bytes, GError **error)
{
    g_auto(GStrv) items = g_strsplit_set(text, "+ ", -1);
    for (char **item = items; *item; item++) {
        uint8_t address[16];
        if (!parse_ip(family, *item, address, error))
            return false;
        g_byte_array_append(bytes, address, address_bytes(family));
    }
    return true;
}

static bool parse_domain_name(const char *text, GByteArray *bytes, GError **error)
{
    for (const char *at = strcmp(text, ".") == 0 ? "" : text; *at; at += *at == '.') {
        size_t length = strcspn(at, ".");
        if (length == 0 || length > MAX_LABEL_BYTES || bytes->len + length + 2 > MAX_DOMAIN_NAME_BYTES)
            return pks_fail_input(error, "'%s' is not a domain name; use labels of 1 to 63 bytes, 253 in all",
                                  text);
        g_byte_array_append(bytes, &(uint8_t){(uint8_t)length}, 1);
        g_byte_array_append(bytes, (const uint8_t *)at, (guint)length);
        at += length;
    }
    g_byte_array_append(bytes, &(uint8_t){0}, 1);
    return true;
}

GBytes *pks_field_parse_bytes(const pks_field *field, const char *text, GError **error)
{
    bool is_name = field->notation == PKS_BYTES_DOMAIN_NAME;
    if (field->notation == PKS_BYTES_HEX || (has_hex_prefix(text) && !strchr(text, '.')))
        return pks_hex_parse(text, error);
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    if (is_name ? !parse_domain_name(text, bytes, error)
                : !parse_addresses(list_family(field), text, bytes, error))
        return NULL;
    return g_byte_array_free_to_bytes(g_steal_pointer(&bytes));
}

static bool format_addresses(int family, const uint8_t *bytes, size_t size, GString *text)
{
    if (size % address_bytes(family))
        return false;
    for (size_t at = 0; at < size; at += address_bytes(family)) {
        char address[INET6_ADDRSTRLEN];
        g_string_append_printf(text, at ? "+%s" : "%s",
                               inet_ntop(family, bytes + at, address, sizeof address));
    }
    return true;
}

/* Only plain host names, which no value form can be mistaken for. */
static bool format_domain_name(const uint8_t *bytes, size_t size, GString *text)
{
    size_t at = 0;
    for (; at < size && bytes[at]; at += bytes[at] + 1u) {
        if (bytes[at] > MAX_LABEL_BYTES || at + bytes[at] >= size)
            return false;
        g_string_append(text, at ? "." : "");
        for (size_t i = at + 1; i <= at + bytes[at]; i++) {
            if (!g_ascii_isalnum(bytes[i]) && bytes[i] != '-' && bytes[i] != '_')
                return false;
            g_string_append_c(text, (char)bytes[i]);
        }
    }
    if (!strchr(text->str, '.'))
        g_string_append_c(text, '.');
    return at + 1 == size && size <= MAX_DOMAIN_NAME_BYTES;
}

char *pks_field_format_bytes(const pks_field *field, const uint8_t *bytes, size_t size)
{
    if (field->notation == PKS_BYTES_HEX)
        return pks_hex_format(bytes, size);
    g_autoptr(GString) text = g_string_new(NULL);
    if (field->notation == PKS_BYTES_DOMAIN_NAME ? format_domain_name(bytes, size, text)
                                                 : format_addresses(list_family(field), bytes, size, text))
        return g_strdup(text->str);
    g_autofree char *hex = pks_hex_format(bytes, size);
    return g_strconcat("0x", hex, NULL);
}
