#include "session/load.h"

#include "engine/neighbour.h"
#include "plan/paths.h"

#define ROTATING_PORTS "49152..49279"
#define VLAN_ID_MASK 0xfffU

static const char *const sending_options[] = {"duration", "count",   "rate",           "order",
                                              "gateway",  "threads", "cpus",           "seed",
                                              "catch-up", "force",   "rate-tolerance", NULL};
static const char *const pace_keys[] = {"rate", "data-rate", "gap", "ipg"};

static const struct {
    const char *source, *destination;
    bool is_ipv6;
} families[] = {{"ip.src", "ip.dst", false}, {"ipv6.src", "ipv6.dst", true}};

static bool check_source(const pks_stream_spec *spec, GError **error)
{
    const char *path = spec->capture_path;
    if (path && (g_str_equal(path, "-") ||
                 (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR))))
        return pks_fail_input(error,
                              "%s: %s is not a plain file, and it is read more than once here; save it first",
                              spec->where, path);
    return true;
}

pks_plan *pks_sending_plan_new(const pks_plan *plan, GError **error)
{
    g_autoptr(pks_plan) copy = pks_plan_copy(plan);
    g_ptr_array_set_size(copy->ports, 0);
    for (guint i = copy->streams->len; i-- > 0;) {
        pks_stream *stream = copy->streams->pdata[i];
        g_autoptr(pks_stream_spec) spec = pks_stream_spec_new(plan, stream, error);
        if (!spec || (spec->enabled && !check_source(spec, error)))
            return NULL;
        if (!spec->enabled)
            g_ptr_array_remove_index(copy->streams, i);
    }
    if (copy->streams->len == 0) {
        pks_fail_input(error, "there is nothing to send; add or enable a stream, such as eth/ip/udp");
        return NULL;
    }
    for (guint i = copy->options->len; i-- > 0;) {
        const pks_entry *entry = copy->options->pdata[i];
        if (!g_strv_contains(sending_options, entry->key))
            g_ptr_array_remove_index(copy->options, i);
    }
    pks_entries_set(copy->options, "command", pks_plan_kind(plan) & PKS_FOR_TESTS ? "test" : "send");
    return g_steal_pointer(&copy);
}

const char *pks_stream_pace_key(const pks_stream *stream)
{
    for (size_t i = 0; i < G_N_ELEMENTS(pace_keys); i++)
        if (pks_entries_get(stream->settings, pace_keys[i]))
            return pace_keys[i];
    return NULL;
}

static void set_whole(GPtrArray *entries, const char *key, uint64_t value, const char *unit)
{
    g_autofree char *text = g_strdup_printf("%" G_GUINT64_FORMAT "%s", value, unit);
    pks_entries_set(entries, key, text);
}

/* Rounded down, so that line rate does not come out above itself. */
static void set_pps(GPtrArray *entries, double pps)
{
    uint64_t thousandths = (uint64_t)MAX(pps * 1000 * (1 + 1e-12), 1);
    g_autofree char *text =
        g_strdup_printf("%" G_GUINT64_FORMAT ".%03upps", thousandths / 1000, (unsigned)(thousandths % 1000));
    pks_entries_set(entries, "rate", text);
}

static void apply_to_stream(const pks_load *load, guint index, pks_stream *stream)
{
    pks_entries_set(stream->settings, "sign", "yes");
    pks_entries_set(stream->settings, "cir", NULL);
    pks_entries_set(stream->settings, "eir", NULL);
    if (load->frame_bytes)
        set_whole(stream->settings, "size", load->frame_bytes, "");
    if (!load->total_pps && !load->stream_pps)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(pace_keys); i++)
        pks_entries_set(stream->settings, pace_keys[i], NULL);
    pks_entries_set(stream->settings, "divide", NULL);
    pks_entries_set(stream->settings, "loop", "forever");
    if (load->stream_pps)
        set_pps(stream->settings, load->stream_pps[index]);
}

