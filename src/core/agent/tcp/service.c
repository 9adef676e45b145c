#include "agent/tcp/service.h"

#include <errno.h>
#include <poll.h>
#include <sys/random.h>
#include <unistd.h>

#include "agent/remote/message.h"
#include "base/clock.h"
#include "host/doctor/doctor.h"
#include "host/privilege.h"
#include "plan/config/tcp_config.h"

#define ACCEPT_NS (10 * PKS_NS_PER_S)
#define SILENCE_NS (60 * PKS_NS_PER_S)

enum {
    COUNTS = sizeof(pks_tcp_counts) / sizeof(uint64_t),
    MAX_CALLERS = 4 * PKS_MAX_CONNECTIONS, /* that have yet to give a cookie */
    TICK_MS = 100,
};

json_t *pks_tcp_listen_request(const pks_socket_config *socket, const pks_tcp_setup *setup)
{
    pks_host_text address = pks_socket_address_text(&socket->to);
    address.text[strcspn(address.text, "%")] = '\0'; /* a zone is this host's own */
    return json_pack("{s:s, s:i, s:i, s:[i, i], s:i, s:i, s:b, s:s*}", "address", address.text, "port",
                     pks_socket_address_port(&socket->to), "dscp", socket->dscp, "connections",
                     setup->connections[PKS_TCP_SENDER], setup->connections[PKS_TCP_RECEIVER], "window",
                     setup->window_bytes, "mss", setup->mss, "probe", setup->is_probe, "congestion",
                     setup->congestion);
}

static json_t *pack_counts(const pks_tcp_counts counts[PKS_TCP_ROLES])
{
    uint64_t values[PKS_TCP_ROLES * COUNTS];
    memcpy(values, counts, sizeof values);
    json_t *list = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        json_array_append_new(list, json_integer((json_int_t)values[i]));
    return list;
}

bool pks_tcp_counts_unpack(const json_t *json, pks_tcp_counts counts[PKS_TCP_ROLES], GError **error)
{
    uint64_t values[PKS_TCP_ROLES * COUNTS];
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
        const json_t *value = json_array_get(json, i);
        if (json_array_size(json) != G_N_ELEMENTS(values) || !json_is_integer(value) ||
            json_integer_value(value) < 0)
            return pks_refuse_nonsense(error);
        values[i] = (uint64_t)json_integer_value(value);
    }
    memcpy(counts, values, sizeof values);
    return true;
}

static void stop_listening(pks_tcp_service *service)
{
    if (service->is_listening)
        close(service->listener);
    service->is_listening = false;
}

void pks_tcp_service_close(pks_tcp_service *service)
{
    stop_listening(service);
    g_clear_pointer(&service->endpoint, pks_tcp_endpoint_free);
}

void pks_tcp_service_expire(pks_tcp_service *service)
{
    if (pks_monotonic_ns() - service->asked_ns > SILENCE_NS)
        pks_tcp_service_close(service);
}

/* Behind NAT, the address that the peer calls is not one of this host's. */
static bool bind_port(int fd, pks_socket_address address)
{
    if (bind(fd, &address.any, sizeof address) == 0)
        return true;
    pks_socket_address any = {.v6 = {.sin6_family = address.any.sa_family, .sin6_port = address.v4.sin_port}};
    return (errno == EADDRNOTAVAIL || errno == EINVAL) && bind(fd, &any.any, sizeof any) == 0;
}

static bool make_cookie(pks_tcp_service *service)
{
    uint8_t secret[(PKS_TCP_COOKIE_BYTES - 1) / 4 * 3];
    if (getrandom(secret, sizeof secret, 0) != sizeof secret)
        return false;
    g_autofree char *text = g_base64_encode(secret, sizeof secret);
    g_strlcpy(service->cookie, text, sizeof service->cookie);
    return true;
}

static bool open_port(pks_tcp_service *service, json_t *request, json_t *reply, GError **error)
{
    const char *address;
    int port, dscp, is_probe;
    pks_tcp_setup setup = {0};
    pks_socket_config socket = {0};
    pks_tcp_service_close(service);
    pks_privilege_drop();
    if (!pks_message_read(request, error, "{s:s, s:i, s:i, s:[i, i], s:i, s:i, s:b, s?s}", "address",
                          &address, "port", &port, "dscp", &dscp, "connections",
                          &setup.connections[PKS_TCP_SENDER], &setup.connections[PKS_TCP_RECEIVER], "window",
                          &setup.window_bytes, "mss", &setup.mss, "probe", &is_probe, "congestion",
                          &setup.congestion))
        return false;
    if (MAX(setup.connections[PKS_TCP_SENDER], setup.connections[PKS_TCP_RECEIVER]) > PKS_MAX_CONNECTIONS ||
        !pks_address_parse(address, &(pks_address){0}, NULL))
        return pks_refuse_nonsense(error);
    setup.is_probe = is_probe;
    socket.dscp = (uint8_t)dscp;
    if (!pks_socket_address_find(address, (uint16_t)port, AF_UNSPEC, &socket.to, error) ||
        (service->listener = pks_socket_open(&socket, SOCK_STREAM, error)) < 0)
        return false;
    service->is_listening = true;
    pks_socket_set(service->listener, SOL_SOCKET, SO_REUSEADDR, true);
    if (!pks_tcp_prepare(service->listener, &setup, error))
        return false;
    if (!make_cookie(service) || !bind_port(service->listener, socket.to) ||
        listen(service->listener, MAX_CALLERS) != 0)
        return pks_fail_system(error, "cannot listen on TCP port %d: %s; give another with --to-port", port,
                               g_strerror(errno));
    service->endpoint = pks_tcp_endpoint_new(&setup);
    service->setup = setup;
    service->setup.congestion = NULL;
    json_object_set_new(reply, "cookie", json_string(service->cookie));
    return true;
}

