#include "measure/shape.h"

#include "frame/dissect.h"

/* One protocol's rows, a bit for each. */
typedef struct {
    const pks_proto *proto;
    uint32_t flow_rows, structural_rows;
} proto_rows;

bool pks_field_tells_flows_apart(const pks_field *field)
{
    static const char *const names[] = {
        "vlan.id",    "vlan.priority",    "mpls.label",       "mpls.exp",
        "ipv6.flow",  "vxlan.vni",        "geneve.vni",       "gre.key",
        "gtp.teid",   "pppoe.session_id", "nsh.spi",          "ah.spi",
        "icmp.ident", "ip.dsfield.dscp",  "ipv6.tclass.dscp", "icmpv6.echo.identifier",
        NULL};
    return field->kind == PKS_KIND_MAC || field->kind == PKS_KIND_IPV4 || field->kind == PKS_KIND_IPV6 ||
           field->role == PKS_ROLE_NEXT_PROTOCOL || g_str_has_suffix(field->name, "port") ||
           g_strv_contains(names, field->name);
}

bool pks_field_is_structural(const pks_field *field)
{
    static const char *const names[] = {"ip.flags.mf", "ip.frag_offset", "ipv6.fraghdr.offset",
                                        "ipv6.fraghdr.more", NULL};
    return field->role == PKS_ROLE_NEXT_PROTOCOL || field->role == PKS_ROLE_HEADER_LENGTH ||
           g_str_has_suffix(field->name, "version") || g_strv_contains(names, field->name);
}

static proto_rows classify(const pks_proto *proto)
{
    proto_rows rows = {.proto = proto};
    for (size_t i = 0; i < proto->field_count; i++) {
        rows.flow_rows |= (uint32_t)pks_field_tells_flows_apart(&proto->fields[i]) << i;
        rows.structural_rows |= (uint32_t)pks_field_is_structural(&proto->fields[i]) << i;
    }
    return rows;
}

static gpointer classify_all(G_GNUC_UNUSED gpointer unused)
{
    GArray *all = g_array_new(true, true, sizeof(proto_rows));
    for (const pks_proto *const *proto = pks_protos(); *proto; proto++) {
        proto_rows rows = classify(*proto);
        g_array_append_val(all, rows);
    }
    return g_array_free(all, false);
}

/* A replay may change its shape with every frame, which leaves no time to compare names. */
static proto_rows rows_of(const pks_proto *proto)
{
    static GOnce once = G_ONCE_INIT;
    for (const proto_rows *rows = g_once(&once, classify_all, NULL); rows->proto; rows++)
        if (rows->proto == proto)
            return *rows;
    return classify(proto);
}

static void mark(uint8_t *mask, const pks_layer *layer, const uint8_t *frame, uint32_t rows)
{
    for (pks_place place; rows; rows &= rows - 1)
        if (pks_layer_locate(layer, frame, &layer->proto->fields[__builtin_ctz(rows)], &place) &&
            place.bit_width - 1 < 128 && place.bit_offset + place.bit_width <= 8 * PKS_SHAPE_BYTES)
            pks_bits_set(mask, place, ~(pks_u128)0);
}

void pks_shape_learn(pks_shape *shape, const uint8_t *frame, const pks_layout *layout, uint32_t header_limit)
{
    uint8_t structure[PKS_SHAPE_BYTES] = {0}, flow[PKS_SHAPE_BYTES] = {0};
    uint32_t end = 0;
    for (size_t i = 0; i < layout->layer_count && layout->layers[i].header.end <= header_limit; i++) {
        const pks_layer *layer = &layout->layers[i];
        proto_rows rows = rows_of(layer->proto);
        mark(structure, layer, frame, rows.structural_rows);
        mark(flow, layer, frame, rows.flow_rows);
        end = MIN(layer->header.end, PKS_SHAPE_BYTES);
    }
    shape->flow.word_count = 0;
    for (uint32_t i = 0; 8 * (i & ~1U) < end; i++) {
        shape->structure_mask[i] = pks_shape_word(structure, i);
        shape->structure[i] = pks_shape_word(frame, i) & shape->structure_mask[i];
        shape->flow.words[i] = pks_shape_word(flow, i);
        if (shape->structure_mask[i] | shape->flow.words[i])
            shape->flow.word_count = (i | 1) + 1;
    }
}
