"""pktsmith test, on links with known faults."""

import csv
import json
from pathlib import Path

import pytest
from documents import Page
from links import (
    BUSY_MACHINE,
    PORTS,
    SWITCH,
    Namespace,
    Running,
    add_access_port,
    add_delay,
    fault,
    judged,
    wire,
)
from receiving import PORT_KINDS, Listener, capture, counts, port_name
from support import pktsmith, require_tool, tshark

DIRECT = ["--tx", "tx0", "--rx", "rx0"]
THOUSAND = [*BUSY_MACHINE, "rate=20kpps", "size=200", "--count", 1000, "--settle", "300ms"]
SLOW_AND_LONG = ["rate=1kpps", "size=200", "--duration", "60s"]


@pytest.fixture
def switch(lab):
    require_tool("nft")
    lab.sh(SWITCH)
    return lab


@pytest.mark.parametrize("kind", PORT_KINDS)
def test_a_clean_link_passes_both_ways(lab, kind):
    ports = [
        "--tx",
        port_name(lab, kind, "tx0"),
        "--rx",
        port_name(lab, kind, "rx0").replace("packet0", "packet1"),
    ]
    report = judged(lab, *ports, *BUSY_MACHINE, "rate=2kpps", "--count", 100, "--bidirectional")
    assert report["tx"]["frames"] == 200 and counts(report["rx"]) == {"frames": 200}
    assert [(s["direction"], s["rx"]["frames"]) for s in report["streams"]] == [
        ("forward", 100),
        ("reverse", 100),
    ]
    assert 0 < report["latency_ns"]["min"] <= report["latency_ns"]["p50"] <= report["latency_ns"]["max"]
    assert sum(interval["rx"]["frames"] for interval in report["intervals"]) == 200


def test_frames_are_addressed_to_the_other_port(switch):
    recorders = [capture(switch, "rx0", f"{way}.pcap", 130, "udp port 49185", way) for way in ("in", "out")]
    report = judged(
        switch, *PORTS, *BUSY_MACHINE, "rate=2kpps", "size=100", "--count", 130, "--bidirectional"
    )
    near, far = (port["mac"] for port in report["setup"]["ports"])
    sources = [f"198.18.0.{2 + i % 128}" for i in range(130)]
    for recorder in recorders:
        recorder.wait(30)
    fields = ["eth.src", "eth.dst", "ip.src", "ip.dst", "udp.checksum.status"]
    forward = tshark("in.pcap", *fields)
    assert forward == [[near, far, source, forward[0][3], "1"] for source in sources]
    assert tshark("out.pcap", *fields) == [[far, near, forward[0][3], source, "1"] for source in sources]
    assert f"{far} master" in switch.sh("bridge fdb show dev far0").stdout


@pytest.mark.parametrize(
    "action, found, verdict",
    [
        ("drop", {"frames": 990, "lost": 10}, "fail"),
        ("@ll,400,8 set 0x10", {"frames": 990, "corrupted": 10}, "fail"),
        ("@ll,304,8 set 0x01", {"frames": 990, "corrupted": 10}, "fail"),  # in the UDP length
        ("@ll,96,16 set 0x0801", {"frames": 1000, "altered": 10}, "fail"),  # the EtherType
        ("@ll,320,16 set 0", {"frames": 1000, "altered": 10}, "fail"),  # the UDP checksum
        ("dup to far0", {"frames": 1000, "duplicated": 10}, "fail"),
    ],
)
def test_faults_are_counted_to_the_frame(switch, action, found, verdict):
    switch.sh(fault(f"numgen inc mod 100 == 99 {action}"))
    report = judged(switch, *PORTS, *THOUSAND, verdict=verdict)
    assert counts(report["rx"]) == found and report["tx"]["frames"] == 1000


def test_loss_is_judged_against_each_streams_limit(switch):
    switch.sh(fault("numgen inc mod 100 == 7 drop"))
    judged(switch, *PORTS, *THOUSAND, "--max-loss", "1%")
    report = judged(switch, *PORTS, *THOUSAND, "max-loss=9", "--max-loss", "1%", verdict="fail")
    assert "10 lost of 1,000 frames (1%); the limit is 9" in report["reasons"][0]


