/* Frames that are counted in trains must give the very results that they give one by one. */
#include "agent/remote/transfer.h"
#include "base/clock.h"
#include "frame/dissect.h"
#include "measure/meter_state.h"
#include "programs.h"

enum {
    CASES = 600,
    BATCHES = 60,
    RUN_ID = 0x54321,
    MAX_WORKERS = 3,
    MAX_QUEUES = 3,
    MANY_STREAMS = 70,
    ROOM_BYTES = 1700,
};

#define EPOCH_NS (UINT64_C(1800000000) * PKS_NS_PER_S)

static const char *const loads[] = {
    "eth/ip/udp",
    "eth/ip/udp ip.src=198.18.0.0/25",
    "eth/ip/udp size=61 ip.src=random:198.18.0.0/27 udp.srcport=1000..1002 ip.id=0+1",
    "eth/ip/udp size=imix ip.id=0+1 ip.dst=198.19.0.1..198.19.0.7",
    "eth/ip/udp size=60..200 ip.ttl=10..12",
    "eth/ip/tcp size=147 tcp.seq=0+100 tcp.srcport=1..5",
    "eth/ipv6/udp size=80..83 ipv6.src=2001:2::1..2001:2::5",
    "eth/vlan/ip/udp size=1500 vlan.id=10,20",
    "eth/ip/udp/vxlan/eth/ip/udp size=300 vxlan.vni=7,8",
    "eth/ip/icmp size=98 icmp.seq=0+1",
    "eth/ip/udp ip.src=198.18.0.0/30 sign=yes eth/ipv6/udp size=100 sign=yes eth/ip/tcp size=imix",
    NULL, /* more streams than the bins that they are sorted into */
};

typedef struct {
    uint8_t bytes[ROOM_BYTES];
    uint32_t size, captured_bytes;
    uint64_t time_ns;
} frame;

typedef struct {
    GRand *random;
    pks_originals *originals;
    uint32_t streams, workers, queues, fault_odds, turn_odds, gap_odds, stream, worker;
    bool is_routed, translates, adds_tag;
    uint64_t now_ns, sent_ns, sequences[MANY_STREAMS][MAX_WORKERS];
    frame earlier;
} path;

static uint32_t below(path *p, uint32_t limit)
{
    return g_rand_int(p->random) % limit;
}

static void fix_sums(frame *f)
{
    pks_layout layout;
    pks_dissect(f->bytes, f->size, &layout);
    pks_layout_fix_sums(&layout, f->bytes);
}

static void change_on_the_way(path *p, frame *f)
{
    if (p->is_routed && pks_load16(f->bytes + PKS_ETH_TYPE_OFFSET) == 0x0800) {
        uint8_t *ip = f->bytes + PKS_ETH_HEADER_BYTES;
        memset(f->bytes, 0x0a, PKS_ETH_TYPE_OFFSET);
        ip[8]--;
        ip[13] ^= p->translates;
        fix_sums(f);
    }
    if (p->adds_tag) {
        uint8_t *type = f->bytes + PKS_ETH_TYPE_OFFSET;
        memmove(type + PKS_VLAN_TAG_BYTES, type, f->size - PKS_ETH_TYPE_OFFSET);
        pks_store32(type, 0x81000064);
        f->size += PKS_VLAN_TAG_BYTES;
    }
}

static void make_frame(path *p, frame *f)
{
    if (below(p, p->turn_odds) == 0) {
        p->stream = p->streams == MANY_STREAMS ? below(p, 2) * 64 + below(p, 2) : below(p, p->streams);
        p->worker = below(p, p->workers);
    }
    p->sent_ns = below(p, 24) ? p->sent_ns : p->now_ns - below(p, 50000);
    uint64_t sequence = p->sequences[p->stream][p->worker];
    p->sequences[p->stream][p->worker] += below(p, p->gap_odds) ? 1 : 2;
    pks_original sent = pks_original_get(p->originals, p->stream,
                                         pks_program_frame_of(p->stream, p->worker, p->workers, sequence), 0);
    pks_original_copy(&sent, f->bytes);
    pks_signature_write(f->bytes + sent.size - PKS_SIGNATURE_BYTES,
                        &(pks_signature){RUN_ID, p->stream, p->worker, p->workers, sequence, p->sent_ns});
    f->size = sent.size;
    change_on_the_way(p, f);
    f->captured_bytes = f->size;
}

