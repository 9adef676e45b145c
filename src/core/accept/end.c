#include "accept/end.h"

#include "accept/connection.h"
#include "accept/station.h"
#include "engine/neighbour.h"
#include "measure/transfer.h"
#include "plan/paths.h"

enum {
    MAX_ATTACHMENT_BYTES = INT32_MAX,
    ATTACHMENT_PIECE_BYTES = 192 << 10,
};

struct pks_end {
    pks_station *station; /* or */
    pks_connection *connection;
    const char *prefix; /* of its messages */
    GPtrArray *warnings;
    GStringChunk *strings;
    GHashTable *attachments; /* a path here to a path there */
    pks_end_facts facts;
    const char *addresses;
    uint32_t sent_streams, received_streams;
};

static bool fail_here(const pks_end *end, GError *problem, GError **error)
{
    if (end->connection && problem->code == PKS_ERROR_PRIVILEGE)
        pks_fail(error, PKS_ERROR_PRIVILEGE, "%s%s; --remote-sudo starts it with sudo there", end->prefix,
                 problem->message);
    else
        pks_fail(error, problem->code, "%s%s", end->prefix, problem->message);
    return false;
}

/* Takes `request` over. */
static json_t *call(pks_end *end, const char *verb, json_t *request, GError **error)
{
    json_auto_t *whole = request ? request : json_object();
    json_object_set_new(whole, "do", json_string(verb));
    g_autoptr(GError) problem = NULL;
    json_auto_t *reply = end->station ? pks_station_handle(end->station, whole)
                                      : pks_connection_call(end->connection, whole, &problem);
    if (!reply || !pks_reply_check(reply, &problem)) {
        fail_here(end, problem, error);
        return NULL;
    }
    pks_warnings_unpack(json_object_get(reply, "warnings"), end->prefix, end->warnings);
    return json_incref(reply);
}

static bool tell(pks_end *end, const char *verb, json_t *request, GError **error)
{
    json_auto_t *reply = call(end, verb, request, error);
    return reply;
}

