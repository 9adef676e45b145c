"""Built frames against tshark, and the commands fields and show."""

import json
import math
import shlex
import struct
from pathlib import Path

import pytest
from support import pktsmith, read_pcap, run, sample_capture, tshark, write_pcap

RTP = ("-d", "udp.port==5004,rtp", "-o", "tcp.relative_sequence_numbers:FALSE", "-o", "ip.defragment:FALSE")

# A stack that shows each layer to tshark.
HOMES = {
    "eth": "eth/ip/udp",
    "vlan": "eth/vlan/ip/udp",
    "mpls": "eth/mpls/ip/udp",
    "macc": "eth/pause",
    "ip": "eth/ip/udp",
    "ipv6": "eth/ipv6/udp",
    **{name: f"eth/{name}" for name in ("llc", "snap", "arp", "pause", "pfc", "stp", "lldp", "lacp")},
    **{name: f"eth/ipv6/{name}/udp" for name in ("hopopts", "routing", "fraghdr", "dstopts")},
    **{name: f"eth/ip/{name}" for name in ("udp", "tcp", "icmp", "igmp", "vrrp", "dhcp", "dns", "ntp")},
    **{name: f"eth/ip/{name}" for name in ("sctp", "ospf")},
    **{name: f"eth/ipv6/{name}" for name in ("icmpv6", "ns", "na", "rs", "ra", "redirect")},
    **{name: f"eth/ipv6/ra/{name}" for name in ("srclink", "targetlink", "prefix", "mtu")},
    "ah": "eth/ip/ah/udp",
    "gre": "eth/ip/gre/ip/udp",
    "vxlan": "eth/ip/udp/vxlan/eth/ip/udp",
    "geneve": "eth/ip/udp/geneve/eth/ip/udp",
    "pwethcw": "eth/mpls/pwethcw/eth/ip/udp",
    "pppoe": "eth/pppoe/ip/udp",
    "ppp": "eth/pppoe/ppp/ipv6/udp",
    "erspan": "eth/ip/erspan/eth/ip/udp",
    "gtp": "eth/ip/gtp/ip/udp",
    "nsh": "eth/nsh/ip/udp",
    "rtp": "eth/ip/udp/rtp",
    "rtpext": "eth/ip/udp/rtp/rtpext",
}
FIELD_HOMES = {"vrrp.ipv6_addr": "eth/ipv6/vrrp", "ospf.instance_id": "eth/ipv6/ospf"}

