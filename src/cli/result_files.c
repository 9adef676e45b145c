#include "result_files.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/output.h"
#include "capture/reader.h"
#include "plan/paths.h"
#include "report/acceptance/acceptance.h"
#include "report/document/formats.h"

typedef struct {
    char *(*render)(const json_t *report);
    pks_format *format; /* in its place */
    pks_output *output;
    char *draft_path; /* NULL if it is written in place */
} result_file;

struct cli_result_files {
    GArray *files;
    GThreadPool *drafter; /* NULL before the first draft */
    gint is_drafting;
    GError *draft_error; /* the drafter's while it is drafting */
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

static char *path_of(const pks_plan *plan, const pks_entry *entry)
{
    return pks_path_resolve(entry->value, pks_path_in_option(pks_plan_option(plan, entry->key), entry->value),
                            plan->base_dir);
}

static bool check_entry(const pks_plan *plan, const pks_entry *entry, const char *const *inputs,
                        GError **error)
{
    g_autofree char *file = path_of(plan, entry);
    const char *option = entry->key;
    if (g_str_equal(file, "-"))
        return true;
    if (pks_capture_is_at(file))
        return pks_fail_input(error, "--%s %s would replace a capture; name another file", option, file);
    if (is_input(plan, inputs, file))
        return pks_fail_input(error, "--%s %s would replace an input; name another file", option, file);
    for (guint i = 0; i < plan->options->len; i++) {
        const pks_entry *other = plan->options->pdata[i];
        if (other != entry &&
            names(plan, pks_path_in_option(pks_plan_option(plan, other->key), other->value), file))
            return pks_fail_input(error, "--%s and --%s both name %s; give each a file of its own", option,
                                  other->key, file);
    }
    return true;
}

static bool check_option(const pks_plan *plan, const char *option, const char *const *inputs, GError **error)
{
    for (guint i = 0; i < plan->options->len; i++) {
        const pks_entry *entry = plan->options->pdata[i];
        if (g_str_equal(entry->key, option) && !check_entry(plan, entry, inputs, error))
            return false;
    }
    return true;
}

static bool open_kind(GArray *files, const pks_plan *plan, const cli_result_kind *kind, GError **error)
{
    for (guint i = 0; i < plan->options->len; i++) {
        const pks_entry *entry = plan->options->pdata[i];
        if (!g_str_equal(entry->key, kind->option))
            continue;
        g_autofree char *path = path_of(plan, entry);
        result_file file = {.render = kind->render};
        if ((!kind->render && !(file.format = pks_format_of(path, error))) ||
            !(file.output = pks_output_open(path, error)))
            return false;
        file.draft_path = pks_output_is_in_place(file.output) ? NULL : g_strdup(path);
        g_array_append_val(files, file);
    }
    return true;
}

static void clear_file(void *file)
{
    pks_output_free(((result_file *)file)->output);
    g_free(((result_file *)file)->draft_path);
}

cli_result_files *cli_result_files_open(const pks_plan *plan, const cli_result_kind *kinds,
                                        const char *const *inputs, GError **error)
{
    g_autoptr(cli_result_files) files = g_new(cli_result_files, 1);
    *files = (cli_result_files){.files = g_array_new(false, false, sizeof(result_file))};
    g_array_set_clear_func(files->files, clear_file);
    for (const cli_result_kind *kind = kinds; kind->option; kind++)
        if (!check_option(plan, kind->option, inputs, error))
            return NULL;
    for (const cli_result_kind *kind = kinds; kind->option; kind++)
        if (!open_kind(files->files, plan, kind, error))
            return NULL;
    return g_steal_pointer(&files);
}

static GBytes *render(const result_file *file, const json_t *report, const pks_document *document,
                      GPtrArray *warnings, GError **error)
{
    if (file->render) {
        char *text = file->render(report);
        return g_bytes_new_take(text, strlen(text));
    }
    return file->format(document, warnings, error);
}

/* Once there are drafts, each save opens its file anew, since only then is it synced before it replaces one.
 */
static bool save_files(const cli_result_files *files, const json_t *report, const pks_document *document,
                       bool is_draft, GPtrArray *warnings, GError **error)
{
    g_autoptr(pks_document) own = NULL;
    bool is_saved = true;
    for (guint i = 0; i < files->files->len; i++) {
        const result_file *file = &g_array_index(files->files, result_file, i);
        if (is_draft && !file->draft_path)
            continue;
        if (file->format && !document)
            document = own = pks_acceptance_document(report);
        GError **first = is_saved ? error : NULL;
        g_autoptr(GBytes) bytes = render(file, report, document, warnings, first);
        gsize size = 0;
        const void *data = bytes ? g_bytes_get_data(bytes, &size) : NULL;
        if (files->drafter && file->draft_path)
            is_saved &= bytes && pks_output_save(file->draft_path, data, size, first);
        else
            is_saved &= bytes && pks_output_write(file->output, data, size, first) &&
                        pks_output_commit(file->output, first);
    }
    return is_saved;
}

bool cli_result_files_take_drafts(const cli_result_files *files)
{
    for (guint i = 0; i < files->files->len; i++)
        if (g_array_index(files->files, result_file, i).draft_path)
            return true;
    return false;
}

/* It gives way to the threads that send and receive. */
static void write_draft(void *report, void *context)
{
    cli_result_files *files = context;
    setpriority(PRIO_PROCESS, (id_t)gettid(), PRIO_MAX);
    save_files(files, report, NULL, true, NULL, &files->draft_error);
    json_decref(report);
    g_atomic_int_set(&files->is_drafting, false);
}

void cli_result_files_draft(cli_result_files *files, json_t *report, GPtrArray *warnings)
{
    if (!g_atomic_int_compare_and_exchange(&files->is_drafting, false, true)) {
        json_decref(report);
        return;
    }
    if (files->draft_error)
        pks_warn(warnings, "the report so far was not saved: %s", files->draft_error->message);
    g_clear_error(&files->draft_error);
    files->drafter = files->drafter ?: g_thread_pool_new(write_draft, files, 1, true, NULL);
    g_thread_pool_push(files->drafter, report, NULL);
}

static bool save_last(cli_result_files *files, const json_t *report, const pks_document *document,
                      GError **error)
{
    while (g_atomic_int_get(&files->is_drafting))
        g_usleep(G_TIME_SPAN_MILLISECOND);
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    bool is_saved = save_files(files, report, document, false, warnings, error);
    cli_print_warnings(warnings, &(guint){0});
    return is_saved;
}

bool cli_result_files_save(cli_result_files *files, const json_t *report, GError **error)
{
    return save_last(files, report, NULL, error);
}

bool cli_result_files_save_document(cli_result_files *files, const pks_document *document, GError **error)
{
    return save_last(files, NULL, document, error);
}

void cli_result_files_free(cli_result_files *files)
{
    if (!files)
        return;
    if (files->drafter)
        g_thread_pool_free(files->drafter, false, true);
    g_clear_error(&files->draft_error);
    g_array_unref(files->files);
    g_free(files);
}
