/* The metrics of RFC 6349, what limited a transfer, and the verdict. docs/paths.md gives the rules. A figure
 * that is not known is NAN, which fails every comparison. */
#include <math.h>

#include "base/clock.h"
#include "methods/tcp/rfc6349.h"

#define FULL_LINK_RATIO 1.1
#define UNDERSTATED_RATIO 0.95
#define HEAVY_LOSS_SHARE 0.02
#define BUSY_CPU_SHARE 0.6 /* a thread that waits for its peer's turn on a CPU shows less than all */
#define FULL_CPU_SHARE 0.9 /* where a queue speaks against the link */
#define SUPPLIED_SHARE 0.8 /* of the time, for which the sender had data */
#define RISE_RATIO 1.1
#define LIMITED_SHARE 0.2     /* of the time, by the kernel's count */
#define FULL_WINDOW_SHARE 0.6 /* the kernel tunes a buffer to twice what is in flight, or more */
#define QUEUE_NS (2.0 * PKS_NS_PER_MS)
#define STALL_NS (1.0 * PKS_NS_PER_S)

enum {
    ETHERNET_BYTES = 14 + PKS_WIRE_OVERHEAD_BYTES,
    FEW_SEGMENTS = 4, /* in such a window, delayed ACKs look like a queue */
};

const char *pks_tcp_limit_name(pks_tcp_limit limit)
{
    static const char *const names[] = {"link", "loss", "send_buffer", "receive_window", "cpu"};
    return names[limit];
}

char *pks_tcp_transfer_name(const pks_tcp_transfer *t)
{
    GString *name = g_string_new(t->is_reverse ? "reverse" : "forward");
    g_string_append_printf(name, "%s, %u connection%s", t->is_both_ways ? " of both ways" : "",
                           t->connections, t->connections == 1 ? "" : "s");
    if (t->asked_window_bytes)
        g_string_append_printf(name, ", window %s", pks_format_count(t->asked_window_bytes).text);
    return g_string_free(name, false);
}

static double in_flight_bytes(const pks_tcp_transfer *t, const pks_tcp_path *path)
{
    return t->bps / 8 * fmax(t->rtt_ns, (double)path->rtt_ns) / PKS_NS_PER_S / t->connections;
}

/* A path that queues is full, whatever stops the sender from making the queue longer. */
static bool is_queuing(const pks_tcp_transfer *t, const pks_tcp_path *path)
{
    return t->rtt_ns > 1.5 * (double)path->rtt_ns + QUEUE_NS && t->window_bytes > FEW_SEGMENTS * t->mss;
}

/* Loss holds no TCP far below what Reno gets (Mathis et al., 1997). */
static bool is_held_by_loss(const pks_tcp_transfer *t, const pks_tcp_path *path)
{
    return t->loss_share > 0 && in_flight_bytes(t, path) > 0.5 * t->mss * sqrt(1.5 / t->loss_share);
}

static pks_tcp_limit find_limit(const pks_tcp_transfer *t, const pks_tcp_path *path, double max_ratio)
{
    if (t->transfer_time_ratio <= fmin(max_ratio, FULL_LINK_RATIO))
        return PKS_TCP_BY_LINK;
    bool has_queue = is_queuing(t, path);
    bool is_window_used = !has_queue && in_flight_bytes(t, path) > FULL_WINDOW_SHARE * t->window_bytes;
    bool is_window_full =
        is_window_used || (!has_queue && t->window_limited_share + t->buffer_limited_share > LIMITED_SHARE);
    pks_tcp_limit buffer = fmax(t->window_limited_share, t->buffer_limited_share) > LIMITED_SHARE
                               ? t->buffer_limited_share > t->window_limited_share ? PKS_TCP_BY_SEND_BUFFER
                                                                                   : PKS_TCP_BY_RECEIVE_WINDOW
                           : t->send_buffer_bytes < t->receive_window_bytes ? PKS_TCP_BY_SEND_BUFFER
                                                                            : PKS_TCP_BY_RECEIVE_WINDOW;
    /* A hole keeps a window full too, but then little of it is delivered in a round trip. */
    if (t->loss_share > HEAVY_LOSS_SHARE && !is_window_used)
        return PKS_TCP_BY_LOSS;
    if (is_window_full && t->achievable_bps < t->ideal_bps)
        return buffer;
    if (fmax(t->near_cpu_share, t->far_cpu_share) > (has_queue ? FULL_CPU_SHARE : BUSY_CPU_SHARE) ||
        (t->busy_share < SUPPLIED_SHARE && !is_window_full))
        return PKS_TCP_BY_CPU;
    if (is_window_full)
        return buffer;
    if (t->bps == 0 || (!has_queue && is_held_by_loss(t, path)))
        return PKS_TCP_BY_LOSS;
    /* With no queue, no loss and room in our window, an iperf3 server's own buffer is what remains. */
    return has_queue || !isnan(t->sent_bytes) ? PKS_TCP_BY_LINK : PKS_TCP_BY_SEND_BUFFER;
}

