#include "frame/opaque.h"

#include "base/checksum.h"
#include "frame/roce.h"
#include "proto/table.h"

enum {
    MAX_TUNNEL_HEADER_BYTES = 128,
    MAX_TUNNEL_TRAILER_BYTES = 32, /* padding and an FCS */
    PROTOCOL_ESP = 50,
    PROTOCOL_NONE = 59,
};

static const pks_layer *last_layer(const pks_frame *frame)
{
    return &frame->layout.layers[frame->layout.layer_count - 1];
}

static uint32_t payload_bytes(const pks_frame *frame)
{
    return frame->layout.payload.end - frame->layout.payload.start;
}

/* The field of the last layer that announces the payload, and its value; NULL if there is none. */
static const pks_field *find_announcement(const pks_frame *frame, uint32_t *number)
{
    const pks_layer *last = last_layer(frame);
    const pks_field *field =
        last->proto->next_field ? pks_proto_field(last->proto, last->proto->next_field) : NULL;
    pks_place place;
    if (!field || field->bit_width < 8 || !pks_layer_locate(last, frame->bytes, field, &place))
        return NULL;
    *number = (uint32_t)pks_bits_get(frame->bytes, place);
    return field;
}

static bool follows_ip(const pks_frame *frame)
{
    return last_layer(frame)->proto->carries == pks_ip_protocols;
}

/* The numbers for experiments, which a stack that ends in a plain payload is built with. */
static bool announces_plain_data(const pks_frame *frame)
{
    uint32_t number;
    if (!find_announcement(frame, &number) || last_layer(frame)->proto == &pks_proto_gtp)
        return false;
    return number == pks_proto_carried(last_layer(frame)->proto, NULL)->number ||
           (follows_ip(frame) && number == PROTOCOL_NONE);
}

/* A test pattern: one byte repeated, or counting up. */
bool pks_payload_is_uniform(const pks_frame *frame)
{
    const uint8_t *at = frame->bytes + frame->layout.payload.start;
    uint32_t size = payload_bytes(frame);
    uint8_t step = size > 2 && at[1] == (uint8_t)(at[0] + 1);
    for (uint32_t i = 1; i < size; i++)
        if (at[i] != (uint8_t)(at[i - 1] + step))
            return false;
    return true;
}

uint32_t pks_find_hidden_packet(const pks_frame *frame)
{
    pks_span payload = frame->layout.payload;
    for (uint32_t at = payload.start; at < MIN(payload.end, payload.start + MAX_TUNNEL_HEADER_BYTES); at++) {
        const uint8_t *start = frame->bytes + at;
        const pks_proto *proto = *start >> 4 == 4 ? &pks_proto_ip : *start >> 4 == 6 ? &pks_proto_ipv6 : NULL;
        if (!proto || !proto->is_evident(start, payload.end - at))
            continue;
        uint32_t end = at + proto->length.start + pks_load16(start + proto->length.offset);
        /* IPv6 is less evident, and too long to be padded. */
        if (proto == &pks_proto_ip ? end <= payload.end && end + MAX_TUNNEL_TRAILER_BYTES >= payload.end
                                   : end > at + proto->header_bytes &&
                                         (end == payload.end || end + PKS_FCS_BYTES == payload.end))
            return at;
    }
    return 0;
}

static bool is_fragment(const pks_reach *reach)
{
    return reach->fragmented != PKS_ALL_WHOLE;
}

bool pks_payload_is_opaque(const pks_frame *frame, const pks_reach *reach)
{
    if (frame->layout.layer_count == 0)
        return false;
    const pks_layer *last = last_layer(frame);
    const pks_proto *proto = last->proto;
    if (is_fragment(reach) || reach->has_cut_header || reach->has_fixed_quote)
        return true;
    if (proto->carries_data)
        return !proto->carries_data(frame->bytes + last->header.start) || pks_find_hidden_packet(frame) ||
               pks_roce_is_evident(frame);
    if (proto->is_message || !proto->carries)
        return true;
    /* A message that is all header, such as GTP's echo, shows no test pattern. */
    bool is_bare = payload_bytes(frame) == 0 && find_announcement(frame, &(uint32_t){0});
    return !announces_plain_data(frame) && (is_bare || !pks_payload_is_uniform(frame));
}

