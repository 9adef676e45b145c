/* The client's side of iperf3's control connection: states of one byte, and JSON after its length. */
#include "methods/tcp/far.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "host/doctor/doctor.h"

#define RETRY_NS (50 * PKS_NS_PER_MS)

enum {
    TEST_START = 1,
    TEST_RUNNING = 2,
    TEST_END = 4,
    PARAM_EXCHANGE = 9,
    CREATE_STREAMS = 10,
    SERVER_TERMINATE = 11,
    EXCHANGE_RESULTS = 13,
    DISPLAY_RESULTS = 14,
    IPERF_DONE = 16,
    ACCESS_DENIED = 255,
    SERVER_ERROR = 254,
};

enum {
    BLOCK_BYTES = 128 << 10,
    MAX_RESULTS_BYTES = 1 << 20,
    MAX_RETRIES = 40,
    SPARE_S = 2,
};

typedef struct {
    pks_tcp_far base;
    int control;
    bool has_served;
} far_iperf3;

static bool fail(const far_iperf3 *far, const char *what, GError **error)
{
    const pks_socket_address *to = &far->base.config->socket.to;
    return pks_fail_system(error, "the iperf3 server at %s port %u %s", pks_socket_address_text(to).text,
                           pks_socket_address_port(to), what);
}

static bool read_bytes(const far_iperf3 *far, void *bytes, size_t size, GError **error)
{
    for (size_t done = 0; done < size;) {
        if (!pks_tcp_far_await(&far->base, far->control, POLLIN))
            return fail(far, "does not answer; check that it is iperf3, and that the path is up", error);
        ssize_t count = recv(far->control, (char *)bytes + done, size - done, 0);
        if (count <= 0)
            return fail(far, "went away; start it again", error);
        done += (size_t)count;
    }
    return true;
}

/* These are few, so the socket has room. */
static bool write_bytes(const far_iperf3 *far, const void *bytes, size_t size, GError **error)
{
    return send(far->control, bytes, size, MSG_NOSIGNAL) == (ssize_t)size ||
           fail(far, "went away; start it again", error);
}

static bool expect(const far_iperf3 *far, int wanted, GError **error)
{
    uint8_t state;
    return read_bytes(far, &state, 1, error) &&
           (state == wanted ||
            fail(far,
                 state == ACCESS_DENIED      ? "is busy with another test; try again later"
                 : state == SERVER_TERMINATE ? "was stopped; start it again"
                 : state == SERVER_ERROR ? "refused the test; see its log, and its limits and authentication"
                                         : "does not speak iperf3's protocol; check --to-port",
                 error));
}

/* Takes `json` over. */
static bool write_json(const far_iperf3 *far, json_t *json, GError **error)
{
    json_auto_t *owned = json;
    g_autofree char *text = json_dumps(owned, JSON_COMPACT);
    g_autofree char *message = g_strconcat("size", text, NULL);
    pks_store32((uint8_t *)message, (uint32_t)strlen(text));
    return write_bytes(far, message, sizeof(uint32_t) + strlen(text), error);
}

static void hang_up(far_iperf3 *far)
{
    if (far->control >= 0)
        close(far->control);
    far->control = -1;
}

/* After each test, the server closes its port for a moment. */
static bool greet(far_iperf3 *far, const char *cookie, GError **error)
{
    for (int retries = far->has_served ? MAX_RETRIES : 0;; retries--) {
        uint64_t began_ns = pks_monotonic_ns();
        hang_up(far);
        far->control = pks_tcp_far_connect(&far->base, &(pks_tcp_setup){0}, cookie, error);
        if (far->control >= 0 && expect(far, PARAM_EXCHANGE, error))
            return true;
        if (retries == 0 || pks_monotonic_ns() - began_ns > 5 * PKS_NS_PER_S || far->base.should_stop())
            return false;
        g_clear_error(error);
        pks_sleep_ns(RETRY_NS);
    }
}

static json_t *parameters(const pks_tcp_far *far, const pks_tcp_setup *setup, uint64_t duration_ns)
{
    uint32_t senders = setup->connections[PKS_TCP_SENDER], receivers = setup->connections[PKS_TCP_RECEIVER];
    json_t *json =
        json_pack("{s:b, s:I, s:i, s:i, s:i, s:s*}", "tcp", true, "time",
                  (json_int_t)(duration_ns / PKS_NS_PER_S) + SPARE_S, "parallel", MAX(senders, receivers),
                  "len", BLOCK_BYTES, "TOS", far->config->socket.dscp << 2, "congestion", setup->congestion);
    /* The server looks only at whether these are there. */
    if (receivers)
        json_object_set_new(json, senders ? "bidirectional" : "reverse", json_true());
    return json;
}

