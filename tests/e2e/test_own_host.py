"""The host that receives test frames passes none on, and two runs do not take each other's frames."""

import json
import os
import signal

import pytest
from links import Running, bridge, wire
from receiving import Listener, port_name
from support import PKTSMITH, TIMEOUT_S, pktsmith, read_pcap, write_pcap
from wires import require_root, wait_for

TO_HOST = "eth.dst=02:00:00:00:0a:02"
V4 = ["ip.src=198.18.0.1", "ip.dst=198.18.9.9"]
V6 = ["ipv6.src=2001:2::1", "ipv6.dst=2001:2:0:9::9"]
# Answers go to an address that tx0, which is on the same host, does not have.
ROUTED = [
    TO_HOST,
    "eth.src=02:00:00:00:0c:01",
    "count=20",
    "eth/ip/udp",
    *V4,
    "eth/ipv6/udp",
    *V6,
    "size=1001",
]
WITHOUT_NET_ADMIN = ["setpriv", "--bounding-set=-net_admin"]
BUSY_MACHINE = ["--rate-tolerance", "100%"]


@pytest.fixture
def router(lab):
    """The lab's host has addresses on rx0, and routes all else to `out`, which is wired to `beyond`."""
    lab.sh(f"""{wire("out", "beyond")}
        ip address add 198.18.0.2/24 dev rx0; ip address add 2001:2::2/64 dev rx0 nodad
        ip address add 198.19.0.1/24 dev out; ip address add 2001:2:0:1::1/64 dev out nodad
        for far in 198.18.0.1 2001:2::1; do ip neighbour add $far lladdr 02:00:00:00:0c:01 dev rx0; done
        for next in 198.19.0.2 2001:2:0:1::2; do
            ip neighbour add $next lladdr 02:00:00:00:0b:02 dev out; ip route add default via $next
        done
        sysctl -qw net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1""")
    return lab


def kernel_count(lab, *names):
    counters = json.loads(lab.run("nstat", "-asz", "--json").stdout)["kernel"]
    return sum(counters[name] for name in names)


def forwarded(lab):
    return kernel_count(lab, "IpForwDatagrams", "Ip6OutForwDatagrams")


def answered(lab):
    return kernel_count(lab, "IcmpOutDestUnreachs", "Icmp6OutDestUnreachs", "TcpOutRsts", "IcmpOutEchoReps")


def send(lab, *words):
    lab.pktsmith("send", "-i", "raw:tx0", *words)


def tc_state(lab):
    return lab.sh("tc qdisc show dev rx0; tc filter show dev rx0 ingress").stdout


@pytest.mark.parametrize("kind", ["raw", "xdp", "dpdk"])
@pytest.mark.parametrize(("command", "group"), [("recv", "rx"), ("reflect", "reflected")])
def test_a_listener_keeps_test_frames_from_being_routed(router, command, group, kind):
    listener = Listener(router, command, "-i", port_name(router, kind, "rx0"), "--duration", "60s")
    send(router, "sign=yes", *ROUTED)
    listener.wait_for(group, "frames", 40).stop()
    assert forwarded(router) == 0
    send(router, "sign=yes", *ROUTED)
    wait_for(lambda: forwarded(router) == 40)


@pytest.mark.parametrize(
    "words",
    [
        ["test", "count=20", "gap=1ms", "eth/ip/udp", *V4, "eth/ipv6/udp", *V6],
        ["rfc2544", "--tests=loss", "--frames=128", "--trial=20ms", "--rate=1M", "eth/ip/udp", *V4],
        ["y1564", "--tests=performance", "--duration=50ms", "eth/ip/udp", "cir=1M", *V4],
    ],
    ids=lambda words: words[0],
)
def test_no_test_is_routed(router, words):
    command, *rest = words
    done = router.pktsmith(command, "--tx", "tx0", "--rx", "rx0", TO_HOST, *rest, *BUSY_MACHINE, "--json")
    assert json.loads(done.stdout)["rx"]["frames"] > 0
    assert forwarded(router) == 0


