#include "address_list.h"

#include <errno.h>
#include <glib/gstdio.h>

#include "capture/output.h"

#define BOOK_GROUP "address-book"

enum {
    BOOK_VERSION = 1
};

static const char *const part_keys[GUI_ADDRESS_PARTS] = {"name", "mac", "ipv4", "ipv6"};

static void free_address(void *data)
{
    gui_address *address = data;
    for (size_t i = 0; address && i < GUI_ADDRESS_PARTS; i++)
        g_free(address->parts[i]);
    g_free(address);
}

GPtrArray *gui_addresses_new(void)
{
    return g_ptr_array_new_with_free_func(free_address);
}

gui_address *gui_addresses_add(GPtrArray *addresses)
{
    gui_address *address = g_new(gui_address, 1);
    for (size_t i = 0; i < GUI_ADDRESS_PARTS; i++)
        address->parts[i] = g_strdup("");
    g_ptr_array_add(addresses, address);
    return address;
}

bool gui_address_set(gui_address *address, gui_address_part part, const char *text, GError **error)
{
    static const char *const field_names[GUI_ADDRESS_PARTS] = {NULL, "eth.dst", "ip.dst", "ipv6.dst"};
    g_autofree char *plain = g_strstrip(g_strdup(text));
    const pks_field *field = *plain && field_names[part] ? pks_field_find(field_names[part]) : NULL;
    pks_u128 value;
    if (field && !pks_field_parse(field, plain, &value, error))
        return false;
    g_free(address->parts[part]);
    address->parts[part] = field ? pks_field_format(field, value) : g_steal_pointer(&plain);
    return true;
}

static char *identity(const gui_address *address)
{
    char *const *parts = address->parts;
    return g_strjoin("\n", parts[0], parts[1], parts[2], parts[3], NULL);
}

guint gui_addresses_merge(GPtrArray *addresses, GPtrArray *more)
{
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    guint count_before = addresses->len;
    for (guint i = 0; i < addresses->len; i++)
        g_hash_table_add(known, identity(addresses->pdata[i]));
    for (guint i = 0; i < more->len; i++)
        if (g_hash_table_add(known, identity(more->pdata[i])))
            g_ptr_array_add(addresses, g_steal_pointer(&more->pdata[i]));
    return addresses->len - count_before;
}

/* Takes the cell at *line, and leaves *line after its comma, or NULL. A spreadsheet quotes a cell that holds
 * a comma or a quote; any other quote is part of the text. */
static char *take_cell(const char **line)
{
    const char *start = *line + strspn(*line, " \t"), *end = start;
    g_autoptr(GString) text = g_string_new(NULL);
    if (*start == '"')
        for (end++; *end && (*end != '"' || *++end == '"'); end++)
            g_string_append_c(text, *end);
    end += strspn(end, " \t");
    if (*start != '"' || (*end && *end != ',')) {
        end = start + strcspn(start, ",");
        g_string_append_len(g_string_truncate(text, 0), start, end - start);
    }
    *line = *end ? end + 1 : NULL;
    return g_strstrip(g_strdup(text->str));
}

static bool is_blank(const char *line)
{
    return !line[strspn(line, ", \t\"")];
}

static bool parse_packeth_line(GPtrArray *addresses, const char *line, GError **error)
{
    static const gui_address_part columns[] = {GUI_ADDRESS_IPV4, GUI_ADDRESS_IPV6, GUI_ADDRESS_MAC,
                                               GUI_ADDRESS_NAME};
    if (line[*line == '"'] == '#' || is_blank(line))
        return true;
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    bool is_heading = true;
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
        if (!line)
            return pks_fail_input(error,
                                  "write IPv4,IPv6,MAC,name with all three commas, or start a note with #");
        g_ptr_array_add(cells, take_cell(&line));
        is_heading &= g_ascii_strcasecmp(cells->pdata[i], part_keys[columns[i]]) == 0;
    }
    if (line && !is_blank(line))
        return pks_fail_input(error,
                              "'%.40s' could be a fifth column or more of the name; remove it, or put the "
                              "whole name in double quotes",
                              line);
    if (is_heading)
        return true;
    if (addresses->len == GUI_MAX_ADDRESSES)
        return pks_fail_input(error, "there are more than %d addresses; split the file", GUI_MAX_ADDRESSES);
    gui_address *address = gui_addresses_add(addresses);
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
        if (!gui_address_set(address, columns[i], cells->pdata[i], error))
            return false;
    return true;
}

