#include "frame/describe.h"
#include "frame/turn.h"
#include "frames.h"
#include "proto/table.h"

static const char *const STREAMS[] = {
    "eth/ip/udp",
    "eth/vlan/vlan/ip/tcp tcp.options=020405b4 payload=text:odd",
    "eth/ip/icmp ip.options=830704c6130009",
    "eth/ip/icmp icmp.type=timestamp",
    "eth/ipv6/hopopts/routing/fraghdr/dstopts/udp ipv6.routing.segleft=1 size=161 payload=random",
    "eth/ipv6/icmpv6 size=99 payload=inc",
    "eth/ip/udp/vxlan/eth/snap/ip/tcp size=171 payload=random",
    "eth/ip/gre/mpls/ipv6/udp gre.flags.checksum=1 gre.key=5 size=131 payload=random",
    "eth/ipv6/udp/geneve/ip/tcp geneve.options=01020300",
    "eth/ip/udp/rtp/rtpext rtp.csrc.item=01020304 rtp.hdr_ext=05060708",
    "eth/ip/igmp igmp.qrv=2 igmp.saddr=198.18.0.9",
    "eth/ip/igmp igmp.record_type=allow igmp.saddr=198.18.0.9",
    "eth/ipv6/ra/prefix/mtu/srclink",
    "eth/ipv6/rs",
    "eth/ipv6/redirect/targetlink",
    "eth/ip/dhcp",
    "eth/ip/dns",
    "eth/ip/ntp",
    "eth/ip/vrrp",
    "eth/ip/vrrp vrrp.version=3",
    "eth/ipv6/ah/vrrp vrrp.ipv6_addr=fe80::7+2001:2::7",
    "eth/ip/ah/ip/udp ah.icv=01020304",
    "eth/ip/icmp icmp.type=3",
    "eth/pppoe/ip/udp",
    "eth/mpls/pwethcw/eth/vlan/ipv6/udp",
    "eth/ip/gtp/ip/tcp gtp.ext_hdr.pdu_ses_con.qos_flow_id=9",
    "eth/ip/erspan/eth/nsh/ipv6/udp nsh.context=01020300",
    "eth/lldp lldp.tlvs=0a0268690000",
    "eth/lacp",
    "eth/stp",
    "eth/arp",
    "eth/pfc",
};

static bool sums_are_right(const pks_layout *layout, const uint8_t *bytes)
{
    for (size_t i = 0; i < layout->sum_count; i++)
        if (!pks_sum_is_right(&layout->sums[i], bytes))
            return false;
    return true;
}

static pks_place place_of(const pks_frame *frame, const char *key)
{
    pks_field_ref ref;
    pks_place place;
    g_assert_true(pks_field_ref_parse(key, &ref, NULL));
    g_assert_true(pks_layout_locate(&frame->layout, frame->bytes, &ref, &place));
    return place;
}

static uint64_t value_of(const pks_frame *frame, const char *key)
{
    return (uint64_t)pks_bits_get(frame->bytes, place_of(frame, key));
}

static void test_tables(void)
{
    for (const pks_proto *const *proto = pks_protos(); *proto; proto++) {
        g_assert_cmpuint((*proto)->field_count, <=, PKS_MAX_FIELDS);
        for (size_t i = 0; i < (*proto)->field_count; i++) {
            const pks_field *field = &(*proto)->fields[i];
            g_assert_true(pks_field_find(field->name) == field);
            g_assert_true(!field->default_from || pks_field_find(field->default_from));
            g_assert_true(field->forms ? (*proto)->forms != NULL
                                       : field->bit_offset + field->bit_width <= (*proto)->header_bytes * 8);
            uint32_t sum_offset = (*proto)->crc.compute ? (*proto)->crc.offset : (*proto)->checksum.offset;
            if (field->role == PKS_ROLE_CHECKSUM)
                g_assert_cmpuint(field->bit_offset, ==, sum_offset * 8);
        }
    }
}