static void sign_otherwise(path *p, frame *f)
{
    pks_signature signature;
    uint8_t *at = f->bytes + f->size - PKS_SIGNATURE_BYTES;
    g_assert_true(pks_signature_read(at, &signature));
    uint32_t *fields[] = {&signature.run_id, &signature.workers, &signature.worker};
    *fields[below(p, G_N_ELEMENTS(fields))] += MAX_WORKERS;
    pks_signature_write(at, &signature);
}

static void spoil(path *p, frame *f)
{
    uint32_t signature = f->size - PKS_SIGNATURE_BYTES;
    uint8_t bit = (uint8_t)(1U << below(p, 8));
    uint64_t *sequence = &p->sequences[p->stream][p->worker];
    frame later = *f;
    switch (below(p, 12)) {
    case 0:
        f->bytes[below(p, MIN(signature, 110))] ^= bit;
        break;
    case 1:
        f->bytes[below(p, MIN(signature, 60))] ^= bit;
        fix_sums(f);
        break;
    case 2:
        f->bytes[below(p, 2) ? below(p, signature) : signature - 1] ^= bit;
        break;
    case 3:
        f->bytes[signature + below(p, PKS_SIGNATURE_BYTES)] ^= bit;
        break;
    case 4: /* which the signature's sum does not show */
        f->bytes[signature + 8] ^= bit;
        f->bytes[signature + 12] ^= bit;
        break;
    case 5:
        memmove(f->bytes + signature + 2, f->bytes + signature, PKS_SIGNATURE_BYTES);
        memset(f->bytes + signature, 0, 2);
        f->captured_bytes = f->size += 2;
        break;
    case 6:
        memset(f->bytes + f->size, 0, 4);
        f->captured_bytes = f->size += 4;
        break;
    case 7:
        f->captured_bytes = PKS_ETH_HEADER_BYTES + below(p, f->size - PKS_ETH_HEADER_BYTES);
        f->size = below(p, 2) ? f->size : f->captured_bytes;
        break;
    case 8:
        sign_otherwise(p, f);
        break;
    case 9:
        *f = p->earlier;
        p->earlier = later;
        break;
    case 10: /* copies of what any queue may have had */
        *sequence -= below(p, (uint32_t)MIN(*sequence, 100));
        break;
    default:
        *sequence += below(p, 2U << below(p, 11));
    }
}

static void feed_both(path *p, pks_meter *together, pks_meter *one_by_one)
{
    uint32_t queue = below(p, p->queues),
             count = below(p, 2) ? PKS_BATCH_FRAMES : 1 + below(p, PKS_BATCH_FRAMES);
    uint32_t edge = below(p, p->fault_odds) < 8 ? below(p, 2) * (count - 1) : UINT32_MAX;
    bool stamps_each = below(p, 4) == 0;
    pks_rx_frame batch[PKS_BATCH_FRAMES];
    uint64_t unsigned_mask = 0;
    for (uint32_t i = 0; i < count; i++) {
        frame f;
        p->now_ns += i == 0 || stamps_each ? below(p, 3000) : 0;
        make_frame(p, &f);
        if (!p->earlier.size)
            p->earlier = f;
        else if (i == edge || below(p, p->fault_odds) == 0)
            spoil(p, &f);
        /* Of its exact size, so that a sanitizer sees a read past its end. */
        batch[i] = (pks_rx_frame){g_memdup2(f.bytes, f.captured_bytes), f.captured_bytes, f.size, p->now_ns};
        unsigned_mask |= pks_meter_count(one_by_one, queue, &batch[i], 1) << i;
    }
    g_assert_cmphex(pks_meter_count(together, queue, batch, count), ==, unsigned_mask);
    for (uint32_t i = 0; i < count; i++)
        g_free((void *)batch[i].bytes);
}

/* Lanes that have run for long, so that sequences pass 2^32 and wrap. */
static void leap(path *p, uint64_t sequence, pks_meter *together, pks_meter *one_by_one)
{
    uint32_t fault_odds = p->fault_odds;
    p->fault_odds = UINT32_MAX;
    for (uint32_t stream = 0; stream < p->streams; stream++)
        for (uint32_t worker = 0; worker < p->workers; worker++)
            p->sequences[stream][worker] = sequence;
    feed_both(p, together, one_by_one);
    p->fault_odds = fault_odds;
}

