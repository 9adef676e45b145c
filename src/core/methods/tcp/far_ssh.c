#include "methods/tcp/far.h"

#include "agent/remote/connection.h"
#include "agent/tcp/service.h"

typedef struct {
    pks_tcp_far base;
    pks_connection *connection;
} far_ssh;

/* Takes `request` over. */
static json_t *ask(pks_tcp_far *far, const char *step, json_t *request, GError **error)
{
    json_auto_t *whole = request;
    json_object_update_new(whole, json_pack("{s:s, s:s}", "do", "tcp", "step", step));
    json_auto_t *reply = pks_connection_call(((far_ssh *)far)->connection, whole, error);
    if (reply && pks_reply_check(reply, error))
        return json_incref(reply);
    g_prefix_error(error, "%s: ", far->config->far->host);
    return NULL;
}

static bool begin(pks_tcp_far *far, const pks_tcp_setup *setup, G_GNUC_UNUSED uint64_t duration_ns,
                  pks_tcp_endpoint *endpoint, GError **error)
{
    json_auto_t *opened = ask(far, "listen", pks_tcp_listen_request(&far->config->socket, setup), error);
    if (!opened)
        return false;
    char cookie[PKS_TCP_COOKIE_BYTES] = "";
    g_strlcpy(cookie, json_string_value(json_object_get(opened, "cookie")) ?: "", sizeof cookie);
    for (pks_tcp_role role = 0; role < PKS_TCP_ROLES; role++) {
        cookie[sizeof cookie - 1] = (char)role;
        for (uint32_t i = 0; i < setup->connections[role]; i++) {
            int fd = pks_tcp_far_connect(far, setup, cookie, error);
            if (fd < 0)
                return false;
            pks_tcp_endpoint_add(endpoint, fd, role);
        }
    }
    json_auto_t *started = ask(far, "start", json_object(), error);
    g_autofree char *congestion = pks_words_unpack(json_object_get(started, "congestion"));
    g_strlcpy(far->congestion.text, congestion, sizeof far->congestion.text);
    return started;
}

static bool snapshot(pks_tcp_far *far, pks_tcp_counts counts[PKS_TCP_ROLES], GError **error)
{
    json_auto_t *reply = ask(far, "snapshot", json_object(), error);
    return reply && pks_tcp_counts_unpack(json_object_get(reply, "counts"), counts, error);
}

static bool end(pks_tcp_far *far, G_GNUC_UNUSED pks_iperf3_results *results, GError **error)
{
    json_auto_t *reply = ask(far, "close", json_object(), error);
    return reply;
}

/* The user is asked to run these as root, so nothing but a setting of TCP's gets through. */
static GPtrArray *advise(pks_tcp_far *far, uint64_t rate_bps, uint64_t rtt_ns)
{
    json_auto_t *reply =
        ask(far, "advise",
            json_pack("{s:I, s:I}", "rate_bps", (json_int_t)rate_bps, "rtt_ns", (json_int_t)rtt_ns), NULL);
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    pks_warnings_unpack(json_object_get(reply, "advice"), "", lines);
    for (guint i = lines->len; i-- > 0;)
        if (!g_regex_match_simple("^sysctl -w net\\.(ipv4\\.tcp_|core\\.)[a-z_]+=([0-9]+|'[0-9 ]+')$",
                                  lines->pdata[i], 0, 0))
            g_ptr_array_remove_index(lines, i);
    return lines;
}

static void free_far(pks_tcp_far *far)
{
    pks_connection_close(((far_ssh *)far)->connection);
    g_free(far);
}

pks_tcp_far *pks_tcp_far_ssh(const pks_tcp_config *config, bool (*should_stop)(void), GError **error)
{
    static const pks_tcp_far_ops ops = {begin, snapshot, end, advise, free_far};
    pks_connection *connection =
        pks_connection_open(config->far, config->remote_program, false, should_stop, error);
    if (!connection) {
        g_prefix_error(error, "%s: ", config->far->host);
        return NULL;
    }
    far_ssh *far = g_new(far_ssh, 1);
    *far = (far_ssh){{.ops = &ops, .config = config, .should_stop = should_stop, .has_counts = true},
                     connection};
    return &far->base;
}