static bool begin(pks_tcp_far *base, const pks_tcp_setup *setup, uint64_t duration_ns,
                  pks_tcp_endpoint *endpoint, GError **error)
{
    far_iperf3 *far = (far_iperf3 *)base;
    g_autofree char *cookie = g_uuid_string_random();
    if (!greet(far, cookie, error) || !write_json(far, parameters(base, setup, duration_ns), error) ||
        !expect(far, CREATE_STREAMS, error))
        return false;
    for (pks_tcp_role role = 0; role < PKS_TCP_ROLES; role++) {
        for (uint32_t i = 0; i < setup->connections[role]; i++) {
            int fd = pks_tcp_far_connect(base, setup, cookie, error);
            if (fd < 0)
                return false;
            /* The server's window is out of reach, so the send buffer stands in. Linux doubles this. */
            if (role == PKS_TCP_SENDER && setup->window_bytes)
                pks_socket_set(fd, SOL_SOCKET, SO_SNDBUF, (int)setup->window_bytes / 2);
            pks_tcp_endpoint_add(endpoint, fd, role);
        }
    }
    base->idle_rtt_ns = MIN(base->idle_rtt_ns, pks_tcp_min_rtt_ns(far->control));
    return expect(far, TEST_START, error) && expect(far, TEST_RUNNING, error);
}

/* The server says nothing during a test, unless it gives up. */
static bool snapshot(pks_tcp_far *base, G_GNUC_UNUSED pks_tcp_counts counts[PKS_TCP_ROLES], GError **error)
{
    const far_iperf3 *far = (far_iperf3 *)base;
    return poll(&(struct pollfd){far->control, POLLIN, 0}, 1, 0) <= 0 || expect(far, -1, error);
}

static double count_at(const json_t *object, const char *key)
{
    double count = json_number_value(json_object_get(object, key));
    return count > 0 && count < 0x1p63 ? count : 0; /* -1 is for none, which 3.12 writes as 2^64 - 1 */
}

bool pks_iperf3_results_parse(const char *text, size_t length, pks_iperf3_results *results)
{
    json_auto_t *json = json_loadb(text, length, JSON_DECODE_INT_AS_REAL, NULL);
    const json_t *streams = json_object_get(json, "streams");
    *results = (pks_iperf3_results){.cpu_share = count_at(json, "cpu_util_total") / 100};
    for (size_t i = 0; i < json_array_size(streams); i++)
        results->resent_segments += count_at(json_array_get(streams, i), "retransmits");
    return json_is_array(streams);
}

static bool read_results(const far_iperf3 *far, pks_iperf3_results *results, GError **error)
{
    uint8_t size[sizeof(uint32_t)];
    if (!read_bytes(far, size, sizeof size, error))
        return false;
    size_t length = MIN(pks_load32(size), MAX_RESULTS_BYTES);
    g_autofree char *text = g_malloc(length + 1);
    return (length == MAX_RESULTS_BYTES || read_bytes(far, text, length, error)) &&
           ((length < MAX_RESULTS_BYTES && pks_iperf3_results_parse(text, length, results)) ||
            fail(far, "gave results that cannot be read; use iperf 3.7 or later", error));
}

static bool end(pks_tcp_far *base, pks_iperf3_results *results, GError **error)
{
    far_iperf3 *far = (far_iperf3 *)base;
    far->has_served = write_bytes(far, &(uint8_t){TEST_END}, 1, error) &&
                      expect(far, EXCHANGE_RESULTS, error) &&
                      write_json(far,
                                 json_pack("{s:i, s:i, s:i, s:i, s:[]}", "cpu_util_total", 0, "cpu_util_user",
                                           0, "cpu_util_system", 0, "sender_has_retransmits", 0, "streams"),
                                 error) &&
                      read_results(far, results, error) && expect(far, DISPLAY_RESULTS, error) &&
                      write_bytes(far, &(uint8_t){IPERF_DONE}, 1, error);
    hang_up(far);
    return far->has_served;
}

static GPtrArray *advise(G_GNUC_UNUSED pks_tcp_far *far, uint64_t rate_bps, uint64_t rtt_ns)
{
    return pks_doctor_tcp_advice(rate_bps, rtt_ns, false);
}

static void free_far(pks_tcp_far *far)
{
    hang_up((far_iperf3 *)far);
    g_free(far);
}

pks_tcp_far *pks_tcp_far_iperf3(const pks_tcp_config *config, bool (*should_stop)(void))
{
    static const pks_tcp_far_ops ops = {begin, snapshot, end, advise, free_far};
    far_iperf3 *far = g_new(far_iperf3, 1);
    *far = (far_iperf3){.base = {.ops = &ops, .config = config, .should_stop = should_stop}, .control = -1};
    return &far->base;
}
