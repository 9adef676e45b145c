/* What the ports of one machine share, and the dispatch of requests. */
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/agent_state.h"
#include "agent/channel.h"
#include "plan/options.h"
#include "traffic/render/originals.h"

enum {
    TICK_MS = 100,
    SILENCE_LIMIT_MS = 10000, /* a test asks ten times a second, so its connection has gone */
    WRITE_TIMEOUT_MS = 60000,
};

/* A capture or a payload, in pieces. It is kept in memory, so nothing is left behind. */
static bool attach(pks_agent_port *own, json_t *request, json_t *reply, GError **error)
{
    int is_first;
    const char *text;
    if (!pks_message_read(request, error, "{s:b, s:s}", "first", &is_first, "base64", &text))
        return false;
    GArray *files = own->agent->attachments;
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

static bool is_running(const pks_agent *agent)
{
    for (const pks_agent_port *own = agent->ports; own < agent->ports + PKS_MAX_PORTS; own++)
        if (own->sender || own->receiver)
            return true;
    return false;
}

/* What a port sends, here or elsewhere. The same plan on the same link makes the same frames, so one program
 * serves the sender and all that receive from it. The session has compiled it too, and has given its
 * warnings. */
static bool load(pks_agent_port *own, json_t *request, G_GNUC_UNUSED json_t *reply, GError **error)
{
    if (is_running(own->agent))
        return pks_fail_system(error, "the request 'load' came out of turn");
    pks_port_info sender;
    g_autoptr(pks_plan) plan = pks_plan_unpack(json_object_get(request, "plan"), error);
    if (!plan || !pks_plan_check_options(plan, error) ||
        (!own->port &&
         !pks_port_info_unpack(json_object_get(request, "sender"), own->agent->strings, &sender, error)))
        return false;
    if (own->port)
        sender = *pks_port_get_info(own->port);
    g_clear_pointer(&own->program, pks_program_free);
    pks_plan_free(own->plan);
    own->plan = g_steal_pointer(&plan);
    if (own->threads && !own->reserved_cpus)
        own->reserved_cpus =
            pks_cpus_claim(pks_plan_text(own->plan, "cpus"), own->threads, sender.numa_node, NULL);

    g_autoptr(pks_program) program = pks_program_compile(own->plan, &sender.link, NULL, error);
    if (!program ||
        (!pks_plan_flag(own->plan, "force") && !pks_sender_check_guard(program, &sender, error)) ||
        (json_is_true(json_object_get(request, "is_heard")) && !pks_originals_prepare(program, error)))
        return false;
    own->program = g_steal_pointer(&program);
    return true;
}

enum {
    OPEN = 1 << 0,
    STARTED = 1 << 1,
    LOADED = 1 << 2,
    SENDING = 1 << 3,
    RECEIVING = 1 << 4,
    CAN_SEND = 1 << 5,
    CAN_RECEIVE = 1 << 6,
};

static const struct {
    const char *name;
    pks_agent_verb *run;
    unsigned needed, barred;
} verbs[] = {
    {"open", pks_agent_open, 0, OPEN | LOADED},
    {"attach", attach, 0, 0},
    {"load", load, 0, 0},
    {"start", pks_agent_start, OPEN, STARTED},
    {"ready", pks_agent_get_ready, STARTED, SENDING | RECEIVING},
    {"resolve", pks_agent_resolve, LOADED | CAN_RECEIVE, SENDING | RECEIVING},
    {"announce", pks_agent_announce, STARTED, SENDING | RECEIVING},
    {"examine", pks_agent_examine, OPEN, 0},
    {"listen", pks_agent_listen, CAN_RECEIVE, RECEIVING},
    {"send", pks_agent_send, LOADED | CAN_SEND, SENDING},
    {"poll", pks_agent_poll, STARTED, 0},
    {"finish-sending", pks_agent_finish_sending, SENDING, 0},
    {"finish-receiving", pks_agent_finish_receiving, RECEIVING, 0},
};

static unsigned state_of(const pks_agent_port *own)
{
    bool started = own->is_started;
    return (own->port ? OPEN : 0) | (started ? STARTED : 0) | (own->program ? LOADED : 0) |
           (own->sender ? SENDING : 0) | (own->receiver ? RECEIVING : 0) |
           (started && own->threads ? CAN_SEND : 0) |
           (started && pks_port_rx_queue_count(own->port) ? CAN_RECEIVE : 0);
}

static void keep_answering(pks_agent_port *own)
{
    if (own->responder && !own->receiver && !own->idle_receiver)
        own->idle_receiver = pks_receiver_start(own->port, &(pks_rx_setup){0}, 1, own->responder, NULL, NULL);
}

static bool dispatch(pks_agent *agent, json_t *request, json_t *reply, GError **error)
{
    const char *name = json_string_value(json_object_get(request, "do"));
    json_int_t index = json_integer_value(json_object_get(request, "index"));
    for (size_t i = 0; name && index >= 0 && index < PKS_MAX_PORTS && i < G_N_ELEMENTS(verbs); i++) {
        if (!g_str_equal(name, verbs[i].name))
            continue;
        pks_agent_port *own = &agent->ports[index];
        unsigned state = state_of(own);
        if ((state & verbs[i].needed) != verbs[i].needed || state & verbs[i].barred)
            return pks_fail_system(error, "the request '%s' came out of turn", name);
        bool ok = verbs[i].run(own, request, reply, error);
        keep_answering(own);
        return ok;
    }
    return pks_fail_system(error, "the request is not one that this pktsmith knows");
}

json_t *pks_agent_handle(pks_agent *agent, json_t *request)
{
    json_auto_t *reply = json_object();
    g_autoptr(GError) error = NULL;
    if (!dispatch(agent, request, reply, &error))
        return pks_error_pack(error);
    if (agent->warnings->len)
        json_object_set_new(reply, "warnings", pks_warnings_pack(agent->warnings));
    g_ptr_array_set_size(agent->warnings, 0);
    return json_incref(reply);
}

pks_agent *pks_agent_new(void)
{
    pks_agent *agent = g_new0(pks_agent, 1);
    for (size_t i = 0; i < PKS_MAX_PORTS; i++)
        agent->ports[i].agent = agent;
    agent->attachments = g_array_new(false, false, sizeof(int));
    agent->strings = g_string_chunk_new(256);
    agent->warnings = g_ptr_array_new_with_free_func(g_free);
    return agent;
}

static void close_port(pks_agent_port *own)
{
    g_clear_pointer(&own->responder, pks_responder_free);
    g_clear_pointer(&own->reserved_cpus, pks_cpu_claim_free);
    g_clear_pointer(&own->program, pks_program_free);
    g_clear_pointer(&own->vlans, g_array_unref);
    pks_plan_free(own->plan);
    pks_port_close(own->port);
    g_clear_error(&own->link_failure);
    g_free(own->name);
}

void pks_agent_free(pks_agent *agent)
{
    if (!agent)
        return;
    for (pks_agent_port *own = agent->ports; own < agent->ports + PKS_MAX_PORTS; own++) {
        g_clear_pointer(&own->sender, pks_sender_free);
        g_clear_pointer(&own->receiver, pks_receiver_free);
        g_clear_pointer(&own->idle_receiver, pks_receiver_free);
    }
    for (size_t i = PKS_MAX_PORTS; i-- > 0;)
        close_port(&agent->ports[i]);
    for (guint i = 0; i < agent->attachments->len; i++)
        close(g_array_index(agent->attachments, int, i));
    g_array_unref(agent->attachments);
    g_ptr_array_unref(agent->warnings);
    g_string_chunk_free(agent->strings);
    g_free(agent);
}

void pks_agent_serve(int in, int out, bool (*should_stop)(void))
{
    g_autoptr(pks_agent) agent = pks_agent_new();
    pks_channel channel;
    pks_channel_init(&channel, in, out);
    json_auto_t *greeting = pks_greeting_new();
    /* The newline ends whatever a login script left unfinished. */
    bool connected = write(out, "\n", 1) == 1 && pks_channel_write(&channel, greeting, WRITE_TIMEOUT_MS);
    for (int silent_ms = 0; connected && !should_stop();) {
        json_auto_t *request = NULL;
        pks_channel_state state = pks_channel_read(&channel, TICK_MS, &request);
        json_auto_t *reply = state == PKS_CHANNEL_LINE ? pks_agent_handle(agent, request) : NULL;
        connected = reply ? pks_channel_write(&channel, reply, WRITE_TIMEOUT_MS) : state == PKS_CHANNEL_QUIET;
        silent_ms = reply ? 0 : MIN(silent_ms + TICK_MS, SILENCE_LIMIT_MS);
        for (size_t i = 0; silent_ms == SILENCE_LIMIT_MS && i < PKS_MAX_PORTS; i++)
            pks_agent_stop_sending(&agent->ports[i]);
    }
    pks_channel_clear(&channel);
}
