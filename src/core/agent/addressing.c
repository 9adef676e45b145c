#include "agent/addressing.h"

#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>

#include "engine/neighbour.h"
#include "measure/endpoints.h"
#include "plan/spec_edit.h"

enum {
    FIRST_ROTATING_PORT = 49152,
    ROTATING_PORTS = 128,
    VLAN_ID_MASK = 0xfff,
};

static const struct {
    const char *source, *destination;
    uint32_t bytes;
} families[] = {{"ip.src", "ip.dst", 4}, {"ipv6.src", "ipv6.dst", 16}};

/* One stream of compiled content. */
typedef struct {
    const pks_program *content;
    uint32_t index;
} sample;

/* False for a replay too. `value`, which may be NULL, gets the field's value in the first frame. */
static bool frame_has(sample stream, const char *name, uint32_t nth, pks_u128 *value)
{
    const pks_frame *frame = pks_program_stream_frame(stream.content, stream.index);
    pks_place place;
    if (!frame || !pks_layout_locate(&frame->layout, frame->bytes,
                                     &(pks_field_ref){.field = pks_field_find(name), .nth = nth}, &place))
        return false;
    if (value)
        *value = pks_bits_get(frame->bytes, place);
    return true;
}

static void set_bytes(pks_stream_spec *spec, const char *name, const uint8_t *bytes, uint32_t size)
{
    if (bytes)
        pks_spec_set_field(spec, name, 1,
                           (pks_values){.first = pks_bits_get(bytes, (pks_place){0, 8 * size})});
}

static const uint8_t *address_of(const pks_end *end, uint32_t size)
{
    for (guint i = 0; end && i < end->config->addresses->len; i++)
        if (g_array_index(end->config->addresses, pks_address, i).size == size)
            return g_array_index(end->config->addresses, pks_address, i).bytes;
    return NULL;
}

/* NULL unless the stream goes to one port, and to another than it comes from. */
static const pks_end *far_end_of(const pks_testbed *bed, const pks_end *from, pks_port_set to)
{
    return __builtin_popcountll(to) == 1 && to != pks_port_set_of(from->index)
               ? &bed->ends[__builtin_ctzll(to)]
               : NULL;
}

/* A stream for several ports, or for none, is broadcast, which is what tries a switch. */
static const uint8_t *destination_mac(const pks_testbed *bed, const pks_end *from, pks_port_set to)
{
    static const uint8_t broadcast[PKS_MAC_BYTES] = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff};
    const pks_end *far = far_end_of(bed, from, to);
    if (from->config->gateways->len)
        return NULL;
    if (__builtin_popcountll(to) != 1)
        return bed->config->sending.is_test ? broadcast : NULL;
    /* A switch would not pass on a frame for the port that it came from. */
    return far && far->info.link.has_mac &&
                   memcmp(far->info.link.mac, from->info.link.mac, PKS_MAC_BYTES) != 0
               ? far->info.link.mac
               : NULL;
}

void pks_address_macs(pks_testbed *bed, const pks_end *end)
{
    for (uint32_t i = 0; i < end->config->stream_count; i++) {
        pks_stream_config *stream = pks_end_stream(bed, end, i);
        /* A split capture has the MACs of both sides already. */
        if (!pks_spec_field(stream->spec, "eth.dst", 1) &&
            (!stream->spec->side || bed->config->sending.is_test))
            set_bytes(stream->spec, "eth.dst", destination_mac(bed, end, stream->to), PKS_MAC_BYTES);
    }
}

