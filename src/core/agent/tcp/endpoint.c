#include "agent/tcp/endpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/tcp.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "host/sysfs.h"

enum {
    PAYLOAD_BYTES = 256 << 10,
    TIMESTAMP_OPTION_BYTES = 12,
    SOFTIRQ_COLUMN = 7, /* in /proc/stat */
};

typedef struct {
    pks_tcp_endpoint *endpoint;
    int fd;
    pks_tcp_role role;
    GThread *thread;
    atomic_int thread_id, failure; /* an errno */
} connection;

struct pks_tcp_endpoint {
    pks_tcp_setup setup;
    GPtrArray *connections;
    atomic_bool is_closing;
    uint64_t began_ns, softirq_ns;
    GArray *softirq_ticks; /* of each CPU, at the last snapshot */
    uint32_t payload[PAYLOAD_BYTES / sizeof(uint32_t)];
};

pks_tcp_endpoint *pks_tcp_endpoint_new(const pks_tcp_setup *setup)
{
    pks_tcp_endpoint *endpoint = g_new0(pks_tcp_endpoint, 1);
    endpoint->setup = *setup;
    endpoint->setup.congestion = NULL;
    endpoint->connections = g_ptr_array_new_with_free_func(g_free);
    endpoint->softirq_ticks = g_array_new(false, true, sizeof(uint64_t));
    /* A path that compresses would flatter zeros. */
    g_autoptr(GRand) random = g_rand_new();
    for (size_t i = 0; i < G_N_ELEMENTS(endpoint->payload); i++)
        endpoint->payload[i] = g_rand_int(random);
    return endpoint;
}

void pks_tcp_endpoint_free(pks_tcp_endpoint *endpoint)
{
    if (!endpoint)
        return;
    endpoint->is_closing = true;
    for (guint i = 0; i < endpoint->connections->len; i++)
        shutdown(((connection *)endpoint->connections->pdata[i])->fd, SHUT_RDWR);
    for (guint i = 0; i < endpoint->connections->len; i++) {
        connection *one = endpoint->connections->pdata[i];
        if (one->thread)
            g_thread_join(one->thread);
        setsockopt(one->fd, SOL_SOCKET, SO_LINGER, &(struct linger){true, 0}, sizeof(struct linger));
        close(one->fd);
    }
    g_ptr_array_unref(endpoint->connections);
    g_array_unref(endpoint->softirq_ticks);
    g_free(endpoint);
}

bool pks_tcp_prepare(int fd, const pks_tcp_setup *setup, GError **error)
{
    if (setup->mss)
        pks_socket_set(fd, IPPROTO_TCP, TCP_MAXSEG, (int)setup->mss);
    pks_socket_set(fd, IPPROTO_TCP, TCP_NODELAY, setup->is_probe);
    return !setup->congestion ||
           setsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, setup->congestion,
                      (socklen_t)strlen(setup->congestion)) == 0 ||
           pks_fail_input(error, "--congestion %s: %s; choose one of net.ipv4.tcp_allowed_congestion_control",
                          setup->congestion,
                          errno == ENOENT ? "the kernel has no such algorithm" : g_strerror(errno));
}

void pks_tcp_endpoint_add(pks_tcp_endpoint *endpoint, int fd, pks_tcp_role role)
{
    connection *one = g_new(connection, 1);
    *one = (connection){.endpoint = endpoint, .fd = fd, .role = role};
    fcntl(fd, F_SETFL, 0);
    g_ptr_array_add(endpoint->connections, one);
}

/* MSG_TRUNC discards the data without a copy. SO_RCVBUF would give a window only roughly, and end the
 * kernel's tuning, so the window is clamped; and again after each read, in which that tuning may lift the
 * clamp. */
static ssize_t receive(const connection *one)
{
    if (one->endpoint->setup.window_bytes)
        pks_socket_set(one->fd, IPPROTO_TCP, TCP_WINDOW_CLAMP, (int)one->endpoint->setup.window_bytes);
    return recv(one->fd, one->endpoint->payload, PAYLOAD_BYTES, MSG_TRUNC);
}

