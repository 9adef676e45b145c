#include "measure/compare/differences.h"

#include "frame/dissect.h"
#include "proto/table.h"

void pks_comparison_add(pks_comparison *comparison, pks_difference difference)
{
    if (comparison->count < PKS_MAX_DIFFERENCES)
        comparison->differences[comparison->count++] = difference;
    else
        comparison->has_more = true;
}

uint32_t pks_layer_nth(const pks_layout *layout, size_t layer)
{
    uint32_t nth = 0;
    for (size_t i = 0; i <= layer; i++)
        nth += layout->layers[i].proto == layout->layers[layer].proto;
    return nth;
}

const pks_sum *pks_layer_sum(const pks_layout *layout, size_t layer)
{
    for (const pks_sum *sum = layout->sums; sum < layout->sums + layout->sum_count; sum++)
        if (sum->covered.start == layout->layers[layer].header.start)
            return sum;
    return NULL;
}

bool pks_is_only_padded(pks_signed_frame frame)
{
    /* It may have been padded before a switch put its tags on. */
    uint32_t least_bytes = PKS_MIN_FRAME_BYTES;
    for (uint32_t at = PKS_ETH_TYPE_OFFSET;
         least_bytes < frame.size && at + 2 <= frame.end &&
         pks_carried_by_ethertype(pks_load16(frame.bytes + at)) == &pks_proto_vlan;
         at += PKS_VLAN_TAG_BYTES)
        least_bytes += PKS_VLAN_TAG_BYTES;
    return frame.size == frame.end || frame.size <= least_bytes;
}

static void lay_out(pks_compared_frame *compared, pks_signed_frame frame, uint32_t header_limit)
{
    pks_layout *layout = &compared->layout;
    size_t fragmented, first_partial = pks_dissect_layers(frame.bytes, frame.end, layout, &fragmented);
    while (layout->layer_count && layout->layers[layout->layer_count - 1].header.end > header_limit)
        layout->payload.start = layout->layers[--layout->layer_count].header.start;
    pks_layout_derive(layout, frame.bytes, first_partial, false);
    layout->payload.end = frame.end;
    compared->bytes = compared->form = frame.bytes;
}

/* From the inside out, since a path wraps and unwraps frames on the outside. */
static void pair_layers(pks_comparison *c)
{
    size_t unpaired = c->received.layout.layer_count;
    for (size_t i = c->sent.layout.layer_count; i-- > 0;) {
        size_t k = unpaired;
        while (k > 0 && c->received.layout.layers[k - 1].proto != c->sent.layout.layers[i].proto)
            k--;
        c->partners[i] = k ? (unpaired = k - 1) : PKS_NO_LAYER;
    }
}

static size_t sent_partner(const pks_comparison *c, size_t received_layer)
{
    for (size_t i = 0; i < c->sent.layout.layer_count; i++)
        if (c->partners[i] == received_layer)
            return i;
    return PKS_NO_LAYER;
}

/* A checksum that was sent wrong may stay as wrong. One that the path mended or cleared is a changed field.
 */
static bool check_sums(pks_comparison *c)
{
    for (size_t k = 0; k < c->received.layout.layer_count; k++) {
        const pks_sum *sum = pks_layer_sum(&c->received.layout, k);
        if (!sum || (sum->zero_is_ffff && pks_load16(c->received.bytes + sum->offset) == 0))
            continue;
        size_t i = sent_partner(c, k);
        const pks_sum *sent = i == PKS_NO_LAYER ? NULL : pks_layer_sum(&c->sent.layout, i);
        uint16_t total = pks_sum_total(sum, c->received.bytes);
        if (sent && total == pks_sum_total(sent, c->sent.bytes))
            c->kept_sums |= 1U << i;
        else if (sum->is_partial ? sent != NULL : total != 0xffff)
            return false;
    }
    return true;
}

static bool differs(const pks_comparison *c, pks_place sent, pks_place received)
{
    if (sent.bit_width != received.bit_width)
        return true;
    if (sent.bit_width <= 128)
        return pks_place_value(c->sent.bytes, sent) != pks_place_value(c->received.bytes, received);
    return memcmp(c->sent.bytes + sent.bit_offset / 8, c->received.bytes + received.bit_offset / 8,
                  sent.bit_width / 8) != 0;
}

