#include "port/dpdk/module/eal.h"

#include <glob.h>
#include <sched.h>

#include <rte_alarm.h>
#include <rte_dev.h>
#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_ethdev.h>

#define MEMORY_WITHOUT_HUGEPAGES_MB "512"

/* The EAL belongs to the process, and so does what we know of it. */
static struct {
    enum {
        EAL_UNTRIED,
        EAL_FAILED,
        EAL_VIRTUAL_ONLY,
        EAL_WITH_PCI,
    } state;
    bool is_open[RTE_MAX_ETHPORTS];
    GMutex log_lock;
    char first_log_line[200];
} eal;

static ssize_t keep_first_line(G_GNUC_UNUSED void *cookie, const char *text, size_t bytes)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&eal.log_lock);
    if (!eal.first_log_line[0]) {
        const char *end = memchr(text, '\n', bytes);
        g_snprintf(eal.first_log_line, sizeof eal.first_log_line, "%.*s",
                   (int)(end ? (size_t)(end - text) : bytes), text);
    }
    return (ssize_t)bytes;
}

void pks_eal_forget_log(void)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&eal.log_lock);
    eal.first_log_line[0] = '\0';
}

/* Without the "EAL: " and "function(): " that it starts with; "" if nothing was logged. */
static char *logged_cause(void)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&eal.log_lock);
    g_autoptr(GRegex) frills = g_regex_new("^([\\w()]+: ?)+|[.!\\s]+$", G_REGEX_RAW, 0, NULL);
    return g_regex_replace_literal(frills, eal.first_log_line, -1, 0, "", 0, NULL);
}

bool pks_eal_fail(const pks_dpdk_request *request, const char *action, int result, GError **error)
{
    g_autofree char *cause = logged_cause();
    bool needs_root = result == -EPERM || result == -EACCES || strstr(cause, g_strerror(EPERM)) ||
                      strstr(cause, g_strerror(EACCES));
    if (needs_root && geteuid() != 0)
        return pks_fail(error, PKS_ERROR_PRIVILEGE, "cannot %s %s: %s; run it with sudo", action,
                        request->name, cause[0] ? cause : rte_strerror(-result));
    return pks_fail_system(error, "cannot %s %s: %s; %s", action, request->name,
                           cause[0] ? cause : rte_strerror(-result),
                           result == -ENOMEM     ? "free some memory, or raise ulimit -v"
                           : request->is_virtual ? "check its arguments against the driver's guide"
                                                 : "see dmesg, and check that no other program is using it");
}

/* Distributions ship each driver as a plugin in a package of its own. */
static bool is_plugin_missing(const char *plugin)
{
    g_autofree char *pattern = g_strdup_printf("%s/librte_%s.so*", RTE_EAL_PMD_PATH, plugin);
    glob_t found = {0};
    bool is_missing = glob(pattern, 0, NULL, &found) == GLOB_NOMATCH;
    globfree(&found);
    return is_missing;
}

/* Debian names the package for the plugin and the ABI, which each November's release takes from the next
 * year. */
static bool fail_for_plugin(const pks_dpdk_request *request, const char *plugin, GError **error)
{
    g_autofree char *package = g_strdelimit(g_strdup(plugin), "_", '-');
    bool is_typed = request->is_virtual && plugin == request->driver;
    return pks_fail_system(error,
                           "%s needs DPDK's %s driver, which is not installed; %srun: sudo apt install "
                           "librte-%s%s%d",
                           request->name, plugin, is_typed ? "check the name, or " : "", package,
                           g_ascii_isdigit(plugin[strlen(plugin) - 1]) ? "-" : "",
                           RTE_VER_YEAR + (RTE_VER_MONTH == 11));
}

/* Drivers give one result for every failure, but errno shows whether the system had a part in it. A missing
 * file is the user's to name again, while a missing socket is a peer that is not running. */
static bool blames_arguments(const pks_dpdk_request *request, int system_failure)
{
    return system_failure == 0 || system_failure == EINVAL || system_failure == ERANGE ||
           (system_failure == ENOENT && !request->has_ring_peer);
}

/* Of a key or a card that no driver knows, DPDK logs nothing, or only that it was not attached. */
static bool is_explained(void)
{
    g_autofree char *cause = logged_cause();
    return cause[0] && !g_str_has_prefix(cause, "Driver cannot attach");
}

static bool fail_for_arguments(const pks_dpdk_request *request, GError **error)
{
    g_autofree char *cause = logged_cause();
    return pks_fail_input(error, "cannot open %s: %s; check its arguments against the driver's guide",
                          request->name, is_explained() ? cause : "the driver refused an argument");
}

static GStrv eal_arguments(const pks_dpdk_request *request)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autofree char *lcores = g_strdup_printf("--lcores=0@%d", sched_getcpu());
    g_strv_builder_add_many(words, "pktsmith", lcores, "--no-telemetry", "--log-level=*:error", NULL);
    /* A PCI device is named at once, since the EAL picks its kind of DMA address to suit it. */
    if (request->is_virtual)
        g_strv_builder_add_many(words, "--no-pci", "--no-huge", "--no-shconf", "-m",
                                MEMORY_WITHOUT_HUGEPAGES_MB, NULL);
    else
        g_strv_builder_add_many(words, "--in-memory", "--allow", request->devargs, NULL);
    return g_strv_builder_end(words);
}

