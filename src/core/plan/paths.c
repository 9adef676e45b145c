#include "plan/paths.h"

#include <stdlib.h>

#include "frame/frame.h"

static const char *unless_standard_stream(const char *path)
{
    return *path && strcmp(path, "-") != 0 ? path : NULL;
}

static const char *after_file_prefix(const char *value)
{
    static const char prefix[] = "file:";
    if (g_ascii_strncasecmp(value, prefix, strlen(prefix)) != 0)
        return NULL;
    return unless_standard_stream(value + strlen(prefix));
}

const char *pks_path_in_option(const pks_option *option, const char *value)
{
    if (option && (option->kind == PKS_VALUE_PATH || option->kind == PKS_VALUE_PATHS))
        return unless_standard_stream(value);
    return option && option->kind == PKS_VALUE_PORT ? after_file_prefix(value) : NULL;
}

const char *pks_path_in_setting(const char *key, const char *value)
{
    return g_ascii_strcasecmp(key, "payload") == 0 ? after_file_prefix(value) : NULL;
}

const char *pks_path_in_source(const char *source)
{
    return pks_stack_looks_like(source) ? NULL : unless_standard_stream(source);
}

static char *replace_path(const char *value, const char *path, const char *replacement)
{
    return g_strdup_printf("%.*s%s", (int)(path - value), value, replacement);
}

char *pks_path_resolve(const char *value, const char *path, const char *base_dir)
{
    if (!path || !base_dir || g_path_is_absolute(path) || strcmp(base_dir, ".") == 0)
        return g_strdup(value);
    g_autofree char *joined = g_build_filename(base_dir, path, NULL);
    return replace_path(value, path, joined);
}

/* With links followed, since ".." steps out of where a link leads. */
static char *real_folder(const char *folder)
{
    char *real = realpath(folder, NULL);
    return real ? real : g_canonicalize_filename(folder, NULL);
}

static char *make_absolute(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *real = real_folder(folder);
    return g_build_filename(real, name, NULL);
}

/* Stays absolute where the two share only the root: such files do not move together. */
static char *make_relative(const char *absolute, const char *folder)
{
    g_autofree char *real = real_folder(folder);
    g_autofree char *from = g_strconcat(real, "/", NULL);
    size_t shared = 0;
    for (size_t i = 0; from[i] && from[i] == absolute[i]; i++)
        if (from[i] == '/')
            shared = i + 1;
    if (shared <= 1)
        return g_strdup(absolute);
    GString *relative = g_string_new(NULL);
    for (const char *at = from + shared; *at; at++)
        if (*at == '/')
            g_string_append(relative, "../");
    g_string_append(relative, absolute + shared);
    if (!pks_path_in_source(relative->str))
        g_string_prepend(relative, "./");
    return g_string_free(relative, false);
}

char *pks_path_rebase(const char *value, const char *path, const char *from_dir, const char *to_dir)
{
    if (!path || (to_dir && g_strcmp0(from_dir, to_dir) == 0))
        return g_strdup(value);
    g_autofree char *resolved = pks_path_resolve(path, path, from_dir);
    g_autofree char *absolute = make_absolute(resolved);
    g_autofree char *moved = to_dir ? make_relative(absolute, to_dir) : g_strdup(absolute);
    /* A path typed as absolute stays so, unless the file is in or below the plan's folder. */
    if (g_path_is_absolute(path) && (g_path_is_absolute(moved) || g_str_has_prefix(moved, "../")))
        return g_strdup(value);
    return replace_path(value, path, moved);
}
