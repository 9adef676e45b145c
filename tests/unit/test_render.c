/* Rendered frames, whose sums are incremental, must equal frames built whole from the same values. */
#include "measure/signature.h"
#include "programs.h"
#include "traffic/render/renderer.h"

enum {
    BUFFER_COUNT = 3 * PKS_BATCH_FRAMES,
    MAX_TEST_FRAME_BYTES = 9000,
};

/* A port whose buffers come back late and in order, as a NIC's do. */
typedef struct {
    uint8_t *memory;
    GQueue free_buffers, in_flight;
    uint64_t next_tag;
} fake_port;

static void fake_port_init(fake_port *port)
{
    size_t stride = pks_buffer_bytes(MAX_TEST_FRAME_BYTES);
    *port = (fake_port){.memory = g_aligned_alloc0(BUFFER_COUNT, stride, PKS_LINE_BYTES)};
    for (size_t i = 0; i < BUFFER_COUNT; i++)
        g_queue_push_tail(&port->free_buffers, port->memory + i * stride);
}

static void fake_port_clear(fake_port *port)
{
    g_queue_clear(&port->free_buffers);
    g_queue_clear(&port->in_flight);
    g_aligned_free(port->memory);
}

static size_t lend(void *context, pks_buffer **buffers, size_t max)
{
    fake_port *port = context;
    while (port->in_flight.length > 37)
        g_queue_push_tail(&port->free_buffers, g_queue_pop_head(&port->in_flight));
    size_t count = MIN(max, port->free_buffers.length);
    for (size_t i = 0; i < count; i++)
        buffers[i] = g_queue_pop_tail(&port->free_buffers);
    return count;
}

typedef void (*frame_check)(const pks_program *program, uint32_t stream, pks_buffer *buffer,
                            uint64_t frame_number);

static uint64_t render_all(const pks_program *program, fake_port *port, uint32_t worker, uint32_t workers,
                           frame_check check)
{
    pks_buffer_cache cache;
    pks_buffer_cache_init(&cache, program, &port->next_tag, lend, port);
    pks_renderer *renderer = pks_renderer_new(program, worker, workers, &cache);
    g_autoptr(pks_schedule) schedule = pks_schedule_new(program, worker, workers, NULL);
    g_autofree uint64_t *next_numbers = g_new0(uint64_t, program->stream_count);
    uint64_t total = 0;
    for (uint64_t due_ns; (due_ns = pks_schedule_due_ns(schedule)) != PKS_FOREVER;) {
        pks_slots slots;
        pks_batch batch = {.count = 0};
        g_assert_true(pks_schedule_take(schedule, due_ns, &slots, NULL));
        for (size_t done = 0; done < slots.count;) {
            pks_render(renderer, &slots, &batch);
            g_assert_cmpuint(batch.count, >, done);
            for (; done < batch.count; done++, total++) {
                uint32_t stream = slots.streams[done];
                while (pks_program_worker_of(stream, next_numbers[stream], workers) != worker)
                    next_numbers[stream]++;
                g_assert_cmpuint(batch.sequences[done], ==, next_numbers[stream] / workers);
                g_assert_cmpuint(batch.sizes[done], ==, batch.buffers[done]->size);
                check(program, stream, batch.buffers[done], next_numbers[stream]++);
                g_queue_push_tail(&port->in_flight, batch.buffers[done]);
            }
        }
    }
    for (pks_buffer *buffer; (buffer = pks_buffer_cache_release(&cache));)
        g_queue_push_tail(&port->free_buffers, buffer);
    pks_renderer_free(renderer);
    pks_buffer_cache_clear(&cache);
    return total;
}

