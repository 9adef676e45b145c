"""Outages and link events, recovery and reset, the way back through NAT, and what lost frames share."""

import csv
import json
import re
import signal
import time
from pathlib import Path

import pytest
from documents import Page, junit_cases, pdf_lines
from links import BUSY_MACHINE, PORTS, SWITCH, Running, add_middlebox, add_router, fault, judged
from support import pktsmith, require_tool

BRIEF = ["--settle", "200ms", *BUSY_MACHINE]
SECOND = [*PORTS, *BRIEF, "size=100", "rate=1kpps", "count=1000"]
SEQUENCE = "int.from_bytes(frame[-10:-6], 'big')"


def drop(lab, condition):
    add_middlebox(lab, f"s = {SEQUENCE}\nif {condition}: out = []")


def test_an_outage_within_the_limit_passes_and_is_listed(lab):
    drop(lab, "300 <= s < 340")
    report = judged(lab, *SECOND, "--max-outage", "900ms")
    (outage,) = report["outages"]
    assert (outage["lost"], outage["flows"]) == (40, 40)
    assert outage["duration_ns"] / 1e9 / outage["start_s"] == pytest.approx(40 / 300, rel=0.01)
    shown = lab.pktsmith("test", *SECOND, status=1).stdout
    assert "40 lost of 1,000" in shown and "lost in 1 unbroken run, whatever their flow" in shown


def test_loss_in_an_allowed_outage_reads_as_allowed_in_every_format(lab):
    drop(lab, "300 <= s < 340 or s == 700")
    files = "--report r.pdf --report r.html --report r.xml --csv r.csv".split()
    shown = lab.pktsmith("test", *SECOND, "--max-outage", "900ms", "--max-loss", 1, *files).stdout
    page, lines = Page("r.html"), pdf_lines("r.pdf")
    summary = "41 lost, 40 of them in 1 allowed outage of up to"
    assert all(summary in text for text in (shown, " ".join(page.banner), " ".join(lines)))
    assert "s1 1,000 959 40 1 0 0 1".split() in page.rows and "s1 1,000 959 40 1 0 0 1" in lines
    assert "Outage allowed 900ms for each stream that has no limit of its own" in lines
    assert 'td class="bad' not in Path("r.html").read_text()
    assert set(junit_cases("r.xml").values()) == {"pass"}
    assert "rx.lost_in_allowed_outages: 40" in Path("r.xml").read_text()
    with open("r.csv") as file:
        rows = {row["scope"]: row for row in csv.DictReader(file)}
    assert (rows["total"]["rx_lost_in_allowed_outages"], rows["outage"]["allowed"]) == ("40", "true")


def test_an_outage_of_some_flows_over_the_limit_fails(lab):
    drop(lab, "200 <= s < 800 and s % 4 == 1")
    words = [*SECOND, "eth/ip/udp", "udp.srcport=1..8", "--max-outage", "50ms", "--max-loss", "100%"]
    report = judged(lab, *words, verdict="fail")
    assert [(outage["lost"], outage["flows"]) for outage in report["outages"]] == [(150, 2)]
    assert "the limit is 50.0 ms (--max-outage)" in report["reasons"][0]
    assert (report["outages"][0]["allowed"], report["rx"]["lost_in_allowed_outages"]) == (False, 0)


@pytest.mark.parametrize(
    "condition, verdict, reason",
    [
        ("s % 200 == 199 and s < 900", "fail", "4 lost outside any outage"),
        ("s % 50 < 45 and s < 950", "fail", "loss that goes on"),
        ("s >= 990", "inconclusive", "not ended"),
    ],
)
def test_loss_that_is_no_whole_outage_does_not_pass(lab, condition, verdict, reason):
    drop(lab, condition)
    assert (
        reason in judged(lab, *SECOND, "eth/ip/udp", "--max-outage", "900ms", verdict=verdict)["reasons"][0]
    )


def test_flows_that_are_too_sparse_to_time_are_inconclusive(lab):
    drop(lab, "300 <= s < 500 and frame[29] % 4 == 1")
    words = [*SECOND, "eth/ip/udp", "ip.src=random:198.18.0.0/16", "--max-outage", "500ms"]
    assert "too seldom to time" in judged(lab, *words, verdict="inconclusive")["reasons"][0]


