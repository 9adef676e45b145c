"""Every checksum that covers IP addresses follows an edit of a captured frame, as tshark judges it."""

import re
import socket
import struct

from made_captures import checksum, ethernet, spaced
from support import pktsmith, read_pcap, run, tshark, write_pcap

V4, V6 = ("198.18.0.1", "198.19.0.1"), ("2001:2::1", "2001:2::2")
DATA = bytes(range(1, 44))
PORTS = struct.pack(">HH", 49184, 49185)


def addresses(hosts):
    return b"".join(
        socket.inet_pton(socket.AF_INET6 if ":" in host else socket.AF_INET, host) for host in hosts
    )


def frame(hosts, protocol, message, sum_at, covered=None, length=None, pseudo=True, trailer=b"", ah=False):
    """`covered` bytes of the message are summed, and the pseudo-header holds `length`; None is all."""
    header = addresses(hosts) + struct.pack(">HH", protocol, length or len(message)) if pseudo else b""
    right = struct.pack(">H", checksum(header + message[:covered]))
    carried = message[:sum_at] + right + message[sum_at + 2 :] + trailer
    if ah:
        carried, protocol = struct.pack(">BBHII12s", protocol, 4, 0, 256, 1, b"") + carried, 51
    if hosts == V6:
        return ethernet(
            struct.pack(">IHBB", 6 << 28, len(carried), protocol, 255) + addresses(hosts) + carried
        )
    start = struct.pack(">BBHIBB", 0x45, 0, 20 + len(carried), 0, 255, protocol)
    return ethernet(
        start + struct.pack(">H", checksum(start + addresses(hosts))) + addresses(hosts) + carried
    )


def dccp(coverage):
    return PORTS + struct.pack(">BBHBBHI", 4, coverage, 0, 2 << 1 | 1, 0, 0, 7) + DATA


def udplite(coverage):
    return PORTS + struct.pack(">HH", coverage, 0) + DATA


def vrrp(hosts):
    return struct.pack(">BBBBHH", 0x31, 7, 100, 2, 100, 0) + addresses(hosts)


UDP = PORTS + struct.pack(">HH", 8 + len(DATA), 0) + DATA
TCP = PORTS + struct.pack(">IIBBHHH", 1, 1, 5 << 4, 0x10, 512, 0, 0) + DATA
OSPF_HELLO = struct.pack(">BBHIIHH", 3, 1, 36, 1, 0, 0, 0) + struct.pack(
    ">IIHHII", 5, 0x01000013, 10, 40, 0, 0
)
LLS_BLOCK = struct.pack(">HHHHI", 0xFFF6, 3, 1, 4, 1)  # RFC 5613; beyond the length of OSPF
PIM_HELLO = struct.pack(">BBHHHH", 0x20, 0, 0, 1, 2, 105)
PIM_REGISTER = struct.pack(">BBHI", 0x21, 0, 0, 0)

# The name of the checksum, then the frame.
CASES = [
    *(
        case
        for hosts in (V4, V6)
        for case in (
            ("udp", frame(hosts, 17, UDP, 6, ah=True)),
            ("tcp", frame(hosts, 6, TCP, 16, ah=True)),
            ("dccp", frame(hosts, 33, dccp(0), 6)),
            ("dccp", frame(hosts, 33, dccp(9), 6, covered=48)),
            ("udp", frame(hosts, 136, udplite(0), 6)),
            ("udp", frame(hosts, 136, udplite(8), 6, covered=8)),
            ("udp", frame(hosts, 136, udplite(41), 6, covered=41)),
            ("vrrp", frame(hosts, 112, vrrp(hosts), 6)),
            ("pim", frame(hosts, 103, PIM_HELLO, 2, pseudo=hosts == V6)),
            ("pim", frame(hosts, 103, PIM_REGISTER + frame(hosts, 17, UDP, 6)[14:], 2, 8, 8, hosts == V6)),
            ("hip", frame(hosts, 139, struct.pack(">BBBBHH32s", 59, 4, 1, 0x21, 0, 0, DATA), 4)),
        )
    ),
    ("icmpv6", frame(V6, 58, struct.pack(">BBHI", 128, 0, 0, 1) + DATA, 2, ah=True)),
    ("ospf", frame(V6, 89, OSPF_HELLO, 12)),
    ("ospf", frame(V6, 89, OSPF_HELLO, 12, ah=True)),
    ("ospf", frame(V6, 89, OSPF_HELLO, 12, trailer=LLS_BLOCK)),
    ("mobility", frame(V6, 135, struct.pack(">BBBBHH", 59, 0, 0, 0, 0, 0), 4)),
]
STATUSES = {name: f"{name}.checksum.status" for name in ("udp", "tcp", "dccp", "vrrp", "hip", "icmpv6")}
STATUSES["pim"] = "pim.cksum.status"
OPTIONS = (
    "-o dccp.check_checksum:TRUE -o udplite.check_checksum:TRUE -o udplite.ignore_checksum_coverage:FALSE"
)

