#include "base/crc32c.h"

#include <glib.h>

static void *make_table(void *table)
{
    const uint32_t reflected_polynomial = 0x82f63b78;
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? reflected_polynomial : 0);
        ((uint32_t *)table)[byte] = crc;
    }
    return table;
}

uint32_t pks_crc32c(uint32_t crc, const uint8_t *bytes, size_t size)
{
    static uint32_t room[256];
    static GOnce once = G_ONCE_INIT;
    const uint32_t *table = g_once(&once, make_table, room);
    crc = ~crc;
    for (size_t i = 0; i < size; i++)
        crc = crc >> 8 ^ table[(crc ^ bytes[i]) & 0xff];
    return ~crc;
}
