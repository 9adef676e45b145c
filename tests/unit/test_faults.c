/* Random faults between the real sender and the meter must give the exact counts and verdict. */
#include <glib/gstdio.h>
#include <pcap/pcap.h>

#include "base/clock.h"
#include "engine/sender_pool.h"
#include "judge/verdict.h"
#include "measure/meter_state.h"
#include "measure/signature.h"
#include "traffic/render/originals.h"

enum {
    CASES = 10000,
    FRAMES = 96,
    RUN_ID = 4711,
    GAP_NS = 10000,
    DELAY_NS = 5000,
    LONG_DELAY_NS = 5000000,
    LATENCY_LIMIT_NS = 2000000,
    MAX_WORKERS = 3,
    MAX_QUEUES = 3,
    ROOM_BYTES = 1700,
};

#define EPOCH_NS (UINT64_C(1800000000) * PKS_NS_PER_S)

/* What damage to each header byte must count as: a for altered, c for corrupted, e for either (a type decides
 * what is checked behind it), and - where some values are a path's right. */
#define ETH "aaaaaaaaaaaaee"
#define VLAN "aaee"
#define IPV4 "eceecceececccccccccc"
#define IPV6 "--aaeee-cccccccccccccccccccccccccccccccc"
#define UDP "cccceeee"
#define BARE_UDP "aaaaeeee"

static const struct {
    const char *line, *header;
    uint32_t flows, ipv4_offset; /* 0: it cannot be routed */
} loads[] = {
    {"eth/ip/udp", ETH IPV4 UDP, 1, 14},
    {"eth/ip/udp size=200 ip.src=198.18.0.1..198.18.0.4", ETH IPV4 UDP, 4, 14},
    {"eth/ip/udp size=imix udp.srcport=1000..1002 ip.id=0+1", ETH IPV4 UDP, 3, 14},
    {"eth/ip/udp size=1500 payload=fill:0 udp.checksum=0", ETH IPV4 BARE_UDP, 1, 14},
    {"eth/ip/udp size=100 udp.checksum=0x1234 ip.dst=random:198.19.0.0/29", ETH IPV4 "eeeeeeee", 8, 14},
    {"eth/vlan/ip/tcp size=90..130 vlan.id=10,20 vlan.priority=5 vlan.dei=1 tcp.seq=0+100",
     ETH VLAN IPV4 "cccccccccccceccccccc", 2, 0},
    {"eth/ipv6/udp size=128 ipv6.src=2001:2::1..2001:2::5", ETH IPV6 UDP, 5, 0},
    {"eth/ip/udp/vxlan/eth/ip/udp size=300 vxlan.vni=7,8 udp.checksum=0",
     ETH IPV4 "aaeeeeee"
              "eeeeaaaa" ETH IPV4 UDP,
     2, 14},
    {"eth eth.type=0x88b5 size=64 eth.src=02:00:00:00:00:01..02:00:00:00:00:06", ETH, 6, 0},
    {"eth/ip/icmp size=98", ETH IPV4 "eccccccc", 1, 14},
};

typedef struct {
    uint8_t bytes[ROOM_BYTES];
    uint32_t size, number;
    uint64_t arrival_ns;
    char fate; /* as in a header's map; i for intact, s for a damaged signature, l for none left */
} frame;

typedef struct {
    size_t load;
    pks_program *program;
    frame sent[FRAMES];
} sample;

static void read_sent_frames(const char *path, sample *s)
{
    char problem[PCAP_ERRBUF_SIZE];
    pcap_t *file = pcap_open_offline(path, problem);
    g_assert_nonnull(file);
    for (uint32_t number = 0; number < FRAMES; number++) {
        struct pcap_pkthdr *record;
        const uint8_t *bytes;
        g_assert_cmpint(pcap_next_ex(file, &record, &bytes), ==, 1);
        s->sent[number] = (frame){.size = record->len, .number = number, .fate = 'i'};
        memcpy(s->sent[number].bytes, bytes, record->len);
    }
    pcap_close(file);
}

