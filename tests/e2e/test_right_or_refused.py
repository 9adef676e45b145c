"""After each kind of edit, tshark finds no new bad length or sum, and no other byte has moved."""

import functools
import re
from xml.etree import ElementTree

from carried_frames import FRAMES
from made_captures import spaced
from support import pktsmith, read_pcap, run, sample_capture, tshark, write_pcap

# What lies above the innermost transport is data, which size=, payload= and sign= are asked to change.
APPLICATIONS = "dns dhcp rx kerberos quic tls ssh http hsrp babel ftp-data".split()
OPTIONS = [
    *(word for name in APPLICATIONS for word in ("--disable-protocol", name)),
    *"-o tcp.analyze_sequence_numbers:FALSE -o tcp.desegment_tcp_streams:FALSE".split(),
    *"-d udp.port==8472,vxlan -d mpls.label==101,pwethcw".split(),
    *"-o sctp.checksum:CRC-32C -o sctp.tsn_analysis:FALSE -o dccp.check_checksum:TRUE".split(),
]
SUMS = [f"{name}.checksum.status" for name in "ip udp tcp icmp icmpv6 igmp gre sctp dccp cdp".split()]
WARNING = 0x600000
SIGNATURE_BYTES = 18

SUM_FIELDS = r".*\.(checksum|cksum)|ip\.len|ipv6\.plen"  # offload leaves these lengths 0
LENGTH_FIELDS = r".*\.(len|length|payload_length)|dccp\.cscov"
ADDRESSES = (
    r"(ip|ipv6|eth)\.(src|dst)|arp\..*|igmp\.maddr|icmpv6\.(nd|opt|mldr?)\..*|ipv6\.routing\..*addr|"
    r"(lacp|lldp|stp)\..*(sysid|mac|hw)|dhcp"
)
MAP = "map=128.0.0.0/2=64.0.0.0/2,10.0.0.0/8=11.0.0.0/8,198.18.0.0/15=198.20.0.0/15,2001::/16=2002::/16"
MAP += ",02:00:00:00:aa:01=02:00:00:00:cc:03"

# The words, then the fields that they may change.
FIELD_EDITS = {
    "checksums=fix": "",
    "eth.src=02:00:00:00:00:77 mpls.ttl=9 vlan.id=9": r"eth\.src|mpls\.ttl|(vlan|ieee8021ad)\.id",
    "ip.src=198.18.9.9 ipv6.src=2001:2::99 ip.ttl=9": r"ip\.(src|ttl)|ipv6\.src",
    "ip.dst#2=198.19.7.0/24 udp.srcport=40000+7 tcp.seq=random": r"(ip|eth)\.dst|udp\.srcport|tcp\.seq",
    MAP: ADDRESSES,
    "swap=yes": r"(ip|ipv6|eth)\.(src|dst)|(udp|tcp|dccp|sctp)\.(src|dst)port",
    "unique=yes loop=2": ADDRESSES,
}
PAYLOAD_EDITS = ["size=150", "size=1400", "size=imix", "sign=yes", "payload=random"]
LAYER_EDITS = [
    "push=vlan",
    "push=mpls",
    "pop=vlan,mpls",
    "pop=pppoe,gtp,vxlan,gre,nsh,ip",
    "ip.options=88040001",
]


def faults(frames):
    """For each frame: its layers, and what tshark finds wrong with it."""
    fields = "frame.protocols", "ip.flags.mf", "_ws.expert.severity", "_ws.expert.message", *SUMS
    rows = tshark(
        write_pcap("judged.pcap", spaced(frames)), *fields, options=[*OPTIONS, "-E", "aggregator=|"]
    )
    return [
        (
            layers + more,
            [
                text
                for level, text in zip(levels.split("|"), texts.split("|"), strict=True)
                if int(level or 0) >= WARNING
            ]
            + [name for name, statuses in zip(SUMS, sums, strict=True) if "0" in statuses.split("|")],
        )
        for layers, more, levels, texts, *sums in rows
    ]


def field_places(path):
    """For each frame, (name, offset, size) of its fields, and where its innermost payload starts."""
    options = [*OPTIONS[2 * len(APPLICATIONS) :], "-o", "ip.defragment:FALSE", "-T", "pdml"]
    packets = ElementTree.fromstring(run("tshark", "-n", "-r", path, *options).stdout)
    return [
        [
            (node.get("name"), int(node.get("pos")), int(node.get("size")))
            for node in packet.iter()
            if node.get("pos")
        ]
        for packet in packets
    ]


