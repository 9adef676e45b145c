#include "methods/stamp/stamp.h"

#include <errno.h>
#include <poll.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include <linux/errqueue.h>
#include <linux/net_tstamp.h>
#include <linux/sock_diag.h>

#include "base/clock.h"
#include "host/socket.h"

#define TICK_NS (50 * PKS_NS_PER_MS)
#define NO_REFLECTOR "start the reflector there, or give its port with --to-port"

enum {
    MAX_PROBES = 3,
    MAX_READS_AT_ONCE = 256, /* so that a flood cannot keep the loop from its clock */
    SEND_ATTEMPTS = 4,
    BUFFER_BYTES = 8 << 20,
    HOP_LIMIT = 255,
};

typedef struct {
    pks_stamp *stamp;
    pks_progress progress;
    int fd;
    uint64_t probe_ntp; /* of the probe that is awaited; 0: none */
    uint64_t sampled_ns;
    pks_traffic_counts sampled;
    uint8_t request[PKS_STAMP_MAX_BYTES];
    uint8_t incoming[PKS_STAMP_MAX_BYTES + 256]; /* a request comes back with its headers */
} sender;

typedef struct {
    size_t size;
    uint64_t time_ns;
    struct sock_extended_err error;
    pks_socket_address reporter;
} message;

static bool open_socket(sender *s, GError **error)
{
    const pks_socket_config *config = &s->stamp->config->socket;
    if ((s->fd = pks_socket_open(config, SOCK_DGRAM, error)) < 0)
        return false;
    pks_socket_set_ip(s->fd, &config->to, IP_TTL, IPV6_UNICAST_HOPS, HOP_LIMIT);
    pks_socket_set_ip(s->fd, &config->to, IP_RECVERR, IPV6_RECVERR, true);
    pks_socket_set_ip(s->fd, &config->to, IP_MTU_DISCOVER, IPV6_MTU_DISCOVER, IP_PMTUDISC_PROBE);
    pks_socket_set(s->fd, SOL_SOCKET, SO_RCVBUF, BUFFER_BYTES);
    /* The driver's times leave out this host's scheduler, its queues and the wait for ARP. */
    pks_socket_set(s->fd, SOL_SOCKET, SO_TIMESTAMPING,
                   SOF_TIMESTAMPING_SOFTWARE | SOF_TIMESTAMPING_RX_SOFTWARE | SOF_TIMESTAMPING_TX_SOFTWARE);
    if (connect(s->fd, &config->to.any, sizeof config->to) != 0)
        return pks_socket_fail(config, errno, "check --to", error);
    s->stamp->from = pks_socket_own_address(s->fd);
    return true;
}

static bool read_message(sender *s, int flags, message *got)
{
    union {
        struct cmsghdr aligned;
        char bytes[512];
    } control;
    struct msghdr header = {.msg_iov = &(struct iovec){s->incoming, sizeof s->incoming},
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = sizeof control};
    ssize_t size = recvmsg(s->fd, &header, flags);
    if (size < 0)
        return false;
    *got = (message){.size = (size_t)size, .time_ns = pks_utc_ns()};
    for (struct cmsghdr *part = CMSG_FIRSTHDR(&header); part; part = CMSG_NXTHDR(&header, part)) {
        if (part->cmsg_level == SOL_SOCKET && part->cmsg_type == SCM_TIMESTAMPING) {
            struct timespec time;
            memcpy(&time, CMSG_DATA(part), sizeof time);
            got->time_ns = (uint64_t)time.tv_sec * PKS_NS_PER_S + (uint64_t)time.tv_nsec;
        } else if (part->cmsg_type == (part->cmsg_level == IPPROTO_IP ? IP_RECVERR : IPV6_RECVERR)) {
            memcpy(&got->error, CMSG_DATA(part), sizeof got->error);
            memcpy(&got->reporter, CMSG_DATA(part) + sizeof got->error,
                   MIN(part->cmsg_len - CMSG_LEN(sizeof got->error), sizeof got->reporter));
        }
    }
    return true;
}