static sample *send_sample(size_t load, const char *folder)
{
    g_autofree char *path = g_build_filename(folder, "sent.pcap", NULL),
                    *name = g_strconcat("file:", path, NULL);
    g_autofree char *line = g_strdup_printf("%s sign=yes rate=1Mpps count=%d", loads[load].line, FRAMES);
    g_auto(GStrv) words = g_strsplit(line, " ", -1);
    g_autoptr(pks_plan) plan = pks_plan_new();
    pks_entries_set(plan->options, "command", "test");
    g_assert_true(pks_plan_add_words(plan, (const char *const *)words, NULL, NULL));

    sample *s = g_new0(sample, 1);
    GError *error = NULL;
    pks_port *port = pks_port_open(name, 0, &error);
    s->load = load;
    s->program = pks_program_compile(plan, &pks_port_get_info(port)->link, NULL, &error);
    g_assert_no_error(error);
    pks_sender_options options = {.threads = 1};
    pks_port_needs needs = pks_sender_port_needs(s->program, 1);
    g_assert_true(pks_port_start(port, &needs, NULL, NULL));
    pks_sender *sender = pks_sender_new(s->program, port, &options);
    pks_tx_pool *pool = pks_tx_pool_start(&sender, 1, 1, NULL);
    g_assert_true(pks_tx_pool_wait(pool, 10 * PKS_NS_PER_S));
    pks_tx_pool_free(pool);
    g_assert_true(pks_sender_finish(sender, NULL, NULL) && pks_port_commit(port, NULL));
    pks_sender_free(sender);
    pks_port_close(port);

    read_sent_frames(path, s);
    g_unlink(path);
    g_assert_true(pks_originals_prepare(s->program, NULL));
    return s;
}

typedef struct {
    GRand *random;
    const sample *sample;
    uint32_t workers, queues, fault_odds, batch_odds;
    bool is_routed, reorders;
    GArray *arrivals;
} path;

static uint32_t below(path *p, uint32_t limit)
{
    return g_rand_int(p->random) % limit;
}

static void route(frame *f, uint32_t ipv4_offset)
{
    uint8_t *ip = f->bytes + ipv4_offset;
    memcpy(f->bytes, "\x02\xaa\0\0\0\x01\x02\xbb\0\0\0\x02", 12);
    ip[8]--;
    ip[10] = ip[11] = 0;
    uint32_t sum = 0;
    for (int i = 0; i < 20; i += 2)
        sum += (uint32_t)ip[i] << 8 | ip[i + 1];
    pks_store16(ip + 10, (uint16_t) ~((sum & 0xffff) + (sum >> 16) + (((sum & 0xffff) + (sum >> 16)) >> 16)));
}

static void damage_a_byte(path *p, frame *f)
{
    const char *header = loads[p->sample->load].header;
    uint32_t header_bytes = (uint32_t)strlen(header), signature = f->size - PKS_SIGNATURE_BYTES;
    uint32_t at = below(p, 2) ? below(p, header_bytes) : below(p, f->size);
    char fate = at >= signature ? 's' : at >= header_bytes ? 'c' : header[at];
    /* A router may write any address or port. */
    if (fate == '-' || (fate == 'e' && p->reorders) || (p->is_routed && strchr("ae", fate)))
        return;
    f->bytes[at] ^= (uint8_t)(below(p, 2) ? 1U << below(p, 8) : 1 + below(p, 255));
    f->fate = fate;
}

static void change_the_length(path *p, frame *f)
{
    uint32_t start = (uint32_t)strlen(loads[p->sample->load].header),
             payload_bytes = f->size - PKS_SIGNATURE_BYTES - start;
    uint32_t at = start + below(p, payload_bytes + 1), rest = f->size - PKS_SIGNATURE_BYTES - at;
    f->fate = 'c';
    if (below(p, 3) == 0) {
        f->size = PKS_ETH_HEADER_BYTES + below(p, f->size - PKS_ETH_HEADER_BYTES - 1);
        f->fate = 'l';
    } else if (rest && below(p, 2)) {
        uint32_t cut = 1 + below(p, rest);
        memmove(f->bytes + at, f->bytes + at + cut, f->size - at - cut);
        f->size -= cut;
    } else {
        uint32_t added = 1 + below(p, 100);
        memmove(f->bytes + at + added, f->bytes + at, f->size - at);
        memset(f->bytes + at, (int)below(p, 256), added);
        f->size += added;
    }
}