static bool set_ips(pks_stream_config *stream, sample shape, const pks_end *from, const pks_end *to)
{
    pks_stream_spec *spec = stream->spec;
    bool has_changed = false;
    for (size_t i = 0; (from->config->addresses->len || (to && to->config->addresses->len)) && i < 2; i++) {
        if (!frame_has(shape, families[i].destination, 1, NULL) &&
            !pks_program_stream_replays_ip(shape.content, shape.index, i))
            continue;
        bool is_default = i == 0 && stream->has_test_sources;
        const uint8_t *destination =
            pks_spec_field(spec, families[i].destination, 1) ? NULL : address_of(to, families[i].bytes);
        const uint8_t *source = pks_spec_field(spec, families[i].source, 1) && !is_default
                                    ? NULL
                                    : address_of(from, families[i].bytes);
        bool rotates_port = source && is_default && frame_has(shape, "udp.srcport", 1, NULL) &&
                            !pks_spec_field(spec, "udp.srcport", 1);
        set_bytes(spec, families[i].destination, destination, families[i].bytes);
        set_bytes(spec, families[i].source, source, families[i].bytes);
        if (rotates_port)
            pks_spec_set_field(
                spec, "udp.srcport", 1,
                (pks_values){.first = FIRST_ROTATING_PORT, .step = 1, .last_index = ROTATING_PORTS - 1});
        has_changed |= source || destination;
    }
    return has_changed;
}

/* For a routed stream: refuses one that is left to go to an address of the other IP version. */
static bool check_family(const pks_stream_spec *spec, sample shape, const pks_end *to, GError **error)
{
    bool is_unaddressed = false;
    for (size_t i = 0; to && to->config->addresses->len && i < G_N_ELEMENTS(families); i++) {
        if (!frame_has(shape, families[i].destination, 1, NULL))
            continue;
        if (address_of(to, families[i].bytes) || pks_spec_field(spec, families[i].destination, 1))
            return true;
        is_unaddressed = true;
    }
    if (!is_unaddressed)
        return true;
    const pks_address *address = &g_array_index(to->config->addresses, pks_address, 0);
    bool is_ipv6 = address->size == families[1].bytes;
    g_autofree char *text = pks_field_format(pks_field_find(families[is_ipv6].destination),
                                             pks_bits_get(address->bytes, (pks_place){0, 8 * address->size}));
    return pks_fail_input(error, "%s is IPv%d and cannot go to %s; give a stream such as eth/%s/udp",
                          spec->where, is_ipv6 ? 4 : 6, text, is_ipv6 ? "ipv6" : "ip");
}

bool pks_address_ips(pks_testbed *bed, const pks_end *end, bool *has_changed, GError **error)
{
    for (uint32_t i = 0; i < end->config->stream_count; i++) {
        pks_stream_config *stream = pks_end_stream(bed, end, i);
        const pks_end *to = far_end_of(bed, end, stream->to);
        if (end->config->gateways->len && !check_family(stream->spec, (sample){end->content, i}, to, error))
            return false;
        /* Its hosts make a split capture's conversations. */
        *has_changed |= !stream->spec->side && set_ips(stream, (sample){end->content, i}, end, to);
    }
    return true;
}

void pks_avoid_own_source(pks_testbed *bed, const pks_end *end)
{
    uint8_t other[PKS_MAC_BYTES];
    memcpy(other, end->info.link.mac, sizeof other);
    other[0] = (other[0] ^ 4) | 2; /* locally administered */
    for (uint32_t i = 0; i < end->config->stream_count; i++) {
        pks_stream_spec *spec = pks_end_stream(bed, end, i)->spec;
        if (!spec->capture_path && !pks_spec_field(spec, "eth.src", 1))
            set_bytes(spec, "eth.src", other, sizeof other);
    }
}

static void swap_fields(pks_stream_spec *spec, sample out, const char *first, const char *second,
                        uint32_t nth)
{
    const char *names[] = {first, second};
    pks_values values[2] = {0};
    bool is_known[2];
    for (size_t i = 0; i < 2; i++) {
        pks_field_spec *given = pks_spec_field(spec, names[i], nth);
        is_known[i] = given || frame_has(out, names[i], nth, &values[i].first);
        if (given) {
            values[i] = given->values;
            given->values.list = NULL;
        }
        pks_spec_unset_field(spec, names[i], nth);
    }
    for (size_t i = 0; i < 2; i++)
        if (is_known[1 - i])
            pks_spec_set_field(spec, names[i], nth, values[1 - i]);
}