/* libnet makes these messages, so nothing else keeps the defaults that their tables show true. */
static void test_composed_defaults(void)
{
    static const char *const stacks[] = {"eth/ip/dhcp", "eth/ip/dns", "eth/ip/ntp",
                                         "eth/stp",     "eth/lldp",   "eth/lacp"};
    for (size_t s = 0; s < G_N_ELEMENTS(stacks); s++) {
        g_autoptr(pks_frame) frame = build_from_line(stacks[s]);
        const pks_proto *proto = frame->layout.layers[frame->layout.layer_count - 1].proto;
        for (const pks_field *field = proto->fields; field < proto->fields + proto->field_count; field++) {
            pks_place place = place_of(frame, field->name);
            pks_u128 value = 0;
            if (field->kind == PKS_KIND_BYTES) {
                g_autoptr(GBytes) bytes = pks_field_parse_bytes(field, field->default_text, NULL);
                size_t size = g_bytes_get_size(bytes);
                assert_same_bytes(frame->bytes + place.bit_offset / 8, size, g_bytes_get_data(bytes, NULL),
                                  size);
            } else if (field->role == PKS_ROLE_PLAIN && !field->default_from) {
                g_assert_true(!field->default_text ||
                              pks_field_parse(field, field->default_text, &value, NULL));
                g_assert_cmpuint(value_of(frame, field->name), ==, (uint64_t)value);
            }
        }
    }
}

static void test_dissect_finds_what_was_built(void)
{
    for (size_t s = 0; s < G_N_ELEMENTS(STREAMS); s++) {
        g_autoptr(pks_frame) frame = build_from_line(STREAMS[s]);
        pks_layout found;
        pks_dissect(frame->bytes, frame->layout.size, &found);
        g_assert_cmpuint(found.layer_count, ==, frame->layout.layer_count);
        for (size_t i = 0; i < found.layer_count; i++) {
            g_assert_true(found.layers[i].proto == frame->layout.layers[i].proto);
            g_assert_cmpuint(found.layers[i].header.end, ==, frame->layout.layers[i].header.end);
        }
        g_assert_cmpuint(found.length_count, ==, frame->layout.length_count);
        g_assert_cmpuint(found.sum_count, ==, frame->layout.sum_count);
        g_assert_true(sums_are_right(&found, frame->bytes));
    }
}

static void test_layout_is_as_built(void)
{
    g_autoptr(pks_frame) frame =
        build_from_line("eth/ip/udp eth.type=1 ip.len=21 ip.proto=6 ip.checksum=7 size=100");
    g_assert_cmpuint(frame->layout.layer_count, ==, 3);
    g_assert_cmpuint(frame->layout.payload.start, ==, 42);
    g_assert_cmpuint(frame->layout.payload.end, ==, 100);
    g_assert_cmpuint(frame->layout.length_count, ==, 1);
    g_assert_cmpuint(frame->layout.sum_count, ==, 1);
    g_assert_cmpuint(value_of(frame, "ip.len"), ==, 21);
    g_assert_cmpuint(value_of(frame, "ip.checksum"), ==, 7);
    g_assert_cmpuint(value_of(frame, "udp.length"), ==, 66);
}

static void test_payload_prefix(void)
{
    static const char *const payloads[] = {"random", "inc", "text:abc", "tone:440"};
    for (size_t i = 0; i < G_N_ELEMENTS(payloads); i++) {
        g_autofree char *small_line = g_strconcat("eth size=61 payload=", payloads[i], NULL);
        g_autofree char *large_line = g_strconcat("eth size=999 payload=", payloads[i], NULL);
        g_autoptr(pks_frame) small = build_from_line(small_line), large = build_from_line(large_line);
        assert_same_bytes(small->bytes, 61, large->bytes, 61);
    }
}

static void test_patch_equals_full_sums(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t s = 0; s < G_N_ELEMENTS(STREAMS); s++) {
        g_autoptr(pks_frame) frame = build_from_line(STREAMS[s]);
        uint32_t size = frame->layout.size;
        for (int round = 0; round < 2000; round++) {
            uint32_t width = (uint32_t)g_rand_int_range(random, 1, 65);
            pks_place place = {(uint32_t)g_rand_int_range(random, 0, (int)(size * 8 - width + 1)), width};
            pks_u128 value = round % 3 ? (uint64_t)g_rand_int(random) << 32 | g_rand_int(random) : 0;
            pks_layout pinned = frame->layout;
            pks_layout_pin(&pinned, place);
            g_autofree uint8_t *full = g_memdup2(frame->bytes, size);
            pks_bits_set(full, place, value);
            pks_layout_fix_sums(&pinned, full);
            pks_layout_patch(&frame->layout, frame->bytes, place, value);
            assert_same_bytes(frame->bytes, size, full, size);
            pks_layout_fix_sums(&frame->layout, frame->bytes);
        }
    }
}

