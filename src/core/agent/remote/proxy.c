/* The agent of another host, as the session sees it. */
#include "agent/agent.h"
#include "agent/remote/connection.h"
#include "agent/remote/mirror.h"
#include "agent/remote/transfer.h"
#include "base/clock.h"
#include "plan/paths.h"

enum {
    MAX_ATTACHMENT_BYTES = INT32_MAX,
    ATTACHMENT_PIECE_BYTES = 192 << 10,
};

typedef struct {
    pks_agent base;
    const char *host; /* ssh://far */
    char *prefix;     /* of its messages */
    pks_connection *connection;
    const pks_run *run; /* that is going on */
    bool has_run;
    uint32_t run_id; /* of the last that it was told of */
} proxy;

static bool pass_on(const proxy *far, const GError *problem, GError **error)
{
    return pks_fail(error, problem->code, "%s%s%s", far->prefix, problem->message,
                    problem->code == PKS_ERROR_PRIVILEGE ? "; --remote-sudo starts it with sudo there" : "");
}

/* Takes `request` over. What a reply has of the ports counts even where it also has an error. */
static json_t *exchange(proxy *far, const char *verb, json_t *request, GError **error)
{
    json_auto_t *whole = request;
    json_object_set_new(whole, "do", json_string(verb));
    g_autoptr(GError) problem = NULL;
    json_auto_t *reply = pks_connection_call(far->connection, whole, &problem);
    json_t *facts = json_object_get(reply, "facts"), *snapshots = json_object_get(reply, "snapshots");
    pks_warnings_unpack(json_object_get(reply, "warnings"), far->prefix, far->base.bed->warnings);
    if (reply && (!facts || pks_facts_unpack(facts, far->base.bed, far->base.ports, &problem)) &&
        (!snapshots || !far->run || pks_snapshots_unpack(snapshots, far->run, far->base.ports, &problem)) &&
        pks_reply_check(reply, &problem) &&
        (facts || !g_str_equal(verb, "configure") || pks_refuse_nonsense(&problem)))
        return json_incref(reply);
    pass_on(far, problem, error);
    return NULL;
}

static bool call(proxy *far, const char *verb, json_t *request, GError **error)
{
    json_auto_t *reply = exchange(far, verb, request, error);
    return reply;
}

/* Gives the copy's path on the other machine. */
static char *copy_file(proxy *far, const char *path, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
    size_t size = file ? g_mapped_file_get_length(file) : 0;
    if (size == 0 || size > MAX_ATTACHMENT_BYTES) {
        pks_fail_input(error,
                       "%s cannot be copied to %s, which takes a plain file of up to 2 GiB; use a part of it",
                       path, far->host);
        return NULL;
    }
    json_auto_t *reply = NULL;
    for (size_t done = 0; done < size; done += ATTACHMENT_PIECE_BYTES) {
        g_autofree char *piece = g_base64_encode((const guchar *)g_mapped_file_get_contents(file) + done,
                                                 MIN(size - done, ATTACHMENT_PIECE_BYTES));
        json_decref(reply);
        if (!(reply = exchange(far, "attach", json_pack("{s:b, s:s}", "first", done == 0, "base64", piece),
                               error)))
            return NULL;
    }
    return pks_words_unpack(json_object_get(reply, "path"));
}

/* `name` is the path within *value, or NULL. `copies` leads from paths here to paths there. */
static bool attach(proxy *far, GHashTable *copies, char **value, const char *name, GError **error)
{
    if (!name)
        return true;
    g_autofree char *path = pks_path_resolve(name, name, far->base.bed->config->plan->base_dir);
    char *copy = g_hash_table_lookup(copies, path);
    if (!copy && !(copy = copy_file(far, path, error)))
        return false;
    if (!g_hash_table_contains(copies, path))
        g_hash_table_insert(copies, g_steal_pointer(&path), copy);
    g_autofree char *old = *value;
    *value = g_strdup_printf("%.*s%s", (int)(name - old), old, copy);
    return true;
}

/* The streams of the plan that the host sends or hears. */
static GHashTable *streams_used(const proxy *far)
{
    GHashTable *used = g_hash_table_new(NULL, NULL);
    PKS_FOR_EACH_END (end, far->base.bed)
        for (uint32_t i = 0; i < end->config->stream_count; i++)
            if (far->base.bed->config->sending.is_test || far->base.ports & pks_port_set_of(end->index))
                g_hash_table_add(used, (void *)pks_end_stream(far->base.bed, end, i)->written);
    return used;
}

