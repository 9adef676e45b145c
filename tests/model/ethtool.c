/* Preloaded, it answers ethtool for each interface NAME that has a file NAME.ethtool:
 *
 *     DRIVER LAG_MS
 *     BEFORE AFTER COUNTER      one a line
 *
 * A counter goes from BEFORE to AFTER when the file "counted" is LAG_MS old. An AFTER of "wire" is what the
 * model card had sent that long ago. A file NAME.module is the memory of its transceiver. */
#include <dlfcn.h>
#include <errno.h>
#include <glib.h>
#include <linux/ethtool.h>
#include <linux/if.h>
#include <linux/sockios.h>
#include <stdarg.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lagging.h"

int ioctl(int fd, unsigned long command, ...);

static bool is_counted(uint64_t lag_ms)
{
    struct stat file;
    if (stat("counted", &file) != 0)
        return false;
    int64_t age_us = g_get_real_time() - file.st_mtim.tv_sec * G_USEC_PER_SEC - file.st_mtim.tv_nsec / 1000;
    return age_us >= (int64_t)lag_ms * 1000;
}

static uint64_t value_of(const char *interface, const char *line, uint64_t lag_ms)
{
    g_auto(GStrv) words = g_strsplit(line, " ", 3);
    if (g_str_equal(words[1], "wire")) {
        __typeof__(model_wire_frames) *wire_frames = dlsym(RTLD_DEFAULT, "model_wire_frames");
        return wire_frames(interface, lag_ms);
    }
    return g_ascii_strtoull(words[is_counted(lag_ms)], NULL, 10);
}

static bool answer(const char *interface, char **lines, void *request)
{
    g_auto(GStrv) head = g_strsplit(*lines++, " ", 2);
    uint32_t count = g_strv_length(lines);
    uint32_t command = *(uint32_t *)request; /* each kind of request has its own alignment */
    struct ethtool_drvinfo *driver = request;
    struct ethtool_sset_info *sets = request;
    struct ethtool_gstrings *names = request;
    struct ethtool_stats *stats = request;
    if (command == ETHTOOL_GDRVINFO) {
        g_strlcpy(driver->driver, head[0], sizeof driver->driver);
        g_strlcpy(driver->fw_version, "2.42.5000", sizeof driver->fw_version);
    } else if (command == ETHTOOL_GSSET_INFO && sets->sset_mask == 1U << ETH_SS_STATS) {
        sets->data[0] = count;
    } else if (command == ETHTOOL_GSTRINGS && names->string_set == ETH_SS_STATS) {
        names->len = count;
        for (size_t i = 0; i < count; i++) {
            g_auto(GStrv) words = g_strsplit(lines[i], " ", 3);
            g_strlcpy((char *)names->data + i * ETH_GSTRING_LEN, words[2], ETH_GSTRING_LEN);
        }
    } else if (command == ETHTOOL_GSTATS) {
        stats->n_stats = count;
        for (size_t i = 0; i < count; i++)
            stats->data[i] = value_of(interface, lines[i], g_ascii_strtoull(head[1], NULL, 10));
    } else {
        return false;
    }
    return true;
}

static bool answer_for_module(const char *interface, void *request)
{
    g_autofree char *path = g_strconcat(interface, ".module", NULL), *memory = NULL;
    gsize size;
    uint32_t command = *(uint32_t *)request;
    struct ethtool_modinfo *info = request;
    struct ethtool_eeprom *part = request;
    if (!g_file_get_contents(path, &memory, &size, NULL))
        return false;
    if (command == ETHTOOL_GMODULEINFO) {
        info->type = memory[0] != 3                   ? ETH_MODULE_SFF_8636
                     : size > ETH_MODULE_SFF_8079_LEN ? ETH_MODULE_SFF_8472
                                                      : ETH_MODULE_SFF_8079;
        info->eeprom_len = (uint32_t)size;
    } else if (command == ETHTOOL_GMODULEEEPROM && part->offset + part->len <= size) {
        memcpy(part->data, memory + part->offset, part->len);
    } else {
        return false;
    }
    return true;
}

int ioctl(int fd, unsigned long command, ...)
{
    va_list arguments;
    va_start(arguments, command);
    struct ifreq *request = va_arg(arguments, void *);
    va_end(arguments);
    g_autofree char *path = command == SIOCETHTOOL ? g_strconcat(request->ifr_name, ".ethtool", NULL) : NULL;
    g_autofree char *text = NULL;
    if (path && answer_for_module(request->ifr_name, request->ifr_data))
        return 0;
    if (path && g_file_get_contents(path, &text, NULL, NULL)) {
        g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", 0);
        if (answer(request->ifr_name, lines, request->ifr_data))
            return 0;
    }
    return (int)syscall(SYS_ioctl, fd, command, request);
}

/* The ethtool program asks by ioctl only where it finds no netlink. */
int socket(int domain, int type, int protocol)
{
    if (domain != AF_NETLINK || !g_str_equal(program_invocation_short_name, "ethtool"))
        return (int)syscall(SYS_socket, domain, type, protocol);
    errno = EAFNOSUPPORT;
    return -1;
}
