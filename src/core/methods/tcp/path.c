/* What RFC 6349 asks to know first. The MTU is probed as in RFC 4821, so it needs no ICMP. */
#include "host/interface.h"
#include "methods/tcp/steps.h"

#define PROBE_PATIENCE_NS (800 * PKS_NS_PER_MS) /* for two more tries at TCP's shortest timeout */
#define SHORTEST_WARM_UP_NS (500 * PKS_NS_PER_MS)
#define LONGEST_WARM_UP_NS (10 * PKS_NS_PER_S)

enum {
    SMALL_MSS = 256,
    LARGEST_CLAMP = 32767,
    IDLE_PROBES = 3,
    PATIENCE_ROUND_TRIPS = 10,
    WARM_UP_ROUND_TRIPS = 40,
};

typedef enum {
    PASSED,
    LOST,
    CUT_SHORT,
} outcome;

static bool has_crossed(const pks_tcp_counts counts[PKS_TCP_ROLES])
{
    return counts[PKS_TCP_SENDER].delivered_bytes > 2 * PKS_TCP_COOKIE_BYTES &&
           counts[PKS_TCP_RECEIVER].delivered_bytes;
}

static uint32_t mss_of(const pks_tcp_far *far, uint64_t mtu)
{
    uint32_t header_bytes = pks_socket_address_header_bytes(&far->from) + PKS_TCP_HEADER_BYTES;
    return (uint32_t)CLAMP(mtu, header_bytes, UINT16_MAX) - header_bytes;
}

/* One full segment each way. If one is lost, it leaves that one's size in *mss. */
static outcome probe(pks_tcp_test *test, uint32_t *mss)
{
    pks_tcp_far *far = test->far;
    pks_tcp_path *path = &test->result->path;
    GError **error = &test->result->procedure.failure;
    pks_tcp_setup setup = {
        .connections = {1, 1}, .mss = *mss, .is_probe = true, .congestion = far->config->congestion};
    g_autoptr(pks_tcp_endpoint) endpoint = pks_tcp_endpoint_new(&setup);
    if (!far->ops->begin(far, &setup, 0, endpoint, error) || !pks_tcp_endpoint_start(endpoint, error))
        return CUT_SHORT;
    pks_tcp_counts counts[PKS_TCP_ROLES], far_counts[PKS_TCP_ROLES];
    uint64_t patience_ns = PROBE_PATIENCE_NS + PATIENCE_ROUND_TRIPS * far->idle_rtt_ns;
    /* Ticks, not the clock: time for which this process was stopped says nothing of the path. */
    for (uint64_t waited_ns = 0;; waited_ns += PKS_NS_PER_MS) {
        if (far->should_stop() || !pks_tcp_endpoint_snapshot(endpoint, counts, error))
            return CUT_SHORT;
        if (has_crossed(counts) || waited_ns > patience_ns)
            break;
        pks_sleep_ns(PKS_NS_PER_MS);
    }
    if (!far->ops->snapshot(far, far_counts, error) || !far->ops->end(far, NULL, error))
        return CUT_SHORT;
    for (pks_tcp_role role = 0; role < PKS_TCP_ROLES; role++)
        path->rtt_ns = MIN(path->rtt_ns ?: UINT64_MAX, MAX(counts[role].min_rtt_ns, PKS_NS_PER_US));
    *mss = mss_of(far, (counts[PKS_TCP_RECEIVER].delivered_bytes ? counts : far_counts)[PKS_TCP_SENDER].mtu);
    if (!has_crossed(counts))
        return LOST;
    path->mtu = (uint32_t)MIN(counts[PKS_TCP_SENDER].mtu, far_counts[PKS_TCP_SENDER].mtu);
    return PASSED;
}

static bool search_black_hole(pks_tcp_test *test, uint32_t lost_mss)
{
    pks_tcp_path *path = &test->result->path;
    uint32_t passed_mss = SMALL_MSS, full_mss = lost_mss;
    pks_progress_tell(&test->progress,
                      "Full-sized segments do not get through; searching for the path's MTU");
    /* One more than was lost, so that a segment that was lost by chance is tried again. */
    for (lost_mss = MIN(lost_mss, LARGEST_CLAMP) + 1; lost_mss - passed_mss > 1;) {
        uint32_t tried_mss = (passed_mss + lost_mss) / 2;
        outcome found = probe(test, &(uint32_t){tried_mss});
        if (found == CUT_SHORT)
            return false;
        *(found == PASSED ? &passed_mss : &lost_mss) = tried_mss;
    }
    /* Where ICMP answers one way, the kernel keeps later segments small both ways, whatever is asked. */
    passed_mss = MIN(passed_mss, mss_of(test->far, path->mtu));
    if (passed_mss < full_mss)
        path->mss_clamp = passed_mss;
    return true;
}

bool pks_tcp_probe_path(pks_tcp_test *test)
{
    outcome found = PASSED;
    for (int i = 0; i < IDLE_PROBES && found != CUT_SHORT; i++)
        found = probe(test, &(uint32_t){SMALL_MSS});
    if (found != CUT_SHORT && !test->result->path.mtu)
        return pks_fail_system(&test->result->procedure.failure,
                               "connections open, but no data gets through; check the firewalls on the path");
    uint32_t mss = 0;
    found = found == CUT_SHORT ? found : probe(test, &mss);
    if (found == PASSED || (found == LOST && search_black_hole(test, MAX(mss, SMALL_MSS))))
        return true;
    test->result->path.mtu = 0;
    return false;
}

/* Of the card that has this address; 0 for a virtual one, whose speed is a made-up figure. */
static uint64_t port_speed_bps(const pks_socket_address *address)
{
    g_autofree char *prefix = g_strconcat(pks_socket_address_text(address).text, "/", NULL);
    g_autoptr(GArray) interfaces = pks_interface_list(NULL);
    for (guint i = 0; interfaces && i < interfaces->len; i++) {
        const pks_interface *interface = &g_array_index(interfaces, pks_interface, i);
        g_autoptr(GPtrArray) addresses =
            interface->is_virtual ? NULL : pks_interface_addresses(interface, NULL);
        for (guint k = 0; addresses && k < addresses->len; k++)
            if (g_str_has_prefix(addresses->pdata[k], prefix))
                return interface->speed_bps;
    }
    return 0;
}

void pks_tcp_find_speed(pks_tcp_test *test)
{
    pks_rfc6349 *result = test->result;
    result->from = test->far->from;
    result->path.port_bps = port_speed_bps(&result->from);
    result->path.link_bps = result->config->link_speed_bps ?: result->path.port_bps;
}

uint64_t pks_tcp_bdp_bytes(const pks_tcp_path *path)
{
    return (uint64_t)((pks_u128)path->link_bps * path->rtt_ns / (8 * PKS_NS_PER_S));
}

uint64_t pks_tcp_warm_up_ns(const pks_rfc6349 *result)
{
    return result->config->warm_up_ns != PKS_FOREVER
               ? result->config->warm_up_ns
               : CLAMP(WARM_UP_ROUND_TRIPS * result->path.rtt_ns, SHORTEST_WARM_UP_NS, LONGEST_WARM_UP_NS);
}
