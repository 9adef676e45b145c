/* Castagnoli's CRC, which zlib lacks. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Goes on from `crc`, which is 0 at the start. */
uint32_t pks_crc32c(uint32_t crc, const uint8_t *bytes, size_t size);
