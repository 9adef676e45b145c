#include "measure/compare/allowances.h"

#include "frame/dissect.h"
#include "proto/table.h"

enum {
    ECN_CONGESTION = 3
};

static const char *const hop_counts[] = {"ip.ttl", "ipv6.hlim", "mpls.ttl", NULL};
static const char *const marks[] = {"vlan.priority",   "vlan.dei",         "mpls.exp",
                                    "ip.dsfield.dscp", "ipv6.tclass.dscp", NULL};

/* Each is the other's counterpart: a reflector swaps them, and NAT rewrites them. */
static const char *const ends[][2] = {{"eth.src", "eth.dst"},
                                      {"ip.src", "ip.dst"},
                                      {"ipv6.src", "ipv6.dst"},
                                      {"udp.srcport", "udp.dstport"},
                                      {"tcp.srcport", "tcp.dstport"}};
static const char *const other_nat_fields[] = {"icmp.ident", "icmpv6.echo.identifier", NULL};

typedef struct {
    pks_comparison *comparison;
    const pks_stream_spec *spec;
    pks_path_rules rules;
    size_t network_layer,
        inner_layer; /* of those sent: the first after the link's, and the first in a tunnel */
    bool is_routed;
} context;

static bool is_link_layer(const pks_proto *proto)
{
    return proto == &pks_proto_vlan || proto == &pks_proto_mpls;
}

static size_t find_network_layer(const pks_layout *layout)
{
    size_t i = 1;
    while (i < layout->layer_count && is_link_layer(layout->layers[i].proto))
        i++;
    return i;
}

static size_t find_inner_layer(const pks_layout *layout, size_t network_layer)
{
    size_t i = network_layer + 1;
    while (i < layout->layer_count && layout->layers[i].proto != &pks_proto_eth &&
           layout->layers[i].proto != &pks_proto_ip && layout->layers[i].proto != &pks_proto_ipv6)
        i++;
    return i;
}

static pks_u128 sent_value(const context *x, const pks_difference *d)
{
    return pks_place_value(x->comparison->sent.bytes, d->sent);
}

static pks_u128 received_value(const context *x, const pks_difference *d)
{
    return pks_place_value(x->comparison->received.bytes, d->received);
}

static bool is_field_among(const pks_difference *d, const char *const *names)
{
    return d->subject.kind == PKS_CHANGED_FIELD && g_strv_contains(names, d->subject.field->name);
}

static bool shows_a_hop(const context *x, const pks_difference *d)
{
    return d->sent_layer <= x->network_layer && is_field_among(d, hop_counts) &&
           received_value(x, d) < sent_value(x, d) && received_value(x, d) > 0;
}

static const pks_field *counterpart_of(const pks_difference *d)
{
    for (size_t i = 0; d->subject.kind == PKS_CHANGED_FIELD && i < 2 * G_N_ELEMENTS(ends); i++)
        if (g_str_equal(d->subject.field->name, ends[i / 2][i % 2]))
            return pks_proto_field(d->subject.proto, ends[i / 2][1 - i % 2]);
    return NULL;
}

/* Those that a router and NAT give all the frames of a flow alike. The source MAC changes with the route. */
static bool is_address(const pks_field *field)
{
    for (size_t i = 1; field && i < 2 * G_N_ELEMENTS(ends); i++)
        if (g_str_equal(field->name, ends[i / 2][i % 2]))
            return true;
    return false;
}

void pks_comparison_mark_addresses(const pks_comparison *comparison, uint8_t *mask, uint32_t mask_bytes)
{
    const pks_compared_frame *received = &comparison->received;
    for (size_t i = 1; i < 2 * G_N_ELEMENTS(ends); i++) {
        pks_place place;
        if (pks_layout_locate(&received->layout, received->form,
                              &(pks_field_ref){pks_field_find(ends[i / 2][i % 2]), .nth = 1}, &place) &&
            place.bit_offset + place.bit_width <= 8 * mask_bytes)
            pks_bits_set(mask, place, ~(pks_u128)0);
    }
}

static pks_allowance allow_on_route(const context *x, const pks_difference *d)
{
    const pks_layout *received = &x->comparison->received.layout;
    if (d->subject.kind == PKS_ADDED_LAYER)
        return d->received_layer > 0 && d->received_layer < find_network_layer(received) ? PKS_ALLOWED_AS_IS
                                                                                         : PKS_FORBIDDEN;
    if (d->sent_layer > 0 && d->sent_layer < x->network_layer)
        return d->subject.kind == PKS_CHANGED_FIELD && d->subject.field->role == PKS_ROLE_PLAIN
                   ? PKS_ALLOWED_ANY
                   : PKS_ALLOWED_AS_IS;
    if (d->sent_layer < x->inner_layer && (counterpart_of(d) || is_field_among(d, other_nat_fields)))
        return PKS_ALLOWED_ANY;
    return PKS_FORBIDDEN;
}

