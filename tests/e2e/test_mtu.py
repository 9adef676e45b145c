"""mtu, on paths whose limit the kernel enforces."""

import csv
import json
from pathlib import Path

import pytest
from documents import Page, junit_cases, pdf_lines
from links import (
    BUSY_MACHINE,
    PORTS,
    SWITCH,
    Namespace,
    Running,
    add_far_machine,
    add_middlebox,
    bridge,
    fault,
    judged,
    wire,
)
from support import require_tool, side_by_side

QUICK = ["--settle", "100ms"]
V4 = ["--gateway", "198.18.0.1", "--rx-address", "198.19.0.9"]
V6 = ["eth/ipv6/udp", "--gateway", "2001:2::1", "--rx-address", "2001:2:0:1::9", "--tx-address", "2001:2::9"]


def measured(lab, *words, verdict="pass"):
    return judged(lab, *QUICK, *words, command="mtu", verdict=verdict)


def found(report):
    return report["max_frame_bytes"], report["mtu"], report["limited_by"], report.get("larger_frames")


@pytest.fixture
def switch(lab):
    require_tool("nft")
    lab.sh(SWITCH)
    return lab


def test_a_black_hole_is_found_to_the_byte_and_reported_in_every_format(switch):
    switch.sh(fault("ip length gt 1507 drop"))
    files = ["--report", "r.html", "--report", "r.pdf", "--report", "r.xml", "--csv", "r.csv"]
    report = measured(switch, *PORTS, "--up-to", 1510, "--min-mtu", 1510, *files, verdict="fail")
    assert found(report) == (1521, 1507, "link", "black_hole")
    assert report["reasons"] == ["stream s1: the MTU is 1507; the least is 1510 (--min-mtu)"]
    row = "s1 1521 1507 link black hole fail"
    assert row in map(" ".join, Page("r.html").rows) and row in pdf_lines("r.pdf")
    assert junit_cases("r.xml") == {"mtu verdict": "failure", "path s1, forward": "failure"}
    rows = csv.DictReader(Path("r.csv").read_text().splitlines())
    assert [row["mtu"] for row in rows if row["scope"] == "path"] == ["1507"]


def test_the_testers_own_limits_are_named(lab):
    ports = ["--tx", "tx0", "--rx", "rx0"]
    lab.sh("ip link set rx0 mtu 4000")
    lab.pktsmith("mtu", *ports, "eth/ip/udp", "eth/vlan/ipv6/udp", "--save-plan", "p.plan")
    report = json.loads(lab.pktsmith("run", "p.plan", "--json").stdout)
    assert [found(path) for path in report["paths"]] == [
        (size, 4000, "tester", None) for size in (4014, 4018)
    ]
    assert "own port rx0 is the limit" in report["finding"]
    report = measured(lab, *ports, "--min-mtu", 9000, verdict="inconclusive")
    assert "raise the MTU of rx0" in report["reasons"][0]
    assert found(measured(lab, *ports, "--up-to", 1500, "--min-mtu", 1500)) == (1514, 1500, "option", None)


def switched(script, *words, verdict="pass"):
    def case(lab):
        require_tool("nft")
        lab.sh(f"{SWITCH}\n{script}")
        return measured(lab, *PORTS, *words, verdict=verdict)

    return case


def test_refusing_narrow_and_cutting_paths_are_told_apart():
    """The kernel leaves room for a tag, whether a frame has one or not."""

    def cutting(lab):
        add_middlebox(lab, "del frame[1514:]")
        return measured(lab, *PORTS, "--up-to", 1501)

    refusing, bundle, cut = side_by_side(
        switched("ip link set rx0 mtu 1496", "--up-to", 1501),
        switched(fault("ip saddr & 0.0.0.3 == 0.0.0.1 ip length gt 1500 drop"), "--up-to", 1501),
        cutting,
    )
    assert found(refusing["paths"][0]) == (1514, 1500, "link", "black_hole")
    (path,) = bundle["paths"]
    assert (path["mtu"], path["narrow_flows"], path["flows"]) == (1500, 16, 64)
    assert found(cut) == (1514, 1500, "link", "damaged")


def test_loss_is_not_taken_for_a_limit_and_a_dead_path_has_no_figure():
    lossy, policed, dead = side_by_side(
        switched(fault("numgen inc mod 11 == 0 drop"), "--up-to", 1500),
        switched(fault("limit rate over 400/second burst 8 packets drop"), "--up-to", 1500),
        switched(fault("drop"), verdict="fail"),
    )
    assert found(lossy)[:3] == found(policed)[:3] == (1514, 1500, "option")
    assert found(dead) == (None, None, None, None) and "no frame of 60 bytes" in dead["reasons"][0]


