#include "port/dpdk/sockets.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "host/sysfs.h"
#include "port/raw/ring.h"

struct pks_dpdk_sockets {
    GHashTable *descriptors; /* at first the packet sockets of others, then the driver's */
    _Atomic uint64_t dropped;
};

static GHashTable *packet_sockets_besides(GHashTable *known)
{
    GHashTable *found = g_hash_table_new(NULL, NULL);
    g_auto(GStrv) names = pks_sysfs_list(NULL, "proc/self/fd");
    for (char **name = names; *name; name++) {
        int fd = (int)strtol(*name, NULL, 10), domain = AF_UNSPEC;
        getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){sizeof domain});
        if (domain == AF_PACKET && !(known && g_hash_table_contains(known, GINT_TO_POINTER(fd))))
            g_hash_table_add(found, GINT_TO_POINTER(fd));
    }
    return found;
}

pks_dpdk_sockets *pks_dpdk_sockets_new(void)
{
    pks_dpdk_sockets *sockets = g_new0(pks_dpdk_sockets, 1);
    sockets->descriptors = packet_sockets_besides(NULL);
    return sockets;
}

void pks_dpdk_sockets_find(pks_dpdk_sockets *sockets)
{
    g_autoptr(GHashTable) others = sockets->descriptors;
    sockets->descriptors = packet_sockets_besides(others);
}

uint64_t pks_dpdk_sockets_dropped(pks_dpdk_sockets *sockets)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, sockets->descriptors);
    for (void *fd; g_hash_table_iter_next(&each, &fd, NULL);)
        sockets->dropped += pks_raw_ring_take_drops(GPOINTER_TO_INT(fd));
    return sockets->dropped;
}

void pks_dpdk_sockets_free(pks_dpdk_sockets *sockets)
{
    g_hash_table_unref(sockets->descriptors);
    g_free(sockets);
}