static void swap_payload_words(path *p, frame *f)
{
    uint32_t start = (uint32_t)strlen(loads[p->sample->load].header);
    uint16_t first = pks_load16(f->bytes + start), second = pks_load16(f->bytes + start + 2);
    if (start + 4 > f->size - PKS_SIGNATURE_BYTES || first == second)
        return;
    pks_store16(f->bytes + start, second);
    pks_store16(f->bytes + start + 2, first);
    f->fate = 'c';
}

static void carry(path *p, frame f)
{
    uint32_t worker = pks_program_worker_of(0, f.number, p->workers);
    uint64_t sent_ns = EPOCH_NS + f.number * GAP_NS;
    pks_signature_write(f.bytes + f.size - PKS_SIGNATURE_BYTES,
                        &(pks_signature){RUN_ID, 0, worker, p->workers, f.number / p->workers, sent_ns});
    f.arrival_ns = sent_ns + DELAY_NS;
    if (p->is_routed)
        route(&f, loads[p->sample->load].ipv4_offset);

    switch (below(p, p->fault_odds) == 0 ? below(p, 8) : UINT32_MAX) {
    case 0:
        return;
    case 1:
        g_array_append_val(p->arrivals, f);
        f.arrival_ns += below(p, 20) * GAP_NS;
        break;
    case 2:
        f.arrival_ns += p->reorders ? 1 + below(p, 20) * GAP_NS : 0;
        break;
    case 3:
        f.arrival_ns += p->reorders ? LONG_DELAY_NS : 0;
        break;
    case 4:
    case 5:
        damage_a_byte(p, &f);
        break;
    case 6:
        change_the_length(p, &f);
        break;
    case 7:
        swap_payload_words(p, &f);
        break;
    default:
        break;
    }
    g_array_append_val(p->arrivals, f);
}

static int by_arrival(const void *a, const void *b)
{
    uint64_t first = ((const frame *)a)->arrival_ns, second = ((const frame *)b)->arrival_ns;
    return (first > second) - (first < second);
}

typedef struct {
    uint64_t arrived, corrupted, altered, either, duplicated, reordered;
    uint64_t longest_delay_ns;
} truth;

typedef struct {
    size_t count;
    pks_rx_frame frames[PKS_BATCH_FRAMES];
} batch;

static uint64_t frames_in_trains[2]; /* on a plain path, and behind a router */

static void hand_over(pks_meter *meter, uint32_t queue, batch *b)
{
    pks_meter_count(meter, queue, b->frames, b->count);
    while (b->count)
        g_free((void *)b->frames[--b->count].bytes);
}

static truth deliver(path *p, pks_meter *meter)
{
    truth t = {0};
    batch batches[MAX_QUEUES] = {0};
    bool has_come[FRAMES] = {0};
    uint32_t next[FRAMES][MAX_WORKERS] = {0};
    g_array_sort(p->arrivals, by_arrival);
    for (guint i = 0; i < p->arrivals->len; i++) {
        const frame *f = &g_array_index(p->arrivals, frame, i);
        uint32_t flow = f->number % loads[p->sample->load].flows;
        batch *own = &batches[flow % p->queues];
        /* Of its exact size, so that a sanitizer sees a read past its end. */
        own->frames[own->count++] =
            (pks_rx_frame){g_memdup2(f->bytes, f->size), f->size, f->size, f->arrival_ns};
        if (own->count == PKS_BATCH_FRAMES || below(p, p->batch_odds) == 0)
            hand_over(meter, flow % p->queues, own);
        t.duplicated += has_come[f->number];
        if (f->fate == 'l' || has_come[f->number])
            continue;
        has_come[f->number] = true;
        t.arrived++;
        t.corrupted += f->fate == 'c' || f->fate == 's';
        t.altered += f->fate == 'a';
        t.either += f->fate == 'e';
        if (f->fate != 'i' && f->fate != 'a')
            continue;
        uint32_t *expected = &next[flow][f->number % p->workers];
        t.reordered += f->number < *expected;
        *expected = MAX(*expected, f->number + 1);
        t.longest_delay_ns = MAX(t.longest_delay_ns, f->arrival_ns - EPOCH_NS - f->number * GAP_NS);
    }
    for (uint32_t queue = 0; queue < p->queues; queue++) {
        hand_over(meter, queue, &batches[queue]);
        frames_in_trains[p->is_routed] += meter->queues[queue]->frames_in_trains;
    }
    return t;
}

