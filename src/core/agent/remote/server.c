#include "agent/remote/server.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/remote/channel.h"
#include "agent/remote/mirror.h"
#include "agent/remote/transfer.h"
#include "agent/tcp/service.h"

enum {
    TICK_MS = 100,
    SILENCE_LIMIT_MS = 10000, /* a session asks twenty times a second, so its connection has gone */
    WRITE_TIMEOUT_MS = 60000,
};

typedef enum {
    NEW,
    OPEN,
    STARTED,
    IDLE,
    RECEIVING,
    SENDING,
    DRAINING,
    BROKEN,
} phase;

struct pks_server {
    bool (*should_stop)(void);
    phase phase;
    GArray *attachments; /* file descriptors */
    GPtrArray *warnings;
    pks_plan *plan;
    pks_config *config;
    pks_testbed bed;
    pks_agent *agent;
    pks_run run;
    pks_tcp_service tcp;
};

static bool is_in_turn(bool is_right, GError **error)
{
    return is_right || pks_fail_system(error, "a request came out of turn");
}

/* A capture or a payload, in pieces. It is kept in memory, so nothing is left behind. */
static bool attach(pks_server *server, json_t *request, json_t *reply, GError **error)
{
    int is_first;
    const char *text;
    if (!pks_message_read(request, error, "{s:b, s:s}", "first", &is_first, "base64", &text))
        return false;
    GArray *files = server->attachments;
    if (is_first || files->len == 0) {
        int added = memfd_create("attachment", MFD_CLOEXEC);
        if (added < 0)
            return pks_fail_system(error, "cannot hold a file: %s", g_strerror(errno));
        g_array_append_val(files, added);
    }
    int file = g_array_index(files, int, files->len - 1);
    gsize size;
    g_autofree guchar *bytes = g_base64_decode(text, &size);
    if (write(file, bytes, size) != (ssize_t)size)
        return pks_fail_system(error, "there is no memory left to hold a file; use a smaller one");
    json_object_set_new(reply, "path", json_sprintf("/proc/self/fd/%d", file));
    return true;
}

/* A later release may have more options. One that changed a run would have changed the protocol. */
static bool read_plan(pks_server *server, json_t *request, GError **error)
{
    pks_plan *plan = server->plan = pks_plan_unpack(json_object_get(request, "plan"), error);
    for (guint i = plan ? plan->options->len : 0; i-- > 0;)
        if (!pks_run_option_find(((const pks_entry *)plan->options->pdata[i])->key))
            g_ptr_array_remove_index(plan->options, i);
    if (!plan || !pks_plan_check_options(plan, error) || !(server->config = pks_config_new(plan, error)))
        return false;
    /* The session compiles the streams too, and has given their warnings. */
    pks_testbed_init(&server->bed, server->config, NULL);
    pks_port_set ports = 0;
    PKS_FOR_EACH_END (end, &server->bed)
        if (g_strcmp0(end->config->host, json_string_value(json_object_get(request, "host"))) == 0)
            ports |= pks_port_set_of(end->index);
    server->agent = pks_local_agent_new(&server->bed, ports, NULL, server->should_stop, server->warnings);
    return true;
}

static bool read_run(pks_server *server, json_t *request, GError **error)
{
    pks_port_set ports = server->agent->ports;
    if (!json_object_get(request, "run"))
        return is_in_turn(server->run.bed, error);
    pks_run_clear(&server->run);
    PKS_FOR_EACH_END (end, &server->bed)
        pks_snapshot_clear(&end->snapshot);
    if (pks_facts_unpack(json_object_get(request, "facts"), &server->bed, ~ports, error) &&
        pks_run_unpack(json_object_get(request, "run"), &server->bed, ports, &server->run, error))
        return true;
    pks_run_clear(&server->run);
    return false;
}

static bool configure(pks_server *server, json_t *request, json_t *reply, GError **error)
{
    int step;
    if (!pks_message_read(request, error, "{s:i}", "step", &step) ||
        !is_in_turn(step == (int)server->phase && step <= PKS_FIND_NEIGHBOURS, error))
        return false;
    bool is_read =
        step == PKS_OPEN_PORTS ? read_plan(server, request, error) : read_run(server, request, error);
    bool ok =
        is_read && server->agent->ops->configure(server->agent, (pks_setup_step)step, &server->run, error);
    server->phase = ok ? server->phase + 1 : step == PKS_FIND_NEIGHBOURS ? server->phase : BROKEN;
    if (ok || server->phase != BROKEN)
        json_object_set_new(reply, "facts", pks_facts_pack(&server->bed, server->agent->ports));
    return ok;
}

static bool start(pks_server *server, json_t *request, G_GNUC_UNUSED json_t *reply, GError **error)
{
    int duty;
    if (!pks_message_read(request, error, "{s:i}", "duty", &duty) ||
        !is_in_turn(duty == PKS_SENDING ? server->phase == RECEIVING
                                        : server->phase == IDLE && (duty == PKS_RECEIVING || !duty),
                    error) ||
        (duty != PKS_SENDING && !read_run(server, request, error)))
        return false;
    server->phase += duty != PKS_ANNOUNCING;
    return server->agent->ops->start(server->agent, (pks_duty)duty, &server->run, error);
}

static bool read_others(pks_server *server, json_t *request, GError **error)
{
    if (!is_in_turn(server->phase >= RECEIVING && server->phase <= DRAINING, error))
        return false;
    PKS_FOR_EACH_END (end, &server->bed)
        if (!(server->agent->ports & pks_port_set_of(end->index)))
            pks_snapshot_clear(&end->snapshot);
    return pks_snapshots_unpack(json_object_get(request, "snapshots"), &server->run, ~server->agent->ports,
                                error);
}

