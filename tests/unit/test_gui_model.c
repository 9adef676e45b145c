/* What the GUI makes of typed bytes, pasted dumps and the core's messages. None of it needs a window. */
#include "model/byte_edits.h"
#include "model/hex_text.h"
#include "model/layer_edits.h"
#include "model/stream_edits.h"
#include "model/stream_frame.h"
#include "model/wording.h"

static pks_frame *frame_of(GuiDocument *document)
{
    bool varies;
    g_autoptr(GError) error = NULL;
    pks_frame *frame =
        gui_stream_frame(gui_document_plan(document), gui_document_stream(document), 0, &varies, &error);
    g_assert_no_error(error);
    return frame;
}

static bool is_in_checksum(const pks_layout *layout, uint32_t offset)
{
    for (size_t i = 0; i < layout->sum_count; i++)
        if (offset - layout->sums[i].offset < 2)
            return true;
    return false;
}

/* The MACs are given, since their defaults follow other fields. */
static void test_typed_bytes_stand_and_no_others_change(void)
{
    static const char *const streams[] = {
        "eth/ip/udp",
        "eth/vlan/ip/tcp size=200 payload=random tcp.flags.syn=1 ip.dsfield.dscp=46",
        "eth/ipv6/udp size=9000 ipv6.src=2001:2::/112 byte@70:4=7",
        "eth/mpls/ip/udp size=100..1000 payload=inc",
        "eth/ip/udp payload=text:abc",
        "eth/arp arp.src.hw_mac=02:00:00:00:00:08",
        "eth/ip/udp/rtp size=214",
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t round = 0; round < 40 * G_N_ELEMENTS(streams); round++) {
        g_autofree char *line = g_strconcat(streams[round % G_N_ELEMENTS(streams)],
                                            " eth.dst=02:00:00:00:00:09 eth.src=02:00:00:00:00:08", NULL);
        g_auto(GStrv) words = g_strsplit(line, " ", -1);
        g_autoptr(GuiDocument) document = gui_document_new();
        pks_plan *plan = pks_plan_new();
        g_assert_true(pks_plan_add_words(plan, (const char *const *)words, NULL, NULL));
        gui_document_reset(document, plan, NULL);
        for (int edit = 0; edit < 4; edit++) {
            g_autoptr(pks_frame) before = frame_of(document);
            uint32_t size = before->layout.size, count = (uint32_t)g_rand_int_range(random, 1, 5);
            uint32_t offset = (uint32_t)g_rand_int_range(random, 0, (int)(MIN(size, 120) - count + 1));
            uint32_t value = g_rand_int(random);
            g_autoptr(GBytes) typed = g_bytes_new(&value, count);
            g_autoptr(pks_frame) wanted = gui_bytes_overwrite(document, before, offset, typed, NULL);
            g_autoptr(pks_frame) after = frame_of(document);
            g_autofree char *command = pks_plan_to_command_line(gui_document_plan(document));
            g_assert_cmpint(memcmp(wanted->bytes + offset, &value, count), ==, 0);
            g_assert_cmpuint(after->layout.size, ==, size);
            for (uint32_t at = 0; at < size; at++)
                if (after->bytes[at] != wanted->bytes[at] &&
                    (at - offset < count || !is_in_checksum(&after->layout, at)))
                    g_test_fail_printf("byte %u, after %u at %u: %.400s", at, count, offset, command);
        }
    }
}