/* The class of service is two fields with rules of their own. Other parts go with their wholes. */
static bool is_listed(const pks_field *field)
{
    if (field->is_part)
        return g_str_has_suffix(field->name, ".dscp") || g_str_has_suffix(field->name, ".ecn");
    return field != pks_padding_field && !g_str_equal(field->name, "ip.dsfield") &&
           !g_str_equal(field->name, "ipv6.tclass");
}

static pks_place place_of(const pks_compared_frame *frame, size_t layer, const pks_field *field)
{
    pks_place place;
    return field && pks_layer_locate(&frame->layout.layers[layer], frame->form, field, &place)
               ? place
               : (pks_place){0};
}

static pks_difference field_difference(const pks_comparison *c, size_t i, size_t k, const pks_field *field)
{
    return (pks_difference){
        .subject = {PKS_CHANGED_FIELD, pks_layer_nth(&c->received.layout, k),
                    c->received.layout.layers[k].proto, field},
        .sent_layer = i,
        .received_layer = k,
        .sent = place_of(&c->sent, i, field),
        .received = place_of(&c->received, k, field),
    };
}

static uint32_t header_bytes(const pks_compared_frame *frame, size_t layer)
{
    return frame->layout.layers[layer].header.end - frame->layout.layers[layer].header.start;
}

static uint32_t bytes_from(const pks_compared_frame *frame, size_t layer)
{
    return frame->layout.payload.end - frame->layout.layers[layer].header.start;
}

static bool carries_the_same(const pks_comparison *c, size_t i)
{
    size_t next = i + 1 == c->sent.layout.layer_count ? c->received.layout.layer_count : c->partners[i + 1];
    return next == c->partners[i] + 1;
}

/* Whether it only follows from a change that is listed for itself. */
static bool is_consequence(const pks_comparison *c, const pks_difference *d)
{
    switch (d->subject.field->role) {
    case PKS_ROLE_CHECKSUM:
        return c->kept_sums >> d->sent_layer & 1;
    case PKS_ROLE_NEXT_PROTOCOL:
        return !carries_the_same(c, d->sent_layer);
    case PKS_ROLE_HEADER_LENGTH:
        return header_bytes(&c->sent, d->sent_layer) != header_bytes(&c->received, d->received_layer);
    case PKS_ROLE_LENGTH:
        return (uint32_t)(pks_place_value(c->received.bytes, d->received) -
                          pks_place_value(c->sent.bytes, d->sent)) ==
               bytes_from(&c->received, d->received_layer) - bytes_from(&c->sent, d->sent_layer);
    default:
        return false;
    }
}

static void compare_other_bytes(pks_comparison *c, size_t i, const pks_place *fields, size_t field_count)
{
    uint32_t from = c->sent.layout.layers[i].header.start,
             to = c->received.layout.layers[c->partners[i]].header.start;
    for (uint32_t end = from + header_bytes(&c->sent, i); from < end; from++, to++) {
        uint32_t changed = c->sent.bytes[from] ^ c->received.bytes[to];
        for (uint32_t bit = 0; bit < 8 && changed; bit++)
            for (size_t f = 0; f < field_count; f++)
                changed &=
                    ~(pks_places_overlap(fields[f], (pks_place){from * 8 + bit, 1}) ? 0x80U >> bit : 0);
        if (changed)
            pks_comparison_add(c, (pks_difference){.subject = {.kind = PKS_CHANGED_BYTE, .nth = to},
                                                   .sent_layer = i,
                                                   .received_layer = c->partners[i],
                                                   .sent = {from * 8, 8},
                                                   .received = {to * 8, 8}});
    }
}

/* False for a wrong length, which takes payload from the packet or claims more. */
static bool compare_layer(pks_comparison *c, size_t i)
{
    size_t k = c->partners[i], changed_count = 0;
    const pks_layer *sent = &c->sent.layout.layers[i], *received = &c->received.layout.layers[k];
    bool is_as_long = header_bytes(&c->sent, i) == header_bytes(&c->received, k);
    if (is_as_long && memcmp(c->sent.bytes + sent->header.start, c->received.bytes + received->header.start,
                             header_bytes(&c->sent, i)) == 0)
        return true;
    pks_place changed[PKS_MAX_FIELDS];
    for (const pks_field *field = sent->proto->fields; field < sent->proto->fields + sent->proto->field_count;
         field++) {
        pks_difference d = field_difference(c, i, k, field);
        if (!differs(c, d.sent, d.received) || !is_listed(field))
            continue;
        changed[changed_count++] = d.sent;
        if (is_consequence(c, &d))
            continue;
        if (field->role == PKS_ROLE_LENGTH)
            return false;
        pks_comparison_add(c, d);
    }
    if (is_as_long)
        compare_other_bytes(c, i, changed, changed_count);
    return true;
}