static void test_sums_of_zero(void)
{
    g_autoptr(pks_frame) udp = build_from_line("eth/ip/udp");
    g_autofree char *line =
        g_strdup_printf("eth/ip/udp byte@42:2=%u", (unsigned)value_of(udp, "udp.checksum"));
    g_autoptr(pks_frame) summing_to_zero = build_from_line(line);
    g_assert_cmpuint(value_of(summing_to_zero, "udp.checksum"), ==, 0xffff);

    g_autoptr(pks_frame) none = build_from_line("eth/ip/udp udp.checksum=0");
    g_autoptr(pks_frame) edited = edit_from_line(none->bytes, 60, "ip.src=198.18.3.4 size=99");
    g_assert_cmpuint(value_of(edited, "udp.checksum"), ==, 0);
    g_assert_cmpuint(value_of(edited, "udp.length"), ==, 65);

    g_autoptr(pks_frame) echo = build_from_line("eth/ip/icmp icmp.type=0 icmp.seq=1");
    pks_layout_patch(&echo->layout, echo->bytes, place_of(echo, "icmp.seq"), 0);
    g_assert_cmpuint(value_of(echo, "icmp.checksum"), ==, 0xffff);
}

/* Editing the frame that `before` builds gives the one that `after` builds. */
static void check_edit(const char *before, const char *edits, const char *after)
{
    g_autoptr(pks_frame) original = build_from_line(before), expected = build_from_line(after);
    g_autoptr(pks_frame) edited = edit_from_line(original->bytes, original->layout.size, edits);
    assert_same_bytes(edited->bytes, edited->layout.size, expected->bytes, expected->layout.size);
}

static void test_edits(void)
{
    const char *unfinished = "eth/ip/tcp tcp.checksum=0x1234 ip.len=0 ip.checksum=0 size=2000";
    check_edit(unfinished, "", unfinished);
    check_edit(unfinished, "vlan.id=5", unfinished);
    check_edit(unfinished, "checksums=fix", "eth/ip/tcp size=2000");
    check_edit(unfinished, "ip.ttl=9", "eth/ip/tcp size=2000 ip.ttl=9");
    check_edit(unfinished, "ip.ttl=9 checksums=keep",
               "eth/ip/tcp tcp.checksum=0x1234 ip.len=0 ip.checksum=0 size=2000 ip.ttl=9");
    check_edit("eth/ip/udp payload=text:a eth.padding=ffffff", "ip.src=198.18.0.7",
               "eth/ip/udp payload=text:a eth.padding=ffffff ip.src=198.18.0.7");
    check_edit("eth/ip/udp payload=text:a eth.padding=ffffff", "size=46",
               "eth/ip/udp payload=hex:61000000 size=46");
    check_edit(
        "eth/ip/gre/ip/tcp gre.flags.checksum=1 payload=text:abc", "ip.options#2=01 tcp.options=0101010101",
        "eth/ip/gre/ip/tcp gre.flags.checksum=1 payload=text:abc ip.options#2=01 tcp.options=0101010101");
    check_edit("eth/ip/dns", "dns.qry.name=a.example dns.qry.type=mx",
               "eth/ip/dns dns.qry.name=a.example dns.qry.type=mx");
    check_edit("eth/ipv6/routing/udp ipv6.routing.srh.addr=2001:2::7", "ipv6.routing.segleft=1",
               "eth/ipv6/routing/udp ipv6.routing.srh.addr=2001:2::7 ipv6.routing.segleft=1");
    check_edit("eth/ip/gre size=38", "gre.flags.checksum=1", "eth/ip/gre size=38 byte@34=0x80");
    check_edit("eth/ip/vrrp", "vrrp.ip_addr=198.18.0.7+198.18.0.8",
               "eth/ip/vrrp vrrp.ip_addr=198.18.0.7+198.18.0.8");
    check_edit("eth/ipv6/vrrp", "vrrp.ipv6_addr=fe80::7+fe80::8",
               "eth/ipv6/vrrp vrrp.ipv6_addr=fe80::7+fe80::8");
    check_edit("eth/ip/dns", "payload=inc size=60", "eth/ip/udp udp.dstport=53 payload=inc size=60");
}

