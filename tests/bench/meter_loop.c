/* The receiver's checks alone, fed from memory: meter_loop bytes|sums|routed THREADS STREAMS prints Mpps.
 *
 * The streams take turns, and their cycles must divide their share of the ring. Threads share the frames by a
 * hash, as a card's queues do, and all count at the same time. The result is the sum of their rates, each
 * over its own working time, since real queues do not wait for each other. */
#include <stdatomic.h>
#include <stdio.h>

#include "../unit/programs.h"
#include "base/clock.h"
#include "measure/meter.h"
#include "measure/signature.h"
#include "traffic/render/originals.h"

enum {
    RING_FRAMES = 1024, /* for each thread */
    MAX_THREADS = 2,
    FLOWS = 128,
    RUN_ID = 1,
    IP_TTL_OFFSET = 22,
    IP_CHECKSUM_OFFSET = 24,
};

typedef struct {
    uint32_t index, count;
    uint64_t busy_ns;
    uint8_t *pool; /* each queue has its own, as on a card; the frames are of one size */
    pks_rx_frame frames[RING_FRAMES];
    uint32_t places[RING_FRAMES]; /* among the frames of all queues */
} queue;

static pks_meter *meter;
static uint32_t threads, streams;
static uint64_t rounds;
static atomic_bool is_done;

static void route(uint8_t *frame)
{
    memset(frame, 0x0a, PKS_ETH_TYPE_OFFSET);
    frame[IP_TTL_OFFSET]--;
    pks_store16(frame + IP_CHECKSUM_OFFSET, pks_sum_fold(pks_load16(frame + IP_CHECKSUM_OFFSET) + 0x100U));
}

static void fill_queues(const pks_program *program, bool is_routed, queue *queues)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    uint32_t queue_of[FLOWS] = {0};
    for (uint32_t flow = 0; flow < FLOWS; flow++) {
        int32_t other = g_rand_int_range(random, 0, (int32_t)flow + 1);
        queue_of[flow] = queue_of[other];
        queue_of[other] = flow % threads;
    }
    g_autoptr(pks_originals) originals = pks_originals_new(program);
    for (uint32_t place = 0; place < threads * RING_FRAMES; place++) {
        pks_original original = pks_original_get(originals, place % streams, place / streams, 0);
        queue *own = &queues[queue_of[place / streams % FLOWS]];
        size_t slot_bytes = (original.size / PKS_LINE_BYTES + 1) * PKS_LINE_BYTES;
        own->pool = own->pool ?: g_aligned_alloc0(RING_FRAMES, slot_bytes, PKS_LINE_BYTES);
        uint8_t *bytes = own->pool + own->count * slot_bytes;
        pks_original_copy(&original, bytes);
        if (is_routed)
            route(bytes);
        own->places[own->count] = place;
        own->frames[own->count++] = (pks_rx_frame){bytes, original.size, original.size, 0};
    }
}

/* Gives the time when all threads have come to this meeting. */
static uint64_t meet(uint64_t number)
{
    static _Atomic uint64_t arrivals;
    for (arrivals++; arrivals < (number + 1) * threads;)
        continue;
    return pks_monotonic_ns();
}

static void *count_rounds(void *data)
{
    queue *own = data;
    for (uint64_t round = 0;; round++) {
        for (uint32_t i = 0; i < RING_FRAMES; i++) {
            uint64_t number = round * threads * RING_FRAMES + own->places[i],
                     sent_ns = number / PKS_BATCH_FRAMES * 1000;
            own->frames[i].time_ns = sent_ns + 5000 + sent_ns % 7000 / 10;
            pks_signature_write(
                (uint8_t *)own->frames[i].bytes + own->frames[i].size - PKS_SIGNATURE_BYTES,
                &(pks_signature){RUN_ID, (uint32_t)(number % streams), 0, 1, number / streams, sent_ns});
        }
        uint64_t began_ns = meet(2 * round);
        if (is_done)
            return NULL;
        for (uint32_t i = 0; i < RING_FRAMES; i += PKS_BATCH_FRAMES)
            pks_meter_count(meter, own->index, own->frames + i, PKS_BATCH_FRAMES);
        own->busy_ns += pks_monotonic_ns() - began_ns;
        meet(2 * round + 1);
        if (own->index == 0) {
            rounds++;
            is_done = own->busy_ns > PKS_NS_PER_S / 4;
        }
    }
}

int main(int argc, char **argv)
{
    g_assert_cmpint(argc, ==, 4);
    g_autofree char *line = g_strconcat("--command=test ", argv[3], NULL);
    g_autoptr(pks_program) program = compile_line(line, false);
    g_assert_true(pks_originals_prepare(program, NULL));
    threads = (uint32_t)g_ascii_strtoull(argv[2], NULL, 10);
    streams = pks_program_stream_count(program);
    g_assert_true(threads >= 1 && threads <= MAX_THREADS && RING_FRAMES % streams == 0);
    static queue queues[MAX_THREADS] = {{.index = 0}, {.index = 1}};
    fill_queues(program, g_str_equal(argv[1], "routed"), queues);

    pks_rx_setup setup = {
        .run_id = RUN_ID, .shares_clock = true, .program = g_str_equal(argv[1], "sums") ? NULL : program};
    meter = pks_meter_new(&setup, threads, PKS_METER_WINDOW_BYTES);
    GThread *second = threads > 1 ? g_thread_new("second", count_rounds, &queues[1]) : NULL;
    count_rounds(&queues[0]);
    g_clear_pointer(&second, g_thread_join);

    g_autoptr(pks_rx_results) results = pks_meter_finish(meter, NULL);
    uint64_t frames = rounds * threads * RING_FRAMES;
    g_assert_cmpuint(results->total.counts.frames, ==, frames);
    g_assert_cmpuint(pks_rx_faults(&results->total.counts), ==, 0);
    double mpps = 0;
    for (uint32_t i = 0; i < threads; i++)
        mpps += (double)(rounds * RING_FRAMES) * 1e3 / (double)queues[i].busy_ns;
    printf("%.3f\n", mpps);
    pks_meter_free(meter);
    return 0;
}
