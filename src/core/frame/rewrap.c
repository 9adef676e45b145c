/* push= and pop=: adds and removes tags and labels, and unwraps tunnels. */
#include "frame/draft.h"
#include "proto/table.h"

static bool parse_layers(const char *text, const pks_proto *const *allowed, pks_stack *stack, GError **error)
{
    g_auto(GStrv) names = g_strsplit(*text ? text : ",", ",", PKS_MAX_LAYERS + 1);
    if (g_strv_length(names) > PKS_MAX_LAYERS / 2)
        return pks_fail_input(error, "there are too many layers; name at most %d", PKS_MAX_LAYERS / 2);
    for (stack->count = 0; names[stack->count]; stack->count++) {
        const pks_proto *const *proto = allowed;
        const char *name = g_strstrip(names[stack->count]);
        g_autoptr(GString) choices = g_string_new(NULL);
        for (; *proto && *proto != pks_proto_find(name); proto++)
            g_string_append_printf(choices, choices->len ? ", %s" : "%s", (*proto)->name);
        if (!*proto)
            return pks_fail_input(error, "'%s' is not a layer that it takes; name one of %s", name,
                                  choices->str);
        stack->protos[stack->count] = *proto;
    }
    return true;
}

bool pks_pushes_parse(const char *text, pks_stack *pushes, GError **error)
{
    static const pks_proto *const allowed[] = {&pks_proto_vlan, &pks_proto_mpls, NULL};
    return parse_layers(text, allowed, pushes, error);
}

bool pks_pops_parse(const char *text, pks_stack *pops, GError **error)
{
    static const pks_proto *const allowed[] = {
        &pks_proto_vlan,   &pks_proto_mpls, &pks_proto_pppoe,  &pks_proto_vxlan,
        &pks_proto_geneve, &pks_proto_gre,  &pks_proto_erspan, &pks_proto_gtp,
        &pks_proto_nsh,    &pks_proto_ip,   &pks_proto_ipv6,   NULL,
    };
    return parse_layers(text, allowed, pops, error);
}

/* The index of the first layer after Ethernet's header and its tags. */
static size_t after_tags(const pks_layout *layout)
{
    size_t i = 1;
    while (i < layout->layer_count && layout->layers[i].proto == &pks_proto_vlan)
        i++;
    return i;
}

static uint16_t ethertype_of(const pks_proto *proto)
{
    const pks_carried *row = pks_proto_carried(&pks_proto_eth, proto);
    return row ? (uint16_t)row->number : 0;
}

/* Keeps `kept`, behind the frame's own Ethernet header and tags unless it is a frame itself. */
static void unwrap(pks_frame *frame, pks_span kept, uint16_t type)
{
    const pks_layout *layout = &frame->layout;
    uint32_t start =
        type == ethertype_of(&pks_proto_eth) ? 0 : layout->layers[after_tags(layout) - 1].header.end;
    if (start)
        pks_store16(frame->bytes + start - 2, type);
    pks_draft_splice(frame, kept.end, layout->size - kept.end, 0);
    pks_draft_splice(frame, start, kept.start - start, 0);
}

/* The packet that layer `index` wraps, and its EtherType; 0 if there is none. */
static uint16_t find_wrapped(const pks_frame *frame, size_t index, pks_span *packet)
{
    const pks_layout *layout = &frame->layout;
    while (index + 1 < layout->layer_count && layout->layers[index + 1].proto->is_shim)
        index++;
    const pks_layer *layer = &layout->layers[index];
    const uint8_t *header = frame->bytes + layer->header.start;
    *packet = (pks_span){layer->header.end, layer->end};
    if (index + 1 < layout->layer_count) {
        bool is_multicast_label = layer->proto == &pks_proto_mpls && layer[1].proto == &pks_proto_mpls &&
                                  pks_load16(header - 2) == 0x8848;
        return is_multicast_label ? 0x8848 : ethertype_of(layer[1].proto);
    }
    /* These two name even a protocol that has no table by its EtherType. */
    bool names_it = layer->proto == &pks_proto_geneve ||
                    (layer->proto == &pks_proto_gre && !(pks_load16(header) & 0x4007));
    uint16_t type = names_it ? pks_load16(header + 2) : 0;
    return type > PKS_MAX_8023_LENGTH && !pks_carried_find(layer->proto->carries, type) ? type : 0;
}

/* How to leave out the frames that are fragments in the way that this one is; a filter sees only the
 * outermost packet. */