static pks_allowance allow_reflected(const context *x, pks_difference *d)
{
    const pks_comparison *c = x->comparison;
    const pks_field *other = counterpart_of(d);
    pks_place other_received;
    if (!other ||
        !pks_layer_locate(&c->sent.layout.layers[d->sent_layer], c->sent.form, other, &d->swapped_from) ||
        !pks_layer_locate(&c->received.layout.layers[d->received_layer], c->received.form, other,
                          &other_received))
        return PKS_FORBIDDEN;
    bool came_from_other = received_value(x, d) == pks_bits_get(c->sent.bytes, d->swapped_from);
    bool went_to_other = pks_bits_get(c->received.bytes, other_received) == sent_value(x, d);
    if (came_from_other && went_to_other)
        return PKS_ALLOWED_SWAPPED;
    /* A group address cannot be a source, so the reflector puts its own. */
    bool is_to_group = d->sent_layer == 0 && c->sent.bytes[0] & 1;
    return is_to_group && memcmp(c->received.bytes, c->sent.bytes + PKS_MAC_BYTES, PKS_MAC_BYTES) == 0
               ? PKS_ALLOWED_AS_IS
               : PKS_FORBIDDEN;
}

/* A mark that a capture holds was chosen too. */
static bool is_set_by_user(const context *x, const pks_difference *d)
{
    const pks_compared_frame *sent = &x->comparison->sent;
    for (guint i = 0; i < x->spec->fields->len; i++) {
        pks_place place;
        if (pks_layout_locate(&sent->layout, sent->form,
                              &g_array_index(x->spec->fields, pks_field_spec, i).ref, &place) &&
            pks_places_overlap(place, d->sent))
            return true;
    }
    return sent_value(x, d) != 0;
}

static pks_allowance allow_unasked(const context *x, pks_difference *d)
{
    if (shows_a_hop(x, d))
        return PKS_ALLOWED_LOWER;
    pks_allowance allowance = x->is_routed && !(x->rules.holds_addresses && is_address(d->subject.field))
                                  ? allow_on_route(x, d)
                                  : PKS_FORBIDDEN;
    if (!allowance && x->rules.is_reflected)
        allowance = allow_reflected(x, d);
    if (allowance || d->subject.kind != PKS_CHANGED_FIELD || d->sent_layer > x->network_layer)
        return allowance;
    if (is_field_among(d, marks))
        return x->rules.allows_any_marks ? PKS_ALLOWED_ANY
               : is_set_by_user(x, d)    ? PKS_FORBIDDEN
                                         : PKS_ALLOWED_AS_IS;
    return g_str_has_suffix(d->subject.field->name, ".ecn") && received_value(x, d) == ECN_CONGESTION
               ? PKS_ALLOWED_AS_IS
               : PKS_FORBIDDEN;
}

static bool locate_received(const context *x, const pks_expectation *e, pks_place *place)
{
    const pks_compared_frame *received = &x->comparison->received;
    return pks_layout_locate(&received->layout, received->form, &e->ref, place);
}

static bool is_layer_change(const pks_difference *d)
{
    return d->subject.kind >= PKS_ADDED_LAYER;
}

/* The bits of a changed field that an expectation speaks of, in the field's own value. */
static pks_u128 bits_spoken_of(const context *x, const pks_expectation *e, const pks_difference *d)
{
    const pks_u128 all = ~(pks_u128)0;
    if (e->subject == PKS_OF_HEADERS)
        return all;
    if (e->subject == PKS_OF_LAYER) {
        /* A tag's own type is in the layer before it. */
        const pks_layout *layout = &x->comparison->received.layout;
        bool announces_tag =
            !is_layer_change(d) && d->subject.field && d->subject.field->role == PKS_ROLE_NEXT_PROTOCOL;
        size_t layer = d->received_layer + announces_tag;
        const pks_proto *proto = is_layer_change(d) || layer >= layout->layer_count
                                     ? d->subject.proto
                                     : layout->layers[layer].proto;
        return proto == e->proto && !(announces_tag && proto != &pks_proto_vlan) ? all : 0;
    }
    if (is_layer_change(d))
        return e->ref.field && pks_proto_owns(d->subject.proto, e->ref.field) && e->ref.nth == d->subject.nth
                   ? all
                   : 0;
    if (e->ref.field == d->subject.field && e->ref.nth == d->subject.nth && e->ref.field)
        return all;
    pks_place place;
    if (!locate_received(x, e, &place) || !pks_places_overlap(place, d->received) ||
        d->received.bit_width > 128)
        return 0;
    uint32_t field_end = d->received.bit_offset + d->received.bit_width;
    uint32_t start = MAX(place.bit_offset, d->received.bit_offset),
             end = MIN(place.bit_offset + place.bit_width, field_end);
    return pks_bits_mask(end - start) << (field_end - end);
}