/* Outages are told from losses in the order in which the lanes' windows move, which batches have a say in. */
static char *results_text(pks_meter *meter, bool has_moved_windows)
{
    g_autoptr(pks_rx_results) results = pks_meter_finish(meter, NULL);
    for (uint32_t stream = 0; has_moved_windows && stream < results->stream_count; stream++)
        results->total.longest_outage_ns = results->streams[stream].longest_outage_ns =
            results->streams[stream].outage_count = 0;
    json_auto_t *packed = pks_rx_results_pack(results);
    return json_dumps(packed, JSON_COMPACT);
}

typedef struct {
    uint64_t arrived, in_trains;
} coverage;

static void run_case(const pks_program *program, uint32_t seed, coverage covered[2][2])
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(pks_originals) originals = pks_originals_new(program);
    path p = {.random = random, .originals = originals, .now_ns = EPOCH_NS, .sent_ns = EPOCH_NS};
    p.streams = pks_program_stream_count(program);
    p.workers = 1 + below(&p, MAX_WORKERS);
    p.queues = 1 + below(&p, MAX_QUEUES);
    p.fault_odds = 32U << below(&p, 6);
    p.turn_odds = below(&p, 2) ? 1 : 50;
    p.gap_odds = 2U << below(&p, 10);
    p.is_routed = below(&p, 2);
    p.translates = below(&p, 2);
    p.adds_tag = below(&p, 4) == 0;
    pks_rx_setup setup = {.run_id = RUN_ID, .program = below(&p, 2) ? program : NULL};
    setup.shares_clock = below(&p, 4);
    setup.measures_pdv = below(&p, 2);
    size_t window_bytes = below(&p, 2) * PKS_METER_WINDOW_BYTES;
    g_autoptr(pks_meter) together = pks_meter_new(&setup, p.queues, window_bytes);
    g_autoptr(pks_meter) one_by_one = pks_meter_new(&setup, p.queues, window_bytes);

    enum {
        CLOSES,
        STALLS,
        LEAPS
    } event = below(&p, 12);
    g_autoptr(pks_sent) sent = pks_sent_new(p.streams, p.workers);
    sent->frames[0] = 1000;
    for (uint32_t batch = 0; batch < BATCHES; batch++) {
        feed_both(&p, together, one_by_one);
        if (event == CLOSES && batch == BATCHES / 2) {
            pks_meter_close(together);
            pks_meter_close(one_by_one);
        } else if (event == STALLS && batch % 4 == 3) {
            p.now_ns += 10 * PKS_NS_PER_S;
            pks_meter_note_sent(together, sent, p.now_ns);
            pks_meter_note_sent(one_by_one, sent, p.now_ns);
        } else if (event == LEAPS && batch % 20 == 10) {
            leap(&p, (UINT64_C(1) << (batch < 20 ? 32 : 41 + batch / 20)) - 100, together, one_by_one);
        }
    }
    coverage *own = &covered[setup.program != NULL][p.is_routed];
    own->arrived += pks_meter_arrived(together);
    for (uint32_t queue = 0; queue < p.queues; queue++)
        own->in_trains += together->queues[queue]->frames_in_trains;
    bool has_moved_windows = !window_bytes || event == LEAPS;
    g_autofree char *got = results_text(together, has_moved_windows),
                    *wanted = results_text(one_by_one, has_moved_windows);
    if (!g_str_equal(got, wanted))
        g_error("seed %u:\n%s\nis not\n%s", seed, got, wanted);
}

static void test_trains_count_as_single_frames_do(gconstpointer data)
{
    const char *const *load = data;
    g_autoptr(GString) line = g_string_new("--command=test ");
    for (uint32_t i = 0; i < (*load ? 1 : MANY_STREAMS); i++)
        g_string_append_printf(line, "%s sign=yes ", *load ?: "eth/ip/udp");
    g_autoptr(pks_program) program = compile_line(line->str, false);
    g_assert_true(pks_originals_prepare(program, NULL));
    coverage covered[2][2] = {0};
    for (uint32_t seed = (uint32_t)(load - loads); seed < CASES; seed += G_N_ELEMENTS(loads))
        run_case(program, seed, covered);
    for (size_t i = 0; i < 4; i++)
        g_assert_cmpuint(covered[i / 2][i % 2].in_trains, >, covered[i / 2][i % 2].arrived / 20);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(loads); i++) {
        g_autofree char *name = g_strdup_printf("/trains/load-%zu", i);
        g_test_add_data_func(name, &loads[i], test_trains_count_as_single_frames_do);
    }
    return g_test_run();
}