static void fail(sender *s, int cause, const char *remedy)
{
    if (!s->stamp->procedure.failure)
        pks_socket_fail(&s->stamp->config->socket, cause, remedy, &s->stamp->procedure.failure);
}

/* The times at which requests left, and the ICMP errors that they met. */
static void read_error_queue(sender *s)
{
    pks_rx_results *rx = s->stamp->rx;
    size_t payload_bytes = s->stamp->config->payload_bytes;
    message got;
    for (int i = 0; i < MAX_READS_AT_ONCE && read_message(s, MSG_ERRQUEUE, &got); i++) {
        if (got.error.ee_origin == SO_EE_ORIGIN_TIMESTAMPING && got.size >= payload_bytes)
            pks_stamp_book_departure(&s->stamp->book, pks_load32(s->incoming + got.size - payload_bytes),
                                     got.time_ns);
        if (got.error.ee_origin != SO_EE_ORIGIN_ICMP && got.error.ee_origin != SO_EE_ORIGIN_ICMP6)
            continue;
        if (got.error.ee_errno == ECONNREFUSED)
            fail(s, ECONNREFUSED, NO_REFLECTOR);
        if (rx->icmp_errors++ == 0)
            rx->icmp_error = g_strdup_printf("%s, from %s", g_strerror((int)got.error.ee_errno),
                                             pks_socket_address_text(&got.reporter).text);
    }
}

static void read_replies(sender *s)
{
    pks_stamp_book *book = &s->stamp->book;
    message got;
    for (int i = 0; i < MAX_READS_AT_ONCE && read_message(s, 0, &got); i++) {
        pks_stamp_reply reply;
        bool is_reply = pks_stamp_read_reply(s->incoming, got.size, got.time_ns, &reply);
        read_error_queue(s);
        if (!is_reply) {
            book->foreign++;
        } else if (s->probe_ntp && reply.sent_ntp == s->probe_ntp) {
            pks_stamp_book_probe(book, &reply);
            s->probe_ntp = 0;
        } else {
            pks_stamp_book_reply(book, &reply, got.time_ns);
        }
    }
    read_error_queue(s);
}

/* Gives the time in the request, or 0 with errno. An ICMP error about an earlier one fails a send, once. */
static uint64_t send_request(sender *s, uint32_t sequence)
{
    size_t size = s->stamp->config->payload_bytes;
    for (int attempt = 0; attempt < SEND_ATTEMPTS; attempt++) {
        uint64_t now_ns = pks_utc_ns();
        pks_stamp_write_request(s->request, size, sequence, now_ns);
        if (send(s->fd, s->request, size, 0) >= 0)
            return now_ns;
    }
    return 0;
}

static void send_next(sender *s)
{
    uint64_t written_ns = send_request(s, s->stamp->book.sent);
    if (written_ns)
        pks_stamp_book_request(&s->stamp->book, written_ns);
    else if (errno == ENOBUFS || errno == EAGAIN)
        s->stamp->tx->total.failed++;
    else
        fail(s, errno,
             errno == EMSGSIZE ? "lower --length to fit this host's MTU"
                               : "check this host's link and firewall");
}

/* The highest is that since the last call. */
static pks_delay_counts take_delays(pks_histogram *delays)
{
    pks_delay_counts counts = {(int64_t)delays->samples, (double)delays->sum, MAX(delays->recent_max, 0)};
    pks_histogram_mark(delays);
    return counts;
}

