/* What the tables of several protocols have in common. */
#include "base/checksum.h"
#include "proto/table.h"

bool pks_always_data(const uint8_t *header G_GNUC_UNUSED)
{
    return true;
}

void pks_visit_list(const pks_address_visitor *visitor, uint32_t start, uint32_t end, uint32_t address_bytes)
{
    for (uint32_t at = start; at + address_bytes <= end; at += address_bytes)
        visitor->visit(visitor->context, at, address_bytes);
}

/* RFC 3376, section 4.2, and RFC 3810, section 5.2. */
void pks_visit_group_records(const pks_address_visitor *visitor, const uint8_t *frame, uint32_t start,
                             uint32_t end, uint32_t address_bytes)
{
    uint32_t at = start + 8;
    for (uint32_t left = at <= end ? pks_load16(frame + start + 6) : 0; left > 0 && at + 4 <= end; left--) {
        uint32_t list_end = at + 4 + (1u + pks_load16(frame + at + 2)) * address_bytes;
        pks_visit_list(visitor, at + 4, MIN(list_end, end), address_bytes);
        at = list_end + frame[at + 1] * 4u;
    }
}

/* Routers older than RFC 4884 put their extension after 128 bytes, and state no length (section 5.5). */
void pks_measure_quote(const uint8_t *at, uint32_t available, uint32_t stated_bytes, pks_quote *quote)
{
    const uint32_t header_bytes = 8, old_end = header_bytes + 128, extension_version = 2;
    if (stated_bytes)
        quote->end = MIN(header_bytes + stated_bytes, available);
    else if (available >= old_end + 8 && at[old_end] >> 4 == extension_version &&
             pks_sum_bytes(at + old_end, available - old_end) == 0xffff)
        quote->end = old_end;
    else
        quote->end = available;
    quote->has_fixed_size = stated_bytes || quote->end < available;
}
