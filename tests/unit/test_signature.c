/* The signature, and what one frame alone can tell. */
#include "measure/inspect.h"
#include "measure/signature_search.h"

#include "engine/signer.h"
#include "frame/frame.h"

static pks_signature random_signature(GRand *random)
{
    uint32_t workers = (uint32_t)g_rand_int_range(random, 1, PKS_MAX_THREADS + 1);
    return (pks_signature){
        .run_id = g_rand_int(random) & PKS_RUN_ID_MASK,
        .stream = (uint32_t)g_rand_int_range(random, 0, PKS_MAX_STREAMS),
        .worker = g_rand_int(random) % workers,
        .workers = workers,
        .sequence = ((uint64_t)g_rand_int(random) << 32 | g_rand_int(random)) & PKS_SEQUENCE_MASK,
        .send_time_ns = (uint64_t)g_rand_int(random) * PKS_SIGNATURE_TICK_NS,
    };
}

static void flip(uint8_t *bytes, uint32_t bit)
{
    bytes[bit / 8] ^= (uint8_t)(0x80 >> bit % 8);
}

static void test_format_is_as_documented(void)
{
    static const uint8_t expected[] = {0x24, 0x68, 0xb3, 0x87, 0x86, 0x11, 0x23, 0xf7, 0x45,
                                       0x67, 0x89, 0xab, 0x3b, 0x9a, 0xca, 0x00, 0xa9, 0x59};
    uint8_t bytes[PKS_SIGNATURE_BYTES];
    pks_signature_write(bytes, &(pks_signature){0x12345, 9999, 2, 4, 0x123456789ab, 4000000000});
    g_assert_true(memcmp(bytes, expected, sizeof expected) == 0);
}

static void test_a_batch_is_signed_as_each_frame_would_be(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    pks_buffer *buffers[PKS_BATCH_FRAMES];
    for (size_t i = 0; i < PKS_BATCH_FRAMES; i++)
        buffers[i] = g_aligned_alloc0(1, pks_buffer_bytes(PKS_MIN_FRAME_BYTES), _Alignof(pks_buffer));
    for (int round = 0; round < 2000; round++) {
        pks_signature common = random_signature(random);
        uint32_t streams[PKS_BATCH_FRAMES], count = g_rand_int(random) % PKS_BATCH_FRAMES + 1;
        uint64_t sequences[PKS_BATCH_FRAMES];
        for (size_t i = 0; i < count; i++) {
            streams[i] = random_signature(random).stream;
            sequences[i] = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
            buffers[i]->signature_offset = g_rand_int(random) % (PKS_MIN_FRAME_BYTES - PKS_SIGNATURE_BYTES);
            memset(buffers[i]->frame, 0, PKS_MIN_FRAME_BYTES);
        }
        bool is_one_stream = round % 2;
        /* Some pass 2^16 or 2^32 on the way. */
        sequences[0] |= round % 3 == 0 ? 0 : round % 3 == 1 ? 0xffc0 : 0xffffff80;
        for (size_t i = 0; is_one_stream && i < count; i++) {
            streams[i] = streams[0];
            sequences[i] = sequences[0] + i;
        }
        pks_sign_batch(&common, streams, is_one_stream, sequences, buffers, count);
        for (size_t i = 0; i < count; i++) {
            uint8_t expected[PKS_MIN_FRAME_BYTES] = {0};
            common.stream = streams[i];
            common.sequence = sequences[i];
            if (buffers[i]->signature_offset)
                pks_signature_write(expected + buffers[i]->signature_offset, &common);
            g_assert_true(memcmp(buffers[i]->frame, expected, sizeof expected) == 0);
        }
    }
    for (size_t i = 0; i < PKS_BATCH_FRAMES; i++)
        g_aligned_free(buffers[i]);
}

static void test_every_flipped_bit_is_found_and_repaired(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    const pks_signature edges[] = {
        {.workers = 1},
        {PKS_RUN_ID_MASK, PKS_MAX_STREAMS - 1, 63, 64, PKS_SEQUENCE_MASK, UINT64_C(0xffffffff) * 4},
    };
    for (size_t round = 0; round < 2000; round++) {
        pks_signature written = round < G_N_ELEMENTS(edges) ? edges[round] : random_signature(random), read;
        uint8_t bytes[PKS_SIGNATURE_BYTES], damaged[PKS_SIGNATURE_BYTES];
        pks_signature_write(bytes, &written);
        g_assert_cmphex(pks_sum_bytes(bytes, sizeof bytes), ==, 0xffff);
        g_assert_true(pks_signature_read(bytes, &read));
        g_assert_true(memcmp(&read, &written, sizeof written) == 0);

        for (uint32_t bit = 0; bit < 8 * PKS_SIGNATURE_BYTES; bit++) {
            memcpy(damaged, bytes, sizeof bytes);
            flip(damaged, bit);
            g_assert_false(pks_signature_read(damaged, &read));
            g_assert_true(pks_signature_repair(damaged, PKS_ANY_RUN, &read));
            g_assert_true(memcmp(&read, &written, sizeof written) == 0);
        }
    }
}