static void sample(sender *s, bool is_last)
{
    pks_stamp_book *book = &s->stamp->book;
    int64_t frame_bytes = s->stamp->config->frame_bytes, answered = (int64_t)book->counts.frames;
    uint64_t time_ns = pks_monotonic_ns() - s->progress.began_ns;
    pks_traffic_counts now = {.sent_frames = book->sent,
                              .sent_bytes = book->sent * frame_bytes,
                              .failed = (int64_t)s->stamp->tx->total.failed,
                              .received_frames = answered,
                              .received_bytes = answered * frame_bytes,
                              .lost = (is_last ? book->sent : book->answered_to) - answered,
                              .duplicated = (int64_t)book->counts.duplicated,
                              .reordered = (int64_t)book->counts.reordered,
                              .latency = take_delays(&book->round_trip),
                              .jitter = take_delays(&book->jitter)};
    pks_stream_sample all = {"stamp", "forward", pks_traffic_counts_since(&s->sampled, &now), now, NULL};
    all.so_far.latency.max_ns = MAX(book->round_trip.max, 0);
    all.so_far.jitter.max_ns = MAX(book->jitter.max, 0);
    pks_history_add(&s->stamp->history, time_ns, &all.change);
    /* The wait for the last replies would thin the last rates out. */
    if (is_last)
        pks_history_close(&s->stamp->history, s->stamp->tx->elapsed_ns ?: time_ns);
    s->progress.observer->on_sample(s->progress.observer->context,
                                    &(pks_sample){.phase = "",
                                                  .progress = pks_progress_fraction(&s->progress),
                                                  .time_ns = time_ns,
                                                  .interval_ns = time_ns - s->sampled_ns,
                                                  .is_last = is_last,
                                                  .all = all,
                                                  .stream_count = 1,
                                                  .streams = &all});
    s->sampled = now;
    s->sampled_ns = time_ns;
}

static bool is_cut_short(const sender *s)
{
    return s->stamp->procedure.failure || s->progress.observer->should_stop();
}

static bool has_all_replies(const sender *s)
{
    return s->stamp->book.counts.frames == s->stamp->book.sent;
}

static bool has_probe_reply(const sender *s)
{
    return s->probe_ntp == 0;
}

/* `is_done` may be NULL. False if the run was cut short. */
static bool listen_until(sender *s, uint64_t end_ns, bool (*is_done)(const sender *s))
{
    uint64_t interval_ns = s->stamp->config->socket.interval_ns;
    for (;;) {
        uint64_t now_ns = pks_monotonic_ns();
        read_replies(s);
        uint64_t sample_ns = s->progress.began_ns + (s->sampled_ns / interval_ns + 1) * interval_ns;
        if (now_ns >= sample_ns)
            sample(s, false);
        if (is_cut_short(s))
            return false;
        if (now_ns >= end_ns || (is_done && is_done(s)))
            return true;
        uint64_t wait_ns = MIN(MIN(end_ns, MAX(sample_ns, now_ns)) - now_ns, TICK_NS);
        ppoll(&(struct pollfd){s->fd, POLLIN, 0}, 1, &(struct timespec){0, (long)wait_ns}, NULL);
    }
}

/* After a stall it makes up time at twice the rate at most, since a router would police a burst. */
static bool send_all(sender *s)
{
    const pks_stamp_config *config = s->stamp->config;
    uint64_t next_ns = s->progress.began_ns;
    prctl(PR_SET_TIMERSLACK, 1UL); /* the usual slack is half a gap at the highest rate */
    for (uint64_t done = 0; done < config->count; done++) {
        if (!listen_until(s, next_ns, NULL))
            return false;
        uint64_t now_ns = pks_monotonic_ns();
        send_next(s);
        next_ns = MAX(s->progress.began_ns + (done + 1) * config->gap_ns, now_ns + config->gap_ns / 2);
        s->stamp->tx->elapsed_ns = now_ns - s->progress.began_ns + config->gap_ns;
    }
    return true;
}

static void ask_for_count(sender *s)
{
    while (s->stamp->probes < MAX_PROBES) {
        s->probe_ntp = pks_ntp_time(send_request(s, s->stamp->book.sent + ++s->stamp->probes));
        if (!listen_until(s, pks_monotonic_ns() + s->stamp->config->settle_ns, has_probe_reply) ||
            has_probe_reply(s))
            return;
    }
}