# Where any value will not do, because tshark reads on only after certain ones: the value, then other words.
VALUES = {
    "eth.type": "0x88b6",
    "eth.len": "40",
    "eth.padding": "00" * 18,
    "vlan.etype": "0x88b6",
    "vlan.len": "40",
    "ip.version": "4",
    "ip.hdr_len": "24",
    "ip.len": "40",
    "ipv6.version": "6",
    "ipv6.plen": "9 size=80",
    "ipv6.hopopts.len": "1 size=100",
    "ipv6.dstopts.len": "1 size=100",
    "ipv6.routing.len": "4 size=120",
    "ipv6.routing.srh.last_entry": "1 ipv6.routing.srh.addr=2001:2::7+2001:2::8",
    "udp.length": "12",
    "tcp.hdr_len": "24",
    "tcp.ack": "123456789",
    "tcp.options": "020405b401030307",
    "arp.hw.size": "7",
    "arp.proto.size": "5",
    "llc.control": "0xe3",
    "mpls.bottom": "1",
    "icmp.unused": "0x12003456",
    "icmpv6.reserved": "0x00d3a95d",
    "igmp.type": "0x17",
    "igmp.max_resp": "77",
    "igmp.num_src": "1 igmp.saddr=198.18.0.9",
    "gre.flags_and_version": "0x3000",
    "geneve.version": "1",
    "geneve.option.length": "4 size=120",
    "geneve.options": "0102030101020304",
    "rtp.version": "2",
    "rtp.cc": "2 size=100",
    "rtp.csrc.item": "01020304",
    "rtp.hdr_ext": "01020304",
    "rtp.ext.len": "2 size=100",
    "dhcp.type": "2",
    "dhcp.hw.len": "5",
    "dhcp.secs": "3",
    "dns.qry.name": "www.example.org",
    "ntp.flags.mode": "4",
    "stp.protocol": "1",
    "stp.type": "0x02 size=60",
    "stp.root.prio": "8192",
    "stp.bridge.prio": "61440",
    "vrrp.version": "3",
    "ospf.version": "3",
    "ospf.msg": "4",
    "ospf.packet_length": "48 size=100",
    "ospf.auth.type": "1",
    "gtp.flags": "0x32",
    "gtp.message": "26",
    "gtp.length": "28",
    "gtp.ext_hdr.next": "0x40",
    "gtp.ext_hdr.pdu_ses_con.pdu_type": "1",
    "lldp.chassis.subtype": "7",
    "lldp.port.subtype": "5",
    "lacp.version": "2",
    "erspan.version": "1",
    "nsh.length": "6 nsh.mdtype=1 nsh.context=" + "01" * 16,
    "ah.length": "5 size=100",
    "ah.icv": "0102030405060708",
}
# Wireshark 4.0 has no single field for these. test_options_and_times reads them by their contents.
UNNAMED = {"ip.options", "ipv6.hopopts.options", "ipv6.dstopts.options", "dhcp.options"}
UNNAMED |= {"gtp.ext_hdr", "lldp.tlvs", "nsh.context"}
TIMES = {"ntp.reftime", "ntp.org", "ntp.rec", "ntp.xmt"}
SAMPLES = {
    "mac": "02:a1:b2:c3:d4:e5",
    "ipv4": "198.18.201.77",
    "ipv6": "2001:2:0:a1b2::c3d4",
    "ipv4-list": "198.18.201.77+198.19.3.4",
    "ipv6-list": "2001:2::a1+2001:2::b2",
}


def build(*streams):
    """One frame for each stream, in frames.pcap."""
    words = [word for stream in streams for word in shlex.split(stream)]
    pktsmith("build", "--order", "sequence", *words, "-o", "frames.pcap")
    return [data for _, data in read_pcap("frames.pcap")]


def layers():
    return json.loads(pktsmith("fields", "--json").stdout)["layers"]


def sample(field):
    """A value with both end bits set and no symmetry, so that a wrong offset or width shows."""
    if field["name"] in VALUES:
        return VALUES[field["name"]]
    if field["kind"] in SAMPLES:
        return SAMPLES[field["kind"]]
    return str(0xB6D3A95C >> (32 - field["bits"]) | 1)


def agrees(field, given, shown):
    if field["kind"] in ("number", "hex"):
        first = shown.split(",")[0]
        number = int(given, 0)
        if first.startswith("0x"):
            return int(first, 16) == number
        # Wireshark keeps a few words as bytes, which it prints as hex with no prefix.
        return first in (str(number), f"{number:0{field['bits'] // 4}x}")
    if field["kind"] == "bytes":
        return given == (f"{int(shown, 0):08x}" if field["name"].startswith("rtp.") else shown)
    if field["kind"] == "mac":
        return shown.replace(":", "").split(",")[0] == given.replace(":", "")
    return given.replace("+", ",") in (shown, shown.split(",")[0])


def test_every_field_is_what_tshark_calls_it():
    cases = [
        (field, FIELD_HOMES.get(field["name"], HOMES[layer["name"]]), *sample(field).split(" "))
        for layer in layers()
        for field in layer["fields"]
        if field["name"] not in UNNAMED | TIMES
    ]
    assert len(cases) > 200
    build(*(f"{home} {field['name']}={' '.join(words)}" for field, home, *words in cases))
    names = [case[0]["name"] for case in cases]
    rows = tshark("frames.pcap", *names, options=RTP)
    # Wireshark reads the old type-of-service bits only when it is told not to read DSCP.
    old_rows = tshark("frames.pcap", *names, options=("-o", "ip.decode_tos_as_diffserv:FALSE"))
    wrong = {
        field["name"]: (value, shown)
        for i, (field, _, value, *_) in enumerate(cases)
        if not agrees(field, value, shown := (old_rows if ".tos." in field["name"] else rows)[i][i])
    }
    assert not wrong