/* The files that the plan names are copied there. */
static json_t *pack_plan(proxy *far, GError **error)
{
    const pks_plan *plan = far->base.bed->config->plan;
    g_autoptr(pks_plan) copy = pks_plan_copy(plan);
    g_autoptr(GHashTable) used = streams_used(far);
    g_autoptr(GHashTable) copies = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (guint i = 0; i < copy->streams->len; i++) {
        pks_stream *stream = copy->streams->pdata[i];
        for (guint k = 0; k < stream->settings->len; k++) {
            pks_entry *entry = stream->settings->pdata[k];
            if (!attach(far, copies, &entry->value, pks_path_in_setting(entry->key, entry->value), error))
                return NULL;
        }
        if (g_hash_table_contains(used, plan->streams->pdata[i]) &&
            !attach(far, copies, &stream->source, pks_path_in_source(stream->source), error))
            return NULL;
    }
    return pks_plan_pack(copy);
}

static json_t *with_run(proxy *far, const pks_run *run, json_t *request)
{
    if (far->has_run && far->run_id == run->receiving.run_id)
        return request;
    far->has_run = true;
    far->run_id = run->receiving.run_id;
    json_object_set_new(request, "facts", pks_facts_pack(far->base.bed, ~far->base.ports));
    json_object_set_new(request, "run", pks_run_pack(run));
    return request;
}

static bool configure(pks_agent *base, pks_setup_step step, const pks_run *heaviest, GError **error)
{
    proxy *far = (proxy *)base;
    if (step != PKS_OPEN_PORTS)
        return call(far, "configure", with_run(far, heaviest, json_pack("{s:i}", "step", step)), error);
    json_t *plan = pack_plan(far, error);
    return plan && call(far, "configure",
                        json_pack("{s:i, s:o, s:s}", "step", step, "plan", plan, "host", far->host), error);
}

static bool start(pks_agent *base, pks_duty duty, const pks_run *run, GError **error)
{
    proxy *far = (proxy *)base;
    far->run = duty == PKS_ANNOUNCING ? NULL : run;
    return call(far, "start", with_run(far, run, json_pack("{s:i}", "duty", duty)), error);
}

static json_t *with_others(const proxy *far, json_t *request)
{
    json_object_set_new(request, "snapshots",
                        pks_snapshots_pack(far->base.bed, ~far->base.ports, PKS_SENT_COUNTS));
    return request;
}

static bool update(pks_agent *base, const pks_steering *change, GError **error)
{
    return call((proxy *)base, "update",
                change ? json_pack("{s:o}", "change", pks_row_pack(change, sizeof *change / sizeof(uint64_t)))
                       : with_others((proxy *)base, json_object()),
                error);
}

static bool stop(pks_agent *base, pks_duty duty, GError **error)
{
    proxy *far = (proxy *)base;
    if (!far->run)
        return true;
    PKS_FOR_EACH_OWN_END (end, base)
        if (duty == PKS_SENDING) /* only the final counts make loss exact */
            g_clear_pointer(&end->snapshot.sent, pks_sent_free);
    bool ok = call(far, "stop", with_others(far, json_pack("{s:i}", "duty", duty)), error);
    far->run = duty == PKS_RECEIVING ? NULL : far->run;
    return ok;
}

static bool snapshot(pks_agent *base, uint64_t wait_ns, bool with_counts, GError **error)
{
    if (wait_ns)
        pks_sleep_ns(wait_ns);
    return call((proxy *)base, "snapshot", json_pack("{s:b}", "counts", with_counts), error);
}

static void free_proxy(pks_agent *base)
{
    pks_connection_close(((proxy *)base)->connection);
    g_free(((proxy *)base)->prefix);
    g_free(base);
}

pks_agent *pks_remote_agent_new(pks_testbed *bed, pks_port_set ports, bool (*should_stop)(void),
                                GError **error)
{
    static const pks_agent_ops ops = {configure, start, update, stop, snapshot, free_proxy};
    const pks_port_config *first = &bed->config->ports[__builtin_ctzll(ports)];
    g_autoptr(pks_remote_port) remote = pks_remote_port_parse(first->given, NULL);
    g_autoptr(GError) problem = NULL;
    proxy *far = g_new(proxy, 1);
    *far = (proxy){.base = {&ops, bed, ports},
                   .host = first->host,
                   .prefix = g_strconcat(remote->host, ": ", NULL),
                   .connection = pks_connection_open(remote, bed->config->remote_program,
                                                     bed->config->remote_sudo, should_stop, &problem)};
    if (far->connection)
        return &far->base;
    pass_on(far, problem, error);
    free_proxy(&far->base);
    return NULL;
}
