"""split=: a two-sided capture through a stateful firewall."""

import json
import random
import struct

import pytest
from carried_frames import FRAMES
from links import BUSY_MACHINE, Namespace, add_far_machine, judged, wire
from made_captures import MAC_A, MAC_B, US, arp, ethernet, packet, spaced, udp
from support import WHATEVER_THE_RATE, pktsmith, read_pcap, write_pcap
from wires import require_dpdk

SYN, FIN, ACK = 0x02, 0x01, 0x10
STEPS = [(0, SYN, 0), (1, SYN | ACK, 0), (0, ACK, 0), (0, ACK, 80), (1, ACK, 900), (1, ACK, 900), (0, ACK, 0)]
STEPS += [(0, FIN | ACK, 0), (1, FIN | ACK, 0), (0, ACK, 0)]
CONVERSATIONS = 60
EACH_SIDE = [CONVERSATIONS * 6, CONVERSATIONS * 4]


def conversation(number):
    hosts, ports, sent = (
        (f"198.18.0.{10 + number}", f"198.19.0.{10 + number % 3}"),
        (40000 + number, 80),
        [100, 500],
    )
    for side, flags, size in STEPS:
        order = -1 if side else 1
        numbers = sent[side], sent[1 - side] if flags & ACK else 0
        header = struct.pack(">HHIIBBHHH", *ports[::order], *numbers, 5 << 4, flags, 60000, 0, 0)
        yield ethernet(packet(6, header + b"x" * size, 16, *hosts[::order]), *(MAC_A, MAC_B)[::order])
        sent[side] += size + bool(flags & (SYN | FIN))


def interleaved():
    turns = list(range(CONVERSATIONS)) * len(STEPS)
    random.Random(1).shuffle(turns)
    talks = [conversation(number) for number in range(CONVERSATIONS)]
    return [next(talks[number]) for number in turns]


def add_firewall(lab):
    """A router that lets the clients start connections, and drops all that belongs to none."""
    lab.sh(wire("pa", "fa") + wire("pb", "fb"))
    firewall = Namespace(lab, "fa", "fb")
    for port, net in (("fa", 18), ("fb", 19)):
        firewall.sh(f"""ip address add 198.18.255.{net * 4 + 1}/30 dev {port}
            ip route add 198.{net}.0.0/16 via 198.18.255.{net * 4 + 2}""")
    firewall.sh("""echo 1 > /proc/sys/net/ipv4/ip_forward
        nft add table ip wall
        nft add chain ip wall through '{ type filter hook forward priority 0; policy drop; }'
        nft add rule ip wall through ct state established counter accept
        nft add rule ip wall through iifname fa ct state new tcp flags == syn counter accept
        nft add rule ip wall through counter""")
    options = "--port a=pa --port b=pb --port-address a=198.18.255.74 --port-gateway a=198.18.255.73"
    return firewall, f"{options} --port-address b=198.18.255.78 --port-gateway b=198.18.255.77".split()


def passed_and_dropped(firewall):
    rules = json.loads(firewall.sh("nft -j list ruleset"))["nftables"]
    counts = [
        part["counter"]["packets"]
        for rule in rules
        for part in rule.get("rule", {}).get("expr", [])
        if "counter" in part
    ]
    return sum(counts[:2]), counts[2]


@pytest.mark.parametrize("words", ["split=auto", "split=198.18.0.0/16 rate=max"])
def test_a_stateful_firewall_drops_nothing(lab, words):
    firewall, ports = add_firewall(lab)
    write_pcap("in.pcap", spaced(interleaved(), 5 * US))
    more = "from=a to=b unique=yes loop=2 --json".split()
    report = json.loads(
        lab.pktsmith("send", *ports, "in.pcap", *words.split(), *more, *WHATEVER_THE_RATE).stdout
    )
    assert [stream["tx"]["frames"] for stream in report["streams"]] == [2 * count for count in EACH_SIDE]
    assert passed_and_dropped(firewall) == (2 * sum(EACH_SIDE), 0)
    assert lab.counters("pb")["packets"] >= 2 * EACH_SIDE[0]  # and ARP
    # STALE or DELAY: the router was told each port's MAC, and did not hold frames back to ask for it.
    assert "REACHABLE" not in firewall.sh("ip neighbour")


def test_each_side_is_counted_at_the_other(lab):
    _, ports = add_firewall(lab)
    report = judged(
        lab, *ports, write_pcap("in.pcap", spaced(interleaved(), 100 * US)), "split=auto", *BUSY_MACHINE
    )
    assert [(stream["name"], stream["rx"]["frames"]) for stream in report["streams"]] == list(
        zip(("s1:a>b", "s1:b>a"), EACH_SIDE, strict=True)
    )