def test_a_stall_elsewhere_does_not_stretch_an_outage(lab):
    drop(lab, "100 <= s < 300")
    test = Running(lab, *SECOND, "eth/ip/udp", "--max-outage", "900ms", "--catch-up", 0)
    while test.next_line()["so_far"]["rx"]["frames"] < 200:
        pass
    test.process.send_signal(signal.SIGSTOP)
    time.sleep(0.2)
    test.process.send_signal(signal.SIGCONT)
    report = json.loads(test.process.stdout.readlines()[-1])
    (outage,) = report["outages"]
    # A fifth of the frames; on a busy machine they all go slower than asked.
    assert 0.19 < outage["duration_ns"] / 1e9 < 1.05 * (report["duration_s"] - 0.2) / 5


def test_a_receiving_port_that_is_taken_down_is_an_outage(lab):
    lab.sh(SWITCH)
    test = Running(lab, *PORTS, *BRIEF, "rate=1kpps", "count=2000", "--max-outage", "1.9s")
    lab.sh("ip link set far1 down; sleep 0.1; ip link set far1 up")
    assert len(test.report(0)["outages"]) == 1


@pytest.mark.parametrize(
    "kind, pulled, loser", [("raw", "rx0", "tx0"), ("xdp", "rx0", "tx0"), ("raw", "far0", "far1")]
)
def test_a_lost_carrier_is_an_outage_and_an_event(lab, kind, pulled, loser):
    lab.sh(SWITCH)
    ports = ["--tx", f"{kind}:tx0", "--rx", "far1"]
    test = Running(lab, *ports, *BRIEF, "size=1060", "rate=1kpps", "count=3000", "--max-outage", "2.9s")
    lab.sh(f"ip link set {pulled} down; sleep 0.2; ip link set {pulled} up")
    report = test.report(0)
    assert [event["what"].split(":")[-1] for event in report["events"]] == [
        f"{loser} lost its link",
        f"{loser} regained its link",
    ]
    (outage,) = report["outages"]
    arrived = lab.counters("far1")
    assert outage["lost"] == 3000 - (arrived["bytes"] - 60 * arrived["packets"]) // 1000 >= 150


def test_an_uneven_stream_cannot_time_outages():
    words = ["test", *PORTS, "--max-outage", "50ms", "rate=1M,2M", "step-time=1s"]
    assert "needs an even rate; leave out step-time=" in pktsmith(*words, status=2).stderr


RFC2544 = [*PORTS, *BUSY_MACHINE, "--frames", 1518, "--settle", "40ms", "--link-speed", "10M"]


def test_the_reset_test_times_the_outage(lab):
    drop(lab, "300 <= s < 400")
    words = [*RFC2544, "--trial", "50ms", "--tests", "reset"]
    (row,) = judged(lab, *words, "--reset-trial", "1s", command="rfc2544")["reset"]
    assert row["lost"] == 100 and row["reset_ns"] >= 100 / 813 * 0.98e9
    report = judged(lab, *words, "--reset-trial", "100ms", command="rfc2544", verdict="inconclusive")
    assert "no reset was seen" in report["reasons"][0] and report["reset"][0]["reset_ns"] is None


def test_a_stall_in_a_lossy_trial_does_not_lower_the_search(lab):
    drop(lab, "s == 10")
    words = [*RFC2544, "--trial", "500ms", "--tests", "throughput", "--catch-up", 0]
    test = Running(lab, *words, command="rfc2544")
    test.process.send_signal(signal.SIGSTOP)
    time.sleep(0.5)
    test.process.send_signal(signal.SIGCONT)
    first_phase = phase = test.next_line()["phase"]
    while phase == first_phase:
        phase = test.next_line().get("phase", phase)
    assert float(phase.split()[-2]) > 1.5  # Mbit/s; it is near 10, and the trial's mean near 0.5


def test_recovery_runs_from_the_halving_to_the_last_loss(lab):
    """A trial of 200 ms at line rate has 163 frames. The device takes 100, and after more drops up to 130."""
    drop(lab, "100 <= s < 130")
    words = [*RFC2544, "--trial", "200ms", "--tests", "recovery", "--resolution", "5%"]
    for _ in range(5):  # the device goes by frame numbers, so a stall makes it another device
        report = json.loads(lab.pktsmith("rfc2544", *words, "--json", status=None).stdout)
        if all(trial["pps"] > 0.95 * trial["asked_pps"] for trial in report["trials"]):
            break
    (row,) = report["recovery"]
    assert report["verdict"] == "pass"
    late_frames = 130 - row["pps"] * 0.2
    assert row["lost"] == 30 and row["recovery_ns"] == pytest.approx(
        late_frames / (row["pps"] / 2) * 1e9, rel=0.01
    )


