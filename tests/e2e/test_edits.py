"""The one right result of each edit of a capture: fields, push=, pop=, map=, unique= and oversize=segment."""

import json
import random
import struct

import pytest
from carried_frames import (
    A6,
    B6,
    DATA,
    ENDS,
    FRAMES,
    INNER,
    INNER6,
    LLDP,
    TCP,
    A,
    B,
    address,
    datagram,
    gtp,
    icmp_error,
    ip,
    labelled,
    neighbour_solicitation,
    pppoe,
    summed,
    typed,
)  # fmt: skip
from made_captures import MAC_A, MAC_B, arp, ethernet, packet, spaced, tcp, udp, udp_packet
from support import WHATEVER_THE_RATE, pktsmith, read_pcap, tshark, write_pcap

NEW = "198.19.9.9"


def edit_and_warnings(frames, *words):
    done = pktsmith("build", write_pcap("in.pcap", spaced(frames)), *words, "--json", "-o", "out.pcap")
    warnings = [text.removeprefix("in.pcap: ") for text in json.loads(done.stdout)["warnings"]]
    return [frame for _, frame in read_pcap("out.pcap")], warnings


def edit(frames, *words):
    return edit_and_warnings(frames, *words)[0]


def refusal(frames, *words):
    return pktsmith("build", write_pcap("in.pcap", spaced(frames)), *words, "-o", "out.pcap", status=2).stderr


def test_a_guess_changes_no_byte():
    """Pseudowires whose MACs start as IP does, and other traffic on the tunnels' ports."""
    rng = random.Random(1)
    macs = [
        struct.pack(">BBH", first, 0, length) + bytes(2)
        for first in (0x45, 0x46, 0x60)
        for length in (80, 142)
    ]
    carried = [ethernet(INNER, destination=mac) for mac in macs] + [typed(0x9999, DATA, mac) for mac in macs]
    carried += [bytes([rng.choice([0, 0x45, 0x60])]) + rng.randbytes(rng.randrange(200)) for _ in range(2000)]
    assert edit([labelled(one) for one in carried], "mpls.label=200") == [
        labelled(one, 200) for one in carried
    ]

    others = [
        (port, rng.randbytes(100)) for port in (2152, 4754, 4789, 4790, 5004, 6081, 6635) for _ in range(300)
    ]
    frames = [ethernet(datagram(*other)) for other in others]
    assert edit(frames, f"ip.src={NEW}") == [ethernet(datagram(*other, (NEW, ENDS[1]))) for other in others]


def test_data_is_not_taken_for_a_hidden_packet():
    """Text between runs of zeros and small numbers, as RPC has, is the nearest thing to an IPv6 header."""
    rng = random.Random(4)
    words = [bytes(4), bytes(4), b"\0\0\0\1", b"\0\0\0(", b"cell", b"a.b\0", b" \0\0\0", b"`\0\0\0"]
    frames = [
        ethernet(datagram(7000, b"".join(rng.choices(words, k=rng.randrange(10, 40))))) for _ in range(3000)
    ]
    assert {len(frame) for frame in edit(frames, "size=60")} == {60}
    assert "the IP packet behind" in refusal([ethernet(datagram(7000, bytes(8) + INNER6))], "size=60")


def test_fields_are_found_behind_the_carriers_layers():
    def wrapped(inner):
        pseudowires = [
            labelled(word + ethernet(inner, destination=b"E" + bytes(5))) for word in (b"", bytes(4))
        ]
        sessions = [pppoe(0x21, inner), pppoe(0x21, inner, 1)]
        return pseudowires + sessions, [
            gtp(inner),
            icmp_error(inner),
            icmp_error(inner[:28]),
        ]

    before, after = wrapped(INNER), wrapped(udp_packet(100, source=NEW))
    assert edit_and_warnings(before[0], f"ip.src={NEW}") == (after[0], [])
    assert edit_and_warnings(before[1], f"ip.src#2={NEW}") == (after[1], [])
    assert edit(before[1][:1], "size=100") == [gtp(udp_packet(22))]