/* Takes the socket over. Each caller has one guess. */
static void admit(pks_tcp_service *service, int fd)
{
    char cookie[PKS_TCP_COOKIE_BYTES];
    bool is_peer = recv(fd, cookie, sizeof cookie, MSG_DONTWAIT) == sizeof cookie &&
                   memcmp(cookie, service->cookie, sizeof cookie - 1) == 0;
    pks_tcp_role role = is_peer && cookie[sizeof cookie - 1] ? PKS_TCP_RECEIVER : PKS_TCP_SENDER;
    if (!is_peer || service->setup.connections[role] == 0) {
        close(fd);
        return;
    }
    service->setup.connections[role]--;
    pks_socket_set(fd, SOL_SOCKET, SO_RCVLOWAT, 1);
    pks_tcp_endpoint_add(service->endpoint, fd, role == PKS_TCP_SENDER ? PKS_TCP_RECEIVER : PKS_TCP_SENDER);
}

static bool has_all(const pks_tcp_service *service)
{
    return service->setup.connections[PKS_TCP_SENDER] + service->setup.connections[PKS_TCP_RECEIVER] == 0;
}

/* A stranger who stays silent holds up nobody. */
static void accept_peers(pks_tcp_service *service)
{
    struct pollfd waiting[1 + MAX_CALLERS] = {{service->listener, POLLIN, 0}};
    nfds_t count = 1;
    while (!has_all(service) && pks_monotonic_ns() - service->asked_ns < ACCEPT_NS) {
        waiting->events = count < G_N_ELEMENTS(waiting) ? POLLIN : 0;
        if (poll(waiting, count, TICK_MS) <= 0)
            continue;
        for (nfds_t i = count; --i > 0;) {
            if (!waiting[i].revents)
                continue;
            admit(service, waiting[i].fd);
            waiting[i] = waiting[--count];
        }
        int fd = waiting->revents & POLLIN ? accept4(service->listener, NULL, NULL, SOCK_CLOEXEC) : -1;
        if (fd < 0)
            continue;
        pks_socket_set(fd, SOL_SOCKET, SO_RCVLOWAT, PKS_TCP_COOKIE_BYTES);
        waiting[count++] = (struct pollfd){fd, POLLIN, 0};
    }
    while (--count)
        close(waiting[count].fd);
}

static bool start(pks_tcp_service *service, json_t *reply, GError **error)
{
    accept_peers(service);
    stop_listening(service);
    if (!has_all(service))
        return pks_fail_system(
            error, "the test's connections did not come here; check that --to is this host's address");
    json_object_set_new(reply, "congestion",
                        pks_words_pack(pks_tcp_endpoint_congestion(service->endpoint).text));
    return pks_tcp_endpoint_start(service->endpoint, error);
}

static bool snapshot(pks_tcp_service *service, json_t *reply, GError **error)
{
    pks_tcp_counts counts[PKS_TCP_ROLES];
    return pks_tcp_endpoint_snapshot(service->endpoint, counts, error) &&
           json_object_set_new(reply, "counts", pack_counts(counts)) == 0;
}

static bool advise(json_t *request, json_t *reply, GError **error)
{
    json_int_t rate_bps, rtt_ns;
    if (!pks_message_read(request, error, "{s:I, s:I}", "rate_bps", &rate_bps, "rtt_ns", &rtt_ns))
        return false;
    g_autoptr(GPtrArray) lines = pks_doctor_tcp_advice((uint64_t)rate_bps, (uint64_t)rtt_ns, true);
    json_object_set_new(reply, "advice", pks_warnings_pack(lines));
    return true;
}

bool pks_tcp_service_answer(pks_tcp_service *service, json_t *request, json_t *reply, GError **error)
{
    const char *step = json_string_value(json_object_get(request, "step")) ?: "";
    service->asked_ns = pks_monotonic_ns();
    if (g_str_equal(step, "advise"))
        return advise(request, reply, error);
    bool is_going_on =
        g_str_equal(step, "listen")                           ? open_port(service, request, reply, error)
        : g_str_equal(step, "start") && service->is_listening ? start(service, reply, error)
        : g_str_equal(step, "snapshot") && service->endpoint
            ? snapshot(service, reply, error)
            : g_str_equal(step, "close") || pks_fail_system(error, "a request came out of turn");
    if (!is_going_on || g_str_equal(step, "close"))
        pks_tcp_service_close(service);
    return is_going_on;
}