static void expect(pks_stream_spec *spec, pks_expectation wanted)
{
    for (guint i = spec->expectations->len; i-- > 0;) {
        const pks_expectation *e = &g_array_index(spec->expectations, pks_expectation, i);
        if (e->subject == PKS_OF_FIELD && e->ref.field == wanted.ref.field && e->ref.nth == wanted.ref.nth)
            g_array_remove_index(spec->expectations, i);
    }
    g_array_append_val(spec->expectations, wanted);
}

static void set_tag_count(pks_stream_spec *spec, uint32_t from, uint32_t to)
{
    const pks_proto *vlan = pks_proto_find("vlan");
    pks_stack stack = {1, {spec->stack.protos[0]}};
    for (size_t i = 0; i < to + spec->stack.count - 1 - from && stack.count < PKS_MAX_LAYERS; i++)
        stack.protos[stack.count++] = i < to ? vlan : spec->stack.protos[1 + from + i - to];
    spec->stack = stack;
    pks_spec_unset_field(spec, "eth.type", 1);
    for (guint i = spec->fields->len; i-- > 0;) {
        const pks_field_ref *ref = &g_array_index(spec->fields, pks_field_spec, i).ref;
        if (ref->field && pks_field_proto(ref->field) == vlan && (to == 0 || ref->nth > 1))
            g_array_remove_index(spec->fields, i);
    }
    for (guint i = spec->expectations->len; i-- > 0;) {
        const pks_expectation *e = &g_array_index(spec->expectations, pks_expectation, i);
        if (e->proto == vlan || (e->ref.field && pks_field_proto(e->ref.field) == vlan))
            g_array_remove_index(spec->expectations, i);
    }
    uint32_t size = spec->sizes.last_index ? 0 : (uint32_t)pks_values_at(&spec->sizes, 0);
    if (size >= PKS_MIN_FRAME_BYTES + from * PKS_VLAN_TAG_BYTES)
        pks_spec_set_size(spec, size + to * PKS_VLAN_TAG_BYTES - from * PKS_VLAN_TAG_BYTES);
    if (to > 0 && from == 0)
        expect(spec, (pks_expectation){.subject = PKS_OF_LAYER, .proto = vlan, .expected = PKS_EXPECT_NONE});
}

/* The way back starts with the tags that the way out must arrive with, and must arrive with those that it
 * left with. */
static void reverse_vlans(pks_stream_spec *spec, sample out)
{
    const pks_frame *frame = pks_program_stream_frame(out.content, out.index);
    if (!frame)
        return;
    pks_vlans near = pks_vlans_of_frame(frame->bytes, frame->layout.size), far = near;
    pks_vlans_apply_expectations(&far, spec);
    bool is_restacked = far.count != near.count && !spec->capture_path;
    if (is_restacked)
        set_tag_count(spec, near.count, far.count);
    for (uint32_t i = 0; i < (is_restacked ? MAX(near.count, far.count) : MIN(near.count, far.count)); i++) {
        const pks_field_spec *given = pks_spec_field(spec, "vlan.id", i + 1);
        bool rotates = given && given->values.last_index;
        if (!is_restacked && far.tags[i] == near.tags[i])
            continue;
        if (i < far.count)
            pks_spec_set_field(spec, "vlan.id", i + 1, (pks_values){.first = far.tags[i] & VLAN_ID_MASK});
        if (i < near.count)
            expect(spec, (pks_expectation){.ref = {.field = pks_field_find("vlan.id"), .nth = i + 1},
                                           .proto = pks_proto_find("vlan"),
                                           .expected = rotates ? PKS_EXPECT_ANY : PKS_EXPECT_VALUE,
                                           .value = near.tags[i] & VLAN_ID_MASK});
    }
}