def test_one_bad_flow_is_named(switch):
    switch.sh(fault("ip saddr 198.18.0.7 drop"))
    done = switch.pktsmith("test", *PORTS, *THOUSAND, "--report", "link.html", status=1)
    for text in done.stdout.partition("\nFAIL\n")[2], Path("link.html").read_text():
        assert "only 1 of 128 flows lost frames: ip.src=198.18.0.7" in text


def test_an_outage_is_not_put_down_to_its_flows(switch):
    switch.sh(fault("numgen inc mod 1000 500-539 drop"))
    done = switch.pktsmith("test", *PORTS, *THOUSAND, status=1)
    assert "lost in 1 unbroken run, whatever their flow" in done.stdout and "ip.src" not in done.stdout


def test_too_many_flows_to_tell_apart_is_said_when_frames_are_lost(switch):
    words = [*PORTS, *THOUSAND, "ip.src=198.18.0.0/15"]
    assert "flows" not in " ".join(judged(switch, *words)["warnings"])
    switch.sh(fault("ip saddr 198.18.0.7 drop"))
    assert "loss is not given by ip.src" in " ".join(judged(switch, *words, verdict="fail")["warnings"])


def test_a_known_delay_is_measured_and_is_not_loss(lab):
    add_delay(lab, 200)
    words = [*PORTS, *BUSY_MACHINE, "rate=200pps", "size=200", "--count", 20, "--settle", "20s"]
    report = judged(lab, *words, "--max-latency", "100ms", verdict="fail")
    assert counts(report["rx"]) == {"frames": 20} and report["latency_ns"]["min"] >= 199e6
    assert len(report["reasons"]) == 1 and "latency is" in report["reasons"][0]


@pytest.mark.slow
def test_twenty_runs_over_a_long_delay_lose_nothing(lab):
    add_delay(lab, 200)
    for _ in range(20):
        report = judged(lab, *PORTS, *BUSY_MACHINE, "rate=200pps", "size=200", "--count", 100)
        assert counts(report["rx"]) == {"frames": 100} and report["latency_ns"]["min"] >= 199e6


def test_forty_gigabits_asked_of_a_veth_is_inconclusive(lab):
    report = judged(
        lab,
        *DIRECT,
        "rate=40G",
        "size=60",
        "--duration",
        "100ms",
        "--settle",
        "100ms",
        verdict="inconclusive",
    )
    assert "of the 40.000 Gbit/s asked; run 'pktsmith doctor -i tx0'" in " ".join(report["reasons"])
    assert report["rate_reached"] is False


def test_a_shaper_on_the_sending_port_is_not_the_link(lab):
    lab.sh("tc qdisc add dev tx0 root tbf rate 1mbit burst 2k limit 2k")
    report = judged(lab, *DIRECT, "rate=20kpps", "size=200", "--duration", "300ms", verdict="inconclusive")
    assert report["rx"]["lost"] == 0 and report["tx"]["wire_bps"] < 2e6


@pytest.mark.slow
def test_twenty_clean_runs_all_pass(switch):
    for _ in range(20):
        judged(switch, *PORTS, "rate=100M", "--duration", "1s")


def test_one_port_with_a_reflector_at_the_far_end(switch):
    reflector = Listener(switch, "reflect", "-i", "far1", "--duration", "60s")
    report = judged(switch, "--tx", "tx0", "--rx", "tx0", *BUSY_MACHINE, "rate=2kpps", "--count", 100)
    assert counts(report["rx"]) == {"frames": 100}
    reflector.stop()


@pytest.fixture
def router(lab):
    """It forgets its neighbours within 150 ms."""
    lab.sh(wire("far0", "far1"))
    Namespace(lab, "rx0", "far0").sh("""
        cd /proc/sys/net/ipv4; echo 1 > ip_forward
        for end in rx0 far0; do
            echo 100 > neigh/$end/base_reachable_time_ms; echo 0 > neigh/$end/delay_first_probe_time
        done
        ip address add 198.18.0.1/24 dev rx0; ip address add 198.19.0.1/24 dev far0""")
    return lab


def test_through_a_router(router):
    words = [
        *PORTS,
        *BUSY_MACHINE,
        "rate=200pps",
        "--count",
        100,
        "--gateway",
        "198.18.0.1",
        "--rx-address",
        "198.19.0.9",
    ]
    assert counts(judged(router, *words)["rx"]) == {"frames": 100}
    back = ["--bidirectional", "--rx-gateway", "198.19.0.1", "--tx-address", "198.18.0.9"]
    assert counts(judged(router, *words, *back)["rx"]) == {"frames": 200}


