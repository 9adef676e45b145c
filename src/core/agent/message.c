#include "agent/message.h"

#include "config.h"

#define NONSENSE "the far end's message makes no sense"

json_t *pks_message_parse(const char *line, size_t length, GError **error)
{
    json_error_t problem;
    json_t *message = json_loadb(line, length, JSON_REJECT_DUPLICATES, &problem);
    if (json_is_object(message))
        return message;
    json_decref(message);
    pks_fail_system(error, NONSENSE " (it is not a JSON object); check that both ends run the same pktsmith");
    return NULL;
}

bool pks_message_read(json_t *message, GError **error, const char *format, ...)
{
    json_error_t problem;
    va_list arguments;
    va_start(arguments, format);
    int result = json_vunpack_ex(message, &problem, 0, format, arguments);
    va_end(arguments);
    return result == 0 ||
           pks_fail_system(error, NONSENSE " (%s); check that both ends run the same pktsmith", problem.text);
}

json_t *pks_greeting_new(void)
{
    return json_pack("{s:s, s:i}", "pktsmith", PKS_VERSION, "protocol", PKS_PROTOCOL_VERSION);
}

bool pks_is_greeting(const json_t *message)
{
    return json_is_string(json_object_get(message, "pktsmith"));
}

bool pks_greeting_check(json_t *greeting, GError **error)
{
    g_autofree char *version = pks_words_unpack(json_object_get(greeting, "pktsmith"));
    json_int_t protocol = json_integer_value(json_object_get(greeting, "protocol"));
    if (protocol == PKS_PROTOCOL_VERSION)
        return true;
    return pks_fail_system(error,
                           "pktsmith is version %s (protocol %lld) there and %s (protocol %d) here; install "
                           "the same version on both",
                           version, (long long)protocol, PKS_VERSION, PKS_PROTOCOL_VERSION);
}

json_t *pks_error_pack(const GError *error)
{
    return json_pack("{s:{s:i, s:o}}", "error", "code",
                     error->domain == PKS_ERROR ? error->code : PKS_ERROR_SYSTEM, "message",
                     pks_words_pack(error->message));
}

bool pks_reply_check(json_t *reply, GError **error)
{
    json_t *problem = json_object_get(reply, "error");
    if (!problem)
        return true;
    json_int_t code = json_integer_value(json_object_get(problem, "code"));
    g_autofree char *message = pks_words_unpack(json_object_get(problem, "message"));
    return pks_fail(error, code >= 0 && code <= PKS_ERROR_GUARD ? (int)code : PKS_ERROR_SYSTEM, "%s",
                    message);
}

json_t *pks_words_pack(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text ? text : "", -1);
    return json_string(valid);
}

char *pks_words_unpack(const json_t *json)
{
    char *text = g_strdup(json_is_string(json) ? json_string_value(json) : "");
    for (char *at = text; *at; at++)
        if (g_ascii_iscntrl(*at))
            *at = ' ';
    return text;
}

json_t *pks_warnings_pack(const GPtrArray *warnings)
{
    json_t *list = json_array();
    for (guint i = 0; i < warnings->len; i++)
        json_array_append_new(list, pks_words_pack(warnings->pdata[i]));
    return list;
}

void pks_warnings_unpack(const json_t *json, const char *prefix, GPtrArray *warnings)
{
    for (size_t i = 0; i < json_array_size(json); i++) {
        g_autofree char *text = pks_words_unpack(json_array_get(json, i));
        pks_warn(warnings, "%s%s", prefix, text);
    }
}

json_t *pks_name_pack(const char *name)
{
    g_autofree char *escaped = name ? g_uri_escape_string(name, "/:=,.", false) : NULL;
    return escaped ? json_string(escaped) : json_null();
}

char *pks_name_unpack(const json_t *json)
{
    return g_uri_unescape_string(json_string_value(json), NULL);
}

static json_t *pack_entries(const GPtrArray *entries)
{
    json_t *list = json_array();
    for (guint i = 0; i < entries->len; i++) {
        const pks_entry *entry = entries->pdata[i];
        json_array_append_new(list,
                              json_pack("[o, o]", pks_name_pack(entry->key), pks_name_pack(entry->value)));
    }
    return list;
}

static bool unpack_entries(const json_t *list, GPtrArray *entries)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *pair = json_array_get(list, i);
        g_autofree char *key = pks_name_unpack(json_array_get(pair, 0));
        g_autofree char *value = pks_name_unpack(json_array_get(pair, 1));
        if (!key || !value)
            return false;
        pks_entries_set(entries, key, value);
    }
    return json_is_array(list);
}

