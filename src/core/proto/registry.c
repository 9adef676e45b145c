#include "base/nearest.h"
#include "proto/table.h"

const pks_proto *const *pks_protos(void)
{
#define ADDRESS_OF(name) &pks_proto_##name,
    static const pks_proto *const protos[] = {PKS_PROTOS(ADDRESS_OF) NULL};
    return protos;
}

const pks_proto *pks_proto_find(const char *name)
{
    const pks_proto *const *proto = pks_protos();
    while (*proto && g_ascii_strcasecmp((*proto)->name, name) != 0)
        proto++;
    return *proto;
}

bool pks_proto_refuse_name(const char *name, GError **error)
{
    pks_nearest nearest = {.typed = name};
    for (const pks_proto *const *proto = pks_protos(); *proto; proto++)
        pks_nearest_offer(&nearest, (*proto)->name);
    if (g_ascii_strcasecmp(name, "ipv4") == 0)
        nearest.best = pks_proto_ip.name;
    if (nearest.best)
        return pks_fail_input(error, "there is no layer '%s'; did you mean %s?", name, nearest.best);
    return pks_fail_input(error, "there is no layer '%s'; `pktsmith fields` lists them", name);
}

const pks_field *pks_proto_field(const pks_proto *proto, const char *name)
{
    for (size_t i = 0; i < proto->field_count; i++)
        if (g_ascii_strcasecmp(proto->fields[i].name, name) == 0)
            return &proto->fields[i];
    return NULL;
}

const pks_field *pks_field_find(const char *name)
{
    const pks_field *field = NULL;
    for (const pks_proto *const *proto = pks_protos(); *proto && !field; proto++)
        field = pks_proto_field(*proto, name);
    return field;
}

const pks_proto *pks_field_proto(const pks_field *field)
{
    const pks_proto *const *proto = pks_protos();
    while (*proto && !pks_proto_owns(*proto, field))
        proto++;
    return *proto;
}

const pks_carried *pks_proto_carried(const pks_proto *outer, const pks_proto *inner)
{
    for (const pks_carried *row = outer->carries; row; row++) {
        if (row->proto == inner)
            return row;
        if (!row->proto)
            break;
    }
    return NULL;
}

static bool follows_options(const pks_proto *proto, const pks_field *field)
{
    for (const pks_field *earlier = proto->fields; earlier < field; earlier++)
        if (earlier->kind == PKS_KIND_BYTES)
            return true;
    return false;
}

bool pks_proto_locate(const pks_proto *proto, const pks_field *field, const uint8_t *header, uint32_t size,
                      pks_place *place)
{
    *place = (pks_place){field->bit_offset, field->bit_width};
    if (field->forms && !proto->forms->locate(field, header, size, &place->bit_offset))
        return false;
    uint32_t fixed_bits = proto->header_bytes * 8u;
    uint32_t trailer_bits = proto->options.trailer_bytes ? proto->options.trailer_bytes(header) * 8 : 0;
    if (field->kind == PKS_KIND_BYTES)
        place->bit_width = size * 8 - MIN(size * 8, MAX(fixed_bits, place->bit_offset) + trailer_bits);
    else if (size > proto->header_bytes && follows_options(proto, field))
        place->bit_offset += size * 8 - fixed_bits;
    return place->bit_offset + place->bit_width <= size * 8;
}
