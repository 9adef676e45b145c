#include "frame/addresses.h"

#include "frame/dissect.h"
#include "proto/table.h"

static uint32_t address_bytes_of(const pks_field *field)
{
    if (field->kind == PKS_KIND_BYTES)
        return field->notation == PKS_BYTES_IPV4_LIST ? 4 : field->notation == PKS_BYTES_IPV6_LIST ? 16 : 0;
    bool is_address =
        field->kind == PKS_KIND_MAC || field->kind == PKS_KIND_IPV4 || field->kind == PKS_KIND_IPV6;
    return is_address && !field->is_mask ? field->bit_width / 8u : 0;
}

/* A protocol's own list may start with an address that one of its rows names. */
typedef struct {
    const pks_address_visitor *visitor;
    uint32_t last_offset;
} once;

static void visit_once(void *context, uint32_t offset, uint32_t bytes)
{
    const once *o = context;
    if (offset != o->last_offset)
        o->visitor->visit(o->visitor->context, offset, bytes);
}

void pks_layout_visit_addresses(const pks_layout *layout, const uint8_t *bytes, size_t first_layer,
                                const pks_address_visitor *visitor)
{
    for (const pks_layer *layer = layout->layers + first_layer; layer < layout->layers + layout->layer_count;
         layer++) {
        const pks_proto *proto = layer->proto;
        once o = {visitor, UINT32_MAX};
        for (size_t i = 0; i < proto->field_count; i++) {
            const pks_field *field = &proto->fields[i];
            uint32_t address_bytes = address_bytes_of(field);
            pks_place place;
            if (!address_bytes || (field->kind == PKS_KIND_BYTES && proto->visit_addresses) ||
                !pks_layer_locate(layer, bytes, field, &place))
                continue;
            o.last_offset = place.bit_offset / 8;
            pks_visit_list(visitor, o.last_offset, o.last_offset + place.bit_width / 8, address_bytes);
        }
        if (proto->visit_addresses)
            proto->visit_addresses(bytes, layer->header, layer->end, &(pks_address_visitor){visit_once, &o});
    }
}

bool pks_layout_find_steered(const pks_layout *layout, const uint8_t *bytes, size_t index, pks_place *place)
{
    const char *name = layout->layers[index].proto->steers.field;
    while (name && index-- > 0) {
        const pks_layer *layer = &layout->layers[index];
        const pks_field *field = pks_proto_field(layer->proto, name);
        if (field)
            return pks_layer_locate(layer, bytes, field, place);
        /* A tunnel or a labelled path goes to its next hop, whatever it carries. */
        if (layer->proto->ends.bytes || layer->proto == &pks_proto_mpls || layer->proto == &pks_proto_pppoe ||
            layer->proto == &pks_proto_nsh)
            break;
    }
    return false;
}

static pks_u128 mask_of(uint32_t address_bits, uint32_t length)
{
    return pks_bits_mask(address_bits) & ~pks_bits_mask(address_bits - length);
}

static uint32_t length_of(const pks_prefix *prefix)
{
    return (uint32_t)(__builtin_popcountll((uint64_t)prefix->mask) +
                      __builtin_popcountll((uint64_t)(prefix->mask >> 64)));
}

/* The bits beyond the length are kept in *whole. */
static bool parse_prefix(const char *text, pks_prefix *prefix, pks_u128 *whole, GError **error)
{
    static const char *const like[] = {"udp.srcport", "ip.src", "eth.src", "ipv6.src"};
    g_autofree char *address = g_strndup(text, strcspn(text, "/"));
    const char *length = strchr(text, '/');
    /* Twelve digits are a MAC. */
    for (size_t i = strlen(address) > strlen("65535"); i < G_N_ELEMENTS(like); i++) {
        const pks_field *field = pks_field_find(like[i]);
        guint64 bits = field->bit_width;
        if (!pks_field_parse(field, address, whole, NULL))
            continue;
        if (length && !g_ascii_string_to_unsigned(length + 1, 10, 0, field->bit_width, &bits, NULL))
            return pks_fail_input(error, "'%s' has no prefix length; after / give 0 to %u", text,
                                  field->bit_width);
        pks_u128 mask = mask_of(field->bit_width, (uint32_t)bits);
        *prefix = (pks_prefix){field->bit_width / 8u, mask, *whole & mask};
        return true;
    }
    return pks_fail_input(error, "'%s' is not an address or a prefix; write one such as 198.18.0.0/24", text);
}