static bool is_met(const context *x, const pks_expectation *e)
{
    const pks_compared_frame *received = &x->comparison->received;
    pks_place place;
    if (e->expected == PKS_EXPECT_VALUE)
        return locate_received(x, e, &place) && pks_bits_get(received->bytes, place) == e->value;
    for (size_t k = 0; e->expected == PKS_EXPECT_NONE && k < received->layout.layer_count; k++)
        if (received->layout.layers[k].proto == e->proto)
            return false;
    return e->expected != PKS_EXPECT_SAME;
}

/* The narrowest word wins: a field's, then a layer's, then that for all headers, then the path's own rights.
 */
static pks_allowance allow(const context *x, pks_difference *d)
{
    pks_u128 changed =
        is_layer_change(d) || d->received.bit_width > 128 ? 0 : sent_value(x, d) ^ received_value(x, d);
    changed = changed ? changed : ~(pks_u128)0;
    for (unsigned subject = PKS_OF_FIELD; subject <= PKS_OF_HEADERS; subject++) {
        pks_u128 declared = 0;
        for (guint i = 0; i < x->spec->expectations->len; i++) {
            const pks_expectation *e = &g_array_index(x->spec->expectations, pks_expectation, i);
            pks_u128 bits = e->subject == subject ? bits_spoken_of(x, e, d) : 0;
            if (bits & changed && !is_met(x, e))
                return PKS_FORBIDDEN;
            declared |= bits;
        }
        if (declared == ~(pks_u128)0 && !is_layer_change(d))
            return x->spec->expectations->len == 1 ? PKS_ALLOWED_ANY : PKS_ALLOWED_AS_IS;
        if (!(changed &= ~declared))
            return PKS_ALLOWED_AS_IS;
    }
    return allow_unasked(x, d);
}

static bool is_blamed_already(const context *x, const pks_expectation *e)
{
    for (size_t i = 0; i < x->comparison->count; i++)
        if (!x->comparison->differences[i].allowance && bits_spoken_of(x, e, &x->comparison->differences[i]))
            return true;
    return false;
}

/* What was to change, and came as it was sent or is missing from both frames. */
static void add_unmet(const context *x, const pks_expectation *e)
{
    const pks_compared_frame *sent = &x->comparison->sent;
    pks_expectation named = *e;
    if (e->subject == PKS_OF_LAYER)
        named.ref = (pks_field_ref){
            e->proto == &pks_proto_vlan ? pks_field_find("vlan.id") : e->proto->fields, .nth = 1};
    pks_difference d = {.sent_layer = PKS_NO_LAYER, .received_layer = PKS_NO_LAYER};
    if (named.ref.field)
        d.subject = (pks_change_subject){PKS_CHANGED_FIELD, named.ref.nth, pks_field_proto(named.ref.field),
                                         named.ref.field};
    else
        d.subject = (pks_change_subject){.kind = PKS_CHANGED_BYTE, .nth = named.ref.place.bit_offset / 8};
    if (!pks_layout_locate(&sent->layout, sent->form, &named.ref, &d.sent))
        d.sent = (pks_place){0};
    if (!locate_received(x, &named, &d.received))
        d.received = (pks_place){0};
    pks_comparison_add(x->comparison, d);
}

static bool requires_value(const pks_expectation *e)
{
    return e->expected == PKS_EXPECT_VALUE || e->expected == PKS_EXPECT_NONE;
}

bool pks_spec_requires_values(const pks_stream_spec *spec)
{
    for (guint i = 0; i < spec->expectations->len; i++)
        if (requires_value(&g_array_index(spec->expectations, pks_expectation, i)))
            return true;
    return false;
}

void pks_comparison_allow(pks_comparison *comparison, const pks_stream_spec *spec, pks_path_rules rules)
{
    context x = {comparison, spec, rules, .network_layer = find_network_layer(&comparison->sent.layout)};
    x.inner_layer = find_inner_layer(&comparison->sent.layout, x.network_layer);
    for (size_t i = 0; i < comparison->count; i++)
        x.is_routed |= shows_a_hop(&x, &comparison->differences[i]);
    comparison->is_routed = x.is_routed;
    for (size_t i = 0; i < comparison->count; i++)
        comparison->differences[i].allowance = allow(&x, &comparison->differences[i]);
    for (guint i = 0; i < spec->expectations->len; i++) {
        const pks_expectation *e = &g_array_index(spec->expectations, pks_expectation, i);
        if (requires_value(e) && !is_met(&x, e) && !is_blamed_already(&x, e))
            add_unmet(&x, e);
    }
}
