#include "agent/end.h"

#include "engine/neighbour.h"
#include "measure/transfer.h"

static json_t *call(pks_end *end, const char *verb, json_t *request, GError **error)
{
    return pks_host_call(end->host, end->index, verb, request, error);
}

static bool tell(pks_end *end, const char *verb, json_t *request, GError **error)
{
    json_auto_t *reply = call(end, verb, request, error);
    return reply;
}

static bool read_info(pks_end *end, json_t *reply, GError **error)
{
    return reply &&
           pks_port_info_unpack(json_object_get(reply, "info"), end->host->strings, &end->info, error);
}

bool pks_end_open(pks_end *end, uint64_t link_speed_bps, GError **error)
{
    pks_host *host = end->host;
    end->port = end->given + (host->connection ? strlen(host->destination) + 1 : 0);
    json_auto_t *reply = call(end, "open",
                              json_pack("{s:o, s:I}", "port", pks_name_pack(end->port), "link_speed_bps",
                                        (json_int_t)link_speed_bps),
                              error);
    end->host_name = pks_host_keep(host, pks_words_unpack(json_object_get(reply, "host")));
    end->kernel = pks_host_keep(host, pks_words_unpack(json_object_get(reply, "kernel")));
    return read_info(end, reply, error);
}

bool pks_end_load(pks_end *end, pks_host *host, const pks_plan *plan, bool is_heard, GError **error)
{
    json_t *packed = pks_host_pack_plan(host, plan, error);
    end->sent_streams = plan->streams->len;
    json_auto_t *reply = packed
                             ? pks_host_call(host, end->index, "load",
                                             json_pack("{s:o, s:o, s:b}", "plan", packed, "sender",
                                                       pks_port_info_pack(&end->info), "is_heard", is_heard),
                                             error)
                             : NULL;
    return reply;
}

bool pks_end_start(pks_end *end, const pks_end_duties *duties, GError **error)
{
    json_auto_t *reply =
        call(end, "start",
             json_pack("{s:b, s:b, s:b, s:b, s:I, s:I, s:I, s:I, s:o}", "is_in_test", duties->is_in_test,
                       "receives", end->receives, "answers", end->addresses != NULL, "resolves",
                       end->gateway != NULL, "rx_threads", (json_int_t)duties->rx_threads, "max_frame_bytes",
                       (json_int_t)duties->max_frame_bytes, "senders_on_host",
                       (json_int_t)duties->senders_on_host, "receivers_on_host",
                       (json_int_t)duties->receivers_on_host, "rx_cpus", pks_name_pack(end->rx_cpus)),
             error);
    end->shares_cpu = json_is_true(json_object_get(reply, "shares_cpu"));
    end->threads = (uint32_t)json_integer_value(json_object_get(reply, "threads"));
    return read_info(end, reply, error);
}

bool pks_end_get_ready(pks_end *end, GError **error)
{
    json_auto_t *reply = call(end, "ready", json_pack("{s:s*}", "addresses", end->addresses), error);
    end->has_bounced = json_is_true(json_object_get(reply, "has_bounced"));
    return reply;
}