static const char *keep(pks_end *end, char *text)
{
    const char *kept = g_string_chunk_insert(end->strings, text);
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

static bool connect_to(pks_end *end, const pks_plan *plan, bool (*should_stop)(void), GError **error)
{
    pks_end_facts *facts = &end->facts;
    g_autoptr(pks_remote_port) remote = pks_remote_port_parse(facts->name, error);
    if (!remote || !check_remote_program(plan, error))
        return false;
    facts->port = keep(end, g_strdup(remote->port));
    facts->destination = keep(end, g_strndup(facts->name, strlen(facts->name) - strlen(remote->port) - 1));
    end->prefix = keep(end, g_strconcat(remote->host, ": ", NULL));
    g_autoptr(GError) problem = NULL;
    end->connection = pks_connection_open(remote, pks_plan_text(plan, "remote-program"),
                                          pks_plan_flag(plan, "remote-sudo"), should_stop, &problem);
    return end->connection || fail_here(end, problem, error);
}

static bool read_info(pks_end *end, json_t *reply, GError **error)
{
    return reply &&
           pks_port_info_unpack(json_object_get(reply, "info"), end->strings, &end->facts.info, error);
}

pks_end *pks_end_open(const char *name, const pks_plan *plan, bool (*should_stop)(void), GPtrArray *warnings,
                      GError **error)
{
    g_autoptr(pks_end) end = g_new0(pks_end, 1);
    end->warnings = warnings;
    end->strings = g_string_chunk_new(256);
    end->attachments = g_hash_table_new(g_str_hash, g_str_equal);
    end->prefix = end->facts.destination = "";
    end->facts.name = end->facts.port = keep(end, g_strdup(name));
    if (!pks_is_remote_port(name))
        end->station = pks_station_new();
    else if (!connect_to(end, plan, should_stop, error))
        return NULL;

    json_auto_t *reply = call(end, "open",
                              json_pack("{s:o, s:I}", "port", pks_name_pack(end->facts.port),
                                        "link_speed_bps", (json_int_t)pks_plan_whole(plan, "link-speed")),
                              error);
    if (!read_info(end, reply, error))
        return NULL;
    end->facts.host = keep(end, pks_words_unpack(json_object_get(reply, "host")));
    end->facts.kernel = keep(end, pks_words_unpack(json_object_get(reply, "kernel")));
    return g_steal_pointer(&end);
}

const pks_end_facts *pks_end_get_facts(const pks_end *end)
{
    return &end->facts;
}

void pks_end_close(pks_end *end)
{
    if (!end)
        return;
    pks_station_free(end->station);
    pks_connection_close(end->connection);
    g_hash_table_unref(end->attachments);
    g_string_chunk_free(end->strings);
    g_free(end);
}

/* Gives the copy's path on the other machine. */
static const char *attach(pks_end *end, const char *name, const char *base_dir, GError **error)
{
    g_autofree char *path = pks_path_resolve(name, name, base_dir);
    const char *copy = g_hash_table_lookup(end->attachments, path);
    if (copy)
        return copy;
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
    size_t size = file ? g_mapped_file_get_length(file) : 0;
    if (size == 0 || size > MAX_ATTACHMENT_BYTES) {
        pks_fail_input(error,
                       "%s cannot be copied to %s, which takes a plain file of up to 2 GiB; use a part of it",
                       name, end->facts.destination);
        return NULL;
    }
    json_auto_t *reply = NULL;
    for (size_t done = 0; done < size; done += ATTACHMENT_PIECE_BYTES) {
        g_autofree char *piece = g_base64_encode((const guchar *)g_mapped_file_get_contents(file) + done,
                                                 MIN(size - done, ATTACHMENT_PIECE_BYTES));
        json_decref(reply);
        reply = call(end, "attach", json_pack("{s:b, s:s}", "first", done == 0, "base64", piece), error);
        if (!reply)
            return NULL;
    }
    copy = keep(end, pks_words_unpack(json_object_get(reply, "path")));
    g_hash_table_insert(end->attachments, (gpointer)keep(end, g_steal_pointer(&path)), (gpointer)copy);
    return copy;
}

static bool replace_path(pks_end *end, char **value, const char *path, const char *base_dir, GError **error)
{
    const char *copy = path ? attach(end, path, base_dir, error) : NULL;
    if (!copy)
        return !path;
    char *replaced = g_strdup_printf("%.*s%s", (int)(path - *value), *value, copy);
    g_free(*value);
    *value = replaced;
    return true;
}

static bool attach_files(pks_end *end, pks_stream *stream, const char *base_dir, GError **error)
{
    for (guint i = 0; i < stream->settings->len; i++) {
        pks_entry *entry = stream->settings->pdata[i];
        if (!replace_path(end, &entry->value, pks_path_in_setting(entry->key, entry->value), base_dir, error))
            return false;
    }
    return replace_path(end, &stream->source, pks_path_in_source(stream->source), base_dir, error);
}

static json_t *pack_plan_for(pks_end *end, const pks_plan *plan, GError **error)
{
    g_autoptr(pks_plan) copy = pks_plan_copy(plan);
    if (end->connection)
        g_clear_pointer(&copy->base_dir, g_free);
    for (guint i = 0; end->connection && i < copy->streams->len; i++)
        if (!attach_files(end, copy->streams->pdata[i], plan->base_dir, error))
            return NULL;
    return pks_plan_pack(copy);
}

bool pks_end_load(pks_end *end, const pks_plan *plan, GError **error)
{
    json_t *packed = pack_plan_for(end, plan, error);
    end->sent_streams = plan->streams->len;
    return packed && tell(end, "load", json_pack("{s:o}", "plan", packed), error);
}

bool pks_end_expect(pks_end *end, const pks_plan *plan, const pks_end *sender, GError **error)
{
    json_t *packed = pack_plan_for(end, plan, error);
    end->received_streams = plan->streams->len;
    return packed &&
           tell(end, "expect",
                json_pack("{s:o, s:o}", "plan", packed, "sender", pks_port_info_pack(&sender->facts.info)),
                error);
}

bool pks_end_start(pks_end *end, const pks_end_duties *duties, GError **error)
{
    end->addresses = duties->addresses ? keep(end, g_strdup(duties->addresses)) : NULL;
    json_auto_t *reply =
        call(end, "start",
             json_pack("{s:b, s:b, s:b, s:b, s:I, s:I, s:I, s:I, s:o}", "is_in_test", duties->is_in_test,
                       "receives", duties->receives, "answers", duties->addresses != NULL, "resolves",
                       duties->resolves, "rx_threads", (json_int_t)duties->rx_threads, "max_frame_bytes",
                       (json_int_t)duties->max_frame_bytes, "senders_on_host",
                       (json_int_t)duties->senders_on_host, "receivers_on_host",
                       (json_int_t)duties->receivers_on_host, "rx_cpus", pks_name_pack(duties->rx_cpus)),
             error);
    end->facts.threads = (uint32_t)json_integer_value(json_object_get(reply, "threads"));
    return read_info(end, reply, error);
}

bool pks_end_get_ready(pks_end *end, GError **error)
{
    json_auto_t *reply = call(end, "ready", json_pack("{s:s*}", "addresses", end->addresses), error);
    end->facts.has_bounced = json_is_true(json_object_get(reply, "has_bounced"));
    return reply;
}

bool pks_end_resolve(pks_end *end, pks_plan *plan, bool *hears_spanning_tree, GError **error)
{
    json_auto_t *reply = call(end, "resolve", NULL, error);
    *hears_spanning_tree |= json_is_true(json_object_get(reply, "hears_spanning_tree"));
    g_autofree char *silence = pks_words_unpack(json_object_get(reply, "silence"));
    if (*silence)
        return pks_fail_system(error, "%s%s", end->prefix, silence);
    for (guint i = 0; reply && i < plan->streams->len; i++) {
        const pks_stream *stream = plan->streams->pdata[i];
        g_autofree char *mac = pks_name_unpack(json_array_get(json_object_get(reply, "macs"), i));
        if (mac)
            pks_entries_set(stream->settings, "eth.dst", mac);
    }
    return reply;
}

bool pks_end_announce(pks_end *end, const GArray *vlans, GError **error)
{
    json_t *stacks = json_array();
    for (guint i = 0; i < vlans->len; i++) {
        const pks_vlans *stack = &g_array_index(vlans, pks_vlans, i);
        json_t *tags = json_array();
        for (uint32_t k = 0; k < stack->count; k++)
            json_array_append_new(tags, json_integer(stack->tags[k]));
        json_array_append_new(stacks, tags);
    }
    return tell(end, "announce", json_pack("{s:o, s:s*}", "vlans", stacks, "addresses", end->addresses),
                error);
}

json_t *pks_end_examine(pks_end *end, uint64_t rate_bps, uint32_t frame_bytes)
{
    json_auto_t *reply = call(
        end, "examine",
        json_pack("{s:I, s:I}", "rate_bps", (json_int_t)rate_bps, "frame_bytes", (json_int_t)frame_bytes),
        NULL);
    json_t *findings = json_object_get(reply, "findings");
    return json_is_array(findings) ? json_incref(findings) : json_array();
}

bool pks_end_listen(pks_end *end, const pks_rx_setup *setup, const char *cpus, GError **error)
{
    json_t *request = json_pack("{s:o}", "setup", pks_rx_setup_pack(setup));
    if (cpus)
        json_object_set_new(request, "cpus", pks_words_pack(cpus));
    return tell(end, "listen", request, error);
}

bool pks_end_send(pks_end *end, uint32_t run_id, const pks_pacing *pacing, GError **error)
{
    return tell(end, "send",
                json_pack("{s:I, s:b, s:I, s:I}", "run_id", (json_int_t)run_id, "is_steady",
                          pacing->is_steady, "kept_slip_ns", (json_int_t)pacing->kept_slip_ns, "slower_ppm",
                          (json_int_t)pacing->slower_ppm),
                error);
}

void pks_end_status_clear(pks_end_status *status)
{
    g_clear_pointer(&status->tx, g_free);
    g_clear_pointer(&status->sent, pks_sent_free);
    g_clear_pointer(&status->rx, pks_rx_results_free);
}

static bool read_sending(const pks_end *end, json_t *reply, pks_end_status *status, GError **error)
{
    json_t *packed = json_object_get(reply, "tx");
    if (packed) {
        pks_tx_totals *tx = pks_tx_totals_unpack(packed, end->sent_streams, error);
        if (!tx)
            return false;
        g_free(status->tx);
        status->tx = tx;
    }
    packed = json_object_get(reply, "sent");
    if (!packed)
        return true;
    g_clear_pointer(&status->sent, pks_sent_free);
    status->sent = pks_sent_unpack(packed, error);
    return status->sent;
}

static bool read_receiving(const pks_end *end, json_t *reply, pks_end_status *status, GError **error)
{
    json_t *packed = json_object_get(reply, "rx");
    g_autoptr(pks_rx_results) rx = packed ? pks_rx_results_unpack(packed, error) : NULL;
    if (!rx)
        return !packed;
    if (rx->stream_count != end->received_streams)
        return pks_fail_system(error, "the receiver counted %u streams of %u", rx->stream_count,
                               end->received_streams);
    g_clear_pointer(&status->rx, pks_rx_results_free);
    status->rx = g_steal_pointer(&rx);
    return true;
}

/* `needed` is a key that the reply must have; it may be NULL. */
static bool ask(pks_end *end, const char *verb, json_t *request, const char *needed, pks_end_status *status,
                GError **error)
{
    json_auto_t *reply = call(end, verb, request, error);
    status->is_sending = json_is_true(json_object_get(reply, "is_sending"));
    if (!reply)
        return false;
    status->has_failed = json_is_true(json_object_get(reply, "has_failed"));
    status->arrived = (uint64_t)json_integer_value(json_object_get(reply, "arrived"));
    status->clock_was_set |= json_is_true(json_object_get(reply, "clock_was_set"));

    g_autoptr(GError) problem = NULL;
    json_t *found, *failure = json_object_get(reply, "failure");
    if ((needed && !pks_message_read(reply, &problem, "{s:o}", needed, &found)) ||
        !read_sending(end, reply, status, &problem) || !read_receiving(end, reply, status, &problem))
        return fail_here(end, problem, error);
    g_autofree char *words = pks_words_unpack(failure);
    return !failure || pks_fail_system(error, "%s%s", end->prefix, words);
}

bool pks_end_poll(pks_end *end, bool wants_counts, bool stop, pks_end_status *status, GError **error)
{
    return ask(end, "poll", json_pack("{s:b, s:b}", "counts", wants_counts, "stop", stop), NULL, status,
               error);
}

bool pks_end_note_sent(pks_end *end, const pks_sent *sent, GError **error)
{
    return tell(end, "poll", json_pack("{s:o}", "sent", pks_sent_pack(sent)), error);
}

bool pks_end_finish_sending(pks_end *end, pks_end_status *status, GError **error)
{
    return ask(end, "finish-sending", NULL, "sent", status, error);
}

bool pks_end_finish_receiving(pks_end *end, const pks_sent *sent, pks_end_status *status, GError **error)
{
    return ask(end, "finish-receiving", json_pack("{s:o*}", "sent", sent ? pks_sent_pack(sent) : NULL), "rx",
               status, error);
}
