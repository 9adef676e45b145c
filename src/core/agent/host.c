#include "agent/host.h"

#include "plan/paths.h"

enum {
    MAX_ATTACHMENT_BYTES = INT32_MAX,
    ATTACHMENT_PIECE_BYTES = 192 << 10,
};

bool pks_host_fail(const pks_host *host, const GError *problem, GError **error)
{
    bool wants_sudo = host->connection && problem->code == PKS_ERROR_PRIVILEGE;
    return pks_fail(error, problem->code, "%s%s%s", host->prefix, problem->message,
                    wants_sudo ? "; --remote-sudo starts it with sudo there" : "");
}

json_t *pks_host_call(pks_host *host, uint32_t index, const char *verb, json_t *request, GError **error)
{
    json_auto_t *whole = request ? request : json_object();
    json_object_set_new(whole, "do", json_string(verb));
    json_object_set_new(whole, "index", json_integer(index));
    g_autoptr(GError) problem = NULL;
    json_auto_t *reply = host->agent ? pks_agent_handle(host->agent, whole)
                                     : pks_connection_call(host->connection, whole, &problem);
    if (!reply || !pks_reply_check(reply, &problem)) {
        pks_host_fail(host, problem, error);
        return NULL;
    }
    pks_warnings_unpack(json_object_get(reply, "warnings"), host->prefix, host->warnings);
    return json_incref(reply);
}

const char *pks_host_keep(pks_host *host, char *text)
{
    const char *kept = g_string_chunk_insert(host->strings, text);
    g_free(text);
    return kept;
}

/* A plan may come from anyone, and must not choose what runs on the other machine. */
static bool check_remote_program(const pks_plan *plan, GError **error)
{
    const pks_entry *entry = pks_entries_find(plan->options, "remote-program");
    if (!entry || entry->line == 0 || g_str_equal(entry->value, "pktsmith") ||
        g_str_has_suffix(entry->value, "/pktsmith"))
        return true;
    return pks_fail_input(error,
                          "%s:%d: a plan's remote-program must be a file named pktsmith; to run '%s', give "
                          "it as --remote-program",
                          plan->path, entry->line, entry->value);
}

static void free_host(void *data)
{
    pks_host *host = data;
    pks_agent_free(host->agent);
    pks_connection_close(host->connection);
    g_hash_table_unref(host->attachments);
    g_string_chunk_free(host->strings);
    g_free(host);
}

GPtrArray *pks_hosts_new(void)
{
    return g_ptr_array_new_with_free_func(free_host);
}

pks_host *pks_host_of(const char *port, GPtrArray *hosts, const pks_plan *plan, bool (*should_stop)(void),
                      GPtrArray *warnings, GError **error)
{
    g_autoptr(pks_remote_port) remote = NULL;
    if (pks_is_remote_port(port) &&
        (!(remote = pks_remote_port_parse(port, error)) || !check_remote_program(plan, error)))
        return NULL;
    g_autofree char *destination = g_strndup(port, remote ? strlen(port) - strlen(remote->port) - 1 : 0);
    for (guint i = 0; i < hosts->len; i++)
        if (g_str_equal(((pks_host *)hosts->pdata[i])->destination, destination))
            return hosts->pdata[i];

    pks_host *host = g_new(pks_host, 1);
    *host = (pks_host){.warnings = warnings,
                       .strings = g_string_chunk_new(256),
                       .attachments = g_hash_table_new(g_str_hash, g_str_equal)};
    g_ptr_array_add(hosts, host);
    host->destination = pks_host_keep(host, g_steal_pointer(&destination));
    host->prefix = remote ? pks_host_keep(host, g_strconcat(remote->host, ": ", NULL)) : "";
    if (!remote) {
        host->agent = pks_agent_new();
        return host;
    }
    g_autoptr(GError) problem = NULL;
    host->connection = pks_connection_open(remote, pks_plan_text(plan, "remote-program"),
                                           pks_plan_flag(plan, "remote-sudo"), should_stop, &problem);
    return host->connection || pks_host_fail(host, problem, error) ? host : NULL;
}

/* Gives the copy's path on the other machine. */
static const char *attach(pks_host *host, const char *name, const char *base_dir, GError **error)
{
    g_autofree char *path = pks_path_resolve(name, name, base_dir);
    const char *copy = g_hash_table_lookup(host->attachments, path);
    if (copy)
        return copy;
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
    size_t size = file ? g_mapped_file_get_length(file) : 0;
    if (size == 0 || size > MAX_ATTACHMENT_BYTES) {
        pks_fail_input(error,
                       "%s cannot be copied to %s, which takes a plain file of up to 2 GiB; use a part of it",
                       name, host->destination);
        return NULL;
    }
    json_auto_t *reply = NULL;
    for (size_t done = 0; done < size; done += ATTACHMENT_PIECE_BYTES) {
        g_autofree char *piece = g_base64_encode((const guchar *)g_mapped_file_get_contents(file) + done,
                                                 MIN(size - done, ATTACHMENT_PIECE_BYTES));
        json_decref(reply);
        reply = pks_host_call(host, 0, "attach", json_pack("{s:b, s:s}", "first", done == 0, "base64", piece),
                              error);
        if (!reply)
            return NULL;
    }
    copy = pks_host_keep(host, pks_words_unpack(json_object_get(reply, "path")));
    g_hash_table_insert(host->attachments, (gpointer)pks_host_keep(host, g_steal_pointer(&path)),
                        (gpointer)copy);
    return copy;
}

static bool replace_path(pks_host *host, char **value, const char *path, const char *base_dir, GError **error)
{
    const char *copy = path ? attach(host, path, base_dir, error) : NULL;
    if (!copy)
        return !path;
    char *replaced = g_strdup_printf("%.*s%s", (int)(path - *value), *value, copy);
    g_free(*value);
    *value = replaced;
    return true;
}

static bool attach_files(pks_host *host, pks_stream *stream, const char *base_dir, GError **error)
{
    for (guint i = 0; i < stream->settings->len; i++) {
        pks_entry *entry = stream->settings->pdata[i];
        if (!replace_path(host, &entry->value, pks_path_in_setting(entry->key, entry->value), base_dir,
                          error))
            return false;
    }
    return replace_path(host, &stream->source, pks_path_in_source(stream->source), base_dir, error);
}

json_t *pks_host_pack_plan(pks_host *host, const pks_plan *plan, GError **error)
{
    g_autoptr(pks_plan) copy = pks_plan_copy(plan);
    if (host->connection)
        g_clear_pointer(&copy->base_dir, g_free);
    for (guint i = 0; host->connection && i < copy->streams->len; i++)
        if (!attach_files(host, copy->streams->pdata[i], plan->base_dir, error))
            return NULL;
    return pks_plan_pack(copy);
}