@pytest.mark.parametrize(
    "streams, rule, advice",
    [
        (
            "eth/ip/udp size=200 eth/ip/udp size=1514",
            "ip length gt 1400",
            "up to 200 bytes came, and none of 1514 or more",
        ),
        ("size=200,900,1514", "ip length gt 1400", "up to 900 bytes came, and none of 1514 or more"),
        ("size=1514", "ip length gt 1400", "no test frame arrived"),
        ("eth/ip/udp size=200 eth/ip/udp size=1514", "ip length lt 1400", None),
    ],
)
def test_a_test_that_loses_only_large_frames_points_here(switch, streams, rule, advice):
    switch.sh(fault(f"{rule} drop"))
    words = [*PORTS, *QUICK, *BUSY_MACHINE, "--rate", "2kpps", "--count", 90, *streams.split()]
    pointers = [
        reason for reason in judged(switch, *words, verdict="fail")["reasons"] if "pktsmith mtu" in reason
    ]
    assert [advice in reason for reason in pointers] == ([True] if advice else [])


def test_ctrl_c_gives_no_figure(switch):
    switch.sh(fault("ip length gt 1507 drop"))
    run = Running(switch, *PORTS, command="mtu")
    run.press_ctrl_c()
    report = run.report(3)
    assert report["mtu"] is None and report["reasons"] == ["the test was stopped before its end"]


def routed(*words, silent=False):
    def case(lab):
        lab.sh(wire("far0", "far1"))
        router = Namespace(lab, "rx0", "far0")
        router.sh("""
            echo 1 > /proc/sys/net/ipv4/ip_forward; echo 1 > /proc/sys/net/ipv6/conf/all/forwarding
            ip link set far0 mtu 1500
            ip address add 198.18.0.1/24 dev rx0; ip address add 2001:2::1/64 dev rx0 nodad
            ip address add 198.19.0.1/24 dev far0; ip address add 2001:2:0:1::1/64 dev far0 nodad
            ip address add fe80::1/64 dev far0 nodad
            ip route replace 2001:2:0:1::/64 dev far0 metric 1 mtu lock 1333
            until [ "$(ip -6 route show table local | grep -c ff00)" = 2 ]; do sleep 0.02; done""")
        if silent:
            router.sh("""
                nft add table ip f; nft add chain ip f out '{ type filter hook output priority 0; }'
                nft add rule ip f out ip protocol icmp drop""")
        return measured(lab, *PORTS, *words)

    return case


def test_a_router_answers_fragments_or_stays_silent():
    require_tool("nft")
    answerable = [*V4, "--up-to", 1501, "--tx-address", "198.18.0.9"]
    ipv6, unheard, answered, fragmented, silent = side_by_side(
        routed(*V6, "--up-to", 1400),
        routed(*V4, "--up-to", 1501),
        routed(*answerable),
        routed(*answerable, "ip.flags.df=0"),
        routed(*answerable, silent=True),
    )
    (path,) = ipv6["paths"]
    assert found(path) == (1347, 1333, "link", "answered") and not path["fragments"]
    assert path["icmp_error"] == "packet too big (MTU 1333) from 2001:2::1"
    assert unheard["larger_frames"] == "dropped" and "add --tx-address" in "".join(unheard["warnings"])
    (path,) = answered["paths"]
    assert found(path) == (1514, 1500, "link", "answered") and path["fragments"]
    assert fragmented["larger_frames"] == "fragmented"
    assert found(silent) == (1514, 1500, "link", "black_hole")


def test_each_direction_to_a_far_machine(lab, monkeypatch):
    require_tool("nft")
    lab.sh(wire("far0", "far1") + bridge("switch", "tx0", "far0") + fault("ip length gt 1500 drop", "tx0"))
    add_far_machine(lab, monkeypatch)
    words = ["--tx", "far1", "--rx", "ssh://far/rx0", "--bidirectional", "--up-to", 1501, "--json"]
    done = lab.pktsmith("mtu", *QUICK, *words)
    assert "Stream s1, reverse, 1515 bytes: not carried" in done.stderr
    report = json.loads(done.stdout)
    assert [(path["direction"], path["mtu"]) for path in report["paths"]] == [
        ("forward", 1501),
        ("reverse", 1500),
    ]
    assert found(report) == (1514, 1500, "link", "black_hole")


@pytest.mark.parametrize(
    "words, message",
    [("size=100", "leave size= out"), ("--min-mtu=9", "is not an MTU"), ("--max-loss=1", "max-loss")],
)
def test_bad_input_is_refused(lab, words, message):
    assert message in lab.pktsmith("mtu", "--tx", "tx0", "--rx", "rx0", words, status=2).stderr
