#include "host/socket.h"

#include <errno.h>
#include <unistd.h>

int pks_socket_open(const pks_socket_config *config, int type, GError **error)
{
    int fd = socket(config->to.any.sa_family, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0) {
        pks_fail_system(error, "cannot open a socket: %s", g_strerror(errno));
        return -1;
    }
    pks_socket_set_ip(fd, &config->to, IP_TOS, IPV6_TCLASS, config->dscp << 2);
    if (!config->from.any.sa_family || bind(fd, &config->from.any, sizeof config->from) == 0)
        return fd;
    pks_fail_input(error, "--from %s: %s; give an address that this host has",
                   pks_socket_address_text(&config->from).text, g_strerror(errno));
    close(fd);
    return -1;
}

pks_socket_address pks_socket_own_address(int fd)
{
    pks_socket_address address = {0};
    getsockname(fd, &address.any, &(socklen_t){sizeof address});
    return address;
}

bool pks_socket_fail(const pks_socket_config *config, int cause, const char *remedy, GError **error)
{
    return pks_fail_system(error, "%s port %u: %s; %s", pks_socket_address_text(&config->to).text,
                           pks_socket_address_port(&config->to), g_strerror(cause),
                           cause == ENETUNREACH || cause == EHOSTUNREACH ? "check --to and the routes to it"
                                                                         : remedy);
}