/* With a tag put on or taken off, another layer announces the payload, which no dissector vouches for. */
static void compare_last_types(pks_comparison *c)
{
    size_t i = c->sent.layout.layer_count - 1, k = c->received.layout.layer_count - 1;
    const pks_proto *sent = c->sent.layout.layers[i].proto, *received = c->received.layout.layers[k].proto;
    if (c->partners[i] == k || sent->carries != pks_ethertypes || received->carries != pks_ethertypes)
        return;
    pks_difference d = field_difference(c, i, k, pks_proto_field(received, received->next_field));
    d.sent = place_of(&c->sent, i, pks_proto_field(sent, sent->next_field));
    if (differs(c, d.sent, d.received))
        pks_comparison_add(c, d);
}

static const pks_field *naming_field(const pks_proto *proto)
{
    return proto == &pks_proto_vlan   ? pks_proto_field(proto, "vlan.id")
           : proto == &pks_proto_mpls ? pks_proto_field(proto, "mpls.label")
                                      : NULL;
}

static void add_removed(pks_comparison *c, size_t i)
{
    const pks_proto *proto = c->sent.layout.layers[i].proto;
    pks_difference d = {
        .subject = {PKS_REMOVED_KIND, pks_layer_nth(&c->sent.layout, i), proto, naming_field(proto)},
        .sent_layer = i,
        .received_layer = PKS_NO_LAYER};
    d.sent = place_of(&c->sent, i, d.subject.field);
    for (size_t k = 0; k < c->received.layout.layer_count; k++)
        if (c->received.layout.layers[k].proto == proto)
            d.subject.kind = PKS_REMOVED_LAYER;
    pks_comparison_add(c, d);
}

static void add_added(pks_comparison *c, size_t k)
{
    const pks_proto *proto = c->received.layout.layers[k].proto;
    pks_difference d = {
        .subject = {PKS_ADDED_LAYER, pks_layer_nth(&c->received.layout, k), proto, naming_field(proto)},
        .sent_layer = PKS_NO_LAYER,
        .received_layer = k};
    d.received = place_of(&c->received, k, d.subject.field);
    pks_comparison_add(c, d);
}

static bool compare_headers(pks_comparison *c)
{
    for (size_t i = 0; i < c->sent.layout.layer_count; i++) {
        if (c->partners[i] == PKS_NO_LAYER)
            add_removed(c, i);
        else if (!compare_layer(c, i))
            return false;
    }
    for (size_t k = 0; k < c->received.layout.layer_count; k++)
        if (sent_partner(c, k) == PKS_NO_LAYER)
            add_added(c, k);
    compare_last_types(c);
    return true;
}

bool pks_compare(pks_comparison *c, pks_signed_frame sent, uint32_t header_limit, pks_signed_frame received)
{
    c->count = c->kept_sums = 0;
    c->has_more = false;
    lay_out(&c->sent, sent, MIN(header_limit, sent.end - PKS_SIGNATURE_BYTES));
    uint32_t payload_bytes = sent.end - c->sent.layout.payload.start;
    if (received.end < payload_bytes + PKS_ETH_HEADER_BYTES ||
        memcmp(sent.bytes + sent.end - payload_bytes, received.bytes + received.end - payload_bytes,
               payload_bytes) != 0)
        return false;

    lay_out(&c->received, received, received.end - payload_bytes);
    if (c->received.layout.payload.start != received.end - payload_bytes) {
        /* A changed type can hide the headers behind it, which are then read where they were sent. */
        if (received.end != sent.end)
            return false;
        c->received = (pks_compared_frame){received.bytes, sent.bytes, c->sent.layout};
    }
    c->received.layout.size = received.size;
    pair_layers(c);
    if (!check_sums(c) || !compare_headers(c))
        return false;
    if (!pks_is_only_padded(received))
        pks_comparison_add(
            c, (pks_difference){.subject = {PKS_CHANGED_FIELD, 1, &pks_proto_eth, pks_padding_field},
                                .received = {received.end * 8, (received.size - received.end) * 8}});
    return true;
}