static int send_buffer_bytes(const connection *one)
{
    int bytes = 0;
    getsockopt(one->fd, SOL_SOCKET, SO_SNDBUF, &bytes, &(socklen_t){sizeof bytes});
    return bytes;
}

/* Whole segments, and well under the buffer's size. Linux adds to a part of a segment that it holds back
 * without a look at that size, which would hide a small buffer. */
static ssize_t transmit(const connection *one)
{
    int mss = 1;
    getsockopt(one->fd, IPPROTO_TCP, TCP_MAXSEG, &mss, &(socklen_t){sizeof mss});
    int room_bytes = send_buffer_bytes(one) / 4, segments = MIN(room_bytes, PAYLOAD_BYTES) / mss;
    return send(one->fd, one->endpoint->payload, (size_t)MAX(segments, 1) * (size_t)mss, MSG_NOSIGNAL);
}

static void *move_data(void *data)
{
    connection *one = data;
    one->thread_id = gettid();
    while (!one->endpoint->is_closing && !one->failure) {
        ssize_t moved = one->role == PKS_TCP_SENDER ? transmit(one) : receive(one);
        if (moved == 0 || (moved < 0 && errno != EINTR))
            one->failure = moved ? errno : ECONNRESET;
    }
    return NULL;
}

static bool read_info(int fd, struct tcp_info *info)
{
    *info = (struct tcp_info){0};
    socklen_t size = sizeof *info;
    return getsockopt(fd, IPPROTO_TCP, TCP_INFO, info, &size) == 0 &&
           size >= offsetof(struct tcp_info, tcpi_snd_wnd) + sizeof info->tcpi_snd_wnd;
}

bool pks_tcp_endpoint_start(pks_tcp_endpoint *endpoint, GError **error)
{
    endpoint->began_ns = pks_monotonic_ns();
    for (guint i = 0; i < endpoint->connections->len; i++) {
        connection *one = endpoint->connections->pdata[i];
        struct tcp_info info;
        if (!read_info(one->fd, &info))
            return pks_fail_system(error, "this kernel does not give TCP's counts; use Linux 5.4 or later");
        if (endpoint->setup.is_probe && one->role == PKS_TCP_SENDER)
            send(one->fd, endpoint->payload, MIN(info.tcpi_snd_mss, PAYLOAD_BYTES),
                 MSG_NOSIGNAL | MSG_DONTWAIT);
        if (!endpoint->setup.is_probe && !(one->thread = pks_thread_start("pks-tcp", move_data, one, error)))
            return false;
    }
    return true;
}

uint64_t pks_tcp_min_rtt_ns(int fd)
{
    struct tcp_info info;
    return read_info(fd, &info) && info.tcpi_min_rtt != UINT32_MAX ? info.tcpi_min_rtt * PKS_NS_PER_US : 0;
}

static uint64_t active_ns(const connection *one)
{
    g_autofree char *text = pks_sysfs_text(NULL, "proc/self/task/%d/schedstat", one->thread_id);
    char *waited;
    uint64_t ran_ns = g_ascii_strtoull(text ?: "", &waited, 10);
    return ran_ns + g_ascii_strtoull(waited, NULL, 10);
}

/* A card's receive work runs on one CPU for each connection, outside any thread. */
static void count_softirqs(pks_tcp_endpoint *endpoint)
{
    g_autofree char *text = pks_sysfs_text(NULL, "proc/stat");
    g_auto(GStrv) lines = g_strsplit(text ?: "\n", "\n", -1);
    uint64_t most_ticks = 0;
    for (guint cpu = 0; lines[0] && lines[cpu + 1] && g_str_has_prefix(lines[cpu + 1], "cpu"); cpu++) {
        char *at = lines[cpu + 1] + strcspn(lines[cpu + 1], " ");
        uint64_t ticks = 0;
        for (int column = 0; column < SOFTIRQ_COLUMN; column++)
            ticks = g_ascii_strtoull(at, &at, 10);
        if (cpu == endpoint->softirq_ticks->len)
            g_array_append_val(endpoint->softirq_ticks, ticks);
        uint64_t *before = &g_array_index(endpoint->softirq_ticks, uint64_t, cpu);
        most_ticks = MAX(most_ticks, ticks - MIN(*before, ticks));
        *before = ticks;
    }
    endpoint->softirq_ns += most_ticks * PKS_NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
}

