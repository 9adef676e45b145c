/* The receiver's checks alone, fed from memory: meter_loop bytes|sums|routed STREAM prints Mpps. */
#include <stdio.h>

#include "../unit/programs.h"
#include "base/clock.h"
#include "measure/meter.h"
#include "measure/signature.h"
#include "traffic/render/originals.h"

enum {
    RING_FRAMES = 1024, /* a multiple of the stream's cycle */
    RUN_ID = 1,
    IP_TTL_OFFSET = 22,
    IP_CHECKSUM_OFFSET = 24,
};

static void route(uint8_t *frame)
{
    memset(frame, 0x0a, PKS_ETH_TYPE_OFFSET);
    frame[IP_TTL_OFFSET]--;
    pks_store16(frame + IP_CHECKSUM_OFFSET, pks_sum_fold(pks_load16(frame + IP_CHECKSUM_OFFSET) + 0x100U));
}

int main(int argc, char **argv)
{
    g_assert_cmpint(argc, ==, 3);
    g_autofree char *line = g_strconcat("--command=test sign=yes ", argv[2], NULL);
    g_autoptr(pks_program) program = compile_line(line, false);
    g_assert_true(pks_originals_prepare(program, NULL));
    g_autoptr(pks_originals) originals = pks_originals_new(program);
    static pks_rx_frame ring[RING_FRAMES];
    for (uint32_t i = 0; i < RING_FRAMES; i++) {
        pks_original original = pks_original_get(originals, 0, i, 0);
        uint8_t *bytes = g_aligned_alloc0(1, original.size, PKS_LINE_BYTES);
        pks_original_copy(&original, bytes);
        if (g_str_equal(argv[1], "routed"))
            route(bytes);
        ring[i] = (pks_rx_frame){bytes, original.size, original.size, 0};
    }

    pks_rx_setup setup = {
        .run_id = RUN_ID, .shares_clock = true, .program = g_str_equal(argv[1], "sums") ? NULL : program};
    g_autoptr(pks_meter) meter = pks_meter_new(&setup, 1, PKS_METER_WINDOW_BYTES);
    uint64_t frames = 0, busy_ns = 0;
    while (busy_ns < PKS_NS_PER_S / 4) {
        for (uint32_t i = 0; i < RING_FRAMES; i++, frames++) {
            uint64_t batch_ns = frames / PKS_BATCH_FRAMES * 1000;
            ring[i].time_ns = batch_ns + 5000 + batch_ns % 7000 / 10;
            pks_signature_write((uint8_t *)ring[i].bytes + ring[i].size - PKS_SIGNATURE_BYTES,
                                &(pks_signature){RUN_ID, 0, 0, 1, frames, batch_ns});
        }
        uint64_t began_ns = pks_monotonic_ns();
        for (uint32_t i = 0; i < RING_FRAMES; i += PKS_BATCH_FRAMES)
            pks_meter_count(meter, 0, ring + i, PKS_BATCH_FRAMES);
        busy_ns += pks_monotonic_ns() - began_ns;
    }
    g_autoptr(pks_rx_results) results = pks_meter_finish(meter, NULL);
    g_assert_cmpuint(results->total.counts.frames - results->total.counts.altered, ==, frames);
    printf("%.3f\n", (double)frames * 1e3 / (double)busy_ns);
    return 0;
}
