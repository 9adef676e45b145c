#include "measure/signature_search.h"

#include "frame/layout.h"

enum {
    MAX_TAGS_CHANGED = 4
};

static bool read_at(const uint8_t *frame, uint32_t end, pks_signature *signature, pks_signature_place *place)
{
    if (end < PKS_ETH_HEADER_BYTES + PKS_SIGNATURE_BYTES)
        return false;
    *place = (pks_signature_place){.offset = end - PKS_SIGNATURE_BYTES};
    return pks_signature_read(frame + place->offset, signature);
}

static bool repair_at(const uint8_t *frame, uint32_t end, uint32_t run_id, pks_signature *signature,
                      pks_signature_place *place)
{
    if (end < PKS_ETH_HEADER_BYTES + PKS_SIGNATURE_BYTES)
        return false;
    *place = (pks_signature_place){.offset = end - PKS_SIGNATURE_BYTES, .was_repaired = true};
    return pks_signature_repair(frame + place->offset, run_id, signature);
}

static bool search(const uint8_t *frame, uint32_t size, uint32_t run_id, pks_signature *signature,
                   pks_signature_place *place)
{
    /* A switch that takes a tag off a smallest frame pads it again, and may then add other tags. */
    uint32_t ends[MAX_TAGS_CHANGED + 2] = {size};
    size_t end_count = 1;
    for (uint32_t tags = 1; tags <= MAX_TAGS_CHANGED; tags++) {
        if (size > PKS_MIN_FRAME_BYTES + MAX_TAGS_CHANGED * PKS_VLAN_TAG_BYTES)
            break;
        ends[end_count] = size - tags * PKS_VLAN_TAG_BYTES;
        if (read_at(frame, ends[end_count++], signature, place))
            return true;
    }

    pks_layout layout;
    pks_dissect(frame, size, &layout);
    if (layout.payload.end < size) {
        ends[end_count++] = layout.payload.end;
        if (read_at(frame, layout.payload.end, signature, place))
            return true;
    }

    for (size_t i = 0; i < end_count; i++)
        if (repair_at(frame, ends[i], run_id, signature, place))
            return true;
    return false;
}

pks_signature_match pks_signature_search(const uint8_t *frame, uint32_t size, uint32_t run_id)
{
    pks_signature_match match = {0};
    match.is_found = search(frame, size, run_id, &match.signature, &match.place);
    return match;
}