static void check_against_whole_build(const pks_program *program, uint32_t index, pks_buffer *buffer,
                                      uint64_t frame_number)
{
    const pks_compiled_stream *stream = &program->streams[index];
    pks_edits edits = stream->edits;
    g_autofree pks_assignment *assignments =
        g_memdup2(edits.assignments, edits.assignment_count * sizeof *assignments);
    for (size_t i = 0; i < edits.assignment_count; i++)
        assignments[i].value = pks_program_field_value(program, index, i, frame_number);
    edits.assignments = assignments;
    if (edits.size)
        edits.size = stream->timing.steps_size ? buffer->size
                                               : stream->sizes->bytes[frame_number % stream->sizes->count];
    g_autoptr(pks_frame) expected = pks_frame_build(&stream->spec->stack, &edits, NULL);

    g_assert_cmpuint(buffer->signature_offset, ==, stream->spec->sign ? edits.size - PKS_SIGNATURE_BYTES : 0);
    if (buffer->signature_offset) {
        pks_signature signature = {.run_id = 9, .workers = 1, .sequence = frame_number};
        pks_signature_write(buffer->frame + buffer->signature_offset, &signature);
        pks_signature_write(expected->bytes + buffer->signature_offset, &signature);
        pks_layout_fix_sums(&expected->layout, expected->bytes);
    }
    g_assert_cmpuint(buffer->size, ==, expected->layout.size);
    for (uint32_t at = 0; memcmp(buffer->frame, expected->bytes, buffer->size) != 0; at++)
        g_assert_cmphex(at << 8 | buffer->frame[at], ==, at << 8 | expected->bytes[at]);
}

static const char *pick(GRand *rand, const char *const *choices)
{
    return choices[g_rand_int_range(rand, 0, (gint32)g_strv_length((char **)choices))];
}

#define ONE_OF(...) g_string_append_printf(line, " %s", pick(rand, (const char *const[]){__VA_ARGS__, NULL}))

static void add_random_stream(GString *line, GRand *rand)
{
    const char *stack =
        pick(rand, (const char *const[]){
                       "eth/ip/udp", "eth/ip/tcp", "eth/ip/icmp", "eth/vlan/vlan/ip/udp", "eth/ipv6/udp",
                       "eth/vlan/ipv6/tcp", "eth/ipv6/icmpv6", "eth/ipv6/hopopts/routing/dstopts/udp",
                       "eth/ip/udp/vxlan/eth/ip/tcp", "eth/ip/gre/ipv6/udp", "eth/mpls/ip/udp", NULL});
    g_string_append_printf(line, " %s", stack);
    ONE_OF("", "", "eth.dst=random:02:00:00:00:00:00..02:ff:ff:ff:ff:ff", "eth.src=02:00:ff:ff:ff:f0+3");
    if (strstr(stack, "/ip/")) {
        ONE_OF("", "ip.src=198.18.0.0/16", "ip.src=random:198.18.0.1..198.18.0.77",
               "ip.dst=0.0.0.0,198.19.255.255");
        ONE_OF("", "ip.ttl=255..1:7", "ip.id=random", "ip.dsfield.dscp=0..63", "ip.options=01010100");
    }
    if (strstr(stack, "/ipv6/")) {
        ONE_OF("", "ipv6.src=random:2001:2::/48", "ipv6.dst=2001:2::/112", "ipv6.src=2001:2::ffff:fff0+1",
               "ipv6.src=random:2001:2::/64", "ipv6.dst=random:2001:2::1..2001:2::5:0:7",
               "ipv6.src=2001:2::ffff:ffff:ffff:fff0..2001:2:0:1::40", "ipv6.dst=2001:2::1,2001:2:1::2");
        ONE_OF("", "ipv6.flow=random", "ipv6.tclass=0..255");
    }
    if (strstr(stack, "vlan"))
        ONE_OF("", "vlan.id=random:1..4094", "vlan.priority=0..7 vlan.id=5,6,7");
    if (strstr(stack, "mpls"))
        ONE_OF("", "mpls.label=random:16..1048575");
    if (strstr(stack, "vxlan"))
        ONE_OF("", "ip.src#2=random:198.19.0.0/24", "vxlan.vni=1..100000:999");
    if (strstr(stack, "udp"))
        ONE_OF("", "udp.srcport=random", "udp.srcport=65535..0", "udp.checksum=0", "udp.checksum=1..9");
    if (strstr(stack, "tcp"))
        ONE_OF("", "tcp.srcport=1..9:2", "tcp.flags=0..255", "tcp.options=020405b4");
    ONE_OF("", "payload=inc", "payload=random", "payload=fill:0xff", "payload=text:odd");
    ONE_OF("", "size=201", "size=9000 byte@8001:3=random", "size=140..1514",
           "size=random:400..700 byte@301:16=random", "size=191,1514,192 byte@133=1+1");
    ONE_OF("", "", "sign=yes");
}

