"""ARP and neighbour discovery, against the kernel as a router and, for tags, a small mock."""

import json
import sys

import pytest
from links import SWITCH
from made_captures import spaced, udp
from receiving import PORT_KINDS, Listener, add_wire, capture, counts, port_name, send
from support import tshark, write_pcap
from wires import wait_for

ROUTER_MAC = "02:00:00:00:0a:02"  # that of rx0

# It answers ARP on VLAN 100 and on 10.100, with a MAC that ends in the outer id. The kernel keeps the
# outer tag apart from the frame.
TAGGED_ROUTER = """
import socket, struct
link = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(3))
link.setsockopt(263, 8, 1)  # PACKET_AUXDATA
link.bind(("rx0", 3))
link.settimeout(60)
print("ready", flush=True)
while True:
    frame, extra, _, _ = link.recvmsg(2000, 64)
    control, kind = struct.unpack_from("HH", extra[0][2], 16)
    rest = struct.pack(">HH", kind, control) + frame[12:]
    for tags in (bytes.fromhex("81000064"), bytes.fromhex("88a8000a81000064")):
        head, mac = tags + bytes.fromhex("0806000108000604"), bytes([2, 0, 0, 0, 1, tags[3]])
        if rest.startswith(head + b"\\0\\1"):
            arp = rest[len(head) + 2 :]
            link.send(arp[:6] + mac + head + b"\\0\\2" + mac + arp[16:20] + arp[:10])
"""


@pytest.fixture
def router(lab):
    """A namespace that routes from tx0 to far1 and forgets its neighbours within 150 ms."""
    add_wire(lab, "far0", "far1")
    holder = lab.start("unshare", "-n", "sh", "-c", "echo ready; exec sleep 300")
    holder.stdout.readline()
    lab.sh(
        f"ip link set tx0 mtu 1500; ip link set rx0 netns {holder.pid}; ip link set far0 netns {holder.pid}"
    )
    inside = ["nsenter", "-t", holder.pid, "-n", "sh", "-euc"]
    script = """
        cd /proc/sys/net
        echo 1 > ipv4/ip_forward; echo 1 > ipv6/conf/all/forwarding
        for family in ipv4 ipv6; do
            echo 100 > $family/neigh/far0/base_reachable_time_ms
            echo 0 > $family/neigh/far0/delay_first_probe_time
        done
        for end in rx0 far0; do ip link set $end addrgenmode none; ip link set $end up; done
        ip address add 198.18.0.254/16 dev rx0; ip address add 2001:2::fe/64 dev rx0 nodad
        ip address add 198.19.0.254/16 dev far0; ip address add 2001:2:0:1::fe/64 dev far0 nodad
        ip address add fe80::fe/64 dev far0 nodad
        ready() { ! ip link show up | grep -q 'state [DL]' && ip -6 route show table local | grep -c ff00; }
        until [ "$(ready)" = 2 ]; do sleep 0.02; done"""
    lab.run(*inside, script)
    return lambda command: lab.run(*inside, command).stdout


@pytest.mark.parametrize("kind", PORT_KINDS)
def test_both_families_cross_a_router_that_keeps_asking(lab, router, kind):
    addresses = "198.19.0.2,2001:2:0:1::2"
    options = ["--rx-address", addresses, "--expect", 120, "--settle", "20s"]
    receiver = Listener(lab, "recv", "-i", port_name(lab, kind, "far1"), *options)
    streams = ["eth/ip/udp", "ip.dst=198.19.0.2", "eth/ipv6/udp", "ipv6.dst=2001:2:0:1::2"]
    gateways = ["--gateway", "198.18.0.254,2001:2::fe"]
    send(
        lab,
        *gateways,
        "sign=yes",
        "size=100",
        "count=60",
        "rate=100pps",
        *streams,
        port=port_name(lab, kind, "tx0"),
    )
    assert counts(receiver.report()["rx"]) == {"frames": 120}
    mac = json.loads(lab.run("ip", "-j", "link", "show", "far1").stdout)[0]["address"]
    known = {
        entry["dst"]: entry.get("lladdr") for entry in json.loads(router("ip -j neighbour show dev far0"))
    }
    assert known == dict.fromkeys(addresses.split(","), mac)


def test_it_goes_on_answering(lab, router):
    Listener(lab, "recv", "-i", "far1", "--rx-address", "198.19.0.2")
    for _ in range(3):
        router("""
            ip neighbour flush dev far0; ip neighbour replace 198.19.0.2 dev far0 use
            timeout 20 sh -c 'until ip neighbour show dev far0 | grep -q lladdr; do sleep 0.02; done' """)