static void test_swap(void)
{
#define TURNED "eth.dst=02:00:00:00:00:01 eth.src=02:00:00:00:00:02 ip.src=198.19.0.1 ip.dst=198.18.0.1 "
    check_edit("eth/ip/tcp", "swap=yes", "eth/ip/tcp " TURNED "tcp.srcport=49185 tcp.dstport=49184");
    check_edit("eth/ip/udp", "swap=yes udp.dstport=7",
               "eth/ip/udp " TURNED "udp.srcport=49185 udp.dstport=7");
    check_edit("eth/ip/udp/geneve/ipv6/udp", "swap=yes",
               "eth/ip/udp/geneve/ipv6/udp " TURNED "ipv6.src=2001:2:0:1::1 ipv6.dst=2001:2::1 "
               "udp.srcport#2=49185 udp.dstport#2=49184");
    check_edit("eth/ip/udp ip.dst=233.252.0.1", "swap=yes", "eth/ip/udp ip.dst=233.252.0.1");
    check_edit("eth/arp", "swap=yes", "eth/arp");
}

static void test_partial_sums(void)
{
    g_autoptr(pks_frame) whole = build_from_line("eth/ip/udp size=1000 payload=random");
    g_autoptr(pks_frame) expected = build_from_line("eth/ip/udp size=1000 payload=random ip.src=198.18.7.9");
    g_autoptr(pks_frame) clipped = edit_from_line(whole->bytes, 96, "ip.src=198.18.7.9");
    assert_same_bytes(clipped->bytes, 96, expected->bytes, 96);
    g_assert_true(clipped->layout.sums[0].is_partial);

    pks_bits_set(whole->bytes, place_of(whole, "ip.len"), 500);
    pks_bits_set(whole->bytes, place_of(whole, "ip.flags.mf"), 1);
    g_autoptr(pks_frame) first = edit_from_line(whole->bytes, 514, "ip.src=198.18.7.9");
    assert_same_bytes(first->bytes + 34, 480, expected->bytes + 34, 480);
    g_assert_true(pks_sum_is_right(&first->layout.sums[1], first->bytes));

    pks_bits_set(whole->bytes, place_of(whole, "ip.frag_offset"), 60);
    g_autoptr(pks_frame) later = edit_from_line(whole->bytes, 514, "ip.src=198.18.7.9 udp.srcport=1");
    assert_same_bytes(later->bytes + 34, 480, whole->bytes + 34, 480);
}

/* Turning a frame round swaps the source with the next hop, which its pseudo-header does not hold. */
static void test_reflection_keeps_sums(void)
{
    static const char *const lines[] = {"eth/ipv6/routing/ah/udp", "eth/ipv6/routing/vrrp"};
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        g_autofree char *line =
            g_strconcat(lines[i], " ipv6.routing.segleft=1 ipv6.routing.srh.addr=2001:2::7", NULL);
        g_autoptr(pks_frame) frame = build_from_line(line);
        uint64_t destination = value_of(frame, "ipv6.dst");
        pks_turn_frame((uint8_t[6]){2}, frame->bytes, frame->layout.size);
        g_assert_cmpuint(value_of(frame, "ipv6.src"), ==, destination);
        g_assert_true(sums_are_right(&frame->layout, frame->bytes));
    }
}

/* A valid frame with a few bytes and perhaps its size changed, in a block of exactly that size. */
static uint8_t *mutate(GRand *random, const pks_frame *frame, uint32_t *size)
{
    uint32_t whole = frame->layout.size;
    *size = g_rand_int_range(random, 0, 3) ? whole : (uint32_t)g_rand_int_range(random, 1, (int)whole + 20);
    uint8_t *bytes = memcpy(g_malloc0(*size), frame->bytes, MIN(*size, whole));
    for (int changes = g_rand_int_range(random, 0, 5); changes > 0; changes--) {
        uint8_t *byte = &bytes[g_rand_int(random) % *size];
        *byte = (uint8_t)(g_rand_boolean(random) ? g_rand_int(random) : *byte ^ 1u << g_rand_int(random) % 8);
    }
    return bytes;
}