static pks_verdict judge(const pks_rx_results *results, uint64_t allowed)
{
    pks_tx_counts counts = {.frames = FRAMES};
    pks_tx_totals tx = {
        .total = counts, .stream_count = 1, .streams = &counts, .elapsed_ns = FRAMES * GAP_NS};
    pks_stream_limits limits = {"s",
                                {allowed, 0},
                                {allowed, 0},
                                {allowed, 0},
                                .latency_ns = LATENCY_LIMIT_NS,
                                .jitter_ns = PKS_FOREVER,
                                .pdv_ns = PKS_FOREVER};
    return pks_verdict_of(pks_judge(
        &(pks_evidence){.tx = &tx, .rx = results, .limits = &limits, .percentile = PKS_P100}, NULL));
}

static pks_verdict run_case(const sample *s, uint32_t seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GArray) arrivals = g_array_new(false, false, sizeof(frame));
    path p = {.random = random, .sample = s, .arrivals = arrivals};
    p.workers = 1 + below(&p, MAX_WORKERS);
    p.queues = 1 + below(&p, MAX_QUEUES);
    p.fault_odds = 4U << below(&p, 7);
    p.batch_odds = 4U << below(&p, 3);
    p.is_routed = below(&p, 2) && loads[s->load].ipv4_offset;
    p.reorders = below(&p, 2);
    g_autoptr(pks_sent) sent = pks_sent_new(1, p.workers);
    for (uint32_t number = 0; number < FRAMES; number++) {
        carry(&p, s->sent[number]);
        sent->frames[pks_program_worker_of(0, number, p.workers)]++;
    }

    g_autoptr(pks_meter) meter = pks_meter_new(
        &(pks_rx_setup){.run_id = RUN_ID, .shares_clock = true, .program = s->program}, p.queues, 0);
    truth t = deliver(&p, meter);
    g_autoptr(pks_rx_results) results = pks_meter_finish(meter, sent);
    const pks_rx_counts *got = &results->total.counts;
    uint64_t lost = FRAMES - t.arrived, damaged = t.corrupted + t.altered + t.either,
             allowed = below(&p, 2) * 2;
    bool is_bad = MAX(lost + damaged, MAX(t.duplicated, t.reordered)) > allowed ||
                  t.longest_delay_ns > LATENCY_LIMIT_NS;
    pks_verdict verdict = judge(results, allowed);
    if (got->lost != lost || got->corrupted + got->altered != damaged || got->corrupted < t.corrupted ||
        got->altered < t.altered || got->frames + got->corrupted != t.arrived ||
        got->duplicated != t.duplicated || got->reordered != t.reordered ||
        (uint64_t)results->total.latency.max / 4 != t.longest_delay_ns / 4 ||
        verdict != (is_bad ? PKS_FAIL : PKS_PASS))
        g_error("seed %u, %s: lost %lu/%lu, corrupted %lu/%lu, altered %lu/%lu, either %lu, duplicated "
                "%lu/%lu, reordered %lu/%lu, %s",
                seed, loads[s->load].line, got->lost, lost, got->corrupted, t.corrupted, got->altered,
                t.altered, t.either, got->duplicated, t.duplicated, got->reordered, t.reordered,
                pks_verdict_name(verdict));
    return verdict;
}

static void test_random_faults(void)
{
    g_autofree char *folder = g_dir_make_tmp("faults-XXXXXX", NULL);
    uint32_t passes = 0;
    for (size_t load = 0; load < G_N_ELEMENTS(loads); load++) {
        g_autofree sample *s = send_sample(load, folder);
        for (uint32_t seed = (uint32_t)load; seed < CASES; seed += G_N_ELEMENTS(loads))
            passes += run_case(s, seed) == PKS_PASS;
        pks_program_free(s->program);
    }
    g_rmdir(folder);
    g_assert_cmpuint(MIN(frames_in_trains[0], frames_in_trains[1]), >, CASES * FRAMES / 20);
    g_assert_cmpuint(passes, >, CASES / 5);
    g_assert_cmpuint(passes, <, CASES * 4 / 5);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/faults/random", test_random_faults);
    return g_test_run();
}
