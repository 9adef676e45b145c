#include "host/roles.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* A role's range has a byte for each process id, since this kind of lock does not say whose it is. */
enum {
    PID_BITS = 22,
    ROLE_BITS = 8,
};

static struct flock range_of(short type, int interface_index, pks_role role)
{
    return (struct flock){.l_type = type,
                          .l_start = ((off_t)interface_index << ROLE_BITS | role) << PID_BITS,
                          .l_len = 1 << PID_BITS};
}

int pks_roles_open(GError **error)
{
    int roles = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
    if (roles < 0)
        pks_fail_system(error, "cannot open /proc/self/ns/net: %s; mount /proc", g_strerror(errno));
    return roles;
}

void pks_role_take(int roles, int interface_index, pks_role role)
{
    struct flock lock = range_of(F_RDLCK, interface_index, role);
    lock.l_start += getpid();
    lock.l_len = 1;
    fcntl(roles, F_OFD_SETLK, &lock);
}

void pks_role_give_up(int roles, int interface_index, pks_role role)
{
    struct flock lock = range_of(F_UNLCK, interface_index, role);
    fcntl(roles, F_OFD_SETLK, &lock);
}

pid_t pks_role_holder(int roles, int interface_index, pks_role role)
{
    struct flock lock = range_of(F_WRLCK, interface_index, role);
    if (fcntl(roles, F_OFD_GETLK, &lock) != 0 || lock.l_type == F_UNLCK)
        return 0;
    return (pid_t)(lock.l_start & ((1 << PID_BITS) - 1));
}