pks_plan *pks_load_apply(const pks_load *load, const pks_plan *plan, uint32_t first_stream)
{
    pks_plan *copy = pks_plan_copy(plan);
    for (guint i = copy->streams->len; i-- > 0;) {
        if (load->stream_pps && load->stream_pps[first_stream + i] <= 0)
            g_ptr_array_remove_index(copy->streams, i);
        else
            apply_to_stream(load, first_stream + i, copy->streams->pdata[i]);
    }
    if (load->total_pps > 0)
        set_pps(copy->options, load->total_pps);
    if (load->duration_ns)
        set_whole(copy->options, "duration", load->duration_ns, "ns");
    if (load->count)
        set_whole(copy->options, "count", load->count, "");
    return copy;
}

/* One field of one stream. */
typedef struct {
    const char *key; /* as the user wrote it; NULL if it was not given */
    bool is_in_frame;
    pks_u128 value; /* in the first frame */
} field_view;

static field_view view_field(const pks_program *program, uint32_t stream, const char *name, uint32_t nth)
{
    field_view view = {0};
    pks_field_ref ref = {.field = pks_field_find(name), .nth = nth};
    const GArray *fields = pks_program_stream_spec(program, stream)->fields;
    for (guint i = 0; i < fields->len; i++) {
        const pks_field_spec *field = &g_array_index(fields, pks_field_spec, i);
        if (field->ref.field == ref.field && field->ref.nth == nth)
            view.key = field->key;
    }
    const pks_frame *frame = pks_program_stream_frame(program, stream);
    pks_place place;
    view.is_in_frame = frame && pks_layout_locate(&frame->layout, frame->bytes, &ref, &place);
    if (view.is_in_frame)
        view.value = pks_bits_get(frame->bytes, place);
    return view;
}

static void set_mac(pks_stream *stream, const char *key, const uint8_t *mac)
{
    pks_text text = mac ? pks_format_mac(mac) : (pks_text){0};
    pks_entries_set(stream->settings, key, mac ? text.text : NULL);
}

static char *address_of_family(const char *addresses, bool is_ipv6)
{
    g_auto(GStrv) list = g_strsplit(addresses ? addresses : "", ",", -1);
    for (char **address = list; *address; address++)
        if ((strchr(*address, ':') != NULL) == is_ipv6)
            return g_strdup(*address);
    return NULL;
}

void pks_load_address_stream(pks_stream *stream, const pks_program *program, uint32_t index,
                             const pks_route *route)
{
    if (!view_field(program, index, "eth.dst", 1).key)
        set_mac(stream, "eth.dst", route->destination_mac);
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
        g_autofree char *source = address_of_family(route->source_addresses, families[i].is_ipv6);
        g_autofree char *destination = address_of_family(route->destination_addresses, families[i].is_ipv6);
        field_view from = view_field(program, index, families[i].source, 1);
        field_view to = view_field(program, index, families[i].destination, 1);
        bool is_default =
            g_strcmp0(pks_entries_get(stream->settings, families[i].source), PKS_TEST_SOURCES) == 0;
        bool has_family =
            to.is_in_frame || pks_program_stream_replays_ip(program, index, families[i].is_ipv6);
        if (destination && has_family && !to.key)
            pks_entries_set(stream->settings, families[i].destination, destination);
        if (source && has_family && (!from.key || is_default))
            pks_entries_set(stream->settings, families[i].source, source);
        field_view port = view_field(program, index, "udp.srcport", 1);
        if (source && is_default && port.is_in_frame && !port.key)
            pks_entries_set(stream->settings, "udp.srcport", ROTATING_PORTS);
    }
}