static char *advise_on_fragments(const pks_layout *layout, size_t fragmented)
{
    size_t network = after_tags(layout);
    const pks_proto *proto = network < layout->layer_count ? layout->layers[network].proto : NULL;
    const char *test = proto == &pks_proto_ip && fragmented == network + 1     ? "ip[6:2] & 0x3fff != 0"
                       : proto == &pks_proto_ipv6 && fragmented == network + 2 ? "ip6[6] = 44"
                                                                               : NULL;
    if (!test)
        return g_strdup("frame=");
    GString *advice = g_string_new("'filter=not (");
    for (size_t tag = 1; tag < network; tag++)
        g_string_append(advice, "vlan and ");
    g_string_append_printf(advice, "%s)', or with frame=", test);
    return g_string_free(advice, false);
}

static bool pop(pks_frame *frame, const pks_proto *proto, size_t fragmented, const char *advice,
                bool *is_done, GError **error)
{
    const pks_layout *layout = &frame->layout;
    size_t index = 1;
    while (index < layout->layer_count && layout->layers[index].proto != proto)
        index++;
    if (index >= layout->layer_count)
        return true;
    if (proto == &pks_proto_vlan) {
        *is_done = index == 1;
        if (*is_done)
            pks_draft_splice(frame, PKS_ETH_TYPE_OFFSET, PKS_VLAN_TAG_BYTES, 0);
        return true;
    }
    pks_span packet;
    uint16_t type = find_wrapped(frame, index, &packet);
    if (type && fragmented <= layout->layer_count &&
        layout->layers[fragmented - 1].header.end <= packet.start)
        return pks_fail_input(
            error, "pop=%s would unwrap only a fragment of its packet; leave fragments out with %s",
            proto->name, advice ? advice : "frame=");
    *is_done = type;
    if (type)
        unwrap(frame, packet, type);
    return true;
}

static void write_defaults(const pks_proto *proto, uint8_t *header)
{
    pks_u128 value;
    for (const pks_field *field = proto->fields; field < proto->fields + proto->field_count; field++)
        if (field->default_text && pks_field_parse(field, field->default_text, &value, NULL))
            pks_bits_set(header, (pks_place){field->bit_offset, field->bit_width}, value);
}

static bool push_tag(pks_frame *frame)
{
    pks_draft_splice(frame, PKS_ETH_TYPE_OFFSET, 0, PKS_VLAN_TAG_BYTES);
    pks_store16(frame->bytes + PKS_ETH_TYPE_OFFSET, ethertype_of(&pks_proto_vlan));
    write_defaults(&pks_proto_vlan, frame->bytes + PKS_ETH_HEADER_BYTES);
    return true;
}

/* A label does not say what it carries, so only IP and other labels can take one. */
static bool push_label(pks_frame *frame, pks_hints *hints)
{
    size_t index = after_tags(&frame->layout);
    const pks_proto *carried = index < frame->layout.layer_count ? frame->layout.layers[index].proto : NULL;
    bool is_bottom = carried == &pks_proto_ip || carried == &pks_proto_ipv6;
    if (!is_bottom && carried != &pks_proto_mpls)
        return false;
    uint32_t at = frame->layout.layers[index].header.start;
    pks_draft_splice(frame, at, 0, pks_proto_mpls.header_bytes);
    write_defaults(&pks_proto_mpls, frame->bytes + at);
    if (is_bottom) {
        pks_store16(frame->bytes + at - 2, ethertype_of(&pks_proto_mpls));
        frame->bytes[at + 2] |= 1;
        hints->under_label = carried;
    }
    return true;
}

bool pks_draft_rewrap(pks_frame *frame, const pks_edits *edits, pks_hints *hints, GError **error)
{
    pks_layout *layout = &frame->layout;
    uint32_t least_bytes = MIN(layout->size, PKS_MIN_FRAME_BYTES);
    size_t fragmented;
    g_autofree char *advice = NULL;
    for (size_t i = 0; edits->pops && i < edits->pops->count; i++) {
        bool is_done = false;
        pks_dissect_layers(frame->bytes, layout->size, layout, &fragmented);
        if (i == 0 && fragmented != PKS_ALL_WHOLE)
            advice = advise_on_fragments(layout, fragmented);
        if (!pop(frame, edits->pops->protos[i], fragmented, advice, &is_done, error))
            return false;
        frame->missed_pops |= (uint32_t)!is_done << i;
    }
    for (size_t i = 0; edits->pushes && i < edits->pushes->count; i++) {
        pks_dissect_layers(frame->bytes, layout->size, layout, &fragmented);
        bool is_done =
            layout->layer_count &&
            (edits->pushes->protos[i] == &pks_proto_vlan ? push_tag(frame) : push_label(frame, hints));
        frame->missed_pushes |= (uint32_t)!is_done << i;
    }
    if (layout->size < least_bytes)
        pks_draft_splice(frame, layout->size, 0, least_bytes - layout->size);
    return layout->size <= PKS_MAX_RECORD_BYTES ||
           pks_fail_input(error, "push= would take it over the limit of %d bytes; leave it out with frame=",
                          PKS_MAX_RECORD_BYTES);
}
