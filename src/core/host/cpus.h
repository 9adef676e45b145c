/* Chooses CPUs for workers, so that they are near the NIC and apart from other pktsmith workers. */
#pragma once

#include <stdint.h>

#include "base/error.h"

typedef struct pks_cpu_claim pks_cpu_claim;

/* The numbers in a list such as 2,4-7, as a GArray of int, in its order and each once. */
GArray *pks_cpus_parse(const char *list, GError **error);

/* The same for the CPUs that this process may use, and for those of a NUMA node (`root` as in sysfs.h). */
GArray *pks_cpus_allowed(void);
GArray *pks_cpus_of_node(const char *root, int numa_node);
bool pks_cpus_contain(const GArray *cpus, int cpu);

/* How many CPUs `list` (such as 2,4-7) names, or with NULL how many this process may use; 0 on an error. */
uint32_t pks_cpus_count(const char *list, GError **error);

/* CPUs for `workers` workers: those of `list` in order, and round again if need be, or with NULL free ones,
 * on `numa_node` (-1: any) first. They count as taken, for this process and others, until the claim is freed.
 */
pks_cpu_claim *pks_cpus_claim(const char *list, uint32_t workers, int numa_node, GError **error);

/* -1 where every CPU was taken; that worker is left to the scheduler. */
int pks_cpu_claim_get(const pks_cpu_claim *claim, uint32_t worker);
void pks_cpu_claim_pin_this_thread(const pks_cpu_claim *claim, uint32_t worker);
void pks_cpu_claim_free(pks_cpu_claim *claim);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_cpu_claim, pks_cpu_claim_free)

/* For a thread that sends and may have no CPU of its own. The kernel picks a card's queue by the CPU, so one
 * that moved would reorder its frames. Threads with consecutive numbers get different CPUs. */
void pks_cpus_stay_on_one(uint32_t thread);

/* Gives the calling thread a higher priority, where that is allowed. */
void pks_cpus_favour_this_thread(void);
