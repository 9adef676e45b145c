"""y1564's bursts and control protocols, against the kernel's token bucket and bridge."""

import json
import re
import signal
import time

import pytest
from documents import Page, junit_cases
from links import BUSY_MACHINE, PORTS, SWITCH, Running, add_far_machine, fault
from support import require_tool, side_by_side, tshark

QUICK = ["--settle", "100ms", "--rate-tolerance", "6%"]


@pytest.fixture
def switch(lab):
    require_tool("nft")
    lab.sh(SWITCH)
    return lab


def police(lab, frames, pps):
    """500 frames of 512 bytes a second are 2.048 Mbit/s."""
    lab.sh(fault(f"limit rate over {pps}/second burst {frames} packets drop"))


def service(lab, *words, verdict="pass"):
    """A run in which the machine held the sender up says nothing, so it is made again."""
    for _ in range(4):
        done = lab.pktsmith("y1564", *QUICK, *words, "--json", status=None)
        if done.returncode != 3 or not re.search("held up for|stood still", done.stdout):
            break
    assert done.returncode == {"pass": 0, "fail": 1}[verdict], done.stderr
    report = json.loads(done.stdout)
    return report, {step["step"]: step for step in report["services"][0]["steps"]}


def policed(frames, pps, *words, verdict="pass"):
    def case(lab):
        require_tool("nft")
        lab.sh(SWITCH)
        police(lab, frames, pps)
        return service(lab, *PORTS, *words, verdict=verdict)

    return case


def test_the_committed_burst_must_come_whole_and_the_excess_one_may_be_cut():
    words = ["cir=2.048M", "cbs=25600", "--tests", "burst"]
    (_, whole), (report, cut), (excess_report, excess) = side_by_side(
        policed(50, 500, *words),
        policed(40, 500, *words, verdict="fail"),
        policed(30, 500, "cir=1.024M", "eir=1.024M", "cbs=10240", "ebs=10240", "--tests=burst"),
    )
    assert whole["cbs"]["lost"] == 0 and 0.88 * 25600 <= whole["cbs"]["bucket_bytes"] <= 25600
    assert cut["cbs"]["verdict"] == "fail" and "the committed burst is 25,600" in report["reasons"][-1]
    assert excess["ebs"]["lost"] > 0 and "smaller than ebs=" in "".join(excess_report["warnings"])


def test_a_burst_makes_up_for_the_buckets_refilling(switch):
    """At twice CIR, a burst of just CBS would pass a bucket of half the size."""
    switch.sh(fault("numgen inc mod 7 == 3 drop"))
    words = [*PORTS, "cir=2.048M", "cbs=25600", "--tests", "burst", "--link-speed", "4.256M"]
    assert service(switch, *words, verdict="fail")[1]["cbs"]["sent"] == 98


def test_a_bucket_neither_fails_an_honest_policer_nor_hides_a_wrong_rate():
    words = ["cir=409.6k", "--policing-margin", "6%", "--catch-up", "100%", "--tests"]
    (_, known), (_, unknown), (loose, _), (tight, _) = side_by_side(
        policed(6, 100, *words, "policing", "--trial", "100ms", "cbs=3072"),
        policed(6, 100, *words, "policing", "--trial", "400ms"),
        policed(6, 120, *words, "policing", "--trial", "400ms", "cbs=1024", verdict="fail"),
        policed(30, 60, *words, "eir", "--trial", "600ms", "eir=409.6k", "cbs=15360", verdict="fail"),
    )
    assert known["policing"]["lost"] > 0 and known["policing"]["allowed_bps"] > 409.6e3 * 1.1
    assert unknown["policing"]["sustained_bps"] < unknown["policing"]["allowed_bps"]
    assert "should allow" in loose["reasons"][0] and "cbs=" not in loose["reasons"][0]
    assert "committed" in tight["reasons"][0]


def test_a_stall_that_lets_the_bucket_overflow_does_not_fail_the_policer(switch):
    police(switch, 6, 100)
    words = ["cir=409.6k", "cbs=3072", "--tests", "policing", "--trial", "1s", "--catch-up", "100%"]
    test = Running(switch, *PORTS, *QUICK, *words, command="y1564")
    test.process.send_signal(signal.SIGSTOP)
    time.sleep(0.2)
    test.process.send_signal(signal.SIGCONT)
    assert "held up for" in test.report(3)["reasons"][0]


def test_a_dead_service_fails_though_the_sender_falls_short(switch):
    switch.sh(fault("drop"))
    words = ["cir=5G", "size=60", "--tests", "policing", "--trial", "20ms"]
    reasons = service(switch, *PORTS, *words, verdict="fail")[0]["reasons"]
    assert "the tester offered" in reasons[0] and "0 bit/s got through" in reasons[-1]


