/* Finds the DPDK module. No option or environment variable has a say in where. */
#include <gmodule.h>
#include <string.h>

#include "config.h"
#include "host/privilege.h"
#include "port/dpdk/dpdk.h"
#include "port/dpdk/module.h"

/* Where the module is if the program's folder is `bin_folder` and the two were moved together. */
static char *moved_module_path(const char *bin_folder)
{
    g_autofree char *installed = g_strdup(PKS_BIN_DIR);
    g_autoptr(GString) up = g_string_new(".");
    for (;;) {
        size_t length = strlen(installed);
        if (length <= 1 || (g_str_has_prefix(PKS_MODULE_DIR, installed) && PKS_MODULE_DIR[length] == '/'))
            return g_build_filename(bin_folder, up->str, &PKS_MODULE_DIR[length], PKS_DPDK_MODULE_FILE, NULL);
        *strrchr(installed, '/') = '\0';
        g_string_append(up, "/..");
    }
}

/* With file capabilities only the built-in folder counts: a hard link would let the caller pick the rest. */
static char *find_module(void)
{
    g_autoptr(GPtrArray) places = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    if (program && !pks_privilege_is_elevated()) {
        g_autofree char *folder = g_path_get_dirname(program);
        g_ptr_array_add(places, moved_module_path(folder));
        if (g_str_has_suffix(folder, "/src/cli")) /* a build tree */
            g_ptr_array_add(places,
                            g_build_filename(folder, "../core/port/dpdk/module", PKS_DPDK_MODULE_FILE, NULL));
    }
    g_ptr_array_add(places, g_build_filename(PKS_MODULE_DIR, PKS_DPDK_MODULE_FILE, NULL));
    for (guint i = 0; i < places->len; i++)
        if (g_file_test(places->pdata[i], G_FILE_TEST_IS_REGULAR))
            return g_ptr_array_steal_index(places, i);
    return NULL;
}

bool pks_dpdk_is_available(void)
{
    g_autofree char *path = find_module();
    return path != NULL;
}

static bool load(const pks_dpdk_module **exports, GError **error)
{
    g_autofree char *path = find_module();
    if (!path)
        return pks_fail_system(error,
                               "dpdk: ports need %s/%s, which is missing; install pktsmith-dpdk, or build "
                               "with libdpdk-dev installed",
                               PKS_MODULE_DIR, PKS_DPDK_MODULE_FILE);
    /* Its symbols are global, because DPDK's drivers look for DPDK's libraries among them. */
    GModule *module = g_module_open(path, 0);
    if (!module || !g_module_symbol(module, PKS_DPDK_MODULE_SYMBOL, (gpointer *)exports))
        return pks_fail_system(error, "cannot load the DPDK module: %s; reinstall pktsmith-dpdk and DPDK",
                               g_module_error());
    g_module_make_resident(module);
    if (!g_str_equal((*exports)->version, PKS_VERSION))
        return pks_fail_system(error, "%s belongs to pktsmith %s, not %s; install the matching pktsmith-dpdk",
                               path, (*exports)->version, PKS_VERSION);
    return true;
}

const pks_dpdk_module *pks_dpdk_module_load(GError **error)
{
    const pks_dpdk_module *exports = NULL;
    return load(&exports, error) ? exports : NULL;
}