ROTATION = ("ip.src=198.18.7.1..198.18.7.3", "ipv6.src=2001:2::a1..2001:2::a3")
WAYS = [
    ("ip.dst=198.19.3.4", "ipv6.dst=2001:2::99"),
    ROTATION,
    tuple(f"{word} sign=yes checksums=known" for word in ROTATION),
    tuple(f"{word} size=171,140,200 checksums=known" for word in ROTATION),
]


def is_right_by_rfc(name, data):
    """tshark has no status field for these two."""
    at = 54 + 24 * (data[20] == 51)
    length = struct.unpack_from(">H", data, at + 2)[0] if name == "ospf" else len(data) - at
    pseudo = data[22:54] + struct.pack(">HH", 89 if name == "ospf" else 135, length)
    return checksum(pseudo + data[at : at + length]) == 0


def test_sums_follow_addresses_in_replays_and_templates():
    write_pcap("in.pcap", spaced(data for _, data in CASES))
    words, names = ["in.pcap"], [name for name, _ in CASES]
    for way in WAYS:
        words += ["in.pcap", *dict.fromkeys(" ".join(way).split())]
        names += [name for name, _ in CASES]
        for number, (name, data) in enumerate(CASES, 1):
            words += ["in.pcap", f"frame={number}", "count=3", *way[data[14] >> 4 == 6].split()]
            names += [name] * 3
    assert "wrong checksum" not in pktsmith("build", "--order", "sequence", *words, "-o", "out.pcap").stderr

    sent = [data for _, data in read_pcap("out.pcap")]
    assert sent[: len(CASES)] == [data for _, data in CASES]
    assert not set(sent[: len(CASES)]) & set(sent[len(CASES) :])
    rows = tshark("out.pcap", *STATUSES.values(), options=[*OPTIONS.split(), "-E", "occurrence=f"])
    wrong = [
        (number, name)
        for number, (name, data, row) in enumerate(zip(names, sent, rows, strict=True), 1)
        if not (row[list(STATUSES).index(name)] == "1" if name in STATUSES else is_right_by_rfc(name, data))
    ]
    assert not wrong
    details = run("tshark", "-n", "-r", "out.pcap", "-Y", "ospf", "-O", "ospf").stdout
    assert len(re.findall(r"^ {8}Checksum: 0x\w+ \[correct\]", details, re.M)) == names.count("ospf")


def test_sums_that_leave_the_addresses_out_stay_so():
    """VRRP over IPv4 as RFC 9568 has it, and OSPFv3 that relies on its authentication trailer."""
    unsummed = frame(V6, 89, OSPF_HELLO, 12, trailer=DATA[:12])
    write_pcap(
        "in.pcap",
        spaced([frame(V4, 112, vrrp(V4), 6, pseudo=False), unsummed[:66] + bytes(2) + unsummed[68:]]),
    )
    pktsmith("build", "in.pcap", *ROTATION, "vrrp.prio=9", "-o", "out.pcap")
    [(_, advertisement), (_, hello)] = read_pcap("out.pcap")
    assert advertisement[36] == 9 and checksum(advertisement[34:]) == 0
    assert hello[22:38] != unsummed[22:38] and hello[66:68] == bytes(2)