static void test_other_bytes_are_no_signature(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    uint8_t bytes[PKS_SIGNATURE_BYTES];
    pks_signature read;
    for (int fill = 0; fill < 256; fill++) {
        memset(bytes, fill, sizeof bytes);
        g_assert_false(pks_signature_read(bytes, &read));
    }
    for (int round = 0; round < 200000; round++) {
        for (size_t i = 0; i < sizeof bytes; i += 2)
            pks_store16(bytes + i, (uint16_t)g_rand_int(random));
        g_assert_false(pks_signature_read(bytes, &read));
    }
}

static pks_frame *signed_frame(const char *layers, uint32_t size)
{
    pks_stack stack;
    g_assert_true(pks_stack_parse(layers, &stack, NULL));
    pks_frame *frame = pks_frame_build(&stack, &(pks_edits){.size = size}, NULL);
    pks_signature_write(frame->bytes + size - PKS_SIGNATURE_BYTES, &(pks_signature){7, 3, 0, 1, 42, 1000});
    return frame;
}

static pks_frame_health health(const uint8_t *bytes, uint32_t size, pks_sum_recipe *recipe)
{
    pks_signature signature;
    pks_signature_place place = {0};
    g_assert_true(pks_signature_find(bytes, size, PKS_ANY_RUN, &signature, &place));
    g_assert_cmpuint(signature.sequence, ==, 42);
    return place.was_repaired ? PKS_FRAME_CORRUPTED
                              : pks_frame_check(bytes, place.offset, recipe, &(uint64_t){0});
}

static void test_every_flipped_payload_bit_is_seen(void)
{
    static const char *const stacks[] = {
        "eth/ip/udp",
        "eth/vlan/vlan/ip/tcp",
        "eth/ipv6/udp",
        "eth/ip/icmp",
        "eth/ipv6/icmpv6",
        "eth/ipv6/hopopts/tcp",
        "eth/ip/udp/vxlan/eth/ip/udp",
    };
    pks_sum_recipe recipe = {0}; /* shared, as by a replay's different frames */
    for (size_t i = 0; i < G_N_ELEMENTS(stacks); i++) {
        for (uint32_t size = 120; size < 300; size += 43) {
            g_autoptr(pks_frame) frame = signed_frame(stacks[i], size);
            g_assert_cmpint(health(frame->bytes, size, &recipe), ==, PKS_FRAME_INTACT);
            for (uint32_t bit = frame->layout.payload.start * 8; bit < size * 8; bit++) {
                flip(frame->bytes, bit);
                g_assert_cmpint(health(frame->bytes, size, &recipe), ==, PKS_FRAME_CORRUPTED);
                flip(frame->bytes, bit);
            }
            /* The recipe alone must pass it, or every frame would be dissected. */
            g_assert_true(pks_frame_confirms_repair(frame->bytes, size - PKS_SIGNATURE_BYTES));
        }
    }
}

static void test_a_payload_with_no_checksum_is_unchecked(void)
{
    pks_sum_recipe recipe = {0};
    g_autoptr(pks_frame) bare = signed_frame("eth", 60);
    g_assert_cmpint(health(bare->bytes, 60, &recipe), ==, PKS_FRAME_UNCHECKED);
    g_autoptr(pks_frame) udp = signed_frame("eth/ip/udp", 60);
    pks_store16(udp->bytes + 40, 0);
    g_assert_cmpint(health(udp->bytes, 60, &recipe), ==, PKS_FRAME_UNCHECKED);
    udp->bytes[22] ^= 1; /* the TTL, which the header's own sum covers */
    g_assert_cmpint(health(udp->bytes, 60, &recipe), ==, PKS_FRAME_CORRUPTED);
}

static void test_it_is_found_before_padding_and_trailers(void)
{
    pks_sum_recipe recipe = {0};
    uint8_t longer[300] = {0};
    g_autoptr(pks_frame) untagged = signed_frame("eth", 56);
    memcpy(longer, untagged->bytes, 56);
    g_assert_cmpint(health(longer, 60, &recipe), ==, PKS_FRAME_UNCHECKED);

    g_autoptr(pks_frame) udp = signed_frame("eth/ip/udp", 200);
    memset(longer, 0x5a, sizeof longer);
    memcpy(longer, udp->bytes, 200);
    g_assert_cmpint(health(longer, 213, &recipe), ==, PKS_FRAME_INTACT);
    longer[190] ^= 4;
    g_assert_cmpint(health(longer, 213, &recipe), ==, PKS_FRAME_CORRUPTED);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/signature/batch", test_a_batch_is_signed_as_each_frame_would_be);
    g_test_add_func("/signature/format", test_format_is_as_documented);
    g_test_add_func("/signature/repair", test_every_flipped_bit_is_found_and_repaired);
    g_test_add_func("/signature/foreign", test_other_bytes_are_no_signature);
    g_test_add_func("/inspect/payload-bits", test_every_flipped_payload_bit_is_seen);
    g_test_add_func("/inspect/unchecked", test_a_payload_with_no_checksum_is_unchecked);
    g_test_add_func("/inspect/padding", test_it_is_found_before_padding_and_trailers);
    return g_test_run();
}