static uint16_t sum_of(const pks_frame *frame, pks_span span)
{
    return pks_sum_bytes(frame->bytes + span.start, span.end - span.start);
}

bool pks_payload_sums_addresses(const pks_frame *frame, const pks_reach *reach,
                                const pks_addresses *addresses)
{
    const pks_layer *last = last_layer(frame);
    /* The rest of that header is in the next fragment. */
    if (reach->has_cut_header && reach->fragmented < reach->quoted && reach->quoted == PKS_ALL_WHOLE)
        return last->header.end - last->header.start < last->proto->checksum.offset + 2u;
    if (addresses->is_compressed)
        return true;
    uint32_t protocol;
    if (is_fragment(reach) || !follows_ip(frame) || !find_announcement(frame, &protocol) ||
        protocol == PROTOCOL_ESP || announces_plain_data(frame))
        return false;
    return pks_sum_fold((uint64_t)sum_of(frame, addresses->source) + sum_of(frame, addresses->destination) +
                        protocol + payload_bytes(frame) + sum_of(frame, frame->layout.payload)) == 0xffff;
}

bool pks_payload_sums_place(const pks_frame *frame, const pks_reach *reach, pks_place place)
{
    pks_span payload = frame->layout.payload;
    if (frame->layout.layer_count == 0 ||
        !pks_places_overlap(place, (pks_place){payload.start * 8, payload_bytes(frame) * 8}) ||
        !pks_payload_is_opaque(frame, reach))
        return false;
    uint32_t hidden = pks_find_hidden_packet(frame);
    if (hidden)
        return place.bit_offset + place.bit_width > hidden * 8;
    /* Nearly all that IP carries has a checksum, and much of what LLC does. */
    const pks_proto *proto = last_layer(frame)->proto;
    return follows_ip(frame) || proto == &pks_proto_llc || proto == &pks_proto_snap ||
           proto == &pks_proto_ospf || proto == &pks_proto_sctp ||
           (!pks_payload_is_uniform(frame) && sum_of(frame, payload) == 0xffff);
}

static char *name_opaque(const pks_frame *frame, const pks_reach *reach)
{
    const pks_proto *proto = last_layer(frame)->proto;
    if (reach->has_fixed_quote || (reach->has_cut_header && reach->quoted != PKS_ALL_WHOLE))
        return g_strdup("the quote in an ICMP error");
    if (is_fragment(reach))
        return g_strdup("an IP fragment");
    if (pks_roce_fits(frame) && !pks_find_hidden_packet(frame))
        return g_strdup("RoCE");
    uint32_t number;
    const pks_field *field = proto->is_message ? NULL : find_announcement(frame, &number);
    if (!field)
        return g_strdup_printf(proto->carries ? "what %s carries" : "%s", proto->label);
    const char *name = pks_value_name(field->named_values, number);
    g_autofree char *value = pks_field_format(field, number);
    if (name)
        return g_strdup_printf("%s (%s=%s)", name, field->name, value);
    return g_strdup_printf("%s behind %s=%s",
                           pks_find_hidden_packet(frame) ? "the IP packet" : "the unknown layer", field->name,
                           value);
}

bool pks_refuse_opaque(const pks_frame *frame, const pks_reach *reach, const char *effect, GError **error)
{
    g_autofree char *name = name_opaque(frame, reach);
    return pks_fail_input(
        error,
        "%s %s, whose lengths and checksums cannot follow; leave such frames out with filter= or "
        "frame=, or let them go stale with checksums=known or checksums=keep",
        effect, name);
}