def test_a_new_group_gets_its_mac():
    def to_group(number):
        mac = bytes.fromhex("01005e7c00") + bytes([number])
        return ethernet(udp_packet(100, destination=f"233.252.0.{number}"), destination=mac)

    assert edit([to_group(1)], "ip.dst=233.252.0.77") == [to_group(77)]
    assert edit([to_group(1), ethernet(INNER)], "ip.dst=233.252.0.7,233.252.0.8") == [
        to_group(7),
        to_group(8),
    ]
    assert edit([to_group(1)], "map=233.252.0.1=233.252.0.9") == [to_group(9)]
    assert edit([to_group(1)], "ip.dst=233.252.0.7", f"eth.dst={MAC_B.hex(':')}") == [MAC_B + to_group(7)[6:]]


def test_naming_a_field_of_rtp_finds_it_on_any_port():
    def voice(sequence):
        return ethernet(datagram(30000, struct.pack(">BBHII", 0x80, 8, sequence, 160, 5) + DATA))

    others = [ethernet(datagram(30001, b"\x80\xc8" + DATA)), ethernet(datagram(443, b"\x80\x08" + DATA))]
    assert edit_and_warnings([voice(9), voice(9), *others], "rtp.seq=0+1") == (
        [voice(0), voice(1), *others],
        ["there is no rtp.seq to set in 2 frames (numbers 3, 4)"],
    )


GTP_ECHO = ethernet(datagram(2152, bytes.fromhex("32010004 00000000 00010000")))
UNKNOWN_SUM = ethernet(packet(200, bytes(2) + DATA, 0, A, B))