def test_frames_that_come_back_to_the_sending_port_are_not_routed(router):
    router.sh(wire("far0", "far1"))
    reflector = Listener(router, "reflect", "-i", "tx0", "--duration", "60s")
    streams = ["eth/ip/udp", "eth.src=02:00:00:00:0a:02", "ip.src=198.18.9.9", "count=20", "gap=1ms"]
    router.pktsmith(
        "test", "--tx", "rx0", "--rx", "far1", *streams, "--settle", "50ms", *BUSY_MACHINE, status=1
    )
    reflector.wait_for("reflected", "frames", 20).stop()
    assert forwarded(router) == 0


def test_the_host_answers_and_routes_all_but_test_frames(router):
    v4, v6 = ["ip.src=198.18.0.1", "ip.dst=198.18.0.2"], ["ipv6.src=2001:2::1", "ipv6.dst=2001:2::2"]
    stacks = [
        "eth/ip/udp",
        *v4,
        "eth/ip/tcp",
        *v4,
        "eth/ip/icmp",
        *v4,
        "eth/ipv6/udp",
        *v6,
        "eth/ipv6/tcp",
        *v6,
    ]
    to_host = [TO_HOST, "size=128", *stacks]
    listener = Listener(router, "recv", "-i", "rx0", "--duration", "60s")
    send(router, "sign=yes", *to_host)
    listener.wait_for("rx", "frames", 5)
    assert answered(router) == 0
    send(router, *to_host)
    send(router, "payload=random", *ROUTED)
    wait_for(lambda: (answered(router), forwarded(router)) == (5, 40))
    assert "02:00:00:00:0a:02" in router.pktsmith("resolve", "-i", "tx0", "198.18.0.2").stdout
    listener.stop()


def test_padded_and_trailed_frames_are_not_routed(router):
    streams = ["eth/vlan/ip/udp", *V4, "size=64", "eth/ip/udp", *V4, "size=999", "eth/ipv6/udp", *V6]
    pktsmith("build", "-o", "signed.pcap", TO_HOST, "sign=yes", *streams)
    tagged, *others = (frame for _, frame in read_pcap("signed.pcap"))
    frames = [tagged[:12] + tagged[16:] + bytes(4), *(frame + b"time stamp" for frame in others)]
    write_pcap("changed.pcap", [(0, frame) for frame in frames])
    listener = Listener(router, "recv", "-i", "rx0", "--duration", "60s")
    send(router, "changed.pcap")
    listener.wait_for("rx", "frames", 3).stop()
    assert forwarded(router) == 0
    send(router, "changed.pcap")
    wait_for(lambda: forwarded(router) == 3)


def test_a_bridge_floods_no_test_frame_from_the_port(lab):
    lab.sh(
        "sysctl -qw net.ipv6.conf.default.disable_ipv6=1"
        + wire("out", "beyond")
        + bridge("br0", "rx0", "out")
    )
    listener = Listener(lab, "recv", "-i", "rx0", "--duration", "60s")
    send(
        lab,
        "count=20",
        "sign=yes",
        "size=60",
        "eth/ip/udp",
        "eth/vlan/ip/udp",
        "size=64",
        "eth",
        "eth.type=0x88b5",
    )
    listener.wait_for("rx", "frames", 60)
    send(lab, "eth/ip/udp", "count=7")
    wait_for(lambda: lab.counters("beyond")["packets"] >= 7)
    listener.stop()
    assert lab.counters("beyond")["packets"] == 7


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize(
    "setup",
    [
        ":",
        "tc qdisc add dev rx0 clsact\n"
        "tc filter add dev rx0 ingress prio 1 protocol arp bpf bytecode '1,6 0 0 0'",
    ],
)
def test_the_last_run_to_end_leaves_the_port_as_it_was(router, setup, number):
    router.sh(setup)
    before = tc_state(router)
    first = Listener(router, "recv", "-i", "rx0", "--duration", "60s")
    words = ["recv", "-i", "rx0", "--duration", "60s", "--json-lines"]
    last = router.start(PKTSMITH, *words, start_new_session=True)
    assert json.loads(last.stdout.readline())["type"] == "start"
    first.stop()
    send(router, "sign=yes", *ROUTED)
    assert forwarded(router) == 0 and tc_state(router) != before
    os.killpg(last.pid, number)
    last.wait(TIMEOUT_S)
    wait_for(lambda: tc_state(router) == before)