bool pks_load_check_family(const pks_program *program, uint32_t index, const pks_route *route, GError **error)
{
    bool is_unaddressed = false;
    for (size_t i = 0; route->destination_addresses && i < G_N_ELEMENTS(families); i++) {
        g_autofree char *destination = address_of_family(route->destination_addresses, families[i].is_ipv6);
        field_view to = view_field(program, index, families[i].destination, 1);
        if (to.is_in_frame && (destination || to.key))
            return true;
        is_unaddressed |= to.is_in_frame;
    }
    bool is_ipv6 = is_unaddressed && strchr(route->destination_addresses, ':');
    return !is_unaddressed ||
           pks_fail_input(error, "%s is IPv%d and cannot go to %s; give a stream such as eth/%s/udp",
                          pks_program_stream_spec(program, index)->where, is_ipv6 ? 4 : 6,
                          route->destination_addresses, is_ipv6 ? "ipv6" : "ip");
}

void pks_plan_avoid_source(pks_plan *plan, const pks_program *program, const uint8_t *mac)
{
    uint8_t other[PKS_MAC_BYTES];
    memcpy(other, mac, sizeof other);
    other[0] = (other[0] ^ 4) | 2; /* locally administered */
    for (guint i = 0; i < plan->streams->len; i++) {
        field_view source = view_field(program, i, "eth.src", 1);
        if (source.is_in_frame && !source.key)
            set_mac(plan->streams->pdata[i], "eth.src", other);
    }
}

/* Takes the field's setting out of the stream, and gives its text. */
static char *take_text(pks_stream *stream, const field_view *view, const char *name, uint32_t nth)
{
    const char *key = view->key ? view->key : nth == 1 ? name : NULL;
    char *text = g_strdup(key ? pks_entries_get(stream->settings, key) : NULL);
    if (text)
        pks_entries_set(stream->settings, key, NULL);
    return text || !view->is_in_frame ? text : pks_field_format(pks_field_find(name), view->value);
}

static void swap_fields(pks_stream *stream, const pks_program *program, uint32_t index, const char *first,
                        const char *second, uint32_t nth)
{
    const char *names[] = {first, second};
    char *texts[2];
    for (size_t i = 0; i < 2; i++) {
        field_view view = view_field(program, index, names[i], nth);
        texts[i] = take_text(stream, &view, names[i], nth);
    }
    for (size_t i = 0; i < 2; i++) {
        g_autofree char *key = nth == 1 ? g_strdup(names[i]) : g_strdup_printf("%s#%u", names[i], nth);
        pks_entries_set(stream->settings, key, texts[1 - i]);
        g_free(texts[1 - i]);
    }
}

static char *vlan_key(const char *prefix, uint32_t nth)
{
    return nth == 1 ? g_strconcat(prefix, "vlan.id", NULL) : g_strdup_printf("%svlan.id#%u", prefix, nth);
}

static void set_tag_count(pks_stream *stream, const pks_frame *frame, uint32_t from, uint32_t to)
{
    GString *stack = g_string_new("eth");
    for (uint32_t i = 0; i < to; i++)
        g_string_append(stack, "/vlan");
    for (size_t i = 1 + from; i < frame->layout.layer_count; i++)
        g_string_append_printf(stack, "/%s", frame->layout.layers[i].proto->name);
    g_free(stream->source);
    stream->source = g_string_free(stack, false);
    for (guint i = stream->settings->len; i-- > 0;) {
        const char *key = ((const pks_entry *)stream->settings->pdata[i])->key;
        if ((g_str_has_prefix(key, "vlan.") && (to == 0 || strchr(key, '#'))) ||
            g_str_equal(key, "eth.type") || g_str_has_prefix(key, PKS_EXPECT_PREFIX "vlan"))
            g_ptr_array_remove_index(stream->settings, i);
    }
    guint64 size;
    const char *text = pks_entries_get(stream->settings, "size");
    if (text && g_ascii_string_to_unsigned(text, 10, PKS_MIN_FRAME_BYTES + from * PKS_VLAN_TAG_BYTES,
                                           UINT32_MAX, &size, NULL))
        set_whole(stream->settings, "size", size + to * PKS_VLAN_TAG_BYTES - from * PKS_VLAN_TAG_BYTES, "");
    if (to > 0 && from == 0)
        pks_entries_set(stream->settings, PKS_EXPECT_PREFIX "vlan", "none");
}

