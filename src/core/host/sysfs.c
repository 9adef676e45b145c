#include "host/sysfs.h"

G_GNUC_PRINTF(2, 0) static char *make_path(const char *root, const char *format, va_list arguments)
{
    g_autofree char *relative = g_strdup_vprintf(format, arguments);
    return g_build_filename(root ? root : "/", relative, NULL);
}

/* Declares `path`, from the arguments of the calling function. */
#define DECLARE_PATH(root, format)                                                                           \
    va_list arguments;                                                                                       \
    va_start(arguments, format);                                                                             \
    g_autofree char *path = make_path(root, format, arguments);                                              \
    va_end(arguments)

static char *read_text(const char *path)
{
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : NULL;
}

char *pks_sysfs_text(const char *root, const char *path_format, ...)
{
    DECLARE_PATH(root, path_format);
    return read_text(path);
}

int64_t pks_sysfs_number(const char *root, const char *path_format, ...)
{
    DECLARE_PATH(root, path_format);
    g_autofree char *text = read_text(path);
    return text && g_ascii_isdigit(text[0]) ? g_ascii_strtoll(text, NULL, 0) : -1;
}

char *pks_sysfs_link_name(const char *root, const char *path_format, ...)
{
    DECLARE_PATH(root, path_format);
    g_autofree char *target = g_file_read_link(path, NULL);
    return target ? g_path_get_basename(target) : NULL;
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

char **pks_sysfs_list(const char *root, const char *path_format, ...)
{
    DECLARE_PATH(root, path_format);
    GPtrArray *names = g_ptr_array_new();
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        g_ptr_array_add(names, g_strdup(name));
    g_ptr_array_sort(names, compare_names);
    g_ptr_array_add(names, NULL);
    return (char **)g_ptr_array_free(names, false);
}

GBytes *pks_sysfs_bytes(const char *root, const char *path_format, ...)
{
    DECLARE_PATH(root, path_format);
    char *bytes;
    size_t size;
    return g_file_get_contents(path, &bytes, &size, NULL) ? g_bytes_new_take(bytes, size) : NULL;
}