static bool is_by_buffer(const pks_tcp_transfer *t)
{
    return t->limited_by == PKS_TCP_BY_SEND_BUFFER || t->limited_by == PKS_TCP_BY_RECEIVE_WINDOW;
}

void pks_tcp_assess(pks_tcp_transfer *t, const pks_tcp_path *path, double max_ratio)
{
    double base_ns = (double)path->rtt_ns;
    t->window_bytes = fmin(t->send_buffer_bytes, t->receive_window_bytes);
    t->ideal_bps =
        path->link_bps ? t->mss * 8 * floor((double)path->link_bps / ((t->mtu + ETHERNET_BYTES) * 8)) : NAN;
    t->achievable_bps = fmin(t->ideal_bps, t->connections * t->window_bytes * 8 * PKS_NS_PER_S / base_ns);
    t->transfer_time_ratio = t->ideal_bps / t->bps;
    t->efficiency_percent = 100 * (1 - t->resent_bytes / t->sent_bytes);
    t->buffer_delay_percent = isnan(t->sent_bytes) ? NAN : 100 * fmax(t->rtt_ns - base_ns, 0) / base_ns;
    t->limited_by = find_limit(t, path, max_ratio);
    /* A window that is not the limit says nothing of a link of unknown speed. */
    if (!path->link_bps && !is_by_buffer(t))
        t->achievable_bps = NAN;
}

static bool is_held_by_option(const pks_tcp_transfer *t)
{
    return is_by_buffer(t) && t->asked_window_bytes && t->window_bytes > 0.9 * t->asked_window_bytes;
}

static bool has_larger_window(const pks_tcp_config *config, const pks_tcp_transfer *t)
{
    bool has_larger = false;
    for (uint32_t i = 0; i < config->window_count; i++)
        has_larger |= config->windows[i] > t->asked_window_bytes;
    return has_larger;
}

/* Congestion control has yet to find the path's limit. */
static bool is_still_rising(const pks_tcp_transfer *t, const pks_tcp_path *path)
{
    return t->limited_by == PKS_TCP_BY_LINK && t->loss_share == 0 && !is_queuing(t, path) &&
           t->late_bps > RISE_RATIO * (2 * t->bps - t->late_bps);
}

/* Light loss may not be the limit, and only the sender's counts could tell. */
static bool has_unweighed_loss(const pks_tcp_transfer *t)
{
    return t->limited_by == PKS_TCP_BY_LOSS && isnan(t->sent_bytes) && t->loss_share <= HEAVY_LOSS_SHARE;
}

static char *explain(const pks_rfc6349 *result, const pks_tcp_transfer *t)
{
    const pks_tcp_path *path = &result->path;
    bool is_far = t->limited_by == PKS_TCP_BY_CPU
                      ? fmax(t->near_cpu_share, t->far_cpu_share) > BUSY_CPU_SHARE
                            ? t->far_cpu_share > t->near_cpu_share
                            : t->is_reverse
                      : t->is_reverse == (t->limited_by == PKS_TCP_BY_SEND_BUFFER);
    const char *whose = is_far ? "the far host's" : "this host's";
    if (is_held_by_option(t))
        return g_strdup_printf("but --window held it back; give %s or more, or leave it out",
                               pks_format_count(2 * pks_tcp_bdp_bytes(path) / t->connections).text);
    if (t->limited_by == PKS_TCP_BY_SEND_BUFFER && isnan(t->send_buffer_bytes))
        return g_strdup(
            "but the path showed no queue and little loss, so the limit may be the server's send buffer");
    if (is_by_buffer(t))
        return g_strdup_printf("but %s %s was the limit", whose,
                               t->limited_by == PKS_TCP_BY_SEND_BUFFER ? "send buffer" : "receive window");
    if (t->limited_by == PKS_TCP_BY_CPU)
        return g_strdup_printf(
            "but %s CPU was the limit; try more --connections or a larger MTU, and run pktsmith doctor",
            whose);
    if (is_still_rising(t, path))
        return g_strdup("but the rate was still rising; give a longer --warm-up");
    if (has_unweighed_loss(t))
        return g_strdup_printf("as %.3g%% had to be sent again, but the server's buffer or CPU may be the "
                               "limit; use --far, which can tell",
                               100 * t->loss_share);
    if (!result->config->link_speed_bps)
        return g_strdup_printf(
            "but the path may be slower than this host's port of %s; give its speed with --link-speed",
            pks_format_bps((double)path->port_bps).text);
    if (path->port_bps && path->port_bps < path->link_bps)
        return g_strdup_printf("but this host's port has only %s; use a faster one",
                               pks_format_bps((double)path->port_bps).text);
    if (t->longest_stall_ns >= STALL_NS)
        return g_strdup_printf("as it stood still for %s; look for a link or a route that went down",
                               pks_format_duration(t->longest_stall_ns).text);
    if (t->limited_by == PKS_TCP_BY_LOSS)
        return g_strdup_printf("as %.3g%% had to be sent again; look for errors, a policer or a short queue",
                               100 * t->loss_share);
    return g_strdup("with room to spare in both hosts");
}

