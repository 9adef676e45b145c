"""Links that are sound must not be blamed, and the tester must not disturb the network around them."""

import json
import os
import signal
import time

import pytest
from links import BUSY_MACHINE, PORTS, SWITCH, Running, add_middlebox, bridge, fault, judged, wire
from support import pktsmith


def test_a_stall_before_a_policer_just_above_the_rate_is_no_fail(lab):
    lab.sh(SWITCH + fault("limit rate over 5100/second burst 25 packets drop"))
    test = Running(lab, *PORTS, "rate=5kpps", "--duration", "2s", "--settle", "300ms")
    os.kill(test.process.pid, signal.SIGSTOP)
    time.sleep(0.1)
    os.kill(test.process.pid, signal.SIGCONT)
    report = json.loads(test.process.stdout.readlines()[-1])
    is_whole = report["rate_reached"] and not report["rx"]["lost"]  # on a second attempt
    assert report["verdict"] == ("pass" if is_whole else "inconclusive"), report["reasons"]
    assert not report["rx"]["lost"] or "to make up for a stall" in " ".join(report["reasons"])


def test_it_waits_for_spanning_tree(lab):
    lab.sh(
        wire("far0", "far1")
        + """
        ip link add switch type bridge stp_state 1 forward_delay 250 hello_time 100 mcast_snooping 0
        ip link set switch addrgenmode none up
        ip link set rx0 master switch; ip link set far0 master switch"""
    )
    done = lab.pktsmith("test", *PORTS, "rate=1kpps", "count=100", *BUSY_MACHINE)
    assert "spanning tree is heard; waiting" in done.stdout + done.stderr and "none lost" in done.stdout


def test_a_dead_link_fails_soon(lab):
    lab.sh(wire("far0", "far1"))
    began = time.monotonic()
    report = judged(lab, *PORTS, "rate=1kpps", "count=10", "--settle", "100ms", *BUSY_MACHINE, verdict="fail")
    assert report["rx"]["lost"] == 10 and time.monotonic() - began < 30


def test_the_receivers_address_stays_learnt(lab):
    lab.sh(wire("far0", "far1") + wire("third0", "third1") + bridge("switch", "rx0", "far0", "third0"))
    lab.sh("ip link set switch type bridge ageing_time 200")
    judged(lab, *PORTS, "size=1000", "rate=1kpps", "--duration", "5s", *BUSY_MACHINE)
    flooded = lab.counters("third1")
    assert (
        flooded["bytes"] - 60 * flooded["packets"] < 1000 - 60
    ), "not one test frame is among the learning frames"


def test_an_outage_of_a_quarter_of_the_flows_has_its_true_length(lab):
    lab.sh(SWITCH + fault("ip id 1000-2499 ip saddr & 0.0.0.3 == 0.0.0.1 drop"))
    words = [
        "eth/ip/udp",
        "ip.src=198.18.0.0/27",
        "ip.id=0+1",
        "rate=5kpps",
        "count=5000",
        "--settle",
        "200ms",
    ]
    report = judged(lab, *PORTS, *words, *BUSY_MACHINE, verdict="fail")
    frame_gap_ns = 1e9 / report["tx"]["pps"]
    assert report["rx"]["lost"] == 375
    assert report["rx"]["longest_outage_ns"] / frame_gap_ns == pytest.approx(1500, rel=0.1)


def test_receive_spreading_is_no_reordering(lab):
    lab.sh("for queue in /sys/class/net/rx0/queues/rx-*; do echo 3 > $queue/rps_cpus; done")
    report = judged(
        lab, "--tx", "tx0", "--rx", "rx0", "rate=50kpps", "count=50000", "--max-loss", "100%", *BUSY_MACHINE
    )
    assert report["rx"]["reordered"] == 0


def test_a_jitter_limit_finer_than_the_clock_is_inconclusive(lab):
    words = [
        "eth/ip/udp",
        "rate=2kpps",
        "count=400",
        "--max-jitter",
        "1us",
        "--percentile",
        "50",
        *BUSY_MACHINE,
    ]
    report = judged(lab, "--tx", "tx0", "--rx", "rx0", *words, verdict="inconclusive")
    assert "finer than" in report["reasons"][0]


@pytest.mark.slow
def test_a_delay_as_long_as_the_time_field_fails_its_limit(lab):
    add_middlebox(lab, "import time; time.sleep(17.19)")
    words = ["count=1", "rate=10pps", "--max-latency", "50ms", "--settle", "20s", *BUSY_MACHINE]
    assert judged(lab, *PORTS, *words, verdict="fail")["latency_ns"]["min"] >= 17.19e9


def test_each_stream_has_its_own_rate():
    streams = [word for gap in (10, 20, 25, 40) for word in ("eth/ip/udp", f"gap={gap}ms", "count=10")]
    report = json.loads(pktsmith("send", "-i", "file:out.pcap", *streams, "--json").stdout)
    assert [stream["tx"]["pps"] for stream in report["streams"]] == pytest.approx([100, 50, 40, 25])


def test_send_says_when_a_switch_would_flood_its_frames(lab):
    def warnings(*words):
        done = lab.pktsmith("send", "-i", "tx0", "eth/ip/udp", "count=20000", *words, "--json")
        return [warning for warning in json.loads(done.stdout)["warnings"] if "floods" in warning]

    assert len(warnings("rate=max")) == 1 and not warnings("rate=max", "eth.dst=02:00:00:00:00:02")