@pytest.mark.parametrize(
    ("frame", "word", "name"),
    [
        (FRAMES["sctp"], "size=100", "a size under 182 would cut SCTP"),
        (ethernet(datagram(9899, FRAMES["sctp"][34:])), "sign=yes", "signature would change SCTP"),
        (FRAMES["sctp"], "sctp.srcport=1..9", "the CRC of SCTP cannot follow a field that varies"),
        (ethernet(ip(132, FRAMES["sctp"][34:98], fragment=0x2000)), "map=50000=9", "change an IP fragment"),
        (GTP_ECHO, "sign=yes", "echo-request (gtp.message=0x01)"),
        (FRAMES["lisp"], "sign=yes", "the IP packet behind udp.dstport=4341"),
        (FRAMES["last-fragment"], "payload=inc", "would overwrite an IP fragment"),
        (FRAMES["ospf"], "byte@60=1", "byte@60 would change OSPF"),
        (FRAMES["quote"], "ip.options#2=01", "the bytes of an ICMP error's quote"),
        (UNKNOWN_SUM, f"ip.src={NEW}", "the unknown layer behind ip.proto=200"),
        (UNKNOWN_SUM, "unique=yes", "the unknown layer behind ip.proto=200"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_layer_and_can_be_overridden(frame, word, name):
    message = refusal([udp(), frame], word)
    assert "frame 2 of in.pcap" in message and name in message
    assert (
        len(edit([udp(), frame], word, "checksums=known")) == len(edit([frame], word, "checksums=keep")) + 1
    )


def test_a_trailer_outlasts_a_header_that_grows():
    trailer = DATA[1:13]
    [grown] = edit([udp(100)], "ip.options=88040001")
    assert len(grown) == 104 and edit([udp(100) + trailer], "ip.options=88040001") == [grown + trailer]
    assert [len(frame) for frame in edit([udp(50) + bytes(10)], "ip.options=88040001")] == [60]


def test_a_warning_says_which_pop_it_means():
    assert edit_and_warnings([FRAMES["tagged"], udp()], "pop=vlan,vlan,vlan")[1] == [
        "pop=vlan found nothing to take off 1 frame (number 2)",
        "pop=vlan,vlan found nothing more to take off 1 frame (number 2)",
        "pop=vlan,vlan,vlan found nothing more to take off 2 frames (numbers 1, 2)",
    ]


def test_what_cannot_grow_gets_a_trailer():
    frames = [FRAMES[name] for name in ("cdp", "ospf", "solicitation", "sctp")] + [GTP_ECHO]
    assert edit(frames, "size=300") == [frame.ljust(300, b"\0") for frame in frames]
    assert edit(frames[:1], "size=200,300", "count=2") == [
        frames[0].ljust(size, b"\0") for size in (200, 300)
    ]
    assert [frame[:-18] for frame in edit(frames[:3], "sign=yes")] == frames[:3]


def test_a_test_counts_every_kind_of_frame_that_it_can_sign(lab):
    unsigned = {"lisp", "sctp", "first-fragment", "last-fragment", "extended-quote", "tcp-quote"}
    frames = [frame for name, frame in FRAMES.items() if name not in unsigned]
    words = write_pcap("in.pcap", spaced(frames)), "loop=3", "unique=yes", "push=vlan", "rate=10kpps"
    done = lab.pktsmith("test", "--tx", "tx0", "--rx", "rx0", *words, *WHATEVER_THE_RATE, "--json")
    assert json.loads(done.stdout)["rx"]["frames"] == 3 * len(frames)


def tagged(frame, *ids):
    return frame[:12] + b"".join(struct.pack(">HH", 0x8100, one) for one in ids) + frame[12:]


def test_tags_and_labels():
    plain, cdp = ethernet(INNER), FRAMES["cdp"]
    assert edit([plain, tagged(cdp, 5)], "push=vlan", "vlan.id=100") == [
        tagged(plain, 100),
        tagged(cdp, 100, 5),
    ]
    assert edit([plain], "push=vlan,vlan", "vlan.id=7..8", "vlan.id#2=9", "count=2") == [
        tagged(plain, one, 9) for one in (7, 8)
    ]
    assert edit_and_warnings([plain, tagged(plain, 5, 6), tagged(udp(56), 5)], "pop=vlan") == (
        [plain, tagged(plain, 6), udp(56) + bytes(4)],
        ["pop=vlan found nothing to take off 1 frame (number 1)"],
    )
    offloaded = plain[:16] + bytes(2) + plain[18:24] + bytes(2) + plain[26:]
    frames, [passed, lacking] = edit_and_warnings(
        [offloaded, tagged(ethernet(INNER6), 5), cdp], "push=mpls", "mpls.label=100"
    )
    assert frames == [labelled(INNER), tagged(labelled(INNER6), 5), cdp]
    assert "passed over 1 frame (number 3)" in passed and "no mpls.label" in lacking
    assert edit([labelled(INNER)], "push=mpls") == [
        typed(0x8847, bytes.fromhex("00010040") + labelled(INNER)[14:])
    ]


def test_tunnels_are_unwrapped():
    for word, cases in {
        "pop=mpls": {"mpls": TCP, "mpls6": INNER6, "pseudowire-word": TCP},
        "pop=pppoe": {"pppoe": TCP, "pppoe6": INNER6},
        "pop=gtp": {"gtp": INNER, "gtp-5g": INNER6},
        "pop=gre": {"gre": TCP, "erspan": INNER},
        "pop=vxlan,nsh": {"vxlan": TCP, "nsh": INNER},
        "pop=ip": {"ip-in-ip": TCP, "udp": udp(200)[14:]},
    }.items():
        assert edit([FRAMES[name] for name in cases], word) == [
            ethernet(inner) for inner in cases.values()
        ], word
    assert edit([FRAMES["vxlan-lldp"]], "pop=vxlan") == [typed(0x88CC, LLDP)]
    assert edit([tagged(FRAMES["gtp"], 5)], "pop=gtp", f"ip.src={NEW}") == [
        tagged(ethernet(udp_packet(100, source=NEW)), 5)
    ]

    fragment = ethernet(ip(17, FRAMES["vxlan"][34:154], *ENDS, fragment=0x2000))
    advice = refusal([fragment, FRAMES["vxlan"]], "pop=vxlan").split("'")[1]
    assert edit([fragment, FRAMES["vxlan"]], "pop=vxlan", advice) == [ethernet(TCP)]


def talk(a, b, a6=A6, b6=B6):
    """Each place where a host's address stands."""
    request = arp()[:28] + address(a) + bytes(6) + address(b)
    segment = packet(6, struct.pack(">HHIIBBHHH", 1, 2, 1, 1, 8 << 4, 0x10, 1, 0, 0) + DATA, 16, b, a)
    errors = [ethernet(ip(1, summed(b"\3\3" + bytes(6) + segment[:size], 2), a, b)) for size in (28, 44)]
    return [
        request,
        tcp(0, 2, hosts=(a, b)),
        tcp(9, reply=True, hosts=(a, b)),
        *errors,
        neighbour_solicitation(b6, a6),
    ]


def test_map_follows_both_directions_arp_and_quotes():
    rules = "map=198.18.0.0/16=198.19.0.0/16, 198.19.0.0/16=198.18.0.0/16"
    assert edit_and_warnings(talk(A, B), rules) == (talk(B, A), [])
    rules += ",198.19.0.0/30=198.18.7.4/30,2001:2::2=2001:2::77"
    assert edit(talk(A, B), rules) == talk(B, "198.18.7.5", b6="2001:2::77")

    assert edit([segment(DATA), segment(DATA, ports=(5201, 80))], "map=5201=80,80=81") == [
        segment(DATA, ports=ports) for ports in ((40000, 80), (80, 81))
    ]

    other = bytes.fromhex("02000000cc01")
    frames = [*talk(A, B)[:3], FRAMES["lldp"], FRAMES["lacp"], FRAMES["lisp"]]
    assert edit_and_warnings(frames, f"map={MAC_A.hex(':')}={other.hex(':')},198.18.99.1={NEW}") == (
        [frame.replace(MAC_A, other) for frame in frames],
        [
            "map= found no address for 198.18.99.1",
            "the packet inside an unknown layer keeps its addresses in 1 frame (number 6)",
        ],
    )


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("map=198.18.0.1", "is not OLD=NEW"),
        ("map=198.18.0.1=2001:2::1", "different kinds"),
        ("map=198.18.0.0/16=198.19.0.0/24", "give the new prefix as /16"),
        ("map=198.18.0.1=198.18.0.2,198.18.0.1=198.18.0.3", "mapped twice"),
        ("map=198.18.0.0/33=198.19.0.0/16", "give 0 to 32"),
        ("push=gre", "name one of vlan, mpls"),
        ("pop=udp", "name one of vlan, mpls, pppoe"),
        ("mtu=1500", "add oversize=segment"),
    ],
)
def test_bad_settings(word, message):
    assert message in refusal([udp()], word)


def test_each_pass_has_new_hosts():
    passes = [
        talk(f"198.18.0.{1 + n}", f"198.19.0.{1 + n}", f"2001:2::{1 + n}", f"2001:2::{2 + n}")
        for n in (0, 2, 4)
    ]
    assert edit(talk(A, B), "unique=yes", "loop=3") == sum(passes, [])
    assert edit([gtp(INNER)], "unique=yes", "loop=2", f"ip.dst#2={B}")[1] == gtp(
        udp_packet(100, source="198.18.0.2")
    )
    assert "no host address" in refusal([udp(), udp()], "unique=yes", f"ip.src={A}", f"ip.dst={B}")

    pairs = [
        tcp(0, 2, hosts=(f"198.18.{n // 200}.{n % 200 + 1}", f"198.19.{n // 200}.{n % 200 + 1}"))
        for n in range(900)
    ]
    assert len({frame[26:34] for frame in edit(pairs, "unique=yes", "loop=5")}) == 4500


def test_a_varying_field_gives_what_a_fixed_one_does():
    """At odd places, across headers and under nested sums."""
    rng, frames = random.Random(2), [FRAMES[name] for name in ("gre", "erspan", "vxlan", "gtp-5g", "quote6")]
    write_pcap("in.pcap", spaced(frames))
    varying, fixed = [], []
    for key, bits in [
        *((f"byte@{rng.randrange(100, 130)}:{n}", 8 * n) for n in range(1, 17)),
        ("ipv6.flow", 20),
        ("ipv6.src", 128),
        ("udp.srcport", 16),
        ("byte@1", 8),
    ]:
        values = [
            hex(rng.getrandbits(bits)) if key != "ipv6.src" else f"2001:{rng.getrandbits(16):x}::7"
            for _ in range(2)
        ]
        varying += ["in.pcap", f"{key}={','.join([values[0]] * 5 + [values[1]] * 5)}", "loop=2"]
        fixed += ["in.pcap", f"{key}={values[0]}", "in.pcap", f"{key}={values[1]}"]
    results = []
    for words in (varying, fixed):
        pktsmith("build", "--order", "sequence", *words, "-o", "out.pcap")
        results.append(sorted(frame for _, frame in read_pcap("out.pcap")))
    assert results[0] == results[1]


def segment(payload, flags=0x10, options=b"", hosts=(A, B), ports=(40000, 5201)):
    header = struct.pack(">HHIIBBHHH", *ports, 1000, 1, (5 + len(options) // 4) << 4, flags, 512, 0, 0)
    return ethernet(packet(6, header + options + payload, 16, *hosts))


def test_super_frames_become_what_the_wire_carried():
    data = random.Random(3).randbytes(4000)
    offloaded = segment(data, 0x99)[:16] + bytes(2) + segment(data, 0x99)[18:]
    frames = edit([offloaded], "oversize=segment")
    assert b"".join(frame[54:] for frame in frames) == data

    six = segment(data, hosts=(A6, B6))
    jumbo = six[:18] + bytes(3) + six[21:54] + bytes.fromhex("0600c204") + struct.pack(">I", 4028) + six[54:]
    answer = segment(b"", 0x12, bytes.fromhex("02040578"), (B, A), (5201, 40000))
    tunnelled = ethernet(
        datagram(4789, bytes.fromhex("0800000000000700") + segment(data[:2000], ports=(1, 2)))
    )
    mixed = [
        jumbo,
        udp(3000),
        tunnelled,
        tagged(udp(1514), 1, 2),
        answer,
        segment(data[:2800], options=b"\1\1\1\0"),
    ]
    sizes = [1514, 1514, 1194, 1514, 1514, 60, 1514, 694, 1522, 58, 1454, 1454, 66]
    frames += edit(mixed, "oversize=segment", "ip.ttl=9")
    assert [len(frame) for frame in frames] == [1514, 1514, 1134, *sizes]
    sums = [f"{layer}.checksum.status" for layer in ("ip", "udp", "tcp")]
    rows = tshark(write_pcap("all.pcap", spaced(frames)), *sums, "ip.id", "tcp.seq_raw", "tcp.flags")
    assert all(set("".join(row[:3])) <= {"1", ","} and row[1] + row[2] for row in rows)
    assert [row[3:] for row in rows[:3]] == [
        ["0x0001", "1000", "0x0090"],
        ["0x0002", "2460", "0x0010"],
        ["0x0003", "3920", "0x0019"],
    ]
    assert [len(frame) for frame in edit([udp(3000)], "oversize=segment", "mtu=2000", "sign=yes")] == [
        2014,
        1028,
    ]


def test_segments_fit_the_port(lab):
    lab.sh("ip link set tx0 mtu 1400")
    words = "send", "-i", "raw:tx0", write_pcap("in.pcap", spaced([segment(bytes(4000)), udp()])), "loop=2"
    assert "oversize=segment" in lab.pktsmith(*words, status=2).stderr
    lab.pktsmith(*words, "oversize=segment")
    assert (lab.counters()["packets"], lab.counters()["bytes"]) == (8, 2 * (4000 + 3 * 54 + 60))


def test_what_cannot_be_cut_to_the_mtu_is_counted():
    fragment = ethernet(ip(17, udp_packet(992)[20:], fragment=0x2000))
    frames = [fragment, udp(), typed(0x9999, DATA * 5), signed_tcp(bytes(900)), typed(0x9999, bytes(576))]
    left = "oversize=segment left {} above the MTU, as it cuts only the plain data of TCP and UDP"
    assert edit_and_warnings(frames, "oversize=segment", "mtu=576") == (
        frames,
        [left.format("3 frames (numbers 1, 3, 4)")],
    )
    assert edit_and_warnings([typed(0x9999, DATA * 13)], "oversize=segment")[1] == [
        left.format("1 frame (number 1)")
    ]


def signed_tcp(data):
    header = (
        struct.pack(">HHIIBBHHH", 40000, 179, 1, 1, 10 << 4, 0x10, 512, 0, 0) + b"\1\1\x13\x12" + DATA[:16]
    )
    return ethernet(packet(6, header + data, 16, A, B))


@pytest.mark.parametrize(
    ("words", "broken"),
    [
        ("eth.src=2:0:0:0:0:9 ip.ttl=9 push=vlan", None),
        (f"ip.src={NEW}", "2 frames (numbers 1, 2)"),
        (f"ip.src={A},{NEW}", "2 frames (numbers 1, 2)"),
        ("unique=yes", "2 frames (numbers 1, 2)"),
        ("tcp.window_size_value=9", "2 frames (numbers 1, 2)"),
        ("ospf.area_id=0.0.0.9", "1 frame (number 3)"),
    ],
)
def test_an_edit_under_a_keyed_signature_is_counted(words, broken):
    authenticated = ethernet(ip(51, struct.pack(">BBHII12s", 6, 4, 0, 256, 1, b"") + TCP[20:]))
    hello = struct.pack(">BBHIIHH8s", 2, 1, 44, 1, 0, 0, 2, b"\0\0\1\x10") + bytes(20) + DATA[:16]
    _, warnings = edit_and_warnings(
        [authenticated, signed_tcp(DATA), ethernet(ip(89, hello)), udp()], *words.split()
    )
    assert [text.split(" edit in ")[1] for text in warnings if "needs a key" in text] == [broken] * bool(
        broken
    )


def test_frames_with_no_place_for_a_payload_or_a_signature_are_counted():
    frames = [udp(), tcp(0), FRAMES["solicitation"]]
    assert edit_and_warnings(frames, "payload=inc")[1] == [
        "payload= found none to replace in 2 frames (numbers 2, 3); size= makes room for one"
    ]
    [warning] = edit_and_warnings(frames, "sign=yes")[1]
    assert warning.startswith("the test signature is in a trailer of 1 frame (number 3)")


def test_map_reaches_the_options_behind_an_unknown_one():
    def advertisement(net, mac):
        options = b"\x0e\1nonce!" + b"\x19\3" + bytes(6) + address(f"{net}53") + b"\1\1" + mac
        options += b"\3\4\x40" + bytes(13) + address(net) + b"\x18\3\x40" + bytes(5) + address(net)
        return ethernet(packet(58, b"\x86" + bytes(15) + options, 2, "fe80::1", "fe80::2"), mac)

    rules = f"map=2001:2::/64=2001:2:0:9::/64,{MAC_A.hex(':')}=02:00:00:00:00:09"
    assert edit([advertisement("2001:2::", MAC_A)], rules) == [
        advertisement("2001:2:0:9::", bytes.fromhex("020000000009"))
    ]