static int rounds(int usual)
{
    return g_test_thorough() ? 30 * usual : usual;
}

static void test_describe_round_trip(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (size_t s = 0; s < G_N_ELEMENTS(STREAMS); s++) {
        g_autoptr(pks_frame) frame = build_from_line(STREAMS[s]);
        for (int round = 0; round < rounds(300); round++) {
            uint32_t size;
            g_autofree uint8_t *bytes = mutate(random, frame, &size);
            g_auto(GStrv) words = pks_frame_describe(bytes, size);
            g_autoptr(pks_frame) rebuilt = build_from_words(words);
            if (pks_frame_size_is_buildable(size))
                assert_same_bytes(rebuilt->bytes, rebuilt->layout.size, bytes, size);
        }
    }
}

static void check_within(const pks_layout *layout)
{
    g_assert_cmpuint(layout->payload.start, <=, layout->payload.end);
    g_assert_cmpuint(layout->payload.end, <=, layout->size);
    for (const pks_sum *sum = layout->sums; sum < layout->sums + layout->sum_count; sum++) {
        g_assert_cmpuint(sum->offset + 2, <=, sum->covered.end);
        g_assert_cmpuint(MAX(sum->covered.end, MAX(sum->pseudo[0].end, sum->pseudo[1].end)), <=,
                         layout->size);
    }
}

static void test_any_bytes_are_safe(void)
{
    static const char *const edits[] = {
        "checksums=fix",
        "ip.src=198.18.0.7 payload=random",
        "size=500",
        "size=500 checksums=known",
        "sign=yes",
        "pop=vlan,mpls,gre,gtp,vxlan,pppoe,nsh push=mpls,vlan",
        "swap=yes map=0.0.0.0/1=128.0.0.0/1,::/1=8000::/1 rtp.seq=1 checksums=fix",
        ("gtp.ext_hdr=01000000 lldp.tlvs=0000 ip.options=01 "
         "igmp.saddr=198.18.0.1 dns.qry.name=a.b gre.key=1 eth.padding=01")};
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (size_t s = 0; s < G_N_ELEMENTS(STREAMS); s++) {
        g_autoptr(pks_frame) frame = build_from_line(STREAMS[s]);
        for (int round = 0; round < rounds(1000); round++) {
            uint32_t size;
            g_autofree uint8_t *bytes = mutate(random, frame, &size);
            pks_frame_summary summary;
            pks_frame_summarise(bytes, size, &summary);
            g_autoptr(GError) refusal = NULL;
            g_autoptr(pks_frame) edited =
                try_edit(bytes, size, edits[(size_t)round % G_N_ELEMENTS(edits)], &refusal);
            g_assert_true(!edited != !refusal);
            if (!edited)
                continue;
            check_within(&edited->layout);
            for (const pks_sum *sum = edited->layout.sums;
                 sum < edited->layout.sums + edited->layout.sum_count; sum++)
                g_assert_true(sum->is_partial || pks_sum_is_right(sum, edited->bytes));
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/frame/tables", test_tables);
    g_test_add_func("/frame/composed-defaults", test_composed_defaults);
    g_test_add_func("/frame/dissect-finds-what-was-built", test_dissect_finds_what_was_built);
    g_test_add_func("/frame/layout-is-as-built", test_layout_is_as_built);
    g_test_add_func("/frame/payload-prefix", test_payload_prefix);
    g_test_add_func("/frame/patch-equals-full-sums", test_patch_equals_full_sums);
    g_test_add_func("/frame/sums-of-zero", test_sums_of_zero);
    g_test_add_func("/frame/edits", test_edits);
    g_test_add_func("/frame/swap", test_swap);
    g_test_add_func("/frame/partial-sums", test_partial_sums);
    g_test_add_func("/frame/reflection-keeps-sums", test_reflection_keeps_sums);
    g_test_add_func("/frame/describe-round-trip", test_describe_round_trip);
    g_test_add_func("/frame/any-bytes-are-safe", test_any_bytes_are_safe);
    return g_test_run();
}