def test_options_and_times():
    build(
        "eth/ip/udp ip.options=9404000001",
        "eth/ipv6/hopopts/dstopts/udp ipv6.hopopts.options=05020001 ipv6.dstopts.options=040107",
        "eth/ip/dhcp dhcp.options=0c026869ff",
        "eth/ip/ntp "
        + " ".join(f"{name}={0xE0000000 + i:#x}00000000" for i, name in enumerate(sorted(TIMES))),
    )
    names = "ip.hdr_len", "ip.opt.ra", "ipv6.opt.router_alert", "ipv6.opt.tel", "dhcp.option.hostname"
    rows = tshark("frames.pcap", *names, *sorted(TIMES))
    assert rows[0][:2] == ["28", "0"]
    assert rows[1][2:4] == ["1", "7"]
    assert rows[2][4] == "hi"
    assert [int(time.split(":")[2][:2]) for time in rows[3][5:]] == [(0xE0000000 + i) % 60 for i in range(4)]


def test_extensions_of_the_carriers_layers():
    build(
        "eth/ip/gtp/ip/udp gtp.ext_hdr.next=0xc0 gtp.ext_hdr=0112348501100000 "
        "gtp.ext_hdr.pdu_ses_con.qos_flow_id=9",
        "eth/lldp lldp.tlvs=0a0268690000",
        "eth/nsh/ip/udp nsh.mdtype=1 nsh.context=" + "0000000a" * 4,
    )
    names = (
        "gtp.ext_hdr.pdcp_sn",
        "gtp.ext_hdr.pdu_ses_con.qos_flow_id",
        "lldp.tlv.system.name",
        "nsh.contextheader",
    )
    assert [" ".join(filter(None, row)) for row in tshark("frames.pcap", *names)] == [
        "4660 9",
        "hi",
        ",".join(["0000000a"] * 4),
    ]


ROUTE = "ipv6.routing.srh.addr=2001:2::7+2001:2::8"
STACKS = [
    *sorted(set(HOMES.values())),
    "eth/vlan/vlan/ip/tcp eth.type=qinq tcp.flags=syn+ack tcp.options=020405b4",
    "eth/vlan/snap/ip/udp",
    "eth/mpls/mpls/mpls/ipv6/tcp",
    "eth/ip/ip/icmp",
    "eth/ip/ipv6/udp",
    "eth/ipv6/ip/tcp",
    "eth/ip/gre/eth/vlan/ip/udp gre.flags.checksum=1 gre.key=7 gre.sequence_number=9 payload=text:odd",
    "eth/ipv6/udp/geneve/ipv6/icmpv6 size=301 payload=random",
    "eth/ip/udp/mpls/ip/udp",
    "eth/ip/gtp/ipv6/tcp gtp.seq_number=7 gtp.ext_hdr.pdu_ses_con.qos_flow_id=9",
    "eth/ip/udp ip.options=830704c6130009",
    f"eth/ipv6/hopopts/dstopts/routing/fraghdr/tcp ipv6.routing.segleft=1 {ROUTE}",
    f"eth/ipv6/routing/icmpv6 ipv6.routing.type=0 ipv6.routing.segleft=2 {ROUTE}",
    "eth/ipv6/routing/udp ipv6.routing.srh.addr=2001:2::7",
    "eth/ipv6/dstopts/udp ipv6.dstopts.options=01020000c91020010002000000000000000000000099",
    "eth/ip/icmp/ip/udp icmp.code=port-unreachable",
    "eth/ipv6/icmpv6/ipv6/udp icmpv6.mtu=1280",
    "eth/ip/icmp icmp.type=timestamp",
    "eth/ip/icmp icmp.type=mask-reply icmp.address_mask=255.254.0.0",
    "eth/ip/igmp igmp.type=query igmp.maddr=0.0.0.0",
    "eth/ip/igmp igmp.qrv=2 igmp.saddr=198.18.0.8+198.18.0.9",
    "eth/ip/igmp igmp.record_type=allow igmp.saddr=198.18.0.8",
    "eth/ip/icmp icmp.type=time-exceeded",
    "eth/ipv6/icmpv6 icmpv6.type=unreachable size=200 payload=fill:0",
    "eth/ip/vrrp vrrp.version=3",
    "eth/ipv6/ah/vrrp vrrp.ipv6_addr=fe80::7+2001:2::7",
    "eth/ipv6/ns/srclink",
    "eth/ipv6/na/targetlink",
    "eth/ip/udp/rtp payload=tone:1000",
]
SUMS = [f"{name}.checksum.status" for name in ("ip", "udp", "tcp", "icmp", "icmpv6", "igmp", "gre", "vrrp")]


