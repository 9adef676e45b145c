#include "measure/signature.h"

#include "base/simd.h"

PKS_VECTORISED void pks_signatures_read(const pks_signature_columns *restrict columns, size_t count,
                                        uint32_t run_id, uint32_t workers, uint32_t *restrict lanes,
                                        uint32_t *restrict sequences, int32_t *restrict delays_ticks)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t a = be32toh(columns->words[i][0]), b = be32toh(columns->words[i][1]),
                 c = be32toh(columns->words[i][2]), d = be32toh(columns->words[i][3]);
        /* By halves, so that nothing overflows. */
        uint32_t sum = (a >> 16) + (b >> 16) + (c >> 16) + (d >> 16) + (a & 0xffff) + (b & 0xffff) +
                       (c & 0xffff) + (d & 0xffff) + be16toh(columns->balances[i]);
        uint32_t high = 2 * (a >> 16) + (b >> 16) + 3 * (c >> 16) + 4 * (d >> 16),
                 low = 2 * (a & 0xffff) + (b & 0xff00) + 3 * (c & 0xffff) + 4 * (d & 0xffff) + 1;
        uint32_t weighted =
            high * (0x10000 % PKS_SIGNATURE_MODULUS) + low + (PKS_SIGNATURE_MODULUS - 1) * (b & 0xff);
        uint32_t wrong = (((sum >> 16) + (sum & 0xffff)) ^ 0xffff) | weighted % PKS_SIGNATURE_MODULUS |
                         (a >> 13 ^ run_id) | ((b >> 25 & 0x3f) ^ (workers - 1));
        lanes[i] = wrong ? PKS_NO_LANE : (a & 0x1fff) << 18 | b >> 31 << 17 | (b >> 8 & 0x1ffff);
        sequences[i] = c;
        delays_ticks[i] = (int32_t)(columns->arrival_ticks[i] - d);
    }
}

bool pks_signature_repair(const uint8_t *at, uint32_t run_id, pks_signature *signature)
{
    /* The sum tells what any one word must have been if the damage is there, and the locator whether it is.
     */
    uint8_t copy[PKS_SIGNATURE_BYTES];
    memcpy(copy, at, sizeof copy);
    uint16_t shortfall = (uint16_t)~pks_sum_bytes(at, PKS_SIGNATURE_BYTES);
    int fewest_bits = run_id == PKS_ANY_RUN ? 2 : 9;
    bool is_repaired = false;
    for (uint8_t *word = copy; word < copy + sizeof copy; word += 2) {
        uint16_t damaged = pks_load16(word), mended = pks_sum_fold((uint32_t)damaged + shortfall);
        /* Zero has two forms in one's complement. */
        for (int form = 0; form <= (mended == 0xffff); form++) {
            uint16_t candidate = form ? 0 : mended, change = damaged ^ candidate;
            if (change == 0 || (change > 0xff && change & 0xff) || __builtin_popcount(change) >= fewest_bits)
                continue;
            pks_signature read;
            pks_store16(word, candidate);
            if (pks_signature_read(copy, &read) && (run_id == PKS_ANY_RUN || read.run_id == run_id)) {
                *signature = read;
                fewest_bits = __builtin_popcount(change);
                is_repaired = true;
            }
        }
        pks_store16(word, damaged);
    }
    return is_repaired;
}
