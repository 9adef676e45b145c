/* Received frames, each after a byte that gives its length. A length's top bit asks for a sound signature
 * made of the frame's last bytes, which chance would never give. */
#include "../unit/programs.h"
#include "fuzz.h"
#include "measure/meter.h"
#include "measure/signature.h"
#include "traffic/render/originals.h"

static void mend_signature(uint8_t *at)
{
    pks_signature signature;
    pks_signature_read(at, &signature);
    signature.stream %= 4;
    signature.worker %= signature.workers;
    pks_signature_write(at, &signature);

    pks_signature read;
    size_t bit = at[15] % (8 * PKS_SIGNATURE_BYTES);
    at[bit / 8] ^= (uint8_t)(1 << bit % 8);
    g_assert_false(pks_signature_read(at, &read));
    g_assert_true(pks_signature_repair(at, PKS_ANY_RUN, &read));
    g_assert_cmpuint(read.sequence, ==, signature.sequence);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static pks_program *program;
    if (!program) {
        program = compile_line("--command=test sign=yes eth/ip/udp ip.src=198.18.0.1..198.18.0.7 "
                               "eth/vlan/ipv6/udp expect.vlan.id=9 size=90 eth",
                               false);
        g_assert_true(pks_originals_prepare(program, NULL));
    }
    pks_rx_setup setup = {.any_run = true,
                          .shares_clock = size % 2,
                          .measures_pdv = true,
                          .program = size % 3 ? program : NULL};
    g_autoptr(pks_meter) meter = pks_meter_new(&setup, 2, 1 << 12);
    uint32_t count = 0;
    for (size_t at = 0; at < size && at + 1 + (data[at] & 0x7f) <= size;
         at += 1u + (data[at] & 0x7f), count++) {
        uint32_t length = data[at] & 0x7f;
        g_autofree uint8_t *bytes = g_memdup2(data + at + (length > 0), MAX(length, 1));
        if (data[at] & 0x80 && length >= PKS_SIGNATURE_BYTES)
            mend_signature(bytes + length - PKS_SIGNATURE_BYTES);
        pks_meter_count(meter, count % 2, &(pks_rx_frame){bytes, length, length, UINT64_C(1000) * at}, 1);
    }
    g_assert_cmpuint(pks_meter_arrived(meter), <=, count);
    pks_rx_results_free(pks_meter_finish(meter, NULL));
    return 0;
}