GPtrArray *gui_addresses_parse_packeth(const char *text, size_t length, GError **error)
{
    if (!g_utf8_validate_len(text, length, NULL)) {
        g_set_error(error, PKS_ERROR, PKS_ERROR_INPUT, "it is not UTF-8 text; save it as UTF-8");
        return NULL;
    }
    g_autofree char *copy = g_strndup(text, length);
    const char *start = g_str_has_prefix(copy, "\xef\xbb\xbf") ? copy + 3 : copy;
    g_auto(GStrv) lines = g_regex_split_simple("\\R", start, 0, 0);
    g_autoptr(GPtrArray) addresses = gui_addresses_new();
    for (guint i = 0; lines[i]; i++) {
        if (!parse_packeth_line(addresses, g_strstrip(lines[i]), error)) {
            g_prefix_error(error, "line %u: ", i + 1);
            return NULL;
        }
    }
    return g_steal_pointer(&addresses);
}

GPtrArray *gui_addresses_import(const char *path, GError **error)
{
    GStatBuf facts;
    if (g_stat(path, &facts) == 0 &&
        (!S_ISREG(facts.st_mode) || facts.st_size > GUI_MAX_ADDRESS_FILE_BYTES)) {
        g_set_error(error, PKS_ERROR, PKS_ERROR_INPUT,
                    "%s is not an address list: that is a file of at most %d MiB", path,
                    GUI_MAX_ADDRESS_FILE_BYTES >> 20);
        return NULL;
    }
    g_autofree char *text = NULL;
    size_t length;
    if (!g_file_get_contents(path, &text, &length, error))
        return NULL;
    GPtrArray *addresses = gui_addresses_parse_packeth(text, length, error);
    g_prefix_error(error, "%s: ", path);
    return addresses;
}

static char *book_path(void)
{
    return g_build_filename(g_get_user_config_dir(), "pktsmith", "addresses.ini", NULL);
}

static bool read_book(GKeyFile *file, GPtrArray *addresses, GError **error)
{
    if (g_key_file_get_integer(file, BOOK_GROUP, "version", NULL) != BOOK_VERSION)
        return pks_fail_input(error,
                              "it is not a version %d address book; use a newer pktsmith, or move it away",
                              BOOK_VERSION);
    g_auto(GStrv) groups = g_key_file_get_groups(file, NULL);
    for (char **group = groups; *group; group++) {
        gui_address *address = g_str_equal(*group, BOOK_GROUP) ? NULL : gui_addresses_add(addresses);
        for (gui_address_part part = 0; address && part < GUI_ADDRESS_PARTS; part++) {
            g_autofree char *text = g_key_file_get_string(file, *group, part_keys[part], NULL);
            if (text && !gui_address_set(address, part, text, error))
                return false;
        }
    }
    return true;
}

GPtrArray *gui_addresses_load(GError **error)
{
    g_autofree char *path = book_path();
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_autoptr(GPtrArray) addresses = gui_addresses_new();
    if (g_file_test(path, G_FILE_TEST_EXISTS) &&
        !(g_key_file_load_from_file(file, path, G_KEY_FILE_NONE, error) &&
          read_book(file, addresses, error))) {
        g_prefix_error(error, "%s: ", path);
        return NULL;
    }
    return g_steal_pointer(&addresses);
}

bool gui_addresses_save(const GPtrArray *addresses, GError **error)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_key_file_set_integer(file, BOOK_GROUP, "version", BOOK_VERSION);
    for (guint i = 0; i < addresses->len; i++) {
        const gui_address *address = addresses->pdata[i];
        g_autofree char *group = g_strdup_printf("address %u", i + 1);
        for (size_t part = 0; part < GUI_ADDRESS_PARTS; part++)
            if (*address->parts[part])
                g_key_file_set_string(file, group, part_keys[part], address->parts[part]);
    }
    g_autofree char *path = book_path();
    g_autofree char *folder = g_path_get_dirname(path);
    if (g_mkdir_with_parents(folder, 0700) != 0)
        return pks_fail_system(error, "cannot make %s: %s", folder, g_strerror(errno));
    gsize length;
    g_autofree char *text = g_key_file_to_data(file, &length, NULL);
    return pks_output_save(path, text, length, error);
}