static bool update(pks_server *server, json_t *request, G_GNUC_UNUSED json_t *reply, GError **error)
{
    pks_steering change;
    if (!json_object_get(request, "change"))
        return read_others(server, request, error) && server->agent->ops->update(server->agent, NULL, error);
    if (!is_in_turn(server->phase == SENDING, error))
        return false;
    const pks_leg *leg =
        pks_row_unpack(json_object_get(request, "change"), &change, sizeof change / sizeof(uint64_t)) &&
                change.port < server->config->port_count
            ? pks_run_leg_from(&server->run, &server->bed.ends[change.port])
            : NULL;
    if (!leg || !leg->program || change.stream >= leg->stream_count)
        return pks_refuse_nonsense(error);
    return pks_steering_check(leg->program, (uint32_t)change.stream, error) &&
           server->agent->ops->update(server->agent, &change, error);
}

static bool stop(pks_server *server, json_t *request, json_t *reply, GError **error)
{
    int duty;
    if (!pks_message_read(request, error, "{s:i}", "duty", &duty) || !read_others(server, request, error) ||
        !is_in_turn(duty == PKS_SENDING || (duty == PKS_RECEIVING && server->phase == DRAINING), error))
        return false;
    server->phase = duty == PKS_SENDING ? DRAINING : IDLE;
    bool ok = server->agent->ops->stop(server->agent, (pks_duty)duty, error);
    json_object_set_new(reply, "snapshots",
                        pks_snapshots_pack(&server->bed, server->agent->ports, PKS_ALL_COUNTS));
    return ok;
}

static bool snapshot(pks_server *server, json_t *request, json_t *reply, GError **error)
{
    bool with_counts = json_is_true(json_object_get(request, "counts"));
    if (!is_in_turn(server->phase >= RECEIVING && server->phase <= DRAINING, error) ||
        !server->agent->ops->snapshot(server->agent, 0, with_counts, error))
        return false;
    json_object_set_new(
        reply, "snapshots",
        pks_snapshots_pack(&server->bed, server->agent->ports, with_counts ? PKS_ALL_COUNTS : PKS_NO_COUNTS));
    return true;
}

static bool tcp(pks_server *server, json_t *request, json_t *reply, GError **error)
{
    return is_in_turn(server->phase == NEW, error) &&
           pks_tcp_service_answer(&server->tcp, request, reply, error);
}

static bool dispatch(pks_server *server, json_t *request, json_t *reply, GError **error)
{
    static const struct {
        const char *name;
        bool (*run)(pks_server *server, json_t *request, json_t *reply, GError **error);
    } verbs[] = {{"attach", attach}, {"configure", configure}, {"start", start}, {"update", update},
                 {"stop", stop},     {"snapshot", snapshot},   {"tcp", tcp}};
    for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++)
        if (g_strcmp0(json_string_value(json_object_get(request, "do")), verbs[i].name) == 0)
            return verbs[i].run(server, request, reply, error);
    return pks_fail_system(error, "the request is not one that this pktsmith knows");
}

json_t *pks_server_answer(pks_server *server, json_t *request)
{
    json_t *reply = json_object();
    g_autoptr(GError) error = NULL;
    if (!dispatch(server, request, reply, &error))
        json_object_update_new(reply, pks_error_pack(error));
    json_object_set_new(reply, "warnings", pks_warnings_pack(server->warnings));
    g_ptr_array_set_size(server->warnings, 0);
    return reply;
}

pks_server *pks_server_new(bool (*should_stop)(void))
{
    pks_server *server = g_new(pks_server, 1);
    *server = (pks_server){.should_stop = should_stop,
                           .attachments = g_array_new(false, false, sizeof(int)),
                           .warnings = g_ptr_array_new_with_free_func(g_free)};
    return server;
}

void pks_server_free(pks_server *server)
{
    if (server->agent) {
        server->agent->ops->free(server->agent);
        pks_run_clear(&server->run);
        pks_testbed_clear(&server->bed);
    }
    pks_tcp_service_close(&server->tcp);
    pks_config_free(server->config);
    pks_plan_free(server->plan);
    for (guint i = 0; i < server->attachments->len; i++)
        close(g_array_index(server->attachments, int, i));
    g_array_unref(server->attachments);
    g_ptr_array_unref(server->warnings);
    g_free(server);
}

void pks_serve(int in, int out, bool (*should_stop)(void))
{
    g_autoptr(pks_server) server = pks_server_new(should_stop);
    pks_channel channel;
    pks_channel_init(&channel, in, out);
    json_auto_t *greeting = pks_greeting_new();
    /* The newline ends whatever a login script left unfinished. */
    bool connected = write(out, "\n", 1) == 1 && pks_channel_write(&channel, greeting, WRITE_TIMEOUT_MS);
    for (int silent_ms = 0; connected && !should_stop();) {
        json_auto_t *request = NULL;
        pks_channel_state state = pks_channel_read(&channel, TICK_MS, &request);
        json_auto_t *reply = state == PKS_CHANNEL_LINE ? pks_server_answer(server, request) : NULL;
        connected = reply ? pks_channel_write(&channel, reply, WRITE_TIMEOUT_MS) : state == PKS_CHANNEL_QUIET;
        silent_ms = reply ? 0 : MIN(silent_ms + TICK_MS, SILENCE_LIMIT_MS);
        pks_tcp_service_expire(&server->tcp);
        if (silent_ms == SILENCE_LIMIT_MS && server->phase == SENDING)
            server->agent->ops->stop(server->agent, PKS_SENDING, NULL);
    }
    pks_channel_clear(&channel);
}