def faults(path):
    """Frames with a wrong checksum, or that tshark finds malformed."""
    rows = tshark(path, "_ws.malformed", "frame.protocols", *SUMS, options=RTP)
    return [row for row in rows if row[0] or "0" in ",".join(row[2:]).split(",")]


def test_stacks_are_valid_as_built_and_after_an_edit():
    assert len(build(*STACKS)) == len(STACKS)
    edits = "ip.src=198.18.9.9 ip.dst#2=198.19.7.7 ipv6.src=2001:2::99 ipv6.dst=2001:2::98 udp.srcport#2=9"
    pktsmith("build", "frames.pcap", *edits.split(), "-o", "edited.pcap")
    built, edited = read_pcap("frames.pcap"), read_pcap("edited.pcap")
    assert sum(a[1] != b[1] for a, b in zip(built, edited, strict=True)) > 40
    assert not faults(write_pcap("both.pcap", built + edited))


def is_sensible(stack):
    """It ends in something, and keeps each layer to the IP version and the place that it is for."""
    text = "/".join(stack)
    network = [name for name in stack if name in ("ip", "ipv6")][-1:]
    misplaced = {"ip": {"hopopts", "routing", "fraghdr", "dstopts", "icmpv6"}, "ipv6": {"icmp", "igmp"}}
    return (
        stack[-1] not in ("mpls", "vxlan", "macc", "pwethcw", "pppoe", "ppp", "erspan", "gtp", "nsh")
        and not (network and misplaced[network[0]] & set(stack))
        and text not in ("eth/mpls/eth/lldp", "eth/mpls/eth/lacp")  # tshark sees a control word
        and text.count("hopopts") == text.count("ipv6/hopopts")
    )


def test_default_frames_decode_cleanly():
    """Every stack of up to four layers, and every named type of message."""
    known = {layer["name"]: layer for layer in layers()}
    stacks = [["eth"]]
    for stack in stacks:
        stacks += [[*stack, inner] for inner in known[stack[-1]]["carries"] if len(stack) < 4]
    streams = ["/".join(stack) for stack in stacks if is_sensible(stack)] + ["eth/mpls/eth/ip/udp"]
    for name in ("arp", "icmp", "icmpv6", "igmp", "dhcp", "ntp"):
        for field in known[name]["fields"]:
            streams += [f"{HOMES[name]} {field['name']}={value}" for value in field["values"]]
    streams += ["eth/ip/icmp icmp.type=3 size=300", "eth/ipv6/icmpv6 icmpv6.type=1 size=300"]
    assert len(build(*streams)) == len(streams) > 350
    options = (*RTP, "-o", "tcp.analyze_sequence_numbers:FALSE", "-Y", "_ws.expert.severity >= warning")
    rows = tshark("frames.pcap", "frame.number", "_ws.expert.message", options=options)
    assert not [(streams[int(number) - 1], message) for number, message in rows]


def test_an_error_quotes_a_datagram_unless_a_payload_is_given():
    errors = "eth/ip/icmp icmp.type=11", "eth/ipv6/icmpv6 icmpv6.type=3"
    frames = build(*errors, f"{errors[0]} size=60", f"{errors[0]} payload=text:mine")
    assert tshark("frames.pcap", "udp.length", "udp.checksum.status")[:2] == [["8", "1"]] * 2
    assert frames[2][42:] == frames[0][42:60] and frames[3][42:46] == b"mine"


