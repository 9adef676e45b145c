#include "measure/signature.h"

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