static void gather(const sender *s)
{
    pks_stamp *stamp = s->stamp;
    pks_stamp_book *book = &stamp->book;
    pks_stamp_book_settle(book);
    pks_tx_counts *sent = &stamp->tx->total;
    sent->frames = book->sent;
    sent->bytes = sent->frames * stamp->config->frame_bytes;
    sent->elapsed_ns = stamp->tx->elapsed_ns;
    stamp->tx->streams[0] = *sent;
    book->counts.bytes = book->counts.frames * stamp->config->frame_bytes;
    stamp->rx->streams[0] = stamp->rx->total =
        (pks_rx_stream){.counts = book->counts,
                        .latency = pks_histogram_summarise(&book->round_trip, 1),
                        .jitter = pks_histogram_summarise(&book->jitter, 1),
                        .longest_outage_ns = book->most_lost_in_a_row * stamp->config->gap_ns};
    uint32_t memory[SK_MEMINFO_VARS] = {0};
    getsockopt(s->fd, SOL_SOCKET, SO_MEMINFO, memory, &(socklen_t){sizeof memory});
    stamp->rx->tester_drops = memory[SK_MEMINFO_DROPS];
    stamp->rx->foreign = book->foreign;
    stamp->rx->clock = g_strdup("kernel");
    stamp->rx->resolution_ns = PKS_NS_PER_US;
}

static void run(sender *s, GPtrArray *warnings)
{
    pks_stamp *stamp = s->stamp;
    const pks_stamp_config *config = stamp->config;
    pks_progress_begin(&s->progress, NULL, config->count * config->gap_ns);
    stamp->started_utc_ns = pks_utc_ns();
    int64_t offset_ns = (int64_t)(stamp->started_utc_ns - pks_monotonic_ns());
    bool is_whole = send_all(s) && listen_until(s, pks_monotonic_ns() + config->settle_ns, has_all_replies);
    /* A copy of the last reply comes just after it. */
    if (is_whole && has_all_replies(s))
        listen_until(s, pks_monotonic_ns() + MIN(config->settle_ns, TICK_NS), NULL);
    else if (is_whole && stamp->book.counts.frames)
        ask_for_count(s);
    stamp->tx->was_stopped = !is_whole;
    int64_t step_ns = (int64_t)(pks_utc_ns() - pks_monotonic_ns()) - offset_ns;
    stamp->clock_was_set = ABS(step_ns) > (int64_t)TICK_NS;
    gather(s);
    sample(s, true);
    uint64_t unanswered = stamp->book.sent - stamp->book.answered_to;
    pks_stamp_judge(stamp, is_whole ? 0 : MIN(unanswered, config->settle_ns / config->gap_ns + 1), warnings);
}

pks_stamp *pks_stamp_run(const pks_stamp_config *config, const pks_observer *observer, GPtrArray *warnings,
                         GError **error)
{
    g_autoptr(pks_stamp) stamp = g_new(pks_stamp, 1);
    *stamp = (pks_stamp){.procedure = pks_procedure_make(),
                         .config = config,
                         .tx = pks_tx_totals_new(1),
                         .rx = pks_rx_results_new(1)};
    pks_stamp_book_init(&stamp->book, config->count);
    g_autofree sender *s = g_new0(sender, 1);
    s->stamp = stamp;
    s->progress.observer = observer;
    bool is_open = open_socket(s, error);
    if (is_open)
        run(s, warnings);
    if (s->fd >= 0)
        close(s->fd);
    return is_open ? g_steal_pointer(&stamp) : NULL;
}

void pks_stamp_free(pks_stamp *stamp)
{
    if (!stamp)
        return;
    pks_procedure_clear(&stamp->procedure);
    pks_stamp_book_clear(&stamp->book);
    g_free(stamp->tx);
    pks_rx_results_free(stamp->rx);
    g_free(stamp);
}