@pytest.mark.parametrize("stream", [[], ["eth/ip/icmp"]])
def test_the_way_back_answers_what_came_through_nat(lab, stream):
    require_tool("nft")
    router = add_router(lab)
    router.sh("""
        nft add table nat; nft add chain nat out '{ type nat hook postrouting priority 100; }'
        nft add rule nat out oif far0 masquerade random
        nft add table wall; nft add chain wall through '{ type filter hook forward priority 0; }'
        nft add rule wall through iif far0 ct state established counter accept
        nft add rule wall through iif far0 drop""")
    out = ["--gateway", "198.18.0.1", "--tx-address", "198.18.0.2"]
    back = ["--rx-gateway", "198.19.0.1", "--rx-address", "198.19.0.2", "--bidirectional"]
    report = judged(lab, *PORTS, *BRIEF, *out, *back, *stream, "rate=1kpps", "count=300")
    assert [direction["rx"]["frames"] for direction in report["directions"]] == [300, 300]
    assert "packets 300 " in router.sh("nft list table wall")


def test_the_way_back_swaps_a_replays_addresses(lab):
    require_tool("nft")
    rule = "ip saddr 198.19.0.9 ip daddr 198.18.7.0/30 udp sport 7 counter"
    lab.sh(SWITCH + fault("", "far0") + f"\nnft add rule netdev faults far0 {rule}".replace("''", ""))
    pktsmith(
        "build",
        "eth/ip/udp",
        "ip.src=198.18.7.0/30",
        "ip.dst=198.19.0.9",
        "udp.dstport=7",
        "count=4",
        "-o",
        "4.pcap",
    )
    judged(lab, *PORTS, *BRIEF, "4.pcap", "rate=200pps", "--count", 20, "--bidirectional")
    assert "counter packets 20 " in lab.run("nft", "list", "ruleset").stdout


@pytest.mark.parametrize(
    "stream, condition, common",
    [
        (
            "eth/vlan/ip/udp vlan.id=10,20,30 udp.srcport=1..64 rate=2kpps count=960",
            "frame[15] == 20",
            "vlan.id=20",
        ),
        ("eth/ip/udp size=imix rate=2kpps count=600", "len(frame) > 1500", "size=1514"),
        ("eth/ip/udp size=1000..1599 rate=2kpps count=600", "len(frame) > 1514", "size=1515..1599"),
        (
            "eth/ip/udp rate=1kpps,2kpps,3kpps step-time=100ms",
            "s >= 300 and s % 3 == 0",
            "ramp step 3 (2.016 Mbit/s, 3.000 kpps)",
        ),
        (
            "eth/ip/udp udp.srcport=3,1,2 ip.dsfield.dscp=0,46 rate=2kpps count=120",
            "frame[15] == 46 << 2",
            "ip.dsfield.dscp=46",
        ),
        ("eth/ip/udp udp.srcport=3,1,2 ip.dsfield.dscp=0,46 rate=2kpps count=120", "s % 6 in (1, 3)", None),
        ("eth/ip/udp size=imix udp.srcport=1..7 rate=2kpps count=600", "s * s % 23 == 2", None),
    ],
)
def test_what_the_lost_frames_have_in_common(lab, stream, condition, common):
    drop(lab, condition)
    report = judged(lab, *PORTS, *BRIEF, "--catch-up", "0", *stream.split(), verdict="fail")
    (result,) = report["streams"]
    assert result.get("loss_in_common") == (common and [common])
    assert any(f"only frames with {common} were lost" in reason for reason in report["reasons"]) == bool(
        common
    )
    order = [
        [-flow["lost"], *map(int, re.findall(r"=(\d+)", flow["flow"]))]
        for flow in result.get("lossy_flows", [])
    ]
    assert order == sorted(order)


def test_a_late_copy_of_the_last_frame_is_seen(lab):
    code = f"if {SEQUENCE} == 149: far.send(frame); __import__('time').sleep(0.08)"
    add_middlebox(lab, code)
    report = judged(lab, *PORTS, *BUSY_MACHINE, "rate=100pps", "count=150", verdict="fail")
    assert (report["rx"]["frames"], report["rx"]["duplicated"]) == (150, 1)