@pytest.mark.parametrize(
    ("setup", "cause"),
    [
        ("sysctl -qw net.ipv4.ip_forward=1", "net.ipv4.conf.rx0.forwarding is on"),
        ("sysctl -qw net.ipv6.conf.all.forwarding=1", "net.ipv6.conf.all.forwarding is on"),
        (bridge("br0", "rx0"), "it is a port of the bridge br0"),
        (
            "ip link add up0 link rx0 type macvlan; sysctl -qw net.ipv4.conf.up0.forwarding=1",
            "up0.forwarding",
        ),
    ],
    ids=["ipv4", "ipv6", "bridge", "macvlan"],
)
def test_what_cannot_be_kept_from_being_forwarded_is_refused(lab, setup, cause):
    unprivileged = [*WITHOUT_NET_ADMIN, PKTSMITH, "recv", "-i", "rx0", "--duration", "10ms"]
    unsigned = [PKTSMITH, "reflect", "-i", "rx0", "--all", "--duration", "10ms"]
    lab.run(*unprivileged)
    lab.run(*unsigned)
    lab.sh(setup)
    said = lab.run(*unprivileged, status=4).stderr
    assert cause in said and "CAP_NET_ADMIN" in said
    assert cause in lab.run(*unsigned, status=4).stderr


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("recv -i raw:rx0", "recv -i xdp:rx0"),
        ("recv -i xdp:rx0", "test --tx tx0 --rx rx0 --count 1"),
        ("capture -i rx0 -o o.pcap", "reflect -i xdp:rx0"),
        ("reflect -i xdp:rx0", "capture -i rx0 -o o.pcap"),
        ("reflect -i rx0", "reflect -i rx0"),
        ("recv -i up0", "recv -i xdp:rx0"),
        ("recv -i up0", "recv -i rx0"),
        ("recv -i rx0", "recv -i up0"),
    ],
)
def test_a_second_run_that_takes_or_misses_frames_is_refused(lab, first, second):
    require_root()
    lab.sh("ip link add up0 link rx0 type macvlan; ip link set up0 addrgenmode none up")
    running = Listener(lab, *first.split(), "--duration", "60s").process
    said = lab.pktsmith(*second.split(), "--duration", "10ms", status=4).stderr
    assert f"process {running.pid} (pktsmith {first} " in said and said.count("\n") == 1
    running.kill()
    running.wait(TIMEOUT_S)
    lab.pktsmith("recv", "-i", "raw:rx0", "--duration", "10ms")


def test_runs_that_do_no_harm_share_a_port_with_a_test(lab):
    require_root()
    test = Running(
        lab, "--tx", "tx0", "--rx", "rx0", "eth/ip/udp", "rate=200pps", "--duration", "60s", *BUSY_MACHINE
    )
    assert "pktsmith test --tx" in lab.pktsmith("recv", "-i", "xdp:rx0", "--duration", "1s", status=4).stderr
    lab.pktsmith("capture", "-i", "rx0", "-o", "seen.pcap", "--count", "5", "--duration", "60s")
    lab.pktsmith("send", "-i", "rx0", "eth/ip/udp")
    test.press_ctrl_c()
    rx = test.report(status=3)["rx"]
    assert len(read_pcap("seen.pcap")) == 5 and rx["frames"] >= 5 and rx["lost"] == 0