/* The way back starts with the tags that the way out must arrive with, and must arrive with those that it
 * left with. */
static void reverse_vlans(pks_stream *stream, const pks_program *program, uint32_t index)
{
    const pks_frame *frame = pks_program_stream_frame(program, index);
    if (!frame)
        return;
    pks_vlans near = pks_vlans_of_frame(frame->bytes, frame->layout.size), far = near;
    pks_vlans_apply_expectations(&far, pks_program_stream_spec(program, index));
    bool is_restacked = far.count != near.count && !pks_program_stream_spec(program, index)->capture_path;
    if (is_restacked)
        set_tag_count(stream, frame, near.count, far.count);
    for (uint32_t i = 0; i < (is_restacked ? MAX(near.count, far.count) : MIN(near.count, far.count)); i++) {
        g_autofree char *key = vlan_key("", i + 1), *expect_key = vlan_key(PKS_EXPECT_PREFIX, i + 1);
        const char *given = pks_entries_get(stream->settings, key);
        bool rotates = given && given[strspn(given, G_CSET_DIGITS)];
        if (!is_restacked && far.tags[i] == near.tags[i])
            continue;
        if (i < far.count)
            set_whole(stream->settings, key, far.tags[i] & VLAN_ID_MASK, "");
        if (i < near.count && rotates)
            pks_entries_set(stream->settings, expect_key, "any");
        else if (i < near.count)
            set_whole(stream->settings, expect_key, near.tags[i] & VLAN_ID_MASK, "");
    }
}

static void reverse_stream(pks_stream *stream, const pks_program *program, uint32_t index,
                           const pks_route *route)
{
    reverse_vlans(stream, program, index);
    const char *source_key = view_field(program, index, "eth.src", 1).key;
    const char *destination_key = view_field(program, index, "eth.dst", 1).key;
    if (source_key && destination_key) {
        swap_fields(stream, program, index, "eth.src", "eth.dst", 1);
    } else {
        if (source_key || destination_key)
            pks_entries_set(stream->settings, source_key ? source_key : destination_key, NULL);
        set_mac(stream, "eth.src", route->source_mac);
        set_mac(stream, "eth.dst", route->destination_mac);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
        for (uint32_t nth = 1; nth == 1 || view_field(program, index, families[i].source, nth).is_in_frame;
             nth++)
            swap_fields(stream, program, index, families[i].source, families[i].destination, nth);
        /* Only that address is answered for, whatever sources the frames went out with. */
        g_autofree char *destination = address_of_family(route->destination_addresses, families[i].is_ipv6);
        if (destination && pks_entries_get(stream->settings, families[i].destination))
            pks_entries_set(stream->settings, families[i].destination, destination);
    }
}

/* A setting cannot say "the other address of each frame", so only those that were given can change places. */
bool pks_plan_check_way_back(const pks_plan *reversed, const pks_program *program, GError **error)
{
    for (guint i = 0; i < reversed->streams->len; i++) {
        const pks_stream *stream = reversed->streams->pdata[i];
        for (size_t k = 0; k < G_N_ELEMENTS(families); k++)
            if (pks_program_stream_replays_ip(program, i, families[k].is_ipv6) &&
                !pks_entries_get(stream->settings, families[k].destination))
                return pks_fail_input(
                    error,
                    "stream %s: a replay's own addresses cannot be swapped, so the router would "
                    "not bring it back; add an %s --tx-address",
                    stream->name, families[k].is_ipv6 ? "IPv6" : "IPv4");
    }
    return true;
}

void pks_plan_reverse(pks_plan *plan, const pks_program *program, const pks_route *route_back)
{
    for (guint i = 0; i < plan->streams->len; i++)
        reverse_stream(plan->streams->pdata[i], program, i, route_back);
}