/* Only a speed that the user vouches for, and that this host's port can carry, can fail a link. */
static bool is_links_fault(const pks_rfc6349 *result, const pks_tcp_transfer *t)
{
    const pks_tcp_path *path = &result->path;
    bool is_speed_sure =
        result->config->link_speed_bps && !(path->port_bps && path->port_bps < path->link_bps);
    return t->limited_by <= PKS_TCP_BY_LOSS && is_speed_sure && !is_still_rising(t, path) &&
           !has_unweighed_loss(t);
}

static void judge_transfer(pks_rfc6349 *result, pks_tcp_transfer *t, GPtrArray *warnings)
{
    double max_ratio = result->config->max_ratio;
    t->is_judged = true;
    t->verdict = t->is_whole && t->transfer_time_ratio <= max_ratio ? PKS_PASS : PKS_INCONCLUSIVE;
    if (t->is_whole && t->transfer_time_ratio < UNDERSTATED_RATIO)
        pks_warn(warnings, "the path carried more than a link of %s can; check --link-speed",
                 pks_format_bps((double)result->path.link_bps).text);
    g_autofree char *name = pks_tcp_transfer_name(t);
    if (t->is_whole && t->bps == 0 && t->limited_by == PKS_TCP_BY_LOSS) {
        t->verdict = PKS_FAIL;
        pks_warn(result->procedure.reasons,
                 "%s: the connections opened, and no data got through; check the path's MTU and firewalls",
                 name);
        return;
    }
    if (t->longest_stall_ns >= STALL_NS)
        pks_warn(warnings, "%s: nothing got through for %s", name,
                 pks_format_duration(t->longest_stall_ns).text);
    if (t->is_whole && !result->path.link_bps)
        pks_warn(result->procedure.reasons,
                 "the link's speed is not known, so there is no ideal to compare with; give --link-speed");
    if (t->verdict == PKS_PASS || !t->is_whole || !result->path.link_bps)
        return;
    if (is_held_by_option(t) && has_larger_window(result->config, t)) {
        t->is_judged = false;
        return;
    }
    t->verdict = is_links_fault(result, t) ? PKS_FAIL : PKS_INCONCLUSIVE;
    g_autofree char *why = explain(result, t);
    if (t->bps == 0)
        pks_warn(result->procedure.reasons, "%s: no data got through, %s", name, why);
    else
        pks_warn(result->procedure.reasons,
                 "%s: %s of an ideal %s is a transfer time ratio of %.3f where the limit is %g, %s", name,
                 pks_format_bps(t->bps).text, pks_format_bps(t->ideal_bps).text, t->transfer_time_ratio,
                 max_ratio, why);
}

bool pks_rfc6349_judge(pks_rfc6349 *result, GPtrArray *warnings)
{
    bool needs_buffers = false;
    if (result->path.mss_clamp) {
        result->procedure.verdict = PKS_FAIL;
        pks_warn(result->procedure.reasons,
                 "the path drops packets of over %u bytes and says nothing, so ordinary TCP stalls on it; "
                 "the transfers "
                 "kept below that; raise its MTU, or lower the hosts'",
                 result->path.mtu);
    }
    for (guint i = 0; i < result->transfers->len; i++) {
        pks_tcp_transfer *t = &g_array_index(result->transfers, pks_tcp_transfer, i);
        judge_transfer(result, t, warnings);
        if (t->is_judged)
            result->procedure.verdict = MAX(result->procedure.verdict, t->verdict);
        needs_buffers |= t->is_whole && t->verdict != PKS_PASS && is_by_buffer(t) && !is_held_by_option(t);
    }
    return needs_buffers && result->path.link_bps;
}