void pks_address_way_back(pks_testbed *bed, const pks_end *end)
{
    const pks_end *start = bed->ends;
    for (uint32_t index = 0; index < end->config->stream_count; index++) {
        pks_stream_config *stream = pks_end_stream(bed, end, index);
        pks_stream_spec *spec = stream->spec;
        sample out = {start->content, index};
        spec->swaps_addresses = !pks_program_stream_frame(start->content, index);
        set_ips(stream, out, start, end);
        reverse_vlans(spec, out);
        if (pks_spec_field(spec, "eth.src", 1) && pks_spec_field(spec, "eth.dst", 1)) {
            swap_fields(spec, out, "eth.src", "eth.dst", 1);
        } else {
            pks_spec_unset_field(spec, "eth.src", 1);
            pks_spec_unset_field(spec, "eth.dst", 1);
            set_bytes(spec, "eth.src", end->info.link.has_mac ? end->info.link.mac : NULL, PKS_MAC_BYTES);
            set_bytes(spec, "eth.dst", destination_mac(bed, end, stream->to), PKS_MAC_BYTES);
        }
        for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
            for (uint32_t nth = 1; nth == 1 || frame_has(out, families[i].source, nth, NULL); nth++)
                swap_fields(spec, out, families[i].source, families[i].destination, nth);
            /* Only that address is answered for, whatever sources the frames went out with. */
            if (pks_spec_field(spec, families[i].destination, 1))
                set_bytes(spec, families[i].destination, address_of(start, families[i].bytes),
                          families[i].bytes);
        }
    }
}

/* `field` counts as in pks_endpoint_fields. */
static pks_values reply_values(const pks_endpoints *flows, size_t count, size_t field)
{
    g_autofree pks_u128 *list = g_new(pks_u128, count);
    bool varies = false;
    for (size_t i = 0; i < count; i++) {
        const uint64_t *address = field == 0 ? flows[i].destination : flows[i].source;
        list[i] = field < 2    ? (pks_u128)address[0] << 64 | address[1]
                  : field == 2 ? flows[i].destination_port
                               : flows[i].source_port;
        varies |= list[i] != list[0];
    }
    pks_values values = {.first = list[0], .last_index = varies ? count - 1 : 0};
    values.list = varies ? g_steal_pointer(&list) : NULL;
    return values;
}

static void answer_echo(pks_stream_spec *spec, sample request)
{
    bool is_ipv4 = frame_has(request, "icmp.type", 1, NULL);
    pks_spec_set_field(spec, is_ipv4 ? "icmp.type" : "icmpv6.type", 1,
                       (pks_values){.first = is_ipv4 ? ICMP_ECHOREPLY : ICMP6_ECHO_REPLY});
}

void pks_address_replies(pks_testbed *bed, const pks_end *end)
{
    const pks_endpoints *all = (const pks_endpoints *)(void *)bed->arrivals->data;
    for (size_t first = 0, count; first < bed->arrivals->len; first += count) {
        for (count = 1; first + count < bed->arrivals->len && all[first + count].stream == all[first].stream;)
            count++;
        uint32_t stream = (uint32_t)(all[first].stream % end->config->stream_count);
        const pks_frame *frame = pks_program_stream_frame(end->content, stream);
        const char *names[4] = {0};
        if (frame)
            pks_endpoint_fields(&frame->layout, names);
        bool is_echo = names[2] && g_str_equal(names[2], names[3]);
        if (is_echo && !frame_has((sample){end->content, stream}, names[2], 1, NULL))
            names[2] = NULL;
        else if (is_echo)
            answer_echo(pks_end_stream(bed, end, stream)->spec, (sample){end->content, stream});
        for (size_t i = 0; i < G_N_ELEMENTS(names) && names[i]; i++)
            pks_spec_set_field(pks_end_stream(bed, end, stream)->spec, names[i], 1,
                               reply_values(all + first, MIN(count, PKS_MAX_LIST_VALUES), i));
    }
}
