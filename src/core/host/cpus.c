/* A claim is a lock on one byte of /dev/null. Every user may take one, every network namespace sees it, and
 * the kernel frees it however its holder ends. */
#include "host/cpus.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include "host/sysfs.h"

#define FIRST_LOCKED_BYTE INT64_C(0x706b7473000000) /* where no other program's locks lie */

enum {
    FAVOURED_NICE = -15 /* not real time, under which a spinning thread would shut all others out */
};

struct pks_cpu_claim {
    GArray *cpus;  /* int, by worker; short where there were too few */
    GArray *locks; /* int */
};

static GArray *new_numbers(void)
{
    return g_array_new(false, false, sizeof(int));
}

bool pks_cpus_contain(const GArray *cpus, int cpu)
{
    for (guint i = 0; i < cpus->len; i++) {
        if (g_array_index(cpus, int, i) == cpu)
            return true;
    }
    return false;
}

static bool parse_range(const char *text, guint64 *first, guint64 *last)
{
    g_auto(GStrv) ends = g_strsplit(text, strstr(text, "..") ? ".." : "-", 2);
    return ends[0] && g_ascii_string_to_unsigned(g_strstrip(ends[0]), 10, 0, CPU_SETSIZE - 1, first, NULL) &&
           g_ascii_string_to_unsigned(g_strstrip(ends[ends[1] ? 1 : 0]), 10, *first, CPU_SETSIZE - 1, last,
                                      NULL);
}

static GArray *parse_list(const char *list)
{
    g_autoptr(GArray) cpus = new_numbers();
    g_auto(GStrv) ranges = g_strsplit(list, ",", -1);
    bool is_listed[CPU_SETSIZE] = {false};
    for (char **range = ranges; *range; range++) {
        guint64 first, last;
        if (!parse_range(*range, &first, &last))
            return NULL;
        for (int cpu = (int)first; cpu <= (int)last; cpu++) {
            if (!is_listed[cpu])
                g_array_append_val(cpus, cpu);
            is_listed[cpu] = true;
        }
    }
    return cpus->len ? g_steal_pointer(&cpus) : NULL;
}

GArray *pks_cpus_parse(const char *list, GError **error)
{
    GArray *cpus = parse_list(list);
    if (!cpus)
        pks_fail_input(error, "\"%s\" is not a list of CPUs; write it like 2,4-7", list);
    return cpus;
}

GArray *pks_cpus_allowed(void)
{
    /* The main thread's mask, since the caller may be a pinned worker. */
    cpu_set_t allowed = {0};
    sched_getaffinity(getpid(), sizeof allowed, &allowed);
    GArray *cpus = new_numbers();
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET((size_t)cpu, &allowed))
            g_array_append_val(cpus, cpu);
    }
    return cpus;
}

GArray *pks_cpus_of_node(const char *root, int numa_node)
{
    g_autofree char *list = pks_sysfs_text(root, "sys/devices/system/node/node%d/cpulist", numa_node);
    return list ? parse_list(list) : NULL;
}

/* Those that a thread can be moved to. Isolated CPUs are among them, though no process starts with them. */
static cpu_set_t reachable_cpus(void)
{
    cpu_set_t before = {0}, reachable;
    sched_getaffinity(0, sizeof before, &before);
    memset(&reachable, 0xff, sizeof reachable);
    sched_setaffinity(0, sizeof reachable, &reachable);
    sched_getaffinity(0, sizeof reachable, &reachable);
    sched_setaffinity(0, sizeof before, &before);
    return reachable;
}

static GArray *parse_users_list(const char *list, GError **error)
{
    g_autoptr(GArray) cpus = pks_cpus_parse(list, error);
    if (!cpus)
        return NULL;
    cpu_set_t reachable = reachable_cpus();
    for (guint i = 0; i < cpus->len; i++) {
        int cpu = g_array_index(cpus, int, i);
        if (!CPU_ISSET((size_t)cpu, &reachable)) {
            pks_fail_input(error, "CPU %d is absent, offline or outside this process's cpuset; see lscpu -e",
                           cpu);
            return NULL;
        }
    }
    return g_steal_pointer(&cpus);
}

uint32_t pks_cpus_count(const char *list, GError **error)
{
    g_autoptr(GArray) cpus = list ? parse_users_list(list, error) : pks_cpus_allowed();
    return cpus ? MAX(cpus->len, 1) : 0;
}