def test_dpdk_ports_keep_the_order(lab):
    require_dpdk()
    firewall, _ = add_firewall(lab)
    for port in "ab":
        firewall.sh(f"ip link set f{port} address {(MAC_B if port == 'a' else MAC_A).hex(':')}")
    firewall.sh(f"""ip neighbour add 198.18.255.74 lladdr {MAC_A.hex(":")} dev fa
        ip neighbour add 198.18.255.78 lladdr {MAC_B.hex(":")} dev fb""")
    ports = "--port a=dpdk:net_af_packet0,iface=pa --port b=dpdk:net_af_packet1,iface=pb".split()
    lab.pktsmith("send", *ports, write_pcap("in.pcap", spaced(interleaved())), "split=auto", "rate=max")
    assert passed_and_dropped(firewall) == (sum(EACH_SIDE), 0)


def test_far_ports_keep_the_order(lab, monkeypatch):
    far = add_far_machine(lab, monkeypatch)
    firewall, options = add_firewall(lab)
    lab.sh(f"ip link set pa netns {far.pid}; ip link set pb netns {far.pid}")
    far.sh("ip link set pa up; ip link set pb up")
    ports = [word.replace("=p", "=ssh://far/p") for word in options]
    lab.pktsmith("send", *ports, write_pcap("in.pcap", spaced(interleaved())), "split=auto", "rate=max")
    assert passed_and_dropped(firewall) == (sum(EACH_SIDE), 0)
    apart = "--port", "a=ssh://far/pa", "--port", "b=tx0", "in.pcap", "split=auto"
    assert "cannot keep two machines in step" in lab.pktsmith("send", *apart, status=2).stderr


FILES = "--port", "a=file:a.pcap", "--port", "b=file:b.pcap"


@pytest.mark.parametrize(
    "words", ["split=auto", "split=198.18.0.0/16 speed=2 loop=2 loop-gap=1ms", "split=auto rate=1M count=9"]
)
def test_the_halves_keep_the_times_of_the_whole(words):
    """It starts in mid-conversation, with a server's frame."""
    reply = (
        MAC_A
        + MAC_B
        + arp()[12:20]
        + b"\0\2"
        + MAC_B
        + bytes([198, 19, 0, 10])
        + MAC_A
        + bytes([198, 18, 0, 10])
    )
    frames = [*list(conversation(0))[4:], arp(), reply, FRAMES["cdp"], udp(), *conversation(1)]
    write_pcap("in.pcap", spaced(frames))
    pktsmith("build", "in.pcap", *words.split()[1:], "-o", "whole.pcap")
    pktsmith("send", *FILES, "in.pcap", *words.split())
    for path, mac in (("a.pcap", MAC_A), ("b.pcap", MAC_B)):
        assert read_pcap(path) == [
            (time_ns, frame) for time_ns, frame in read_pcap("whole.pcap") if frame[6:12] == mac
        ]


def test_a_host_that_talks_to_itself_keeps_one_side():
    own = [udp(source="198.18.9.9", destination="198.18.9.9")] * 3
    done = pktsmith("send", *FILES, write_pcap("in.pcap", spaced([*own, *conversation(0)])), "split=auto")
    assert [frame for _, frame in read_pcap("a.pcap")][:3] == own
    assert "both hosts of 3 frames (numbers 1, 2, 3) on one side" in done.stderr


def test_two_captures_cross_without_waiting_for_each_other():
    write_pcap("in.pcap", spaced(interleaved(), 0))
    streams = "in.pcap split=auto from=a to=b weight=7 in.pcap split=auto from=b to=a eth/ip/udp from=c"
    pktsmith("send", *FILES, "--port", "c=file:c.pcap", *streams.split())
    assert len(read_pcap("a.pcap")) == len(read_pcap("b.pcap")) == sum(EACH_SIDE)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("-i", "file:a.pcap", "split=auto"), "needs two named ports"),
        ((*FILES, "split=auto", "from=a", "to=a"), "needs two named ports"),
        ((*FILES, "split=80"), "is not an IP network"),
        ((*FILES, "split=198.18.0.0/15"), "no frame from a server"),
        ((*FILES, "split=auto", "--order", "random"), "keeps the capture's order"),
    ],
)
def test_what_cannot_be_split_is_refused(words, message):
    assert (
        message in pktsmith("send", write_pcap("in.pcap", spaced(conversation(0))), *words, status=2).stderr
    )