def test_a_replay_gets_the_addresses_for_a_router(router):
    pktsmith("build", "eth/ip/udp", "ip.src=198.18.7.0/30", "ip.dst=198.18.9.9", "count=4", "-o", "four.pcap")
    route = ["--gateway", "198.18.0.1", "--rx-address", "198.19.0.9,2001:2::9"]
    words = [*PORTS, *BUSY_MACHINE, *route, "four.pcap", "rate=200pps", "--count", 20]
    assert counts(judged(router, *words)["rx"]) == {"frames": 20}
    words += ["--bidirectional", "--rx-gateway", "198.19.0.1"]
    assert counts(judged(router, *words, "--tx-address", "198.18.0.9")["rx"]) == {"frames": 40}


def test_long_names_stay_apart_in_both_tables(lab):
    names = ["uplink-to-frankfurt-rack-12-primary", "uplink-to-frankfurt-rack-12-backup", "x" * 40, "y" * 41]
    streams = [word for name in names for word in ("eth/ip/udp", f"name={name}")]
    words = lab.pktsmith("test", *DIRECT, *BUSY_MACHINE, "count=1", "rate=10pps", *streams).stdout.split()
    assert [words.count(name) for name in (*names[:3], "y" * 39 + "~")] == [2] * 4


def test_frames_that_were_skipped_are_named_in_the_verdict(lab):
    words = ["test", *DIRECT, *BUSY_MACHINE, "eth/ip/udp", "oversize=skip", "count=10", "rate=1kpps"]
    assert "10 frames were too large to send" in lab.pktsmith(*words, "size=9015,100", status=3).stdout
    assert "every frame was too large" in lab.pktsmith(*words, "size=9015", status=3).stdout


@pytest.mark.parametrize(
    "memory_ms, seconds", [(100, 1), pytest.param(5000, 30, marks=pytest.mark.slow)], ids=["brief", "long"]
)
def test_through_a_router_on_a_vlan_that_keeps_forgetting_us(lab, memory_ms, seconds):
    lab.sh(wire("far0", "far1"))
    add_access_port(lab, "rx0", "inward", vlan=100)
    add_access_port(lab, "far0", "outward", vlan=100)
    router = Namespace(lab, "inward", "outward")
    router.sh(f"""
        cd /proc/sys/net/ipv4; echo 1 > ip_forward
        echo {memory_ms} > neigh/outward/base_reachable_time_ms; echo 0 > neigh/outward/delay_first_probe_time
        ip address add 198.18.0.1/24 dev inward; ip address add 198.19.0.1/24 dev outward""")
    route = ["--gateway", "198.18.0.1", "--rx-address", "198.19.0.9"]
    stream = ["eth/vlan/ip/udp", "vlan.id=100", "ip.src=198.18.0.2", "size=200", "rate=200pps"]
    report = judged(lab, *PORTS, *BUSY_MACHINE, *route, *stream, "--count", 200 * seconds, "--settle", "20s")
    assert counts(report["rx"]) == {"frames": 200 * seconds}
    questions = json.loads(router.sh("ip -j -s link show outward"))[0]["stats64"]["tx"]["packets"]
    assert questions - 200 * seconds >= 2


def test_jumbo_frames_that_a_router_fragments_do_not_pass(lab):
    lab.sh(wire("far0", "far1"))
    Namespace(lab, "rx0", "far0").sh("""
        echo 1 > /proc/sys/net/ipv4/ip_forward; ip link set far0 mtu 1500
        ip address add 198.18.0.1/24 dev rx0; ip address add 198.19.0.1/24 dev far0""")
    words = [*PORTS, *BUSY_MACHINE, "rate=200pps", "size=9000", "--count", 20, "--gateway", "198.18.0.1"]
    report = judged(lab, *words, "--rx-address", "198.19.0.9", verdict="fail")
    assert report["rx"]["corrupted"] == 20 and "check the path's MTU" in report["reasons"][1]


