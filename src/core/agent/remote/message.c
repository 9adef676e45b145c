#include "agent/remote/message.h"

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

bool pks_refuse_nonsense(GError **error)
{
    return pks_fail_system(error, NONSENSE "; check that both ends run the same pktsmith");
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

/* Any bytes, exactly. */
static json_t *pack_name(const char *name)
{
    g_autofree char *escaped = name ? g_uri_escape_string(name, "/:=,.", false) : NULL;
    return escaped ? json_string(escaped) : json_null();
}

static char *unpack_name(const json_t *json)
{
    return g_uri_unescape_string(json_string_value(json), NULL);
}

static json_t *pack_entries(const GPtrArray *entries)
{
    json_t *list = json_array();
    for (guint i = 0; i < entries->len; i++) {
        const pks_entry *entry = entries->pdata[i];
        json_array_append_new(list, json_pack("[o, o]", pack_name(entry->key), pack_name(entry->value)));
    }
    return list;
}

static bool unpack_entries(const json_t *list, GPtrArray *entries)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *pair = json_array_get(list, i);
        g_autofree char *key = unpack_name(json_array_get(pair, 0));
        g_autofree char *value = unpack_name(json_array_get(pair, 1));
        if (!key || !value)
            return false;
        pks_entries_set(entries, key, value);
    }
    return json_is_array(list);
}

static json_t *pack_sections(const GPtrArray *sections)
{
    json_t *list = json_array();
    for (guint i = 0; i < sections->len; i++) {
        const pks_stream *section = sections->pdata[i];
        json_array_append_new(list, json_pack("{s:o, s:o, s:o}", "name", pack_name(section->name), "source",
                                              pack_name(section->source), "settings",
                                              pack_entries(section->settings)));
    }
    return list;
}

json_t *pks_plan_pack(const pks_plan *plan)
{
    return json_pack("{s:o, s:o, s:o}", "options", pack_entries(plan->options), "ports",
                     pack_sections(plan->ports), "streams", pack_sections(plan->streams));
}

static bool unpack_sections(const json_t *list, bool are_ports, pks_plan *plan)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *json = json_array_get(list, i);
        g_autofree char *name = unpack_name(json_object_get(json, "name"));
        g_autofree char *source = unpack_name(json_object_get(json, "source"));
        const pks_stream *section = !name || !source || i == PKS_MAX_STREAMS ? NULL
                                    : are_ports ? pks_plan_add_port(plan, name, source, NULL)
                                                : pks_plan_add_stream(plan, name, source);
        if (!section || !unpack_entries(json_object_get(json, "settings"), section->settings))
            return false;
    }
    return true;
}

pks_plan *pks_plan_unpack(json_t *json, GError **error)
{
    g_autoptr(pks_plan) plan = pks_plan_new();
    if (unpack_entries(json_object_get(json, "options"), plan->options) &&
        unpack_sections(json_object_get(json, "ports"), true, plan) &&
        unpack_sections(json_object_get(json, "streams"), false, plan))
        return g_steal_pointer(&plan);
    pks_refuse_nonsense(error);
    return NULL;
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

const char *pks_words_keep(const json_t *json, GStringChunk *strings)
{
    g_autofree char *text = pks_words_unpack(json);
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
        .link = {.name = pks_words_keep(json_object_get(json, "name"), strings),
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
        .driver = pks_words_keep(json_object_get(json, "driver"), strings),
        .backend = pks_words_keep(json_object_get(json, "backend"), strings),
        .mode = pks_words_keep(json_object_get(json, "mode"), strings),
        .rx_clock = pks_words_keep(json_object_get(json, "rx_clock"), strings),
    };
    pks_bits_set(info->link.mac, (pks_place){0, 48}, (uint64_t)mac & pks_bits_mask(48));
    return true;
}