json_t *pks_plan_pack(const pks_plan *plan)
{
    json_t *streams = json_array();
    for (guint i = 0; i < plan->streams->len; i++) {
        const pks_stream *stream = plan->streams->pdata[i];
        json_array_append_new(streams, json_pack("{s:o, s:o, s:o}", "name", pks_name_pack(stream->name),
                                                 "source", pks_name_pack(stream->source), "settings",
                                                 pack_entries(stream->settings)));
    }
    return json_pack("{s:o, s:o, s:o}", "base_dir", pks_name_pack(plan->base_dir), "options",
                     pack_entries(plan->options), "streams", streams);
}

static bool unpack_stream(const json_t *json, pks_plan *plan)
{
    g_autofree char *name = pks_name_unpack(json_object_get(json, "name"));
    g_autofree char *source = pks_name_unpack(json_object_get(json, "source"));
    return name && source &&
           unpack_entries(json_object_get(json, "settings"),
                          pks_plan_add_stream(plan, name, source)->settings);
}

pks_plan *pks_plan_unpack(json_t *json, GError **error)
{
    g_autoptr(pks_plan) plan = pks_plan_new();
    const json_t *streams = json_object_get(json, "streams");
    plan->base_dir = pks_name_unpack(json_object_get(json, "base_dir"));
    bool ok = unpack_entries(json_object_get(json, "options"), plan->options) &&
              json_array_size(streams) <= PKS_MAX_STREAMS;
    for (size_t i = 0; ok && i < json_array_size(streams); i++)
        ok = unpack_stream(json_array_get(streams, i), plan);
    if (!ok) {
        pks_fail_system(error, NONSENSE " (it is not a plan); check that both ends run the same pktsmith");
        return NULL;
    }
    return g_steal_pointer(&plan);
}

json_t *pks_port_info_pack(const pks_port_info *info)
{
    const pks_link *link = &info->link;
    return json_pack("{s:i, s:I, s:I, s:b, s:o, s:I, s:I, s:b, s:b, s:b, s:b, s:I, s:o, s:o, s:o, s:o}",
                     "interface_index", info->interface_index, "blind_spots", (json_int_t)info->blind_spots,
                     "tx_ring_frames", (json_int_t)info->tx_ring_frames, "speed_is_nominal",
                     link->speed_is_nominal, "name", pks_words_pack(link->name), "speed_bps",
                     (json_int_t)link->speed_bps, "mtu", (json_int_t)link->mtu, "allows_tag",
                     link->allows_tag, "is_kernel", link->is_kernel, "is_offline", link->is_offline,
                     "has_mac", link->has_mac, "mac", (json_int_t)pks_bits_get(link->mac, (pks_place){0, 48}),
                     "driver", pks_words_pack(info->driver), "backend", pks_words_pack(info->backend), "mode",
                     pks_words_pack(info->mode), "rx_clock", pks_words_pack(info->rx_clock));
}

static const char *keep_words(json_t *object, const char *key, GStringChunk *strings)
{
    g_autofree char *text = pks_words_unpack(json_object_get(object, key));
    return g_string_chunk_insert_const(strings, text);
}

bool pks_port_info_unpack(json_t *json, GStringChunk *strings, pks_port_info *info, GError **error)
{
    json_int_t speed_bps, mtu, mac;
    int allows_tag, is_kernel, is_offline, has_mac;
    if (!pks_message_read(json, error, "{s:I, s:I, s:b, s:b, s:b, s:b, s:I}", "speed_bps", &speed_bps, "mtu",
                          &mtu, "allows_tag", &allows_tag, "is_kernel", &is_kernel, "is_offline", &is_offline,
                          "has_mac", &has_mac, "mac", &mac))
        return false;
    *info = (pks_port_info){
        .link = {.name = keep_words(json, "name", strings),
                 .speed_bps = (uint64_t)speed_bps,
                 .mtu = (uint32_t)CLAMP(mtu, 0, INT32_MAX),
                 .allows_tag = allows_tag,
                 .is_kernel = is_kernel,
                 .is_offline = is_offline,
                 .has_mac = has_mac,
                 .speed_is_nominal = json_is_true(json_object_get(json, "speed_is_nominal"))},
        .numa_node = -1,
        .interface_index = (int)json_integer_value(json_object_get(json, "interface_index")),
        .blind_spots = (uint32_t)json_integer_value(json_object_get(json, "blind_spots")),
        .tx_ring_frames = (uint32_t)json_integer_value(json_object_get(json, "tx_ring_frames")),
        .driver = keep_words(json, "driver", strings),
        .backend = keep_words(json, "backend", strings),
        .mode = keep_words(json, "mode", strings),
        .rx_clock = keep_words(json, "rx_clock", strings),
    };
    pks_bits_set(info->link.mac, (pks_place){0, 48}, (uint64_t)mac & pks_bits_mask(48));
    return true;
}

