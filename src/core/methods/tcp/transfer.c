/* Runs one transfer, and turns the two ends' counts into figures. */
#include <math.h>

#include "methods/tcp/steps.h"

#define TICK_NS (100 * PKS_NS_PER_MS)

typedef struct {
    pks_tcp_counts near[PKS_TCP_ROLES], far[PKS_TCP_ROLES];
} snapshot;

/* A stretch of the transfer. Directions go by this host's role. */
typedef struct {
    snapshot first;
    uint32_t samples;
    double rtt_sum_ns[PKS_TCP_ROLES];
    uint64_t send_buffer_bytes[PKS_TCP_ROLES], receive_window_bytes[PKS_TCP_ROLES];
    uint64_t delivered_bytes[PKS_TCP_ROLES], moved_ns[PKS_TCP_ROLES]; /* and when they last changed */
    uint64_t longest_stall_ns[PKS_TCP_ROLES];
} stretch;

typedef struct {
    pks_tcp_test *test;
    pks_tcp_setup setup;
    pks_tcp_endpoint *endpoint;
    char *phase;
    snapshot now;
    stretch measured, second_half, interval;
} transfer;

static bool has_senders_counts(const transfer *t, pks_tcp_role role)
{
    return role == PKS_TCP_SENDER || t->test->far->has_counts;
}

/* The sender's, or failing that the receiver's. */
static const pks_tcp_counts *best_counts(const transfer *t, const snapshot *of, pks_tcp_role role)
{
    return role == PKS_TCP_RECEIVER && has_senders_counts(t, role) ? &of->far[PKS_TCP_SENDER]
                                                                   : &of->near[role];
}

static void add_sample(const transfer *t, stretch *to)
{
    to->samples++;
    for (pks_tcp_role role = 0; role < PKS_TCP_ROLES; role++) {
        const pks_tcp_counts *counts = best_counts(t, &t->now, role);
        to->rtt_sum_ns[role] += (double)counts->rtt_ns;
        to->send_buffer_bytes[role] = MAX(to->send_buffer_bytes[role], counts->send_buffer_bytes);
        to->receive_window_bytes[role] = MAX(to->receive_window_bytes[role], counts->receive_window_bytes);
        if (to->samples == 1 || counts->delivered_bytes != to->delivered_bytes[role])
            to->moved_ns[role] = t->now.near->time_ns;
        to->delivered_bytes[role] = counts->delivered_bytes;
        to->longest_stall_ns[role] =
            MAX(to->longest_stall_ns[role], t->now.near->time_ns - to->moved_ns[role]);
    }
}

#define GAIN(first, last, member) fmax((double)(last)->member - (double)(first)->member, 0)

static double cpu_share(const pks_tcp_counts *first, const pks_tcp_counts *last, uint32_t connections)
{
    return fmax(GAIN(first, last, active_ns) / connections, GAIN(first, last, softirq_ns)) /
           GAIN(first, last, time_ns);
}

static pks_tcp_transfer figures_of(const transfer *t, const stretch *over, pks_tcp_role role)
{
    const pks_tcp_counts *first = best_counts(t, &over->first, role), *last = best_counts(t, &t->now, role);
    pks_tcp_role far_role = role == PKS_TCP_SENDER ? PKS_TCP_RECEIVER : PKS_TCP_SENDER;
    uint32_t connections = t->setup.connections[role];
    double time_ns = fmax(GAIN(first, last, time_ns), 1);
    double if_known = has_senders_counts(t, role) ? 1 : NAN, share = if_known / time_ns / connections;
    pks_tcp_transfer figures = {
        .is_reverse = role == PKS_TCP_RECEIVER,
        .is_both_ways = t->setup.connections[far_role],
        .connections = connections,
        .asked_window_bytes = t->setup.window_bytes,
        .duration_ns = time_ns,
        .delivered_bytes = GAIN(first, last, delivered_bytes),
        .bps = GAIN(first, last, delivered_bytes) * 8 * PKS_NS_PER_S / time_ns,
        .sent_bytes = GAIN(first, last, sent_bytes) * if_known,
        .resent_bytes = GAIN(first, last, resent_bytes) * if_known,
        .resent_segments = NAN,
        .longest_stall_ns = (double)over->longest_stall_ns[role],
        .rtt_ns = over->rtt_sum_ns[role] / over->samples / connections,
        .mss = (double)last->mss,
        .mtu = (double)last->mtu,
        .send_buffer_bytes = (double)over->send_buffer_bytes[role] / connections * if_known,
        .receive_window_bytes = (double)over->receive_window_bytes[role] / connections,
        .busy_share = GAIN(first, last, busy_ns) * share,
        .window_limited_share = GAIN(first, last, window_limited_ns) * share,
        .buffer_limited_share = GAIN(first, last, buffer_limited_ns) * share,
        .near_cpu_share = cpu_share(&over->first.near[role], &t->now.near[role], connections),
        .far_cpu_share = cpu_share(&over->first.far[far_role], &t->now.far[far_role], connections),
    };
    figures.loss_share = figures.resent_bytes / figures.sent_bytes;
    return figures;
}

static void show_interval(transfer *t, bool is_last)
{
    const pks_progress *progress = &t->test->progress;
    pks_tcp_transfer rates[PKS_TCP_ROLES];
    size_t count = 0;
    for (pks_tcp_role role = 0; role < PKS_TCP_ROLES; role++)
        if (t->setup.connections[role])
            rates[count++] = figures_of(t, &t->interval, role);
    t->test->watcher(progress->observer->context,
                     &(pks_sample){.phase = t->phase,
                                   .progress = pks_progress_fraction(progress),
                                   .time_ns = pks_monotonic_ns() - progress->began_ns,
                                   .interval_ns = t->now.near->time_ns - t->interval.first.near->time_ns,
                                   .is_last = is_last},
                     rates, count);
    t->interval = (stretch){.first = t->now};
}