def test_each_limit_stands_beside_the_figure_that_it_judges(lab):
    """Whatever the verdict."""
    limits = ["--max-loss", "5%", "--max-latency", "5s", "--max-jitter", "4s", "--percentile", 100]
    words = ["cir=2.048M", "eir=1M", "--tests", "eir,performance", "--trial", "100ms", "--duration", "100ms"]
    ports = ["--tx", "tx0", "--rx", "rx0", *BUSY_MACHINE]
    text = lab.pktsmith("y1564", *ports, *words, *limits, "--report", "r.html", status=None).stdout
    rows = Page("r.html").rows
    assert ["Step", "Offered", "Received", "At least", "Verdict"] in rows
    headings = ["Step", "Loss", "Limit", "Max latency", "Limit", "Max PDV", "Limit"]
    at = rows.index(headings)
    assert [rows[at + 1][i] for i in (0, 2, 4, 6)] == ["eir", "-", "-", "-"]
    assert [rows[at + 2][i] for i in (0, 4, 6)] == ["performance", "5.00 s", "4.00 s"]
    assert 0 < float(rows[at + 2][2].rstrip("%")) <= 5
    assert " ".join(headings) in " ".join(text.split())


def crossing(report, direction="forward"):
    rows = report["services"][0]["control_protocols"]
    assert {row["outcome"] for row in rows} == {"crosses", "blocked"}
    return {row["protocol"] for row in rows if row["outcome"] == "crosses" and row["direction"] == direction}


# Linux stops the rest of 01:80:c2:00:00:0x, and passes BPDUs while it runs no spanning tree itself.
BRIDGED = {"stp", "pvst", "cdp", "mmrp", "mvrp"}


def test_control_protocols_across_a_bridge(switch):
    switch.sh("ip link set switch type bridge group_fwd_mask 0x4000")
    limits = [
        "--must-cross",
        "LLDP,lacp",
        "--must-not-cross",
        "stp",
        "--report",
        "r.xml",
        "--report",
        "r.html",
    ]
    report, _ = service(switch, *PORTS, "cir=1M", "--tests", "control", *limits, verdict="fail")
    assert crossing(report) == BRIDGED | {"lldp", "ptp-peer-delay"}
    cases = {
        name.split()[2]: case for name, case in junit_cases("r.xml").items() if name.startswith("control")
    }
    assert cases == {"stp:": "failure", "lacp:": "failure", "lldp:": "pass"}
    assert ["lacp", "01:80:c2:00:00:02", "3", "0", "blocked", "fail"] in Page("r.html").rows


def test_a_port_that_bpdu_guard_shuts_is_not_read_as_blocking(switch):
    switch.sh(f"""{fault("accept")}
        nft flush chain netdev faults rx0
        nft add set netdev faults shut '{{ type ether_addr; flags dynamic; }}'
        nft add rule netdev faults rx0 'ether daddr 01:80:c2:00:00:00 add @shut {{ ether saddr }}'
        nft add rule netdev faults rx0 'ether saddr @shut drop'""")
    report, _ = service(switch, *PORTS, "cir=1M", "--tests", "control", verdict="fail")
    assert "BPDU guard" in report["reasons"][0] and "control_protocols" not in report["services"][0]


def test_tshark_knows_each_message_from_a_far_machine(lab, monkeypatch):
    require_tool("tcpdump")
    add_far_machine(lab, monkeypatch)
    dump = lab.start("tcpdump", "-i", "tx0", "-Z", "root", "-U", "-c", 39, "-w", "c.pcap", "ether[0] = 1")
    assert "listening" in dump.stderr.readline()
    words = [
        "--tx",
        "ssh://far/rx0",
        "--rx",
        "tx0",
        "cir=1M",
        "cbs=10k",
        "--tests",
        "burst",
        "--must-cross",
        "all",
    ]
    assert service(lab, *words)[1]["cbs"]["sent"] == 19
    dump.wait(10)
    rows = tshark("c.pcap", "frame.protocols", "_ws.malformed")
    known = "stp stp stp lacp oampdu ossp eapol elmi lldp ptp mrp-mmrp mrp-mvrp cdp".split()
    assert [(row[0].removesuffix(":data").split(":")[-1], row[1]) for row in rows[::3]] == [
        (name, "") for name in known
    ]


@pytest.mark.parametrize(
    "words, message",
    [
        ("ebs=10k cbs=10k", "no eir="),
        ("cbs=64", "holds no frame of 512"),
        ("cbs=1G", "over a minute"),
        ("--tests burst", "give them cbs="),
        ("--must-cross stp,ospf", "'ospf' is not a control protocol"),
        ("--must-cross stp --must-not-cross lacp,stp", "stp is in both"),
    ],
)
def test_bad_input_is_refused(lab, words, message):
    done = lab.pktsmith("y1564", "--tx", "tx0", "--rx", "rx0", "cir=1M", *words.split(), status=2)
    assert message in done.stderr
