"""The command or setting that an error advises is run as it stands, and does what the error says."""

import re
import shlex

import pytest
from carried_frames import A6, B6, ENDS, FRAMES, TCP, VXLAN, address, datagram, ip, typed
from made_captures import ethernet, spaced, udp
from support import PKTSMITH, pktsmith, read_pcap, write_pcap
from wires import wait_for

ONE = "rate=max", "count=1"


def command_in(message):
    return re.search(r"[`(]((?:pktsmith|ip|tc) [^`)]*)[`)]", message)[1]


@pytest.mark.parametrize(
    ("words", "listed"),
    [
        ("-i tx0 eth/zzzzzzzz", "vxlan:"),
        ("-i tx0 eth/ip ip.zzzzzzzzzzzz=1", "ip.ttl"),
        ("-i tx0 eth/ip ip.proto=zzzzzzzz", "sctp=132"),
        ("-i zzzzzzzz eth/ip", "tx0"),
        ("-i tx0 one.pcap tcp.seq=1", "udp.srcport=1000"),
        ("-i tx0 'two frames.pcap' tcp.seq=1", "udp.srcport=1000"),
    ],
)
def test_an_advised_listing_has_the_answer(lab, words, listed):
    write_pcap("one.pcap", spaced([udp()]))
    write_pcap("two frames.pcap", spaced([udp()] * 2))
    refusal = lab.pktsmith("send", *ONE, *shlex.split(words), status=2).stderr
    assert listed in lab.sh(command_in(refusal)).stdout


@pytest.mark.parametrize(
    ("fault", "words", "status"),
    [
        ("down", "eth/ip", 4),
        ("mtu 1500", "eth/vlan/ip size=1600", 2),
        ("mtu 1500", "in.pcap push=vlan eth.type=qinq", 2),
    ],
)
def test_an_advised_command_mends_the_port(lab, fault, words, status):
    write_pcap("in.pcap", spaced([udp(1600), udp(2000), udp()]))
    lab.sh(f"ip link set tx0 {fault}")
    command = "send", "-i", "raw:tx0", *words.split(), "rate=max", "count=3"
    lab.sh(command_in(lab.pktsmith(*command, status=status).stderr))
    wait_for(lambda: "state UP" in lab.sh("ip link show tx0").stdout)
    lab.pktsmith(*command)
    assert lab.counters()["packets"] == 3


def test_the_advised_command_puts_back_an_mtu_that_was_lowered_in_a_run(lab):
    words = "send", "-i", "raw:tx0", "eth/ip/udp", "size=9000"
    sender = lab.start(PKTSMITH, *words, "rate=1kpps", "--duration", "20s")
    wait_for(lambda: lab.counters()["packets"])
    lab.sh("ip link set tx0 mtu 1500")
    lab.sh(command_in(sender.communicate(timeout=30)[1]))
    assert sender.returncode == 4
    lab.pktsmith(*words, *ONE)


def first_fragment6(carried):
    header = bytes.fromhex("60000000") + (8 + len(carried)).to_bytes(2, "big") + b"\x2c\x40"
    return header + address(A6) + address(B6) + bytes.fromhex("11000001 00000007") + carried


TUNNELLED = datagram(4789, VXLAN + ethernet(TCP))[20:148]


@pytest.mark.parametrize(
    "fragment",
    [
        ethernet(ip(17, TUNNELLED, *ENDS, fragment=0x2000)),
        typed(0x88A8, bytes.fromhex("0005 8100 0006 0800") + ip(17, TUNNELLED, *ENDS, fragment=0x2000)),
        ethernet(first_fragment6(TUNNELLED)),
    ],
    ids=["ip", "tagged", "ipv6"],
)
def test_the_advised_filter_leaves_out_fragments(fragment):
    write_pcap("in.pcap", spaced([FRAMES["vxlan"], fragment, FRAMES["arp"]]))
    words = "build", "in.pcap", "pop=vlan,vxlan", "-o", "out.pcap"
    pktsmith(*words, re.search("'(filter=.*)'", pktsmith(*words, status=2).stderr)[1])
    assert [frame for _, frame in read_pcap("out.pcap")] == [ethernet(TCP), FRAMES["arp"]]