/* The far end's word comes first, as it says why a connection broke. */
static bool take_snapshot(transfer *t)
{
    pks_tcp_far *far = t->test->far;
    GError **error = &t->test->result->procedure.failure;
    snapshot now = {0};
    if (!far->ops->snapshot(far, now.far, error) || !pks_tcp_endpoint_snapshot(t->endpoint, now.near, error))
        return false;
    t->now = now;
    return true;
}

static bool run_for(transfer *t, uint64_t duration_ns, bool is_last)
{
    uint64_t interval_ns = t->test->result->config->socket.interval_ns,
             end_ns = t->now.near->time_ns + duration_ns;
    while (t->now.near->time_ns < end_ns) {
        uint64_t due_ns = (t->interval.first.near->time_ns / interval_ns + 1) * interval_ns;
        pks_sleep_ns(MIN(MIN(end_ns, due_ns) - t->now.near->time_ns, TICK_NS));
        if (!take_snapshot(t))
            return false;
        add_sample(t, &t->measured);
        add_sample(t, &t->interval);
        bool is_stopped = t->test->far->should_stop(), is_over = is_last && t->now.near->time_ns >= end_ns;
        if (t->now.near->time_ns >= due_ns || is_over || is_stopped)
            show_interval(t, is_over || is_stopped);
        if (is_stopped)
            return false;
    }
    return true;
}

static void note_setup(const transfer *t)
{
    pks_rfc6349 *result = t->test->result;
    const pks_tcp_far *far = t->test->far;
    if (result->procedure.has_begun)
        return;
    result->procedure.has_begun = true;
    result->near_congestion = g_strdup(pks_tcp_endpoint_congestion(t->endpoint).text);
    result->far_congestion = *far->congestion.text ? g_strdup(far->congestion.text) : NULL;
    if (!far->has_counts) {
        result->path.rtt_ns = MAX(far->idle_rtt_ns, PKS_NS_PER_US);
        pks_tcp_find_speed(t->test);
    }
    result->warm_up_ns = pks_tcp_warm_up_ns(result);
}

static void add_figures(const transfer *t, const pks_iperf3_results *told, bool is_whole, GArray *transfers)
{
    pks_rfc6349 *result = t->test->result;
    for (pks_tcp_role role = 0; t->measured.samples && role < PKS_TCP_ROLES; role++) {
        if (!t->setup.connections[role])
            continue;
        pks_tcp_transfer figures = figures_of(t, &t->measured, role);
        figures.is_whole = is_whole;
        figures.late_bps = figures_of(t, &t->second_half, role).bps;
        if (!t->test->far->has_counts) {
            result->path.mtu = (uint32_t)figures.mtu;
            figures.far_cpu_share = told->cpu_share;
        }
        if (!has_senders_counts(t, role)) {
            figures.resent_segments = told->resent_segments;
            /* The server's count includes the warm-up. */
            double resent_bytes = told->resent_segments * figures.mss;
            figures.loss_share =
                resent_bytes / fmax((double)t->now.near[role].delivered_bytes + resent_bytes, 1);
        }
        pks_tcp_assess(&figures, &result->path, result->config->max_ratio);
        g_array_append_val(transfers, figures);
    }
}

bool pks_tcp_transfer_run(pks_tcp_test *test, pks_tcp_setup setup, uint64_t duration_ns, GArray *transfers)
{
    pks_rfc6349 *result = test->result;
    pks_tcp_far *far = test->far;
    GError **error = &result->procedure.failure;
    setup.mss = result->path.mss_clamp;
    setup.congestion = result->config->congestion;
    g_autoptr(pks_tcp_endpoint) endpoint = pks_tcp_endpoint_new(&setup);
    uint32_t senders = setup.connections[PKS_TCP_SENDER], receivers = setup.connections[PKS_TCP_RECEIVER];
    g_autofree char *name =
        pks_tcp_transfer_name(&(pks_tcp_transfer){.is_reverse = !senders,
                                                  .connections = MAX(senders, receivers),
                                                  .asked_window_bytes = setup.window_bytes});
    g_autofree char *phase =
        senders && receivers ? g_strconcat("both ways", strchr(name, ','), NULL) : g_strdup(name);
    transfer t = {.test = test, .setup = setup, .endpoint = endpoint, .phase = phase};
    /* Until the round trip is known, allow for the longest warm-up. */
    pks_rfc6349 farthest = {.config = result->config, .path.rtt_ns = result->path.rtt_ns ?: PKS_NS_PER_S};
    if (far->should_stop() ||
        !far->ops->begin(far, &setup, pks_tcp_warm_up_ns(&farthest) + duration_ns, endpoint, error))
        return false;
    note_setup(&t);
    pks_progress_begin_part(&test->progress, result->warm_up_ns + duration_ns);
    bool is_whole = pks_tcp_endpoint_start(endpoint, error) && take_snapshot(&t);
    t.measured = t.interval = (stretch){.first = t.now};
    if (is_whole && (is_whole = run_for(&t, result->warm_up_ns, false)))
        t.measured = (stretch){.first = t.now};
    uint64_t end_ns = t.now.near->time_ns + duration_ns;
    is_whole = is_whole && run_for(&t, duration_ns / 2, false);
    t.second_half = (stretch){.first = t.now};
    is_whole = is_whole && run_for(&t, end_ns - MIN(t.now.near->time_ns, end_ns - 1), true);
    pks_iperf3_results told = {NAN, NAN};
    is_whole &= !*error && far->ops->end(far, &told, error);
    add_figures(&t, &told, is_whole, transfers);
    return is_whole;
}