def test_resolve(lab, router):
    assert lab.pktsmith("resolve", "-i", "tx0", "198.18.0.254").stdout == f"{ROUTER_MAC}\n"
    assert (
        json.loads(lab.pktsmith("resolve", "-i", "tx0", "2001:2::fe", "--json").stdout)["mac"] == ROUTER_MAC
    )
    silent = lab.pktsmith("resolve", "-i", "tx0", "198.18.0.9", "--timeout", "50ms", status=4)
    assert "198.18.0.9 did not answer ARP on tx0" in silent.stderr


def test_the_gateway_is_found_on_each_streams_vlan(lab, tmp_path):
    assert lab.start(sys.executable, "-c", TAGGED_ROUTER).stdout.readline() == "ready\n"
    tcpdump = capture(lab, "rx0", tmp_path / "seen.pcap", 3, "greater 150")
    single = ["eth/vlan/ip/udp", "vlan.id=100"]
    double = ["eth/vlan/vlan/ip/udp", "eth.type=0x88a8", "vlan.id=10", "vlan.id#2=100"]
    given = ["eth/ip/udp", "eth.dst=02:00:00:00:00:77"]
    send(lab, "--gateway", "198.18.0.254", "--order", "sequence", "size=200", *single, *double, *given)
    tcpdump.wait(30)
    assert tshark(tmp_path / "seen.pcap", "eth.dst") == [
        ["02:00:00:00:01:64"],
        ["02:00:00:00:01:0a"],
        ["02:00:00:00:00:77"],
    ]


@pytest.mark.parametrize("source", ["-", "/dev/stdin"])
def test_a_piped_capture_goes_through_a_gateway(lab, tmp_path, source):
    Listener(lab, "reflect", "-i", "rx0", "--rx-address", "198.18.0.254")
    tcpdump = capture(lab, "rx0", tmp_path / "seen.pcap", 3, "greater 150")
    lab.sh(
        "pktsmith build eth/ip/udp size=200..202 count=3 -o - | "
        f"pktsmith send -i raw:tx0 --gateway 198.18.0.254 {source}"
    )
    tcpdump.wait(30)
    seen = tshark(tmp_path / "seen.pcap", "eth.dst", "frame.len")
    assert seen == [[ROUTER_MAC, str(size)] for size in (200, 201, 202)]


def test_a_gateway_makes_an_edit_of_every_frame(lab, tmp_path):
    """So a replay's unfinished sums are mended. A field that varies beside the address leaves it alone."""
    Listener(lab, "reflect", "-i", "rx0", "--rx-address", "198.18.0.254")
    tcpdump = capture(lab, "rx0", tmp_path / "seen.pcap", 4, "greater 150")
    write_pcap("in.pcap", spaced([udp(200)[:40] + b"\x12\x34" + udp(200)[42:]] * 2))
    varying = ["eth/ip/udp", "size=200", "count=2", "eth.src=02:00:00:00:00:01,06:ff:00:00:00:02"]
    report = send(lab, "--gateway", "198.18.0.254", "--order", "sequence", "in.pcap", *varying)
    tcpdump.wait(30)
    assert tshark("seen.pcap", "eth.dst", "udp.checksum.status") == [[ROUTER_MAC, "1"]] * 4
    assert not [warning for warning in report["warnings"] if "checksum" in warning]


def test_tagged_questions_get_tagged_answers(lab, tmp_path):
    Listener(lab, "reflect", "-i", "rx0", "--rx-address", "198.19.0.2,2001:2::2")
    tcpdump = capture(lab, "tx0", tmp_path / "seen.pcap", 1000, "", direction="inout")
    for address in ("198.19.0.2", "2001:2::2"):
        assert lab.pktsmith("resolve", "-i", "tx0", "--vlan", "s10,100", address).stdout == f"{ROUTER_MAC}\n"
    tcpdump.terminate()
    tcpdump.wait(30)
    fields = [
        "ieee8021ad.id",
        "vlan.id",
        "arp.opcode",
        "icmpv6.type",
        "icmpv6.checksum.status",
        "_ws.malformed",
    ]
    assert {",".join(row) for row in tshark(tmp_path / "seen.pcap", *fields)} >= {
        "10,100,1,,,",
        "10,100,2,,,",
        "10,100,,135,1,",
    }


def test_a_switch_that_snoops_mld_learns_where_solicitations_go(lab):
    lab.sh(SWITCH + "\nip link set switch type bridge mcast_snooping 1 mcast_mld_version 2")
    Listener(lab, "recv", "-i", "far1", "--rx-address", "2001:2::12:3456")
    wait_for(lambda: "port far0 grp ff02::1:ff12:3456" in lab.run("bridge", "mdb", "show").stdout)
