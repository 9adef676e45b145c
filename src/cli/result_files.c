#include "result_files.h"

#include <sys/stat.h>

#include "capture/output.h"
#include "capture/reader.h"
#include "plan/paths.h"

struct cli_result_files {
    const cli_result_kind *kinds;
    GPtrArray *outputs; /* one for each kind; NULL where the plan names no file */
};

/* Devices and pipes are written in place, so sharing one loses nothing. */
static bool is_same_file(const char *one, const char *other)
{
    struct stat a, b;
    if (stat(one, &a) == 0)
        return S_ISREG(a.st_mode) && stat(other, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
    g_autofree char *first = g_canonicalize_filename(one, NULL);
    g_autofree char *second = g_canonicalize_filename(other, NULL);
    return g_str_equal(first, second);
}

/* `path` is one inside a value of the plan, or NULL. */
static bool names(const pks_plan *plan, const char *path, const char *file)
{
    g_autofree char *resolved = path ? pks_path_resolve(path, path, plan->base_dir) : NULL;
    return resolved && is_same_file(file, resolved);
}

static bool is_input(const pks_plan *plan, const char *const *inputs, const char *file)
{
    for (; inputs && *inputs; inputs++)
        if (is_same_file(file, g_str_equal(*inputs, "-") ? "/dev/stdin" : *inputs))
            return true;
    for (guint i = 0; i < plan->streams->len; i++) {
        const GPtrArray *settings = ((const pks_stream *)plan->streams->pdata[i])->settings;
        for (guint k = 0; k < settings->len; k++) {
            const pks_entry *setting = settings->pdata[k];
            if (names(plan, pks_path_in_setting(setting->key, setting->value), file))
                return true;
        }
    }
    return plan->path && is_same_file(file, plan->path);
}

bool cli_check_result_file(const pks_plan *plan, const char *option, const char *const *inputs,
                           GError **error)
{
    g_autofree char *file = pks_plan_path(plan, option);
    if (!file || g_str_equal(file, "-"))
        return true;
    if (pks_capture_is_at(file))
        return pks_fail_input(error, "--%s %s would replace a capture; name another file", option, file);
    if (is_input(plan, inputs, file))
        return pks_fail_input(error, "--%s %s would replace an input; name another file", option, file);
    for (guint i = 0; i < plan->options->len; i++) {
        const pks_entry *other = plan->options->pdata[i];
        if (!g_str_equal(other->key, option) &&
            names(plan, pks_path_in_option(pks_plan_option(plan, other->key), other->value), file))
            return pks_fail_input(error, "--%s and --%s both name %s; give each a file of its own", option,
                                  other->key, file);
    }
    return true;
}

cli_result_files *cli_result_files_open(const pks_plan *plan, const cli_result_kind *kinds,
                                        const char *const *inputs, GError **error)
{
    g_autoptr(cli_result_files) files = g_new(cli_result_files, 1);
    *files = (cli_result_files){kinds, g_ptr_array_new_with_free_func((GDestroyNotify)pks_output_free)};
    for (const cli_result_kind *kind = kinds; kind->option; kind++) {
        g_autofree char *path = pks_plan_path(plan, kind->option);
        pks_output *output = NULL;
        if (!cli_check_result_file(plan, kind->option, inputs, error) ||
            (path && !(output = pks_output_open(path, error))))
            return NULL;
        g_ptr_array_add(files->outputs, output);
    }
    return g_steal_pointer(&files);
}

bool cli_result_files_save(cli_result_files *files, const json_t *report, GError **error)
{
    bool is_saved = true;
    for (guint i = 0; i < files->outputs->len; i++) {
        pks_output *output = files->outputs->pdata[i];
        g_autofree char *text = output ? files->kinds[i].render(report) : NULL;
        GError **first = is_saved ? error : NULL;
        is_saved &= !text ||
                    (pks_output_write(output, text, strlen(text), first) && pks_output_commit(output, first));
    }
    return is_saved;
}

void cli_result_files_free(cli_result_files *files)
{
    if (files)
        g_ptr_array_unref(files->outputs);
    g_free(files);
}