static void keep_least(uint64_t *least, uint64_t value)
{
    *least = *least ? MIN(*least, value) : value;
}

static void add_counts(pks_tcp_counts *sum, const connection *one)
{
    struct tcp_info info;
    read_info(one->fd, &info);
    pks_socket_address own = pks_socket_own_address(one->fd);
    keep_least(&sum->min_rtt_ns, pks_tcp_min_rtt_ns(one->fd));
    keep_least(&sum->mss, info.tcpi_snd_mss);
    keep_least(&sum->mtu, info.tcpi_snd_mss + PKS_TCP_HEADER_BYTES + pks_socket_address_header_bytes(&own) +
                              (info.tcpi_options & TCPI_OPT_TIMESTAMPS ? TIMESTAMP_OPTION_BYTES : 0));
    if (one->role == PKS_TCP_RECEIVER) {
        sum->delivered_bytes += info.tcpi_bytes_received;
        sum->rtt_ns += info.tcpi_rcv_rtt * PKS_NS_PER_US;
        sum->receive_window_bytes += info.tcpi_rcv_ssthresh;
        return;
    }
    /* What lies beyond a hole has arrived too, or a recovery would move a window's worth between intervals.
     */
    sum->delivered_bytes +=
        info.tcpi_bytes_acked + (one->thread ? (uint64_t)info.tcpi_sacked * info.tcpi_snd_mss : 0);
    sum->sent_bytes += info.tcpi_bytes_sent;
    sum->resent_bytes += info.tcpi_bytes_retrans;
    sum->busy_ns += info.tcpi_busy_time * PKS_NS_PER_US;
    sum->window_limited_ns += info.tcpi_rwnd_limited * PKS_NS_PER_US;
    sum->buffer_limited_ns += info.tcpi_sndbuf_limited * PKS_NS_PER_US;
    sum->rtt_ns += info.tcpi_rtt * PKS_NS_PER_US;
    /* A small buffer holds more than its size, since Linux fills its last block. */
    sum->send_buffer_bytes +=
        MAX((uint64_t)send_buffer_bytes(one), (uint64_t)info.tcpi_unacked * info.tcpi_snd_mss);
    sum->receive_window_bytes += info.tcpi_snd_wnd;
}

bool pks_tcp_endpoint_snapshot(pks_tcp_endpoint *endpoint, pks_tcp_counts counts[PKS_TCP_ROLES],
                               GError **error)
{
    if (!endpoint->setup.is_probe)
        count_softirqs(endpoint);
    counts[PKS_TCP_SENDER] = counts[PKS_TCP_RECEIVER] = (pks_tcp_counts){
        .time_ns = pks_monotonic_ns() - endpoint->began_ns, .softirq_ns = endpoint->softirq_ns};
    for (guint i = 0; i < endpoint->connections->len; i++) {
        const connection *one = endpoint->connections->pdata[i];
        add_counts(&counts[one->role], one);
    }
    for (guint i = 0; i < endpoint->connections->len; i++) {
        const connection *one = endpoint->connections->pdata[i];
        if (one->failure)
            return pks_fail_system(
                error, "a connection broke (%s); check the far end and any firewall, and run it again",
                g_strerror(one->failure));
        counts[one->role].active_ns += one->thread_id ? active_ns(one) : 0;
    }
    return true;
}

pks_congestion_name pks_tcp_endpoint_congestion(const pks_tcp_endpoint *endpoint)
{
    pks_congestion_name name = {""};
    if (endpoint->connections->len)
        getsockopt(((const connection *)endpoint->connections->pdata[0])->fd, IPPROTO_TCP, TCP_CONGESTION,
                   name.text, &(socklen_t){sizeof name.text - 1});
    return name;
}
