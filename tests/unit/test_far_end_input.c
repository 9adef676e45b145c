/* Cut and mangled frames, as any host on the link may send them, through all that reads a received frame. */
#include "engine/neighbour_frames.h"
#include "frame/turn.h"
#include "measure/meter.h"
#include "measure/signature.h"

static const uint8_t own_mac[6] = {2, 0, 0, 0, 0, 9};

/* Of just its size, so that a sanitizer sees any read past it. */
static uint8_t *mangled(GRand *random, const uint8_t *frame, uint32_t *size)
{
    if (g_rand_boolean(random))
        *size = 1 + g_rand_int(random) % *size;
    uint8_t *copy = g_memdup2(frame, *size);
    for (uint32_t changes = g_rand_int(random) % 3; changes > 0; changes--)
        copy[g_rand_int(random) % *size] = (uint8_t)g_rand_int(random);
    return copy;
}

static void test_only_a_question_for_our_address_is_answered(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GArray) addresses = pks_addresses_parse("198.19.0.2, 2001:2::2", NULL);
    uint32_t answered = 0;
    for (uint32_t round = 0; round < 20000; round++) {
        pks_neighbour_message question = {
            .vlans = {round % 5, {0x88a80001, 0x81000002, 0x81000003, 0x81000004}},
            .sender_mac = {2, 0, 0, 0, 0, 1},
            .subject = g_array_index(addresses, pks_address, round % 2),
        };
        question.asker = (pks_address){question.subject.size, {32, 1}};
        uint8_t whole[PKS_NEIGHBOUR_FRAME_BYTES], reply[PKS_NEIGHBOUR_FRAME_BYTES];
        uint32_t size = pks_neighbour_message_build(&question, whole);
        g_autofree uint8_t *frame = mangled(random, whole, &size);
        uint32_t reply_bytes = pks_neighbour_answer(addresses, own_mac, frame, size, reply);
        if (reply_bytes == 0)
            continue;
        pks_neighbour_message answer;
        g_assert_true(pks_neighbour_message_parse(reply, reply_bytes, &answer) && answer.is_answer);
        g_assert_true(pks_address_equal(&answer.subject, &question.subject));
        g_assert_true(memcmp(answer.sender_mac, own_mac, sizeof own_mac) == 0);
        g_assert_cmpuint(pks_neighbour_answer(addresses, own_mac, reply, reply_bytes, whole), ==, 0);
        answered++;
    }
    g_assert_cmpuint(answered, >, 3000);
}

static void test_every_frame_is_counted_once_and_can_be_turned(void)
{
    static const char *const stacks[] = {"eth/vlan/ip/udp", "eth/ipv6/routing/tcp", "eth/ip/gre/ip/icmp",
                                         "eth/ipv6/udp/vxlan/eth/ip/tcp"};
    const uint32_t rounds = 5000, whole_bytes = 171;
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    g_autoptr(pks_meter) meter = pks_meter_new(&(pks_rx_setup){.run_id = 1}, 1, 0);
    for (uint32_t i = 0; i < G_N_ELEMENTS(stacks); i++) {
        pks_stack stack;
        g_assert_true(pks_stack_parse(stacks[i], &stack, NULL));
        g_autoptr(pks_frame) whole = pks_frame_build(&stack, &(pks_edits){.size = whole_bytes}, NULL);
        for (uint32_t round = 0; round < rounds; round++) {
            uint32_t size = whole_bytes;
            g_autofree uint8_t *frame = mangled(random, whole->bytes, &size);
            if (size >= PKS_SIGNATURE_BYTES)
                pks_signature_write(frame + size - PKS_SIGNATURE_BYTES,
                                    &(pks_signature){1, 0, 0, 1, i * rounds + round, 0});
            pks_meter_count(meter, 0, &(pks_rx_frame){frame, size, size, 1}, 1);
            if (size >= PKS_ETH_HEADER_BYTES)
                pks_turn_frame(own_mac, frame, size);
        }
    }
    g_autoptr(pks_rx_results) results = pks_meter_finish(meter, NULL);
    g_assert_cmpuint(results->total.counts.frames + results->total.counts.corrupted + results->foreign, ==,
                     G_N_ELEMENTS(stacks) * rounds);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/far-end/questions", test_only_a_question_for_our_address_is_answered);
    g_test_add_func("/far-end/frames", test_every_frame_is_counted_once_and_can_be_turned);
    return g_test_run();
}