@functools.cache
def is_among(name, names):
    return bool(re.fullmatch(names, name))


def moved(before, after, places, names):
    """The offsets at which the two differ, outside the named fields."""
    size = min(len(before), len(after))
    expected = bytearray(before[:size])
    for name, start, length in places:
        if is_among(name, names):
            expected[start : start + length] = after[start : min(start + length, size)]
    return [] if expected == after[:size] else [at for at in range(size) if expected[at] != after[at]]


def edit(words, kinds):
    """The indexes of the frames that the edit takes, and the results. A refusal stands for its kind."""
    taken = list(range(len(kinds)))
    while True:
        picks = "frame=" + ",".join(str(index + 1) for index in taken)
        done = pktsmith("build", "in.pcap", picks, *words.split(), "-o", "out.pcap", status=None)
        if done.returncode == 0:
            return taken, [frame for _, frame in read_pcap("out.pcap")][-len(taken) :]
        refusal = re.search(
            r"frame (\d+) of in.pcap: .*(cannot follow|less than the frame's|only a fragment)", done.stderr
        )
        assert done.returncode == 2 and refusal, done.stderr
        taken = [index for index in taken if kinds[index] != kinds[int(refusal[1]) - 1]]


def strays(words, before, after, places):
    if words in FIELD_EDITS:
        assert len(after) == len(before)
        return moved(before, after, places, f"{SUM_FIELDS}|{FIELD_EDITS[words]}")
    if words == "payload=random":
        return moved(
            before,
            after,
            places,
            rf"{SUM_FIELDS}|(udp|tcp)\.payload|data(\.data)?|.*\.(padding|trailer|data_time)",
        )
    if words in PAYLOAD_EDITS:
        end = len(after) - SIGNATURE_BYTES * (words == "sign=yes")
        return moved(before, after[:end], places, rf"{SUM_FIELDS}|{LENGTH_FIELDS}|.*\.(padding|trailer)")
    # All that is kept ends the frame, so the two are compared from there.
    kept = min(len(before), len(after)) - 60
    start = len(before) - kept
    shifted = before[:start] + after[len(after) - kept :]
    return moved(before, shifted, places, SUM_FIELDS) if min(len(before), len(after)) > 64 else []


def judge(frames, kinds=None):
    """Fails for any wrong edit, and returns the indexes that each edit refused. Frames that are given their
    kinds must all be sound."""
    write_pcap("in.pcap", spaced(frames))
    places = field_places("in.pcap")
    before = [(kind, []) for kind in kinds] if kinds else faults(frames)
    unedited = frames if kinds else []
    kinds = [kind for kind, _ in before]
    results = {words: edit(words, kinds) for words in [*FIELD_EDITS, *PAYLOAD_EDITS, *LAYER_EDITS]}
    cases = [(words, *pair) for words, result in results.items() for pair in zip(*result, strict=True)]
    judged = faults(unedited + [after for _, _, after in cases])
    assert [(kinds[i], found) for i, (_, found) in enumerate(judged[: len(unedited)]) if found] == []
    wrong = [
        (words, index + 1, kinds[index], found)
        for (words, index, after), (_, new) in zip(cases, judged[len(unedited) :], strict=True)
        if (
            found := (new if not before[index][1] else [])
            or strays(words, frames[index], after, places[index])
        )
    ]
    assert not wrong, "\n".join(map(str, wrong[:40]))
    assert all(edited != frames for words, (_, edited) in results.items() if words != "checksums=fix")
    return {words: set(range(len(frames))) - set(taken) for words, (taken, _) in results.items()}


def test_made_frames():
    names, frames = list(FRAMES), list(FRAMES.values())
    refused = {
        words: {names[i] for i in indexes} for words, indexes in judge(frames, names).items() if indexes
    }
    routed = {"lisp", "sctp", "first-fragment", "last-fragment", "extended-quote"}
    assert refused == {
        "size=150": routed | {"vxlan-lldp"},
        "sign=yes": routed | {"tcp-quote"},
        "payload=random": routed - {"extended-quote"} | {"lcp", "ospf", "cdp"},
    }


def test_sample_captures():
    paths = [
        path
        for path in sorted(sample_capture("README.md").parent.glob("*.pcap*"))
        if "802.11" not in path.name
    ]
    pktsmith("build", "--order", "sequence", *paths, "-o", "all.pcap")
    refused = judge([frame for _, frame in read_pcap("all.pcap")])
    assert {words for words, indexes in refused.items() if indexes} <= set(PAYLOAD_EDITS)