/* False only where another holds the name: without locks, workers are still pinned. */
static bool take_name(pks_cpu_claim *claim, const char *kind, int number)
{
    int holder = open("/dev/null", O_WRONLY | O_CLOEXEC);
    struct flock lock = {.l_type = F_WRLCK,
                         .l_start = FIRST_LOCKED_BYTE + 2 * (int64_t)number + g_str_equal(kind, "core"),
                         .l_len = 1};
    if (holder < 0)
        return true;
    if (fcntl(holder, F_OFD_SETLK, &lock) < 0 && errno == EAGAIN) {
        close(holder);
        return false;
    }
    g_array_append_val(claim->locks, holder);
    return true;
}

/* A physical core goes by the number of its first hardware thread. */
static int core_of(int cpu)
{
    int64_t first = pks_sysfs_number(NULL, "sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu);
    return first < 0 ? cpu : (int)first;
}

/* From the last down, which leaves CPU 0, where the kernel does its own work, until the end. */
static void take_free_cpus(pks_cpu_claim *claim, const GArray *candidates, uint32_t workers)
{
    for (int whole_cores = 1; whole_cores >= 0; whole_cores--) {
        for (guint i = candidates->len; i-- > 0 && claim->cpus->len < workers;) {
            int cpu = g_array_index(candidates, int, i);
            if (pks_cpus_contain(claim->cpus, cpu) ||
                (whole_cores && !take_name(claim, "core", core_of(cpu))))
                continue;
            if (take_name(claim, "cpu", cpu))
                g_array_append_val(claim->cpus, cpu);
        }
    }
}

static void take_any_cpus(pks_cpu_claim *claim, uint32_t workers, int numa_node)
{
    g_autoptr(GArray) allowed = pks_cpus_allowed();
    g_autoptr(GArray) near = pks_cpus_of_node(NULL, numa_node);
    if (near) {
        for (guint i = near->len; i-- > 0;) {
            if (!pks_cpus_contain(allowed, g_array_index(near, int, i)))
                g_array_remove_index(near, i);
        }
        take_free_cpus(claim, near, workers);
    }
    take_free_cpus(claim, allowed, workers);
}

/* The user's choice stands even where another process has the CPU. */
static bool take_listed_cpus(pks_cpu_claim *claim, const char *list, uint32_t workers, GError **error)
{
    g_autoptr(GArray) listed = parse_users_list(list, error);
    if (!listed)
        return false;
    for (uint32_t worker = 0; worker < workers; worker++) {
        int cpu = g_array_index(listed, int, worker % listed->len);
        take_name(claim, "core", core_of(cpu));
        take_name(claim, "cpu", cpu);
        g_array_append_val(claim->cpus, cpu);
    }
    return true;
}

pks_cpu_claim *pks_cpus_claim(const char *list, uint32_t workers, int numa_node, GError **error)
{
    g_autoptr(pks_cpu_claim) claim = g_new(pks_cpu_claim, 1);
    *claim = (pks_cpu_claim){new_numbers(), new_numbers()};
    if (!list)
        take_any_cpus(claim, workers, numa_node);
    else if (!take_listed_cpus(claim, list, workers, error))
        return NULL;
    return g_steal_pointer(&claim);
}

int pks_cpu_claim_get(const pks_cpu_claim *claim, uint32_t worker)
{
    return worker < claim->cpus->len ? g_array_index(claim->cpus, int, worker) : -1;
}

static void pin_this_thread(int cpu)
{
    cpu_set_t only = {0};
    CPU_SET((size_t)cpu, &only);
    sched_setaffinity(0, sizeof only, &only);
}

void pks_cpu_claim_pin_this_thread(const pks_cpu_claim *claim, uint32_t worker)
{
    int cpu = pks_cpu_claim_get(claim, worker);
    if (cpu >= 0)
        pin_this_thread(cpu);
}

void pks_cpus_stay_on_one(uint32_t thread)
{
    g_autoptr(GArray) allowed = pks_cpus_allowed();
    cpu_set_t own = {0};
    sched_getaffinity(0, sizeof own, &own);
    if (CPU_COUNT(&own) > 1 && allowed->len)
        pin_this_thread(g_array_index(allowed, int, ((guint)getpid() + thread) % allowed->len));
}

void pks_cpu_claim_free(pks_cpu_claim *claim)
{
    if (!claim)
        return;
    for (guint i = 0; i < claim->locks->len; i++)
        close(g_array_index(claim->locks, int, i));
    g_array_unref(claim->locks);
    g_array_unref(claim->cpus);
    g_free(claim);
}

void pks_cpus_favour_this_thread(void)
{
    /* A user who lowered the program's priority meant it. */
    if (getpriority(PRIO_PROCESS, 0) == 0)
        setpriority(PRIO_PROCESS, 0, FAVOURED_NICE);
}