bool pks_end_resolve(pks_end *end, pks_plan *plan, bool *hears_spanning_tree, GError **error)
{
    json_auto_t *reply = call(end, "resolve", NULL, error);
    *hears_spanning_tree |= json_is_true(json_object_get(reply, "hears_spanning_tree"));
    g_autofree char *silence = pks_words_unpack(json_object_get(reply, "silence"));
    if (*silence)
        return pks_fail_system(error, "%s%s", end->host->prefix, silence);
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

bool pks_end_listen(pks_end *end, const pks_rx_setup *setup, pks_end *const *senders, uint32_t count,
                    GError **error)
{
    json_t *indexes = json_array();
    for (uint32_t i = 0; i < count; i++) {
        json_array_append_new(indexes, json_integer(senders[i]->index));
        end->heard_streams[i] = senders[i]->sent_streams;
    }
    end->heard_senders = count;
    json_t *request = json_pack("{s:o, s:o}", "setup", pks_rx_setup_pack(setup), "senders", indexes);
    if (end->rx_cpus)
        json_object_set_new(request, "cpus", pks_words_pack(end->rx_cpus));
    return tell(end, "listen", request, error);
}

bool pks_end_send(pks_end *end, uint32_t run_id, const pks_pacing *pacing, GError **error)
{
    return tell(end, "send",
                json_pack("{s:I, s:b, s:b, s:I, s:I}", "run_id", (json_int_t)run_id, "shares_cpu",
                          pacing->shares_cpu, "is_steady", pacing->is_steady, "kept_slip_ns",
                          (json_int_t)pacing->kept_slip_ns, "slower_ppm", (json_int_t)pacing->slower_ppm),
                error);
}

void pks_end_forget_run(pks_end *end)
{
    g_free(end->run.tx);
    pks_sent_free(end->run.sent);
    g_clear_pointer(&end->run.rx, g_ptr_array_unref);
    end->run = (pks_end_run){0};
}

static bool read_sending(pks_end *end, json_t *reply, GError **error)
{
    json_t *packed = json_object_get(reply, "tx");
    pks_tx_totals *tx = packed ? pks_tx_totals_unpack(packed, end->sent_streams, error) : NULL;
    if (!tx)
        return !packed;
    g_free(end->run.tx);
    end->run.tx = tx;
    pks_sent_free(end->run.sent);
    end->run.sent = pks_sent_unpack(json_object_get(reply, "sent"), error);
    return end->run.sent && (end->run.sent->stream_count == end->sent_streams ||
                             pks_fail_system(error, "the sender counted other streams"));
}

static bool read_receiving(pks_end *end, json_t *reply, GError **error)
{
    json_t *list = json_object_get(reply, "rx");
    g_autoptr(GPtrArray) results = g_ptr_array_new_with_free_func((GDestroyNotify)pks_rx_results_free);
    for (uint32_t i = 0; i < end->heard_senders; i++) {
        end->run.arrived[i] =
            (uint64_t)json_integer_value(json_array_get(json_object_get(reply, "arrived"), i));
        pks_rx_results *rx = list ? pks_rx_results_unpack(json_array_get(list, i), error) : NULL;
        g_ptr_array_add(results, rx);
        if (list && !rx)
            return false;
        if (rx && rx->stream_count != end->heard_streams[i])
            return pks_fail_system(error, "the receiver counted %u streams of %u", rx->stream_count,
                                   end->heard_streams[i]);
    }
    if (list && results->len) {
        g_clear_pointer(&end->run.rx, g_ptr_array_unref);
        end->run.rx = g_steal_pointer(&results);
    }
    return true;
}

/* `needed` is a key that the reply must have; it may be NULL. */
static bool ask(pks_end *end, const char *verb, json_t *request, const char *needed, GError **error)
{
    json_auto_t *reply = call(end, verb, request, error);
    end->run.is_sending = json_is_true(json_object_get(reply, "is_sending"));
    if (!reply)
        return false;
    end->run.has_failed = json_is_true(json_object_get(reply, "has_failed"));
    end->run.clock_was_set |= json_is_true(json_object_get(reply, "clock_was_set"));

    g_autoptr(GError) problem = NULL;
    json_t *found, *failure = json_object_get(reply, "failure");
    if ((needed && !pks_message_read(reply, &problem, "{s:o}", needed, &found)) ||
        !read_sending(end, reply, &problem) || !read_receiving(end, reply, &problem))
        return pks_host_fail(end->host, problem, error);
    g_autofree char *words = pks_words_unpack(failure);
    return !failure || pks_fail_system(error, "%s%s", end->host->prefix, words);
}

bool pks_end_poll(pks_end *end, bool wants_counts, bool stop, GError **error)
{
    return ask(end, "poll", json_pack("{s:b, s:b}", "counts", wants_counts, "stop", stop), NULL, error);
}

static json_t *pack_sent(const GPtrArray *sent)
{
    json_t *list = json_array();
    for (guint i = 0; sent && i < sent->len; i++)
        json_array_append_new(list, sent->pdata[i] ? pks_sent_pack(sent->pdata[i]) : json_null());
    return json_pack("{s:o}", "sent", list);
}

bool pks_end_note_sent(pks_end *end, const GPtrArray *sent, GError **error)
{
    return tell(end, "poll", pack_sent(sent), error);
}

bool pks_end_finish_sending(pks_end *end, GError **error)
{
    g_clear_pointer(&end->run.sent, pks_sent_free); /* only the final counts make loss exact */
    return ask(end, "finish-sending", NULL, "tx", error);
}

bool pks_end_finish_receiving(pks_end *end, const GPtrArray *sent, GError **error)
{
    return ask(end, "finish-receiving", pack_sent(sent), "rx", error);
}