bool pks_prefix_parse(const char *text, pks_prefix *prefix, GError **error)
{
    return parse_prefix(text, prefix, &(pks_u128){0}, error);
}

static bool parse_rule(const char *text, pks_map_rule *rule, GError **error)
{
    g_auto(GStrv) sides = g_strsplit(text, "=", -1);
    pks_prefix old, new;
    pks_u128 new_address;
    if (g_strv_length(sides) != 2)
        return pks_fail_input(error, "'%s' is not OLD=NEW; write a rule such as 10.0.0.0/16=198.18.0.0/16",
                              text);
    if (!pks_prefix_parse(g_strstrip(sides[0]), &old, error) ||
        !parse_prefix(g_strstrip(sides[1]), &new, &new_address, error))
        return false;
    if (old.address_bytes != new.address_bytes)
        return pks_fail_input(error,
                              "%s and %s are different kinds of address; map each to one of its own kind",
                              sides[0], sides[1]);
    if (new.mask > old.mask)
        return pks_fail_input(error,
                              "%s does not fit into %s, so hosts would merge; give the new prefix as /%u",
                              sides[0], sides[1], length_of(&old));
    *rule = (pks_map_rule){g_strdup(sides[0]), old, new_address & old.mask};
    return true;
}

static int longest_first(gconstpointer left, gconstpointer right, gpointer data G_GNUC_UNUSED)
{
    const pks_map_rule *a = left, *b = right;
    return (a->old.mask < b->old.mask) - (a->old.mask > b->old.mask);
}

pks_address_map *pks_address_map_parse(const char *text, GError **error)
{
    g_auto(GStrv) rules = g_strsplit(*text ? text : ",", ",", PKS_MAX_MAP_RULES + 1);
    guint count = g_strv_length(rules);
    if (count > PKS_MAX_MAP_RULES) {
        pks_fail_input(error, "there are over %d rules; map prefixes in place of single addresses",
                       PKS_MAX_MAP_RULES);
        return NULL;
    }
    g_autoptr(pks_address_map) map = g_malloc0(sizeof *map + count * sizeof *map->rules);
    for (guint i = 0; i < count; i++) {
        pks_map_rule *rule = &map->rules[map->count++];
        if (!parse_rule(rules[i], rule, error))
            return NULL;
        for (const pks_map_rule *earlier = map->rules; earlier < rule; earlier++) {
            if (earlier->old.mask == rule->old.mask &&
                pks_prefix_holds(&earlier->old, rule->old.bits, rule->old.address_bytes)) {
                pks_fail_input(error, "%s is mapped twice; keep one of its rules", rule->old_text);
                return NULL;
            }
        }
    }
    g_qsort_with_data(map->rules, (gint)count, sizeof *map->rules, longest_first, NULL);
    return g_steal_pointer(&map);
}

void pks_address_map_free(pks_address_map *map)
{
    for (size_t i = 0; map && i < map->count; i++)
        g_free(map->rules[i].old_text);
    g_free(map);
}

typedef struct {
    const pks_address_map *map;
    uint8_t *bytes;
    uint64_t met_rules;
    bool has_met;
} mapping;

static void map_address(void *context, uint32_t offset, uint32_t bytes)
{
    mapping *m = context;
    pks_place place = {offset * 8, bytes * 8};
    pks_u128 address = pks_bits_get(m->bytes, place);
    for (size_t i = 0; i < m->map->count; i++) {
        const pks_map_rule *rule = &m->map->rules[i];
        if (!pks_prefix_holds(&rule->old, address, bytes))
            continue;
        pks_bits_set(m->bytes, place, rule->new_bits | (address & ~rule->old.mask));
        m->met_rules |= i < 64 ? UINT64_C(1) << i : 0;
        m->has_met = true;
        return;
    }
}

bool pks_address_map_apply(const pks_address_map *map, const pks_layout *layout, uint8_t *bytes,
                           uint64_t *met_rules)
{
    mapping m = {.map = map, .bytes = bytes};
    const pks_address_visitor visitor = {map_address, &m};
    pks_layout_visit_addresses(layout, bytes, 0, &visitor);
    for (const pks_layer *layer = layout->layers; layer < layout->layers + layout->layer_count; layer++)
        if (layer->proto->ends.bytes == PKS_PORT_BYTES)
            pks_visit_list(&visitor, layer->header.start, layer->header.start + 2 * PKS_PORT_BYTES,
                           PKS_PORT_BYTES);
    *met_rules |= m.met_rules;
    return m.has_met;
}