static void test_random_programs(void)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(2544);
    fake_port port;
    fake_port_init(&port);
    for (int round = 0; round < 250; round++) {
        g_autoptr(GString) line = g_string_new("count=150");
        for (int streams = g_rand_int_range(rand, 1, 5); streams > 0; streams--)
            add_random_stream(line, rand);
        g_test_message("%s", line->str);
        g_autoptr(pks_program) program = compile_line(line->str, g_rand_boolean(rand));
        uint32_t workers = (uint32_t)g_rand_int_range(rand, 1, 4);
        uint64_t total = 0;
        for (uint32_t worker = 0; worker < workers; worker++)
            total += render_all(program, &port, worker, workers, check_against_whole_build);
        g_assert_cmpuint(total, ==, 150 * program->stream_count);
    }
    fake_port_clear(&port);
}

static void check_line(const char *line, frame_check check, uint64_t frames)
{
    fake_port port;
    fake_port_init(&port);
    g_autoptr(pks_program) program = compile_line(line, false);
    g_assert_cmpuint(render_all(program, &port, 0, 1, check), ==, frames);
    fake_port_clear(&port);
}

/* Every value of a 16-bit field passes through each checksum, 0 and 0xffff among them. */
static void test_every_checksum_value(void)
{
    check_line("count=65536 eth/ip/udp udp.srcport=0..65535 eth/ip/icmp icmp.ident=0 icmp.seq=0..65535",
               check_against_whole_build, 2 * 65536);
}

static void test_size_ramp(void)
{
    check_line("eth/ip/udp ip.id=0+1 payload=inc size=100..400:100 step-time=1ms gap=10us",
               check_against_whole_build, 400);
}

static void test_more_payloads_than_buffers(void)
{
    g_autoptr(GString) line = g_string_new("count=3 size=200");
    for (int i = 0; i < 500; i++)
        g_string_append_printf(line, " eth/ip/udp payload=text:%d", i);
    check_line(line->str, check_against_whole_build, 1500);
}

/* A mark left in a payload survives unless the payload is written again. */
static void check_payload_is_not_rewritten(G_GNUC_UNUSED const pks_program *program,
                                           G_GNUC_UNUSED uint32_t stream, pks_buffer *buffer,
                                           uint64_t frame_number)
{
    static unsigned writes;
    writes += buffer->frame[100] != 0xa5;
    buffer->frame[100] = 0xa5;
    g_assert_cmpuint(writes, <=, frame_number < 1000 ? 2 * BUFFER_COUNT : 3 * BUFFER_COUNT);
}

static void test_payloads_are_written_once(void)
{
    check_line("count=20000 ip.src=198.18.0.0/16 size=200,1514,9000 eth/ip/udp eth/ip/tcp payload=inc "
               "eth/ip/udp payload=fill:1 weight=3 eth/vlan/ip/icmp payload=fill:2",
               check_payload_is_not_rewritten, 80000);
}

static void test_positions_in_a_cycle(void)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(6985);
    for (int round = 0; round < 5000; round++) {
        uint32_t last = g_rand_int(rand) >> round % 32, stride = g_rand_int(rand) % PKS_MAX_THREADS + 1;
        uint64_t length = (uint64_t)last + 1, first = 1000 * length - g_rand_int(rand) % 1000;
        uint32_t positions[PKS_TEMPLATE_MAX_ROWS], count = g_rand_int(rand) % PKS_TEMPLATE_MAX_ROWS + 1;
        pks_cycle_positions(last, first, stride, positions, count);
        for (uint64_t i = 0; i < count; i++)
            g_assert_cmpuint(positions[i], ==, (first + i * stride) % length);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/render/positions-in-a-cycle", test_positions_in_a_cycle);
    g_test_add_func("/render/random-programs", test_random_programs);
    g_test_add_func("/render/every-checksum-value", test_every_checksum_value);
    g_test_add_func("/render/size-ramp", test_size_ramp);
    g_test_add_func("/render/more-payloads-than-buffers", test_more_payloads_than_buffers);
    g_test_add_func("/render/payloads-are-written-once", test_payloads_are_written_once);
    return g_test_run();
}
