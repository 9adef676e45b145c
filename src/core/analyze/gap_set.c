#include "analyze/gap_set.h"

#include <glob.h>

#include "capture/reader.h"

typedef struct {
    uint64_t start_ns;
    const char *path;
} member;

static bool add_folder(GPtrArray *paths, const char *folder, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GDir) entries = g_dir_open(folder, 0, &cause);
    if (!entries)
        return pks_fail_input(error, "%s", cause->message);
    guint before = paths->len;
    for (const char *name; (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (*name != '.' && g_file_test(path, G_FILE_TEST_IS_REGULAR))
            g_ptr_array_add(paths, g_steal_pointer(&path));
    }
    return paths->len > before ||
           pks_fail_input(error, "the folder %s holds no files; name a capture", folder);
}

static bool add_source(GPtrArray *paths, const char *source, GError **error)
{
    if (g_str_equal(source, "-") || g_file_test(source, G_FILE_TEST_EXISTS)) {
        if (g_file_test(source, G_FILE_TEST_IS_DIR))
            return add_folder(paths, source, error);
        g_ptr_array_add(paths, g_strdup(source));
        return true;
    }
    glob_t matches;
    bool is_found = glob(source, 0, NULL, &matches) == 0;
    for (size_t i = 0; is_found && i < matches.gl_pathc; i++)
        g_ptr_array_add(paths, g_strdup(matches.gl_pathv[i]));
    globfree(&matches);
    return is_found || pks_fail_input(error, "cannot open %s: No such file or directory", source);
}

static int compare_members(const void *left, const void *right)
{
    const member *a = left, *b = right;
    return a->start_ns != b->start_ns ? (a->start_ns > b->start_ns ? 1 : -1) : strverscmp(a->path, b->path);
}

/* A pipe cannot be looked into and then read again. */
static bool are_all_files(const GPtrArray *paths)
{
    for (guint i = 0; i < paths->len; i++)
        if (!g_file_test(paths->pdata[i], G_FILE_TEST_IS_REGULAR))
            return false;
    return true;
}

static GPtrArray *sort_by_start(const GPtrArray *paths, bool *is_incomplete, GPtrArray *warnings,
                                GError **error)
{
    g_autoptr(GArray) members = g_array_new(false, false, sizeof(member));
    g_autoptr(GError) first_failure = NULL;
    guint failures = 0;
    for (guint i = 0; i < paths->len; i++) {
        GError **failure = first_failure ? NULL : &first_failure;
        g_autoptr(GError) cause = NULL;
        g_autoptr(pks_capture_reader) reader = pks_capture_open(paths->pdata[i], NULL, NULL, &cause);
        pks_record first;
        if (reader && pks_capture_next(reader, &first, &cause))
            g_array_append_vals(members, &(member){first.time_ns, paths->pdata[i]}, 1);
        failures += cause != NULL;
        if (cause)
            g_propagate_error(failure, g_steal_pointer(&cause));
    }
    if (first_failure && members->len == 0) {
        g_propagate_error(error, g_steal_pointer(&first_failure));
        return NULL;
    }
    *is_incomplete = first_failure;
    if (first_failure)
        pks_warn(warnings, "left out %u of %u files: %s", failures, paths->len, first_failure->message);

    g_array_sort(members, compare_members);
    GPtrArray *sorted = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < members->len; i++)
        g_ptr_array_add(sorted, g_strdup(g_array_index(members, member, i).path));
    return sorted;
}

GPtrArray *pks_capture_set_list(const char *const *sources, bool *is_incomplete, GPtrArray *warnings,
                                GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (; *sources; sources++)
        if (!add_source(paths, *sources, error))
            return NULL;
    return paths->len > 1 && are_all_files(paths) ? sort_by_start(paths, is_incomplete, warnings, error)
                                                  : g_steal_pointer(&paths);
}
