"""The templates and plans in pcaps/."""

import json
import subprocess
import time
from pathlib import Path

import pytest
from support import ROOT, TIMEOUT_S, WHATEVER_THE_RATE, pktsmith, read_pcap, run, tshark, write_pcap

PCAPS = ROOT / "pcaps"


def test_files_are_what_their_script_makes():
    run(PCAPS / "make.sh")
    shipped = {path.name: path.read_bytes() for path in PCAPS.iterdir() if path.suffix in (".pcap", ".plan")}
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == shipped


def test_templates_decode_cleanly():
    frames = [frame for path in sorted(PCAPS.glob("*.pcap")) for frame in read_pcap(path)]
    rows = tshark(write_pcap("all.pcap", frames), "frame.protocols", "_ws.expert.severity")
    warning = 0x600000
    assert [row for row in rows if any(int(level) >= warning for level in row[1].split(",") if level)] == []
    protocols = {name for row in rows for name in row[0].split(":")}
    assert {"vlan", "mpls", "vxlan", "gre", "tcp", "icmp", "icmpv6", "arp", "dhcp", "dns"} <= protocols


@pytest.mark.parametrize(
    ("name", "options", "wire_bps", "sources"),
    [
        ("jumbo-rotation", ("--link-speed", "40G"), 40e9, 100),
        ("four-streams", (), 40e9, 4),
        ("wan-phy", (), 10e9 * 9024 / (9012 + 872), 1),
        ("routing-loop", (), 4 * 78e6, 4),
    ],
)
def test_plan_asks_for_its_rate(name, options, wire_bps, sources):
    done = pktsmith("run", PCAPS / f"{name}.plan", "-i", "file:o", "--count", 100, "--json", *options)
    assert json.loads(done.stdout)["asked"]["wire_bps"] == pytest.approx(wire_bps)
    frames = [frame for _, frame in read_pcap("o")]
    assert {len(frame) for frame in frames} == {9000}
    assert len({frame[26:30] for frame in frames}) == sources


def route_at(peer, here):
    """Makes this namespace a router that sends 198.19.0.0/24 to the other end of the link."""
    return f"""
        sysctl -qw net.ipv4.ip_forward=1
        for scope in all {here["name"]}; do
            sysctl -qw net.ipv4.conf.$scope.rp_filter=0 net.ipv4.conf.$scope.send_redirects=0
        done
        ip link set {here["name"]} addrgenmode none address {here["mac"]} mtu 9000
        ip address add {here["ip"]}/30 dev {here["name"]}
        ip link set {here["name"]} up
        ip neighbour add {peer["ip"]} lladdr {peer["mac"]} dev {here["name"]}
        ip route add 198.19.0.0/24 via {peer["ip"]}"""


def test_routing_loop_multiplies_traffic_127_times(lab):
    near = {"name": "near", "ip": "198.19.255.1", "mac": "02:00:00:00:01:01"}
    far = {"name": "far", "ip": "198.19.255.2", "mac": "02:00:00:00:01:02"}
    router = lab.start("unshare", "-n", "sh", "-c", "echo ready; exec cat", stdin=subprocess.PIPE)
    assert router.stdout.readline() == "ready\n"
    lab.sh(f"ip link add near type veth peer name far netns {router.pid}")
    lab.run("nsenter", "-t", router.pid, "-n", "sh", "-euc", route_at(near, far))
    lab.sh(route_at(far, near) + "\nip address add 198.18.0.254/24 dev rx0")
    # The kernel starts a link's queue a moment after its carrier comes.
    for enter, name in (((), "near"), (("nsenter", "-t", router.pid, "-n"), "far")):
        lab.run(*enter, "sh", "-c", f"until ip link show {name} | grep -q 'state UP'; do :; done")

    options = ("-i", "tx0", "--gateway", "198.18.0.254", "--count", 40)
    lab.pktsmith("run", PCAPS / "routing-loop.plan", *options, *WHATEVER_THE_RATE)
    deadline = time.monotonic() + TIMEOUT_S
    while lab.counters("near", "tx")["packets"] < 40 * 127 and time.monotonic() < deadline:
        pass
    assert lab.counters("near", "tx")["packets"] == 40 * 127
    assert lab.counters("near", "rx")["packets"] == 40 * 126