def test_inner_layers_set_outer_defaults():
    cases = {
        "eth/arp": "ff:ff:ff:ff:ff:ff",
        "eth/arp arp.opcode=reply arp.dst.hw_mac=02:00:00:00:00:09": "02:00:00:00:00:09",
        "eth/pfc": "01:80:c2:00:00:01",
        "eth/stp": "01:80:c2:00:00:00",
        "eth/ip/igmp igmp.maddr=239.129.2.3": "01:00:5e:01:02:03 239.129.2.3 1",
        "eth/ip/igmp igmp.type=leave": "01:00:5e:00:00:02 224.0.0.2 1",
        "eth/ip/igmp igmp.type=report-v3 ip.ttl=9 eth.dst=2:0:0:0:0:7": "02:00:00:00:00:07 224.0.0.22 9",
        "eth/ip/dhcp": "ff:ff:ff:ff:ff:ff 255.255.255.255 64",
        "eth/ip/vrrp": "01:00:5e:00:00:12 224.0.0.18 255",
        "eth/ipv6/ns icmpv6.nd.ns.target_address=2001:2::ab:cdef": "33:33:ff:ab:cd:ef ff02::1:ffab:cdef 255",
        "eth/ipv6/vrrp": "33:33:00:00:00:12 ff02::12 255",
        "eth/mpls/eth/ip": "02:00:00:00:00:02,00:00:5e:00:53:02 198.19.0.1 64",
        "eth/ip/ip/vrrp": "02:00:00:00:00:02 198.19.0.1,224.0.0.18 64,255",
    }
    build(*cases)
    rows = tshark("frames.pcap", "eth.dst", "ip.dst", "ip.ttl", "ipv6.dst", "ipv6.hlim")
    assert [" ".join(filter(None, row)) for row in rows] == list(cases.values())


def test_default_ports_carry_plain_data():
    build(*(f"eth/{net}/{name} size=200 {fill}" for net in ("ip", "ipv6") for name in ("udp", "tcp")
            for fill in ("", "payload=inc")))  # fmt: skip
    rows = tshark("frames.pcap", "frame.protocols", options=("-o", "tcp.analyze_sequence_numbers:FALSE"))
    assert {row[0].split(":", 4)[4] for row in rows} == {"data"}


def test_payloads():
    Path("bytes").write_bytes(b"\0\1\xff")
    forms = ["'hex:de:ad be'", "text:ab", "fill:0xee", "fill:7", "inc", "file:bytes"]
    frames = build(*(f"eth/ip/udp size=47 payload={form}" for form in forms), "eth/ip/udp payload=text:hi")
    expected = [b"\xde\xad\xbe\xde\xad", b"ababa", b"\xee" * 5, b"\7" * 5, bytes(range(5)), b"\0\1\xff\0\1"]
    assert [frame[42:] for frame in frames] == [*expected, b"hi" + bytes(16)]
    assert struct.unpack_from(">H", frames[-1], 16) == (30,)


def decode_g711(byte, is_ulaw):
    byte ^= 0xFF if is_ulaw else 0xD5
    segment, step = byte >> 4 & 7, byte & 15
    if is_ulaw:
        magnitude = ((step * 8 + 132) << segment) - 132
    else:
        magnitude = (step * 16 + 264) << (segment - 1) if segment else step * 16 + 8
    return -magnitude if byte & 0x80 else magnitude


def test_tone_is_a_sine_in_the_law_of_the_payload_type():
    frames = build("eth/ip/udp/rtp payload=tone:450:0", "eth/ip/udp/rtp rtp.p_type=pcmu payload=tone:450:-20")
    for frame, is_ulaw, peak in zip(frames, (False, True), (32767, 3276.7), strict=True):
        assert len(frame) == 54 + 160
        for i, byte in enumerate(frame[54:]):
            ideal = peak * math.sin(2 * math.pi * 450 * i / 8000)
            assert abs(decode_g711(byte, is_ulaw) - ideal) <= abs(ideal) / 28 + 10