static json_t *pack_counts(const pks_tx_counts *counts)
{
    return json_pack("[I, I, I, I, I]", (json_int_t)counts->frames, (json_int_t)counts->bytes,
                     (json_int_t)counts->failed, (json_int_t)counts->skipped, (json_int_t)counts->elapsed_ns);
}

static bool unpack_counts(json_t *json, pks_tx_counts *counts, GError **error)
{
    json_int_t n[5];
    if (!pks_message_read(json, error, "[I, I, I, I, I]", &n[0], &n[1], &n[2], &n[3], &n[4]))
        return false;
    *counts = (pks_tx_counts){(uint64_t)n[0], (uint64_t)n[1], (uint64_t)n[2], (uint64_t)n[3], (uint64_t)n[4]};
    return true;
}

json_t *pks_tx_totals_pack(const pks_tx_totals *totals)
{
    json_t *streams = json_array();
    for (uint32_t i = 0; i < totals->stream_count; i++)
        json_array_append_new(streams, pack_counts(&totals->streams[i]));
    return json_pack("{s:o, s:o, s:[I, I, I, I, I, I, I, I], s:b, s:[b, I, I]}", "total",
                     pack_counts(&totals->total), "streams", streams, "times", (json_int_t)totals->elapsed_ns,
                     (json_int_t)totals->behind_ns, (json_int_t)totals->started_utc_ns,
                     (json_int_t)totals->first_frame_utc_ns, (json_int_t)totals->last_frame_utc_ns,
                     (json_int_t)totals->longest_stall_ns, (json_int_t)totals->caught_up_ns,
                     (json_int_t)totals->port_full_ns, "was_stopped", totals->was_stopped, "device",
                     totals->device.has_device_counters, (json_int_t)totals->device.device_tx_frames,
                     (json_int_t)totals->device.device_tx_errors);
}

pks_tx_totals *pks_tx_totals_new(uint32_t stream_count)
{
    pks_tx_totals *totals = g_malloc0(sizeof *totals + stream_count * sizeof(pks_tx_counts));
    totals->stream_count = stream_count;
    totals->streams = (pks_tx_counts *)(totals + 1);
    return totals;
}

pks_tx_totals *pks_tx_totals_unpack(json_t *json, uint32_t stream_count, GError **error)
{
    g_autofree pks_tx_totals *totals = pks_tx_totals_new(stream_count);
    json_t *total, *streams;
    json_int_t times[8], device[2];
    int was_stopped, has_counters;
    if (!pks_message_read(json, error, "{s:o, s:o, s:[I, I, I, I, I, I, I, I], s:b, s:[b, I, I]}", "total",
                          &total, "streams", &streams, "times", &times[0], &times[1], &times[2], &times[3],
                          &times[4], &times[5], &times[6], &times[7], "was_stopped", &was_stopped, "device",
                          &has_counters, &device[0], &device[1]) ||
        !unpack_counts(total, &totals->total, error))
        return NULL;
    for (uint32_t i = 0; i < stream_count; i++)
        if (!unpack_counts(json_array_get(streams, i), &totals->streams[i], error))
            return NULL;
    totals->elapsed_ns = (uint64_t)times[0];
    totals->behind_ns = (uint64_t)times[1];
    totals->started_utc_ns = (uint64_t)times[2];
    totals->first_frame_utc_ns = (uint64_t)times[3];
    totals->last_frame_utc_ns = (uint64_t)times[4];
    totals->longest_stall_ns = (uint64_t)times[5];
    totals->caught_up_ns = (uint64_t)times[6];
    totals->port_full_ns = (uint64_t)times[7];
    totals->was_stopped = was_stopped;
    totals->device = (pks_port_counters){.has_device_counters = has_counters,
                                         .device_tx_frames = (uint64_t)device[0],
                                         .device_tx_errors = (uint64_t)device[1]};
    return g_steal_pointer(&totals);
}