static void call(void *function)
{
    ((void (*)(void))function)();
}

static bool start_eal(const pks_dpdk_request *request, GError **error)
{
    FILE *log = fopencookie(NULL, "w", (cookie_io_functions_t){.write = keep_first_line});
    setvbuf(log, NULL, _IOLBF, 0);
    rte_openlog_stream(log);

    /* The EAL shuffles its arguments, pins the calling thread, and prints its fatal errors past the log. */
    g_auto(GStrv) arguments = eal_arguments(request);
    guint count = g_strv_length(arguments);
    g_autofree char **shuffled = g_memdup2(arguments, (count + 1) * sizeof *arguments);
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    FILE *terminal = stderr;
    stderr = log;
    int result = rte_eal_init((int)count, shuffled) < 0 ? -rte_errno : 0;
    stderr = terminal;
    sched_setaffinity(0, sizeof cpus, &cpus);

    eal.state = result < 0 ? EAL_FAILED : request->is_virtual ? EAL_VIRTUAL_ONLY : EAL_WITH_PCI;
    if (result < 0)
        return pks_eal_fail(request, "start DPDK for", result, error);
    rte_eal_alarm_set(1, call, (void *)request->drop_privilege);
    return true;
}

/* A device's ports need not carry its name. With an `interface_index` of 0, any of them will do. */
static bool find_port(const char *device, int interface_index, uint16_t *port_id)
{
    struct rte_eth_dev_info info;
    for (*port_id = 0; (*port_id = rte_eth_find_next(*port_id)) < RTE_MAX_ETHPORTS; ++*port_id)
        if (rte_eth_dev_info_get(*port_id, &info) == 0 && g_str_equal(rte_dev_name(info.device), device) &&
            (!interface_index || info.if_index == (unsigned)interface_index))
            return true;
    return false;
}

static bool check_pluggable(const pks_dpdk_request *request, GError **error)
{
    uint16_t port_id;
    if (eal.state == EAL_FAILED)
        return pks_eal_fail(request, "start DPDK for", -EALREADY, error);
    if (eal.state == EAL_VIRTUAL_ONLY && !request->is_virtual)
        return pks_fail_input(
            error,
            "%s needs hugepages, but DPDK was started without them for a virtual device; open the card first",
            request->name);
    if (eal.state != EAL_UNTRIED && find_port(request->device, request->interface_index, &port_id) &&
        eal.is_open[port_id])
        return pks_fail_input(error, "%s is already open; give the second device another name",
                              request->name);

    const char *plugins[] = {"mempool_ring", request->is_virtual ? NULL : request->driver};
    for (size_t i = 0; i < G_N_ELEMENTS(plugins); i++)
        if (plugins[i] && is_plugin_missing(plugins[i]))
            return fail_for_plugin(request, plugins[i], error);
    return true;
}

bool pks_eal_plug(const pks_dpdk_request *request, uint16_t *port_id, GError **error)
{
    if (!check_pluggable(request, error))
        return false;
    bool is_first = eal.state == EAL_UNTRIED;
    pks_eal_forget_log();
    if (is_first && !start_eal(request, error))
        return false;

    int result = 0, system_failure = 0;
    /* A card's other port has brought this one with it. */
    if (request->is_virtual || (!is_first && !find_port(request->device, 0, port_id))) {
        pks_eal_forget_log();
        errno = 0;
        result = rte_dev_probe(request->devargs);
        system_failure = errno;
    }
    if (find_port(request->device, request->interface_index, port_id))
        return eal.is_open[*port_id] = true;
    /* -EFAULT is how DPDK says that no bus knows the name. */
    if (request->is_virtual && result == -EFAULT)
        return fail_for_plugin(request, request->driver, error);
    /* A driver that knew the card and failed has logged why. */
    if (!request->is_virtual && !request->driver && !is_explained() && (result == 0 || result == -ENOTSUP))
        return pks_fail_system(
            error, "no installed DPDK driver knows %s; run: sudo apt install librte-meta-net", request->name);
    if (request->is_virtual && blames_arguments(request, system_failure))
        return fail_for_arguments(request, error);
    return pks_eal_fail(request, "open", result < 0 && result != -1 ? result : -ENODEV, error);
}

static struct rte_device *device_of(uint16_t port_id)
{
    struct rte_eth_dev_info info;
    return rte_eth_dev_is_valid_port(port_id) && rte_eth_dev_info_get(port_id, &info) == 0 ? info.device
                                                                                           : NULL;
}

/* A device goes with the last of its ports that was open, and takes the unused ones along. */
void pks_eal_unplug(uint16_t port_id)
{
    struct rte_device *device = device_of(port_id);
    rte_eth_dev_close(port_id);
    eal.is_open[port_id] = false;
    if (!device)
        return;
    for (uint16_t other = 0; other < RTE_MAX_ETHPORTS; other++)
        if (eal.is_open[other] && device_of(other) == device)
            return;
    for (uint16_t other = 0; other < RTE_MAX_ETHPORTS; other++)
        if (device_of(other) == device)
            rte_eth_dev_close(other);
    rte_dev_remove(device);
}