static void test_dumps(void)
{
    static const char *const dumps[] = {
        "303132333435363738396162636465666162",
        "30:31:32:33:34:35:36:37:38:39:61:62:63:64:65:66:61:62\r\n",
        "\\x30\\x31\\x32\\x33 0x34, 0x35, 36373839\n61-62-63-64-65-66 6162",
        "0000   30 31 32 33 34 35 36 37 38 39 61 62 63 64 65 66   0123456789abcdef\r\n0010   61 62         "
        "ab\r\n",
        "\t0x0000:  3031 3233 3435 3637 3839 6162 6364 6566\n\t0x0010:  6162\n",
        "00000000: 3031 3233 3435 3637 3839 6162 6364 6566  0123456789abcdef\n00000010: 6162                 "
        "ab\n",
        ("00000000  30 31 32 33 34 35 36 37  38 39 61 62 63 64 65 66  |0123456789abcdef|\n"
         "00000010  61 62             |ab|\n00000012\n"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(dumps); i++) {
        g_autoptr(GBytes) bytes = gui_hex_parse(dumps[i], NULL);
        g_assert_nonnull(bytes);
        g_autoptr(GBytes) meant = g_bytes_new_static("0123456789abcdefab", 18);
        g_assert_true(g_bytes_equal(bytes, meant));
    }
    g_assert_null(gui_hex_parse("0000  30 31\n0020  32\n", NULL));
    g_assert_null(gui_hex_parse("0010  30 31 32\n0013  33\n", NULL));
    g_assert_null(gui_hex_parse("30 3", NULL));
}

static void test_messages(void)
{
    static const char *const cases[][3] = {
        {"service a has no committed rate; add one such as cir=100M",
         "Service a has no committed rate; add one such as “Committed rate” = 100M", "cir"},
        {"stdin:3: --duration: 'rate=5 --count' is no time", "“Duration”: 'rate=5 --count' is no time",
         "--duration"},
        {"stream size: ip.ttl: too large", "Stream size: “IPv4 Time to live”: too large", "ip.ttl"},
        {"cannot open /tmp/rate=1/y1564.pcap; run dpdk-devbind.py --bind=vfio-pci",
         "Cannot open /tmp/rate=1/y1564.pcap; run dpdk-devbind.py --bind=vfio-pci", NULL},
        {"it fell short; run 'pktsmith doctor -i eth2', or wait",
         "It fell short; run “Doctor” on eth2, or wait", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *sentence = gui_sentence(cases[i][0]), *key = gui_message_key(cases[i][0]);
        g_assert_cmpstr(sentence, ==, cases[i][1]);
        g_assert_cmpstr(key, ==, cases[i][2]);
    }
}

static GuiDocument *document_of(const char *stream)
{
    g_auto(GStrv) words = g_strsplit(stream, " ", -1);
    pks_plan *plan = pks_plan_new();
    g_assert_true(pks_plan_add_words(plan, (const char *const *)words, NULL, NULL));
    GuiDocument *document = gui_document_new();
    gui_document_reset(document, plan, NULL);
    return document;
}

static void test_a_new_layer_finds_its_place(void)
{
    static const char *const cases[][4] = {
        {"eth/ip/udp", "vlan", "eth/vlan/ip/udp", NULL},
        {"eth/ip", "dns", "eth/ip/dns", NULL},
        {"eth/ip/udp udp.srcport=7", "tcp", "eth/ip/tcp", "UDP"},
        {"eth/ip/udp/rtp", "ospf", "eth/ip/ospf", "UDP, RTP"},
        {"eth/vlan/ip/udp", "arp", "eth/vlan/arp", "IPv4, UDP"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GuiDocument) document = document_of(cases[i][0]);
        g_autofree char *replaced = NULL;
        g_assert_true(gui_layers_add(document, pks_proto_find(cases[i][1]), &replaced, NULL));
        g_assert_cmpstr(gui_document_stream(document)->source, ==, cases[i][2]);
        g_assert_cmpuint(gui_document_stream(document)->settings->len, ==, 0);
        g_assert_cmpstr(replaced, ==, cases[i][3]);
    }
}

static void test_only_an_untouched_stream_follows_the_kind_of_run(void)
{
    static const char *const cases[][3] = {
        {"eth/ip/udp", "1514", NULL}, {"eth/ip/udp size=1514", "1514", "1514"}, {"eth/ip/tcp", NULL, NULL}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GuiDocument) document = document_of(cases[i][0]);
        gui_streams_set_command(document, "test");
        g_assert_cmpstr(pks_entries_get(gui_document_stream(document)->settings, "size"), ==, cases[i][1]);
        gui_streams_set_command(document, "stamp");
        gui_streams_set_command(document, "send");
        g_assert_cmpstr(pks_entries_get(gui_document_stream(document)->settings, "size"), ==, cases[i][2]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/gui/typed-bytes-stand-and-no-others-change",
                    test_typed_bytes_stand_and_no_others_change);
    g_test_add_func("/gui/dumps", test_dumps);
    g_test_add_func("/gui/messages", test_messages);
    g_test_add_func("/gui/a-new-layer-finds-its-place", test_a_new_layer_finds_its_place);
    g_test_add_func("/gui/only-an-untouched-stream-follows-the-kind-of-run",
                    test_only_an_untouched_stream_follows_the_kind_of_run);
    return g_test_run();
}