@pytest.mark.parametrize("offset", ["100", "0,100"])
def test_fragments_sent_on_purpose_pass(lab, offset):
    report = judged(lab, *DIRECT, *BUSY_MACHINE, "rate=2kpps", "--count", 20, f"ip.frag_offset={offset}")
    assert report["rx"]["frames"] == 20


def test_a_router_that_is_not_addressed_gets_a_hint(router):
    report = judged(router, *PORTS, *THOUSAND, verdict="fail")
    assert "no test frame arrived" in report["reasons"][1] and "--gateway" in report["reasons"][1]


def test_ctrl_c_gives_the_report_so_far_and_no_pass(lab):
    test = Running(lab, *DIRECT, *SLOW_AND_LONG, "--report", "link.html")
    test.press_ctrl_c()
    report = test.report(3)
    assert report["rx"]["frames"] == report["tx"]["frames"] > 0 and "stopped after" in report["reasons"][0]
    assert "INCONCLUSIVE" in Path("link.html").read_text()


@pytest.mark.parametrize(
    "words, message",
    [
        (["--tx", "tx0"], "add --rx PORT"),
        (["--tx", "file:a.pcap", "--rx", "rx0"], "a file is no end of a link"),
        (["--tx", "tx0", "--rx", "tx0", "--bidirectional"], "needs two ports"),
        ([*DIRECT, "--bidirectional", "--gateway", "198.18.0.1"], "add --rx-gateway"),
        ([*DIRECT, "--max-loss", "0.5"], "10 or 0.01%"),
        ([*DIRECT, "--max-latency", "5"], "write 5us or 5ms"),
        ([*DIRECT, "max-jitter=0.5"], "max-jitter: '0.5' has no unit"),
        ([*DIRECT, "--report", "link", "--csv", "link"], "a file of its own"),
        ([*DIRECT, "size=4000"], "raise its MTU to 3986"),
        ([*DIRECT, "--report", "missing/link.html"], "missing/link.html"),
        (["--tx", "tx0", "--rx", "ssh://-oProxyCommand=x/eth1"], "is not a remote port"),
    ],
)
def test_bad_input_sends_nothing(lab, words, message):
    lab.sh("ip link set rx0 mtu 2000")
    done = lab.pktsmith("test", *words, status=2)
    assert message in done.stderr and done.stderr.count("\n") == 1
    assert lab.counters("tx0", "tx")["packets"] == lab.counters("rx0", "tx")["packets"] == 0


def test_the_default_route_is_guarded(lab):
    lab.sh("ip route add default dev tx0")
    assert "--force" in lab.pktsmith("test", *DIRECT, status=2).stderr
    assert lab.counters("tx0", "tx")["packets"] == 0


def test_page_csv_and_json_hold_the_same_and_the_plan_repeats_it(switch):
    switch.sh(fault("numgen inc mod 100 == 7 drop"))
    name = "=<script>&"
    files = ["--report", "link.html", "--csv", "link.csv"]
    report = judged(switch, *PORTS, *THOUSAND, f"name={name}", *files, verdict="fail")
    page = Page("link.html")
    assert page.texts.index("FAIL") < page.texts.index("Set-up") < page.texts.index(name)
    assert "990" in page.texts and page.tags.count("svg") == 4 and "script" not in page.tags
    with open("link.csv") as file:
        stream, total, *rest = csv.DictReader(file)
    assert (stream["name"], stream["rx_lost"], total["verdict"]) == (f"'{name}", "10", "fail")
    assert sum(int(row["tx_frames"]) for row in rest if row["scope"] == "interval") == 1000

    pktsmith("report", "-", "-o", "again.html", "--csv", "again.csv", input=json.dumps(report))
    for kind in "html", "csv":
        assert Path(f"again.{kind}").read_text() == Path(f"link.{kind}").read_text()

    Path("again.plan").write_text(report["setup"]["plan"])
    assert counts(judged(switch, "again.plan", command="run", verdict="fail")["rx"]) == counts(report["rx"])


@pytest.mark.parametrize(
    "text, message",
    [
        ("{", "it is not JSON"),
        ("", "not a test's report"),
        ('{"version": 2, "verdict": "", "setup": {}}', "version 1"),
    ],
)
def test_report_refuses_what_is_not_one(text, message):
    assert message in pktsmith("report", "-", "-o", "link.html", input=text, status=2).stderr
    assert not Path("link.html").exists()