@pytest.mark.parametrize(
    ("stream", "message"),
    [
        ("eth/ipv4/udp", "did you mean ip?"),
        ("ip/udp", "starts with eth"),
        ("eth/tcp", "tcp cannot follow eth; put it after one of: ip, ipv6"),
        ("eth" + "/vlan" * 16, "at most 16"),
        ("eth/ip/udp ip.scr=198.18.0.9", "did you mean ip.src?"),
        ("eth/ip/udp vlan.id=5", "needs the layer vlan"),
        ("eth/ip/udp ip.ttl#2=5", "needs 2 ip layers"),
        ("eth/ip/udp ip.ttl=256", "0 to 255"),
        ("eth/ip/udp ip.hdr_len=21", "multiple of 4"),
        ("eth/ip/udp ip.dsfield.dscp=af14", "did you mean af1"),
        ("eth/ip/udp eth.dst=02:00:00:00:00", "not a MAC"),
        ("eth/ip/udp ip.options=" + "01" * 41, "holds 40"),
        ("eth/ip/udp payload=hex:abc", "two digits"),
        ("eth/ip/udp payload=file:nowhere", "cannot read"),
        ("eth/ip/udp size=41", "size=42 or more"),
        ("eth/ip/udp byte@59:2=1", "size=61 or more"),
        ("eth/ip/udp size=70 eth.padding=00", "one of the two"),
        ("eth/ip/icmp icmp.type=8 icmp.mtu=1400", "has no icmp.mtu"),
        ("eth/llc size=1515", "size=1514 or less"),
    ],
)
def test_bad_input_names_the_cause(stream, message):
    assert message in pktsmith("build", *stream.split(), "-o", "frames.pcap", status=2).stderr


def test_fields_lists_a_layer():
    text = pktsmith("fields", "TCP").stdout
    assert "tcp.flags.syn" in text and "syn-ack=0x012" in text and "udp.length" not in text
    assert "did you mean vxlan?" in pktsmith("fields", "vxlna", status=2).stderr


def rebuild(path):
    """The frames that the lines of show build, once a shell has read them."""
    lines = pktsmith("show", path).stdout.splitlines()
    assert all(line.startswith("# frame ") for line in lines[::2])
    run("sh", input=f"pktsmith build --order sequence -o again.pcap {' '.join(lines[1::2])}")
    return [data for _, data in read_pcap("again.pcap")]


def test_show_rebuilds_every_stack():
    frames = build(*STACKS, "eth/ip/udp 'payload=text:it'\"'\"'s $HOME; `id` *'")
    assert rebuild("frames.pcap") == frames
    assert "byte@" not in pktsmith("show", "frames.pcap").stdout


def test_show_gives_fields_and_leaves_out_what_is_automatic():
    build("eth/ip/udp", "eth/vlan/ip/udp vlan.id=7 ip.dsfield.dscp=ef udp.checksum=1 size=99 payload=fill:9")
    comment, line = pktsmith("show", "frames.pcap", "frame=2").stdout.splitlines()
    assert comment.startswith("# frame 2, ")
    assert comment.endswith("99 bytes: 198.18.0.1 > 198.19.0.1 udp 49184 > 49185")
    assert line == (
        "eth/vlan/ip/udp eth.dst=02:00:00:00:00:02 eth.src=02:00:00:00:00:01 vlan.id=7 ip.dsfield.dscp=46 "
        "ip.src=198.18.0.1 ip.dst=198.19.0.1 udp.srcport=49184 udp.dstport=49185 udp.checksum=0x0001 "
        "size=99 payload=fill:0x09"
    )
    assert pktsmith("show", "frames.pcap", "filter=vlan 7").stdout == f"{comment}\n{line}\n"
    assert "no frame" in pktsmith("show", "frames.pcap", "frame=3", status=2).stderr
    assert "does not take rate=" in pktsmith("show", "frames.pcap", "rate=1G", status=2).stderr


def test_show_says_what_it_cannot_rebuild():
    [frame] = build("eth/ip/udp size=200 payload=fill:1")
    done = pktsmith("show", write_pcap("odd.pcap", [(0, frame[:50], 200), (0, frame * 400)]))
    assert "(50 captured, then zeros)" in done.stdout
    assert done.stdout.count("\n") == 3 and "over 65535 bytes" in done.stderr


def test_show_rebuilds_the_sample_captures():
    for path in sorted(sample_capture("README.md").parent.glob("*.pcap*")):
        if "802.11" not in path.name:
            pktsmith("build", path, "-o", "plain.pcap")
            assert rebuild(path) == [data for _, data in read_pcap("plain.pcap")], path.name
