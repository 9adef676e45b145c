/* The kernel's own sockets, for the tests that need no port. */
#pragma once

#include <sys/socket.h>

#include "plan/config/socket_config.h"

static inline bool pks_socket_set(int fd, int level, int option, int value)
{
    return setsockopt(fd, level, option, &value, sizeof value) == 0;
}

/* An option that each family has under a name of its own. */
static inline bool pks_socket_set_ip(int fd, const pks_socket_address *address, int v4_option, int v6_option,
                                     int value)
{
    return address->any.sa_family == AF_INET6 ? pks_socket_set(fd, IPPROTO_IPV6, v6_option, value)
                                              : pks_socket_set(fd, IPPROTO_IP, v4_option, value);
}

/* One that does not block, with the config's DSCP and source address. -1 on an error. */
int pks_socket_open(const pks_socket_config *config, int type, GError **error);

pks_socket_address pks_socket_own_address(int fd);

/* Fails with what `cause`, an errno, means for a test towards the config's far end. */
bool pks_socket_fail(const pks_socket_config *config, int cause, const char *remedy, GError **error);
