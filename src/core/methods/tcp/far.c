#include "methods/tcp/far.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

enum {
    TICK_MS = 50,
    PATIENCE_MS = 10000,
    IMPATIENT_MS = 1000, /* once the user has asked to stop */
};

bool pks_tcp_far_await(const pks_tcp_far *far, int fd, short events)
{
    for (int waited_ms = 0; waited_ms < (far->should_stop() ? IMPATIENT_MS : PATIENCE_MS);
         waited_ms += TICK_MS)
        if (poll(&(struct pollfd){fd, events, 0}, 1, TICK_MS) > 0)
            return true;
    errno = ETIMEDOUT;
    return false;
}

/* Gives an errno. */
static int call(const pks_tcp_far *far, int fd, const char *cookie)
{
    const pks_socket_address *to = &far->config->socket.to;
    int cause = 0;
    if ((connect(fd, &to->any, sizeof *to) != 0 && errno != EINPROGRESS) ||
        !pks_tcp_far_await(far, fd, POLLOUT))
        return errno;
    getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
    return cause ?: send(fd, cookie, PKS_TCP_COOKIE_BYTES, MSG_NOSIGNAL) == PKS_TCP_COOKIE_BYTES ? 0 : errno;
}

int pks_tcp_far_connect(pks_tcp_far *far, const pks_tcp_setup *setup, const char *cookie, GError **error)
{
    int fd = pks_socket_open(&far->config->socket, SOCK_STREAM, error);
    if (fd < 0)
        return -1;
    int cause = pks_tcp_prepare(fd, setup, error) ? call(far, fd, cookie) : -1;
    if (cause == 0) {
        far->from = pks_socket_own_address(fd);
        far->idle_rtt_ns = pks_tcp_min_rtt_ns(fd);
        return fd;
    }
    if (cause > 0)
        pks_socket_fail(&far->config->socket, cause,
                        far->has_counts
                            ? "check that --to is the far host's address, and open the port in its firewall"
                            : "start iperf3 -s there, and check --to-port and the firewall",
                        error);
    close(fd);
    return -1;
}
